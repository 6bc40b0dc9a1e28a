//! Measures a replay: timing methods, query pools and counters, and the data that comes of them.
//!
//! What was not measured is `None`, never zero. Results are read late, so a record is held back
//! until its queries are done, and comes out in the order of the replay.
//!
//! ```
//! use glprof::profile::{Measures, Options, profile};
//! use glprof::trace::Reader;
//!
//! let reader = Reader::new(std::fs::File::open("traces/ribbons.trace")?)?;
//! let measures = Measures { gpu: true, pixels: true, ..Measures::default() };
//! let profile = profile(reader, &Default::default(), Options { measures, ..Options::default() })?;
//!
//! let backdrop = profile.frames[1].work().next().unwrap();
//! assert_eq!((backdrop.name(), backdrop.pixels), ("glCallList", Some(480 * 270)));
//! assert!(backdrop.gpu_ns > Some(0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod about;
mod bracket;
mod calibration;
mod catalog;
mod census;
mod experiment;
mod fingerprint;
mod in_process;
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
mod sink;
mod stored;
mod tally;

pub use about::{About, Replayed, ShaderCache, TraceIdentity};
pub use catalog::{Catalog, Group, Program, Subject, Surface, Target, Texture, Trait};
pub use census::{Census, Waste};
pub use in_process::profile;
pub use options::{Detail, Measures, Options, Timing};
pub use record::{CallRecord, DriverInfo, Extra, FrameRecord, Memory, Spread, Status};
pub use stored::{Frame, LoadError, Profile, SCHEMA};

pub(crate) use calibration::calibrate;
pub(crate) use catalog::Description;
pub(crate) use experiment::{Experiments, Findings, Plan, Subjects, Variant};
pub(crate) use fingerprint::Fingerprint;
pub(crate) use join::{Join, Pass, median};
pub(crate) use photographer::{Photo, Photographer, Shot, Shots};
pub(crate) use profiler::Profiler;
pub(crate) use record::Event;
pub(crate) use redundancy::{Needless, Redundancy};
pub(crate) use sink::Sink;
