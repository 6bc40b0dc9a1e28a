//! What a bracket around nothing takes on one render target, which is the cost of measuring.
//!
//! That depends on whether the GPU was idle: waking it takes time that work in a queue never sees.

use std::collections::VecDeque;

use super::bracket::Reading;
use crate::profile::median;

/// How many of the latest empty brackets count. They are few, and both kinds age together, because
/// the cost changes severalfold when the system moves the driver's threads.
const SAMPLES: usize = 7;
/// With fewer of a kind, one disturbed sample could be their median.
const LEAST_SAMPLES: usize = 3;
/// How many brackets' worth of cost may be carried over, so that a cost that has fallen is soon forgotten.
const MOST_CARRIED: u64 = 4;

#[derive(Default)]
pub struct EmptyCost {
    samples: VecDeque<Sample>,
    idle_ns: u64,
    queued_ns: u64,
    /// The CPU's time to issue one.
    issue_ns: u64,
    /// Cost that brackets were too short to have taken off.
    carried_ns: u64,
}

struct Sample {
    queued: bool,
    gpu_ns: u64,
    issue_ns: u64,
}

impl EmptyCost {
    pub fn add(&mut self, empty: &Reading, issue_ns: u64) {
        let Some(gpu_ns) = empty.duration() else { return };
        if self.samples.len() == SAMPLES {
            self.samples.pop_front();
        }
        self.samples.push_back(Sample { queued: empty.queued_at.is_some(), gpu_ns, issue_ns });
        let of_kind = |queued| self.samples.iter().filter(move |each| each.queued == queued).map(|each| each.gpu_ns);
        let of_all = median(self.samples.iter().map(|each| each.gpu_ns)).unwrap_or(0);
        let cost = |queued| match median(of_kind(queued)) {
            Some(own) if of_kind(queued).count() >= LEAST_SAMPLES => own,
            // A queue can only save time.
            Some(own) if queued => own.min(of_all),
            _ => of_all,
        };
        (self.idle_ns, self.queued_ns) = (cost(false), cost(true));
        self.issue_ns = median(self.samples.iter().map(|each| each.issue_ns)).unwrap_or(0);
    }

    /// How much longer one bracket makes its frame.
    pub fn overhead_ns(&self) -> u64 {
        self.queued_ns.max(self.issue_ns)
    }

    /// The work's own time in a bracket, if it could not begin before `ready`.
    ///
    /// The cost scatters both ways. Were a quick bracket only cut off at zero, the slow ones would
    /// add up to more than many small draws take, so its shortfall comes off the next ones.
    pub fn take_off(&mut self, start: u64, end: u64, queued_at: Option<u64>, ready: u64) -> u64 {
        let empty_end = self.end_without_work(start, queued_at, ready);
        let work_ns = end.saturating_sub(empty_end);
        let made_up = work_ns.min(self.carried_ns).min(self.queued_ns);
        self.carried_ns =
            (self.carried_ns - made_up + empty_end.saturating_sub(end)).min(MOST_CARRIED * self.queued_ns);
        work_ns - made_up
    }

    fn end_without_work(&self, start: u64, queued_at: Option<u64>, ready: u64) -> u64 {
        let from_idle = queued_at.unwrap_or(start).max(ready) + self.idle_ns;
        queued_at.map_or(from_idle, |_| from_idle.max(start + self.queued_ns))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_in_a_queue_is_not_credited_with_the_time_to_wake_the_gpu() {
        let mut cost = EmptyCost::default();
        for (queued_at, end) in [(None, 130), (None, 900), (None, 130), (Some(50), 105)] {
            cost.add(&Reading { queued_at, start: Some(100), pixels: None, end: Some(end) }, 1);
        }
        assert_eq!(cost.end_without_work(1000, None, 0), 1030);
        assert_eq!(cost.end_without_work(1000, Some(500), 0), 1005);
        assert_eq!(cost.end_without_work(1000, Some(990), 0), 1020);
        assert_eq!(cost.end_without_work(1000, Some(500), 2000), 2030);
    }

    #[test]
    fn one_disturbed_sample_is_not_taken_off_every_queued_draw() {
        let mut cost = EmptyCost::default();
        for (queued_at, end) in [(None, 130), (Some(50), 9000), (None, 130), (None, 130)] {
            cost.add(&Reading { queued_at, start: Some(100), pixels: None, end: Some(end) }, 1);
        }
        assert_eq!(cost.end_without_work(1000, Some(500), 0), 1030);
    }

    #[test]
    fn scatter_cancels_in_a_sum_and_takes_at_most_one_cost_from_a_draw() {
        let mut cost = EmptyCost::default();
        cost.add(&Reading { queued_at: None, start: Some(0), pixels: None, end: Some(50) }, 1);
        let mut times = |ends: &[u64]| ends.iter().map(|end| cost.take_off(0, *end, None, 0)).collect::<Vec<_>>();
        assert_eq!(times(&[22, 82, 32, 72]), [0, 4, 0, 4]);
        assert_eq!(times(&[0; 9]), [0; 9]);
        assert_eq!(times(&[1050; 5]), [950, 950, 950, 950, 1000]);
    }

    #[test]
    fn old_samples_of_one_kind_do_not_hold_down_the_other() {
        let mut cost = EmptyCost::default();
        let mut add = |count, queued_at, end| {
            (0..count)
                .for_each(|_| cost.add(&Reading { queued_at, start: Some(100), pixels: None, end: Some(end) }, 1));
            (cost.end_without_work(1000, Some(500), 0), cost.end_without_work(1000, None, 0), cost.overhead_ns())
        };
        assert_eq!(add(6, None, 102), (1002, 1002, 2));
        assert_eq!(add(LEAST_SAMPLES, Some(50), 150), (1050, 1002, 50));
        assert_eq!(add(SAMPLES, Some(50), 150), (1050, 1050, 50));
    }
}
