//! Draws: indices and indirect commands, and the range of each client array that they read.

use super::Special;
use super::vertex_arrays::outside_primitive;
use crate::gl::{Command, Driver, Type};
use crate::replay::arguments::{Pointer, unrecorded};
use crate::replay::vertex_arrays::{POSITION, slots};
use crate::replay::warning::{Handled, refuse, require};
use crate::replay::{Field, Operation, Step};
use crate::trace::Value;

/// The first and the last vertex that a draw reads, or `None` if it reads none.
type Range = Option<(i64, i64)>;

pub(super) fn find(command: &Command, operation: Operation) -> Option<Special> {
    let stem = command.stem();
    if stem == "glArrayElement" {
        return Some(Special::before(array_element));
    }
    if operation != Operation::Draw {
        return None;
    }
    let (claims, before): (_, fn(&mut Step) -> Handled) = match stem {
        _ if stem.contains("MeshTasks") => return None,
        _ if stem.contains("Indirect") => ("indirect", indirect),
        _ if stem.starts_with("glMultiMode") => ("mode indices", multi_mode),
        _ if stem.starts_with("glMultiDraw") => ("indices", multiple),
        _ if stem.starts_with("glDrawArrays") => ("", arrays),
        _ if stem.contains("Elements") => ("indices", elements),
        _ if stem.contains("TransformFeedback") => ("", |step| check(step, unknown_range)),
        _ => return None,
    };
    Some(Special {
        restore: Some(resume_arrays),
        ..Special::claiming(claims, before)
    })
}

fn unknown_range(step: &mut Step) -> Handled<Range> {
    if step
        .context
        .arrays
        .current(&step.context.driver)
        .client_mask()
        == 0
    {
        return Ok(None);
    }
    refuse("it draws from client arrays, and how much of them is known only to the GPU")
}

/// Checks the enabled client arrays against the range, which is worked out only if there are any.
#[inline]
fn check(step: &mut Step, range: impl Fn(&mut Step) -> Handled<Range>) -> Handled {
    outside_primitive(step)?;
    if step.context.list.is_some() || step.context.selects {
        check_buffers(step, &range)?;
    }
    let context = &mut *step.context;
    if context.arrays.current(&context.driver).client_mask() == 0 {
        return Ok(());
    }
    if let Ok(0) = check_clients(step, &range) {
        step.reads_client_arrays = true;
        return Ok(());
    }
    // Only the driver's own word is enough to refuse or alter a draw.
    step.context.arrays.mark_stale();
    let empty = check_clients(step, &range)?;
    if empty >> POSITION & 1 != 0 && step.context.program_in_use() == 0 {
        return refuse("its vertex array is enabled, and the trace has no data for it");
    }
    // Programs leave arrays enabled that no shader reads, but a driver may still fetch from them.
    let context = &mut *step.context;
    context.arrays.switch(&context.driver, empty, false);
    context.arrays.suspended = empty;
    Ok(())
}

/// For a display list, selection and `glArrayElement`, a driver reads even buffers with the CPU,
/// unchecked.
#[cold]
fn check_buffers(step: &mut Step, range: &impl Fn(&mut Step) -> Handled<Range>) -> Handled {
    let mask = step
        .context
        .arrays
        .current(&step.context.driver)
        .buffer_mask();
    let Some((first, last)) = (if mask == 0 { None } else { range(step)? }) else {
        return Ok(());
    };
    let array = step.context.arrays.current(&step.context.driver);
    let group = step.context.group.borrow();
    for (buffer, layout) in slots(mask).filter_map(|slot| array.client(slot).in_buffer) {
        let needed = if first < 0 { u64::MAX } else { last as u64 + 1 };
        require(
            "elements of a buffer",
            layout.elements(group.buffer_sizes.get(buffer.into())) as usize,
            needed,
        )?;
    }
    Ok(())
}

/// Gives the mask of the enabled arrays that have no data at all.
fn check_clients(step: &mut Step, range: &impl Fn(&mut Step) -> Handled<Range>) -> Handled<u64> {
    let array = step.context.arrays.current(&step.context.driver);
    let mask = array.client_mask();
    let empty = slots(mask)
        .filter(|slot| array.client(*slot).elements.is_none())
        .map(|slot| 1 << slot)
        .sum();
    if mask == empty {
        return Ok(empty);
    }
    let Some((first, last)) = range(step)? else {
        return Ok(empty);
    };
    if first < 0 {
        return refuse(format!("it reads vertex {first} of a client array"));
    }
    let instances = step
        .amount(Field::Instances)
        .filter(|_| step.stem().contains("Instanced"))
        .unwrap_or(1);
    let base_instance = step.amount(Field::BaseInstance).unwrap_or(0);
    let array = step.context.arrays.current(&step.context.driver);
    for slot in slots(mask & !empty) {
        let client = array.client(slot);
        let needed = match client.divisor {
            0 => last as u64 + 1,
            divisor => base_instance + instances.div_ceil(divisor.into()),
        };
        require(
            "elements of a client array",
            client.elements.unwrap_or(0) as usize,
            needed,
        )?;
    }
    Ok(empty)
}

fn resume_arrays(step: &mut Step) {
    let context = &mut *step.context;
    let suspended = std::mem::take(&mut context.arrays.suspended);
    if suspended != 0 {
        context.arrays.switch(&context.driver, suspended, true);
    }
}

fn run(first: i64, count: i64) -> Range {
    (count > 0).then_some((first, first + count - 1))
}

fn union(one: Range, other: Range) -> Range {
    let both = one
        .zip(other)
        .map(|(one, other)| (one.0.min(other.0), one.1.max(other.1)));
    both.or(one).or(other)
}

fn arrays(step: &mut Step) -> Handled {
    check(step, |step| Ok(run(step.integer_at(1), step.integer_at(2))))
}

/// This comes between `glBegin` and `glEnd`, where the driver can be asked nothing.
fn array_element(step: &mut Step) -> Handled {
    let range = |step: &mut Step| Ok(run(step.integer_at(0), 1));
    check_buffers(step, &range)?;
    match check_clients(step, &range)? {
        0 => Ok(()),
        _ => refuse("it reads a client array that the tracer did not record"),
    }
}

fn index_bytes(step: &Step) -> Handled<u64> {
    match step.word(Field::Type) {
        glow::UNSIGNED_BYTE => Ok(1),
        glow::UNSIGNED_SHORT => Ok(2),
        glow::UNSIGNED_INT => Ok(4),
        _ => refuse("its type of index is invalid"),
    }
}

/// Checks that `length` bytes of indices are where the pointer says.
fn indices<'a>(step: &mut Step, value: Value<'a>, length: u64) -> Handled<Pointer<'a>> {
    let context = &mut *step.context;
    let buffered = context.arrays.current(&context.driver).has_element_buffer;
    match Pointer::from(value) {
        Pointer::Number(address) if !buffered && length > 0 => unrecorded(address),
        Pointer::Memory(_) if buffered => {
            refuse("it has indices of its own, and a buffer is bound")
        }
        Pointer::Memory(bytes) => require("bytes of indices", bytes.len(), length)
            .map(|()| Pointer::Memory(&bytes[..length as usize])),
        offset => Ok(offset),
    }
}

fn restart_index(driver: &Driver, width: u64) -> Option<u32> {
    let capabilities = &driver.capabilities;
    if capabilities.since((4, 3), (3, 0)) && driver.is_enabled(glow::PRIMITIVE_RESTART_FIXED_INDEX)
    {
        return Some(u32::MAX >> (32 - 8 * width));
    }
    let enabled = capabilities.desktop((3, 1)) && driver.is_enabled(glow::PRIMITIVE_RESTART);
    enabled.then(|| driver.bound(glow::PRIMITIVE_RESTART_INDEX))
}

fn bounds<const WIDTH: usize>(bytes: &[u8], except: Option<u32>) -> (u32, u32) {
    let indices = bytes.as_chunks::<WIDTH>().0.iter().map(|index| {
        let mut word = [0; 4];
        word[..WIDTH].copy_from_slice(index);
        u32::from_le_bytes(word)
    });
    let widen = |(least, most): (u32, u32), index: u32| (least.min(index), most.max(index));
    match except {
        None => indices.fold((u32::MAX, 0), widen),
        Some(except) => indices
            .filter(|index| *index != except)
            .fold((u32::MAX, 0), widen),
    }
}

fn index_range(step: &Step, indices: &Pointer, length: u64, base: i64) -> Handled<Range> {
    let width = index_bytes(step)?;
    let driver = &step.context.driver;
    let read;
    let bytes = match *indices {
        _ if length == 0 => return Ok(None),
        Pointer::Memory(bytes) => bytes,
        Pointer::Number(offset) => {
            read = step
                .context
                .unchecked(|driver| driver.read_buffer(glow::ELEMENT_ARRAY_BUFFER, offset, length));
            read.as_deref().map_or_else(
                || refuse("it draws from client arrays, and its indices cannot be read"),
                Ok,
            )?
        }
    };
    let scan = match width {
        1 => bounds::<1>,
        2 => bounds::<2>,
        _ => bounds::<4>,
    };
    let (mut least, mut most) = scan(bytes, None);
    if step.context.arrays.may_restart
        && let Some(restart) =
            restart_index(driver, width).filter(|restart| *restart == most || *restart == least)
    {
        (least, most) = scan(bytes, Some(restart));
    }
    Ok((least <= most).then_some((base + i64::from(least), base + i64::from(most))))
}

fn elements(step: &mut Step) -> Handled {
    let length = step.amount(Field::Count).unwrap_or(0) * index_bytes(step)?;
    let indices = indices(step, step.recorded(Field::Data), length)?;
    let position = step.position(Field::Data).unwrap_or_default();
    step.slots[position] = match indices {
        Pointer::Memory(bytes) => step.scratch.copy(position, bytes),
        Pointer::Number(offset) => offset,
    };
    check(step, |step| {
        let base = step.integer(Field::BaseVertex).unwrap_or(0);
        let range = index_range(step, &indices, length, base)?;
        // A driver may upload all of the stated range, and the tracer keeps only what is used.
        if let Some((first, last)) = range {
            step.set(Field::First, (first - base) as u64);
            step.set(Field::End, (last - base) as u64);
        }
        Ok(range)
    })
}

fn multiple(step: &mut Step) -> Handled {
    let draws = step.amount(Field::Draws).unwrap_or(0) as usize;
    let integers = |field| -> Vec<i64> {
        step.recorded(field)
            .elements()
            .map(|value| (value.bits() as i32).into())
            .collect()
    };
    let counts = integers(Field::Count);
    let firsts = integers(Field::First);
    let bases = integers(Field::BaseVertex);
    require("counts", counts.len(), draws as u64)?;
    let Some(position) = step.position(Field::Data) else {
        require("first vertices", firsts.len(), draws as u64)?;
        return check(step, |_| {
            Ok((0..draws)
                .map(|draw| run(firsts[draw], counts[draw]))
                .fold(None, union))
        });
    };
    let width = index_bytes(step)?;
    let lists = step.recorded(Field::Data).elements();
    require("lists of indices", lists.len(), draws as u64)?;
    let mut pointers = Vec::with_capacity(draws);
    for (list, count) in lists.zip(&counts[..draws]) {
        let length = *count.max(&0) as u64 * width;
        pointers.push((indices(step, list, length)?, length));
    }
    // Drivers merge lists that lie a whole number of indices apart, so they go into one block.
    let mut block = Vec::new();
    let mut addresses = Vec::with_capacity(draws);
    for (pointer, _) in &pointers {
        addresses.push(match pointer {
            Pointer::Number(offset) => *offset as usize,
            Pointer::Memory(bytes) => {
                block.extend_from_slice(bytes);
                block.len() - bytes.len()
            }
        });
    }
    let spare = step.prototype.rules.len();
    let start = if block.is_empty() {
        0
    } else {
        step.scratch.copy(spare, &block) as usize
    };
    step.slots[position] = step.scratch.fill(
        position,
        addresses.iter().map(|address| start.wrapping_add(*address)),
    );
    check(step, |step| {
        let mut ranges = pointers.iter().enumerate();
        ranges.try_fold(None, |all, (draw, (pointer, length))| {
            Ok(union(
                all,
                index_range(
                    step,
                    pointer,
                    *length,
                    bases.get(draw).copied().unwrap_or(0),
                )?,
            ))
        })
    })
}

/// IBM's draws take a mode for each, at a stride in bytes.
fn multi_mode(step: &mut Step) -> Handled {
    let draws = step.amount(Field::Draws).unwrap_or(0);
    let stride = step.integer_at(step.prototype.rules.len() - 1);
    if stride < 0 {
        return refuse("its stride is negative");
    }
    step.slots[0] = step.array(
        0,
        Type::U32,
        (draws.saturating_sub(1) * stride as u64).div_ceil(4) + 1,
    )?;
    multiple(step)
}

fn indirect(step: &mut Step) -> Handled {
    let value = step.recorded(Field::Data);
    let address = match Pointer::from(value) {
        Pointer::Number(offset)
            if step
                .context
                .driver
                .bound(glow::DRAW_INDIRECT_BUFFER_BINDING)
                != 0 =>
        {
            offset
        }
        _ => {
            let command = if step.position(Field::Type).is_some() {
                20
            } else {
                16
            };
            let stride = step
                .amount(Field::Stride)
                .filter(|stride| *stride > 0)
                .unwrap_or(command);
            let draws = step.amount(Field::Draws).unwrap_or(1);
            step.memory(
                value,
                draws
                    .saturating_sub(1)
                    .saturating_mul(stride)
                    .saturating_add(command),
            )?
        }
    };
    step.set(Field::Data, address);
    let context = &mut *step.context;
    if !context.arrays.current(&context.driver).has_element_buffer
        && step.position(Field::Type).is_some()
    {
        return refuse("no element buffer is bound");
    }
    check(step, unknown_range)
}
