//! Puts timestamps around spans of work, and holds each segment back until its results are in.
//!
//! It knows a GPU only through [`Gpu`], so that tests can drive it with one whose costs are known.

use std::collections::VecDeque;

use super::cuts::{Cut, Cuts, Cutter, Piece};
use crate::profile::{
    Architecture, Calibration, EmptySpan, Segment, SegmentEnd, SegmentId, Span, Timing,
};
use crate::replay::{ContextId, Operation};

/// The current context, as far as timing goes.
pub trait Gpu {
    /// The CPU's clock.
    fn now(&self) -> u64;
    fn has_timestamps(&self) -> bool;
    /// Asks when all work so far will have been done. The answer is the context's next result.
    fn timestamp(&mut self);
    fn flush(&mut self);
    fn finish(&mut self);
    /// Waits until no more flushed timestamps are queued than the driver can bear.
    fn limit_batches(&mut self) {}
}

/// Where a result goes.
#[derive(Clone, Copy)]
enum Slot {
    SpanStart(usize),
    SpanEnd(usize),
    EmptyStart(usize),
    EmptyEnd(usize),
    Pixels(usize),
    FrameEnd,
}

#[derive(Default)]
struct Pending {
    segment: Segment,
    /// In the order of their issue.
    awaited: VecDeque<(ContextId, Slot)>,
}

struct OpenSpan {
    context: ContextId,
    timing: Timing,
    tries_empty: bool,
}

pub struct Stopwatch {
    /// `None` if GPU time is not measured.
    method: Option<Calibration>,
    cutter: Cutter,
    open: Pending,
    span: Option<OpenSpan>,
    cut: Cut,
    /// Whether the latest span ended in a flush, after which the frame's end needs no timestamp.
    flushed: bool,
    closed: VecDeque<Pending>,
}

impl Pending {
    fn fill(&mut self, slot: Slot, result: Option<u64>) {
        let segment = &mut self.segment;
        match (slot, &mut segment.end) {
            (Slot::SpanStart(index), _) => segment.spans[index].start_ns = result,
            (Slot::SpanEnd(index), _) => segment.spans[index].end_ns = result,
            (Slot::EmptyStart(index), _) => segment.empty_spans[index].start_ns = result,
            (Slot::EmptyEnd(index), _) => segment.empty_spans[index].end_ns = result,
            (Slot::Pixels(index), _) => segment.work[index].pixels = result,
            (Slot::FrameEnd, SegmentEnd::Frame(ending)) => ending.gpu_end_ns = result,
            (Slot::FrameEnd, _) => {}
        }
    }

    /// Marks the moment at which the GPU will have done everything so far.
    fn mark(&mut self, gpu: &mut impl Gpu, context: ContextId, timing: Timing, slot: Slot) {
        if timing == Timing::Finish || !gpu.has_timestamps() {
            gpu.finish();
            return self.fill(slot, Some(gpu.now()));
        }
        gpu.timestamp();
        if timing == Timing::Flush {
            gpu.flush();
        }
        self.awaited.push_back((context, slot));
    }
}

impl Stopwatch {
    pub fn new(method: Option<Calibration>, cuts: Cuts) -> Self {
        Self {
            method,
            cutter: Cutter::new(cuts),
            open: Pending::default(),
            span: None,
            cut: Cut::default(),
            flushed: false,
            closed: VecDeque::new(),
        }
    }

    /// The one that is being replayed.
    #[inline]
    pub fn segment(&mut self) -> &mut Segment {
        &mut self.open.segment
    }

    pub fn begin_segment(&mut self, id: SegmentId, now_ns: u64) {
        self.cutter.begin_segment(id, now_ns);
        self.open.segment.is_skimmed = self.cutter.disturbs;
        self.open.segment.id = id;
        self.open.segment.cpu_start_ns = now_ns;
        self.flushed = false;
    }

    /// Says whether the piece will be the last of its span, and whether the only one.
    #[inline]
    pub fn before_work(&mut self, gpu: &mut impl Gpu, piece: &Piece) -> Cut {
        let Some(method) = self.method else {
            return Cut::default();
        };
        let timing = if piece.operation == Operation::Dispatch {
            method.dispatches
        } else {
            method.timing
        };
        self.cut = self.cutter.decide(piece);
        if self
            .span
            .as_ref()
            .is_some_and(|span| self.cut.before || span.timing != timing)
        {
            self.end_span(gpu);
        }
        self.cut.before = self.span.is_none();
        if self.cut.before {
            if timing == Timing::Flush && method.architecture == Architecture::Software {
                gpu.limit_batches();
            }
            self.begin_span(gpu, piece.context, timing, timing != method.timing);
        }
        self.cut
    }

    /// Any other method than plain queries ends each span in a moment at which the next can start.
    fn begin_span(
        &mut self,
        gpu: &mut impl Gpu,
        context: ContextId,
        timing: Timing,
        is_exception: bool,
    ) {
        let index = self.open.segment.spans.len();
        let first = self.open.segment.calls.len();
        self.open.segment.spans.push(Span {
            first,
            ..Span::default()
        });
        if timing == Timing::Queries || is_exception {
            self.open.mark(gpu, context, timing, Slot::SpanStart(index));
        }
        self.span = Some(OpenSpan {
            context,
            timing,
            tries_empty: self.cut.tries_empty,
        });
    }

    /// The context's next result is the count of the latest piece of work.
    #[inline]
    pub fn await_pixels(&mut self, context: ContextId) {
        self.open
            .awaited
            .push_back((context, Slot::Pixels(self.open.segment.work.len() - 1)));
    }

    /// To be called once the piece is among the segment's calls.
    #[inline]
    pub fn after_work(&mut self, gpu: &mut impl Gpu) {
        if self.span.is_some() {
            let segment = &mut self.open.segment;
            segment.spans.last_mut().expect("one is open").past_last = segment.calls.len();
            if self.cut.after {
                self.end_span(gpu);
            }
        }
    }

    /// `gpu` is the context that the span's work was issued to.
    pub fn end_span(&mut self, gpu: &mut impl Gpu) {
        let Some(OpenSpan {
            context,
            timing,
            tries_empty,
        }) = self.span.take()
        else {
            return;
        };
        let after = self.open.segment.spans.len() - 1;
        self.open.mark(gpu, context, timing, Slot::SpanEnd(after));
        self.flushed = timing != Timing::Queries;
        if tries_empty {
            let index = self.open.segment.empty_spans.len();
            let called_ns = gpu.now();
            let empty = EmptySpan {
                after,
                called_ns,
                duration_ns: 0,
                start_ns: None,
                end_ns: None,
            };
            self.open.segment.empty_spans.push(empty);
            if timing == Timing::Queries {
                self.open
                    .mark(gpu, context, timing, Slot::EmptyStart(index));
            }
            self.open.mark(gpu, context, timing, Slot::EmptyEnd(index));
            self.open.segment.empty_spans[index].duration_ns = gpu.now() - called_ns;
        }
    }

    /// `current` is the current context, if there is one. Everything is flushed.
    pub fn end_segment(
        &mut self,
        current: Option<(ContextId, &mut impl Gpu)>,
        now_ns: u64,
        end: SegmentEnd,
    ) {
        let ends_frame = matches!(end, SegmentEnd::Frame(_));
        self.open.segment.cpu_end_ns = now_ns;
        self.open.segment.end = end;
        // A frame lasts until its last span is done, however early this says.
        self.open.fill(Slot::FrameEnd, self.method.map(|_| now_ns));
        match (current, self.method) {
            (Some((context, gpu)), Some(method)) => {
                self.end_span(gpu);
                if ends_frame && !self.flushed {
                    let timing = if method.timing == Timing::Queries {
                        Timing::Flush
                    } else {
                        method.timing
                    };
                    self.open.mark(gpu, context, timing, Slot::FrameEnd);
                } else if !self.flushed {
                    gpu.flush();
                }
            }
            (Some((_, gpu)), None) if !ends_frame => gpu.flush(),
            _ => self.span = None,
        }
        let calls = Vec::with_capacity(self.open.segment.calls.len());
        let next = Pending {
            segment: Segment {
                calls,
                ..Segment::default()
            },
            awaited: VecDeque::new(),
        };
        self.closed
            .push_back(std::mem::replace(&mut self.open, next));
    }

    /// The one that has ended last, if it is still held.
    pub fn latest(&mut self) -> Option<&mut Segment> {
        self.closed.back_mut().map(|pending| &mut pending.segment)
    }

    /// The context that the oldest segment is waiting for.
    pub fn blocker(&self) -> Option<ContextId> {
        Some(self.closed.front()?.awaited.front()?.0)
    }

    /// The oldest segment, if `next_result` has all that it waits for.
    pub fn take_finished(
        &mut self,
        mut next_result: impl FnMut(ContextId) -> Option<Option<u64>>,
    ) -> Option<Segment> {
        let oldest = self.closed.front_mut()?;
        while let Some(&(context, slot)) = oldest.awaited.front() {
            oldest.fill(slot, next_result(context)?);
            oldest.awaited.pop_front();
        }
        self.cutter.learn(&oldest.segment);
        self.closed.pop_front().map(|pending| pending.segment)
    }
}
