//! What a trace tells without a driver: how often each call is made and where, and the objects that
//! result.

mod backtraces;
mod inventory;

use backtraces::Backtraces;
use inventory::Inventory;

use super::{Census, Places, Resource};

use crate::replay::{FrameEnd, FrameRange};
use crate::state::{Needless, Redundancy};
use crate::trace::{Batch, ReadAhead, Reader};

pub struct Contents {
    pub census: Census,
    pub places: Places,
    pub resources: Vec<Resource>,
}

impl Contents {
    /// Damage ends the count as it does the replay, which reports it.
    pub fn read(
        reader: Reader,
        frames: FrameRange,
        frame_end: FrameEnd,
        stopped: fn() -> bool,
    ) -> Self {
        let mut input = ReadAhead::new(reader);
        let mut batch = Batch::default();
        let mut redundancy = Redundancy::default();
        let mut census = Census::default();
        let mut counts = Vec::<(String, u64)>::new();
        let mut frame = 0;
        let mut inventory = Inventory::default();
        let mut backtraces = Backtraces::default();
        let mut first_call = None;
        while frame <= frames.last && !stopped() && input.read(&mut batch).unwrap_or(false) {
            for call in batch.calls() {
                let known = inventory.len();
                let verdict = redundancy.judge_beside(call, &mut inventory);
                if frames.contains(frame) || inventory.len() > known {
                    backtraces.add(call);
                }
                if frames.contains(frame) {
                    first_call.get_or_insert(call.no());
                    counts.resize_with(
                        counts.len().max(call.function_index() + 1),
                        Default::default,
                    );
                    let (name, count) = &mut counts[call.function_index()];
                    if *count == 0 {
                        call.name().clone_into(name);
                    }
                    *count += 1;
                    if verdict == Some(Needless::Redundant) {
                        census.redundant.add(call);
                    }
                }
                frame += u64::from(frame_end.is(call));
                if frame > frames.last {
                    break;
                }
            }
        }
        for (name, count) in counts.into_iter().filter(|row| row.1 > 0) {
            *census.functions.entry(name).or_default() += count;
        }
        Self {
            census,
            places: backtraces.finish(),
            resources: inventory.finish(first_call.unwrap_or(0)),
        }
    }
}
