//! What a run of calls changes of all that was there before it.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::{Setting, Settings};
use crate::state::history::Node;
use crate::state::{Access, Cell, Effects, Follower, Key, Kind, ObjectId, Part, State};
use crate::trace::Batch;

#[derive(Default)]
pub(super) struct Data {
    /// The context that changed it first.
    pub writer: Option<ObjectId>,
    /// Whether anything has read it, or painted over a part of it, before replacing it.
    is_inherited: bool,
    /// Whether what it had can bear on later work, and not only on the colours that are shown.
    pub bears_on_work: bool,
    pub is_reallocated: bool,
    replaced: FxHashSet<Key>,
}

pub(super) struct Touches {
    /// As it is afterwards.
    pub state: State,
    /// Each cell with the first call that sets it, in their order.
    pub first_settings: Vec<(Cell, Rc<Node<Setting>>)>,
    pub relinked: Vec<ObjectId>,
    pub data: BTreeMap<ObjectId, Data>,
}

struct Toucher {
    /// Objects from this one on are made by the calls themselves.
    first_new: ObjectId,
    settings: Settings,
    seen: FxHashSet<Cell>,
    touches: Touches,
}

impl Touches {
    pub fn of(mut state: State, settings: &Settings, calls: &[Batch]) -> Self {
        let touches = Self {
            state: State::default(),
            first_settings: Vec::new(),
            relinked: Vec::new(),
            data: BTreeMap::new(),
        };
        let first_new = ObjectId(state.objects.len() as u32);
        let mut toucher = Toucher {
            first_new,
            settings: settings.clone(),
            seen: FxHashSet::default(),
            touches,
        };
        calls
            .iter()
            .flat_map(Batch::calls)
            .for_each(|call| state.apply(call, &mut toucher));
        Self {
            state,
            ..toucher.touches
        }
    }

    /// The objects whose data the calls both depend on and change.
    pub fn inherited(&self) -> impl Iterator<Item = ObjectId> {
        self.data
            .iter()
            .filter(|(_, data)| data.needs_copy())
            .map(|(object, _)| *object)
    }
}

impl Data {
    pub fn needs_copy(&self) -> bool {
        self.is_inherited && self.writer.is_some()
    }
}

impl Follower for Toucher {
    fn follow(&mut self, _: &State, effects: &Effects) {
        if let Some(node) = self.settings.add(effects) {
            let first = node
                .data
                .cells
                .iter()
                .filter(|cell| cell.object < self.first_new && self.seen.insert(**cell));
            self.touches
                .first_settings
                .extend(first.map(|cell| (*cell, Rc::clone(&node))));
        }
        for access in effects.accesses {
            let object = match *access {
                Access::Uses(object) | Access::Resets(object, ..) => object,
                Access::Sets(cell, _) | Access::Ends(cell) | Access::Paints(cell, _) => cell.object,
                _ => continue,
            };
            if object >= self.first_new || matches!(effects.kind, Kind::Sets(_)) {
                continue;
            }
            let data = self.touches.data.entry(object).or_default();
            match *access {
                Access::Uses(_) => {
                    data.is_inherited |= data.replaced.is_empty();
                    data.bears_on_work |= !matches!(effects.kind, Kind::Presents);
                }
                Access::Resets(_, Part::Uniform, _) => self.touches.relinked.push(object),
                Access::Sets(cell, _) | Access::Ends(cell) if cell.key.part == Part::Mapping => {
                    data.writer = data.writer.or(effects.context);
                }
                Access::Sets(cell, _) if cell.key.part.is_data() => {
                    data.writer = data.writer.or(effects.context);
                    if cell.key.part == Part::Storage {
                        data.is_reallocated = true;
                        data.replaced.insert(cell.key);
                    }
                }
                Access::Paints(image, is_whole) => {
                    data.writer = data.writer.or(effects.context);
                    if is_whole {
                        data.replaced.insert(image.key);
                    }
                    let inherits = !data.is_reallocated && !data.replaced.contains(&image.key);
                    data.is_inherited |= inherits;
                    data.bears_on_work |= inherits && image.key.part != Part::Color;
                }
                _ => {}
            }
        }
    }
}
