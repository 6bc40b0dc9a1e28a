//! Shaders and programs: their sources, and what goes into a link.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use regex::Regex;

use super::actions::ProgramAction;
use super::object::Link;
use super::textures::default_name;
use super::{Access, Key, Kind, ObjectId, Part, Space, State};
use crate::gl::{Class, Source, Stage};
use crate::trace::{Call, Value};

const PROGRAMS: Space = Space::Gl(Class::Program);

fn joined(parts: Value) -> String {
    let bytes: Vec<u8> = parts
        .elements()
        .chain([parts])
        .filter_map(Value::bytes)
        .flatten()
        .copied()
        .collect();
    String::from_utf8_lossy(&bytes).replace('\0', "")
}

/// The same for calls with the same function and arguments.
fn key_of_arguments(part: Part, call: Call) -> Key {
    let mut hasher = DefaultHasher::new();
    call.name().hash(&mut hasher);
    call.arguments()
        .flat_map(|value| value.elements().chain([value]))
        .for_each(|value| (value.bits(), value.bytes()).hash(&mut hasher));
    part.key().and(hasher.finish())
}

/// The units and targets of an assembly program's texture instructions.
fn assembly_samplers(text: &str) -> Vec<(u16, u32)> {
    static USE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"texture\s*(?:\[\s*([0-9]+)\s*\])?\s*,\s*(?:SHADOW)?(1D|2D|3D|CUBE|RECT)")
            .expect("it is valid")
    });
    let sampler = |found: regex::Captures| {
        let target = match &found[2] {
            "1D" => glow::TEXTURE_1D,
            "2D" => glow::TEXTURE_2D,
            "3D" => glow::TEXTURE_3D,
            "CUBE" => glow::TEXTURE_CUBE_MAP,
            _ => glow::TEXTURE_RECTANGLE,
        };
        (
            found
                .get(1)
                .and_then(|unit| unit.as_str().parse().ok())
                .unwrap_or(0),
            target,
        )
    };
    let mut samplers: Vec<_> = USE.captures_iter(text).map(sampler).collect();
    samplers.sort_unstable();
    samplers.dedup();
    samplers
}

impl State {
    /// The program that has this recorded name in the current context.
    pub fn program(&self, name: u32) -> Option<ObjectId> {
        self.find(PROGRAMS, name.into())
    }

    /// The program with this recorded name, if a thread's draws would run it.
    pub fn running(&mut self, thread: u32, name: u32) -> Option<ObjectId> {
        self.enter(thread)
            .then(|| self.program(name))?
            .filter(|program| self.running_programs().contains(program))
    }

    /// The program in use, or else those of the pipeline.
    pub fn running_programs(&self) -> Vec<ObjectId> {
        if let Some(program) = self.linked(self.own(Part::ProgramBinding.key())) {
            return vec![program];
        }
        let stages = self
            .linked(self.own(Part::PipelineBinding.key()))
            .into_iter()
            .flat_map(|id| &self.object(id).links);
        let mut programs: Vec<_> = stages
            .filter(|(key, _)| key.part == Part::Stage)
            .map(|(_, link)| link.object)
            .collect();
        programs.sort_unstable();
        programs.dedup();
        programs
    }

    pub(super) fn assembly_program(&mut self, target: u32) -> ObjectId {
        let bound = self.selected(Part::AssemblyBinding.at(target));
        bound
            .or_else(|| self.named(Space::AssemblyProgram, default_name(target)))
            .expect("the name is not 0")
    }

    pub(super) fn program_call(&mut self, call: Call, action: ProgramAction) -> Kind {
        let first = call.argument(0).bits();
        let object = match action {
            ProgramAction::CreateShader | ProgramAction::CreateLinked => {
                Some(self.make(PROGRAMS, call.result().bits()))
            }
            ProgramAction::Assembly => Some(self.assembly_program(first as u32)),
            _ => self.named(PROGRAMS, first),
        };
        let Some(object) = object else {
            return Kind::Nothing;
        };
        let build = object.cell(Part::Build.key());
        let last_text = || call.arguments().last().map(joined).unwrap_or_default();
        match action {
            ProgramAction::CreateShader | ProgramAction::CreateLinked => {
                let is_linked = action == ProgramAction::CreateLinked;
                let text = if is_linked {
                    last_text()
                } else {
                    String::new()
                };
                let made = self.object_mut(object);
                made.sources = Stage::from_gl(first as u32)
                    .map(|stage| Source { stage, text })
                    .into_iter()
                    .collect();
                made.linked_by = is_linked.then_some(call.no());
            }
            ProgramAction::Source => {
                let shader = self.object_mut(object);
                let source = |old: &Source| Source {
                    stage: old.stage,
                    text: joined(call.argument(2)),
                };
                shader.sources = shader.sources.iter().map(source).collect();
                self.accesses
                    .push(Access::Sets(object.cell(Part::Source.key()), 0));
            }
            ProgramAction::Compile => {
                self.accesses.extend([
                    Access::Needs(object.cell(Part::Source.key())),
                    Access::Sets(build, 0),
                ]);
            }
            ProgramAction::Attach | ProgramAction::Detach => {
                let Some(shader) = self.named(PROGRAMS, call.argument(1).bits()) else {
                    return Kind::Nothing;
                };
                let attachment = object.cell(Part::Shader.at(shader.0));
                if action == ProgramAction::Attach {
                    self.store(attachment, 0, Some(Link::to(shader)), 0);
                } else {
                    self.object_mut(object).links.remove(&attachment.key);
                    self.accesses.push(Access::Ends(attachment));
                }
            }
            ProgramAction::Prepare => self.accesses.push(Access::Sets(
                object.cell(key_of_arguments(Part::BeforeLink, call)),
                0,
            )),
            ProgramAction::Link => self.link(call, object),
            ProgramAction::Teach => {
                self.accesses.extend([
                    Access::Needs(build),
                    Access::SetsOnce(object.cell(key_of_arguments(Part::Location, call))),
                ]);
            }
            ProgramAction::Assembly => {
                self.object_mut(object).samples = assembly_samplers(&last_text()).into();
                self.accesses.push(Access::Sets(build, 0));
            }
        }
        Kind::Builds
    }

    fn link(&mut self, call: Call, program: ObjectId) {
        let mut shaders: Vec<ObjectId> = self
            .object(program)
            .links
            .values()
            .map(|link| link.object)
            .collect();
        shaders.sort_unstable();
        let mut sources: Vec<Source> = shaders
            .iter()
            .flat_map(|shader| self.object(*shader).sources.to_vec())
            .collect();
        sources.sort_by_key(|source| {
            (
                source.stage != Stage::Vertex,
                source.stage == Stage::Fragment,
            )
        });
        let linked = self.object_mut(program);
        linked.sources = sources.into();
        linked.linked_by = Some(call.no());
        self.accesses
            .extend(shaders.into_iter().chain([program]).map(Access::Uses));
        self.accesses.extend(
            [Part::Uniform, Part::Location].map(|part| Access::Resets(program, part, None)),
        );
        self.accesses
            .push(Access::Sets(program.cell(Part::Build.key()), 0));
    }
}
