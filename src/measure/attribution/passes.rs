//! Finds the runs of work on one render target, and makes one record of each.

use rustc_hash::FxHashMap;

use super::Placed;
use crate::gl::Counter;
use crate::profile::{CallRecord, Memory, Segment, Subject, TimedCall, Work};
use crate::replay::Operation;

/// What keeps work in one pass.
#[derive(Clone, Copy, PartialEq)]
enum PassKind {
    /// A framebuffer, and its attachments where those are known.
    Render(u32, Option<u32>),
    Compute,
    Transfer,
}

/// For each piece of a survey's work, the number of its pass. Each context has its own current one.
pub fn pass_indices(survey: &Segment) -> Vec<usize> {
    let mut current = FxHashMap::<_, (PassKind, usize)>::default();
    let mut passes = 0;
    let pieces = survey.pieces().zip(&survey.work);
    let index = |((_, call), work): ((usize, &TimedCall), &Work)| {
        let open = current.get(&call.context).copied();
        let kind = match call.operation {
            Operation::Draw | Operation::Clear | Operation::Resolve => PassKind::Render(
                work.framebuffer,
                work.subject.and_then(|subject| subject.target),
            ),
            Operation::Dispatch => PassKind::Compute,
            // An upload between draws does not end their pass.
            Operation::Upload => open.map_or(PassKind::Transfer, |open| open.0),
            _ => PassKind::Transfer,
        };
        open.filter(|open| open.0 == kind)
            .map(|open| open.1)
            .unwrap_or_else(|| {
                current.insert(call.context, (kind, passes));
                passes += 1;
                passes - 1
            })
    };
    pieces.map(index).collect()
}

/// Puts a record for each pass in place of those of the calls.
pub fn fold_passes(placed: &mut Placed, survey: &Segment, counters: &[Counter]) {
    let indices = pass_indices(survey);
    let mut passes = vec![Vec::new(); indices.iter().max().map_or(0, |last| last + 1)];
    let mut offsets = Vec::new();
    let mut is_shared = vec![false; passes.len()];
    let work = placed
        .records
        .iter()
        .zip(&placed.offsets)
        .filter(|(record, _)| record.operation.is_gpu_work());
    for (piece, (record, offset)) in work.enumerate() {
        let pass = indices[piece];
        offsets.extend(passes[pass].is_empty().then_some(*offset));
        let follows = piece > 0 && indices[piece - 1] == pass;
        passes[pass].push((record, follows));
        if piece > 0
            && !follows
            && placed
                .spans
                .get(piece)
                .is_some_and(|span| *span == placed.spans[piece - 1])
        {
            is_shared[pass] = true;
            is_shared[indices[piece - 1]] = true;
        }
    }
    let records = passes
        .iter()
        .zip(is_shared)
        .map(|(pass, gpu_shared)| CallRecord {
            gpu_shared,
            ..fold(pass, counters)
        });
    placed.records = records.collect();
    placed.offsets = offsets;
}

/// Each piece comes with whether it follows the one before with no other pass's work between.
fn fold(pieces: &[(&CallRecord, bool)], counters: &[Counter]) -> CallRecord {
    let records = || pieces.iter().map(|piece| piece.0);
    let sum = |field: fn(&CallRecord) -> Option<u64>| {
        records().filter_map(field).reduce(u64::saturating_add)
    };
    let stretch_ns = |stretch: &[(&CallRecord, bool)]| {
        let first = stretch[0].0;
        let last = stretch[stretch.len() - 1].0;
        Some(last.cpu_start_ns? + last.cpu_ns? - first.cpu_start_ns?)
    };
    let is_counted =
        records().all(|record| record.operation != Operation::Draw || record.pixels.is_some());
    let mut pass = CallRecord {
        program: 0,
        program_in_use: 0,
        gpu_ns: records().map(|record| record.gpu_ns).sum(),
        cpu_ns: pieces.chunk_by(|_, next| next.1).map(stretch_ns).sum(),
        pixels: sum(|record| record.pixels).filter(|_| is_counted),
        subject: pieces[0].0.subject.map(Subject::of_pass),
        extra: None,
        ..*pieces[0].0
    };
    let extra = pass.extra_mut();
    extra.calls = Some(pieces.len() as u64);
    extra.wait_ns = sum(CallRecord::wait_ns);
    extra.compile_ns = sum(CallRecord::compile_ns);
    extra.memory = records()
        .filter_map(|record| record.extra.as_ref()?.memory)
        .reduce(|first, next| Memory {
            virtual_growth_bytes: first.virtual_growth_bytes + next.virtual_growth_bytes,
            resident_growth_bytes: first.resident_growth_bytes + next.resident_growth_bytes,
            ..first
        });
    let total = |(index, counter): (usize, &Counter)| {
        counter.total(
            records()
                .filter_map(|record| Some((record.counter(index)?, record.gpu_ns.unwrap_or(1)))),
        )
    };
    extra.counters = counters.iter().enumerate().map(total).collect();
    pass
}
