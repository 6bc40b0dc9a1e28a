//! Images on their way to and from the driver, sized under the pixel-store state.

use super::Special;
use crate::gl::constant;
use crate::gl::{Command, Extent, PixelLayout, Transfer, Type, pixel_bytes};
use crate::replay::arguments::Pointer;
use crate::replay::warning::{Handled, refuse};
use crate::replay::{Field, Operation, Step};

const MAX_SIDE: u64 = 1 << 20;

pub(super) fn find(command: &Command, operation: Operation) -> Option<Special> {
    let stem = command.stem();
    let has = |name| command.position(name).is_some();
    Some(match stem {
        "glReadPixels" | "glReadnPixels" => Special {
            restore: Some(|step| step.context.end_window_read()),
            ..Special::claiming("pixels data", |step| {
                pack(step, extent(step))?;
                step.context.begin_window_read();
                Ok(())
            })
        },
        _ if operation == Operation::Readback => Special::claiming("pixels img", read_texture),
        _ if stem.starts_with("glGet") => return None,
        "glBitmap" | "glBitmapx" => Special::claiming("bitmap", |step| {
            unpack(
                step,
                6,
                extent(step),
                constant::COLOR_INDEX,
                constant::BITMAP,
            )
        }),
        "glPolygonStipple" => Special::claiming("mask", |step| {
            unpack(
                step,
                0,
                Extent {
                    width: 32,
                    height: 32,
                    depth: None,
                },
                constant::COLOR_INDEX,
                constant::BITMAP,
            )
        }),
        "glPixelMapfv" | "glPixelMapuiv" | "glPixelMapusv" => {
            Special::claiming("values", pixel_map)
        }
        "glSeparableFilter2D" => Special::claiming("row column", |step| {
            let Extent { width, height, .. } = extent(step);
            [(6, width), (7, height)]
                .into_iter()
                .try_for_each(|(position, width)| {
                    unpack(
                        step,
                        position,
                        Extent {
                            width,
                            height: 1,
                            depth: None,
                        },
                        step.word(Field::Format),
                        step.word(Field::Type),
                    )
                })
        }),
        _ if operation == Operation::Clear && has("data") => Special::claiming("data", clear_value),
        _ if has("imageSize") => Special::claiming("data bits", compressed),
        _ if has("format")
            && has("type")
            && ["pixels", "table", "image", "data"].into_iter().any(has) =>
        {
            Special::claiming("pixels table image data", image)
        }
        _ => return None,
    })
}

fn extent(step: &Step) -> Extent {
    Extent {
        width: step
            .amount(Field::Width)
            .or(step.amount(Field::Count))
            .unwrap_or(0),
        height: step.amount(Field::Height).unwrap_or(1),
        depth: step.amount(Field::Depth),
    }
}

fn size(step: &Step, transfer: Transfer, extent: Extent, format: u32, kind: u32) -> Handled<u64> {
    let bytes = PixelLayout::current(&step.context.driver, transfer).bytes(extent, format, kind);
    bytes.map_or_else(
        || {
            refuse(format!(
                "its format {format:#x} or type {kind:#x} is unknown"
            ))
        },
        Ok,
    )
}

/// Passes an offset if an unpack buffer is bound, and says whether the call still needs memory.
fn takes_memory(step: &mut Step, position: usize) -> Handled<bool> {
    let data = Pointer::from(step.call.argument(position));
    match (data, Transfer::Unpack.uses_buffer(&step.context.driver)) {
        (Pointer::Memory(_), true) => {
            return refuse("it has pixels of its own, and a buffer is bound");
        }
        (Pointer::Number(offset), true) => step.slots[position] = offset,
        _ if step.call.argument(position).elements().len() > 0 => return Ok(true),
        // These only allocate, or only move the raster position.
        (Pointer::Number(0), false)
            if !["Sub", "DrawPixels"]
                .iter()
                .any(|part| step.stem().contains(part)) =>
        {
            step.operation = Operation::State;
        }
        _ => return Ok(true),
    }
    Ok(false)
}

fn unpack(step: &mut Step, position: usize, extent: Extent, format: u32, kind: u32) -> Handled {
    let value = step.call.argument(position);
    if takes_memory(step, position)? {
        let needed = size(step, Transfer::Unpack, extent, format, kind)?;
        step.slots[position] = match value.elements().len() {
            0 => step.memory(value, needed)?,
            _ => step.array(position, Type::U8, needed)?,
        };
    }
    if step.operation == Operation::Upload {
        let pixels = (extent.width * extent.height).saturating_mul(extent.depth.unwrap_or(1));
        step.bytes = pixels.saturating_mul(pixel_bytes(format, kind).unwrap_or(0));
    }
    Ok(())
}

fn image(step: &mut Step) -> Handled {
    // Mesa overruns its stack on the way to refusing some of these.
    if [Field::Width, Field::Height, Field::Depth]
        .into_iter()
        .any(|side| step.amount(side) > Some(MAX_SIDE))
    {
        return refuse(format!(
            "a side of its image is past the limit of {MAX_SIDE}"
        ));
    }
    if step.context.recorded_es && !step.context.driver.capabilities.is_es() {
        translate_from_es(step);
    }
    let position = step.position(Field::Data).unwrap_or_default();
    unpack(
        step,
        position,
        extent(step),
        step.word(Field::Format),
        step.word(Field::Type),
    )
}

/// GLES 2 has formats of its own, and picks a texture's precision by the type of its pixels.
fn translate_from_es(step: &mut Step) {
    if step.word(Field::Type) == constant::HALF_FLOAT_OES {
        step.set(Field::Type, glow::HALF_FLOAT.into());
    }
    if let Some(position) = step.prototype.command.position("internalformat") {
        step.slots[position] = match (step.word_at(position), step.word(Field::Type)) {
            (glow::BGRA, _) => glow::RGBA8,
            (glow::RGBA, glow::HALF_FLOAT) => glow::RGBA16F,
            (glow::RGBA, glow::FLOAT) => glow::RGBA32F,
            (glow::RGB, glow::HALF_FLOAT) => glow::RGB16F,
            (glow::RGB, glow::FLOAT) => glow::RGB32F,
            (other, _) => other,
        }
        .into();
    }
    match step.word(Field::Format) {
        glow::SRGB => step.set(Field::Format, glow::RGB.into()),
        glow::SRGB_ALPHA => step.set(Field::Format, glow::RGBA.into()),
        _ => {}
    }
}

fn compressed(step: &mut Step) -> Handled {
    let position = step.position(Field::Data).unwrap_or_default();
    let stated = step.amount(Field::ImageSize).unwrap_or(0);
    if takes_memory(step, position)? {
        let laid_out = Transfer::Unpack.compressed_bytes(&step.context.driver, extent(step));
        step.slots[position] = step.memory(
            step.call.argument(position),
            stated.max(laid_out.unwrap_or(0)),
        )?;
    }
    if step.operation == Operation::Upload {
        step.bytes = stated;
    }
    Ok(())
}

/// One pixel, or null for zeros. Neither the pixel store nor a buffer applies.
fn clear_value(step: &mut Step) -> Handled {
    let value = step.recorded(Field::Data);
    if !matches!(Pointer::from(value), Pointer::Number(0)) {
        let Some(needed) = pixel_bytes(step.word(Field::Format), step.word(Field::Type)) else {
            return refuse("its format or type is unknown");
        };
        step.set(Field::Data, step.memory(value, needed)?);
    }
    Ok(())
}

fn pixel_map(step: &mut Step) -> Handled {
    step.slots[2] = match Transfer::Unpack.uses_buffer(&step.context.driver) {
        true => step.call.argument(2).bits(),
        false => step.array(
            2,
            step.prototype.command.parameters[2].base,
            step.integer_at(1).max(0) as u64,
        )?,
    };
    Ok(())
}

/// Passes an offset if a pack buffer is bound, and says whether the call still needs memory.
fn gives_memory(step: &mut Step) -> bool {
    let buffered = Transfer::Pack.uses_buffer(&step.context.driver);
    if buffered {
        step.set(Field::Data, step.recorded(Field::Data).bits());
    }
    !buffered
}

fn pack(step: &mut Step, extent: Extent) -> Handled {
    if gives_memory(step) {
        step.bytes = size(
            step,
            Transfer::Pack,
            extent,
            step.word(Field::Format),
            step.word(Field::Type),
        )?;
        step.output_data(step.bytes)?;
    }
    Ok(())
}

fn read_texture(step: &mut Step) -> Handled {
    if !gives_memory(step) {
        return Ok(());
    }
    // The driver keeps within a stated size.
    if let Some(room) = step.amount(Field::Room) {
        step.bytes = room;
        return step.output_data(room);
    }
    let target = step.word(Field::Target);
    let level = step.word(Field::Level);
    let about = |name| -> u64 {
        let size: u32 = step.context.unchecked(|driver| {
            match (step.position(Field::Texture), step.position(Field::Unit)) {
                (Some(_), _) => driver.get(
                    "glGetTextureLevelParameterivEXT",
                    &[step.word_at(0), target, level, name],
                ),
                (_, Some(_)) => driver.get(
                    "glGetMultiTexLevelParameterivEXT",
                    &[step.word_at(0), target, level, name],
                ),
                _ => driver.get("glGetTexLevelParameteriv", &[target, level, name]),
            }
        });
        size.into()
    };
    let faces = if target == glow::TEXTURE_CUBE_MAP {
        6
    } else {
        1
    };
    let extent = Extent {
        width: about(glow::TEXTURE_WIDTH),
        height: about(glow::TEXTURE_HEIGHT),
        depth: Some(about(glow::TEXTURE_DEPTH) * faces),
    };
    if extent.width == 0 {
        return refuse("the texture has no such image");
    }
    if step.position(Field::Format).is_some() {
        return pack(step, extent);
    }
    let laid_out = Transfer::Pack
        .compressed_bytes(&step.context.driver, extent)
        .unwrap_or(0);
    step.bytes = laid_out.max(about(glow::TEXTURE_COMPRESSED_IMAGE_SIZE) * faces);
    step.output_data(step.bytes)
}

impl Step<'_> {
    /// Has a read-back into memory go to a buffer, which stays bound. Says whether it does.
    pub(crate) fn read_into_buffer(&mut self, buffer: u32) -> bool {
        let driver = &self.context.driver;
        if self.operation != Operation::Readback
            || self.stem().contains("Buffer")
            || !driver.capabilities.pixel_buffers
        {
            return false;
        }
        driver.set("glBindBuffer", &[glow::PIXEL_PACK_BUFFER, buffer]);
        let is_bound = Transfer::Pack.uses_buffer(driver);
        if is_bound {
            self.set(Field::Data, 0);
        }
        is_bound
    }
}
