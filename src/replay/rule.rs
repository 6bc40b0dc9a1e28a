//! How each parameter gets from the trace to the driver, derived from the registry.
//!
//! The tables here add what `gl.xml` leaves unsaid.

use crate::gl::{Class, Command, Length, Parameter, Shape, Type};
use crate::trace::Value;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Rule {
    Integer,
    Float,
    Double,
    Name(Class),
    /// A name whose class is given by the enum at this position.
    NameOfKind(u8),
    DeletedName(Class),
    Location,
    Array(Type, Count),
    /// An array that may be null.
    OptionalArray(Type, Count),
    Names(Class, Count),
    DeletedNames(Class, Count),
    NewNames(Class, Count),
    /// Room for output that is of no use to a replay.
    Output(Type, Count),
    /// A string, with the position of its length if it has one.
    Text(Option<u8>),
    Texts(Count),
    /// The lengths of the strings at this position.
    TextLengths(u8),
    /// Untyped memory, in bytes.
    Bytes(Count),
    /// Left null, for the command's special case to fill in.
    Claimed,
}

/// How many elements the driver reads or writes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Count {
    Fixed(u8),
    /// The argument at this position, times a factor.
    Counted(u8, u8),
    /// Decided by an enum, and never above [`MOST_BY_NAME`].
    ByName,
}

/// A matrix is the largest thing that an enum can name.
pub(super) const MOST_BY_NAME: usize = 16;

/// Commands by stem, the array, and the parameter and factor that give its length.
const COUNTED: [(&str, &str, &str, u8); 8] = [
    (
        "glViewportArrayv glScissorArrayv glScissorExclusiveArrayv glWindowRectangles",
        "v box",
        "count",
        4,
    ),
    (
        "glDepthRangeArrayv glDepthRangeArrayfv glDepthRangeArraydv",
        "v",
        "count",
        2,
    ),
    (
        "glFramebufferSampleLocationsfv glNamedFramebufferSampleLocationsfv",
        "v",
        "count",
        2,
    ),
    (
        "glInvalidateNamedFramebufferData glInvalidateNamedFramebufferSubData",
        "attachments",
        "numAttachments",
        1,
    ),
    ("glNamedFramebufferDrawBuffers", "bufs", "n", 1),
    (
        "glVertexArrayVertexBuffers",
        "buffers offsets strides",
        "count",
        1,
    ),
    (
        "glSpecializeShader",
        "pConstantIndex pConstantValue",
        "numSpecializationConstants",
        1,
    ),
    (
        "glMultiDrawArrays glMultiDrawElements glMultiDrawElementsBaseVertex",
        "first count basevertex",
        "drawcount primcount",
        1,
    ),
];

/// Commands for which null means "unbind them all".
const MULTI_BINDS: &str = "glBindBuffersBase glBindBuffersRange glBindTextures glBindSamplers \
                           glBindImageTextures glBindVertexBuffers glVertexArrayVertexBuffers";

pub(super) fn listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|each| each == name)
}

fn position(command: &Command, names: &str) -> Option<u8> {
    names
        .split(' ')
        .find_map(|name| command.position(name))
        .map(|position| position as u8)
}

fn count(command: &Command, parameter: &Parameter) -> Option<Count> {
    let stem = command.stem();
    let known = COUNTED
        .iter()
        .find(|row| listed(row.0, stem) && listed(row.1, parameter.name));
    if let Some((_, _, count, times)) = known {
        return Some(Count::Counted(position(command, count)?, *times));
    }
    match parameter.length {
        Length::Fixed(count) => Some(Count::Fixed(count)),
        Length::Counted(position, times) => Some(Count::Counted(position, times)),
        Length::ByName => Some(Count::ByName),
        // Four components at most, as for `glClearBufferfv`.
        Length::Unstated if position(command, "pname drawbuffer").is_some() => Some(Count::ByName),
        Length::Unstated if stem == "glVertexAttribL1ui64v" => Some(Count::Fixed(1)),
        Length::Unstated => None,
    }
}

/// The class of the object that a command returns.
pub(super) fn result_class(command: &Command) -> Option<Class> {
    match command.stem() {
        "glGetTextureHandle" | "glGetTextureSamplerHandle" | "glGetImageHandle" => {
            Some(Class::BindlessHandle)
        }
        _ => command.result,
    }
}

impl Rule {
    /// The slot for a plain number, if that is what the rule is for.
    #[inline(always)]
    pub fn number(self, value: Value) -> Option<u64> {
        match self {
            Self::Integer => Some(value.bits()),
            Self::Float => Some(value.float().to_bits().into()),
            Self::Double => Some(value.double().to_bits()),
            _ => None,
        }
    }

    /// `None` if nothing here says how much memory a pointer stands for.
    pub fn of(command: &Command, parameter: &Parameter) -> Option<Self> {
        let stem = command.stem();
        let deletes = stem.starts_with("glDelete");
        let class = command.class_of(parameter);
        let count = count(command, parameter);
        Some(match (parameter.shape, parameter.base, class) {
            (_, Type::Opaque, _) => return None,
            (Shape::Value, _, Some(class)) if deletes => Self::DeletedName(class),
            (Shape::Value, _, Some(class)) | (Shape::In, Type::Void, Some(class)) => {
                Self::Name(class)
            }
            (Shape::Value, Type::F32, _) => Self::Float,
            (Shape::Value, Type::F64, _) => Self::Double,
            (Shape::Value, ..) => match (stem, parameter.name) {
                (_, "location") if stem.contains("Uniform") => Self::Location,
                ("glCopyImageSubData", "srcName") => {
                    Self::NameOfKind(position(command, "srcTarget")?)
                }
                ("glCopyImageSubData", "dstName") => {
                    Self::NameOfKind(position(command, "dstTarget")?)
                }
                ("glObjectLabel", "name") | ("glLabelObject", "object") => Self::NameOfKind(0),
                _ => Self::Integer,
            },
            (Shape::In, _, Some(class)) if deletes => Self::DeletedNames(class, count?),
            (Shape::In, _, Some(class)) => Self::Names(class, count?),
            (Shape::Out, _, Some(class)) => Self::NewNames(class, count?),
            (Shape::In, Type::Char, _) => Self::Text(match count {
                Some(Count::Counted(position, _)) => Some(position),
                _ => position(command, "length"),
            }),
            (Shape::In, Type::Void, _) => {
                Self::Bytes(count.filter(|count| *count != Count::ByName)?)
            }
            (Shape::In, ..) if parameter.name == "length" => {
                Self::TextLengths(position(command, "string path")?)
            }
            (Shape::In, base, _) if listed(MULTI_BINDS, stem) => Self::OptionalArray(base, count?),
            (Shape::In, base, _) => Self::Array(base, count?),
            (Shape::Out, base, _) if base != Type::Void => Self::Output(base, count?),
            (Shape::InPointers, Type::Char, _) => Self::Texts(count?),
            _ => return None,
        })
    }
}
