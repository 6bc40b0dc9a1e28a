//! Issues a trace's calls to the driver: names, pointers, window systems and threads.
//!
//! No recorded address is ever dereferenced, and no pointer reaches the driver unless the memory
//! behind it is as long as the call will read or write. Everything runs on the calling thread; a
//! recorded thread is only a slot for a current context. An [`Observer`] sees calls and frames.

mod arguments;
mod context;
mod feed;
mod field;
mod names;
mod observer;
mod operation;
mod options;
mod plan;
mod replayer;
mod rule;
mod special;
mod step;
mod unsupported;
mod warning;
mod window_system;

pub use context::{Context, ContextId};
pub use field::Field;
pub use observer::{Issue, Observer};
pub use operation::Operation;
pub use options::{FrameEnd, FrameRange, Options, Samples, SnapshotSource};
pub use plan::Support;
pub use replayer::{Error, Outcome, replay};
pub use step::Step;
pub use warning::{Problem, Warning};
pub use window_system::Contexts;
