//! What changed between two sides, by how much and how surely.
//!
//! A run is the unit of evidence, since the frames of one run share its luck. All times are means
//! over the steady frames.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::Study;
use super::naming::source_hash;
use super::statistics::{Estimate, MISS};
use super::table::{Cell, Section, Table};
use crate::profile::{CallRecord, Profile};
use crate::replay::Operation;

/// As [`MISS`], for stopping early. Looking after every run gives chance many tries.
const EARLY_MISS: f64 = 0.002;
/// An interval for the frame is tight if it reaches no further than this each way.
const TIGHT: f64 = 0.01;
pub const LEAST_RUNS: usize = 6;
/// Only the costliest draws are compared, or the correction for their number would hide them all.
const MOST_DRAWS: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// A regression as large as the threshold is ruled out.
    Passed,
    Undecided,
    Regressed,
}

/// A program by the hash of its sources; 0 for fixed function, and 1 for work that is no draw.
type ProgramKey = u64;

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Key {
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
    frame_runs: Vec<Estimate>,
    row_runs: Vec<FxHashMap<Key, Estimate>>,
    /// Each program's name and number.
    programs: FxHashMap<ProgramKey, (String, u32)>,
    /// Where each program is first used: a pass, and how many other programs come before it there.
    places: BTreeMap<ProgramKey, (String, usize)>,
    /// A call for each draw.
    examples: FxHashMap<Key, u64>,
    counts: [Option<u64>; COUNTS.len()],
    pictures: BTreeMap<u64, String>,
    renderer: String,
    problems: Option<String>,
}

const COUNTS: [&str; 5] = ["frames", "calls", "draws", "vertices", "pixels"];

impl Side {
    /// Takes what is the same in every run from one of them.
    pub fn new(profile: &Profile, skip: usize) -> Self {
        let mut side = Self { skip, ..Self::default() };
        let study = Study::new(profile);
        let mut orders = FxHashMap::<(usize, &str), Vec<ProgramKey>>::default();
        each_record(&study, skip.min(profile.frames.len().saturating_sub(1)), |frame, pass, record, program, draw| {
            let name = if program == 1 { "(clears and transfers)" } else { study.program_name(record) };
            side.programs.entry(program).or_insert_with(|| (name.to_owned(), record.program));
            let order = orders.entry((frame, pass)).or_default();
            if program > 1 && !order.contains(&program) {
                side.places.entry(program).or_insert_with(|| (pass.to_owned(), order.len()));
                order.push(program);
            }
            side.examples.extend(draw.map(|draw| (draw, record.no)));
        });
        let draws =
            || profile.records().filter(|record| record.operation == Operation::Draw && record.pass_calls().is_none());
        let each_draw = profile.about.detail >= crate::profile::Detail::Draw;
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

    fn row(&self, key: &Key) -> Estimate {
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
                let draws =
                    matches!(record.operation, Operation::Draw | Operation::Dispatch) && record.pass_calls().is_none();
                let program = record
                    .subject
                    .and_then(|subject| subject.program)
                    .map_or(u64::from(!draws), |index| hashes[index as usize]);
                let nth = *drawn.entry(program).and_modify(|count| *count += 1).or_insert(1);
                let draw = (draws && nth <= MOST_OF_A_PROGRAM).then(|| Key::Draw(pass.identity.clone(), program, nth));
                visit(frame, &pass.identity, record, program, draw);
            }
        }
    }
}

pub struct Comparison<'a> {
    pub before: &'a Side,
    pub after: &'a Side,
    /// The fraction that `--fail-above` has given.
    pub threshold: Option<f64>,
}

impl Comparison<'_> {
    /// The least, the likeliest and the most, as fractions.
    pub fn change(&self) -> [f64; 3] {
        self.after.frame().change_from(self.before.frame(), MISS)
    }

    fn verdict_at(&self, miss: f64) -> Option<Verdict> {
        let ([least, _, most], threshold) =
            (self.after.frame().change_from(self.before.frame(), miss), self.threshold?);
        Some(match () {
            () if least > threshold => Verdict::Regressed,
            () if most < threshold => Verdict::Passed,
            () => Verdict::Undecided,
        })
    }

    pub fn verdict(&self) -> Option<Verdict> {
        self.verdict_at(MISS)
    }

    /// Whether more runs would tell nothing that is needed.
    pub fn is_settled(&self) -> bool {
        let [least, _, most] = self.change();
        self.verdict_at(EARLY_MISS).map_or(most - least <= 2.0 * TIGHT, |verdict| verdict != Verdict::Undecided)
    }

    /// The frames whose pictures differ, and how many were compared.
    fn differing_pictures(&self) -> (Vec<u64>, usize) {
        let both: Vec<_> = self
            .before
            .pictures
            .iter()
            .filter_map(|(frame, one)| Some((*frame, one != self.after.pictures.get(frame)?)))
            .collect();
        (both.iter().filter(|pair| pair.1).map(|pair| pair.0).collect(), both.len())
    }

    pub fn pictures_differ(&self) -> Cell {
        let (differing, compared) = self.differing_pictures();
        if compared == 0 { Cell::Missing } else { Cell::Flag(!differing.is_empty()) }
    }

    /// For each program of the second side that the first lacks, the one of the first in its place:
    /// under the same name, else at the same place in the same pass, else anywhere in that pass.
    fn replaced_programs(&self) -> FxHashMap<ProgramKey, ProgramKey> {
        let only = |side: &Side, other: &Side| {
            side.places.keys().copied().filter(|key| !other.programs.contains_key(key)).collect::<Vec<_>>()
        };
        let (mut old, new, mut pairs) =
            (only(self.before, self.after), only(self.after, self.before), FxHashMap::default());
        for closeness in 0..3 {
            for key in &new {
                let alike = |other: &ProgramKey| match closeness {
                    0 => self.before.programs[other].0 == self.after.programs[key].0,
                    1 => self.before.places[other] == self.after.places[key],
                    _ => self.before.places[other].0 == self.after.places[key].0,
                };
                if let Some(found) = old.iter().position(alike).filter(|_| !pairs.contains_key(key)) {
                    pairs.insert(*key, old.remove(found));
                }
            }
        }
        pairs
    }

    /// Each row's key on both sides.
    fn rows(&self) -> BTreeSet<(Key, Key)> {
        let olds = self.replaced_programs();
        let news = olds.iter().map(|(new, old)| (*old, *new)).collect();
        let across = |key: &Key, map: &FxHashMap<ProgramKey, ProgramKey>| {
            let mut key = key.clone();
            if let Key::Program(program) | Key::Draw(_, program, _) = &mut key {
                *program = map.get(program).copied().unwrap_or(*program);
            }
            key
        };
        let from_before =
            self.before.row_runs.iter().take(1).flatten().map(|(key, _)| (key.clone(), across(key, &news)));
        from_before
            .chain(self.after.row_runs.iter().take(1).flatten().map(|(key, _)| (across(key, &olds), key.clone())))
            .collect()
    }

    fn program_name(&self, old: ProgramKey, new: ProgramKey) -> String {
        match (self.before.programs.get(&old), self.after.programs.get(&new)) {
            (_, Some((name, _))) if old != new => format!("{name} (source changed)"),
            (Some(_), Some((name, _))) => name.clone(),
            (None, Some((name, _))) => format!("{name} (new)"),
            (gone, None) => format!("{} (gone)", gone.map_or("", |gone| &gone.0)),
        }
    }

    /// The rows of one kind, from the largest change. Intervals have Bonferroni's correction.
    fn table(&self, rows: &BTreeSet<(Key, Key)>, kind: fn(&Key) -> bool, first_columns: &str, top: usize) -> Table {
        let mut rows: Vec<_> = rows
            .iter()
            .filter(|keys| kind(&keys.0))
            .map(|keys| (keys, self.before.row(&keys.0), self.after.row(&keys.1)))
            .collect();
        rows.sort_by(|one, other| other.1.value.max(other.2.value).total_cmp(&one.1.value.max(one.2.value)));
        rows.truncate(MOST_DRAWS);
        let (miss, frame) = (MISS / rows.len().max(1) as f64, self.before.frame().value);
        let mut rows: Vec<_> = rows
            .into_iter()
            .map(|(keys, before, after)| (keys, before, after, after.minus(before).margin(miss)))
            .collect();
        let size = |row: &(_, Estimate, Estimate, f64)| (row.2.value - row.1.value).abs();
        rows.sort_by(|one, other| size(other).total_cmp(&size(one)));
        let mut table =
            Table::new(&format!("{first_columns} before_ns after_ns change_ns margin_ns change of_frame sure"));
        for (keys, before, after, margin) in rows.into_iter().take(top) {
            let number =
                |side: &Side, key| side.programs.get(key).map_or(Cell::Missing, |program| Cell::Id(program.1.into()));
            let mut row = match keys {
                (Key::Program(old), Key::Program(new)) => {
                    vec![self.program_name(*old, *new).into(), number(self.before, old), number(self.after, new)]
                }
                (Key::Draw(pass, old, nth), new_key @ Key::Draw(_, new, _)) => {
                    let call = |side: &Side, key| side.examples.get(key).map_or(Cell::Missing, |call| Cell::Id(*call));
                    vec![
                        format!("{pass}: draw {nth} of {}", self.program_name(*old, *new)).into(),
                        call(self.before, &keys.0),
                        call(self.after, new_key),
                    ]
                }
                (Key::Pass(name), _) | (Key::Draw(name, ..), _) => vec![name.as_str().into()],
                (Key::Program(_), _) => continue,
            };
            let difference = after.value - before.value;
            let relative = |base: f64| if base > 0.0 { Cell::ShareChange(difference / base) } else { Cell::Missing };
            row.extend([
                Cell::Time(before.value),
                Cell::Time(after.value),
                Cell::TimeChange(difference),
                finite(Cell::Time, margin),
            ]);
            row.extend([relative(before.value), relative(frame), Cell::Flag(difference.abs() > margin)]);
            table.rows.push(row);
        }
        table
    }

    pub fn direction(&self) -> &'static str {
        match self.change() {
            [least, ..] if least > 0.0 => "Slower",
            [.., most] if most < 0.0 => "Faster",
            _ => "No sure change",
        }
    }

    pub fn in_brief(&self) -> String {
        let [low, change, high] = self.change().map(|value| finite(Cell::ShareChange, value));
        format!("{}: {change} (95% interval {low} to {high})", self.direction())
    }

    fn headline(&self) -> Section {
        let [low, change, high] = self.change().map(|value| finite(Cell::ShareChange, value));
        let [before, after] = [self.before, self.after].map(|side| Cell::Time(side.frame().value));
        let runs = [self.before, self.after].map(|side| side.frame_runs.len());
        let mut lines = vec![
            self.in_brief(),
            format!("A frame went from {before} to {after}, over {} and {} runs", runs[0], runs[1]),
        ];
        if let Some((verdict, threshold)) = self.verdict().zip(self.threshold.map(Cell::Share)) {
            lines.push(match verdict {
                Verdict::Regressed => format!("This is a regression of more than {threshold}"),
                Verdict::Passed => format!("A regression of {threshold} is ruled out"),
                Verdict::Undecided => format!("A regression of {threshold} is neither found nor ruled out; allow more time or use a quieter machine"),
            });
        }
        lines.push(match self.differing_pictures() {
            (_, 0) => "There are no pictures to compare".into(),
            (differing, compared) if differing.is_empty() => {
                format!("The pictures are the same in all {compared} frames compared")
            }
            (differing, compared) => format!(
                "The pictures differ in {} of {compared} frames, first in frame {}",
                differing.len(),
                differing[0]
            ),
        });
        let counts = COUNTS
            .iter()
            .zip(self.before.counts.iter().zip(self.after.counts))
            .filter_map(|(name, (one, other))| Some((name, (*one)?, other?)));
        let differing: Vec<_> = counts
            .filter(|count| count.1 != count.2)
            .map(|(name, one, other)| format!("{name} {one} to {other}"))
            .collect();
        lines.push(if differing.is_empty() {
            "The exact counts are the same".into()
        } else {
            format!("Exact counts differ: {}", differing.join(", "))
        });
        if self.before.renderer != self.after.renderer {
            lines.push(format!("The renderers differ: {} and {}", self.before.renderer, self.after.renderer));
        }
        for (name, side) in [("first", self.before), ("second", self.after)] {
            lines.extend(
                side.problems
                    .iter()
                    .map(|counts| format!("The {name} replay may differ from its recording ({counts})")),
            );
        }
        let values = vec![
            ("before_ns", before),
            ("after_ns", after),
            ("change", change),
            ("change_low", low),
            ("change_high", high),
            ("before_runs", Cell::Count(runs[0] as u64)),
            ("after_runs", Cell::Count(runs[1] as u64)),
            ("verdict", self.verdict().map_or(Cell::Missing, |verdict| verdict.name().into())),
            ("pictures_differ", self.pictures_differ()),
            ("counts_differ", Cell::Flag(!differing.is_empty())),
        ];
        Section::facts("frame", "Frame time", lines, values)
    }

    pub fn sections(&self, top: usize) -> Vec<Section> {
        let rows = self.rows();
        vec![
            self.headline(),
            Section::table(
                "programs",
                "Programs, for each frame",
                self.table(&rows, |key| matches!(key, Key::Program(_)), "name before_program after_program", top),
            ),
            Section::table("passes", "Passes", self.table(&rows, |key| matches!(key, Key::Pass(_)), "name", top)),
            Section::table(
                "draws",
                "Draws",
                self.table(&rows, |key| matches!(key, Key::Draw(..)), "name before_call after_call", top),
            ),
        ]
    }
}

pub fn finite(kind: fn(f64) -> Cell, value: f64) -> Cell {
    if value.is_finite() { kind(value) } else { Cell::Missing }
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Undecided => "undecided",
            Self::Regressed => "regressed",
        }
    }
}
