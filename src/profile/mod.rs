//! Measures a replay: timing methods, query pools and counters, and the data that comes of them.
//!
//! What was not measured is `None`, never zero. Results are read late, so a record is held back
//! until its queries are done, and comes out in the order of the replay.

mod about;
mod bracket;
mod calibration;
mod catalog;
mod census;
mod experiment;
mod fingerprint;
mod join;
mod ledger;
mod linker;
mod occlusion;
mod options;
mod photographer;
mod process;
mod profiler;
mod queries;
mod record;
mod redundancy;
mod resources;
mod scene;
mod stored;
mod tally;

pub use about::{About, Replayed, ShaderCache, TraceIdentity};
pub use calibration::{Calibration, calibrate};
pub use catalog::{Catalog, Description, Group, Program, Subject, Surface, Target, Texture, Trait};
pub use census::{Census, Waste};
pub use experiment::{Experiments, Findings, Plan, Subjects, Variant};
pub use fingerprint::Fingerprint;
pub use join::{Join, Pass, median};
pub use options::{Detail, Measures, Options, Timing};
pub use photographer::{Photo, Photographer, Shot, Shots};
pub use profiler::{Profiler, Sink};
pub use record::{CallRecord, DriverInfo, Event, Extra, FrameRecord, Memory, Spread, Status};
pub use redundancy::{Needless, Redundancy};
pub use stored::{Frame, LoadError, Profile, SCHEMA};
