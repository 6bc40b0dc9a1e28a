//! Attribute lists, and what they tell of the recorded windows and contexts.

use rustc_hash::FxHashMap;

use crate::gl::{ContextRequest, Profile, WindowBuffers};
use crate::replay::Samples;
use crate::trace::Value;

const EGL_NONE: u64 = 0x3038;
/// GLX, WGL, EGL and CGL.
const SAMPLES: [u64; 4] = [100_001, 0x2042, 0x3031, 56];
/// GLX and WGL.
const SRGB_CAPABLE: [u64; 2] = [0x20b2, 0x20a9];
/// GLX and CGL, then WGL and EGL.
const ALPHA_SIZE: [u64; 3] = [11, 0x201b, 0x3021];
const DEPTH_SIZE: [u64; 3] = [12, 0x2022, 0x3025];
const STENCIL_SIZE: [u64; 3] = [13, 0x2023, 0x3026];
/// The members of WGL's `PIXELFORMATDESCRIPTOR` that say the same.
pub(super) const DESCRIPTOR_SIZES: [(&str, u64); 3] = [
    ("cAlphaBits", ALPHA_SIZE[1]),
    ("cDepthBits", DEPTH_SIZE[1]),
    ("cStencilBits", STENCIL_SIZE[1]),
];
const CGL_PROFILE: u64 = 99;
const CGL_CORE_PROFILE: u64 = 0x3200;
/// The attributes of a context: in GLX and WGL, and in EGL.
const MAJOR_VERSION: [u64; 2] = [0x2091, 0x3098];
const MINOR_VERSION: [u64; 2] = [0x2092, 0x30fb];
const PROFILE_MASK: [u64; 2] = [0x9126, 0x30fd];

/// What sets a config apart from the one that a replay uses.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Format {
    pub samples: u32,
    pub srgb: bool,
    /// A program may get more than it asks for, so one is missing only if the program was told so.
    pub buffers: WindowBuffers,
    /// CGL has the profile in the pixel format.
    pub core: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Config {
    Handle(u64),
    Visual(u64),
}

/// What the program asked of each config, and what it was told.
#[derive(Default)]
pub(super) struct Formats {
    requested: FxHashMap<Config, Format>,
    recorded: FxHashMap<Config, Format>,
}

pub(super) struct Attributes(pub Vec<(u64, u64)>);

impl Attributes {
    pub fn pairs(list: Value) -> Self {
        Self::with_flags(list, |_| false)
    }

    /// `glXChooseVisual` gives its booleans no value.
    pub fn of_visual(list: Value) -> Self {
        Self::with_flags(list, |key| matches!(key, 1 | 4..=6))
    }

    /// Nor does CGL.
    pub fn of_cgl(list: Value) -> Self {
        Self::with_flags(list, |key| {
            !matches!(key, 7 | 8 | 11..=14 | 55 | 56 | 70 | 84 | CGL_PROFILE | 128)
        })
    }

    fn with_flags(list: Value, is_flag: fn(u64) -> bool) -> Self {
        let mut words = list.elements().map(Value::bits);
        let next = || {
            let key = words.next().filter(|key| *key != 0 && *key != EGL_NONE)?;
            Some((key, if is_flag(key) { 1 } else { words.next()? }))
        };
        Self(std::iter::from_fn(next).collect())
    }

    pub fn get(&self, keys: &[u64]) -> Option<u64> {
        self.0
            .iter()
            .rfind(|pair| keys.contains(&pair.0))
            .map(|pair| pair.1)
    }

    /// From the attributes of `*_ARB_create_context` or of `eglCreateContext`.
    pub fn context(&self, es: bool) -> ContextRequest {
        let number = |keys, default| self.get(keys).map_or(default, |value| value.min(9) as u8);
        let version = (number(&MAJOR_VERSION, 1), number(&MINOR_VERSION, 0));
        let mask = self.get(&PROFILE_MASK).unwrap_or(1);
        let profile = match mask {
            _ if es || mask & 4 != 0 => Profile::Es,
            _ if mask & 2 == 0 && version >= (3, 2) => Profile::Core,
            _ => Profile::Compatibility,
        };
        ContextRequest { profile, version }
    }
}

impl Format {
    fn note(&mut self, key: u64, value: u64) {
        // "Don't care" is -1.
        let value = (value as i32).max(0) as u32;
        if SAMPLES.contains(&key) {
            self.samples = value;
        } else if SRGB_CAPABLE.contains(&key) {
            self.srgb = value != 0;
        }
    }
}

impl Formats {
    /// Notes that a search by attributes has found these configs.
    pub fn chosen(&mut self, attributes: &Attributes, configs: impl IntoIterator<Item = Config>) {
        let mut format = Format {
            core: attributes
                .get(&[CGL_PROFILE])
                .is_some_and(|profile| profile >= CGL_CORE_PROFILE),
            ..Format::default()
        };
        attributes
            .0
            .iter()
            .for_each(|(key, value)| format.note(*key, *value));
        self.requested
            .extend(configs.into_iter().map(|config| (config, format)));
    }

    /// Notes the answer to a query about a config.
    pub fn told(&mut self, config: Config, key: u64, value: u64) {
        // That stands for every visual that the trace does not name.
        if config == Config::Visual(0) {
            return;
        }
        let asked = self.get(config, Samples::Requested);
        let format = self.recorded.entry(config).or_insert(asked);
        format.note(key, value);
        let WindowBuffers {
            alpha,
            depth,
            stencil,
        } = &mut format.buffers;
        for (keys, is_there) in [
            (ALPHA_SIZE, alpha),
            (DEPTH_SIZE, depth),
            (STENCIL_SIZE, stencil),
        ] {
            if keys.contains(&key) {
                *is_there = value != 0;
            }
        }
    }

    pub fn same(&mut self, config: Config, visual: Config) {
        for formats in [&mut self.requested, &mut self.recorded] {
            if let Some(format) = formats.get(&config).copied() {
                formats.insert(visual, format);
            }
        }
    }

    pub fn get(&self, config: Config, choice: Samples) -> Format {
        let recorded = self
            .recorded
            .get(&config)
            .filter(|_| choice == Samples::Recorded);
        let mut format = recorded
            .or(self.requested.get(&config))
            .copied()
            .unwrap_or_default();
        format.buffers = self
            .recorded
            .get(&config)
            .map(|told| told.buffers)
            .unwrap_or_default();
        // A request for one sample gets the fewest that multisampling has, and an option of one
        // gets none.
        format.samples = match choice {
            Samples::Fixed(0 | 1) => 0,
            Samples::Fixed(samples) => samples,
            _ => format.samples,
        };
        format
    }
}
