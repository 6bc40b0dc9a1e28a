//! `glprof simplify`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use super::caveats::tolerate_damage;
use super::destination::Destination;
use super::measuring::Replaying;
use super::progress::Shown;
use super::{Usage, say};
use crate::analysis::table::{Cell, Section, Table};
use crate::measure::Input;
use crate::output::tables::{TableFormat, render};
use crate::profile::{Event, Fingerprint, Needless, Redundancy, Waste};
use crate::trace::{Batch, ReadAhead, Writer};

/// A trace with no more draws than this has its picture compared after each, and not only each frame.
const MOST_DRAWS_COMPARED: u64 = 1000;
const FUNCTIONS_SHOWN: usize = 12;

/// Write a trace that draws the same pictures with fewer calls
#[derive(clap::Args)]
#[command(after_help = "Example:\n  glprof simplify game.trace -o lean.trace")]
pub struct Arguments {
    /// The trace, or - for standard input
    trace: PathBuf,
    /// The new trace. It is kept only if its pictures are the same
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The format of the account of what was removed
    #[arg(long, value_enum, default_value_t)]
    format: TableFormat,
    #[command(flatten)]
    replaying: Replaying,
}

#[derive(Default)]
struct Removed {
    calls: u64,
    draws: u64,
    frames: u64,
    redundant: Waste,
    queries: Waste,
}

struct Pictures {
    /// Each with its call.
    pictures: Vec<(u64, Option<String>)>,
    problems: Option<String>,
}

fn write(input: &Input, out: &mut Destination) -> Result<Removed> {
    let reader = input.reader()?;
    let properties: Vec<_> =
        reader.header().properties.iter().map(|(name, value)| (name.as_str(), value.as_slice())).collect();
    let mut writer = Writer::new(&mut *out, reader.header().version, &properties)?;
    let (mut calls, mut batch, mut redundancy, mut removed) =
        (ReadAhead::new(reader), Batch::default(), Redundancy::default(), Removed::default());
    while calls.read(&mut batch).or_else(tolerate_damage)? {
        for call in batch.calls() {
            let role = call.function().role;
            (removed.calls, removed.draws, removed.frames) = (
                removed.calls + 1,
                removed.draws + u64::from(role.renders),
                removed.frames + u64::from(role.ends_frame),
            );
            match redundancy.judge(call) {
                Some(Needless::Redundant) => removed.redundant.add(call),
                Some(Needless::Query) => removed.queries.add(call),
                None => writer.copy(call)?,
            }
        }
    }
    writer.finish()?.flush()?;
    Ok(removed)
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        if self.replaying.frames.is_some() || self.replaying.repeats.is_some() {
            return Err(
                Usage("simplify checks the whole trace once, and takes neither --frames nor --loop".into()).into()
            );
        }
        let (input, mut out) = (Input::open(&self.trace)?, Destination::open(Some(&self.output), &[&self.trace])?);
        let written = out
            .written()
            .ok_or_else(|| Usage("the output must be a file, since it is replayed before it is kept".into()))?
            .to_owned();
        input.spool()?;
        let removed = write(&input, &mut out).with_context(|| format!("cannot simplify {}", input.name))?;
        let simplified = Input::open(&written)?;
        let set =
            if removed.draws <= MOST_DRAWS_COMPARED || removed.frames == 0 { "*/draw,*/frame" } else { "*/frame" };
        let (before, after) = (self.replay(&input, set)?, self.replay(&simplified, set)?);
        ensure!(
            before.pictures.len() == after.pictures.len(),
            "the new trace has other frames or draws, so it is not kept"
        );
        if let Some(((call, _), _)) = before.pictures.iter().zip(&after.pictures).find(|(one, other)| one.1 != other.1)
        {
            let steady = self.replay(&input, set)?.pictures == before.pictures;
            bail!(
                "the picture at call {call} {}, so the new trace is not kept",
                if steady { "would change" } else { "differs from one replay to the next" }
            );
        }
        before.problems.inspect(|counts| say(format!("warning: the replay may differ from the recording ({counts})")));
        let times = [self.cpu_time(&input)?, self.cpu_time(&simplified)?];
        let sections = account(&removed, before.pictures.len(), [input.length(), simplified.length()], times);
        out.commit()?;
        Destination::open(None, &[])?.finish(render(&sections, self.format))
    }

    fn replay(&self, input: &Input, snapshots: &str) -> Result<Pictures> {
        let mut request = self.replaying.request();
        request.replaying.snapshots = Some(snapshots.parse()?);
        let mut taken = Vec::new();
        let (about, _) = self.replaying.measurement(input, request, Shown::BAR).run::<anyhow::Error>(&mut |event| {
            if let Event::Snapshot { call, pictures } = event {
                taken.push((call, pictures.first().map(|(_, picture)| Fingerprint::of(picture).checksum())));
            }
            Ok(())
        })?;
        about.failure.map_or(Ok(()), |failure| bail!("{}: {failure}", self.trace.display()))?;
        Ok(Pictures { pictures: taken, problems: about.status.problem_counts() })
    }

    /// The time that it takes to issue all frames.
    fn cpu_time(&self, input: &Input) -> Result<u64> {
        let measurement = self.replaying.measurement(input, self.replaying.request(), Shown::BAR);
        Ok(measurement.collect()?.0.about.status.frames_ns)
    }
}

fn account(removed: &Removed, pictures: usize, bytes: [Option<u64>; 2], times: [u64; 2]) -> Vec<Section> {
    let (redundant, queries) = (removed.redundant.total(), removed.queries.total());
    let share = Cell::ratio(Cell::Share, Some(redundant + queries), Some(removed.calls));
    let ([size_before, size_after], [time_before, time_after]) =
        (bytes.map(|bytes| bytes.map_or(Cell::Missing, Cell::Bytes)), times.map(|time| Cell::time(Some(time))));
    let lines = vec![
        format!(
            "Removed {share} of {} calls: {redundant} redundant state changes and {queries} queries",
            removed.calls
        ),
        format!("All {pictures} pictures compared are the same"),
        format!("The file went from {size_before} to {size_after}"),
        format!(
            "One replay of each took {time_before} and {time_after} of CPU time; `glprof compare` says whether that is sure"
        ),
    ];
    let values = vec![
        ("calls", Cell::Count(removed.calls)),
        ("redundant", Cell::Count(redundant)),
        ("queries", Cell::Count(queries)),
        ("share", share),
        ("pictures", Cell::Count(pictures as u64)),
        ("before_bytes", size_before),
        ("after_bytes", size_after),
        ("before_ns", time_before),
        ("after_ns", time_after),
    ];
    let kinds = [("redundant", &removed.redundant), ("query", &removed.queries)];
    let mut functions: Vec<_> = kinds
        .iter()
        .flat_map(|(kind, waste)| waste.ranked().into_iter().map(move |(name, count)| (count, name, *kind)))
        .collect();
    functions.sort_by_key(|row| std::cmp::Reverse(row.0));
    let rows = functions
        .into_iter()
        .take(FUNCTIONS_SHOWN)
        .map(|(count, name, kind)| vec![name.into(), kind.into(), Cell::Count(count)])
        .collect();
    vec![
        Section::facts("removed", "Simplified", lines, values),
        Section::table("functions", "Most removed", Table { rows, ..Table::new("function kind count") }),
    ]
}
