//! `glprof simplify`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::Usage;
use super::caveats::warn_of_problems;
use super::destination::Destination;
use super::measuring::Replaying;
use super::progress::Shown;
use super::rewrite::{Fate, rewrite};
use crate::analysis::table::{Cell, Section, Table};
use crate::measure::{Input, Likeness, likeness};
use crate::output::tables::{TableFormat, render};
use crate::profile::{Inspection, Moments, Waste};
use crate::replay::FrameRange;
use crate::state::{Needless, Redundancy};
use crate::trace::Call;

/// A trace with no more draws than this has its pictures compared after each, and not only each
/// pass.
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
    redundant: Waste,
    queries: Waste,
}

impl Removed {
    fn add(&mut self, call: Call, needless: Option<Needless>) -> Fate {
        let role = call.function().role;
        self.calls += 1;
        self.draws += u64::from(role.renders);
        match needless {
            Some(Needless::Redundant) => self.redundant.add(call),
            Some(Needless::Query) => self.queries.add(call),
            None => return Fate::Keep,
        }
        Fate::Drop
    }
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        if self.replaying.frames.is_some() || self.replaying.repeats.is_some() {
            return Err(Usage(
                "simplify checks the whole trace once, and takes neither --frames nor --loop"
                    .into(),
            )
            .into());
        }
        let input = Input::open(&self.trace)?;
        let mut out = Destination::open(Some(&self.output), &[&self.trace])?;
        input.spool()?;
        let mut redundancy = Redundancy::default();
        let mut removed = Removed::default();
        let simplified = rewrite(&input, &mut out, |call| {
            removed.add(call, redundancy.judge(call))
        })
        .with_context(|| format!("cannot simplify {}", input.name))?;
        let moments = if removed.draws <= MOST_DRAWS_COMPARED {
            Moments::Draws
        } else {
            Moments::Passes
        };
        let inspect = |input| {
            let measurement =
                self.replaying
                    .measurement(input, self.replaying.request(), Shown::BAR);
            measurement.inspect(Inspection {
                frames: vec![FrameRange::default()],
                moments,
                fill: None,
            })
        };
        let before = inspect(&input)?;
        let after = inspect(&simplified)?;
        let compared = match likeness(&before.sights, &after.sights, || {
            inspect(&input).map(|seen| seen.sights)
        })? {
            Likeness::Same { compared, .. } => compared,
            Likeness::Different(how) => bail!("{how}, so the new trace is not kept"),
        };
        warn_of_problems(&before.profile.about);
        let times = [self.cpu_time(&input)?, self.cpu_time(&simplified)?];
        let sections = account(
            &removed,
            compared,
            [input.length(), simplified.length()],
            times,
        );
        out.commit()?;
        Destination::open(None, &[])?.finish(render(&sections, self.format))
    }

    /// The time that it takes to issue all frames.
    fn cpu_time(&self, input: &Input) -> Result<u64> {
        let measurement = self
            .replaying
            .measurement(input, self.replaying.request(), Shown::BAR);
        Ok(measurement.collect()?.0.about.status.frames_ns)
    }
}

fn account(
    removed: &Removed,
    pictures: usize,
    bytes: [Option<u64>; 2],
    times: [u64; 2],
) -> Vec<Section> {
    let redundant = removed.redundant.total();
    let queries = removed.queries.total();
    let share = Cell::ratio(Cell::Share, Some(redundant + queries), Some(removed.calls));
    let [size_before, size_after] = bytes.map(|bytes| bytes.map_or(Cell::Missing, Cell::Bytes));
    let [time_before, time_after] = times.map(|time| Cell::time(Some(time)));
    let lines = vec![
        format!(
            "Removed {share} of {} calls: {redundant} redundant state changes and {queries} \
             queries",
            removed.calls
        ),
        format!("All {pictures} pictures compared are the same"),
        format!("The file went from {size_before} to {size_after}"),
        format!(
            "One replay of each took {time_before} and {time_after} of CPU time; \
             `glprof compare` says whether that is sure"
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
    let kinds = [
        ("redundant", &removed.redundant),
        ("query", &removed.queries),
    ];
    let mut functions: Vec<_> = kinds
        .iter()
        .flat_map(|(kind, waste)| {
            waste
                .ranked()
                .into_iter()
                .map(move |(name, count)| (count, name, *kind))
        })
        .collect();
    functions.sort_by_key(|row| std::cmp::Reverse(row.0));
    let rows = functions
        .into_iter()
        .take(FUNCTIONS_SHOWN)
        .map(|(count, name, kind)| vec![name.into(), kind.into(), Cell::Count(count)])
        .collect();
    vec![
        Section::facts("removed", "Simplified", lines, values),
        Section::table(
            "functions",
            "Most removed",
            Table {
                rows,
                ..Table::new("function kind count")
            },
        ),
    ]
}
