//! Names for people.

use super::constant;
use super::generated::FORMATS;

/// The name of a texture's or a renderbuffer's format, without its `GL_`.
pub fn format_name(format: u32) -> String {
    // GL 1.0 took a number of components.
    let format = [
        constant::LUMINANCE,
        constant::LUMINANCE_ALPHA,
        glow::RGB,
        glow::RGBA,
    ]
    .get((format as usize).wrapping_sub(1))
    .copied()
    .unwrap_or(format);
    let found = FORMATS.binary_search_by_key(&format, |row| row.0);
    found.map_or_else(
        |_| format!("{format:#x}"),
        |index| FORMATS[index].1.to_owned(),
    )
}
