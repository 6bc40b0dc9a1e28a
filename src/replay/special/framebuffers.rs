//! The commands that bind the window, show its size, name its buffers or read from it.

use super::Special;
use crate::gl::Size;
use crate::replay::warning::{Handled, trouble};
use crate::replay::{Field, Problem, Step};
use crate::trace::Value;

pub(super) fn find(stem: &str) -> Option<Special> {
    Some(match stem {
        "glBindFramebuffer" => Special::after(|step| {
            if step.word_at(0) != glow::READ_FRAMEBUFFER {
                let recorded = step.call.argument(1).bits() as u32;
                step.context.bind_target(recorded);
            }
            Ok(())
        }),
        "glViewport" => Special::after(|step| viewport(step, step.call.arguments())),
        "glViewportIndexedf" => {
            Special::after(|step| first_viewport(step, step.call.arguments().skip(1)))
        }
        "glViewportIndexedfv" => {
            Special::after(|step| first_viewport(step, step.call.argument(1).elements()))
        }
        "glViewportArrayv" => {
            Special::after(|step| first_viewport(step, step.call.argument(2).elements()))
        }
        "glScissor" => Special::after(|step| {
            if step.context.executes() {
                step.context.scissor_set(reach(step.call.arguments()));
            }
            Ok(())
        }),
        "glBlitFramebuffer" | "glBlitNamedFramebuffer" => Special::before(blit),
        "glCheckFramebufferStatus" | "glCheckNamedFramebufferStatus" => {
            Special::after(check_status)
        }
        "glDrawBuffer" | "glNamedFramebufferDrawBuffer" | "glFramebufferDrawBuffer" => {
            Special::before(|step| name_buffer(step, glow::DRAW_FRAMEBUFFER_BINDING))
        }
        "glReadBuffer" | "glNamedFramebufferReadBuffer" | "glFramebufferReadBuffer" => {
            Special::before(|step| name_buffer(step, glow::READ_FRAMEBUFFER_BINDING))
        }
        "glDrawBuffers"
        | "glNamedFramebufferDrawBuffers"
        | "glFramebufferDrawBuffers"
        | "glInvalidateFramebuffer"
        | "glInvalidateSubFramebuffer"
        | "glDiscardFramebuffer"
        | "glInvalidateNamedFramebufferData"
        | "glInvalidateNamedFramebufferSubData" => Special::before(name_buffers),
        _ if stem == "glCopyPixels"
            || stem.starts_with("glCopyTex")
            || stem.starts_with("glCopyMultiTex") =>
        {
            Special {
                restore: Some(|step| step.context.end_window_read()),
                ..Special::before(|step| {
                    step.context.begin_window_read();
                    Ok(())
                })
            }
        }
        _ => return None,
    })
}

/// The size that it takes to hold a box of x, y, width and height.
fn reach<'a>(mut values: impl Iterator<Item = Value<'a>>) -> Size {
    let [x, y, width, height] = [(); 4].map(|()| values.next().map_or(0.0, Value::double));
    Size::new((x + width) as i64, (y + height) as i64)
}

fn viewport<'a>(step: &mut Step, values: impl Iterator<Item = Value<'a>>) -> Handled {
    if step.context.executes() {
        step.context
            .viewport_set(reach(values), step.call.is_fake());
    }
    Ok(())
}

fn first_viewport<'a>(step: &mut Step, values: impl Iterator<Item = Value<'a>>) -> Handled {
    if step.word_at(0) == 0 {
        viewport(step, values)
    } else {
        Ok(())
    }
}

fn blit(step: &mut Step) -> Handled {
    let named = step.stem().contains("Named");
    let target = if named {
        step.call.argument(1).bits() as u32
    } else {
        step.context.render_target()
    };
    if target == 0 {
        let [x0, y0, x1, y1] =
            [4, 5, 6, 7].map(|position| step.integer_at(position + 2 * usize::from(named)));
        step.context
            .grow_window(Size::new(x0.max(x1), y0.max(y1)), true);
    }
    Ok(())
}

fn check_status(step: &mut Step) -> Handled {
    let complete = u64::from(glow::FRAMEBUFFER_COMPLETE);
    if step.call.result().bits() == complete && step.result != complete {
        let text = format!(
            "the framebuffer was complete in the recording, and here has status {:#x}",
            step.result
        );
        return trouble(Problem::IncompleteFramebuffer, text);
    }
    Ok(())
}

/// Whether the command is about the window: by its own parameter, or else by what is bound.
fn is_about_window(step: &Step, binding: u32) -> bool {
    let context = &step.context;
    match step.position(Field::Framebuffer) {
        Some(position) => step.call.argument(position).bits() == 0,
        None => {
            !context.driver.capabilities.blits
                || context.driver.bound(binding) == context.window.framebuffer()
        }
    }
}

fn name_buffer(step: &mut Step, binding: u32) -> Handled {
    if is_about_window(step, binding) {
        let last = step.prototype.rules.len() - 1;
        step.slots[last] = step.context.window_buffer(step.word_at(last)).into();
    }
    Ok(())
}

fn name_buffers(step: &mut Step) -> Handled {
    let reading = step.word(Field::Target) == glow::READ_FRAMEBUFFER;
    if is_about_window(
        step,
        if reading {
            glow::READ_FRAMEBUFFER_BINDING
        } else {
            glow::DRAW_FRAMEBUFFER_BINDING
        },
    ) {
        let position = if step.stem() == "glDrawBuffers" { 1 } else { 2 };
        let count = step.integer_at(position - 1).max(0) as usize;
        for buffer in step.scratch.elements::<u32>(position, count) {
            *buffer = step.context.window_buffer(*buffer);
        }
    }
    Ok(())
}
