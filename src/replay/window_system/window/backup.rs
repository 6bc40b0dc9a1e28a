//! A copy of a window, for a repeated frame that draws over what was there.

use super::state::Backup;
use super::storage::Renderbuffers;

use crate::gl::Size;
use crate::replay::Context;

impl Context {
    fn drawable_id(&self) -> Option<u64> {
        Some(self.window.draw.as_ref()?.borrow().id)
    }

    pub(in crate::replay) fn save_window(&mut self) {
        let color = self
            .window_storage()
            .filter(|_| self.driver.capabilities.blits);
        let Some((color, drawable)) = color.zip(self.drawable_id()) else {
            return;
        };
        let framebuffer = self.unchecked(|driver| {
            let framebuffer = driver.get("glGenFramebuffers", &[1]);
            Renderbuffers::new(driver, color, self.window_buffers()).attach(driver, framebuffer);
            framebuffer
        });
        self.copy_buffers(self.window.framebuffer(), framebuffer, color.size);
        self.window.backup = Some(Backup {
            drawable,
            framebuffer,
            size: color.size,
        });
    }

    pub(in crate::replay) fn restore_window(&mut self) {
        if let Some(backup) = self
            .window
            .backup
            .filter(|backup| Some(backup.drawable) == self.drawable_id())
        {
            self.copy_buffers(backup.framebuffer, self.window.framebuffer(), backup.size);
        }
    }

    fn copy_buffers(&self, from: u32, to: u32, size: Size) {
        // Each has a blit of its own, since one whose formats do not match copies nothing.
        for buffers in [
            glow::COLOR_BUFFER_BIT,
            glow::DEPTH_BUFFER_BIT | glow::STENCIL_BUFFER_BIT,
        ] {
            self.unchecked(|driver| {
                let blit = || {
                    driver.without(&[glow::FRAMEBUFFER_SRGB], || {
                        driver.blit_to(to, size, buffers)
                    })
                };
                driver.with_framebuffer(glow::READ_FRAMEBUFFER, from, blit);
            });
        }
    }
}
