//! The observer that measures a replay.
//!
//! Nothing but the driver's own work lies between the two clock reads around a call. Results are
//! collected, and events given out, between frames, or between calls where a frame is huge.

mod process;
mod roles;
mod sink;
mod tally;
mod work;

use std::mem;
use std::time::Instant;

use process::Process;
use roles::Role;
use rustc_hash::{FxHashMap, FxHashSet};
pub use sink::Sink;
use tally::Tally;
use work::Piece;

use super::scene::Scene;
use super::timing::bracket::{Bracket, Mark, nanos_since};
use super::timing::calibration::{Calibration, calibrate};
use super::timing::ledger::{Entry, Ledger, Place, Work};
use super::timing::queries::Queries;
use super::{Detail, DriverInfo, Event, Fingerprint, FrameRecord, Measures, Options, Status, Timing};
use crate::gl::{Bench, Buffer, CommandId, Counter, CounterSession, Display, Picture, plan_passes};
use crate::replay::{self, Context, ContextId, Contexts, FrameRange, Issue, Observer, Operation, Step, Warning};
use crate::trace::{Batch, Call};

/// A frame with more records than this is drained part way.
const MOST_HELD: usize = 1 << 16;

/// What keeps work in one pass.
#[derive(Clone, Copy, PartialEq)]
enum PassKind {
    Render(u32),
    Compute,
    Transfer,
}

struct OpenFrame {
    cpu_start_ns: u64,
    has_gpu_work: bool,
}

pub struct Profiler<S> {
    sink: S,
    options: Options,
    frames: FrameRange,
    calibration: Calibration,
    /// `None` if GPU time is not measured.
    timing: Option<Timing>,
    /// Whether anything is measured around calls.
    measures_calls: bool,
    origin: Instant,
    started: bool,
    frame: u64,
    open_frame: Option<OpenFrame>,
    /// How many calls have been reached, now and when the frame began.
    ordinal: u64,
    frame_ordinal: u64,
    last_call: u64,
    open: Option<Work>,
    open_role: Role,
    rehearsal: Option<Bracket>,
    open_memory: Option<(u64, u64)>,
    open_thread_ns: Option<u64>,
    pass: Option<PassKind>,
    ledger: Ledger,
    /// By context.
    pools: Vec<Queries>,
    context: Option<ContextId>,
    brackets: FxHashMap<Place, u64>,
    /// By command.
    roles: Vec<Option<Role>>,
    counters: Vec<Counter>,
    counter_sessions: FxHashMap<ContextId, CounterSession>,
    /// The recorded programs that have been used since they were linked.
    used_programs: FxHashSet<u32>,
    process: Process,
    code_size: Option<u64>,
    others_at_start: Option<u64>,
    met_es: bool,
    tally: Tally,
    scene: Option<Box<Scene>>,
}

impl<S: Sink> Profiler<S> {
    pub fn new(options: Options, replaying: &replay::Options, sink: S) -> Self {
        // A repeated frame counts on past the last.
        let frames = FrameRange { last: replaying.frames.last.saturating_add(replaying.repeats), ..replaying.frames };
        let measures_calls =
            options.detail > Detail::Frame && (options.measures != Measures::default() || !options.counters.is_empty());
        Self {
            sink,
            frames,
            calibration: Calibration::CAUTIOUS,
            timing: None,
            measures_calls,
            origin: Instant::now(),
            started: false,
            frame: 0,
            open_frame: None,
            ordinal: 0,
            frame_ordinal: 0,
            last_call: 0,
            open: None,
            open_role: Role::Other,
            rehearsal: None,
            open_memory: None,
            open_thread_ns: None,
            pass: None,
            ledger: Ledger::default(),
            pools: vec![Queries::default()],
            context: None,
            brackets: FxHashMap::default(),
            roles: vec![None; CommandId::all().len()],
            counters: Vec::new(),
            counter_sessions: FxHashMap::default(),
            used_programs: FxHashSet::default(),
            process: Process::new(),
            code_size: None,
            others_at_start: None,
            met_es: false,
            tally: Tally::default(),
            scene: options.describe.then(Box::default),
            options,
        }
    }

    #[inline]
    fn now(&self) -> u64 {
        nanos_since(self.origin)
    }

    #[inline]
    fn role(&mut self, step: &Step) -> Role {
        *self.roles[step.command().index()].get_or_insert_with(|| Role::of(step.stem()))
    }

    fn choose_counters(&mut self, bench: &Bench) {
        let mut chosen: Vec<Counter> = Vec::new();
        let available = bench.driver.counters();
        for wanted in &self.options.counters {
            for counter in available.iter().filter(|counter| counter.is_named(wanted)) {
                // Intel has the same counter in many queries, and one of them will do.
                if !chosen.iter().any(|other| other.name == counter.name) {
                    chosen.push(counter.clone());
                }
            }
        }
        let passes = plan_passes(&chosen);
        let this_pass = passes.get(self.options.counter_pass).into_iter().flatten();
        self.counters = this_pass.map(|index| chosen[*index].clone()).collect();
        self.sink.event(Event::Counters(self.counters.clone(), passes.len()));
    }

    /// Notes that something is about to be issued, which may be a context's or a frame's first.
    #[inline]
    fn arrive(&mut self, context: &Context, operation: Operation) {
        if self.context != Some(context.id) {
            self.enter(context);
        }
        if self.open_frame.is_none() && self.frames.contains(self.frame) {
            self.begin_frame(Some(context));
        }
        if let Some(frame) = &mut self.open_frame {
            frame.has_gpu_work |= operation.is_gpu_work();
        }
    }

    #[cold]
    fn enter(&mut self, context: &Context) {
        if self.context.replace(context.id).is_none() {
            let all = &context.driver.capabilities;
            let (vendor, renderer, version) = (all.vendor.clone(), all.renderer.clone(), all.release.clone());
            self.sink.event(Event::Driver(DriverInfo { vendor, renderer, version, timing: self.timing }));
        }
        if self.pools.len() <= context.id as usize {
            self.pools.resize_with(context.id as usize + 1, Queries::default);
            self.code_size = self.process.code_size();
        }
        if context.recorded_es && !mem::replace(&mut self.met_es, true) {
            let before = Instant::now();
            self.options.fingerprints |= self.sink.met_es();
            // With queries in flight, the time line cannot be cut.
            if self.pools.iter().all(Queries::is_idle) {
                self.origin += before.elapsed();
            }
        }
    }

    #[cold]
    fn begin_frame(&mut self, context: Option<&Context>) {
        if self.measures_calls {
            self.code_size = self.process.code_size();
        }
        let mut cpu_start_ns = self.now();
        if !mem::replace(&mut self.started, true) {
            // What is left of the frames before must not count for this one.
            context.inspect(|context| context.driver.finish());
            self.others_at_start = Process::others_ns();
            (self.origin, cpu_start_ns) = (Instant::now(), 0);
        }
        self.open_frame = Some(OpenFrame { cpu_start_ns, has_gpu_work: false });
        self.ledger.push(Entry::FrameBegin { frame: self.frame, cpu_start_ns });
    }

    fn close_frame(&mut self, contexts: &mut Contexts) {
        if self.open_frame.is_none() {
            self.begin_frame(contexts.current().as_deref());
        }
        let (mut mark, mut context_id) = (Mark::Unmeasured, 0);
        if let Some(context) = contexts.current() {
            self.end_pass(context);
        }
        let cpu_end = self.now();
        if let Some(timing) = self.timing {
            mark = Mark::Known(cpu_end);
            if let Some(context) = contexts.current() {
                self.enter(context);
                let timing = if timing == Timing::Queries { Timing::Flush } else { timing };
                (mark, context_id) =
                    (Mark::set(timing, &context.driver, &mut self.pools[context.id as usize], self.origin), context.id);
            }
        }
        let cpu_start_ns = self.open_frame.take().map_or(cpu_end, |frame| frame.cpu_start_ns);
        let record = FrameRecord {
            frame: self.frame,
            last_call: self.last_call,
            calls: self.ordinal - self.frame_ordinal,
            cpu_start_ns,
            cpu_ns: cpu_end - cpu_start_ns,
            ..FrameRecord::default()
        };
        self.ledger.push(Entry::FrameEnd(record, context_id, mark));
        // Reading a picture stops a GPU from overlapping frames, so there it is done ever more rarely.
        if self.options.fingerprints && (self.timing != Some(Timing::Queries) || (self.frame + 1).is_power_of_two()) {
            let picture = contexts.current().and_then(Context::picture);
            self.sink.event(Event::Picture(self.frame, picture.as_ref().map(Fingerprint::of)));
        }
    }

    /// Reads results, all of them or those that are ready, and gives out the records that are whole.
    fn drain(&mut self, contexts: &mut Contexts, all: bool) {
        let hold_open_frame =
            self.open_frame.as_ref().is_some_and(|frame| !frame.has_gpu_work) && self.ledger.len() < MOST_HELD;
        let current = contexts.current().map(|context| context.id);
        for id in contexts.ids() {
            let (origin, blocks) = (self.origin, self.ledger.blocker() == Some(id));
            // Another context is switched to only when its results hold up the records.
            if let Some(queries) = self
                .pools
                .get_mut(id as usize)
                .filter(|queries| !queries.is_idle() && (all || blocks || current == Some(id)))
            {
                contexts.visit(id, |context| queries.collect(&context.driver, origin, all));
            }
        }
        self.ledger.settle(&mut self.pools, hold_open_frame, |event| self.sink.event(event));
    }

    fn report(&mut self, others_ns: Option<u64>) {
        self.sink.event(Event::Status(Status {
            problems: self.tally.counts.clone(),
            frames: self.ledger.frames,
            swaps: self.frame.saturating_sub(self.frames.first),
            frames_ns: self.ledger.frames_ns,
            overhead_ns: self.ledger.overhead_ns,
            elapsed_ns: self.now(),
            others_ns,
        }));
        self.sink.flush();
    }
}

impl<S: Sink> Observer for Profiler<S> {
    fn begin(&mut self, display: &Display) {
        let Options { measures, timing, .. } = self.options;
        if (measures.gpu || !self.options.counters.is_empty())
            && let Ok(bench) = Bench::any(display)
        {
            if measures.gpu {
                self.calibration = calibrate(&bench, self.options.cache.as_deref());
            }
            if !self.options.counters.is_empty() {
                self.choose_counters(&bench);
            }
        }
        self.timing = measures.gpu.then(|| timing.unwrap_or(self.calibration.timing));
        self.ledger.measures_gpu = measures.gpu;
    }

    #[inline]
    fn reached(&mut self, call: Call) -> bool {
        self.ordinal += 1;
        self.last_call = call.no();
        self.sink.reached(call.no())
    }

    #[inline]
    fn start(&mut self, step: &mut Step) -> Issue {
        self.arrive(step.context, step.operation);
        if !self.measures_calls {
            return Issue::Call;
        }
        let role = self.role(step);
        if matches!(
            role,
            Role::BeginQuery | Role::EndQuery | Role::ConditionalRender | Role::QueryResult | Role::BindFramebuffer
        ) {
            self.prepare(step, role);
        }
        match self.options.detail {
            _ if self.open_frame.is_none() => self.rehearse(step),
            Detail::Pass => self.start_pass(Piece::Call(step)),
            Detail::Draw if step.operation == Operation::State => {}
            _ => {
                self.open_role = role;
                self.open_work(Piece::Call(step), step.operation == Operation::Draw);
            }
        }
        Issue::Call
    }

    fn start_resolve(&mut self, context: &Context) {
        self.arrive(context, Operation::Resolve);
        match self.options.detail {
            _ if !self.measures_calls || self.open_frame.is_none() => {}
            Detail::Pass => self.start_pass(Piece::Resolve(context)),
            _ => {
                self.open_role = Role::Other;
                self.open_work(Piece::Resolve(context), false);
            }
        }
    }

    #[inline]
    fn stop(&mut self, context: &Context) {
        if self.open.is_some() && self.pass.is_none() {
            self.close_work(context, self.now());
        } else if let Some(bracket) = self.rehearsal.take() {
            self.end_rehearsal(context, bracket);
        }
    }

    #[inline]
    fn succeeded(&mut self, step: &Step) {
        if !self.measures_calls {
            return;
        }
        if let Some(scene) = &mut self.scene {
            scene.follow(step, &mut |event| self.sink.event(event));
        }
        self.follow_up(step);
    }

    fn frame_end(&mut self, contexts: &mut Contexts) {
        let measured = self.frames.contains(self.frame);
        if measured {
            self.close_frame(contexts);
            // These methods have the CPU wait for the GPU anyway, and a crash then loses no frame.
            let all = self.options.detail >= Detail::Draw && self.timing != Some(Timing::Queries);
            self.drain(contexts, all);
        } else {
            self.drain(contexts, self.frame + 1 == self.frames.first);
        }
        self.frame += 1;
        self.frame_ordinal = self.ordinal;
        if measured {
            self.report(None);
        }
    }

    fn interval(&mut self, batch: &Batch, contexts: &mut Contexts) {
        self.sink.progress(batch.file_position, self.frame);
        if self.ledger.len() >= MOST_HELD && self.pass.is_none() {
            self.drain(contexts, true);
            self.sink.flush();
        }
    }

    fn waiting(&mut self, waiting: bool) {
        self.sink.waiting(waiting);
    }

    fn leaving(&mut self, context: &Context) {
        self.end_pass(context);
    }

    fn retiring(&mut self, context: &Context) {
        self.counter_sessions.remove(&context.id);
        if let Some(queries) = self.pools.get_mut(context.id as usize) {
            queries.collect(&context.driver, self.origin, true);
        }
    }

    fn snapshot(&mut self, call: Call, pictures: Vec<(Buffer, Picture)>) {
        self.sink.event(Event::Snapshot { call: call.no(), pictures });
        self.sink.flush();
    }

    fn warn(&mut self, warning: Warning) {
        if self.tally.add(&warning) {
            self.sink.event(Event::Warning(warning));
            self.sink.flush();
        }
    }

    fn finish(&mut self, contexts: &mut Contexts) {
        if let Some(frame) = &self.open_frame {
            if frame.has_gpu_work || !self.ledger.cancel_frame() {
                self.close_frame(contexts);
            }
            self.open_frame = None;
        }
        for id in contexts.ids() {
            contexts.visit(id, |context| context.driver.finish());
        }
        self.drain(contexts, true);
        let others = Process::others_ns().zip(self.others_at_start);
        self.report(others.map(|(now, then)| now.saturating_sub(then)));
    }
}
