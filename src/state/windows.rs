//! Which context and window each thread has, and what they share.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::history::SavedCall;
use super::object::{Image, Link};
use super::{Access, Key, Kind, ObjectId, Space, State};
use crate::gl::Size;
use crate::trace::{Batch, Call};

#[derive(Clone)]
pub(super) struct ContextState {
    pub object: ObjectId,
    /// Where its shared names are.
    pub group: ObjectId,
    /// What stands for its vertex array 0, its framebuffer 0 and its raster position.
    pub vertex_array: ObjectId,
    pub framebuffer: ObjectId,
    pub raster: ObjectId,
    /// To draw to, and to read from.
    pub windows: Option<[ObjectId; 2]>,
    pub made_current_by: Option<Rc<SavedCall>>,
    pub list: Option<OpenList>,
    /// The server's and the client's.
    pub attribute_stacks: [Vec<Pushed>; 2],
    pub is_destroyed: bool,
}

pub(super) struct OpenList {
    pub list: ObjectId,
    pub executes: bool,
    pub calls: Batch,
    /// Whether it has drawn since it last set anything but an attribute.
    pub has_drawn: bool,
    /// The latest of each attribute since then.
    pub attributes: FxHashMap<(usize, u64), Batch>,
}

impl Clone for OpenList {
    fn clone(&self) -> Self {
        let mut calls = Batch::default();
        self.calls.calls().for_each(|call| calls.push(call));
        Self {
            calls,
            attributes: FxHashMap::default(),
            ..*self
        }
    }
}

/// An object with its numbers and its links.
type Saved = (ObjectId, FxHashMap<Key, u64>, FxHashMap<Key, Link>);

/// What the model knew of some objects at a push.
#[derive(Clone)]
pub(super) struct Pushed {
    pub mask: u32,
    pub saved: Vec<Saved>,
}

/// The positions are those of arguments.
#[derive(Clone, Copy)]
pub enum WindowCall {
    Create {
        share: Option<usize>,
    },
    CreateCgl,
    MakeCurrent {
        context: usize,
        draw: usize,
        read: usize,
    },
    Release,
    Destroy(usize),
    Share,
    Swap,
    /// It makes a window's picture a texture's, or a texture another's.
    Aliases,
    Other,
}

impl WindowCall {
    /// `None` for one that only asks what a replay has no use for.
    pub fn of(name: &str) -> Option<Self> {
        const QUESTIONS: &str = "ProcAddress GetCurrent QueryString QueryExtension \
            GetClientString QueryServerString QueryVersion GetError";
        let current = |context, draw, read| Self::MakeCurrent {
            context,
            draw,
            read,
        };
        Some(match name {
            "glXCreateContext" | "eglCreateContext" | "glXCreateContextAttribsARB" => {
                Self::Create { share: Some(2) }
            }
            "glXCreateNewContext" | "glXCreateContextWithConfigSGIX" => {
                Self::Create { share: Some(3) }
            }
            "wglCreateContextAttribsARB" => Self::Create { share: Some(1) },
            "wglCreateContext" | "wglCreateLayerContext" => Self::Create { share: None },
            "CGLCreateContext" => Self::CreateCgl,
            "glXMakeCurrent" => current(2, 1, 1),
            "glXMakeContextCurrent" | "glXMakeCurrentReadSGI" | "eglMakeCurrent" => {
                current(3, 1, 2)
            }
            "wglMakeCurrent" => current(1, 0, 0),
            "wglMakeContextCurrentARB" | "wglMakeContextCurrentEXT" => current(2, 0, 1),
            "CGLSetCurrentContext" => current(0, 0, 0),
            "eglReleaseThread" => Self::Release,
            "glXDestroyContext" | "eglDestroyContext" => Self::Destroy(1),
            "wglDeleteContext" | "CGLDestroyContext" => Self::Destroy(0),
            "wglShareLists" => Self::Share,
            "eglBindTexImage"
            | "wglBindTexImageARB"
            | "CGLTexImageIOSurface2D"
            | "eglCreateImage"
            | "eglCreateImageKHR" => Self::Aliases,
            _ if QUESTIONS.split(' ').any(|part| name.contains(part)) => return None,
            _ => Self::Other,
        })
    }
}

impl State {
    pub(super) fn window_call(&mut self, call: Call, what: WindowCall) -> Kind {
        let word = |position| call.argument(position).bits();
        let result = call.result().bits();
        match what {
            WindowCall::Create { share } if result != 0 => {
                _ = self.add_context(result, share.map_or(0, word))
            }
            WindowCall::CreateCgl => {
                _ = call
                    .argument(2)
                    .pointee()
                    .map(|made| self.add_context(made.bits(), word(1)))
            }
            WindowCall::MakeCurrent {
                context,
                draw,
                read,
            } => {
                let failed =
                    (result == 0) != call.name().starts_with("CGL") && !call.result().is_missing();
                if word(context) == 0 || !failed {
                    self.make_current(call, word(context), [word(draw), word(read)]);
                }
            }
            WindowCall::Destroy(position) => {
                if let Some(&index) = self.handles.get(&word(position)) {
                    self.contexts[index].is_destroyed = true;
                }
            }
            WindowCall::Release => self.make_current(call, 0, [0; 2]),
            WindowCall::Share if result != 0 || call.result().is_missing() => {
                self.share(word(0), word(1))
            }
            WindowCall::Swap => {
                self.present();
                return Kind::Presents;
            }
            WindowCall::Aliases => {
                self.accesses
                    .extend(self.windows.values().map(|window| Access::Uses(*window)));
                return Kind::Unknown;
            }
            _ => {}
        }
        Kind::Window
    }

    /// Where the current context's shared objects are.
    pub fn share_group(&self) -> ObjectId {
        self.context().group
    }

    /// Whether every context that had a group's objects has been destroyed and released.
    pub fn is_gone(&self, group: ObjectId) -> bool {
        let mut members = self
            .contexts
            .iter()
            .enumerate()
            .filter(|(_, context)| context.group == group);
        members.all(|(index, context)| {
            context.is_destroyed && !self.threads.values().any(|current| *current == index)
        })
    }

    fn add_context(&mut self, handle: u64, share: u64) -> usize {
        let [object, vertex_array, framebuffer, raster] =
            [(); 4].map(|()| self.add_object(Space::Context, handle));
        let group = self
            .handles
            .get(&share)
            .map_or(object, |shared| self.contexts[*shared].group);
        self.contexts.push(ContextState {
            object,
            group,
            vertex_array,
            framebuffer,
            raster,
            windows: None,
            made_current_by: None,
            list: None,
            attribute_stacks: Default::default(),
            is_destroyed: false,
        });
        self.handles.insert(handle, self.contexts.len() - 1);
        self.contexts.len() - 1
    }

    fn make_current(&mut self, call: Call, handle: u64, [draw, read]: [u64; 2]) {
        self.thread = None;
        if handle == 0 {
            self.threads.remove(&call.thread());
            return;
        }
        let index = self
            .handles
            .get(&handle)
            .copied()
            .unwrap_or_else(|| self.add_context(handle, 0));
        let windows = (draw != 0)
            .then(|| [draw, if read == 0 { draw } else { read }].map(|handle| self.window(handle)));
        self.contexts[index].windows = windows;
        self.contexts[index].made_current_by = Some(Rc::new(SavedCall::of(call)));
        self.threads.insert(call.thread(), index);
    }

    fn window(&mut self, handle: u64) -> ObjectId {
        let known = self.windows.get(&handle).copied();
        let window = known.unwrap_or_else(|| self.add_object(Space::Window, handle));
        self.windows.insert(handle, window);
        window
    }

    /// The context that has never been current is the one that gives up its objects.
    fn share(&mut self, first: u64, second: u64) {
        let Some((&first, &second)) = self.handles.get(&first).zip(self.handles.get(&second))
        else {
            return;
        };
        let [kept, dropped] = match self.contexts[first].made_current_by {
            Some(_) => [first, second],
            None => [second, first],
        }
        .map(|index| self.contexts[index].group);
        self.contexts
            .iter_mut()
            .filter(|context| context.group == dropped)
            .for_each(|context| context.group = kept);
    }

    /// A trace does not record a window's size, so replays make it hold every viewport. Says
    /// whether it grew.
    pub(super) fn grow_window(&mut self, reach: Size) -> bool {
        let Some([window, _]) = self.context().windows else {
            return false;
        };
        let image: &mut Image = self
            .object_mut(window)
            .storage
            .images
            .entry((0, 0))
            .or_default();
        let before = image.size;
        image.size = before.union(reach);
        image.size != before
    }
}
