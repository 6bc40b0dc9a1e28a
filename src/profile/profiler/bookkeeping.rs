//! What a profiler keeps count of: its place in the trace, the kinds of work, and the counters that
//! it reads.

use rustc_hash::FxHashMap;

use crate::gl::{Counter, CounterSession};
use crate::replay::{ContextId, Operation};

/// How many calls have been reached: by now, before this frame, and before this segment.
#[derive(Default)]
pub(super) struct Position {
    pub calls: u64,
    pub frame_first_call: u64,
    pub segment_first_call: u64,
    /// The number of the latest.
    pub last_call: u64,
}

/// A context, an operation and a framebuffer.
type Circumstances = (ContextId, Operation, u32);

#[derive(Default)]
pub(super) struct Kinds {
    by_program: FxHashMap<u32, FxHashMap<Circumstances, u32>>,
    count: u32,
}

#[derive(Default)]
pub(super) struct Counters {
    pub chosen: Vec<Counter>,
    pub sessions: FxHashMap<ContextId, CounterSession>,
}

impl Kinds {
    pub fn of(&mut self, program: u32, circumstances: Circumstances) -> u32 {
        *self
            .by_program
            .entry(program)
            .or_default()
            .entry(circumstances)
            .or_insert_with(|| {
                self.count += 1;
                self.count - 1
            })
    }

    /// After it is linked anew.
    pub fn forget(&mut self, program: u32) {
        self.by_program.remove(&program);
    }
}
