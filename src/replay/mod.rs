//! Issues a trace's calls to the driver: names, pointers, window systems and threads.
//!
//! No recorded address is ever dereferenced, and no pointer reaches the driver unless the memory
//! behind it is as long as the call will read or write. Everything runs on the calling thread; a
//! recorded thread is only a slot for a current context. An [`Observer`] sees calls and frames.
//!
//! ```
//! use glprof::replay::{Contexts, Issue, Observer, Operation, Options, Step, replay};
//! use glprof::trace::Reader;
//!
//! /// Leaves every draw out, and looks at what remains.
//! #[derive(Default)]
//! struct Blank {
//!     omitted: u32,
//!     lit_pixels: usize,
//! }
//!
//! impl Observer for Blank {
//!     fn start(&mut self, step: &mut Step) -> Issue {
//!         self.omitted += u32::from(step.operation == Operation::Draw);
//!         if step.operation == Operation::Draw { Issue::Omit } else { Issue::Call }
//!     }
//!
//!     fn frame_end(&mut self, contexts: &mut Contexts) {
//!         let picture = contexts.current().and_then(|context| context.picture()).unwrap();
//!         self.lit_pixels += picture.rgba.chunks(4).filter(|pixel| pixel[..3] != [0; 3]).count();
//!     }
//! }
//!
//! let mut blank = Blank::default();
//! let reader = Reader::new(std::fs::File::open("traces/ripples.trace")?)?;
//! let outcome = replay(reader, &Options::default(), &mut blank)?;
//! assert_eq!((outcome.frames, blank.omitted, blank.lit_pixels), (8, 40, 0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arguments;
mod context;
mod error;
mod feed;
mod forms;
mod issue;
mod names;
mod observer;
mod options;
mod plan;
mod repeat;
mod replayer;
mod rule;
mod run;
mod scratch;
mod special;
mod step;
mod unsupported;
mod vertex_arrays;
mod warning;
mod window_system;

pub use crate::gl::{Field, Operation};
pub use context::{Context, ContextId};
pub use error::Error;
pub use observer::{Issue, Observer};
pub use options::{FrameEnd, FrameRange, Options, Replacement, Samples, SnapshotSource};
pub use plan::Support;
pub use run::{Outcome, replay};
pub use step::Step;
pub use warning::{Problem, Warning};
pub use window_system::Contexts;
