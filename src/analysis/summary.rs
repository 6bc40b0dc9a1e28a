//! One screen that says what to look at first.

use super::Study;
use super::frames::hitches;
use super::memory::Memory;
use super::rollup::{By, Phase, Rollup};
use super::table::{Cell, Section, Table, counted};
use super::{checklist, loading};
use crate::profile::{CONTENDED_CORES, Detail, Frame, TimeLine, median};
use crate::statistics::percentile;

const LOADING_ROWS: usize = 3;
/// A frame is bound by the GPU if that is busy for this much of it.
const GPU_BOUND: f64 = 0.7;

/// What was replayed, on what, and how.
pub fn circumstances(study: &Study) -> Section {
    let about = &study.profile.about;
    let frames = &study.profile.frames;
    let driver = about.driver.as_ref();
    let (renderer, version) = driver.map_or(("", ""), |driver| {
        (driver.renderer.as_str(), driver.version.as_str())
    });
    let timing = driver
        .and_then(|driver| driver.timing)
        .map(|timing| timing.description());
    let sum = |time: fn(&Frame) -> u64| {
        study.steady().iter().map(time).fold(0, u64::saturating_add) as f64
    };
    let is_apart = !study.has_one_time_line() && about.detail > Detail::Frame;
    let slowdown = match is_apart {
        true => Some(
            sum(|frame| frame.totals.duration_ns()) / sum(|frame| frame.totals.true_ns()) - 1.0,
        ),
        false => about
            .status
            .slowdown()
            .filter(|_| about.detail > Detail::Frame),
    };
    let others = about.status.others_cores();
    let contended = others.map(|cores| cores >= CONTENDED_CORES);

    let mut lines = vec![format!(
        "{} on {renderer}, {version}",
        counted(frames.len(), "frame")
    )];
    lines.extend(
        timing.map(|timing| match slowdown.map(|slowdown| 100.0 * slowdown) {
            Some(percent) if is_apart => format!(
                "Timed by {timing} around each call, as glprof 0.1.0 did, which slowed frames by \
             {percent:.0}%; frame times are from a replay without that, so calls may add up to more"
            ),
            Some(percent) => {
                format!("Timed by {timing}, which slowed frames by about {percent:.0}%")
            }
            None => format!("Timed by {timing}"),
        }),
    );
    lines.extend(others.filter(|_| contended == Some(true)).map(|cores| {
        format!(
            "The machine was contended: other processes used {cores:.1} cores, so times run high"
        )
    }));
    lines.extend(
        about
            .status
            .problem_counts()
            .map(|counts| format!("The replay may differ from the recording ({counts})")),
    );
    lines.extend(about.notes.iter().cloned());
    lines.extend(
        about
            .failure
            .iter()
            .map(|failure| format!("The replay stopped short: {failure}")),
    );
    let values = vec![
        ("trace", about.trace.file.as_str().into()),
        ("renderer", renderer.into()),
        ("timing", timing.map_or(Cell::Missing, Cell::from)),
        ("runs", Cell::Count(about.runs.into())),
        ("slowdown", slowdown.map_or(Cell::Missing, Cell::Share)),
        ("contended", contended.map_or(Cell::Missing, Cell::Flag)),
    ];
    Section::facts("profile", &about.trace.file, lines, values)
}

/// How long the steady frames take, and what bounds them.
pub fn frame_times(study: &Study) -> Section {
    let steady = study.steady();
    let mut times: Vec<u64> = steady.iter().map(|frame| frame.totals.true_ns()).collect();
    times.sort_unstable();
    let [middle, p95, p99, worst] =
        [0.5, 0.95, 0.99, 1.0].map(|fraction| Cell::time(percentile(&times, fraction)));
    let rate = Cell::ratio(Cell::Number, Some(1_000_000_000), percentile(&times, 0.5));
    let worst_frame = steady
        .iter()
        .map(|frame| &frame.totals)
        .max_by_key(|totals| totals.true_ns())
        .map_or(Cell::Missing, |totals| Cell::Id(totals.frame));
    let loading_ns = Cell::Time(
        study.profile.frames[..study.loading]
            .iter()
            .map(|frame| frame.totals.true_ns() as f64)
            .sum(),
    );

    let about = &study.profile.about;
    let knows_work = about.measures.gpu
        && about.detail > Detail::Frame
        && about.time_line == TimeLine::Undisturbed;
    // A frame with a missing time says nothing of how busy the GPU was.
    let is_timed = |frame: &&Frame| {
        frame.totals.gpu_ns.is_some() && frame.work().all(|record| record.gpu_ns.is_some())
    };
    let timed = || steady.iter().filter(|_| knows_work).filter(is_timed);
    let busy = |frame: &Frame| study.busy(frame).unwrap_or(0);
    let share = Cell::ratio(
        Cell::Share,
        timed().map(busy).reduce(u64::saturating_add),
        timed()
            .map(|frame| frame.totals.true_ns())
            .reduce(u64::saturating_add),
    );
    let on_gpu = timed()
        .filter(|frame| busy(frame) as f64 >= GPU_BOUND * frame.totals.true_ns() as f64)
        .count();
    let judged = timed().count();
    let (bound, count) = if 2 * on_gpu >= judged {
        ("GPU", on_gpu)
    } else {
        ("CPU", judged - on_gpu)
    };

    let mut lines = vec![match steady.is_empty() {
        true => {
            "There are no steady frames: the recording ends while the program is loading".into()
        }
        false => format!(
            "Median {middle} ({rate} fps), p95 {p95}, p99 {p99}, worst {worst} (frame \
             {worst_frame})"
        ),
    }];
    let mut idle = Cell::Missing;
    let mut verdict = Cell::Missing;
    if let Cell::Share(busy) = share {
        idle = Cell::Share(1.0 - busy);
        verdict = bound.to_lowercase().into();
        lines.push(format!(
            "Bound by the {bound} in {count} of {judged} frames; the GPU is busy {share} of the \
             time and idle {idle}"
        ));
    }
    if study.loading > 0 {
        lines.push(format!(
            "Loading is set apart: {}, {loading_ns}",
            counted(study.loading, "frame")
        ));
    }
    let values = vec![
        ("steady_frames", Cell::Count(steady.len() as u64)),
        ("loading_frames", Cell::Count(study.loading as u64)),
        ("loading_ns", loading_ns),
        ("median_ns", middle),
        ("p95_ns", p95),
        ("p99_ns", p99),
        ("worst_ns", worst),
        ("worst_frame", worst_frame),
        ("bound_by", verdict),
        ("gpu_busy", share),
        ("gpu_idle", idle),
    ];
    Section::facts("frame_time", "Frame time", lines, values)
}

/// The worst `top` hitches, if there are any.
pub fn hitch_table(study: &Study, top: usize) -> Section {
    let mut found = hitches(study.profile, study.loading);
    found.sort_by_key(|hitch| std::cmp::Reverse(hitch.time_ns));
    let mut table = Table::new("frame time_ns usual_ns cause call");
    for hitch in found.iter().take(top) {
        let frame = Cell::Id(study.profile.frames[hitch.index].totals.frame);
        table.rows.push(vec![
            frame,
            Cell::time(Some(hitch.time_ns)),
            Cell::time(Some(hitch.usual_ns)),
            hitch.cause.as_str().into(),
            hitch.call.map_or(Cell::Missing, Cell::Id),
        ]);
    }
    Section::table(
        "hitches",
        format!("Hitches: {}", found.len()),
        table.with_places("call", &study.profile.about.places),
    )
}

/// The index of the first steady frame whose time is near the median. An early one is quick to
/// replay again.
pub fn typical_frame(study: &Study) -> Option<usize> {
    let usual = median(study.steady().iter().map(|frame| frame.totals.true_ns()))?;
    Some(
        study.loading
            + study
                .steady()
                .iter()
                .position(|frame| frame.totals.true_ns().abs_diff(usual) <= usual / 100)?,
    )
}

/// With `brief`, only the columns that fit a terminal.
pub fn summary(study: &Study, top: usize, brief: bool) -> Vec<Section> {
    let mut sections = vec![
        circumstances(study),
        frame_times(study),
        hitch_table(study, top),
    ];

    let second = match study.profile.catalog.is_fixed_function() {
        true => (
            By::Texture,
            "textures",
            "Top textures",
            "name size count total_ns share per_pixel_ns worst_call",
        ),
        false => (
            By::Program,
            "programs",
            "Top programs",
            "program name count total_ns share per_pixel_ns worst_call",
        ),
    };
    let tables = [
        (
            By::Pass,
            "passes",
            "Top passes",
            "name size draws total_ns share overdraw worst_call",
        ),
        second,
        (
            By::Draw,
            "draws",
            "Top draws of a typical frame",
            "call name frame program total_ns share pixels shared",
        ),
    ];
    let shown = match study.profile.about.detail {
        Detail::Frame => 0,
        Detail::Pass => 1,
        _ => tables.len(),
    };
    for (by, key, title, columns) in &tables[..shown] {
        // Over all frames, the top draws would be one draw again and again.
        let covered = typical_frame(study)
            .filter(|_| *by == By::Draw)
            .map(|index| index..index + 1);
        let table = covered
            .map_or(Rollup::new(study, Phase::Steady, top), |covered| Rollup {
                study,
                covered,
                top,
            })
            .table(*by);
        sections.push(Section::table(
            key,
            *title,
            if brief {
                table.select(&format!("{columns} source"))
            } else {
                table
            },
        ));
    }
    // CSV has the sections in this order, so later ones follow the checklist there.
    let mut more = loading::sections(study, top.min(LOADING_ROWS));
    more.extend(Memory::of(study).map(|memory| memory.section()));
    if brief {
        sections.append(&mut more);
    }
    sections.push(Section::table(
        "checklist",
        "Checklist, with the time spent. `glprof explain` measures what a fix would save",
        checklist::table(&checklist::findings(study), &study.profile.about.places),
    ));
    sections.append(&mut more);
    sections
}
