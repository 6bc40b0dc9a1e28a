//! Puts data into a page. Characters from a trace that would steer the text around them are spelled
//! out.

use std::collections::BTreeMap;
use std::io::{self, Write};

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::{Compression, write::GzEncoder};
use serde::Serialize;
use serde_json::{Value, json};

use crate::output::printable;
use crate::profile::Photo;

struct Printable;

impl serde_json::ser::Formatter for Printable {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        writer: &mut W,
        fragment: &str,
    ) -> io::Result<()> {
        writer.write_all(printable(fragment).replace('\\', "\\\\").as_bytes())
    }
}

pub fn render(page: &impl Template) -> askama::Result<String> {
    Ok(page
        .render()?
        .lines()
        .map(|line| printable(line) + "\n")
        .collect())
}

/// Gzipped, in base 64.
pub fn bytes(bytes: &[u8]) -> String {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::new(3));
    let packed = encoder.write_all(bytes).and_then(|()| encoder.finish());
    BASE64_STANDARD.encode(packed.expect("a vector takes every write"))
}

pub fn json(data: &impl Serialize) -> String {
    let mut text = Vec::new();
    data.serialize(&mut serde_json::Serializer::with_formatter(
        &mut text, Printable,
    ))
    .expect("every key is a string or a number");
    bytes(&text)
}

/// As plain JSON, so no key or reason may come from a trace. A picture that is missing has the
/// reason why.
pub fn pictures<'a>(
    pictures: impl Iterator<Item = (String, Result<&'a Photo, &'static str>)>,
) -> String {
    let entry = |photo: Result<&Photo, &str>| match photo {
        Err(reason) => json!({ "missing": reason }),
        Ok(Photo::Flat(color)) => json!({ "flat": color }),
        Ok(Photo::Jpeg { color, alpha, gain }) => {
            json!({ "color": BASE64_STANDARD.encode(color), "alpha": BASE64_STANDARD.encode(alpha), "gain": gain })
        }
    };
    let entries: BTreeMap<String, Value> =
        pictures.map(|(key, photo)| (key, entry(photo))).collect();
    json!(entries).to_string()
}
