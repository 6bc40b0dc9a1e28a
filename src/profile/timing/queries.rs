//! One context's pool of queries, whose results are read late and in the order of their issue.

use std::collections::VecDeque;
use std::time::Instant;

use super::clock::{Clock, ClockSource};
use super::occlusion::{Occlusion, Part};
use super::stopwatch::Gpu;
use crate::gl::{Driver, Query};
use crate::replay::Context;

/// How many frames the CPU may run ahead of the GPU, as a swap chain would allow.
const FRAMES_AHEAD: usize = 2;

/// Once llvmpipe has had 64 batches queued, it waits for each before it takes the next, for as long
/// as the context lives (`lp_setup_get_empty_scene`). Some are left for changes of target.
const MOST_BATCHES_AHEAD: usize = 48;

#[inline]
pub fn nanos_since(origin: Instant) -> u64 {
    let elapsed = origin.elapsed();
    elapsed.as_secs() * 1_000_000_000 + u64::from(elapsed.subsec_nanos())
}

#[derive(Default)]
pub struct Queries {
    /// A query keeps its first target, so each kind has its own stock.
    free_timestamps: Vec<Query>,
    free_counts: Vec<Query>,
    in_flight: VecDeque<InFlight>,
    /// The timestamps among those that have not been waited for.
    unawaited: VecDeque<Query>,
    /// Those that have been flushed and not read.
    runs: VecDeque<Run>,
    /// When the latest run ended.
    collected_ns: u64,
    /// Timestamps on the CPU's clock, and counts. `None` is a result that cannot be trusted.
    results: VecDeque<Option<u64>>,
    counting: Option<Query>,
    /// Whether the driver may be holding immediate-mode vertices back, which a timestamp does not
    /// flush.
    pub holds_vertices: bool,
    pub occlusion: Occlusion,
}

#[derive(Clone, Copy)]
struct Run {
    queries: usize,
    /// None of them was issued before this.
    since_ns: u64,
}

enum InFlight {
    Timestamp(Query),
    Count {
        query: Query,
        part: Option<Part>,
        /// Whether anyone takes its result.
        awaited: bool,
    },
    /// The driver has no more names to give.
    Lost,
}

/// A current context with its queries.
pub struct LiveGpu<'a> {
    pub driver: &'a Driver,
    /// `None` for a context of glprof's own.
    pub context: Option<&'a Context>,
    pub queries: &'a mut Queries,
    pub origin: Instant,
}

impl Queries {
    pub fn is_idle(&self) -> bool {
        self.in_flight.is_empty()
    }

    /// The context is destroyed, and may be made anew under the same number.
    pub fn forget_names(&mut self) {
        *self = Self {
            results: std::mem::take(&mut self.results),
            ..Self::default()
        };
    }

    /// The oldest result that has not been taken, if it has been read.
    pub fn next_result(&mut self) -> Option<Option<u64>> {
        self.results.pop_front()
    }

    /// Gives the result's index if it is a timestamp, which is still on the GPU's clock.
    fn read_one(&mut self, driver: &Driver) -> Option<usize> {
        match self.in_flight.pop_front()? {
            InFlight::Timestamp(query) => {
                if self.unawaited.front() == Some(&query) {
                    self.unawaited.pop_front();
                }
                self.free_timestamps.push(query);
                self.results.push_back(Some(driver.query_result(query)));
                return Some(self.results.len() - 1);
            }
            InFlight::Count {
                query,
                part,
                awaited,
            } => {
                let count = driver.query_result(query);
                self.free_counts
                    .extend(self.occlusion.counted(query, part, count));
                self.results.extend(awaited.then_some(Some(count)));
            }
            InFlight::Lost => self.results.push_back(None),
        }
        None
    }

    /// `run` is the oldest.
    fn last_of(&self, run: Run) -> Option<Query> {
        match self.in_flight[run.queries.checked_sub(1)?] {
            InFlight::Timestamp(query) | InFlight::Count { query, .. } => Some(query),
            InFlight::Lost => None,
        }
    }

    fn is_ready(&self, run: Run, driver: &Driver) -> bool {
        self.last_of(run)
            .is_none_or(|query| driver.is_query_ready(query))
    }
}

impl LiveGpu<'_> {
    #[inline]
    pub fn begin_count(&mut self) {
        self.queries.counting = self
            .queries
            .free_counts
            .pop()
            .or_else(|| self.driver.create_query());
        self.queries
            .counting
            .inspect(|query| self.driver.begin_query(glow::SAMPLES_PASSED, *query));
    }

    #[inline]
    pub fn end_count(&mut self, awaited: bool) {
        let Some(query) = self.queries.counting.take() else {
            return self
                .queries
                .in_flight
                .extend(awaited.then_some(InFlight::Lost));
        };
        self.driver.end_query(glow::SAMPLES_PASSED);
        self.queries.holds_vertices = false;
        self.queries.in_flight.push_back(InFlight::Count {
            query,
            part: self.queries.occlusion.part(),
            awaited,
        });
    }

    /// Has the driver start on any vertices that it holds back.
    #[inline]
    pub fn release_vertices(&mut self) {
        if std::mem::take(&mut self.queries.holds_vertices) {
            self.context
                .inspect(|context| context.unchecked(Driver::flush_vertices));
        }
    }

    /// Reads the results that are ready, and with `all` waits for the rest. Without it, the queries
    /// so far must have been flushed.
    pub fn collect(&mut self, clock: &mut Clock, all: bool) {
        let driver = self.driver;
        let now_ns = Gpu::now(self);
        let queries = &mut *self.queries;
        let earlier: usize = queries.runs.iter().map(|run| run.queries).sum();
        let since_ns = std::mem::replace(&mut queries.collected_ns, now_ns);
        queries.runs.push_back(Run {
            queries: queries.in_flight.len() - earlier,
            since_ns,
        });
        let mut timestamps = Vec::new();
        driver.reading_queries(|| {
            while let Some(&run) = queries.runs.front()
                && (all || queries.runs.len() > FRAMES_AHEAD || queries.is_ready(run, driver))
            {
                // Waking at each span's end would displace one of a software renderer's threads
                // just as it starts on the next.
                if let Some(last) = queries.last_of(run) {
                    driver.query_result(last);
                }
                queries.runs.pop_front();
                let read = (0..run.queries).filter_map(|_| queries.read_one(driver));
                timestamps.extend(read.map(|index| (index, run.since_ns)));
            }
        });
        if timestamps.is_empty() {
            return;
        }
        clock.synchronise(self);
        let disjoint = driver.was_disjoint();
        let now_ns = Gpu::now(self);
        for (index, since_ns) in timestamps {
            let result = &mut self.queries.results[index];
            *result = result
                .filter(|_| !disjoint)
                .and_then(|timestamp| clock.place(timestamp, since_ns, now_ns));
        }
    }

    fn record_timestamp(&mut self) -> Option<Query> {
        let query = self
            .queries
            .free_timestamps
            .pop()
            .or_else(|| self.driver.create_query())?;
        self.driver.record_timestamp(query);
        Some(query)
    }
}

impl Gpu for LiveGpu<'_> {
    #[inline]
    fn now(&self) -> u64 {
        nanos_since(self.origin)
    }

    fn has_timestamps(&self) -> bool {
        self.driver.capabilities.timestamps
    }

    #[inline]
    fn timestamp(&mut self) {
        self.release_vertices();
        let query = self.record_timestamp();
        self.queries.unawaited.extend(query);
        let issued = query.map_or(InFlight::Lost, InFlight::Timestamp);
        self.queries.in_flight.push_back(issued);
    }

    fn flush(&mut self) {
        self.driver.flush();
    }

    fn finish(&mut self) {
        self.driver.finish();
    }

    fn limit_batches(&mut self) {
        let unawaited = &mut self.queries.unawaited;
        let excess = unawaited.len().saturating_sub(MOST_BATCHES_AHEAD);
        if let Some(query) = unawaited.drain(..excess).next_back() {
            self.driver
                .reading_queries(|| self.driver.query_result(query));
        }
    }
}

impl ClockSource for LiveGpu<'_> {
    fn now(&self) -> u64 {
        Gpu::now(self)
    }

    fn direct(&mut self) -> Option<u64> {
        self.driver.gpu_time()
    }

    fn queried(&mut self) -> Option<u64> {
        let query = self.record_timestamp()?;
        self.queries.free_timestamps.push(query);
        Some(
            self.driver
                .reading_queries(|| self.driver.query_result(query)),
        )
    }

    fn wait(&mut self) {
        self.driver.finish();
    }
}
