//! Matrices, attribute stacks and display lists.

use std::rc::Rc;

use super::actions::{LegacyAction, MatrixAction, WorkAction};
use super::effect::{Action, Effect};
use super::settings::{MODELVIEW, Owner};
use super::windows::{OpenList, Pushed};
use super::{Access, Cell, Follower, Key, Kind, Part, Space, State};
use crate::gl::constant;
use crate::trace::{Batch, Call};

/// GL's own least limits, past which a call has no effect.
const MAX_LIST_NESTING: usize = 64;
const MAX_STACK_DEPTH: u64 = 128;
/// Lists that call each other twice over would otherwise take for ever.
const MAX_CALLS_FROM_LISTS: u64 = 1 << 22;

/// Whether a pop brings back a setting that the model looks at.
fn is_restored(stack: usize, mask: u32, key: Key) -> bool {
    let bits = match (stack, key.part, key.first) {
        (0, Part::Enable, glow::SCISSOR_TEST) => constant::ENABLE_BIT | constant::SCISSOR_BIT,
        (0, Part::Enable, glow::DEPTH_TEST) => constant::ENABLE_BIT | glow::DEPTH_BUFFER_BIT,
        (0, Part::Enable, glow::STENCIL_TEST) => constant::ENABLE_BIT | glow::STENCIL_BUFFER_BIT,
        (0, Part::Enable, target) if super::set::FIXED_TARGETS.contains(&target) => {
            constant::ENABLE_BIT | constant::TEXTURE_BIT
        }
        (0, Part::Enable, _) => constant::ENABLE_BIT,
        (0, Part::ActiveTexture | Part::TextureBinding, _) => constant::TEXTURE_BIT,
        (0, Part::MatrixMode, _) => constant::TRANSFORM_BIT,
        (0, Part::ListBase, _) => constant::LIST_BIT,
        (0, Part::Scissor, _) => constant::SCISSOR_BIT,
        (0, Part::ColorMask, _) => glow::COLOR_BUFFER_BIT,
        (0, Part::DepthMask, _) => glow::DEPTH_BUFFER_BIT,
        (0, Part::StencilMask, _) => glow::STENCIL_BUFFER_BIT,
        (1, Part::BufferBinding, glow::PIXEL_PACK_BUFFER | glow::PIXEL_UNPACK_BUFFER) => {
            constant::CLIENT_PIXEL_STORE_BIT
        }
        (1, Part::BufferBinding, glow::ARRAY_BUFFER | glow::ELEMENT_ARRAY_BUFFER)
        | (
            1,
            Part::ClientActiveTexture
            | Part::VertexArrayBinding
            | Part::ArrayEnable
            | Part::Pointer,
            _,
        ) => constant::CLIENT_VERTEX_ARRAY_BIT,
        _ => 0,
    };
    mask & bits != 0
}

impl State {
    pub(super) fn legacy(&mut self, call: Call, action: LegacyAction) -> Kind {
        let lock = self.own(Part::Condition.at(1));
        match action {
            LegacyAction::Matrix(action) => self.matrix(action),
            LegacyAction::PushAttributes(stack) => {
                self.push_attributes(stack, call.argument(0).bits() as u32)
            }
            LegacyAction::PopAttributes(stack) => self.pop_attributes(stack),
            LegacyAction::NewList => {
                let list = self.make(Space::List, call.argument(0).bits());
                let executes = call.argument(1).bits() as u32 == constant::COMPILE_AND_EXECUTE;
                let (calls, attributes) = Default::default();
                self.context_mut().list = Some(OpenList {
                    list,
                    executes,
                    calls,
                    has_drawn: false,
                    attributes,
                });
                return Kind::Defines;
            }
            LegacyAction::EndList => {
                let Some(mut open) = self.context_mut().list.take() else {
                    return Kind::Nothing;
                };
                open.add_attributes();
                self.accesses
                    .push(Access::Changes(open.list.cell(Part::Existence.key())));
                self.object_mut(open.list).calls = Some(Rc::new(open.calls));
                return Kind::Defines;
            }
            LegacyAction::Lock | LegacyAction::Unlock => {
                self.accesses.push(if action == LegacyAction::Lock {
                    Access::Sets(lock, 0)
                } else {
                    Access::Ends(lock)
                });
                return Kind::Builds;
            }
        }
        Kind::Rearranges
    }

    /// How many pushes a stack of matrices has had. The key is that of its bottom.
    pub(super) fn matrix_depth(&self, stack: Cell) -> u64 {
        self.number(stack).unwrap_or(0)
    }

    /// For what is transformed as it is set.
    pub(super) fn select_matrices(&mut self) {
        for mode in [MODELVIEW, constant::PROJECTION] {
            let stack = self.own(Part::Matrix.at(mode));
            self.accesses.push(Access::Selects(Cell {
                key: stack.key.and(self.matrix_depth(stack)),
                ..stack
            }));
        }
    }

    fn matrix(&mut self, action: MatrixAction) {
        let mode = self
            .selected_number(Part::MatrixMode.key())
            .map_or(MODELVIEW, |mode| mode as u32);
        let unit = (mode == glow::TEXTURE)
            .then(|| self.selected_number(Part::ActiveTexture.key()))
            .flatten();
        let stack = self.own(
            Part::Matrix
                .at(mode)
                .on(unit.map_or(0, super::set::unit_number)),
        );
        let depth = self.matrix_depth(stack);
        let matrix = |depth| Cell {
            key: stack.key.and(depth),
            ..stack
        };
        let push = |depth| Cell {
            key: Key {
                part: Part::MatrixPush,
                ..stack.key.and(depth)
            },
            ..stack
        };
        if depth > 0 && action != MatrixAction::Pop {
            self.accesses.push(Access::Selects(push(depth)));
        }
        match action {
            MatrixAction::Load => self.accesses.push(Access::Sets(matrix(depth), 0)),
            MatrixAction::Multiply => self.accesses.push(Access::Changes(matrix(depth))),
            MatrixAction::Push if depth < MAX_STACK_DEPTH => {
                let sets = [push(depth + 1), matrix(depth + 1)].map(|cell| Access::Sets(cell, 0));
                self.accesses
                    .extend([Access::Selects(matrix(depth))].into_iter().chain(sets));
                self.object_mut(stack.object)
                    .numbers
                    .insert(stack.key, depth + 1);
            }
            MatrixAction::Pop if depth > 0 => {
                self.accesses
                    .extend([Access::Ends(push(depth)), Access::Drops(matrix(depth))]);
                self.object_mut(stack.object)
                    .numbers
                    .insert(stack.key, depth - 1);
            }
            MatrixAction::Push | MatrixAction::Pop => {}
        }
    }

    fn push_attributes(&mut self, stack: usize, mask: u32) {
        let depth = self.context().attribute_stacks[stack].len() as u64 + 1;
        if depth >= MAX_STACK_DEPTH {
            return;
        }
        self.select_pushes();
        let holders = [self.context().object]
            .into_iter()
            .chain((stack == 1).then(|| self.vertex_array()));
        let saved = holders
            .map(|id| {
                (
                    id,
                    self.object(id).numbers.clone(),
                    self.object(id).links.clone(),
                )
            })
            .collect();
        self.context_mut().attribute_stacks[stack].push(Pushed { mask, saved });
        self.accesses.push(Access::Sets(
            self.own(Part::AttributePush.at(stack as u32).and(depth)),
            0,
        ));
    }

    fn pop_attributes(&mut self, stack: usize) {
        let depth = self.context().attribute_stacks[stack].len() as u64;
        let Some(Pushed { mask, saved }) = self.context_mut().attribute_stacks[stack].pop() else {
            return;
        };
        self.accesses.push(Access::Ends(
            self.own(Part::AttributePush.at(stack as u32).and(depth)),
        ));
        for (id, numbers, links) in saved {
            let object = self.object_mut(id);
            object
                .numbers
                .retain(|key, _| !is_restored(stack, mask, *key));
            object.numbers.extend(
                numbers
                    .into_iter()
                    .filter(|(key, _)| is_restored(stack, mask, *key)),
            );
            object
                .links
                .retain(|key, _| !is_restored(stack, mask, *key));
            object.links.extend(
                links
                    .into_iter()
                    .filter(|(key, _)| is_restored(stack, mask, *key)),
            );
        }
    }

    #[inline]
    pub(super) fn is_defining_list(&mut self, call: Call) -> bool {
        self.enter(call.thread()) && self.context().list.is_some()
    }

    /// Puts a call into the list that is being defined, if it is of a kind that goes there. Says
    /// whether it runs too.
    pub(super) fn define<F: Follower>(
        &mut self,
        call: Call,
        effect: &Effect,
        follower: &mut F,
    ) -> bool {
        let Some(OpenList { list, executes, .. }) = self.context().list else {
            return true;
        };
        if !goes_into_lists(effect) || !self.running_lists.is_empty() {
            return true;
        }
        let attribute = match &effect.action {
            Action::Set(setter) if setter.setting.is_attribute => {
                Some(setter.keys.iter().fold(0, |key, position| {
                    key << 32 ^ call.argument(*position).bits()
                }))
            }
            _ => None,
        };
        let is_vertex = attribute.is_some() || matches!(effect.action, Action::Vertex);
        if !is_vertex {
            // Arrays and pixels are read now.
            if !matches!(
                effect.action,
                Action::Set(_) | Action::Legacy(_) | Action::Work(WorkAction::Begin)
            ) {
                self.use_sources();
            }
            self.need_named(call, effect);
            self.accesses
                .push(Access::Changes(list.cell(Part::Existence.key())));
        }
        let open = self
            .context_mut()
            .list
            .as_mut()
            .expect("it was just looked at");
        let only_draws = matches!(
            effect.action,
            Action::Work(WorkAction::Begin | WorkAction::Draw)
        );
        if let Some(key) = attribute {
            let latest: &mut Batch = open
                .attributes
                .entry((call.function_index(), key))
                .or_default();
            latest.clear();
            latest.push(call);
        } else if !(is_vertex || (only_draws && open.has_drawn)) {
            open.add_attributes();
            open.calls.push(call);
            open.has_drawn = only_draws;
        }
        self.emit(
            call,
            if is_vertex {
                Kind::Vertex
            } else {
                Kind::Defines
            },
            follower,
        );
        executes
    }

    pub(super) fn call_lists<F: Follower>(
        &mut self,
        call: Call,
        effect: &Effect,
        follower: &mut F,
    ) {
        if self.running_lists.is_empty() {
            self.calls_from_lists = 0;
        }
        let names = match effect.action {
            Action::CallLists => {
                let base = self.number(self.own(Part::ListBase.key())).unwrap_or(0);
                list_offsets(call)
                    .into_iter()
                    .map(|offset| u64::from((base as u32).wrapping_add(offset)))
                    .collect()
            }
            _ => vec![call.argument(0).bits()],
        };
        for name in names {
            let Some(list) = self
                .find(Space::List, name)
                .filter(|_| self.running_lists.len() < MAX_LIST_NESTING)
            else {
                continue;
            };
            self.running_lists.push(list);
            self.emit(call, Kind::Nothing, follower);
            let calls = self.object(list).calls.clone();
            for inner in calls.iter().flat_map(|calls| calls.calls()) {
                self.calls_from_lists += 1;
                if self.calls_from_lists > MAX_CALLS_FROM_LISTS {
                    self.emit(call, Kind::Unknown, follower);
                    break;
                }
                self.apply(inner, follower);
            }
            self.running_lists.pop();
        }
    }

    /// A list that is run only for what it sets must still draw to its own target, and to no other.
    pub(super) fn add_list_accesses(&mut self) {
        self.accesses
            .extend(self.running_lists.iter().map(|list| Access::Uses(*list)));
        self.accesses
            .push(Access::Needs(self.own(Part::ListBase.key())));
        self.accesses.push(Access::Needs(
            self.own(Part::FramebufferBinding.at(glow::DRAW_FRAMEBUFFER)),
        ));
        self.accesses
            .push(Access::Uses(self.framebuffer(glow::DRAW_FRAMEBUFFER)));
    }
}

impl OpenList {
    fn add_attributes(&mut self) {
        let mut latest: Vec<Batch> = self.attributes.drain().map(|(_, latest)| latest).collect();
        latest.sort_by_key(|batch| batch.calls().next().map(Call::no));
        latest
            .iter()
            .flat_map(Batch::calls)
            .for_each(|call| self.calls.push(call));
    }
}

/// Client state, and what makes objects or asks, takes effect at once.
fn goes_into_lists(effect: &Effect) -> bool {
    match &effect.action {
        Action::Set(setter) => {
            let is_immediate = matches!(
                setter.part,
                Part::PixelStore
                    | Part::ClientActiveTexture
                    | Part::BufferBinding
                    | Part::IndexedBuffer
                    | Part::VertexArrayBinding
                    | Part::FramebufferBinding
                    | Part::RenderbufferBinding
                    | Part::Attachment
            );
            !is_immediate && setter.setting.owner != Owner::VertexArray
        }
        Action::Legacy(action) => {
            matches!(
                action,
                LegacyAction::Matrix(_)
                    | LegacyAction::PushAttributes(0)
                    | LegacyAction::PopAttributes(0)
            )
        }
        Action::Work(action) => !matches!(action, WorkAction::ReadPixels | WorkAction::QueryResult),
        Action::Vertex
        | Action::CallList
        | Action::CallLists
        | Action::Texture(_)
        | Action::Unknown => true,
        _ => false,
    }
}

/// The numbers that `glCallLists` adds to the base.
fn list_offsets(call: Call) -> Vec<u32> {
    let count = call.argument(0).bits() as usize;
    let kind = call.argument(1).bits() as u32;
    let lists = call.argument(2);
    let bytes: Vec<u8> = lists.bytes().map_or_else(
        || lists.elements().map(|byte| byte.bits() as u8).collect(),
        Vec::from,
    );
    let width = match kind {
        glow::BYTE | glow::UNSIGNED_BYTE => 1,
        glow::SHORT | glow::UNSIGNED_SHORT => 2,
        constant::_2_BYTES..=constant::_4_BYTES => (kind - constant::_2_BYTES + 2) as usize,
        _ => 4,
    };
    let offset = |bytes: &[u8]| {
        let joined = |number: u32, byte: &u8| number << 8 | u32::from(*byte);
        let little = bytes.iter().rev().fold(0, joined);
        match kind {
            constant::_2_BYTES..=constant::_4_BYTES => bytes.iter().fold(0, joined),
            glow::BYTE => little as i8 as u32,
            glow::SHORT => little as i16 as u32,
            glow::FLOAT => f32::from_bits(little) as i32 as u32,
            _ => little,
        }
    };
    bytes.chunks_exact(width).take(count).map(offset).collect()
}
