//! Query results and fences: where the recorded program waited for the GPU, so does the replay.

use super::Special;
use crate::replay::warning::{Handled, needless, trouble};
use crate::replay::{Problem, Step};

pub(super) fn find(stem: &str) -> Option<Special> {
    Some(match stem {
        _ if stem.starts_with("glGetQueryObject") => Special {
            after: Some(check_result),
            ..Special::claiming("params", query_result)
        },
        "glClientWaitSync" => Special::instead(|step| {
            let signalled = [glow::ALREADY_SIGNALED, glow::CONDITION_SATISFIED]
                .contains(&(step.call.result().bits() as u32));
            // A wait that timed out took as long as the recording's GPU made it, so it only polls.
            step.slots[2] = 0;
            wait_if(step, signalled)
        }),
        "glGetSynciv" => Special {
            claims: "length values",
            ..Special::instead(|step| {
                let status = step
                    .call
                    .argument(4)
                    .pointee()
                    .map(|status| status.bits() as u32);
                wait_if(step, status == Some(glow::SIGNALED));
                true
            })
        },
        "glTestFence" => Special::instead(|step| {
            step.call.result().bits() != 0
                && step
                    .context
                    .driver
                    .set("glFinishFenceNV", &[step.word_at(0)])
                    .is_some()
        }),
        _ => return None,
    })
}

/// What follows a signalled fence may rely on the work before it being done.
fn wait_if(step: &Step, signalled: bool) -> bool {
    if signalled {
        step.context.driver.wait_for_sync(step.slots[0]);
    }
    signalled
}

fn query_result(step: &mut Step) -> Handled {
    step.slots[2] = match step.context.driver.has_query_buffer() {
        true => step.call.argument(2).bits(),
        false if step.context.process.options.skip_query_results => return needless(),
        false => step.output(2, 8)?,
    };
    Ok(())
}

fn check_result(step: &mut Step) -> Handled {
    let recorded = step.call.argument(2).pointee().filter(|_| {
        step.word_at(1) == glow::QUERY_RESULT && !step.context.driver.has_query_buffer()
    });
    let Some((tolerance, recorded)) = step.context.process.options.query_tolerance.zip(recorded)
    else {
        return Ok(());
    };
    let live = match step.prototype.command.parameters[2].base.size() {
        4 => step.scratch.elements::<u32>(2, 1)[0].into(),
        _ => step.scratch.elements::<u64>(2, 1)[0],
    };
    if live.abs_diff(recorded.bits()) > tolerance {
        return trouble(
            Problem::Approximation,
            format!(
                "the query gave {} when recorded, and here gives {live}",
                recorded.bits()
            ),
        );
    }
    Ok(())
}
