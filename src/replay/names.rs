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
        let found = if key < DENSE { self.dense.get(key as usize) } else { self.sparse.get(&key) };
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

#[derive(Default)]
pub(super) struct Names {
    tables: [Table; Class::COUNT],
    /// For a frame that will run again: what each name that it has changed stood for before.
    before_frame: FxHashMap<(Class, u64), u64>,
    /// The live objects that such a frame has made and not deleted.
    made_in_frame: FxHashSet<(Class, u64)>,
}

impl Names {
    #[inline]
    pub fn get(&self, class: Class, recorded: u64) -> u64 {
        self.tables[class as usize].get(recorded)
    }

    pub fn add(&mut self, class: Class, recorded: u64, live: u64, repeating: bool) {
        if repeating {
            let before = self.get(class, recorded);
            self.before_frame.entry((class, recorded)).or_insert(before);
            self.made_in_frame.insert((class, live));
        }
        self.tables[class as usize].set(recorded, live);
    }

    /// The live object to delete, or 0. A frame that will run again needs what was there before it.
    pub fn to_delete(&self, class: Class, recorded: u64, repeating: bool) -> u64 {
        let live = self.get(class, recorded);
        if repeating && !self.made_in_frame.contains(&(class, live)) { 0 } else { live }
    }

    pub fn remove(&mut self, class: Class, recorded: u64, repeating: bool) {
        let live = self.to_delete(class, recorded, repeating);
        self.made_in_frame.remove(&(class, live));
        // A deleted shader or program keeps its name for as long as it is attached or in use.
        if live != 0 && class != Class::Program {
            self.tables[class as usize].set(recorded, 0);
        }
    }

    /// Puts the names back as they were before the frame, and gives the objects that it left behind.
    pub fn rewind(&mut self) -> Vec<(Class, u64)> {
        for ((class, recorded), live) in self.before_frame.drain() {
            self.tables[class as usize].set(recorded, live);
        }
        self.made_in_frame.drain().collect()
    }
}
