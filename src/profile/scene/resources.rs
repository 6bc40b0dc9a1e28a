//! Follows which textures and buffers there are, which are bound, and when each was last drawn with.
//!
//! All names are the recorded ones. It does not follow the attribute stack or display lists.

use rustc_hash::FxHashMap;

use super::linker::Key;
use crate::gl::{Size, format_name};
use crate::profile::{Description, Event, Texture};
use crate::replay::{ContextId, Field, Operation, Step};

const UNITS: usize = 32;

#[derive(Default)]
pub struct Resources {
    textures: FxHashMap<Key, TextureState>,
    /// The frame in which each buffer was last drawn from.
    buffers: FxHashMap<Key, u64>,
    bindings: FxHashMap<ContextId, Bindings>,
    described: u32,
}

#[derive(Default)]
struct TextureState {
    /// Its place in the catalog, once it has storage.
    index: Option<u32>,
    texture: Texture,
    /// The default filter uses mipmaps.
    plain_filter: bool,
    used_in: Option<u64>,
}

#[derive(Default)]
struct Bindings {
    unit: usize,
    /// The latest texture on each unit, whatever its kind.
    textures: [u32; UNITS],
    /// For fixed function: a bit for each unit that has texturing on.
    enabled: u32,
    has_sampler: bool,
    /// By target.
    buffers: FxHashMap<u32, u32>,
    vertex_array: u32,
    /// The buffers that each vertex array reads, by the command and the index that named them.
    vertex_buffers: FxHashMap<u32, FxHashMap<(usize, u32), u32>>,
}

pub type Follower = fn(&mut Resources, &Step, &mut dyn FnMut(Event));

fn recorded(step: &Step, position: usize) -> u32 {
    step.call.argument(position).bits() as u32
}

impl Resources {
    pub fn follower(stem: &str) -> Option<Follower> {
        Some(match stem {
            "glActiveTexture" => |all, step, _| all.of(step).unit = recorded(step, 0) as usize % UNITS,
            "glBindTexture" => |all, step, _| {
                let bindings = all.of(step);
                bindings.textures[bindings.unit] = recorded(step, 1);
            },
            "glBindTextureUnit" | "glBindMultiTexture" => |all, step, _| {
                all.of(step).textures[recorded(step, 0) as usize % UNITS] = step.recorded(Field::Texture).bits() as u32;
            },
            "glBindTextures" => |all, step, _| {
                let names = step.call.argument(2).elements().map(|name| name.bits() as u32).chain(std::iter::repeat(0));
                let units =
                    all.of(step).textures.iter_mut().skip(recorded(step, 0) as usize).take(recorded(step, 1) as usize);
                units.zip(names).for_each(|(unit, name)| *unit = name);
            },
            "glBindSampler" => |all, step, _| {
                if recorded(step, 0) == 0 {
                    all.of(step).has_sampler = recorded(step, 1) != 0;
                }
            },
            "glEnable" | "glDisable" => |all, step, _| {
                if matches!(
                    recorded(step, 0),
                    glow::TEXTURE_2D | glow::TEXTURE_3D | glow::TEXTURE_CUBE_MAP | glow::TEXTURE_RECTANGLE
                ) {
                    let bindings = all.of(step);
                    bindings.enabled = bindings.enabled & !(1 << bindings.unit)
                        | u32::from(step.stem() == "glEnable") << bindings.unit;
                }
            },
            "glDeleteTextures" => |all, step, _| {
                for name in step.call.argument(1).elements() {
                    all.textures.remove(&(step.context.share_group(), name.bits() as u32));
                }
            },
            // New storage has not been drawn with, so changing it waits for nothing.
            "glBufferData" | "glNamedBufferData" => |all, step, _| {
                let key = all.buffer(step, step.word(Field::Target));
                all.buffers.remove(&key);
            },
            "glBindVertexArray" => |all, step, _| all.of(step).vertex_array = recorded(step, 0),
            "glBindBuffer" | "glBindBufferBase" | "glBindBufferRange" => |all, step, _| {
                all.of(step).buffers.insert(recorded(step, 0), step.recorded(Field::Buffer).bits() as u32);
            },
            _ if stem.ends_with("Pointer") || stem == "glBindVertexBuffer" => |all, step, _| {
                let (buffer, bindings) = (all.buffer(step, glow::ARRAY_BUFFER).1, all.of(step));
                let slot = if step.stem().contains("Attrib") || step.stem().contains("Bind") {
                    (0, recorded(step, 0))
                } else {
                    (step.command().index(), 0)
                };
                bindings.vertex_buffers.entry(bindings.vertex_array).or_default().insert(slot, buffer);
            },
            _ if stem.contains("Tex") && stem.contains("Parameter") && !stem.contains("Get") => |all, step, _| {
                let count = step.call.arguments().len();
                if recorded(step, count - 2) == glow::TEXTURE_MIN_FILTER {
                    let value = step.call.argument(count - 1);
                    all.texture(step).plain_filter =
                        matches!(value.pointee().unwrap_or(value).bits() as u32, glow::NEAREST | glow::LINEAR);
                }
            },
            _ if stem.contains("Tex")
                && ["Image", "Storage", "Mipmap"].iter().any(|part| stem.contains(part))
                && !stem.contains("Get") =>
            {
                Self::store
            }
            "glGenerateMipmap" => Self::store,
            _ => return None,
        })
    }

    fn of(&mut self, step: &Step) -> &mut Bindings {
        self.bindings.entry(step.context.id).or_default()
    }

    /// The texture that a command names, or else the one on its unit.
    fn texture(&mut self, step: &Step) -> &mut TextureState {
        let bindings = self.of(step);
        let unit = step.integer(Field::Unit).map_or(bindings.unit, |unit| unit as usize % UNITS);
        let named = step.integer(Field::Texture).map(|_| step.recorded(Field::Texture).bits() as u32);
        let number = named.unwrap_or(bindings.textures[unit]);
        self.numbered((step.context.share_group(), number))
    }

    fn numbered(&mut self, key: Key) -> &mut TextureState {
        let state = self.textures.entry(key).or_default();
        state.texture.number = key.1;
        state
    }

    fn buffer(&mut self, step: &Step, target: u32) -> Key {
        let named = step.integer(Field::Buffer).map(|_| step.recorded(Field::Buffer).bits() as u32);
        (step.context.share_group(), named.or_else(|| self.of(step).buffers.get(&target).copied()).unwrap_or(0))
    }

    fn store(&mut self, step: &Step, emit: &mut dyn FnMut(Event)) {
        let target = step.word(Field::Target);
        // A proxy is only a question.
        if matches!(
            target,
            glow::PROXY_TEXTURE_1D | glow::PROXY_TEXTURE_2D | glow::PROXY_TEXTURE_3D | glow::PROXY_TEXTURE_CUBE_MAP
        ) {
            return;
        }
        let (next, level) = (self.described, step.word(Field::Level));
        let state = self.texture(step);
        let before = (state.index, state.texture.clone());
        if let Some(format) = step.integer(Field::InternalFormat).filter(|_| level == 0) {
            let side = |field| step.integer(field).unwrap_or(1);
            let is_cube = (glow::TEXTURE_CUBE_MAP..=glow::TEXTURE_CUBE_MAP_NEGATIVE_Z).contains(&target);
            let texture = &mut state.texture;
            (texture.size, texture.format) =
                (Size::new(side(Field::Width), side(Field::Height)), format_name(format as u32));
            texture.layers = if is_cube { 6 } else { side(Field::Depth) as u32 };
            if state.index.is_none() {
                (state.index, texture.call) = (Some(next), step.call.no());
            }
        }
        state.texture.mipmapped |= level > 0 || step.word(Field::Levels) > 1 || step.operation == Operation::Mipmap;
        state.texture.loaded |= step.operation == Operation::Upload;
        if let Some(index) = state.index.filter(|_| (state.index, &state.texture) != (before.0, &before.1)) {
            emit(Event::Describe(index, Description::Texture(state.texture.clone())));
            self.described = next.max(index + 1);
        }
    }

    pub fn label(&mut self, key: Key, label: Option<String>, emit: &mut dyn FnMut(Event)) {
        let state = self.numbered(key);
        state.texture.label = label;
        state.index.inspect(|index| emit(Event::Describe(*index, Description::Texture(state.texture.clone()))));
    }

    /// Notes what a draw uses. Gives its first texture, and whether that is sampled without mipmaps.
    pub fn draw(&mut self, step: &Step, frame: u64) -> (Option<u32>, bool) {
        let (group, bindings) = (step.context.share_group(), self.bindings.entry(step.context.id).or_default());
        let vertex_buffers =
            bindings.vertex_buffers.get(&bindings.vertex_array).into_iter().flat_map(|buffers| buffers.values());
        let others = [glow::ELEMENT_ARRAY_BUFFER, glow::UNIFORM_BUFFER].map(|target| bindings.buffers.get(&target));
        for buffer in vertex_buffers.chain(others.into_iter().flatten()).filter(|buffer| **buffer != 0) {
            self.buffers.insert((group, *buffer), frame);
        }
        let fixed = step.context.program_run_by(Operation::Draw) == 0;
        let mut first = None;
        for (unit, number) in bindings
            .textures
            .iter()
            .enumerate()
            .filter(|(unit, number)| **number != 0 && (!fixed || bindings.enabled >> unit & 1 != 0))
        {
            if let Some(state) = self.textures.get_mut(&(group, *number)) {
                state.used_in = Some(frame);
                first.get_or_insert((state.index, state.plain_filter && !(unit == 0 && bindings.has_sampler)));
            }
        }
        first.unwrap_or_default()
    }

    /// The texture that an upload changes, and whether what it changes was drawn with in this frame.
    pub fn upload(&mut self, step: &Step, frame: u64) -> (Option<u32>, bool) {
        if step.stem().contains("Tex") {
            let state = self.texture(step);
            return (state.index, state.used_in == Some(frame));
        }
        let key = self.buffer(step, step.word(Field::Target));
        (None, step.stem().contains("Sub") && self.buffers.get(&key) == Some(&frame))
    }
}
