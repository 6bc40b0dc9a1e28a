//! The hooks around calls and frames.

use super::window_system::SwitchWatcher;
use super::{Context, Contexts, Step, Warning};
use crate::gl::{Buffer, Display, Picture};
use crate::trace::{Batch, Call};

/// Whether the replay makes a call, or leaves it to the observer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Issue {
    Call,
    Omit,
}

/// Watches a replay. Each context passed is current, and outside `glBegin` and `glEnd`.
#[allow(unused_variables)]
pub trait Observer {
    /// The driver is loaded, and the trace has no context yet.
    #[doc(hidden)]
    fn begin(&mut self, display: &Display) {}

    /// Before anything is done about a call. Returning false stops the replay.
    #[inline]
    fn reached(&mut self, call: Call) -> bool {
        true
    }

    /// Whether to go on as if the trace did not have this call, which costs nothing where
    /// [`Issue::Omit`] does.
    #[doc(hidden)]
    #[inline]
    fn leaves_out(&mut self, call: Call) -> bool {
        false
    }

    /// The last thing before the driver gets a call. A run from `glBegin` to `glEnd` is one call,
    /// and the calls that go into a display list are not shown.
    #[inline]
    fn start(&mut self, step: &mut Step) -> Issue {
        Issue::Call
    }

    /// In place of [`Self::start`], before a swap resolves a multisampled window.
    fn start_resolve(&mut self, context: &Context) {}

    /// The first thing after the driver has returned.
    #[inline]
    fn stop(&mut self, context: &Context) {}

    /// A call has taken effect without an error, or was a debugging aid that the driver lacks.
    #[inline]
    fn succeeded(&mut self, step: &Step) {}

    /// The driver has refused a call with an error.
    fn failed(&mut self, step: &Step) {}

    /// A frame's last call has been made, and its work flushed.
    fn frame_end(&mut self, contexts: &mut Contexts) {}

    /// Whether the GPU is waited for between repeats that are only timed, so that they do not
    /// overlap.
    #[doc(hidden)]
    fn repeats_wait(&mut self, waits: bool) {}

    /// Whether the next repeat must only do the same work, so that a window may keep other colours.
    #[doc(hidden)]
    fn only_times_next(&self) -> bool {
        false
    }

    /// The next frame will be repeated. Its first run is the real one.
    fn checkpoint(&mut self) {}

    /// The state is back as it was then. The calls that this took are not shown.
    fn rewound(&mut self) {}

    /// A moment between calls, every few thousand of them, for housekeeping.
    fn interval(&mut self, batch: &Batch, contexts: &mut Contexts) {}

    /// The replay starts or stops waiting for the file.
    fn waiting(&mut self, waiting: bool) {}

    /// Another context is about to become current.
    fn leaving(&mut self, context: &Context) {}

    /// The context is about to be destroyed.
    fn retiring(&mut self, context: &Context) {}

    /// The pictures at a call in [`Options::snapshots`](super::Options::snapshots).
    fn snapshot(&mut self, call: Call, pictures: Vec<(Buffer, Picture)>) {}

    /// A call was skipped, or has failed.
    fn warn(&mut self, warning: Warning) {}

    /// The replay is over, whatever the reason.
    fn finish(&mut self, contexts: &mut Contexts) {}
}

impl<O: Observer> SwitchWatcher for O {
    fn before_leaving(&mut self, context: &Context) {
        self.leaving(context);
    }

    fn before_retiring(&mut self, context: &Context) {
        self.retiring(context);
    }
}

/// Two observers, the second nested inside the first: it is the closer to each call.
impl<Outer: Observer, Inner: Observer> Observer for (Outer, Inner) {
    fn begin(&mut self, display: &Display) {
        self.0.begin(display);
        self.1.begin(display);
    }

    fn reached(&mut self, call: Call) -> bool {
        self.0.reached(call) && self.1.reached(call)
    }

    #[inline]
    fn leaves_out(&mut self, call: Call) -> bool {
        self.0.leaves_out(call) || self.1.leaves_out(call)
    }

    fn repeats_wait(&mut self, waits: bool) {
        self.0.repeats_wait(waits);
        self.1.repeats_wait(waits);
    }

    fn only_times_next(&self) -> bool {
        self.0.only_times_next() || self.1.only_times_next()
    }

    fn start(&mut self, step: &mut Step) -> Issue {
        match self.0.start(step) {
            Issue::Call => self.1.start(step),
            Issue::Omit => Issue::Omit,
        }
    }

    fn start_resolve(&mut self, context: &Context) {
        self.0.start_resolve(context);
        self.1.start_resolve(context);
    }

    fn stop(&mut self, context: &Context) {
        self.1.stop(context);
        self.0.stop(context);
    }

    fn succeeded(&mut self, step: &Step) {
        self.1.succeeded(step);
        self.0.succeeded(step);
    }

    fn failed(&mut self, step: &Step) {
        self.1.failed(step);
        self.0.failed(step);
    }

    fn frame_end(&mut self, contexts: &mut Contexts) {
        self.1.frame_end(contexts);
        self.0.frame_end(contexts);
    }

    fn checkpoint(&mut self) {
        self.0.checkpoint();
        self.1.checkpoint();
    }

    fn rewound(&mut self) {
        self.0.rewound();
        self.1.rewound();
    }

    fn interval(&mut self, batch: &Batch, contexts: &mut Contexts) {
        self.0.interval(batch, contexts);
        self.1.interval(batch, contexts);
    }

    fn waiting(&mut self, waiting: bool) {
        self.0.waiting(waiting);
        self.1.waiting(waiting);
    }

    fn leaving(&mut self, context: &Context) {
        self.1.leaving(context);
        self.0.leaving(context);
    }

    fn retiring(&mut self, context: &Context) {
        self.1.retiring(context);
        self.0.retiring(context);
    }

    fn snapshot(&mut self, call: Call, pictures: Vec<(Buffer, Picture)>) {
        self.0.snapshot(call, pictures.clone());
        self.1.snapshot(call, pictures);
    }

    fn warn(&mut self, warning: Warning) {
        self.0.warn(warning.clone());
        self.1.warn(warning);
    }

    fn finish(&mut self, contexts: &mut Contexts) {
        self.1.finish(contexts);
        self.0.finish(contexts);
    }
}
