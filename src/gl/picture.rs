//! Reads back what has been drawn, leaving the program's state as it was.

use glow::{HasContext, PixelPackData};
use serde::{Deserialize, Serialize};

use super::{Attachment, Driver, Profile, Size, Transfer};

/// The largest picture that is read: 1 GiB.
const MAX_PIXELS: u64 = 1 << 28;

/// Eight bits to a channel, rows from the top.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Picture {
    pub size: Size,
    #[serde(with = "serde_bytes")]
    pub rgba: Vec<u8>,
    /// Whether it is a desktop window's, whose alpha glretrace leaves out of checksums.
    pub opaque: bool,
}

impl Driver {
    /// The draw buffer of the draw framebuffer. `window` is the size of framebuffer 0, if there is
    /// one. This may raise GL errors.
    pub fn read_draw_buffer(&self, window: Option<Size>) -> Option<Picture> {
        let framebuffer = self.draw_framebuffer();
        let opaque = framebuffer == 0 && !self.capabilities.is_es();
        if framebuffer == 0 {
            let size = window?;
            let rgba = self.with_source(0, None, || self.read_rgba(size))?;
            return Some(Picture { size, rgba, opaque });
        }
        let point = match self.capabilities.blits {
            true => self.bound(glow::DRAW_BUFFER0),
            false => glow::COLOR_ATTACHMENT0,
        };
        let storage = self.attachment(Some(point).filter(|point| *point != glow::NONE)?)?;
        let size = storage.size;
        let rgba = self.with_source(framebuffer, Some(point), || match storage.samples {
            0 => self.read_rgba(size),
            _ => self.read_resolved(storage),
        })?;
        Some(Picture { size, rgba, opaque })
    }

    /// Whether calls that set state would go into a display list.
    fn defines_list(&self) -> bool {
        const LIST_INDEX: u32 = 0x0b33;
        self.capabilities.profile == Profile::Compatibility && self.bound(LIST_INDEX) != 0
    }

    fn with_source<T>(&self, framebuffer: u32, point: Option<u32>, body: impl FnOnce() -> T) -> T {
        if !self.capabilities.blits || self.defines_list() {
            return body();
        }
        self.with_framebuffer(glow::READ_FRAMEBUFFER, framebuffer, || {
            let before = self.bound(glow::READ_BUFFER);
            let window_buffer = if self.capabilities.is_es() { glow::BACK } else { self.bound(glow::DRAW_BUFFER) };
            self.set("glReadBuffer", &[point.unwrap_or(window_buffer)]);
            let result = body();
            self.set("glReadBuffer", &[before]);
            result
        })
    }

    fn read_resolved(&self, storage: Attachment) -> Option<Vec<u8>> {
        let resolved = self.create_renderbuffer(Attachment { samples: 0, ..storage });
        let framebuffer = self.get("glGenFramebuffers", &[1]);
        self.attach(framebuffer, glow::COLOR_ATTACHMENT0, &resolved);
        self.blit_to(framebuffer, storage.size, glow::COLOR_BUFFER_BIT);
        let rgba = self.with_framebuffer(glow::READ_FRAMEBUFFER, framebuffer, || self.read_rgba(storage.size));
        self.delete("glDeleteFramebuffers", framebuffer);
        self.delete("glDeleteRenderbuffers", resolved.name);
        rgba
    }

    fn read_rgba(&self, size: Size) -> Option<Vec<u8>> {
        if !(1..=MAX_PIXELS).contains(&size.area()) {
            return None;
        }
        let mut rgba = vec![0; size.area() as usize * 4];
        while self.next_error() != glow::NO_ERROR {}
        self.with_plain_packing(|| {
            let (width, height) = (size.width as i32, size.height as i32);
            let data = PixelPackData::Slice(Some(&mut rgba));
            // SAFETY: with plain packing, this is the size of the image.
            unsafe { self.glow.read_pixels(0, 0, width, height, glow::RGBA, glow::UNSIGNED_BYTE, data) };
            self.next_error() == glow::NO_ERROR
        })
        .then(|| rgba.rchunks_exact(size.width as usize * 4).collect::<Vec<_>>().concat())
    }

    /// Runs `body` with the pixel-store and pixel-transfer state at its defaults.
    fn with_plain_packing<T>(&self, body: impl FnOnce() -> T) -> T {
        const PIXEL_MODE_BIT: u32 = 0x20;
        const MAP_COLOR: u32 = 0x0d10;
        const SCALES_AND_BIASES: [(u32, u32); 4] =
            [(0x0d14, 0x0d15), (0x0d18, 0x0d19), (0x0d1a, 0x0d1b), (0x0d1c, 0x0d1d)];

        let names = Transfer::Pack.parameters(self).into_iter().flatten();
        let saved: Vec<_> = names.map(|name| (name, self.integer(name))).collect();
        for (name, _) in &saved {
            self.pixel_store(*name, i32::from(*name == glow::PACK_ALIGNMENT));
        }
        let transfers = self.capabilities.profile == Profile::Compatibility && !self.defines_list();
        if transfers {
            self.set("glPushAttrib", &[PIXEL_MODE_BIT]);
            self.set("glPixelTransferi", &[MAP_COLOR, 0]);
            for (scale, bias) in SCALES_AND_BIASES {
                self.set("glPixelTransferi", &[scale, 1]);
                self.set("glPixelTransferi", &[bias, 0]);
            }
        }
        let result = match self.capabilities.pixel_buffers {
            true => self.without_buffer(glow::PIXEL_PACK_BUFFER, glow::PIXEL_PACK_BUFFER_BINDING, body),
            false => body(),
        };
        if transfers {
            self.set("glPopAttrib", &[]);
        }
        saved.into_iter().for_each(|(name, value)| self.pixel_store(name, value));
        result
    }
}
