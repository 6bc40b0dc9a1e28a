//! Runs the driver in a child process, so that its crashes and hangs can be named and survived.
//!
//! The child is this same program. It has the trace as its standard input, and sends chunks of
//! messages down its standard output. A page of shared memory holds its task and its current call.

mod board;
mod channel;
mod child;
mod parent;

use serde::{Deserialize, Serialize};

pub use channel::{Spill, SpillEvents};
pub use child::{is_worker, serve};
pub use parent::{Host, Launch, Receiver, interrupted, run};

use super::devices::Device;
use crate::gl::DeviceChoice;
use crate::profile::{self, Event, Findings, Photo, Plan, Shots};
use crate::replay;

#[derive(Serialize, Deserialize)]
pub enum Task {
    Replay { replaying: Box<replay::Options>, measuring: profile::Options, errand: Option<Errand> },
    Examine(DeviceChoice),
}

#[derive(Serialize, Deserialize)]
pub enum Message {
    Event(Event),
    /// The recorded program's path.
    Program(Option<String>),
    /// The worker waits for [`Host::answer`].
    MetEs,
    Device(Device),
    Delivery(Delivery),
    Ended(Ending),
}

/// What a replay can do besides measuring.
#[derive(Clone, Serialize, Deserialize)]
pub enum Errand {
    Experiment(Plan),
    Photograph(Shots),
}

#[derive(Serialize, Deserialize)]
pub enum Delivery {
    Findings(Box<Findings>),
    Photos(Vec<Photo>),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Ending {
    /// How many frames were ended, measured or not.
    pub frames: u64,
    /// Where the file is cut off or torn.
    pub damage: Option<String>,
    pub failure: Option<String>,
}
