//! `glprof compare`.

mod contest;
mod folder;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::ValueEnum;

use super::Usage;
use super::answer::Answer;
use super::measuring::{Replaying, seconds};
use crate::analysis::compare::{Comparison, Verdict};
use crate::output::junit::{self, Case, Outcome};
use crate::output::tables::{TableFormat, render};

const ROWS: usize = 5;
const LIMIT_FOR_ONE: Duration = Duration::from_secs(24);

/// Say what changed, by how much and how surely
#[derive(clap::Args)]
#[command(after_help = "Examples:
  glprof compare before.trace after.trace
  glprof compare game.trace --after-env LD_LIBRARY_PATH=$HOME/mesa/lib --fail-above 5%
  glprof compare baselines/ traces/ --fail-above 5% --format junit -o results.xml

With --fail-above, the exit status is 3 for a regression that is sure to be that large,
0 if that is ruled out, and 4 otherwise.")]
pub struct Arguments {
    /// A trace, a saved profile, or a folder of either
    before: PathBuf,
    /// The same. Without it, BEFORE is run under both environments
    after: Option<PathBuf>,
    /// Set a variable for the replays of BEFORE
    #[arg(long, value_name = "NAME=VALUE", value_parser = setting)]
    before_env: Vec<(OsString, OsString)>,
    /// Set a variable for the replays of AFTER
    #[arg(long, value_name = "NAME=VALUE", value_parser = setting)]
    after_env: Vec<(OsString, OsString)>,
    /// Fail on a regression larger than this, such as 5%
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    fail_above: Option<f64>,
    /// Start no further run after this long [default: 24 for each trace]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time_limit: Option<Duration>,
    /// Replay each side exactly N times, however long that takes
    #[arg(long, value_name = "N", conflicts_with = "time_limit", value_parser = clap::value_parser!(u32).range(1..))]
    runs: Option<u32>,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    answer: Answer,
    #[command(flatten)]
    replaying: Replaying,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Csv,
    Json,
    Markdown,
    Junit,
}

fn setting(text: &str) -> Result<(OsString, OsString), &'static str> {
    let (name, value) = text.split_once('=').filter(|parts| !parts.0.is_empty()).ok_or("expected NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

/// Without the sign, 0.05 could mean either 5% or a twentieth of one.
fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').and_then(|number| number.trim().parse::<f64>().ok());
    number
        .filter(|number| (0.0..1e6).contains(number))
        .map(|number| number / 100.0)
        .ok_or("expected a percentage, such as 5%")
}

impl Format {
    fn of_tables(self) -> Option<TableFormat> {
        TableFormat::from_str(self.to_possible_value()?.get_name(), false).ok()
    }
}

fn case(name: String, comparison: &Comparison, seconds: f64) -> Case {
    let outcome = match comparison.verdict() {
        Some(Verdict::Regressed) => Outcome::Failure,
        Some(Verdict::Undecided) => Outcome::Skipped,
        _ => Outcome::Passed,
    };
    Case {
        name,
        seconds,
        outcome,
        message: comparison.in_brief(),
        details: render(&comparison.sections(ROWS), TableFormat::Text),
    }
}

fn exit_code(cases: &[Case]) -> ExitCode {
    let any = |outcome| cases.iter().any(|case| case.outcome == outcome);
    let codes = [(Outcome::Failure, 3), (Outcome::Error, 1), (Outcome::Skipped, 4)];
    ExitCode::from(codes.into_iter().find(|(outcome, _)| any(*outcome)).map_or(0, |(_, code)| code))
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        if self.after.is_none() && self.before_env.is_empty() && self.after_env.is_empty() {
            return Err(Usage(
                "give AFTER, or --before-env or --after-env to run BEFORE under two environments".into(),
            )
            .into());
        }
        let (before, after) = (&self.before, self.after.as_ref().unwrap_or(&self.before));
        let out = self.answer.open(&[before, after])?;
        let (sections, cases) = match (before.is_dir(), after.is_dir()) {
            (true, true) => folder::compare(&self, before, after)?,
            (false, false) => {
                let start = Instant::now();
                let [one, other] = contest::run(&self, [before, after], self.time_limit.unwrap_or(LIMIT_FOR_ONE))?;
                let comparison = Comparison { before: &one, after: &other, threshold: self.fail_above };
                let case = case(after.display().to_string(), &comparison, start.elapsed().as_secs_f64());
                (comparison.sections(self.answer.top.unwrap_or(ROWS)), vec![case])
            }
            _ => return Err(Usage("compare two folders or two files, and not one of each".into()).into()),
        };
        out.finish(self.format.of_tables().map_or_else(|| junit::render(&cases), |format| render(&sections, format)))?;
        Ok(exit_code(&cases))
    }
}
