//! What can be wrong with a trace file, and where.

use std::io;

use super::NEWEST_VERSION;

/// Why a trace cannot be read, or cannot be read any further.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read the trace: {0}")]
    Io(io::Error),
    #[error(
        "the trace is empty: its program ended before it drew, or draws through another API than \
         the one traced (`apitrace trace --api gl` is for GLX, `--api egl` for EGL)"
    )]
    Empty,
    #[error("this is not an apitrace file, or it is cut off within its first bytes")]
    NotATrace,
    #[error("the trace has format version {0}, and glprof reads versions 0 to {NEWEST_VERSION}")]
    Version(u64),
    /// Everything before `offset`, which counts unpacked bytes, was sound and has been delivered.
    #[error("the trace ends at call {call} (unpacked offset {offset}): {damage}")]
    Damaged {
        call: u64,
        offset: u64,
        damage: Damage,
    },
}

/// The way in which the rest of a trace is unusable.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Damage {
    #[error("the file is cut off")]
    Cut,
    #[error("the compressed data is corrupt ({0})")]
    Compression(String),
    #[error("the file is torn: {value} is no valid {what}")]
    Unknown { what: &'static str, value: u64 },
    #[error("{what} is {found}, past the limit of {limit}")]
    Limit {
        what: &'static str,
        found: u64,
        limit: u64,
    },
}
