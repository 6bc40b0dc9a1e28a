//! The catalog's textures, and when each texture and buffer was last drawn with.

use rustc_hash::FxHashMap;

use super::Emit;
use crate::gl::{Class, format_name};
use crate::profile::{Description, Event, Texture};
use crate::state::{Access, Effects, Follower, Kind, ObjectId, Part, Sampled, State};

#[derive(Default)]
pub struct Resources {
    pub frame: u64,
    /// Each with its place in the catalog.
    textures: FxHashMap<ObjectId, (u32, Texture)>,
    sets: FxHashMap<Vec<u32>, u32>,
    used_in: FxHashMap<ObjectId, u64>,
    /// What the latest call has given data or a label.
    pub changed: Option<ObjectId>,
    /// Whether the latest call writes to a buffer or an image from a shader.
    pub shaders_write: bool,
}

impl Follower for Resources {
    const SEES_ALL: bool = false;

    fn follow(&mut self, state: &State, effects: &Effects) {
        let renders = matches!(effects.kind, Kind::Renders);
        for access in effects.accesses {
            match *access {
                Access::Paints(cell, _) if renders => {
                    self.shaders_write |= cell.is_written_by_shaders()
                }

                // The model has every texture that a draw may sample, and the driver says which it
                // does.
                Access::Uses(object) if renders && state.object(object).is(Class::Buffer) => {
                    self.note_use(object)
                }
                Access::Sets(cell, _) | Access::Changes(cell) | Access::Paints(cell, _)
                    if !renders && (cell.key.part.is_data() || cell.key.part == Part::Label) =>
                {
                    self.changed = Some(cell.object);
                    // New storage has not been drawn with, so changing it waits for nothing.
                    if cell.key.part == Part::Storage && state.object(cell.object).is(Class::Buffer)
                    {
                        self.used_in.remove(&cell.object);
                    }
                }
                _ => {}
            }
        }
    }
}

impl Resources {
    pub fn note_use(&mut self, object: ObjectId) {
        self.used_in.insert(object, self.frame);
    }

    pub fn is_used_in_frame(&self, object: ObjectId) -> bool {
        self.used_in.get(&object) == Some(&self.frame)
    }

    pub fn index(&self, texture: ObjectId) -> Option<u32> {
        Some(self.textures.get(&texture)?.0)
    }

    /// The index in the catalog of these textures as a set, unless there are none.
    pub fn set_of(&mut self, sampled: &[Sampled], emit: Emit) -> Option<u32> {
        let set: Vec<_> = sampled
            .iter()
            .filter_map(|each| self.index(each.texture))
            .collect();
        let next = self.sets.len() as u32;
        (!set.is_empty()).then(|| {
            *self.sets.entry(set).or_insert_with_key(|set| {
                emit(Event::Describe(next, Description::TextureSet(set.clone())));
                next
            })
        })
    }

    /// Brings an object's entry up to date, if it is a texture with storage.
    pub fn describe(&mut self, state: &State, id: ObjectId, emit: Emit) -> Option<u32> {
        let object = Some(state.object(id)).filter(|object| object.is(Class::Texture))?;
        let storage = &object.storage;
        let base = object.storage.base()?;
        let texture = Texture {
            number: object.name as u32,
            label: object.label.clone(),
            size: base.size,
            layers: if object.target == Some(glow::TEXTURE_CUBE_MAP) {
                6
            } else {
                base.depth
            },
            format: format_name(base.internal_format),
            mipmapped: storage.has_mipmaps,
            loaded: storage.is_loaded,
            call: storage.call?,
        };
        let index = self.index(id).unwrap_or(self.textures.len() as u32);
        if self
            .textures
            .get(&id)
            .is_none_or(|known| known.1 != texture)
        {
            emit(Event::Describe(
                index,
                Description::Texture(texture.clone()),
            ));
            self.textures.insert(id, (index, texture));
        }
        Some(index)
    }
}
