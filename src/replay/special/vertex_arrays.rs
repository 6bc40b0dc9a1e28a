//! The commands that point, enable, bind and save vertex arrays.

use super::Special;
use crate::gl::constant;
use crate::gl::{Class, Command};
use crate::replay::arguments::{Pointer, unrecorded};
use crate::replay::context::NO_SUCH_OBJECT;
use crate::replay::vertex_arrays::{
    FIXED, GENERIC_SLOTS, Layout, POSITION, Slot, TEXTURE_COORDINATES, TEXTURE_UNITS, set_bit,
};
use crate::replay::warning::{Handled, refuse, trouble};
use crate::replay::{Field, Problem, Step};

/// A special case that follows a command by its first argument.
macro_rules! following {
    (|$arrays:ident, $first:ident| $body:expr) => {
        Special::after(|step| {
            let $first = step.word_at(0);
            let $arrays = &mut step.context.arrays;
            $body;
            Ok(())
        })
    };
}

pub(super) fn find(command: &Command) -> Option<Special> {
    const POINTERS: [fn(&mut Step) -> Handled; FIXED.len()] = [
        fixed_pointer::<0>,
        fixed_pointer::<1>,
        fixed_pointer::<2>,
        fixed_pointer::<3>,
        fixed_pointer::<4>,
        fixed_pointer::<5>,
        fixed_pointer::<6>,
        fixed_pointer::<7>,
        fixed_pointer::<8>,
    ];
    let stem = command.stem();
    if let Some(row) = FIXED.iter().position(|row| row.0 == stem) {
        return Some(pointing(POINTERS[row]));
    }
    Some(match stem {
        "glVertexAttribPointer" | "glVertexAttribIPointer" | "glVertexAttribLPointer" => {
            pointing(|step| pointer(step, in_range(step.word(Field::Index), GENERIC_SLOTS)?, 0))
        }
        "glMultiTexCoordPointer" => pointing(|step| {
            let unit = step.word(Field::Unit).wrapping_sub(glow::TEXTURE0);
            pointer(
                step,
                TEXTURE_COORDINATES + in_range(unit, TEXTURE_UNITS)?,
                0,
            )
        }),
        "glInterleavedArrays" => pointing(interleave),
        _ if stem.starts_with("glGet") || stem.starts_with("glIs") => return None,
        _ => return find_binding(command),
    })
}

/// A pointer that the driver refuses leaves it with the one before, of which nothing is known any
/// more.
fn pointing(handler: fn(&mut Step) -> Handled) -> Special {
    let failed = |step: &mut Step| {
        let bindings = &mut step.context.arrays.bound;
        let client = bindings.array.client(bindings.last_pointed);
        client.elements = Some(0);
        client
            .in_buffer
            .iter_mut()
            .for_each(|(_, layout)| layout.offset = u64::MAX);
        bindings.array.stale = true;
    };
    Special {
        failed: Some(failed),
        restore: Some(|step| step.context.kept_arrays.unbind(&step.context.driver)),
        ..Special::claiming("pointer", handler)
    }
}

fn find_binding(command: &Command) -> Option<Special> {
    let names_array = command
        .parameters
        .first()
        .is_some_and(|first| first.name == "vaobj" || first.class == Some(Class::VertexArray));
    Some(match command.stem() {
        "glEnableVertexAttribArray" => {
            following!(|arrays, index| set_bit(
                &mut arrays.bound.array.enabled,
                index % GENERIC_SLOTS,
                true
            ))
        }
        "glDisableVertexAttribArray" => {
            following!(|arrays, index| set_bit(
                &mut arrays.bound.array.enabled,
                index % GENERIC_SLOTS,
                false
            ))
        }
        "glClientActiveTexture" => {
            following!(|arrays, unit| arrays.bound.texture_unit = unit % TEXTURE_UNITS)
        }
        "glBindVertexArray" => Special {
            before: Some(|step| check_binding(step, 0)),
            ..following!(|arrays, name| arrays.bind(name))
        },
        "glBindBuffer" => Special {
            failed: Some(|step| step.context.arrays.reread_binding(&step.context.driver)),
            before: Some(|step| check_binding(step, 1)),
            ..Special::after(bind_buffer)
        },
        "glVertexAttribDivisor" => Special::after(|step| {
            let index = step.word_at(0);
            let divisor = step.word_at(1);
            step.context
                .arrays
                .bound
                .array
                .client(index % GENERIC_SLOTS)
                .divisor = divisor;
            Ok(())
        }),
        "glPushClientAttrib" | "glPushClientAttribDefault" => Special::after(|step| {
            const VERTEX_ARRAY_BIT: u32 = 2;
            let saves = step.word_at(0) & VERTEX_ARRAY_BIT != 0;
            let resets = step.stem().ends_with("Default");
            let arrays = &mut step.context.arrays;
            arrays.stack.push(saves.then(|| arrays.bound.clone()));
            if resets { reset(step) } else { Ok(()) }
        }),
        "glPopClientAttrib" => Special::after(|step| {
            let arrays = &mut step.context.arrays;
            if let Some(saved) = arrays.stack.pop().flatten() {
                arrays.bind(saved.name);
                arrays.bound = saved;
            }
            Ok(())
        }),
        "glClientAttribDefault" => Special::after(reset),
        // Engines do this for every draw, and a buffer cannot make a safe draw unsafe.
        "glBindVertexBuffer" => Special::after(|step| {
            let safe = step.word(Field::Buffer) != 0;
            let array = &mut step.context.arrays.bound.array;
            array.stale |= !safe || array.client_mask() != 0;
            Ok(())
        }),
        "glBindVertexBuffers"
        | "glVertexAttribBinding"
        | "glVertexBindingDivisor"
        | "glVertexAttribFormat"
        | "glEnableClientStatei"
        | "glDisableClientStatei"
        | "glEnableClientStateIndexed"
        | "glDisableClientStateIndexed" => {
            following!(|arrays, _first| arrays.mark_stale())
        }
        _ if names_array => following!(|arrays, name| match name == arrays.bound.name {
            true => arrays.mark_stale(),
            false => arrays.unbound.entry(name).or_default().stale = true,
        }),
        _ => return None,
    })
}

/// Mesa's thread answers queries as if every binding had been taken, so it must see none that it
/// would refuse.
fn check_binding(step: &Step, position: usize) -> Handled {
    outside_primitive(step)?;
    match step.slots[position] {
        NO_SUCH_OBJECT => trouble(
            Problem::GlError,
            "GL_INVALID_OPERATION: its object was never made, or has been deleted",
        ),
        _ => Ok(()),
    }
}

fn bind_buffer(step: &mut Step) -> Handled {
    let target = step.word_at(0);
    let buffer = step.word_at(1);
    let bindings = &mut step.context.arrays.bound;
    match target {
        glow::ARRAY_BUFFER => bindings.array_buffer = buffer,
        glow::ELEMENT_ARRAY_BUFFER => bindings.array.has_element_buffer = buffer != 0,
        _ => {}
    }
    Ok(())
}

fn reset(step: &mut Step) -> Handled {
    let arrays = &mut step.context.arrays;
    let driver = &step.context.driver;
    arrays.bound.texture_unit = driver.bound(constant::CLIENT_ACTIVE_TEXTURE) % TEXTURE_UNITS;
    arrays.reread_binding(driver);
    Ok(())
}

/// Between `glBegin` and `glEnd` the driver ignores the call, and cannot be asked what it did.
pub(super) fn outside_primitive(step: &Step) -> Handled {
    if step.context.in_primitive {
        refuse("it comes between glBegin and glEnd")
    } else {
        Ok(())
    }
}

fn in_range(index: u32, count: u32) -> Handled<u32> {
    if index < count {
        Ok(index)
    } else {
        refuse(format!("there is no vertex array {index}"))
    }
}

fn fixed_pointer<const ROW: usize>(step: &mut Step) -> Handled {
    pointer(step, step.context.arrays.fixed_slot(ROW), FIXED[ROW].3)
}

fn pointer(step: &mut Step, slot: Slot, implied_size: u64) -> Handled {
    let size = step.amount(Field::Size).unwrap_or(implied_size);
    let components = if size == u64::from(glow::BGRA) {
        4
    } else {
        size
    };
    let kind = step.word(Field::Type);
    let element = match kind {
        0 | glow::BYTE | glow::UNSIGNED_BYTE => components,
        glow::SHORT | glow::UNSIGNED_SHORT | glow::HALF_FLOAT | constant::HALF_FLOAT_OES => {
            2 * components
        }
        glow::INT | glow::UNSIGNED_INT | glow::FLOAT | glow::FIXED => 4 * components,
        glow::INT_2_10_10_10_REV
        | glow::UNSIGNED_INT_2_10_10_10_REV
        | glow::UNSIGNED_INT_10F_11F_11F_REV => 4,
        constant::UNSIGNED_INT_10_10_10_2_OES | constant::INT_10_10_10_2_OES => 4,
        glow::DOUBLE | constant::INT64_NV | constant::UNSIGNED_INT64_NV => 8 * components,
        // A threaded driver would refuse it too late for us to know which array it still has.
        _ => return refuse("its type is invalid"),
    };
    if kind == constant::HALF_FLOAT_OES && !step.context.driver.capabilities.is_es() {
        step.set(Field::Type, glow::HALF_FLOAT.into());
    }
    point(step, slot, element)
}

/// Points a slot at the call's data, whose elements are `element` bytes long.
fn point(step: &mut Step, slot: Slot, element: u64) -> Handled {
    outside_primitive(step)?;
    let stride = step
        .amount(Field::Stride)
        .filter(|stride| *stride > 0)
        .unwrap_or(element.max(1));
    let mut data = Pointer::from(step.recorded(Field::Data));
    let context = &mut *step.context;
    let bindings = &mut context.arrays.bound;
    let mut buffer = bindings.array_buffer;
    if let (Pointer::Memory(bytes), 0) = (&data, buffer)
        && let Some(kept) = context
            .kept_arrays
            .bind(&context.driver, step.call.no(), bytes)
    {
        buffer = kept;
        data = Pointer::Number(0);
    }
    let buffered = buffer != 0;
    let (address, elements) = match data {
        Pointer::Number(offset) if buffered || offset == 0 => (offset, None),
        Pointer::Number(address) => {
            // The draws that follow must not pass for right with the previous array.
            bindings.array.client(slot).elements = Some(0);
            set_bit(&mut bindings.array.buffered, slot, false);
            return unrecorded(address);
        }
        Pointer::Memory(_) if buffered => {
            return refuse("it has data of its own, and a buffer is bound");
        }
        Pointer::Memory(bytes) => {
            let elements = Layout {
                offset: 0,
                stride,
                element,
            }
            .elements(bytes.len() as u64);
            (bindings.array.client(slot).store(bytes), Some(elements))
        }
    };
    let in_buffer = buffered.then_some((
        buffer,
        Layout {
            offset: address,
            stride,
            element,
        },
    ));
    let client = bindings.array.client(slot);
    client.elements = elements;
    client.in_buffer = in_buffer;
    bindings.last_pointed = slot;
    set_bit(&mut bindings.array.buffered, slot, buffered);
    step.set(Field::Data, address);
    Ok(())
}

fn interleave(step: &mut Step) -> Handled {
    /// The size of a vertex in each format from `GL_V2F` on.
    const VERTEX_BYTES: [u64; 14] = [8, 12, 12, 16, 24, 24, 40, 20, 32, 24, 32, 32, 48, 60];
    let format = step.word(Field::Format).wrapping_sub(constant::V2F) as usize;
    let Some(element) = VERTEX_BYTES.get(format) else {
        return refuse("its format is unknown");
    };
    point(step, POSITION, *element)?;
    let arrays = &mut step.context.arrays;
    let shared = arrays.bound.array.client(POSITION).alias();
    // Normals, colours and texture coordinates, each with a bit for the formats that have them.
    for (row, formats) in [
        (1, 0b11_1000_0110_0000),
        (2, 0b11_0110_0101_1100),
        (8, 0b11_1111_1000_0000),
    ] {
        if formats >> format & 1 != 0 {
            let slot = arrays.fixed_slot(row);
            *arrays.bound.array.client(slot) = shared.clone();
        }
    }
    arrays.mark_stale();
    Ok(())
}
