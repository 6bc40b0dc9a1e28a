//! Aligned memory for each parameter of a call, good until the next call.

use super::rule::MOST_BY_NAME;
use crate::gl::{MAX_PARAMETERS, Type};
use crate::trace::{Value, Values};

#[derive(Default)]
pub(super) struct Scratch {
    memory: [Vec<u64>; MAX_PARAMETERS],
    pub texts: Vec<u8>,
}

impl Scratch {
    /// At least `length` bytes, and never fewer than an enum can ask for. They hold old data.
    #[inline]
    pub fn room(&mut self, position: usize, length: usize) -> &mut [u8] {
        let memory = &mut self.memory[position];
        let words = length.div_ceil(8).max(MOST_BY_NAME);
        if memory.len() < words {
            // Fresh zeroed pages cost nothing until they are written.
            *memory = vec![0; words.next_power_of_two()];
        }
        bytemuck::cast_slice_mut(&mut memory[..words])
    }

    #[inline]
    pub fn copy(&mut self, position: usize, bytes: &[u8]) -> u64 {
        let room = self.room(position, bytes.len() + 1);
        room[..bytes.len()].copy_from_slice(bytes);
        room[bytes.len()] = 0;
        room.as_mut_ptr() as u64
    }

    #[inline]
    pub fn fill<T: bytemuck::Pod>(
        &mut self,
        position: usize,
        values: impl ExactSizeIterator<Item = T>,
    ) -> u64 {
        let room = self.room(position, values.len() * size_of::<T>());
        let elements: &mut [T] = bytemuck::cast_slice_mut(room);
        elements
            .iter_mut()
            .zip(values)
            .for_each(|(element, value)| *element = value);
        room.as_mut_ptr() as u64
    }

    /// The address of recorded numbers as a C array.
    #[inline]
    pub fn numbers(&mut self, position: usize, base: Type, elements: Values) -> u64 {
        match (base, base.size()) {
            (Type::F32, _) => self.fill(position, elements.map(Value::float)),
            (Type::F64, _) => self.fill(position, elements.map(Value::double)),
            (_, 1) => self.fill(position, elements.map(|value| value.bits() as u8)),
            (_, 2) => self.fill(position, elements.map(|value| value.bits() as u16)),
            (_, 4) => self.fill(position, elements.map(|value| value.bits() as u32)),
            _ => self.fill(position, elements.map(Value::bits)),
        }
    }

    /// The first `count` elements that were put at a position.
    pub fn elements<T: bytemuck::Pod>(&mut self, position: usize, count: usize) -> &mut [T] {
        &mut bytemuck::cast_slice_mut(&mut self.memory[position])[..count]
    }
}
