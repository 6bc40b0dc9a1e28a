//! Runs two sides in turn, until the interval is tight or the time is up.

use std::ffi::OsString;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use indicatif::ProgressBar;
use tempfile::TempDir;

use super::{Arguments, drivers, pictures};
use crate::analysis::compare::{Comparison, Gates, PictureChanges, Side};
use crate::analysis::loading_frames;
use crate::cli::Usage;
use crate::cli::measuring::refuse_idle;
use crate::cli::progress::{Shown, log_progress};
use crate::cli::shaders::draws_nothing;
use crate::cli::source::{OpenedInput, completed, usable};
use crate::measure::{
    Input, Measurement, Runner, cache_environment, interrupted, temporary_folder,
};
use crate::profile::{About, Detail, Measures, Profile, ShaderCache, TimeLine};
use crate::replay::{Problem, Replacement};

/// Decoding competes with a software renderer for the cores, and would count against the trace that
/// has more data. A saved profile was measured with it, so a trace that is set against one is too.
const PRELOAD_BYTES: usize = 256 << 20;
/// A trace with no more frames than this has its last one repeated, since its real run compiles
/// shaders.
const MOST_FRAMES_REPEATED: usize = 2;
/// The repeats should take about this long.
const REPEATED_NS: u64 = 100_000_000;
const REPEATS: std::ops::RangeInclusive<u64> = 3..=500;
/// Passes, programs and draws are measured in every round until this many, and then in one round of
/// so many.
const LEAST_DETAILED_RUNS: usize = 4;
const DETAILED_EVERY: usize = 6;

enum SideInput<'a> {
    Saved(&'a Profile),
    Live(Box<Measurement<'a>>),
}

pub struct Rounds {
    sides: [Side; 2],
    gates: Gates,
    changes: PictureChanges,
}

fn whole_profile(measurement: &Measurement) -> Result<Profile> {
    let profile = usable(measurement)?;
    completed(&profile).map(|()| profile)
}

fn frames_only(measurement: &Measurement) -> Result<Profile> {
    whole_profile(&Measurement {
        request: measurement.request.frames_only(),
        ..measurement.clone()
    })
}

impl<'a> SideInput<'a> {
    fn live(&self) -> Option<&Measurement<'a>> {
        if let Self::Live(measurement) = self {
            Some(measurement)
        } else {
            None
        }
    }
}

/// A trace is measured as the saved profile was that it is set against, as far as the options
/// allow.
fn measurement<'a>(
    arguments: &Arguments,
    input: &'a Input,
    saved: Option<&About>,
    environment: &[(OsString, OsString)],
    cache: &TempDir,
) -> Result<Measurement<'a>> {
    let options = &arguments.replaying;
    let mut request = arguments.replaying.request();
    let all = Measures {
        gpu: true,
        cpu: true,
        pixels: true,
        memory: false,
    };
    request.options.measures = saved.map_or(all, |saved| saved.measures);
    request.options.detail = saved.map_or(Detail::Draw, |saved| saved.detail);
    request.options.describe = request.options.detail > Detail::Frame;
    request.options.fingerprints = request.options.describe;
    request.replaying.threaded_driver = request.options.detail < Detail::Call;
    // A warm cache is kept from run to run, and filled by the first.
    let state = options
        .shader_cache
        .or(saved.map(|saved| saved.shader_cache));
    request.shader_cache = state
        .filter(|state| *state == ShaderCache::Cold)
        .unwrap_or_default();
    if let Some(saved) = saved {
        let given = request.replaying.clone();
        let replaying = &mut request.replaying;
        saved.replayed.apply_to(replaying);
        replaying.size = given.size.or(replaying.size);
        replaying.samples = options.samples.unwrap_or(replaying.samples);
        replaying.repeats = options.repeats.map_or(replaying.repeats, |_| given.repeats);
        request.for_analysis = true;
    }
    let mut worker = options.worker(Shown::NOTHING);
    worker.environment = environment
        .iter()
        .cloned()
        .chain(cache_environment(cache))
        .collect();
    Ok(Measurement {
        input,
        request,
        runner: Runner::Worker(worker),
    }
    .with_skips_found()?)
}

/// `folder` is for pictures.
pub fn run(
    arguments: &Arguments,
    paths: [&Path; 2],
    limit: Duration,
    folder: Option<&Path>,
) -> Result<Rounds> {
    let deadline = Instant::now() + limit;
    if arguments.replaying.repeats.is_some_and(i64::is_negative) {
        return Err(Usage("compare needs a number with --loop".into()).into());
    }
    let [before, after] = paths.map(|path| OpenedInput::open(path, arguments.replaying.frames));
    let sources = [before?, after?];
    let caches = [temporary_folder()?, temporary_folder()?];
    let saved = sources.iter().find_map(|source| {
        if let OpenedInput::Saved(profile) = source {
            Some(&profile.about)
        } else {
            None
        }
    });
    if sources
        .iter()
        .all(|source| matches!(source, OpenedInput::Saved(_)))
        && !arguments.before.is_dir()
    {
        let own = [
            arguments.runs.map(|_| "--runs"),
            arguments.pictures.as_ref().map(|_| "--pictures"),
        ];
        refuse_idle(
            own.into_iter().flatten().chain(arguments.replaying.given()),
            "two saved profiles",
        )?;
    }
    let environments = [arguments.before_env.as_slice(), &arguments.after_env];
    let mut inputs = Vec::new();
    for ((source, environment), cache) in sources.iter().zip(environments).zip(&caches) {
        inputs.push(match source {
            OpenedInput::Log(_) => {
                bail!("a driver's log cannot be compared; `glprof summary` reads it")
            }
            OpenedInput::Saved(_) if !environment.is_empty() => {
                return Err(Usage(
                    "a saved profile cannot be run under another environment".into(),
                )
                .into());
            }
            OpenedInput::Saved(profile) if profile.frames.is_empty() => {
                bail!("{} has no frames", profile.about.trace.file)
            }
            OpenedInput::Saved(profile) => SideInput::Saved(completed(profile).map(|()| profile)?),
            OpenedInput::Trace(input) => SideInput::Live(Box::new(measurement(
                arguments,
                input,
                saved,
                environment,
                cache,
            )?)),
        });
    }
    if let Some((file, program)) = arguments.replace_shader.as_ref().zip(arguments.program) {
        let SideInput::Live(after) = &mut inputs[1] else {
            return Err(Usage("a saved profile cannot be run with another shader".into()).into());
        };
        let replaying = &mut after.request.replaying;
        after
            .input
            .typical_frame(replaying.frames, replaying.frame_end, Some(program))?
            .ok_or_else(|| draws_nothing(program))?;
        replaying.replacement = Some(Replacement {
            program,
            source: file.read()?,
        });
    }
    let bar = ProgressBar::new_spinner().with_message("warming up");
    bar.enable_steady_tick(Duration::from_millis(200));
    let rounds = prepare(&inputs).and_then(|sides| {
        drivers::check(
            environments,
            [&sides[0].about, &sides[1].about],
            saved.is_none(),
        )?;
        let mut rounds = Rounds {
            sides,
            gates: arguments.gates(),
            changes: PictureChanges::default(),
        };
        if let Some(measurements) = inputs[0].live().zip(inputs[1].live()) {
            rounds.changes = rounds.judge_pictures(measurements.into(), arguments, folder)?;
        }
        if let [SideInput::Live(before), SideInput::Live(after)] = inputs.as_mut_slice() {
            before.request.replaying.preload_bytes = PRELOAD_BYTES;
            after.request.replaying.preload_bytes = PRELOAD_BYTES;
        }
        warm_up(
            &mut inputs,
            saved.is_none() && arguments.replaying.repeats.is_none(),
        )?;
        // A baseline's frame times are from the replay that timed its calls, unless release 0.1.0
        // saved it.
        let times_frames_apart = saved.is_none_or(|saved| saved.time_line == TimeLine::Apart);
        match rounds.race(&inputs, times_frames_apart, arguments.runs, deadline, &bar) {
            // Ctrl-C ends the race, and what it has shown so far stands.
            Err(error) if !interrupted() || !rounds.sides.iter().all(Side::has_runs) => Err(error),
            _ => Ok(rounds),
        }
    });
    bar.finish_and_clear();
    rounds
}

/// Replays each trace once, to learn what is the same in every run and to fill its shader cache.
fn prepare(inputs: &[SideInput]) -> Result<[Side; 2]> {
    let mut skip = None;
    let mut side_of = |profile: &Profile| {
        // What the second side does more in its early frames is part of the change.
        Side::new(
            profile,
            *skip.get_or_insert_with(|| loading_frames(profile)),
        )
    };
    let [before, after] = [0, 1].map(|index| match &inputs[index] {
        SideInput::Live(measurement) => {
            let mut first = (**measurement).clone();
            first.request.reads_contents = true;
            whole_profile(&first).map(|profile| side_of(&profile))
        }
        SideInput::Saved(profile) => {
            let mut side = side_of(profile);
            side.is_saved = true;
            side.add_frames(profile);
            side.add_rows(profile);
            Ok(side)
        }
    });
    Ok([before?, after?])
}

/// Runs each side as it will be timed, since the driver compiles its shaders once more if no pixels
/// are counted.
fn warm_up(inputs: &mut [SideInput], may_repeat: bool) -> Result<()> {
    let mut repeats = Vec::new();
    for entrant in inputs.iter_mut() {
        let SideInput::Live(measurement) = entrant else {
            continue;
        };
        measurement.request.options.measures.pixels = false;
        measurement.request.options.fingerprints = false;
        let profile = frames_only(measurement)?;
        if may_repeat && profile.frames.len() <= MOST_FRAMES_REPEATED {
            let mut trial = (**measurement).clone();
            trial.request.replaying.repeats = *REPEATS.start();
            let trial = frames_only(&trial)?;
            let is_exact = !trial
                .about
                .status
                .problems
                .contains_key(&Problem::InexactRepeat);
            let last_ns = trial
                .frames
                .last()
                .filter(|_| is_exact)
                .map(|frame| frame.totals.duration_ns().max(1));
            repeats
                .extend(last_ns.map(|last_ns| {
                    (REPEATED_NS / last_ns).clamp(*REPEATS.start(), *REPEATS.end())
                }));
        }
    }
    if let ([SideInput::Live(before), SideInput::Live(after)], &[one, other]) =
        (inputs, repeats.as_slice())
    {
        before.request.replaying.repeats = one;
        after.request.replaying.repeats = other;
    }
    Ok(())
}

impl Rounds {
    pub fn comparison(&self) -> Comparison<'_> {
        Comparison {
            before: &self.sides[0],
            after: &self.sides[1],
            gates: &self.gates,
            changes: &self.changes,
        }
    }

    fn judge_pictures(
        &self,
        measurements: [&Measurement; 2],
        arguments: &Arguments,
        folder: Option<&Path>,
    ) -> Result<PictureChanges> {
        let comparison = self.comparison();
        let mut unsteady = 0;
        let mut frames = comparison.differing_frames();
        if !frames.is_empty() && comparison.pictures_must_match() {
            let again = Side::new(&whole_profile(measurements[0])?, 0);
            let differing = frames.len();
            frames
                .retain(|frame| again.pictures.get(frame) == comparison.before.pictures.get(frame));
            unsteady = differing - frames.len();
        }
        let mut changes = pictures::measure(
            measurements,
            self.sides.each_ref(),
            &frames,
            arguments.tolerance(),
            folder,
        )?;
        changes.unsteady = unsteady;
        if comparison.pictures_must_match() {
            changes.first_call = pictures::first_differing_call(measurements, &changes)?;
        }
        Ok(changes)
    }

    fn race(
        &mut self,
        inputs: &[SideInput],
        times_frames_apart: bool,
        runs: Option<u32>,
        deadline: Instant,
        bar: &ProgressBar,
    ) -> Result<()> {
        let live = |side: usize| Some((side, inputs[side].live()?));
        for round in (0..).take_while(|_| live(0).or(live(1)).is_some()) {
            let start = Instant::now();
            // Taking turns to go first cancels a steady drift in the machine's speed.
            let order = || [round % 2, 1 - round % 2].into_iter().filter_map(live);
            for (side, measurement) in order().filter(|_| times_frames_apart) {
                self.sides[side].add_frames(&frames_only(measurement)?);
            }
            let is_detailed =
                !times_frames_apart || round < LEAST_DETAILED_RUNS || round % DETAILED_EVERY == 0;
            for (side, measurement) in order().filter(|_| is_detailed) {
                let profile = whole_profile(measurement)?;
                self.sides[side].add_rows(&profile);
                if !times_frames_apart {
                    self.sides[side].add_frames(&profile);
                }
            }
            let comparison = self.comparison();
            let so_far = format!("{} runs: {}", round + 1, comparison.in_brief());
            log_progress(&so_far);
            bar.set_message(so_far);
            let goes_on = match runs {
                Some(runs) => round + 1 < runs as usize,
                None => comparison.needs_more(
                    start.elapsed(),
                    deadline.saturating_duration_since(Instant::now()),
                ),
            };
            if !goes_on || interrupted() {
                break;
            }
        }
        Ok(())
    }
}
