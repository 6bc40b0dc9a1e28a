//! A context of glprof's own, and work of a chosen cost to try timing methods on.

use glow::HasContext;

use super::{
    ContextRequest, Display, Driver, EglContext, Error, Pbuffer, Profile, Size, WindowBuffers,
};

/// With depth it is more than any tiler holds at once, so one that times only its last tile is
/// found out.
const SIZE: Size = Size {
    width: 1024,
    height: 1024,
};
const MOST_ROUNDS: i32 = 4096;

const VERTEX: &str = "attribute vec2 corner; uniform vec2 scale;
    void main() { gl_Position = vec4((corner + 1.0) * scale - 1.0, 0.0, 1.0); }";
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
const COMPUTE: &str = "layout(local_size_x = 64) in; uniform int rounds;
    layout(std430, binding = 0) buffer Results { vec2 results[]; };
    void main() {
        vec2 at = vec2(gl_GlobalInvocationID.xy);
        for (int round = 0; round < rounds; round++) at = sin(at.yx) + at * 0.5;
        results[gl_LocalInvocationIndex] = at;
    }";

/// A current context that no trace uses.
pub struct Bench {
    pub driver: Driver,
    _context: EglContext,
    _pbuffer: Pbuffer,
}

impl Bench {
    pub fn new(display: &Display, request: ContextRequest) -> Result<Self, Error> {
        let context = display.create_context(request, WindowBuffers::ALL, None)?;
        let pbuffer = display.create_pbuffer(SIZE, WindowBuffers::ALL)?;
        context.make_current(Some((&pbuffer, &pbuffer)))?;
        Ok(Self {
            driver: Driver::load(display)?,
            _context: context,
            _pbuffer: pbuffer,
        })
    }

    /// With desktop GL if the driver has it, and else with GLES.
    pub fn any(display: &Display) -> Result<Self, Error> {
        Self::new(
            display,
            ContextRequest {
                profile: Profile::Compatibility,
                version: (2, 0),
            },
        )
        .or_else(|_| {
            Self::new(
                display,
                ContextRequest {
                    profile: Profile::Es,
                    version: (2, 0),
                },
            )
        })
    }
}

/// How much work a call is.
#[derive(Debug, Clone, Copy)]
pub enum Load {
    Draw {
        scale: [f32; 2],
        rounds: i32,
        layers: i32,
    },
    Dispatch {
        groups: [u32; 2],
        rounds: i32,
    },
}

impl Load {
    /// A few pixels.
    pub const TINY: Self = Self::Draw {
        scale: [0.002; 2],
        rounds: 1,
        layers: 1,
    };
    const MOST_LAYERS: i32 = 64;

    /// Draws of a band across the target, each twice the work of the one before.
    pub fn rising_draws() -> impl Iterator<Item = Self> {
        (0..=21).map(|step: i32| Self::Draw {
            scale: [1.0, 2.0_f32.powi(step.max(18) - 23)],
            rounds: MOST_ROUNDS.min(1 << step),
            layers: Self::MOST_LAYERS.min(1 << (step - 12).max(0)),
        })
    }

    pub fn rising_dispatches() -> impl Iterator<Item = Self> {
        (0..=23).map(|step: i32| Self::Dispatch {
            groups: [256, 1 << (step - 12).max(0)],
            rounds: MOST_ROUNDS.min(1 << step),
        })
    }
}

struct Program {
    name: glow::Program,
    rounds: glow::UniformLocation,
}

pub struct Workload<'a> {
    driver: &'a Driver,
    draw: Program,
    scale: glow::UniformLocation,
    compute: Option<Program>,
}

impl Program {
    fn link(gl: &glow::Context, stages: &[(u32, &str)]) -> Option<Self> {
        // SAFETY: glow passes each string with its length.
        unsafe {
            let name = gl.create_program().ok()?;
            for (stage, source) in stages {
                let shader = gl.create_shader(*stage).ok()?;
                gl.shader_source(shader, source);
                gl.compile_shader(shader);
                gl.attach_shader(name, shader);
            }
            gl.bind_attrib_location(name, 0, "corner");
            gl.link_program(name);
            Some(Self {
                name,
                rounds: gl.get_uniform_location(name, "rounds")?,
            })
        }
    }

    fn start(&self, gl: &glow::Context, rounds: i32) {
        // SAFETY: no memory is handed over.
        unsafe {
            gl.use_program(Some(self.name));
            gl.uniform_1_i32(Some(&self.rounds), rounds);
        }
    }
}

impl<'a> Workload<'a> {
    pub fn new(bench: &'a Bench) -> Option<Self> {
        let driver = &bench.driver;
        let gl = &bench.driver.glow;
        let draw = Program::link(
            gl,
            &[
                (glow::VERTEX_SHADER, VERTEX),
                (glow::FRAGMENT_SHADER, FRAGMENT),
            ],
        )?;
        let version = if driver.capabilities.is_es() {
            "310 es"
        } else {
            "430"
        };
        let compute = driver
            .capabilities
            .since((4, 3), (3, 1))
            .then(|| format!("#version {version}\n{COMPUTE}"));
        let compute =
            compute.and_then(|source| Program::link(gl, &[(glow::COMPUTE_SHADER, &source)]));
        let corners = [-1.0_f32, -1.0, 3.0, -1.0, -1.0, 3.0].repeat(Load::MOST_LAYERS as usize);
        // SAFETY: the context is ours, and its one array is in a buffer that holds every layer.
        let scale = unsafe {
            gl.bind_buffer(glow::ARRAY_BUFFER, gl.create_buffer().ok());
            gl.buffer_data_u8_slice(
                glow::ARRAY_BUFFER,
                bytemuck::cast_slice(&corners),
                glow::STATIC_DRAW,
            );
            gl.vertex_attrib_pointer_f32(0, 2, glow::FLOAT, false, 0, 0);
            gl.enable_vertex_attrib_array(0);
            if compute.is_some() {
                gl.bind_buffer_base(glow::SHADER_STORAGE_BUFFER, 0, gl.create_buffer().ok());
                gl.buffer_data_size(glow::SHADER_STORAGE_BUFFER, 1024, glow::DYNAMIC_COPY);
            }
            // Blending keeps a driver from dropping the layers that are covered.
            gl.enable(glow::BLEND);
            gl.blend_func(glow::SRC_ALPHA, glow::ONE_MINUS_SRC_ALPHA);
            gl.enable(glow::DEPTH_TEST);
            gl.depth_func(glow::ALWAYS);
            gl.get_uniform_location(draw.name, "scale")?
        };
        let workload = Self {
            driver,
            draw,
            scale,
            compute,
        };
        workload.run(Load::TINY);
        Some(workload)
    }

    pub fn can_dispatch(&self) -> bool {
        self.compute.is_some()
    }

    pub fn run(&self, load: Load) {
        let gl = &self.driver.glow;
        match (load, &self.compute) {
            (
                Load::Draw {
                    scale: [x, y],
                    rounds,
                    layers,
                },
                _,
            ) => {
                self.draw.start(gl, rounds);
                // SAFETY: no load has more layers than the buffer holds.
                unsafe {
                    gl.uniform_2_f32(Some(&self.scale), x, y);
                    gl.draw_arrays(glow::TRIANGLES, 0, 3 * layers);
                }
            }
            (
                Load::Dispatch {
                    groups: [x, y],
                    rounds,
                },
                Some(compute),
            ) => {
                compute.start(gl, rounds);
                // SAFETY: the buffer holds a result for each invocation of a group.
                unsafe { gl.dispatch_compute(x, y, 1) };
            }
            (Load::Dispatch { .. }, None) => {}
        }
    }
}
