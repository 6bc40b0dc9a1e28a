//! Parameters by meaning, so that one handler serves every variant of a command.

use super::{Command, Shape, Type};

macro_rules! fields {
    ($($field:ident = $names:literal,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Field {
            /// The first pointer to untyped memory.
            Data,
            $($field,)*
        }

        /// The registry's names for each field after `Data`.
        const NAMES: &[&str] = &[$($names,)*];
    };
}

fields! {
    Target = "target",
    Index = "index",
    Unit = "texunit unit",
    Program = "program programObj shader shaderObj",
    Texture = "texture",
    Buffer = "buffer",
    Framebuffer = "framebuffer",
    Level = "level lod",
    Width = "width",
    Height = "height",
    Depth = "depth",
    Format = "format",
    InternalFormat = "internalformat internalFormat",
    Levels = "levels",
    Type = "type",
    Size = "size fsize",
    ImageSize = "imageSize",
    Room = "bufSize",
    Length = "length",
    Access = "access",
    Stride = "stride",
    Mode = "mode",
    First = "first start",
    End = "end",
    Count = "count",
    Draws = "drawcount primcount",
    Instances = "instancecount primcount",
    BaseVertex = "basevertex",
    BaseInstance = "baseinstance",
}

/// Where one command has each field.
pub(crate) struct Fields([Option<u8>; NAMES.len() + 1]);

impl Fields {
    pub fn of(command: &Command) -> Self {
        let mut parameters = command.parameters.iter();
        let data =
            parameters.position(|each| each.base == Type::Void && each.shape != Shape::Value);
        let named = |names: &str| names.split(' ').find_map(|name| command.position(name));
        Self(std::array::from_fn(|field| {
            let position = if field == 0 {
                data
            } else {
                named(NAMES[field - 1])
            };
            position.map(|position| position as u8)
        }))
    }

    #[inline]
    pub fn position(&self, field: Field) -> Option<usize> {
        self.0[field as usize].map(usize::from)
    }
}
