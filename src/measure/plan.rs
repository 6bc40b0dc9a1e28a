//! Which replays a measurement needs. One kind of measuring must not disturb another.

use super::SideJob;
use super::task::Replay;
use crate::profile::{Cuts, Detail, Job, Measures, Options, ShaderCache};
use crate::replay;

/// An endless loop is surveyed for this many repeats, and the rest are taken to be like them.
const SURVEYED_REPEATS: u64 = 2;

/// What is to be measured.
#[derive(Clone)]
pub struct Request {
    pub replaying: replay::Options,
    pub options: Options,
    pub runs: u32,
    pub shader_cache: ShaderCache,
    /// Whether hitches are to be told from chance, which takes two replays.
    pub for_analysis: bool,
    /// Whether the calls are counted, and their places and the objects followed.
    pub reads_contents: bool,
    pub side_job: Option<SideJob>,
    /// Whether to look for earlier draws that cannot reach the measured frames, and leave those
    /// out.
    pub skips: bool,
}

/// The replays in their order.
pub struct Plan {
    /// Counts pixels, says what work is about, and finds what each piece weighs.
    pub survey: Option<Replay>,
    /// Counts the pixels of a trace that has turned out to use GLES.
    pub desktop: Option<Replay>,
    /// It is run once for each pass that the counters need.
    pub counters: Option<Replay>,
    /// Runs at the real speed, once for each run.
    pub timing: Option<Replay>,
    /// Whether the survey may stand in for that, if it has disturbed nothing.
    pub survey_may_suffice: bool,
}

impl Request {
    pub fn new(replaying: replay::Options, options: Options) -> Self {
        Self {
            replaying,
            options,
            runs: 1,
            shader_cache: ShaderCache::System,
            for_analysis: false,
            reads_contents: false,
            side_job: None,
            skips: true,
        }
    }

    /// The same, with nothing measured but frames.
    pub fn frames_only(&self) -> Self {
        let Options {
            timing,
            ref cache,
            measures: Measures { gpu, .. },
            ..
        } = self.options;
        let measures = Measures {
            gpu,
            cpu: true,
            ..Measures::default()
        };
        let options = Options {
            measures,
            detail: Detail::Frame,
            timing,
            cache: cache.clone(),
            ..Options::default()
        };
        let replaying = replay::Options {
            threaded_driver: true,
            snapshots: None,
            ..self.replaying.clone()
        };
        Self {
            shader_cache: self.shader_cache,
            skips: self.skips,
            ..Self::new(replaying, options)
        }
    }

    pub(super) fn is_endless(&self) -> bool {
        self.replaying.repeats == u64::MAX
    }

    /// A replay that comes before the timed ones.
    fn earlier(&self, purpose: &str, options: Options, es_on_desktop: bool) -> Replay {
        let repeats = if self.is_endless() {
            SURVEYED_REPEATS
        } else {
            self.replaying.repeats
        };
        // An error must come within its own call, for the warnings to name it.
        let replaying = replay::Options {
            repeats,
            threaded_driver: false,
            es_on_desktop: es_on_desktop || self.replaying.es_on_desktop,
            ..self.replaying.clone()
        };
        Replay {
            purpose: purpose.into(),
            replaying,
            job: Job {
                lists_work: true,
                ..Job::new(options)
            },
            side_job: None,
        }
    }

    fn survey_may_suffice(&self) -> bool {
        self.runs == 1
            && !self.for_analysis
            && !self.is_endless()
            && self.replaying.snapshots.is_none()
    }

    fn survey(&self) -> Replay {
        let mut options = Options {
            counters: Vec::new(),
            ..self.options.clone()
        };
        let counts = options.measures.pixels || !self.options.counters.is_empty();
        let cuts = match &self.side_job {
            Some(SideJob::Experiment(plan)) => Cuts::Around(plan.subjects),
            _ => Cuts::Survey,
        };
        // Pixels tell what a draw weighs, whether or not they are asked for.
        options.measures.pixels |= options.measures.gpu && matches!(cuts, Cuts::Survey);
        if !self.survey_may_suffice() && !options.measures.memory {
            options.detail = options.detail.min(Detail::Draw);
        }
        let mut replay = self.earlier("surveying", options, false);
        replay.job = Job {
            cuts,
            fingerprints_es: counts,
            last_picture: true,
            ..replay.job
        };
        replay
    }

    fn timing(&self, is_surveyed: bool) -> Replay {
        let measures = Measures {
            pixels: false,
            memory: false,
            ..self.options.measures
        };
        let options = match is_surveyed {
            true => Options {
                measures,
                counters: Vec::new(),
                describe: false,
                fingerprints: false,
                ..self.options.clone()
            },
            false => self.options.clone(),
        };
        let job = Job {
            last_picture: is_surveyed,
            gives_snapshots: true,
            ..Job::new(options)
        };
        let purpose = match &self.side_job {
            Some(SideJob::Try(plan)) => {
                format!(
                    "trying changes on frame {}, for up to {:.0?}",
                    plan.frame, plan.time_limit
                )
            }
            Some(SideJob::Photograph(..)) => "taking pictures".into(),
            _ => "replaying".into(),
        };
        Replay {
            purpose,
            replaying: self.replaying.clone(),
            job,
            side_job: self.side_job.clone(),
        }
    }

    pub(super) fn plan(&self) -> Plan {
        let Options {
            measures,
            detail,
            describe,
            fingerprints,
            ref counters,
            ..
        } = self.options;
        let counts = measures.pixels || !counters.is_empty();
        let is_surveyed = detail > Detail::Frame
            && (measures.gpu
                || measures.memory
                || counts
                || describe
                || fingerprints
                || detail == Detail::Pass);
        let mut survey = is_surveyed.then(|| self.survey());
        // An experiment times only its own draws, so its one replay is not disturbed.
        let is_experiment = is_surveyed && matches!(self.side_job, Some(SideJob::Experiment(_)));
        if let Some(survey) = survey.as_mut().filter(|_| is_experiment) {
            survey.purpose = "experimenting".into();
            survey.side_job.clone_from(&self.side_job);
        }
        let counting = Options {
            detail: Detail::Draw,
            ..Options::default()
        };
        let pixels = Measures {
            pixels: measures.pixels,
            ..Measures::default()
        };
        let desktop = Options {
            measures: pixels,
            fingerprints: true,
            ..counting.clone()
        };
        let counting = Options {
            counters: counters.clone(),
            ..counting
        };
        Plan {
            survey,
            desktop: (is_surveyed && counts)
                .then(|| self.earlier("counting pixels", desktop, true)),
            counters: (!counters.is_empty())
                .then(|| self.earlier("reading counters", counting, true)),
            timing: (!is_experiment).then(|| self.timing(is_surveyed)),
            survey_may_suffice: self.survey_may_suffice(),
        }
    }
}
