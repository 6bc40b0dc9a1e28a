//! One context's pool of queries, whose results are read late and in the order of their issue.

use std::collections::VecDeque;
use std::time::Instant;

use super::occlusion::{Occlusion, Part};
use crate::gl::{Driver, Query};

/// How many frames the CPU may run ahead of the GPU, as a swap chain would allow.
const FRAMES_AHEAD: usize = 2;

#[derive(Default)]
pub struct Queries {
    /// A query keeps its first target, so each kind has its own stock.
    free_timestamps: Vec<Query>,
    free_counts: Vec<Query>,
    in_flight: VecDeque<InFlight>,
    /// How many queries each run has that has been flushed and not read.
    runs: VecDeque<usize>,
    /// Timestamps on the profile's time line, and counts. `None` is a result that cannot be trusted.
    results: VecDeque<Option<u64>>,
    counting: Option<Query>,
    pub occlusion: Occlusion,
}

enum InFlight {
    Timestamp(Query),
    Count(Query, Option<Part>),
    /// The driver has no more names to give.
    Lost,
}

impl Queries {
    #[inline]
    pub fn timestamp(&mut self, driver: &Driver) {
        let query = self.free_timestamps.pop().or_else(|| driver.create_query());
        query.inspect(|query| driver.record_timestamp(*query));
        self.in_flight.push_back(query.map_or(InFlight::Lost, InFlight::Timestamp));
    }

    #[inline]
    pub fn begin_count(&mut self, driver: &Driver) {
        self.counting = self.free_counts.pop().or_else(|| driver.create_query());
        self.counting.inspect(|query| driver.begin_query(glow::SAMPLES_PASSED, *query));
    }

    #[inline]
    pub fn end_count(&mut self, driver: &Driver) {
        let query = self.counting.take().inspect(|_| driver.end_query(glow::SAMPLES_PASSED));
        let part = self.occlusion.part();
        self.in_flight.push_back(query.map_or(InFlight::Lost, |query| InFlight::Count(query, part)));
    }

    pub fn is_idle(&self) -> bool {
        self.in_flight.is_empty()
    }

    /// Whether this many results have been read and not taken.
    pub fn has_results(&self, count: usize) -> bool {
        self.results.len() >= count
    }

    pub fn next_result(&mut self) -> Option<u64> {
        self.results.pop_front().flatten()
    }

    /// Reads the results that are ready, and with `all` waits for the rest. Without it, the queries
    /// so far must have been flushed. `origin` is where the time line starts.
    pub fn collect(&mut self, driver: &Driver, origin: Instant, all: bool) {
        self.runs.push_back(self.in_flight.len() - self.runs.iter().sum::<usize>());
        let mut timestamps = Vec::new();
        driver.reading_queries(|| {
            while let Some(&length) = self.runs.front() {
                let ready = match length.checked_sub(1).map(|last| &self.in_flight[last]) {
                    _ if all || self.runs.len() > FRAMES_AHEAD => true,
                    Some(InFlight::Timestamp(query) | InFlight::Count(query, _)) => driver.is_query_ready(*query),
                    _ => true,
                };
                if !ready {
                    break;
                }
                self.runs.pop_front();
                (0..length).for_each(|_| self.read_one(driver, &mut timestamps));
            }
        });
        if timestamps.is_empty() {
            return;
        }
        let (offset, disjoint) = (self.clock_offset(driver, origin), driver.was_disjoint());
        for index in timestamps {
            let result = &mut self.results[index];
            *result = result.filter(|_| !disjoint).map(|time| (i128::from(time) - offset).max(0) as u64);
        }
    }

    fn read_one(&mut self, driver: &Driver, timestamps: &mut Vec<usize>) {
        let result = match self.in_flight.pop_front() {
            Some(InFlight::Timestamp(query)) => {
                timestamps.push(self.results.len());
                self.free_timestamps.push(query);
                Some(driver.query_result(query))
            }
            Some(InFlight::Count(query, part)) => {
                let count = driver.query_result(query);
                self.free_counts.extend(self.occlusion.counted(query, part, count));
                Some(count)
            }
            _ => None,
        };
        self.results.push_back(result);
    }

    /// What the GPU's clock read at `origin`. It is taken anew each time, since the clocks drift.
    fn clock_offset(&mut self, driver: &Driver, origin: Instant) -> i128 {
        let sample = |read: &mut dyn FnMut() -> Option<u64>| {
            let before = origin.elapsed().as_nanos() as i128;
            let gpu = i128::from(read()?);
            let after = origin.elapsed().as_nanos() as i128;
            Some((after - before, gpu - (before + after) / 2))
        };
        // The quickest of a few readings was the least likely to be interrupted.
        let direct = (0..3).filter_map(|_| sample(&mut || driver.gpu_time())).min();
        let by_query = || {
            let query = *self.free_timestamps.last()?;
            driver.finish();
            sample(&mut || {
                driver.record_timestamp(query);
                Some(driver.reading_queries(|| driver.query_result(query)))
            })
        };
        direct.or_else(by_query).map_or(0, |(_, offset)| offset)
    }
}
