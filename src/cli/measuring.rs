//! The options that mean the same in every command that replays.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use super::Usage;
use super::progress::Shown;
use crate::gl::{DeviceChoice, Size};
use crate::measure::{Input, Measurement, Request, Runner, Worker};
use crate::profile::{self, Detail, Measures, ShaderCache, Timing};
use crate::replay::{self, FrameEnd, FrameRange, Samples};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Replaying")]
pub struct Replaying {
    /// The EGL device: a number or part of a name from `glprof devices`, or surfaceless
    #[arg(long)]
    pub device: Option<DeviceChoice>,
    /// Measure only these frames. Of earlier ones, only what they need is drawn
    #[arg(long, value_name = "A-B")]
    pub frames: Option<FrameRange>,
    /// What ends a frame, for programs that never swap
    #[arg(long, value_enum, value_name = "CALL", default_value_t)]
    pub frame_end: FrameEnd,
    /// The size of every window, in place of what the trace suggests
    #[arg(long, value_name = "WxH")]
    size: Option<Size>,
    /// Samples of every window: a number, recorded, or requested (only if an attribute list asked)
    #[arg(long, value_name = "N")]
    pub samples: Option<Samples>,
    /// Replay the last frame N more times; without N, until interrupted
    #[arg(
        long = "loop",
        value_name = "N",
        num_args = 0..=1,
        require_equals = true,
        default_missing_value = "-1"
    )]
    pub repeats: Option<i64>,
    /// Decode the measured frames into memory first, so that no decoding falls within them
    #[arg(long)]
    preload: bool,
    /// Control the driver's shader cache, in a private folder
    #[arg(long, value_enum, value_name = "STATE")]
    pub shader_cache: Option<ShaderCache>,
    /// Use this timing method, and not the one that is found to work
    #[arg(long, value_enum, value_name = "METHOD")]
    timing: Option<Timing>,
    /// Give up on a call after this long; 0 never does
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = seconds)]
    pub timeout: Duration,
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Measuring")]
pub struct Measuring {
    /// What gets a record, besides each frame
    #[arg(long, value_enum, default_value_t)]
    pub detail: Detail,
    /// What to measure [default: gpu,cpu,pixels]
    #[arg(long, value_enum, value_name = "LIST", value_delimiter = ',')]
    measure: Vec<Measure>,
    /// Counters or groups of them from `glprof devices`, or all
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    counters: Vec<String>,
    /// Replay N times, and give each record its median and spread
    #[arg(
        long,
        value_name = "N",
        default_value = "1",
        value_parser = clap::value_parser!(u32).range(1..=200)
    )]
    pub runs: u32,
    #[command(flatten)]
    pub replaying: Replaying,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Measure {
    Gpu,
    Cpu,
    Pixels,
    Memory,
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    text.parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("expected a number of seconds")
}

/// Where the outcome of checking the timing methods is kept.
pub fn cache_folder() -> Option<PathBuf> {
    let base = env::var_os("XDG_CACHE_HOME")
        .filter(|base| !base.is_empty())
        .map(PathBuf::from);
    Some(
        base.or_else(|| Some(env::home_dir()?.join(".cache")))?
            .join("glprof"),
    )
}

/// Refuses the first of these options, which would do nothing with such an input.
pub fn refuse_idle(
    options: impl IntoIterator<Item = &'static str>,
    input: &str,
) -> Result<(), Usage> {
    options.into_iter().next().map_or(Ok(()), |option| {
        Err(Usage(format!("{option} does nothing with {input}")))
    })
}

fn names_given<const N: usize>(
    options: [(&'static str, bool); N],
) -> impl Iterator<Item = &'static str> {
    options
        .into_iter()
        .filter_map(|(name, is_given)| is_given.then_some(name))
}

impl Replaying {
    /// The options that are not at their defaults, and that only a replay can follow.
    pub fn given(&self) -> impl Iterator<Item = &'static str> {
        names_given([
            ("--device", self.device.is_some()),
            ("--frame-end", self.frame_end != FrameEnd::default()),
            ("--size", self.size.is_some()),
            ("--samples", self.samples.is_some()),
            ("--loop", self.repeats.is_some()),
            ("--preload", self.preload),
            ("--shader-cache", self.shader_cache.is_some()),
            ("--timing", self.timing.is_some()),
        ])
    }

    /// One that measures nothing yet.
    pub fn request(&self) -> Request {
        let replaying = replay::Options {
            device: self.device.clone().unwrap_or_default(),
            size: self.size,
            samples: self.samples.unwrap_or_default(),
            frame_end: self.frame_end,
            frames: self.frames.unwrap_or_default(),
            preload: self.preload,
            repeats: self
                .repeats
                .map_or(0, |repeats| repeats.try_into().unwrap_or(u64::MAX)),
            ..Default::default()
        };
        let options = profile::Options {
            detail: Detail::Frame,
            timing: self.timing,
            cache: cache_folder(),
            ..Default::default()
        };
        Request {
            shader_cache: self.shader_cache.unwrap_or_default(),
            ..Request::new(replaying, options)
        }
    }

    pub fn worker(&self, shown: &'static Shown) -> Worker<'static> {
        Worker {
            environment: Vec::new(),
            timeout: Some(self.timeout).filter(|limit| !limit.is_zero()),
            listener: shown,
        }
    }

    pub fn measurement<'a>(
        &self,
        input: &'a Input,
        request: Request,
        shown: &'static Shown,
    ) -> Measurement<'a> {
        Measurement {
            input,
            request,
            runner: Runner::Worker(self.worker(shown)),
        }
    }
}

impl Measuring {
    /// As [`Replaying::given`].
    pub fn given(&self) -> impl Iterator<Item = &'static str> {
        let own = [
            ("--detail", self.detail != Detail::default()),
            ("--measure", !self.measure.is_empty()),
            ("--counters", !self.counters.is_empty()),
            ("--runs", self.runs > 1),
        ];
        names_given(own).chain(self.replaying.given())
    }

    /// Refuses an option that another leaves with nothing to do.
    pub fn check(&self) -> Result<(), Usage> {
        let asks_for = |measure| self.measure.contains(&measure);
        if self.detail == Detail::Frame {
            let for_calls = [
                ("--measure memory", asks_for(Measure::Memory)),
                ("--measure pixels", asks_for(Measure::Pixels)),
            ];
            refuse_idle(names_given(for_calls), "--detail frame")?;
        }
        let times_gpu = self.measure.is_empty() || asks_for(Measure::Gpu);
        refuse_idle(
            self.replaying
                .timing
                .filter(|_| !times_gpu)
                .map(|_| "--timing"),
            "a --measure that has no gpu",
        )
    }

    pub fn request(&self) -> Request {
        let mut request = Request {
            runs: self.runs,
            ..self.replaying.request()
        };
        let has = |measure| {
            self.measure.contains(&measure)
                || (self.measure.is_empty() && measure != Measure::Memory)
        };
        let per_call = self.detail > Detail::Frame;
        request.options.measures = Measures {
            gpu: has(Measure::Gpu),
            cpu: has(Measure::Cpu),
            pixels: has(Measure::Pixels) && per_call,
            memory: has(Measure::Memory),
        };
        request.options.detail = self.detail;
        request.options.counters.clone_from(&self.counters);
        request.replaying.threaded_driver = self.detail < Detail::Call;
        request
    }

    /// One that gives all that `summary` and `report` need.
    pub fn analysis_request(&self) -> Request {
        let mut request = Request {
            for_analysis: true,
            reads_contents: true,
            ..self.request()
        };
        request.options.describe = self.detail > Detail::Frame;
        request
    }

    pub fn for_analysis<'a>(&self, input: &'a Input) -> Measurement<'a> {
        self.replaying
            .measurement(input, self.analysis_request(), Shown::ALL)
    }
}
