//! The terms in which a call's effect is told: cells of objects, and what is done to them.

use super::State;
use super::settings::Setting;
use crate::trace::Call;

/// A context, a window or a GL object. Unlike a name, it is never used again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct ObjectId(pub u32);

/// A family of cells. Only those that the model itself looks at have names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Part {
    Existence,
    Label,
    // Of a context.
    ActiveTexture,
    ClientActiveTexture,
    MatrixMode,
    Matrix,
    MatrixPush,
    AttributePush,
    Enable,
    TextureBinding,
    SamplerBinding,
    ImageBinding,
    BufferBinding,
    IndexedBuffer,
    ProgramBinding,
    PipelineBinding,
    AssemblyBinding,
    VertexArrayBinding,
    FramebufferBinding,
    RenderbufferBinding,
    FeedbackBinding,
    ActiveQuery,
    Condition,
    Feedback,
    ColorMask,
    DepthMask,
    StencilMask,
    Viewport,
    Scissor,
    PixelStore,
    PixelTransfer,
    ListBase,
    RasterPosition,
    // Of a vertex array.
    ArrayEnable,
    Pointer,
    // Of a framebuffer.
    Attachment,
    DrawBuffers,
    ReadBuffer,
    // Of a texture or a sampler.
    Parameter,
    // Of a shader, a program or a pipeline.
    Source,
    Shader,
    BeforeLink,
    Build,
    Location,
    Uniform,
    Stage,
    ActiveProgram,
    // Of whatever holds data.
    Storage,
    Region,
    Mapping,
    Flush,
    // What the GPU has written.
    Color,
    Depth,
    Stencil,
    Mipmaps,
    /// By its row in the table of settings.
    Other(u8),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key {
    pub part: Part,
    /// Cells of one part and different variants may overlap, as those of `glEnable` and `glEnablei` do.
    pub variant: u8,
    pub unit: u16,
    pub first: u32,
    pub second: u64,
}

pub(super) const ANYWHERE: Key = Part::Color.at(u32::MAX);

/// The least piece of state that a call can replace.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Cell {
    pub object: ObjectId,
    pub key: Key,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Access {
    /// It reads a setting that says what it acts on, or that goes into what it sets.
    Selects(Cell),
    /// It works only after whatever wrote this.
    Needs(Cell),
    /// It reads all of an object.
    Uses(ObjectId),
    /// It replaces a cell, within so many pushes of the attribute stacks, whose pops may bring the old value back.
    Sets(Cell, u8),
    /// What it leaves depends on what was there.
    Changes(Cell),
    /// It does nothing if the cell has been set.
    SetsOnce(Cell),
    /// It ends what wrote a cell, as a pop ends a push, and must be wherever that is.
    Ends(Cell),
    Drops(Cell),
    /// It drops all cells of a part, or those of them with this `first`.
    Resets(ObjectId, Part, Option<u32>),
    /// The GPU writes to an image, and with `true` to all of it.
    Paints(Cell, bool),
    /// An image is attached to its target, and it leaves that alone.
    Passes(Cell),
}

#[derive(Clone, Copy)]
pub enum Kind {
    /// It only asks.
    Asks,
    /// It leaves nothing behind that a later call could read.
    Nothing,
    Sets(&'static Setting),
    /// It sets state in a way that no row of the table describes, such as a push or a pop.
    Rearranges,
    /// It makes an object, or changes its data.
    Builds,
    Deletes,
    /// It draws, clears or blits.
    Renders,
    /// It is part of the latest `glBegin`, or of a display list's definition.
    Vertex,
    /// It goes into a display list.
    Defines,
    /// It is the window system's, or shows a window's size.
    Window,
    /// A swap.
    Presents,
    Unknown,
}

pub struct Effects<'a> {
    pub call: Call<'a>,
    pub kind: Kind,
    pub context: Option<ObjectId>,
    /// Whether `call` is from a display list that the trace's call has run.
    pub is_from_list: bool,
    pub accesses: &'a [Access],
}

pub trait Follower {
    /// Without this, settings that bear on no object are not followed, which is quicker.
    const SEES_ALL: bool = true;

    /// A call that runs a display list has several of these.
    fn follow(&mut self, state: &State, effects: &Effects);
}

impl Follower for () {
    const SEES_ALL: bool = false;

    #[inline]
    fn follow(&mut self, _: &State, _: &Effects) {}
}

impl<First: Follower, Second: Follower> Follower for (&mut First, &mut Second) {
    const SEES_ALL: bool = First::SEES_ALL || Second::SEES_ALL;

    #[inline]
    fn follow(&mut self, state: &State, effects: &Effects) {
        self.0.follow(state, effects);
        self.1.follow(state, effects);
    }
}

impl Part {
    #[inline]
    pub const fn key(self) -> Key {
        self.at(0)
    }

    #[inline]
    pub const fn at(self, first: u32) -> Key {
        Key { part: self, variant: 0, unit: 0, first, second: 0 }
    }

    pub fn is_painted(self) -> bool {
        matches!(self, Self::Color | Self::Depth | Self::Stencil | Self::Mipmaps)
    }

    /// Whether it holds texels or bytes.
    pub fn is_data(self) -> bool {
        self.is_painted() || matches!(self, Self::Storage | Self::Region)
    }
}

impl Cell {
    /// Whether it stands for what a shader, a query or transform feedback writes anywhere in its object.
    pub fn is_written_by_shaders(self) -> bool {
        self.key == ANYWHERE
    }
}

impl Key {
    #[inline]
    pub const fn on(self, unit: u16) -> Self {
        Self { unit, ..self }
    }

    #[inline]
    pub const fn and(self, second: u64) -> Self {
        Self { second, ..self }
    }
}

impl ObjectId {
    #[inline]
    pub fn cell(self, key: Key) -> Cell {
        Cell { object: self, key }
    }
}
