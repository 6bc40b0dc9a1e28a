//! Builds a program that can take another's place in a draw.

use std::num::NonZeroU32;

use glow::{HasContext, NativeProgram};
use serde::{Deserialize, Serialize};

use super::Driver;

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
#[repr(u32)]
pub enum Stage {
    Vertex = glow::VERTEX_SHADER,
    TessControl = glow::TESS_CONTROL_SHADER,
    TessEvaluation = glow::TESS_EVALUATION_SHADER,
    Geometry = glow::GEOMETRY_SHADER,
    Fragment = glow::FRAGMENT_SHADER,
    Compute = glow::COMPUTE_SHADER,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Source {
    pub stage: Stage,
    pub text: String,
}

impl Stage {
    pub fn from_gl(kind: u32) -> Option<Self> {
        <Self as clap::ValueEnum>::value_variants()
            .iter()
            .copied()
            .find(|stage| *stage as u32 == kind)
    }

    /// As glslang has them.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Vertex => "vert",
            Self::TessControl => "tesc",
            Self::TessEvaluation => "tese",
            Self::Geometry => "geom",
            Self::Fragment => "frag",
            Self::Compute => "comp",
        }
    }

    pub fn name(self) -> String {
        clap::ValueEnum::to_possible_value(&self)
            .map(|value| value.get_name().to_owned())
            .unwrap_or_default()
    }
}

/// The suffix of the commands that get a uniform of this type, and the command that sets it.
fn uniform_commands(kind: u32) -> (&'static str, String) {
    const MATRICES: [&str; 9] = ["2", "3", "4", "2x3", "2x4", "3x2", "3x4", "4x2", "4x3"];
    let (suffix, shape) = match kind {
        glow::FLOAT => ("fv", "1".into()),
        glow::FLOAT_VEC2..=glow::FLOAT_VEC4 => ("fv", (kind - glow::FLOAT_VEC2 + 2).to_string()),
        glow::INT_VEC2..=glow::INT_VEC4 => ("iv", (kind - glow::INT_VEC2 + 2).to_string()),
        glow::BOOL_VEC2..=glow::BOOL_VEC4 => ("iv", (kind - glow::BOOL_VEC2 + 2).to_string()),
        glow::UNSIGNED_INT => ("uiv", "1".into()),
        glow::UNSIGNED_INT_VEC2..=glow::UNSIGNED_INT_VEC4 => {
            ("uiv", (kind - glow::UNSIGNED_INT_VEC2 + 2).to_string())
        }
        glow::FLOAT_MAT2..=glow::FLOAT_MAT4 => (
            "fv",
            format!("Matrix{}", MATRICES[(kind - glow::FLOAT_MAT2) as usize]),
        ),
        glow::FLOAT_MAT2x3..=glow::FLOAT_MAT4x3 => (
            "fv",
            format!(
                "Matrix{}",
                MATRICES[(kind - glow::FLOAT_MAT2x3 + 3) as usize]
            ),
        ),
        glow::DOUBLE => ("dv", "1".into()),
        glow::DOUBLE_VEC2..=glow::DOUBLE_VEC4 => ("dv", (kind - glow::DOUBLE_VEC2 + 2).to_string()),
        glow::DOUBLE_MAT2..=glow::DOUBLE_MAT4x3 => (
            "dv",
            format!("Matrix{}", MATRICES[(kind - glow::DOUBLE_MAT2) as usize]),
        ),
        // Integers, booleans, samplers and images.
        _ => ("iv", "1".into()),
    };
    (suffix, format!("glUniform{shape}{suffix}"))
}

impl Driver {
    /// Links a program whose inputs and outputs are where those of `model` are. An error is the
    /// driver's log.
    pub fn link_like(&self, model: u32, sources: &[Source]) -> Result<u32, String> {
        let gl = &self.glow;
        if !self.provides("glCreateProgram") {
            return Err("this context has no shaders".into());
        }
        // SAFETY: glow passes each string with its length, and sizes each buffer as the driver
        // says.
        unsafe {
            let program = gl.create_program()?;
            for source in sources {
                let shader = gl.create_shader(source.stage as u32)?;
                gl.shader_source(shader, &source.text);
                gl.compile_shader(shader);
                if !gl.get_shader_compile_status(shader) {
                    return Err(gl.get_shader_info_log(shader));
                }
                gl.attach_shader(program, shader);
            }
            if let Some(model) = NonZeroU32::new(model).map(NativeProgram) {
                for input in (0..gl.get_active_attributes(model))
                    .filter_map(|index| gl.get_active_attribute(model, index))
                {
                    gl.get_attrib_location(model, &input.name)
                        .inspect(|location| {
                            gl.bind_attrib_location(program, *location, &input.name)
                        });
                }
                let words = sources.iter().filter(|source| {
                    source.stage == Stage::Fragment && self.capabilities.desktop((3, 0))
                });
                for word in words.flat_map(|source| {
                    source
                        .text
                        .split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
                }) {
                    if let Ok(location) = u32::try_from(gl.get_frag_data_location(model, word)) {
                        gl.bind_frag_data_location(program, location, word);
                    }
                }
            }
            gl.link_program(program);
            if gl.get_program_link_status(program) {
                Ok(program.0.get())
            } else {
                Err(gl.get_program_info_log(program))
            }
        }
    }

    /// Links a program with a shader in place of those of its stage, and leaves it with the shaders
    /// that it had.
    pub fn link_with(&self, program: u32, source: &Source) {
        const MOST_SHADERS: usize = 32;
        let attached: [u32; MOST_SHADERS] = self.attached_shaders(program);
        let is_of_stage = |shader: &u32| {
            *shader != 0
                && self.get::<u32>("glGetShaderiv", &[*shader, glow::SHADER_TYPE])
                    == source.stage as u32
        };
        let replaced: Vec<u32> = attached.into_iter().filter(is_of_stage).collect();
        // A shader that has been deleted would go as soon as it was attached to nothing.
        let keeper = self.set("glCreateProgram", &[]).unwrap_or(0) as u32;
        let hand_over = |from, to| {
            replaced.iter().for_each(|shader| {
                self.set("glAttachShader", &[to, *shader]);
                self.set("glDetachShader", &[from, *shader]);
            })
        };
        hand_over(program, keeper);
        // SAFETY: glow passes the string with its length.
        if let Ok(shader) = unsafe {
            self.glow
                .create_shader(source.stage as u32)
                .inspect(|shader| self.glow.shader_source(*shader, &source.text))
        } {
            let shader = shader.0.get();
            self.set("glCompileShader", &[shader]);
            self.set("glAttachShader", &[program, shader]);
            self.set("glLinkProgram", &[program]);
            self.set("glDetachShader", &[program, shader]);
            self.set("glDeleteShader", &[shader]);
        }
        hand_over(keeper, program);
        self.set("glDeleteProgram", &[keeper]);
    }

    fn attached_shaders<const N: usize>(&self, program: u32) -> [u32; N] {
        let mut shaders = [0; N];
        // SAFETY: the array is passed with its length, and a null count is allowed.
        unsafe {
            self.call(
                "glGetAttachedShaders",
                &[program.into(), N as u64, 0, shaders.as_mut_ptr() as u64],
            )
        };
        shaders
    }

    /// Uses a program, with the uniforms and block bindings that `model` has now. This may raise GL
    /// errors.
    pub fn use_like(&self, program: u32, model: u32) {
        self.set("glUseProgram", &[program]);
        if model == 0 {
            return;
        }
        for (name, kind) in self.uniform_elements(program) {
            let (suffix, set) = uniform_commands(kind);
            let locations = [model, program]
                .map(|each| self.look_up("glGetUniformLocation", &[each], name.as_bytes()));
            let [Some(from @ 0..), Some(to @ 0..)] = locations else {
                continue;
            };
            let mut value = [0_f64; 16];
            let address = value.as_mut_ptr() as u64;
            let transpose = if set.contains("Matrix") {
                &[0][..]
            } else {
                &[]
            };
            // SAFETY: no uniform is larger than a matrix of doubles.
            unsafe {
                self.call(
                    &format!("glGetUniform{suffix}"),
                    &[model.into(), from as u64, address],
                );
                self.call(&set, &[&[to as u64, 1], transpose, &[address]].concat());
            }
        }
        for block in 0..self.get("glGetProgramiv", &[program, glow::ACTIVE_UNIFORM_BLOCKS]) {
            let name = self.text("glGetActiveUniformBlockName", &[program, block]);
            if let Some(index @ 0..) =
                self.look_up("glGetUniformBlockIndex", &[model], name.as_bytes())
            {
                let binding = self.get(
                    "glGetActiveUniformBlockiv",
                    &[model, index as u32, glow::UNIFORM_BLOCK_BINDING],
                );
                self.set("glUniformBlockBinding", &[program, block, binding]);
            }
        }
    }
}
