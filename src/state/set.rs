//! Carries out a row of the table of settings.

use super::effect::{Effect, Setter, names_owner};
use super::object::Link;
use super::settings::{FIRST_WITHOUT_POINTER, Owner, TEXTURE_COORDINATES};
use super::{Access, Cell, Key, Kind, ObjectId, Part, Space, State};
use crate::gl::constant;
use crate::gl::{Class, Field, Size};
use crate::trace::{Call, Value};

/// From the one that fixed function prefers.
pub(super) const FIXED_TARGETS: [u32; 6] = [
    constant::TEXTURE_EXTERNAL_OES,
    glow::TEXTURE_CUBE_MAP,
    glow::TEXTURE_3D,
    glow::TEXTURE_RECTANGLE,
    glow::TEXTURE_2D,
    glow::TEXTURE_1D,
];

fn is_for_each_unit(capability: u32) -> bool {
    FIXED_TARGETS.contains(&capability)
        || matches!(
            capability,
            constant::TEXTURE_GEN_S..=constant::TEXTURE_GEN_Q | constant::TEXTURE_GEN_STR_OES
        )
}

/// Drivers take these in `glEnable` too.
fn is_client_array(capability: u32) -> bool {
    matches!(
        capability,
        glow::VERTEX_ARRAY
            ..=constant::EDGE_FLAG_ARRAY
                | constant::FOG_COORD_ARRAY
                | constant::SECONDARY_COLOR_ARRAY
    )
}

pub(super) fn unit_number(unit: u64) -> u16 {
    (unit as u32).wrapping_sub(glow::TEXTURE0) as u16
}

/// A box's far corner, if it starts at the origin or before.
fn covered(call: Call) -> Size {
    let [x, y, width, height] =
        [0, 1, 2, 3].map(|position| i64::from(call.argument(position).bits() as i32));
    if x <= 0 && y <= 0 {
        Size::new(x + width, y + height)
    } else {
        Size::default()
    }
}

pub(super) fn size_of_number(number: u64) -> Size {
    Size {
        width: (number >> 32) as u32,
        height: number as u32,
    }
}

/// The index of the colour attachment that each draw buffer goes to, a byte for each.
fn packed_draw_buffers(buffers: Value) -> u64 {
    let index = |buffer: Value| match buffer.bits() as u32 {
        glow::NONE => 0xff,
        buffer => buffer.saturating_sub(glow::COLOR_ATTACHMENT0) as u8,
    };
    let mut packed = [0xff; 8];
    let lone = (buffers.elements().len() == 0).then_some(buffers);
    packed
        .iter_mut()
        .zip(buffers.elements().chain(lone))
        .for_each(|(byte, buffer)| *byte = index(buffer));
    u64::from_le_bytes(packed)
}

impl State {
    pub(super) fn active_unit(&mut self, call: Call, effect: &Effect) -> u16 {
        let named = effect.value(call, Field::Unit).map(Value::bits);
        named
            .or_else(|| self.selected_number(Part::ActiveTexture.key()))
            .map_or(0, unit_number)
    }

    fn client_unit(&mut self) -> u16 {
        self.selected_number(Part::ClientActiveTexture.key())
            .map_or(0, unit_number)
    }

    /// How many pushes of the attribute stacks are open. A setting within those lasts only until
    /// their pops.
    pub(super) fn select_pushes(&mut self) -> u8 {
        let depths = [0, 1].map(|stack| self.context().attribute_stacks[stack].len());
        for (stack, depth) in depths
            .into_iter()
            .enumerate()
            .filter(|(_, depth)| *depth > 0)
        {
            self.accesses.push(Access::Selects(
                self.own(Part::AttributePush.at(stack as u32).and(depth as u64)),
            ));
        }
        (depths[0] + depths[1]) as u8
    }

    fn selected_vertex_array(&mut self) -> ObjectId {
        self.selected(Part::VertexArrayBinding.key())
            .unwrap_or(self.context().vertex_array)
    }

    pub(super) fn selected_framebuffer(&mut self, target: u32) -> ObjectId {
        let target = if target == glow::READ_FRAMEBUFFER {
            target
        } else {
            glow::DRAW_FRAMEBUFFER
        };
        self.selected(Part::FramebufferBinding.at(target))
            .unwrap_or(self.context().framebuffer)
    }

    fn owner(&mut self, call: Call, effect: &Effect, setter: &Setter) -> Option<ObjectId> {
        let owner = setter.setting.owner;
        if matches!(owner, Owner::Context | Owner::Unit) {
            return Some(self.context().object);
        }
        let named = effect.named.first().filter(|_| {
            effect
                .command()
                .is_some_and(|each| names_owner(each, setter.setting))
        });
        let named = named
            .map(|&(position, class)| self.named(Space::Gl(class), call.argument(position).bits()));
        match (owner, named) {
            (Owner::Texture, _) => self.texture_operand(call, effect),
            (Owner::VertexArray, Some(None)) => Some(self.context().vertex_array),
            (Owner::Framebuffer, Some(None)) => Some(self.context().framebuffer),
            (_, Some(named)) => named,
            (Owner::Raster, _) => Some(self.context().raster),
            (Owner::VertexArray, _) => Some(self.selected_vertex_array()),
            (Owner::Framebuffer, _) if setter.part == Part::ReadBuffer => {
                Some(self.selected_framebuffer(glow::READ_FRAMEBUFFER))
            }
            (Owner::Framebuffer, _) => {
                Some(self.selected_framebuffer(effect.word(call, Field::Target).unwrap_or(0)))
            }
            (Owner::AssemblyProgram, _) => {
                Some(self.assembly_program(call.argument(0).bits() as u32))
            }
            _ => self.selected(Part::ProgramBinding.key()).or_else(|| {
                let active = self
                    .selected(Part::PipelineBinding.key())?
                    .cell(Part::ActiveProgram.key());
                self.accesses.push(Access::Selects(active));
                self.linked(active)
            }),
        }
    }

    pub(super) fn set(&mut self, call: Call, effect: &Effect, setter: &Setter) -> Kind {
        let Some(object) = self.owner(call, effect, setter) else {
            return Kind::Nothing;
        };
        let key_at = |index: usize| {
            setter
                .keys
                .get(index)
                .map_or(0, |position| call.argument(*position).bits())
        };
        let key = Key {
            variant: setter.variant,
            ..setter.part.at(key_at(0) as u32).and(key_at(1))
        };
        let mut cell = object.cell(key);
        if setter.setting.owner == Owner::Unit {
            cell.key.unit = self.active_unit(call, effect);
        }
        if setter.setting.is_transformed {
            self.select_matrices();
        }
        let value = call.argument(setter.values.first().copied().unwrap_or(usize::MAX));
        let mut number = setter
            .enables
            .map_or_else(|| value.pointee().unwrap_or(value).bits(), u64::from);
        let mut link = None;
        if let Some(&(position, class)) = effect
            .named
            .iter()
            .find(|named| setter.values.contains(&named.0))
        {
            let name = call.argument(position).bits();
            link = self.named(Space::Gl(class), name).map(Link::to);
            if link.is_none() && name != 0 {
                return Kind::Nothing;
            }
        }
        let mut kind = Kind::Sets(setter.setting);
        let mut also = None;
        match setter.part {
            Part::Enable if is_client_array(key.first) => {
                cell = self
                    .selected_vertex_array()
                    .cell(Part::ArrayEnable.at(key.first));
            }
            Part::Enable if is_for_each_unit(key.first) && key.variant == 0 => {
                cell.key.unit = self.active_unit(call, effect)
            }
            // EXT_direct_state_access has the index stand for a unit here.
            Part::Enable if is_for_each_unit(key.first) => {
                cell.key = Part::Enable.at(key.first).on(key.second as u16)
            }
            Part::BufferBinding if setter.keys.is_empty() => {
                cell.key.first = glow::ELEMENT_ARRAY_BUFFER
            }
            Part::BufferBinding if key.first == glow::ELEMENT_ARRAY_BUFFER => {
                cell.object = self.selected_vertex_array()
            }
            Part::IndexedBuffer => {
                also = Some(self.own(Part::BufferBinding.at(key.first)));
                cell.object = self.holder_of_indexed(key.first);
            }
            Part::FramebufferBinding if key.first == glow::FRAMEBUFFER => {
                cell.key.first = glow::DRAW_FRAMEBUFFER;
                also = Some(self.own(Part::FramebufferBinding.at(glow::READ_FRAMEBUFFER)));
            }
            Part::AssemblyBinding => {
                link = self.named(Space::AssemblyProgram, number).map(Link::to)
            }
            Part::Pointer if key.variant < FIRST_WITHOUT_POINTER => {
                link = self
                    .selected(Part::BufferBinding.at(glow::ARRAY_BUFFER))
                    .map(Link::to);
                if key.variant == TEXTURE_COORDINATES {
                    cell.key.unit = self.client_unit();
                }
            }
            Part::Attachment => {
                link = link.map(|link| attachment(link, call, effect));
                if key.first == glow::DEPTH_STENCIL_ATTACHMENT {
                    cell.key.first = glow::DEPTH_ATTACHMENT;
                    also = Some(object.cell(Part::Attachment.at(glow::STENCIL_ATTACHMENT)));
                }
            }
            Part::DrawBuffers => {
                number =
                    packed_draw_buffers(call.argument(call.arguments().len().saturating_sub(1)))
            }
            Part::ColorMask => {
                number = setter
                    .values
                    .iter()
                    .all(|position| call.argument(*position).bits() != 0)
                    .into()
            }
            Part::Viewport | Part::Scissor => {
                // A replay sizes the window by these, if that is what is bound.
                let is_window =
                    self.selected_framebuffer(glow::DRAW_FRAMEBUFFER) == self.context().framebuffer;
                let size = covered(call);
                let grows = is_window
                    && setter.part == Part::Viewport
                    && key.variant == 0
                    && self.grow_window(size);
                number = u64::from(size.width) << 32 | u64::from(size.height);
                if grows || call.is_fake() {
                    kind = Kind::Window;
                }
            }
            Part::Uniform => {
                self.accesses
                    .push(Access::Needs(object.cell(Part::Build.key())));
                // An array's elements overlap the locations after it.
                if let Some(count) = effect.word(call, Field::Count).filter(|count| *count != 1) {
                    cell.key = Key {
                        variant: 1,
                        ..key.and(count.into())
                    };
                }
            }
            Part::RasterPosition => self.accesses.push(Access::Uses(self.context().object)),
            _ => {}
        }
        if cell.key.part == Part::ArrayEnable
            && (cell.key.variant, key.first) == (0, constant::TEXTURE_COORD_ARRAY)
        {
            cell.key.unit = self.client_unit();
        }
        if let Some(link) = link
            .filter(|_| setter.setting.owner != Owner::Framebuffer && setter.part != Part::Pointer)
        {
            self.note_bound(link.object, key.first);
        }
        let depth = if setter.setting.owner == Owner::Program {
            0
        } else {
            self.select_pushes()
        };
        [cell]
            .into_iter()
            .chain(also)
            .for_each(|cell| self.store(cell, number, link, depth));
        kind
    }

    /// The bindings for transform feedback are its object's.
    pub(super) fn holder_of_indexed(&mut self, target: u32) -> ObjectId {
        let feedback = (target == glow::TRANSFORM_FEEDBACK_BUFFER)
            .then(|| self.selected(Part::FeedbackBinding.key()));
        feedback.flatten().unwrap_or(self.context().object)
    }

    pub(super) fn store(&mut self, cell: Cell, number: u64, link: Option<Link>, depth: u8) {
        self.accesses.push(Access::Sets(cell, depth));
        let object = self.object_mut(cell.object);
        match link {
            Some(link) => _ = object.links.insert(cell.key, link),
            None if object.links.is_empty() => {}
            None => _ = object.links.remove(&cell.key),
        }
        if !matches!(
            cell.key.part,
            Part::Other(_) | Part::Uniform | Part::Pointer
        ) {
            object.numbers.insert(cell.key, number);
        }
    }

    /// Binds a run of units or indices, as the commands of `ARB_multi_bind` do.
    pub(super) fn bind_many(&mut self, call: Call, effect: &Effect) -> Kind {
        let Some(&(position, class)) = effect.named.last() else {
            return Kind::Nothing;
        };
        let names = call.argument(position);
        let stem = effect.stem();
        let first = effect
            .word(call, Field::First)
            .or(effect.word(call, Field::Unit))
            .unwrap_or(0);
        let count = effect
            .word(call, Field::Count)
            .unwrap_or(1)
            .min(u16::MAX.into());
        let target = effect.word(call, Field::Target).unwrap_or(0);
        let holder = match stem {
            "VertexArrayVertexBuffers" => {
                self.named(Space::Gl(Class::VertexArray), call.argument(0).bits())
            }
            "BindVertexBuffers" => Some(self.selected_vertex_array()),
            _ => None,
        };
        let holder = holder.unwrap_or_else(|| self.holder_of_indexed(target));
        let names = names
            .elements()
            .chain([names])
            .map(Value::bits)
            .chain(std::iter::repeat(0));
        for (index, name) in (first..first.saturating_add(count)).zip(names) {
            let link = self.named(Space::Gl(class), name).map(Link::to);
            let keys = match (stem, link) {
                ("BindTextures" | "BindTextureUnit", Some(link)) => {
                    vec![
                        Part::TextureBinding
                            .at(self.object(link.object).target.unwrap_or(0))
                            .on(index as u16),
                    ]
                }
                ("BindTextures" | "BindTextureUnit", None) => {
                    let is_on_unit =
                        |key: &Key| key.part == Part::TextureBinding && key.unit == index as u16;
                    self.object(holder)
                        .links
                        .keys()
                        .copied()
                        .filter(is_on_unit)
                        .collect()
                }
                ("BindSamplers", _) => vec![Part::SamplerBinding.at(index)],
                ("BindImageTextures", _) => vec![Part::ImageBinding.at(index)],
                ("BindBuffersBase" | "BindBuffersRange", _) => {
                    vec![Part::IndexedBuffer.at(target).and(index.into())]
                }
                _ => vec![Key {
                    variant: FIRST_WITHOUT_POINTER,
                    ..Part::Pointer.at(index)
                }],
            };
            keys.into_iter()
                .for_each(|key| self.store(holder.cell(key), name, link, 0));
        }
        Kind::Rearranges
    }
}

fn attachment(link: Link, call: Call, effect: &Effect) -> Link {
    let face = effect
        .argument(call, "textarget")
        .and_then(|target| super::textures::face(target as u32));
    let layer = effect
        .argument(call, "layer")
        .or(effect.argument(call, "zoffset"))
        .map(|layer| layer as u32);
    Link {
        level: effect.word(call, Field::Level).unwrap_or(0),
        layer: layer.or(face),
        ..link
    }
}
