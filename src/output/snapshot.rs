//! Pictures in the forms that glretrace writes.

use std::io::Write;

use md5::{Digest, Md5};

use crate::gl::Picture;

/// The form of a snapshot on standard output.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
#[value(rename_all = "UPPER")]
pub enum StreamFormat {
    #[default]
    Pnm,
    Rgb,
    Md5,
}

fn rgb(picture: &Picture) -> Vec<u8> {
    picture
        .rgba
        .as_chunks::<4>()
        .0
        .iter()
        .flat_map(|[red, green, blue, _]| [*red, *green, *blue])
        .collect()
}

/// glretrace keeps the alpha of everything but a desktop window.
fn raw(picture: &Picture) -> Vec<u8> {
    if picture.opaque {
        rgb(picture)
    } else {
        picture.rgba.clone()
    }
}

/// Appends a picture to a stream. `number` goes into a PNM's comment.
pub fn stream(picture: &Picture, number: u64, format: StreamFormat, out: &mut Vec<u8>) {
    let width = picture.size.width;
    let height = picture.size.height;
    match format {
        StreamFormat::Pnm => write!(out, "P6\n#{number}\n{width} {height}\n255\n")
            .and_then(|()| out.write_all(&rgb(picture))),
        StreamFormat::Rgb => out.write_all(&raw(picture)),
        StreamFormat::Md5 => Md5::digest(raw(picture))
            .iter()
            .try_for_each(|byte| write!(out, "{byte:02X}"))
            .and_then(|()| writeln!(out)),
    }
    .expect("a vector takes every write");
}

pub fn png(picture: &Picture, alpha: bool) -> Result<Vec<u8>, png::EncodingError> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, picture.size.width, picture.size.height);
    encoder.set_color(if alpha {
        png::ColorType::Rgba
    } else {
        png::ColorType::Rgb
    });
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&if alpha {
        picture.rgba.clone()
    } else {
        rgb(picture)
    })?;
    writer.finish()?;
    Ok(file)
}
