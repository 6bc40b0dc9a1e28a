//! Follows which vertex arrays are enabled and where their data is, and owns the client arrays.
//!
//! The common commands update this copy directly. The rest only mark it stale, and it is read from
//! the driver again before the next draw.

use std::mem;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::gl::Driver;
use crate::gl::constant;

/// A place in the masks: the generic attributes, then [`FIXED`], then the texture coordinates.
pub type Slot = u32;

pub const GENERIC_SLOTS: Slot = 32;
pub const POSITION: Slot = GENERIC_SLOTS;
pub const TEXTURE_COORDINATES: Slot = GENERIC_SLOTS + FIXED.len() as Slot - 1;
pub const TEXTURE_UNITS: u32 = 8;

/// The fixed-function arrays: pointer command, client state, buffer binding, implied size.
pub const FIXED: [(&str, u32, u32, u64); 9] = [
    (
        "glVertexPointer",
        constant::VERTEX_ARRAY,
        constant::VERTEX_ARRAY_BUFFER_BINDING,
        0,
    ),
    (
        "glNormalPointer",
        constant::NORMAL_ARRAY,
        constant::NORMAL_ARRAY_BUFFER_BINDING,
        3,
    ),
    (
        "glColorPointer",
        constant::COLOR_ARRAY,
        constant::COLOR_ARRAY_BUFFER_BINDING,
        0,
    ),
    (
        "glIndexPointer",
        constant::INDEX_ARRAY,
        constant::INDEX_ARRAY_BUFFER_BINDING,
        1,
    ),
    (
        "glEdgeFlagPointer",
        constant::EDGE_FLAG_ARRAY,
        constant::EDGE_FLAG_ARRAY_BUFFER_BINDING,
        1,
    ),
    (
        "glSecondaryColorPointer",
        constant::SECONDARY_COLOR_ARRAY,
        constant::SECONDARY_COLOR_ARRAY_BUFFER_BINDING,
        0,
    ),
    (
        "glFogCoordPointer",
        constant::FOG_COORD_ARRAY,
        constant::FOG_COORD_ARRAY_BUFFER_BINDING,
        1,
    ),
    (
        "glPointSizePointer",
        constant::POINT_SIZE_ARRAY_OES,
        constant::POINT_SIZE_ARRAY_BUFFER_BINDING_OES,
        1,
    ),
    (
        "glTexCoordPointer",
        constant::TEXTURE_COORD_ARRAY,
        constant::TEXTURE_COORD_ARRAY_BUFFER_BINDING,
        0,
    ),
];

/// An array in our memory.
#[derive(Clone, Default)]
pub struct ClientArray {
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
pub struct Layout {
    pub offset: u64,
    pub stride: u64,
    pub element: u64,
}

impl Layout {
    /// How many whole elements there are in this many bytes.
    pub fn elements(self, bytes: u64) -> u64 {
        bytes
            .checked_sub(self.offset.saturating_add(self.element))
            .map_or(0, |rest| rest / self.stride + 1)
    }
}

#[derive(Clone, Default)]
pub struct VertexArray {
    pub enabled: u64,
    /// The slots whose data is in a buffer.
    pub buffered: u64,
    pub stale: bool,
    pub has_element_buffer: bool,
    clients: Vec<ClientArray>,
}

#[derive(Clone, Default)]
pub struct Bindings {
    pub name: u32,
    pub array: VertexArray,
    pub array_buffer: u32,
    pub texture_unit: u32,
    pub last_pointed: Slot,
}

#[derive(Default)]
pub struct VertexArrays {
    pub bound: Bindings,
    /// By live name.
    pub unbound: FxHashMap<u32, VertexArray>,
    /// What `glPushClientAttrib` has saved, where its mask had the vertex arrays.
    pub stack: Vec<Option<Bindings>>,
    /// The slots that are disabled for the length of one draw.
    pub suspended: u64,
    /// Whether any kind of primitive restart has ever been enabled.
    pub may_restart: bool,
}

/// The positions of the bits that are set.
pub fn slots(mut mask: u64) -> impl Iterator<Item = Slot> {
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
            self.clients
                .resize_with(slot as usize + 1, ClientArray::default);
        }
        &mut self.clients[slot as usize]
    }
}

impl ClientArray {
    /// Another array in the same memory.
    pub fn alias(&self) -> Self {
        Self {
            outgrown: Vec::new(),
            ..self.clone()
        }
    }

    /// Keeps a copy of `bytes`, and gives its address.
    pub fn store(&mut self, bytes: &[u8]) -> u64 {
        let words = bytes.len().div_ceil(8) + 4;
        if self.memory.len() < words || Rc::strong_count(&self.memory) > 1 {
            let old = mem::replace(
                &mut self.memory,
                Rc::new(vec![0; words.next_power_of_two()]),
            );
            if old.len() < words {
                self.outgrown.push(old);
            }
        }
        let memory: &mut [u8] =
            bytemuck::cast_slice_mut(Rc::make_mut(&mut self.memory).as_mut_slice());
        memory[..bytes.len()].copy_from_slice(bytes);
        memory.as_ptr() as u64
    }
}

pub fn set_bit(mask: &mut u64, slot: Slot, on: bool) {
    *mask = *mask & !(1 << slot) | u64::from(on) << slot;
}

impl VertexArrays {
    /// The vertex array object in use.
    #[inline]
    pub fn current(&mut self, driver: &Driver) -> &mut VertexArray {
        if self.bound.array.stale {
            self.reread(driver);
        }
        &mut self.bound.array
    }

    pub fn mark_stale(&mut self) {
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

    pub fn bind(&mut self, name: u32) {
        if name != self.bound.name {
            let array = self.unbound.remove(&name).unwrap_or_default();
            let old = mem::replace(&mut self.bound.array, array);
            self.unbound
                .insert(mem::replace(&mut self.bound.name, name), old);
        }
    }

    #[cold]
    fn reread(&mut self, driver: &Driver) {
        let capabilities = &driver.capabilities;
        let es = capabilities.is_es();
        let fixed = capabilities.has_fixed_function();
        let generic = if es && fixed {
            0
        } else {
            driver.bound(glow::MAX_VERTEX_ATTRIBS).min(GENERIC_SLOTS)
        };
        let units = if fixed {
            driver.bound(constant::MAX_TEXTURE_UNITS).min(TEXTURE_UNITS)
        } else {
            0
        };
        let exists = |slot: &Slot| match slot.checked_sub(POSITION) {
            None => *slot < generic,
            Some(0..=2) => fixed,
            Some(3..=6) => fixed && !es,
            Some(7) => fixed && es,
            Some(_) => slot - TEXTURE_COORDINATES < units,
        };
        let mut enabled = 0;
        let mut buffered = 0;
        for slot in (0..TEXTURE_COORDINATES + TEXTURE_UNITS).filter(exists) {
            let attribute = |name| driver.get::<u32>("glGetVertexAttribiv", &[slot, name]);
            let fixed = self.with_fixed(driver, slot, |state, binding| {
                (driver.is_enabled(state), driver.bound(binding))
            });
            let (on, buffer) = fixed.unwrap_or_else(|| {
                (
                    attribute(glow::VERTEX_ATTRIB_ARRAY_ENABLED) != 0,
                    attribute(glow::VERTEX_ATTRIB_ARRAY_BUFFER_BINDING),
                )
            });
            set_bit(&mut enabled, slot, on);
            set_bit(&mut buffered, slot, buffer != 0);
            if let Some(client) = self.bound.array.clients.get_mut(slot as usize) {
                client.in_buffer.take_if(|known| known.0 != buffer);
            }
            if fixed.is_none() && on && buffer == 0 && capabilities.since((3, 3), (3, 0)) {
                self.bound.array.client(slot).divisor =
                    attribute(glow::VERTEX_ATTRIB_ARRAY_DIVISOR);
            }
        }
        let array = &mut self.bound.array;
        for slot in slots(buffered)
            .take_while(|slot| (*slot as usize) < array.clients.len())
            .collect::<Vec<_>>()
        {
            array.client(slot).elements = None;
        }
        array.enabled = enabled;
        array.buffered = buffered;
        array.stale = false;
        array.has_element_buffer = driver.bound(glow::ELEMENT_ARRAY_BUFFER_BINDING) != 0;
    }

    /// Gives `body` the client state and the binding of a fixed-function slot, on the slot's unit.
    fn with_fixed<T>(
        &self,
        driver: &Driver,
        slot: Slot,
        body: impl FnOnce(u32, u32) -> T,
    ) -> Option<T> {
        let (_, state, binding, _) =
            FIXED[(slot.checked_sub(POSITION)? as usize).min(FIXED.len() - 1)];
        let Some(unit) = slot.checked_sub(TEXTURE_COORDINATES) else {
            return Some(body(state, binding));
        };
        driver.set("glClientActiveTexture", &[glow::TEXTURE0 + unit]);
        let result = body(state, binding);
        driver.set(
            "glClientActiveTexture",
            &[glow::TEXTURE0 + self.bound.texture_unit],
        );
        Some(result)
    }

    /// Enables or disables slots in the driver alone.
    pub fn switch(&self, driver: &Driver, mask: u64, on: bool) {
        let (fixed, generic) = match on {
            true => ("glEnableClientState", "glEnableVertexAttribArray"),
            false => ("glDisableClientState", "glDisableVertexAttribArray"),
        };
        for slot in slots(mask) {
            if self
                .with_fixed(driver, slot, |state, _| driver.set(fixed, &[state]))
                .is_none()
            {
                driver.set(generic, &[slot]);
            }
        }
    }

    /// The slot of a row of [`FIXED`].
    pub fn fixed_slot(&self, row: usize) -> Slot {
        let slot = POSITION + row as Slot;
        slot + if slot == TEXTURE_COORDINATES {
            self.bound.texture_unit
        } else {
            0
        }
    }

    pub fn set_client_state(&mut self, state: u32, on: bool) {
        if let Some(row) = FIXED.iter().position(|row| row.1 == state) {
            let slot = self.fixed_slot(row);
            set_bit(&mut self.bound.array.enabled, slot, on);
        }
    }
}

/// For trying what a program would gain by keeping its client arrays in buffers.
#[derive(Default)]
pub struct KeptArrays {
    /// The pointer calls whose data goes into a buffer at their first run, and is taken from there
    /// at later ones.
    pub calls: Option<Rc<FxHashSet<u64>>>,
    buffers: FxHashMap<u64, u32>,
    /// Whether one of those is bound for the call in progress.
    is_bound: bool,
}

impl KeptArrays {
    /// Binds the call's buffer, if it is to have one.
    #[inline]
    pub(super) fn bind(&mut self, driver: &Driver, call: u64, data: &[u8]) -> Option<u32> {
        self.calls.as_ref().filter(|calls| calls.contains(&call))?;
        let buffer = *self
            .buffers
            .entry(call)
            .or_insert_with(|| driver.create_vertex_buffer(data));
        driver.bind_array_buffer(buffer);
        self.is_bound = true;
        Some(buffer)
    }

    #[inline]
    pub(super) fn unbind(&mut self, driver: &Driver) {
        if mem::take(&mut self.is_bound) {
            driver.bind_array_buffer(0);
        }
    }
}
