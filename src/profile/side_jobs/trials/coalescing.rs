//! Keeps an edit in force over a run of draws. Setting it anew for each would cost what no real fix does.

use super::candidate::Edits;
use super::facts::Facts;
use crate::profile::side_jobs::edit::Edit;
use crate::replay::Step;

/// What the calls since the work before may have read or set.
#[derive(Clone, Copy, Default)]
pub struct Disturbance {
    /// The viewport, the scissor box or the depth test.
    raster: bool,
    textures: bool,
}

impl Disturbance {
    pub fn add(&mut self, step: &Step) {
        let stem = step.stem();
        let has = |parts: &[&str]| parts.iter().any(|part| stem.contains(part));
        let is_broad = has(&["PushAttrib", "PopAttrib", "List", "Framebuffer", "glDelete"]);
        let switches_depth = matches!(stem, "glEnable" | "glDisable") && step.word_at(0) == glow::DEPTH_TEST;
        self.raster |= is_broad || switches_depth || has(&["Viewport", "Scissor", "Depth"]);
        self.textures |= is_broad || has(&["Tex", "Sampler"]);
    }

    fn spares(self, edit: &Edit) -> bool {
        match edit {
            Edit::Halve | Edit::DepthFunction(_) | Edit::Behind(_) => !self.raster,
            Edit::Texture { .. } | Edit::Sampler { .. } => !self.textures,
            _ => false,
        }
    }
}

impl Facts {
    pub fn coalesced(&self, original: &Edits) -> Edits {
        let mut edits = original.clone();
        for pair in self.pieces.windows(2) {
            let [one, next] = pair else { continue };
            let Some(shared) = original.before.get(&one.no).filter(|own| original.before.get(&next.no) == Some(own))
            else {
                continue;
            };
            let are_made = !original.left_out.contains(one.no) && !original.left_out.contains(next.no);
            let are_adjacent = one.context == next.context && one.no < next.no && !original.after.contains_key(&one.no);
            if are_made && are_adjacent && shared.iter().all(|edit| next.disturbance.spares(edit)) {
                edits.before.remove(&next.no);
                (one.no..next.no).for_each(|call| edits.held.insert(call));
            }
        }
        edits
    }
}
