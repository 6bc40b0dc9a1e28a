//! Immediate mode, display lists, evaluators, selection and feedback.
//!
//! Display lists keep their recorded names: any name is valid for `glNewList`, glprof makes none of
//! its own, and so list bases and the names inside lists need no mapping.

use super::Special;
use crate::gl::Type;
use crate::gl::constant;
use crate::replay::context::OpenList;
use crate::replay::warning::{Handled, refuse};
use crate::replay::{Field, Step};

const MAX_RESULT_WORDS: u64 = 1 << 28;

pub(super) fn find(stem: &str) -> Option<Special> {
    Some(match stem {
        "glBegin" => Special {
            sets_in_primitive: Some(true),
            // `glArrayElement` cannot ask the driver once the primitive has begun.
            ..Special::before(|step| {
                if !step.context.in_primitive {
                    step.context.arrays.current(&step.context.driver);
                }
                Ok(())
            })
        },
        "glEnd" => Special {
            sets_in_primitive: Some(false),
            ..Special::default()
        },
        "glRenderMode" => Special::after(|step| {
            step.context.selects =
                step.context.driver.bound(constant::RENDER_MODE) != constant::RENDER;
            Ok(())
        }),
        "glNewList" => Special::after(|step| {
            let name = step.word_at(0);
            step.context.list = Some(OpenList {
                name,
                executes: step.word_at(1) == constant::COMPILE_AND_EXECUTE,
            });
            step.context.group.borrow_mut().list_programs.remove(&name);
            Ok(())
        })
        .guarding(),
        "glEndList" => Special {
            restore: Some(|step| {
                step.context.list = None;
                step.context.in_primitive = false;
                step.context.end_list_program();
            }),
            ..Special::default()
        },
        "glDeleteLists" => Special::instead(|step| step.context.process.repeating.get()),
        "glCallList" => Special::after(|step| {
            let left = step
                .context
                .group
                .borrow()
                .list_programs
                .get(&step.word_at(0))
                .copied();
            if let Some((recorded, live)) = left {
                step.context.use_program(recorded, live);
            }
            Ok(())
        }),
        "glCallLists" => Special::claiming("lists", call_lists),
        "glMap1f" | "glMap1d" => Special::claiming("points", |step| control_points(step, &[3])),
        "glMap2f" | "glMap2d" => Special::claiming("points", |step| control_points(step, &[3, 7])),
        "glSelectBuffer" => Special::claiming("buffer", |step| result_buffer(step, 0)),
        "glFeedbackBuffer" => Special::claiming("buffer", |step| result_buffer(step, 1)),
        _ => return None,
    })
}

fn call_lists(step: &mut Step) -> Handled {
    let width = match step.word(Field::Type) {
        glow::BYTE | glow::UNSIGNED_BYTE => 1,
        // With GL_2_BYTES, GL_3_BYTES and GL_4_BYTES.
        glow::SHORT | glow::UNSIGNED_SHORT | constant::_2_BYTES => 2,
        constant::_3_BYTES => 3,
        glow::INT | glow::UNSIGNED_INT | glow::FLOAT | constant::_4_BYTES => 4,
        _ => return refuse("its type is invalid"),
    };
    step.slots[2] = step.array(2, Type::U8, step.integer_at(0).max(0) as u64 * width)?;
    Ok(())
}

/// `strides` has the position of each axis's stride, which its order follows.
fn control_points(step: &mut Step, strides: &[usize]) -> Handled {
    /// The components of each target from `GL_MAP1_COLOR_4` or `GL_MAP2_COLOR_4` on.
    const COMPONENTS: [u64; 9] = [4, 1, 3, 1, 2, 3, 4, 3, 4];
    let components = COMPONENTS
        .get(step.word(Field::Target) as usize & 0xf)
        .unwrap_or(&4);
    let span = |stride: &usize| {
        step.integer_at(*stride).max(0) as u64 * (step.integer_at(stride + 1) - 1).max(0) as u64
    };
    let last = step.prototype.rules.len() - 1;
    let needed = components + strides.iter().map(span).sum::<u64>();
    step.slots[last] = step.array(last, step.prototype.command.parameters[last].base, needed)?;
    Ok(())
}

/// The driver keeps this pointer, so the memory stays with the context and never shrinks.
fn result_buffer(step: &mut Step, which: usize) -> Handled {
    let words = step.amount(Field::Size).unwrap_or(0);
    if words > MAX_RESULT_WORDS {
        return refuse(format!("its size is past the limit of {MAX_RESULT_WORDS}"));
    }
    if step.context.driver.bound(constant::RENDER_MODE) != constant::RENDER {
        return refuse("the previous buffer is in use");
    }
    let buffers = &mut step.context.result_buffers[which];
    // An outgrown one is kept too, in case the driver refuses this call.
    if buffers
        .last()
        .is_none_or(|last| last.len() < words as usize)
    {
        buffers.push(vec![0; (words as usize).next_power_of_two()]);
    }
    let address = buffers
        .last_mut()
        .map_or(0, |last| last.as_mut_ptr() as u64);
    step.set(Field::Buffer, address);
    Ok(())
}
