//! A file for each format, over the one data model. Text from a trace stays text in all of them.

pub mod csv;
pub mod dump;
pub mod folded;
pub mod json;
pub mod junit;
pub mod metric_selection;
pub mod metrics;
mod number;
pub mod perfetto;
pub mod report;
pub mod snapshot;
pub mod tables;
pub mod text;

use std::borrow::Cow;

use crate::profile::{About, Event};

/// Formats a profile while it streams, by appending to a buffer.
pub trait Exporter {
    fn begin(&mut self, _out: &mut Vec<u8>) {}

    fn event(&mut self, event: &Event, out: &mut Vec<u8>);

    fn end(&mut self, _about: &About, _out: &mut Vec<u8>) {}
}

/// Control characters, those that change the direction of text or break its line, and the two that
/// XML forbids.
fn steers(letter: char) -> bool {
    let is_directional = matches!(letter, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    letter.is_control()
        || is_directional
        || matches!(letter, '\u{2028}' | '\u{2029}' | '\u{fffe}' | '\u{ffff}')
}

/// Text with its control characters escaped, so that it cannot steer a terminal or start a line.
#[inline]
pub fn printable(text: &str) -> Cow<'_, str> {
    if text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) || !text.contains(steers) {
        return text.into();
    }
    let escape = |letter: char| {
        if steers(letter) {
            letter.escape_default().to_string()
        } else {
            letter.to_string()
        }
    };
    text.chars().map(escape).collect()
}
