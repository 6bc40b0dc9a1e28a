//! Measures a replay: timing methods, query pools and counters, and the data that comes of them.
//!
//! What was not measured is `None`, never zero. Results are read late, so a record is held back
//! until its queries are done, and comes out in the order of the replay.

mod about;
mod bracket;
mod calibration;
mod fingerprint;
mod join;
mod ledger;
mod occlusion;
mod options;
mod process;
mod profiler;
mod queries;
mod record;
mod tally;

pub use about::{About, ShaderCache, TraceIdentity};
pub use calibration::{Calibration, calibrate};
pub use fingerprint::Fingerprint;
pub use join::{Join, Pass};
pub use options::{Detail, Measures, Options, Timing};
pub use profiler::{Profiler, Sink};
pub use record::{CallRecord, DriverInfo, Event, Extra, FrameRecord, Memory, Spread, Status};
