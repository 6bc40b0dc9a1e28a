//! Why a replay stops short.

use crate::{gl, trace};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Gl(#[from] gl::Error),
    #[error(transparent)]
    Trace(#[from] trace::Error),
    #[error(
        "this is a Direct3D trace, and glprof replays OpenGL and OpenGL ES; \
         use apitrace's d3dretrace"
    )]
    Direct3d,
    #[error(
        "the trace has no GL calls: its program ended before it drew, or draws through another \
         API than the one traced (`apitrace trace --api gl` is for GLX, `--api egl` for EGL)"
    )]
    NoCalls,
    #[error(
        "none of the trace's {0} GL calls has a context: record it again with the other of \
         `apitrace trace --api egl` and `--api gl`"
    )]
    NoContext(u64),
    #[error("call {0}: {1}")]
    Context(u64, gl::Error),
    #[error("the driver lost the context at call {0}, as it does when the GPU hangs or is reset")]
    ContextLost(u64),
    #[error("another replay is running on this thread, and would lose its context")]
    Nested,
}
