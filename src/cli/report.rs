//! `glprof report`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};

use super::caveats::caveats;
use super::destination::Destination;
use super::measuring::{Measuring, refuse_idle};
use super::progress::Shown;
use super::source::{OpenedInput, completed};
use super::{Usage, say};
use crate::analysis::highlights::Highlights;
use crate::analysis::{Study, summary};
use crate::measure::{Error, Input};
use crate::output::report::{self, CallNotes, Illustrations};
use crate::profile::{Measures, Scope};
use crate::trace::Call;

const TRIAL_TIME: Duration = Duration::from_millis(1500);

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
        let inputs: Vec<&Path> = [&self.input]
            .into_iter()
            .chain(&self.trace)
            .map(PathBuf::as_path)
            .collect();
        self.measuring.check()?;
        let mut out = Destination::open(Some(&self.output), &inputs)?;
        let (mut profile, trace, fresh) =
            match OpenedInput::open(&self.input, self.measuring.replaying.frames)? {
                OpenedInput::Trace(input) => (
                    self.measuring.for_analysis(&input).collect()?.0,
                    Some(input),
                    true,
                ),
                OpenedInput::Saved(profile) => (
                    *profile,
                    self.trace.as_deref().map(Input::open).transpose()?,
                    false,
                ),
                OpenedInput::Log(_) => {
                    bail!("a driver's log has too little for a report; `glprof summary` reads it")
                }
            };
        if fresh {
            refuse_idle(self.trace.as_ref().map(|_| "--trace"), "a trace")?;
            caveats(&profile.about);
        } else {
            let is_for_pictures = |option: &&str| trace.is_some() && *option == "--device";
            refuse_idle(
                self.measuring
                    .given()
                    .filter(|option| !is_for_pictures(option)),
                "a saved profile",
            )?;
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
            let illustrations = trace
                .map(|trace| self.illustrate(&trace, &study, &highlights, fresh))
                .transpose()?;
            report::page(&study, &highlights, &illustrations.unwrap_or_default())?
        })?;
        ending.map(|()| say(format!("wrote {}", self.output.display())))
    }

    /// Pictures and savings come from replays of their own, since either would disturb the timed
    /// one.
    fn illustrate(
        &self,
        trace: &Input,
        study: &Study,
        highlights: &Highlights,
        is_fresh: bool,
    ) -> Result<Illustrations> {
        let about = &study.profile.about;
        trace.spool()?;
        if about
            .trace
            .ends_md5
            .as_ref()
            .is_some_and(|hash| Some(hash) != trace.identity().ends_md5.as_ref())
        {
            return Err(Usage(format!(
                "{} is not the trace that the profile was made from",
                trace.name
            ))
            .into());
        }
        let mut request = self.measuring.replaying.request().frames_only();
        about.replayed.apply_to(&mut request.replaying);
        request.options.measures = Measures::default();
        request.shader_cache = Default::default();
        request.replaying.preload = false;
        let mut measurement = self
            .measuring
            .replaying
            .measurement(trace, request, Shown::BAR);

        let mut illustrations = Illustrations::default();
        let quoted = highlights.quoted_calls(study).collect();
        let last_call = study
            .profile
            .frames
            .last()
            .map_or(0, |frame| frame.totals.last_call);
        let mut calls = CallNotes::new(quoted, last_call);
        let onlooker = &mut |call: Call| calls.add(call);
        let photos = measurement.photograph(&highlights.shots, highlights.last_frame, onlooker);
        if calls.is_empty() {
            // Damage is the replay's to report.
            let _ = trace.find_map(|call| (!calls.add(call)).then_some(()));
        }
        illustrations.calls = calls.texts;
        match photos {
            Ok((photos, skipped)) => {
                illustrations.photos = Some(photos);
                // The frame that changes are tried on is one of the pictures'.
                if !skipped.is_empty() {
                    measurement = measurement.skipping(skipped);
                }
            }
            Err(error) => illustrations
                .notes
                .push(format!("There are no pictures: {}", cause(error)?)),
        }
        // A saved profile may be of another driver, whose savings this one cannot tell.
        if let Some((frame, scope)) =
            trial_plan(study).filter(|_| is_fresh && about.failure.is_none())
        {
            match measurement.try_changes(frame, scope, TRIAL_TIME) {
                Ok((results, _)) if results.frame_ns.is_some() => {
                    illustrations.trials = Some(results)
                }
                Ok((results, _)) => illustrations.notes.push(format!(
                    "No savings were measured: frame {} does not repeat exactly",
                    results.frame
                )),
                Err(error) => illustrations
                    .notes
                    .push(format!("No savings were measured: {}", cause(error)?)),
            }
        }
        illustrations
            .notes
            .iter()
            .for_each(|note| say(format!("warning: {note}")));
        Ok(illustrations)
    }
}

/// A replay that has failed leaves the rest of the report worth having.
fn cause(error: Error) -> Result<String> {
    match error {
        Error::Failed { cause, .. } => Ok(cause),
        other => Err(other.into()),
    }
}

fn trial_plan(study: &Study) -> Option<(u64, Scope)> {
    let index =
        summary::typical_frame(study).filter(|index| *index < study.profile.real_frames())?;
    let frame = &study.profile.frames[index];
    // Trade-offs take work off the GPU alone.
    let is_bound_by_cpu = summary::frame_times(study).fact("bound_by") == "cpu".into();
    let scope = if is_bound_by_cpu {
        Scope::KeepingPicture
    } else {
        Scope::TradeOffs
    };
    frame
        .work()
        .any(|record| record.runs_program())
        .then_some((frame.totals.frame, scope))
}
