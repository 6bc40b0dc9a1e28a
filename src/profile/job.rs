//! What one replay measures. A whole measurement may take several.

use serde::{Deserialize, Serialize};

use super::{Calibration, Cuts, Options};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Job {
    pub options: Options,
    pub cuts: Cuts,
    /// That of an earlier replay, so that all use one method.
    pub calibration: Option<Calibration>,
    /// Which of the passes that the counters need this replay is.
    pub counter_pass: usize,
    /// Says more of each piece of work than its time.
    pub lists_work: bool,
    /// Takes fingerprints of the frames from the first GLES context on.
    pub fingerprints_es: bool,
    pub last_picture: bool,
    pub gives_snapshots: bool,
    /// The replay stops once so many frames have ended.
    pub most_frames: u64,
}

impl Job {
    pub fn new(options: Options) -> Self {
        Self {
            options,
            cuts: Cuts::Fewest,
            calibration: None,
            counter_pass: 0,
            lists_work: false,
            fingerprints_es: false,
            last_picture: false,
            gives_snapshots: false,
            most_frames: u64::MAX,
        }
    }
}
