//! A context of glprof's own, and draws of a chosen cost to try timing methods on.

use glow::HasContext;

use super::{ContextRequest, Display, Driver, EglContext, Error, Pbuffer, Profile, Size};

/// Several tiles on any tiler, so that one that times only its last tile is found out.
const SIZE: Size = Size { width: 256, height: 256 };

const VERTEX: &str = "attribute vec2 corner; uniform float scale;
    void main() { gl_Position = vec4(corner * scale, 0.0, 1.0); }";
const FRAGMENT: &str = "#ifdef GL_ES\nprecision mediump float;\n#endif\n
    uniform int rounds;
    void main() {
        vec2 at = gl_FragCoord.xy;
        for (int round = 0; round < 4096; round++) {
            if (round >= rounds) break;
            at = sin(at.yx) + at * 0.5;
        }
        gl_FragColor = vec4(at, 0.0, 0.5);
    }";

/// A current context that no trace uses.
pub struct Bench {
    pub driver: Driver,
    _context: EglContext,
    _pbuffer: Pbuffer,
}

impl Bench {
    pub fn new(display: &Display, request: ContextRequest) -> Result<Self, Error> {
        let (context, pbuffer) = (display.create_context(request, None)?, display.create_pbuffer(SIZE)?);
        context.make_current(Some((&pbuffer, &pbuffer)))?;
        Ok(Self { driver: Driver::load(display)?, _context: context, _pbuffer: pbuffer })
    }

    /// With desktop GL if the driver has it, and else with GLES.
    pub fn any(display: &Display) -> Result<Self, Error> {
        Self::new(display, ContextRequest { profile: Profile::Compatibility, version: (2, 0) })
            .or_else(|_| Self::new(display, ContextRequest { profile: Profile::Es, version: (2, 0) }))
    }
}

/// How much work a draw is.
#[derive(Debug, Clone, Copy)]
pub struct Load {
    scale: f32,
    rounds: i32,
    layers: i32,
}

impl Load {
    /// A few pixels.
    pub const TINY: Self = Self { scale: 0.01, rounds: 1, layers: 1 };
    const MOST_LAYERS: i32 = 64;

    /// Draws that fill the target, each twice the work of the one before.
    pub fn rising() -> impl Iterator<Item = Self> {
        (0..=18).map(|step: i32| Self { scale: 1.0, rounds: 1 << step.min(12), layers: 1 << (step - 12).max(0) })
    }
}

pub struct Workload<'a> {
    driver: &'a Driver,
    scale: glow::UniformLocation,
    rounds: glow::UniformLocation,
}

impl<'a> Workload<'a> {
    pub fn new(bench: &'a Bench) -> Option<Self> {
        let (driver, gl) = (&bench.driver, &bench.driver.glow);
        let corners = [-1.0_f32, -1.0, 3.0, -1.0, -1.0, 3.0].repeat(Load::MOST_LAYERS as usize);
        // SAFETY: the context is ours, and its one array is in a buffer that holds every layer.
        unsafe {
            let program = gl.create_program().ok()?;
            for (stage, source) in [(glow::VERTEX_SHADER, VERTEX), (glow::FRAGMENT_SHADER, FRAGMENT)] {
                let shader = gl.create_shader(stage).ok()?;
                gl.shader_source(shader, source);
                gl.compile_shader(shader);
                gl.attach_shader(program, shader);
            }
            gl.bind_attrib_location(program, 0, "corner");
            gl.link_program(program);
            gl.use_program(Some(program));
            gl.bind_buffer(glow::ARRAY_BUFFER, gl.create_buffer().ok());
            gl.buffer_data_u8_slice(glow::ARRAY_BUFFER, bytemuck::cast_slice(&corners), glow::STATIC_DRAW);
            gl.vertex_attrib_pointer_f32(0, 2, glow::FLOAT, false, 0, 0);
            gl.enable_vertex_attrib_array(0);
            // Blending keeps a driver from dropping the layers that are covered.
            gl.enable(glow::BLEND);
            gl.blend_func(glow::SRC_ALPHA, glow::ONE_MINUS_SRC_ALPHA);
            Some(Self {
                driver,
                scale: gl.get_uniform_location(program, "scale")?,
                rounds: gl.get_uniform_location(program, "rounds")?,
            })
        }
    }

    pub fn draw(&self, load: Load) {
        let gl = &self.driver.glow;
        // SAFETY: no load has more layers than the buffer holds.
        unsafe {
            gl.uniform_1_f32(Some(&self.scale), load.scale);
            gl.uniform_1_i32(Some(&self.rounds), load.rounds);
            gl.draw_arrays(glow::TRIANGLES, 0, 3 * load.layers);
        }
    }
}
