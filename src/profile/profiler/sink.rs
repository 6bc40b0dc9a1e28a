//! Where a profiler's readings go.

use crate::profile::{Event, Report};

/// Takes what a profiler finds.
#[allow(unused_variables)]
pub trait Sink {
    fn report(&mut self, report: Report);

    fn event(&mut self, event: Event) {
        self.report(Report::Event(event));
    }

    /// A good moment to pass the reports on: nothing is being timed.
    fn flush(&mut self) {}

    /// A call is about to be replayed. Returning false stops the replay.
    #[inline]
    fn reached(&mut self, call: u64) -> bool {
        true
    }

    fn read_up_to(&mut self, file_position: u64) {}

    /// So many frames have ended, measured or not.
    fn frames_ended(&mut self, frames: u64) {}

    /// The replay starts or stops waiting for the file.
    fn waiting(&mut self, waiting: bool) {}
}
