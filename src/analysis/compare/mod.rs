//! What changed between two sides, by how much and how surely.
//!
//! A run is the unit of evidence, since the frames of one run share its luck. All times are means
//! over the steady frames.

mod side;

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
pub use side::Side;
use side::{COUNTS, Key, ProgramKey};

use super::statistics::{Estimate, MISS};
use super::table::{Cell, Section, Table};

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
                Cell::finite(Cell::Time, margin),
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
        let [low, change, high] = self.change().map(|value| Cell::finite(Cell::ShareChange, value));
        format!("{}: {change} (95% interval {low} to {high})", self.direction())
    }

    fn headline(&self) -> Section {
        let [low, change, high] = self.change().map(|value| Cell::finite(Cell::ShareChange, value));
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

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Undecided => "undecided",
            Self::Regressed => "regressed",
        }
    }
}
