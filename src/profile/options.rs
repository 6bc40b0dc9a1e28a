//! What to measure, and how.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Options {
    pub measures: Measures,
    pub detail: Detail,
    /// `None` takes the least intrusive method that passes a check on this driver.
    pub timing: Option<Timing>,
    /// Where the outcome of that check is kept.
    pub cache: Option<PathBuf>,
    /// Leaves out the calls that do no GPU work and take fewer nanoseconds than this.
    pub least_cpu_ns: u64,
    /// Names of counters or of their groups, or `all`.
    pub counters: Vec<String>,
    /// Says what each piece of work draws, with what and to where.
    pub describe: bool,
    /// Takes a fingerprint of each frame's picture.
    pub fingerprints: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Measures {
    pub gpu: bool,
    pub cpu: bool,
    pub pixels: bool,
    pub memory: bool,
}

/// What gets a record, besides each frame.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Detail {
    /// Frames alone, in one replay
    Frame,
    /// Each run of work on one render target
    Pass,
    /// Each call that does GPU work
    #[default]
    Draw,
    /// Every call
    Call,
}

/// A way to time GPU work, from the least intrusive to the most.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Timing {
    /// A timestamp query before and after each span of work
    Queries,
    /// A timestamp and a flush after each span
    Flush,
    /// glFinish after each span, and the CPU's clock
    Finish,
}

impl Timing {
    pub fn description(self) -> &'static str {
        match self {
            Self::Queries => "plain queries",
            Self::Flush => "flushed timestamps",
            Self::Finish => "finish and the CPU clock",
        }
    }
}
