//! Query results and fences: where the recorded program waited for the GPU, so does the replay.

use super::Special;
use crate::replay::Step;
use crate::replay::warning::Handled;

pub(super) fn find(stem: &str) -> Option<Special> {
    Some(match stem {
        _ if stem.starts_with("glGetQueryObject") => Special::claiming("params", query_result),
        "glClientWaitSync" => Special::instead(|step| {
            let signalled =
                [glow::ALREADY_SIGNALED, glow::CONDITION_SATISFIED].contains(&(step.call.result().bits() as u32));
            // A wait that timed out took as long as the recording's GPU made it, so it only polls.
            step.slots[2] = 0;
            wait_if(step, signalled)
        }),
        "glGetSynciv" => Special {
            claims: "length values",
            ..Special::instead(|step| {
                let status = step.call.argument(4).pointee().map(|status| status.bits() as u32);
                wait_if(step, status == Some(glow::SIGNALED));
                true
            })
        },
        "glTestFence" => Special::instead(|step| {
            step.call.result().bits() != 0 && step.context.driver.set("glFinishFenceNV", &[step.word_at(0)]).is_some()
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
    let driver = &step.context.driver;
    step.slots[2] = match driver.capabilities.query_buffers && driver.bound(glow::QUERY_BUFFER_BINDING) != 0 {
        true => step.call.argument(2).bits(),
        false => step.output(2, 8)?,
    };
    Ok(())
}
