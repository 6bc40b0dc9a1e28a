//! Says what each piece of GPU work is about, and builds the catalog that this refers to.
//!
//! It works outside every timed span, mostly from the recorded arguments.

mod linker;
mod resources;

pub use linker::{Key, Linker};
use resources::{Follower, Resources};
use rustc_hash::FxHashMap;

use crate::gl::{Attachment, Buffer, Class, CommandId, Driver, Transfer, format_name};
use crate::profile::{Description, Event, Group, Program, Subject, Surface, Target, Trait};
use crate::replay::{Context, ContextId, Field, Operation, Step};
use crate::trace::Value;

/// Groups that are never popped would otherwise nest without end.
const MAX_GROUP_DEPTH: usize = 64;

/// A context, a framebuffer, its attachments, and the face and layer of the first.
type TargetKey = (ContextId, u32, Vec<(Attachment, u64)>, [u32; 2]);

type Emit<'a> = &'a mut dyn FnMut(Event);

#[derive(Clone, Copy)]
enum Interest {
    None,
    Program,
    Resource(Follower),
    Label,
    PushGroup,
    PopGroup,
    Marker,
    Attachment,
    Query,
}

#[derive(Default)]
struct ContextState {
    groups: Vec<Option<u32>>,
    marker: Option<u32>,
    /// By recorded framebuffer, until anything is attached or given storage.
    targets: FxHashMap<u32, u32>,
    last_target: Option<u32>,
    open_queries: u32,
}

pub struct Scene {
    interests: Vec<Option<Interest>>,
    linker: Linker,
    resources: Resources,
    contexts: FxHashMap<ContextId, ContextState>,
    /// The place in the catalog of each program as it is linked now.
    program_indices: FxHashMap<Key, u32>,
    programs: Vec<Program>,
    program_labels: FxHashMap<Key, String>,
    target_indices: FxHashMap<TargetKey, u32>,
    targets: Vec<Target>,
    target_labels: FxHashMap<(ContextId, u32), String>,
    groups: FxHashMap<Group, u32>,
    /// That of the latest `glBegin`.
    pub primitive_mode: u32,
}

impl Default for Scene {
    fn default() -> Self {
        Self {
            interests: vec![None; CommandId::all().len()],
            linker: Linker::default(),
            resources: Resources::default(),
            contexts: FxHashMap::default(),
            program_indices: FxHashMap::default(),
            programs: Vec::new(),
            program_labels: FxHashMap::default(),
            target_indices: FxHashMap::default(),
            targets: Vec::new(),
            target_labels: FxHashMap::default(),
            groups: FxHashMap::default(),
            primitive_mode: 0,
        }
    }
}

impl Interest {
    fn of(stem: &str) -> Self {
        match stem {
            "glObjectLabel" | "glLabelObject" => Self::Label,
            "glPushDebugGroup" | "glPushGroupMarker" => Self::PushGroup,
            "glPopDebugGroup" | "glPopGroupMarker" => Self::PopGroup,
            "glInsertEventMarker" | "glStringMarker" | "glDebugMessageInsert" => Self::Marker,
            "glBeginQuery" | "glEndQuery" => Self::Query,
            "glBindFramebuffer" => Self::None,
            _ if ["Framebuffer", "RenderbufferStorage", "DrawBuffer"].iter().any(|part| stem.contains(part)) => {
                Self::Attachment
            }
            _ if Linker::follows(stem) => Self::Program,
            _ => Resources::follower(stem).map_or(Self::None, Self::Resource),
        }
    }
}

fn last_text(step: &Step) -> Option<String> {
    let bytes = step.call.arguments().last()?.bytes()?;
    Some(String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned()).filter(|text| !text.is_empty())
}

impl Scene {
    /// Takes note of a call that has succeeded.
    #[inline]
    pub fn follow(&mut self, step: &Step, emit: Emit) {
        let interest = *self.interests[step.command().index()].get_or_insert_with(|| Interest::of(step.stem()));
        if !matches!(interest, Interest::None) {
            self.follow_closely(interest, step, emit);
        }
    }

    fn follow_closely(&mut self, interest: Interest, step: &Step, emit: Emit) {
        let state = self.contexts.entry(step.context.id).or_default();
        match interest {
            Interest::None => {}
            Interest::Resource(follower) => {
                if step.integer(Field::InternalFormat).is_some() {
                    state.targets.clear();
                }
                follower(&mut self.resources, step, emit);
            }
            Interest::Attachment => state.targets.clear(),
            Interest::Query if matches!(step.word_at(0), glow::TIME_ELAPSED) => {}
            Interest::Query if step.stem() == "glBeginQuery" => state.open_queries += 1,
            Interest::Query => state.open_queries = state.open_queries.saturating_sub(1),
            Interest::Program => {
                if let Some(key) = self.linker.follow(step) {
                    self.program_indices.remove(&key);
                    if step.stem().starts_with("glCreate") {
                        self.program_labels.remove(&key);
                    }
                }
            }
            Interest::Label => self.label(step, emit),
            Interest::PopGroup => (_, state.marker) = (state.groups.pop(), None),
            Interest::Marker
                if step.stem() == "glDebugMessageInsert"
                    && step.call.argument(1).bits() != u64::from(glow::DEBUG_TYPE_MARKER) => {}
            Interest::PushGroup | Interest::Marker => {
                let parent = state.groups.last().copied().flatten();
                let next = self.groups.len() as u32;
                let entry = self.groups.entry(Group { parent, name: last_text(step).unwrap_or_default() });
                let index = (state.groups.len() < MAX_GROUP_DEPTH).then(|| {
                    *entry.or_insert_with_key(|group| {
                        emit(Event::Describe(next, Description::Group(group.clone())));
                        next
                    })
                });
                state.marker = index.filter(|_| matches!(interest, Interest::Marker));
                if matches!(interest, Interest::PushGroup) {
                    state.groups.push(index.or(parent));
                }
            }
        }
    }

    fn label(&mut self, step: &Step, emit: Emit) {
        const PROGRAM_OBJECT: u32 = 0x8b40;
        let [kind, name] = [0, 1].map(|position| step.call.argument(position).bits() as u32);
        let (key, label) = ((step.context.share_group(), name), last_text(step));
        match (kind, label) {
            (glow::TEXTURE, label) => self.resources.label(key, label, emit),
            (glow::PROGRAM | PROGRAM_OBJECT, Some(label)) => {
                if let Some(&index) = self.program_indices.get(&key) {
                    self.programs[index as usize].label = Some(label.clone());
                    emit(Event::Describe(index, Description::Program(self.programs[index as usize].clone())));
                }
                self.program_labels.insert(key, label);
            }
            (glow::FRAMEBUFFER, Some(label)) => {
                self.target_labels.insert((step.context.id, name), label);
                self.contexts.entry(step.context.id).or_default().targets.clear();
            }
            _ => {}
        }
    }

    /// Describes GPU work that is about to be issued.
    pub fn describe(&mut self, step: &Step, frame: u64, emit: Emit) -> Subject {
        let (context, stem) = (&*step.context, step.stem());
        let state = self.contexts.entry(context.id).or_default();
        let (in_query, last_target) = (state.open_queries > 0, state.last_target);
        let mut subject = Subject {
            group: state.marker.or(state.groups.last().copied().flatten()),
            bytes: step.bytes,
            ..Subject::default()
        };
        subject.program = self.program(context, step.operation, emit);
        match step.operation {
            Operation::Draw => {
                subject.target = Some(self.target(context, context.render_target(), emit));
                let (texture, plain) = self.resources.draw(step, frame);
                subject.texture = texture;
                subject.mark(Trait::NoMipmaps, plain);
                subject.mark(Trait::SideEffects, in_query);
                self.primitive_mode = step.word(Field::Mode);
                describe_draw(step, &mut subject);
            }
            Operation::Clear if stem == "glClear" || stem.starts_with("glClearBuffer") && !stem.ends_with("Data") => {
                subject.target = Some(self.target(context, context.render_target(), emit));
                let what = step.word_at(0);
                let depth = if stem == "glClear" {
                    what & glow::DEPTH_BUFFER_BIT != 0
                } else {
                    matches!(what, glow::DEPTH | glow::DEPTH_STENCIL)
                };
                subject.mark(Trait::ResetsDepth, depth);
            }
            Operation::Clear => {
                subject.mark(Trait::ResetsDepth, stem.contains("Framebuffer") && step.word_at(1) != glow::COLOR)
            }
            Operation::Blit => {
                subject.mark(
                    Trait::ResetsDepth,
                    step.word_at(step.call.arguments().len().saturating_sub(2)) & glow::DEPTH_BUFFER_BIT != 0,
                );
                subject.target = last_target.filter(|index| {
                    let target = &self.targets[*index as usize];
                    let source = context.known_name(Class::Framebuffer, target.framebuffer.into()) as u32;
                    target.samples > 0
                        && (stem.contains("Named") || context.driver.bound(glow::READ_FRAMEBUFFER_BINDING) == source)
                });
            }
            Operation::Upload => {
                let (texture, used) = self.resources.upload(step, frame);
                subject.texture = texture;
                subject.mark(Trait::ChangesUsed, used);
                let sides = [Field::Height, Field::Depth].map(|side| step.amount(side).unwrap_or(1));
                subject.texels = sides.into_iter().fold(step.amount(Field::Width).unwrap_or(0), u64::saturating_mul);
            }
            Operation::Readback => {
                subject.mark(Trait::Buffered, !stem.contains("Buffer") && Transfer::Pack.uses_buffer(&context.driver))
            }
            _ => {}
        }
        subject
    }

    pub fn describe_resolve(&mut self, context: &Context, emit: Emit) -> Subject {
        Subject { target: Some(self.target(context, 0, emit)), ..Subject::default() }
    }

    fn program(&mut self, context: &Context, operation: Operation, emit: Emit) -> Option<u32> {
        let number = Some(context.program_run_by(operation)).filter(|number| *number != 0)?;
        let key = (context.share_group(), number);
        Some(*self.program_indices.entry(key).or_insert_with(|| {
            let sources = self.linker.linked.get(&key).cloned().unwrap_or_default();
            let program = Program { number, label: self.program_labels.get(&key).cloned(), sources };
            let index = self.programs.iter().rposition(|known| *known == program).unwrap_or_else(|| {
                emit(Event::Describe(self.programs.len() as u32, Description::Program(program.clone())));
                self.programs.push(program);
                self.programs.len() - 1
            });
            index as u32
        }))
    }

    /// `framebuffer` is the window's, or the one that is drawn to.
    fn target(&mut self, context: &Context, framebuffer: u32, emit: Emit) -> u32 {
        let window = context.window_storage();
        let state = self.contexts.entry(context.id).or_default();
        let still = |index: &&u32| {
            framebuffer != 0 || window.is_none_or(|window| window.size == self.targets[**index as usize].size)
        };
        let index = state.targets.get(&framebuffer).filter(still).copied().unwrap_or_else(|| {
            let (colors, depth) = match framebuffer {
                0 => {
                    let object = u64::from(context.id) << 40;
                    let depth =
                        window.map(|color| (Attachment { format: glow::DEPTH24_STENCIL8, ..color }, object + 1));
                    (window.map(|color| (color, object)).into_iter().collect(), depth)
                }
                _ => context.unchecked(|driver| {
                    let colors: Vec<_> = (0..8).filter_map(|index| surface(driver, Buffer::Color(index))).collect();
                    (colors, surface(driver, Buffer::Depth))
                }),
            };
            let all: Vec<_> = colors.iter().copied().chain(depth).collect();
            let first = if colors.is_empty() { glow::DEPTH_ATTACHMENT } else { glow::COLOR_ATTACHMENT0 };
            let parts =
                [glow::FRAMEBUFFER_ATTACHMENT_TEXTURE_CUBE_MAP_FACE, glow::FRAMEBUFFER_ATTACHMENT_TEXTURE_LAYER];
            let part = if framebuffer == 0 {
                [0; 2]
            } else {
                context.unchecked(|driver| parts.map(|name| driver.attached(first, name)))
            };
            let named = |(storage, object): &(Attachment, u64)| Surface {
                format: format_name(storage.format),
                object: *object,
            };
            let target = Target {
                context: context.id,
                framebuffer,
                label: self.target_labels.get(&(context.id, framebuffer)).cloned(),
                size: all.first().map(|first| first.0.size).unwrap_or_default(),
                samples: all.first().map_or(0, |first| first.0.samples),
                colors: colors.iter().map(named).collect(),
                depth: depth.as_ref().map(named),
            };
            let index =
                *self.target_indices.entry((context.id, framebuffer, all, part)).or_insert(self.targets.len() as u32);
            if self.targets.get(index as usize) != Some(&target) {
                emit(Event::Describe(index, Description::Target(target.clone())));
                self.targets.resize_with(self.targets.len().max(index as usize + 1), Target::default);
                self.targets[index as usize] = target;
            }
            state.targets.insert(framebuffer, index);
            index
        });
        *state.last_target.insert(index)
    }
}

/// What is attached as a buffer, and a number for the object.
fn surface(driver: &Driver, buffer: Buffer) -> Option<(Attachment, u64)> {
    let point = driver.attachment_point(buffer)?;
    let about = |name| u64::from(driver.attached(point, name));
    let storage = driver.attachment(point)?;
    Some((
        storage,
        (about(glow::FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE) & 3) << 32 | about(glow::FRAMEBUFFER_ATTACHMENT_OBJECT_NAME),
    ))
}

fn describe_draw(step: &Step, subject: &mut Subject) {
    let (driver, stem) = (&step.context.driver, step.stem());
    subject.mark(Trait::ClientArrays, step.reads_client_arrays);
    subject.mark(Trait::Immediate, stem == "glBegin");
    if driver.is_enabled(glow::DEPTH_TEST) {
        let always = driver.bound(glow::DEPTH_FUNC) == glow::ALWAYS;
        subject.mark(if always { Trait::ResetsDepth } else { Trait::TestsDepth }, true);
    }
    let discards = driver.capabilities.since((3, 0), (3, 0)) && driver.is_enabled(glow::RASTERIZER_DISCARD);
    subject.mark(Trait::SideEffects, discards || driver.is_enabled(glow::STENCIL_TEST));
    let counts = step.recorded(Field::Count);
    if !counts.is_missing() && step.integer(Field::Mode).is_some() {
        let lone = (!stem.contains("Multi")).then_some(counts);
        for count in counts.elements().chain(lone).map(Value::bits) {
            subject.set_vertices(step.word(Field::Mode), (count as i32).max(0) as u64);
        }
        let instances = step.amount(Field::Instances).filter(|_| stem.contains("Instanced")).unwrap_or(1);
        [&mut subject.vertices, &mut subject.triangles].into_iter().flatten().for_each(|count| *count *= instances);
    }
}
