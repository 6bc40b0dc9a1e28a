//! One replay as data, and how it is carried out, in a worker or in this process.

use serde::{Deserialize, Serialize};

use crate::profile::{
    ExperimentPlan, Experiments, Findings, Inspection, Inspector, Job, Photo, Photographer,
    Profiler, Shot, Shots, Sight, Sink, TrialPlan, TrialResults, Trials,
};
use crate::replay::{self, replay};
use crate::trace::Reader;

#[derive(Clone, Serialize, Deserialize)]
pub struct Replay {
    /// What it is for, as a progress bar and a message of failure say it.
    pub purpose: String,
    pub replaying: replay::Options,
    pub job: Job,
    pub side_job: Option<SideJob>,
}

/// What a replay can do besides measuring.
#[derive(Clone, Serialize, Deserialize)]
pub enum SideJob {
    Experiment(ExperimentPlan),
    Photograph(Shots, Inspection),
    Inspect(Inspection),
    Try(TrialPlan),
}

#[derive(Serialize, Deserialize)]
pub enum SideResult {
    Findings(Box<Findings>),
    Photos(Vec<(Shot, Photo)>, Vec<Sight>),
    Sights(Vec<Sight>),
    Trials(TrialResults),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Ending {
    /// How many frames were ended, measured or not.
    pub frames: u64,
    /// Where the file is cut off or torn.
    pub damage: Option<String>,
    pub failure: Option<String>,
    /// Whether the driver took its process down.
    pub crashed: bool,
    pub side_result: Option<SideResult>,
}

impl Ending {
    pub fn failed(cause: impl ToString) -> Self {
        Self {
            failure: Some(cause.to_string()),
            ..Self::default()
        }
    }
}

impl Replay {
    pub fn execute(self, reader: Reader, sink: impl Sink) -> Ending {
        let options = &self.replaying;
        let mut profiler = Profiler::new(self.job, options, sink);
        let (outcome, side_result) = match self.side_job {
            None => (replay(reader, options, &mut profiler), None),
            Some(SideJob::Experiment(plan)) => {
                let mut pair = (Experiments::new(plan), profiler);
                (
                    replay(reader, options, &mut pair),
                    Some(SideResult::Findings(Box::new(pair.0.findings))),
                )
            }
            Some(SideJob::Photograph(shots, inspection)) => {
                let mut pair = (
                    Photographer::new(shots),
                    (Inspector::new(inspection), profiler),
                );
                (
                    replay(reader, options, &mut pair),
                    Some(SideResult::Photos(pair.0.photos, pair.1.0.sights)),
                )
            }
            Some(SideJob::Try(plan)) => {
                let mut pair = (Trials::new(plan), profiler);
                (
                    replay(reader, options, &mut pair),
                    Some(SideResult::Trials(pair.0.results)),
                )
            }
            Some(SideJob::Inspect(inspection)) => {
                let mut pair = (Inspector::new(inspection), profiler);
                (
                    replay(reader, options, &mut pair),
                    Some(SideResult::Sights(pair.0.sights)),
                )
            }
        };
        outcome.map_or_else(Ending::failed, |outcome| Ending {
            frames: outcome.frames,
            damage: outcome.damage.map(|damage| damage.to_string()),
            side_result,
            ..Ending::default()
        })
    }
}
