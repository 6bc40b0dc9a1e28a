//! What draws, clears, blits, dispatches and queries read and write.

use super::actions::WorkAction;
use super::effect::Effect;
use super::object::Link;
use super::set::size_of_number;
use super::textures::default_name;
use super::{Access, Cell, Key, Kind, ObjectId, Part, Space, State};
use crate::gl::{Class, constant};
use crate::trace::Call;

const ASSEMBLY_TARGETS: [u32; 2] = [constant::VERTEX_PROGRAM_ARB, constant::FRAGMENT_PROGRAM_ARB];
const ALL_BUFFERS: u32 = glow::COLOR_BUFFER_BIT | glow::DEPTH_BUFFER_BIT | glow::STENCIL_BUFFER_BIT;
/// A new framebuffer's: the first goes to attachment 0, and the others nowhere.
const INITIAL_DRAW_BUFFERS: u64 = !0xff;

/// What a shader or the pipeline writes anywhere in an object.
fn written(object: ObjectId) -> Access {
    Access::Paints(object.cell(super::key::ANYWHERE), false)
}

impl State {
    pub(super) fn is_enabled(&self, capability: u32) -> bool {
        self.number(self.own(Part::Enable.at(capability)))
            .is_some_and(|on| on != 0)
    }

    pub(super) fn work(&mut self, call: Call, effect: &Effect, action: WorkAction) -> Kind {
        match action {
            WorkAction::Draw | WorkAction::Begin | WorkAction::Pixels => {
                // A draw of transform feedback names the object that counted its vertices.
                let named = self.need_named(call, effect);
                self.accesses.extend(named.into_iter().map(Access::Uses));
                self.use_sources();
                self.run_programs();
                if action == WorkAction::Pixels {
                    self.draw_pixels(effect);
                }
                let tested = [
                    (glow::DEPTH_TEST, glow::DEPTH_BUFFER_BIT),
                    (glow::STENCIL_TEST, glow::STENCIL_BUFFER_BIT),
                ];
                let tested = tested
                    .into_iter()
                    .filter(|test| action == WorkAction::Pixels || self.is_enabled(test.0));
                self.paint(
                    None,
                    tested.fold(glow::COLOR_BUFFER_BIT, |bits, test| bits | test.1),
                    None,
                    false,
                );
            }
            WorkAction::Dispatch => {
                self.use_sources();
                self.run_programs();
                return Kind::Builds;
            }
            WorkAction::Clear => self.paint(None, call.argument(0).bits() as u32, None, true),
            WorkAction::ClearOne => self.clear_one(call, effect),
            WorkAction::Blit => {
                let named = (effect.named.len() == 2)
                    .then(|| [0, 1].map(|position| self.named_framebuffer(call, position)));
                self.use_framebuffer(glow::READ_FRAMEBUFFER, named.map(|named| named[0]));
                self.paint(
                    named.map(|named| named[1]),
                    effect.argument(call, "mask").unwrap_or(0) as u32,
                    None,
                    false,
                );
            }
            WorkAction::ReadPixels => {
                self.use_framebuffer(glow::READ_FRAMEBUFFER, None);
                return self.pack_pixels();
            }
            _ => return self.query(call, effect, action),
        }
        Kind::Renders
    }

    fn named_framebuffer(&mut self, call: Call, position: usize) -> ObjectId {
        self.named(
            Space::Gl(Class::Framebuffer),
            call.argument(position).bits(),
        )
        .unwrap_or(self.context().framebuffer)
    }

    fn draw_pixels(&mut self, effect: &Effect) {
        let position = self.context().raster.cell(Part::RasterPosition.key());
        self.accesses.push(if effect.stem() == "Bitmap" {
            Access::Changes(position)
        } else {
            Access::Needs(position)
        });
        if effect.stem() == "CopyPixels" {
            self.use_framebuffer(glow::READ_FRAMEBUFFER, None);
        }
        let buffer = self.selected_buffer(glow::PIXEL_UNPACK_BUFFER);
        self.accesses.extend(buffer.map(Access::Uses));
    }

    /// For a read-back, which leaves something behind only in a buffer.
    pub(super) fn pack_pixels(&mut self) -> Kind {
        self.accesses.push(Access::Uses(self.context().object));
        let Some(buffer) = self.selected_buffer(glow::PIXEL_PACK_BUFFER) else {
            return Kind::Nothing;
        };
        self.accesses.push(written(buffer));
        Kind::Builds
    }

    /// The context's settings, and the arrays that vertices come from.
    pub(super) fn use_sources(&mut self) {
        let context = self.context().object;
        let vertex_array = self.vertex_array();
        self.accesses
            .extend([Access::Uses(context), Access::Uses(vertex_array)]);
        self.accesses.extend(
            self.objects[vertex_array.0 as usize]
                .links
                .values()
                .map(|link| Access::Uses(link.object)),
        );
    }

    /// Only a driver knows what a shader really uses, so all that is bound for one counts.
    fn run_programs(&mut self) {
        let programs = self.running_programs();
        let has_shaders = !programs.is_empty();
        let feeds_back = self.number(self.own(Part::Feedback.key())).is_some();
        let mut accesses = std::mem::take(&mut self.accesses);
        accesses.extend(programs.into_iter().map(Access::Uses));
        for (key, &Link { object, .. }) in &self.object(self.context().object).links {
            match (key.part, key.first) {
                (Part::IndexedBuffer, glow::TRANSFORM_FEEDBACK_BUFFER) if feeds_back => {
                    accesses.push(written(object))
                }
                (Part::FeedbackBinding, _) if feeds_back => {
                    accesses.extend(
                        self.object(object)
                            .links
                            .values()
                            .map(|link| link.object)
                            .chain([object])
                            .map(written),
                    );
                }
                (Part::ActiveQuery, _) => accesses.push(written(object)),
                (Part::ImageBinding, _)
                | (
                    Part::IndexedBuffer,
                    glow::SHADER_STORAGE_BUFFER | glow::ATOMIC_COUNTER_BUFFER,
                ) if has_shaders => {
                    accesses.extend([Access::Uses(object), written(object)]);
                }
                (Part::TextureBinding, _) if has_shaders => {
                    accesses.extend(
                        self.object(object)
                            .links
                            .values()
                            .map(|link| link.object)
                            .chain([object])
                            .map(Access::Uses),
                    );
                }
                (
                    Part::SamplerBinding
                    | Part::PipelineBinding
                    | Part::AssemblyBinding
                    | Part::Condition,
                    _,
                )
                | (Part::IndexedBuffer, glow::UNIFORM_BUFFER)
                | (
                    Part::BufferBinding,
                    glow::DRAW_INDIRECT_BUFFER
                    | glow::DISPATCH_INDIRECT_BUFFER
                    | glow::PARAMETER_BUFFER,
                ) => {
                    accesses.push(Access::Uses(object));
                }
                _ => {}
            }
        }
        let samplers = if has_shaders {
            vec![(0, glow::TEXTURE_2D)]
        } else {
            self.fixed_samplers()
        };
        let textures = samplers
            .into_iter()
            .filter_map(|(unit, target)| self.sampled(unit, target));
        accesses.extend(textures.map(|sampled| Access::Uses(sampled.texture)));
        let unnamed = ASSEMBLY_TARGETS
            .into_iter()
            .filter_map(|target| self.find(Space::AssemblyProgram, default_name(target)));
        accesses.extend(unnamed.map(Access::Uses));
        self.accesses = accesses;
    }

    /// Each image of a framebuffer: the point that it is attached at, and what holds it.
    fn images(&self, framebuffer: ObjectId, is_read: bool) -> Vec<(u32, Link)> {
        if framebuffer != self.context().framebuffer {
            return self
                .object(framebuffer)
                .links
                .iter()
                .map(|(key, link)| (key.first, *link))
                .collect();
        }
        let window = self
            .context()
            .windows
            .map(|windows| Link::to(windows[usize::from(is_read)]));
        let points = [
            glow::COLOR_ATTACHMENT0,
            glow::DEPTH_ATTACHMENT,
            glow::STENCIL_ATTACHMENT,
        ];
        window
            .into_iter()
            .flat_map(|window| points.map(|point| (point, window)))
            .collect()
    }

    /// Reads the pictures of a framebuffer that is named, or else of the one that is bound.
    pub(super) fn use_framebuffer(&mut self, target: u32, named: Option<ObjectId>) {
        let framebuffer = named.unwrap_or_else(|| self.selected_framebuffer(target));
        let images = self
            .images(framebuffer, target == glow::READ_FRAMEBUFFER)
            .into_iter()
            .map(|image| image.1.object);
        self.accesses
            .extend(images.chain([framebuffer]).map(Access::Uses));
    }

    /// A swap shows the window, and a snapshot at it shows whatever is drawn to.
    pub(super) fn present(&mut self) {
        if self.thread.is_some_and(|thread| thread.1.is_some()) {
            self.use_framebuffer(glow::DRAW_FRAMEBUFFER, None);
            self.use_framebuffer(glow::DRAW_FRAMEBUFFER, Some(self.context().framebuffer));
        }
    }

    fn clear_one(&mut self, call: Call, effect: &Effect) {
        let named = (!effect.named.is_empty()).then(|| self.named_framebuffer(call, 0));
        let first = usize::from(named.is_some());
        let bits = match call.argument(first).bits() as u32 {
            glow::COLOR => glow::COLOR_BUFFER_BIT,
            glow::DEPTH => glow::DEPTH_BUFFER_BIT,
            glow::STENCIL => glow::STENCIL_BUFFER_BIT,
            _ => ALL_BUFFERS & !glow::COLOR_BUFFER_BIT,
        };
        self.paint(
            named,
            bits,
            Some(call.argument(first + 1).bits() as usize),
            true,
        );
    }

    /// Writes to the buffers that have a bit in `bits`: to all draw buffers, or to one.
    fn paint(&mut self, named: Option<ObjectId>, bits: u32, only: Option<usize>, clears: bool) {
        let framebuffer = named.unwrap_or(self.framebuffer(glow::DRAW_FRAMEBUFFER));
        self.accesses.extend([
            Access::Uses(self.context().object),
            Access::Uses(framebuffer),
        ]);
        let chosen = self
            .number(framebuffer.cell(Part::DrawBuffers.key()))
            .unwrap_or(INITIAL_DRAW_BUFFERS)
            .to_le_bytes();
        let chosen = only.map_or(&chosen[..], |only| {
            chosen.get(only..=only).unwrap_or_default()
        });
        for (point, link) in self.images(framebuffer, false) {
            let (part, bit) = match point {
                glow::DEPTH_ATTACHMENT => (Part::Depth, glow::DEPTH_BUFFER_BIT),
                glow::STENCIL_ATTACHMENT => (Part::Stencil, glow::STENCIL_BUFFER_BIT),
                _ if chosen.contains(&(point.wrapping_sub(glow::COLOR_ATTACHMENT0) as u8)) => {
                    (Part::Color, glow::COLOR_BUFFER_BIT)
                }
                _ => (Part::Color, 0),
            };
            let image = link.object.cell(
                part.at(link.level)
                    .and(link.layer.map_or(u64::MAX, u64::from)),
            );
            if bits & bit != 0 {
                self.accesses.push(Access::Paints(
                    image,
                    clears && self.clears_all_of(image, framebuffer),
                ));
            } else {
                // The framebuffer is complete only if each of its images has storage.
                let storage = self.objects[link.object.0 as usize].storage.images.keys();
                let cells = storage.map(|(level, target)| {
                    link.object
                        .cell(Part::Storage.at(*level).and((*target).into()))
                });
                self.accesses
                    .extend(cells.map(Access::Needs).chain([Access::Passes(image)]));
            }
        }
    }

    fn clears_all_of(&self, image: Cell, framebuffer: ObjectId) -> bool {
        let numbers = &self.object(self.context().object).numbers;
        let (mask, all) = match image.key.part {
            Part::Color => (Part::ColorMask, 1),
            Part::Depth => (Part::DepthMask, 1),
            _ => (Part::StencilMask, 0xff),
        };
        let is_in_the_way = |(key, number): (&Key, &u64)| match key.part {
            Part::Enable => key.first == glow::SCISSOR_TEST && key.variant > 0,
            Part::Scissor => key.variant > 0,
            part => part == Part::Condition || (part == mask && number & all != all),
        };
        let size = |link: &Link| self.object(link.object).storage.level_size(link.level);
        let own_size = self
            .object(image.object)
            .storage
            .level_size(image.key.first);
        let holds = |outer: Option<crate::gl::Size>| {
            own_size
                .zip(outer)
                .is_some_and(|(own, outer)| outer.union(own) == outer)
        };
        let scissor = numbers
            .get(&Part::Scissor.key())
            .map(|number| size_of_number(*number));
        // A framebuffer is as small as its smallest image.
        !numbers.iter().any(is_in_the_way)
            && !self.is_enabled(glow::RASTERIZER_DISCARD)
            && (!self.is_enabled(glow::SCISSOR_TEST) || holds(scissor))
            && self
                .object(framebuffer)
                .links
                .values()
                .all(|link| holds(size(link)))
    }

    fn query(&mut self, call: Call, effect: &Effect, action: WorkAction) -> Kind {
        let named = self.need_named(call, effect);
        let target = effect.argument(call, "target").unwrap_or(0) as u32;
        let running = |part: Part| {
            self.own(
                part.at(target)
                    .and(effect.argument(call, "index").unwrap_or(0)),
            )
        };
        match (action, named.first().copied()) {
            (WorkAction::Start(part), query) => {
                let cell = running(part);
                match (part, query) {
                    (Part::ActiveQuery, Some(query)) => {
                        self.accesses.extend([
                            Access::Resets(query, Part::Color, None),
                            Access::Sets(query.cell(Part::Storage.key()), 0),
                        ]);
                    }
                    (_, Some(query)) => self.accesses.push(Access::Uses(query)),
                    _ => {
                        self.use_sources();
                        self.run_programs();
                    }
                }
                self.store(cell, 1, query.map(Link::to), 0);
            }
            (WorkAction::Stop(part), _) => {
                let cell = running(part);
                let context = self.object_mut(cell.object);
                context.links.remove(&cell.key);
                context.numbers.remove(&cell.key);
                self.accesses.push(Access::Ends(cell));
            }
            (WorkAction::Timestamp, Some(query)) => self
                .accesses
                .push(Access::Sets(query.cell(Part::Storage.key()), 0)),
            (WorkAction::QueryResult, Some(query)) => {
                self.accesses.push(Access::Uses(query));
                let Some(buffer) = named
                    .get(1)
                    .copied()
                    .or_else(|| self.selected_buffer(glow::QUERY_BUFFER))
                else {
                    return Kind::Nothing;
                };
                self.accesses.push(written(buffer));
            }
            _ => {}
        }
        Kind::Builds
    }
}
