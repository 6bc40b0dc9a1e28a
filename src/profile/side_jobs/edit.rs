//! Changes to the GL state around one call, and how each is taken back.

use crate::gl::{AttachedImage, Driver, Size};
use crate::replay::{Context, Step};

#[derive(Debug, Clone, PartialEq)]
pub enum Edit {
    Switch(u32, bool),
    Scissor([i32; 4]),
    /// The viewport and the scissor box. A whole clear stays whole, since one of a part would take
    /// a slower path.
    Halve,
    DepthFunction(u32),
    /// Puts the draw behind everything, at this depth, and has it write none.
    Behind(f32),
    Texture {
        unit: u32,
        target: u32,
        texture: u32,
    },
    Sampler {
        unit: u32,
        sampler: u32,
    },
    /// It lasts until the frame's end.
    Attach {
        original: AttachedImage,
        substitute: AttachedImage,
    },
    /// The buffers that a `glClear` keeps in its mask.
    ClearOnly(u32),
    OtherClearColor,
    /// Fills the target with what no frame draws.
    Spoil,
    /// Each with a framebuffer of our own, and the size to copy.
    SaveDepth(u32, Size),
    LoadDepth(u32, Size),
    /// Stretches the lower left quarter over the whole, by way of such a framebuffer.
    Enlarge(u32, Size),
    ReadInto(u32),
}

pub enum Undo {
    Switch(u32, bool),
    /// A command that takes only numbers.
    Call(&'static str, Vec<u32>),
    Texture {
        unit: u32,
        target: u32,
        texture: u32,
    },
    Attach {
        framebuffer: u32,
        original: AttachedImage,
        substitute: AttachedImage,
    },
}

/// The binding of the kinds of texture that can be replaced.
pub fn texture_binding(target: u32) -> Option<u32> {
    match target {
        glow::TEXTURE_2D => Some(glow::TEXTURE_BINDING_2D),
        glow::TEXTURE_CUBE_MAP => Some(glow::TEXTURE_BINDING_CUBE_MAP),
        _ => None,
    }
}

pub fn halved(size: Size) -> Size {
    Size {
        width: size.width / 2,
        height: size.height / 2,
    }
}

/// Sets state that is read under `name` as the words that `command` takes.
fn set<const N: usize>(
    driver: &Driver,
    command: &'static str,
    name: u32,
    change: impl FnOnce([u32; N]) -> [u32; N],
) -> Undo {
    let before = driver.integers::<N>(name).map(|value| value as u32);
    driver.set(command, &change(before));
    Undo::Call(command, before.into())
}

fn switch(driver: &Driver, capability: u32, on: bool) -> Undo {
    let undo = Undo::Switch(capability, driver.is_enabled(capability));
    Undo::Switch(capability, on).run(driver);
    undo
}

impl Edit {
    /// Before the step's call.
    pub fn apply(&self, step: &mut Step, undo: &mut Vec<Undo>) {
        match *self {
            Self::ClearOnly(buffers) => step.substitute(0, step.word_at(0) & buffers),
            Self::ReadInto(buffer) => {
                undo.extend(
                    step.read_into_buffer(buffer)
                        .then(|| Undo::Call("glBindBuffer", vec![glow::PIXEL_PACK_BUFFER, 0])),
                );
            }
            _ => self.apply_to(step.context, undo),
        }
    }

    /// For an edit that needs no call.
    pub fn apply_to(&self, context: &Context, undo: &mut Vec<Undo>) {
        let driver = &context.driver;
        let copy = |from, to, sizes, buffers| {
            driver.with_framebuffer(glow::READ_FRAMEBUFFER, from, || {
                driver.stretch_to(to, sizes, buffers)
            })
        };
        match *self {
            Self::Switch(capability, on) => undo.push(switch(driver, capability, on)),
            Self::Scissor(area) => undo.push(set(driver, "glScissor", glow::SCISSOR_BOX, |_| {
                area.map(|side| side as u32)
            })),
            Self::Halve => {
                let half = |area: [u32; 4]| area.map(|side| (side as i32 / 2) as u32);

                undo.push(set(driver, "glViewport", glow::VIEWPORT, half));
                undo.push(set(driver, "glScissor", glow::SCISSOR_BOX, half));
            }
            Self::DepthFunction(function) => {
                undo.push(set(driver, "glDepthFunc", glow::DEPTH_FUNC, |_| [function]))
            }
            Self::Behind(depth) => {
                let range: [f32; 2] = driver.get("glGetFloatv", &[glow::DEPTH_RANGE]);
                driver.set("glDepthRangef", &[depth.to_bits(); 2]);
                undo.push(Undo::Call("glDepthRangef", range.map(f32::to_bits).into()));
                undo.push(set(driver, "glDepthMask", glow::DEPTH_WRITEMASK, |_| [0]));
                undo.push(switch(driver, glow::DEPTH_TEST, true));
            }
            Self::Texture {
                unit,
                target,
                texture,
            } => undo.extend(texture_binding(target).map(|binding| {
                driver.on_unit(unit, || {
                    let before = driver.bound(binding);
                    driver.set("glBindTexture", &[target, texture]);
                    Undo::Texture {
                        unit,
                        target,
                        texture: before,
                    }
                })
            })),
            Self::Sampler { unit, sampler } => {
                undo.push(Undo::Call(
                    "glBindSampler",
                    vec![
                        unit,
                        driver.on_unit(unit, || driver.bound(glow::SAMPLER_BINDING)),
                    ],
                ));
                driver.set("glBindSampler", &[unit, sampler]);
            }
            Self::Attach {
                original,
                substitute,
            } => {
                driver.attach_image(&substitute);
                undo.push(Undo::Attach {
                    framebuffer: driver.draw_framebuffer(),
                    original,
                    substitute,
                });
            }
            Self::OtherClearColor => {
                let color: [f32; 4] = driver.get("glGetFloatv", &[glow::COLOR_CLEAR_VALUE]);
                driver.set(
                    "glClearColor",
                    &color.map(|level| if level < 0.5 { 0.9_f32 } else { 0.1 }.to_bits()),
                );
                undo.push(Undo::Call("glClearColor", color.map(f32::to_bits).into()));
            }
            Self::Spoil => {
                let masked = set(driver, "glDepthMask", glow::DEPTH_WRITEMASK, |_| [1]);
                driver.wipe(
                    driver.draw_framebuffer(),
                    0.37,
                    glow::COLOR_BUFFER_BIT | glow::DEPTH_BUFFER_BIT,
                );
                masked.run(driver);
            }
            Self::SaveDepth(saved, size) => copy(
                driver.draw_framebuffer(),
                saved,
                [size; 2],
                glow::DEPTH_BUFFER_BIT,
            ),
            Self::LoadDepth(saved, size) => copy(
                saved,
                driver.draw_framebuffer(),
                [size; 2],
                glow::DEPTH_BUFFER_BIT,
            ),
            Self::Enlarge(spare, size) => {
                copy(
                    driver.draw_framebuffer(),
                    spare,
                    [halved(size); 2],
                    glow::COLOR_BUFFER_BIT,
                );
                copy(
                    spare,
                    driver.draw_framebuffer(),
                    [halved(size), size],
                    glow::COLOR_BUFFER_BIT,
                );
            }
            Self::ClearOnly(_) | Self::ReadInto(_) => {}
        }
    }
}

impl Undo {
    pub fn waits_for_frame_end(&self) -> bool {
        matches!(self, Self::Attach { .. })
    }

    pub fn run(self, driver: &Driver) {
        match self {
            Self::Switch(capability, true) => driver.enable(capability),
            Self::Switch(capability, false) => driver.disable(capability),
            Self::Call(command, arguments) => _ = driver.set(command, &arguments),
            Self::Texture {
                unit,
                target,
                texture,
            } => _ = driver.on_unit(unit, || driver.set("glBindTexture", &[target, texture])),
            Self::Attach {
                framebuffer,
                original,
                substitute,
            } => {
                driver.with_framebuffer(driver.draw_target(), framebuffer, || {
                    // The program may have attached something else since.
                    if driver.attached(original.point, glow::FRAMEBUFFER_ATTACHMENT_OBJECT_NAME)
                        == substitute.name
                    {
                        driver.attach_image(&original);
                    }
                })
            }
        }
    }
}
