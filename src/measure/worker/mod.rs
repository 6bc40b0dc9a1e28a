//! Runs the driver in a child process, so that its crashes and hangs can be named and survived.
//!
//! The child is this same program. It has the trace as its standard input, and sends chunks of
//! messages down its standard output. A page of shared memory holds its task and its current call.

pub(super) mod channel;
mod child;
mod name;
mod parent;
mod shared_page;
mod signals;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use child::{is_worker, serve};
pub use parent::run;
pub use signals::{catch_interrupts, interrupted};

use super::Device;
use super::task::{Ending, Replay};
use crate::gl::DeviceChoice;
use crate::profile::Report;

#[derive(Serialize, Deserialize)]
pub enum Task {
    /// With what has been read of its input already.
    Replay(Box<Replay>, #[serde(with = "serde_bytes")] Vec<u8>),
    /// With the folder that the outcome of the timing check is kept in.
    Examine(DeviceChoice, Option<PathBuf>),
}

#[derive(Serialize, Deserialize)]
pub enum Message {
    Report(Report),
    /// The recorded program's path.
    Program(Option<String>),
    Device(Device),
    Ended(Ending),
}
