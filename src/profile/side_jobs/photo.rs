//! A picture made fit for a page: small, compressed, and bright enough to see.

use jpeg_encoder::{ColorType, Encoder};
use serde::{Deserialize, Serialize};

use crate::gl::{Picture, Size};

const JPEG_QUALITY: u8 = 80;
/// A picture is dark if no level in it is above this.
const DARK: u8 = 100;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Photo {
    /// Every pixel is this.
    Flat([u8; 4]),
    Jpeg {
        #[serde(with = "serde_bytes")]
        color: Vec<u8>,
        /// Empty if all of it is opaque.
        #[serde(with = "serde_bytes")]
        alpha: Vec<u8>,
        /// By how much its colours were multiplied.
        gain: u8,
    },
}

/// Shrinks by a whole factor, averaging.
fn shrink(picture: &Picture, side: u32) -> Picture {
    let factor = picture.size.width.max(picture.size.height).div_ceil(side) as usize;
    if factor == 1 {
        return picture.clone();
    }
    let width = picture.size.width as usize;
    let height = picture.size.height as usize;
    let size = Size::new(
        width.div_ceil(factor) as i64,
        height.div_ceil(factor) as i64,
    );
    let mut sums = vec![[0_u32; 5]; size.area() as usize];
    for (y, row) in picture.rgba.chunks_exact(4 * width).enumerate() {
        for (run, sum) in row
            .chunks(4 * factor)
            .zip(&mut sums[y / factor * size.width as usize..])
        {
            for pixel in run.as_chunks::<4>().0 {
                (0..4).for_each(|channel| sum[channel] += u32::from(pixel[channel]));
                sum[4] += 1;
            }
        }
    }
    let rgba = sums
        .iter()
        .flat_map(|sum| [0, 1, 2, 3].map(|channel| (sum[channel] / sum[4]) as u8))
        .collect();
    Picture {
        size,
        rgba,
        opaque: picture.opaque,
    }
}

fn jpeg(levels: &[u8], size: Size, layout: ColorType) -> Option<Vec<u8>> {
    let mut file = Vec::new();
    Encoder::new(&mut file, JPEG_QUALITY)
        .encode(levels, size.width as u16, size.height as u16, layout)
        .ok()?;
    Some(file)
}

impl Photo {
    /// No side of it is longer than `side`. Without `may_brighten`, two of them can be compared.
    pub fn of(picture: &Picture, side: u32, may_brighten: bool) -> Option<Self> {
        let pixels = picture.rgba.as_chunks::<4>().0;
        let first = pixels.first()?;
        if pixels.iter().all(|pixel| pixel == first) {
            return Some(Self::Flat(*first));
        }
        let mut small = shrink(picture, side);
        let pixels = small.rgba.as_chunks_mut::<4>().0;
        let alpha: Vec<u8> = pixels.iter().map(|pixel| pixel[3]).collect();
        let has_alpha = !picture.opaque && alpha.iter().any(|level| *level < u8::MAX);
        let brightest = pixels
            .iter()
            .map(|[red, green, blue, _]| *red.max(green).max(blue))
            .max()?;
        let gain = if may_brighten && (1..=DARK).contains(&brightest) {
            u8::MAX / brightest
        } else {
            1
        };
        pixels
            .iter_mut()
            .flat_map(|pixel| &mut pixel[..3])
            .for_each(|level| *level *= gain);
        Some(Self::Jpeg {
            color: jpeg(&small.rgba, small.size, ColorType::Rgba)?,
            alpha: if has_alpha {
                jpeg(&alpha, small.size, ColorType::Luma)?
            } else {
                Vec::new()
            },
            gain,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn photo(first: [u8; 4], second: [u8; 4]) -> Photo {
        let picture = Picture {
            size: Size::new(2, 1),
            rgba: [first, second].concat(),
            opaque: false,
        };
        Photo::of(&picture, 8, true).unwrap()
    }

    #[test]
    fn flat_dark_and_translucent_pictures_are_told_apart() {
        assert!(matches!(
            photo([0, 0, 9, 255], [0, 0, 9, 255]),
            Photo::Flat([0, 0, 9, 255])
        ));
        assert!(
            matches!(photo([0, 0, 0, 255], [0, 25, 0, 255]), Photo::Jpeg { gain: 10, alpha, .. } if alpha.is_empty())
        );
        assert!(
            matches!(photo([200, 0, 0, 255], [200, 0, 0, 9]), Photo::Jpeg { gain: 1, alpha, .. } if !alpha.is_empty())
        );
    }
}
