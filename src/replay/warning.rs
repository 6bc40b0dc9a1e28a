//! What went wrong with a call, in a replay that goes on.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Warning {
    pub call: u64,
    pub function: String,
    pub problem: Problem,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Problem {
    SkippedDraw,
    SkippedCall,
    /// glprof does not replay the function.
    Unsupported,
    /// The driver lacks it.
    MissingFunction,
    NoContext,
    Shader,
    IncompleteFramebuffer,
    GlError,
    /// The call was replayed, but not quite as it was recorded.
    Approximation,
    /// A repeat of a frame has drawn something else than the frame.
    InexactRepeat,
}

impl Problem {
    /// What a count of these is a count of.
    pub fn plural(self) -> &'static str {
        match self {
            Self::SkippedDraw => "skipped draws",
            Self::SkippedCall => "skipped calls",
            Self::Unsupported => "unsupported calls",
            Self::MissingFunction => "calls that the driver lacks",
            Self::NoContext => "calls without a context",
            Self::Shader => "failed shaders and links",
            Self::IncompleteFramebuffer => "incomplete framebuffers",
            Self::GlError => "GL errors",
            Self::Approximation => "approximations",
            Self::InexactRepeat => "repeats unlike the real frame",
        }
    }
}

/// How the handling of a call ends early. Boxed, so that the usual `Ok` costs nothing.
pub(super) type Handled<T = ()> = Result<T, Box<Trouble>>;

#[derive(Debug)]
pub(super) enum Trouble {
    /// The call has no place in a replay, and nothing is lost.
    Needless,
    Warn(Problem, String),
    ContextLost,
}

#[cold]
pub(super) fn trouble<T>(problem: Problem, text: impl Into<String>) -> Handled<T> {
    Err(Box::new(Trouble::Warn(problem, text.into())))
}

#[cold]
pub(super) fn refuse<T>(text: impl Into<String>) -> Handled<T> {
    trouble(Problem::SkippedCall, text)
}

pub(super) fn needless<T>() -> Handled<T> {
    Err(Box::new(Trouble::Needless))
}

/// Refuses a call that would read more than the trace holds.
#[inline]
pub(super) fn require(what: &str, recorded: usize, needed: u64) -> Handled {
    match recorded as u64 >= needed {
        true => Ok(()),
        false => refuse(format!(
            "it reads {needed} {what}, and the trace has {recorded}"
        )),
    }
}
