//! How to replay.

use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::gl::{DeviceChoice, Size, Source};
use crate::state::CallBits;
use crate::trace::{Call, CallSet};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Options {
    pub device: DeviceChoice,
    /// The size of every window, in place of what the trace suggests.
    pub size: Option<Size>,
    pub samples: Samples,
    pub frame_end: FrameEnd,
    /// The frames of interest. The replay stops after the last.
    pub frames: FrameRange,
    /// Decodes those frames before the first of them starts.
    pub preload: bool,
    /// Without that, decodes as many of them as fit in this much memory.
    #[doc(hidden)]
    pub preload_bytes: usize,
    /// How many more times the last frame is replayed.
    pub repeats: u64,
    /// The calls after which to read the picture. The replay stops after the last.
    pub snapshots: Option<CallSet>,
    pub snapshot_source: SnapshotSource,
    pub ignored: Option<CallSet>,
    /// Draws whose results cannot reach the frames of interest.
    #[doc(hidden)]
    pub skipped: CallBits,
    /// Lets the driver work on a thread of its own, though errors then get later call numbers.
    pub threaded_driver: bool,
    /// Gives every desktop context the core profile.
    pub force_core: bool,
    /// Leaves out the calls that fetch a query's result.
    pub skip_query_results: bool,
    /// Warns of a query's result that differs by more than this from the recorded one.
    pub query_tolerance: Option<u64>,
    /// Puts each call's number into the driver's stream of commands, for its debugging tools.
    pub markers: bool,
    /// Makes a context current even where that failed in the recording.
    pub ignore_results: bool,
    /// How long each frame lasts at least.
    pub least_frame_time: Duration,
    pub rest_after_frame: Duration,
    /// Gives GLES programs desktop contexts, which can count pixels.
    pub es_on_desktop: bool,
    pub replacement: Option<Replacement>,
}

/// A shader in place of one stage of a program, each time that is linked.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Replacement {
    /// Its recorded name.
    pub program: u32,
    pub source: Source,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum SnapshotSource {
    #[default]
    DrawBuffer,
    Window,
    /// Stencil, depth and every draw buffer.
    AllBuffers,
}

/// The calls that end a frame, besides swaps.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum FrameEnd {
    /// Swaps alone
    #[default]
    Swap,
    /// glFlush too
    Flush,
    /// glFinish too
    Finish,
}

impl FrameEnd {
    pub fn is(self, call: Call) -> bool {
        call.function().role.ends_frame
            || matches!(
                (self, call.name()),
                (Self::Flush, "glFlush") | (Self::Finish, "glFinish")
            )
    }
}

/// How many samples a window has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Samples {
    /// As many as the trace shows that it had.
    #[default]
    Recorded,
    /// As many as the program named in an attribute list. One that picks a config by itself, as
    /// GLFW does, gets the plain window that glretrace gives it, and so the same checksums.
    Requested,
    Fixed(u32),
}

impl FromStr for Samples {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "recorded" => Ok(Self::Recorded),
            "requested" => Ok(Self::Requested),
            _ => text
                .parse()
                .map(Self::Fixed)
                .map_err(|_| "expected a number, recorded or requested"),
        }
    }
}

/// Frames from `first` to `last`, both included.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct FrameRange {
    pub first: u64,
    pub last: u64,
}

impl FrameRange {
    pub fn contains(self, frame: u64) -> bool {
        (self.first..=self.last).contains(&frame)
    }
}

impl Default for FrameRange {
    fn default() -> Self {
        Self {
            first: 0,
            last: u64::MAX,
        }
    }
}

impl FromStr for FrameRange {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        match (
            first.parse(),
            if last.is_empty() {
                Ok(u64::MAX)
            } else {
                last.parse()
            },
        ) {
            (Ok(first), Ok(last)) if first <= last => Ok(Self { first, last }),
            _ => Err("expected N, A- or A-B, with A no greater than B"),
        }
    }
}
