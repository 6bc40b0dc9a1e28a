//! Holds records back until their queries are read, and turns raw readings into true durations.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::bracket::{Bracket, Mark, Reading};
use super::empty_cost::EmptyCost;
use super::queries::Queries;
use crate::profile::{CallRecord, Event, FrameRecord};
use crate::replay::{ContextId, Operation};

/// A context and a recorded framebuffer. On a tiler, an empty bracket costs more on a larger target.
pub type Place = (ContextId, u32);

/// A shorter wait is within the error of lining up the two clocks.
pub const LEAST_WAIT_NS: u64 = 20_000;

pub struct Work {
    pub ordinal: u64,
    pub record: CallRecord,
    pub bracket: Bracket,
    pub target: u32,
    /// When the call was made and when it returned, whether or not CPU time is reported.
    pub called_ns: u64,
    pub returned_ns: u64,
    /// How much of that time the thread was not running, where that was measured.
    pub blocked_ns: u64,
}

pub enum Entry {
    FrameBegin {
        frame: u64,
        cpu_start_ns: u64,
    },
    Work(Work),
    /// A bracket around nothing, and how long it took to issue.
    Empty(Place, Bracket, u64),
    FrameEnd(FrameRecord, ContextId, Mark),
}

#[derive(Default)]
pub struct Ledger {
    entries: VecDeque<Entry>,
    empty_costs: FxHashMap<Place, EmptyCost>,
    pub measures_gpu: bool,
    /// When the latest work so far was done.
    gpu_end: u64,
    latest_mark: u64,
    frame_gpu_start: u64,
    pub frames: u64,
    pub frames_ns: u64,
    pub overhead_ns: u64,
}

impl Ledger {
    #[inline]
    pub fn push(&mut self, entry: Entry) {
        self.entries.push_back(entry);
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Takes back the start of a frame that has had no GPU work, if it is still held.
    pub fn cancel_frame(&mut self) -> bool {
        let start = self.entries.iter().rposition(|entry| matches!(entry, Entry::FrameBegin { .. }));
        start.and_then(|start| self.entries.remove(start)).is_some()
    }

    /// The context that the oldest entry is waiting for.
    pub fn blocker(&self) -> Option<ContextId> {
        self.entries.front().map(|entry| Self::needs(entry).0)
    }

    fn needs(entry: &Entry) -> (ContextId, usize) {
        match entry {
            Entry::FrameBegin { .. } => (0, 0),
            Entry::Work(work) => (work.record.context, work.bracket.results()),
            Entry::Empty(place, bracket, _) => (place.0, bracket.results()),
            Entry::FrameEnd(_, context, mark) => (*context, usize::from(*mark == Mark::Query)),
        }
    }

    /// Gives out every entry whose results are in, up to the first whose are not, or up to a
    /// frame's start with `hold_open_frame`.
    pub fn settle(&mut self, pools: &mut [Queries], hold_open_frame: bool, mut emit: impl FnMut(Event)) {
        let open = self.entries.iter().rposition(|entry| hold_open_frame && matches!(entry, Entry::FrameBegin { .. }));
        for _ in 0..open.unwrap_or(self.entries.len()) {
            let (context, results) = Self::needs(&self.entries[0]);
            let queries = &mut pools[context as usize];
            if !queries.has_results(results) {
                return;
            }
            match self.entries.pop_front().expect("it was just looked at") {
                Entry::FrameBegin { frame, cpu_start_ns } => {
                    self.frame_gpu_start = self.gpu_end.max(cpu_start_ns);
                    emit(Event::FrameBegin {
                        frame,
                        gpu_start_ns: self.measures_gpu.then_some(self.frame_gpu_start),
                        cpu_start_ns,
                    });
                }
                Entry::Work(mut work) => {
                    let reading = work.bracket.read(queries, &mut self.latest_mark);
                    self.complete(&mut work, &reading);
                    emit(Event::Call(work.ordinal, work.record));
                }
                Entry::Empty(place, bracket, issue_ns) => {
                    let reading = bracket.read(queries, &mut self.latest_mark);
                    let cost = self.empty_costs.entry(place).or_default();
                    cost.add(&reading, issue_ns);
                    self.overhead_ns += cost.overhead_ns();
                }
                Entry::FrameEnd(mut frame, _, mark) => {
                    if let Some(end) = mark.read(queries, &mut self.latest_mark) {
                        self.gpu_end = self.gpu_end.max(end).max(frame.cpu_start_ns + frame.cpu_ns);
                        frame.gpu_ns = Some(self.gpu_end.saturating_sub(self.frame_gpu_start).max(1));
                    }
                    frame.gpu_start_ns = self.measures_gpu.then_some(self.frame_gpu_start);
                    self.frames += 1;
                    self.frames_ns += frame.duration_ns();
                    emit(Event::FrameEnd(frame));
                }
            }
        }
    }

    fn complete(&mut self, work: &mut Work, reading: &Reading) {
        let (record, called, returned) = (&mut work.record, work.called_ns, work.returned_ns);
        record.pixels = reading.pixels;
        let Some(start) = reading.start else { return };
        // A draw works while earlier work runs, so it has waited only for as long as it was blocked.
        let works_meanwhile = matches!(record.operation, Operation::Draw | Operation::Clear | Operation::Dispatch);
        let wait =
            start.min(returned).saturating_sub(called).min(if works_meanwhile { work.blocked_ns } else { u64::MAX });
        if wait >= LEAST_WAIT_NS
            && start <= returned + LEAST_WAIT_NS
            && record.pass_calls().is_none()
            && record.compile_ns().is_none()
        {
            record.extra_mut().wait_ns = Some(wait);
        }
        let Some(end) = reading.end else { return };
        let cost = self.empty_costs.entry((record.context, work.target)).or_default();
        self.overhead_ns += cost.overhead_ns();
        let compiled = record.compile_ns().map_or(0, |compile| called + compile);
        let duration = cost.take_off(start, end, reading.queued_at, compiled).max(1);
        // The bracket's cost comes off the front, since the work ends when the last mark says.
        let start = end.saturating_sub(duration).max(called).max(self.frame_gpu_start);
        (record.gpu_start_ns, record.gpu_ns) = (Some(start), Some(duration));
        self.gpu_end = self.gpu_end.max(start + duration);
    }
}
