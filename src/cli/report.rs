//! `glprof report`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::caveats::caveats;
use super::destination::Destination;
use super::measuring::{Measuring, refuse_idle};
use super::progress::Shown;
use super::source::{Source, completed};
use super::{Usage, say};
use crate::analysis::Study;
use crate::analysis::highlights::Highlights;
use crate::measure::{Input, SideJob, SideResult};
use crate::output::dump::one_line;
use crate::output::report::{self, Illustrations};
use crate::profile::{Measures, Profile};
use crate::replay::FrameRange;

/// Write one HTML page that opens offline
#[derive(clap::Args)]
#[command(after_help = "Examples:
  glprof report game.trace -o report.html
  glprof report game.json --trace game.trace -o report.html")]
pub struct Arguments {
    /// A trace or a saved profile; - for standard input
    input: PathBuf,
    /// The page
    #[arg(short, long, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,
    /// For a saved profile, the trace to take pictures from
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    measuring: Measuring,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let inputs: Vec<&Path> = [&self.input].into_iter().chain(&self.trace).map(PathBuf::as_path).collect();
        self.measuring.check()?;
        let mut out = Destination::open(Some(&self.output), &inputs)?;
        let (mut profile, trace, fresh) = match Source::open(&self.input, self.measuring.replaying.frames)? {
            Source::Trace(input) => (self.measuring.for_analysis(&input).collect()?.0, Some(input), true),
            Source::Saved(profile) => (*profile, self.trace.as_deref().map(Input::open).transpose()?, false),
            Source::Log(_) => bail!("a driver's log has too little for a report; `glprof summary` reads it"),
        };
        if fresh {
            refuse_idle(self.trace.as_ref().map(|_| "--trace"), "a trace")?;
            caveats(&profile.about);
        } else {
            let is_for_pictures = |option: &&str| trace.is_some() && *option == "--device";
            refuse_idle(self.measuring.given().filter(|option| !is_for_pictures(option)), "a saved profile")?;
        }
        let ending = if fresh { completed(&profile) } else { Ok(()) };
        out.is_partial = ending.is_err();
        profile.about = profile.about.without_paths();
        out.finish(if profile.frames.is_empty() {
            completed(&profile)?;
            report::no_work::page(&profile.about)?
        } else {
            let study = Study::new(&profile);
            let highlights = Highlights::of(&study);
            let illustrations = trace.map(|trace| self.illustrate(&trace, &profile, &highlights)).transpose()?;
            report::page(&study, &highlights, &illustrations.unwrap_or_default())?
        })?;
        ending.map(|()| say(format!("wrote {}", self.output.display())))
    }

    /// Pictures come from a replay of their own, since reading them would disturb a timed one.
    fn illustrate(&self, trace: &Input, profile: &Profile, highlights: &Highlights) -> Result<Illustrations> {
        trace.spool()?;
        if profile.about.trace.ends_md5.as_ref().is_some_and(|hash| Some(hash) != trace.identity().ends_md5.as_ref()) {
            return Err(Usage(format!("{} is not the trace that the profile was made from", trace.name)).into());
        }
        let mut request = self.measuring.replaying.request().frames_only();
        profile.about.replayed.apply_to(&mut request.replaying);
        request.options.measures = Measures::default();
        request.shader_cache = Default::default();
        let last = highlights.last_frame.min(request.replaying.frames.last);
        request.replaying.frames = FrameRange { first: 0, last };
        request.replaying.preload = false;
        request.side_job = Some(SideJob::Photograph(highlights.shots.clone()));
        let photos = match self.measuring.replaying.measurement(trace, request, Shown::BAR).collect()? {
            (_, Some(SideResult::Photos(photos))) => photos,
            (failed, _) => {
                say(format!("warning: the report has no pictures: {}", failed.about.failure.unwrap_or_default()));
                Vec::new()
            }
        };
        let draws = highlights.frames.iter().flat_map(|frame| &frame.draws);
        let (wanted, mut calls) = (draws.map(|record| record.no).collect::<BTreeSet<_>>(), BTreeMap::new());
        // Damage after the last of them is the replay's to report.
        let _ = trace.find_map(|call| {
            calls.extend(wanted.contains(&call.no()).then(|| (call.no(), one_line(call))));
            (calls.len() == wanted.len()).then_some(())
        });
        Ok(Illustrations { photos, calls })
    }
}
