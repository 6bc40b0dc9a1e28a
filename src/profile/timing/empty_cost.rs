//! What a bracket around nothing takes on one render target, which is the cost of measuring.
//!
//! That depends on whether the GPU was idle: waking it takes time that work in a queue never sees.

use std::collections::VecDeque;

use super::bracket::Reading;
use crate::profile::median;

/// How many of the latest empty brackets a cost is the median of.
const SAMPLES: usize = 15;

#[derive(Default)]
pub struct EmptyCost {
    idle: RunningMedian,
    queued: RunningMedian,
    /// The CPU's time to issue one.
    issue: RunningMedian,
}

#[derive(Default)]
struct RunningMedian {
    samples: VecDeque<u64>,
    value: Option<u64>,
}

impl RunningMedian {
    fn add(&mut self, sample: u64) {
        if self.samples.len() == SAMPLES {
            self.samples.pop_front();
        }
        self.samples.push_back(sample);
        self.value = median(self.samples.iter().copied());
    }
}

impl EmptyCost {
    pub fn add(&mut self, empty: &Reading, issue_ns: u64) {
        if let Some(duration) = empty.duration() {
            if empty.queued_at.is_some() { &mut self.queued } else { &mut self.idle }.add(duration);
            self.issue.add(issue_ns);
        }
    }

    /// How much longer one bracket makes its frame.
    pub fn overhead_ns(&self) -> u64 {
        self.queued_ns().max(self.issue.value.unwrap_or(0))
    }

    /// When a bracket would have ended with nothing in it, if no work could begin before `ready`.
    pub fn end_without_work(&self, start: u64, queued_at: Option<u64>, ready: u64) -> u64 {
        let from_idle = queued_at.unwrap_or(start).max(ready) + self.idle.value.unwrap_or(0);
        queued_at.map_or(from_idle, |_| from_idle.max(start + self.queued_ns()))
    }

    /// It may have few samples, and can be no more than the cost from idle.
    fn queued_ns(&self) -> u64 {
        self.idle.value.map_or(0, |idle| idle.min(self.queued.value.unwrap_or(idle)))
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
}
