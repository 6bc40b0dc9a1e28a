//! Objects that pile up, and those that are made and never used.

use super::Checker;
use crate::analysis::memory::{Memory, families};
use crate::analysis::table::{Cell, counted};
use crate::profile::{Resource, ResourceKind};

/// So many more must be live in the middle of the steady frames than at their start, and again at
/// their end.
const LEAST_PILED_IN_A_HALF: usize = 2;
const LEAST_UNUSED_BYTES: u64 = 1 << 16;

fn total_bytes(resources: &[&Resource]) -> u64 {
    resources
        .iter()
        .map(|resource| resource.most_bytes())
        .fold(0, u64::saturating_add)
}

impl Checker<'_> {
    pub(super) fn objects(&mut self) {
        if let Some(memory) = Memory::of(self.study) {
            self.leaks(&memory);
            self.unused(&memory);
        }
    }

    fn leaks(&mut self, memory: &Memory) {
        let Some(period) = memory.period() else {
            return;
        };
        let steady = self
            .study
            .steady()
            .iter()
            .map(|frame| frame.totals.last_call)
            .filter(|call| (period.from..=period.to).contains(call));
        let ends: Vec<u64> = steady.collect();
        let middle = ends[(ends.len() - 1) / 2];
        let made = memory
            .resources
            .iter()
            .filter(|resource| resource.call > period.from && resource.call <= period.to);
        for family in families(made, |resource| memory.likeness(resource)) {
            let [halfway, at_end] = [middle, period.to].map(|call| {
                family
                    .iter()
                    .filter(|resource| resource.is_live_at(call))
                    .count()
            });
            let piled: Vec<_> = family
                .into_iter()
                .filter(|resource| resource.is_live_at(period.to))
                .collect();
            // What is still in use is content that has come late, and not what was forgotten.
            let is_forgotten = |resource: &&&Resource| {
                resource.call <= middle && resource.last_use <= ends.iter().rev().nth(1).copied()
            };
            let forgotten = piled.iter().filter(is_forgotten).count();
            if halfway < LEAST_PILED_IN_A_HALF
                || at_end < halfway + LEAST_PILED_IN_A_HALF
                || 2 * forgotten < halfway
            {
                continue;
            }
            let mut title = format!(
                "Objects that pile up and are never deleted: {} in {}",
                counted(at_end, piled[0].kind.name()),
                counted(period.frames, "frame")
            );
            if piled[0].kind != ResourceKind::Program {
                let [.., growth] = memory.figures(piled.iter().copied());
                title += &format!(", {growth} in each frame");
            }
            self.add(
                "leak",
                piled.iter().map(|resource| resource.call),
                title,
                "Delete each when it is replaced, or keep one and fill it again.",
            );
        }
    }

    fn unused(&mut self, memory: &Memory) {
        // A later frame may use them.
        if !self.study.profile.about.replayed.is_whole_trace() {
            return;
        }
        let last_start = self
            .study
            .profile
            .frames
            .iter()
            .rev()
            .nth(1)
            .map_or(u64::MAX, |frame| frame.totals.last_call);
        let unused = memory
            .resources
            .iter()
            .filter(|resource| resource.last_use.is_none() && resource.call <= last_start);
        let (programs, mut holders): (Vec<_>, Vec<_>) =
            unused.partition(|resource| resource.kind == ResourceKind::Program);
        if total_bytes(&holders) >= LEAST_UNUSED_BYTES {
            holders.sort_by_key(|resource| std::cmp::Reverse(resource.most_bytes()));
            let title = format!(
                "Textures and buffers that the recording makes and never uses: {}, with {} in all",
                holders.len(),
                Cell::Bytes(total_bytes(&holders))
            );
            self.add(
                "unused-memory",
                holders.iter().map(|resource| resource.call),
                title,
                "Load them when they are first needed, or not at all.",
            );
        }
        let title = format!(
            "Programs that the recording links and never uses: {}",
            programs.len()
        );
        self.add(
            "unused-programs",
            programs.iter().map(|resource| resource.call),
            title,
            "Each costs loading time. Link only those that the scene can need.",
        );
    }
}
