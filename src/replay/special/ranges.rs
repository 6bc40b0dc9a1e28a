//! Ranges of buffers at offsets that the recording's driver took, and that this one's alignment
//! refuses.
//!
//! Each is served from the start of a buffer of glprof's own, which is brought up to date before a
//! draw.

use super::Special;
use crate::replay::context::{Point, Range};
use crate::replay::warning::{Handled, trouble};
use crate::replay::{Context, Field, Operation, Problem, Step};

pub(super) fn find(stem: &str) -> Option<Special> {
    let bind: fn(&mut Step) -> Handled = match stem {
        "glBindBufferBase" | "glBindBufferRange" => {
            |step| bind_one(step, (step.word_at(0), step.word_at(1)))
        }
        "glTexBuffer" | "glTexBufferRange" | "glTextureBuffer" | "glTextureBufferRange" => |step| {
            let bound = || step.context.driver.bound(glow::TEXTURE_BINDING_BUFFER);
            let texture = step
                .position(Field::Texture)
                .map_or_else(bound, |position| step.word_at(position));
            bind_one(step, (glow::TEXTURE_BUFFER, texture))
        },
        "glBindBuffersBase" | "glBindBuffersRange" => bind_many,
        _ => return None,
    };
    Some(Special {
        after: Some(report),
        ..Special::before(bind)
    })
}

fn bind_one(step: &mut Step, point: Point) -> Handled {
    let position = step.position(Field::Buffer).unwrap_or_default();
    let (offset, size) = match step.amount(Field::Size) {
        Some(size) => (step.slots[position + 1], size),
        None => (0, 0),
    };
    step.context.realigned.replaced = None;
    if let Some(copy) = step
        .context
        .bind_range(point, step.word_at(position), offset, size)
    {
        step.slots[position] = copy.into();
        step.slots[position + 1] = 0;
    }
    Ok(())
}

fn bind_many(step: &mut Step) -> Handled {
    let target = step.word_at(0);
    let first = step.word_at(1);
    let count = step.integer_at(2).max(0) as usize;
    step.context.realigned.replaced = None;
    if step.stem() == "glBindBuffersBase" || step.slots[3..6].contains(&0) {
        let is_rebound =
            |(other, index): Point| other == target && (index.wrapping_sub(first) as usize) < count;
        step.context
            .realigned
            .ranges
            .retain(|range| !is_rebound(range.point));
        return Ok(());
    }
    for index in 0..count {
        let buffer = step.scratch.elements::<u32>(3, count)[index];
        let [offset, size] =
            [4, 5].map(|position| step.scratch.elements::<usize>(position, count)[index] as u64);
        if let Some(copy) = step.context.bind_range(
            (target, first.wrapping_add(index as u32)),
            buffer,
            offset,
            size,
        ) {
            step.scratch.elements::<u32>(3, count)[index] = copy;
            step.scratch.elements::<usize>(4, count)[index] = 0;
        }
    }
    Ok(())
}

fn report(step: &mut Step) -> Handled {
    let Some(buffer) = step.context.realigned.replaced.take() else {
        return Ok(());
    };
    // This command binds to the target as a whole too, where the program may go on to write.
    if step.stem() == "glBindBufferRange" {
        step.context
            .driver
            .set("glBindBuffer", &[step.word_at(0), buffer]);
    }
    trouble(
        Problem::Approximation,
        "its offset is not aligned for this driver, so the range is copied for each use",
    )
}

impl Context {
    /// Notes what a point is bound to. Gives our buffer, if that has to take its place.
    fn bind_range(&mut self, point: Point, buffer: u32, offset: u64, size: u64) -> Option<u32> {
        let limits = &self.driver.capabilities.limits;
        let alignment = match point.0 {
            glow::UNIFORM_BUFFER => limits.uniform_alignment,
            glow::SHADER_STORAGE_BUFFER => limits.storage_alignment,
            glow::TEXTURE_BUFFER => limits.texture_alignment,
            _ => 0,
        };
        self.realigned.ranges.retain(|range| range.point != point);
        if alignment == 0
            || buffer == 0
            || offset.is_multiple_of(alignment.into())
            || size == 0
            || (offset | size) >> 31 != 0
        {
            return None;
        }
        let (copy, room) = self
            .realigned
            .copies
            .entry(point)
            .or_insert_with(|| (self.driver.get("glGenBuffers", &[1]), 0));
        if *room < size {
            self.driver.allocate_buffer(*copy, size);
            *room = size;
        }
        self.realigned.ranges.push(Range {
            point,
            buffer,
            offset,
            size,
            copy: *copy,
        });
        self.realigned.copied_at = None;
        self.realigned.replaced = Some(buffer);
        Some(*copy)
    }

    fn copy_ranges(&self, back: bool) {
        for range in self
            .realigned
            .ranges
            .iter()
            .filter(|range| !back || range.point.0 == glow::SHADER_STORAGE_BUFFER)
        {
            // A range may reach past the end of its buffer.
            let held = self
                .group
                .borrow()
                .buffer_sizes
                .get(range.buffer.into())
                .saturating_sub(range.offset);
            let theirs = (range.buffer, range.offset);
            let ours = (range.copy, 0);
            self.unchecked(|driver| {
                if back {
                    driver.set("glMemoryBarrier", &[glow::BUFFER_UPDATE_BARRIER_BIT]);
                }
                let (from, to) = if back { (ours, theirs) } else { (theirs, ours) };
                driver.copy_buffer(from, to, range.size.min(held));
            });
        }
    }
}

/// To be called before each call, while there are such ranges.
#[cold]
pub(in crate::replay) fn update(step: &mut Step) {
    let stem = step.stem();
    if step.operation.runs_program() && !step.context.in_primitive {
        let writes = step.context.process.mappings.borrow().writes;
        if step.context.realigned.copied_at.replace(writes) != Some(writes) {
            step.context.copy_ranges(false);
        }
    } else if step.operation != Operation::State
        || ["Buffer", "Barrier", "Feedback", "Sync"]
            .iter()
            .any(|part| stem.contains(part) && !stem.starts_with("glBind"))
    {
        step.context.realigned.mark_stale();
    }
}

/// The same after each, since shaders may have written to storage buffers.
#[cold]
pub(in crate::replay) fn write_back(step: &Step) {
    if step.operation.runs_program() || step.stem() == "glEnd" {
        step.context.copy_ranges(true);
    }
}
