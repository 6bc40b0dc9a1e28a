//! Gathers the runs of one side, under keys that hold across recordings.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::Count;
use crate::analysis::Study;
use crate::analysis::naming::source_hash;
use crate::profile::{About, CONTENDED_CORES, CallRecord, Detail, Profile};
use crate::replay::Operation;
use crate::statistics::Estimate;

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
    /// Whether its runs are all that there will be, and were not made in turn with the other
    /// side's.
    pub is_saved: bool,
    pub about: About,
    /// The first one's number, and how many the trace has.
    pub(super) frames: (u64, usize),
    /// Their sizes and samples.
    pub(super) windows: BTreeSet<String>,
    pub(super) frame_runs: Vec<f64>,
    pub(super) row_runs: Vec<FxHashMap<Key, f64>>,
    /// How many cores other processes kept busy in each run that says.
    others_cores: Vec<f64>,
    /// Each program's name and number.
    pub(super) programs: FxHashMap<ProgramKey, (String, u32)>,
    /// Where each program is first used: a pass, and how many other programs come before it there.
    pub(super) places: BTreeMap<ProgramKey, (String, usize)>,
    /// A call for each draw.
    pub(super) examples: FxHashMap<Key, u64>,
    /// Those that were measured.
    pub(super) counts: BTreeMap<Count, u64>,
    /// By frame, the call that ends it and its checksum.
    pub pictures: BTreeMap<u64, (u64, String)>,
}

impl Side {
    /// Takes what is the same in every run from one of them.
    pub fn new(profile: &Profile, skip: usize) -> Self {
        let mut side = Self {
            skip,
            about: profile.about.clone(),
            ..Self::default()
        };
        let real = &profile.frames[..profile.real_frames()];
        side.frames = (
            real.first().map_or(0, |first| first.totals.frame),
            real.len(),
        );
        let windows = profile
            .catalog
            .targets
            .iter()
            .filter(|target| target.framebuffer == 0);
        side.windows = windows
            .map(|window| format!("{} with {} samples", window.size, window.samples.max(1)))
            .collect();
        let study = Study::new(profile);
        let mut orders = FxHashMap::<(usize, &str), Vec<ProgramKey>>::default();
        each_record(
            &study,
            &side.weights(profile),
            |frame, pass, record, program, draw| {
                let name = if program == TRANSFERS {
                    "(clears and transfers)"
                } else {
                    study.program_name(record)
                };
                side.programs
                    .entry(program)
                    .or_insert_with(|| (name.to_owned(), record.program));
                let order = orders.entry((frame, pass)).or_default();
                if program > TRANSFERS && !order.contains(&program) {
                    side.places
                        .entry(program)
                        .or_insert_with(|| (pass.to_owned(), order.len()));
                    order.push(program);
                }
                side.examples.extend(draw.map(|draw| (draw, record.no)));
            },
        );
        side.counts = counts(profile);
        let pictures = real.iter().map(|frame| &frame.totals);
        side.pictures = pictures
            .filter_map(|totals| Some((totals.frame, (totals.last_call, totals.picture.clone()?))))
            .collect();
        side
    }

    /// What each frame counts for in a mean. The repeats of a frame share its weight, in place of
    /// its real run.
    fn weights(&self, profile: &Profile) -> Vec<f64> {
        let all = profile.frames.len();
        let real = profile.real_frames();
        let skip = self.skip.min(real.saturating_sub(1));
        let each = 1.0 / (real - skip) as f64;
        let weight = |index: usize| match () {
            () if index >= real => each / (all - real) as f64,
            () if index < skip || (index + 1 == real && all > real) => 0.0,
            () => each,
        };
        (0..all).map(weight).collect()
    }

    /// Adds the frame times of each run that a profile has undisturbed ones from, or else its own.
    pub fn add_frames(&mut self, profile: &Profile) {
        let weights = self.weights(profile);
        let frames = || {
            profile
                .frames
                .iter()
                .map(|frame| &frame.totals)
                .zip(&weights)
                .filter(|pair| *pair.1 > 0.0)
        };
        let runs = frames()
            .map(|(totals, _)| totals.undisturbed_ns.len().max(1))
            .min()
            .unwrap_or(0);
        let mean = |run: usize| -> f64 {
            frames()
                .map(|(totals, weight)| {
                    weight
                        * totals
                            .undisturbed_ns
                            .get(run)
                            .copied()
                            .unwrap_or(totals.duration_ns()) as f64
                })
                .sum()
        };
        self.frame_runs.extend((0..runs).map(mean));
        self.others_cores
            .extend(profile.about.status.others_cores());
    }

    /// Adds the times of a profile's passes, programs and draws.
    pub fn add_rows(&mut self, profile: &Profile) {
        let study = Study::new(profile);
        let weights = self.weights(profile);
        let mut means = FxHashMap::<Key, f64>::default();
        each_record(&study, &weights, |frame, pass, record, program, draw| {
            for key in [Key::Pass(pass.to_owned()), Key::Program(program)]
                .into_iter()
                .chain(draw)
            {
                *means.entry(key).or_default() +=
                    weights[frame] * study.cost(record).unwrap_or(0) as f64;
            }
        });
        self.row_runs.push(means);
    }

    /// How many cores other processes kept busy, if that was enough to matter.
    pub(super) fn contention(&self) -> Option<f64> {
        Some(Estimate::of_samples(&self.others_cores).value)
            .filter(|cores| *cores >= CONTENDED_CORES)
    }

    pub fn warnings(&self) -> Option<String> {
        self.about.warnings_in_brief()
    }

    pub fn runs(&self) -> usize {
        self.frame_runs.len()
    }

    pub fn has_runs(&self) -> bool {
        !self.frame_runs.is_empty() && !self.row_runs.is_empty()
    }

    pub fn frame(&self) -> Estimate {
        Estimate::of_samples(&self.frame_runs)
    }

    /// A saved profile has one median for each record, so its rows are taken to vary as its frames
    /// do.
    pub(super) fn row(&self, key: &Key) -> Estimate {
        let row = Estimate::of_samples(
            &self
                .row_runs
                .iter()
                .map(|run| run.get(key).copied().unwrap_or(0.0))
                .collect::<Vec<_>>(),
        );
        let frame = self.frame();
        if self.is_saved && frame.error.is_finite() {
            Estimate {
                value: row.value,
                error: frame.error * row.value / frame.value,
                ..frame
            }
        } else {
            row
        }
    }
}

fn counts(profile: &Profile) -> BTreeMap<Count, u64> {
    let frames = &profile.frames[..profile.real_frames()];
    let records = |operation| {
        frames
            .iter()
            .flat_map(|frame| &frame.records)
            .filter(move |record| record.operation == operation)
    };
    let draws = || records(Operation::Draw);
    let of_records = [
        (Count::Draws, Some(draws().count() as u64)),
        (
            Count::Vertices,
            Some(draws().filter_map(|record| record.subject?.vertices).sum()),
        ),
        (Count::Pixels, draws().map(|record| record.pixels).sum()),
        (
            Count::Uploaded,
            Some(
                records(Operation::Upload)
                    .map(|record| record.subject().bytes)
                    .sum(),
            ),
        ),
        (
            Count::Compiles,
            Some(records(Operation::Compile).count() as u64),
        ),
    ];
    let of_records = of_records.into_iter().filter_map(|(count, value)| {
        Some((
            count,
            value.filter(|_| profile.about.detail >= Detail::Draw)?,
        ))
    });
    of_records
        .chain([(
            Count::Calls,
            frames.iter().map(|frame| frame.totals.calls).sum(),
        )])
        .collect()
}

/// Gives each piece of steady work its frame, its pass, its program, and its key if it is a draw.
fn each_record<'a>(
    study: &'a Study,
    weights: &[f64],
    mut visit: impl FnMut(usize, &'a str, &CallRecord, ProgramKey, Option<Key>),
) {
    /// Later draws of a program in a pass are seldom the same ones from frame to frame.
    const MOST_OF_A_PROGRAM: u32 = 200;
    let hashes: Vec<_> = study
        .profile
        .catalog
        .programs
        .iter()
        .map(source_hash)
        .collect();
    for (frame, passes) in study
        .passes
        .iter()
        .enumerate()
        .filter(|(frame, _)| weights[*frame] > 0.0)
    {
        for pass in passes {
            let mut drawn = FxHashMap::<ProgramKey, u32>::default();
            for record in &pass.records {
                let draws = record.runs_program();
                let program = record
                    .subject()
                    .program
                    .map_or(if draws { FIXED_FUNCTION } else { TRANSFERS }, |index| {
                        hashes[index as usize]
                    });
                let nth = *drawn
                    .entry(program)
                    .and_modify(|count| *count += 1)
                    .or_insert(1);
                let draw = (draws && nth <= MOST_OF_A_PROGRAM)
                    .then(|| Key::Draw(pass.identity.clone(), program, nth));
                visit(frame, &pass.identity, record, program, draw);
            }
        }
    }
}
