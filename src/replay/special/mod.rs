//! The commands that need more than their parameters' rules, a file to a subject.

pub(super) mod buffers;
mod draws;
mod es1;
mod framebuffers;
mod legacy;
mod pixels;
pub(super) mod programs;
mod queries;
pub(super) mod ranges;
mod samples;
mod state;
pub(super) mod uniforms;
mod vertex_arrays;

use super::warning::{Handled, trouble};
use super::{Operation, Problem, Step};
use crate::gl::Command;

type Handler = fn(&mut Step) -> Handled;

/// The hooks of one command, in the order in which they run.
#[derive(Clone, Copy, Default)]
pub(super) struct Special {
    /// The pointer parameters that `before` fills in, by name.
    pub claims: &'static str,
    /// Runs once the rules have filled the slots. An error skips the call.
    pub before: Option<Handler>,
    /// Runs in the call's place, and is timed as it. Returns false to have the call made after all.
    pub instead: Option<fn(&mut Step) -> bool>,
    pub sets_in_primitive: Option<bool>,
    /// Undoes what `before` changed in the driver.
    pub restore: Option<fn(&mut Step)>,
    /// Runs if the call raised an error.
    pub failed: Option<fn(&mut Step)>,
    /// Runs if the call raised no error. An error here is only reported.
    pub after: Option<Handler>,
    /// Whether the pointer guard depends on knowing if the driver took the call.
    pub guards: bool,
    /// Whether the picture and the work are the same without it, if the driver lacks it.
    pub optional: bool,
    /// Does the same with other commands if the driver lacks it. Returns false if it cannot.
    pub emulate: Option<fn(&Step) -> bool>,
}

impl Special {
    fn before(handler: Handler) -> Self {
        Self {
            before: Some(handler),
            ..Self::default()
        }
    }

    fn after(handler: Handler) -> Self {
        Self {
            after: Some(handler),
            ..Self::default()
        }
    }

    fn claiming(claims: &'static str, handler: Handler) -> Self {
        Self {
            claims,
            ..Self::before(handler)
        }
    }

    fn instead(handler: fn(&mut Step) -> bool) -> Self {
        Self {
            instead: Some(handler),
            ..Self::default()
        }
    }

    fn guarding(self) -> Self {
        Self {
            guards: true,
            ..self
        }
    }

    #[cold]
    pub fn if_missing(&self, step: &Step) -> Handled {
        if self.optional || self.emulate.is_some_and(|emulate| emulate(step)) {
            return Ok(());
        }
        let providers: Vec<_> = step.prototype.command.providers().collect();
        trouble(
            Problem::MissingFunction,
            format!("the driver lacks it ({})", providers.join(" or ")),
        )
    }
}

pub(super) fn find(command: &Command, operation: Operation) -> Option<Special> {
    let stem = command.stem();
    draws::find(command, operation)
        .or_else(|| vertex_arrays::find(command).map(Special::guarding))
        .or_else(|| ranges::find(stem))
        .or_else(|| samples::find(command))
        .or_else(|| buffers::find(stem))
        .or_else(|| framebuffers::find(stem))
        .or_else(|| pixels::find(command, operation))
        .or_else(|| programs::find(command))
        .or_else(|| uniforms::find(stem))
        .or_else(|| queries::find(stem))
        .or_else(|| legacy::find(stem))
        .or_else(|| state::find(stem))
        .or_else(|| es1::find(command))
}
