//! Which call last wrote each cell, and which calls that one needed in turn.
//!
//! A call that nothing refers to any more is forgotten, so memory follows the state and not the
//! trace.

use std::cell::{Cell as Shared, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Access, Cell, Key, ObjectId, Part};
use crate::trace::{Call, OwnedValue};

/// A call that stands alone.
#[derive(Clone)]
pub struct SavedCall {
    pub name: String,
    pub arguments: Vec<OwnedValue>,
    pub result: OwnedValue,
}

/// A call with `T`, and all that must come with it.
pub struct Node<T> {
    pub data: T,
    /// Mostly earlier calls, but also the pop of a push.
    pub needs: RefCell<Vec<Rc<Node<T>>>>,
    /// For whoever walks the graph.
    pub is_visited: Shared<bool>,
}

pub struct Entry<T> {
    pub node: Rc<Node<T>>,
    /// How many pushes were open when it was written, and the writes that pops may bring back.
    depth: u8,
    outer: Vec<(u8, Rc<Node<T>>)>,
}

/// The cells of one object, apart from what the GPU has painted.
struct Group<T> {
    cells: FxHashMap<Key, Entry<T>>,
    /// A node that needs all of them, if one has been asked for; those written since; and how many
    /// it needs that have been replaced.
    whole: Option<Rc<Node<T>>>,
    newer: Vec<Rc<Node<T>>>,
    stale: usize,
}

pub struct History<T> {
    /// By object.
    groups: Vec<Group<T>>,
}

impl SavedCall {
    pub fn of(call: Call) -> Self {
        Self {
            name: call.name().to_owned(),
            arguments: call.arguments().map(OwnedValue::from).collect(),
            result: call.result().into(),
        }
    }
}

impl<T> Node<T> {
    pub fn new(data: T, needs: Vec<Rc<Self>>) -> Rc<Self> {
        Rc::new(Self {
            data,
            needs: RefCell::new(needs),
            is_visited: Shared::new(false),
        })
    }
}

/// A chain can be far longer than the stack is deep.
impl<T> Drop for Node<T> {
    fn drop(&mut self) {
        let mut pending = std::mem::take(self.needs.get_mut());
        while let Some(node) = pending.pop() {
            if let Some(mut last) = Rc::into_inner(node) {
                pending.append(last.needs.get_mut());
            }
        }
    }
}

impl<T> Entry<T> {
    /// Whether every write to it was within a push of the attribute stacks.
    pub fn is_pushed(&self) -> bool {
        self.outer.first().map_or(self.depth, |outer| outer.0) > 0
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Rc<Node<T>>> {
        self.outer.iter().map(|outer| &outer.1).chain([&self.node])
    }
}

impl<T> Default for Group<T> {
    fn default() -> Self {
        Self {
            cells: FxHashMap::default(),
            whole: None,
            newer: Vec::new(),
            stale: 0,
        }
    }
}

impl<T> Default for History<T> {
    fn default() -> Self {
        Self { groups: Vec::new() }
    }
}

impl<T> Clone for History<T> {
    fn clone(&self) -> Self {
        let entry = |(key, entry): (&Key, &Entry<T>)| {
            (
                *key,
                Entry {
                    node: Rc::clone(&entry.node),
                    depth: entry.depth,
                    outer: entry.outer.clone(),
                },
            )
        };
        let group = |group: &Group<T>| Group {
            cells: group.cells.iter().map(entry).collect(),
            ..Group::default()
        };
        Self {
            groups: self.groups.iter().map(group).collect(),
        }
    }
}

impl<T> Group<T> {
    fn forget_whole(&mut self) {
        self.whole = None;
        self.newer.clear();
        self.stale = 0;
    }

    fn set(&mut self, key: Key, depth: u8, node: &Rc<Node<T>>) {
        let mut outer = Vec::new();
        if depth > 0
            && let Some(old) = self.cells.remove(&key)
        {
            outer = old.outer;
            outer.push((old.depth, old.node));
            outer.retain(|(outer_depth, _)| *outer_depth < depth);
        }
        let replaced = self.cells.insert(
            key,
            Entry {
                node: Rc::clone(node),
                depth,
                outer,
            },
        );
        self.stale += usize::from(replaced.is_some() || depth > 0);
        // Adding to the old node keeps a write cheap, until it holds as much that is stale as not.
        if self.stale > self.cells.len() / 2 || self.cells.len() < 16 {
            self.forget_whole();
        } else if self.whole.is_some() {
            self.newer.push(Rc::clone(node));
        }
    }
}

impl<T> History<T> {
    fn group(&mut self, object: ObjectId) -> &mut Group<T> {
        let index = object.0 as usize;
        if self.groups.len() <= index {
            self.groups.resize_with(index + 1, Group::default);
        }
        &mut self.groups[index]
    }

    pub fn entry(&self, cell: Cell) -> Option<&Entry<T>> {
        self.groups
            .get(cell.object.0 as usize)?
            .cells
            .get(&cell.key)
    }

    /// The cells of an object that have been written.
    pub fn cells(&self, object: ObjectId) -> impl Iterator<Item = Cell> {
        self.groups
            .get(object.0 as usize)
            .into_iter()
            .flat_map(|group| group.cells.keys())
            .map(move |key| object.cell(*key))
    }

    pub fn add_writers(&self, cell: Cell, needs: &mut Vec<Rc<Node<T>>>) {
        needs.extend(self.entry(cell).into_iter().flat_map(Entry::nodes).cloned());
    }

    /// One node that needs the writers of all of an object's cells. `data` is for a new one.
    pub fn whole(
        &mut self,
        object: ObjectId,
        data: impl FnOnce(&[Rc<Node<T>>]) -> T,
    ) -> Option<Rc<Node<T>>> {
        let group = self.group(object);
        let needs: Vec<_> = match &group.whole {
            _ if group.cells.is_empty() => return None,
            Some(whole) if group.newer.is_empty() => return Some(Rc::clone(whole)),
            Some(whole) => group.newer.drain(..).chain([Rc::clone(whole)]).collect(),
            None => group
                .cells
                .values()
                .flat_map(Entry::nodes)
                .cloned()
                .collect(),
        };
        Some(Rc::clone(
            group.whole.insert(Node::new(data(&needs), needs)),
        ))
    }

    /// Notes a node as the writer of what an access writes. Gives the node that it ends, if it
    /// does.
    pub fn write(&mut self, access: Access, node: &Rc<Node<T>>) -> Option<Rc<Node<T>>> {
        match access {
            Access::Sets(cell, depth) => self.group(cell.object).set(cell.key, depth, node),
            Access::Changes(cell) => self.group(cell.object).set(cell.key, 0, node),
            Access::SetsOnce(cell) if self.entry(cell).is_none() => {
                self.group(cell.object).set(cell.key, 0, node)
            }
            // A deleted program can still be in use.
            Access::Ends(cell) if cell.key.part == Part::Existence => {
                return self.entry(cell).map(|entry| Rc::clone(&entry.node));
            }
            Access::Ends(cell) | Access::Drops(cell) => {
                let group = self.group(cell.object);
                let ended = group.cells.remove(&cell.key)?.node;
                group.stale += 1;
                return matches!(access, Access::Ends(_)).then_some(ended);
            }
            Access::Resets(object, part, first) => {
                let group = self.group(object);
                let before = group.cells.len();
                group.cells.retain(|key, _| {
                    key.part != part || first.is_some_and(|first| first != key.first)
                });
                if group.cells.len() < before {
                    group.forget_whole();
                }
            }
            _ => {}
        }
        None
    }
}
