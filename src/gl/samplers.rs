//! Which samplers a linked program really has. Only the driver knows what its compiler has removed.

use std::num::NonZeroU32;

use glow::{HasContext, NativeProgram, NativeUniformLocation};

use super::Driver;
use super::constant;

/// The target that a uniform of this type samples.
fn target(kind: u32) -> Option<u32> {
    use glow::*;
    Some(match kind {
        SAMPLER_1D | SAMPLER_1D_SHADOW | INT_SAMPLER_1D | UNSIGNED_INT_SAMPLER_1D => TEXTURE_1D,
        SAMPLER_2D | SAMPLER_2D_SHADOW | INT_SAMPLER_2D | UNSIGNED_INT_SAMPLER_2D => TEXTURE_2D,
        SAMPLER_3D | INT_SAMPLER_3D | UNSIGNED_INT_SAMPLER_3D => TEXTURE_3D,
        SAMPLER_CUBE | SAMPLER_CUBE_SHADOW | INT_SAMPLER_CUBE | UNSIGNED_INT_SAMPLER_CUBE => {
            TEXTURE_CUBE_MAP
        }
        SAMPLER_2D_RECT
        | SAMPLER_2D_RECT_SHADOW
        | INT_SAMPLER_2D_RECT
        | UNSIGNED_INT_SAMPLER_2D_RECT => TEXTURE_RECTANGLE,
        SAMPLER_1D_ARRAY
        | SAMPLER_1D_ARRAY_SHADOW
        | INT_SAMPLER_1D_ARRAY
        | UNSIGNED_INT_SAMPLER_1D_ARRAY => TEXTURE_1D_ARRAY,
        SAMPLER_2D_ARRAY
        | SAMPLER_2D_ARRAY_SHADOW
        | INT_SAMPLER_2D_ARRAY
        | UNSIGNED_INT_SAMPLER_2D_ARRAY => TEXTURE_2D_ARRAY,
        SAMPLER_CUBE_MAP_ARRAY..=UNSIGNED_INT_SAMPLER_CUBE_MAP_ARRAY => TEXTURE_CUBE_MAP_ARRAY,
        SAMPLER_BUFFER | INT_SAMPLER_BUFFER | UNSIGNED_INT_SAMPLER_BUFFER => TEXTURE_BUFFER,
        SAMPLER_2D_MULTISAMPLE..=UNSIGNED_INT_SAMPLER_2D_MULTISAMPLE => TEXTURE_2D_MULTISAMPLE,
        SAMPLER_2D_MULTISAMPLE_ARRAY..=UNSIGNED_INT_SAMPLER_2D_MULTISAMPLE_ARRAY => {
            TEXTURE_2D_MULTISAMPLE_ARRAY
        }
        constant::SAMPLER_EXTERNAL_OES => constant::TEXTURE_EXTERNAL_OES,
        _ => return None,
    })
}

impl Driver {
    /// The name and the type of each active uniform, and of each element of an array.
    pub fn uniform_elements(&self, program: u32) -> Vec<(String, u32)> {
        let Some(native) = NonZeroU32::new(program).map(NativeProgram) else {
            return Vec::new();
        };
        let count = self.get("glGetProgramiv", &[program, glow::ACTIVE_UNIFORMS]);
        let mut elements = Vec::new();
        // SAFETY: glow sizes the name's buffer as the driver says.
        let active = |index| unsafe { self.glow.get_active_uniform(native, index) };
        for uniform in (0..count).filter_map(active) {
            let array = uniform.name.strip_suffix("[0]");
            let name =
                |element| array.map_or(uniform.name.clone(), |array| format!("{array}[{element}]"));
            elements.extend((0..uniform.size).map(|element| (name(element), uniform.utype)));
        }
        elements
    }

    /// The location and the target of each. This may raise GL errors.
    pub fn samplers(&self, program: u32) -> Vec<(u32, u32)> {
        let located = |(name, kind): (String, u32)| {
            let target = target(kind)?;
            let location = self.look_up("glGetUniformLocation", &[program], name.as_bytes())?;
            Some((location.try_into().ok()?, target))
        };
        self.uniform_elements(program)
            .into_iter()
            .filter_map(located)
            .collect()
    }

    /// The unit that one of those is set to.
    pub fn sampler_unit(&self, program: u32, location: u32) -> Option<u16> {
        // Room for any uniform, should the program have been linked again.
        let mut value = [0; 32];
        let program = NativeProgram(NonZeroU32::new(program)?);
        // SAFETY: no uniform is larger than a matrix of doubles.
        unsafe {
            self.glow
                .get_uniform_i32(program, &NativeUniformLocation(location), &mut value)
        };
        value[0].try_into().ok()
    }
}
