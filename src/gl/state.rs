//! The state that decides what a draw costs, in words. Reading it may raise GL errors.

use super::{Buffer, Driver, format_name};

const COMPARISONS: [&str; 8] = [
    "never",
    "less",
    "equal",
    "less or equal",
    "greater",
    "not equal",
    "greater or equal",
    "always",
];
const FACTORS: [&str; 9] = [
    "src colour",
    "1 - src colour",
    "src alpha",
    "1 - src alpha",
    "dst alpha",
    "1 - dst alpha",
    "dst colour",
    "1 - dst colour",
    "saturated alpha",
];
const FILTERS: [&str; 4] = [
    "nearest, nearest mipmap",
    "bilinear, nearest mipmap",
    "nearest, blended mipmaps",
    "trilinear",
];

/// The name of an enum in a run that starts at `first`.
fn named(value: u32, first: u32, names: &[&str]) -> String {
    names
        .get(value.wrapping_sub(first) as usize)
        .map_or_else(|| format!("{value:#x}"), |name| (*name).to_owned())
}

pub fn filter_name(min_filter: u32) -> String {
    match min_filter {
        glow::NEAREST => "nearest".into(),
        glow::LINEAR => "bilinear".into(),
        other => named(other, glow::NEAREST_MIPMAP_NEAREST, &FILTERS),
    }
}

impl Driver {
    pub fn describe_state(&self) -> Vec<(String, String)> {
        let when = |capability, text: String| {
            if self.is_enabled(capability) {
                text
            } else {
                "off".into()
            }
        };
        let area = |name| {
            let [x, y, width, height] = self.integers(name);
            format!("{width}x{height} at {x},{y}")
        };
        let factor = |name| match self.bound(name) {
            number @ (0 | 1) => number.to_string(),
            other => named(other, glow::SRC_COLOR, &FACTORS),
        };
        let comparison = |name| named(self.bound(name), glow::NEVER, &COMPARISONS);
        let writes = if self.bound(glow::DEPTH_WRITEMASK) != 0 {
            "writes"
        } else {
            "does not write"
        };
        let mut state = vec![
            ("viewport".to_owned(), area(glow::VIEWPORT)),
            (
                "scissor".into(),
                when(glow::SCISSOR_TEST, area(glow::SCISSOR_BOX)),
            ),
            (
                "depth test".into(),
                when(
                    glow::DEPTH_TEST,
                    format!("{}, {writes}", comparison(glow::DEPTH_FUNC)),
                ),
            ),
            (
                "stencil test".into(),
                when(glow::STENCIL_TEST, comparison(glow::STENCIL_FUNC)),
            ),
            (
                "blending".into(),
                when(
                    glow::BLEND,
                    format!(
                        "({}), ({})",
                        factor(glow::BLEND_SRC_RGB),
                        factor(glow::BLEND_DST_RGB)
                    ),
                ),
            ),
            (
                "culling".into(),
                when(
                    glow::CULL_FACE,
                    named(
                        self.bound(glow::CULL_FACE_MODE),
                        glow::FRONT,
                        &["front", "back"],
                    ),
                ),
            ),
        ];
        for (buffer, name) in [
            (Buffer::Color(0), "colour buffer"),
            (Buffer::Depth, "depth buffer"),
        ] {
            let storage = self
                .attachment_point(buffer)
                .filter(|_| self.draw_framebuffer() != 0)
                .and_then(|point| self.attachment(point));
            state.extend(storage.map(|each| {
                (
                    name.into(),
                    format!(
                        "{} {}, {} samples",
                        each.size,
                        format_name(each.format),
                        each.samples.max(1)
                    ),
                )
            }));
        }
        state
    }

    /// Makes a texture of one opaque white texel.
    pub fn create_tiny_texture(&self, target: u32, binding: u32) -> u32 {
        let before = self.bound(binding);
        let texture = self.get("glGenTextures", &[1]);
        let texel = [255_u8; 4];
        self.set("glBindTexture", &[target, texture]);
        for filter in [glow::TEXTURE_MIN_FILTER, glow::TEXTURE_MAG_FILTER] {
            self.set("glTexParameteri", &[target, filter, glow::NEAREST]);
        }
        let faces = glow::TEXTURE_CUBE_MAP_POSITIVE_X..=glow::TEXTURE_CUBE_MAP_NEGATIVE_Z;
        self.with_plain_layout(super::Transfer::Unpack, || {
            for image in if target == glow::TEXTURE_CUBE_MAP {
                faces
            } else {
                target..=target
            } {
                let arguments = [
                    image,
                    0,
                    glow::RGBA,
                    1,
                    1,
                    0,
                    glow::RGBA,
                    glow::UNSIGNED_BYTE,
                ]
                .map(u64::from);
                // SAFETY: with a plain layout the image is those four bytes.
                unsafe {
                    self.call(
                        "glTexImage2D",
                        &[&arguments[..], &[texel.as_ptr() as u64]].concat(),
                    )
                };
            }
        });
        self.set("glBindTexture", &[target, before]);
        texture
    }
}
