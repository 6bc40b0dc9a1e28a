//! Profiles a trace in one replay, in the caller's own process.

use super::{About, CallRecord, Event, Options, Profile, Profiler, SCHEMA, Sink};
use crate::replay::{self, replay};
use crate::trace::Reader;

struct Collector {
    profile: Profile,
    open: Vec<CallRecord>,
}

impl Sink for &mut Collector {
    fn event(&mut self, event: Event) {
        self.profile.about.note(&event);
        self.profile.add(event, &mut self.open);
    }
}

/// Replays a trace on this thread, and measures it.
///
/// A driver that crashes takes the process with it, and what needs a second replay, such as the
/// pixels of a GLES trace, is missing. The `glprof` program has neither limit.
pub fn profile(reader: Reader, replaying: &replay::Options, options: Options) -> Result<Profile, replay::Error> {
    let mut about = About::new(replaying, &options);
    about.trace.program = reader.header().program();
    let mut collector =
        Collector { profile: Profile { schema: SCHEMA, about, ..Profile::default() }, open: Vec::new() };
    let outcome = replay(reader, replaying, &mut Profiler::new(options, replaying, &mut collector))?;
    collector.profile.about.notes.extend(outcome.damage.map(|damage| damage.to_string()));
    Ok(collector.profile)
}
