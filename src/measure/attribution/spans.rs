//! When the GPU was on each span, and how much of that was work and not idle time.

use std::ops::Range;

use crate::profile::{Architecture, Segment, SegmentEnd, Span, TimedCall};
use crate::replay::Operation;

#[derive(Debug, Clone)]
pub struct SpanReading {
    /// Which of the segment's pieces of GPU work it has.
    pub pieces: Range<usize>,
    /// `None` if a timestamp is missing.
    pub time: Option<SpanTime>,
}

#[derive(Debug, Clone, Copy)]
pub struct SpanTime {
    pub start_ns: u64,
    pub end_ns: u64,
    /// The time between those, less what the GPU is known to have idled for.
    pub busy_ns: u64,
}

pub struct SegmentReading {
    pub spans: Vec<SpanReading>,
    /// From its first call, or from the end of the work before if that is later, until all is done.
    pub gpu: Option<Range<u64>>,
    /// When the work of the segments before it was done.
    pub earlier_end_ns: Option<u64>,
}

/// Follows one replay's segments in their order.
pub struct SpanReader {
    architecture: Architecture,
    /// When all work so far was done. `None` after a timestamp has gone missing.
    latest_ns: Option<u64>,
}

impl SpanReader {
    pub fn new(architecture: Architecture) -> Self {
        Self {
            architecture,
            latest_ns: Some(0),
        }
    }

    pub fn read(&mut self, segment: &Segment) -> SegmentReading {
        let earlier_end_ns = self.latest_ns;
        let start_ns = earlier_end_ns.map(|latest| latest.max(segment.cpu_start_ns));
        self.latest_ns = start_ns;
        let mut empties = segment.empty_spans.iter().peekable();
        let mut next_piece = 0;
        let mut spans = Vec::with_capacity(segment.spans.len());
        for (index, span) in segment.spans.iter().enumerate() {
            let calls = &segment.calls[span.first..span.past_last.max(span.first)];
            let first_piece = next_piece;
            next_piece += calls
                .iter()
                .filter(|call| call.operation.is_gpu_work())
                .count();
            spans.push(SpanReading {
                pieces: first_piece..next_piece,
                time: self.time(span, calls),
            });
            self.advance(span.end_ns);
            if let Some(end_ns) = empties
                .next_if(|empty| empty.after == index)
                .and_then(|empty| empty.end_ns)
            {
                self.advance(Some(end_ns));
            }
        }
        if let SegmentEnd::Frame(ending) = &segment.end {
            // The frame's own timestamp is only the CPU's time where its last span was flushed.
            self.latest_ns = self
                .latest_ns
                .or(Some(0).filter(|_| segment.spans.is_empty()))
                .zip(ending.gpu_end_ns)
                .map(|(latest, end)| latest.max(end));
        }
        self.latest_ns = self.latest_ns.map(|latest| latest.max(segment.cpu_end_ns));
        SegmentReading {
            spans,
            gpu: start_ns.zip(self.latest_ns).map(|(start, end)| start..end),
            earlier_end_ns,
        }
    }

    fn advance(&mut self, end_ns: Option<u64>) {
        self.latest_ns = end_ns.map(|end| end.max(self.latest_ns.unwrap_or(0)));
    }

    fn time(&self, span: &Span, calls: &[TimedCall]) -> Option<SpanTime> {
        let (first, last) = calls.first().zip(calls.last())?;
        // Work that overlaps with another context's is counted once, for the context that was
        // first.
        let start_ns = self
            .latest_ns?
            .max(span.start_ns.unwrap_or(first.called_ns));
        let end_ns = span.end_ns?.max(start_ns);
        let within = |from: u64, to: u64| to.min(end_ns).saturating_sub(from.max(start_ns));
        let issuing_ns = within(start_ns, last.returned_ns());
        let mut working_ns = 0;
        let mut calls = calls
            .iter()
            .filter(|call| call.operation != Operation::State)
            .peekable();
        while let Some(call) = calls.next() {
            let next_call_ns = calls
                .peek()
                .map_or(call.returned_ns(), |next| next.called_ns);
            let is_rendering = matches!(call.operation, Operation::Draw | Operation::Clear);
            working_ns += match self.architecture {
                Architecture::Pipelined if call.compiled => {
                    within(call.returned_ns(), next_call_ns)
                }
                Architecture::Pipelined => within(call.called_ns, next_call_ns),
                _ if call.compiled => 0,
                Architecture::Software if call.batched => within(call.called_ns, next_call_ns),
                Architecture::Tiler if is_rendering => 0,
                Architecture::Software | Architecture::Tiler => {
                    within(call.called_ns, call.returned_ns())
                }
            };
        }
        Some(SpanTime {
            start_ns,
            end_ns,
            busy_ns: end_ns - start_ns - issuing_ns + working_ns,
        })
    }
}
