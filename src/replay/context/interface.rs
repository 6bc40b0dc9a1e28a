//! What is known of the numbers that the linker has handed out for one program.

use rustc_hash::FxHashMap;

use crate::replay::names::Table;

#[derive(Default)]
pub(in crate::replay) struct Interface {
    pub locations: Table,
    /// The length of each uniform array, by the name of its first element.
    pub arrays: Option<FxHashMap<String, u32>>,
    /// By program interface and recorded number.
    pub indices: FxHashMap<(u32, u32), u32>,
    /// The names and locations that `glGetProgramResource*` gave, by recorded index.
    pub resources: FxHashMap<u32, (Option<Vec<u8>>, Option<i32>)>,
}

impl Interface {
    pub fn relinked(&mut self) {
        self.arrays = None;
    }
}
