//! What a context keeps of its window.

use std::cell::OnceCell;

use super::storage::{StandIn, rebind};
use crate::gl::{Driver, Size};
use crate::replay::window_system::drawable::SharedDrawable;

#[derive(Default)]
pub(in crate::replay) struct Window {
    pub(in crate::replay::window_system) draw: Option<SharedDrawable>,
    pub(in crate::replay::window_system) read: Option<SharedDrawable>,
    /// The recorded name of the framebuffer that is drawn to.
    pub(super) target: u32,
    pub(super) wanted: Option<Wanted>,
    /// Whether the program has ever set a viewport.
    pub(super) has_viewport: bool,
    pub(super) drew_blind: bool,
    /// Whether the context has done GPU work since its last swap.
    pub(super) is_in_frame: bool,
    /// One for each frame that the GPU may not have finished.
    pub(super) fences: Vec<u64>,
    pub(super) stand_in: Option<StandIn>,
    /// Whether a read has been sent to the resolved picture.
    pub(super) redirected: bool,
    pub(super) pbuffer_encodes: OnceCell<bool>,
    pub(super) backup: Option<Backup>,
}

impl Window {
    /// The live name of the trace's framebuffer 0.
    #[inline]
    pub fn framebuffer(&self) -> u32 {
        self.stand_in
            .as_ref()
            .map_or(0, |stand_in| stand_in.framebuffer)
    }

    pub(super) fn multisampled(&self) -> Option<&StandIn> {
        self.stand_in
            .as_ref()
            .filter(|stand_in| stand_in.color.storage.samples > 0)
    }

    /// Deleting a bound framebuffer binds the driver's framebuffer 0.
    pub fn reread_binding(&mut self, driver: &Driver) {
        if driver.draw_framebuffer() == 0 {
            self.target = 0;
        }
        rebind(driver, 0, self.framebuffer());
    }
}

/// A viewport that is larger than the window, and has not been drawn with.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    pub size: Size,
    /// Whether a framebuffer object has been bound since.
    pub doubtful: bool,
    pub scissor_set: bool,
}

/// A copy of the window.
#[derive(Clone, Copy)]
pub(super) struct Backup {
    pub drawable: u64,
    pub framebuffer: u32,
    pub size: Size,
}
