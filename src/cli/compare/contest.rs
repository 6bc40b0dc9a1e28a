//! Runs two sides in turn, until the interval is tight or the time is up.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use indicatif::ProgressBar;

use super::Arguments;
use crate::analysis::compare::{Comparison, LEAST_RUNS, Side};
use crate::analysis::loading_frames;
use crate::cli::Usage;
use crate::cli::progress::Shown;
use crate::cli::source::{Source, completed, usable};
use crate::measure::{Measurement, Runner, cache_environment, interrupted, temporary_folder};
use crate::profile::{Detail, Measures, Profile, ShaderCache};

/// A trace whose steady frames are fewer or shorter than this has its last one repeated.
const LEAST_FRAMES: u64 = 10;
const LEAST_NS: u64 = 100_000_000;
const MOST_REPEATS: u64 = 500;
/// Passes, programs and draws are measured in every round until this many, and then in every third.
const LEAST_DETAILED_RUNS: usize = 5;

enum Entrant<'a> {
    Saved(&'a Profile),
    Live(Box<Measurement<'a>>),
}

fn whole_profile(session: &Measurement) -> Result<Profile> {
    let profile = usable(session)?;
    completed(&profile).map(|()| profile)
}

/// How often to repeat a trace's last frame for there to be enough to measure.
fn repeats_needed(profile: &Profile) -> u64 {
    let steady = &profile.frames[loading_frames(profile).max(1).min(profile.frames.len())..];
    let time: u64 = steady.iter().map(|frame| frame.totals.duration_ns()).sum();
    let last = profile.frames.last().map_or(1, |frame| frame.totals.duration_ns().max(1));
    LEAST_FRAMES.saturating_sub(steady.len() as u64).max(LEAST_NS.saturating_sub(time) / last).min(MOST_REPEATS)
}

pub fn run(arguments: &Arguments, paths: [&Path; 2], limit: Duration) -> Result<[Side; 2]> {
    let start = Instant::now();
    let sources = [Source::open(paths[0])?, Source::open(paths[1])?];
    let caches = [temporary_folder()?, temporary_folder()?];
    let saved =
        sources.iter().find_map(|source| if let Source::Saved(profile) = source { Some(profile) } else { None });
    let cache = arguments.replaying.shader_cache.or(saved.map(|saved| saved.about.shader_cache));
    let mut entrants = Vec::new();
    for ((source, environment), folder) in
        sources.iter().zip([&arguments.before_env, &arguments.after_env]).zip(&caches)
    {
        entrants.push(match source {
            Source::Log(_) => bail!("a driver's log cannot be compared; `glprof summary` reads it"),
            Source::Saved(_) if !environment.is_empty() => {
                return Err(Usage("a saved profile cannot be run under another environment".into()).into());
            }
            Source::Saved(profile) if profile.frames.is_empty() => bail!("{} has no frames", profile.about.trace.file),
            Source::Saved(profile) => Entrant::Saved(completed(profile).map(|()| profile)?),
            Source::Trace(input) => {
                let mut request = arguments.replaying.request();
                request.options.measures = Measures { gpu: true, cpu: true, pixels: true, memory: false };
                request.options.detail = Detail::Draw;
                request.options.describe = true;
                request.options.fingerprints = true;
                // A warm cache is kept from run to run, and filled by the first.
                request.shader_cache = cache.filter(|cache| *cache == ShaderCache::Cold).unwrap_or_default();
                if let Some(saved) = saved.filter(|_| arguments.replaying.frames.is_none()) {
                    saved.about.replayed.apply_to(&mut request.replaying);
                }
                let mut worker = arguments.replaying.worker(Shown::NOTHING);
                worker.environment = environment.iter().cloned().chain(cache_environment(folder)).collect();
                let session = Measurement { input, request, runner: Runner::Worker(worker) };
                Entrant::Live(Box::new(session))
            }
        });
    }
    let bar = ProgressBar::new_spinner().with_message("warming up");
    bar.enable_steady_tick(Duration::from_millis(200));
    let sides =
        prepare(&mut entrants, saved.is_none() && arguments.replaying.repeats.is_none()).and_then(|mut sides| {
            match race(&entrants, &mut sides, arguments, start + limit, &bar) {
                // Ctrl-C ends the race, and what it has shown so far stands.
                Err(error) if !interrupted() || !sides.iter().all(Side::has_runs) => Err(error),
                _ => Ok(sides),
            }
        });
    bar.finish_and_clear();
    sides
}

/// Replays each trace once, to learn what is the same in every run and to fill its shader cache.
fn prepare(entrants: &mut [Entrant], may_repeat: bool) -> Result<[Side; 2]> {
    let mut first_runs = Vec::new();
    for entrant in entrants.iter_mut() {
        if let Entrant::Live(session) = entrant {
            first_runs.push(whole_profile(session)?);
            (session.request.options.measures.pixels, session.request.options.fingerprints) = (false, false);
        }
    }
    let repeats = first_runs.iter().map(repeats_needed).max().filter(|_| may_repeat).unwrap_or(0);
    let mut first_runs = first_runs.iter();
    let profiles: Vec<&Profile> = entrants
        .iter()
        .filter_map(|entrant| if let Entrant::Saved(saved) = entrant { Some(*saved) } else { first_runs.next() })
        .collect();
    // The same frames are left out on both sides if they can be the same frames.
    let loading: Vec<_> =
        profiles.iter().map(|profile| loading_frames(profile).max(usize::from(repeats > 0))).collect();
    let alike = profiles[0].frames.len() == profiles[1].frames.len();
    let mut sides =
        [0, 1].map(|side| Side::new(profiles[side], if alike { loading[0].max(loading[1]) } else { loading[side] }));
    for (entrant, side) in entrants.iter_mut().zip(&mut sides) {
        match entrant {
            Entrant::Saved(profile) => {
                side.add_frames(profile);
                side.add_rows(profile);
            }
            Entrant::Live(session) => {
                session.request.replaying.repeats = session.request.replaying.repeats.max(repeats);
                // Without counting pixels, the driver compiles its shaders once more.
                whole_profile(&Measurement { request: session.request.frames_only(), ..(**session).clone() })?;
            }
        }
    }
    Ok(sides)
}

fn race(
    entrants: &[Entrant],
    sides: &mut [Side; 2],
    arguments: &Arguments,
    deadline: Instant,
    bar: &ProgressBar,
) -> Result<()> {
    let live = |side: usize| if let Entrant::Live(session) = &entrants[side] { Some((side, session)) } else { None };
    for round in (0..).take_while(|_| live(0).or(live(1)).is_some()) {
        let start = Instant::now();
        // Taking turns to go first cancels a steady drift in the machine's speed.
        let order = || [round % 2, 1 - round % 2].into_iter().filter_map(live);
        for (side, session) in order() {
            sides[side].add_frames(&whole_profile(&Measurement {
                request: session.request.frames_only(),
                ..(**session).clone()
            })?);
        }
        for (side, session) in order().filter(|_| round < LEAST_DETAILED_RUNS || round % 3 == 0) {
            sides[side].add_rows(&whole_profile(session)?);
        }
        let comparison = Comparison { before: &sides[0], after: &sides[1], threshold: arguments.fail_above };
        bar.set_message(format!("{} runs: {}", round + 1, comparison.in_brief()));
        let done = match arguments.runs {
            Some(runs) => round + 1 >= runs as usize,
            None => (round + 1 >= LEAST_RUNS && comparison.is_settled()) || Instant::now() + start.elapsed() > deadline,
        };
        if done || interrupted() {
            break;
        }
    }
    Ok(())
}
