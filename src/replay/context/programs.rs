//! The programs and pipelines that a context has in use.

use rustc_hash::FxHashMap;

#[derive(Default)]
pub(in crate::replay) struct Programs {
    pub recorded: u32,
    pub live: u32,
    pub pipeline: u32,
    /// By live name.
    pub pipelines: FxHashMap<u32, Pipeline>,
    /// Whether a program that did not link here has ever been put to use.
    pub has_met_unlinked: bool,
}

#[derive(Default)]
pub(in crate::replay) struct Pipeline {
    /// The live program that `glUniform` sets.
    pub active: u32,
    /// Recorded names.
    pub vertex: u32,
    pub fragment: u32,
    pub compute: u32,
}

impl Programs {
    /// The live program that `glUniform` sets.
    #[inline]
    pub fn uniform_target(&self) -> u32 {
        match self.live {
            0 => self
                .pipelines
                .get(&self.pipeline)
                .map_or(0, |pipeline| pipeline.active),
            live => live,
        }
    }

    pub fn delete_pipeline(&mut self, live: u32) {
        self.pipelines.remove(&live);
    }
}
