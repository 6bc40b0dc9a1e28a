//! The things that records refer to: programs, render targets, textures and debug groups.

use serde::{Deserialize, Serialize};

use crate::gl::{Size, Source};
use crate::replay::ContextId;

/// What a piece of GPU work draws, with what and to where. The indices are into a [`Catalog`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    pub program: Option<u32>,
    /// For a blit that resolves samples, the target that it reads.
    pub target: Option<u32>,
    /// The first that it samples, or the one that is uploaded to.
    pub texture: Option<u32>,
    /// The others that it samples, as one of the catalog's sets.
    #[serde(default)]
    pub more_textures: Option<u32>,
    pub group: Option<u32>,
    /// `None` where only the GPU or a display list knows.
    pub vertices: Option<u64>,
    pub triangles: Option<u64>,
    pub bytes: u64,
    pub texels: u64,
    /// A bit for each [`WorkFlag`].
    pub traits: u16,
}

/// Saved profiles hold these as bits, so their numbers stay as they are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WorkFlag {
    ClientArrays = 1,
    Immediate = 2,
    TestsDepth = 4,
    /// By a clear, or by a draw or blit that overwrites it.
    ResetsDepth = 8,
    /// It changes a texture or a buffer that a draw of the same frame has used.
    ChangesUsed = 16,
    /// Its texture is sampled without mipmaps.
    NoMipmaps = 32,
    /// It does its job without writing a pixel: for a query, transform feedback or the stencil.
    SideEffects = 64,
    /// It reads back into a buffer, and so need not wait.
    Buffered = 128,
    /// The driver refused it with an error.
    Failed = 256,
}

impl Subject {
    pub fn has(&self, which: WorkFlag) -> bool {
        self.traits & which as u16 != 0
    }

    pub(in crate::profile) fn mark(&mut self, which: WorkFlag, on: bool) {
        self.traits |= which as u16 * u16::from(on);
    }

    /// Adds one draw's vertices.
    pub(in crate::profile) fn set_vertices(&mut self, mode: u32, vertices: u64) {
        const QUAD_STRIP: u32 = 8;
        const POLYGON: u32 = 9;
        let triangles = match mode {
            glow::TRIANGLES => vertices / 3,
            glow::TRIANGLE_STRIP | glow::TRIANGLE_FAN | QUAD_STRIP | POLYGON => {
                vertices.saturating_sub(2)
            }
            glow::QUADS => vertices / 4 * 2,
            glow::TRIANGLES_ADJACENCY => vertices / 6,
            glow::TRIANGLE_STRIP_ADJACENCY => (vertices / 2).saturating_sub(2),
            _ => 0,
        };
        *self.vertices.get_or_insert(0) += vertices;
        *self.triangles.get_or_insert(0) += triangles;
    }

    /// What still holds when a first call stands for its whole pass.
    pub(crate) fn of_pass(self) -> Self {
        Self {
            target: self.target,
            group: self.group,
            ..Self::default()
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Catalog {
    pub programs: Vec<Program>,
    pub targets: Vec<Target>,
    pub textures: Vec<Texture>,
    pub groups: Vec<Group>,
    /// Each has indices into `textures`.
    #[serde(default)]
    pub texture_sets: Vec<Vec<u32>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Description {
    Program(Program),
    Target(Target),
    Texture(Texture),
    Group(Group),
    TextureSet(Vec<u32>),
}

/// One linking of a program.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Program {
    pub number: u32,
    pub label: Option<String>,
    pub sources: Vec<Source>,
}

/// A framebuffer with one set of attachments.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Target {
    pub context: ContextId,
    /// 0 for a window.
    pub framebuffer: u32,
    pub label: Option<String>,
    pub size: Size,
    pub samples: u32,
    pub colors: Vec<Surface>,
    pub depth: Option<Surface>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Surface {
    pub format: String,
    /// The same for the same texture or renderbuffer, within one profile.
    pub object: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Texture {
    pub number: u32,
    pub label: Option<String>,
    pub size: Size,
    /// Of an array, a cube map or a 3D texture.
    pub layers: u32,
    pub format: String,
    pub mipmapped: bool,
    /// Whether the program has given it pixels. A render target has none.
    pub loaded: bool,
    /// The call that gave it its storage.
    pub call: u64,
}

/// A debug group, or the span from a marker to the next.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Group {
    /// Always an earlier one.
    pub parent: Option<u32>,
    pub name: String,
}

impl Catalog {
    pub(crate) fn set(&mut self, index: u32, description: Description) {
        fn put<T: Default>(list: &mut Vec<T>, index: usize, entry: T) {
            list.resize_with(list.len().max(index + 1), T::default);
            list[index] = entry;
        }
        match description {
            Description::Program(entry) => put(&mut self.programs, index as usize, entry),
            Description::Target(entry) => put(&mut self.targets, index as usize, entry),
            Description::Texture(entry) => put(&mut self.textures, index as usize, entry),
            Description::Group(entry) => put(&mut self.groups, index as usize, entry),
            Description::TextureSet(entry) => put(&mut self.texture_sets, index as usize, entry),
        }
    }

    /// Whether every index is in range, as it may not be in a file.
    pub(in crate::profile) fn holds(&self, subject: &Subject) -> bool {
        let within =
            |index: Option<u32>, length: usize| index.is_none_or(|index| (index as usize) < length);
        within(subject.program, self.programs.len())
            && within(subject.target, self.targets.len())
            && within(subject.texture, self.textures.len())
            && within(subject.group, self.groups.len())
            && within(subject.more_textures, self.texture_sets.len())
            && self
                .textures_of(subject)
                .all(|index| within(Some(index), self.textures.len()))
    }

    /// All that a piece of work samples, or the one that it uploads to.
    pub fn textures_of(&self, subject: &Subject) -> impl Iterator<Item = u32> + use<'_> {
        let more = subject
            .more_textures
            .map(|set| &self.texture_sets[set as usize]);
        subject
            .texture
            .into_iter()
            .chain(more.into_iter().flatten().copied())
    }

    /// A group and its ancestors, from the outermost.
    pub fn group_path(&self, group: Option<u32>) -> Vec<u32> {
        let parent = |index: &u32| {
            self.groups[*index as usize]
                .parent
                .filter(|parent| parent < index)
        };
        let mut path: Vec<u32> = std::iter::successors(group, parent).collect();
        path.reverse();
        path
    }

    /// The names along that path.
    pub fn group_name(&self, group: Option<u32>) -> String {
        let names = self
            .group_path(group)
            .into_iter()
            .map(|index| self.groups[index as usize].name.as_str());
        names.collect::<Vec<_>>().join(" > ")
    }

    /// Whether draws are told apart by their textures, for want of programs.
    pub fn is_fixed_function(&self) -> bool {
        self.programs.is_empty() && !self.textures.is_empty()
    }
}
