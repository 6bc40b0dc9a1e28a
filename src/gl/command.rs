//! What the registry says about a command.

use super::constant;
use super::thunk::{EntryPoint, Slots, Thunk};

#[derive(Debug)]
pub struct Command {
    pub name: &'static str,
    pub parameters: &'static [Parameter],
    /// The class of the object that it returns.
    pub result: Option<Class>,
    pub(super) alias: Option<&'static str>,
    providers: &'static str,
    thunk: Thunk,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: &'static str,
    /// The type of the value, or of what it points to.
    pub base: Type,
    pub shape: Shape,
    pub class: Option<Class>,
    pub length: Length,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Void,
    Char,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
    /// As wide as a pointer.
    Size,
    Sync,
    /// A callback, or a handle from another API.
    Opaque,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Value,
    In,
    Out,
    InPointers,
    OutPointers,
}

/// How many elements a pointer stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Length {
    Unstated,
    Fixed(u8),
    /// The value of the parameter at this position, times a factor.
    Counted(u8, u8),
    /// It depends on the `pname` parameter.
    ByName,
}

/// A space of object names. Shaders and programs are one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Class {
    Buffer,
    Texture,
    Renderbuffer,
    Sampler,
    Program,
    Sync,
    BindlessHandle,
    Framebuffer,
    VertexArray,
    Query,
    Pipeline,
    TransformFeedback,
    Fence,
}

impl Class {
    /// The class of names that a label's identifier or a copy's target stands for.
    pub fn of_kind(kind: u32) -> Option<Class> {
        // The second numbers are those of EXT_debug_label.
        Some(match kind {
            glow::BUFFER | constant::BUFFER_OBJECT_EXT => Class::Buffer,
            glow::SHADER
            | glow::PROGRAM
            | constant::SHADER_OBJECT_EXT
            | constant::PROGRAM_OBJECT_EXT => Class::Program,
            glow::VERTEX_ARRAY | constant::VERTEX_ARRAY_OBJECT_EXT => Class::VertexArray,
            glow::QUERY | constant::QUERY_OBJECT_EXT => Class::Query,
            glow::PROGRAM_PIPELINE | constant::PROGRAM_PIPELINE_OBJECT_EXT => Class::Pipeline,
            glow::TRANSFORM_FEEDBACK => Class::TransformFeedback,
            glow::SAMPLER => Class::Sampler,
            glow::RENDERBUFFER => Class::Renderbuffer,
            glow::FRAMEBUFFER => Class::Framebuffer,
            glow::DISPLAY_LIST => return None,
            _ => Class::Texture,
        })
    }

    pub const COUNT: usize = Self::Fence as usize + 1;

    /// Whether the contexts of a share group have these objects in common.
    #[inline]
    pub fn is_shared(self) -> bool {
        (self as usize) < Self::Framebuffer as usize
    }
}

impl Type {
    pub fn size(self) -> usize {
        match self {
            Self::Void | Self::Char | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
            Self::Size | Self::Sync | Self::Opaque => size_of::<usize>(),
        }
    }
}

impl Command {
    pub fn class_of(&self, parameter: &Parameter) -> Option<Class> {
        let stem = self.stem();
        // Assembly programs are made by binding any name, as display lists are, so theirs stay as
        // recorded.
        let assembly = stem.starts_with("glNamedProgram")
            || stem.starts_with("glProgramNamedParameter")
            || matches!(
                stem,
                "glBindProgram" | "glGenPrograms" | "glDeletePrograms" | "glLoadProgram"
            );
        match parameter.name {
            _ if assembly => None,
            "id" if stem == "glBeginConditionalRender" => Some(Class::Query),
            "fence" | "fences" => Some(Class::Fence),
            "ptr" if stem == "glObjectPtrLabel" => Some(Class::Sync),
            "handle" | "value" | "values"
                if stem.contains("Handle") && parameter.base == Type::U64 =>
            {
                Some(Class::BindlessHandle)
            }
            _ => parameter.class,
        }
    }

    /// The versions and extensions that have it, by their registry names.
    pub fn providers(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.providers.split_whitespace()
    }

    /// The name without its vendor suffix.
    pub fn stem(&self) -> &'static str {
        const SUFFIXES: &str = "ARB EXT KHR OES NVX NV AMD ATI APPLE ANGLE IBM IMG INTEL MESA OVR \
                                QCOM SGIS SGIX SGI SUNX SUN GREMEDY HP INGR PGI 3DFX";
        let mut stems = SUFFIXES
            .split(' ')
            .filter_map(|suffix| self.name.strip_suffix(suffix));
        stems.next().unwrap_or(self.name)
    }

    pub fn position(&self, parameter: &str) -> Option<usize> {
        self.parameters
            .iter()
            .position(|each| each.name == parameter)
    }

    /// # Safety
    ///
    /// `entry` is this command's, its context is current, and every pointer in `slots` is good for
    /// as much as the driver reads or writes, and for as long as the driver keeps it.
    #[inline(always)]
    pub unsafe fn invoke(&self, entry: EntryPoint, slots: &Slots) -> u64 {
        // SAFETY: the caller's promise.
        unsafe { (self.thunk)(entry, slots) }
    }
}

pub(super) const fn command(
    name: &'static str,
    thunk: Thunk,
    result: Option<Class>,
    parameters: &'static [Parameter],
    alias: Option<&'static str>,
    providers: &'static str,
) -> Command {
    Command {
        name,
        parameters,
        result,
        alias,
        providers,
        thunk,
    }
}

pub(super) const fn parameter(
    name: &'static str,
    base: Type,
    shape: Shape,
    class: Option<Class>,
    length: Length,
) -> Parameter {
    Parameter {
        name,
        base,
        shape,
        class,
        length,
    }
}
