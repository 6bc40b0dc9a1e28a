//! Times whole runs of a frame, as far apart as a swap chain would show them.

use std::time::Instant;

use crate::replay::{Context, Contexts};

/// A block has so many timed runs, or lasts this long.
const LEAST_BLOCK_NS: f64 = 8e6;
const MOST_TIMED_IN_A_BLOCK: f64 = 16.0;

pub struct Pace {
    /// Whether the CPU may issue a run while the GPU is still at the one before.
    pub overlaps: bool,
    fence: Option<u64>,
    start: Instant,
    /// Of the block so far.
    intervals_ns: Vec<f64>,
}

impl Pace {
    pub fn new() -> Self {
        Self {
            overlaps: true,
            fence: None,
            start: Instant::now(),
            intervals_ns: Vec::new(),
        }
    }

    pub fn run_starts(&mut self) {
        if !self.overlaps {
            self.start = Instant::now();
        }
    }

    /// Ends a run. Gives the time of a frame once there have been enough runs in a row with the
    /// same edits.
    ///
    /// Overlapping runs end when their calls are made and the run before is done. So the first of a
    /// block still has the last block's GPU time in it, and the others take the longer of the CPU's
    /// time and the GPU's.
    pub fn run_ends(&mut self, contexts: &mut Contexts) -> Option<f64> {
        let fence = |context: &mut Context| {
            context
                .driver
                .set("glFenceSync", &[glow::SYNC_GPU_COMMANDS_COMPLETE, 0])
                .filter(|fence| *fence != 0)
        };
        let new = if self.overlaps {
            contexts.current().and_then(fence)
        } else {
            None
        };
        self.overlaps = new.is_some();
        let earlier = std::mem::replace(&mut self.fence, new);
        match contexts.current().filter(|_| self.overlaps) {
            Some(context) => {
                context.driver.flush();
                earlier.inspect(|fence| {
                    context.driver.wait_for_sync(*fence);
                    context.driver.delete_sync(*fence);
                });
            }
            None => contexts
                .ids()
                .into_iter()
                .for_each(|id| _ = contexts.visit(id, |context| context.driver.finish())),
        }
        let now = Instant::now();
        self.intervals_ns
            .push((now - std::mem::replace(&mut self.start, now)).as_nanos() as f64);
        let timed = &self.intervals_ns[usize::from(self.overlaps)..];
        let total = timed.iter().sum::<f64>();
        let count = timed.len() as f64;
        let is_enough = count > 0.0 && (total >= LEAST_BLOCK_NS || count >= MOST_TIMED_IN_A_BLOCK);
        is_enough.then(|| {
            self.intervals_ns.clear();
            total / count
        })
    }
}
