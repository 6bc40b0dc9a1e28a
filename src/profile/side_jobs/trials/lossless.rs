//! The changes that should leave a frame's picture as it is.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::candidate::{Candidate, Change, Edits, Proof};
use super::facts::{Facts, SeenWork};
use crate::profile::side_jobs::edit::Edit;
use crate::replay::{Contexts, Operation};

const MOST_CLEARS_PROVED: usize = 12;

impl Facts {
    pub fn pieces_of(&self, pass: usize) -> impl DoubleEndedIterator<Item = &SeenWork> + Clone {
        self.pieces
            .iter()
            .filter(move |piece| piece.pass == Some(pass))
    }

    /// `costly_passes` are those that are worth a change of their own.
    pub fn lossless_changes(
        &self,
        costly_passes: &[usize],
        contexts: &mut Contexts,
    ) -> Vec<Candidate> {
        let mut all = Vec::from_iter(self.cull());
        all.extend(
            costly_passes
                .iter()
                .filter_map(|pass| self.depth_order(*pass, contexts)),
        );
        all.extend(
            self.redundant_state()
                .into_iter()
                .chain(self.kept_arrays())
                .chain(self.stalls(contexts)),
        );
        all.extend(self.clears().into_iter().chain(self.unused_passes()));
        all
    }

    fn cull(&self) -> Option<Candidate> {
        let unseen = || {
            self.pieces
                .iter()
                .filter(|piece| piece.has_pixels == Some(false) && !piece.does_more)
        };
        let mut candidate =
            Candidate::new(Change::Cull, "draws that give no pixels".into(), unseen());
        unseen().for_each(|piece| candidate.edits.leave_out(piece));
        (!candidate.calls.is_empty()).then_some(candidate)
    }

    /// The pass starts with the depth that it will end with, so that only what stays in sight is
    /// shaded.
    fn depth_order(&self, index: usize, contexts: &mut Contexts) -> Option<Candidate> {
        let pass = &self.passes[index];
        let depth = self.passes[index].depth?;
        let writes = |piece: &&SeenWork| piece.depth_test.is_some_and(|(_, writes)| writes);
        // What lies under a blended surface is seen through it, and other tests than "nearer" may
        // want what is hidden.
        let is_ordinary = |piece: &&SeenWork| match piece.depth_test {
            Some((glow::LESS | glow::LEQUAL | glow::GREATER | glow::GEQUAL, true)) => {
                !piece.blends && !piece.does_more
            }
            Some((_, writes)) => !writes,
            None => true,
        };
        let drawn = self
            .pieces_of(index)
            .filter(|piece| piece.operation == Operation::Draw && piece.has_pixels != Some(false));
        let draws: Vec<_> = drawn.take_while(is_ordinary).collect();
        let first = draws.first()?;
        let last = draws
            .iter()
            .copied()
            .rfind(writes)
            .filter(|last| last.no != draws[0].no)?;
        let is_reversed = matches!(last.depth_test, Some((glow::GREATER | glow::GEQUAL, _)));
        let (passing_equal, far) = if is_reversed {
            (glow::GEQUAL, 0.0)
        } else {
            (glow::LEQUAL, 1.0)
        };
        let create = |context: &mut crate::replay::Context| {
            context.unchecked(|driver| {
                [(); 2].map(|()| driver.create_copy_target(depth, glow::DEPTH_ATTACHMENT))
            })
        };
        let [at_start, at_end] = contexts.visit(pass.context, create)?;

        let covered = || {
            draws
                .iter()
                .copied()
                .take_while(|piece| piece.no != last.no)
                .chain([last])
        };
        let mut candidate =
            Candidate::new(Change::DepthOrder, format!("pass {}", pass.name), covered());
        candidate
            .preparation
            .add_before(first.no, Edit::SaveDepth(at_start, depth.size));
        candidate
            .preparation
            .add_after(last.no, Edit::SaveDepth(at_end, depth.size));
        let mut control = Edits::default();
        control.add_before(first.no, Edit::LoadDepth(at_start, depth.size));
        candidate
            .edits
            .add_before(first.no, Edit::LoadDepth(at_end, depth.size));
        let background = covered().take_while(|piece| piece.depth_test.is_none());
        for piece in background {
            candidate.edits.add_before(piece.no, Edit::Behind(far));
            candidate
                .edits
                .add_before(piece.no, Edit::DepthFunction(passing_equal));
        }
        // Draws with no pixels get the new test too, so that it is set once and not around each.
        // The control sets it as often, since no real fix pays for that.
        let is_strict = |piece: &&SeenWork| {
            matches!(piece.depth_test, Some((glow::LESS | glow::GREATER, true)))
        };
        let between = self
            .pieces_of(index)
            .skip_while(|piece| piece.no != first.no);
        let between = between
            .take_while(|piece| piece.no != last.no)
            .chain([last]);
        for piece in between.filter(is_strict).filter(is_ordinary) {
            candidate
                .edits
                .add_before(piece.no, Edit::DepthFunction(passing_equal));
            control.add_before(piece.no, Edit::DepthFunction(passing_equal));
        }
        candidate.control = Some(control);
        Some(candidate)
    }

    fn redundant_state(&self) -> Option<Candidate> {
        let mut candidate = Candidate::new(
            Change::RedundantState,
            "calls that set what is set already".into(),
            [],
        );
        candidate.calls.clone_from(&self.redundant_calls);
        self.redundant_calls
            .iter()
            .for_each(|call| candidate.edits.left_out.insert(*call));
        (!candidate.calls.is_empty()).then_some(candidate)
    }

    fn kept_arrays(&self) -> Option<Candidate> {
        let mut candidate = Candidate::new(
            Change::StaticArrays,
            "client arrays that the frame before had too".into(),
            [],
        );
        candidate.calls.clone_from(&self.static_arrays);
        candidate.edits.kept_arrays = Some(Rc::new(self.static_arrays.iter().copied().collect()));
        (!candidate.calls.is_empty()).then_some(candidate)
    }

    fn stalls(&self, contexts: &mut Contexts) -> Option<Candidate> {
        let stalls = || self.pieces.iter().filter(|piece| piece.stall.is_some());
        let mut candidate = Candidate::new(
            Change::Stalls,
            "read-backs and glFinish calls".into(),
            stalls(),
        );
        for piece in stalls() {
            let Some(bytes) = piece.stall.filter(|bytes| *bytes > 0) else {
                candidate.edits.leave_out(piece);
                continue;
            };
            let buffer = contexts.visit(piece.context, |context| {
                context.unchecked(|driver| {
                    let buffer = driver.get("glGenBuffers", &[1]);
                    driver.allocate_buffer(buffer, bytes);
                    buffer
                })
            })?;
            candidate.edits.add_before(piece.no, Edit::ReadInto(buffer));
        }
        (!candidate.calls.is_empty()).then_some(candidate)
    }

    /// One for each clear of colour, to be proved, and one for each of a depth that nothing tests
    /// or reads.
    fn clears(&self) -> Vec<Candidate> {
        let mut clears: Vec<_> = self
            .pieces
            .iter()
            .filter_map(|piece| Some((piece, piece.pass?)))
            .filter(|(piece, _)| piece.clear_mask != 0)
            .collect();
        clears.sort_by(|one, other| other.0.weight_ns.total_cmp(&one.0.weight_ns));
        let mut candidates = Vec::new();
        for (clear, index) in clears.into_iter().take(MOST_CLEARS_PROVED) {
            let pass = &self.passes[index];
            let without = |buffer: u32| {
                let mut candidate = Candidate::new(
                    Change::NeedlessClears,
                    "clears that nothing shows".into(),
                    [clear],
                );
                candidate
                    .edits
                    .add_before(clear.no, Edit::ClearOnly(!buffer));
                candidate
            };
            if clear.clear_mask & glow::COLOR_BUFFER_BIT != 0
                && pass.color.is_some()
                && pass.has_one_color
            {
                let mut edits = Edits::default();
                edits.add_before(clear.no, Edit::OtherClearColor);
                let proof = Proof {
                    edits,
                    checkpoint: self.pieces_of(index).next_back().map(|last| last.no),
                };
                candidates.push(Candidate {
                    proof: Some(proof),
                    ..without(glow::COLOR_BUFFER_BIT)
                });
            }
            let shares_images = |other: usize| {
                self.passes[other]
                    .objects
                    .iter()
                    .any(|object| pass.objects.contains(object))
            };
            let tests = |piece: &SeenWork| {
                piece.depth_test.is_some() && piece.pass.is_some_and(shares_images)
            };
            let reads = |piece: &SeenWork| {
                piece
                    .reads
                    .iter()
                    .any(|object| pass.objects.contains(object))
            };
            if clear.clear_mask & glow::DEPTH_BUFFER_BIT != 0
                && pass.depth.is_some()
                && !self.pieces.iter().any(|piece| tests(piece) || reads(piece))
            {
                candidates.push(without(glow::DEPTH_BUFFER_BIT));
            }
        }
        candidates
    }

    /// Whatever the frame reads counts, even before it is drawn, since the next frame will read it
    /// then.
    fn unused_passes(&self) -> Vec<Candidate> {
        let mut needed: FxHashSet<_> = self.results().iter().copied().collect();
        let mut is_used = vec![false; self.passes.len()];
        loop {
            let before = needed.len();
            for piece in &self.pieces {
                let pass = piece.pass.map(|index| &self.passes[index]);
                if pass.is_none_or(|pass| {
                    pass.is_window
                        || piece.does_more
                        || pass.objects.iter().any(|object| needed.contains(object))
                }) {
                    needed.extend(
                        piece
                            .reads
                            .iter()
                            .chain(pass.iter().flat_map(|pass| &pass.objects)),
                    );
                    piece.pass.inspect(|index| is_used[*index] = true);
                }
            }
            if needed.len() == before {
                break;
            }
        }
        let unused =
            (0..self.passes.len()).filter(|index| !is_used[*index] && is_used.contains(&true));
        let candidate = |index: usize| {
            let mut candidate = Candidate::new(
                Change::UnusedPasses,
                format!("pass {}", self.passes[index].name),
                self.pieces_of(index),
            );
            self.pieces_of(index)
                .for_each(|piece| candidate.edits.leave_out(piece));
            let mut edits = Edits::default();
            edits.add_after(self.pieces_of(index).next_back()?.no, Edit::Spoil);
            Some(Candidate {
                proof: Some(Proof {
                    edits,
                    checkpoint: None,
                }),
                ..candidate
            })
        };
        unused.filter_map(candidate).collect()
    }
}
