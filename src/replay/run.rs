//! One whole replay.

use std::cell::Cell;

use super::feed::Feed;
use super::replayer::{Halt, Replayer};
use super::{Contexts, Error, Observer, Options};
use crate::trace::{self, ReadAhead, Reader};

/// How a replay ended that did not fail.
#[derive(Debug)]
pub struct Outcome {
    /// How many frames were ended.
    pub frames: u64,
    /// Where the file is cut off or torn.
    pub damage: Option<trace::Error>,
}

thread_local! {
static IS_REPLAYING: Cell<bool> = const { Cell::new(false) };
}

/// Marks this thread as taken for as long as it lives.
struct ThreadClaim;

impl Drop for ThreadClaim {
    fn drop(&mut self) {
        IS_REPLAYING.set(false);
    }
}

/// Replays a trace on this thread, and decodes it on another.
pub fn replay(
    reader: Reader,
    options: &Options,
    observer: &mut impl Observer,
) -> Result<Outcome, Error> {
    if IS_REPLAYING.replace(true) {
        return Err(Error::Nested);
    }
    let _claim = ThreadClaim;
    let mut feed = Feed::new(ReadAhead::new(reader));
    let mut contexts = Contexts::new(options)?;
    let mut replayer = Replayer::new(&mut contexts, options, observer);
    replayer
        .observer
        .begin(&replayer.contexts.process().display);
    let ran = feed
        .run(&mut replayer, options)
        .and_then(|()| replayer.run_deferred());
    replayer.end_primitive();
    replayer.observer.finish(replayer.contexts);
    match (ran, feed.damage) {
        (Err(Halt::Failed(error)), _) => Err(*error),
        (Ok(()), Some(error @ trace::Error::Io(_))) => Err(error.into()),
        (Ok(()), damage) if !replayer.contexts.any_was_current() => {
            Err(match (replayer.calls_without_context, damage) {
                (0, Some(damage)) => damage.into(),
                (0, None) => Error::NoCalls,
                (calls, _) => Error::NoContext(calls),
            })
        }
        (ran, damage) => Ok(Outcome {
            frames: replayer.frames,
            damage: damage.filter(|_| ran.is_ok()),
        }),
    }
}
