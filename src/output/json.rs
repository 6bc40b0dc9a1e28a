//! The saved profile, written as it streams. [`Profile`](crate::profile::Profile) reads it back.

use serde::Serialize;

use super::{Exporter, steers};
use crate::profile::{About, Catalog, Event, FrameRecord, SCHEMA};

#[derive(Default)]
pub struct Json {
    catalog: Catalog,
    /// The frame that has begun and not ended, and whether it has a record yet.
    open: Option<(FrameRecord, bool)>,
    has_frame: bool,
}

pub(super) fn put(out: &mut Vec<u8>, before: &str, value: &impl Serialize) {
    out.extend_from_slice(before.as_bytes());
    let start = out.len();
    serde_json::to_writer(&mut *out, value)
        .expect("a vector takes every write, and every key is a string");
    if out[start..].iter().fold(0, |most, byte| most.max(*byte)) > b'~' {
        let escaped = escape_steering(&String::from_utf8_lossy(&out[start..]));
        out.splice(start.., escaped.into_bytes());
    }
}

pub fn pretty(value: &impl Serialize) -> String {
    escape_steering(&serde_json::to_string_pretty(value).expect("every key is a string")) + "\n"
}

/// JSON has only ASCII's control characters escaped. The others can only be within its strings.
fn escape_steering(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for letter in json.chars() {
        match letter != '\n' && steers(letter) {
            true => escaped += &format!("\\u{:04x}", u32::from(letter)),
            false => escaped.push(letter),
        }
    }
    escaped
}

impl Json {
    fn close(&mut self, totals: &FrameRecord, out: &mut Vec<u8>) {
        self.open = None;
        put(out, "],\n\"totals\":", totals);
        out.push(b'}');
    }
}

impl Exporter for Json {
    fn begin(&mut self, out: &mut Vec<u8>) {
        put(out, "{\"schema\": ", &SCHEMA);
        out.extend_from_slice(b",\n\"frames\":[");
    }

    fn event(&mut self, event: &Event, out: &mut Vec<u8>) {
        match (event, &mut self.open) {
            (
                &Event::FrameBegin {
                    frame,
                    gpu_start_ns,
                    cpu_start_ns,
                },
                _,
            ) => {
                out.extend_from_slice(if std::mem::replace(&mut self.has_frame, true) {
                    b",\n{\"records\":["
                } else {
                    b"\n{\"records\":["
                });
                self.open = Some((
                    FrameRecord {
                        frame,
                        gpu_start_ns,
                        cpu_start_ns,
                        ..FrameRecord::default()
                    },
                    false,
                ));
            }
            (Event::Call(record), Some((so_far, has_record))) => {
                put(
                    out,
                    if std::mem::replace(has_record, true) {
                        ",\n"
                    } else {
                        "\n"
                    },
                    record,
                );
                so_far.last_call = record.no;
                so_far.cpu_ns = record
                    .cpu_start_ns
                    .unwrap_or(0)
                    .saturating_sub(so_far.cpu_start_ns)
                    .max(so_far.cpu_ns);
            }
            (Event::FrameEnd(totals), _) => self.close(totals, out),
            (Event::Describe(index, description), _) => {
                self.catalog.set(*index, description.clone())
            }
            _ => {}
        }
    }

    fn end(&mut self, about: &About, out: &mut Vec<u8>) {
        // A crash in a huge frame leaves its first part.
        if let Some((so_far, _)) = self.open.take() {
            self.close(&so_far, out);
        }
        put(out, "\n],\n\"catalog\":", &self.catalog);
        put(out, ",\n\"about\":", &about.without_paths());
        out.extend_from_slice(b"}\n");
    }
}
