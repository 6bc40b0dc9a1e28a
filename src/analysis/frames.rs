//! Tells loading frames and hitches from steady frames.

use rustc_hash::FxHashSet;

use super::table::Cell;
use crate::profile::{CallRecord, Detail, Frame, Profile, median};
use crate::replay::Operation;

/// A hitch takes this many times as long as the frames around it, and a millisecond more.
const HITCH_FACTOR: u64 = 2;
const HITCH_EXCESS_NS: u64 = 1_000_000;
const NEIGHBOURS: usize = 15;

pub struct Hitch {
    /// Into the profile's frames.
    pub index: usize,
    pub time_ns: u64,
    pub usual_ns: u64,
    pub cause: String,
    pub call: Option<u64>,
}

pub(super) fn upload_ns(record: &CallRecord) -> u64 {
    match record.operation {
        Operation::Upload | Operation::Mipmap => record.either_clock_ns().unwrap_or(0),
        _ => 0,
    }
}

pub(super) fn readback_ns(record: &CallRecord) -> u64 {
    record
        .either_clock_ns()
        .filter(|_| record.operation == Operation::Readback)
        .unwrap_or(0)
}

pub(super) fn drawing_ns(record: &CallRecord) -> u64 {
    record
        .gpu_ns
        .filter(|_| upload_ns(record) + readback_ns(record) == 0)
        .unwrap_or(0)
}

pub(super) fn compile_ns(record: &CallRecord) -> u64 {
    record.compile_ns().unwrap_or(0)
}

/// Behind a progress screen, frame after frame makes objects of all sizes that nothing draws with
/// yet.
fn is_loading_at_end(profile: &Profile) -> bool {
    const LEAST_SIZES: usize = 8;
    let later = &profile.frames[profile.frames.len() / 2..];
    let Some((start, end)) = later
        .first()
        .zip(later.last())
        .map(|(first, last)| (first.totals.last_call, last.totals.last_call))
    else {
        return false;
    };
    let waiting = profile
        .about
        .resources
        .iter()
        .flatten()
        .filter(|each| each.call > start && each.is_live_at(end) && each.last_use.is_none());
    let frame_of = |call| later.partition_point(|frame| frame.totals.last_call < call);
    let (sizes, frames): (FxHashSet<_>, FxHashSet<_>) = waiting
        .map(|each| (each.most_bytes(), frame_of(each.call)))
        .unzip();
    sizes.len() >= LEAST_SIZES && frames.len() > 1 && 4 * frames.len() >= later.len()
}

/// How many frames at the start are loading. The trace's first always is, unless it is the only
/// one.
/// All are in a recording that never gets past loading.
///
/// Loading lasts up to the last frame with far more uploads and compiling than later ones have, as
/// long as most frames until then are like that too, or draw as little as a progress screen.
pub fn loading_frames(profile: &Profile) -> usize {
    let frames = &profile.frames;
    let has = |kinds: &[Operation]| {
        profile
            .records()
            .any(|record| kinds.contains(&record.operation))
    };
    let has_drawn = profile.about.detail < Detail::Draw
        || has(&[Operation::Draw, Operation::Dispatch, Operation::Blit]);
    if (!has_drawn && has(&[Operation::Upload, Operation::Compile])) || is_loading_at_end(profile) {
        return frames.len();
    }
    let load = |frame: &Frame| {
        frame
            .records
            .iter()
            .map(|record| upload_ns(record) + compile_ns(record))
            .sum::<u64>()
    };
    let draws = |frame: &Frame| {
        frame
            .work()
            .filter(|record| record.operation == Operation::Draw)
            .count() as u64
    };
    let usual = |measure: &dyn Fn(&Frame) -> u64| {
        median(frames[frames.len() / 2..].iter().map(measure)).unwrap_or(0)
    };
    let usual_load = usual(&load);
    let usual_draws = usual(&draws);
    let usual_time = usual(&|frame| frame.totals.true_ns());
    let mut loading = 0;
    let mut unusual = 0;
    for (index, frame) in frames.iter().enumerate().take(frames.len() / 2) {
        let loads = frame.totals.frame == 0 || load(frame) > 3 * usual_load + usual_time / 4;
        unusual += usize::from(loads || 2 * draws(frame) < usual_draws);
        if loads && 2 * unusual > index + 1 {
            loading = index + 1;
        }
    }
    loading
}

/// A frame's duration in one of the replays, if there were that many.
fn observation(frame: &Frame, replay: usize) -> Option<u64> {
    let totals = &frame.totals;
    let own = totals.runs_ns.is_empty().then(|| totals.duration_ns());
    totals
        .undisturbed_ns
        .iter()
        .chain(&totals.runs_ns)
        .copied()
        .chain(own)
        .nth(replay)
}

/// The frames from `first` on that stand out in every run. One that does so only in some was
/// held up by the machine.
pub fn hitches(profile: &Profile, first: usize) -> Vec<Hitch> {
    let frames = &profile.frames;
    let hitch = |index: usize| {
        let around = &frames
            [index.saturating_sub(NEIGHBOURS).max(first)..frames.len().min(index + NEIGHBOURS + 1)];
        let mut runs = (0..).map_while(|run| {
            observation(&frames[index], run).zip(median(
                around.iter().filter_map(|frame| observation(frame, run)),
            ))
        });
        if !runs.all(|(time, usual)| time > HITCH_FACTOR * usual && time > usual + HITCH_EXCESS_NS)
        {
            return None;
        }
        let time_ns = frames[index].totals.true_ns();
        let usual_ns = median(around.iter().map(|frame| frame.totals.true_ns())).unwrap_or(0);
        let excess_ns = time_ns.saturating_sub(usual_ns);
        // The survey makes every frame longer, so there it is the excess that must recur.
        let usual_surveyed_ns = median(around.iter().filter_map(|frame| frame.totals.surveyed_ns));
        let surveyed = frames[index].totals.surveyed_ns.zip(usual_surveyed_ns);
        surveyed
            .is_none_or(|(time, usual)| time > usual + excess_ns / 2)
            .then(|| {
                let (cause, call) = cause(&frames[index], around, excess_ns);
                Hitch {
                    index,
                    time_ns,
                    usual_ns,
                    cause,
                    call,
                }
            })
    };
    (first..frames.len()).filter_map(hitch).collect()
}

/// The kind of time that has grown most, and the call that has most of it.
fn cause(frame: &Frame, around: &[Frame], hitch_ns: u64) -> (String, Option<u64>) {
    type Measure = fn(&CallRecord) -> u64;
    let kinds: [(&str, Measure); 4] = [
        ("compiling shaders", compile_ns),
        ("uploads", upload_ns),
        ("read-backs", readback_ns),
        ("more drawing", drawing_ns),
    ];
    let excess = |total: &dyn Fn(&Frame) -> u64| {
        total(frame).saturating_sub(median(around.iter().map(total)).unwrap_or(0))
    };
    let grown = kinds.map(|(name, measure)| {
        (
            excess(&|frame| frame.records.iter().map(measure).sum()),
            name,
            measure,
        )
    });
    match grown.into_iter().max_by_key(|kind| kind.0) {
        Some((time, name, measure)) if 3 * time > hitch_ns => {
            let worst = frame.records.iter().max_by_key(|record| measure(record));
            // Work can grow by more than its frame, where it fills time that was idle or overlaps
            // other work.
            let part = if time < hitch_ns {
                Cell::TimeChange(time as f64).to_string()
            } else {
                "all of it".into()
            };
            (format!("{name} ({part})"), worst.map(|record| record.no))
        }
        _ if frame.records.is_empty() => ("not measured at this detail".into(), None),
        _ => ("unexplained".into(), None),
    }
}
