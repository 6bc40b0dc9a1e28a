//! Framebuffer 0 as one context sees it: what stands behind it, and how large that is.
//!
//! It is the drawable's pbuffer where that can serve. A multisampled or sRGB window gets a stand-in
//! framebuffer object, since drivers cannot be relied on for such pbuffers.
//!
//! A trace does not record a window's size, so it grows to hold the viewports that are drawn with.
//! A viewport counts only once it is used: programs often set one just before binding the
//! framebuffer object that it is meant for.

use std::cell::OnceCell;
use std::mem;

use super::drawable::{MAX_SIDE, SharedDrawable, Sizing};
use crate::gl::{self, Attachment, Buffer, Driver, Picture, Renderbuffer, Size};
use crate::replay::{Context, Observer, Operation};

const ALL_BUFFERS: u32 = glow::COLOR_BUFFER_BIT | glow::DEPTH_BUFFER_BIT | glow::STENCIL_BUFFER_BIT;

#[derive(Default)]
pub(in crate::replay) struct Window {
    pub(super) draw: Option<SharedDrawable>,
    pub(super) read: Option<SharedDrawable>,
    /// The recorded name of the framebuffer that is drawn to.
    target: u32,
    wanted: Option<Wanted>,
    /// Whether the program has ever set a viewport.
    has_viewport: bool,
    drew_blind: bool,
    /// One for each frame that the GPU may not have finished.
    fences: Vec<u64>,
    stand_in: Option<StandIn>,
    /// Whether a read has been sent to the resolved picture.
    redirected: bool,
    pbuffer_encodes: OnceCell<bool>,
}

/// A viewport that is larger than the window, and has not been drawn with.
#[derive(Clone, Copy)]
struct Wanted {
    size: Size,
    /// Whether a framebuffer object has been bound since.
    doubtful: bool,
    scissor_set: bool,
}

/// A context's framebuffer objects around a [`StandInStorage`].
struct StandIn {
    framebuffer: u32,
    resolved: u32,
    color: Renderbuffer,
}

/// What a share group has in place of one drawable's buffers.
#[derive(Clone, Copy)]
pub(in crate::replay) struct StandInStorage {
    color: Renderbuffer,
    depth_stencil: Renderbuffer,
    resolved: [Renderbuffer; 2],
}

impl StandInStorage {
    fn new(driver: &Driver, color: Attachment) -> Self {
        let depth_stencil = Attachment { format: glow::DEPTH24_STENCIL8, ..color };
        Self {
            color: driver.create_renderbuffer(color),
            depth_stencil: driver.create_renderbuffer(depth_stencil),
            resolved: [color, depth_stencil]
                .map(|storage| driver.create_renderbuffer(Attachment { samples: 0, ..storage })),
        }
    }

    pub(super) fn delete(&self, driver: &Driver) {
        for renderbuffer in [self.color, self.depth_stencil, self.resolved[0], self.resolved[1]] {
            driver.delete("glDeleteRenderbuffers", renderbuffer.name);
        }
    }
}

impl Window {
    /// The live name of the trace's framebuffer 0.
    #[inline]
    pub fn framebuffer(&self) -> u32 {
        self.stand_in.as_ref().map_or(0, |stand_in| stand_in.framebuffer)
    }

    fn multisampled(&self) -> Option<&StandIn> {
        self.stand_in.as_ref().filter(|stand_in| stand_in.color.storage.samples > 0)
    }

    /// Deleting a bound framebuffer binds the driver's framebuffer 0.
    pub fn reread_binding(&mut self, driver: &Driver) {
        if driver.draw_framebuffer() == 0 {
            self.target = 0;
        }
        rebind(driver, 0, self.framebuffer());
    }
}

/// Binds `new` for reading and for drawing, wherever `old` is bound.
fn rebind(driver: &Driver, old: u32, new: u32) {
    for (target, binding) in [
        (glow::DRAW_FRAMEBUFFER, glow::DRAW_FRAMEBUFFER_BINDING),
        (glow::READ_FRAMEBUFFER, glow::READ_FRAMEBUFFER_BINDING),
    ] {
        if old != new && driver.bound(binding) == old {
            driver.set("glBindFramebuffer", &[target, new]);
        }
    }
}

impl Context {
    /// The recorded name of the framebuffer that is drawn to.
    #[inline]
    pub fn render_target(&self) -> u32 {
        self.window.target
    }

    /// The colour buffer of the window, if the context has one.
    pub(crate) fn window_storage(&self) -> Option<Attachment> {
        let drawable = self.window.draw.as_ref()?.borrow();
        Some(Attachment {
            size: drawable.size,
            format: if drawable.encodes_srgb { glow::SRGB8_ALPHA8 } else { glow::RGBA8 },
            samples: drawable.format.samples,
        })
    }

    /// Makes it current with its drawables as they are now.
    pub(super) fn make_current(&mut self) -> Result<(), gl::Error> {
        match self.window.draw.as_ref().zip(self.window.read.as_ref()) {
            Some((draw, read)) => self.egl.make_current(Some((&draw.borrow().pbuffer, &read.borrow().pbuffer)))?,
            None => self.egl.make_current(None)?,
        }
        if let Some(drawable) = self.window.draw.as_ref().filter(|_| self.list.is_none())
            && mem::take(&mut drawable.borrow_mut().uninitialised)
        {
            self.unchecked(|driver| {
                driver.clear_to_black(0);
                driver.validate_state();
            });
        }
        self.update_stand_in();
        self.encode_as_es();
        Ok(())
    }

    /// Mesa lets a desktop context turn sRGB encoding on for any pbuffer.
    fn pbuffer_encodes(&self) -> bool {
        let encodes = |driver: &Driver, buffer| {
            let about = [glow::READ_FRAMEBUFFER, buffer, glow::FRAMEBUFFER_ATTACHMENT_COLOR_ENCODING];
            driver.get::<u32>("glGetFramebufferAttachmentParameteriv", &about) == glow::SRGB
        };
        *self.window.pbuffer_encodes.get_or_init(|| {
            let any = |driver: &Driver| [glow::BACK_LEFT, glow::FRONT_LEFT].iter().any(|each| encodes(driver, *each));
            self.driver.capabilities.desktop((3, 0))
                && self.unchecked(|driver| driver.with_framebuffer(glow::READ_FRAMEBUFFER, 0, || any(driver)))
        })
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
            let linear =
                self.window.target == 0 && self.window_storage().is_none_or(|color| color.format == glow::RGBA8);
            if linear {
                self.driver.disable(glow::FRAMEBUFFER_SRGB)
            } else {
                self.driver.enable(glow::FRAMEBUFFER_SRGB)
            }
        }
    }

    fn update_stand_in(&mut self) {
        let needed = |color: &Attachment| color.samples > 0 || (color.format != glow::RGBA8 && !self.pbuffer_encodes());
        let color = self.window_storage().filter(|color| needed(color) && self.driver.capabilities.blits);
        let (driver, before) = (&self.driver, self.window.framebuffer());
        let Some((color, drawable)) = color.zip(self.window.draw.as_ref()) else {
            if let Some(stand_in) = self.window.stand_in.take() {
                driver.delete("glDeleteFramebuffers", stand_in.framebuffer);
                driver.delete("glDeleteFramebuffers", stand_in.resolved);
            }
            return;
        };
        let mut group = self.group.borrow_mut();
        let storage = group.stand_ins.entry(drawable.borrow().id).or_insert_with(|| StandInStorage::new(driver, color));
        if storage.color.storage != color {
            mem::replace(storage, StandInStorage::new(driver, color)).delete(driver);
        }
        let attached = self.window.stand_in.as_ref().map(|stand_in| (stand_in.color.name, stand_in.color.storage));
        if attached == Some((storage.color.name, color)) {
            return;
        }
        let stand_in = self.window.stand_in.get_or_insert_with(|| StandIn {
            framebuffer: driver.get("glGenFramebuffers", &[1]),
            resolved: driver.get("glGenFramebuffers", &[1]),
            color: storage.color,
        });
        stand_in.color = storage.color;
        driver.attach(stand_in.framebuffer, glow::COLOR_ATTACHMENT0, &storage.color);
        driver.attach(stand_in.framebuffer, glow::DEPTH_STENCIL_ATTACHMENT, &storage.depth_stencil);
        driver.attach(stand_in.resolved, glow::COLOR_ATTACHMENT0, &storage.resolved[0]);
        driver.attach(stand_in.resolved, glow::DEPTH_STENCIL_ATTACHMENT, &storage.resolved[1]);
        driver.clear_to_black(stand_in.framebuffer);
        rebind(driver, before, stand_in.framebuffer);
    }

    /// Follows `glEnable(GL_FRAMEBUFFER_SRGB)`. Until then a capable window is like any other.
    pub(in crate::replay) fn start_srgb(&mut self) {
        let Some(drawable) = self.window.draw.clone() else { return };
        let (capable, size) = (drawable.borrow().format.srgb, drawable.borrow().size);
        if capable && !mem::replace(&mut drawable.borrow_mut().encodes_srgb, true) {
            self.update_stand_in();
            let stand_in = self.window.framebuffer();
            if stand_in != 0 {
                self.unchecked(|driver| {
                    driver.with_framebuffer(glow::READ_FRAMEBUFFER, 0, || driver.blit_to(stand_in, size, ALL_BUFFERS))
                });
            }
        }
    }

    /// The live name for one of the window's buffers, such as `GL_BACK`.
    pub(in crate::replay) fn window_buffer(&self, buffer: u32) -> u32 {
        match (buffer, self.window.stand_in.is_some()) {
            (glow::FRONT_LEFT..=glow::FRONT_AND_BACK | glow::COLOR, true) => glow::COLOR_ATTACHMENT0,
            (glow::DEPTH, true) => glow::DEPTH_ATTACHMENT,
            (glow::STENCIL, true) => glow::STENCIL_ATTACHMENT,
            _ => buffer,
        }
    }

    pub(in crate::replay) fn viewport_set(&mut self, size: Size, by_tracer: bool) {
        self.window.has_viewport = true;
        self.settle(false);
        self.window.wanted = None;
        let Some(drawable) = self.window.draw.as_ref().map(|drawable| drawable.borrow()) else { return };
        let unknown = drawable.sizing == Sizing::Unknown;
        if unknown || (self.window.target == 0 && drawable.size.union(size) != drawable.size) {
            self.window.wanted = Some(Wanted { size, doubtful: self.window.target != 0, scissor_set: false });
        }
        drop(drawable);
        if by_tracer {
            self.settle(true);
        }
    }

    pub(in crate::replay) fn scissor_set(&mut self, size: Size) {
        self.window_size_told(size);
        let unknown = self.window.draw.as_ref().is_some_and(|drawable| drawable.borrow().sizing == Sizing::Unknown);
        if let Some(wanted) = &mut self.window.wanted {
            wanted.scissor_set = true;
            // This pair is the tracer's, in a trace too old to say so.
            if unknown && wanted.size == size {
                self.settle(false);
            }
        }
    }

    /// Whether a draw goes to a window of unknown size, for the first time.
    #[inline]
    pub(in crate::replay) fn draws_blind(&mut self) -> bool {
        let window = &mut self.window;
        let unknown = |drawable: &SharedDrawable| drawable.borrow().sizing == Sizing::Unknown;
        !window.has_viewport
            && window.target == 0
            && window.draw.as_ref().is_some_and(unknown)
            && !mem::replace(&mut window.drew_blind, true)
    }

    /// Gives the window its size before GPU work.
    #[inline]
    pub(in crate::replay) fn prepare_window(&mut self, operation: Operation) {
        if self.window.wanted.is_some() && self.list.is_none() && operation != Operation::Upload {
            self.settle(operation == Operation::Draw);
        }
    }

    /// Grows the window to the wanted size, if the window is the target. It takes a draw to be
    /// `sure` of a viewport that a framebuffer object may have been meant by.
    fn settle(&mut self, sure: bool) {
        if self.window.target == 0
            && let Some(wanted) = self.window.wanted.take_if(|wanted| sure || !wanted.doubtful)
        {
            self.grow_window(wanted.size, !wanted.scissor_set);
        }
    }

    pub(in crate::replay) fn grow_window(&mut self, least: Size, reset_scissor: bool) {
        let Some(shared) = self.window.draw.clone() else { return };
        let mut drawable = shared.borrow_mut();
        if drawable.sizing == Sizing::Fixed || least.area() == 0 || least.width.max(least.height) > MAX_SIDE {
            return;
        }
        drawable.sizing = Sizing::Growing;
        let size = drawable.size.union(least);
        if size == drawable.size {
            return;
        }
        let Ok(pbuffer) = self.process.display.create_pbuffer(size) else { return };
        let _outgrown = mem::replace(&mut drawable.pbuffer, pbuffer);
        (drawable.size, drawable.uninitialised) = (size, true);
        drop(drawable);
        // A failure leaves the old pbuffer current, and the next switch of contexts reports it.
        let _ = self.make_current();
        if reset_scissor {
            self.driver.scissor(0, 0, size.width as i32, size.height as i32);
        }
        if !self.window.has_viewport {
            self.driver.viewport(0, 0, size.width as i32, size.height as i32);
        }
    }

    /// Takes a size that the window has at least, if no viewport has shown one.
    pub(in crate::replay) fn window_size_told(&mut self, size: Size) {
        if !self.window.has_viewport && self.window.target == 0 {
            self.grow_window(size, false);
        }
    }

    /// Resolves a multisampled stand-in, and gives the framebuffer that holds the result.
    fn resolve(&self, buffers: u32) -> Option<u32> {
        let stand_in = self.window.multisampled()?;
        self.driver.with_framebuffer(glow::READ_FRAMEBUFFER, stand_in.framebuffer, || {
            self.driver.blit_to(stand_in.resolved, stand_in.color.storage.size, buffers);
        });
        Some(stand_in.resolved)
    }

    /// A multisampled window can be read directly, and a multisampled framebuffer object cannot.
    pub(in crate::replay) fn begin_window_read(&mut self) {
        if self.window.stand_in.is_some()
            && self.driver.bound(glow::READ_FRAMEBUFFER_BINDING) == self.window.framebuffer()
            && let Some(resolved) = self.resolve(ALL_BUFFERS)
        {
            self.driver.set("glBindFramebuffer", &[glow::READ_FRAMEBUFFER, resolved]);
            self.window.redirected = true;
        }
    }

    pub(in crate::replay) fn end_window_read(&mut self) {
        if mem::take(&mut self.window.redirected) {
            self.driver.set("glBindFramebuffer", &[glow::READ_FRAMEBUFFER, self.window.framebuffer()]);
        }
    }

    /// Does what a swap does to a real window. Swapping a pbuffer does nothing at all.
    pub(in crate::replay) fn present(&mut self, observer: &mut impl Observer) {
        if self.list.is_none() {
            self.settle(false);
            if self.window.multisampled().is_some() {
                observer.start_resolve(self);
                self.unchecked(|_| self.resolve(glow::COLOR_BUFFER_BIT));
                observer.stop(self);
            }
        }
        self.driver.flush();
    }

    /// Lets the GPU fall no further behind than a swap chain would, which also bounds the driver's memory.
    pub(in crate::replay) fn throttle(&mut self) {
        const FRAMES_AHEAD: usize = 2;
        let fences = &mut self.window.fences;
        fences
            .extend(self.driver.set("glFenceSync", &[glow::SYNC_GPU_COMMANDS_COMPLETE, 0]).filter(|fence| *fence != 0));
        if fences.len() > FRAMES_AHEAD {
            let oldest = fences.remove(0);
            self.driver.wait_for_sync(oldest);
            self.driver.delete_sync(oldest);
        }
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
        let window = self.window_storage().map(|color| color.size);
        let picture = self.unchecked(|driver| driver.read_buffer_of_target(buffer, window))?;
        Some(Picture { opaque: self.window.target == 0 && !self.recorded_es, ..picture })
    }

    /// The window's picture, whatever is bound.
    pub fn window_picture(&mut self) -> Option<Picture> {
        if self.window.target == 0 {
            return self.picture();
        }
        let picture = self
            .driver
            .with_framebuffer(self.driver.draw_target(), self.window.framebuffer(), || self.peek(Buffer::Color(0)))?;
        Some(Picture { opaque: !self.recorded_es, ..picture })
    }
}
