//! Which edits the calls between two pieces of work leave alone.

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
        let switches_depth =
            matches!(stem, "glEnable" | "glDisable") && step.word_at(0) == glow::DEPTH_TEST;
        self.raster |= is_broad || switches_depth || has(&["Viewport", "Scissor", "Depth"]);
        self.textures |= is_broad || has(&["Tex", "Sampler"]);
    }

    pub fn spares(self, edit: &Edit) -> bool {
        match edit {
            Edit::Halve | Edit::DepthFunction(_) | Edit::Behind(_) => !self.raster,
            Edit::Texture { .. } | Edit::Sampler { .. } => !self.textures,
            _ => false,
        }
    }
}
