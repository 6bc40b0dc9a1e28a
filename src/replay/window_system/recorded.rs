//! A context as the trace has described it, and the driver's context that stands for it.

use std::cell::RefCell;
use std::rc::Rc;

use super::drawable::SharedDrawable;
use super::formats::Format;
use crate::gl::{
    self, ContextRequest, Display, Driver, EglContext, Profile, Version, WindowBuffers, constant,
};
use crate::replay::context::{CommonState, ShareGroup};
use crate::replay::{Context, ContextId};

pub(super) const LEGACY: ContextRequest = ContextRequest {
    profile: Profile::Compatibility,
    version: (1, 0),
};
const FIRST_CORE_VERSION: Version = (3, 2);

const ALWAYS_ON_IN_ES: [u32; 3] = [
    glow::PROGRAM_POINT_SIZE,
    constant::POINT_SPRITE,
    glow::TEXTURE_CUBE_MAP_SEAMLESS,
];

pub(super) struct Recorded {
    pub request: ContextRequest,
    pub format: Format,
    pub group: Rc<RefCell<ShareGroup>>,
    /// It goes once no thread has it current.
    pub destroyed: bool,
}

impl Recorded {
    /// Makes the driver's context, and leaves it current.
    pub fn realise(
        &self,
        id: ContextId,
        process: &Rc<CommonState>,
        drawable: Option<&SharedDrawable>,
    ) -> Result<Box<Context>, gl::Error> {
        let recorded_es = self.request.profile == Profile::Es;
        let on_desktop = recorded_es && process.options.es_on_desktop;
        let request = match process.options.force_core && !recorded_es {
            true => ContextRequest {
                profile: Profile::Core,
                version: self.request.version.max(FIRST_CORE_VERSION),
            },
            false => self.request,
        };
        let drawable = drawable.map(|drawable| drawable.borrow());
        let pbuffer = drawable.as_ref().map(|drawable| &drawable.pbuffer);
        let buffers = pbuffer.map_or(self.format.buffers, |pbuffer| pbuffer.buffers);
        let anchor = self.group.borrow().anchor.clone();
        let create = |request| create(&process.display, request, buffers, anchor.as_deref());
        // A driver may have GLES alone.
        let egl = Rc::new(match on_desktop {
            true => create(LEGACY).or_else(|_| create(request))?,
            false => create(request)?,
        });
        self.group
            .borrow_mut()
            .anchor
            .get_or_insert_with(|| Rc::clone(&egl));
        // The first drawable gives a context its viewport and its draw buffer.
        egl.make_current(pbuffer.zip(pbuffer))?;
        let driver = Driver::load(&process.display)?;
        if on_desktop && request.version.0 >= 2 && !driver.capabilities.is_es() {
            for capability in ALWAYS_ON_IN_ES {
                driver.enable(capability);
            }
        }
        let group = Rc::clone(&self.group);
        let context = Context::new(id, egl, driver, Rc::clone(process), group, recorded_es);
        Ok(Box::new(context))
    }
}

/// Programs ask for more than they use, so a driver that is too old gets the least of the profile.
/// Each call that it lacks is then reported.
fn create(
    display: &Display,
    request: ContextRequest,
    buffers: WindowBuffers,
    share: Option<&EglContext>,
) -> Result<EglContext, gl::Error> {
    let least = match (request.profile, request.version) {
        // Distributions have begun to leave GLES 1 out, which is nearly a subset of desktop GL.
        (Profile::Compatibility, _) | (Profile::Es, (0 | 1, _)) => LEGACY,
        (Profile::Core, _) => ContextRequest {
            version: FIRST_CORE_VERSION,
            ..request
        },
        (Profile::Es, _) => ContextRequest {
            version: (2, 0),
            ..request
        },
    };
    let create = |request| display.create_context(request, buffers, share);
    create(request).or_else(|error| create(least).map_err(|_| error))
}
