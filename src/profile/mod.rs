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

mod data;
mod errands;
mod in_process;
mod join;
mod options;
mod profiler;
mod scene;
mod timing;
mod waste;

pub use data::about::{About, Replayed, ShaderCache, TraceIdentity};
pub use data::catalog::{Catalog, Group, Program, Subject, Surface, Target, Texture, Trait};
pub use data::record::{CallRecord, DriverInfo, Extra, FrameRecord, Memory, Spread, Status};
pub use data::stored::{Frame, LoadError, Profile, SCHEMA};
pub use in_process::profile;
pub use options::{Detail, Measures, Options, Timing};
pub use waste::census::{Census, Waste};

pub(crate) use data::catalog::Description;
pub(crate) use data::fingerprint::Fingerprint;
pub(crate) use data::record::Event;
pub(crate) use errands::experiment::{Experiments, Findings, Plan, Subjects, Variant};
pub(crate) use errands::photographer::{Photo, Photographer, Shot, Shots};
pub(crate) use join::{Join, Pass, median};
pub(crate) use profiler::{Profiler, Sink};
pub(crate) use timing::calibration::calibrate;
pub(crate) use waste::redundancy::{Needless, Redundancy};
