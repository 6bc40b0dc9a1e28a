//! What a command that is no plain setting does, by its name.

use std::sync::LazyLock;

use regex::Regex;

use super::Part;
use crate::gl::Operation;

static TYPE_SUFFIX: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^([1-4](x[2-4])?)?N?(u?[bsi]|u?i64|[fdxh])?v?$").expect("it is valid")
});

pub fn is_listed(list: &str, name: &str) -> bool {
    list.split_whitespace()
        .any(|entry| match entry.strip_suffix('*') {
            Some(prefix) => name
                .strip_prefix(prefix)
                .is_some_and(|suffix| TYPE_SUFFIX.is_match(suffix)),
            None => entry == name,
        })
}

#[derive(Clone, Copy, PartialEq)]
pub enum BufferAction {
    Allocate,
    Write,
    Copy,
    Map,
    Flush,
    Unmap,
    Read,
}

impl BufferAction {
    pub fn of(name: &str) -> Option<Self> {
        Some(match name.replace("Named", "").as_str() {
            "BufferData" | "BufferStorage" => Self::Allocate,
            "BufferSubData" | "ClearBufferData" | "ClearBufferSubData" => Self::Write,
            "CopyBufferSubData" => Self::Copy,
            "MapBuffer" | "MapBufferRange" => Self::Map,
            "FlushMappedBufferRange" => Self::Flush,
            "UnmapBuffer" => Self::Unmap,
            "GetBufferSubData" | "GetBufferPointerv" => Self::Read,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum LegacyAction {
    Matrix(MatrixAction),
    /// With the stack: the server's is 0, and the client's 1.
    PushAttributes(usize),
    PopAttributes(usize),
    NewList,
    EndList,
    /// `EXT_compiled_vertex_array`'s lock, and the same for anything else that is only begun and
    /// ended.
    Lock,
    Unlock,
}

#[derive(Clone, Copy, PartialEq)]
pub enum MatrixAction {
    Load,
    Multiply,
    Push,
    Pop,
}

impl LegacyAction {
    pub fn of(name: &str) -> Option<Self> {
        const MULTIPLIES: &str =
            "MultMatrix* MultTransposeMatrix* Rotate* Translate* Scale* Ortho* Frustum*";
        Some(match name {
            _ if is_listed("LoadIdentity LoadMatrix* LoadTransposeMatrix*", name) => {
                Self::Matrix(MatrixAction::Load)
            }
            _ if is_listed(MULTIPLIES, name) => Self::Matrix(MatrixAction::Multiply),
            "PushMatrix" => Self::Matrix(MatrixAction::Push),
            "PopMatrix" => Self::Matrix(MatrixAction::Pop),
            "PushAttrib" => Self::PushAttributes(0),
            "PushClientAttrib" => Self::PushAttributes(1),
            "PopAttrib" => Self::PopAttributes(0),
            "PopClientAttrib" => Self::PopAttributes(1),
            "NewList" => Self::NewList,
            "EndList" => Self::EndList,
            "LockArrays" => Self::Lock,
            "UnlockArrays" => Self::Unlock,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum ProgramAction {
    CreateShader,
    CreateLinked,
    Source,
    Compile,
    Attach,
    Detach,
    /// It takes effect at the next link.
    Prepare,
    Link,
    /// A replay learns a location or an index from it.
    Teach,
    Assembly,
}

impl ProgramAction {
    pub fn of(name: &str) -> Option<Self> {
        Some(match name {
            "CreateShader" | "CreateShaderObject" => Self::CreateShader,
            "CreateShaderProgram" | "CreateShaderProgramv" => Self::CreateLinked,
            "ShaderSource" => Self::Source,
            "CompileShader" | "SpecializeShader" => Self::Compile,
            "AttachShader" | "AttachObject" => Self::Attach,
            "DetachShader" | "DetachObject" => Self::Detach,
            "BindAttribLocation"
            | "BindFragDataLocation"
            | "BindFragDataLocationIndexed"
            | "ProgramParameteri"
            | "TransformFeedbackVaryings" => Self::Prepare,
            "LinkProgram" | "ProgramBinary" => Self::Link,
            "GetUniformLocation"
            | "GetUniformBlockIndex"
            | "GetAttribLocation"
            | "GetProgramResourceLocation"
            | "GetProgramResourceIndex"
            | "GetProgramResourceName"
            | "GetProgramResourceiv"
            | "GetSubroutineIndex"
            | "GetSubroutineUniformLocation"
            | "GetActiveUniformBlockName" => Self::Teach,
            "ProgramString" => Self::Assembly,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum TextureAction {
    /// It gives one level its size, or with `true` all of them for good.
    Allocate(bool),
    Write,
    Mipmap,
    CopyImage,
    Read,
    Renderbuffer,
    BindMany,
}

impl TextureAction {
    pub fn of(name: &str, operation: Operation) -> Option<Self> {
        const MANY: &str = "BindTextures BindTextureUnit BindSamplers BindImageTextures \
            BindBuffersBase BindBuffersRange BindVertexBuffers VertexArrayVertexBuffers";
        let has = |part| name.contains(part);
        Some(match name {
            _ if is_listed(MANY, name) => Self::BindMany,
            _ if has("RenderbufferStorage") => Self::Renderbuffer,
            "CopyImageSubData" => Self::CopyImage,
            _ if operation == Operation::Mipmap => Self::Mipmap,
            _ if !has("Tex") || has("EGLImage") || has("Mem") || name.starts_with("Bind") => {
                return None;
            }
            _ if operation == Operation::Readback => Self::Read,
            _ if name.starts_with("Get") => return None,
            _ if has("SubImage") || name == "ClearTexImage" => Self::Write,
            _ if has("Image") || has("Storage") => Self::Allocate(has("Storage")),
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum WorkAction {
    Draw,
    Begin,
    /// It draws at the raster position.
    Pixels,
    Dispatch,
    Clear,
    ClearOne,
    Blit,
    ReadPixels,
    /// With what it begins or ends.
    Start(Part),
    Stop(Part),
    Timestamp,
    QueryResult,
}

impl WorkAction {
    pub fn of(name: &str, operation: Operation) -> Option<Self> {
        Some(match (name, operation) {
            ("Begin", _) => Self::Begin,
            ("Bitmap" | "DrawPixels" | "CopyPixels", _) => Self::Pixels,
            ("Clear", _) => Self::Clear,
            ("BlitFramebuffer" | "BlitNamedFramebuffer", _) => Self::Blit,
            ("ReadPixels" | "ReadnPixels", _) => Self::ReadPixels,
            ("BeginQuery" | "BeginQueryIndexed", _) => Self::Start(Part::ActiveQuery),
            ("EndQuery" | "EndQueryIndexed", _) => Self::Stop(Part::ActiveQuery),
            ("BeginConditionalRender", _) => Self::Start(Part::Condition),
            ("EndConditionalRender", _) => Self::Stop(Part::Condition),
            ("BeginTransformFeedback", _) => Self::Start(Part::Feedback),
            ("EndTransformFeedback", _) => Self::Stop(Part::Feedback),
            ("QueryCounter", _) => Self::Timestamp,
            _ if name.starts_with("GetQueryObject") || name.starts_with("GetQueryBufferObject") => {
                Self::QueryResult
            }
            (_, Operation::Clear) => Self::ClearOne,
            (_, Operation::Draw) => Self::Draw,
            (_, Operation::Dispatch) => Self::Dispatch,
            _ => return None,
        })
    }
}
