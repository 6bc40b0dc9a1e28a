//! The three forms of a log, each read as a stream of events.

use std::collections::BTreeMap;
use std::io::{BufRead, Read};

use serde::Deserialize;

use super::{LogError, LogFormat};

const MAX_LINE_BYTES: u64 = 1 << 20;

pub(super) enum Event {
    Timed {
        frame: u64,
        time_ns: u64,
        delta_ns: u64,
        message: String,
    },
    BatchEnd {
        frame: u64,
        elapsed_ns: u64,
    },
    /// A text log says which frame it was only afterwards.
    FrameEnd(u64),
}

/// The time, the delta and the message of `TIME +DELTA: MESSAGE`.
pub(super) fn timed_line(line: &str) -> Option<(u64, u64, &str)> {
    let (numbers, message) = line.split_once(':')?;
    let (time, delta) = numbers.trim().split_once(char::is_whitespace)?;
    let delta: i64 = delta
        .trim()
        .strip_prefix(['+', '-'])
        .and(delta.trim().parse().ok())?;
    Some((time.parse().ok()?, delta.max(0) as u64, message.trim()))
}

pub(super) fn read(
    mut input: impl BufRead,
    format: LogFormat,
    visit: &mut dyn FnMut(Event),
) -> Result<(), LogError> {
    if format == LogFormat::Json {
        return read_json(input, visit);
    }
    let mut bytes = Vec::new();
    let mut frame = 0;
    for number in 1.. {
        bytes.clear();
        input
            .by_ref()
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut bytes)
            .or_else(cut_off)?;
        if bytes.is_empty() {
            break;
        }
        let line = String::from_utf8_lossy(&bytes);
        let line = line.trim_start_matches('\u{feff}').trim();
        if format == LogFormat::Csv {
            match csv_line(line) {
                Some(event) => visit(event),
                // Headers come again and again, and a program that is killed leaves half a line.
                None if !line.starts_with(|first: char| first.is_ascii_digit())
                    || !bytes.ends_with(b"\n") => {}
                None => return Err(LogError::Line(number, line.chars().take(80).collect())),
            }
        } else if let Some((time_ns, delta_ns, message)) = timed_line(line) {
            visit(Event::Timed {
                frame,
                time_ns,
                delta_ns,
                message: message.into(),
            });
        } else if let Some(elapsed_ns) = line
            .strip_prefix("ELAPSED:")
            .and_then(|rest| rest.strip_suffix("ns")?.trim().parse().ok())
        {
            visit(Event::BatchEnd { frame, elapsed_ns });
        } else if let Some(ended) = line
            .strip_prefix("END OF FRAME")
            .and_then(|rest| rest.trim().parse::<u64>().ok())
        {
            visit(Event::FrameEnd(ended));
            frame = ended.saturating_add(1);
        }
    }
    Ok(())
}

/// A gzipped log without its end is read as far as it goes.
fn cut_off(error: std::io::Error) -> std::io::Result<usize> {
    if error.kind() == std::io::ErrorKind::UnexpectedEof {
        Ok(0)
    } else {
        Err(error)
    }
}

/// Mesa quotes nothing, and puts commas between an event's parameters too.
fn csv_line(line: &str) -> Option<Event> {
    let mut fields = line.splitn(4, ',').map(str::trim);
    let frame = fields.next()?.parse().ok()?;
    let _batch = fields.next()?;
    let time_ns = fields.next()?.parse().ok()?;
    Some(Event::Timed {
        frame,
        time_ns,
        delta_ns: 0,
        message: fields.next()?.into(),
    })
}

#[derive(Deserialize)]
struct JsonFrame {
    frame: u64,
    batches: Vec<JsonBatch>,
}

#[derive(Deserialize)]
struct JsonBatch {
    events: Vec<JsonEvent>,
}

#[derive(Deserialize)]
struct JsonEvent {
    event: String,
    time_ns: String,
    #[serde(default)]
    params: BTreeMap<String, serde_json::Value>,
}

/// Frame by frame, since the list is closed only if the program destroys its context.
fn read_json(mut input: impl BufRead, visit: &mut dyn FnMut(Event)) -> Result<(), LogError> {
    while input.skip_until(b'{').or_else(cut_off)? > 0 {
        let mut parser = serde_json::Deserializer::from_reader(b"{".chain(&mut input));
        let JsonFrame { frame, batches } = match JsonFrame::deserialize(&mut parser) {
            Err(error)
                if error.is_eof()
                    || error.io_error_kind() == Some(std::io::ErrorKind::UnexpectedEof) =>
            {
                break;
            }
            parsed => parsed?,
        };
        for event in batches.into_iter().flat_map(|batch| batch.events) {
            let parameters = event.params.iter().map(|(key, value)| {
                format!(
                    "{key}={}",
                    value
                        .as_str()
                        .map_or_else(|| value.to_string(), String::from)
                )
            });
            let message = [event.event.clone()]
                .into_iter()
                .chain(parameters)
                .collect::<Vec<_>>()
                .join(", ");
            visit(Event::Timed {
                frame,
                time_ns: event.time_ns.parse().unwrap_or(0),
                delta_ns: 0,
                message,
            });
        }
    }
    Ok(())
}
