//! Measures a trace: decides which replays that takes, runs them, checks that they agree, and joins
//! them.
//!
//! Timing each draw changes the frame. So a first replay, the survey, counts pixels and finds what
//! each piece of work weighs. A second runs at the real speed with few timestamps, and the work
//! between two of those shares their time by its weights.
//!
//! ```
//! use glprof::profile::{Measures, Options};
//!
//! let measures = Measures { gpu: true, pixels: true, ..Measures::default() };
//! let options = Options { measures, ..Options::default() };
//! let profile = glprof::measure::profile("traces/ribbons.trace", &Default::default(), options)?;
//!
//! let frame = &profile.frames[1];
//! let backdrop = frame.work().next().unwrap();
//! assert_eq!((backdrop.name(), backdrop.pixels), ("glCallList", Some(480 * 270)));
//! assert!(frame.work().map(|record| record.gpu_ns).sum::<Option<u64>>().unwrap() <= frame.totals.true_ns());
//! # Ok::<(), glprof::measure::Error>(())
//! ```

mod attribution;
mod device;
mod error;
mod input;
mod join;
mod measurement;
mod plan;
mod runner;
mod sights;
mod skip;
mod spill;
mod survey;
mod task;
mod typical;
mod worker;

use std::path::Path;

pub use error::Error;

pub(crate) use device::Device;
pub(crate) use input::{Input, spare_cores};
pub(crate) use measurement::Measurement;
pub(crate) use plan::Request;
pub(crate) use runner::{Listener, Runner, Worker, cache_environment, temporary_folder};
pub(crate) use sights::{Likeness, Seen, likeness};
pub(crate) use task::{SideJob, SideResult};
pub(crate) use worker::{catch_interrupts, interrupted, is_worker, serve};

use crate::profile::{Options, Profile};
use crate::replay;

/// Profiles a trace as `glprof profile` does, in as many replays as that takes.
///
/// They run on this thread, so a driver that crashes takes the process with it. A replay that stops
/// short after some frames gives those, and says why in
/// [`About::failure`](crate::profile::About::failure).
pub fn profile(
    trace: impl AsRef<Path>,
    replaying: &replay::Options,
    options: Options,
) -> Result<Profile, Error> {
    let input = Input::open(trace.as_ref())?;
    let request = Request::new(replaying.clone(), options);
    let (profile, _) = Measurement {
        input: &input,
        request,
        runner: Runner::InProcess,
    }
    .collect()?;
    match &profile.about.failure {
        Some(failure) if profile.frames.is_empty() => Err(Error::Failed {
            file: input.name,
            cause: failure.clone(),
        }),
        _ => Ok(profile),
    }
}
