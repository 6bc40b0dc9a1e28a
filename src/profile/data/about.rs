//! The circumstances of a profile: what was replayed, on what, how, and what went wrong.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::gl::{Counter, Size};
use crate::profile::{Census, Detail, DriverInfo, Measures, Options, Places, Resource, Status};
use crate::replay::{self, FrameEnd, FrameRange, Samples, Warning};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct About {
    pub glprof: String,
    pub trace: TraceIdentity,
    /// `None` if no context was ever made.
    pub driver: Option<DriverInfo>,
    /// The driver's libraries, with `~` for the home folder. A saved profile has only their names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub driver_files: Vec<String>,
    pub replayed: Replayed,
    pub detail: Detail,
    pub measures: Measures,
    pub runs: u32,
    #[serde(default, skip_serializing_if = "TimeLine::is_apart")]
    pub time_line: TimeLine,
    pub shader_cache: ShaderCache,
    pub counters: Vec<Counter>,
    pub status: Status,
    pub census: Option<Census>,
    #[serde(default, skip_serializing_if = "Places::is_empty")]
    pub places: Places,
    /// Those that lived during the measured frames. `None` if they were not followed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resources: Option<Vec<Resource>>,
    /// The first few of each kind.
    pub warnings: Vec<Warning>,
    /// Why some values are missing, or the trace ends early.
    pub notes: Vec<String>,
    /// Why the replay stopped short.
    pub failure: Option<String>,
}

/// Where a profile's times come from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TimeLine {
    /// Frames and their calls are from a replay at the real speed.
    Undisturbed,
    /// Both are from a replay that measuring slowed, since no other was made.
    Disturbed,
    /// As release 0.1.0 saved them: calls from a slowed replay, and `undisturbed_ns` from another.
    #[default]
    Apart,
}

impl TimeLine {
    fn is_apart(&self) -> bool {
        *self == Self::Apart
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TraceIdentity {
    pub file: String,
    /// `None` for a pipe.
    pub file_bytes: Option<u64>,
    /// The MD5 of the file's first and last 64 KiB.
    pub ends_md5: Option<String>,
    pub program: Option<String>,
}

/// The options that decide which frames there are and what they draw.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Replayed {
    first_frame: u64,
    /// `None` for the trace's last.
    last_frame: Option<u64>,
    frame_end: FrameEnd,
    /// `None` for as many as there were until the user stopped it.
    repeats: Option<u64>,
    size: Option<Size>,
    samples: Samples,
}

/// Other processes count as competition once they keep this much of a core busy.
pub(crate) const CONTENDED_CORES: f64 = 0.3;

/// The last part of a path from any system.
pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

impl About {
    /// The same with file names in place of paths, which tell who the user is and what they work
    /// on.
    pub(crate) fn without_paths(&self) -> Self {
        let mut about = self.clone();
        for path in about
            .driver_files
            .iter_mut()
            .chain(&mut about.trace.program)
            .chain([&mut about.trace.file])
        {
            *path = file_name(path).to_owned();
        }
        about
    }

    /// Whether the program has drawn, and never ended a frame.
    pub(crate) fn lacks_frame_ends(&self) -> bool {
        self.status.swaps == 0
            && self.status.frames > 0
            && self.failure.is_none()
            && self.replayed.first_frame == 0
    }

    pub(crate) fn without_home(path: &Path) -> String {
        let home = std::env::home_dir().filter(|home| home.parent().is_some());
        let within = home.and_then(|home| Some(Path::new("~").join(path.strip_prefix(home).ok()?)));
        within.as_deref().unwrap_or(path).display().to_string()
    }

    /// The replay's problems, and the file's damage.
    pub(crate) fn warnings_in_brief(&self) -> Option<String> {
        self.status
            .problem_counts()
            .into_iter()
            .chain(self.damage().cloned())
            .reduce(|one, other| format!("{one}; {other}"))
    }

    /// The note that says where the file is cut off or torn.
    pub(crate) fn damage(&self) -> Option<&String> {
        self.notes
            .iter()
            .find(|note| note.starts_with("the trace ends at call"))
    }

    /// Those of one run that has not started.
    pub(crate) fn new(replaying: &replay::Options, options: &Options) -> Self {
        Self {
            glprof: env!("CARGO_PKG_VERSION").into(),
            replayed: Replayed::of(replaying),
            detail: options.detail,
            measures: options.measures,
            runs: 1,
            time_line: TimeLine::Undisturbed,
            ..Self::default()
        }
    }
}

impl Replayed {
    fn of(options: &replay::Options) -> Self {
        let replay::Options {
            frames,
            frame_end,
            repeats,
            size,
            samples,
            ..
        } = *options;
        let bounded = |number| Some(number).filter(|number| *number != u64::MAX);
        Self {
            first_frame: frames.first,
            last_frame: bounded(frames.last),
            frame_end,
            repeats: bounded(repeats),
            size,
            samples,
        }
    }

    pub(crate) fn is_whole_trace(&self) -> bool {
        self.first_frame == 0 && self.last_frame.is_none()
    }

    /// `None` for a loop that the user has stopped.
    pub(crate) fn repeats(&self) -> Option<u64> {
        self.repeats
    }

    /// The options that decide the window and what a frame is, in words.
    pub(crate) fn shape(&self) -> String {
        let size = self.size.map_or("recorded".into(), |size| size.to_string());
        format!(
            "size {size}, samples {:?}, frame end {:?}",
            self.samples, self.frame_end
        )
        .to_lowercase()
    }

    pub(crate) fn narrow(&mut self, frames: FrameRange) {
        self.first_frame = frames.first;
        self.last_frame = Some(frames.last);
        self.repeats = Some(0);
    }

    /// Has another replay do the same.
    pub fn apply_to(&self, options: &mut replay::Options) {
        options.frames = FrameRange {
            first: self.first_frame,
            last: self.last_frame.unwrap_or(u64::MAX),
        };
        options.frame_end = self.frame_end;
        options.repeats = self.repeats.unwrap_or(0);
        options.size = self.size;
        options.samples = self.samples;
    }
}

/// The state of the driver's cache of compiled shaders when a run starts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum ShaderCache {
    /// The driver's own, whatever is in it
    #[default]
    System,
    /// Empty, as at a program's first start
    Cold,
    /// Filled by an earlier replay
    Warm,
}

impl Status {
    /// The problems in words, if there were any.
    pub fn problem_counts(&self) -> Option<String> {
        let counts: Vec<_> = self
            .problems
            .iter()
            .map(|(problem, count)| format!("{}: {count}", problem.plural()))
            .collect();
        (!counts.is_empty()).then(|| counts.join("; "))
    }

    /// How many cores other processes kept busy, if the run was long enough for the clock's ticks
    /// to tell.
    pub(crate) fn others_cores(&self) -> Option<f64> {
        self.others_ns
            .filter(|_| self.elapsed_ns > 200_000_000)
            .map(|others| others as f64 / self.elapsed_ns as f64)
    }

    /// How much longer measuring made the frames, as a fraction, going by the cost of empty spans.
    pub fn slowdown(&self) -> Option<f64> {
        let real = self
            .frames_ns
            .checked_sub(self.overhead_ns)
            .filter(|real| *real > 0)?;
        Some(self.overhead_ns as f64 / real as f64)
    }
}
