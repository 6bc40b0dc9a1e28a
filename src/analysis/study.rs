//! A profile, with what most questions about it need worked out once.

use rustc_hash::FxHashMap;

use super::frames::loading_frames;
use super::naming::program_names;
use super::passes::{Pass, passes};
use crate::profile::{CallRecord, Frame, Profile, TimeLine};

pub struct Study<'a> {
    pub profile: &'a Profile,
    /// How many frames at the start are loading.
    pub loading: usize,
    /// By frame.
    pub passes: Vec<Vec<Pass<'a>>>,
    pub program_names: Vec<String>,
    /// The most that each object has held, by the call that made it.
    pub(super) bytes_by_call: FxHashMap<u64, u64>,
}

impl<'a> Study<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        Self {
            profile,
            loading: loading_frames(profile),
            passes: profile
                .frames
                .iter()
                .map(|frame| passes(frame, &profile.catalog))
                .collect(),
            program_names: program_names(&profile.catalog.programs),
            bytes_by_call: profile
                .about
                .resources
                .iter()
                .flatten()
                .map(|resource| (resource.call, resource.most_bytes()))
                .collect(),
        }
    }

    pub fn steady(&self) -> &'a [Frame] {
        &self.profile.frames[self.loading..]
    }

    /// Whether its records are from the replay that its frame times are from.
    pub fn has_one_time_line(&self) -> bool {
        self.profile.about.time_line != TimeLine::Apart
    }

    /// The time that a frame's records are parts of.
    pub fn whole_ns(&self, frame: &Frame) -> u64 {
        if self.has_one_time_line() {
            frame.totals.true_ns()
        } else {
            frame.totals.duration_ns()
        }
    }

    /// The time that a record is ranked by: the GPU's, or if that was not measured, the CPU's.
    #[inline]
    pub fn cost(&self, record: &CallRecord) -> Option<u64> {
        if self.profile.about.measures.gpu {
            record.gpu_ns
        } else {
            record.own_cpu_ns()
        }
    }

    /// The cost of all of a frame's work, if any of it was timed.
    pub fn busy(&self, frame: &Frame) -> Option<u64> {
        frame
            .work()
            .filter_map(|record| self.cost(record))
            .reduce(u64::saturating_add)
    }

    pub fn program_name(&self, record: &CallRecord) -> &str {
        match record.subject().program {
            Some(index) => &self.program_names[index as usize],
            None if record.is_draw() => "fixed function",
            None => "",
        }
    }
}
