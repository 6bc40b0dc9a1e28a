//! Maps the recording's object names to the driver's, for one context or one share group.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::gl::Class;

/// Drivers count names up from 1, so nearly all of them index an array.
const DENSE: u64 = 1 << 16;

/// A map of numbers in which 0 stands for none.
#[derive(Debug, Default)]
pub(super) struct Table {
    dense: Vec<u64>,
    sparse: FxHashMap<u64, u64>,
}

impl Table {
    #[inline]
    pub fn get(&self, key: u64) -> u64 {
        let found = if key < DENSE {
            self.dense.get(key as usize)
        } else {
            self.sparse.get(&key)
        };
        found.copied().unwrap_or(0)
    }

    pub fn set(&mut self, key: u64, value: u64) {
        if key < DENSE {
            if self.dense.len() <= key as usize {
                self.dense.resize(key as usize + 1, 0);
            }
            self.dense[key as usize] = value;
        } else if value == 0 {
            self.sparse.remove(&key);
        } else {
            self.sparse.insert(key, value);
        }
    }
}

/// The circumstances of a call that makes or deletes a name.
#[derive(Clone, Copy)]
pub(super) struct Caller {
    pub thread: u32,
    /// Whether its frame will run again.
    pub repeating: bool,
}

#[derive(Default)]
pub(super) struct Names {
    tables: [Table; Class::COUNT],
    /// For a frame that will run again: what each name that it has changed stood for before.
    before_frame: FxHashMap<(Class, u64), u64>,
    /// The live objects that such a frame has made and not deleted.
    made_in_frame: FxHashSet<(Class, u64)>,
    /// A name can be handed out again before the call that deletes it has returned on another
    /// thread.
    /// These are the live objects that such calls are about, each with the thread that took its
    /// name.
    superseded: FxHashMap<(Class, u64), (u64, u32)>,
    /// The names that are kept for shaders and programs that have been deleted.
    deleted_programs: FxHashSet<u64>,
}

impl Names {
    #[inline]
    pub fn get(&self, class: Class, recorded: u64) -> u64 {
        self.tables[class as usize].get(recorded)
    }

    pub fn add(&mut self, class: Class, recorded: u64, live: u64, caller: Caller) {
        let before = self.get(class, recorded);
        let was_deleted = class == Class::Program && self.deleted_programs.remove(&recorded);
        if before != 0 && !was_deleted && !caller.repeating {
            self.superseded
                .insert((class, recorded), (before, caller.thread));
        }
        if caller.repeating {
            self.before_frame.entry((class, recorded)).or_insert(before);
            self.made_in_frame.insert((class, live));
        }
        self.tables[class as usize].set(recorded, live);
    }

    fn superseded(&self, class: Class, recorded: u64, caller: Caller) -> Option<u64> {
        self.superseded
            .get(&(class, recorded))
            .filter(|(_, taker)| *taker != caller.thread)
            .map(|(live, _)| *live)
    }

    /// The live object to delete, or 0. A frame that will run again needs what was there before it.
    pub fn to_delete(&self, class: Class, recorded: u64, caller: Caller) -> u64 {
        let live = self
            .superseded(class, recorded, caller)
            .unwrap_or(self.get(class, recorded));
        if caller.repeating && !self.made_in_frame.contains(&(class, live)) {
            0
        } else {
            live
        }
    }

    pub fn remove(&mut self, class: Class, recorded: u64, caller: Caller) {
        let live = self.to_delete(class, recorded, caller);
        let is_name_taken = self.superseded(class, recorded, caller).is_some();
        self.superseded.remove(&(class, recorded));
        self.made_in_frame.remove(&(class, live));
        match class {
            _ if live == 0 || is_name_taken => {}
            // A deleted shader or program keeps its name for as long as it is attached or in use.
            Class::Program => _ = self.deleted_programs.insert(recorded),
            _ => self.tables[class as usize].set(recorded, 0),
        }
    }

    /// Puts the names back as they were before the frame, and gives the objects that it left
    /// behind.
    pub fn rewind(&mut self) -> Vec<(Class, u64)> {
        for ((class, recorded), live) in self.before_frame.drain() {
            self.tables[class as usize].set(recorded, live);
        }
        self.made_in_frame.drain().collect()
    }
}
