//! EGL without a window system: devices, contexts and pbuffers.

use std::ffi::{CStr, c_void};
use std::num::NonZeroU32;
use std::rc::Rc;
use std::str::FromStr;
use std::{convert::Infallible, env};

use glutin::api::egl::{self, context::PossiblyCurrentContext, device::Device};
use glutin::config::{Api, ColorBufferType, ConfigSurfaceTypes, ConfigTemplateBuilder};
use glutin::context::{AsRawContext, ContextApi, ContextAttributesBuilder, GlProfile, RawContext};
use glutin::display::{AsRawDisplay, RawDisplay};
use glutin::prelude::*;
use glutin::surface::{PbufferSurface, SurfaceAttributesBuilder};
use raw_window_handle::{AndroidDisplayHandle, RawDisplayHandle};
use serde::{Deserialize, Serialize};

use super::{Profile, Size, Version};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "found no EGL driver that works without a display ({0}). On Debian or Ubuntu: \
         apt-get install libegl1 libegl-mesa0 libgl1-mesa-dri"
    )]
    NoDriver(String),
    #[error("there is no EGL device {0:?}; `glprof devices` lists them")]
    NoSuchDevice(String),
    #[error("the driver cannot {0} ({1})")]
    Egl(String, glutin::error::Error),
    #[error("the driver gives no GL version")]
    NoVersion,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub enum DeviceChoice {
    /// The first GPU that works, else a software renderer, else the surfaceless platform.
    #[default]
    Best,
    Index(usize),
    /// Part of a name in [`device_names`].
    Named(String),
    /// Mesa's surfaceless platform, which needs `EGL_PLATFORM=surfaceless` in the environment.
    Surfaceless,
}

impl DeviceChoice {
    /// Turns a name into an index, and checks that there is such a device.
    pub(crate) fn among(&self, names: &[String]) -> Result<Self, Error> {
        match self {
            Self::Index(index) if *index >= names.len() => {
                Err(Error::NoSuchDevice(index.to_string()))
            }
            Self::Named(part) => {
                let found = names
                    .iter()
                    .position(|name| name.to_lowercase().contains(&part.to_lowercase()));
                found
                    .map(Self::Index)
                    .ok_or_else(|| Error::NoSuchDevice(part.clone()))
            }
            _ => Ok(self.clone()),
        }
    }
}

impl FromStr for DeviceChoice {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(match text {
            "surfaceless" => Self::Surfaceless,
            _ => text
                .parse()
                .map_or_else(|_| Self::Named(text.into()), Self::Index),
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ContextRequest {
    pub profile: Profile,
    pub version: Version,
}

#[derive(Clone)]
pub struct Display {
    display: egl::display::Display,
    /// One for each set of buffers that the driver offers, and first the one that has them all.
    configs: Rc<[(WindowBuffers, egl::config::Config)]>,
}

/// Those that a window has besides its colours. A context can be current only with pbuffers that
/// have its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct WindowBuffers {
    pub alpha: bool,
    pub depth: bool,
    pub stencil: bool,
}

impl WindowBuffers {
    pub const ALL: Self = Self {
        alpha: true,
        depth: true,
        stencil: true,
    };

    fn of(config: &egl::config::Config) -> Option<Self> {
        let has = |size, full| [0, full].contains(&size).then_some(size == full);
        let is_plain = config.num_samples() == 0
            && config.color_buffer_type()
                == Some(ColorBufferType::Rgb {
                    r_size: 8,
                    g_size: 8,
                    b_size: 8,
                });
        is_plain.then_some(Self {
            alpha: has(config.alpha_size(), 8)?,
            depth: has(config.depth_size(), 24)?,
            stencil: has(config.stencil_size(), 8)?,
        })
    }

    /// The format of a renderbuffer for its depth and stencil, and where that is attached.
    pub fn depth_stencil(self) -> Option<(u32, u32)> {
        match (self.depth, self.stencil) {
            (true, true) => Some((glow::DEPTH24_STENCIL8, glow::DEPTH_STENCIL_ATTACHMENT)),
            (true, false) => Some((glow::DEPTH_COMPONENT24, glow::DEPTH_ATTACHMENT)),
            (false, true) => Some((glow::STENCIL_INDEX8, glow::STENCIL_ATTACHMENT)),
            (false, false) => None,
        }
    }
}

impl Default for WindowBuffers {
    fn default() -> Self {
        Self::ALL
    }
}

pub struct EglContext {
    context: PossiblyCurrentContext,
    pub buffers: WindowBuffers,
}

pub struct Pbuffer {
    surface: egl::surface::Surface<PbufferSurface>,
    pub buffers: WindowBuffers,
}

fn devices() -> Vec<Device> {
    Device::query_devices().into_iter().flatten().collect()
}

fn is_software(device: &Device) -> bool {
    device.extensions().contains("EGL_MESA_device_software")
}

fn name(device: &Device) -> String {
    let node = device
        .drm_render_device_node_path()
        .map(|path| path.display().to_string());
    let kind = if is_software(device) {
        "software"
    } else {
        "gpu"
    };
    let parts = [Some(kind), device.name(), node.as_deref()];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// The EGL devices, in the order that [`DeviceChoice::Index`] counts them.
pub fn device_names() -> Vec<String> {
    devices().iter().map(name).collect()
}

impl Display {
    pub fn open(choice: &DeviceChoice) -> Result<Self, Error> {
        let mut devices = devices();
        match choice.among(&devices.iter().map(name).collect::<Vec<_>>())? {
            DeviceChoice::Index(index) => Self::on_device(&devices[index]),
            DeviceChoice::Surfaceless => Self::surfaceless(),
            _ => {
                devices.sort_by_key(is_software);
                let working = devices
                    .iter()
                    .find_map(|device| Self::on_device(device).ok());
                working.map_or_else(Self::surfaceless, Ok)
            }
        }
    }

    fn on_device(device: &Device) -> Result<Self, Error> {
        // SAFETY: no native display is passed.
        Self::configure(unsafe { egl::display::Display::with_device(device, None) })
    }

    fn surfaceless() -> Result<Self, Error> {
        if env::var_os("EGL_PLATFORM").is_none_or(|platform| platform != "surfaceless") {
            return Err(Error::NoDriver(
                "no device, and EGL_PLATFORM is not surfaceless".into(),
            ));
        }
        // glutin has no call for this platform, but takes Android's handle as EGL_DEFAULT_DISPLAY.
        let handle = RawDisplayHandle::Android(AndroidDisplayHandle::new());
        // SAFETY: that handle holds no pointer.
        Self::configure(unsafe { egl::display::Display::new(handle) })
    }

    fn configure(display: glutin::error::Result<egl::display::Display>) -> Result<Self, Error> {
        let no_driver = |error: glutin::error::Error| Error::NoDriver(error.to_string());
        let display = display.map_err(no_driver)?;
        let template = ConfigTemplateBuilder::new()
            .with_surface_type(ConfigSurfaceTypes::PBUFFER)
            .with_api(Api::empty())
            .with_alpha_size(0)
            .with_depth_size(0)
            .with_stencil_size(0);
        // SAFETY: the template names no native window.
        let configs = unsafe { display.find_configs(template.build()) }.map_err(no_driver)?;
        let mut configs: Vec<_> = configs
            .filter_map(|config| Some((WindowBuffers::of(&config)?, config)))
            .collect();
        configs.sort_by_key(|(buffers, config)| {
            std::cmp::Reverse((*buffers, config.api().bits().count_ones()))
        });
        configs.dedup_by_key(|(buffers, _)| *buffers);
        if configs
            .first()
            .is_none_or(|(buffers, _)| *buffers != WindowBuffers::ALL)
        {
            return Err(Error::NoDriver(
                "it has no RGBA8 pbuffer with depth and stencil".into(),
            ));
        }
        Ok(Self {
            display,
            configs: configs.into(),
        })
    }

    /// The one with just these buffers, or else the one with all.
    fn config(&self, wanted: WindowBuffers) -> &(WindowBuffers, egl::config::Config) {
        self.configs
            .iter()
            .find(|(buffers, _)| *buffers == wanted)
            .unwrap_or(&self.configs[0])
    }

    pub fn create_context(
        &self,
        request: ContextRequest,
        buffers: WindowBuffers,
        share: Option<&EglContext>,
    ) -> Result<EglContext, Error> {
        let (buffers, config) = self.config(buffers);
        let (major, minor) = request.version;
        let version = Some(glutin::context::Version::new(major, minor));
        let builder = ContextAttributesBuilder::new();
        let mut builder = match request.profile {
            Profile::Es => builder.with_context_api(ContextApi::Gles(version)),
            desktop => builder
                .with_context_api(ContextApi::OpenGl(version))
                .with_profile(if desktop == Profile::Core {
                    GlProfile::Core
                } else {
                    GlProfile::Compatibility
                }),
        };
        if let Some(share) = share {
            builder = builder.with_sharing(&share.context);
        }
        // SAFETY: the attributes name no native window.
        let context = unsafe { self.display.create_context(config, &builder.build(None)) };
        let what = || format!("make a context for {:?} {major}.{minor}", request.profile);
        let context = context.map_err(|error| Error::Egl(what(), error))?;
        Ok(EglContext {
            context: context.treat_as_possibly_current(),
            buffers: *buffers,
        })
    }

    pub fn create_pbuffer(&self, size: Size, buffers: WindowBuffers) -> Result<Pbuffer, Error> {
        let (buffers, config) = self.config(buffers);
        let side = |length| NonZeroU32::new(length).unwrap_or(NonZeroU32::MIN);
        let attributes = SurfaceAttributesBuilder::<PbufferSurface>::new()
            .build(side(size.width), side(size.height));
        // SAFETY: a pbuffer depends on no native object.
        let surface = unsafe { self.display.create_pbuffer_surface(config, &attributes) };
        surface
            .map(|surface| Pbuffer {
                surface,
                buffers: *buffers,
            })
            .map_err(|error| Error::Egl(format!("make a {size} pbuffer"), error))
    }

    pub(super) fn address_of(&self, name: &CStr) -> *const c_void {
        self.display.get_proc_address(name)
    }

    pub(super) fn raw(&self) -> *const c_void {
        let RawDisplay::Egl(display) = self.display.raw_display();
        display
    }
}

impl EglContext {
    /// Makes it current, with surfaces to draw to and to read from, or with none.
    pub fn make_current(&self, surfaces: Option<(&Pbuffer, &Pbuffer)>) -> Result<(), Error> {
        match surfaces {
            Some((draw, read)) => self
                .context
                .make_current_draw_read(&draw.surface, &read.surface),
            None => self.context.make_current_surfaceless(),
        }
        .map_err(|error| Error::Egl("make a context current".into(), error))
    }

    pub(super) fn raw(&self) -> *const c_void {
        let RawContext::Egl(context) = self.context.raw_context();
        context
    }
}
