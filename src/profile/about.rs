//! The circumstances of a profile: what was replayed, on what, how, and what went wrong.

use serde::{Deserialize, Serialize};

use super::{Detail, DriverInfo, Measures, Status};
use crate::gl::Counter;
use crate::replay::Warning;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct About {
    pub glprof: String,
    pub trace: TraceIdentity,
    /// `None` if no context was ever made.
    pub driver: Option<DriverInfo>,
    pub detail: Detail,
    pub measures: Measures,
    pub runs: u32,
    pub shader_cache: ShaderCache,
    pub counters: Vec<Counter>,
    pub status: Status,
    /// The first few of each kind.
    pub warnings: Vec<Warning>,
    /// Why some values are missing, or the trace ends early.
    pub notes: Vec<String>,
    /// Why the replay stopped short.
    pub failure: Option<String>,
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
    /// How much longer measuring made the frames, as a fraction, going by the cost of empty brackets.
    pub fn slowdown(&self) -> Option<f64> {
        let real = self.frames_ns.checked_sub(self.overhead_ns).filter(|real| *real > 0)?;
        Some(self.overhead_ns as f64 / real as f64)
    }
}
