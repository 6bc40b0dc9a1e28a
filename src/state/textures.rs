//! The images of textures and renderbuffers, and which textures a draw samples.

use std::hash::{BuildHasher, RandomState};

use super::actions::TextureAction;
use super::effect::Effect;
use super::object::Image;
use super::set::FIXED_TARGETS;
use super::{Access, Key, Kind, ObjectId, Part, Space, State};
use crate::gl::constant;
use crate::gl::{Class, Field, Size};
use crate::trace::Call;

/// A texture as a draw samples it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Sampled {
    pub unit: u16,
    pub target: u32,
    pub texture: ObjectId,
    /// Those of the unit's sampler object, if it has one.
    pub min_filter: u32,
    pub compares: bool,
}

/// The number of a cube map's face.
pub(super) fn face(target: u32) -> Option<u32> {
    Some(target.wrapping_sub(glow::TEXTURE_CUBE_MAP_POSITIVE_X)).filter(|face| *face < 6)
}

fn is_proxy(target: u32) -> bool {
    [
        glow::PROXY_TEXTURE_1D,
        glow::PROXY_TEXTURE_2D,
        glow::PROXY_TEXTURE_3D,
        glow::PROXY_TEXTURE_CUBE_MAP,
        glow::PROXY_TEXTURE_RECTANGLE,
        glow::PROXY_TEXTURE_1D_ARRAY,
        glow::PROXY_TEXTURE_2D_ARRAY,
        glow::PROXY_TEXTURE_CUBE_MAP_ARRAY,
        glow::PROXY_TEXTURE_2D_MULTISAMPLE,
        glow::PROXY_TEXTURE_2D_MULTISAMPLE_ARRAY,
    ]
    .contains(&target)
}

fn image(call: Call, effect: &Effect) -> Image {
    let side = |field| {
        effect
            .word(call, field)
            .map_or(1, |side| i64::from(side as i32))
    };
    let internal_format = effect.word(call, Field::InternalFormat).unwrap_or(0);
    let is_depth = matches!(
        internal_format,
        glow::DEPTH_COMPONENT | glow::DEPTH_COMPONENT16..=glow::DEPTH_COMPONENT32
    );
    let format = effect.word(call, Field::Format).unwrap_or(if is_depth {
        glow::DEPTH_COMPONENT
    } else {
        glow::RGBA
    });
    Image {
        size: Size::new(side(Field::Width), side(Field::Height)),
        depth: side(Field::Depth).max(0) as u32,
        samples: effect.argument(call, "samples").unwrap_or(0) as u32,
        internal_format,
        transfer: [
            format,
            effect
                .word(call, Field::Type)
                .unwrap_or(glow::UNSIGNED_BYTE),
        ],
        compressed_bytes: effect
            .value(call, Field::ImageSize)
            .map(|bytes| bytes.bits()),
    }
}

/// Stands for the part of a level that a call writes. Only a write to the very same part replaces
/// it.
fn region(call: Call, effect: &Effect) -> u64 {
    static HASHER: std::sync::LazyLock<RandomState> = std::sync::LazyLock::new(RandomState::new);
    const PLACE: [&str; 13] = [
        "target",
        "xoffset",
        "yoffset",
        "zoffset",
        "width",
        "height",
        "depth",
        "dstX",
        "dstY",
        "dstZ",
        "srcWidth",
        "srcHeight",
        "srcDepth",
    ];
    HASHER.hash_one(PLACE.map(|name| effect.argument(call, name)))
}

impl State {
    /// The texture that a command names, or else the one on its unit.
    pub(super) fn texture_operand(&mut self, call: Call, effect: &Effect) -> Option<ObjectId> {
        let target = effect
            .word(call, Field::Target)
            .map(|target| face(target).map_or(target, |_| glow::TEXTURE_CUBE_MAP));
        if target.is_some_and(is_proxy) {
            return None;
        }
        let texture = match effect.value(call, Field::Texture) {
            Some(name) => self.named(Space::Gl(Class::Texture), name.bits()),
            None => {
                let unit = self.active_unit(call, effect);
                self.selected(Part::TextureBinding.at(target?).on(unit))
            }
        };
        let texture =
            texture.or_else(|| self.named(Space::Gl(Class::Texture), default_name(target?)))?;
        target.inspect(|target| self.note_bound(texture, *target));
        Some(texture)
    }

    pub(super) fn texture_call(
        &mut self,
        call: Call,
        effect: &Effect,
        action: TextureAction,
    ) -> Kind {
        let object = match action {
            TextureAction::BindMany => return self.bind_many(call, effect),
            TextureAction::CopyImage => return self.copy_image(call, effect),
            TextureAction::Renderbuffer => match effect.named.first() {
                Some((position, class)) => {
                    self.named(Space::Gl(*class), call.argument(*position).bits())
                }
                None => self.selected(Part::RenderbufferBinding.key()),
            },
            _ => self.texture_operand(call, effect),
        };
        let Some(object) = object else {
            return Kind::Nothing;
        };
        let level = effect.word(call, Field::Level).unwrap_or(0);
        match action {
            TextureAction::Read => {
                self.accesses.push(Access::Uses(object));
                return self.pack_pixels();
            }
            TextureAction::Mipmap => {
                self.accesses.extend([
                    Access::Uses(object),
                    Access::Paints(object.cell(Part::Mipmaps.key()), true),
                ]);
                self.generate_levels(object);
            }
            TextureAction::Write => {
                self.take_pixels(call, effect, object);
                self.write_region(object, level, region(call, effect));
            }
            _ => {
                self.take_pixels(call, effect, object);
                self.allocate(
                    call,
                    effect,
                    object,
                    level,
                    action == TextureAction::Allocate(true),
                );
            }
        }
        Kind::Builds
    }

    fn generate_levels(&mut self, texture: ObjectId) {
        let last = self
            .number(texture.cell(Part::Parameter.at(glow::TEXTURE_MAX_LEVEL)))
            .unwrap_or(u64::MAX);
        let storage = &mut self.object_mut(texture).storage;
        storage.has_mipmaps = true;
        storage.generated_levels = last.min(u32::BITS.into()) as u32 + 1;
    }

    /// Reads what an image's pixels come from.
    fn take_pixels(&mut self, call: Call, effect: &Effect, texture: ObjectId) {
        // Levels may be made as the pixels arrive.
        let generates = texture.cell(Part::Parameter.at(constant::GENERATE_MIPMAP));
        self.accesses.push(Access::Needs(generates));
        if self.number(generates).is_some_and(|on| on != 0) {
            self.generate_levels(texture);
        }
        if effect.stem().starts_with("Copy") {
            self.use_pixel_modes();
            self.use_framebuffer(glow::READ_FRAMEBUFFER, None);
        } else if let Some(data) = effect.value(call, Field::Data) {
            self.use_pixel_modes();
            let buffer = self.selected_buffer(glow::PIXEL_UNPACK_BUFFER);
            self.accesses.extend(buffer.map(Access::Uses));
            let has_pixels = buffer.is_some() || data.bytes().is_some();
            self.object_mut(texture).storage.is_loaded |=
                has_pixels && !effect.stem().starts_with("Clear");
        }
    }

    fn use_pixel_modes(&mut self) {
        let context = self.context().object;
        let keys = self.objects[context.0 as usize].numbers.keys();
        let modes = keys.filter(|key| matches!(key.part, Part::PixelStore | Part::PixelTransfer));
        self.accesses
            .extend(modes.map(|key| Access::Needs(context.cell(*key))));
    }

    fn write_region(&mut self, object: ObjectId, level: u32, region: u64) {
        let storage = &self.objects[object.0 as usize].storage;
        let levels = storage
            .images
            .keys()
            .filter(|image| image.0 == level || image.0 == 0);
        self.accesses.extend(
            levels.map(|(level, target)| Access::Needs(object.cell(storage_key(*level, *target)))),
        );
        self.accesses
            .extend((level > 0).then_some(Access::Needs(object.cell(Part::Mipmaps.key()))));
        self.accesses.push(Access::Sets(
            object.cell(Part::Region.at(level).and(region)),
            0,
        ));
    }

    fn allocate(
        &mut self,
        call: Call,
        effect: &Effect,
        object: ObjectId,
        level: u32,
        is_fixed: bool,
    ) {
        let target = effect
            .word(call, Field::Target)
            .or(self.object(object).target)
            .unwrap_or(0);
        if face(target).is_none() {
            let parts = [Part::Region, Part::Color, Part::Depth, Part::Stencil];
            self.accesses
                .extend(parts.map(|part| Access::Resets(object, part, Some(level))));
        }
        self.accesses
            .push(Access::Sets(object.cell(storage_key(level, target)), 0));
        let levels = effect.word(call, Field::Levels).unwrap_or(1);
        let storage = &mut self.object_mut(object).storage;
        storage.images.insert((level, target), image(call, effect));
        storage.fixed_levels = is_fixed.then_some(levels);
        storage.has_mipmaps |= level > 0 || levels > 1;
        storage.call = storage.call.or((level == 0).then_some(call.no()));
    }

    fn copy_image(&mut self, call: Call, effect: &Effect) -> Kind {
        let [source, destination] =
            [["srcName", "srcTarget"], ["dstName", "dstTarget"]].map(|[name, target]| {
                let class = Class::of_kind(effect.argument(call, target)? as u32)?;
                self.named(Space::Gl(class), effect.argument(call, name)?)
            });
        self.accesses.extend(source.map(Access::Uses));
        if let Some(destination) = destination {
            // It must be complete.
            self.accesses.push(Access::Needs(
                destination.cell(Part::Parameter.at(glow::TEXTURE_MIN_FILTER)),
            ));
            self.write_region(
                destination,
                effect.argument(call, "dstLevel").unwrap_or(0) as u32,
                region(call, effect),
            );
        }
        Kind::Builds
    }

    /// What the current context has on a unit for a target.
    pub fn sampled(&self, unit: u16, target: u32) -> Option<Sampled> {
        let bound = self.linked(self.own(Part::TextureBinding.at(target).on(unit)));
        let texture =
            bound.or_else(|| self.find(Space::Gl(Class::Texture), default_name(target)))?;
        let settings = self
            .linked(self.own(Part::SamplerBinding.at(unit.into())))
            .unwrap_or(texture);
        let parameter = |name| {
            self.number(settings.cell(Part::Parameter.at(name)))
                .map(|value| value as u32)
        };
        let has_levels = !matches!(target, glow::TEXTURE_RECTANGLE) || settings != texture;
        let initial = if has_levels {
            glow::NEAREST_MIPMAP_LINEAR
        } else {
            glow::LINEAR
        };
        Some(Sampled {
            unit,
            target,
            texture,
            min_filter: parameter(glow::TEXTURE_MIN_FILTER).unwrap_or(initial),
            compares: parameter(glow::TEXTURE_COMPARE_MODE).is_some_and(|mode| mode != glow::NONE),
        })
    }

    /// The units and targets that a draw without a fragment shader samples, in the order of the
    /// units.
    pub fn fixed_samplers(&self) -> Vec<(u16, u32)> {
        if self.is_enabled(constant::FRAGMENT_PROGRAM_ARB) {
            let program =
                self.linked(self.own(Part::AssemblyBinding.at(constant::FRAGMENT_PROGRAM_ARB)));
            let program = program.or_else(|| {
                self.find(
                    Space::AssemblyProgram,
                    default_name(constant::FRAGMENT_PROGRAM_ARB),
                )
            });
            return program.map_or_else(Vec::new, |program| self.object(program).samples.to_vec());
        }
        let numbers = self.object(self.context().object).numbers.iter();
        let enabled = numbers.filter(|(key, on)| key.part == Part::Enable && **on != 0);
        let mut targets: Vec<_> = enabled
            .filter_map(|(key, _)| {
                Some((
                    key.unit,
                    FIXED_TARGETS
                        .iter()
                        .position(|target| *target == key.first)?,
                ))
            })
            .collect();
        targets.sort_unstable();
        targets.dedup_by_key(|target| target.0);
        targets
            .into_iter()
            .map(|(unit, target)| (unit, FIXED_TARGETS[target]))
            .collect()
    }
}

fn storage_key(level: u32, target: u32) -> Key {
    Part::Storage.at(level).and(target.into())
}

/// Each target has an object 0 of its own, which gets a name that no trace can have.
pub(super) fn default_name(target: u32) -> u64 {
    u64::from(target) << 32
}
