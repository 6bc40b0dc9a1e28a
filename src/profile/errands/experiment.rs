//! Changes one thing about some draws at a time, in a frame that is replayed again and again.
//!
//! This observer goes around a [`Profiler`](crate::profile::Profiler), so its own calls are not timed.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::gl::{Class, Driver, Picture, Source, Stage};
use crate::profile::scene::{Key, Linker};
use crate::replay::{Context, Contexts, Issue, Observer, Operation, Step};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Variant {
    Unchanged,
    /// The user's shader in place of one stage.
    Replaced,
    Scissor,
    TrivialShader,
    TinyTextures,
    NoBlending,
    LeftOut,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Subjects {
    Call(u64),
    Program(u32),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Plan {
    pub subjects: Subjects,
    /// The frame that is repeated. Its runs take the variants in turn.
    pub frame: u64,
    pub variants: Vec<Variant>,
    pub replacement: Option<Source>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Findings {
    /// Of the first draw. Empty if none was met.
    pub state: Vec<(String, String)>,
    pub program: u32,
    pub sources: Vec<Source>,
    /// The variants that change nothing here, or could not be made, with the reason.
    pub inapplicable: Vec<(Variant, String)>,
    /// The frame as recorded, and with the user's shader.
    pub pictures: [Option<Picture>; 2],
}

enum Undo {
    Scissor(bool, [i32; 4]),
    Program(u32),
    Texture { unit: u32, target: u32, texture: u32 },
    Blending,
}

pub struct Experiments {
    plan: Plan,
    pub findings: Findings,
    frame: u64,
    linker: Linker,
    programs: FxHashMap<(Key, Variant), Result<u32, String>>,
    /// By share group and kind.
    tiny_textures: FxHashMap<Key, u32>,
    undo: Vec<Undo>,
    omits_end: bool,
    applied: Vec<Variant>,
}

impl Subjects {
    pub fn contains(self, call: u64, program: u32) -> bool {
        self == Self::Call(call) || self == Self::Program(program)
    }
}

impl Plan {
    /// What is done in one run of the frame.
    pub fn variant(&self, frame: u64) -> Option<Variant> {
        Some(self.variants[frame.checked_sub(self.frame)? as usize % self.variants.len()])
    }
}

/// A shader that writes one colour, in the language of the program's other stages.
fn trivial_shader(others: &[Source]) -> Source {
    let lines = others.iter().flat_map(|source| source.text.lines());
    let version = lines.map(str::trim).find(|line| line.starts_with("#version")).unwrap_or_default();
    let modern = version.split_whitespace().nth(1).and_then(|number| number.parse::<u32>().ok()) >= Some(130);
    let (declaration, output) = if modern { ("out lowp vec4 color;", "color") } else { ("", "gl_FragColor") };
    Source { stage: Stage::Fragment, text: format!("{version}\n{declaration} void main() {{ {output} = vec4(0.5); }}") }
}

impl Experiments {
    pub fn new(plan: Plan) -> Self {
        Self {
            plan,
            findings: Findings::default(),
            frame: 0,
            linker: Linker::default(),
            programs: FxHashMap::default(),
            tiny_textures: FxHashMap::default(),
            undo: Vec::new(),
            omits_end: false,
            applied: Vec::new(),
        }
    }

    fn apply(&mut self, variant: Variant, step: &Step) -> Result<(), String> {
        let (context, driver) = (&*step.context, &step.context.driver);
        let rasterises = step.operation == Operation::Draw;
        match variant {
            Variant::Unchanged | Variant::LeftOut => {}
            Variant::Scissor | Variant::TrivialShader | Variant::NoBlending if !rasterises => {
                return Err("it draws no pixels".into());
            }
            Variant::Scissor => {
                self.undo
                    .push(Undo::Scissor(driver.is_enabled(glow::SCISSOR_TEST), driver.integers(glow::SCISSOR_BOX)));
                driver.enable(glow::SCISSOR_TEST);
                driver.scissor(0, 0, 1, 1);
            }
            Variant::NoBlending if !driver.is_enabled(glow::BLEND) => return Err("blending is off already".into()),
            Variant::NoBlending => {
                self.undo.push(Undo::Blending);
                driver.disable(glow::BLEND);
            }
            Variant::TinyTextures => self.shrink_textures(context)?,
            Variant::TrivialShader | Variant::Replaced => self.change_program(variant, context, step.operation)?,
        }
        Ok(())
    }

    fn shrink_textures(&mut self, context: &Context) -> Result<(), String> {
        let driver = &context.driver;
        for (target, binding) in
            [(glow::TEXTURE_2D, glow::TEXTURE_BINDING_2D), (glow::TEXTURE_CUBE_MAP, glow::TEXTURE_BINDING_CUBE_MAP)]
        {
            let tiny = *self
                .tiny_textures
                .entry((context.share_group(), target))
                .or_insert_with(|| driver.create_tiny_texture(target, binding));
            driver.each_texture(binding, |unit, texture| {
                // A shadow sampler needs its depth texture.
                if driver.get::<u32>("glGetTexParameteriv", &[target, glow::TEXTURE_COMPARE_MODE]) == glow::NONE {
                    self.undo.push(Undo::Texture { unit, target, texture });
                    driver.set("glBindTexture", &[target, tiny]);
                }
            });
        }
        if self.undo.is_empty() { Err("no texture is bound".into()) } else { Ok(()) }
    }

    fn change_program(&mut self, variant: Variant, context: &Context, operation: Operation) -> Result<(), String> {
        let recorded = context.program_in_use();
        if recorded != context.program_run_by(operation) {
            return Err("it uses a program pipeline".into());
        }
        let (key, live) =
            ((context.share_group(), recorded), context.known_name(Class::Program, recorded.into()) as u32);
        let program = self.programs.entry((key, variant)).or_insert_with(|| {
            let mut sources = self.linker.linked.get(&key).cloned().unwrap_or_default();
            let new = self
                .plan
                .replacement
                .clone()
                .filter(|_| variant == Variant::Replaced)
                .unwrap_or_else(|| trivial_shader(&sources));
            sources.retain(|source| source.stage != new.stage);
            sources.push(new);
            context.driver.link_like(live, &sources)
        });
        context.driver.use_like(program.clone()?, live);
        self.undo.push(Undo::Program(live));
        Ok(())
    }
}

impl Undo {
    fn run(self, driver: &Driver) {
        match self {
            Self::Scissor(enabled, [x, y, width, height]) => {
                driver.scissor(x, y, width, height);
                (!enabled).then(|| driver.disable(glow::SCISSOR_TEST));
            }
            Self::Program(program) => _ = driver.set("glUseProgram", &[program]),
            Self::Texture { unit, target, texture } => {
                let active = driver.bound(glow::ACTIVE_TEXTURE);
                driver.set("glActiveTexture", &[glow::TEXTURE0 + unit]);
                driver.set("glBindTexture", &[target, texture]);
                driver.set("glActiveTexture", &[active]);
            }
            Self::Blending => driver.enable(glow::BLEND),
        }
    }
}

impl Observer for Experiments {
    fn start(&mut self, step: &mut Step) -> Issue {
        if self.omits_end && step.stem() == "glEnd" {
            self.omits_end = false;
            return Issue::Omit;
        }
        let program = step.context.program_run_by(step.operation);
        let chosen = step.operation.runs_program() && self.plan.subjects.contains(step.call.no(), program);
        let Some(variant) = self.plan.variant(self.frame).filter(|_| chosen) else {
            return Issue::Call;
        };
        if self.findings.state.is_empty() {
            self.findings.state = step.context.unchecked(Driver::describe_state);
            self.findings.program = program;
            self.findings.sources =
                self.linker.linked.get(&(step.context.share_group(), program)).cloned().unwrap_or_default();
        }
        // One draw that a variant applies to is enough.
        let outcome = step.context.unchecked(|_| self.apply(variant, step));
        let inapplicable = &mut self.findings.inapplicable;
        if !self.applied.contains(&variant) {
            inapplicable.retain(|(other, _)| *other != variant);
            match outcome {
                Ok(()) => self.applied.push(variant),
                Err(reason) => inapplicable.push((variant, reason)),
            }
        }
        self.omits_end = variant == Variant::LeftOut && step.stem() == "glBegin";
        if variant == Variant::LeftOut { Issue::Omit } else { Issue::Call }
    }

    fn stop(&mut self, context: &Context) {
        self.undo.drain(..).for_each(|undo| undo.run(&context.driver));
    }

    fn succeeded(&mut self, step: &Step) {
        if step.operation != Operation::Draw {
            self.linker.follow(step);
        }
    }

    fn frame_end(&mut self, contexts: &mut Contexts) {
        let first_two =
            self.frame.checked_sub(self.plan.frame).filter(|run| *run < 2 && self.plan.replacement.is_some());
        if let Some(run) = first_two {
            self.findings.pictures[run as usize] = contexts.current().and_then(Context::picture);
        }
        self.frame += 1;
    }
}
