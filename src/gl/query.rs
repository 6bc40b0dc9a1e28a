//! glprof's own query objects. The caller has checked that the context has each kind that it uses.

use glow::HasContext;

use super::Driver;
use super::constant;

/// It belongs to one context, and keeps the target of its first use.
pub type Query = glow::NativeQuery;

impl Driver {
    pub fn create_query(&self) -> Option<Query> {
        // SAFETY: glow passes room for one name.
        unsafe { self.glow.create_query() }.ok()
    }

    #[inline]
    pub fn record_timestamp(&self, query: Query) {
        // SAFETY: no memory is handed over.
        unsafe { self.glow.query_counter(query, glow::TIMESTAMP) }
    }

    #[inline]
    pub fn begin_query(&self, target: u32, query: Query) {
        // SAFETY: no memory is handed over.
        unsafe { self.glow.begin_query(target, query) }
    }

    #[inline]
    pub fn end_query(&self, target: u32) {
        // SAFETY: no memory is handed over.
        unsafe { self.glow.end_query(target) }
    }

    /// To be called within [`Self::reading_queries`].
    pub fn is_query_ready(&self, query: Query) -> bool {
        // SAFETY: glow passes room for one value.
        unsafe {
            self.glow
                .get_query_parameter_u32(query, glow::QUERY_RESULT_AVAILABLE)
                != 0
        }
    }

    /// Waits for a result. To be called within [`Self::reading_queries`].
    #[inline]
    pub fn query_result(&self, query: Query) -> u64 {
        // SAFETY: glow passes room for one value.
        unsafe {
            match self.capabilities.timestamps {
                true => self.glow.get_query_parameter_u64(query, glow::QUERY_RESULT),
                false => self
                    .glow
                    .get_query_parameter_u32(query, glow::QUERY_RESULT)
                    .into(),
            }
        }
    }

    /// Whether results go to a buffer.
    pub fn has_query_buffer(&self) -> bool {
        self.capabilities.query_buffers && self.bound(glow::QUERY_BUFFER_BINDING) != 0
    }

    /// Keeps results out of the program's query buffer while `body` runs.
    pub fn reading_queries<T>(&self, body: impl FnOnce() -> T) -> T {
        match self.capabilities.query_buffers {
            true => self.without_buffer(glow::QUERY_BUFFER, glow::QUERY_BUFFER_BINDING, body),
            false => body(),
        }
    }

    /// Has the driver submit the immediate-mode vertices that it holds, and nothing else.
    pub fn flush_vertices(&self) {
        if self.capabilities.profile == super::Profile::Compatibility {
            self.set("glPushAttrib", &[0]);
            self.set("glPopAttrib", &[]);
        }
    }

    /// The GPU's clock now, if it can be read without waiting for the GPU.
    pub fn gpu_time(&self) -> Option<u64> {
        Some(self.get("glGetInteger64v", &[glow::TIMESTAMP])).filter(|time| *time != 0)
    }

    /// Whether the GPU's clock has jumped since this was last asked.
    pub fn was_disjoint(&self) -> bool {
        self.capabilities.is_es()
            && self.capabilities.timestamps
            && self.integer(constant::GPU_DISJOINT_EXT) != 0
    }
}
