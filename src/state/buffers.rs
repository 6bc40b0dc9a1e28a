//! The data of buffers, and their mappings.

use super::actions::BufferAction;
use super::effect::Effect;
use super::object::Mapping;
use super::{Access, Cell, Key, Kind, ObjectId, Part, Space, State};
use crate::gl::{Class, Field};
use crate::trace::Call;

/// Only a write to the very same range replaces another.
fn range(buffer: ObjectId, part: Part, offset: u64, length: u64) -> Cell {
    buffer.cell(Key {
        unit: (length >> 32) as u16,
        ..part.at(length as u32).and(offset)
    })
}

impl State {
    pub(super) fn selected_buffer(&mut self, target: u32) -> Option<ObjectId> {
        let mut binding = self.own(Part::BufferBinding.at(target));
        if target == glow::ELEMENT_ARRAY_BUFFER {
            binding.object = self
                .selected(Part::VertexArrayBinding.key())
                .unwrap_or(self.context().vertex_array);
        }
        self.accesses.push(Access::Selects(binding));
        self.linked(binding)
    }

    /// The buffer that an argument names, or that is bound to the target that it is.
    fn buffer_at(&mut self, call: Call, effect: &Effect, position: usize) -> Option<ObjectId> {
        let argument = call.argument(position).bits();
        match effect.stem().contains("Named") {
            true => self.named(Space::Gl(Class::Buffer), argument),
            false => self.selected_buffer(argument as u32),
        }
    }

    pub(super) fn buffer_call(
        &mut self,
        call: Call,
        effect: &Effect,
        action: BufferAction,
    ) -> Kind {
        let Some(buffer) = self.buffer_at(call, effect, usize::from(action == BufferAction::Copy))
        else {
            return Kind::Nothing;
        };
        let storage = buffer.cell(Part::Storage.key());
        let mapping = buffer.cell(Part::Mapping.key());
        let offset = effect
            .argument(call, "offset")
            .or(effect.argument(call, "writeOffset"))
            .unwrap_or(0);
        let length = effect
            .value(call, Field::Size)
            .or(effect.value(call, Field::Length));
        let length = length.map_or(self.object(buffer).storage.bytes, |length| length.bits());
        if action != BufferAction::Allocate {
            self.accesses.push(Access::Needs(storage));
        }
        match action {
            BufferAction::Allocate => {
                self.end_mapping(buffer);
                self.drop_contents(buffer);
                self.accesses
                    .extend([Access::Drops(mapping), Access::Sets(storage, 0)]);
                let storage = &mut self.object_mut(buffer).storage;
                storage.bytes = length;
                storage.usage = call.argument(3).bits() as u32;
                storage.fixed_levels = effect.stem().ends_with("Storage").then_some(1);
            }
            BufferAction::Write | BufferAction::Copy => {
                let source = (action == BufferAction::Copy)
                    .then(|| self.buffer_at(call, effect, 0))
                    .flatten();
                self.accesses.extend(source.map(Access::Uses));
                self.accesses
                    .push(Access::Sets(range(buffer, Part::Region, offset, length), 0));
            }
            BufferAction::Map => {
                let access = match effect.word(call, Field::Access).unwrap_or(0) {
                    glow::READ_ONLY => glow::MAP_READ_BIT,
                    glow::WRITE_ONLY => glow::MAP_WRITE_BIT,
                    glow::READ_WRITE => glow::MAP_READ_BIT | glow::MAP_WRITE_BIT,
                    bits => bits,
                };
                self.end_mapping(buffer);
                let address = call.result().bits();
                self.object_mut(buffer).storage.mapping = Some(Mapping {
                    address,
                    offset,
                    length,
                    access,
                });
                self.mappings.insert(address, buffer);
                self.accesses.push(Access::Sets(mapping, 0));
            }
            BufferAction::Flush => {
                let start = self
                    .object(buffer)
                    .storage
                    .mapping
                    .map_or(0, |mapping| mapping.offset);
                let flushed = range(buffer, Part::Flush, start.wrapping_add(offset), length);
                self.accesses
                    .extend([Access::Needs(mapping), Access::Sets(flushed, 0)]);
            }
            BufferAction::Unmap => {
                self.end_mapping(buffer);
                self.accesses.push(Access::Ends(mapping));
            }
            BufferAction::Read => {
                self.accesses.push(Access::Uses(buffer));
                return Kind::Nothing;
            }
        }
        Kind::Builds
    }

    fn drop_contents(&mut self, buffer: ObjectId) {
        self.accesses.extend(
            [Part::Region, Part::Flush, Part::Color].map(|part| Access::Resets(buffer, part, None)),
        );
    }

    pub(super) fn end_mapping(&mut self, buffer: ObjectId) {
        if let Some(mapping) = self.object_mut(buffer).storage.mapping.take()
            && self.mappings.get(&mapping.address) == Some(&buffer)
        {
            self.mappings.remove(&mapping.address);
        }
    }

    /// The tracer's `memcpy(dest, src, n)`.
    pub(super) fn copy_to_mapping(&mut self, call: Call) -> Kind {
        let address = call.argument(0).bits();
        let length = call.argument(2).bits();
        let found = self
            .mappings
            .range(..=address)
            .next_back()
            .map(|(_, buffer)| *buffer);
        let Some((buffer, mapping)) =
            found.and_then(|buffer| Some((buffer, self.object(buffer).storage.mapping?)))
        else {
            return Kind::Nothing;
        };
        let written = range(
            buffer,
            Part::Region,
            mapping.offset.wrapping_add(address - mapping.address),
            length,
        );
        self.accesses.extend([
            Access::Needs(buffer.cell(Part::Mapping.key())),
            Access::Sets(written, 0),
        ]);
        Kind::Builds
    }
}
