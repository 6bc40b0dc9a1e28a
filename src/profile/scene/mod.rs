//! Says what each piece of GPU work is about, and builds the catalog that this refers to.
//!
//! It works outside every timed span, mostly from the recorded arguments.

mod resources;

use resources::Resources;
use rustc_hash::FxHashMap;

use super::tracker::Tracker;
use crate::gl::{Attachment, Buffer, Class, CommandId, Driver, Transfer, format_name};
use crate::profile::{Description, Event, Group, Program, Subject, Surface, Target, WorkFlag};
use crate::replay::{Context, ContextId, Field, Operation, Step};
use crate::state::ObjectId;
use crate::trace::{Call, Value};

/// Groups that are never popped would otherwise nest without end.
const MAX_GROUP_DEPTH: usize = 64;

/// A context, a framebuffer, its attachments, and the face and layer of the first.
type TargetKey = (ContextId, u32, Vec<(Attachment, u64)>, [u32; 2]);

type Emit<'a> = &'a mut dyn FnMut(Event);

#[derive(Clone, Copy)]
enum Interest {
    None,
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
    pub tracker: Tracker,
    resources: Resources,
    contexts: FxHashMap<ContextId, ContextState>,
    /// The place in the catalog of each program, by the call that linked it.
    program_indices: FxHashMap<(ObjectId, Option<u64>), u32>,
    programs: Vec<Program>,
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
            tracker: Tracker::default(),
            resources: Resources::default(),
            contexts: FxHashMap::default(),
            program_indices: FxHashMap::default(),
            programs: Vec::new(),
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
            _ if [
                "Framebuffer",
                "Storage",
                "TexImage",
                "TextureImage",
                "DrawBuffer",
            ]
            .iter()
            .any(|part| stem.contains(part)) =>
            {
                Self::Attachment
            }
            _ => Self::None,
        }
    }
}

impl Scene {
    /// To be given every call before it is made.
    #[inline]
    pub fn reach(&mut self, call: Call, frame: u64) {
        self.resources.frame = frame;
        self.resources.changed = None;
        self.resources.shaders_write = false;
        self.tracker.state.apply(call, &mut self.resources);
    }

    /// Takes note of a call that has succeeded.
    #[inline]
    pub fn follow(&mut self, step: &Step, emit: Emit) {
        if let Some(changed) = self.resources.changed {
            self.resources.describe(&self.tracker.state, changed, emit);
        }
        let interest = *self.interests[step.command().index()]
            .get_or_insert_with(|| Interest::of(step.stem()));
        if !matches!(interest, Interest::None) {
            self.follow_closely(interest, step, emit);
        }
    }

    fn follow_closely(&mut self, interest: Interest, step: &Step, emit: Emit) {
        let state = self.contexts.entry(step.context.id).or_default();
        match interest {
            Interest::None => {}
            Interest::Attachment => state.targets.clear(),
            Interest::Query if matches!(step.word_at(0), glow::TIME_ELAPSED) => {}
            Interest::Query if step.stem() == "glBeginQuery" => state.open_queries += 1,
            Interest::Query => state.open_queries = state.open_queries.saturating_sub(1),
            Interest::Label => self.label(step, emit),
            Interest::PopGroup => (_, state.marker) = (state.groups.pop(), None),
            Interest::Marker
                if step.stem() == "glDebugMessageInsert"
                    && step.call.argument(1).bits() != u64::from(glow::DEBUG_TYPE_MARKER) => {}
            Interest::PushGroup | Interest::Marker => {
                let parent = state.groups.last().copied().flatten();
                let next = self.groups.len() as u32;
                let entry = self.groups.entry(Group {
                    parent,
                    name: step.call.last_text().unwrap_or_default(),
                });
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
        let Some(id) = self.resources.changed else {
            return;
        };
        let object = self.tracker.state.object(id);
        if let Some(&index) = self.program_indices.get(&(id, object.linked_by)) {
            self.programs[index as usize]
                .label
                .clone_from(&object.label);
            emit(Event::Describe(
                index,
                Description::Program(self.programs[index as usize].clone()),
            ));
        }
        if let Some(label) = object
            .label
            .clone()
            .filter(|_| object.is(Class::Framebuffer))
        {
            self.target_labels
                .insert((step.context.id, object.name as u32), label);
            self.contexts
                .entry(step.context.id)
                .or_default()
                .targets
                .clear();
        }
    }

    /// Describes GPU work that is about to be issued.
    pub fn describe(&mut self, step: &Step, emit: Emit) -> Subject {
        let context = &*step.context;
        let stem = step.stem();
        let state = self.contexts.entry(context.id).or_default();
        let in_query = state.open_queries > 0;
        let last_target = state.last_target;
        let mut subject = Subject {
            group: state.marker.or(state.groups.last().copied().flatten()),
            bytes: step.bytes,
            ..Subject::default()
        };
        subject.program = self.program(step, emit);
        if step.operation.runs_program() {
            let sampled = self.tracker.sampled(step);
            sampled
                .iter()
                .for_each(|each| self.resources.note_use(each.texture));
            if let Some((first, others)) = sampled.split_first() {
                subject.texture = self.resources.index(first.texture);
                subject.more_textures = self.resources.set_of(others, emit);
                subject.mark(
                    WorkFlag::NoMipmaps,
                    matches!(first.min_filter, glow::NEAREST | glow::LINEAR),
                );
            }
        }
        match step.operation {
            Operation::Draw => {
                subject.target = Some(self.target(context, context.render_target(), emit));
                subject.mark(
                    WorkFlag::SideEffects,
                    in_query || self.resources.shaders_write,
                );
                self.primitive_mode = step.word(Field::Mode);
                describe_draw(step, &mut subject);
            }
            Operation::Clear
                if stem == "glClear"
                    || stem.starts_with("glClearBuffer") && !stem.ends_with("Data") =>
            {
                subject.target = Some(self.target(context, context.render_target(), emit));
                let what = step.word_at(0);
                let depth = if stem == "glClear" {
                    what & glow::DEPTH_BUFFER_BIT != 0
                } else {
                    matches!(what, glow::DEPTH | glow::DEPTH_STENCIL)
                };
                subject.mark(WorkFlag::ResetsDepth, depth);
            }
            Operation::Clear => subject.mark(
                WorkFlag::ResetsDepth,
                stem.contains("Framebuffer") && step.word_at(1) != glow::COLOR,
            ),
            Operation::Blit => {
                subject.mark(
                    WorkFlag::ResetsDepth,
                    step.word_at(step.call.arguments().len().saturating_sub(2))
                        & glow::DEPTH_BUFFER_BIT
                        != 0,
                );
                subject.target = last_target.filter(|index| {
                    let target = &self.targets[*index as usize];
                    let source =
                        context.known_name(Class::Framebuffer, target.framebuffer.into()) as u32;
                    target.samples > 0
                        && (stem.contains("Named")
                            || context.driver.bound(glow::READ_FRAMEBUFFER_BINDING) == source)
                });
            }
            Operation::Upload => {
                if let Some(changed) = self.resources.changed {
                    subject.texture = self.resources.describe(&self.tracker.state, changed, emit);
                    let waits = stem.contains("Tex") || stem.contains("Sub");
                    subject.mark(
                        WorkFlag::ChangesUsed,
                        waits && self.resources.is_used_in_frame(changed),
                    );
                }
                let sides =
                    [Field::Height, Field::Depth].map(|side| step.amount(side).unwrap_or(1));
                subject.texels = sides
                    .into_iter()
                    .fold(step.amount(Field::Width).unwrap_or(0), u64::saturating_mul);
            }
            Operation::Readback => subject.mark(
                WorkFlag::Buffered,
                !stem.contains("Buffer") && Transfer::Pack.uses_buffer(&context.driver),
            ),
            _ => {}
        }
        subject
    }

    pub fn describe_resolve(&mut self, context: &Context, emit: Emit) -> Subject {
        Subject {
            target: Some(self.target(context, 0, emit)),
            ..Subject::default()
        }
    }

    fn program(&mut self, step: &Step, emit: Emit) -> Option<u32> {
        let number =
            Some(step.context.program_run_by(step.operation)).filter(|number| *number != 0)?;
        let state = &mut self.tracker.state;
        let id = state
            .enter(step.call.thread())
            .then(|| state.program(number))??;
        let object = state.object(id);
        Some(
            *self
                .program_indices
                .entry((id, object.linked_by))
                .or_insert_with(|| {
                    let program = Program {
                        number,
                        label: object.label.clone(),
                        sources: object.sources.to_vec(),
                    };
                    let index = self
                        .programs
                        .iter()
                        .rposition(|known| *known == program)
                        .unwrap_or_else(|| {
                            emit(Event::Describe(
                                self.programs.len() as u32,
                                Description::Program(program.clone()),
                            ));
                            self.programs.push(program);
                            self.programs.len() - 1
                        });
                    index as u32
                }),
        )
    }

    /// `framebuffer` is the window's, or the one that is drawn to.
    fn target(&mut self, context: &Context, framebuffer: u32, emit: Emit) -> u32 {
        let window = context.window_storage();
        let state = self.contexts.entry(context.id).or_default();
        let still = |index: &&u32| {
            framebuffer != 0
                || window.is_none_or(|window| window.size == self.targets[**index as usize].size)
        };
        let index = state
            .targets
            .get(&framebuffer)
            .filter(still)
            .copied()
            .unwrap_or_else(|| {
                let (colors, depth) = match framebuffer {
                    0 => {
                        let object = u64::from(context.id) << 40;
                        let buffers = context.window_buffers();
                        let depth = window
                            .zip(buffers.depth_stencil().filter(|_| buffers.depth))
                            .map(|(color, (format, _))| {
                                (Attachment { format, ..color }, object + 1)
                            });
                        (
                            window.map(|color| (color, object)).into_iter().collect(),
                            depth,
                        )
                    }
                    _ => context.unchecked(|driver| {
                        let colors: Vec<_> = (0..8)
                            .filter_map(|index| surface(driver, Buffer::Color(index)))
                            .collect();
                        (colors, surface(driver, Buffer::Depth))
                    }),
                };
                let all: Vec<_> = colors.iter().copied().chain(depth).collect();
                let first = if colors.is_empty() {
                    glow::DEPTH_ATTACHMENT
                } else {
                    glow::COLOR_ATTACHMENT0
                };
                let parts = [
                    glow::FRAMEBUFFER_ATTACHMENT_TEXTURE_CUBE_MAP_FACE,
                    glow::FRAMEBUFFER_ATTACHMENT_TEXTURE_LAYER,
                ];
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
                let index = *self
                    .target_indices
                    .entry((context.id, framebuffer, all, part))
                    .or_insert(self.targets.len() as u32);
                if self.targets.get(index as usize) != Some(&target) {
                    emit(Event::Describe(index, Description::Target(target.clone())));
                    self.targets
                        .resize_with(self.targets.len().max(index as usize + 1), Target::default);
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
        (about(glow::FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE) & 3) << 32
            | about(glow::FRAMEBUFFER_ATTACHMENT_OBJECT_NAME),
    ))
}

fn describe_draw(step: &Step, subject: &mut Subject) {
    let driver = &step.context.driver;
    let stem = step.stem();
    subject.mark(WorkFlag::ClientArrays, step.reads_client_arrays);
    subject.mark(WorkFlag::Immediate, stem == "glBegin");
    if driver.is_enabled(glow::DEPTH_TEST) {
        let always = driver.bound(glow::DEPTH_FUNC) == glow::ALWAYS;
        subject.mark(
            if always {
                WorkFlag::ResetsDepth
            } else {
                WorkFlag::TestsDepth
            },
            true,
        );
    }
    let discards =
        driver.capabilities.since((3, 0), (3, 0)) && driver.is_enabled(glow::RASTERIZER_DISCARD);
    subject.mark(
        WorkFlag::SideEffects,
        discards || driver.is_enabled(glow::STENCIL_TEST),
    );
    let counts = step.recorded(Field::Count);
    if !counts.is_missing() && step.integer(Field::Mode).is_some() {
        let lone = (!stem.contains("Multi")).then_some(counts);
        for count in counts.elements().chain(lone).map(Value::bits) {
            subject.set_vertices(step.word(Field::Mode), (count as i32).max(0) as u64);
        }
        let instances = step
            .amount(Field::Instances)
            .filter(|_| stem.contains("Instanced"))
            .unwrap_or(1);
        [&mut subject.vertices, &mut subject.triangles]
            .into_iter()
            .flatten()
            .for_each(|count| *count *= instances);
    }
}
