//! The reports of a finished replay, in a temporary file.

use std::fs::File;
use std::iter::Peekable;

use super::error::{Doing, Error};
use super::input::reopen;
use super::worker::channel::{Messages, Sender};
use crate::profile::{Event, Report, Segment, SegmentId};

pub struct Spill(Sender);

/// Reads a spill from its start.
pub struct Segments(Peekable<Messages<File, Report>>);

impl Spill {
    pub fn new() -> Result<Self, Error> {
        Ok(Self(Sender::new(
            tempfile::tempfile().doing("make a temporary file")?,
        )))
    }

    pub fn add(&mut self, report: &Report) -> Result<(), Error> {
        if self.0.add(report) {
            self.flush()
        } else {
            Ok(())
        }
    }

    pub fn flush(&mut self) -> Result<(), Error> {
        self.0.flush().doing("write a temporary file")
    }

    pub fn reports(&self) -> Result<Messages<File, Report>, Error> {
        Ok(Messages::new(
            reopen(&self.0.file).doing("read a temporary file")?,
        ))
    }

    pub fn segments(&self) -> Result<Segments, Error> {
        Ok(Segments(self.reports()?.peekable()))
    }
}

impl Segments {
    /// The next segment, unless that is past `last`. The events before it are added to `events`.
    pub fn next_up_to(&mut self, last: SegmentId, events: &mut Vec<Event>) -> Option<Segment> {
        loop {
            match self.0.next_if(
                |report| !matches!(report, Report::Segment(segment) if segment.id > last),
            )? {
                Report::Segment(segment) => return Some(segment),
                Report::Event(event) => events.push(event),
                _ => {}
            }
        }
    }

    /// Skips to a segment, and takes it if there is one.
    pub fn seek(&mut self, id: SegmentId) -> Option<Segment> {
        std::iter::from_fn(|| self.next_up_to(id, &mut Vec::new())).find(|segment| segment.id == id)
    }
}
