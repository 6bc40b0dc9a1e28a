//! How the cells of an object are told apart.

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
    /// Cells of one part and different variants may overlap, as those of `glEnable` and `glEnablei`
    /// do.
    pub variant: u8,
    pub unit: u16,
    pub first: u32,
    pub second: u64,
}

pub(super) const ANYWHERE: Key = Part::Color.at(u32::MAX);

impl Part {
    #[inline]
    pub const fn key(self) -> Key {
        self.at(0)
    }

    #[inline]
    pub const fn at(self, first: u32) -> Key {
        Key {
            part: self,
            variant: 0,
            unit: 0,
            first,
            second: 0,
        }
    }

    pub fn is_painted(self) -> bool {
        matches!(
            self,
            Self::Color | Self::Depth | Self::Stencil | Self::Mipmaps
        )
    }

    /// Whether it holds texels or bytes.
    pub fn is_data(self) -> bool {
        self.is_painted() || matches!(self, Self::Storage | Self::Region)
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
