//! Finds the earlier draws that a measurement of late frames can leave out.

use std::thread;

use super::{Error, Input, Measurement, Request, Runner, SideJob, interrupted};
use crate::profile::{Inspection, Moments, ShaderCache};
use crate::replay::{FrameEnd, FrameRange, Options};
use crate::state::{CallBits, Forgetting, Slice, Slicer, State, Wanted};

/// With fewer draws and vertices to leave out than this, finding out whether that is safe costs
/// more than it saves.
const LEAST_WORTH_PROBING: u64 = 64;

impl Input {
    /// Reads no further than the end of the frame `last`.
    pub fn slice(
        &self,
        wanted: Wanted,
        forgetting: Forgetting,
        frame_end: FrameEnd,
        last: u64,
    ) -> Result<Slice, Error> {
        let mut state = State::default();
        let mut slicer = Slicer::new(wanted, forgetting);
        let mut frame = 0;
        let read = self.find_map(|call| {
            slicer.add(&mut state, call, frame);
            frame += u64::from(frame_end.is(call));
            (frame > last || interrupted()).then_some(())
        });
        match read {
            // A replay tells of the damage, and stops there too.
            Ok(_) | Err(Error::Trace { .. }) => Ok(slicer.finish()),
            Err(error) => Err(error),
        }
    }
}

impl Measurement<'_> {
    /// The same, for running more than once.
    pub fn with_skips_found(mut self) -> Result<Self, Error> {
        if self.request.skips {
            self.request.replaying.skipped = self.skippable()?;
            self.request.skips = false;
        }
        Ok(self)
    }

    fn skippable(&self) -> Result<CallBits, Error> {
        let Request {
            replaying,
            shader_cache,
            side_job,
            ..
        } = &self.request;
        let FrameRange { first, last } = replaying.frames;
        let (runs, also): (Vec<_>, Vec<_>) = match side_job {
            Some(SideJob::Photograph(shots)) => (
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
            return Ok(CallBits::default());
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
        )?;
        let is_safe = match slice.assumed_windows.len() {
            _ if slice.assumes_more => false,
            0 => true,
            1 => {
                slice.skippable.len() >= LEAST_WORTH_PROBING
                    && self.covers_window(&lead_ins, &slice.skippable)
            }
            _ => false,
        };
        Ok(if is_safe {
            slice.skippable
        } else {
            CallBits::default()
        })
    }

    /// Whether each of these frames ends on the same picture over black as over white.
    fn covers_window(&self, frames: &[u64], skipped: &CallBits) -> bool {
        let frames: Vec<_> = frames
            .iter()
            .map(|frame| FrameRange {
                first: *frame,
                last: *frame,
            })
            .collect();
        let Some(last) = frames.last() else {
            return true;
        };
        let mut probe = self.clone();
        probe.request.replaying = Options {
            frames: *last,
            repeats: 0,
            skipped: skipped.clone(),
            ..probe.request.replaying
        };
        probe.request.options.measures.gpu = false;
        let over = |level| {
            let seen = probe.inspect(Inspection {
                frames: frames.clone(),
                moments: Moments::Frames,
                fill: Some(level),
            });
            seen.ok()
                .map(|seen| seen.sights)
                .filter(|sights| sights.len() == frames.len())
        };
        let (black, white) = match self.runner {
            Runner::Worker(_) => thread::scope(|scope| {
                let black = scope.spawn(|| over(0.0));
                let white = over(1.0);
                (black.join().ok().flatten(), white)
            }),
            _ => (over(0.0), over(1.0)),
        };
        black.is_some() && black == white
    }
}
