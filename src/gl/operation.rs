//! The kind of work that a command is.

use bytemuck::{CheckedBitPattern, NoUninit};
use serde::{Deserialize, Serialize};

use super::Command;

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    NoUninit,
    CheckedBitPattern,
)]
#[repr(u8)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    Draw,
    Dispatch,
    Clear,
    Blit,
    /// What a swap does to a multisampled window. No command is of this kind.
    Resolve,
    Copy,
    Upload,
    Mipmap,
    Readback,
    /// Blocks until earlier work is done, and does none itself.
    Wait,
    /// Compiles or links a shader.
    Compile,
    /// Costs only CPU time.
    State,
}

impl Operation {
    #[inline]
    pub fn is_gpu_work(self) -> bool {
        self < Self::Wait
    }

    /// Whether it runs the program that is in use.
    #[inline]
    pub fn runs_program(self) -> bool {
        matches!(self, Self::Draw | Self::Dispatch)
    }

    /// Whether it copies one framebuffer into another.
    pub fn blits(self) -> bool {
        matches!(self, Self::Blit | Self::Resolve)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Draw => "draw",
            Self::Dispatch => "dispatch",
            Self::Clear => "clear",
            Self::Blit => "blit",
            Self::Resolve => "resolve",
            Self::Copy => "copy",
            Self::Upload => "upload",
            Self::Mipmap => "mipmap",
            Self::Readback => "readback",
            Self::Wait => "wait",
            Self::Compile => "compile",
            Self::State => "state",
        }
    }

    pub(crate) fn of(command: &Command) -> Self {
        let stem = &command.stem()[2..];
        let is = |names: &str| names.split(' ').any(|name| stem == name);
        let starts = |prefixes: &str| prefixes.split(' ').any(|prefix| stem.starts_with(prefix));
        let takes = |names: &str| {
            names
                .split(' ')
                .any(|name| command.position(name).is_some())
        };
        if (starts("Draw MultiDraw MultiModeDraw Rect CallList EvalMesh") && !starts("DrawBuffer"))
            || is("Begin Bitmap CopyPixels")
        {
            Self::Draw
        } else if starts("DispatchCompute") {
            Self::Dispatch
        } else if is("Clear") || starts("ClearBuffer ClearNamed ClearTex") {
            Self::Clear
        } else if starts("Blit ResolveMultisample") {
            Self::Blit
        } else if starts("Copy") || is("Accum") {
            Self::Copy
        } else if starts("Generate") {
            Self::Mipmap
        } else if starts("ReadPixels ReadnPixels")
            || (starts("Get") && (stem.ends_with("Image") || stem.ends_with("BufferSubData")))
        {
            Self::Readback
        } else if (stem.contains("Image") && takes("pixels data bits"))
            || (starts("Buffer NamedBuffer") && takes("data"))
        {
            Self::Upload
        } else if starts("MapBuffer MapNamedBuffer GetQueryObject")
            || is("Finish FinishFence TestFence ClientWaitSync GetSynciv")
        {
            Self::Wait
        } else if starts("CompileShader CreateShaderProgram")
            || is("LinkProgram ProgramBinary ProgramString NamedProgramString SpecializeShader")
        {
            Self::Compile
        } else {
            Self::State
        }
    }
}
