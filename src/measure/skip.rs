//! Finds the earlier draws that a measurement of late frames can leave out.

use super::{Error, Input, Measurement, Request, SideJob, interrupted};
use crate::profile::{Inspection, Moments, ShaderCache, Shot};
use crate::replay::{FrameEnd, FrameRange};
use crate::state::{CallBits, Forgetting, Slice, Slicer, State, Wanted};

/// With fewer draws and vertices to leave out than this, finding out whether that is safe costs more than it saves.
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
        let (mut state, mut slicer, mut frame) = (State::default(), Slicer::new(wanted, forgetting), 0);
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
    pub(super) fn skippable(&self) -> Result<CallBits, Error> {
        let Request { replaying, skips, shader_cache, side_job, .. } = &self.request;
        // The frame before is drawn too, so that the first one meets the caches and the clocks that it would have.
        let Some(lead_in) = replaying.frames.first.checked_sub(1).filter(|lead_in| *lead_in > 1) else {
            return Ok(CallBits::default());
        };
        let wants_earlier = matches!(side_job, Some(SideJob::Photograph(shots)) if shots.wanted.iter().any(|shot| matches!(shot, Shot::Texture(_))));
        let is_selective = replaying.snapshots.is_some() || replaying.ignored.is_some();
        if !skips || is_selective || wants_earlier || *shader_cache == ShaderCache::Cold {
            return Ok(CallBits::default());
        }
        self.input.spool()?;
        let (wanted, last) = (Wanted::Frames(vec![lead_in..=replaying.frames.last]), replaying.frames.last);
        let slice = self.input.slice(wanted, Forgetting::Windows, replaying.frame_end, last)?;
        let is_safe = match slice.assumed_windows.len() {
            _ if slice.assumes_more => false,
            0 => true,
            1 => slice.skippable.len() >= LEAST_WORTH_PROBING && self.covers_window(lead_in, &slice.skippable),
            _ => false,
        };
        Ok(if is_safe { slice.skippable } else { CallBits::default() })
    }

    /// Whether a frame ends on the same picture over black as over white.
    fn covers_window(&self, frame: u64, skipped: &CallBits) -> bool {
        let mut probe = self.clone();
        let frames = FrameRange { first: frame, last: frame };
        probe.request.replaying =
            crate::replay::Options { frames, repeats: 0, skipped: skipped.clone(), ..probe.request.replaying };
        probe.request.options.measures.gpu = false;
        let over = |level| {
            let seen = probe.inspect(Inspection { frames, moments: Moments::Frames, fill: Some(level) });
            seen.ok().map(|seen| seen.sights).filter(|sights| !sights.is_empty())
        };
        over(0.0).is_some_and(|black| Some(black) == over(1.0))
    }
}
