//! Chooses where the timed replay takes its timestamps: where they tell most, and no more of them
//! than the frame can bear.

use std::cmp::Reverse;

use super::Surveyed;
use super::cut_cost::{competing_ns, cut_factor, undisturbed_ns};
use super::passes::pass_indices;
use crate::profile::{Architecture, Detail, TimedCall};
use crate::replay::Operation;

/// Cuts may take one part in this many of a frame.
const BUDGET_PARTS: u64 = 40;
/// A piece, a run of one program or a pause is worth cutting out if it is this many cuts long.
const LEAST_WORTH: u64 = 8;
/// A run of mixed work is cut after this many cuts' length, so that no weight counts for too much.
const MOST_MIXED: u64 = 64;
/// The ends of a pass come before those of a run of the same length.
const PASS_PREFERENCE: u64 = 4;
const NEEDED: u64 = u64::MAX;

/// The worth of a cut after each piece.
struct Worth(Vec<u64>);

impl Worth {
    fn raise(&mut self, piece: usize, worth: u64) {
        self.0[piece] = self.0[piece].max(worth);
    }

    /// Both ends of each run of pieces that have the same key.
    fn ends_of_runs<K: PartialEq>(
        &mut self,
        keys: &[K],
        worth: impl Fn(std::ops::Range<usize>) -> u64,
    ) {
        let mut first = 0;
        for run in keys.chunk_by(K::eq) {
            let past_last = first + run.len();
            let worth = worth(first..first + run.len());
            first
                .checked_sub(1)
                .inspect(|before| self.raise(*before, worth));
            self.raise(past_last - 1, worth);
            first = past_last;
        }
    }
}

/// The offsets of the calls that end a span.
pub fn plan_cuts(surveyed: &Surveyed, architecture: Architecture, detail: Detail) -> Vec<u32> {
    let calls: Vec<&TimedCall> = surveyed.segment.pieces().map(|(_, call)| call).collect();
    let weights = &surveyed.weights;
    let Some(last) = calls.len().checked_sub(1) else {
        return Vec::new();
    };
    let weight_ns =
        |run: std::ops::Range<usize>| weights[run].iter().map(|weight| weight.ns).sum::<u64>();
    let mut worth = Worth(vec![0; calls.len()]);

    // A timestamp within a tiler's pass would end the pass, and one at its end costs nothing.
    let is_tiler = architecture == Architecture::Tiler;
    let of_pass = |run| {
        if is_tiler {
            NEEDED
        } else {
            PASS_PREFERENCE * weight_ns(run)
        }
    };
    let passes = pass_indices(&surveyed.segment);
    worth.ends_of_runs(&passes, of_pass);
    if !is_tiler && detail > Detail::Pass {
        within_passes(&mut worth, surveyed, &calls);
    }
    for (piece, pair) in calls.windows(2).enumerate() {
        // The driver submits its work here in any case, or spends far longer than a cut takes.
        let compiles = !is_tiler && (pair[0].compiled || pair[1].compiled);
        if pair[0].context != pair[1].context
            || pair[1].operation == Operation::Readback
            || compiles
        {
            worth.raise(piece, NEEDED);
        }
    }
    worth.raise(last, NEEDED);

    let issuing_ns = competing_ns(surveyed, architecture);
    let factor = cut_factor(surveyed, architecture);
    let done_ns = weights.iter().scan(0, |sum, weight| {
        *sum += weight.ns;
        Some(*sum)
    });
    let early_pieces = done_ns.take_while(|done_ns| *done_ns < issuing_ns).count();
    let mut left_ns = undisturbed_ns(surveyed) / BUDGET_PARTS;
    let mut wanted: Vec<usize> = (0..calls.len())
        .filter(|piece| worth.0[*piece] > 0)
        .collect();
    wanted.sort_by_key(|piece| Reverse(worth.0[*piece]));
    wanted.retain(|piece| {
        if worth.0[*piece] == NEEDED {
            return true;
        }
        // Passes and programs are what users compare, so their ends are worth a stall.
        let [this, next] = [calls[*piece], calls[piece + 1]];
        let changes_program = this.program != next.program && this.operation == next.operation;
        let stalls =
            *piece < early_pieces && passes[*piece] == passes[piece + 1] && !changes_program;
        let own_ns = (weights[*piece].cut_cost_ns as f64 * factor) as u64;
        let cost_ns = own_ns + if stalls { issuing_ns / 2 } else { 0 };
        left_ns
            .checked_sub(cost_ns)
            .map(|left| left_ns = left)
            .is_some()
    });
    wanted.sort_unstable();
    wanted
        .into_iter()
        .map(|piece| calls[piece].offset)
        .collect()
}

fn within_passes(worth: &mut Worth, surveyed: &Surveyed, calls: &[&TimedCall]) {
    let weights = &surveyed.weights;
    let if_worthwhile = |piece: usize, ns: u64| {
        if ns >= LEAST_WORTH * weights[piece].cut_cost_ns.max(1) {
            ns
        } else {
            0
        }
    };
    let of_run = |run: std::ops::Range<usize>| {
        if_worthwhile(run.start, weights[run].iter().map(|weight| weight.ns).sum())
    };
    worth.ends_of_runs(
        &calls.iter().map(|call| call.offset).collect::<Vec<_>>(),
        of_run,
    );
    worth.ends_of_runs(
        &calls.iter().map(|call| call.program).collect::<Vec<_>>(),
        of_run,
    );
    let mut mixed_ns = 0;
    for (piece, pair) in calls.windows(2).enumerate() {
        // The GPU may idle in a pause, which then lies between two spans. The survey's own flush is
        // no pause.
        let pause_ns = (pair[1].called_ns - pair[0].returned_ns()).saturating_sub(
            weights[piece]
                .span_ns
                .filter(|_| weights[piece].span != weights[piece + 1].span)
                .unwrap_or(0),
        );
        worth.raise(piece, if_worthwhile(piece, pause_ns));
        mixed_ns += weights[piece].ns;
        if mixed_ns >= MOST_MIXED * weights[piece].cut_cost_ns.max(1) || worth.0[piece] > 0 {
            worth.raise(piece, if_worthwhile(piece, mixed_ns / 4));
            mixed_ns = 0;
        }
    }
}
