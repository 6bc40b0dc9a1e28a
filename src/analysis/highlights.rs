//! Chooses the frames, passes, draws and textures that a report has pictures of.

use std::collections::BTreeMap;

use super::summary::typical_frame;
use super::{Pass, Study};
use crate::profile::{CallRecord, Shot, Shots};

const SCENE_CHANGES: usize = 3;
/// The frames on each side of a change that are averaged, and the least factor between them.
const SCENE_WINDOW: usize = 5;
const SCENE_FACTOR: f64 = 1.4;
const PASSES: usize = 24;
const DRAWS: usize = 6;
const TEXTURES: usize = 160;

pub struct Highlight<'a> {
    /// Into the profile's frames.
    pub index: usize,
    pub reason: &'static str,
    /// From the costliest.
    pub draws: Vec<&'a CallRecord>,
}

pub struct Highlights<'a> {
    pub frames: Vec<Highlight<'a>>,
    /// Into the catalog, from the largest.
    pub textures: Vec<usize>,
    pub shots: Shots,
    /// The number of the last frame that has a shot.
    pub last_frame: u64,
}

/// The steady frames after which the number of draws is most different from before.
fn scene_changes(study: &Study) -> Vec<usize> {
    let draws: Vec<f64> = study.profile.frames.iter().map(|frame| frame.work().count() as f64).collect();
    let mut changes: Vec<(f64, usize)> = (study.loading + SCENE_WINDOW..draws.len().saturating_sub(SCENE_WINDOW))
        .map(|index| {
            let [before, after] =
                [index - SCENE_WINDOW, index].map(|start| 1.0 + draws[start..start + SCENE_WINDOW].iter().sum::<f64>());
            (before.max(after) / before.min(after), index)
        })
        .filter(|change| change.0 >= SCENE_FACTOR)
        .collect();
    changes.sort_by(|one, other| other.0.total_cmp(&one.0));
    let mut chosen: Vec<usize> = Vec::new();
    for (_, index) in changes {
        if chosen.len() < SCENE_CHANGES && chosen.iter().all(|other| other.abs_diff(index) > 4 * SCENE_WINDOW) {
            chosen.push(index);
        }
    }
    chosen.sort_unstable();
    chosen
}

impl Pass<'_> {
    /// The picture of its target when it is done.
    pub fn shot(&self) -> Option<Shot> {
        let last = self.records.iter().rfind(|record| !record.operation.blits() && record.pass_calls().is_none())?;
        self.target.map(|_| Shot::Target(last.no))
    }
}

impl<'a> Highlights<'a> {
    pub fn of(study: &Study<'a>) -> Self {
        let frames = &study.profile.frames;
        let slowest = (if study.steady().is_empty() { 0 } else { study.loading }..frames.len())
            .max_by_key(|index| frames[*index].totals.true_ns());
        let changes = scene_changes(study).into_iter().map(|index| (index, "Scene change"));
        let mut chosen: Vec<Highlight> = Vec::new();
        let mut shots = Shots::default();
        for (index, reason) in typical_frame(study)
            .map(|index| (index, "Typical"))
            .into_iter()
            .chain(slowest.map(|index| (index, "Slowest")))
            .chain(changes)
        {
            if chosen.iter().any(|other| other.index == index) {
                continue;
            }
            let mut draws: Vec<_> = frames[index].work().filter(|record| record.runs_program()).collect();
            draws.sort_by_key(|record| std::cmp::Reverse(study.cost(record)));
            draws.truncate(DRAWS);
            let mut passes: Vec<_> = study.passes[index].iter().collect();
            passes.sort_by_key(|pass| {
                std::cmp::Reverse(pass.records.iter().filter_map(|record| study.cost(record)).sum::<u64>())
            });
            shots.wanted.insert(Shot::Frame(frames[index].totals.frame));
            shots.wanted.extend(passes.iter().filter_map(|pass| pass.shot()).take(PASSES));
            shots.wanted.extend(draws.iter().filter(|record| record.is_draw()).map(|record| Shot::Change(record.no)));
            chosen.push(Highlight { index, reason, draws });
        }

        let catalog = &study.profile.catalog.textures;
        let mut textures: Vec<usize> = (0..catalog.len()).filter(|index| catalog[*index].loaded).collect();
        textures.sort_by_key(|index| std::cmp::Reverse(study.texture_bytes(&catalog[*index])));
        textures.truncate(TEXTURES);
        shots.textures =
            textures.iter().map(|index| (catalog[*index].call, catalog[*index].number)).collect::<BTreeMap<_, _>>();
        shots.wanted.extend(shots.textures.keys().map(|call| Shot::Texture(*call)));

        let frame_of = |call: &u64| frames.get(frames.partition_point(|frame| frame.totals.last_call < *call));
        shots.texture_frames = shots.textures.keys().filter_map(frame_of).map(|frame| frame.totals.frame).collect();
        let last_frame = shots.frames().chain(shots.texture_frames.last().copied()).max().unwrap_or(0);
        Self { last_frame, frames: chosen, textures, shots }
    }
}
