//! Capabilities that the replay itself depends on, debugging aids, and EGL images.

use super::Special;
use crate::gl::constant;
use crate::replay::warning::{Handled, needless, trouble};
use crate::replay::{Problem, Step};

pub(super) fn find(stem: &str) -> Option<Special> {
    Some(match stem {
        // Drivers take either for the vertex arrays.
        "glEnable" | "glEnableClientState" => Special::before(|step| switch(step, true)),
        "glDisable" | "glDisableClientState" => Special::before(|step| switch(step, false)),
        "glObjectLabel"
        | "glObjectPtrLabel"
        | "glLabelObject"
        | "glPushDebugGroup"
        | "glPopDebugGroup"
        | "glPushGroupMarker"
        | "glPopGroupMarker"
        | "glInsertEventMarker"
        | "glStringMarker"
        | "glMaxShaderCompilerThreads"
        | "glLockArrays"
        | "glUnlockArrays"
        | "glBufferParameteri" => Special {
            optional: true,
            ..Special::default()
        },
        // The driver would hand it straight back as one of its own messages.
        "glDebugMessageInsert" => Special {
            optional: true,
            ..Special::instead(|_| true)
        },
        _ if stem.starts_with("glEGLImageTarget") => {
            Special::claiming("image attrib_list", image_target)
        }
        _ => return None,
    })
}

#[inline]
fn switch(step: &mut Step, on: bool) -> Handled {
    match step.word_at(0) {
        // glprof finds GL errors through these.
        glow::DEBUG_OUTPUT | glow::DEBUG_OUTPUT_SYNCHRONOUS => return needless(),
        glow::FRAMEBUFFER_SRGB if on && step.context.list.is_none() => step.context.start_srgb(),
        glow::PRIMITIVE_RESTART
        | glow::PRIMITIVE_RESTART_FIXED_INDEX
        | constant::PRIMITIVE_RESTART_NV => step.context.arrays.may_restart = true,
        state @ (constant::VERTEX_ARRAY
        | constant::NORMAL_ARRAY
        | constant::COLOR_ARRAY
        | constant::INDEX_ARRAY
        | constant::TEXTURE_COORD_ARRAY
        | constant::EDGE_FLAG_ARRAY
        | constant::FOG_COORD_ARRAY
        | constant::SECONDARY_COLOR_ARRAY
        | constant::POINT_SIZE_ARRAY_OES) => step.context.arrays.set_client_state(state, on),
        _ => {}
    }
    Ok(())
}

fn image_target(step: &mut Step) -> Handled {
    let images = step.context.process.images.borrow();
    let Some(image) = images.get(&step.call.argument(1).bits()) else {
        return trouble(
            Problem::Approximation,
            "its image came from outside GL, so it has only what the tracer copied",
        );
    };
    step.slots[1] = image.handle();
    Ok(())
}
