//! Finds the earlier draws that a measurement of late frames can leave out.

use std::thread;

use super::{Error, Input, Measurement, Request, Runner, SideJob, interrupted};
use crate::profile::{Inspection, Moments, ShaderCache, Sight};
use crate::replay::{FrameEnd, FrameRange, Options};
use crate::state::{CallBits, Forgetting, Slice, Slicer, State, Wanted};
use crate::trace::Call;

/// With fewer draws and vertices to leave out than this, finding out whether that is safe costs
/// more than it saves.
const LEAST_WORTH_PROBING: u64 = 64;

/// Shares a reading of the trace, which takes longer than most uses of it. It is shown each call
/// from the first, and says whether it wants more.
pub type Onlooker<'a> = &'a mut dyn FnMut(Call) -> bool;

impl Input {
    /// Reads to the end of the frame `last` or to an interrupt, and on while `onlooker` wants.
    pub fn slice(
        &self,
        wanted: Wanted,
        forgetting: Forgetting,
        frame_end: FrameEnd,
        last: u64,
        onlooker: Onlooker,
    ) -> Result<Slice, Error> {
        let mut state = State::default();
        let mut slicer = Slicer::new(wanted, forgetting);
        let mut frame = 0;
        let mut is_slicing = true;
        let read = self.find_map(|call| {
            if is_slicing {
                slicer.add(&mut state, call, frame);
                frame += u64::from(frame_end.is(call));
                is_slicing = frame <= last && !interrupted();
            }
            let wants_more = onlooker(call) || is_slicing;
            (!wants_more).then_some(())
        });
        match read {
            // A replay tells of the damage, and stops there too.
            Ok(_) | Err(Error::Trace { .. }) => Ok(slicer.finish()),
            Err(error) => Err(error),
        }
    }
}

/// Draws that the calls give no reason to make.
#[derive(Default)]
pub(super) struct Skippable {
    pub calls: CallBits,
    /// The calls are left out only if these frames end alike over black and over white.
    covering: Vec<FrameRange>,
}

pub(super) const BLACK: f32 = 0.0;
pub(super) const WHITE: f32 = 1.0;

impl Skippable {
    /// Looks at the frames that must cover the window, after filling that with a level of grey.
    pub fn inspection(&self, level: f32) -> Inspection {
        Inspection {
            frames: self.covering.clone(),
            moments: Moments::Frames,
            fill: Some(level),
        }
    }

    pub fn is_safe(&self, over_black: &[Sight], over_white: &[Sight]) -> bool {
        over_black.len() == self.covering.len() && over_black == over_white
    }
}

impl Measurement<'_> {
    /// The same, for running more than once.
    pub fn with_skips_found(self) -> Result<Self, Error> {
        if !self.request.skips {
            return Ok(self);
        }
        let skippable = self.skippable(&mut |_| false)?;
        let (black, white) = self.at_once(
            || self.probe(&skippable, BLACK),
            || self.probe(&skippable, WHITE),
        );
        let is_safe = skippable.is_safe(&black, &white);
        Ok(self.skipping(if is_safe {
            skippable.calls
        } else {
            CallBits::default()
        }))
    }

    /// The same, with these calls left out and no others looked for.
    pub fn skipping(mut self, calls: CallBits) -> Self {
        self.request.replaying.skipped = calls;
        self.request.skips = false;
        self
    }

    /// Replays in this process take turns, since there is one GL thread.
    pub(super) fn at_once<A: Send, B>(
        &self,
        one: impl FnOnce() -> A + Send,
        other: impl FnOnce() -> B,
    ) -> (A, B) {
        match self.runner {
            Runner::Worker(_) => thread::scope(|scope| {
                let one = scope.spawn(one);
                let other = other();
                (one.join().expect("a replay's parent does not panic"), other)
            }),
            _ => (one(), other()),
        }
    }

    pub(super) fn skippable(&self, onlooker: Onlooker) -> Result<Skippable, Error> {
        let Request {
            replaying,
            shader_cache,
            side_job,
            ..
        } = &self.request;
        let FrameRange { first, last } = replaying.frames;
        let (runs, also): (Vec<_>, Vec<_>) = match side_job {
            Some(SideJob::Photograph(shots, _)) => (
                shots.frames().map(|frame| frame..=frame).collect(),
                shots
                    .texture_frames
                    .iter()
                    .map(|frame| *frame..=*frame)
                    .collect(),
            ),
            _ => (vec![first..=last], Vec::new()),
        };
        let is_selective = replaying.snapshots.is_some() || replaying.ignored.is_some();
        let is_late = runs.iter().any(|run| *run.start() > 2);
        if !is_late || is_selective || *shader_cache == ShaderCache::Cold {
            return Ok(Skippable::default());
        }
        self.input.spool()?;
        // The frame before each run is drawn too, so that the first one meets the caches and the
        // clocks that it would have.
        let lead_ins: Vec<_> = runs
            .iter()
            .filter_map(|run| run.start().checked_sub(1))
            .collect();
        let wanted = runs
            .into_iter()
            .chain(also)
            .chain(lead_ins.iter().map(|frame| *frame..=*frame));
        let slice = self.input.slice(
            Wanted::Frames(wanted.collect()),
            Forgetting::Windows,
            replaying.frame_end,
            last,
            onlooker,
        )?;
        let covering = match slice.assumed_windows.len() {
            _ if slice.assumes_more => return Ok(Skippable::default()),
            0 => Vec::new(),
            1 if slice.skippable.len() >= LEAST_WORTH_PROBING => lead_ins
                .into_iter()
                .map(|frame| FrameRange {
                    first: frame,
                    last: frame,
                })
                .collect(),
            _ => return Ok(Skippable::default()),
        };
        Ok(Skippable {
            calls: slice.skippable,
            covering,
        })
    }

    /// A replay that fails has seen nothing.
    pub(super) fn probe(&self, skippable: &Skippable, level: f32) -> Vec<Sight> {
        let Some(last) = skippable.covering.last() else {
            return Vec::new();
        };
        let mut probe = self.clone();
        probe.request.replaying = Options {
            frames: *last,
            repeats: 0,
            skipped: skippable.calls.clone(),
            ..probe.request.replaying
        };
        probe.request.options.measures.gpu = false;
        let seen = probe.inspect(skippable.inspection(level));
        seen.map(|seen| seen.sights).unwrap_or_default()
    }
}
