//! Framebuffer 0 as one context sees it: the drawable's pbuffer where that can serve, and else a
//! stand-in.

mod backup;
mod sizing;
mod stand_in;
mod state;
mod storage;

use std::mem;

use stand_in::ALL_BUFFERS;
pub(in crate::replay) use state::Window;
pub(in crate::replay) use storage::StandInStorage;

use crate::gl::{self, Attachment, Buffer, Picture, WindowBuffers};
use crate::replay::{Context, Observer};

impl Context {
    /// The recorded name of the framebuffer that is drawn to.
    #[inline]
    pub fn render_target(&self) -> u32 {
        self.window.target
    }

    /// The colour buffer of the window, if the context has one.
    pub(crate) fn window_storage(&self) -> Option<Attachment> {
        let drawable = self.window.draw.as_ref()?.borrow();
        let linear = if drawable.format.buffers.alpha {
            glow::RGBA8
        } else {
            glow::RGB8
        };
        Some(Attachment {
            size: drawable.size,
            format: if drawable.encodes_srgb {
                glow::SRGB8_ALPHA8
            } else {
                linear
            },
            samples: drawable
                .format
                .samples
                .min(self.driver.capabilities.limits.samples),
        })
    }

    pub(crate) fn window_buffers(&self) -> WindowBuffers {
        self.window
            .draw
            .as_ref()
            .map(|drawable| drawable.borrow().format.buffers)
            .unwrap_or_default()
    }

    /// The samples that the recording's window had, and the fewer that this one has.
    pub(super) fn lowered_window_samples(&self) -> Option<(u32, u32)> {
        let recorded = self.window.draw.as_ref()?.borrow().format.samples;
        Some((recorded, self.window_storage()?.samples)).filter(|(recorded, live)| live < recorded)
    }

    /// Makes it current with its drawables as they are now.
    pub(super) fn make_current(&mut self) -> Result<(), gl::Error> {
        // A context without a config may meet any drawable, and ours all have one.
        for drawable in self.window.draw.iter().chain(&self.window.read) {
            let mut drawable = drawable.borrow_mut();
            if drawable.pbuffer.buffers != self.egl.buffers {
                drawable.pbuffer = self
                    .process
                    .display
                    .create_pbuffer(drawable.size, self.egl.buffers)?;
                drawable.uninitialised = true;
            }
        }
        self.realigned.mark_stale();
        match self.window.draw.as_ref().zip(self.window.read.as_ref()) {
            Some((draw, read)) => self
                .egl
                .make_current(Some((&draw.borrow().pbuffer, &read.borrow().pbuffer)))?,
            None => self.egl.make_current(None)?,
        }
        if let Some(drawable) = self.window.draw.as_ref().filter(|_| self.list.is_none())
            && mem::take(&mut drawable.borrow_mut().uninitialised)
        {
            self.unchecked(|driver| {
                driver.wipe(0, 0.0, ALL_BUFFERS);
                driver.validate_state();
            });
        }
        self.update_stand_in();
        self.encode_as_es();
        Ok(())
    }

    /// Follows `glBindFramebuffer` for drawing.
    pub(in crate::replay) fn bind_target(&mut self, recorded: u32) {
        self.window.target = recorded;
        if let Some(wanted) = &mut self.window.wanted {
            wanted.doubtful |= recorded != 0;
        }
        self.encode_as_es();
    }

    /// GLES encodes for every sRGB target without being asked, and a linear window is never one.
    fn encode_as_es(&self) {
        if self.recorded_es && self.driver.capabilities.desktop((3, 0)) {
            let linear = self.window.target == 0
                && self
                    .window_storage()
                    .is_none_or(|color| color.format != glow::SRGB8_ALPHA8);
            if linear {
                self.driver.disable(glow::FRAMEBUFFER_SRGB)
            } else {
                self.driver.enable(glow::FRAMEBUFFER_SRGB)
            }
        }
    }

    /// Does what a swap does to a real window. Swapping a pbuffer does nothing at all.
    pub(in crate::replay) fn present(&mut self, observer: &mut impl Observer, swaps: bool) {
        if self.list.is_none() {
            self.settle(false);
            if self.window.multisampled().is_some() {
                observer.start_resolve(self);
                self.unchecked(|_| self.resolve(glow::COLOR_BUFFER_BIT));
                observer.stop(self);
            }
            if swaps && self.swap_discards() && self.driver.capabilities.framebuffers {
                self.unchecked(|driver| {
                    driver.discard_depth_and_stencil(self.window.framebuffer())
                });
            }
        }
        self.window.is_in_frame &= !swaps;
        self.driver.flush();
    }

    fn swap_discards(&self) -> bool {
        self.window
            .draw
            .as_ref()
            .is_some_and(|drawable| drawable.borrow().swap_discards)
    }

    /// Lets the GPU fall no further behind than a swap chain would, which also bounds the driver's
    /// memory.
    pub(in crate::replay) fn throttle(&mut self) {
        const FRAMES_AHEAD: usize = 2;
        let fences = &mut self.window.fences;
        fences.extend(
            self.driver
                .set("glFenceSync", &[glow::SYNC_GPU_COMMANDS_COMPLETE, 0])
                .filter(|fence| *fence != 0),
        );
        if fences.len() > FRAMES_AHEAD {
            let oldest = fences.remove(0);
            self.driver.wait_for_sync(oldest);
            self.driver.delete_sync(oldest);
        }
    }

    /// Fills the window's colour, alpha included, with one level.
    pub(crate) fn fill_window(&self, level: f32) {
        self.unchecked(|driver| {
            driver.wipe(self.window.framebuffer(), level, glow::COLOR_BUFFER_BIT)
        });
    }

    /// The picture in the first buffer that is drawn to.
    pub fn picture(&mut self) -> Option<Picture> {
        self.picture_of(Buffer::Color(0))
    }

    pub fn picture_of(&mut self, buffer: Buffer) -> Option<Picture> {
        self.settle(false);
        self.peek(buffer)
    }

    /// As [`Self::picture_of`], for a window that has its size already.
    pub fn peek(&self, buffer: Buffer) -> Option<Picture> {
        let is_discarded =
            self.window.target == 0 && !self.window.is_in_frame && self.swap_discards();
        if is_discarded && !matches!(buffer, Buffer::Color(_)) {
            return None;
        }
        let window = self.window_storage().map(|color| color.size);
        let picture = self.unchecked(|driver| driver.read_buffer_of_target(buffer, window))?;
        Some(Picture {
            opaque: self.window.target == 0 && !self.recorded_es,
            ..picture
        })
    }

    /// The window's picture, whatever is bound.
    pub fn window_picture(&mut self) -> Option<Picture> {
        if self.window.target == 0 {
            return self.picture();
        }
        let picture = self.driver.with_framebuffer(
            self.driver.draw_target(),
            self.window.framebuffer(),
            || self.peek(Buffer::Color(0)),
        )?;
        Some(Picture {
            opaque: !self.recorded_es,
            ..picture
        })
    }
}
