//! Splits a frame's work into passes: runs of work on one render target.

use rustc_hash::FxHashMap;

use super::naming::target_name;
use crate::profile::{CallRecord, Catalog, Frame};
use crate::replay::Operation;

pub struct Pass<'a> {
    /// The target's name, and from the second time in a frame which time it is. It holds across
    /// frames and recordings.
    pub identity: String,
    /// `None` for work on no render target, which is gathered by its kind.
    pub target: Option<u32>,
    pub records: Vec<&'a CallRecord>,
}

/// What work outside render passes is gathered under.
pub fn loose_kind(operation: Operation) -> &'static str {
    match operation {
        Operation::Dispatch => "(compute)",
        Operation::Blit => "(blits)",
        _ => "(uploads, copies and read-backs)",
    }
}

/// Uploads between two draws do not end their pass, and do not belong to it. Nor does another
/// context's work.
pub fn passes<'a>(frame: &'a Frame, catalog: &Catalog) -> Vec<Pass<'a>> {
    let mut passes = Vec::<Pass>::new();
    let mut current = FxHashMap::default();
    let mut visits = FxHashMap::<String, u32>::default();
    let mut loose = FxHashMap::default();
    for record in frame.work() {
        let target = record.subject().target;
        let mut start = |identity: String| {
            passes.push(Pass {
                identity,
                target,
                records: Vec::new(),
            });
            passes.len() - 1
        };
        let index = match target {
            None => *loose
                .entry(loose_kind(record.operation))
                .or_insert_with_key(|kind| start(kind.to_string())),
            Some(target) => {
                match current
                    .get(&record.context)
                    .filter(|current: &&usize| passes[**current].target == Some(target))
                {
                    Some(current) => *current,
                    None => {
                        let name = target_name(&catalog.targets[target as usize]);
                        let visit = *visits
                            .entry(name.clone())
                            .and_modify(|count| *count += 1)
                            .or_insert(1);
                        passes.push(Pass {
                            identity: if visit == 1 {
                                name
                            } else {
                                format!("{name} ({visit})")
                            },
                            target: Some(target),
                            records: Vec::new(),
                        });
                        current.insert(record.context, passes.len() - 1);
                        passes.len() - 1
                    }
                }
            }
        };
        passes[index].records.push(record);
    }
    passes
}

impl Pass<'_> {
    /// `None` if any draw went uncounted.
    pub fn pixels(&self) -> Option<u64> {
        self.records
            .iter()
            .filter(|record| record.operation == Operation::Draw || record.pixels.is_some())
            .map(|record| record.pixels)
            .sum()
    }

    /// How many samples its target has in all.
    pub fn area(&self, catalog: &Catalog) -> Option<u64> {
        let target = &catalog.targets[self.target? as usize];
        Some(
            target
                .size
                .area()
                .saturating_mul(target.samples.max(1).into()),
        )
    }
}
