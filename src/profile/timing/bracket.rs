//! The calls that go around a piece of GPU work, for each timing method.

use std::time::Instant;

use super::queries::Queries;
use crate::gl::Driver;
use crate::profile::Timing;

#[inline]
pub fn nanos_since(origin: Instant) -> u64 {
    let elapsed = origin.elapsed();
    elapsed.as_secs() * 1_000_000_000 + u64::from(elapsed.subsec_nanos())
}

/// A moment in the GPU's work.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Mark {
    #[default]
    Unmeasured,
    /// The next result of the context's queries.
    Query,
    Known(u64),
    /// When work was issued. It starts then, or at the latest mark before it if that is later.
    Issued(u64),
}

impl Mark {
    /// Marks the moment at which the GPU will have done everything so far.
    #[inline]
    pub fn set(timing: Timing, driver: &Driver, queries: &mut Queries, origin: Instant) -> Self {
        if timing == Timing::Finish || !driver.capabilities.timestamps {
            driver.finish();
            return Self::Known(nanos_since(origin));
        }
        queries.timestamp(driver);
        if timing == Timing::Flush {
            driver.flush();
        }
        Self::Query
    }

    /// Marks the moment at which the GPU can start on what follows. Each flushed bracket ends in
    /// such a moment already, so another flush would only double the cost.
    #[inline]
    pub fn before_work(timing: Timing, driver: &Driver, queries: &mut Queries, origin: Instant) -> Self {
        match timing {
            Timing::Flush if driver.capabilities.timestamps => Self::Issued(nanos_since(origin)),
            _ => Self::set(timing, driver, queries, origin),
        }
    }

    fn results(self) -> usize {
        usize::from(self == Self::Query)
    }

    /// `latest` follows the marks of all contexts, which are read in the order of their issue.
    pub fn read(self, queries: &mut Queries, latest: &mut u64) -> Option<u64> {
        let time = match self {
            Self::Unmeasured => None,
            Self::Query => queries.next_result(),
            Self::Known(time) => Some(time),
            Self::Issued(time) => Some(time.max(*latest)),
        };
        time.inspect(|time| *latest = *time.max(latest))
    }
}

/// What was issued around one piece of work, in order: a mark, a count of pixels, a mark.
#[derive(Debug, Clone, Copy, Default)]
pub struct Bracket {
    pub start: Mark,
    pub counts: bool,
    pub end: Mark,
}

pub struct Reading {
    /// When it was issued, if it then had to queue behind earlier work.
    pub queued_at: Option<u64>,
    pub start: Option<u64>,
    pub pixels: Option<u64>,
    pub end: Option<u64>,
}

impl Bracket {
    #[inline]
    pub fn open(timing: Option<Timing>, counts: bool, driver: &Driver, queries: &mut Queries, origin: Instant) -> Self {
        let start = timing.map_or(Mark::Unmeasured, |timing| Mark::before_work(timing, driver, queries, origin));
        if counts {
            queries.begin_count(driver);
        }
        Self { start, counts, end: Mark::Unmeasured }
    }

    /// The first half of closing. After it the driver holds none of the work back in a batch of vertices.
    #[inline]
    pub fn submit(&self, driver: &Driver, queries: &mut Queries) {
        if self.counts {
            queries.end_count(driver);
        }
    }

    #[inline]
    pub fn close(&mut self, timing: Option<Timing>, driver: &Driver, queries: &mut Queries, origin: Instant) {
        self.end = timing.map_or(Mark::Unmeasured, |timing| Mark::set(timing, driver, queries, origin));
    }

    /// How many query results it takes.
    #[inline]
    pub fn results(&self) -> usize {
        self.start.results() + usize::from(self.counts) + self.end.results()
    }

    pub fn read(&self, queries: &mut Queries, latest: &mut u64) -> Reading {
        Reading {
            queued_at: match self.start {
                Mark::Issued(time) if time < *latest => Some(time),
                _ => None,
            },
            start: self.start.read(queries, latest),
            pixels: if self.counts { queries.next_result() } else { None },
            end: self.end.read(queries, latest),
        }
    }
}

impl Reading {
    pub fn duration(&self) -> Option<u64> {
        Some(self.end?.saturating_sub(self.start?))
    }
}
