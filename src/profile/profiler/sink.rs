//! Where a profiler's events go.

use crate::profile::Event;

/// Takes what a profiler finds.
#[allow(unused_variables)]
pub trait Sink {
    fn event(&mut self, event: Event);

    /// A good moment to pass the events on: nothing is being timed.
    fn flush(&mut self) {}

    /// A call is about to be replayed. Returning false stops the replay.
    #[inline]
    fn reached(&mut self, call: u64) -> bool {
        true
    }

    fn progress(&mut self, file_position: u64, frames: u64) {}

    /// The replay starts or stops waiting for the file.
    fn waiting(&mut self, waiting: bool) {}

    /// The trace has turned out to use GLES, which can count neither pixels nor pipeline statistics.
    /// Time spent here is left out. Returning true has each frame's picture fingerprinted.
    fn met_es(&mut self) -> bool {
        false
    }
}
