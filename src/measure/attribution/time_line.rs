//! Lays one replay's work out on its time line: calls within spans, and spans within frames.

use std::collections::VecDeque;

use super::Surveyed;
use super::cut_cost::cut_factor;
use super::spans::{SegmentReading, SpanReader, SpanTime};
use super::weights::Weight;
use crate::profile::{Architecture, CallRecord, Measures, Segment, SegmentEnd, TimedCall, median};
use crate::replay::Operation;

/// A shorter wait is within the error of lining up the two clocks.
const LEAST_WAIT_NS: u64 = 20_000;
/// A span has met a spike if it takes this many times as long as in the survey, and that much more.
const SPIKE_FACTOR: u64 = 2;
const SPIKE_EXCESS_NS: u64 = 200_000;
/// Of so many spans, the median shows whether the whole replay is slower than the survey.
const RATIOS_KEPT: usize = 15;
const PERCENT: u64 = 100;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Interval {
    pub start_ns: u64,
    pub duration_ns: u64,
}

/// The time of a segment or a frame on both clocks.
#[derive(Debug, Clone, Copy, Default)]
pub struct Extent {
    pub cpu: Interval,
    pub gpu: Option<Interval>,
}

/// A segment on the profile's time line, which starts at 0.
pub struct Placed {
    pub extent: Extent,
    pub records: Vec<CallRecord>,
    /// For each record, the offset of its call.
    pub offsets: Vec<u32>,
    /// For each piece of GPU work, the index of its span.
    pub spans: Vec<usize>,
    /// About how much of the extent went to timestamps.
    pub overhead_ns: u64,
}

pub struct TimeLine {
    architecture: Architecture,
    reader: SpanReader,
    /// What is taken off the replay's times.
    shift_ns: Option<u64>,
    /// When the latest segment ended on both clocks, if its frame goes on.
    paused_at_ns: Option<u64>,
    /// The latest spans' times, in percent of the survey's.
    ratios: VecDeque<u64>,
}

impl Interval {
    pub fn end_ns(self) -> u64 {
        self.start_ns + self.duration_ns
    }

    fn until(self, later: Self) -> Self {
        Self {
            duration_ns: later.end_ns().saturating_sub(self.start_ns),
            ..self
        }
    }
}

impl Extent {
    /// Makes it the start of a frame, or the next part.
    pub fn add_to(self, frame: &mut Option<Self>) {
        *frame = Some(frame.map_or(self, |frame| {
            Self {
                cpu: frame.cpu.until(self.cpu),
                gpu: frame
                    .gpu
                    .zip(self.gpu)
                    .map(|(so_far, next)| so_far.until(next)),
            }
        }));
    }

    pub fn duration_ns(self) -> u64 {
        self.gpu.unwrap_or(self.cpu).duration_ns
    }
}

fn record(call: &TimedCall, shift_ns: u64, measures: Measures) -> CallRecord {
    let mut record = CallRecord {
        no: call.no,
        function: call.function,
        operation: call.operation,
        context: call.context,
        program: call.program,
        program_in_use: call.program_in_use,
        gpu_start_ns: None,
        gpu_ns: None,
        gpu_shared: false,
        cpu_start_ns: measures.cpu.then(|| call.called_ns - shift_ns),
        cpu_ns: measures.cpu.then_some(call.duration_ns),
        pixels: None,
        subject: None,
        extra: None,
    };
    if call.compiled {
        record.extra_mut().compile_ns = Some(call.duration_ns);
    }
    record
}

/// Notes how long a call was kept waiting for work that was done at `done_ns`.
fn note_wait(record: &mut CallRecord, call: &TimedCall, done_ns: u64) {
    let wait_ns = done_ns
        .min(call.returned_ns())
        .saturating_sub(call.called_ns);
    if wait_ns >= LEAST_WAIT_NS {
        record.extra_mut().wait_ns = Some(wait_ns);
    }
}

impl TimeLine {
    pub fn new(architecture: Architecture) -> Self {
        let reader = SpanReader::new(architecture);
        Self {
            architecture,
            reader,
            shift_ns: None,
            paused_at_ns: None,
            ratios: VecDeque::new(),
        }
    }

    /// `surveyed` has the same work as `segment`, or is that very segment.
    pub fn place(
        &mut self,
        segment: &Segment,
        surveyed: Option<&Surveyed>,
        measures: Measures,
    ) -> Placed {
        let mut reading = self.reader.read(segment);
        reading.gpu = reading.gpu.filter(|_| measures.gpu);
        // Giving out one part of a huge frame is no part of that frame.
        let pause_ns = self.paused_at_ns.map_or(0, |paused_at| {
            segment.cpu_start_ns.saturating_sub(paused_at)
        });
        let shift_ns = *self
            .shift_ns
            .insert(self.shift_ns.unwrap_or(segment.cpu_start_ns) + pause_ns);
        let end_ns = reading
            .gpu
            .as_ref()
            .map_or(segment.cpu_end_ns, |gpu| gpu.end);
        self.paused_at_ns = matches!(segment.end, SegmentEnd::Continued).then_some(end_ns);
        let interval = |start: u64, end: u64| Interval {
            start_ns: start - shift_ns,
            duration_ns: end - start,
        };
        let mut placed = Placed {
            extent: Extent {
                cpu: interval(segment.cpu_start_ns, segment.cpu_end_ns),
                gpu: reading.gpu.as_ref().map(|gpu| interval(gpu.start, gpu.end)),
            },
            records: segment
                .calls
                .iter()
                .map(|call| record(call, shift_ns, measures))
                .collect(),
            offsets: segment.calls.iter().map(|call| call.offset).collect(),
            spans: reading
                .spans
                .iter()
                .enumerate()
                .flat_map(|(index, span)| span.pieces.clone().map(move |_| index))
                .collect(),
            overhead_ns: 0,
        };
        if let Some(surveyed) = surveyed {
            describe(&mut placed, segment, &surveyed.segment, measures);
            if reading.gpu.is_some() {
                self.share_spans(&mut placed, segment, &reading, surveyed, shift_ns);
                note_waits(&mut placed, segment, &reading);
            }
        }
        placed
    }

    fn share_spans(
        &mut self,
        placed: &mut Placed,
        segment: &Segment,
        reading: &SegmentReading,
        surveyed: &Surveyed,
        shift_ns: u64,
    ) {
        let pieces: Vec<(usize, &TimedCall)> = segment.pieces().collect();
        let is_survey = std::ptr::eq(segment, &surveyed.segment);
        // A survey that stands in has been found to pay no more for its cuts than for empty spans.
        let factor = if is_survey {
            1.0
        } else {
            cut_factor(surveyed, self.architecture)
        };
        for span in &reading.spans {
            let Some(time) = span.time else { continue };
            let pieces = &pieces[span.pieces.clone()];
            let weights = &surveyed.weights[span.pieces.clone()];
            let first = pieces[0];
            let last = weights[weights.len() - 1];
            placed.overhead_ns += (last.cut_cost_ns as f64 * factor) as u64;
            // Our own timestamp is no work of the program's, but work does hide within it.
            let floor_ns: u64 = weights.iter().map(Weight::floor_ns).sum();
            let read_ns = time
                .busy_ns
                .saturating_sub(last.empty_ns)
                .max(time.busy_ns.min(floor_ns));
            let work_ns = if is_survey {
                read_ns
            } else {
                self.without_idling(read_ns, time, pieces, weights)
            };

            let whole: u128 = weights.iter().map(|weight| u128::from(weight.ns)).sum();
            let mut weighed = 0;
            let mut given_ns = 0;
            let mut free_ns = time.start_ns;
            for ((index, call), weight) in pieces.iter().zip(weights) {
                weighed += u128::from(weight.ns);
                let share_ns = (u128::from(work_ns) * weighed / whole) as u64 - given_ns;
                let ready_ns = if call.compiled {
                    call.returned_ns()
                } else {
                    call.called_ns
                };
                let latest_start_ns = time.end_ns - (work_ns - given_ns);
                // A tiler does the whole pass when that is flushed.
                let start_ns = match self.architecture {
                    Architecture::Tiler => latest_start_ns,
                    _ => free_ns.max(ready_ns).min(latest_start_ns),
                };
                let record = &mut placed.records[*index];
                record.gpu_start_ns = Some(start_ns - shift_ns);
                record.gpu_ns = Some(share_ns);
                record.gpu_shared = pieces.len() > 1 || work_ns != read_ns;
                given_ns += share_ns;
                free_ns = start_ns + share_ns;
            }
            // A draw works while earlier work runs. Other work that returns just after that has
            // waited for it.
            let (index, call) = first;
            let may_block =
                !matches!(call.operation, Operation::Draw | Operation::Clear) && !call.compiled;
            if may_block && time.start_ns <= call.returned_ns() + LEAST_WAIT_NS {
                note_wait(&mut placed.records[index], call, time.start_ns);
            }
        }
    }

    /// Two timestamps cannot tell work from idling between them, and the survey can.
    fn without_idling(
        &mut self,
        read_ns: u64,
        time: SpanTime,
        pieces: &[(usize, &TimedCall)],
        weights: &[Weight],
    ) -> u64 {
        let expected_ns = weights
            .iter()
            .map(|weight| weight.is_known.then_some(weight.ns))
            .sum::<Option<u64>>();
        let issued_ns = pieces[pieces.len() - 1].1.returned_ns();
        let alongside_ns = issued_ns.saturating_sub(time.start_ns);
        let behind_ns = time.end_ns.saturating_sub(issued_ns);
        // A GPU that has run alongside the calls, and is done as soon as they are, was waiting for
        // them.
        if self.architecture == Architecture::Pipelined
            && pieces.len() > 1
            && 4 * behind_ns < alongside_ns
        {
            return expected_ns.map_or(read_ns, |expected_ns| expected_ns.min(read_ns));
        }
        let survey_spans = weights.chunk_by(|one, other| one.span == other.span);
        let Some(bound_ns) = survey_spans
            .map(|span| span[0].span_ns)
            .sum::<Option<u64>>()
        else {
            return read_ns;
        };
        let slowness = median(self.ratios.iter().copied())
            .filter(|_| self.ratios.len() >= 3)
            .unwrap_or(0)
            .max(PERCENT);
        self.ratios.truncate(RATIOS_KEPT - 1);
        self.ratios.push_front(PERCENT * read_ns / bound_ns.max(1));
        let slowed = |time_ns: u64| time_ns.saturating_mul(slowness) / PERCENT;
        match read_ns > SPIKE_FACTOR * slowed(bound_ns) + SPIKE_EXCESS_NS {
            true => slowed(expected_ns.unwrap_or(bound_ns)).min(read_ns),
            false => read_ns,
        }
    }
}

/// Adds all that the survey knows besides times.
fn describe(placed: &mut Placed, segment: &Segment, survey: &Segment, measures: Measures) {
    for ((index, _), work) in segment.pieces().zip(&survey.work) {
        let record = &mut placed.records[index];
        record.pixels = work.pixels.filter(|_| measures.pixels);
        record.subject = work.subject;
        if !work.counters.is_empty() {
            record.extra_mut().counters.clone_from(&work.counters);
        }
    }
    for (offset, memory) in &survey.memory {
        if let Ok(index) = placed.offsets.binary_search(offset) {
            placed.records[index].extra_mut().memory = Some(*memory);
        }
    }
}

/// A call that does nothing but wait has done so for as long as earlier work was running.
fn note_waits(placed: &mut Placed, segment: &Segment, reading: &SegmentReading) {
    for (index, call) in segment
        .calls
        .iter()
        .enumerate()
        .filter(|(_, call)| call.operation == Operation::Wait)
    {
        let done_ns = match segment
            .spans
            .partition_point(|span| span.first < index)
            .checked_sub(1)
        {
            Some(span) => segment.spans[span].end_ns,
            None => reading.earlier_end_ns,
        };
        note_wait(&mut placed.records[index], call, done_ns.unwrap_or(0));
    }
}
