//! What is known of one object.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Key, ObjectId};
use crate::gl::{Block, Class, Size, Source, format_name, mipmap_chain};
use crate::trace::Batch;

/// A space of names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Space {
    Gl(Class),
    List,
    AssemblyProgram,
    Window,
    /// A context, or a part of one.
    Context,
}

#[derive(Clone)]
pub struct Object {
    pub space: Space,
    pub name: u64,
    pub label: Option<String>,
    /// A texture's target. Of other objects it says only that they have been bound.
    pub target: Option<u32>,
    /// The settings that the model looks at.
    pub(super) numbers: FxHashMap<Key, u64>,
    /// The objects that are bound or attached to it.
    pub(super) links: FxHashMap<Key, Link>,
    pub storage: Storage,
    /// A shader's one, or those that a program had when it was last linked.
    pub sources: Rc<[Source]>,
    /// The call that linked a program last.
    pub linked_by: Option<u64>,
    /// The units and targets that an assembly program samples.
    pub(super) samples: Rc<[(u16, u32)]>,
    /// The calls of a display list, less its vertices.
    pub(super) calls: Option<Rc<Batch>>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Link {
    pub object: ObjectId,
    pub level: u32,
    /// A layer or a face, and `None` for all.
    pub layer: Option<u32>,
}

/// That of a texture, a renderbuffer, a window or a buffer.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Storage {
    /// By level and by target, which tells a cube map's faces apart.
    pub images: BTreeMap<(u32, u32), Image>,
    /// How many levels it has, if it is immutable.
    pub fixed_levels: Option<u32>,
    pub has_mipmaps: bool,
    /// How many levels there were after the driver last generated them.
    pub(super) generated_levels: u32,
    /// Whether the program has given it pixels.
    pub is_loaded: bool,
    /// The call that first gave it storage.
    pub call: Option<u64>,
    pub bytes: u64,
    pub(super) usage: u32,
    pub(super) mapping: Option<Mapping>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Image {
    pub size: Size,
    pub depth: u32,
    pub samples: u32,
    pub internal_format: u32,
    /// A format and a type that the driver takes for it.
    pub(super) transfer: [u32; 2],
    pub(super) compressed_bytes: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Mapping {
    pub address: u64,
    pub offset: u64,
    pub length: u64,
    /// As `glMapBufferRange` takes it.
    pub access: u32,
}

impl Object {
    pub(super) fn new(space: Space, name: u64) -> Self {
        Self {
            space,
            name,
            label: None,
            target: None,
            numbers: FxHashMap::default(),
            links: FxHashMap::default(),
            storage: Storage::default(),
            sources: Rc::default(),
            linked_by: None,
            samples: Rc::default(),
            calls: None,
        }
    }

    /// What its images or its data take.
    pub fn bytes(&self, is_es: bool) -> u64 {
        let storage = &self.storage;
        let shrinking = match self.target {
            Some(glow::TEXTURE_3D) => 3,
            Some(glow::TEXTURE_1D_ARRAY) => 1,
            _ => 2,
        };
        let implied_levels = storage
            .fixed_levels
            .unwrap_or(storage.generated_levels)
            .max(1);
        let of_image = |(&(level, target), image): (&(u32, u32), &Image)| {
            let block = Block::of_upload(
                &format_name(image.internal_format),
                image.transfer[1],
                is_es,
            );
            let chain = mipmap_chain(
                [image.size.width, image.size.height, image.depth],
                shrinking,
            );
            let bytes = match level {
                0 if implied_levels > 1 => chain
                    .take(implied_levels as usize)
                    .map(|extent| block.bytes(extent))
                    .fold(0, u64::saturating_add),
                1.. if level < implied_levels => 0,
                _ => image
                    .compressed_bytes
                    .unwrap_or(chain.take(1).map(|extent| block.bytes(extent)).sum()),
            };
            let faces = if target == glow::TEXTURE_CUBE_MAP {
                6
            } else {
                1
            };
            bytes.saturating_mul(faces * u64::from(image.samples.max(1)))
        };
        storage
            .images
            .iter()
            .map(of_image)
            .fold(storage.bytes, u64::saturating_add)
    }

    pub fn is(&self, class: Class) -> bool {
        self.space == Space::Gl(class)
    }
}

impl Link {
    pub fn to(object: ObjectId) -> Self {
        Self {
            object,
            level: 0,
            layer: None,
        }
    }
}

impl Storage {
    /// The first image of level 0.
    pub fn base(&self) -> Option<&Image> {
        self.images
            .first_key_value()
            .filter(|(key, _)| key.0 == 0)
            .map(|(_, image)| image)
    }

    pub(super) fn level_size(&self, level: u32) -> Option<Size> {
        let halved = |side: u32| side.checked_shr(level).unwrap_or(0).max(1);
        let derived = self.base().map(|base| Size {
            width: halved(base.size.width),
            height: halved(base.size.height),
        });
        self.images
            .range((level, 0)..=(level, u32::MAX))
            .next()
            .map(|(_, image)| image.size)
            .or(derived)
    }
}
