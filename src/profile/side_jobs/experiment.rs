//! Changes one thing about some draws at a time, in a frame that is replayed again and again.
//!
//! This observer goes around a [`Profiler`](crate::profile::Profiler), so its own calls are not
//! timed.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::edit::{Edit, Undo, texture_binding};
use super::photographer::target;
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
    /// Only the first, the second or a later one of those that a draw samples.
    TinyTexture(usize),
    NoBlending,
    LeftOut,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Subjects {
    Call(u64),
    Program(u32),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ExperimentPlan {
    pub subjects: Subjects,
    /// The frame that is repeated. After its real run, its repeats take the variants in turn.
    pub frame: u64,
    pub variants: Vec<Variant>,
    pub replacement: Option<Source>,
    pub takes_pictures: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Findings {
    /// Of the first draw. Empty if none was met.
    pub state: Vec<(String, String)>,
    /// Those that it samples, in words.
    pub textures: Vec<String>,
    pub bytes: u64,
    pub program: u32,
    pub sources: Vec<Source>,
    /// The variants that change nothing here, or could not be made, with the reason.
    pub inapplicable: Vec<(Variant, String)>,
    /// The frame as recorded and with the user's shader, or else the target before and after the
    /// subject.
    pub pictures: [Option<Picture>; 2],
}

pub struct Experiments {
    plan: ExperimentPlan,
    pub findings: Findings,
    frame: u64,
    tracker: Tracker,
    programs: FxHashMap<(Key, Variant), Result<u32, String>>,
    /// By share group and kind.
    tiny_textures: FxHashMap<Key, u32>,
    undo: Vec<Undo>,
    omits_end: bool,
    /// Whether the call in progress is a subject whose result is to be pictured.
    is_pictured: bool,
    applied: Vec<Variant>,
}

impl Subjects {
    pub fn contains(self, call: u64, operation: Operation, program: u32) -> bool {
        self == Self::Call(call) || (self == Self::Program(program) && operation.runs_program())
    }
}

impl ExperimentPlan {
    /// What is done in one run of the frame.
    pub fn variant(&self, frame: u64) -> Option<Variant> {
        let repeat = frame.checked_sub(self.frame)?.saturating_sub(1);
        Some(self.variants[repeat as usize % self.variants.len()])
    }
}

/// A shader that writes one colour, in the language of the program's other stages.
fn trivial_shader(others: &[Source]) -> Source {
    let lines = others.iter().flat_map(|source| source.text.lines());
    let version = lines
        .map(str::trim)
        .find(|line| line.starts_with("#version"))
        .unwrap_or_default();
    let modern = version
        .split_whitespace()
        .nth(1)
        .and_then(|number| number.parse::<u32>().ok())
        >= Some(130);
    let (declaration, output) = if modern {
        ("out lowp vec4 color;", "color")
    } else {
        ("", "gl_FragColor")
    };
    Source {
        stage: Stage::Fragment,
        text: format!("{version}\n{declaration} void main() {{ {output} = vec4(0.5); }}"),
    }
}

impl Experiments {
    pub fn new(plan: ExperimentPlan) -> Self {
        Self {
            plan,
            findings: Findings::default(),
            frame: 0,
            tracker: Tracker::default(),
            programs: FxHashMap::default(),
            tiny_textures: FxHashMap::default(),
            undo: Vec::new(),
            omits_end: false,
            is_pictured: false,
            applied: Vec::new(),
        }
    }

    fn apply(&mut self, variant: Variant, step: &Step) -> Result<(), String> {
        let context = &*step.context;
        let driver = &step.context.driver;
        let rasterises = step.operation == Operation::Draw;
        match variant {
            Variant::Unchanged => {}
            Variant::LeftOut if step.operation == Operation::Compile => {
                return Err("the frame needs its result".into());
            }
            Variant::LeftOut => {}
            _ if !step.operation.runs_program() => return Err("it runs no program".into()),
            Variant::Scissor | Variant::TrivialShader | Variant::NoBlending if !rasterises => {
                return Err("it draws no pixels".into());
            }
            Variant::Scissor => [
                Edit::Switch(glow::SCISSOR_TEST, true),
                Edit::Scissor([0, 0, 1, 1]),
            ]
            .iter()
            .for_each(|edit| edit.apply_to(context, &mut self.undo)),
            Variant::NoBlending if !driver.is_enabled(glow::BLEND) => {
                return Err("blending is off already".into());
            }
            Variant::NoBlending => {
                Edit::Switch(glow::BLEND, false).apply_to(context, &mut self.undo)
            }
            Variant::TinyTextures => self.shrink_textures(step, None)?,
            Variant::TinyTexture(only) => self.shrink_textures(step, Some(only))?,
            Variant::TrivialShader | Variant::Replaced => self.change_program(variant, step)?,
        }
        Ok(())
    }

    fn describe_textures(&mut self, step: &Step) {
        for sampled in self.tracker.sampled(step) {
            let Some(base) = self.tracker.state.object(sampled.texture).storage.base() else {
                continue;
            };
            let text = format!(
                "{} {}, {}",
                base.size,
                format_name(base.internal_format),
                filter_name(sampled.min_filter)
            );
            let object = self.tracker.state.object(sampled.texture);
            let name = object
                .label
                .clone()
                .unwrap_or_else(|| format!("texture {}", object.name));
            self.findings.textures.push(format!("{name} ({text})"));
            self.findings
                .state
                .push((format!("texture unit {}", sampled.unit), text));
        }
    }

    fn shrink_textures(&mut self, step: &Step, only: Option<usize>) -> Result<(), String> {
        let mut all = self.tracker.sampled(step);
        if let Some(only) = only {
            all = all
                .get(only)
                .filter(|_| all.len() > 1)
                .copied()
                .into_iter()
                .collect();
        }
        // A shadow sampler needs its depth texture.
        for sampled in all.iter().filter(|sampled| !sampled.compares) {
            let unit = sampled.unit.into();
            let target = sampled.target;
            let Some(binding) = texture_binding(target) else {
                continue;
            };
            let tiny = self
                .tiny_textures
                .entry((step.context.share_group(), target));
            let texture =
                *tiny.or_insert_with(|| step.context.driver.create_tiny_texture(target, binding));
            Edit::Texture {
                unit,
                target,
                texture,
            }
            .apply_to(step.context, &mut self.undo);
        }
        match (all.is_empty(), self.undo.is_empty()) {
            (true, _) => Err("it samples no texture".into()),
            (false, true) => Err("only plain 2D textures and cube maps can be replaced".into()),
            (false, false) => Ok(()),
        }
    }

    fn change_program(&mut self, variant: Variant, step: &Step) -> Result<(), String> {
        let context = &*step.context;
        let operation = step.operation;
        let recorded = context.program_in_use();
        if recorded != context.program_run_by(operation) {
            return Err("it uses a program pipeline".into());
        }
        let key = (context.share_group(), recorded);
        let live = context.known_name(Class::Program, recorded.into()) as u32;
        let program = self.programs.entry((key, variant)).or_insert_with(|| {
            let mut sources = self.tracker.program(step, recorded).sources;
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
        self.undo.push(Undo::Call("glUseProgram", vec![live]));
        Ok(())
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
        let chosen = self
            .plan
            .subjects
            .contains(step.call.no(), step.operation, program);
        let Some(variant) = self.plan.variant(self.frame).filter(|_| chosen) else {
            return Issue::Call;
        };
        if self.findings.state.is_empty() {
            self.findings.state = step.context.unchecked(Driver::describe_state);
            if step.operation.runs_program() {
                self.describe_textures(step);
            }
            self.findings.bytes = step.bytes;
            self.findings.program = program;
            self.findings.sources = self.tracker.program(step, program).sources;
        }
        self.is_pictured = self.plan.takes_pictures
            && self.plan.replacement.is_none()
            && self.frame == self.plan.frame + 1;
        if self.is_pictured && self.findings.pictures[0].is_none() {
            self.findings.pictures[0] = target(step.context);
        }
        // One draw that a variant applies to is enough.
        let outcome = step.context.unchecked(|_| self.apply(variant, step));
        let is_left_out = variant == Variant::LeftOut && outcome.is_ok();
        let inapplicable = &mut self.findings.inapplicable;
        if !self.applied.contains(&variant) {
            inapplicable.retain(|(other, _)| *other != variant);
            match outcome {
                Ok(()) => self.applied.push(variant),
                Err(reason) => inapplicable.push((variant, reason)),
            }
        }
        self.omits_end = is_left_out && step.stem() == "glBegin";
        if is_left_out {
            Issue::Omit
        } else {
            Issue::Call
        }
    }

    fn stop(&mut self, context: &Context) {
        self.undo
            .drain(..)
            .rev()
            .for_each(|undo| undo.run(&context.driver));
        if std::mem::take(&mut self.is_pictured) {
            self.findings.pictures[1] = target(context);
        }
    }

    fn checkpoint(&mut self) {
        self.tracker.checkpoint();
    }

    fn rewound(&mut self) {
        self.tracker.rewind();
    }

    fn frame_end(&mut self, contexts: &mut Contexts) {
        let first_two = self
            .frame
            .checked_sub(self.plan.frame + 1)
            .filter(|run| *run < 2 && self.plan.replacement.is_some());
        if let Some(run) = first_two {
            self.findings.pictures[run as usize] = contexts.current().and_then(Context::picture);
        }
        self.frame += 1;
    }
}
