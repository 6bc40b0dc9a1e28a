//! What apitrace's tools conclude from a function's name alone.
//!
//! Call sets and dumps are shared with those tools, so these classes follow theirs even where
//! they are incomplete. The profiler has its own, in `replay::Operation`.

use std::sync::LazyLock;

use regex::RegexSet;

/// The family of APIs that a trace was recorded from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Api {
    /// GLX, WGL or CGL.
    Desktop,
    Egl,
    Direct3d,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Role {
    /// Selected by `/frame` in a call set.
    pub ends_frame: bool,
    /// Selected by `/fbo`.
    pub changes_target: bool,
    /// Selected by `/draw`.
    pub renders: bool,
    /// Left out of a dump unless it is verbose.
    pub chatter: bool,
    /// The API that a call to this function gives away.
    pub api: Option<Api>,
}

const FRAME_ENDS: [&str; 10] = [
    "glXSwapBuffers",
    "glXSwapBuffersMscOML",
    "eglSwapBuffers",
    "eglSwapBuffersWithDamageEXT",
    "eglSwapBuffersWithDamageKHR",
    "wglSwapBuffers",
    "wglSwapLayerBuffers",
    "wglSwapMultipleBuffers",
    "CGLFlushDrawable",
    "glFrameTerminatorGREMEDY",
];

const CHATTER: &str = "glGetString glGetStringi glIsAsyncMarkerSGIX glIsBuffer glIsBufferARB \
    glIsBufferResidentNV glIsEnabled glIsEnabledIndexedEXT glIsEnabledi glIsFenceAPPLE glIsFenceNV \
    glIsFramebuffer glIsFramebufferEXT glIsList glIsNameAMD glIsNamedBufferResidentNV \
    glIsNamedStringARB glIsObjectBufferATI glIsOcclusionQueryNV glIsProgram glIsProgramARB \
    glIsProgramNV glIsProgramPipeline glIsQuery glIsQueryARB glIsRenderbuffer glIsRenderbufferEXT \
    glIsSampler glIsShader glIsSync glIsTexture glIsTextureEXT glIsTransformFeedback \
    glIsTransformFeedbackNV glIsVariantEnabledEXT glIsVertexArray glIsVertexArrayAPPLE \
    glIsVertexAttribEnabledAPPLE glXGetClientString glXGetConfig glXGetCurrentContext \
    glXGetCurrentDisplay glXGetCurrentDisplayEXT glXGetCurrentDrawable glXGetCurrentReadDrawable \
    glXGetCurrentReadDrawableSGI glXGetFBConfigAttrib glXGetFBConfigAttribSGIX glXGetProcAddress \
    glXGetProcAddressARB glXIsDirect glXQueryExtension glXQueryExtensionsString glXQueryVersion \
    wglDescribePixelFormat wglGetCurrentContext wglGetCurrentDC wglGetDefaultProcAddress \
    wglGetExtensionsStringARB wglGetExtensionsStringEXT wglGetPixelFormat \
    wglGetPixelFormatAttribivARB wglGetPixelFormatAttribivEXT wglGetProcAddress \
    CGLGetCurrentContext eglGetConfigAttrib eglGetProcAddress eglQueryString";

static RENDERS: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new([
        r"^gl(Multi|MultiMode)?Draw(Range|Mesh)?(Arrays|Elements|TransformFeedback)",
        r"^gl(Clear|End|DrawPixels|CallLists?|EvalMesh[12]|Rect[dfis]v?|BlitFramebuffer[A-Z]*)$",
    ])
    .expect("the patterns are valid")
});

impl Role {
    pub fn of(name: &str) -> Self {
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        let ends_frame = FRAME_ENDS.contains(&name);
        Self {
            ends_frame,
            changes_target: ends_frame || name.starts_with("glBindFramebuffer"),
            renders: RENDERS.is_match(name),
            chatter: CHATTER.split(' ').any(|listed| listed == name),
            api: if starts(&["glX", "wgl", "CGL"]) {
                Some(Api::Desktop)
            } else if starts(&["egl"]) {
                Some(Api::Egl)
            } else if starts(&["Direct", "D3D", "CreateDXGI", "IDirect", "ID3D", "IDXGI"]) {
                Some(Api::Direct3d)
            } else {
                None
            },
        }
    }
}
