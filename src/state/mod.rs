//! What each call reads and writes, and the objects, bindings and sizes that result. It needs no
//! driver.
//!
//! [`State`] follows the calls and tells a [`Follower`] what each one accesses. All names are the
//! recorded ones. Every call is taken to succeed, unless it names a program that does not exist. A
//! call whose effect is unknown is taken to touch everything.

mod access;
mod actions;
mod buffers;
mod effect;
mod history;
mod key;
mod legacy;
mod names;
mod object;
mod programs;
mod redundancy;
mod rewind;
mod set;
mod settings;
mod slice;
mod textures;
mod windows;
mod work;

use std::rc::Rc;

use rustc_hash::FxHashMap;

pub use access::{Access, Cell, Effects, Follower, Kind, ObjectId};
use effect::{Action, Effect};
pub use key::{Key, Part};
pub use object::{Object, Space};
pub use redundancy::{Needless, Redundancy};
pub use rewind::{Recorder, Rewind, SCRIPT_THREAD};
pub use slice::{CallBits, Forgetting, Slice, Slicer, Wanted};
pub use textures::Sampled;
use windows::ContextState;

use crate::trace::Call;

#[derive(Clone, Default)]
pub struct State {
    /// By function index.
    effects: Vec<Option<Rc<Effect>>>,
    /// By id. Deleted ones stay, since they may still be attached or in use.
    objects: Vec<Object>,
    /// By the context or share group that they are in.
    names: FxHashMap<(ObjectId, Space, u64), ObjectId>,
    contexts: Vec<ContextState>,
    /// Into those, by recorded handle and by thread.
    handles: FxHashMap<u64, usize>,
    threads: FxHashMap<u32, usize>,
    windows: FxHashMap<u64, ObjectId>,
    /// The buffer that is mapped at each recorded address.
    mappings: std::collections::BTreeMap<u64, ObjectId>,
    /// The latest call's thread and its context.
    thread: Option<(u32, Option<usize>)>,
    current: usize,
    /// The display lists that are being run, from the outermost.
    running_lists: Vec<ObjectId>,
    calls_from_lists: u64,
    accesses: Vec<Access>,
}

impl State {
    /// To be given every call, in order.
    #[inline]
    pub fn apply<F: Follower>(&mut self, call: Call, follower: &mut F) {
        let index = call.function_index();
        if self.effects.len() <= index {
            self.effects.resize(index + 1, None);
        }
        let effect = self.effects[index].get_or_insert_with(|| Rc::new(Effect::of(call)));
        if F::SEES_ALL || effect.matters_to_objects() || self.is_defining_list(call) {
            let effect = Rc::clone(self.effects[index].as_ref().expect("it was just set"));
            self.apply_effect(call, &effect, follower);
        }
    }

    /// The same state, to be given the calls of another trace.
    fn for_other_trace(&self) -> Self {
        Self {
            effects: Vec::new(),
            ..self.clone()
        }
    }

    fn apply_effect<F: Follower>(&mut self, call: Call, effect: &Effect, follower: &mut F) {
        let has_context = self.enter(call.thread());
        self.accesses.clear();
        let kind = match &effect.action {
            Action::Window(window_call) => self.window_call(call, *window_call),
            Action::CopyToMapping => self.copy_to_mapping(call),
            Action::Ask => Kind::Asks,
            _ if !has_context => Kind::Nothing,
            _ if self.context().list.is_some() && !self.define(call, effect, follower) => return,
            Action::CallList | Action::CallLists => return self.call_lists(call, effect, follower),
            _ => self.execute(call, effect),
        };
        self.emit(call, kind, follower);
    }

    fn execute(&mut self, call: Call, effect: &Effect) -> Kind {
        match &effect.action {
            Action::Set(setter) => self.set(call, effect, setter),
            Action::Vertex => Kind::Vertex,
            Action::Create(space, position) => self.create(call, effect, *space, *position),
            Action::Delete(space, position) => self.delete(call, *space, *position),
            Action::Label => self.label(call),
            Action::Legacy(action) => self.legacy(call, *action),
            Action::Texture(action) => self.texture_call(call, effect, *action),
            Action::Buffer(action) => self.buffer_call(call, effect, *action),
            Action::Program(action) => self.program_call(call, *action),
            Action::Work(action) => self.work(call, effect, *action),
            Action::Nothing => {
                self.need_named(call, effect);
                Kind::Nothing
            }
            Action::Unknown => self.unknown(call, effect),
            Action::Window(_)
            | Action::CopyToMapping
            | Action::Ask
            | Action::CallList
            | Action::CallLists => Kind::Nothing,
        }
    }

    fn emit<F: Follower>(&mut self, call: Call, kind: Kind, follower: &mut F) {
        if !self.running_lists.is_empty() {
            self.add_list_accesses();
        }
        let context = self
            .thread
            .and_then(|thread| thread.1)
            .map(|index| self.contexts[index].object);
        let is_from_list = !self.running_lists.is_empty();
        follower.follow(
            self,
            &Effects {
                call,
                kind,
                context,
                is_from_list,
                accesses: &self.accesses,
            },
        );
        self.accesses.clear();
    }

    /// Makes a thread's context the one that is asked about. Says whether it has one.
    #[inline]
    pub fn enter(&mut self, thread: u32) -> bool {
        if self.thread.is_none_or(|latest| latest.0 != thread) && self.running_lists.is_empty() {
            let context = self.threads.get(&thread).copied();
            self.thread = Some((thread, context));
            self.current = context.unwrap_or(0);
        }
        self.thread.is_some_and(|thread| thread.1.is_some())
    }

    #[inline]
    fn context(&self) -> &ContextState {
        &self.contexts[self.current]
    }

    fn context_mut(&mut self) -> &mut ContextState {
        &mut self.contexts[self.current]
    }

    /// A cell of the current context's own.
    #[inline]
    fn own(&self, key: Key) -> Cell {
        self.context().object.cell(key)
    }

    #[inline]
    pub fn object(&self, id: ObjectId) -> &Object {
        &self.objects[id.0 as usize]
    }

    #[inline]
    fn object_mut(&mut self, id: ObjectId) -> &mut Object {
        &mut self.objects[id.0 as usize]
    }

    #[inline]
    fn number(&self, cell: Cell) -> Option<u64> {
        self.object(cell.object).numbers.get(&cell.key).copied()
    }

    #[inline]
    fn linked(&self, cell: Cell) -> Option<ObjectId> {
        self.object(cell.object)
            .links
            .get(&cell.key)
            .map(|link| link.object)
    }

    /// Reads a number of the context's that says what the call acts on.
    #[inline]
    fn selected_number(&mut self, key: Key) -> Option<u64> {
        self.accesses.push(Access::Selects(self.own(key)));
        self.number(self.own(key))
    }

    /// The same for a binding.
    #[inline]
    fn selected(&mut self, key: Key) -> Option<ObjectId> {
        self.accesses.push(Access::Selects(self.own(key)));
        self.linked(self.own(key))
    }
}
