//! What a profile is made of, and the observer that takes the readings of one replay.
//!
//! What was not measured is `None`, never zero. [`measure`](crate::measure) makes a [`Profile`].

mod census;
mod data;
mod job;
mod options;
mod profiler;
mod scene;
mod side_jobs;
mod timing;
mod tracker;

pub use data::about::{About, Replayed, ShaderCache, TimeLine, TraceIdentity};
pub use data::catalog::{Catalog, Group, Program, Subject, Surface, Target, Texture, WorkFlag};
pub use data::census::{Census, Waste};
pub use data::places::{Place, Places};
pub use data::record::{CallRecord, DriverInfo, Extra, FrameRecord, Memory, Spread, Status};
pub use data::resource::{Resource, ResourceKind};
pub use data::stored::{Frame, LoadError, Profile, SCHEMA};
pub use options::{Detail, Measures, Options, Timing};

pub(crate) use census::Contents;
pub(crate) use data::about::{CONTENDED_CORES, file_name};
pub(crate) use data::calibration::{Architecture, Calibration};
pub(crate) use data::catalog::Description;
pub(crate) use data::fingerprint::Fingerprint;
pub(crate) use data::record::{Event, median};
pub(crate) use data::segment::{
    EmptySpan, FrameEnding, Report, Segment, SegmentEnd, SegmentId, Span, TimedCall, Work,
};
pub(crate) use job::Job;
pub(crate) use profiler::{Profiler, Sink};
pub(crate) use side_jobs::experiment::{ExperimentPlan, Experiments, Findings, Subjects, Variant};
pub(crate) use side_jobs::inspector::{Inspection, Inspector, Moments, Sight};
pub(crate) use side_jobs::photo::Photo;
pub(crate) use side_jobs::photographer::{Photographer, Shot, Shots, WantedTexture};
pub(crate) use side_jobs::trials::{
    COARSE_MARGIN, Change, Saving, Scope, Trial, TrialPlan, TrialResults, Trials,
};
pub(crate) use timing::calibration::calibrate;
pub(crate) use timing::cuts::{CutPlan, Cuts, Piece, is_negligible};
pub(crate) use timing::stopwatch::Stopwatch;
#[cfg(test)]
pub(crate) use timing::{clock::Clock, clock::ClockSource, stopwatch::Gpu};
