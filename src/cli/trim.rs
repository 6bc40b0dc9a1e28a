//! `glprof trim`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::Usage;
use super::caveats::warn_of_problems;
use super::destination::Destination;
use super::measuring::Replaying;
use super::progress::Shown;
use super::rewrite::{Fate, rewrite};
use super::source::frame_of_draw;
use crate::analysis::table::Cell;
use crate::analysis::trim::{Trimmed, repeat_cost};
use crate::measure::{Input, Likeness, Seen, SideJob, likeness};
use crate::output::tables::{TableFormat, render};
use crate::profile::{
    Detail, ExperimentPlan, Inspection, Measures, Moments, Profile, Subjects, Variant,
};
use crate::replay::FrameRange;
use crate::state::{CallBits, Forgetting, Wanted};

/// How often the last frame is repeated, in each trace, for its cost.
const COST_REPEATS: u64 = 20;
/// The second try keeps what this many more frames have drawn, for effects that fade or lag.
const FRAMES_OF_HISTORY: u64 = 3;

/// Cut some frames, or one draw, out as a small trace that draws the same
#[derive(clap::Args)]
#[command(after_help = "Examples:
  glprof trim game.trace --frames 500-509 -o fight.trace
  glprof trim game.trace --call 48213 -o water.trace")]
#[command(
    mut_arg("frames", |frames| frames.help("The frames to keep").required_unless_present("call"))
)]
pub struct Arguments {
    /// The trace, or - for standard input
    trace: PathBuf,
    /// Keep one draw or dispatch, by its call number
    #[arg(long, value_name = "N", conflicts_with = "frames")]
    call: Option<u64>,
    /// The new trace. It is kept only if its pictures are the same
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The format of the account of what was kept
    #[arg(long, value_enum, default_value_t)]
    format: TableFormat,
    #[command(flatten)]
    replaying: Replaying,
}

/// What was chosen, by the numbers that it has in one trace.
#[derive(Clone, Copy)]
struct Chosen {
    frames: FrameRange,
    call: Option<u64>,
}

struct Cut {
    trace: Input,
    chosen: Chosen,
    calls: u64,
    calls_read: u64,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        if self.replaying.repeats.is_some() {
            return Err(Usage("trim takes no --loop".into()).into());
        }
        let input = Input::open(&self.trace)?;
        let open_output = || Destination::open(Some(&self.output), &[&self.trace]);
        drop(open_output()?);
        input.spool()?;
        let frame = self
            .call
            .map(|no| frame_of_draw(&input, no, self.replaying.frame_end))
            .transpose()?;
        let frames = frame
            .map(|frame| FrameRange {
                first: frame,
                last: frame,
            })
            .or(self.replaying.frames);
        let chosen = Chosen {
            frames: frames.unwrap_or_default(),
            call: self.call,
        };
        let FrameRange { first, last } = chosen.frames;
        let original = self.inspect(&input, chosen)?;

        let wanted = self
            .call
            .map_or_else(|| Wanted::Frames(vec![first..=last]), Wanted::Call);
        let earlier = first
            .checked_sub(FRAMES_OF_HISTORY)
            .map(Forgetting::TargetsUpTo);
        let mut again = None;
        let mut tried = None;
        let mut refusal = String::new();
        for forgetting in [
            Some(Forgetting::TargetsUpTo(first)),
            earlier,
            Some(Forgetting::Nothing),
        ]
        .into_iter()
        .flatten()
        {
            let kept = input
                .slice(
                    wanted.clone(),
                    forgetting,
                    self.replaying.frame_end,
                    last,
                    &mut |_| false,
                )?
                .kept;
            if tried.replace(kept.len()) == Some(kept.len()) {
                continue;
            }
            let mut out = open_output()?;
            let cut = self
                .write(&input, chosen, &kept, &mut out)
                .with_context(|| format!("cannot trim {}", input.name))?;
            let seen = self.inspect(&cut.trace, cut.chosen)?;
            let replay_again = || -> Result<_> {
                let sights = again
                    .take()
                    .map_or_else(|| self.inspect(&input, chosen).map(|seen| seen.sights), Ok)?;
                Ok(again.insert(sights).clone())
            };
            match likeness(&original.sights, &seen.sights, replay_again)? {
                Likeness::Different(how) => refusal = how,
                Likeness::Same { compared, unsteady } => {
                    warn_of_problems(&seen.profile.about);
                    let costs = [
                        self.cost(&input, chosen, original)?,
                        self.cost(&cut.trace, cut.chosen, seen)?,
                    ];
                    let bytes = [input.length(), cut.trace.length()]
                        .map(|bytes| bytes.map_or(Cell::Missing, Cell::Bytes));
                    let Cut {
                        calls,
                        calls_read,
                        chosen: Chosen { frames, call },
                        ..
                    } = cut;
                    let trimmed = Trimmed {
                        calls,
                        calls_read,
                        first_frame: frames.first,
                        call,
                        compared,
                        unsteady,
                        bytes,
                        costs,
                    };
                    out.commit()?;
                    return Destination::open(None, &[])?
                        .finish(render(&trimmed.sections(), self.format));
                }
            }
        }
        bail!("{refusal}, so the new trace is not kept")
    }

    /// All earlier frames become one, which ends as the last of them did. A lone draw gets its
    /// frame's end.
    fn write(
        &self,
        input: &Input,
        chosen: Chosen,
        kept: &CallBits,
        out: &mut Destination,
    ) -> Result<Cut> {
        let FrameRange { first, last } = chosen.frames;
        let mut frame = 0;
        let mut calls = 0;
        let mut calls_read = 0;
        let mut new_call = None;
        let trace = rewrite(input, out, |call| {
            if frame > last {
                return Fate::Stop;
            }
            calls_read += 1;
            let ends_frame = self.replaying.frame_end.is(call);
            frame += u64::from(ends_frame);
            let keeps = match chosen.call {
                _ if !ends_frame => kept.contains(call.no()),
                Some(_) => frame > last,
                None => frame >= first,
            };
            new_call = new_call.or((chosen.call == Some(call.no())).then_some(calls));
            calls += u64::from(keeps);
            if keeps { Fate::Keep } else { Fate::Drop }
        })?;
        let set_up = u64::from(first > 0 && chosen.call.is_none());
        let frames = FrameRange {
            first: set_up,
            last: (last - first).saturating_add(set_up),
        };
        Ok(Cut {
            trace,
            chosen: Chosen {
                frames,
                call: new_call,
            },
            calls,
            calls_read,
        })
    }

    /// Nothing is skipped: the original's pictures must not rest on the model that cut the new
    /// trace.
    fn inspect(&self, input: &Input, Chosen { frames, call }: Chosen) -> Result<Seen> {
        let mut request = self.replaying.request();
        request.options.measures.gpu = call.is_none();
        request.replaying.frames = frames;
        request.replaying.repeats = if call.is_none() { COST_REPEATS } else { 0 };
        let inspection = Inspection {
            frames: vec![frames],
            moments: call.map_or(Moments::Passes, Moments::Call),
            fill: None,
        };
        Ok(self
            .replaying
            .measurement(input, request, Shown::BAR)
            .inspect(inspection)?)
    }

    fn cost(&self, input: &Input, chosen: Chosen, seen: Seen) -> Result<Option<Vec<f64>>> {
        let Some(no) = chosen.call else {
            return Ok(repeat_cost(&seen.profile, COST_REPEATS, |frame| {
                Some(frame.totals.true_ns())
            }));
        };
        let profile = self.time_draw(input, chosen.frames, no)?;
        Ok(repeat_cost(&profile, COST_REPEATS, |frame| {
            frame.work().find(|record| record.no == no)?.gpu_ns
        }))
    }

    fn time_draw(&self, input: &Input, frames: FrameRange, no: u64) -> Result<Profile> {
        let mut request = self.replaying.request();
        request.options.measures = Measures {
            gpu: true,
            ..Measures::default()
        };
        request.options.detail = Detail::Draw;
        request.replaying.frames = frames;
        request.replaying.repeats = COST_REPEATS;
        let plan = ExperimentPlan {
            subjects: Subjects::Call(no),
            frame: frames.first,
            variants: vec![Variant::Unchanged],
            replacement: None,
            takes_pictures: false,
        };
        request.side_job = Some(SideJob::Experiment(plan));
        Ok(self
            .replaying
            .measurement(input, request, Shown::BAR)
            .collect()?
            .0)
    }
}
