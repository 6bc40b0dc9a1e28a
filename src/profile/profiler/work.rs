//! Opens and closes the record of one call or one pass.

use std::mem;

use super::process::Process;
use super::roles::Role;
use super::{PassKind, Profiler};
use crate::gl::{CommandId, CounterSession};
use crate::profile::timing::bracket::{Bracket, Mark, nanos_since};
use crate::profile::timing::ledger::{Entry, LEAST_WAIT_NS, Work};
use crate::profile::{CallRecord, Memory, Sink, Subject, Timing, Trait};
use crate::replay::{Context, Operation, Step};

/// One bracket in this many is preceded by an empty one, and so are the first few on a target.
/// It is prime, so that it seldom falls on the same draw of each frame.
const EMPTY_EVERY: u64 = 31;
const FIRST_EMPTIES: u64 = 6;
/// No shader is compiled faster than this, even from a cache.
const LEAST_COMPILE_NS: u64 = 200_000;
/// A program's first draw that takes this long has compiled it, even if no new code shows.
const FIRST_DRAW_COMPILE_NS: u64 = 1_000_000;

/// What a record is opened for.
#[derive(Clone, Copy)]
pub(super) enum Piece<'a> {
    Call(&'a Step<'a>),
    /// The swap of a multisampled window.
    Resolve(&'a Context),
}

impl<'a> Piece<'a> {
    #[inline]
    fn what(self) -> (&'a Context, Operation) {
        match self {
            Self::Call(step) => (step.context, step.operation),
            Self::Resolve(context) => (context, Operation::Resolve),
        }
    }
}

impl<S: Sink> Profiler<S> {
    pub(super) fn counts_in(&self, context: &Context) -> bool {
        self.options.measures.pixels && context.driver.capabilities.sample_counts
    }

    /// A driver may compile a shader anew for counting its pixels. Counting in the frames that are
    /// not measured too keeps that out of those that are.
    pub(super) fn rehearse(&mut self, step: &Step) {
        let context = &*step.context;
        self.used_programs.insert(context.program_run_by(step.operation));
        if step.operation == Operation::Draw && self.counts_in(context) {
            self.rehearsal =
                Some(Bracket::open(None, true, &context.driver, &mut self.pools[context.id as usize], self.origin));
        }
    }

    pub(super) fn end_rehearsal(&mut self, context: &Context, bracket: Bracket) {
        bracket.submit(&context.driver, &mut self.pools[context.id as usize]);
        self.ledger.push(Entry::Empty((context.id, context.render_target()), bracket, 0));
    }

    pub(super) fn start_pass(&mut self, piece: Piece) {
        let (context, operation) = piece.what();
        let kind = match operation {
            Operation::Draw | Operation::Clear => PassKind::Render(context.render_target()),
            Operation::Dispatch => PassKind::Compute,
            Operation::Resolve => PassKind::Render(0),
            // An upload between draws does not end their pass.
            Operation::Upload => self.pass.unwrap_or(PassKind::Transfer),
            Operation::State => return,
            Operation::Wait | Operation::Compile => return self.end_pass(context),
            _ => PassKind::Transfer,
        };
        if self.pass != Some(kind) {
            self.end_pass(context);
            self.open_work(piece, matches!(kind, PassKind::Render(_)));
            (self.pass, self.open_role) = (Some(kind), Role::Batched);
        }
        if let Some(Work { record, .. }) = &mut self.open {
            (record.program, record.program_in_use) = (0, 0);
            record.subject = record.subject.take().map(Subject::of_pass);
            *record.extra_mut().calls.get_or_insert(0) += 1;
        }
    }

    pub(super) fn end_pass(&mut self, context: &Context) {
        if self.pass.is_some() {
            self.close_work(context, self.now());
            self.pass = None;
        }
    }

    #[inline]
    pub(super) fn open_work(&mut self, piece: Piece, draws: bool) {
        let (context, operation) = piece.what();
        let target = context.render_target();
        let emit = &mut |event| self.sink.event(event);
        let subject = self.scene.as_mut().filter(|_| operation.is_gpu_work()).map(|scene| match piece {
            Piece::Call(step) => scene.describe(step, self.frame, emit),
            Piece::Resolve(context) => scene.describe_resolve(context, emit),
        });
        let (no, function) = match piece {
            Piece::Call(step) => (step.call.no(), step.command()),
            Piece::Resolve(_) => (self.last_call, CommandId::find("glBlitFramebuffer").expect("it is in the registry")),
        };
        let mut bracket = Bracket::default();
        if operation.is_gpu_work() {
            bracket = self.open_bracket(context, operation, draws);
        } else if operation == Operation::Wait
            && let Some(timing @ (Timing::Queries | Timing::Flush)) = self.timing
            && context.driver.capabilities.timestamps
        {
            bracket.start =
                Mark::before_work(timing, &context.driver, &mut self.pools[context.id as usize], self.origin);
        }
        let record = CallRecord {
            no,
            function,
            operation,
            context: context.id,
            program: context.program_run_by(operation),
            program_in_use: context.program_in_use(),
            gpu_start_ns: None,
            gpu_ns: None,
            cpu_start_ns: None,
            cpu_ns: None,
            pixels: None,
            subject,
            extra: None,
        };
        if self.options.measures.memory {
            self.open_memory = self.process.memory();
        }
        // Reading this takes a system call, which is lost only beside a flush.
        self.open_thread_ns = (self.timing == Some(Timing::Flush) && operation.is_gpu_work()).then(Process::thread_ns);
        let work = self.open.insert(Work {
            ordinal: self.ordinal,
            record,
            bracket,
            target,
            called_ns: 0,
            returned_ns: 0,
            blocked_ns: 0,
        });
        work.called_ns = nanos_since(self.origin);
    }

    fn open_bracket(&mut self, context: &Context, operation: Operation, draws: bool) -> Bracket {
        let (driver, place) = (&context.driver, (context.id, context.render_target()));
        let (timing, origin, counts) = (self.timing, self.origin, self.counts_in(context));
        let queries = &mut self.pools[context.id as usize];
        let so_far = self.brackets.entry(place).or_default();
        let first = *so_far == 0;
        let due = match timing {
            None => 0,
            Some(_) if first => FIRST_EMPTIES,
            Some(_) => u64::from(so_far.is_multiple_of(EMPTY_EVERY)),
        };
        *so_far += 1;
        // Mesa takes up a new target only at its first use, so an empty bracket would measure the one before.
        if due > 0 && matches!(operation, Operation::Draw | Operation::Clear) {
            context.unchecked(|driver| driver.set("glClear", &[0]));
        }
        for index in 0..due {
            // Half of these find the GPU idle, so that no median rests on one sample.
            if first && timing == Some(Timing::Flush) && index % 2 == 0 {
                driver.finish();
            }
            let mut empty = Bracket::open(timing, counts, driver, queries, origin);
            let opened = nanos_since(origin);
            empty.submit(driver, queries);
            empty.close(timing, driver, queries, origin);
            // Opening may have waited for earlier work, and otherwise costs what closing does, or nothing.
            let marks = if matches!(empty.start, Mark::Issued(_)) { 1 } else { 2 };
            self.ledger.push(Entry::Empty(place, empty, marks * (nanos_since(origin) - opened)));
        }
        if !self.counters.is_empty() {
            let new = || CounterSession::new(driver, self.counters.clone());
            self.counter_sessions.entry(context.id).or_insert_with(new).begin(driver);
        }
        Bracket::open(timing, counts && draws, driver, queries, origin)
    }

    #[inline]
    pub(super) fn close_work(&mut self, context: &Context, returned: u64) {
        let Some(mut work) = self.open.take() else { return };
        work.returned_ns = returned;
        let (operation, duration) = (work.record.operation, returned - work.called_ns);
        if let Some(before) = self.open_thread_ns.filter(|_| duration >= LEAST_WAIT_NS) {
            work.blocked_ns = duration.saturating_sub(Process::thread_ns() - before);
        }
        if self.options.measures.cpu {
            (work.record.cpu_start_ns, work.record.cpu_ns) = (Some(work.called_ns), Some(duration));
            if duration < self.options.least_cpu_ns && !operation.is_gpu_work() && work.bracket.results() == 0 {
                return;
            }
        }
        if let Some((before, after)) = self.open_memory.take().and_then(|before| Some((before, self.process.memory()?)))
        {
            work.record.extra_mut().memory = Some(Memory {
                virtual_bytes: before.0,
                virtual_growth_bytes: after.0 as i64 - before.0 as i64,
                resident_bytes: before.1,
                resident_growth_bytes: after.1 as i64 - before.1 as i64,
            });
        }
        if operation.is_gpu_work() {
            self.close_bracket(context, &mut work);
        } else if operation == Operation::Compile {
            work.record.extra_mut().compile_ns = Some(duration);
            self.code_size = self.process.code_size();
        }
        self.ledger.push(Entry::Work(work));
    }

    fn close_bracket(&mut self, context: &Context, work: &mut Work) {
        let (driver, queries) = (&context.driver, &mut self.pools[context.id as usize]);
        work.bracket.submit(driver, queries);
        if self.open_role == Role::Batched && !work.bracket.counts && self.timing.is_some() {
            context.unchecked(|driver| driver.flush_vertices());
        }
        let submit_ns = nanos_since(self.origin) - work.called_ns;
        work.bracket.close(self.timing, driver, queries, self.origin);
        if let Some(session) = self.counter_sessions.get_mut(&context.id) {
            work.record.extra_mut().counters = context.unchecked(|driver| session.end(driver));
        }
        if let Some(subject) = work.record.subject.as_mut().filter(|subject| subject.has(Trait::Immediate)) {
            subject
                .set_vertices(self.scene.as_ref().map_or(0, |scene| scene.primitive_mode), context.primitive_vertices);
        }
        let program = work.record.program;
        let first_use = program != 0 && self.used_programs.insert(program);
        if submit_ns >= LEAST_COMPILE_NS && self.calibration.defers_drawing && self.pass.is_none() {
            let before = mem::replace(&mut self.code_size, self.process.code_size());
            if work.record.operation.runs_program()
                && (self.code_size > before || (first_use && submit_ns >= FIRST_DRAW_COMPILE_NS))
            {
                work.record.extra_mut().compile_ns = Some(submit_ns);
            }
        }
    }
}
