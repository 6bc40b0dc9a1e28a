//! Decides which change is timed next, and when each is known well enough.
//!
//! A machine's speed drifts, so a change is only ever set against a control that ran beside it.

use std::collections::VecDeque;

use crate::statistics::{Estimate, MISS};

const LEAST_SAMPLES: usize = 6;
/// The best of many changes may have been lucky, so it gets this many even when time is up.
const LEADER_SAMPLES: usize = 9;
/// A few samples seldom make a saving sure, but one of this share of the frame is worth more.
const PROMISING_SHARE: f64 = 0.1;
const MOST_SAMPLES: usize = 300;
/// So many changes share one run of the unchanged frame.
const GROUP: usize = 3;
/// As shares of the frame: a margin that is enough for any change, and one that is for a large
/// saving.
const FINE_MARGIN: f64 = 0.015;
pub const COARSE_MARGIN: f64 = 0.028;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Arm {
    Unchanged,
    Control(usize),
    Changed(usize),
}

/// A change with a higher one is advised first, whatever the savings.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Preference {
    TradeOff,
    KeepsPicture,
}

struct Sampled {
    /// What it is set against.
    control: Arm,
    /// `None` if it does not compete with the others.
    preference: Option<Preference>,
    /// How much less time it took in each group.
    savings_ns: Vec<f64>,
}

#[derive(Default)]
pub struct Schedule {
    changes: Vec<Sampled>,
    unchanged_ns: Vec<f64>,
    groups: VecDeque<Vec<Arm>>,
    /// Those of the first group so far.
    times_ns: Vec<f64>,
    round: usize,
}

impl Schedule {
    /// Changes count from 0.
    pub fn add(&mut self, has_control: bool, preference: Option<Preference>) {
        let control = if has_control {
            Arm::Control(self.changes.len())
        } else {
            Arm::Unchanged
        };
        self.changes.push(Sampled {
            control,
            preference,
            savings_ns: Vec::new(),
        });
    }

    pub fn frame_ns(&self) -> f64 {
        Estimate::of_samples(&self.unchanged_ns).value
    }

    pub fn saving(&self, change: usize) -> Estimate {
        Estimate::of_samples(&self.changes[change].savings_ns)
    }

    pub fn samples(&self, change: usize) -> usize {
        self.changes[change].savings_ns.len()
    }

    /// The change that is likely to be advised first. Once it has its samples, it surely saves.
    fn leader(&self) -> Option<usize> {
        let promising_ns = PROMISING_SHARE * self.frame_ns();
        let rank = |change: usize| {
            let saving = self.saving(change);
            let least_ns = match self.samples(change) < LEADER_SAMPLES {
                true => saving.margin(MISS).min(promising_ns),
                false => saving.margin(MISS),
            };
            let preference = self.changes[change].preference?;
            (saving.value > least_ns).then_some((preference, saving.value as u64, change))
        };
        let (_, _, leader) = (0..self.changes.len()).filter_map(rank).max()?;
        Some(leader)
    }

    fn needs_more(&self, change: usize, has_time: bool) -> bool {
        let saving = self.saving(change);
        let frame_ns = self.frame_ns();
        let margin = saving.margin(MISS);
        let is_known = margin <= FINE_MARGIN * frame_ns
            || (margin <= COARSE_MARGIN * frame_ns
                && (saving.value.abs() > 2.0 * margin
                    || self.samples(change) >= 4 * LEAST_SAMPLES));
        match self.samples(change) {
            count if count < LEAST_SAMPLES / 2 => true,
            count if count < LEAST_SAMPLES => has_time,
            count => has_time && !is_known && count < MOST_SAMPLES,
        }
    }

    /// Without time, only the leader and a change that has next to no samples get more.
    pub fn next(&mut self, has_time: bool) -> Option<Arm> {
        if self.groups.is_empty() {
            self.plan_round(has_time);
        }
        Some(self.groups.front()?[self.times_ns.len()])
    }

    fn plan_round(&mut self, has_time: bool) {
        let unconfirmed = self
            .leader()
            .filter(|leader| self.samples(*leader) < LEADER_SAMPLES);
        let mut open: Vec<usize> = (0..self.changes.len())
            .filter(|change| Some(*change) == unconfirmed || self.needs_more(*change, has_time))
            .collect();
        // Each change meets other neighbours, and each place in a group, in turn.
        let turn = self.round % open.len().max(1);
        open.rotate_left(turn);
        let (plain, controlled): (Vec<_>, Vec<_>) = open
            .iter()
            .partition(|change| self.changes[**change].control == Arm::Unchanged);
        let mut groups: Vec<Vec<Arm>> = plain
            .chunks(GROUP)
            .map(|changes| {
                changes
                    .iter()
                    .map(|change| Arm::Changed(*change))
                    .chain([Arm::Unchanged])
                    .collect()
            })
            .collect();
        if groups.is_empty() && (!open.is_empty() || self.unchanged_ns.len() < LEAST_SAMPLES) {
            groups.push(vec![Arm::Unchanged]);
        }
        groups.extend(
            controlled
                .into_iter()
                .map(|change| vec![Arm::Control(change), Arm::Changed(change)]),
        );
        for mut group in groups {
            let turn = self.round % group.len();
            group.rotate_left(turn);
            self.groups.push_back(group);
        }
        self.round += 1;
    }

    /// The time of a frame under the arm that [`Self::next`] gave.
    pub fn record(&mut self, time_ns: f64) {
        self.times_ns.push(time_ns);
        let Some(group) = self.groups.pop_front() else {
            return;
        };
        if self.times_ns.len() < group.len() {
            return self.groups.push_front(group);
        }
        let times: Vec<_> = group.into_iter().zip(self.times_ns.drain(..)).collect();
        let control_ns = times
            .iter()
            .find(|(arm, _)| !matches!(arm, Arm::Changed(_)))
            .map_or(0.0, |(_, time)| *time);
        for (arm, time_ns) in times {
            match arm {
                Arm::Changed(change) => self.changes[change].savings_ns.push(control_ns - time_ns),
                Arm::Unchanged => self.unchanged_ns.push(time_ns),
                Arm::Control(_) => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Frames of 10 ms on a machine that drifts by a third. Each change has a saving and a noise,
    /// and the last a control.
    fn run(changes: &[(f64, f64)], mut runs_in_time: usize, mut seed: u64) -> Schedule {
        let mut schedule = Schedule::default();
        (0..changes.len()).for_each(|index| {
            schedule.add(index + 1 == changes.len(), Some(Preference::KeepsPicture))
        });

        for step in 0.. {
            let Some(arm) = schedule.next(runs_in_time > 0) else {
                break;
            };
            seed = seed
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            let noise = (seed >> 40) as f64 / f64::from(1 << 23) - 1.0;
            let time = match arm {
                Arm::Unchanged => 10e6,
                Arm::Control(_) => 12e6,
                Arm::Changed(index) => {
                    let base = if index + 1 == changes.len() {
                        12e6
                    } else {
                        10e6
                    };
                    base - changes[index].0 + changes[index].1 * noise
                }
            };
            schedule.record(time + 1.5e6 * (f64::from(step) / 200.0).sin());
            runs_in_time = runs_in_time.saturating_sub(1);
        }
        schedule
    }

    #[test]
    fn savings_are_found_through_drift_and_runs_go_where_the_doubt_is() {
        let changes = [
            (4e6, 0.0),
            (0.0, 0.0),
            (1e6, 2e6),
            (-0.5e6, 0.1e6),
            (3e6, 0.1e6),
        ];
        let schedule = run(&changes, usize::MAX, 1);
        for (index, (saving, _)) in changes.into_iter().enumerate() {
            let found = schedule.saving(index);
            assert!(
                found.margin(MISS) < 0.03 * schedule.frame_ns()
                    && (found.value - saving).abs() < 0.3e6,
                "{index}: {found:?}"
            );
        }
        assert!(schedule.samples(1) == LEAST_SAMPLES && schedule.samples(2) > 5 * LEAST_SAMPLES);
    }

    #[test]
    fn without_time_the_best_of_many_changes_is_confirmed() {
        let mut changes = [(0.0, 1e6); 10];
        let is_misled = |seed: &u64| {
            let schedule = run(&changes, 0, *seed);
            schedule
                .leader()
                .is_some_and(|leader| schedule.saving(leader).value > 0.01 * 10e6)
        };
        let misled = (0..200).filter(is_misled).count();
        assert!(misled <= 10, "{misled} of 200");

        changes[4].0 = 4e6;
        let schedule = run(&changes, 0, 1);
        assert_eq!(schedule.leader(), Some(4));
        assert!(schedule.saving(4).margin(MISS) < 1e6);
    }

    #[test]
    fn without_time_a_large_saving_is_found_through_noise() {
        let changes = [(0.0, 2e6), (2.5e6, 2e6), (0.0, 2e6), (0.0, 2e6)];
        let is_found = |seed: &u64| run(&changes, 0, *seed).leader() == Some(1);
        let found = (0..200).filter(is_found).count();
        assert!(found >= 190, "{found} of 200");
    }

    #[test]
    fn without_time_a_margin_stays_wide() {
        let schedule = run(&[(1e6, 3e6), (0.0, 0.0)], 0, 1);
        assert!(schedule.samples(0) == 3 && schedule.saving(0).margin(MISS) > COARSE_MARGIN * 10e6);
    }
}
