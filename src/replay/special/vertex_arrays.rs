//! Follows which vertex arrays are enabled and where their data is, and owns the client arrays.
//!
//! The common commands update this copy directly. The rest only mark it stale, and it is read from
//! the driver again before the next draw.

use std::mem;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Special;
use crate::gl::{Class, Command, Driver};
use crate::replay::arguments::{Pointer, unrecorded};
use crate::replay::warning::{Handled, refuse};
use crate::replay::{Field, Step};

/// A place in the masks: the generic attributes, then [`FIXED`], then the texture coordinates.
type Slot = u32;

const GENERIC_SLOTS: Slot = 32;
pub(super) const POSITION: Slot = GENERIC_SLOTS;
const TEXTURE_COORDINATES: Slot = GENERIC_SLOTS + FIXED.len() as Slot - 1;
const TEXTURE_UNITS: u32 = 8;

/// The fixed-function arrays: pointer command, client state, buffer binding, implied size.
const FIXED: [(&str, u32, u32, u64); 9] = [
    ("glVertexPointer", 0x8074, 0x8896, 0),
    ("glNormalPointer", 0x8075, 0x8897, 3),
    ("glColorPointer", 0x8076, 0x8898, 0),
    ("glIndexPointer", 0x8077, 0x8899, 1),
    ("glEdgeFlagPointer", 0x8079, 0x889b, 1),
    ("glSecondaryColorPointer", 0x845e, 0x889c, 0),
    ("glFogCoordPointer", 0x8457, 0x889d, 1),
    ("glPointSizePointer", 0x8b9c, 0x8b9f, 1),
    ("glTexCoordPointer", 0x8078, 0x889a, 0),
];

/// An array in our memory.
#[derive(Clone, Default)]
pub(super) struct ClientArray {
    /// Shared with the attribute stack. It never shrinks, so a pointer that the driver has kept
    /// after refusing a newer one stays good.
    memory: Rc<Vec<u64>>,
    outgrown: Vec<Rc<Vec<u64>>>,
    /// How many elements the trace has given, or `None` if it has given no data at all.
    pub elements: Option<u64>,
    pub divisor: u32,
    /// Where it is instead, if a pointer command has put it in a buffer.
    pub in_buffer: Option<(u32, Layout)>,
}

#[derive(Clone, Copy)]
pub(super) struct Layout {
    offset: u64,
    stride: u64,
    element: u64,
}

impl Layout {
    /// How many whole elements there are in this many bytes.
    pub fn elements(self, bytes: u64) -> u64 {
        bytes.checked_sub(self.offset.saturating_add(self.element)).map_or(0, |rest| rest / self.stride + 1)
    }
}

#[derive(Clone, Default)]
pub(super) struct VertexArray {
    enabled: u64,
    /// The slots whose data is in a buffer.
    buffered: u64,
    stale: bool,
    pub has_element_buffer: bool,
    clients: Vec<ClientArray>,
}

#[derive(Clone, Default)]
struct Bindings {
    name: u32,
    array: VertexArray,
    array_buffer: u32,
    texture_unit: u32,
    last_pointed: Slot,
}

#[derive(Default)]
pub(in crate::replay) struct VertexArrays {
    bound: Bindings,
    /// By live name.
    unbound: FxHashMap<u32, VertexArray>,
    /// What `glPushClientAttrib` has saved, where its mask had the vertex arrays.
    stack: Vec<Option<Bindings>>,
    /// The slots that are disabled for the length of one draw.
    pub(super) suspended: u64,
    /// Whether any kind of primitive restart has ever been enabled.
    pub(super) may_restart: bool,
}

/// The positions of the bits that are set.
pub(super) fn slots(mut mask: u64) -> impl Iterator<Item = Slot> {
    std::iter::from_fn(move || {
        let slot = (mask != 0).then(|| mask.trailing_zeros());
        mask &= mask.wrapping_sub(1);
        slot
    })
}

impl VertexArray {
    /// The enabled slots that are not in a buffer.
    #[inline]
    pub fn client_mask(&self) -> u64 {
        self.enabled & !self.buffered
    }

    pub fn buffer_mask(&self) -> u64 {
        self.enabled & self.buffered
    }

    #[inline]
    pub fn client(&mut self, slot: Slot) -> &mut ClientArray {
        if self.clients.len() <= slot as usize {
            self.clients.resize_with(slot as usize + 1, ClientArray::default);
        }
        &mut self.clients[slot as usize]
    }
}

impl ClientArray {
    /// Keeps a copy of `bytes`, and gives its address.
    fn store(&mut self, bytes: &[u8]) -> u64 {
        let words = bytes.len().div_ceil(8) + 4;
        if self.memory.len() < words || Rc::strong_count(&self.memory) > 1 {
            let old = mem::replace(&mut self.memory, Rc::new(vec![0; words.next_power_of_two()]));
            if old.len() < words {
                self.outgrown.push(old);
            }
        }
        let memory: &mut [u8] = bytemuck::cast_slice_mut(Rc::make_mut(&mut self.memory).as_mut_slice());
        memory[..bytes.len()].copy_from_slice(bytes);
        memory.as_ptr() as u64
    }
}

fn set_bit(mask: &mut u64, slot: Slot, on: bool) {
    *mask = *mask & !(1 << slot) | u64::from(on) << slot;
}

impl VertexArrays {
    /// The vertex array object in use.
    #[inline]
    pub(super) fn current(&mut self, driver: &Driver) -> &mut VertexArray {
        if self.bound.array.stale {
            self.reread(driver);
        }
        &mut self.bound.array
    }

    pub(super) fn mark_stale(&mut self) {
        self.bound.array.stale = true;
    }

    /// A deleted buffer is unbound from everything, which turns offsets into addresses.
    pub fn reread_binding(&mut self, driver: &Driver) {
        self.bound.array_buffer = driver.bound(glow::ARRAY_BUFFER_BINDING);
        self.mark_stale();
    }

    pub fn delete(&mut self, name: u32) {
        if name == self.bound.name {
            self.bind(0);
        }
        self.unbound.remove(&name);
    }

    fn bind(&mut self, name: u32) {
        if name != self.bound.name {
            let array = self.unbound.remove(&name).unwrap_or_default();
            let old = mem::replace(&mut self.bound.array, array);
            self.unbound.insert(mem::replace(&mut self.bound.name, name), old);
        }
    }

    #[cold]
    fn reread(&mut self, driver: &Driver) {
        let capabilities = &driver.capabilities;
        let (es, fixed) = (capabilities.is_es(), capabilities.has_fixed_function());
        let generic = if es && fixed { 0 } else { driver.bound(glow::MAX_VERTEX_ATTRIBS).min(GENERIC_SLOTS) };
        let units = if fixed { driver.bound(0x84e2).min(TEXTURE_UNITS) } else { 0 };
        let exists = |slot: &Slot| match slot.checked_sub(POSITION) {
            None => *slot < generic,
            Some(0..=2) => fixed,
            Some(3..=6) => fixed && !es,
            Some(7) => fixed && es,
            Some(_) => slot - TEXTURE_COORDINATES < units,
        };
        let (mut enabled, mut buffered) = (0, 0);
        for slot in (0..TEXTURE_COORDINATES + TEXTURE_UNITS).filter(exists) {
            let attribute = |name| driver.get::<u32>("glGetVertexAttribiv", &[slot, name]);
            let fixed =
                self.with_fixed(driver, slot, |state, binding| (driver.is_enabled(state), driver.bound(binding)));
            let (on, buffer) = fixed.unwrap_or_else(|| {
                (attribute(glow::VERTEX_ATTRIB_ARRAY_ENABLED) != 0, attribute(glow::VERTEX_ATTRIB_ARRAY_BUFFER_BINDING))
            });
            set_bit(&mut enabled, slot, on);
            set_bit(&mut buffered, slot, buffer != 0);
            if let Some(client) = self.bound.array.clients.get_mut(slot as usize) {
                client.in_buffer.take_if(|known| known.0 != buffer);
            }
            if fixed.is_none() && on && buffer == 0 && capabilities.since((3, 3), (3, 0)) {
                self.bound.array.client(slot).divisor = attribute(glow::VERTEX_ATTRIB_ARRAY_DIVISOR);
            }
        }
        let array = &mut self.bound.array;
        for slot in slots(buffered).take_while(|slot| (*slot as usize) < array.clients.len()).collect::<Vec<_>>() {
            array.client(slot).elements = None;
        }
        (array.enabled, array.buffered, array.stale) = (enabled, buffered, false);
        array.has_element_buffer = driver.bound(glow::ELEMENT_ARRAY_BUFFER_BINDING) != 0;
    }

    /// Gives `body` the client state and the binding of a fixed-function slot, on the slot's unit.
    fn with_fixed<T>(&self, driver: &Driver, slot: Slot, body: impl FnOnce(u32, u32) -> T) -> Option<T> {
        let (_, state, binding, _) = FIXED[(slot.checked_sub(POSITION)? as usize).min(FIXED.len() - 1)];
        let Some(unit) = slot.checked_sub(TEXTURE_COORDINATES) else {
            return Some(body(state, binding));
        };
        driver.set("glClientActiveTexture", &[glow::TEXTURE0 + unit]);
        let result = body(state, binding);
        driver.set("glClientActiveTexture", &[glow::TEXTURE0 + self.bound.texture_unit]);
        Some(result)
    }

    /// Enables or disables slots in the driver alone.
    pub(super) fn switch(&self, driver: &Driver, mask: u64, on: bool) {
        let (fixed, generic) = match on {
            true => ("glEnableClientState", "glEnableVertexAttribArray"),
            false => ("glDisableClientState", "glDisableVertexAttribArray"),
        };
        for slot in slots(mask) {
            if self.with_fixed(driver, slot, |state, _| driver.set(fixed, &[state])).is_none() {
                driver.set(generic, &[slot]);
            }
        }
    }

    /// The slot of a row of [`FIXED`].
    fn fixed_slot(&self, row: usize) -> Slot {
        let slot = POSITION + row as Slot;
        slot + if slot == TEXTURE_COORDINATES { self.bound.texture_unit } else { 0 }
    }

    pub(super) fn set_client_state(&mut self, state: u32, on: bool) {
        if let Some(row) = FIXED.iter().position(|row| row.1 == state) {
            let slot = self.fixed_slot(row);
            set_bit(&mut self.bound.array.enabled, slot, on);
        }
    }
}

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
            pointer(step, TEXTURE_COORDINATES + in_range(unit, TEXTURE_UNITS)?, 0)
        }),
        "glInterleavedArrays" => pointing(interleave),
        _ if stem.starts_with("glGet") || stem.starts_with("glIs") => return None,
        _ => return find_binding(command),
    })
}

/// A pointer that the driver refuses leaves it with the one before, of which nothing is known any more.
fn pointing(handler: fn(&mut Step) -> Handled) -> Special {
    let failed = |step: &mut Step| {
        let bindings = &mut step.context.arrays.bound;
        let client = bindings.array.client(bindings.last_pointed);
        client.elements = Some(0);
        client.in_buffer.iter_mut().for_each(|(_, layout)| layout.offset = u64::MAX);
        bindings.array.stale = true;
    };
    Special { failed: Some(failed), ..Special::claiming("pointer", handler) }
}

fn find_binding(command: &Command) -> Option<Special> {
    let names_array = command
        .parameters
        .first()
        .is_some_and(|first| first.name == "vaobj" || first.class == Some(Class::VertexArray));
    Some(match command.stem() {
        "glEnableVertexAttribArray" => {
            following!(|arrays, index| set_bit(&mut arrays.bound.array.enabled, index % GENERIC_SLOTS, true))
        }
        "glDisableVertexAttribArray" => {
            following!(|arrays, index| set_bit(&mut arrays.bound.array.enabled, index % GENERIC_SLOTS, false))
        }
        "glClientActiveTexture" => following!(|arrays, unit| arrays.bound.texture_unit = unit % TEXTURE_UNITS),
        "glBindVertexArray" => following!(|arrays, name| arrays.bind(name)),
        "glBindBuffer" => Special {
            failed: Some(|step| step.context.arrays.reread_binding(&step.context.driver)),
            ..Special::after(bind_buffer)
        },
        "glVertexAttribDivisor" => Special::after(|step| {
            let (index, divisor) = (step.word_at(0), step.word_at(1));
            step.context.arrays.bound.array.client(index % GENERIC_SLOTS).divisor = divisor;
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

fn bind_buffer(step: &mut Step) -> Handled {
    let (target, buffer) = (step.word_at(0), step.word_at(1));
    let bindings = &mut step.context.arrays.bound;
    match target {
        glow::ARRAY_BUFFER => bindings.array_buffer = buffer,
        glow::ELEMENT_ARRAY_BUFFER => bindings.array.has_element_buffer = buffer != 0,
        _ => {}
    }
    Ok(())
}

fn reset(step: &mut Step) -> Handled {
    const CLIENT_ACTIVE_TEXTURE: u32 = 0x84e1;
    let (arrays, driver) = (&mut step.context.arrays, &step.context.driver);
    arrays.bound.texture_unit = driver.bound(CLIENT_ACTIVE_TEXTURE) % TEXTURE_UNITS;
    arrays.reread_binding(driver);
    Ok(())
}

/// Between `glBegin` and `glEnd` the driver ignores the call, and cannot be asked what it did.
pub(super) fn outside_primitive(step: &Step) -> Handled {
    if step.context.in_primitive { refuse("it comes between glBegin and glEnd") } else { Ok(()) }
}

fn in_range(index: u32, count: u32) -> Handled<u32> {
    if index < count { Ok(index) } else { refuse(format!("there is no vertex array {index}")) }
}

fn fixed_pointer<const ROW: usize>(step: &mut Step) -> Handled {
    pointer(step, step.context.arrays.fixed_slot(ROW), FIXED[ROW].3)
}

fn pointer(step: &mut Step, slot: Slot, implied_size: u64) -> Handled {
    const HALF_FLOAT_OES: u32 = 0x8d61;
    const INT64: u32 = 0x140e;
    const UNSIGNED_INT64: u32 = 0x140f;
    const UNSIGNED_INT_10_10_10_2_OES: u32 = 0x8df6;
    const INT_10_10_10_2_OES: u32 = 0x8df7;
    let size = step.amount(Field::Size).unwrap_or(implied_size);
    let components = if size == u64::from(glow::BGRA) { 4 } else { size };
    let kind = step.word(Field::Type);
    let element = match kind {
        0 | glow::BYTE | glow::UNSIGNED_BYTE => components,
        glow::SHORT | glow::UNSIGNED_SHORT | glow::HALF_FLOAT | HALF_FLOAT_OES => 2 * components,
        glow::INT | glow::UNSIGNED_INT | glow::FLOAT | glow::FIXED => 4 * components,
        glow::INT_2_10_10_10_REV | glow::UNSIGNED_INT_2_10_10_10_REV | glow::UNSIGNED_INT_10F_11F_11F_REV => 4,
        UNSIGNED_INT_10_10_10_2_OES | INT_10_10_10_2_OES => 4,
        glow::DOUBLE | INT64 | UNSIGNED_INT64 => 8 * components,
        // A threaded driver would refuse it too late for us to know which array it still has.
        _ => return refuse("its type is invalid"),
    };
    if kind == HALF_FLOAT_OES && !step.context.driver.capabilities.is_es() {
        step.set(Field::Type, glow::HALF_FLOAT.into());
    }
    point(step, slot, element)
}

/// Points a slot at the call's data, whose elements are `element` bytes long.
fn point(step: &mut Step, slot: Slot, element: u64) -> Handled {
    outside_primitive(step)?;
    let stride = step.amount(Field::Stride).filter(|stride| *stride > 0).unwrap_or(element.max(1));
    let data = Pointer::from(step.recorded(Field::Data));
    let bindings = &mut step.context.arrays.bound;
    let buffered = bindings.array_buffer != 0;
    let (address, elements) = match data {
        Pointer::Number(offset) if buffered || offset == 0 => (offset, None),
        Pointer::Number(address) => {
            // The draws that follow must not pass for right with the previous array.
            bindings.array.client(slot).elements = Some(0);
            set_bit(&mut bindings.array.buffered, slot, false);
            return unrecorded(address);
        }
        Pointer::Memory(_) if buffered => return refuse("it has data of its own, and a buffer is bound"),
        Pointer::Memory(bytes) => {
            let elements = Layout { offset: 0, stride, element }.elements(bytes.len() as u64);
            (bindings.array.client(slot).store(bytes), Some(elements))
        }
    };
    let in_buffer = buffered.then_some((bindings.array_buffer, Layout { offset: address, stride, element }));
    let client = bindings.array.client(slot);
    (client.elements, client.in_buffer, bindings.last_pointed) = (elements, in_buffer, slot);
    set_bit(&mut bindings.array.buffered, slot, buffered);
    step.set(Field::Data, address);
    Ok(())
}

fn interleave(step: &mut Step) -> Handled {
    /// The size of a vertex in each format from `GL_V2F` on.
    const VERTEX_BYTES: [u64; 14] = [8, 12, 12, 16, 24, 24, 40, 20, 32, 24, 32, 32, 48, 60];
    const V2F: u32 = 0x2a20;
    let format = step.word(Field::Format).wrapping_sub(V2F) as usize;
    let Some(element) = VERTEX_BYTES.get(format) else {
        return refuse("its format is unknown");
    };
    point(step, POSITION, *element)?;
    let arrays = &mut step.context.arrays;
    let shared = ClientArray { outgrown: Vec::new(), ..arrays.bound.array.client(POSITION).clone() };
    // Normals, colours and texture coordinates, each with a bit for the formats that have them.
    for (row, formats) in [(1, 0b11_1000_0110_0000), (2, 0b11_0110_0101_1100), (8, 0b11_1111_1000_0000)] {
        if formats >> format & 1 != 0 {
            let slot = arrays.fixed_slot(row);
            *arrays.bound.array.client(slot) = shared.clone();
        }
    }
    arrays.mark_stale();
    Ok(())
}
