//! Checks that the first repeat of a frame draws as many pixels as the frame did.

use std::collections::VecDeque;

use crate::profile::Segment;
use crate::replay::{Problem, Warning};

pub struct RepeatCheck {
    frame: u64,
    /// Those of the real frame's work that the repeat has not come to yet.
    counts: VecDeque<Option<u64>>,
}

impl RepeatCheck {
    pub fn new(frame: u64) -> Self {
        Self {
            frame,
            counts: VecDeque::new(),
        }
    }

    /// Tells of the first draw that differs.
    pub fn add(&mut self, segment: &Segment) -> Option<Warning> {
        if segment.id.frame == self.frame {
            self.counts
                .extend(segment.work.iter().map(|work| work.pixels));
            return None;
        }
        let mut repeated = segment
            .pieces()
            .zip(&segment.work)
            .filter(|_| segment.id.frame == self.frame + 1);
        let (call, real, repeat) = repeated.find_map(|((_, call), work)| {
            let (real, repeat) = self.counts.pop_front()?.zip(work.pixels)?;
            (real != repeat).then_some((call, real, repeat))
        })?;
        self.counts.clear();
        Some(Warning {
            call: call.no,
            function: call.function.command().name.to_owned(),
            problem: Problem::InexactRepeat,
            text: format!(
                "it draws {repeat} pixels when its frame is repeated, and {real} in the real frame"
            ),
        })
    }
}
