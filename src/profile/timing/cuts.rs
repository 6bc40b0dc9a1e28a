//! Decides, while a replay runs, where one span of work ends and the next begins.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::profile::{Segment, SegmentId, Subjects, median};
use crate::replay::{ContextId, Operation};

/// A survey may spend this long on timestamps, and beyond that one part in [`SURVEY_PARTS`] of its
/// time.
const SURVEY_ALLOWANCE_NS: u64 = 250_000_000;
const SURVEY_PARTS: u64 = 32;
/// A frame that is timed finely is charged what it took beyond a skimmed one, but no more than this
/// many times what empty spans lead to expect, since the rest is the frame's own.
const MOST_UNDERESTIMATE: u64 = 8;
/// So many of the first pieces of each kind are timed alone, whatever has been spent.
const FIRST_OF_A_KIND: u32 = 3;
/// One span in this many is followed by an empty one, and so are the first few on a target.
/// It is prime, so that it seldom falls on the same draw of each frame.
const EMPTY_EVERY: u64 = 31;
const FIRST_EMPTIES: u64 = 3;

/// Whether timestamps that cost so much leave a frame as good as undisturbed.
pub fn is_negligible(overhead_ns: u64, frame_ns: u64) -> bool {
    33 * overhead_ns <= frame_ns
}

/// Spans always end at a frame's end, at a change of context, and where the program flushes.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub enum Cuts {
    /// There are no others.
    #[default]
    Fewest,
    /// Each piece of work is a span of its own, in as many frames as can be afforded.
    Survey,
    Planned(CutPlan),
    /// Each run of these draws is a span.
    Around(Subjects),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct CutPlan {
    /// The offsets of the calls that end a span, rising.
    pub offsets: BTreeMap<SegmentId, Vec<u32>>,
    /// In an endless loop, the frame that all later ones are cut like.
    pub repeated: Option<u64>,
}

/// A piece of GPU work that is about to be issued.
#[derive(Debug, Clone, Copy)]
pub struct Piece {
    pub offset: u32,
    pub no: u64,
    pub operation: Operation,
    pub context: ContextId,
    pub program: u32,
    pub framebuffer: u32,
    pub kind: u32,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Cut {
    pub before: bool,
    pub after: bool,
    /// Whether an empty span should follow the one that this piece is in.
    pub tries_empty: bool,
}

pub struct Cutter {
    cuts: Cuts,
    /// What is left of this segment's plan, from its end.
    planned: Vec<u32>,
    /// Whether a survey cannot afford to time each piece of this segment.
    pub skims: bool,
    /// Whether it has turned out that a survey cannot stand in for the replay at the real speed.
    pub disturbs: bool,
    /// Whether the latest segment's timestamps have all gone missing, so that more would be wasted.
    is_blind: bool,
    spent_ns: u64,
    cut_cost_ns: u64,
    first_start_ns: Option<u64>,
    /// When the latest segment whose results are in has ended.
    latest_end_ns: u64,
    /// How long the latest skimmed one took.
    skimmed_ns: Option<u64>,
    /// By kind.
    sightings: Vec<u32>,
    spans_by_target: FxHashMap<(ContextId, u32), u64>,
    in_subject: bool,
}

impl Cutter {
    pub fn new(cuts: Cuts) -> Self {
        Self {
            cuts,
            planned: Vec::new(),
            skims: false,
            disturbs: false,
            is_blind: false,
            spent_ns: 0,
            cut_cost_ns: 0,
            first_start_ns: None,
            latest_end_ns: 0,
            skimmed_ns: None,
            sightings: Vec::new(),
            spans_by_target: FxHashMap::default(),
            in_subject: false,
        }
    }

    pub fn begin_segment(&mut self, id: SegmentId, now_ns: u64) {
        self.in_subject = false;
        match &self.cuts {
            Cuts::Survey => {
                let elapsed_ns = now_ns - *self.first_start_ns.get_or_insert(now_ns);
                self.skims = self.is_blind
                    || self.spent_ns > SURVEY_ALLOWANCE_NS + elapsed_ns / SURVEY_PARTS;
                self.disturbs |= self.skims;
            }
            Cuts::Planned(plan) => {
                let frame = id.frame.min(plan.repeated.unwrap_or(u64::MAX));
                let offsets = plan.offsets.get(&SegmentId { frame, ..id });
                self.planned = offsets.into_iter().flatten().rev().copied().collect();
            }
            Cuts::Fewest | Cuts::Around(_) => {}
        }
    }

    #[inline]
    pub fn decide(&mut self, piece: &Piece) -> Cut {
        match &self.cuts {
            Cuts::Fewest => Cut::default(),
            Cuts::Planned(_) => {
                let after = self
                    .planned
                    .pop_if(|offset| *offset <= piece.offset)
                    .is_some();
                Cut {
                    after,
                    ..Cut::default()
                }
            }
            Cuts::Survey => {
                self.sightings
                    .resize(self.sightings.len().max(piece.kind as usize + 1), 0);
                let sightings = &mut self.sightings[piece.kind as usize];
                *sightings = sightings.saturating_add(1);
                // Nothing but a reading tells how much work the other operations are.
                let has_size = matches!(
                    piece.operation,
                    Operation::Draw | Operation::Upload | Operation::Clear
                );
                let alone = !self.skims || *sightings <= FIRST_OF_A_KIND || !has_size;
                self.spent_ns += u64::from(alone) * self.cut_cost_ns;
                Cut {
                    before: alone,
                    after: alone,
                    tries_empty: alone && self.is_empty_due(piece, EMPTY_EVERY),
                }
            }
            Cuts::Around(subjects) => {
                let chosen = subjects.contains(piece.no, piece.operation, piece.program);
                let before = std::mem::replace(&mut self.in_subject, chosen) != chosen;
                Cut {
                    before,
                    after: false,
                    tries_empty: before && chosen && self.is_empty_due(piece, 3),
                }
            }
        }
    }

    fn is_empty_due(&mut self, piece: &Piece, every: u64) -> bool {
        let spans = self
            .spans_by_target
            .entry((piece.context, piece.framebuffer))
            .or_default();
        *spans += 1;
        *spans <= FIRST_EMPTIES || spans.is_multiple_of(every)
    }

    /// Learns what a cut costs from a segment whose results are in.
    pub fn learn(&mut self, segment: &Segment) {
        let costs = segment
            .empty_spans
            .iter()
            .map(|empty| segment.cut_cost_ns(empty));
        self.cut_cost_ns = median(costs).unwrap_or(self.cut_cost_ns);
        if matches!(self.cuts, Cuts::Survey) && !segment.spans.is_empty() {
            self.is_blind = segment.spans.iter().all(|span| span.end_ns.is_none());
            let end_ns = segment
                .spans
                .last()
                .and_then(|span| span.end_ns)
                .unwrap_or(0)
                .max(segment.cpu_end_ns);
            let expected_ns = segment.spans.len() as u64 * self.cut_cost_ns;
            self.disturbs |= !is_negligible(expected_ns, end_ns - segment.cpu_start_ns);
            let start_ns =
                std::mem::replace(&mut self.latest_end_ns, end_ns).max(segment.cpu_start_ns);
            self.charge_excess(segment, end_ns.saturating_sub(start_ns), expected_ns);
        }
    }

    /// Cutting around real work costs several times what an empty span does.
    fn charge_excess(&mut self, segment: &Segment, duration_ns: u64, expected_ns: u64) {
        if segment.spans.len() < segment.pieces().count() {
            self.skimmed_ns = Some(duration_ns);
        } else if let Some(skimmed_ns) = self.skimmed_ns {
            let excess_ns = duration_ns
                .saturating_sub(skimmed_ns)
                .min(MOST_UNDERESTIMATE * expected_ns);
            self.spent_ns += excess_ns.saturating_sub(expected_ns);
        }
    }
}
