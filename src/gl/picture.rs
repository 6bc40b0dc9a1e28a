//! Reads back what has been drawn, leaving the program's state as it was.

use glow::{HasContext, PixelPackData};
use serde::{Deserialize, Serialize};

use super::constant;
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

/// One of the buffers of the framebuffer that is drawn to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Buffer {
    /// By the number of its draw buffer.
    Color(u32),
    Depth,
    Stencil,
}

impl Buffer {
    /// Stencil, depth and every draw buffer.
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        [Self::Stencil, Self::Depth]
            .into_iter()
            .chain((0..8).map(Self::Color))
    }

    /// The format to read it in, and its bit in a mask.
    fn format_and_bit(self) -> (u32, u32) {
        match self {
            Self::Color(_) => (glow::RGBA, glow::COLOR_BUFFER_BIT),
            Self::Depth => (glow::DEPTH_COMPONENT, glow::DEPTH_BUFFER_BIT),
            Self::Stencil => (glow::STENCIL_INDEX, glow::STENCIL_BUFFER_BIT),
        }
    }
}

impl std::fmt::Display for Buffer {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Color(index) => write!(out, "draw buffer {index}"),
            Self::Depth => write!(out, "depth"),
            Self::Stencil => write!(out, "stencil"),
        }
    }
}

impl Picture {
    /// The largest difference in a colour channel, for each pixel.
    pub(crate) fn differences<'a>(
        &'a self,
        other: &'a Self,
    ) -> impl Iterator<Item = u8> + Clone + 'a {
        let pixels = self
            .rgba
            .as_chunks::<4>()
            .0
            .iter()
            .zip(other.rgba.as_chunks::<4>().0);
        pixels.map(|(one, other)| {
            (0..3)
                .map(|channel| one[channel].abs_diff(other[channel]))
                .max()
                .unwrap_or(0)
        })
    }

    /// The fraction of pixels that differ by more than a level. All do in a picture of another
    /// size.
    pub(crate) fn share_beyond(&self, other: &Self, level: u8) -> f64 {
        match self.size == other.size {
            true => {
                self.differences(other)
                    .filter(|difference| *difference > level)
                    .count() as f64
                    / self.size.area() as f64
            }
            false => 1.0,
        }
    }

    /// From rows that start at the bottom. Depth and stencil have one byte for a pixel, and become
    /// grey.
    pub(crate) fn from_gl(size: Size, bytes: &[u8], format: u32) -> Self {
        let grey: Vec<u8>;
        let rgba = if format == glow::RGBA {
            bytes
        } else {
            grey = bytes[..size.area() as usize]
                .iter()
                .flat_map(|level| [*level, *level, *level, 255])
                .collect();
            &grey
        };
        Self {
            size,
            rgba: rgba
                .rchunks_exact(size.width as usize * 4)
                .collect::<Vec<_>>()
                .concat(),
            opaque: false,
        }
    }
}

impl Driver {
    /// Where a buffer of the draw framebuffer object is attached.
    pub fn attachment_point(&self, buffer: Buffer) -> Option<u32> {
        let point = match buffer {
            Buffer::Color(index)
                if self.capabilities.blits && index < self.bound(glow::MAX_DRAW_BUFFERS) =>
            {
                self.bound(glow::DRAW_BUFFER0 + index)
            }
            Buffer::Color(0) => glow::COLOR_ATTACHMENT0,
            Buffer::Color(_) => glow::NONE,
            Buffer::Depth => glow::DEPTH_ATTACHMENT,
            Buffer::Stencil => glow::STENCIL_ATTACHMENT,
        };
        Some(point).filter(|point| *point != glow::NONE)
    }

    /// `window` is the size of framebuffer 0, if there is one. This may raise GL errors.
    pub fn read_buffer_of_target(&self, buffer: Buffer, window: Option<Size>) -> Option<Picture> {
        let framebuffer = self.draw_framebuffer();
        let format = buffer.format_and_bit().0;
        if framebuffer == 0 {
            let size = window.filter(|_| !matches!(buffer, Buffer::Color(1..)))?;
            return self.with_source(0, None, || self.read_pixels(size, format));
        }
        let point = self.attachment_point(buffer)?;
        let storage = self.attachment(point)?;
        let source = if format == glow::RGBA {
            point
        } else {
            glow::NONE
        };
        self.with_source(framebuffer, Some(source), || match storage.samples {
            0 => self.read_pixels(storage.size, format),
            _ => self.read_resolved(storage, buffer),
        })
    }

    /// The first level of a 2D texture, with its first row at the top. This may raise GL errors.
    pub fn read_texture(&self, texture: u32) -> Option<Picture> {
        let before = self.bound(glow::TEXTURE_BINDING_2D);
        let size = self.texture_storage(texture, 0, 0)?.size;
        let picture = if self.capabilities.is_es() {
            let framebuffer = self.get("glGenFramebuffers", &[1]);
            let picture = self.with_framebuffer(glow::READ_FRAMEBUFFER, framebuffer, || {
                self.set(
                    "glFramebufferTexture2D",
                    &[
                        glow::READ_FRAMEBUFFER,
                        glow::COLOR_ATTACHMENT0,
                        glow::TEXTURE_2D,
                        texture,
                        0,
                    ],
                );
                self.read_pixels(size, glow::RGBA)
            });
            self.delete("glDeleteFramebuffers", framebuffer);
            picture
        } else {
            self.set("glBindTexture", &[glow::TEXTURE_2D, texture]);
            let read = |data: PixelPackData| {
                // SAFETY: the texture is the one whose size the room was made for.
                unsafe {
                    self.glow.get_tex_image(
                        glow::TEXTURE_2D,
                        0,
                        glow::RGBA,
                        glow::UNSIGNED_BYTE,
                        data,
                    )
                }
            };
            let is_2d = self.bound(glow::TEXTURE_BINDING_2D) == texture;
            let picture = is_2d
                .then(|| self.read_with(size, glow::RGBA, read))
                .flatten();
            self.set("glBindTexture", &[glow::TEXTURE_2D, before]);
            picture
        }?;
        Some(Picture::from_gl(size, &picture.rgba, glow::RGBA))
    }

    /// Whether calls that set state would go into a display list.
    fn defines_list(&self) -> bool {
        self.capabilities.profile == Profile::Compatibility && self.bound(constant::LIST_INDEX) != 0
    }

    fn with_source<T>(&self, framebuffer: u32, point: Option<u32>, body: impl FnOnce() -> T) -> T {
        if !self.capabilities.blits || self.defines_list() {
            return body();
        }
        self.with_framebuffer(glow::READ_FRAMEBUFFER, framebuffer, || {
            let before = self.bound(glow::READ_BUFFER);
            let window_buffer = if self.capabilities.is_es() {
                glow::BACK
            } else {
                self.bound(glow::DRAW_BUFFER)
            };
            self.set("glReadBuffer", &[point.unwrap_or(window_buffer)]);
            let result = body();
            self.set("glReadBuffer", &[before]);
            result
        })
    }

    fn read_resolved(&self, storage: Attachment, buffer: Buffer) -> Option<Picture> {
        let resolved = self.create_renderbuffer(Attachment {
            samples: 0,
            ..storage
        });
        let framebuffer = self.get("glGenFramebuffers", &[1]);
        let (format, bit) = buffer.format_and_bit();
        let point = if format == glow::RGBA {
            glow::COLOR_ATTACHMENT0
        } else {
            self.attachment_point(buffer)?
        };
        self.attach(framebuffer, point, &resolved);
        self.blit_to(framebuffer, storage.size, bit);
        let picture = self.with_framebuffer(glow::READ_FRAMEBUFFER, framebuffer, || {
            self.read_pixels(storage.size, format)
        });
        self.delete("glDeleteFramebuffers", framebuffer);
        self.delete("glDeleteRenderbuffers", resolved.name);
        picture
    }

    fn read_pixels(&self, size: Size, format: u32) -> Option<Picture> {
        self.read_with(size, format, |data| {
            // SAFETY: the room was made for this size.
            unsafe {
                self.glow.read_pixels(
                    0,
                    0,
                    size.width as i32,
                    size.height as i32,
                    format,
                    glow::UNSIGNED_BYTE,
                    data,
                )
            }
        })
    }

    /// Gives `read` room for four bytes a pixel, with plain packing.
    fn read_with(
        &self,
        size: Size,
        format: u32,
        read: impl FnOnce(PixelPackData),
    ) -> Option<Picture> {
        if !(1..=MAX_PIXELS).contains(&size.area()) {
            return None;
        }
        let mut bytes = vec![0; size.area() as usize * 4];
        self.next_error();
        let sound = self.with_plain_packing(|| {
            read(PixelPackData::Slice(Some(&mut bytes)));
            self.next_error() == glow::NO_ERROR
        });
        sound.then(|| Picture::from_gl(size, &bytes, format))
    }

    /// Runs `body` with the pixel-store and pixel-transfer state at its defaults.
    fn with_plain_packing<T>(&self, body: impl FnOnce() -> T) -> T {
        const SCALES_AND_BIASES: [(u32, u32); 4] = [
            (constant::RED_SCALE, constant::RED_BIAS),
            (constant::GREEN_SCALE, constant::GREEN_BIAS),
            (constant::BLUE_SCALE, constant::BLUE_BIAS),
            (constant::ALPHA_SCALE, constant::ALPHA_BIAS),
        ];

        let transfers = self.capabilities.profile == Profile::Compatibility && !self.defines_list();
        if transfers {
            self.set("glPushAttrib", &[constant::PIXEL_MODE_BIT]);
            self.set("glPixelTransferi", &[constant::MAP_COLOR, 0]);
            for (scale, bias) in SCALES_AND_BIASES {
                self.set("glPixelTransferi", &[scale, 1]);
                self.set("glPixelTransferi", &[bias, 0]);
            }
        }
        let result = self.with_plain_layout(Transfer::Pack, body);
        if transfers {
            self.set("glPopAttrib", &[]);
        }
        result
    }
}
