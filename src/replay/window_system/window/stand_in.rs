//! The framebuffer object behind a multisampled or sRGB window, since drivers cannot be relied on
//! for such pbuffers, and behind one whose pbuffer has other buffers than it should.

use std::mem;

use super::storage::{StandIn, StandInStorage, rebind};
use crate::gl::{Attachment, Driver};
use crate::replay::Context;

pub(super) const ALL_BUFFERS: u32 =
    glow::COLOR_BUFFER_BIT | glow::DEPTH_BUFFER_BIT | glow::STENCIL_BUFFER_BIT;

impl Context {
    /// Mesa lets a desktop context turn sRGB encoding on for any pbuffer.
    fn pbuffer_encodes(&self) -> bool {
        let encodes = |driver: &Driver, buffer| {
            let about = [
                glow::READ_FRAMEBUFFER,
                buffer,
                glow::FRAMEBUFFER_ATTACHMENT_COLOR_ENCODING,
            ];
            driver.get::<u32>("glGetFramebufferAttachmentParameteriv", &about) == glow::SRGB
        };
        *self.window.pbuffer_encodes.get_or_init(|| {
            let any = |driver: &Driver| {
                [glow::BACK_LEFT, glow::FRONT_LEFT]
                    .iter()
                    .any(|each| encodes(driver, *each))
            };
            self.driver.capabilities.desktop((3, 0))
                && self.unchecked(|driver| {
                    driver.with_framebuffer(glow::READ_FRAMEBUFFER, 0, || any(driver))
                })
        })
    }

    pub(super) fn update_stand_in(&mut self) {
        let buffers = self.window_buffers();
        let needed = |color: &Attachment| {
            color.samples > 0
                || buffers != self.egl.buffers
                || (color.format == glow::SRGB8_ALPHA8 && !self.pbuffer_encodes())
        };
        let color = self
            .window_storage()
            .filter(|color| needed(color) && self.driver.capabilities.blits);
        let driver = &self.driver;
        let before = self.window.framebuffer();
        let Some((color, drawable)) = color.zip(self.window.draw.as_ref()) else {
            if let Some(stand_in) = self.window.stand_in.take() {
                driver.delete("glDeleteFramebuffers", stand_in.framebuffer);
                driver.delete("glDeleteFramebuffers", stand_in.resolved);
            }
            return;
        };
        let mut group = self.group.borrow_mut();
        let storage = group
            .stand_ins
            .entry(drawable.borrow().id)
            .or_insert_with(|| StandInStorage::new(driver, color, buffers));
        if storage.drawn.color.storage != color {
            mem::replace(storage, StandInStorage::new(driver, color, buffers)).delete(driver);
        }
        let attached = self
            .window
            .stand_in
            .as_ref()
            .map(|stand_in| (stand_in.color.name, stand_in.color.storage));
        if attached == Some((storage.drawn.color.name, color)) {
            return;
        }
        let stand_in = self.window.stand_in.get_or_insert_with(|| StandIn {
            framebuffer: driver.get("glGenFramebuffers", &[1]),
            resolved: driver.get("glGenFramebuffers", &[1]),
            color: storage.drawn.color,
        });
        stand_in.color = storage.drawn.color;
        storage.drawn.attach(driver, stand_in.framebuffer);
        storage.resolved.attach(driver, stand_in.resolved);
        driver.wipe(stand_in.framebuffer, 0.0, ALL_BUFFERS);
        rebind(driver, before, stand_in.framebuffer);
    }

    /// Follows `glEnable(GL_FRAMEBUFFER_SRGB)`. Until then a capable window is like any other.
    pub(in crate::replay) fn start_srgb(&mut self) {
        let Some(drawable) = self.window.draw.clone() else {
            return;
        };
        let capable = drawable.borrow().format.srgb;
        let size = drawable.borrow().size;
        if capable && !mem::replace(&mut drawable.borrow_mut().encodes_srgb, true) {
            self.update_stand_in();
            let stand_in = self.window.framebuffer();
            if stand_in != 0 {
                self.unchecked(|driver| {
                    driver.with_framebuffer(glow::READ_FRAMEBUFFER, 0, || {
                        driver.blit_to(stand_in, size, ALL_BUFFERS)
                    })
                });
            }
        }
    }

    /// The live name for one of the window's buffers, such as `GL_BACK`.
    pub(in crate::replay) fn window_buffer(&self, buffer: u32) -> u32 {
        match (buffer, self.window.stand_in.is_some()) {
            (glow::FRONT_LEFT..=glow::FRONT_AND_BACK | glow::COLOR, true) => {
                glow::COLOR_ATTACHMENT0
            }
            (glow::DEPTH, true) => glow::DEPTH_ATTACHMENT,
            (glow::STENCIL, true) => glow::STENCIL_ATTACHMENT,
            _ => buffer,
        }
    }

    /// Resolves a multisampled stand-in, and gives the framebuffer that holds the result.
    pub(super) fn resolve(&self, buffers: u32) -> Option<u32> {
        let stand_in = self.window.multisampled()?;
        self.driver
            .with_framebuffer(glow::READ_FRAMEBUFFER, stand_in.framebuffer, || {
                self.driver
                    .blit_to(stand_in.resolved, stand_in.color.storage.size, buffers);
            });
        Some(stand_in.resolved)
    }

    /// A multisampled window can be read directly, and a multisampled framebuffer object cannot.
    pub(in crate::replay) fn begin_window_read(&mut self) {
        if self.window.stand_in.is_some()
            && self.driver.bound(glow::READ_FRAMEBUFFER_BINDING) == self.window.framebuffer()
            && let Some(resolved) = self.resolve(ALL_BUFFERS)
        {
            self.driver
                .set("glBindFramebuffer", &[glow::READ_FRAMEBUFFER, resolved]);
            self.window.redirected = true;
        }
    }

    pub(in crate::replay) fn end_window_read(&mut self) {
        if mem::take(&mut self.window.redirected) {
            self.driver.set(
                "glBindFramebuffer",
                &[glow::READ_FRAMEBUFFER, self.window.framebuffer()],
            );
        }
    }
}
