//! How many bytes a pixel transfer touches, by section 8.4.4 of the OpenGL 4.6 specification.

use super::Driver;
use super::constant;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Transfer {
    /// From the driver to memory.
    Pack,
    Unpack,
}

/// The size of an image in pixels. Only 3D images have a depth.
#[derive(Debug, Clone, Copy)]
pub struct Extent {
    pub width: u64,
    pub height: u64,
    pub depth: Option<u64>,
}

/// The pixel-store state for one direction.
#[derive(Debug, Clone, Copy, Default)]
pub struct PixelLayout {
    alignment: u64,
    row_length: u64,
    image_height: u64,
    skip_pixels: u64,
    skip_rows: u64,
    skip_images: u64,
}

fn components(format: u32) -> Option<u64> {
    Some(match format {
        constant::COLOR_INDEX
        | constant::STENCIL_INDEX
        | constant::DEPTH_COMPONENT
        | constant::RED
        | constant::GREEN
        | constant::BLUE
        | constant::ALPHA
        | constant::LUMINANCE
        | constant::INTENSITY
        | constant::RED_INTEGER
        | constant::GREEN_INTEGER
        | constant::BLUE_INTEGER
        | constant::ALPHA_INTEGER
        | constant::LUMINANCE_INTEGER_EXT => 1,
        constant::LUMINANCE_ALPHA
        | constant::RG
        | constant::RG_INTEGER
        | constant::DEPTH_STENCIL
        | constant::LUMINANCE_ALPHA_INTEGER_EXT
        | constant::YCBCR_422_APPLE
        | constant::YCBCR_MESA
        | constant::RGB_422_APPLE => 2,
        constant::HILO_NV | constant::DSDT_NV | constant::DUDV_ATI | constant::DU8DV8_ATI => 2,
        glow::RGB | glow::BGR | glow::RGB_INTEGER | glow::BGR_INTEGER | glow::SRGB => 3,
        glow::RGBA | glow::BGRA | glow::RGBA_INTEGER | glow::BGRA_INTEGER | glow::SRGB_ALPHA => 4,
        constant::ABGR_EXT => 4,
        _ => return None,
    })
}

/// The size of one pixel, if the format and the type are known.
pub fn pixel_bytes(format: u32, kind: u32) -> Option<u64> {
    Some(match kind {
        glow::BYTE | glow::UNSIGNED_BYTE => components(format)?,
        // GLES 2 has its own number for half floats.
        glow::SHORT | glow::UNSIGNED_SHORT | glow::HALF_FLOAT | constant::HALF_FLOAT_OES => {
            2 * components(format)?
        }
        glow::INT | glow::UNSIGNED_INT | glow::FLOAT | glow::FIXED => 4 * components(format)?,
        glow::UNSIGNED_BYTE_3_3_2 | glow::UNSIGNED_BYTE_2_3_3_REV => 1,
        constant::UNSIGNED_SHORT_4_4_4_4
        | constant::UNSIGNED_SHORT_5_5_5_1
        | constant::UNSIGNED_SHORT_5_6_5
        | constant::UNSIGNED_SHORT_5_6_5_REV
        | constant::UNSIGNED_SHORT_4_4_4_4_REV
        | constant::UNSIGNED_SHORT_1_5_5_5_REV
        | constant::UNSIGNED_SHORT_8_8_MESA
        | constant::UNSIGNED_SHORT_8_8_REV_MESA => 2,
        constant::UNSIGNED_INT_8_8_8_8
        | constant::UNSIGNED_INT_10_10_10_2
        | constant::UNSIGNED_INT_8_8_8_8_REV
        | constant::UNSIGNED_INT_2_10_10_10_REV
        | constant::UNSIGNED_INT_24_8
        | constant::UNSIGNED_INT_10F_11F_11F_REV
        | constant::UNSIGNED_INT_5_9_9_9_REV => 4,
        glow::FLOAT_32_UNSIGNED_INT_24_8_REV => 8,
        _ => return None,
    })
}

impl Transfer {
    fn pick(self, pack: u32, unpack: u32) -> u32 {
        if self == Self::Pack { pack } else { unpack }
    }

    /// Whether pointers are offsets into a pixel buffer.
    pub fn uses_buffer(self, driver: &Driver) -> bool {
        driver.capabilities.pixel_buffers && driver.bound(self.binding()) != 0
    }

    fn binding(self) -> u32 {
        self.pick(
            glow::PIXEL_PACK_BUFFER_BINDING,
            glow::PIXEL_UNPACK_BUFFER_BINDING,
        )
    }

    /// The pixel-store parameters that this context has, in the order of [`PixelLayout`]'s fields.
    fn parameters(self, driver: &Driver) -> [Option<u32>; 6] {
        let all = &driver.capabilities;
        let extension = if self == Self::Pack {
            "GL_NV_pack_subimage"
        } else {
            "GL_EXT_unpack_subimage"
        };
        let rows = all.since((1, 0), (3, 0)) || all.has(extension);
        let images = all.desktop((1, 2)) || (all.es((3, 0)) && self == Self::Unpack);
        [
            Some(self.pick(glow::PACK_ALIGNMENT, glow::UNPACK_ALIGNMENT)),
            rows.then_some(self.pick(glow::PACK_ROW_LENGTH, glow::UNPACK_ROW_LENGTH)),
            images.then_some(self.pick(glow::PACK_IMAGE_HEIGHT, glow::UNPACK_IMAGE_HEIGHT)),
            rows.then_some(self.pick(glow::PACK_SKIP_PIXELS, glow::UNPACK_SKIP_PIXELS)),
            rows.then_some(self.pick(glow::PACK_SKIP_ROWS, glow::UNPACK_SKIP_ROWS)),
            images.then_some(self.pick(glow::PACK_SKIP_IMAGES, glow::UNPACK_SKIP_IMAGES)),
        ]
    }

    /// The bytes that a compressed transfer touches, if the program has set a block layout.
    pub fn compressed_bytes(self, driver: &Driver, extent: Extent) -> Option<u64> {
        let all = &driver.capabilities;
        if !all.desktop((4, 2)) && !all.has("GL_ARB_compressed_texture_pixel_storage") {
            return None;
        }
        // Width, height, depth and size have consecutive numbers.
        let first = self.pick(
            glow::PACK_COMPRESSED_BLOCK_WIDTH,
            glow::UNPACK_COMPRESSED_BLOCK_WIDTH,
        );
        let [width, height, depth, size] =
            [0, 1, 2, 3].map(|step| driver.integer(first + step) as u64);
        if size == 0 || width == 0 {
            return None;
        }
        let pixels = PixelLayout::current(driver, self);
        // A dimension without a block size ignores its parameters. Blocks are seldom under 4 high.
        let blocks = |pixels: u64, block: u64| {
            if block == 0 {
                0
            } else {
                pixels.div_ceil(block)
            }
        };
        let layout = PixelLayout {
            alignment: 1,
            row_length: blocks(pixels.row_length, width),
            image_height: blocks(pixels.image_height, height),
            skip_pixels: blocks(pixels.skip_pixels, width),
            skip_rows: blocks(pixels.skip_rows, height),
            skip_images: blocks(pixels.skip_images, depth),
        };
        let extent = Extent {
            width: blocks(extent.width, width),
            height: extent.height.div_ceil(if height == 0 { 4 } else { height }),
            depth: extent.depth.map(|pixels| pixels.div_ceil(depth.max(1))),
        };
        Some(layout.span(extent, 8 * size))
    }
}

impl Driver {
    /// Runs `body` with rows tightly packed, and no pixel buffer bound.
    pub(super) fn with_plain_layout<T>(&self, transfer: Transfer, body: impl FnOnce() -> T) -> T {
        let saved: Vec<_> = transfer
            .parameters(self)
            .into_iter()
            .flatten()
            .map(|name| (name, self.integer(name)))
            .collect();
        for (index, (name, _)) in saved.iter().enumerate() {
            self.pixel_store(*name, i32::from(index == 0));
        }
        let target = transfer.pick(glow::PIXEL_PACK_BUFFER, glow::PIXEL_UNPACK_BUFFER);
        let result = if transfer.uses_buffer(self) {
            self.without_buffer(target, transfer.binding(), body)
        } else {
            body()
        };
        saved
            .into_iter()
            .for_each(|(name, value)| self.pixel_store(name, value));
        result
    }
}

impl PixelLayout {
    pub fn current(driver: &Driver, transfer: Transfer) -> Self {
        let [
            alignment,
            row_length,
            image_height,
            skip_pixels,
            skip_rows,
            skip_images,
        ] = transfer
            .parameters(driver)
            .map(|name| name.map_or(0, |name| driver.integer(name) as u64));
        Self {
            alignment,
            row_length,
            image_height,
            skip_pixels,
            skip_rows,
            skip_images,
        }
    }

    /// The distance from the pointer to the end of the last pixel.
    pub fn bytes(&self, extent: Extent, format: u32, kind: u32) -> Option<u64> {
        let bits = if kind == constant::BITMAP {
            1
        } else {
            8 * pixel_bytes(format, kind)?
        };
        Some(self.span(extent, bits))
    }

    fn span(&self, extent: Extent, pixel_bits: u64) -> u64 {
        if extent.width == 0 || extent.height == 0 || extent.depth == Some(0) {
            return 0;
        }
        let or = |set: u64, default: u64| u128::from(if set > 0 { set } else { default });
        let row_bytes = |pixels: u128| (pixels * u128::from(pixel_bits)).div_ceil(8);
        let row =
            row_bytes(or(self.row_length, extent.width)).next_multiple_of(or(self.alignment, 1));
        let images_before = extent.depth.map_or(0, |depth| self.skip_images + depth - 1);
        let rows_before = u128::from(images_before) * or(self.image_height, extent.height)
            + u128::from(self.skip_rows + extent.height - 1);
        let total = rows_before
            .saturating_mul(row)
            .saturating_add(row_bytes((self.skip_pixels + extent.width).into()));
        total.try_into().unwrap_or(u64::MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn padding_and_skips_count_but_not_the_last_rows_padding() {
        let flat = Extent {
            width: 3,
            height: 2,
            depth: None,
        };
        let aligned = PixelLayout {
            alignment: 4,
            ..Default::default()
        };
        assert_eq!(
            aligned.bytes(flat, glow::RGB, glow::UNSIGNED_BYTE),
            Some(12 + 9)
        );
        assert_eq!(
            aligned.bytes(flat, constant::COLOR_INDEX, constant::BITMAP),
            Some(4 + 1)
        );
        assert_eq!(aligned.bytes(flat, glow::RGB, 7), None);

        let window = PixelLayout {
            row_length: 10,
            image_height: 5,
            skip_pixels: 2,
            skip_rows: 1,
            skip_images: 1,
            ..aligned
        };
        assert_eq!(
            window.bytes(flat, glow::RGBA, glow::UNSIGNED_BYTE),
            Some(2 * 40 + 20)
        );
        let deep = Extent {
            depth: Some(2),
            ..flat
        };
        assert_eq!(
            window.bytes(deep, glow::RGBA, glow::UNSIGNED_BYTE),
            Some(12 * 40 + 20)
        );
    }
}
