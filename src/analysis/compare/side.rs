//! Gathers the runs of one side, under keys that hold across recordings.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::analysis::Study;
use crate::analysis::naming::source_hash;
use crate::analysis::statistics::Estimate;
use crate::profile::{CallRecord, Detail, Profile};

/// A program by the hash of its sources.
pub(super) type ProgramKey = u64;

const FIXED_FUNCTION: ProgramKey = 0;
/// Stands for all work that runs no program.
const TRANSFERS: ProgramKey = 1;

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Key {
    Pass(String),
    Program(ProgramKey),
    /// Which of a program's draws in a pass it is.
    Draw(String, ProgramKey, u32),
}

/// What is known of one side.
#[derive(Default)]
pub struct Side {
    /// How many frames at the start are left out.
    skip: usize,
    pub(super) frame_runs: Vec<Estimate>,
    pub(super) row_runs: Vec<FxHashMap<Key, Estimate>>,
    /// Each program's name and number.
    pub(super) programs: FxHashMap<ProgramKey, (String, u32)>,
    /// Where each program is first used: a pass, and how many other programs come before it there.
    pub(super) places: BTreeMap<ProgramKey, (String, usize)>,
    /// A call for each draw.
    pub(super) examples: FxHashMap<Key, u64>,
    pub(super) counts: [Option<u64>; COUNTS.len()],
    pub(super) pictures: BTreeMap<u64, String>,
    pub(super) renderer: String,
    pub(super) problems: Option<String>,
}

pub(super) const COUNTS: [&str; 5] = ["frames", "calls", "draws", "vertices", "pixels"];

impl Side {
    /// Takes what is the same in every run from one of them.
    pub fn new(profile: &Profile, skip: usize) -> Self {
        let mut side = Self { skip, ..Self::default() };
        let study = Study::new(profile);
        let mut orders = FxHashMap::<(usize, &str), Vec<ProgramKey>>::default();
        each_record(&study, skip.min(profile.frames.len().saturating_sub(1)), |frame, pass, record, program, draw| {
            let name = if program == TRANSFERS { "(clears and transfers)" } else { study.program_name(record) };
            side.programs.entry(program).or_insert_with(|| (name.to_owned(), record.program));
            let order = orders.entry((frame, pass)).or_default();
            if program > TRANSFERS && !order.contains(&program) {
                side.places.entry(program).or_insert_with(|| (pass.to_owned(), order.len()));
                order.push(program);
            }
            side.examples.extend(draw.map(|draw| (draw, record.no)));
        });
        let draws = || profile.records().filter(|record| record.is_draw());
        let each_draw = profile.about.detail >= Detail::Draw;
        side.counts = [
            Some(profile.frames.len() as u64),
            Some(profile.frames.iter().map(|frame| frame.totals.calls).sum()),
            each_draw.then(|| draws().count() as u64),
            each_draw.then(|| draws().filter_map(|record| record.subject?.vertices).sum()),
            draws().map(|record| record.pixels).sum::<Option<u64>>().filter(|_| each_draw),
        ];
        side.pictures = profile
            .frames
            .iter()
            .filter_map(|frame| Some((frame.totals.frame, frame.totals.picture.clone()?)))
            .collect();
        side.renderer = profile.about.driver.as_ref().map(|driver| driver.renderer.clone()).unwrap_or_default();
        side.problems = profile.about.status.problem_counts();
        side
    }

    /// Adds the frame times of each run that a profile has undisturbed ones from, or else its own.
    pub fn add_frames(&mut self, profile: &Profile) {
        let frames = || profile.frames.iter().skip(self.skip).map(|frame| &frame.totals);
        let runs = frames().map(|totals| totals.undisturbed_ns.len().max(1)).min().unwrap_or(0);
        let series = |run: usize| {
            frames()
                .map(|totals| totals.undisturbed_ns.get(run).copied().unwrap_or(totals.duration_ns()) as f64)
                .collect::<Vec<_>>()
        };
        self.frame_runs.extend((0..runs).map(|run| Estimate::of_series(&series(run))).collect::<Vec<_>>());
    }

    /// Adds the times of a profile's passes, programs and draws.
    pub fn add_rows(&mut self, profile: &Profile) {
        let (study, mut series) = (Study::new(profile), FxHashMap::<Key, Vec<f64>>::default());
        let frames = profile.frames.len().saturating_sub(self.skip);
        each_record(&study, self.skip, |frame, pass, record, program, draw| {
            for key in [Key::Pass(pass.to_owned()), Key::Program(program)].into_iter().chain(draw) {
                series.entry(key).or_insert_with(|| vec![0.0; frames])[frame] += study.cost(record).unwrap_or(0) as f64;
            }
        });
        self.row_runs.push(series.into_iter().map(|(key, series)| (key, Estimate::of_series(&series))).collect());
    }

    pub fn has_runs(&self) -> bool {
        !self.frame_runs.is_empty() && !self.row_runs.is_empty()
    }

    pub fn frame(&self) -> Estimate {
        Estimate::of_runs(&self.frame_runs)
    }

    pub(super) fn row(&self, key: &Key) -> Estimate {
        let absent = Estimate { freedom: 1.0, ..Estimate::default() };
        Estimate::of_runs(&self.row_runs.iter().map(|run| run.get(key).copied().unwrap_or(absent)).collect::<Vec<_>>())
    }
}

/// Gives each piece of steady work its frame, its pass, its program, and its key if it is a draw.
fn each_record<'a>(
    study: &'a Study,
    skip: usize,
    mut visit: impl FnMut(usize, &'a str, &CallRecord, ProgramKey, Option<Key>),
) {
    /// Later draws of a program in a pass are seldom the same ones from frame to frame.
    const MOST_OF_A_PROGRAM: u32 = 200;
    let hashes: Vec<_> = study.profile.catalog.programs.iter().map(source_hash).collect();
    for (frame, passes) in study.passes.iter().skip(skip).enumerate() {
        for pass in passes {
            let mut drawn = FxHashMap::<ProgramKey, u32>::default();
            for record in &pass.records {
                let draws = record.runs_program();
                let program = record
                    .subject()
                    .program
                    .map_or(if draws { FIXED_FUNCTION } else { TRANSFERS }, |index| hashes[index as usize]);
                let nth = *drawn.entry(program).and_modify(|count| *count += 1).or_insert(1);
                let draw = (draws && nth <= MOST_OF_A_PROGRAM).then(|| Key::Draw(pass.identity.clone(), program, nth));
                visit(frame, &pass.identity, record, program, draw);
            }
        }
    }
}
