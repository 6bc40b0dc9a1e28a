//! A recorded window, pixmap or pbuffer.

use std::cell::RefCell;
use std::rc::Rc;

use super::formats::Format;
use crate::gl::{self, Display, Pbuffer, Size};

/// A window's size until the trace shows one.
const FIRST_SIZE: Size = Size {
    width: 32,
    height: 32,
};
/// A larger viewport is a test of the driver's limits, and no window's size.
pub(super) const MAX_SIDE: u32 = 16_384;

pub(super) type SharedDrawable = Rc<RefCell<Drawable>>;

pub(super) struct Drawable {
    /// Never used again for another, as recorded handles are.
    pub id: u64,
    pub pbuffer: Pbuffer,
    pub size: Size,
    pub sizing: Sizing,
    pub format: Format,
    /// Whether the program has started to make use of an sRGB format.
    pub encodes_srgb: bool,
    /// A new pbuffer holds whatever its memory did, and pictures must not depend on that.
    pub uninitialised: bool,
    /// Whether a swap leaves its depth and stencil undefined, as it does those of an EGL window.
    pub swap_discards: bool,

    /// The smaller size that the program has been told of within this frame.
    pub next_size: Option<Size>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Sizing {
    /// Nothing has shown its size yet.
    Unknown,
    Growing,
    Fixed,
}

impl Drawable {
    pub fn new(
        display: &Display,
        id: u64,
        format: Format,
        size: Option<Size>,
    ) -> Result<SharedDrawable, gl::Error> {
        let sizing = if size.is_some() {
            Sizing::Fixed
        } else {
            Sizing::Unknown
        };
        let size = size.unwrap_or(FIRST_SIZE);
        let pbuffer = display.create_pbuffer(size, format.buffers)?;
        Ok(Rc::new(RefCell::new(Self {
            id,
            pbuffer,
            size,
            sizing,
            format,
            encodes_srgb: false,
            uninitialised: true,
            swap_discards: false,
            next_size: None,
        })))
    }
}
