//! `glprof summary`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;

use super::answer::Answer;
use super::caveats::caveats;
use super::measuring::{Measuring, refuse_idle};
use super::source::{Source, completed, usable};
use super::suite::{self, Kind};
use super::{Usage, say};
use crate::analysis::Study;
use crate::analysis::rollup::{By, Rollup};
use crate::analysis::suite::Overview;
use crate::analysis::summary::summary;
use crate::analysis::table::Section;
use crate::analysis::tiler::Log;
use crate::measure::interrupted;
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
  glprof summary traces/ --format csv
  glprof summary u_trace.csv")]
pub struct Arguments {
    /// A trace, a saved profile, a folder of either, or a GPU log of Mesa's; - for standard input
    input: PathBuf,
    /// Rank these, over all measured frames
    #[arg(long, value_enum)]
    by: Option<By>,
    #[arg(long, value_enum, default_value_t)]
    format: TableFormat,
    #[command(flatten)]
    answer: Answer,
    #[command(flatten)]
    measuring: Measuring,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        self.measuring.check()?;
        let mut out = self.answer.open(&[&self.input])?;
        if self.input.is_dir() {
            let overview = self.of_folder()?;
            out.finish(render(&[overview.section()], self.format))?;
            ensure!(overview.failures == 0, "{} of the files could not be summed up", overview.failures);
            return Ok(());
        }
        let (profile, fresh) = match Source::open(&self.input, self.measuring.replaying.frames)? {
            Source::Log(log) => {
                let frames = self.measuring.replaying.frames.map(|_| "--frames");
                refuse_idle(frames.into_iter().chain(self.measuring.given()), "a driver's log")?;
                if !log.has_frame_ends() {
                    say(
                        "note: no frame ends in this log, so all is frame 0; only a program with a real window gives frames",
                    );
                }
                return out.finish(render(&self.of_log(&log)?, self.format));
            }
            Source::Saved(profile) => {
                refuse_idle(self.measuring.given(), "a saved profile")?;
                (*profile, false)
            }
            Source::Trace(input) => {
                self.require(self.measuring.detail)?;
                let profile = usable(&self.measuring.for_analysis(&input))?;
                caveats(&profile.about);
                (profile, true)
            }
        };
        self.require(profile.about.detail)?;
        out.is_partial = fresh && profile.about.failure.is_some();
        out.finish(render(&self.of_profile(&profile), self.format))?;
        if fresh { completed(&profile) } else { Ok(()) }
    }

    fn of_folder(&self) -> Result<Overview> {
        if self.by.is_some() {
            return Err(Usage("a folder has a row for each trace, and takes no --by".into()).into());
        }
        let mut overview = Overview::default();
        for (name, path) in suite::files(&self.input, &[Kind::Trace, Kind::Saved])? {
            overview.add(name.display().to_string(), self.whole_profile(&path).map_err(|error| format!("{error:#}")));
        }
        Ok(overview)
    }

    fn whole_profile(&self, path: &Path) -> Result<Profile> {
        ensure!(!interrupted(), "interrupted");
        let profile = match Source::open(path, self.measuring.replaying.frames)? {
            Source::Log(_) => bail!("it is a driver's log"),
            Source::Saved(profile) => *profile,
            Source::Trace(input) => usable(&self.measuring.for_analysis(&input))?,
        };
        completed(&profile).map(|()| profile)
    }

    fn for_people(&self) -> bool {
        matches!(self.format, TableFormat::Text | TableFormat::Markdown)
    }

    fn rows(&self) -> usize {
        self.answer.top.unwrap_or(if self.for_people() { SCREEN_ROWS } else { usize::MAX })
    }

    fn require(&self, detail: Detail) -> Result<()> {
        match self.by {
            Some(By::Pass) if detail == Detail::Frame => {
                Err(Usage("--by pass needs a profile with --detail pass or finer".into()).into())
            }
            None | Some(By::Frame | By::Pass) => Ok(()),
            Some(_) if detail < Detail::Draw => {
                Err(Usage("this table needs a profile with --detail draw or call".into()).into())
            }
            Some(_) => Ok(()),
        }
    }

    fn of_profile(&self, profile: &Profile) -> Vec<Section> {
        let study = Study::new(profile);
        let Some(by) = self.by else {
            return summary(&study, self.answer.top.unwrap_or(OVERVIEW_ROWS), self.for_people());
        };
        let name = by.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default();
        let clock = if profile.about.measures.gpu { "GPU" } else { "CPU" };
        let title = format!("{clock} time by {name}, over {} frames", profile.frames.len());
        vec![Section::table("rows", title, Rollup::all(&study, self.rows()).table(by))]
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
