//! Every context and drawable of a trace, and which are current on each recorded thread.
//!
//! A context is made when it first becomes current, since WGL says what it shares only afterwards.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::NAMELESS;

use super::drawable::SharedDrawable;
use super::drawables::Drawables;
use super::formats::{Config, Format, Formats};
use super::recorded::{LEGACY, Recorded};

use crate::gl::{self, ContextRequest, Display, Size};
use crate::replay::context::{CommonState, ShareGroup};

use crate::replay::{Context, ContextId, Error, Options, Samples};
use crate::trace::Call;

/// Is told of a context while that is still current.
pub(in crate::replay) trait SwitchWatcher {
    fn before_leaving(&mut self, context: &Context);
    fn before_retiring(&mut self, context: &Context);
}

#[derive(Clone, Default)]
pub(super) struct Thread {
    context: Option<ContextId>,
    drawables: Option<(SharedDrawable, SharedDrawable)>,
    /// What `eglBindAPI` has chosen; GLES is the default.
    pub desktop_api: bool,
}

pub struct Contexts {
    /// The one that is current in the driver.
    current: Option<Box<Context>>,
    /// The recorded thread whose context that is.
    thread: Option<u32>,
    idle: FxHashMap<ContextId, Box<Context>>,
    recorded: FxHashMap<ContextId, Recorded>,
    handles: FxHashMap<u64, ContextId>,
    pub(super) drawables: Drawables,
    threads: FxHashMap<u32, Thread>,
    /// As they were when a frame began that will run again.
    threads_before_frame: FxHashMap<u32, Thread>,
    pub(super) formats: Formats,
    /// The drawable that each of CGL's contexts and WGL's device contexts stands for.
    pub(super) aliases: FxHashMap<u64, u64>,

    next_context: ContextId,

    any_was_current: bool,
    process: Rc<CommonState>,
}

impl Contexts {
    pub(in crate::replay) fn new(options: &Options) -> Result<Self, gl::Error> {
        let process = CommonState {
            display: Display::open(&options.device)?,
            options: options.clone(),
            mappings: RefCell::default(),
            images: RefCell::default(),
            repeating: Cell::new(false),
        };
        Ok(Self {
            current: None,
            thread: None,
            idle: FxHashMap::default(),
            recorded: FxHashMap::default(),
            handles: FxHashMap::default(),
            drawables: Drawables::default(),
            threads: FxHashMap::default(),
            threads_before_frame: FxHashMap::default(),
            formats: Formats::default(),
            aliases: FxHashMap::default(),

            next_context: 0,

            any_was_current: false,
            process: Rc::new(process),
        })
    }

    /// The context that is current in the driver.
    #[inline]
    pub fn current(&mut self) -> Option<&mut Context> {
        self.current.as_deref_mut()
    }

    /// Makes a context current for as long as `body` runs. Gives `None` if it is gone.
    pub fn visit<T>(&mut self, id: ContextId, body: impl FnOnce(&mut Context) -> T) -> Option<T> {
        if let Some(current) = self.current().filter(|current| current.id == id) {
            return Some(body(current));
        }
        let context = self.idle.get_mut(&id)?;
        let result = context.make_current().ok().map(|()| body(context));
        if self
            .current()
            .is_none_or(|current| current.make_current().is_err())
        {
            self.thread = None;
            self.idle
                .extend(self.current.take().map(|context| (context.id, context)));
        }
        result
    }

    /// Says which pointer calls have their client arrays kept in buffers from now on.
    pub(crate) fn keep_arrays(&mut self, calls: Option<&Rc<FxHashSet<u64>>>) {
        self.idle
            .values_mut()
            .chain(&mut self.current)
            .for_each(|context| context.kept_arrays.calls = calls.cloned());
    }

    /// Every context that has been current and still exists.
    pub fn ids(&self) -> Vec<ContextId> {
        self.idle
            .keys()
            .copied()
            .chain(self.current.as_ref().map(|current| current.id))
            .collect()
    }

    pub(in crate::replay) fn process(&self) -> &CommonState {
        &self.process
    }

    pub(in crate::replay) fn any_was_current(&self) -> bool {
        self.any_was_current
    }

    #[inline]
    pub(in crate::replay) fn in_primitive(&self) -> bool {
        self.current
            .as_ref()
            .is_some_and(|context| context.in_primitive)
    }

    /// The thread's context, if no switch is needed to use it.
    #[inline]
    pub(in crate::replay) fn current_on(&mut self, thread: u32) -> Option<&mut Context> {
        self.current
            .as_deref_mut()
            .filter(|_| self.thread == Some(thread))
    }

    /// The context of the call's thread, made current.
    #[inline]
    pub(in crate::replay) fn enter(
        &mut self,
        call: Call,
        watcher: &mut dyn SwitchWatcher,
    ) -> Result<Option<&mut Context>, Error> {
        if self.thread != Some(call.thread()) {
            let switched = self.switch(call.thread(), watcher);
            switched.map_err(|error| Error::Context(call.no(), error))?;
        }
        Ok(self.current_on(call.thread()))
    }

    pub(super) fn thread(&mut self, thread: u32) -> &mut Thread {
        self.threads.entry(thread).or_default()
    }

    /// Makes the thread's context current. If it has none, the driver's stays as it is.
    pub(super) fn switch(
        &mut self,
        thread: u32,
        watcher: &mut dyn SwitchWatcher,
    ) -> Result<(), gl::Error> {
        let Thread {
            context: Some(id),
            drawables,
            ..
        } = self.thread(thread).clone()
        else {
            self.thread.take_if(|current| *current == thread);
            return Ok(());
        };
        let (draw, read) = drawables.unzip();
        let address = |drawable: &Option<SharedDrawable>| drawable.as_ref().map(Rc::as_ptr);
        let unchanged = self.current().is_some_and(|current| {
            current.id == id
                && address(&current.window.draw) == address(&draw)
                && address(&current.window.read) == address(&read)
        });
        if !unchanged {
            self.leave(watcher);
            let mut context = match self.idle.remove(&id) {
                Some(context) => context,
                None => self.recorded[&id].realise(id, &self.process, draw.as_ref())?,
            };
            self.any_was_current = true;
            context.window.draw = draw;
            context.window.read = read;
            self.current.insert(context).make_current()?;
        }
        self.current
            .iter_mut()
            .for_each(|context| context.thread = thread);
        self.thread = Some(thread);
        Ok(())
    }

    fn leave(&mut self, watcher: &mut dyn SwitchWatcher) {
        self.thread = None;
        if let Some(context) = self.current.take() {
            watcher.before_leaving(&context);
            self.idle.insert(context.id, context);
        }
    }

    pub(super) fn format(&self, config: Config) -> Format {
        let mut format = self.formats.get(config, self.process.options.samples);
        // glretrace's checksums of GLES windows cover an alpha channel, whether or not the
        // recording had one.
        format.buffers.alpha |= self.process.options.samples == Samples::Requested;
        format
    }

    /// Notes a new context. A handle that is used again was destroyed, whether or not the trace
    /// says so.
    pub(super) fn add_context(
        &mut self,
        handle: u64,
        request: ContextRequest,
        format: Format,
        share: u64,
        watcher: &mut dyn SwitchWatcher,
    ) -> ContextId {
        let id = self.next_context;
        self.next_context += 1;
        let shared = self
            .handles
            .get(&share)
            .map(|share| Rc::clone(&self.recorded[share].group));
        let group = shared.unwrap_or_else(|| {
            Rc::new(RefCell::new(ShareGroup {
                id,
                ..ShareGroup::default()
            }))
        });
        self.recorded.insert(
            id,
            Recorded {
                request,
                format,
                group,
                destroyed: false,
            },
        );
        if let Some(replaced) = self.handles.insert(handle, id) {
            self.destroy(replaced, watcher);
        }
        id
    }

    pub(super) fn destroy_context(&mut self, handle: u64, watcher: &mut dyn SwitchWatcher) {
        if !self.process.repeating.get()
            && let Some(id) = self.handles.remove(&handle)
        {
            self.destroy(id, watcher);
        }
    }

    fn destroy(&mut self, id: ContextId, watcher: &mut dyn SwitchWatcher) {
        self.recorded
            .entry(id)
            .and_modify(|recorded| recorded.destroyed = true);
        let mut users = self
            .threads
            .values()
            .chain(self.threads_before_frame.values());
        if users.all(|thread| thread.context != Some(id)) {
            self.retire(id, watcher);
            if let Some(Recorded { group, .. }) = self.recorded.remove(&id)
                && Rc::strong_count(&group) == 1
            {
                self.process
                    .mappings
                    .borrow_mut()
                    .remove(group.borrow().id, None);
            }
        }
    }

    /// Drops the live context.
    fn retire(&mut self, id: ContextId, watcher: &mut dyn SwitchWatcher) {
        if self.idle.contains_key(&id) || self.current().is_some_and(|current| current.id == id) {
            self.leave(watcher);
            self.visit(id, |context| watcher.before_retiring(context));
            self.idle.remove(&id);
        }
    }

    /// Follows `wglShareLists`, which has the second context give up its objects, if it has any.
    pub(super) fn share(&mut self, first: u64, second: u64, watcher: &mut dyn SwitchWatcher) {
        let Some((&first, &second)) = self.handles.get(&first).zip(self.handles.get(&second))
        else {
            return;
        };
        let [one, other] = [first, second].map(|id| Rc::clone(&self.recorded[&id].group));
        if Rc::ptr_eq(&one, &other) {
            return;
        }
        let (kept, dropped) = if one.borrow().anchor.is_none() {
            (other, one)
        } else {
            (one, other)
        };
        let moved: Vec<_> = self
            .recorded
            .iter()
            .filter(|(_, each)| Rc::ptr_eq(&each.group, &dropped))
            .map(|(id, _)| *id)
            .collect();
        for id in moved {
            self.retire(id, watcher);
            self.recorded
                .entry(id)
                .and_modify(|recorded| recorded.group = Rc::clone(&kept));
        }
        self.process
            .mappings
            .borrow_mut()
            .remove(dropped.borrow().id, None);
    }

    /// Notes a new drawable, of a fixed size if one is given.
    pub(super) fn add_drawable(
        &mut self,
        handle: u64,
        format: Format,
        size: Option<Size>,
    ) -> Result<SharedDrawable, gl::Error> {
        self.destroy_drawable(handle);
        let size = size.or(self.process.options.size);
        self.drawables
            .add(handle, &self.process.display, format, size)
    }

    pub(super) fn destroy_drawable(&mut self, handle: u64) {
        if !self.process.repeating.get() {
            self.drawables.destroy(handle, self.current.as_deref());
        }
    }

    /// Follows every kind of `MakeCurrent`. What the trace has not created, as in a trimmed one or
    /// for an X window, is created here.
    pub(super) fn bind(
        &mut self,
        thread: u32,
        context: u64,
        draw: u64,
        read: u64,
        watcher: &mut dyn SwitchWatcher,
    ) -> Result<(), gl::Error> {
        if context != 0
            && !self.handles.contains_key(&context)
            && let Some(id) = self.handles.remove(&NAMELESS)
        {
            self.handles.insert(context, id);
        }
        if draw != 0 {
            self.drawables.name_nameless(draw);
        }
        let id = (context != 0).then(|| match self.handles.get(&context) {
            Some(id) => *id,
            None => self.add_context(context, LEGACY, self.format(Config::Handle(0)), 0, watcher),
        });
        let mut drawables = None;
        if let Some(id) = id.filter(|_| draw != 0) {
            let format = self.recorded[&id].format;
            let mut find = |handle| {
                self.drawables
                    .get(handle)
                    .cloned()
                    .map_or_else(|| self.add_drawable(handle, format, None), Ok)
            };
            drawables = Some((find(draw)?, find(if read == 0 { draw } else { read })?));
        }
        let state = self.thread(thread);
        let released = std::mem::replace(&mut state.context, id);
        state.drawables = drawables;
        // Releasing a context flushes it, and other contexts may rely on that.
        if let Some(context) = self.current_on(thread).filter(|_| id.is_none()) {
            context.driver.flush();
        }
        if let Some(released) = released.filter(|released| self.recorded[released].destroyed) {
            self.destroy(released, watcher);
        }
        self.switch(thread, watcher)?;
        self.apply_told_size(draw);
        Ok(())
    }

    /// It takes effect only in the drawable that the current context draws to.
    pub(super) fn apply_told_size(&mut self, handle: u64) {
        if let Some(context) = &mut self.current {
            self.drawables.apply_told_size(handle, context);
        }
    }

    /// The context behind a handle, if it has ever been current.
    pub(super) fn live(&self, handle: u64) -> Option<&Context> {
        let id = self.handles.get(&handle)?;
        self.current
            .as_deref()
            .filter(|current| current.id == *id)
            .or_else(|| self.idle.get(id).map(Box::as_ref))
    }

    pub(in crate::replay) fn forget_thread(&mut self, thread: u32) {
        self.threads.remove(&thread);
        self.thread = None;
    }

    /// Notes where a frame starts that will run again.
    pub(in crate::replay) fn start_repeatable(&mut self) {
        self.process.repeating.set(true);
        self.threads_before_frame = self.threads.clone();
    }

    /// Returns to that start.
    pub(in crate::replay) fn rewind(&mut self, watcher: &mut dyn SwitchWatcher) {
        self.process.repeating.set(false);
        for id in self.ids() {
            self.visit(id, Context::rewind);
        }
        self.threads = std::mem::take(&mut self.threads_before_frame);
        self.thread = None;
        let doomed: Vec<_> = self
            .recorded
            .iter()
            .filter(|(_, each)| each.destroyed)
            .map(|(id, _)| *id)
            .collect();
        doomed.into_iter().for_each(|id| self.destroy(id, watcher));
    }
}
