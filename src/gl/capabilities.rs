//! What a context can do, going by its version and extensions.
//!
//! `eglGetProcAddress` answers for any name at all, so it cannot be asked.

use std::ffi::{CStr, CString, c_char, c_void};

use rustc_hash::FxHashSet;

use super::{Command, CommandId, EntryPoint, MAX_PARAMETERS};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Profile {
    Compatibility,
    Core,
    Es,
}

/// Major and minor.
pub type Version = (u8, u8);

#[derive(Debug)]
pub struct Capabilities {
    pub profile: Profile,
    pub version: Version,
    pub vendor: String,
    pub renderer: String,
    /// The whole of `GL_VERSION`, which names the driver's release too.
    pub release: String,
    extensions: FxHashSet<String>,
    /// Whether a buffer can be bound for pixel transfers.
    pub pixel_buffers: bool,
    pub framebuffers: bool,
    /// Whether reading and drawing have framebuffer bindings of their own.
    pub blits: bool,
    pub query_buffers: bool,
    pub timestamps: bool,
    /// Whether occlusion queries count samples, and do not only tell if there were any.
    pub sample_counts: bool,
    pub limits: Limits,
}

/// The limits that differ between vendors, and that a replay can make up for.
#[derive(Debug, Default)]
pub struct Limits {
    /// As many as every kind of colour and depth target can have, so that all of a framebuffer's
    /// agree.
    pub samples: u32,
    /// What the offset of a range must be a multiple of, or 0 if the context has no such ranges.
    pub uniform_alignment: u32,
    pub storage_alignment: u32,
    pub texture_alignment: u32,
}

/// The first `MAJOR.MINOR` in a `GL_VERSION` string.
fn parse_version(text: &str) -> Option<Version> {
    match text.as_bytes()[text.find(|letter: char| letter.is_ascii_digit())?..] {
        [major, b'.', minor @ b'0'..=b'9', ..] => Some((major - b'0', minor - b'0')),
        _ => None,
    }
}

impl Capabilities {
    /// Asks the current context.
    pub(super) fn query(address_of: impl Fn(&CStr) -> *const c_void) -> Option<Self> {
        let call = |name: &str, first: u32, second: u64| {
            let entry = EntryPoint::new(address_of(&CString::new(name).ok()?).cast_mut())?;
            let mut slots = [0; MAX_PARAMETERS];
            slots[0] = first.into();
            slots[1] = second;
            // SAFETY: the only pointer passed below is to room for one integer.
            Some(unsafe { CommandId::find(name)?.command().invoke(entry, &slots) })
        };
        let integer = |name| {
            let mut value = 0_u32;
            call("glGetIntegerv", name, &raw mut value as u64);
            value
        };
        let string = |command, name, index| {
            let text = call(command, name, index).filter(|address| *address != 0)?;
            // SAFETY: these commands return a terminated string, or null.
            Some(
                unsafe { CStr::from_ptr(text as *const c_char) }
                    .to_string_lossy()
                    .into_owned(),
            )
        };
        let release = string("glGetString", glow::VERSION, 0)?;
        let version = parse_version(&release)?;
        let profile = if release.starts_with("OpenGL ES") {
            Profile::Es
        } else if version >= (3, 2)
            && integer(glow::CONTEXT_PROFILE_MASK) & glow::CONTEXT_CORE_PROFILE_BIT != 0
        {
            Profile::Core
        } else {
            Profile::Compatibility
        };
        let extensions = match version >= (3, 0) {
            true => (0..integer(glow::NUM_EXTENSIONS))
                .filter_map(|index| string("glGetStringi", glow::EXTENSIONS, index.into()))
                .collect(),
            false => string("glGetString", glow::EXTENSIONS, 0)?
                .split(' ')
                .map(String::from)
                .collect(),
        };
        let mut all = Self {
            vendor: string("glGetString", glow::VENDOR, 0)?,
            renderer: string("glGetString", glow::RENDERER, 0)?,
            release,
            profile,
            version,
            extensions,
            pixel_buffers: false,
            framebuffers: false,
            blits: false,
            query_buffers: false,
            timestamps: false,
            sample_counts: profile != Profile::Es && version >= (1, 5),
            limits: Limits::default(),
        };
        all.pixel_buffers = all.since((2, 1), (3, 0)) || all.has("GL_NV_pixel_buffer_object");
        all.blits = all.since((3, 0), (3, 0)) || all.has("GL_ARB_framebuffer_object");
        all.framebuffers = all.blits || all.es((2, 0)) || all.has("GL_OES_framebuffer_object");
        all.query_buffers = all.desktop((4, 4)) || all.has("GL_ARB_query_buffer_object");
        all.timestamps = all.desktop((3, 3))
            || all.has("GL_ARB_timer_query")
            || all.has("GL_EXT_disjoint_timer_query");
        let limit = |name, is_present: bool| is_present.then(|| integer(name));
        let has_textures = all.since((3, 2), (3, 1));
        let has_ranges = all.since((4, 3), (3, 2))
            || all.has("GL_ARB_texture_buffer_range")
            || all.has("GL_EXT_texture_buffer");
        let has_uniforms = all.since((3, 1), (3, 0)) || all.has("GL_ARB_uniform_buffer_object");
        let has_storage =
            all.since((4, 3), (3, 1)) || all.has("GL_ARB_shader_storage_buffer_object");
        let samples = [
            limit(
                glow::MAX_SAMPLES,
                all.blits || all.has("GL_EXT_multisampled_render_to_texture"),
            ),
            limit(glow::MAX_COLOR_TEXTURE_SAMPLES, has_textures),
            limit(glow::MAX_DEPTH_TEXTURE_SAMPLES, has_textures),
        ];
        all.limits = Limits {
            samples: samples.into_iter().flatten().min().unwrap_or(0),
            uniform_alignment: limit(glow::UNIFORM_BUFFER_OFFSET_ALIGNMENT, has_uniforms)
                .unwrap_or(0),
            storage_alignment: limit(glow::SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT, has_storage)
                .unwrap_or(0),
            texture_alignment: limit(glow::TEXTURE_BUFFER_OFFSET_ALIGNMENT, has_ranges)
                .unwrap_or(0),
        };
        Some(all)
    }

    pub fn is_es(&self) -> bool {
        self.profile == Profile::Es
    }

    pub fn desktop(&self, least: Version) -> bool {
        !self.is_es() && self.version >= least
    }

    pub fn es(&self, least: Version) -> bool {
        self.is_es() && self.version >= least
    }

    pub fn since(&self, desktop: Version, es: Version) -> bool {
        self.desktop(desktop) || self.es(es)
    }

    pub fn has(&self, extension: &str) -> bool {
        self.extensions.contains(extension)
    }

    pub fn has_fixed_function(&self) -> bool {
        self.profile == Profile::Compatibility || (self.is_es() && self.version.0 == 1)
    }

    pub(super) fn provides(&self, command: &Command) -> bool {
        command.providers().any(|provider| {
            let version = |prefix| parse_version(&provider.strip_prefix(prefix)?.replace('_', "."));
            if provider == "GL_VERSION_ES_CM_1_0" {
                self.is_es() && self.version.0 == 1
            } else if let Some(least) = version("GL_VERSION_") {
                self.desktop(least)
            } else if let Some(least) = version("GL_ES_VERSION_") {
                self.es(least)
            } else {
                self.has(provider)
            }
        })
    }
}
