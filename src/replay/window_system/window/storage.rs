//! The GL objects that stand in for a window's buffers.

use crate::gl::{Attachment, Driver, Renderbuffer, WindowBuffers};

/// A context's framebuffer objects around a [`StandInStorage`].
pub(super) struct StandIn {
    pub framebuffer: u32,
    pub resolved: u32,
    pub color: Renderbuffer,
}

/// What a share group has in place of one drawable's buffers.
#[derive(Clone, Copy)]
pub(in crate::replay) struct StandInStorage {
    pub(super) drawn: Renderbuffers,
    pub(super) resolved: Renderbuffers,
}

/// Those of one window.
#[derive(Clone, Copy)]
pub(super) struct Renderbuffers {
    pub color: Renderbuffer,
    /// With the point that it is attached at.
    pub depth_stencil: Option<(Renderbuffer, u32)>,
}

impl Renderbuffers {
    pub fn new(driver: &Driver, color: Attachment, buffers: WindowBuffers) -> Self {
        let depth_stencil = buffers.depth_stencil().map(|(format, point)| {
            (
                driver.create_renderbuffer(Attachment { format, ..color }),
                point,
            )
        });
        Self {
            color: driver.create_renderbuffer(color),
            depth_stencil,
        }
    }

    pub fn attach(&self, driver: &Driver, framebuffer: u32) {
        driver.attach(framebuffer, glow::COLOR_ATTACHMENT0, &self.color);
        driver.attach(
            framebuffer,
            glow::DEPTH_STENCIL_ATTACHMENT,
            &Renderbuffer {
                name: 0,
                ..self.color
            },
        );
        if let Some((renderbuffer, point)) = &self.depth_stencil {
            driver.attach(framebuffer, *point, renderbuffer);
        }
    }
}

impl StandInStorage {
    pub(super) fn new(driver: &Driver, color: Attachment, buffers: WindowBuffers) -> Self {
        Self {
            drawn: Renderbuffers::new(driver, color, buffers),
            resolved: Renderbuffers::new(
                driver,
                Attachment {
                    samples: 0,
                    ..color
                },
                buffers,
            ),
        }
    }

    pub fn delete(&self, driver: &Driver) {
        for Renderbuffers {
            color,
            depth_stencil,
        } in [self.drawn, self.resolved]
        {
            driver.delete("glDeleteRenderbuffers", color.name);
            depth_stencil.inspect(|(renderbuffer, _)| {
                driver.delete("glDeleteRenderbuffers", renderbuffer.name)
            });
        }
    }
}

/// Binds `new` for reading and for drawing, wherever `old` is bound.
pub(super) fn rebind(driver: &Driver, old: u32, new: u32) {
    for (target, binding) in [
        (glow::DRAW_FRAMEBUFFER, glow::DRAW_FRAMEBUFFER_BINDING),
        (glow::READ_FRAMEBUFFER, glow::READ_FRAMEBUFFER_BINDING),
    ] {
        if old != new && driver.bound(binding) == old {
            driver.set("glBindFramebuffer", &[target, new]);
        }
    }
}
