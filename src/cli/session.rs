//! One measurement of a trace, in as many replays as it takes.
//!
//! One kind of measurement must not disturb another, so counters, further runs and GLES's pixels
//! each get a replay of their own. Those are spilled to files and joined to the last as it streams.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

use super::input::Input;
use super::worker::{self, Delivery, Ending, Errand, Launch, Message, Spill, SpillEvents, Task};
use super::{Usage, say};
use crate::analysis::table::counted;
use crate::profile::{self, About, Census, Detail, Event, Join, Measures, Pass, Profile, SCHEMA, ShaderCache};
use crate::replay;
use crate::trace::Batch;

#[derive(Clone)]
pub struct Session<'a> {
    pub input: &'a Input,
    pub replay: replay::Options,
    pub profile: profile::Options,
    pub runs: u32,
    pub shader_cache: ShaderCache,
    pub timeout: Option<Duration>,
    pub environment: Vec<(OsString, OsString)>,
    /// Adds what a saved profile has besides its records: frame times from replays in which nothing
    /// else is measured, checksums of the pictures, and a census of the calls.
    pub thorough: bool,
    /// What else the last replay does.
    pub errand: Option<Errand>,
    pub shows_progress: bool,
    pub shows_warnings: bool,
}

/// The settings that send a driver's shader cache to a folder.
pub fn cache_environment(folder: &TempDir) -> Vec<(OsString, OsString)> {
    let paths = ["MESA_SHADER_CACHE_DIR", "MESA_GLSL_CACHE_DIR", "__GL_SHADER_DISK_CACHE_PATH"]
        .map(|name| (name.into(), folder.path().into()));
    let switches = [("MESA_SHADER_CACHE_DISABLE", "false"), ("__GL_SHADER_DISK_CACHE", "1")]
        .map(|(name, value)| (name.into(), value.into()));
    paths.into_iter().chain(switches).collect()
}

pub fn temporary_folder() -> Result<TempDir> {
    TempDir::with_prefix("glprof-").context("cannot make a temporary folder")
}

impl<'a> Session<'a> {
    pub fn new(input: &'a Input, replay: replay::Options, profile: profile::Options) -> Self {
        Self {
            input,
            replay,
            profile,
            runs: 1,
            shader_cache: ShaderCache::System,
            timeout: None,
            environment: Vec::new(),
            thorough: false,
            errand: None,
            shows_progress: true,
            shows_warnings: true,
        }
    }

    /// Whether a GLES trace needs a replay on a desktop context.
    fn counts(&self) -> bool {
        self.profile.measures.pixels || !self.profile.counters.is_empty()
    }

    /// Gives every event to `sink`. A replay that fails is no error here: see [`About::failure`].
    pub fn run(&self, sink: &mut dyn FnMut(Event) -> Result<()>) -> Result<About> {
        Ok(self.run_errand(sink)?.0)
    }

    /// Keeps the whole profile in memory.
    pub fn collect(&self) -> Result<(Profile, Option<Delivery>)> {
        let (mut profile, mut open) = (Profile { schema: SCHEMA, ..Profile::default() }, Vec::new());
        let (about, delivery) = self.run_errand(&mut |event| {
            profile.add(event, &mut open);
            Ok(())
        })?;
        Ok((Profile { about, ..profile }, delivery))
    }

    fn run_errand(&self, sink: &mut dyn FnMut(Event) -> Result<()>) -> Result<(About, Option<Delivery>)> {
        if !self.profile.counters.is_empty() && self.profile.detail == Detail::Frame {
            return Err(Usage("--counters needs --detail pass, draw or call".into()).into());
        }
        if self.counts() || self.thorough || self.runs > 1 || self.shader_cache == ShaderCache::Warm {
            self.input.spool()?;
        }
        let (trace, runs, shader_cache) = (self.input.identity(), self.runs, self.shader_cache);
        let mut about = About { trace, runs, shader_cache, ..About::new(&self.replay, &self.profile) };
        let mut timed = self.clone();
        timed.profile.counters.clear();
        let warm_cache = (self.shader_cache == ShaderCache::Warm).then(temporary_folder).transpose()?;
        if let Some(folder) = &warm_cache {
            timed.environment.extend(cache_environment(folder));
            // Drivers compile a shader again for counting its pixels.
            for warming in [timed.aside()].into_iter().chain(self.thorough.then(|| timed.frames_only())) {
                warming.replay_once("warming the shader cache", &mut |_, _| Ok(()))?;
            }
        }
        let mut join = Join::default();
        self.read_counters(&mut join, &mut about)?;
        if !about.counters.is_empty() {
            sink(Event::Counters(about.counters.clone(), 0))?;
        }
        if self.thorough {
            let (frames, frame_end) = (self.replay.frames, self.replay.frame_end);
            about.census = self.input.reader().ok().map(|reader| Census::take(reader, frames, frame_end));
            timed.profile.fingerprints = self.profile.detail > Detail::Frame;
            for _ in (0..self.runs).take_while(|_| self.profile.detail > Detail::Frame && !worker::interrupted()) {
                timed.frames_only().spill("timing frames")?.0.join_to(&mut join, Pass::Undisturbed)?;
            }
        }
        let mut runs = Vec::new();
        while runs.len() + 1 < self.runs as usize && !worker::interrupted() {
            runs.push(timed.aside().spill(&format!("run {} of {}", runs.len() + 1, self.runs))?.0);
        }
        // What Ctrl-C has left is given out in place of the last run.
        let stand_in = worker::interrupted().then(|| (!runs.is_empty()).then(|| runs.remove(0))).flatten();
        runs.iter().try_for_each(|run| run.join_to(&mut join, Pass::Run))?;

        let (mut counted_pixels, mut delivery) = (None, None);
        let mut receive = |message, host: &worker::Host| {
            match message {
                Message::Program(program) => {
                    about.trace.program = program;
                    // This worker will wait at its first call, and can load its driver meanwhile.
                    if self.counts() && self.starts_with_es() {
                        counted_pixels = Some(self.count_es_pixels(&mut join)?);
                    }
                }
                Message::Delivery(delivered) => delivery = Some(delivered),
                Message::MetEs if self.counts() => {
                    if counted_pixels.is_none() {
                        counted_pixels = Some(self.count_es_pixels(&mut join)?);
                    }
                    host.answer(true);
                }
                Message::Event(mut event) => {
                    join.apply(&mut event);
                    about.note(&event);
                    if let (Event::Warning(warning), true) = (&event, self.shows_warnings) {
                        host.without_bar(|| {
                            say(format!("{}: warning: {}: {}", warning.call, warning.function, warning.text))
                        });
                    }
                    sink(event)?;
                }
                _ => {}
            }
            Ok(())
        };
        let ending = match stand_in {
            None => timed.replay_once(if self.runs > 1 { "last run" } else { "replaying" }, &mut receive)?,
            Some(run) => run.play(&mut receive)?,
        };
        about.failure = ending.failure;
        about.notes.extend(ending.damage);
        about.notes.extend(
            counted_pixels.and_then(|ending| ending.failure).map(|failure| {
                format!("GLES cannot count pixels, and counting on a desktop context failed: {failure}")
            }),
        );
        about.notes.extend(join.pictures_differ_at.map(|frame| {
            format!("pixel counts are missing from frame {frame} on: GLES cannot count them, and a desktop context draws another picture")
        }));
        let first = self.replay.frames.first;
        if about.failure.is_none() && first > 0 && about.status.frames == 0 {
            about.failure =
                Some(format!("there is no frame {first}: the trace has {} frames, counted from 0", ending.frames));
        }
        Ok((about, delivery))
    }

    /// The same replay, without what only the last one is to give.
    fn aside(&self) -> Self {
        let mut session = self.clone();
        (session.replay.snapshots, session.errand, session.thorough) = (None, None, false);
        session
    }

    /// The same replay, with nothing measured but its frames.
    pub fn frames_only(&self) -> Self {
        let mut session = self.aside();
        let measures = Measures { gpu: self.profile.measures.gpu, cpu: true, ..Measures::default() };
        session.profile = profile::Options {
            measures,
            detail: Detail::Frame,
            timing: self.profile.timing,
            cache: self.profile.cache.clone(),
            ..Default::default()
        };
        (session.runs, session.replay.threaded_driver) = (1, true);
        session
    }

    /// A replay that times nothing, and has desktop contexts to count with.
    fn counting(&self) -> Self {
        let mut session = self.aside();
        session.replay.es_on_desktop = true;
        session.profile.measures = Measures::default();
        session.profile.detail = session.profile.detail.min(Detail::Draw);
        session.profile.describe = false;
        session.shader_cache = ShaderCache::System;
        session
    }

    fn starts_with_es(&self) -> bool {
        let mut batch = Batch::default();
        self.input.reader().is_ok_and(|mut reader| reader.read(&mut batch).is_ok()) && replay::starts_with_es(&batch)
    }

    fn count_es_pixels(&self, join: &mut Join<SpillEvents>) -> Result<Ending> {
        let mut session = self.counting();
        session.profile.counters.clear();
        session.profile.measures.pixels = self.profile.measures.pixels;
        session.profile.fingerprints = true;
        let (spill, ending) = session.spill("counting pixels")?;
        spill.join_to(join, Pass::Pixels)?;
        Ok(ending)
    }

    fn read_counters(&self, join: &mut Join<SpillEvents>, about: &mut About) -> Result<()> {
        let mut session = self.counting();
        let mut passes = usize::from(!self.profile.counters.is_empty());
        while session.profile.counter_pass < passes {
            let (spill, ending) = session.spill("reading counters")?;
            let listed = spill.events()?.find_map(|event| {
                if let Event::Counters(counters, passes) = event { Some((counters, passes)) } else { None }
            });
            let Some((counters, needed)) = listed else {
                bail!("{}", ending.failure.unwrap_or_else(|| "the driver has no counters".into()));
            };
            spill.join_to(join, Pass::Counters(counters.len()))?;
            about.counters.extend(counters);
            (session.profile.counter_pass, passes) = (session.profile.counter_pass + 1, needed);
        }
        match self.profile.counters.iter().find(|name| !about.counters.iter().any(|counter| counter.is_named(name))) {
            Some(name) => {
                Err(Usage(format!("this driver has no counter {name:?}; `glprof devices` lists them")).into())
            }
            None => Ok(()),
        }
    }

    fn spill(&self, label: &str) -> Result<(Spill, Ending)> {
        let mut spill = Spill::new()?;
        let ending = self.replay_once(label, &mut |message, _| spill.add(&message))?;
        spill.finish()?;
        Ok((spill, ending))
    }

    fn replay_once(&self, label: &str, receive: &mut worker::Receiver) -> Result<Ending> {
        let cold_cache = (self.shader_cache == ShaderCache::Cold).then(temporary_folder).transpose()?;
        let launch = Launch {
            input: Some(self.input),
            environment: self
                .environment
                .iter()
                .cloned()
                .chain(cold_cache.iter().flat_map(cache_environment))
                .collect(),
            timeout: self.timeout,
            progress: self.shows_progress.then_some(label),
        };
        let (replaying, measuring) = (Box::new(self.replay.clone()), self.profile.clone());
        worker::run(&Task::Replay { replaying, measuring, errand: self.errand.clone() }, &launch, receive)
    }
}

/// Says what makes the numbers less than whole.
pub fn caveats(about: &About) {
    about.notes.iter().for_each(|note| say(format!("warning: {note}")));
    if let Some(counts) = about.status.problem_counts().filter(|_| about.driver.is_some()) {
        say(format!("warning: the replay may differ from the recording ({counts})"));
    }
}

/// Sums a run up, and fails if it did.
pub fn conclude(about: &About) -> Result<()> {
    caveats(about);
    if let Some(driver) = about.driver.as_ref().filter(|_| about.status.frames > 0)
        && let Some(timing) = driver.timing
    {
        let slowdown = about.status.slowdown().filter(|_| about.detail > Detail::Frame);
        let slowdown = slowdown.map(|slowdown| format!(", which slowed them by about {:.0}%", 100.0 * slowdown));
        say(format!(
            "{} on {}, timed by {}{}",
            counted(about.status.frames, "frame"),
            driver.renderer,
            timing.description(),
            slowdown.unwrap_or_default()
        ));
    }
    match &about.failure {
        Some(failure) => bail!("{}: {failure}", about.trace.file),
        None => Ok(()),
    }
}
