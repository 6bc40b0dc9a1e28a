//! Changes one thing about some draws at a time, in a frame that is replayed again and again.
//!
//! This observer goes around a [`Profiler`](crate::profile::Profiler), so its own calls are not timed.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::gl::{Class, Driver, Picture, Source, Stage, filter_name, format_name};
use crate::profile::tracker::Tracker;
use crate::replay::{Context, ContextId, Contexts, Issue, Observer, Operation, Step};
use crate::trace::Call;

/// A share group and a name in it.
type Key = (ContextId, u32);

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
    /// The frame that is repeated. After its real run, its repeats take the variants in turn.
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
    tracker: Tracker,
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
        let repeat = frame.checked_sub(self.frame)?.saturating_sub(1);
        Some(self.variants[repeat as usize % self.variants.len()])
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
            tracker: Tracker::default(),
            programs: FxHashMap::default(),
            tiny_textures: FxHashMap::default(),
            undo: Vec::new(),
            omits_end: false,
            applied: Vec::new(),
        }
    }

    fn apply(&mut self, variant: Variant, step: &Step) -> Result<(), String> {
        let driver = &step.context.driver;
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
            Variant::TinyTextures => self.shrink_textures(step)?,
            Variant::TrivialShader | Variant::Replaced => self.change_program(variant, step)?,
        }
        Ok(())
    }

    fn describe_textures(&mut self, step: &Step) {
        for sampled in self.tracker.sampled(step) {
            let Some(base) = self.tracker.state.object(sampled.texture).storage.base() else { continue };
            let text =
                format!("{} {}, {}", base.size, format_name(base.internal_format), filter_name(sampled.min_filter));
            self.findings.state.push((format!("texture unit {}", sampled.unit), text));
        }
    }

    fn shrink_textures(&mut self, step: &Step) -> Result<(), String> {
        let (driver, all) = (&step.context.driver, self.tracker.sampled(step));
        // A shadow sampler needs its depth texture.
        for sampled in all.iter().filter(|sampled| !sampled.compares) {
            let (unit, target) = (sampled.unit.into(), sampled.target);
            let binding = match target {
                glow::TEXTURE_2D => glow::TEXTURE_BINDING_2D,
                glow::TEXTURE_CUBE_MAP => glow::TEXTURE_BINDING_CUBE_MAP,
                _ => continue,
            };
            let tiny = self.tiny_textures.entry((step.context.share_group(), target));
            let tiny = *tiny.or_insert_with(|| driver.create_tiny_texture(target, binding));
            let texture = on_unit(driver, unit, || {
                let before = driver.bound(binding);
                driver.set("glBindTexture", &[target, tiny]);
                before
            });
            self.undo.push(Undo::Texture { unit, target, texture });
        }
        match (all.is_empty(), self.undo.is_empty()) {
            (true, _) => Err("it samples no texture".into()),
            (false, true) => Err("only plain 2D textures and cube maps can be replaced".into()),
            (false, false) => Ok(()),
        }
    }

    fn change_program(&mut self, variant: Variant, step: &Step) -> Result<(), String> {
        let (context, operation) = (&*step.context, step.operation);
        let recorded = context.program_in_use();
        if recorded != context.program_run_by(operation) {
            return Err("it uses a program pipeline".into());
        }
        let (key, live) =
            ((context.share_group(), recorded), context.known_name(Class::Program, recorded.into()) as u32);
        let program = self.programs.entry((key, variant)).or_insert_with(|| {
            let mut sources = self.tracker.sources(step, recorded);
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

fn on_unit<T>(driver: &Driver, unit: u32, body: impl FnOnce() -> T) -> T {
    let active = driver.bound(glow::ACTIVE_TEXTURE);
    driver.set("glActiveTexture", &[glow::TEXTURE0 + unit]);
    let result = body();
    driver.set("glActiveTexture", &[active]);
    result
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
                _ = on_unit(driver, unit, || driver.set("glBindTexture", &[target, texture]))
            }
            Self::Blending => driver.enable(glow::BLEND),
        }
    }
}

impl Observer for Experiments {
    fn reached(&mut self, call: Call) -> bool {
        self.tracker.state.apply(call, &mut ());
        true
    }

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
            self.describe_textures(step);
            self.findings.program = program;
            self.findings.sources = self.tracker.sources(step, program);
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

    fn checkpoint(&mut self) {
        self.tracker.checkpoint();
    }

    fn rewound(&mut self) {
        self.tracker.rewind();
    }

    fn frame_end(&mut self, contexts: &mut Contexts) {
        let first_two =
            self.frame.checked_sub(self.plan.frame + 1).filter(|run| *run < 2 && self.plan.replacement.is_some());
        if let Some(run) = first_two {
            self.findings.pictures[run as usize] = contexts.current().and_then(Context::picture);
        }
        self.frame += 1;
    }
}
