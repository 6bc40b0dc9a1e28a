//! What changed between two sides, by how much and how surely.
//!
//! A run is the unit of evidence, since the frames of one run share its luck. All times are means
//! over the steady frames.

mod count;
mod gate;
mod likeness;
mod pictures;
mod rows;
mod side;

use clap::ValueEnum;
pub use count::Count;
pub use gate::{Gates, Verdict};
use likeness::mismatches;
pub use pictures::{PictureChange, PictureChanges, Tolerance, difference_picture};
pub use side::Side;

use super::table::{Cell, Section, counted};
use crate::statistics::MISS;

pub struct Comparison<'a> {
    pub before: &'a Side,
    pub after: &'a Side,
    pub gates: &'a Gates,
    pub changes: &'a PictureChanges,
}

impl Comparison<'_> {
    /// Those whose checksums differ, or that have a picture on one side only.
    pub fn differing_frames(&self) -> Vec<u64> {
        let before = &self.before.pictures;
        let after = &self.after.pictures;
        let differs = |frame: &u64| match after.get(frame) {
            Some(picture) => picture.1 != before[frame].1,
            None => !self.after.is_saved && self.before.frames == self.after.frames,
        };
        before.keys().copied().filter(differs).collect()
    }

    fn pictures_compared(&self) -> usize {
        self.before
            .pictures
            .keys()
            .filter(|frame| self.after.pictures.contains_key(frame))
            .count()
    }

    pub fn pictures_differ(&self) -> Cell {
        if self.pictures_compared() == 0 {
            Cell::Missing
        } else {
            Cell::Flag(!self.differing_frames().is_empty())
        }
    }

    pub fn direction(&self) -> &'static str {
        match self.change() {
            [least, ..] if least > 0.0 => "Slower",
            [.., most] if most < 0.0 => "Faster",
            _ => "No sure change",
        }
    }

    /// The reasons for a verdict that do not rest on times.
    pub fn reasons(&self) -> Option<String> {
        let mismatches = self.mismatches();
        Some(
            if mismatches.is_empty() {
                self.exact_failures()
            } else {
                mismatches
            }
            .join("; "),
        )
        .filter(|all| !all.is_empty())
    }

    pub fn in_brief(&self) -> String {
        let [low, change, high] = self
            .change()
            .map(|value| Cell::finite(Cell::ShareChange, value));
        match self.mismatches().is_empty() {
            true if high == Cell::Missing => {
                format!(
                    "{}: {change}, from too few runs for an interval",
                    self.direction()
                )
            }
            true => format!(
                "{}: {change} (95% interval {low} to {high})",
                self.direction()
            ),
            false => "The two sides are not comparable".into(),
        }
    }

    fn verdict_lines(&self) -> Vec<String> {
        let mismatches = self.mismatches();
        if !mismatches.is_empty() {
            return mismatches
                .iter()
                .map(|mismatch| format!("Mismatch: {mismatch}"))
                .collect();
        }
        let of_time = self
            .time_verdict(MISS)
            .zip(self.gates.time.map(Cell::Share))
            .map(|(verdict, threshold)| match verdict {
                Verdict::Regressed => format!("This is a regression of more than {threshold}"),
                Verdict::Passed => format!("A regression of {threshold} in time is ruled out"),
                _ => format!(
                    "A regression of {threshold} is neither found nor ruled out; \
                allow more runs or use a quieter machine"
                ),
            });
        self.exact_failures()
            .iter()
            .map(|failure| format!("This is a regression: {failure}"))
            .chain(of_time)
            .collect()
    }

    fn picture_lines(&self) -> Vec<String> {
        let mut lines = vec![
            match (self.differing_frames().as_slice(), self.pictures_compared()) {
                ([], 0) => "There are no pictures to compare".into(),
                ([], compared) => {
                    format!("The pictures are the same in all {compared} frames compared")
                }
                (differing, compared) => format!(
                    "The pictures differ in {} of {compared} frames, first in frame {}",
                    differing.len(),
                    differing[0]
                ),
            },
        ];
        let PictureChanges {
            frames,
            unsteady,
            first_call,
            ..
        } = self.changes;
        lines.extend(
            frames
                .iter()
                .max_by(|one, other| one.changed.total_cmp(&other.changed))
                .map(|worst| {
                    let largest = frames
                        .iter()
                        .map(|change| change.largest)
                        .max()
                        .unwrap_or(0);
                    format!(
                        "Up to {} of a frame's pixels changed, by up to {largest} of 255",
                        Cell::Share(worst.changed)
                    )
                }),
        );
        lines.extend(
            first_call.map(|call| format!("The first call whose result differs is {call}")),
        );
        lines.extend((*unsteady > 0).then(|| {
            format!(
                "{} differ between replays of one side, and are not judged",
                counted(*unsteady as u64, "frame")
            )
        }));
        lines
    }

    fn headline(&self) -> Section {
        let [low, change, high] = self
            .change()
            .map(|value| Cell::finite(Cell::ShareChange, value));
        let [before, after] = [self.before, self.after].map(|side| Cell::Time(side.frame().value));
        let runs = [self.before, self.after].map(Side::runs);
        let mut lines = vec![
            self.in_brief(),
            format!(
                "A frame went from {before} to {after}, over {} and {} runs",
                runs[0], runs[1]
            ),
        ];
        lines.extend(self.verdict_lines());
        lines.extend(self.picture_lines());
        let counts = Count::value_variants()
            .iter()
            .filter_map(|count| Some((count.name(), self.count(*count)?)));
        let differing = counts
            .filter(|(_, (one, other))| one != other)
            .map(|(name, (one, other))| format!("{name} {one} to {other}"));
        let differing: Vec<_> = differing.collect();
        lines.push(if differing.is_empty() {
            "The exact counts are the same".into()
        } else {
            format!("Exact counts differ: {}", differing.join(", "))
        });
        for (name, side) in [("Before", self.before), ("After", self.after)] {
            lines.push(format!("{name}: {}", side.about.driver_in_words()));
            lines.extend(side.warnings().map(|warnings| {
                format!("{name}: the replay may differ from its recording ({warnings})")
            }));
            let cores = side
                .contention()
                .filter(|_| self.before.is_saved || self.after.is_saved);
            lines.extend(cores.map(|cores| {
                format!(
                    "{name}: other processes kept {cores:.1} cores busy, which widens the interval"
                )
            }));
        }
        let values = vec![
            ("before_ns", before),
            ("after_ns", after),
            ("change", change),
            ("change_low", low),
            ("change_high", high),
            ("before_runs", Cell::Count(runs[0] as u64)),
            ("after_runs", Cell::Count(runs[1] as u64)),
            (
                "verdict",
                self.verdict()
                    .map_or(Cell::Missing, |verdict| verdict.name().into()),
            ),
            ("pictures_differ", self.pictures_differ()),
            ("counts_differ", Cell::Flag(!differing.is_empty())),
            ("reasons", self.reasons().map_or(Cell::Missing, Cell::Text)),
            (
                "first_differing_call",
                self.changes.first_call.map_or(Cell::Missing, Cell::Id),
            ),
            ("before_driver", self.before.about.driver_in_words().into()),
            ("after_driver", self.after.about.driver_in_words().into()),
        ];
        Section::facts("frame", "Frame time", lines, values)
    }

    pub fn sections(&self, top: usize) -> Vec<Section> {
        let mut sections = vec![self.headline()];
        sections.extend(self.row_sections(top));
        sections.extend(
            (!self.changes.frames.is_empty())
                .then(|| Section::table("pictures", "Pictures", self.changes.table(top))),
        );
        sections
    }
}
