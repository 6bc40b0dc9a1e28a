//! The terms in which a call's effect is told: cells of objects, and what is done to them.

use super::key::ANYWHERE;
use super::settings::Setting;
use super::{Key, Part, State};
use crate::trace::Call;

/// A context, a window or a GL object. Unlike a name, it is never used again.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub struct ObjectId(pub u32);

/// The least piece of state that a call can replace.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Cell {
    pub object: ObjectId,
    pub key: Key,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Access {
    /// It reads a setting that says what it acts on, or that goes into what it sets.
    Selects(Cell),
    /// It works only after whatever wrote this.
    Needs(Cell),
    /// It reads all of an object.
    Uses(ObjectId),
    /// It replaces a cell, within so many pushes of the attribute stacks, whose pops may bring the
    /// old value back.
    Sets(Cell, u8),
    /// What it leaves depends on what was there.
    Changes(Cell),
    /// It does nothing if the cell has been set.
    SetsOnce(Cell),
    /// It ends what wrote a cell, as a pop ends a push, and must be wherever that is.
    Ends(Cell),
    Drops(Cell),
    /// It drops all cells of a part, or those of them with this `first`.
    Resets(ObjectId, Part, Option<u32>),
    /// The GPU writes to an image, and with `true` to all of it.
    Paints(Cell, bool),
    /// An image is attached to its target, and it leaves that alone.
    Passes(Cell),
}

#[derive(Clone, Copy)]
pub enum Kind {
    /// It only asks.
    Asks,
    /// It leaves nothing behind that a later call could read.
    Nothing,
    Sets(&'static Setting),
    /// It sets state in a way that no row of the table describes, such as a push or a pop.
    Rearranges,
    /// It makes an object, or changes its data.
    Builds,
    Deletes,
    /// It draws, clears or blits.
    Renders,
    /// It is part of the latest `glBegin`, or of a display list's definition.
    Vertex,
    /// It goes into a display list.
    Defines,
    /// It is the window system's, or shows a window's size.
    Window,
    /// A swap.
    Presents,
    Unknown,
}

pub struct Effects<'a> {
    pub call: Call<'a>,
    pub kind: Kind,
    pub context: Option<ObjectId>,
    /// Whether `call` is from a display list that the trace's call has run.
    pub is_from_list: bool,
    pub accesses: &'a [Access],
}

pub trait Follower {
    /// Without this, settings that bear on no object are not followed, which is quicker.
    const SEES_ALL: bool = true;

    /// A call that runs a display list has several of these.
    fn follow(&mut self, state: &State, effects: &Effects);
}

impl Follower for () {
    const SEES_ALL: bool = false;

    #[inline]
    fn follow(&mut self, _: &State, _: &Effects) {}
}

impl<First: Follower, Second: Follower> Follower for (&mut First, &mut Second) {
    const SEES_ALL: bool = First::SEES_ALL || Second::SEES_ALL;

    #[inline]
    fn follow(&mut self, state: &State, effects: &Effects) {
        self.0.follow(state, effects);
        self.1.follow(state, effects);
    }
}

impl Cell {
    /// Whether it stands for what a shader, a query or transform feedback writes anywhere in its
    /// object.
    pub fn is_written_by_shaders(self) -> bool {
        self.key == ANYWHERE
    }
}

impl ObjectId {
    #[inline]
    pub fn cell(self, key: Key) -> Cell {
        Cell { object: self, key }
    }
}
