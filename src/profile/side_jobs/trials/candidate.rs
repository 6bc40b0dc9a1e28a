//! A change that can be tried on a frame, as edits to its calls.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::facts::SeenWork;
use crate::profile::side_jobs::edit::Edit;
use crate::state::CallBits;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Change {
    Cull,
    DepthOrder,
    RedundantState,
    NeedlessClears,
    UnusedPasses,
    StaticArrays,
    Stalls,
    /// Those of the above that have kept the picture and saved time.
    Together,
    HalfResolution,
    NoMultisampling,
    NarrowFormat,
    CheapFiltering,
    Mipmaps,
    TinyTexture,
}

impl Change {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cull => "cull",
            Self::DepthOrder => "depth-order",
            Self::RedundantState => "redundant-state",
            Self::NeedlessClears => "needless-clears",
            Self::UnusedPasses => "unused-passes",
            Self::StaticArrays => "static-arrays",
            Self::Stalls => "stalls",
            Self::Together => "together",
            Self::HalfResolution => "half-resolution",
            Self::NoMultisampling => "no-multisampling",
            Self::NarrowFormat => "narrow-format",
            Self::CheapFiltering => "cheap-filtering",
            Self::Mipmaps => "mipmaps",
            Self::TinyTexture => "tiny-texture",
        }
    }

    pub fn should_keep_picture(self) -> bool {
        self as u8 <= Self::Together as u8
    }

    /// Whether it should, and has.
    pub fn keeps_picture(self, pixels_changed: Option<f64>) -> bool {
        self.should_keep_picture() && pixels_changed == Some(0.0)
    }
}

/// What is done differently in one run of the frame.
#[derive(Clone, Default)]
pub struct Edits {
    pub left_out: CallBits,
    pub before: FxHashMap<u64, Vec<Edit>>,
    pub after: FxHashMap<u64, Vec<Edit>>,
    /// The calls after which the edits so far stay in force. Edits that have any are not merged
    /// further.
    pub held: CallBits,
    pub kept_arrays: Option<Rc<FxHashSet<u64>>>,
}

/// A run that shows whether a result is needed, by making it a wrong one. Leaving the work out
/// would show nothing, since its target still holds the result of the run before.
#[derive(Clone)]
pub struct Proof {
    pub edits: Edits,
    /// The call after which the target must be the same too, and not only the frame's picture.
    pub checkpoint: Option<u64>,
}

pub struct Candidate {
    pub change: Change,
    /// What it is made to, in words. Programs are named apart.
    pub subject: String,
    /// From the costliest.
    pub calls: Vec<u64>,
    pub programs: Vec<u32>,
    pub edits: Edits,
    /// What it is timed against, if making the change has a cost that the real fix would not have.
    pub control: Option<Edits>,
    /// To be run once before it.
    pub preparation: Edits,
    /// What the run for its picture needs besides, or `None` if no run can show that picture.
    pub presentation: Option<Edits>,
    pub proof: Option<Proof>,
}

impl Edits {
    pub fn leave_out(&mut self, piece: &SeenWork) {
        self.left_out.insert(piece.no);
        piece
            .followers
            .iter()
            .for_each(|call| self.left_out.insert(*call));
    }

    pub fn add_before(&mut self, call: u64, edit: Edit) {
        self.before.entry(call).or_default().push(edit);
    }

    pub fn add_after(&mut self, call: u64, edit: Edit) {
        self.after.entry(call).or_default().push(edit);
    }

    pub fn merge(&mut self, other: &Self) {
        self.left_out.add_all(&other.left_out);
        for (own, others) in [
            (&mut self.before, &other.before),
            (&mut self.after, &other.after),
        ] {
            others.iter().for_each(|(call, edits)| {
                own.entry(*call).or_default().extend(edits.iter().cloned())
            });
        }
        self.kept_arrays = self.kept_arrays.take().or(other.kept_arrays.clone());
    }
}

impl Candidate {
    /// With no edits yet.
    pub fn new<'a>(
        change: Change,
        subject: String,
        pieces: impl IntoIterator<Item = &'a SeenWork>,
    ) -> Self {
        let mut pieces: Vec<_> = pieces.into_iter().collect();
        pieces.sort_by(|one, other| other.weight_ns.total_cmp(&one.weight_ns));
        let mut seen = FxHashSet::from_iter([0]);
        Self {
            change,
            subject,
            calls: pieces.iter().map(|piece| piece.no).collect(),
            programs: pieces
                .iter()
                .map(|piece| piece.program)
                .filter(|program| seen.insert(*program))
                .collect(),
            edits: Edits::default(),
            control: None,
            preparation: Edits::default(),
            presentation: Some(Edits::default()),
            proof: None,
        }
    }

    /// Makes all of their changes at once.
    pub fn of_all<'a>(
        change: Change,
        subject: String,
        parts: impl IntoIterator<Item = &'a Self>,
    ) -> Self {
        let mut all = Self::new(change, subject, []);
        for part in parts {
            all.calls.extend(&part.calls);
            all.programs.extend(
                part.programs
                    .iter()
                    .filter(|program| !all.programs.contains(program))
                    .collect::<Vec<_>>(),
            );
            all.edits.merge(&part.edits);
            part.control
                .as_ref()
                .inspect(|control| all.control.get_or_insert_default().merge(control));
        }

        all
    }
}
