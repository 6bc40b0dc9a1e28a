//! The ranges of buffers that a context is served from copies, for their alignment's sake.

use rustc_hash::FxHashMap;

/// A target, and an index in it. For `GL_TEXTURE_BUFFER`, that is the live texture.
pub(in crate::replay) type Point = (u32, u32);

#[derive(Default)]
pub(in crate::replay) struct Realigned {
    pub ranges: Vec<Range>,
    /// Our buffer for each point that has needed one, with its size.
    pub copies: FxHashMap<Point, (u32, u64)>,
    /// The count of writes to mappings when the copies were made, or `None` if anything else may
    /// have written since.
    pub copied_at: Option<u64>,
    /// What the call in progress has named in place of one of ours.
    pub replaced: Option<u32>,
}

#[derive(Clone, Copy)]
pub(in crate::replay) struct Range {
    pub point: Point,
    pub buffer: u32,
    pub offset: u64,
    pub size: u64,
    pub copy: u32,
}

impl Realigned {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    pub fn mark_stale(&mut self) {
        self.copied_at = None;
    }

    pub fn forget_buffer(&mut self, live: u32) {
        self.ranges.retain(|range| range.buffer != live);
    }
}
