//! `glprof compare`.

mod drivers;
mod folder;
mod pictures;
mod rounds;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::ValueEnum;

use super::answer::Answer;
use super::measuring::{Replaying, seconds};
use super::shaders::ShaderFile;
use super::{Usage, is_closed_pipe, say};
use crate::analysis::compare::{Comparison, Count, Gates, Tolerance, Verdict};
use crate::analysis::table::Section;
use crate::output::junit::{self, Case, Outcome};
use crate::output::report::comparison::{self, Entry};
use crate::output::tables::{TableFormat, render};

const REGRESSED: u8 = 3;
const ROWS: usize = 5;
const PAGE_ROWS: usize = 30;
const LIMIT_FOR_ONE: Duration = Duration::from_secs(24);

/// Say what changed, by how much and how surely
#[derive(clap::Args)]
#[command(after_help = "Examples:
  glprof compare before.trace after.trace
  glprof compare game.trace --after-env LD_LIBRARY_PATH=$HOME/mesa/lib --fail-above 5%
  glprof compare game.trace --program 27 --replace-shader faster.frag
  glprof compare baselines/ traces/ --fail-above 5% --format junit -o results.xml

The exit status is 3 for a regression, 4 if one is neither found nor ruled out,
and 5 if the two sides were not measured alike.")]
#[command(group = clap::ArgGroup::new("gate").multiple(true))]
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
    /// Run AFTER with this source in place of one stage of --program: [STAGE=]FILE
    #[arg(long, value_name = "FILE", requires = "program")]
    replace_shader: Option<ShaderFile>,
    /// The program that --replace-shader is for
    #[arg(long, value_name = "N", requires = "replace_shader")]
    program: Option<u32>,
    /// Fail on a regression larger than this, such as 5%
    #[arg(long, value_name = "PERCENT", value_parser = percentage, group = "gate")]
    fail_above: Option<f64>,
    /// Fail if a count grows by more than this, such as draws=0%,pixels=5%. The counts are calls,
    /// draws, vertices, pixels, uploaded and compiles
    #[arg(
        long,
        value_name = "COUNT=PERCENT",
        value_delimiter = ',',
        value_parser = count_gate,
        group = "gate"
    )]
    count_above: Vec<(Count, f64)>,
    /// How far a colour may differ, out of 255, for one trace under two environments
    #[arg(long, value_name = "LEVELS", default_value = "2")]
    picture_tolerance: u8,
    /// The share of a frame's pixels that may differ by more than that
    #[arg(long, value_name = "PERCENT", default_value = "0%", value_parser = percentage)]
    pixels_allowed: f64,
    /// Write before, after and difference for the first frames that differ
    #[arg(long, value_name = "FOLDER")]
    pictures: Option<PathBuf>,
    /// Exit as `git bisect run` wants: 0 for good, 1 for bad, and 125 if there is no telling
    #[arg(long, requires = "gate")]
    bisect: bool,
    /// Start no further run after this long [default: 24 for each trace]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time_limit: Option<Duration>,
    /// Replay each side exactly N times, however long that takes
    #[arg(
        long,
        value_name = "N",
        conflicts_with = "time_limit",
        value_parser = clap::value_parser!(u32).range(1..)
    )]
    runs: Option<u32>,
    /// [default: html for a file that ends in .html, and else text]
    #[arg(long, value_enum)]
    format: Option<Format>,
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
    Html,
}

/// The result, in the forms that the formats take.
#[derive(Default)]
struct Results {
    sections: Vec<Section>,
    cases: Vec<Case>,
    entries: Vec<Entry>,
}

fn setting(text: &str) -> Result<(OsString, OsString), &'static str> {
    let (name, value) = text
        .split_once('=')
        .filter(|parts| !parts.0.is_empty())
        .ok_or("expected NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

/// Without the sign, 0.05 could mean either 5% or a twentieth of one.
fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text
        .strip_suffix('%')
        .and_then(|number| number.trim().parse::<f64>().ok());
    number
        .filter(|number| (0.0..1e6).contains(number))
        .map(|number| number / 100.0)
        .ok_or("expected a percentage, such as 5%")
}

fn count_gate(text: &str) -> Result<(Count, f64), &'static str> {
    let (name, most) = text
        .split_once('=')
        .ok_or("expected COUNT=PERCENT, such as draws=0%")?;
    let count = Count::from_str(name, true)
        .map_err(|_| "the counts are calls, draws, vertices, pixels, uploaded and compiles")?;
    Ok((count, percentage(most)?))
}

fn case(name: String, comparison: &Comparison, seconds: f64) -> Case {
    let outcome = match comparison.verdict() {
        Some(Verdict::Regressed) => Outcome::Failure,
        Some(Verdict::Undecided) => Outcome::Skipped,
        Some(Verdict::NotComparable) => Outcome::Unlike,
        Some(Verdict::Passed) | None => Outcome::Passed,
    };
    Case {
        name,
        seconds,
        outcome,
        message: comparison
            .reasons()
            .unwrap_or_else(|| comparison.in_brief()),
        details: render(&comparison.sections(ROWS), TableFormat::Text),
    }
}

/// A page is sent to others, so it has no paths.
fn name_of(path: &Path) -> String {
    path.file_name()
        .unwrap_or(path.as_os_str())
        .to_string_lossy()
        .into()
}

fn exit_code(cases: &[Case]) -> u8 {
    let any = |outcome| cases.iter().any(|case| case.outcome == outcome);
    let codes = [
        (Outcome::Failure, REGRESSED),
        (Outcome::Error, 1),
        (Outcome::Unlike, 5),
        (Outcome::Skipped, 4),
    ];
    codes
        .into_iter()
        .find(|(outcome, _)| any(*outcome))
        .map_or(0, |(_, code)| code)
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        const BISECT_SKIPS: u8 = 125;
        const BISECT_ABORTS: u8 = 128;
        Ok(ExitCode::from(match (self.compare(), self.bisect) {
            (code, false) => code?,
            (Ok(0), true) => 0,
            (Ok(REGRESSED), true) => 1,
            (Ok(_), true) => BISECT_SKIPS,
            (Err(error), true) => {
                say(format!("error: {error:#}"));
                if error.is::<Usage>() || crate::measure::interrupted() {
                    BISECT_ABORTS
                } else {
                    BISECT_SKIPS
                }
            }
        }))
    }

    fn format(&self) -> Format {
        let is_page = self
            .answer
            .output
            .as_ref()
            .is_some_and(|path| path.extension().is_some_and(|ending| ending == "html"));
        self.format
            .unwrap_or(if is_page { Format::Html } else { Format::Text })
    }

    fn gates(&self) -> Gates {
        Gates {
            time: self.fail_above,
            counts: self.count_above.clone(),
            environments_differ: self.before_env != self.after_env,
        }
    }

    fn tolerance(&self) -> Tolerance {
        Tolerance {
            levels: self.picture_tolerance,
            share: self.pixels_allowed,
        }
    }

    fn compare(&self) -> Result<u8> {
        if self.after.is_none()
            && self.before_env.is_empty()
            && self.after_env.is_empty()
            && self.replace_shader.is_none()
        {
            return Err(Usage(
                "give AFTER, or --before-env or --after-env to run BEFORE under two environments, \
                 or --replace-shader"
                    .into(),
            )
            .into());
        }
        let before = &self.before;
        let after = self.after.as_ref().unwrap_or(&self.before);
        let out = self.answer.open(&[
            before,
            after,
            self.replace_shader
                .as_ref()
                .map_or(before, |file| &file.path),
        ])?;
        let results = match (before.is_dir(), after.is_dir()) {
            (true, true) if self.replace_shader.is_some() => {
                return Err(Usage("--replace-shader is for one trace".into()).into());
            }
            (true, true) => folder::compare(self, before, after)?,
            (false, false) => {
                let start = Instant::now();
                let limit = self.time_limit.unwrap_or(LIMIT_FOR_ONE);
                let result = rounds::run(self, [before, after], limit, self.pictures.as_deref())?;
                let comparison = result.comparison();
                let case = case(
                    after.display().to_string(),
                    &comparison,
                    start.elapsed().as_secs_f64(),
                );
                let entry = Entry::of(
                    name_of(after),
                    &comparison,
                    self.answer.top.unwrap_or(PAGE_ROWS),
                );
                Results {
                    sections: comparison.sections(self.answer.top.unwrap_or(ROWS)),
                    cases: vec![case],
                    entries: vec![entry],
                }
            }
            _ => {
                return Err(
                    Usage("compare two folders or two files, and not one of each".into()).into(),
                );
            }
        };
        let text = match TableFormat::named_as(self.format()) {
            Some(format) => render(&results.sections, format),
            None if self.format() == Format::Junit => junit::render(&results.cases),
            None => {
                let [before, after] = [before, after].map(|path| name_of(path));
                comparison::page(
                    &format!("{before} against {after}"),
                    &results.entries,
                    self.fail_above,
                )?
            }
        };
        match out.finish(text) {
            Err(error) if !is_closed_pipe(&error) => Err(error),
            _ => Ok(exit_code(&results.cases)),
        }
    }
}
