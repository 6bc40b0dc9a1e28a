//! What the real run of a frame shows about its work, from which changes are thought up.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::disturbance::Disturbance;
use crate::gl::{
    AttachedImage, Attachment, Buffer, Class, Driver, Query, Sampling, Size, Transfer, format_name,
};
use crate::profile::Program;
use crate::profile::side_jobs::edit::texture_binding;
use crate::profile::tracker::Tracker;
use crate::replay::{Context, ContextId, Operation, Step};
use crate::state::{
    Access, Effects, Follower, Kind, Needless, ObjectId, Part, Redundancy, Space, State,
};
use crate::trace::Call;

/// A call that does GPU work, or waits for it.
pub struct SeenWork {
    pub no: u64,
    /// Its vertices and its end, if it is a `glBegin`.
    pub followers: Vec<u64>,
    pub operation: Operation,
    pub context: ContextId,
    pub pass: Option<usize>,
    pub program: u32,
    pub has_pixels: Option<bool>,
    /// Whether it does anything but write pixels, or has failed.
    pub does_more: bool,
    /// Its function, and whether it writes.
    pub depth_test: Option<(u32, bool)>,
    pub blends: bool,
    pub textures: Vec<TextureUse>,
    /// The images that it reads.
    pub reads: Vec<ObjectId>,
    /// Of a `glClear`, or else 0.
    pub clear_mask: u32,
    /// The bytes that it reads into memory, or 0 for a `glFinish`.
    pub stall: Option<u64>,
    /// A rough time, which only chooses what is worth trying.
    pub weight_ns: f64,
    pub disturbance: Disturbance,
}

#[derive(Clone)]
pub struct TextureUse {
    pub unit: u32,
    pub target: u32,
    pub live: u32,
    pub object: ObjectId,
    pub name: String,
    pub storage: Attachment,
    pub sampling: Sampling,
    pub is_loaded: bool,
    pub compares: bool,
}

/// A run of work on one set of images, up to a clear of its depth.
pub struct SeenPass {
    pub context: ContextId,
    pub name: String,
    pub is_window: bool,
    pub objects: Vec<ObjectId>,
    pub size: Size,
    pub color: Option<Attachment>,
    pub has_one_color: bool,
    pub depth: Option<Attachment>,
    /// Empty where they cannot be replaced.
    pub images: Vec<AttachedImage>,
    has_drawn: bool,
}

/// What the model says of the latest call.
#[derive(Default)]
struct Touched {
    images: Vec<ObjectId>,
    uses: Vec<ObjectId>,
    does_more: bool,
    is_vertex: bool,
    /// What swaps have shown, or other frames read.
    results: Vec<ObjectId>,
}

#[derive(Default)]
pub struct Facts {
    pub pieces: Vec<SeenWork>,
    pub passes: Vec<SeenPass>,
    pub redundant_calls: Vec<u64>,
    /// The pointer calls whose client arrays the frame before had too.
    pub static_arrays: Vec<u64>,
    pub programs: Vec<Program>,
    redundancy: Redundancy,
    touched: Touched,
    earlier_arrays: FxHashSet<u64>,
    current_passes: FxHashMap<ContextId, usize>,
    /// Each with its piece.
    queries: Vec<(usize, Query)>,
    open_query: Option<u32>,
    is_in_primitive: bool,
    disturbance: Disturbance,
}

impl Follower for Touched {
    fn follow(&mut self, _: &State, effects: &Effects) {
        self.is_vertex = matches!(effects.kind, Kind::Vertex);
        self.does_more |= effects.is_from_list
            && !matches!(effects.kind, Kind::Renders | Kind::Vertex | Kind::Nothing);
        for access in effects.accesses {
            match *access {
                Access::Uses(object) if matches!(effects.kind, Kind::Presents) => {
                    self.results.push(object)
                }
                Access::Uses(object) => self.uses.push(object),
                Access::Paints(cell, _) if cell.is_written_by_shaders() => self.does_more = true,
                Access::Paints(cell, _) | Access::Passes(cell)
                    if cell.key.part != Part::Mipmaps =>
                {
                    self.images.push(cell.object)
                }
                Access::Changes(cell) if cell.key.part == Part::RasterPosition => {
                    self.does_more = true
                }
                _ => {}
            }
        }
    }
}

/// A hash of the data that the tracer has recorded for a client array.
fn client_array(call: Call) -> Option<u64> {
    let data = call
        .arguments()
        .last()?
        .bytes()
        .filter(|_| call.is_fake() && call.name().contains("Pointer"))?;
    Some(FxBuildHasher.hash_one(data))
}

/// GLES can only tell whether there were any, which is enough.
fn pixel_query(driver: &Driver) -> Option<u32> {
    let all = &driver.capabilities;
    let counting = all.sample_counts.then_some(glow::SAMPLES_PASSED);
    counting.or(
        (all.es((3, 0)) || all.has("GL_EXT_occlusion_query_boolean"))
            .then_some(glow::ANY_SAMPLES_PASSED),
    )
}

impl Facts {
    /// For each call of the frame before.
    pub fn note_earlier(&mut self, call: Call) {
        self.earlier_arrays.extend(client_array(call));
    }

    pub fn begin(&mut self, state: State, read_by_others: &[ObjectId]) {
        self.touched.results = read_by_others.into();
        self.redundancy = Redundancy::starting_from(state);
    }

    pub fn results(&self) -> &[ObjectId] {
        &self.touched.results
    }

    pub fn reach(&mut self, call: Call) {
        self.touched = Touched {
            results: std::mem::take(&mut self.touched.results),
            ..Touched::default()
        };
        if self.redundancy.judge_beside(call, &mut self.touched) == Some(Needless::Redundant) {
            self.redundant_calls.push(call.no());
        }
        if client_array(call).is_some_and(|hash| self.earlier_arrays.contains(&hash)) {
            self.static_arrays.push(call.no());
        }
        if let Some(piece) = self
            .pieces
            .last_mut()
            .filter(|_| self.is_in_primitive && self.touched.is_vertex)
        {
            piece.followers.push(call.no());
        }
    }

    pub fn start(&mut self, step: &Step, tracker: &mut Tracker) {
        let context = &*step.context;
        let operation = step.operation;
        let is_finish = step.stem() == "glFinish";
        if !operation.is_gpu_work() && !is_finish {
            return self.disturbance.add(step);
        }
        let driver = &context.driver;
        let clear_mask = if step.stem() == "glClear" {
            step.word_at(0)
        } else {
            0
        };
        let is_draw = operation == Operation::Draw;
        let reads_memory = operation == Operation::Readback
            && !step.stem().contains("Buffer")
            && !Transfer::Pack.uses_buffer(driver);
        let textures = if operation.runs_program() {
            texture_uses(step, tracker)
        } else {
            Vec::new()
        };
        let does_more =
            self.touched.does_more || (is_draw && driver.is_enabled(glow::STENCIL_TEST));
        // The model has all that is bound, and the driver knows what a plain draw samples.
        let reads = match operation {
            Operation::Draw
                if !self.touched.does_more
                    && !step.stem().contains("Pixels")
                    && !step.stem().contains("List") =>
            {
                tracker
                    .sampled(step)
                    .iter()
                    .map(|each| each.texture)
                    .collect()
            }
            Operation::Mipmap | Operation::Clear => Vec::new(),
            _ => self.touched.uses.clone(),
        };
        let piece = SeenWork {
            no: step.call.no(),
            followers: Vec::new(),
            operation,
            context: context.id,
            pass: self.pass(step, clear_mask, &tracker.state),
            program: context.program_run_by(operation),
            has_pixels: None,
            does_more,
            depth_test: (is_draw && driver.is_enabled(glow::DEPTH_TEST)).then(|| {
                (
                    driver.bound(glow::DEPTH_FUNC),
                    driver.bound(glow::DEPTH_WRITEMASK) != 0,
                )
            }),
            blends: is_draw && driver.is_enabled(glow::BLEND),
            textures,
            reads,
            clear_mask,
            stall: (is_finish || reads_memory).then_some(step.bytes),
            weight_ns: 0.0,
            disturbance: std::mem::take(&mut self.disturbance),
        };
        if piece.program != 0
            && self
                .programs
                .iter()
                .all(|known| known.number != piece.program)
        {
            self.programs.push(tracker.program(step, piece.program));
        }
        // Only one query can count at a time, and the program's has made this draw one that does
        // more.
        if is_draw
            && !does_more
            && let Some((target, query)) = pixel_query(driver).zip(driver.create_query())
        {
            driver.begin_query(target, query);
            self.open_query = Some(target);
            self.queries.push((self.pieces.len(), query));
        }
        self.is_in_primitive = step.stem() == "glBegin";
        self.pieces.push(piece);
    }

    pub fn stop(&mut self, context: &Context) {
        self.is_in_primitive = false;
        if let Some(target) = self.open_query.take() {
            // An error of the draw's own must stay, for the replay to find.
            context.driver.end_query(target);
        }
    }

    pub fn failed(&mut self, call: u64) {
        if let Some(piece) = self
            .pieces
            .last_mut()
            .filter(|piece| piece.no == call || piece.followers.last() == Some(&call))
        {
            piece.does_more = true;
        }
    }

    /// Reads the counts of one context's draws.
    pub fn collect(&mut self, context: &Context) {
        for (index, query) in &self.queries {
            let piece = &mut self.pieces[*index];
            if piece.context == context.id {
                piece.has_pixels = Some(
                    context
                        .unchecked(|driver| driver.reading_queries(|| driver.query_result(*query)))
                        > 0,
                );
            }
        }
    }

    fn pass(&mut self, step: &Step, clear_mask: u32, state: &State) -> Option<usize> {
        let context = &*step.context;
        let mut objects = self.touched.images.clone();
        objects.sort_unstable();
        objects.dedup();
        if objects.is_empty() || step.stem().contains("Named") {
            return None;
        }
        let goes_on = |index: &usize| {
            self.passes[*index].objects == objects
                && !(self.passes[*index].has_drawn && clear_mask & glow::DEPTH_BUFFER_BIT != 0)
        };
        let index = self
            .current_passes
            .get(&context.id)
            .copied()
            .filter(goes_on)
            .unwrap_or_else(|| {
                let earlier = self
                    .passes
                    .iter()
                    .filter(|other| other.objects == objects)
                    .count();
                let mut pass = context.unchecked(|_| SeenPass::of(context, objects, state));
                if earlier > 0 {
                    pass.name += &format!(" ({})", earlier + 1);
                }
                self.passes.push(pass);
                self.passes.len() - 1
            });
        self.current_passes.insert(context.id, index);
        self.passes[index].has_drawn |= step.operation == Operation::Draw;
        Some(index)
    }
}

impl SeenPass {
    fn of(context: &Context, objects: Vec<ObjectId>, state: &State) -> Self {
        let driver = &context.driver;
        let target = context.render_target();
        let is_object = driver.draw_framebuffer() != 0;
        let storage =
            |buffer| driver.attachment(driver.attachment_point(buffer).filter(|_| is_object)?);
        let window = context.window_storage().filter(|_| target == 0);
        let buffers = context.window_buffers();
        let window_depth = window
            .zip(buffers.depth_stencil().filter(|_| buffers.depth))
            .map(|(color, (format, _))| Attachment { format, ..color });
        let color = window.or_else(|| storage(Buffer::Color(0)));
        let depth = window_depth.or_else(|| storage(Buffer::Depth));
        let size = color
            .or(depth)
            .map(|storage| storage.size)
            .unwrap_or_default();
        let label = state
            .find(Space::Gl(Class::Framebuffer), target.into())
            .and_then(|id| state.object(id).label.clone());
        Self {
            context: context.id,
            name: label.unwrap_or_else(|| {
                if target == 0 {
                    "window".into()
                } else {
                    format!("framebuffer {target}, {size}")
                }
            }),
            is_window: target == 0,
            objects,
            size,
            color,
            has_one_color: storage(Buffer::Color(1)).is_none(),
            depth,
            images: is_object
                .then(|| driver.attached_images())
                .flatten()
                .unwrap_or_default(),
            has_drawn: false,
        }
    }
}

/// Those that can be replaced.
fn texture_uses(step: &Step, tracker: &mut Tracker) -> Vec<TextureUse> {
    let sampled = tracker.sampled(step);
    let uses = sampled.into_iter().filter_map(|sampled| {
        let unit = sampled.unit.into();
        let binding = texture_binding(sampled.target)?;
        let object = tracker.state.object(sampled.texture);
        let base = object.storage.base()?;
        let (live, sampling) = step.context.unchecked(|driver| {
            driver.on_unit(unit, || {
                (driver.bound(binding), driver.sampling(sampled.target))
            })
        });
        let name = object
            .label
            .clone()
            .unwrap_or_else(|| format!("texture {}", object.name));
        Some(TextureUse {
            unit,
            target: sampled.target,
            live,
            object: sampled.texture,
            name: format!(
                "{name}, {} {}",
                base.size,
                format_name(base.internal_format)
            ),
            storage: Attachment {
                size: base.size,
                format: base.internal_format,
                samples: 0,
            },
            sampling,
            is_loaded: object.storage.is_loaded,
            compares: sampled.compares,
        })
    });
    uses.collect()
}
