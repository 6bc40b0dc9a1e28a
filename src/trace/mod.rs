//! The apitrace file format: containers, the call decoder, a writer and call sets.
//!
//! Nothing here knows GL. A file is untrusted: every length is checked against the bytes that
//! exist, and memory is bounded by the largest call, not by the length of the file.
//!
//! ```
//! use glprof::trace::{Batch, Reader};
//!
//! let mut reader = Reader::new(std::fs::File::open("traces/dusk.trace")?)?;
//! let (mut batch, mut vertices) = (Batch::default(), 0);
//! while reader.read(&mut batch)? {
//!     let draws = batch.calls().filter(|call| call.name() == "glDrawArrays");
//!     vertices += draws.map(|call| call.argument(2).bits()).sum::<u64>();
//! }
//! assert_eq!(vertices, 24 * (14 * 1632 + 4 + 4 * 3));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod batch;
mod call;
mod call_set;
mod cell;
mod container;
mod cursor;
mod error;
mod event;
mod read_ahead;
mod reader;
mod role;
mod signature;
mod snappy;
mod unpacker;
mod value;
mod wire;
mod writer;

pub use batch::Batch;
pub use call::Call;
pub use call_set::{CallSet, CallSetError};
pub use container::Container;
pub use error::{Damage, Error};
pub use read_ahead::ReadAhead;
pub use reader::{Header, Reader};
pub use role::{Api, Role};
pub use signature::{Constants, FunctionSignature, Named, StackFrame, StructSignature};
pub use value::{OwnedValue, Value, Values, View};
pub use writer::Writer;

/// The newest format version that can be read.
pub const NEWEST_VERSION: u64 = 6;
