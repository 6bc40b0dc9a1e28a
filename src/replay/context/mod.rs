//! A live context, with the little of its state that the replay must follow.

mod interface;
mod mappings;
mod programs;
mod realigned;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use interface::Interface;
pub(super) use mappings::{Mapping, Mappings, Owner};
pub(super) use programs::{Pipeline, Programs};
pub(super) use realigned::{Point, Range, Realigned};

use super::Options;

use super::names::{Caller, Names, Table};
use super::vertex_arrays::{KeptArrays, VertexArrays};
use super::window_system::{StandInStorage, Window};
use crate::gl::{Class, Command, Display, Driver, EglContext, EglImage, ErrorWatch, Profile};

/// Contexts count from 0 in order of creation.
pub type ContextId = u32;

/// Stands for a name that the trace never made, so that the driver reports it as the recording's
/// did.
pub(super) const NO_SUCH_OBJECT: u64 = 0x7fff_fff0;

/// What tells whether the driver accepts a call: the command, the state, and then the arguments.
pub(super) type Form = [u32; 10];

/// What all contexts have in common.
pub(super) struct CommonState {
    pub display: Display,
    pub options: Options,
    pub mappings: RefCell<Mappings>,
    pub images: RefCell<FxHashMap<u64, EglImage>>,
    /// Whether the frame that is running will run again.
    pub repeating: Cell<bool>,
}

#[derive(Default)]
pub(super) struct ShareGroup {
    /// The first context's.
    pub id: ContextId,
    /// Keeps the objects alive, and is what later contexts share with.
    pub anchor: Option<Rc<EglContext>>,
    pub names: Names,
    /// By live buffer.
    pub buffer_sizes: Table,
    /// By live program.
    pub interfaces: FxHashMap<u32, Interface>,
    /// The live programs that did not link here, and are not known to have failed in the recording
    /// too.
    pub unlinked: FxHashSet<u32>,
    /// The program, recorded and live, that each display list leaves in use.
    pub list_programs: FxHashMap<u32, (u32, u32)>,
    /// By drawable.
    pub stand_ins: FxHashMap<u64, StandInStorage>,
}

/// A display list that is being defined.
#[derive(Clone, Copy)]
pub(super) struct OpenList {
    pub name: u32,
    pub executes: bool,
}

/// A context of the trace, while it is replayed.
pub struct Context {
    pub id: ContextId,
    pub(crate) driver: Driver,
    /// Whether the recording's was a GLES context. This one may not be: see
    /// [`Options::es_on_desktop`].
    pub recorded_es: bool,
    pub(super) egl: Rc<EglContext>,
    pub(super) process: Rc<CommonState>,
    pub(super) group: Rc<RefCell<ShareGroup>>,
    /// The recorded thread that it is current on.
    pub(super) thread: u32,
    pub(super) errors: ErrorWatch,
    pub(super) accepted_forms: FxHashSet<Form>,
    pub(super) realigned: Realigned,

    pub(crate) kept_arrays: KeptArrays,
    pub(super) window: Window,
    pub(super) programs: Programs,
    pub(super) arrays: VertexArrays,
    pub(super) list: Option<OpenList>,
    /// Whether it is between `glBegin` and `glEnd`.
    pub(super) in_primitive: bool,
    /// Whether it is in selection or feedback mode.
    pub(super) selects: bool,
    /// How many vertices the latest such run has had.
    pub primitive_vertices: u64,
    /// Memory that the driver writes selection and feedback results to.
    pub(super) result_buffers: [Vec<Vec<u32>>; 2],
    names: Names,
}

/// The commands that make and delete objects of a class.
fn commands(class: Class) -> (Option<&'static str>, Option<&'static str>) {
    match class {
        Class::Buffer => (Some("glGenBuffers"), Some("glDeleteBuffers")),
        Class::Texture => (Some("glGenTextures"), Some("glDeleteTextures")),
        Class::Renderbuffer => (Some("glGenRenderbuffers"), Some("glDeleteRenderbuffers")),
        Class::Framebuffer => (Some("glGenFramebuffers"), Some("glDeleteFramebuffers")),
        Class::Query => (Some("glGenQueries"), Some("glDeleteQueries")),
        Class::Fence => (Some("glGenFencesNV"), Some("glDeleteFencesNV")),
        Class::VertexArray => (Some("glGenVertexArrays"), Some("glDeleteVertexArrays")),
        Class::Sampler => (None, Some("glDeleteSamplers")),
        Class::Pipeline => (None, Some("glDeleteProgramPipelines")),
        Class::TransformFeedback => (None, Some("glDeleteTransformFeedbacks")),
        Class::Program | Class::Sync | Class::BindlessHandle => (None, None),
    }
}

impl Context {
    pub(super) fn new(
        id: ContextId,
        egl: Rc<EglContext>,
        driver: Driver,
        process: Rc<CommonState>,
        group: Rc<RefCell<ShareGroup>>,
        recorded_es: bool,
    ) -> Self {
        Self {
            id,
            errors: ErrorWatch::install(&driver, !process.options.threaded_driver),
            driver,
            recorded_es,
            egl,
            process,
            group,
            thread: 0,
            accepted_forms: FxHashSet::default(),
            realigned: Realigned::default(),
            kept_arrays: KeptArrays::default(),
            window: Window::default(),
            programs: Programs::default(),
            arrays: VertexArrays::default(),
            list: None,
            in_primitive: false,
            selects: false,
            primitive_vertices: 0,
            result_buffers: Default::default(),
            names: Names::default(),
        }
    }

    /// The first context of its share group. Shared names mean the same only within a group.
    pub fn share_group(&self) -> ContextId {
        self.group.borrow().id
    }

    /// Runs calls of glprof's own that may fail, without the trace being blamed for it.
    pub(crate) fn unchecked<T>(&self, body: impl FnOnce(&Driver) -> T) -> T {
        let result = body(&self.driver);
        self.errors.take(&self.driver);
        result
    }

    /// Whether calls take effect, and do not only go into a display list.
    #[inline]
    pub(super) fn executes(&self) -> bool {
        self.list.is_none_or(|list| list.executes)
    }

    /// The driver's name for a recorded object, or 0 if there is none.
    #[inline]
    pub(crate) fn known_name(&self, class: Class, recorded: u64) -> u64 {
        match class.is_shared() {
            true => self.group.borrow().names.get(class, recorded),
            false => self.names.get(class, recorded),
        }
    }

    /// The name to give the driver, or `None` where an invalid one could do harm.
    #[inline]
    pub(super) fn live_name(
        &mut self,
        class: Class,
        recorded: u64,
        command: &Command,
    ) -> Option<u64> {
        match self.known_name(class, recorded) {
            0 if recorded != 0 => self.unknown_name(class, recorded, command),
            0 if class == Class::Framebuffer => Some(self.window.framebuffer().into()),
            0 if class == Class::Sync => None,
            live => Some(live),
        }
    }

    /// Outside the core profile, binding a name is enough to make its object. The recorded name
    /// cannot serve, since the driver may have given it to another.
    #[cold]
    fn unknown_name(&mut self, class: Class, recorded: u64, command: &Command) -> Option<u64> {
        let creates = match class {
            Class::Sync | Class::BindlessHandle => return None,
            Class::VertexArray => command.name.ends_with("APPLE"),
            _ => self.driver.capabilities.profile != Profile::Core,
        };
        let Some(generate) = commands(class).0.filter(|_| creates) else {
            return Some(NO_SUCH_OBJECT);
        };
        let live = self.driver.get::<u32>(generate, &[1]).into();
        self.add_name(class, recorded, live);
        Some(live)
    }

    fn change_names<T>(&mut self, class: Class, change: impl FnOnce(&mut Names, Caller) -> T) -> T {
        let caller = Caller {
            thread: self.thread,
            repeating: self.process.repeating.get(),
        };
        match class.is_shared() {
            true => change(&mut self.group.borrow_mut().names, caller),
            false => change(&mut self.names, caller),
        }
    }

    pub(super) fn add_name(&mut self, class: Class, recorded: u64, live: u64) {
        if recorded != 0 {
            self.change_names(class, |names, caller| {
                names.add(class, recorded, live, caller)
            });
        }
        if class == Class::Program {
            self.group.borrow_mut().interfaces.remove(&(live as u32));
            self.group.borrow_mut().unlinked.remove(&(live as u32));
        }
    }

    pub(super) fn name_to_delete(&mut self, class: Class, recorded: u64) -> u64 {
        self.change_names(class, |names, caller| {
            names.to_delete(class, recorded, caller)
        })
    }

    pub(super) fn remove_name(&mut self, class: Class, recorded: u64) {
        let live = self.name_to_delete(class, recorded);
        self.change_names(class, |names, caller| names.remove(class, recorded, caller));
        self.forget(class, live as u32);
    }

    /// Follows what the deletion of an object does to the state.
    fn forget(&mut self, class: Class, live: u32) {
        match class {
            _ if live == 0 => {}
            Class::Buffer => {
                self.process
                    .mappings
                    .borrow_mut()
                    .remove(self.share_group(), Some(live));
                self.group.borrow_mut().buffer_sizes.set(live.into(), 0);
                self.arrays.reread_binding(&self.driver);
                self.realigned.forget_buffer(live);
            }
            Class::VertexArray => self.arrays.delete(live),
            Class::Framebuffer => self.window.reread_binding(&self.driver),
            Class::Pipeline => self.programs.delete_pipeline(live),
            _ => {}
        }
    }

    /// Deletes what a repeated frame has made, so that its next run starts as this one did.
    pub(super) fn rewind(&mut self) {
        let shared = self.group.borrow_mut().names.rewind();
        for (class, live) in shared.into_iter().chain(self.names.rewind()) {
            self.unchecked(|driver| match (class, commands(class).1) {
                (_, Some(delete)) => driver.delete(delete, live as u32),
                (Class::Sync, _) => driver.delete_sync(live),
                (Class::Program, _) => {
                    ["glDeleteProgram", "glDeleteShader"]
                        .into_iter()
                        .for_each(|delete| {
                            driver.set(delete, &[live as u32]);
                        })
                }
                _ => {}
            });
            self.forget(class, live as u32);
        }
    }
}
