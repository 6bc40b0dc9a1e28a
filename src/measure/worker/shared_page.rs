//! The memory that a worker and its parent share. It outlives a crash, and costs a call two stores.

#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64};

use memmap2::MmapRaw;

/// The task follows the page in the same file.
pub const TASK_OFFSET: u64 = 4096;

#[repr(C)]
pub struct Fields {
    /// The number of the call in progress, plus one.
    pub call: AtomicU64,
    /// How many calls have been reached. A loop comes back to the same numbers.
    pub calls: AtomicU64,
    pub file_position: AtomicU64,
    pub frames: AtomicU64,
    /// Whether the worker is waiting for its input or for the pipe, and so not for the driver.
    pub waiting: AtomicBool,
    pub stop: AtomicBool,
}

pub struct SharedPage(MmapRaw);

impl SharedPage {
    /// `file` is at least [`TASK_OFFSET`] long.
    pub fn map(file: &File) -> io::Result<Self> {
        memmap2::MmapOptions::new()
            .len(size_of::<Fields>())
            .map_raw(file)
            .map(Self)
    }
}

impl std::ops::Deref for SharedPage {
    type Target = Fields;

    #[inline]
    fn deref(&self) -> &Fields {
        // SAFETY: the mapping is page-aligned and starts as zeros, and both processes touch it only
        // through these atomics.
        unsafe { &*self.0.as_ptr().cast() }
    }
}
