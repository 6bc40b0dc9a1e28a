//! Chooses the frames, passes, draws and textures that a report has pictures of.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::checklist::findings;
use super::summary::typical_frame;
use super::{Pass, Study, hitches};
use crate::profile::{CallRecord, Frame, Shot, Shots, WantedTexture};

const SCENE_CHANGES: usize = 3;
/// The frames on each side of a change that are averaged, and the least factor between them.
const SCENE_WINDOW: usize = 5;
const SCENE_FACTOR: f64 = 1.4;
const PASSES: usize = 16;
const DRAWS: usize = 6;
const MOST_QUOTED: usize = 10_000;
/// So many of the costliest, of those that the chosen frames sample, and of the largest.
const TEXTURES: usize = 48;

pub struct Highlight<'a> {
    /// Into the profile's frames.
    pub index: usize,
    pub reason: &'static str,
    /// From the costliest.
    pub draws: Vec<&'a CallRecord>,
}

pub struct Highlights<'a> {
    pub frames: Vec<Highlight<'a>>,

    pub shots: Shots,
    /// The number of the last frame that has a shot.
    pub last_frame: u64,
}

/// The steady frames after which the number of draws is most different from before.
fn scene_changes(study: &Study) -> Vec<usize> {
    let draws: Vec<f64> = study
        .profile
        .frames
        .iter()
        .map(|frame| frame.work().count() as f64)
        .collect();
    let mut changes: Vec<(f64, usize)> = (study.loading + SCENE_WINDOW
        ..draws.len().saturating_sub(SCENE_WINDOW))
        .map(|index| {
            let [before, after] = [index - SCENE_WINDOW, index]
                .map(|start| 1.0 + draws[start..start + SCENE_WINDOW].iter().sum::<f64>());
            (before.max(after) / before.min(after), index)
        })
        .filter(|change| change.0 >= SCENE_FACTOR)
        .collect();
    changes.sort_by(|one, other| other.0.total_cmp(&one.0));
    let mut chosen: Vec<usize> = Vec::new();
    for (_, index) in changes {
        if chosen.len() < SCENE_CHANGES
            && chosen
                .iter()
                .all(|other| other.abs_diff(index) > 4 * SCENE_WINDOW)
        {
            chosen.push(index);
        }
    }
    chosen.sort_unstable();
    chosen
}

/// A texture is read after a chosen frame that samples it. Failing that, one that was loaded is
/// read after its loading.
fn add_textures(study: &Study, chosen: &[Highlight], shots: &mut Shots) {
    let catalog = &study.profile.catalog;
    let draws = |frame| Frame::work(frame).filter(|record| record.runs_program());
    let mut sampled_by = FxHashMap::default();
    for record in chosen
        .iter()
        .flat_map(|highlight| draws(&study.profile.frames[highlight.index]))
    {
        catalog
            .textures_of(&record.subject())
            .for_each(|index| _ = sampled_by.entry(index).or_insert(record.no));
    }
    let mut costs = vec![0_u64; catalog.textures.len()];
    for record in study.profile.frames.iter().flat_map(draws) {
        for index in catalog.textures_of(&record.subject()) {
            costs[index as usize] =
                costs[index as usize].saturating_add(study.cost(record).unwrap_or(0));
        }
    }
    let texture = |index: u32| &catalog.textures[index as usize];
    let mut all: Vec<u32> = (0..catalog.textures.len() as u32).collect();
    all.retain(|index| texture(*index).loaded || sampled_by.contains_key(index));
    all.sort_by_key(|index| Reverse(costs[*index as usize]));
    let mut wanted: Vec<u32> = all.iter().copied().take(TEXTURES).collect();
    wanted.extend(
        all.iter()
            .filter(|index| sampled_by.contains_key(index))
            .take(TEXTURES),
    );
    all.sort_by_key(|index| Reverse(study.texture_bytes(texture(*index))));
    for index in wanted.into_iter().chain(all.into_iter().take(TEXTURES)) {
        if shots.wanted.insert(Shot::Texture(index)) {
            let call = sampled_by
                .get(&index)
                .copied()
                .unwrap_or(texture(index).call);
            shots.textures.entry(call).or_default().push(WantedTexture {
                index,
                name: texture(index).number,
                is_drawn: !texture(index).loaded,
            });
        }
    }
}

impl Pass<'_> {
    /// The picture of its target when it is done.
    pub fn shot(&self) -> Option<Shot> {
        let last = self
            .records
            .iter()
            .rfind(|record| !record.operation.blits() && record.pass_calls().is_none())?;
        self.target.map(|_| Shot::Target(last.no))
    }
}

impl<'a> Highlights<'a> {
    /// The calls that a reader is likely to open, whose arguments are worth their room.
    pub fn quoted_calls(&self, study: &Study) -> impl Iterator<Item = u64> {
        let chosen = self
            .frames
            .iter()
            .flat_map(|frame| &study.profile.frames[frame.index].records);
        let work = chosen
            .filter(|record| record.operation.is_gpu_work())
            .map(|record| record.no)
            .take(MOST_QUOTED);
        let found = findings(study)
            .into_iter()
            .flat_map(|finding| finding.calls);
        work.chain(found).chain(
            hitches(study.profile, study.loading)
                .into_iter()
                .filter_map(|hitch| hitch.call),
        )
    }

    pub fn of(study: &Study<'a>) -> Self {
        let frames = &study.profile.frames;
        let slowest = (if study.steady().is_empty() {
            0
        } else {
            study.loading
        }..frames.len())
            .max_by_key(|index| frames[*index].totals.true_ns());
        let changes = scene_changes(study)
            .into_iter()
            .map(|index| (index, "Scene change"));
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
            let mut draws: Vec<_> = frames[index]
                .work()
                .filter(|record| record.runs_program())
                .collect();
            draws.sort_by_key(|record| Reverse(study.cost(record)));
            draws.truncate(DRAWS);
            let mut passes: Vec<_> = study.passes[index].iter().collect();
            passes.sort_by_key(|pass| {
                Reverse(
                    pass.records
                        .iter()
                        .filter_map(|record| study.cost(record))
                        .sum::<u64>(),
                )
            });
            shots.wanted.insert(Shot::Frame(frames[index].totals.frame));
            shots
                .wanted
                .extend(passes.iter().filter_map(|pass| pass.shot()).take(PASSES));
            shots.wanted.extend(
                draws
                    .iter()
                    .filter(|record| record.is_draw())
                    .map(|record| Shot::Change(record.no)),
            );
            chosen.push(Highlight {
                index,
                reason,
                draws,
            });
        }

        add_textures(study, &chosen, &mut shots);
        let frame_of =
            |call: &u64| frames.get(frames.partition_point(|frame| frame.totals.last_call < *call));
        shots.texture_frames = shots
            .textures
            .keys()
            .filter_map(frame_of)
            .map(|frame| frame.totals.frame)
            .collect();
        let last_frame = shots
            .frames()
            .chain(shots.texture_frames.last().copied())
            .max()
            .unwrap_or(0);
        Self {
            last_frame,
            frames: chosen,
            shots,
        }
    }
}
