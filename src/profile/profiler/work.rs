//! Opens and closes the reading of one call.

use super::roles::Treatment;
use super::{Profiler, live};
use crate::gl::{CommandId, CounterSession};
use crate::profile::timing::cuts::{Cut, Piece};
use crate::profile::{Memory, Sink, TimedCall, Work, WorkFlag};
use crate::replay::{Context, Field, Operation, Step};

/// A call that the driver has not returned from.
pub(super) struct OpenCall {
    timed: TimedCall,
    cut: Cut,
    counts: bool,
    /// Whether it is a run from `glBegin` to `glEnd`.
    immediate: bool,
    memory: Option<(u64, u64)>,
}

/// A draw's vertices, or the bytes of other work.
fn size(step: &Step) -> u64 {
    if step.operation != Operation::Draw {
        return step.bytes;
    }
    let counts = step.recorded(Field::Count);
    let vertices = counts
        .elements()
        .map(|count| count.bits())
        .reduce(u64::saturating_add)
        .unwrap_or(counts.bits());
    let instances = step
        .amount(Field::Instances)
        .filter(|_| step.stem().contains("Instanced"));
    vertices.saturating_mul(instances.unwrap_or(1))
}

impl<S: Sink> Profiler<S> {
    pub(super) fn counts_in(&self, context: &Context) -> bool {
        self.job.options.measures.pixels && context.driver.capabilities.sample_counts
    }

    /// A driver may compile a shader anew for counting its pixels. Counting in the frames that are
    /// not measured too keeps that out of those that are.
    pub(super) fn rehearse(&mut self, step: &Step) {
        let context = &*step.context;
        self.compiles.used(context.program_run_by(step.operation));
        if step.operation == Operation::Draw && self.counts_in(context) {
            live(&mut self.pools, context, self.origin).begin_count();
            self.rehearsing = true;
        }
    }

    /// `step` is `None` for the resolve at a swap.
    #[inline]
    pub(super) fn open_call(&mut self, context: &Context, step: Option<&Step>, role: Treatment) {
        let resolve = || CommandId::find("glBlitFramebuffer").expect("it is in the registry");
        let operation = step.map_or(Operation::Resolve, |step| step.operation);
        let timed = TimedCall {
            offset: (self.position.calls - self.position.segment_first_call) as u32,
            no: step.map_or(self.position.last_call, |step| step.call.no()),
            function: step.map_or_else(resolve, Step::command),
            operation,
            context: context.id,
            program: context.program_run_by(operation),
            program_in_use: context.program_in_use(),
            called_ns: 0,
            duration_ns: 0,
            compiled: operation == Operation::Compile,
            batched: matches!(role, Treatment::Batched | Treatment::Begin),
            padding: [0; 3],
        };
        let mut open = OpenCall {
            timed,
            cut: Cut::default(),
            counts: false,
            immediate: role == Treatment::Begin,
            memory: None,
        };
        if operation.is_gpu_work() {
            self.open_work(context, step, &mut open);
        }
        if self.job.options.measures.memory {
            open.memory = self.process.memory();
        }
        open.timed.called_ns = self.now();
        self.open = Some(open);
    }

    fn open_work(&mut self, context: &Context, step: Option<&Step>, open: &mut OpenCall) {
        let TimedCall {
            offset,
            no,
            operation,
            program,
            ..
        } = open.timed;
        let framebuffer = if step.is_some() {
            context.render_target()
        } else {
            0
        };
        let mut piece = Piece {
            offset,
            no,
            operation,
            context: context.id,
            program,
            framebuffer,
            kind: 0,
        };
        if self.job.lists_work {
            piece.kind = self.kind_of(&piece);
            let emit = &mut |event| self.sink.event(event);
            let subject = self.scene.as_mut().map(|scene| match step {
                Some(step) => scene.describe(step, emit),
                None => scene.describe_resolve(context, emit),
            });
            let work = Work {
                kind: piece.kind,
                framebuffer,
                size: step.map_or(0, size),
                subject,
                ..Work::default()
            };
            self.stopwatch.segment().work.push(work);
        }
        open.counts = operation == Operation::Draw && self.counts_in(context);
        let mut gpu = live(&mut self.pools, context, self.origin);
        open.cut = self.stopwatch.before_work(&mut gpu, &piece);
        if !self.counters.chosen.is_empty() {
            let new = || CounterSession::new(&context.driver, self.counters.chosen.clone());
            self.counters
                .sessions
                .entry(context.id)
                .or_insert_with(new)
                .begin(&context.driver);
        }
        if open.counts {
            gpu.begin_count();
        }
    }

    fn kind_of(&mut self, piece: &Piece) -> u32 {
        let key = (piece.context, piece.operation, piece.framebuffer);
        self.kinds.of(piece.program, key)
    }

    #[inline]
    pub(super) fn close_call(&mut self, context: &Context, mut open: OpenCall, returned_ns: u64) {
        let timed = &mut open.timed;
        timed.duration_ns = returned_ns - timed.called_ns;
        if let Some((before, after)) = open
            .memory
            .and_then(|before| Some((before, self.process.memory()?)))
        {
            let memory = Memory {
                virtual_bytes: before.0,
                virtual_growth_bytes: after.0 as i64 - before.0 as i64,
                resident_bytes: before.1,
                resident_growth_bytes: after.1 as i64 - before.1 as i64,
            };
            self.stopwatch.segment().memory.push((timed.offset, memory));
        }
        if timed.operation.is_gpu_work() {
            return self.close_work(context, open);
        }
        if timed.compiled {
            self.compiles.reset(&self.process);
        }
        if timed.duration_ns >= self.job.options.least_cpu_ns {
            self.stopwatch.segment().calls.push(*timed);
        }
    }

    fn close_work(&mut self, context: &Context, open: OpenCall) {
        let OpenCall {
            mut timed,
            cut,
            counts,
            immediate,
            ..
        } = open;
        let mut gpu = live(&mut self.pools, context, self.origin);
        gpu.queries.holds_vertices |= timed.batched;
        if counts {
            gpu.end_count(true);
            self.stopwatch.await_pixels(context.id);
        }
        let mut submit_ns = timed.duration_ns;
        if timed.batched && (counts || cut.after) {
            gpu.release_vertices();
            submit_ns = super::nanos_since(self.origin) - timed.called_ns;
        }
        if timed.operation.runs_program()
            && self.defers_drawing
            && self
                .compiles
                .has_compiled(&self.process, timed.program, submit_ns, cut.after)
        {
            timed.compiled = true;
            timed.duration_ns = submit_ns;
        }
        let segment = self.stopwatch.segment();
        segment.calls.push(timed);
        if let Some(work) = segment.work.last_mut() {
            if let Some(session) = self.counters.sessions.get_mut(&context.id) {
                work.counters = context.unchecked(|driver| session.end(driver));
            }
            if immediate {
                work.size = context.primitive_vertices;
            }
            if let Some(subject) = work
                .subject
                .as_mut()
                .filter(|subject| subject.has(WorkFlag::Immediate))
            {
                subject.set_vertices(
                    self.scene.as_ref().map_or(0, |scene| scene.primitive_mode),
                    work.size,
                );
            }
        }
        self.stopwatch.after_work(&mut gpu);
    }
}
