//! From recorded names to objects, and the calls that make, label and delete those.

use super::effect::Effect;
use super::object::Link;
use super::{Access, Kind, Object, ObjectId, Part, Space, State};
use crate::gl::{Class, Field};
use crate::trace::{Call, Value};

/// One name, or an array of them.
pub(super) fn each_name(value: Value<'_>) -> impl Iterator<Item = u64> {
    value
        .elements()
        .chain([value])
        .map(Value::bits)
        .filter(|name| *name != 0)
}

impl State {
    pub(super) fn add_object(&mut self, space: Space, name: u64) -> ObjectId {
        self.objects.push(Object::new(space, name));
        ObjectId(self.objects.len() as u32 - 1)
    }

    fn scope(&self, space: Space) -> ObjectId {
        match space {
            Space::Gl(class) if !class.is_shared() => self.context().object,
            _ => self.context().group,
        }
    }

    /// The object that a name stands for in the current context.
    #[inline]
    pub fn find(&self, space: Space, name: u64) -> Option<ObjectId> {
        self.names.get(&(self.scope(space), space, name)).copied()
    }

    pub(super) fn make(&mut self, space: Space, name: u64) -> ObjectId {
        let object = self.add_object(space, name);
        self.names.insert((self.scope(space), space, name), object);
        self.accesses
            .push(Access::Sets(object.cell(Part::Existence.key()), 0));
        object
    }

    /// The object that a call names. Using a name is enough to make most kinds.
    #[inline]
    pub(super) fn named(&mut self, space: Space, name: u64) -> Option<ObjectId> {
        match self.find(space, name) {
            _ if name == 0 => None,
            Some(object) => {
                self.accesses
                    .push(Access::Needs(object.cell(Part::Existence.key())));
                Some(object)
            }
            None if matches!(
                space,
                Space::Gl(Class::Program | Class::Sync | Class::BindlessHandle)
            ) =>
            {
                None
            }
            None => Some(self.make(space, name)),
        }
    }

    /// A name that was only generated is an object from its first binding on.
    pub(super) fn note_bound(&mut self, object: ObjectId, target: u32) {
        if self.object(object).target.is_none() {
            self.object_mut(object).target = Some(target);
            self.accesses
                .push(Access::Changes(object.cell(Part::Existence.key())));
        }
    }

    /// Every object among a call's arguments.
    pub(super) fn need_named(&mut self, call: Call, effect: &Effect) -> Vec<ObjectId> {
        let names = effect.named.iter().flat_map(|&(position, class)| {
            each_name(call.argument(position)).map(move |name| (class, name))
        });
        names
            .filter_map(|(class, name)| self.named(Space::Gl(class), name))
            .collect()
    }

    pub(super) fn create(
        &mut self,
        call: Call,
        effect: &Effect,
        space: Space,
        position: Option<usize>,
    ) -> Kind {
        for name in each_name(position.map_or(call.result(), |position| call.argument(position))) {
            let object = self.make(space, name);
            if effect.stem().starts_with("Create") {
                self.object_mut(object).target =
                    Some(effect.word(call, Field::Target).unwrap_or(0));
            }
        }
        Kind::Builds
    }

    pub(super) fn delete(&mut self, call: Call, space: Space, position: usize) -> Kind {
        let names = call.argument(position);
        for name in each_name(names) {
            let Some(object) = self.find(space, name) else {
                continue;
            };
            let existence = object.cell(Part::Existence.key());
            // A replay must know each name, or it may delete whatever has that name there.
            self.accesses
                .extend((names.elements().len() > 1).then_some(Access::Needs(existence)));
            self.accesses.push(Access::Ends(existence));
            // A deleted shader or program keeps its name for as long as it is attached or in use.
            if space != Space::Gl(Class::Program) {
                self.names.remove(&(self.scope(space), space, name));
                self.end_mapping(object);
                self.unbind(object);
            }
        }
        Kind::Deletes
    }

    /// Deleting takes an object out of the context, and out of the vertex array and framebuffers
    /// that are bound.
    fn unbind(&mut self, deleted: ObjectId) {
        let framebuffers =
            [glow::DRAW_FRAMEBUFFER, glow::READ_FRAMEBUFFER].map(|target| self.framebuffer(target));
        for holder in [self.context().object, self.vertex_array()]
            .into_iter()
            .chain(framebuffers)
        {
            self.object_mut(holder)
                .links
                .retain(|_, link: &mut Link| link.object != deleted);
        }
    }

    pub(super) fn label(&mut self, call: Call) -> Kind {
        let class = Class::of_kind(call.argument(0).bits() as u32);
        if let Some(object) =
            class.and_then(|class| self.named(Space::Gl(class), call.argument(1).bits()))
        {
            self.object_mut(object).label = call.last_text();
            self.accesses
                .push(Access::Sets(object.cell(Part::Label.key()), 0));
        }
        Kind::Builds
    }

    pub(super) fn vertex_array(&self) -> ObjectId {
        self.linked(self.own(Part::VertexArrayBinding.key()))
            .unwrap_or(self.context().vertex_array)
    }

    pub(super) fn framebuffer(&self, target: u32) -> ObjectId {
        self.linked(self.own(Part::FramebufferBinding.at(target)))
            .unwrap_or(self.context().framebuffer)
    }

    /// It may read whatever a draw does, and whatever it names or has bound.
    pub(super) fn unknown(&mut self, call: Call, effect: &Effect) -> Kind {
        let named = self.need_named(call, effect);
        let bound = self
            .object(self.context().object)
            .links
            .values()
            .map(|link| link.object);
        let all: Vec<_> = named
            .into_iter()
            .chain(bound)
            .chain([self.context().object, self.vertex_array()])
            .collect();
        self.accesses.extend(all.into_iter().map(Access::Uses));
        self.use_framebuffer(glow::READ_FRAMEBUFFER, None);
        Kind::Unknown
    }
}
