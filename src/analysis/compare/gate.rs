//! The verdict on two sides, and when to stop running them.

use std::time::Duration;

use super::{Comparison, Count, mismatches};
use crate::analysis::table::Cell;
use crate::statistics::{Estimate, MISS};

/// As [`MISS`], for stopping early. Looking after every run gives chance many tries.
const EARLY_MISS: f64 = 0.002;
/// An interval for the frame is tight if it reaches no further than this each way.
const TIGHT: f64 = 0.01;
const LEAST_RUNS: usize = 6;

/// From the best to the worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// Every gate is sure to hold.
    Passed,
    Undecided,
    Regressed,
    NotComparable,
}

/// The most that may be added, as fractions.
#[derive(Clone, Default)]
pub struct Gates {
    pub time: Option<f64>,
    pub counts: Vec<(Count, f64)>,
    /// Whether the sides have environments of their own, which may be meant to change the driver.
    pub environments_differ: bool,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Undecided => "undecided",
            Self::Regressed => "regressed",
            Self::NotComparable => "not comparable",
        }
    }
}

impl Comparison<'_> {
    /// The least, the likeliest and the most, as fractions.
    pub fn change(&self) -> [f64; 3] {
        self.change_at(MISS)
    }

    fn change_at(&self, miss: f64) -> [f64; 3] {
        let before = self.before;
        let after = self.after;
        if !before.is_saved && !after.is_saved {
            // The two runs of a round share the machine's mood, which their ratio is rid of.
            let ratios = before
                .frame_runs
                .iter()
                .zip(&after.frame_runs)
                .map(|(one, other)| (other / one).ln());
            return Estimate::of_samples(&ratios.collect::<Vec<_>>()).as_change(miss);
        }
        let [least, likeliest, most] = after
            .frame()
            .logarithm()
            .minus(before.frame().logarithm())
            .as_change(miss);
        // A side may have been slowed by all the time that other processes took.
        let [slowed_before, slowed_after] =
            [before, after].map(|side| 1.0 + side.contention().unwrap_or(0.0));
        [
            (1.0 + least) / slowed_after - 1.0,
            likeliest,
            (1.0 + most) * slowed_before - 1.0,
        ]
    }

    pub(super) fn time_verdict(&self, miss: f64) -> Option<Verdict> {
        let [least, _, most] = self.change_at(miss);
        let threshold = self.gates.time?;
        Some(match () {
            () if least > threshold => Verdict::Regressed,
            () if most < threshold => Verdict::Passed,
            () => Verdict::Undecided,
        })
    }

    pub(super) fn count(&self, count: Count) -> Option<(u64, u64)> {
        self.before
            .counts
            .get(&count)
            .copied()
            .zip(self.after.counts.get(&count).copied())
    }

    pub fn mismatches(&self) -> Vec<String> {
        let mut found = mismatches(self.before, self.after, self.gates.environments_differ);
        let unknown = self
            .gates
            .counts
            .iter()
            .filter(|gate| self.count(gate.0).is_none());
        found.extend(
            unknown.map(|gate| format!("{} were not counted on both sides", gate.0.name())),
        );
        let is_checksums_only = self.before.is_saved
            && self.pictures_must_match()
            && !self.differing_frames().is_empty();
        found
            .extend(is_checksums_only.then(|| {
                "the pictures differ, and a saved profile cannot tell by how much".into()
            }));
        found
    }

    /// Whether one trace is run under two environments.
    pub fn pictures_must_match(&self) -> bool {
        let [one, other] = [self.before, self.after].map(|side| &side.about.trace);
        self.gates.environments_differ
            && one.ends_md5 == other.ends_md5
            && one.file_bytes == other.file_bytes
    }

    /// The gates on counts and pictures that have failed, in words.
    pub(super) fn exact_failures(&self) -> Vec<String> {
        let failed = |&(count, most): &(Count, f64)| {
            let (one, other) = self
                .count(count)
                .filter(|(one, other)| other.saturating_sub(*one) as f64 > most * *one as f64)?;
            Some(format!(
                "{} went from {one} to {other}, which is more than {} up",
                count.name(),
                Cell::Share(most)
            ))
        };
        let is_wrong = self.pictures_must_match()
            && self.changes.frames.iter().any(|change| change.is_too_much);
        self.gates
            .counts
            .iter()
            .filter_map(failed)
            .chain(is_wrong.then(|| "the pictures differ by more than is allowed".into()))
            .collect()
    }

    /// `None` if there is no gate, and nothing is amiss.
    pub fn verdict(&self) -> Option<Verdict> {
        let counts = (!self.gates.counts.is_empty()).then_some(Verdict::Passed);
        let exact = (!self.exact_failures().is_empty()).then_some(Verdict::Regressed);
        let likeness = (!self.mismatches().is_empty()).then_some(Verdict::NotComparable);
        self.time_verdict(MISS).max(counts).max(exact).max(likeness)
    }

    /// Whether to run another round, which would take as long as the last.
    pub fn needs_more(&self, round: Duration, left: Duration) -> bool {
        let rounds = [self.before, self.after]
            .iter()
            .filter(|side| !side.is_saved)
            .map(|side| side.runs())
            .min();
        let [least, _, most] = self.change();
        let is_settled = match self.time_verdict(EARLY_MISS) {
            Some(verdict) => verdict != Verdict::Undecided,
            None => most - least <= 2.0 * TIGHT,
        };
        let is_untimed = self.gates.time.is_none() && !self.gates.counts.is_empty();
        let is_moot = is_untimed || (self.gates.time.is_some() && !self.mismatches().is_empty());
        rounds.is_some_and(|rounds| rounds < LEAST_RUNS || !is_settled) && !is_moot && round <= left
    }
}

#[cfg(test)]
mod tests {
    use super::super::{PictureChanges, Side};
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    /// Runs rounds of a second each on given times, and says how many it took and what came of it.
    fn race(limit_seconds: u32, mut times: impl FnMut(u32) -> [f64; 2]) -> (u32, Option<Verdict>) {
        let mut sides = [(); 2].map(|()| Side::default());
        sides
            .iter_mut()
            .for_each(|side| side.about.measures.gpu = true);
        let gates = Gates {
            time: Some(0.05),
            ..Gates::default()
        };
        let changes = PictureChanges::default();
        for round in 1.. {
            sides
                .iter_mut()
                .zip(times(round))
                .for_each(|(side, time)| side.frame_runs.push(time));
            let comparison = Comparison {
                before: &sides[0],
                after: &sides[1],
                gates: &gates,
                changes: &changes,
            };
            if !comparison.needs_more(SECOND, SECOND * limit_seconds.saturating_sub(round)) {
                return (round, comparison.verdict());
            }
        }
        unreachable!("the time runs out")
    }

    #[test]
    fn a_race_stops_when_it_is_sure_or_its_time_is_up() {
        let wobble = |round: u32| f64::from(round % 3) - 1.0;
        assert_eq!(
            race(60, |round| [100.0, 100.0 + 0.1 * wobble(round)]),
            (6, Some(Verdict::Passed))
        );
        assert_eq!(
            race(60, |round| [100.0, 110.0 + 0.1 * wobble(round)]),
            (6, Some(Verdict::Regressed))
        );
        assert_eq!(
            race(20, |round| [100.0, 105.0 + wobble(round)]),
            (20, Some(Verdict::Undecided))
        );
        assert_eq!(race(1, |_| [100.0, 50.0]), (1, Some(Verdict::Undecided)));
        let drifting =
            |round: u32| [100.0, 100.0 + 0.1 * wobble(round)].map(|time| time * f64::from(round));
        assert_eq!(race(60, drifting), (6, Some(Verdict::Passed)));
    }

    #[test]
    fn noise_never_lets_twice_the_threshold_pass() {
        let mut state = 7_u64;
        let mut noise = || {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            0.9 + 0.2 * (state >> 11) as f64 / (1_u64 << 53) as f64
        };
        let mut count = |after: f64, wrong| {
            (0..200)
                .filter(|_| race(30, |_| [noise(), after * noise()]).1 == Some(wrong))
                .count()
        };
        assert_eq!(
            [count(1.1, Verdict::Passed), count(1.0, Verdict::Regressed)],
            [0, 0]
        );
    }
}
