//! A whole profile in memory, which is also the form of a saved one.
//!
//! Every release opens the files of all earlier ones. A field that is added needs a default, and
//! any other change needs a new [`SCHEMA`] with a migration.

use serde::{Deserialize, Serialize};

use crate::profile::{About, CallRecord, Catalog, Event, FrameRecord};

pub const SCHEMA: u32 = 1;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub schema: u32,
    pub frames: Vec<Frame>,
    pub catalog: Catalog,
    pub about: About,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub records: Vec<CallRecord>,
    pub totals: FrameRecord,
}

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("this is no saved profile, or it is damaged: {0}")]
    Json(#[from] serde_json::Error),
    #[error("this profile has schema {0}, and this glprof reads up to {SCHEMA}")]
    Schema(u32),
    #[error("this profile is damaged: call {0} refers to something that is not in its catalog")]
    Dangling(u64),
}

impl Profile {
    /// How many of its frames the trace has. The rest are repeats of the last of those.
    pub(crate) fn real_frames(&self) -> usize {
        let repeats = self.about.replayed.repeats().map_or_else(
            || {
                self.frames
                    .windows(2)
                    .filter(|pair| pair[0].totals.last_call == pair[1].totals.last_call)
                    .count()
            },
            |repeats| repeats as usize,
        );
        self.frames
            .len()
            .saturating_sub(repeats)
            .max(1)
            .min(self.frames.len())
    }

    /// Drops all other frames.
    pub(crate) fn narrow(&mut self, frames: crate::replay::FrameRange) {
        let real = self.real_frames();
        let last = self.frames[..real]
            .last()
            .map_or(0, |frame| frame.totals.frame);
        self.frames.truncate(real);
        self.frames
            .retain(|frame| frames.contains(frame.totals.frame));
        self.about.replayed.narrow(frames);
        if self.frames.len() < real {
            self.about.census = None;
        }
        if let Some(damage) = self.about.damage().filter(|_| frames.last < last).cloned() {
            self.about.notes.retain(|note| *note != damage);
        }
    }

    pub fn from_json(json: &[u8]) -> Result<Self, LoadError> {
        #[derive(Deserialize)]
        struct Version {
            schema: u32,
        }
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        let parsed = serde_json::from_slice::<Self>(json);
        let schema = parsed
            .as_ref()
            .map(|profile| profile.schema)
            .or_else(|_| serde_json::from_slice(json).map(|Version { schema }| schema))?;
        if schema > SCHEMA {
            return Err(LoadError::Schema(schema));
        }
        let profile = parsed?;
        let dangling = profile.records().find(|record| {
            record
                .subject
                .is_some_and(|subject| !profile.catalog.holds(&subject))
        });
        dangling
            .map(|record| record.no)
            .map_or(Ok(profile), |call| Err(LoadError::Dangling(call)))
    }

    /// Adds the next event of a stream. `open` holds the records of the frame that has not ended.
    pub(crate) fn add(&mut self, event: Event, open: &mut Vec<CallRecord>) {
        match event {
            Event::Call(record) => open.push(record),
            Event::FrameEnd(totals) => {
                open.shrink_to_fit();
                self.frames.push(Frame {
                    records: std::mem::take(open),
                    totals,
                });
            }
            Event::Describe(index, description) => self.catalog.set(index, description),
            _ => {}
        }
    }

    pub fn records(&self) -> impl Iterator<Item = &CallRecord> {
        self.frames.iter().flat_map(|frame| &frame.records)
    }
}

impl Frame {
    /// The records of its GPU work.
    pub fn work(&self) -> impl Iterator<Item = &CallRecord> + Clone {
        self.records
            .iter()
            .filter(|record| record.operation.is_gpu_work())
    }
}
