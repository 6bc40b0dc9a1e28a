//! What the timing check has found out about a driver.

use serde::{Deserialize, Serialize};

use crate::profile::Timing;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    pub timing: Timing,
    /// Some drivers run these in a batch of their own, which timestamps do not wait for.
    pub dispatches: Timing,
    /// Whether a draw returns before its pixels are drawn, so that a slow call is no slow draw.
    pub defers_drawing: bool,
    pub architecture: Architecture,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Architecture {
    /// It runs work in the order of its issue, with neighbours overlapping.
    Pipelined,
    /// It runs a whole pass at once, when that is flushed.
    Tiler,
    /// Part of the work is done within the call, on the calling thread.
    Software,
}
