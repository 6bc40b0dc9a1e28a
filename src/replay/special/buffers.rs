//! Buffer contents: uploads, read-backs, and mappings that the tracer's `memcpy` calls write to.

#![allow(unsafe_code)]

use super::Special;
use crate::gl::constant;
use crate::replay::arguments::Pointer;
use crate::replay::context::{CommonState, Mapping, Owner};
use crate::replay::warning::{Handled, refuse, require};
use crate::replay::{Field, Operation, Step};
use crate::trace::Call;

pub(super) fn find(stem: &str) -> Option<Special> {
    Some(match stem.replace("Named", "").as_str() {
        "glBufferData" | "glBufferStorage" => Special {
            after: Some(note_size),
            ..Special::claiming("data", allocate)
        },
        "glBufferSubData" => Special::claiming("data", upload),
        "glGetBufferSubData" => Special::claiming("data", |step| {
            step.bytes = step.amount(Field::Size).unwrap_or(0);
            step.output_data(step.bytes)
        }),
        "glMapBuffer" | "glMapBufferRange" => Special::after(map),
        "glUnmapBuffer" => Special::before(unmap),
        _ => return None,
    })
}

fn binding(target: u32) -> Option<u32> {
    Some(match target {
        glow::ARRAY_BUFFER => glow::ARRAY_BUFFER_BINDING,
        glow::ELEMENT_ARRAY_BUFFER => glow::ELEMENT_ARRAY_BUFFER_BINDING,
        glow::PIXEL_PACK_BUFFER => glow::PIXEL_PACK_BUFFER_BINDING,
        glow::PIXEL_UNPACK_BUFFER => glow::PIXEL_UNPACK_BUFFER_BINDING,
        glow::UNIFORM_BUFFER => glow::UNIFORM_BUFFER_BINDING,
        glow::TRANSFORM_FEEDBACK_BUFFER => glow::TRANSFORM_FEEDBACK_BUFFER_BINDING,
        glow::DRAW_INDIRECT_BUFFER => glow::DRAW_INDIRECT_BUFFER_BINDING,
        glow::DISPATCH_INDIRECT_BUFFER => glow::DISPATCH_INDIRECT_BUFFER_BINDING,
        glow::ATOMIC_COUNTER_BUFFER => glow::ATOMIC_COUNTER_BUFFER_BINDING,
        glow::SHADER_STORAGE_BUFFER => glow::SHADER_STORAGE_BUFFER_BINDING,
        glow::QUERY_BUFFER => glow::QUERY_BUFFER_BINDING,
        glow::PARAMETER_BUFFER => glow::PARAMETER_BUFFER_BINDING,
        glow::COPY_READ_BUFFER | glow::COPY_WRITE_BUFFER | glow::TEXTURE_BUFFER => target,
        _ => return None,
    })
}

fn owner(step: &Step) -> Owner {
    let buffer = match step.position(Field::Buffer) {
        Some(position) => step.word_at(position),
        None => binding(step.word(Field::Target))
            .map_or(0, |binding| step.context.driver.bound(binding)),
    };
    (step.context.share_group(), buffer)
}

fn live_size(step: &Step, buffer: u32) -> u64 {
    let size: u32 = match step.position(Field::Buffer) {
        Some(_) => step
            .context
            .driver
            .get("glGetNamedBufferParameteriv", &[buffer, glow::BUFFER_SIZE]),
        None => step.context.driver.get(
            "glGetBufferParameteriv",
            &[step.word(Field::Target), glow::BUFFER_SIZE],
        ),
    };
    size.into()
}

fn note_size(step: &mut Step) -> Handled {
    let buffer = owner(step).1;
    let mut size = step.amount(Field::Size).unwrap_or(0);
    // A threaded driver may yet refuse the call, and only too large a size can do harm.
    if !step.context.errors.is_prompt
        && size > step.context.group.borrow().buffer_sizes.get(buffer.into())
    {
        size = live_size(step, buffer);
    }
    step.context
        .group
        .borrow_mut()
        .buffer_sizes
        .set(buffer.into(), size);
    Ok(())
}

fn upload(step: &mut Step) -> Handled {
    step.bytes = step.amount(Field::Size).unwrap_or(0);
    step.set(
        Field::Data,
        step.memory(step.recorded(Field::Data), step.bytes)?,
    );
    Ok(())
}

/// New storage also ends a mapping.
fn allocate(step: &mut Step) -> Handled {
    if step.word(Field::Target) == constant::EXTERNAL_VIRTUAL_MEMORY_BUFFER_AMD {
        return refuse("the driver would keep using the recorded process's memory");
    }
    match Pointer::from(step.recorded(Field::Data)) {
        Pointer::Number(0) => step.operation = Operation::State,
        _ => upload(step)?,
    }
    unmap(step)
}

fn unmap(step: &mut Step) -> Handled {
    let mut mappings = step.context.process.mappings.borrow_mut();
    if !mappings.is_empty() {
        let (group, buffer) = owner(step);
        mappings.remove(group, Some(buffer));
    }
    Ok(())
}

fn map(step: &mut Step) -> Handled {
    let owner = owner(step);
    let access = step.word(Field::Access);
    let (length, writable) = match step.amount(Field::Length) {
        Some(length) => (length, access & glow::MAP_WRITE_BIT != 0),
        None => (live_size(step, owner.1), access != glow::READ_ONLY),
    };
    if writable && step.result != 0 && owner.1 != 0 {
        let mapping = Mapping {
            memory: step.result as *mut u8,
            length,
            owner,
        };
        step.context
            .process
            .mappings
            .borrow_mut()
            .add(step.call.result().bits(), mapping);
    }
    Ok(())
}

/// Replays `memcpy(dest, src, n)`, where `dest` is an address within a recorded mapping.
pub(in crate::replay) fn copy_to_mapping(process: &CommonState, call: Call) -> Handled {
    let address = call.argument(0).bits();
    let length = call.argument(2).bits();
    if length == 0 {
        return Ok(());
    }
    let bytes = call.argument(1).bytes().unwrap_or_default();
    require("bytes", bytes.len(), length)?;
    process
        .mappings
        .borrow_mut()
        .write(address, &bytes[..length as usize])
}
