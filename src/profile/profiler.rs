//! The observer that measures a replay.
//!
//! Nothing but the driver's own work lies between the two clock reads around a call. Results are
//! collected, and events given out, between frames, or between calls where a frame is huge.

use std::mem;
use std::time::Instant;

use rustc_hash::{FxHashMap, FxHashSet};

use super::bracket::{Bracket, Mark, nanos_since};
use super::calibration::{Calibration, calibrate};
use super::ledger::{Entry, Ledger, Place, Work};
use super::process::Process;
use super::queries::Queries;
use super::scene::Scene;
use super::tally::Tally;
use super::{
    CallRecord, Detail, DriverInfo, Event, Fingerprint, FrameRecord, Measures, Memory, Options, Status, Subject,
    Timing, Trait,
};
use crate::gl::{Bench, Buffer, CommandId, Counter, CounterSession, Display, Picture, plan_passes};
use crate::replay::{Context, ContextId, Contexts, FrameRange, Issue, Observer, Operation, Step, Warning};
use crate::trace::{Batch, Call};

/// A frame with more records than this is drained part way.
const MOST_HELD: usize = 1 << 16;
/// One bracket in this many is preceded by an empty one, and so are the first few on a target.
const EMPTY_EVERY: u64 = 32;
const FIRST_EMPTIES: u64 = 3;
/// No shader is compiled faster than this, even from a cache.
const LEAST_COMPILE_NS: u64 = 200_000;
/// A program's first draw that takes this long has compiled it, even if no new code shows.
const FIRST_DRAW_COMPILE_NS: u64 = 1_000_000;

/// Takes what a profiler finds.
#[allow(unused_variables)]
pub trait Sink {
    fn event(&mut self, event: Event);

    /// A good moment to pass the events on: nothing is being timed.
    fn flush(&mut self) {}

    /// A call is about to be replayed. Returning false stops the replay.
    #[inline]
    fn reached(&mut self, call: u64) -> bool {
        true
    }

    fn progress(&mut self, file_position: u64, frames: u64) {}

    /// The replay starts or stops waiting for the file.
    fn waiting(&mut self, waiting: bool) {}

    /// The trace has turned out to use GLES, which can count neither pixels nor pipeline statistics.
    /// Time spent here is left out. Returning true has each frame's picture fingerprinted.
    fn met_es(&mut self) -> bool {
        false
    }
}

/// The commands that the profiler has to know about.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Other,
    BeginQuery,
    EndQuery,
    ConditionalRender,
    QueryResult,
    BindFramebuffer,
    Link,
    /// Mesa holds these back in a batch that a timestamp does not flush.
    Batched,
}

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
    open_memory: Option<(u64, u64)>,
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

impl Role {
    fn of(stem: &str) -> Self {
        match stem {
            "glBeginQuery" | "glBeginQueryIndexed" => Self::BeginQuery,
            "glEndQuery" | "glEndQueryIndexed" => Self::EndQuery,
            "glBeginConditionalRender" => Self::ConditionalRender,
            "glBindFramebuffer" => Self::BindFramebuffer,
            "glLinkProgram" | "glProgramBinary" => Self::Link,
            "glBegin" | "glBitmap" | "glCallList" | "glCallLists" => Self::Batched,
            _ if stem.starts_with("glRect") || stem.starts_with("glEvalMesh") => Self::Batched,
            _ if stem.starts_with("glGetQueryObject") || stem.starts_with("glGetQueryBufferObject") => {
                Self::QueryResult
            }
            _ => Self::Other,
        }
    }
}

impl<S: Sink> Profiler<S> {
    pub fn new(options: Options, frames: FrameRange, sink: S) -> Self {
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
            open_memory: None,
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

    /// Keeps the program's queries working, and ends a pass before what does not belong to it.
    fn prepare(&mut self, step: &mut Step, role: Role) {
        let last = step.call.arguments().len().saturating_sub(1);
        let leaves_target = || {
            step.word_at(0) != glow::READ_FRAMEBUFFER
                && step.call.argument(last).bits() as u32 != step.context.render_target()
        };
        if role != Role::BindFramebuffer || leaves_target() {
            self.end_pass(step.context);
        }
        let queries = &mut self.pools[step.context.id as usize];
        let (driver, first) = (&step.context.driver, step.word_at(0));
        if role == Role::EndQuery {
            queries.occlusion.ending(driver, first);
        } else if matches!(role, Role::ConditionalRender | Role::QueryResult)
            && queries.occlusion.emulates(first)
            && (role == Role::ConditionalRender || writes_to_buffer(step))
        {
            queries.collect(driver, self.origin, true);
            if role == Role::ConditionalRender {
                step.substitute(0, queries.occlusion.condition(first));
            }
        }
    }

    fn start_pass(&mut self, step: &Step) {
        let kind = match step.operation {
            Operation::Draw | Operation::Clear => PassKind::Render(step.context.render_target()),
            Operation::Dispatch => PassKind::Compute,
            // An upload between draws does not end their pass.
            Operation::Upload => self.pass.unwrap_or(PassKind::Transfer),
            Operation::State => return,
            Operation::Wait | Operation::Compile => return self.end_pass(step.context),
            _ => PassKind::Transfer,
        };
        if self.pass != Some(kind) {
            self.end_pass(step.context);
            self.open_work(step, matches!(kind, PassKind::Render(_)));
            (self.pass, self.open_role) = (Some(kind), Role::Batched);
        }
        if let Some(Work { record, .. }) = &mut self.open {
            (record.program, record.program_in_use) = (0, 0);
            record.subject = record.subject.take().map(Subject::of_pass);
            *record.extra_mut().calls.get_or_insert(0) += 1;
        }
    }

    fn end_pass(&mut self, context: &Context) {
        if self.pass.is_some() {
            self.close_work(context, self.now());
            self.pass = None;
        }
    }

    #[inline]
    fn open_work(&mut self, step: &Step, draws: bool) {
        let (context, operation) = (&*step.context, step.operation);
        let target = context.render_target();
        let scene = self.scene.as_mut().filter(|_| operation.is_gpu_work());
        let subject = scene.map(|scene| scene.describe(step, self.frame, &mut |event| self.sink.event(event)));
        let mut bracket = Bracket::default();
        if operation.is_gpu_work() {
            bracket = self.open_bracket(context, draws);
        } else if operation == Operation::Wait
            && let Some(timing @ (Timing::Queries | Timing::Flush)) = self.timing
            && context.driver.capabilities.timestamps
        {
            bracket.start = Mark::set(timing, &context.driver, &mut self.pools[context.id as usize], self.origin);
        }
        let record = CallRecord {
            no: step.call.no(),
            function: step.command(),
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
        let work = self.open.insert(Work { ordinal: self.ordinal, record, bracket, target, issued: (0, 0) });
        work.issued.0 = nanos_since(self.origin);
    }

    fn open_bracket(&mut self, context: &Context, draws: bool) -> Bracket {
        let (driver, place) = (&context.driver, (context.id, context.render_target()));
        let (timing, origin) = (self.timing, self.origin);
        let queries = &mut self.pools[context.id as usize];
        let counts = self.options.measures.pixels && driver.capabilities.sample_counts && queries.occlusion.can_count();
        let so_far = self.brackets.entry(place).or_default();
        let due = if *so_far == 0 { FIRST_EMPTIES } else { u64::from(so_far.is_multiple_of(EMPTY_EVERY)) };
        *so_far += 1;
        for _ in (0..due).filter(|_| timing.is_some()) {
            let mut empty = Bracket::open(timing, counts, driver, queries, origin);
            let opened = nanos_since(origin);
            empty.submit(driver, queries);
            empty.close(timing, driver, queries, origin);
            // Opening may have waited for earlier work, and otherwise costs what closing does.
            self.ledger.push(Entry::Empty(place, empty, 2 * (nanos_since(origin) - opened)));
        }
        if !self.counters.is_empty() {
            let new = || CounterSession::new(driver, self.counters.clone());
            self.counter_sessions.entry(context.id).or_insert_with(new).begin(driver);
        }
        Bracket::open(timing, counts && draws, driver, queries, origin)
    }

    #[inline]
    fn close_work(&mut self, context: &Context, returned: u64) {
        let Some(mut work) = self.open.take() else { return };
        work.issued.1 = returned;
        let (operation, duration) = (work.record.operation, returned - work.issued.0);
        if self.options.measures.cpu {
            (work.record.cpu_start_ns, work.record.cpu_ns) = (Some(work.issued.0), Some(duration));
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
        let submit_ns = nanos_since(self.origin) - work.issued.0;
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
            let runs_shaders = matches!(work.record.operation, Operation::Draw | Operation::Dispatch);
            if runs_shaders && (self.code_size > before || (first_use && submit_ns >= FIRST_DRAW_COMPILE_NS)) {
                work.record.extra_mut().compile_ns = Some(submit_ns);
            }
        }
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

/// Whether a query's result goes to a buffer, where shaders and indirect draws can use it.
fn writes_to_buffer(step: &Step) -> bool {
    step.call.arguments().len() == 4 || step.context.driver.has_query_buffer()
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
        if self.context != Some(step.context.id) {
            self.enter(step.context);
        }
        if self.open_frame.is_none() && self.frames.contains(self.frame) {
            self.begin_frame(Some(step.context));
        }
        if let Some(frame) = &mut self.open_frame {
            frame.has_gpu_work |= step.operation.is_gpu_work();
        }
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
            _ if self.open_frame.is_none() => {}
            Detail::Pass => self.start_pass(step),
            Detail::Draw if step.operation == Operation::State => {}
            _ => {
                self.open_role = role;
                self.open_work(step, step.operation == Operation::Draw);
            }
        }
        Issue::Call
    }

    #[inline]
    fn stop(&mut self, context: &Context) {
        if self.open.is_some() && self.pass.is_none() {
            self.close_work(context, self.now());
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
        let (role, driver) = (self.role(step), &step.context.driver);
        let last = step.call.arguments().len().saturating_sub(1);
        match role {
            Role::BeginQuery => {
                let emulate =
                    self.open_frame.is_some() && self.options.measures.pixels && driver.capabilities.sample_counts;
                self.pools[step.context.id as usize].occlusion.begun(
                    driver,
                    step.word_at(0),
                    step.word_at(last),
                    emulate,
                );
            }
            Role::QueryResult if step.word_at(last - 1) != glow::QUERY_RESULT_AVAILABLE => {
                if let Some(samples) = self.pools[step.context.id as usize]
                    .occlusion
                    .result(step.word_at(0))
                    .filter(|_| writes_to_buffer(step))
                {
                    let width = if step.stem().contains("64") { 8 } else { 4 };
                    let buffer = (last == 3).then(|| step.word_at(1));
                    step.context.unchecked(|driver| {
                        driver.write_query_buffer(
                            buffer,
                            step.call.argument(last).bits(),
                            &samples.to_le_bytes()[..width],
                        )
                    });
                }
            }
            Role::Link => drop(self.used_programs.remove(&(step.call.argument(0).bits() as u32))),
            _ => {}
        }
    }

    fn frame_end(&mut self, contexts: &mut Contexts) {
        let measured = self.frames.contains(self.frame);
        if measured {
            self.close_frame(contexts);
            // These methods have the CPU wait for the GPU anyway, and a crash then loses no frame.
            let all = self.options.detail >= Detail::Draw && self.timing != Some(Timing::Queries);
            self.drain(contexts, all);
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
