//! A trace's drawables by their handles, and what it has been told of their sizes.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::NAMELESS;
use super::drawable::{Drawable, SharedDrawable, Sizing};
use super::formats::Format;
use crate::gl::{self, Display, Size};
use crate::replay::Context;

#[derive(Default)]
pub(super) struct Drawables {
    by_handle: FxHashMap<u64, SharedDrawable>,
    told_sizes: FxHashMap<u64, Size>,
    latest_id: u64,
}

impl Drawables {
    pub fn add(
        &mut self,
        handle: u64,
        display: &Display,
        format: Format,
        size: Option<Size>,
    ) -> Result<SharedDrawable, gl::Error> {
        self.latest_id += 1;
        let drawable = Drawable::new(display, self.latest_id, format, size)?;
        self.by_handle.insert(handle, Rc::clone(&drawable));
        Ok(drawable)
    }

    pub fn get(&self, handle: u64) -> Option<&SharedDrawable> {
        self.by_handle.get(&handle)
    }

    /// Takes a new handle for that of the drawable whose creation had no result.
    pub fn name_nameless(&mut self, handle: u64) {
        if !self.by_handle.contains_key(&handle)
            && let Some(drawable) = self.by_handle.remove(&NAMELESS)
        {
            self.by_handle.insert(handle, drawable);
        }
    }

    /// It lives on while it is current.
    pub fn destroy(&mut self, handle: u64, current: Option<&Context>) {
        self.told_sizes.remove(&handle);
        if let Some(drawable) = self.by_handle.remove(&handle)
            && Rc::strong_count(&drawable) == 1
            && let Some(context) = current
            && let Some(storage) = context
                .group
                .borrow_mut()
                .stand_ins
                .remove(&drawable.borrow().id)
        {
            storage.delete(&context.driver);
        }
    }

    /// Follows the answer to a query for a drawable's width or height, which `side` picks.
    pub fn side_told(&mut self, handle: u64, side: fn(&mut Size) -> &mut u32, length: u32) {
        let told = side(self.told_sizes.entry(handle).or_default());
        // A size that is told again says nothing new, and a larger viewport may have grown the
        // window since.
        let is_new = std::mem::replace(told, length) != length && length > 0;
        if let Some(drawable) = self.get(handle).filter(|_| is_new) {
            let mut drawable = drawable.borrow_mut();
            let mut size = drawable.next_size.unwrap_or(drawable.size);
            if drawable.sizing == Sizing::Growing && length < *side(&mut size) {
                *side(&mut size) = length;
                drawable.next_size = Some(size);
            }
        }
    }

    pub fn apply_told_size(&self, handle: u64, context: &mut Context) {
        if let Some(size) = self.told_sizes.get(&handle)
            && let Some((told, drawn_to)) = self.get(handle).zip(context.window.draw.as_ref())
            && Rc::ptr_eq(told, drawn_to)
        {
            context.shrink_window();
            context.window_size_told(*size);
        }
    }
}
