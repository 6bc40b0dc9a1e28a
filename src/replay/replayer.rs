//! The loop that takes each call to the driver.

#![allow(unsafe_code)]

use std::mem;
use std::time::Instant;

use super::issue::issue;
use super::plan::{CallPlan, Support};
use super::scratch::Scratch;
use super::special::buffers;
use super::warning::{Trouble, trouble};
use super::window_system::{self, Contexts};
use super::{
    Error, FrameEnd, Observer, Operation, Options, Problem, SnapshotSource, Step, Warning,
};
use crate::gl::{Buffer, CommandId, MAX_PARAMETERS, Slots};
use crate::trace::{Api, Batch, Call, CallSet};

/// How much of other threads' calls may wait for a `glEnd`.
const MAX_DEFERRED_BYTES: usize = 64 << 20;

/// Why no further call is made.
pub(super) enum Halt {
    Done,
    Failed(Box<Error>),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(Box::new(error))
    }
}

/// What to do with the calls of one function.
enum Action {
    Gl(CallPlan),
    WindowSystem(window_system::Handler),
    /// The tracer's record of a write to a mapped buffer.
    CopyToMapping,
    Nothing,
    Skip(Problem, String),
    Direct3d,
}

/// By function index, for the calls of one trace.
pub(super) type Functions = Vec<Option<Box<Function>>>;

pub(super) struct Function {
    action: Action,
    ends_frame: bool,
}

pub(super) struct Replayer<'a, O> {
    pub observer: &'a mut O,
    pub frames: u64,
    options: &'a Options,
    pub contexts: &'a mut Contexts,
    pub functions: Functions,
    slots: Slots,
    scratch: Scratch,
    /// Calls of other threads that came between a `glBegin` and its `glEnd`.
    deferred: Batch,
    pub calls_without_context: u64,
    /// How many of the calls up to the last snapshot are done. They return in another order than
    /// their numbers.
    snapshot_range_done: u64,
    frame_start: Instant,
}

impl Function {
    #[cold]
    fn new(call: Call, frame_end: FrameEnd) -> Box<Self> {
        let function = call.function();
        let name = function.name.as_str();
        let action = match CommandId::find(name).map(CallPlan::new) {
            Some(Ok(plan)) if plan.prototype.rules.len() == function.arguments.len() => {
                Action::Gl(plan)
            }
            Some(Ok(plan)) => Action::Skip(
                Problem::SkippedCall,
                format!(
                    "it takes {} arguments, and the trace has {}",
                    plan.prototype.rules.len(),
                    function.arguments.len()
                ),
            ),
            Some(Err(Support::Unsupported(reason))) => Action::Skip(Problem::Unsupported, reason),
            Some(Err(Support::Needless)) => Action::Nothing,
            None if name == "memcpy" => Action::CopyToMapping,
            None if function.role.api == Some(Api::Direct3d) => Action::Direct3d,
            None if function.role.api.is_some() => {
                window_system::handler(name).map_or(Action::Nothing, Action::WindowSystem)
            }
            _ => Action::Skip(
                Problem::Unsupported,
                "glprof does not know this function".into(),
            ),
        };
        Box::new(Self {
            action,
            ends_frame: frame_end.is(call),
        })
    }

    #[inline(always)]
    fn of<'f>(functions: &'f mut Functions, call: Call, options: &Options) -> &'f Self {
        let index = call.function_index();
        if functions.len() <= index {
            functions.resize_with(index + 1, || None);
        }
        functions[index].get_or_insert_with(|| Self::new(call, options.frame_end))
    }
}

impl<'a, O: Observer> Replayer<'a, O> {
    pub fn new(contexts: &'a mut Contexts, options: &'a Options, observer: &'a mut O) -> Self {
        Self {
            observer,
            frames: 0,
            options,
            contexts,
            functions: Vec::new(),
            slots: [0; MAX_PARAMETERS],
            scratch: Scratch::default(),
            deferred: Batch::default(),
            calls_without_context: 0,
            snapshot_range_done: 0,
            frame_start: Instant::now(),
        }
    }

    pub fn ends_frame(&mut self, call: Call) -> bool {
        Function::of(&mut self.functions, call, self.options).ends_frame
    }

    pub fn count_frame_ends(&mut self, batch: &Batch) -> u64 {
        batch.calls().filter(|call| self.ends_frame(*call)).count() as u64
    }

    pub fn run(&mut self, batch: &Batch) -> Result<(), Halt> {
        let mut interval_due = true;
        let selective = self.options.snapshots.is_some() || self.options.ignored.is_some();
        for call in batch.calls() {
            if self.observer.leaves_out(call) {
                continue;
            }
            if !self.observer.reached(call) {
                return Err(Halt::Done);
            }
            if self.contexts.in_primitive() {
                if !selective && self.add_to_primitive(call) {
                    continue;
                }
            } else if mem::take(&mut interval_due) {
                self.observer.interval(batch, self.contexts);
            }
            self.call(call)?;
        }
        Ok(())
    }

    /// Runs a frame that is held in memory. With `ends`, it is ended though it has no call for
    /// that.
    pub fn run_frame(&mut self, frame: &[Batch], ends: bool) -> Result<(), Halt> {
        frame.iter().try_for_each(|batch| self.run(batch))?;
        self.run_deferred()?;
        if ends {
            self.end_frame(false);
        }
        Ok(())
    }

    /// The short way for the vertices of immediate mode, which can be nearly all of a trace.
    #[inline(always)]
    fn add_to_primitive(&mut self, call: Call) -> bool {
        if let Some(Some(function)) = self.functions.get(call.function_index())
            && let Action::Gl(plan) = &function.action
            && plan.plain
            && let Some(context) = self.contexts.current_on(call.thread())
            && let Some(entry) = context.driver.entry(plan.prototype.id)
            && plan.convert_plain(call, &mut self.slots, &mut self.scratch)
        {
            // SAFETY: the command takes only numbers, or an array that is whole.
            unsafe { plan.prototype.command.invoke(entry, &self.slots) };
            context.primitive_vertices += u64::from(plan.is_vertex);
            return true;
        }
        false
    }

    #[inline(never)]
    fn call(&mut self, call: Call) -> Result<(), Halt> {
        if self
            .options
            .ignored
            .as_ref()
            .is_some_and(|set| set.contains(call))
        {
            self.count_towards_snapshots(call);
            return Ok(());
        }
        let in_primitive = self.contexts.in_primitive();
        if in_primitive && self.contexts.current_on(call.thread()).is_none() {
            // Switching contexts here would put another thread's time into this draw's.
            self.deferred.push(call);
            return if self.deferred.footprint() > MAX_DEFERRED_BYTES {
                self.run_deferred()
            } else {
                Ok(())
            };
        }
        let function = Function::of(&mut self.functions, call, self.options);
        let ends_frame = function.ends_frame;
        let handled = match &function.action {
            Action::Gl(plan) => match self.contexts.enter(call, self.observer)? {
                Some(context) if self.options.skipped.contains(call.no()) => {
                    context.prepare_window(plan.operation);
                    Ok(())
                }
                Some(context) => {
                    if self.options.markers && !in_primitive {
                        context.driver.insert_marker(&call.no().to_string());
                    }
                    let mut step = Step {
                        call,
                        context,
                        operation: plan.operation,
                        bytes: 0,
                        reads_client_arrays: false,
                        prototype: &plan.prototype,
                        slots: &mut self.slots,
                        scratch: &mut self.scratch,
                        result: 0,
                    };
                    issue(&mut step, plan, self.observer)
                }
                None => {
                    self.calls_without_context += 1;
                    trouble(Problem::NoContext, "no context is current")
                }
            },
            &Action::WindowSystem(handler) => {
                self.end_primitive();
                window_system::handle(handler, call, self.contexts, self.observer)?
            }
            Action::CopyToMapping => buffers::copy_to_mapping(self.contexts.process(), call),
            Action::Nothing => Ok(()),
            Action::Skip(problem, reason) => trouble(*problem, reason),
            Action::Direct3d if self.contexts.any_was_current() => Ok(()),
            Action::Direct3d => return Err(Error::Direct3d.into()),
        };
        if let Err(trouble) = handled {
            self.report(call, *trouble)?;
        }
        if ends_frame || self.options.snapshots.is_some() {
            self.show(call, ends_frame)?;
        }
        if in_primitive && !self.contexts.in_primitive() && self.deferred.calls().len() > 0 {
            self.run_deferred()?;
        }
        Ok(())
    }

    /// Says whether no snapshot is to come.
    fn count_towards_snapshots(&mut self, call: Call) -> bool {
        let Some(last) = self.options.snapshots.as_ref().map(CallSet::last) else {
            return false;
        };
        self.snapshot_range_done += u64::from(call.no() <= last);
        self.snapshot_range_done > last
    }

    /// Takes the snapshot and ends the frame that a call is due.
    fn show(&mut self, call: Call, ends_frame: bool) -> Result<(), Halt> {
        let snapshots = self.options.snapshots.as_ref();
        if ends_frame {
            self.end_primitive();
        }
        let context = self.contexts.enter(call, self.observer)?;
        if snapshots.is_some_and(|set| set.contains(call)) {
            let context = context.filter(|context| !context.in_primitive);
            let pictures = context.map(|context| match self.options.snapshot_source {
                SnapshotSource::DrawBuffer => vec![(Buffer::Color(0), context.picture())],
                SnapshotSource::Window => vec![(Buffer::Color(0), context.window_picture())],
                SnapshotSource::AllBuffers => Buffer::all()
                    .map(|buffer| (buffer, context.picture_of(buffer)))
                    .collect(),
            });
            let pictures = pictures
                .into_iter()
                .flatten()
                .filter_map(|(buffer, picture)| Some((buffer, picture?)));
            self.observer.snapshot(call, pictures.collect());
        }
        if ends_frame {
            self.end_frame(call.function().role.ends_frame);
        }
        let last_frame = self.frames > self.options.frames.last && self.options.repeats == 0;
        match last_frame || self.count_towards_snapshots(call) {
            true => Err(Halt::Done),
            false => Ok(()),
        }
    }

    fn end_frame(&mut self, swaps: bool) {
        if let Some(context) = self.contexts.current() {
            context.present(self.observer, swaps);
        }
        self.frames += 1;
        self.observer.frame_end(self.contexts);
        if let Some(context) = self.contexts.current() {
            context.throttle();
            context.shrink_window();
        }
        let least = self.options.least_frame_time;
        let rest = self.options.rest_after_frame;
        if !(least + rest).is_zero() {
            self.observer.waiting(true);
            std::thread::sleep(least.saturating_sub(self.frame_start.elapsed()) + rest);
            self.observer.waiting(false);
            self.frame_start = Instant::now();
        }
    }

    /// Supplies the `glEnd` that a broken trace leaves out.
    pub fn end_primitive(&mut self) {
        if let Some(context) = self
            .contexts
            .current()
            .filter(|context| context.in_primitive)
        {
            context.in_primitive = false;
            context.unchecked(|driver| driver.set("glEnd", &[]));
            if context.list.is_none() {
                self.observer.stop(context);
            }
        }
    }

    pub fn run_deferred(&mut self) -> Result<(), Halt> {
        self.end_primitive();
        let deferred = mem::take(&mut self.deferred);
        deferred.calls().try_for_each(|call| self.call(call))
    }

    #[cold]
    fn report(&mut self, call: Call, trouble: Trouble) -> Result<(), Halt> {
        let (mut problem, text) = match trouble {
            Trouble::Needless => return Ok(()),
            Trouble::ContextLost => return Err(Error::ContextLost(call.no()).into()),
            Trouble::Warn(problem, text) => (problem, text),
        };
        let skipped = matches!(
            problem,
            Problem::SkippedCall | Problem::Unsupported | Problem::MissingFunction
        );
        if skipped
            && CommandId::find(call.name())
                .is_some_and(|id| Operation::of(id.command()) == Operation::Draw)
        {
            problem = Problem::SkippedDraw;
        }
        let function = call.name().to_owned();
        self.observer.warn(Warning {
            call: call.no(),
            function,
            problem,
            text,
        });
        Ok(())
    }
}
