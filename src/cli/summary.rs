//! `glprof summary`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;

use super::answer::Answer;
use super::caveats::caveats;
use super::measuring::{Measuring, refuse_idle};
use super::source::{OpenedInput, completed, usable};
use super::suite::{self, Kind};
use super::{Usage, say};
use crate::analysis::Study;
use crate::analysis::rollup::{By, Phase, Rollup};
use crate::analysis::stacks::stacks;
use crate::analysis::suite::Overview;
use crate::analysis::summary::summary;
use crate::analysis::table::Section;
use crate::analysis::tiler::Log;
use crate::measure::interrupted;
use crate::output::folded;
use crate::output::tables::{TableFormat, render};
use crate::profile::{Detail, Profile};

const OVERVIEW_ROWS: usize = 5;
const SCREEN_ROWS: usize = 25;

/// Say what is slow: one screen, or a ranked table
#[derive(clap::Args)]
#[command(after_help = "Examples:
  glprof summary game.trace
  glprof summary game.trace --runs 3 --by pass
  glprof summary game.json --by program --format csv
  glprof summary game.trace --by source --phase steady
  glprof summary game.trace --format folded | inferno-flamegraph > game.svg
  glprof summary traces/ --format csv
  glprof summary u_trace.csv")]
pub struct Arguments {
    /// A trace, a saved profile, a folder of either, or a GPU log of Mesa's; - for standard input
    input: PathBuf,
    /// Rank these
    #[arg(long, value_enum)]
    by: Option<By>,
    /// The frames that --by ranks, or that --format folded covers [default: all]
    #[arg(long, value_enum)]
    phase: Option<Phase>,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    answer: Answer,
    #[command(flatten)]
    measuring: Measuring,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Csv,
    Json,
    Markdown,
    /// Stacks for flame-graph tools, in nanoseconds
    Folded,
}

impl Arguments {
    fn render(&self, sections: &[Section]) -> Result<String> {
        let format = TableFormat::named_as(self.format);
        Ok(render(
            sections,
            format
                .ok_or_else(|| Usage("--format folded needs one trace or saved profile".into()))?,
        ))
    }

    fn check(&self) -> Result<(), Usage> {
        if self.format == Format::Folded {
            let is_stack = |by: &By| matches!(by, By::Source | By::Caller);
            refuse_idle(
                self.by.filter(|by| !is_stack(by)).map(|_| "this --by"),
                "--format folded",
            )?;
        } else if matches!(self.by, None | Some(By::Resource)) {
            refuse_idle(
                self.phase.map(|_| "--phase"),
                "a summary that ranks no time",
            )?;
        }
        self.measuring.check()
    }

    pub fn run(self) -> Result<()> {
        self.check()?;
        let mut out = self.answer.open(&[&self.input])?;
        if self.input.is_dir() {
            let overview = self.of_folder()?;
            out.finish(self.render(&[overview.section()])?)?;
            ensure!(
                overview.failures == 0,
                "{} of the files could not be summed up",
                overview.failures
            );
            return Ok(());
        }
        let (profile, fresh) =
            match OpenedInput::open(&self.input, self.measuring.replaying.frames)? {
                OpenedInput::Log(log) => {
                    let frames = self.measuring.replaying.frames.map(|_| "--frames");
                    refuse_idle(
                        frames.into_iter().chain(self.measuring.given()),
                        "a driver's log",
                    )?;
                    if !log.has_frame_ends() {
                        say("note: no frame ends in this log, so all is frame 0; \
                         only a program with a real window gives frames");
                    }
                    return out.finish(self.render(&self.of_log(&log)?)?);
                }
                OpenedInput::Saved(profile) => {
                    refuse_idle(self.measuring.given(), "a saved profile")?;
                    (*profile, false)
                }
                OpenedInput::Trace(input) => {
                    self.require(self.measuring.detail)?;
                    let profile = usable(&self.measuring.for_analysis(&input))?;
                    caveats(&profile.about);
                    (profile, true)
                }
            };
        self.require(profile.about.detail)?;
        out.is_partial = fresh && profile.about.failure.is_some();
        out.finish(self.of_profile(&profile)?)?;
        if fresh { completed(&profile) } else { Ok(()) }
    }

    fn of_folder(&self) -> Result<Overview> {
        if self.by.is_some() {
            return Err(
                Usage("a folder has a row for each trace, and takes no --by".into()).into(),
            );
        }
        let mut overview = Overview::default();
        for (name, path) in suite::files(&self.input, &[Kind::Trace, Kind::Saved])? {
            overview.add(
                name.display().to_string(),
                self.whole_profile(&path)
                    .map_err(|error| format!("{error:#}")),
            );
        }
        Ok(overview)
    }

    fn whole_profile(&self, path: &Path) -> Result<Profile> {
        ensure!(!interrupted(), "interrupted");
        let profile = match OpenedInput::open(path, self.measuring.replaying.frames)? {
            OpenedInput::Log(_) => bail!("it is a driver's log"),
            OpenedInput::Saved(profile) => *profile,
            OpenedInput::Trace(input) => usable(&self.measuring.for_analysis(&input))?,
        };
        completed(&profile).map(|()| profile)
    }

    fn for_people(&self) -> bool {
        matches!(self.format, Format::Text | Format::Markdown)
    }

    fn rows(&self) -> usize {
        self.answer.top.unwrap_or(if self.for_people() {
            SCREEN_ROWS
        } else {
            usize::MAX
        })
    }

    fn require(&self, detail: Detail) -> Result<()> {
        match self.by {
            Some(By::Pass) if detail == Detail::Frame => {
                Err(Usage("--by pass needs a profile with --detail pass or finer".into()).into())
            }
            None | Some(By::Frame | By::Pass | By::Resource) => Ok(()),
            Some(_) if detail < Detail::Draw => {
                Err(Usage("this table needs a profile with --detail draw or call".into()).into())
            }
            Some(_) => Ok(()),
        }
    }

    fn of_profile(&self, profile: &Profile) -> Result<String> {
        let study = Study::new(profile);
        let phase = self.phase.unwrap_or(Phase::All);
        if self.format == Format::Folded {
            return Ok(folded::render(&stacks(&study, phase.frames(&study))));
        }
        let Some(by) = self.by else {
            return self.render(&summary(
                &study,
                self.answer.top.unwrap_or(OVERVIEW_ROWS),
                self.for_people(),
            ));
        };
        let name = by
            .to_possible_value()
            .map(|value| value.get_name().to_owned())
            .unwrap_or_default();
        let what = match by {
            By::Source | By::Caller if profile.about.places.is_empty() => {
                bail!("it has no backtraces; `glprof record` makes a trace that has")
            }
            By::Resource if profile.about.resources.is_none() => {
                bail!("this profile has no record of memory; give the trace, or save it again")
            }
            By::Resource => "Memory",
            _ if profile.about.measures.gpu => "GPU time",
            _ => "CPU time",
        };
        let title = format!("{what} by {name}, over {}", phase.in_words(&study));
        self.render(&[Section::table(
            "rows",
            title,
            Rollup::new(&study, phase, self.rows()).table(by),
        )])
    }

    fn of_log(&self, log: &Log) -> Result<Vec<Section>> {
        match self.by {
            None => Ok(vec![log.frames(), log.tiled_passes(self.rows())]),
            Some(By::Frame) => Ok(vec![log.frames()]),
            Some(By::Pass) => Ok(vec![log.tiled_passes(self.rows())]),
            Some(_) => Err(Usage("a driver's log has only --by frame and --by pass".into()).into()),
        }
    }
}
