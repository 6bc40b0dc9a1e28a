//! The table of commands that replace a piece of state, and what each starts as.

use super::Part;
use crate::gl::constant;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Owner {
    Context,
    /// The context, for each texture unit.
    Unit,
    /// The context, in a place of its own that only pixel rectangles read.
    Raster,
    Texture,
    Sampler,
    Program,
    Pipeline,
    AssemblyProgram,
    VertexArray,
    Framebuffer,
}

#[derive(Debug)]
pub struct Setting {
    /// `None` where the row's number will do.
    pub(super) part: Option<Part>,
    pub(super) owner: Owner,
    /// Commands without `gl` or a vendor's suffix, a list for each variant. `*` stands for a suffix
    /// of types.
    pub(super) commands: &'static [&'static str],
    /// The parameters that say which cell is set.
    pub(super) keys: &'static [&'static str],
    /// The other arguments that give a new context's or object's value. The last one repeats.
    pub(super) initial: &'static [u32],
    /// Whether its arguments alone decide the value, so that a second such call changes nothing.
    pub(super) is_plain: bool,
    /// Whether a driver may compile shaders anew for it.
    pub(super) shapes_shaders: bool,
    /// Whether what it sets is transformed by the matrices of the moment.
    pub(super) is_transformed: bool,
    /// Whether it is an attribute of vertices, which may be set between `glBegin` and `glEnd`.
    pub(super) is_attribute: bool,
}

const fn of(owner: Owner, commands: &'static [&'static str]) -> Setting {
    Setting {
        part: None,
        owner,
        commands,
        keys: &[],
        initial: &[],
        is_plain: true,
        shapes_shaders: false,
        is_transformed: false,
        is_attribute: false,
    }
}

const fn context(commands: &'static [&'static str]) -> Setting {
    of(Owner::Context, commands)
}

const fn attribute(owner: Owner, commands: &'static [&'static str]) -> Setting {
    Setting {
        is_attribute: true,
        ..of(owner, commands).varying()
    }
}

impl Setting {
    const fn is(self, part: Part) -> Self {
        Self {
            part: Some(part),
            ..self
        }
    }

    const fn by(self, keys: &'static [&'static str]) -> Self {
        Self { keys, ..self }
    }

    const fn from(self, initial: &'static [u32]) -> Self {
        Self { initial, ..self }
    }

    const fn shaping(self) -> Self {
        Self {
            shapes_shaders: true,
            ..self
        }
    }

    const fn varying(self) -> Self {
        Self {
            is_plain: false,
            ..self
        }
    }

    const fn transformed(self) -> Self {
        Self {
            is_transformed: true,
            ..self.varying()
        }
    }
}

pub const MODELVIEW: u32 = 0x1700;
const ZERO: &[u32] = &[0];
const ONE: &[u32] = &[1];
const INDEX: &[&str] = &["index", "attribindex", "bindingindex", "buf", "maskNumber"];

pub static SETTINGS: &[Setting] = &[
    // What other calls act on.
    context(&["ActiveTexture"]).is(Part::ActiveTexture).from(&[glow::TEXTURE0]),
    context(&["ClientActiveTexture"]).is(Part::ClientActiveTexture).from(&[glow::TEXTURE0]),
    context(&["MatrixMode"]).is(Part::MatrixMode).from(&[MODELVIEW]),
    context(&["ListBase"]).is(Part::ListBase).from(ZERO),
    context(&["PixelStore*"]).is(Part::PixelStore).by(&["pname"]).from(ZERO),
    of(Owner::Unit, &["BindTexture BindMultiTexture"]).is(Part::TextureBinding).by(&["target"]).from(ZERO),
    context(&["BindSampler"]).is(Part::SamplerBinding).by(&["unit"]).from(ZERO),
    context(&["BindImageTexture"]).is(Part::ImageBinding).by(&["unit", "index"]),
    context(&["BindBuffer"]).is(Part::BufferBinding).by(&["target"]).from(ZERO),
    context(&["BindBufferBase BindBufferRange BindBufferOffset"])
        .is(Part::IndexedBuffer)
        .by(&["target", "index"])
        .from(ZERO)
        .varying(),
    context(&["UseProgram UseProgramObject"]).is(Part::ProgramBinding).from(ZERO),
    context(&["BindProgramPipeline"]).is(Part::PipelineBinding).from(ZERO),
    context(&["BindProgram"]).is(Part::AssemblyBinding).by(&["target"]).from(ZERO).shaping(),
    context(&["BindVertexArray"]).is(Part::VertexArrayBinding).from(ZERO),
    context(&["BindFramebuffer"]).is(Part::FramebufferBinding).by(&["target"]).from(ZERO).varying(),
    context(&["BindRenderbuffer"]).is(Part::RenderbufferBinding).from(&[glow::RENDERBUFFER, 0]),
    context(&["BindTransformFeedback"]).is(Part::FeedbackBinding).from(&[glow::TRANSFORM_FEEDBACK, 0]).varying(),
    // Rasterising and fragment operations.
    context(&["Enable Disable", "Enablei Disablei EnableIndexed DisableIndexed"])
        .is(Part::Enable)
        .by(&["cap", "target", "index"])
        .shaping(),
    context(&["Viewport", "ViewportIndexed*"]).is(Part::Viewport).by(INDEX),
    context(&["Scissor", "ScissorIndexed ScissorIndexedv"]).is(Part::Scissor).by(INDEX),
    context(&["DepthRange*", "DepthRangeIndexed*"]).by(INDEX).from(&[0, 1]),
    context(&["ColorMask", "ColorMaski ColorMaskIndexed"]).is(Part::ColorMask).by(INDEX).from(ONE).shaping(),
    context(&["DepthMask"]).is(Part::DepthMask).from(ONE).shaping(),
    context(&["StencilMask", "StencilMaskSeparate"]).is(Part::StencilMask).by(&["face"]).from(&[u32::MAX]).shaping(),
    context(&["StencilFunc", "StencilFuncSeparate"]).by(&["face"]).from(&[glow::ALWAYS, 0, u32::MAX]).shaping(),
    context(&["StencilOp", "StencilOpSeparate"]).by(&["face"]).from(&[glow::KEEP]).shaping(),
    context(&["BlendFunc BlendFuncSeparate", "BlendFunci BlendFuncSeparatei"]).by(INDEX).from(&[1, 0, 1, 0]).shaping(),
    context(&["BlendEquation BlendEquationSeparate", "BlendEquationi BlendEquationSeparatei"])
        .by(INDEX)
        .from(&[glow::FUNC_ADD])
        .shaping(),
    context(&["BlendColor"]).from(ZERO),
    context(&["DepthFunc"]).from(&[glow::LESS]).shaping(),
    context(&["AlphaFunc*"]).from(&[glow::ALWAYS, 0]).shaping(),
    context(&["LogicOp"]).from(&[glow::COPY]).shaping(),
    context(&["CullFace"]).from(&[glow::BACK]),
    context(&["FrontFace"]).from(&[glow::CCW]),
    context(&["PolygonMode"]).by(&["face"]).from(&[glow::FILL]).varying().shaping(),
    context(&["PolygonOffset* PolygonOffsetClamp"]).from(ZERO),
    context(&["LineWidth*"]).from(ONE),
    context(&["PointSize*"]).from(ONE),
    context(&["PointParameter*"]).by(&["pname"]),
    context(&["LineStipple"]).from(&[1, 0xffff]),
    context(&["ShadeModel"]).from(&[constant::SMOOTH]).shaping(),
    context(&["ProvokingVertex"]).from(&[glow::LAST_VERTEX_CONVENTION]),
    context(&["PrimitiveRestartIndex"]).from(ZERO),
    context(&["ClipControl"]).from(&[glow::LOWER_LEFT, glow::NEGATIVE_ONE_TO_ONE]).shaping(),
    context(&["ClampColor"]).by(&["target"]).shaping(),
    context(&["Hint"]).by(&["target"]).from(&[glow::DONT_CARE]),
    context(&["PatchParameter*"]).by(&["pname"]),
    context(&["MinSampleShading"]).from(ZERO).shaping(),
    context(&["SampleCoverage*"]).from(&[1, 0]),
    context(&["SampleMaski"]).by(INDEX).from(&[u32::MAX]),
    context(&["ClearColor*"]).from(ZERO),
    context(&["ClearDepth*"]).from(ONE),
    context(&["ClearStencil"]).from(ZERO),
    context(&["ClearAccum"]).from(ZERO),
    // Fixed function.
    context(&["Light*"]).by(&["light", "pname"]).transformed(),
    context(&["LightModel*"]).by(&["pname"]).varying(),
    attribute(Owner::Context, &["Material*"]).by(&["face", "pname"]),
    context(&["ColorMaterial"]).varying().shaping(),
    context(&["Fog*"]).by(&["pname"]).varying(),
    context(&["ClipPlane*"]).by(&["plane", "p"]).transformed(),
    of(Owner::Unit, &["TexEnv* MultiTexEnv*"]).by(&["target", "pname"]).shaping(),
    of(Owner::Unit, &["TexGen* MultiTexGen*"]).by(&["coord", "pname"]).transformed(),
    context(&["PixelTransfer*"]).by(&["pname"]).is(Part::PixelTransfer),
    context(&["PixelZoom"]).from(ONE),
    context(&["Map1f Map1d Map2f Map2d"]).by(&["target"]).varying(),
    context(&["MapGrid1f MapGrid1d", "MapGrid2f MapGrid2d"]).varying(),
    context(&["ProgramEnvParameter*"]).by(&["target", "index"]).from(ZERO).varying(),
    of(Owner::AssemblyProgram, &["ProgramLocalParameter*"]).by(INDEX).from(ZERO).varying(),
    of(Owner::Raster, &["RasterPos* WindowPos*"]).is(Part::RasterPosition).transformed(),
    attribute(Owner::Context, &["Color*"]).from(&[u32::MAX]),
    attribute(Owner::Context, &["SecondaryColor*"]).from(ZERO),
    attribute(Owner::Context, &["Normal*"]).from(&[0, 0, 1]),
    attribute(Owner::Context, &["FogCoord*"]).from(ZERO),
    attribute(Owner::Context, &["EdgeFlag EdgeFlagv"]).from(ONE),
    attribute(Owner::Context, &["TexCoord* MultiTexCoord*"]).by(&["target", "texture"]).from(&[0, 0, 0, 1]),
    attribute(Owner::Context, &["VertexAttrib* VertexAttribI* VertexAttribL*"]).by(INDEX).from(&[0, 0, 0, 1]),
    // Objects.
    of(Owner::Texture, &["TexParameter* TexParameterI* TextureParameter* TextureParameterI* MultiTexParameter*"])
        .is(Part::Parameter)
        .by(&["pname"])
        .varying()
        .shaping(),
    of(Owner::Texture, &["TexBuffer TexBufferRange TextureBuffer TextureBufferRange"]).varying(),
    of(Owner::Sampler, &["SamplerParameter* SamplerParameterI*"]).is(Part::Parameter).by(&["pname"]).varying().shaping(),
    of(Owner::Program, &["Uniform* UniformMatrix* ProgramUniform* ProgramUniformMatrix*"])
        .is(Part::Uniform)
        .by(&["location"])
        .from(ZERO),
    of(Owner::Program, &["UniformBlockBinding"]).by(&["uniformBlockIndex"]).varying(),
    of(Owner::Program, &["ShaderStorageBlockBinding"]).by(&["storageBlockIndex"]).varying(),
    of(Owner::Pipeline, &["UseProgramStages"]).is(Part::Stage).by(&["stages"]).from(ZERO).varying(),
    of(Owner::Pipeline, &["ActiveShaderProgram"]).is(Part::ActiveProgram).from(ZERO).varying(),
    of(Owner::Framebuffer, &[
        "FramebufferTexture FramebufferTexture1D FramebufferTexture2D FramebufferTexture3D FramebufferTextureLayer \
         FramebufferTexture2DMultisample FramebufferRenderbuffer NamedFramebufferTexture NamedFramebufferTexture2D \
         NamedFramebufferTextureLayer NamedFramebufferRenderbuffer",
    ])
    .is(Part::Attachment)
    .by(&["attachment"])
    .varying(),
    of(Owner::Framebuffer, &[
        "DrawBuffer DrawBuffers NamedFramebufferDrawBuffer NamedFramebufferDrawBuffers FramebufferDrawBuffer \
         FramebufferDrawBuffers",
    ])
    .is(Part::DrawBuffers)
    .varying(),
    of(Owner::Framebuffer, &["ReadBuffer NamedFramebufferReadBuffer FramebufferReadBuffer"]).is(Part::ReadBuffer).varying(),
    of(Owner::Framebuffer, &["FramebufferParameteri NamedFramebufferParameteri"]).by(&["pname"]).varying(),
    // Vertex arrays. Pointers, formats and bindings overlap, and so are variants of one part.
    of(Owner::VertexArray, &[
        "EnableClientState DisableClientState",
        "EnableVertexAttribArray DisableVertexAttribArray EnableVertexArrayAttrib DisableVertexArrayAttrib",
    ])
    .is(Part::ArrayEnable)
    .by(&["array", "index"])
    .shaping(),
    of(Owner::VertexArray, &["VertexArrayElementBuffer"]).is(Part::BufferBinding).from(ZERO),
    of(Owner::VertexArray, &[
        "VertexAttribPointer VertexAttribIPointer VertexAttribLPointer",
        "TexCoordPointer",
        "VertexPointer",
        "NormalPointer",
        "ColorPointer",
        "SecondaryColorPointer",
        "FogCoordPointer",
        "EdgeFlagPointer",
        "PointSizePointer",
        "BindVertexBuffer VertexArrayVertexBuffer",
        "VertexAttribFormat VertexAttribIFormat VertexAttribLFormat VertexArrayAttribFormat VertexArrayAttribIFormat \
         VertexArrayAttribLFormat",
        "VertexAttribBinding VertexArrayAttribBinding",
        "VertexBindingDivisor VertexArrayBindingDivisor",
        "VertexAttribDivisor",
    ])
    .is(Part::Pointer)
    .by(&["index", "attribindex"])
    .varying(),
];

/// The variant of `glTexCoordPointer`, and the first that takes no pointer.
pub const TEXTURE_COORDINATES: u8 = 1;
pub const FIRST_WITHOUT_POINTER: u8 = 9;

/// What a parameter of a texture, a sampler, the pixel store or the texture environment starts as.
pub fn initial_by_name(name: u32) -> Option<u32> {
    Some(match name {
        glow::TEXTURE_MIN_FILTER => glow::NEAREST_MIPMAP_LINEAR,
        glow::TEXTURE_MAG_FILTER => glow::LINEAR,
        glow::TEXTURE_WRAP_S | glow::TEXTURE_WRAP_T | glow::TEXTURE_WRAP_R => glow::REPEAT,
        glow::TEXTURE_BASE_LEVEL | glow::TEXTURE_COMPARE_MODE | glow::TEXTURE_LOD_BIAS => 0,
        glow::TEXTURE_MAX_LEVEL | glow::TEXTURE_MAX_LOD => 1000,
        glow::TEXTURE_MAX_ANISOTROPY => 1,
        glow::TEXTURE_COMPARE_FUNC => glow::LEQUAL,
        glow::PACK_ALIGNMENT | glow::UNPACK_ALIGNMENT => 4,
        constant::TEXTURE_ENV_MODE => constant::MODULATE,
        _ => return None,
    })
}
