//! Prepares one GL call, makes it between the observer's hooks, and follows it up.

#![allow(unsafe_code)]

use super::plan::CallPlan;
use super::special::{programs, ranges};
use super::warning::{Handled, Trouble, trouble};
use super::{Issue, Observer, Operation, Problem, Step};
use crate::gl::{DriverError, EntryPoint};

#[inline(always)]
pub(super) fn issue(step: &mut Step, plan: &CallPlan, observer: &mut impl Observer) -> Handled {
    let special = &plan.special;
    let Some(entry) = step.context.driver.entry(plan.prototype.id) else {
        special.if_missing(step)?;
        observer.succeeded(step);
        return Ok(());
    };
    let was_in_primitive = step.context.in_primitive;
    let shown = step.context.list.is_none();
    if step.context.programs.has_met_unlinked {
        programs::require_linked(step)?;
    }
    step.convert()?;
    if step.operation.is_gpu_work() && !was_in_primitive {
        step.context.prepare_window(step.operation);
    }
    if let Some(before) = special.before {
        before(step)?;
    }
    if !step.context.realigned.is_empty() {
        ranges::update(step);
    }
    let is_doubtful = special.guards && !step.context.errors.is_prompt && !was_in_primitive;
    let new_form = if is_doubtful { step.new_form() } else { None };
    let earlier_error = new_form.and_then(|_| step.context.errors.catch_up(&step.context.driver));

    let is_made = was_in_primitive || !shown || observer.start(step) == Issue::Call;
    if is_made {
        invoke(step, plan, entry);
    }
    if !step.context.in_primitive && shown {
        observer.stop(step.context);
    }
    if let Some(restore) = special.restore {
        restore(step);
    }
    if !is_made {
        undo_omitted(step, plan);
        return Ok(());
    }
    if step.context.in_primitive {
        let so_far = if was_in_primitive {
            step.context.primitive_vertices
        } else {
            0
        };
        step.context.primitive_vertices = so_far + u64::from(plan.is_vertex);
        return Ok(());
    }

    let errors = &step.context.errors;
    if new_form.is_some() || errors.may_have_one() {
        let is_own = errors.is_prompt || new_form.is_some();
        match errors.catch_up(&step.context.driver) {
            Some(error) if is_own => {
                special.failed.inspect(|failed| failed(step));
                if shown {
                    observer.failed(step);
                }
                return report(error);
            }
            // A threaded driver's error may be an earlier call's.
            late => {
                step.context.accepted_forms.extend(new_form);
                if let Some(error) = earlier_error.or(late) {
                    return follow_up(step, plan, observer, shown).and(report(error));
                }
            }
        }
    }
    follow_up(step, plan, observer, shown)
}

/// What was noted before the call must not pass for the driver's state.
#[cold]
fn undo_omitted(step: &mut Step, plan: &CallPlan) {
    plan.special.failed.inspect(|failed| failed(step));
    if !step.operation.is_gpu_work() {
        step.context.arrays.mark_stale();
    }
}

#[cold]
fn report(error: DriverError) -> Handled {
    match error {
        DriverError::ContextLost => Err(Box::new(Trouble::ContextLost)),
        DriverError::Other(text) if text.contains("FRAMEBUFFER_OPERATION") => {
            trouble(Problem::IncompleteFramebuffer, text)
        }
        DriverError::Other(text) => trouble(Problem::GlError, text),
    }
}

#[inline(always)]
fn invoke(step: &mut Step, plan: &CallPlan, entry: EntryPoint) {
    if plan.special.instead.is_none_or(|instead| !instead(step)) {
        // SAFETY: the rules and the special case have given every pointer enough memory, in the
        // batch, the scratch space or the context.
        step.result = unsafe { step.prototype.command.invoke(entry, step.slots) };
    }
    if let Some(in_primitive) = plan.special.sets_in_primitive {
        step.context.in_primitive = in_primitive;
    }
}

#[inline(always)]
fn follow_up(
    step: &mut Step,
    plan: &CallPlan,
    observer: &mut impl Observer,
    shown: bool,
) -> Handled {
    if plan.changes_names {
        step.learn_names();
    }
    if !step.context.realigned.is_empty() {
        ranges::write_back(step);
    }
    let after = plan.special.after.map_or(Ok(()), |after| after(step));
    if shown {
        observer.succeeded(step);
    }
    if step.operation == Operation::Draw && step.context.draws_blind() {
        return trouble(
            Problem::Approximation,
            "the trace does not show how large its window was; give --size",
        );
    }
    after
}
