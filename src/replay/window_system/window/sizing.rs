//! A trace does not record a window's size, so it grows to hold the viewports that are drawn with,
//! and shrinks where the program is told a smaller size.
//!
//! A viewport counts only once it is used: programs often set one just before binding the
//! framebuffer object that it is meant for.

use std::mem;

use super::state::Wanted;
use crate::gl::Size;
use crate::replay::window_system::drawable::{MAX_SIDE, SharedDrawable, Sizing};
use crate::replay::{Context, Operation};

impl Context {
    pub(in crate::replay) fn viewport_set(&mut self, size: Size, by_tracer: bool) {
        self.window.has_viewport = true;
        self.settle(false);
        self.window.wanted = None;
        let Some(drawable) = self.window.draw.as_ref().map(|drawable| drawable.borrow()) else {
            return;
        };
        let unknown = drawable.sizing == Sizing::Unknown;
        if unknown || (self.window.target == 0 && drawable.size.union(size) != drawable.size) {
            self.window.wanted = Some(Wanted {
                size,
                doubtful: self.window.target != 0,
                scissor_set: false,
            });
        }
        drop(drawable);
        if by_tracer {
            self.settle(true);
        }
    }

    pub(in crate::replay) fn scissor_set(&mut self, size: Size) {
        self.window_size_told(size);
        let unknown = self
            .window
            .draw
            .as_ref()
            .is_some_and(|drawable| drawable.borrow().sizing == Sizing::Unknown);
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
        self.window.is_in_frame |= operation != Operation::Upload;
        if self.window.wanted.is_some() && self.list.is_none() && operation != Operation::Upload {
            self.settle(operation == Operation::Draw);
        }
    }

    /// Grows the window to the wanted size, if the window is the target. It takes a draw to be
    /// `sure` of a viewport that a framebuffer object may have been meant by.
    pub(super) fn settle(&mut self, sure: bool) {
        if self.window.target == 0
            && let Some(wanted) = self
                .window
                .wanted
                .take_if(|wanted| sure || !wanted.doubtful)
        {
            self.grow_window(wanted.size, !wanted.scissor_set);
        }
    }

    pub(in crate::replay) fn grow_window(&mut self, least: Size, reset_scissor: bool) {
        let Some(shared) = self.window.draw.clone() else {
            return;
        };
        let mut drawable = shared.borrow_mut();
        if drawable.sizing == Sizing::Fixed
            || least.area() == 0
            || least.width.max(least.height) > MAX_SIDE
        {
            return;
        }
        drawable.sizing = Sizing::Growing;
        let size = drawable.size.union(least);
        drop(drawable);
        if self.resize_window(&shared, size) {
            if reset_scissor {
                self.driver
                    .scissor(0, 0, size.width as i32, size.height as i32);
            }
            if !self.window.has_viewport {
                self.driver
                    .viewport(0, 0, size.width as i32, size.height as i32);
            }
        }
    }

    /// Says whether it has changed.
    fn resize_window(&mut self, shared: &SharedDrawable, size: Size) -> bool {
        let mut drawable = shared.borrow_mut();
        if size == drawable.size {
            return false;
        }
        let Ok(pbuffer) = self.process.display.create_pbuffer(size, self.egl.buffers) else {
            return false;
        };
        let _replaced = mem::replace(&mut drawable.pbuffer, pbuffer);
        drawable.size = size;
        drawable.uninitialised = true;
        drop(drawable);
        // A failure leaves the old pbuffer current, and the next switch of contexts reports it.
        let _ = self.make_current();
        true
    }

    /// Shrinks the window to the size that the program has been told, unless that would lose a
    /// frame's work.
    pub(in crate::replay) fn shrink_window(&mut self) {
        let Some(shared) = self
            .window
            .draw
            .clone()
            .filter(|_| !self.window.is_in_frame && self.list.is_none())
        else {
            return;
        };
        let next_size = shared.borrow_mut().next_size.take();
        if let Some(size) = next_size {
            self.resize_window(&shared, size);
        }
    }

    /// Takes a size that the window has at least, if no viewport has shown one.
    pub(in crate::replay) fn window_size_told(&mut self, size: Size) {
        if !self.window.has_viewport && self.window.target == 0 {
            self.grow_window(size, false);
        }
    }
}
