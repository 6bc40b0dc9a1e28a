//! The memory that a format takes, as GL defines it. A driver may pad or compress further.

use super::constant;
use std::sync::LazyLock;

use regex::Regex;

/// The least piece of an image that is stored: one texel, unless the format is compressed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Block {
    sides: [u32; 3],
    bits: u32,
}

/// A format that is named only `COMPRESSED_RGB` or so leaves the choice to the driver, and is not
/// among these.
fn compressed_block(name: &str) -> Option<Block> {
    static ASTC: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"ASTC_([0-9]+)x([0-9]+)(?:x([0-9]+))?").expect("it is valid"));
    if let Some(found) = ASTC.captures(name) {
        let side = |group| {
            found
                .get(group)
                .and_then(|side| side.as_str().parse().ok())
                .unwrap_or(1_u32)
                .max(1)
        };
        return Some(Block {
            sides: [1, 2, 3].map(side),
            bits: 128,
        });
    }
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    let (sides, bits) = match () {
        () if has(&["PALETTE4"]) => ([1, 1, 1], 4),
        () if has(&["PALETTE8"]) => ([1, 1, 1], 8),
        () if has(&["2BPP"]) => ([8, 4, 1], 64),
        () if has(&["FXT1"]) => ([8, 4, 1], 128),
        () if has(&[
            "DXT3", "DXT5", "RGTC2", "LATC2", "BPTC", "ETC2_EAC", "RG11_EAC", "ATC_RGBA", "3DC",
        ]) =>
        {
            ([4, 4, 1], 128)
        }
        () if has(&[
            "DXT1", "RGTC1", "LATC1", "ETC", "R11_EAC", "4BPP", "ATC_RGB",
        ]) =>
        {
            ([4, 4, 1], 64)
        }
        () => return None,
    };
    Some(Block { sides, bits })
}

pub fn is_compressed(name: &str) -> bool {
    name.starts_with("COMPRESSED") || compressed_block(name).is_some()
}

/// Reads a name such as `RGB10_A2` as channels and their bits. Channels without a number get
/// `unsized_bits`.
fn texel_bits(name: &str, unsized_bits: u32) -> u32 {
    match name {
        "RGB565" => return 16,
        "DEPTH_STENCIL" => return 32,
        "DEPTH_COMPONENT" => return if unsized_bits == 16 { 16 } else { 24 },
        _ if name.starts_with("DEPTH32F_STENCIL8") => return 64,
        _ => {}
    }
    let mut bits = 0_u32;
    let mut waiting = 0;
    for word in name.split('_') {
        let letters = word
            .split(|letter: char| letter.is_ascii_digit())
            .next()
            .unwrap_or_default();
        waiting += match letters {
            "RGBA" | "BGRA" | "ABGR" => 4,
            "RGB" | "BGR" | "SRGB" => 3,
            "RG" | "SRG" => 2,
            "R" | "G" | "B" | "A" | "E" | "SR" | "RED" | "ALPHA" | "LUMINANCE" | "SLUMINANCE"
            | "INTENSITY" | "DEPTH" | "STENCIL" => 1,
            _ => 0,
        };
        if let Ok(each) = word[letters.len()..]
            .trim_end_matches(char::is_alphabetic)
            .parse::<u8>()
        {
            bits += u32::from(each) * std::mem::take(&mut waiting);
        }
    }
    bits + waiting * unsized_bits
}

impl Block {
    /// By its name without `GL_`, with 8 bits for a channel whose size the name leaves open.
    pub fn of(name: &str) -> Self {
        Self::of_upload(name, glow::UNSIGNED_BYTE, false)
    }

    /// The type of the pixels that were given decides what the name leaves open. Only GLES takes
    /// floats for that.
    pub fn of_upload(name: &str, pixel_type: u32, is_es: bool) -> Self {
        let is_unsized = !name.contains(|letter: char| letter.is_ascii_digit());
        let bits = match pixel_type {
            glow::UNSIGNED_SHORT_4_4_4_4
            | glow::UNSIGNED_SHORT_5_5_5_1
            | glow::UNSIGNED_SHORT_5_6_5
                if is_unsized =>
            {
                16
            }
            glow::UNSIGNED_SHORT if name == "DEPTH_COMPONENT" => texel_bits(name, 16),
            glow::HALF_FLOAT | constant::HALF_FLOAT_OES if is_es => texel_bits(name, 16),
            glow::FLOAT if is_es => texel_bits(name, 32),
            _ => texel_bits(name, 8),
        };
        compressed_block(name).unwrap_or(Self {
            sides: [1; 3],
            bits,
        })
    }

    /// Of one image.
    pub fn bytes(self, extent: [u32; 3]) -> u64 {
        let blocks = extent
            .into_iter()
            .zip(self.sides)
            .map(|(length, side)| u64::from(length.div_ceil(side)));
        blocks
            .fold(self.bits.into(), u64::saturating_mul)
            .div_ceil(8)
    }
}

/// The extents of a chain of mipmaps down to one texel. Only the first `shrinking` sides do, and
/// the rest count layers.
pub fn mipmap_chain(extent: [u32; 3], shrinking: usize) -> impl Iterator<Item = [u32; 3]> {
    std::iter::successors(Some(extent), move |extent| {
        let next = std::array::from_fn(|axis| {
            if axis < shrinking {
                (extent[axis] / 2).max(1)
            } else {
                extent[axis]
            }
        });
        (next != *extent && !extent.contains(&0)).then_some(next)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formats_have_the_sizes_of_their_specifications() {
        for (bits, names) in [
            (
                8,
                "R8 R8_SNORM R3_G3_B2 RGBA2 ALPHA LUMINANCE4_ALPHA4 STENCIL_INDEX8 SR8_EXT",
            ),
            (
                16,
                "RG8UI R16F RGB565 RGB5_A1 RGBA4 LUMINANCE_ALPHA DEPTH_COMPONENT16 \
                 SLUMINANCE8_ALPHA8",
            ),
            (24, "RGB RGB8 SRGB8 DEPTH_COMPONENT24 COMPRESSED_RGB"),
            (
                32,
                "RGBA SRGB_ALPHA SRGB8_ALPHA8 RGB10_A2UI R11F_G11F_B10F RGB9_E5 DEPTH24_STENCIL8 \
                 DEPTH_COMPONENT32F BGRA8_EXT",
            ),
            (
                64,
                "RGBA16F RG32I DEPTH32F_STENCIL8 LUMINANCE_ALPHA32UI_EXT",
            ),
            (96, "RGB32F"),
            (128, "RGBA32UI"),
        ] {
            names
                .split(' ')
                .for_each(|name| assert_eq!(Block::of(name).bytes([8, 1, 1]), bits, "{name}"));
        }
        for (name, bytes) in [
            ("COMPRESSED_RGBA_S3TC_DXT1_EXT", 6 * 8),
            ("COMPRESSED_SRGB_ALPHA_S3TC_DXT5_NV", 6 * 16),
            ("COMPRESSED_RGB8_PUNCHTHROUGH_ALPHA1_ETC2", 6 * 8),
            ("COMPRESSED_SRGB8_ALPHA8_ETC2_EAC", 6 * 16),
            ("COMPRESSED_SIGNED_R11_EAC", 6 * 8),
            ("COMPRESSED_RG11_EAC", 6 * 16),
            ("COMPRESSED_RGB_BPTC_SIGNED_FLOAT", 6 * 16),
            ("COMPRESSED_RGBA_ASTC_8x5", 2 * 16),
            ("COMPRESSED_RGBA_ASTC_3x3x3_OES", 6 * 16),
        ] {
            assert_eq!(Block::of(name).bytes([9, 5, 1]), bytes, "{name}");
        }
    }
}
