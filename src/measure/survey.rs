//! Reads the survey back, with what the other counting replays add to it and with its weights.

use std::rc::Rc;

use super::attribution::{Surveyed, Weigher};
use super::error::Error;
use super::spill::{Segments, Spill};
use crate::profile::{Architecture, Event, Segment, SegmentId, Work};

pub const LAST_SEGMENT: SegmentId = SegmentId {
    frame: u64::MAX,
    part: u64::MAX,
};

/// The replays that come before the timed ones.
pub struct Survey {
    pub own: Spill,
    pub desktop: Option<Spill>,
    /// Each with the number of counters that it has read.
    pub counters: Vec<(Spill, usize)>,
    pub architecture: Architecture,
    /// In an endless loop, the frame that stands for all later ones.
    pub repeated: Option<u64>,
}

pub struct SurveyReader {
    own: Segments,
    desktop: Option<Segments>,
    counters: Vec<(Segments, usize)>,
    weigher: Weigher,
    repeated: Option<u64>,
    repeated_parts: Vec<Rc<Surveyed>>,
    /// The first frame in which a desktop context drew another picture than GLES did.
    pub pictures_differ_at: Option<u64>,
}

impl Survey {
    pub fn read(&self) -> Result<SurveyReader, Error> {
        let counters = self
            .counters
            .iter()
            .map(|(spill, count)| Ok((spill.segments()?, *count)));
        Ok(SurveyReader {
            own: self.own.segments()?,
            desktop: self.desktop.as_ref().map(Spill::segments).transpose()?,
            counters: counters.collect::<Result<_, Error>>()?,
            weigher: Weigher::new(self.architecture),
            repeated: self.repeated,
            repeated_parts: Vec::new(),
            pictures_differ_at: None,
        })
    }
}

/// Gives each piece of `segment`'s work its like in `other`, if that has it.
fn pair_work(
    segment: &mut Segment,
    other: Option<Segment>,
    mut merge: impl FnMut(&mut Work, Option<Work>),
) {
    let Segment { calls, work, .. } = other.unwrap_or_default();
    let mut others = calls
        .into_iter()
        .filter(|call| call.operation.is_gpu_work())
        .zip(work)
        .peekable();
    for (call, work) in segment
        .calls
        .iter()
        .filter(|call| call.operation.is_gpu_work())
        .zip(&mut segment.work)
    {
        while others
            .next_if(|other| other.0.offset < call.offset)
            .is_some()
        {}
        merge(
            work,
            others
                .next_if(|other| (other.0.offset, other.0.no) == (call.offset, call.no))
                .map(|other| other.1),
        );
    }
}

impl SurveyReader {
    /// The next segment, unless that is past `last`. The events before it are added to `events`.
    pub fn next_up_to(&mut self, last: SegmentId, events: &mut Vec<Event>) -> Option<Rc<Surveyed>> {
        let mut segment = self.own.next_up_to(last, events)?;
        let id = segment.id;
        let counted = self.desktop.as_mut().and_then(|desktop| desktop.seek(id));
        if let Some((real, counted)) = segment.picture().zip(counted.as_ref())
            && !counted
                .picture()
                .is_some_and(|counted| counted.shows_same_scene(real))
        {
            self.pictures_differ_at.get_or_insert(id.frame);
        }
        let counts_hold = self.pictures_differ_at.is_none();
        if counted.is_some() && counts_hold {
            pair_work(&mut segment, counted, |work, counted| {
                work.pixels = work.pixels.or(counted.and_then(|it| it.pixels))
            });
        }
        for (segments, count) in &mut self.counters {
            pair_work(
                &mut segment,
                segments.seek(id).filter(|_| counts_hold),
                |work, read| {
                    let mut values = read.map(|read| read.counters).unwrap_or_default();
                    values.resize(*count, None);
                    work.counters.extend(values);
                },
            );
        }
        let surveyed = Rc::new(self.weigher.weigh(segment));
        if self.repeated == Some(id.frame) {
            self.repeated_parts.push(Rc::clone(&surveyed));
        }
        Some(surveyed)
    }

    /// Skips to a segment, and takes it if there is one.
    pub fn seek(&mut self, id: SegmentId, events: &mut Vec<Event>) -> Option<Rc<Surveyed>> {
        if self.repeated.is_some_and(|repeated| id.frame > repeated) {
            return self
                .repeated_parts
                .iter()
                .find(|surveyed| surveyed.segment.id.part == id.part)
                .cloned();
        }
        std::iter::from_fn(|| self.next_up_to(id, events))
            .find(|surveyed| surveyed.segment.id == id)
    }
}
