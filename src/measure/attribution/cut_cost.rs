//! What a timestamp will cost the timed replay, going by the survey.

use super::Surveyed;
use crate::profile::Architecture;

/// How many times its own cost a cut adds while the calling thread displaces one of a software
/// renderer's, for which the others then wait. Measured on llvmpipe with two cores.
const CONTENDED_CUT: f64 = 8.0;

/// What a cut costs the timed replay, over what an empty span has cost the survey.
pub(super) fn cut_factor(surveyed: &Surveyed, architecture: Architecture) -> f64 {
    let frame_ns = undisturbed_ns(surveyed).max(1);
    let competing_ns = competing_ns(surveyed, architecture).min(frame_ns);
    1.0 + CONTENDED_CUT * competing_ns as f64 / frame_ns as f64
}

/// How long the calling thread competes for the cores with a software renderer's own threads.
///
/// It issues a later frame just as those start on this one, and displaces one of them. At a cut in
/// that time, all the others wait for it.
pub(super) fn competing_ns(surveyed: &Surveyed, architecture: Architecture) -> u64 {
    if architecture != Architecture::Software {
        return 0;
    }
    let segment = &surveyed.segment;
    let ended_late = segment
        .spans
        .last()
        .is_some_and(|span| span.end_ns > Some(segment.cpu_end_ns));
    let ran_ahead = segment
        .spans
        .windows(2)
        .any(|pair| pair[0].end_ns > Some(segment.calls[pair[1].first].returned_ns()));
    let issuing = segment
        .pieces()
        .filter(|(_, call)| !call.compiled)
        .map(|(_, call)| call.duration_ns);
    // The calls between the pieces take about as long again.
    if ended_late || ran_ahead {
        2 * issuing.sum::<u64>()
    } else {
        0
    }
}

/// About how long the segment takes without the survey's timestamps, which cost more than empty
/// ones.
pub(super) fn undisturbed_ns(surveyed: &Surveyed) -> u64 {
    let spans = surveyed
        .weights
        .chunk_by(|one, other| one.span == other.span);
    let overhead_ns: u64 = spans.map(|span| 2 * span[0].cut_cost_ns).sum();
    let work_ns: u64 = surveyed.weights.iter().map(|weight| weight.ns).sum();
    surveyed
        .duration_ns
        .saturating_sub(overhead_ns)
        .max(work_ns)
}
