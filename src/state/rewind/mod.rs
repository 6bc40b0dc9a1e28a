//! Works out how to put back what a frame changes, so that it can run again as it first did.
//!
//! The answer is two short traces: one that saves, and one that restores. A setting is restored by
//! the earlier call that made it, or else to what GL starts it as. Data is restored from a copy.

mod contents;
mod script;
mod touches;

use std::rc::Rc;

use rustc_hash::FxHashSet;
pub use script::SCRIPT_THREAD;
use script::Script;
use touches::Touches;

use super::effect::Setter;
use super::history::{History, Node, SavedCall};
use super::settings::{MODELVIEW, initial_by_name};
use super::{Access, Cell, Effects, Follower, Key, Kind, ObjectId, Part, State};
use crate::gl::{CommandId, Type};
use crate::trace::{Batch, Call, OwnedValue};

/// What other settings are relative to, each with the call that gives it its first value.
const SELECTORS: [(Key, &str, &[u32]); 7] = [
    (
        Part::ActiveTexture.key(),
        "glActiveTexture",
        &[glow::TEXTURE0],
    ),
    (
        Part::ClientActiveTexture.key(),
        "glClientActiveTexture",
        &[glow::TEXTURE0],
    ),
    (Part::MatrixMode.key(), "glMatrixMode", &[MODELVIEW]),
    (Part::VertexArrayBinding.key(), "glBindVertexArray", &[0]),
    (
        Part::BufferBinding.at(glow::ARRAY_BUFFER),
        "glBindBuffer",
        &[glow::ARRAY_BUFFER, 0],
    ),
    (
        Part::FramebufferBinding.at(glow::DRAW_FRAMEBUFFER),
        "glBindFramebuffer",
        &[glow::FRAMEBUFFER, 0],
    ),
    (
        Part::FramebufferBinding.at(glow::READ_FRAMEBUFFER),
        "glBindFramebuffer",
        &[glow::FRAMEBUFFER, 0],
    ),
];

pub struct Rewind {
    /// To be run before the frame's first run, and after each run that another follows.
    pub save: Vec<Batch>,
    pub restore: Vec<Batch>,
    /// Whether the frame draws over what a window had.
    pub needs_windows: bool,
    /// Whether that could change the work that it does, and not only its picture.
    pub work_needs_windows: bool,
    /// Whether restoring gives the GPU work.
    pub copies: bool,
}

/// A call that sets state.
struct Setting {
    order: u64,
    context: ObjectId,
    call: SavedCall,
    cells: Vec<Cell>,
}

#[derive(Clone, Default)]
struct Settings {
    history: History<Setting>,
    count: u64,
}

/// Follows the calls before the frame.
#[derive(Default)]
pub struct Recorder {
    state: State,
    settings: Settings,
}

impl Settings {
    /// Gives the call's node, if it sets state.
    fn add(&mut self, effects: &Effects) -> Option<Rc<Node<Setting>>> {
        let context = effects.context?;
        let sets_state = matches!(
            effects.kind,
            Kind::Sets(_) | Kind::Rearranges | Kind::Window
        );
        let is_reset = |access: &&Access| matches!(access, Access::Resets(_, Part::Uniform, _));
        if effects.accesses.is_empty()
            || !(sets_state || effects.accesses.iter().any(|access| is_reset(&access)))
        {
            return None;
        }
        let mut needs = Vec::new();
        let mut cells = Vec::new();
        let accesses = || {
            effects
                .accesses
                .iter()
                .filter(|access| (sets_state && !is_about_existence(access)) || is_reset(access))
        };
        for access in accesses() {
            if let Access::Selects(cell) | Access::Changes(cell) = access {
                self.history.add_writers(*cell, &mut needs);
            }
            if let Access::Sets(cell, _) | Access::Changes(cell) | Access::Ends(cell) = access {
                cells.push(*cell);
            }
        }
        self.count += 1;
        let call = SavedCall::of(effects.call);
        let node = Node::new(
            Setting {
                order: self.count,
                context,
                call,
                cells,
            },
            needs,
        );
        for ended in accesses().filter_map(|access| self.history.write(*access, &node)) {
            ended.needs.borrow_mut().push(Rc::clone(&node));
        }
        sets_state.then_some(node)
    }
}

fn is_about_existence(access: &Access) -> bool {
    matches!(access, Access::Sets(cell, _) | Access::Changes(cell) if cell.key.part == Part::Existence)
}

impl Follower for Settings {
    fn follow(&mut self, _: &State, effects: &Effects) {
        self.add(effects);
    }
}

/// These nodes and all that they need, up to the order `last`, in the order in which they were
/// made.
fn with_needs(
    nodes: impl IntoIterator<Item = Rc<Node<Setting>>>,
    last: u64,
) -> Vec<Rc<Node<Setting>>> {
    let mut pending = Vec::from_iter(nodes);
    let mut seen = FxHashSet::default();
    let mut all = Vec::new();
    while let Some(node) = pending.pop() {
        if node.data.order <= last && seen.insert(node.data.order) {
            pending.extend(node.needs.borrow().iter().cloned());
            all.push(node);
        }
    }
    all.sort_by_key(|node| node.data.order);
    all
}

/// The same call, made to give its cell the value that GL starts with.
fn to_initial(call: &SavedCall, key: Key) -> Option<SavedCall> {
    let command = CommandId::find(&call.name)?.command();
    let setter = Setter::of(command)?;
    let mut initial = call.clone();
    if setter.enables.is_some() {
        let starts_on =
            key.part == Part::Enable && matches!(key.first, glow::DITHER | glow::MULTISAMPLE);
        let (from, to) = if starts_on {
            ("Disable", "Enable")
        } else {
            ("Enable", "Disable")
        };
        initial.name = call.name.replace(from, to);
        return Some(initial);
    }
    let by_name = command.position("pname").and_then(|_| {
        initial_by_name(if key.second > 0 {
            key.second as u32
        } else {
            key.first
        })
    });
    let values = by_name
        .as_ref()
        .map_or(setter.setting.initial, std::slice::from_ref);
    let mut values = values.iter().chain(std::iter::repeat(values.last()?));
    for position in setter.values {
        let base = command.parameters[position].base;
        // A colour's 1 is all bits of an integer.
        let mut next = |place: &mut OwnedValue| {
            *place = match (*values.next().expect("the last repeats"), base) {
                (u32::MAX, Type::F32 | Type::F64) => OwnedValue::Float(1.0),
                (value, _) => value.into(),
            }
        };
        match initial.arguments.get_mut(position)? {
            OwnedValue::Array(elements) => elements.iter_mut().for_each(next),
            single => next(single),
        }
    }
    Some(initial)
}

impl Recorder {
    /// To be given every call before the frame, in order.
    pub fn add(&mut self, call: Call) {
        self.state.apply(call, &mut self.settings);
    }

    pub fn plan(&self, frame: &[Batch]) -> Rewind {
        let of_frame = Touches::of(self.state.clone(), &self.settings, frame);
        let [save, restore] = contents::copy(&self.state, &of_frame);
        let copies = !restore.is_empty();
        let [of_save, of_restore] = [&save, &restore].map(|script| {
            Touches::of(
                self.state.for_other_trace(),
                &self.settings,
                &script.batches(),
            )
        });
        let windows = || {
            of_frame
                .inherited()
                .filter(|object| self.state.object(*object).space == super::Space::Window)
        };
        Rewind {
            save: self.undo(save, &[&of_save]).batches(),
            restore: self.undo(restore, &[&of_restore, &of_frame]).batches(),
            needs_windows: windows().next().is_some(),
            work_needs_windows: windows().any(|window| of_frame.data[&window].bears_on_work),
            copies,
        }
    }

    /// Adds the calls that put the settings back.
    fn undo<'a>(&'a self, mut script: Script<'a>, touched: &[&Touches]) -> Script<'a> {
        let history = &self.settings.history;
        let firsts = || {
            touched
                .iter()
                .flat_map(|touches| touches.first_settings.iter().rev())
        };
        let mut cells: FxHashSet<Cell> = firsts().map(|first| first.0).collect();
        cells.extend(
            touched
                .iter()
                .flat_map(|touches| &touches.relinked)
                .flat_map(|program| history.cells(*program)),
        );
        let contexts: FxHashSet<ObjectId> = firsts().map(|first| first.1.data.context).collect();
        let all_selectors = contexts
            .iter()
            .flat_map(|context| SELECTORS.map(|selector| context.cell(selector.0)));
        let selectors: FxHashSet<Cell> = all_selectors
            .filter(|cell| cells.contains(cell) || history.entry(*cell).is_some())
            .collect();
        cells.extend(&selectors);
        let reset_selectors = |script: &mut Script, context: ObjectId| {
            for (_, name, arguments) in SELECTORS
                .iter()
                .filter(|selector| selectors.contains(&context.cell(selector.0)))
            {
                script.add_words(context, name, arguments);
            }
        };

        // A setting that was never made, or only within a push, goes back to its first value.
        for (cell, node) in
            firsts().filter(|first| history.entry(first.0).is_none_or(|entry| entry.is_pushed()))
        {
            let Some(initial) = to_initial(&node.data.call, cell.key) else {
                continue;
            };
            reset_selectors(&mut script, node.data.context);
            let is_selector = |node: &Rc<Node<Setting>>| {
                !node.data.cells.iter().any(|cell| is_stack(cell.key.part))
            };
            for selector in with_needs(node.needs.borrow().iter().cloned(), node.data.order)
                .into_iter()
                .filter(is_selector)
            {
                script.add(selector.data.context, selector.data.call.clone());
                cells.extend(&selector.data.cells);
            }
            script.add(node.data.context, initial);
        }

        let nodes = self.writers(&mut cells);
        let matrices = cells
            .iter()
            .filter(|cell| matches!(cell.key.part, Part::Matrix | Part::MatrixPush));
        let stacks: FxHashSet<Cell> = matrices
            .map(|cell| {
                cell.object
                    .cell(Part::Matrix.at(cell.key.first).on(cell.key.unit))
            })
            .collect();
        for stack in stacks {
            let depth = touched
                .last()
                .map_or(0, |touches| touches.state.matrix_depth(stack));
            if stack.key.first == glow::TEXTURE
                && selectors.contains(&stack.object.cell(Part::ActiveTexture.key()))
            {
                script.add_words(
                    stack.object,
                    "glActiveTexture",
                    &[glow::TEXTURE0 + u32::from(stack.key.unit)],
                );
            }
            script.add_words(stack.object, "glMatrixMode", &[stack.key.first]);
            (0..depth).for_each(|_| script.add_words(stack.object, "glPopMatrix", &[]));
            script.add_words(stack.object, "glLoadIdentity", &[]);
        }
        contexts
            .iter()
            .for_each(|context| reset_selectors(&mut script, *context));
        nodes
            .iter()
            .for_each(|node| script.add(node.data.context, node.data.call.clone()));
        script
    }

    /// The calls that gave these cells their values. Making them again changes further cells, which
    /// are added.
    fn writers(&self, cells: &mut FxHashSet<Cell>) -> Vec<Rc<Node<Setting>>> {
        let history = &self.settings.history;
        loop {
            let before = cells.len();
            // Cells of one part may overlap, and a stack is built again from its bottom.
            let parts: FxHashSet<_> = cells
                .iter()
                .map(|cell| (cell.object, cell.key.part, cell.key.variant))
                .collect();
            let objects: FxHashSet<_> = cells.iter().map(|cell| cell.object).collect();
            let written: Vec<Cell> = objects
                .into_iter()
                .flat_map(|object| history.cells(object))
                .collect();
            let variants = written
                .iter()
                .map(|cell| (cell.object, cell.key.part, cell.key.variant))
                .chain(parts.iter().copied());
            let mixed: FxHashSet<_> = variants
                .filter(|part| part.2 > 0)
                .map(|part| (part.0, part.1))
                .collect();
            let touched: FxHashSet<_> = parts.iter().map(|part| (part.0, part.1)).collect();
            cells.extend(written.into_iter().filter(|cell| {
                let part = (cell.object, cell.key.part);
                let is_matrix = cell.key.part == Part::Matrix
                    && touched.contains(&(cell.object, Part::MatrixPush));
                is_matrix
                    || (touched.contains(&part)
                        && (mixed.contains(&part) || is_unordered(cell.key.part)))
            }));
            let entries = cells.iter().filter_map(|cell| history.entry(*cell));
            let mut nodes = with_needs(
                entries.flat_map(|entry| entry.nodes().cloned()),
                self.settings.count,
            );
            // A push of attributes that is still open is not made a second time.
            nodes.retain(|node| {
                let is_open = |cell: &Cell| {
                    history
                        .entry(*cell)
                        .is_some_and(|entry| Rc::ptr_eq(&entry.node, node))
                };
                !node
                    .data
                    .cells
                    .iter()
                    .any(|cell| cell.key.part == Part::AttributePush && is_open(cell))
            });
            cells.extend(nodes.iter().flat_map(|node| &node.data.cells));
            if cells.len() == before {
                return nodes;
            }
        }
    }
}

fn is_stack(part: Part) -> bool {
    matches!(part, Part::Matrix | Part::MatrixPush | Part::AttributePush)
}

/// Whether its cells can be restored only all together.
fn is_unordered(part: Part) -> bool {
    matches!(part, Part::Matrix | Part::Stage)
}
