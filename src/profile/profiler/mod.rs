//! The observer that takes one replay's readings.
//!
//! Nothing but the driver's own work lies between the two clock reads around a call. Results are
//! collected, and segments given out, between frames, or between calls where a frame is huge.

mod bookkeeping;
mod compiles;
mod process;
mod repeats;
mod roles;
mod sink;
mod tally;
mod work;

use std::mem;
use std::time::Instant;

use bookkeeping::{Counters, Kinds, Position};
use compiles::CompileWatch;
use process::ProcessStatistics;
use repeats::RepeatCheck;
use roles::Treatment;

pub use sink::Sink;
use tally::Tally;
use work::OpenCall;

use super::data::segment::SEGMENT_CALLS;
use super::scene::Scene;
use super::timing::clock::Clock;
use super::timing::queries::{LiveGpu, Queries, nanos_since};
use super::{
    Calibration, Cuts, Detail, DriverInfo, Event, Fingerprint, FrameEnding, Job, Piece, Report,
    SegmentEnd, SegmentId, Status, Stopwatch, Timing, WorkFlag, calibrate,
};
use crate::gl::{Bench, Buffer, CommandId, Counter, Display, Picture, plan_passes};
use crate::replay::{
    self, Context, ContextId, Contexts, FrameRange, Issue, Observer, Operation, Step, Warning,
};
use crate::trace::{Batch, Call};

struct OpenFrame {
    /// How many calls came before it.
    first_call: u64,
    part: u64,
    has_gpu_work: bool,
}

pub struct Profiler<S> {
    sink: S,
    job: Job,
    frames: FrameRange,
    /// `None` if GPU time is not measured.
    timing: Option<Timing>,
    defers_drawing: bool,
    origin: Instant,
    /// When the first measured frame began, and the CPU time of other processes until then.
    start: Option<(u64, Option<u64>)>,
    frame: u64,
    open_frame: Option<OpenFrame>,
    position: Position,
    open: Option<OpenCall>,
    rehearsing: bool,
    stopwatch: Stopwatch,
    clock: Clock,
    /// By context.
    pools: Vec<Queries>,
    context: Option<ContextId>,
    kinds: Kinds,
    /// By command.
    roles: Vec<Option<Treatment>>,
    counters: Counters,
    compiles: CompileWatch,
    process: ProcessStatistics,
    met_es: bool,
    tally: Tally,
    repeat_check: Option<RepeatCheck>,
    scene: Option<Box<Scene>>,
}

#[inline]
fn live<'a>(pools: &'a mut Vec<Queries>, context: &'a Context, origin: Instant) -> LiveGpu<'a> {
    let index = context.id as usize;
    if pools.len() <= index {
        pools.resize_with(index + 1, Queries::default);
    }
    LiveGpu {
        driver: &context.driver,
        context: Some(context),
        queries: &mut pools[index],
        origin,
    }
}

impl<S: Sink> Profiler<S> {
    pub fn new(job: Job, replaying: &replay::Options, sink: S) -> Self {
        // A repeated frame counts on past the last.
        let frames = FrameRange {
            last: replaying.frames.last.saturating_add(replaying.repeats),
            ..replaying.frames
        };
        Self {
            sink,
            frames,
            timing: None,
            defers_drawing: false,
            origin: Instant::now(),
            start: None,
            frame: 0,
            open_frame: None,
            position: Position::default(),
            open: None,
            rehearsing: false,
            stopwatch: Stopwatch::new(None, Cuts::Fewest),
            clock: Clock::default(),
            pools: Vec::new(),
            context: None,
            kinds: Kinds::default(),
            roles: vec![None; CommandId::all().len()],
            counters: Counters::default(),
            compiles: CompileWatch::default(),
            process: ProcessStatistics::new(),
            met_es: false,
            tally: Tally::default(),
            repeat_check: None,
            scene: job.options.describe.then(Box::default),
            job,
        }
    }

    #[inline]
    fn now(&self) -> u64 {
        nanos_since(self.origin)
    }

    #[inline]
    fn role(&mut self, step: &Step) -> Treatment {
        *self.roles[step.command().index()].get_or_insert_with(|| Treatment::of(step.stem()))
    }

    fn choose_counters(&mut self, bench: &Bench) {
        let mut chosen: Vec<Counter> = Vec::new();
        let available = bench.driver.counters();
        for wanted in &self.job.options.counters {
            for counter in available.iter().filter(|counter| counter.is_named(wanted)) {
                // Intel has the same counter in many queries, and one of them will do.
                if !chosen.iter().any(|other| other.name == counter.name) {
                    chosen.push(counter.clone());
                }
            }
        }
        let passes = plan_passes(&chosen);
        let this_pass = passes.get(self.job.counter_pass).into_iter().flatten();
        self.counters.chosen = this_pass.map(|index| chosen[*index].clone()).collect();
        self.sink
            .event(Event::Counters(self.counters.chosen.clone(), passes.len()));
    }

    /// Notes that something is about to be issued, which may be the first of a context, a frame or
    /// a segment.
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
            if self.position.calls - self.position.segment_first_call > SEGMENT_CALLS
                && self.job.options.detail > Detail::Frame
            {
                self.continue_frame(context);
            }
        }
    }

    #[cold]
    fn enter(&mut self, context: &Context) {
        if self.context.replace(context.id).is_none() {
            let all = &context.driver.capabilities;
            let vendor = all.vendor.clone();
            let renderer = all.renderer.clone();
            let version = all.release.clone();
            self.sink.event(Event::Driver(DriverInfo {
                vendor,
                renderer,
                version,
                timing: self.timing,
            }));
            self.sink
                .report(Report::DriverFiles(ProcessStatistics::driver_files()));
        }
        if self.pools.len() <= context.id as usize {
            self.compiles.reset(&self.process);
        }
        let mut gpu = live(&mut self.pools, context, self.origin);
        let takes_timestamps = self.timing.is_some_and(|timing| timing != Timing::Finish);
        if takes_timestamps
            && context.driver.capabilities.timestamps
            && matches!(self.clock, Clock::Unread)
        {
            self.clock.synchronise(&mut gpu);
        }
        if context.recorded_es && !mem::replace(&mut self.met_es, true) {
            self.job.options.fingerprints |= self.job.fingerprints_es;
            self.sink.report(Report::MetEs);
        }
    }

    #[cold]
    fn begin_frame(&mut self, context: Option<&Context>) {
        if self.job.options.detail > Detail::Frame {
            self.compiles.reset(&self.process);
        }
        if self.start.is_none() {
            // What is left of the frames before must not count for this one.
            context.inspect(|context| context.driver.finish());
            let others_ns = ProcessStatistics::others_ns();
            self.start = Some((self.now(), others_ns));
        }
        self.open_frame = Some(OpenFrame {
            first_call: self.position.frame_first_call,
            part: 0,
            has_gpu_work: false,
        });
        self.position.segment_first_call = self.position.frame_first_call;
        self.stopwatch.begin_segment(
            SegmentId {
                frame: self.frame,
                part: 0,
            },
            self.now(),
        );
    }

    #[cold]
    fn continue_frame(&mut self, context: &Context) {
        let Some(frame) = &mut self.open_frame else {
            return;
        };
        frame.part = (self.position.calls - frame.first_call - 1) / SEGMENT_CALLS;
        self.position.segment_first_call = frame.first_call + frame.part * SEGMENT_CALLS;
        let id = SegmentId {
            frame: self.frame,
            part: frame.part,
        };
        let now_ns = self.now();
        let mut gpu = live(&mut self.pools, context, self.origin);
        self.stopwatch
            .end_segment(Some((context.id, &mut gpu)), now_ns, SegmentEnd::Continued);
        gpu.collect(&mut self.clock, false);
        self.give_out();
        self.stopwatch.begin_segment(id, self.now());
    }

    fn close_frame(&mut self, contexts: &mut Contexts, is_frame: bool) {
        if self.open_frame.is_none() {
            self.begin_frame(contexts.current().as_deref());
        }
        self.open_frame = None;
        let ending = FrameEnding {
            last_call: self.position.last_call,
            calls: self.position.calls - self.position.frame_first_call,
            ..FrameEnding::default()
        };
        let end = if is_frame {
            SegmentEnd::Frame(ending)
        } else {
            SegmentEnd::Trailing
        };
        let now_ns = self.now();
        let context = contexts.current().map(|context| &*context);
        context.inspect(|context| self.enter(context));
        let mut current =
            context.map(|context| (context.id, live(&mut self.pools, context, self.origin)));
        self.stopwatch
            .end_segment(current.as_mut().map(|(id, gpu)| (*id, gpu)), now_ns, end);
        if self.job.options.fingerprints
            && let Some(SegmentEnd::Frame(ending)) =
                self.stopwatch.latest().map(|segment| &mut segment.end)
        {
            ending.picture = contexts
                .current()
                .and_then(Context::picture)
                .as_ref()
                .map(Fingerprint::of);
        }
    }

    /// Reads results, all of them or those that are ready, and gives out the segments that are
    /// whole.
    fn drain(&mut self, contexts: &mut Contexts, all: bool) {
        let current = contexts.current().map(|context| context.id);
        for id in contexts.ids() {
            // Another context is switched to only when its results hold the segments up.
            let due = all || current == Some(id) || self.stopwatch.blocker() == Some(id);
            if due
                && self
                    .pools
                    .get(id as usize)
                    .is_some_and(|queries| !queries.is_idle())
            {
                contexts.visit(id, |context| {
                    live(&mut self.pools, context, self.origin).collect(&mut self.clock, all)
                });
            }
        }
        self.give_out();
    }

    fn give_out(&mut self) {
        while let Some(segment) = self
            .stopwatch
            .take_finished(|context| self.pools[context as usize].next_result())
        {
            if let Some(warning) = self
                .repeat_check
                .as_mut()
                .and_then(|check| check.add(&segment))
            {
                self.warn(warning);
            }
            self.sink.report(Report::Segment(segment));
        }
    }

    fn report_status(&mut self, others_ns: Option<u64>) {
        self.sink.event(Event::Status(Status {
            problems: self.tally.counts.clone(),
            swaps: self.frame.saturating_sub(self.frames.first),
            elapsed_ns: self.start.map_or(0, |(start_ns, _)| self.now() - start_ns),
            others_ns,
            ..Status::default()
        }));
        self.sink.flush();
    }

    fn report_last_picture(&mut self, context: &Context) {
        if let Some(picture) = self
            .job
            .last_picture
            .then(|| context.peek(Buffer::Color(0)))
            .flatten()
        {
            self.sink
                .report(Report::LastPicture(Fingerprint::of(&picture)));
        }
    }

    /// Where frames alone are timed, this only lets the frame's end wait for each context's work.
    #[inline]
    fn note_work(&mut self, context: &Context, operation: Operation) {
        if self.timing.is_some() && self.open_frame.is_some() && operation.is_gpu_work() {
            let piece = Piece {
                offset: 0,
                no: 0,
                operation,
                context: context.id,
                program: 0,
                framebuffer: 0,
                kind: 0,
            };
            self.stopwatch
                .before_work(&mut live(&mut self.pools, context, self.origin), &piece);
        }
    }
}

impl<S: Sink> Observer for Profiler<S> {
    fn begin(&mut self, display: &Display) {
        let options = &self.job.options;
        let calibrates = options.measures.gpu && self.job.calibration.is_none();
        let mut calibration = self.job.calibration.unwrap_or(Calibration::CAUTIOUS);
        if (calibrates || !options.counters.is_empty())
            && let Ok(bench) = Bench::any(display)
        {
            if calibrates {
                calibration = calibrate(&bench, options.cache.as_deref());
            }
            if !options.counters.is_empty() {
                self.choose_counters(&bench);
            }
        }
        let mut method = self
            .job
            .options
            .measures
            .gpu
            .then_some(calibration.forced(self.job.options.timing));
        if let Some(method) = method
            .as_mut()
            .filter(|_| self.job.options.detail == Detail::Frame)
        {
            method.dispatches = method.timing;
        }
        method.inspect(|method| self.sink.report(Report::Calibrated(*method)));
        self.timing = method.map(|method| method.timing);
        self.defers_drawing = calibration.defers_drawing;
        self.stopwatch = Stopwatch::new(method, mem::take(&mut self.job.cuts));
    }

    #[inline]
    fn reached(&mut self, call: Call) -> bool {
        if self.frame >= self.job.most_frames {
            return false;
        }
        self.position.calls += 1;
        self.position.last_call = call.no();
        if let Some(scene) = &mut self.scene {
            scene.reach(call, self.frame);
        }
        let goes_on = self.sink.reached(call.no());
        if !goes_on {
            // Part of a frame is no frame.
            self.open_frame = None;
        }
        goes_on
    }

    #[inline]
    fn start(&mut self, step: &mut Step) -> Issue {
        self.arrive(step.context, step.operation);
        if self.job.options.detail == Detail::Frame {
            self.note_work(step.context, step.operation);
            return Issue::Call;
        }
        let role = self.role(step);
        if role.needs_preparing() {
            self.prepare(step, role);
        }
        let options = &self.job.options;
        // A survey's state calls are of use only if it turns out to need no second replay.
        let lists_state = options.detail == Detail::Call
            && (!self.stopwatch.segment().is_skimmed || options.measures.memory);
        if self.open_frame.is_none() {
            self.rehearse(step);
        } else if step.operation != Operation::State || lists_state {
            self.open_call(step.context, Some(step), role);
        }
        Issue::Call
    }

    fn start_resolve(&mut self, context: &Context) {
        self.arrive(context, Operation::Resolve);
        if self.job.options.detail == Detail::Frame {
            self.note_work(context, Operation::Resolve);
        } else if self.open_frame.is_some() {
            self.open_call(context, None, Treatment::Other);
        }
    }

    #[inline]
    fn stop(&mut self, context: &Context) {
        if self.open.is_some() {
            let returned_ns = self.now();
            let open = self.open.take().expect("it was just looked at");
            self.close_call(context, open, returned_ns);
        } else if self.rehearsing {
            self.rehearsing = false;
            live(&mut self.pools, context, self.origin).end_count(false);
        }
    }

    #[inline]
    fn succeeded(&mut self, step: &Step) {
        if self.job.options.detail == Detail::Frame {
            return;
        }
        if let Some(scene) = &mut self.scene {
            scene.follow(step, &mut |event| self.sink.event(event));
        }
        self.follow_up(step);
    }

    fn failed(&mut self, step: &Step) {
        let segment = self.stopwatch.segment();
        let is_latest = segment
            .calls
            .last()
            .is_some_and(|call| call.no == step.call.no() && call.operation.is_gpu_work());
        if let Some(subject) = segment
            .work
            .last_mut()
            .and_then(|work| work.subject.as_mut())
            .filter(|_| is_latest)
        {
            subject.mark(WorkFlag::Failed, true);
        }
    }

    fn frame_end(&mut self, contexts: &mut Contexts) {
        let measured = self.frames.contains(self.frame);
        if measured {
            self.close_frame(contexts, true);
        }
        self.drain(contexts, self.frame + 1 == self.frames.first);
        self.frame += 1;
        self.position.frame_first_call = self.position.calls;
        self.sink.frames_ended(self.frame);
        if measured {
            self.report_status(None);
        }
    }

    fn checkpoint(&mut self) {
        self.repeat_check = Some(RepeatCheck::new(self.frame));
        self.scene
            .iter_mut()
            .for_each(|scene| scene.tracker.checkpoint());
    }

    fn rewound(&mut self) {
        self.scene
            .iter_mut()
            .for_each(|scene| scene.tracker.rewind());
    }

    fn interval(&mut self, batch: &Batch, _: &mut Contexts) {
        self.sink.read_up_to(batch.file_position);
    }

    fn waiting(&mut self, waiting: bool) {
        self.sink.waiting(waiting);
    }

    fn leaving(&mut self, context: &Context) {
        self.stopwatch
            .end_span(&mut live(&mut self.pools, context, self.origin));
    }

    fn retiring(&mut self, context: &Context) {
        self.counters.sessions.remove(&context.id);
        let mut gpu = live(&mut self.pools, context, self.origin);
        gpu.collect(&mut self.clock, true);
        gpu.queries.forget_names();
        self.report_last_picture(context);
    }

    fn snapshot(&mut self, call: Call, pictures: Vec<(Buffer, Picture)>) {
        if self.job.gives_snapshots {
            self.sink.event(Event::Snapshot {
                call: call.no(),
                pictures,
            });
            self.sink.flush();
        }
    }

    fn warn(&mut self, warning: Warning) {
        if self.tally.add(&warning) {
            self.sink.event(Event::Warning(warning));
            self.sink.flush();
        }
    }

    fn finish(&mut self, contexts: &mut Contexts) {
        if let Some(frame) = &self.open_frame {
            self.close_frame(contexts, frame.has_gpu_work || frame.part > 0);
        }
        for id in contexts.ids() {
            contexts.visit(id, |context| context.driver.finish());
        }
        self.drain(contexts, true);
        let others =
            ProcessStatistics::others_ns().zip(self.start.and_then(|(_, others_ns)| others_ns));
        self.report_status(others.map(|(now, then)| now.saturating_sub(then)));
        contexts
            .current()
            .inspect(|context| self.report_last_picture(context));
    }
}
