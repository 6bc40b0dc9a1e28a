//! The numbers that a linker hands out: uniform locations, and block and subroutine indices.
//!
//! Each is learned from the query by which the program learned it. One that was never asked for is
//! fixed in the shader's source, and stays as recorded.

use super::Special;
use crate::replay::context::Interface;
use crate::replay::warning::{Handled, trouble};
use crate::replay::{Field, Problem, Step};
use crate::trace::Value;

/// The largest array whose elements are mapped.
const MAX_ELEMENTS: u32 = 1 << 20;
/// Set in every entry of a table of locations, so that location 0 is told from none.
const KNOWN: u64 = 1 << 32;
/// Set if the program asked for this very location.
const ASKED: u64 = 1 << 33;

pub(super) fn find(stem: &str) -> Option<Special> {
    // The driver's answer is got separately, since the recorded index means nothing to it.
    let only_learn = |claims, learn| Special {
        claims,
        after: Some(learn),
        optional: true,
        ..Special::instead(|_| true)
    };
    Some(match stem {
        "glGetUniformLocation" => Special::after(|step| learn_returned(step, glow::UNIFORM)),
        "glGetUniformBlockIndex" => {
            Special::after(|step| learn_returned(step, glow::UNIFORM_BLOCK))
        }
        "glGetProgramResourceLocation" => {
            Special::after(|step| learn_returned(step, step.word_at(1)))
        }
        "glGetProgramResourceIndex" => Special::after(|step| match step.word_at(1) {
            glow::UNIFORM | glow::VERTEX_SUBROUTINE_UNIFORM..=glow::COMPUTE_SUBROUTINE_UNIFORM => {
                Ok(())
            }
            interface => learn_returned(step, interface),
        }),
        "glGetSubroutineIndex" => {
            Special::after(|step| learn_returned(step, subroutine_interfaces(step.word_at(1)).0))
        }
        "glGetSubroutineUniformLocation" => {
            Special::after(|step| learn_returned(step, subroutine_interfaces(step.word_at(1)).1))
        }
        "glGetActiveUniformBlockName" => only_learn("length uniformBlockName", |step| {
            learn_name(step, glow::UNIFORM_BLOCK, 1)
        }),
        "glGetProgramResourceName" => {
            only_learn("length name", |step| learn_name(step, step.word_at(1), 2))
        }
        "glGetProgramResourceiv" => only_learn("props length params", learn_properties),
        "glGetAttribLocation" => Special::after(check_attribute),
        "glUniformBlockBinding" => Special::before(|step| map_block(step, glow::UNIFORM_BLOCK)),
        "glShaderStorageBlockBinding" => {
            Special::before(|step| map_block(step, glow::SHADER_STORAGE_BLOCK))
        }
        "glUniformSubroutinesuiv" => Special::before(map_subroutines),
        _ => return None,
    })
}

#[inline]
pub(in crate::replay) fn live_location(step: &Step, recorded: i32) -> i32 {
    let program = match step.position(Field::Program) {
        Some(position) => step.word_at(position),
        None => step.context.programs.uniform_target(),
    };
    let group = step.context.group.borrow();
    match group
        .interfaces
        .get(&program)
        .map_or(0, |interface| interface.locations.get(recorded as u64))
    {
        0 => recorded,
        entry => entry as i32,
    }
}

fn with_interface<T>(step: &Step, program: u32, body: impl FnOnce(&mut Interface) -> T) -> T {
    body(
        step.context
            .group
            .borrow_mut()
            .interfaces
            .entry(program)
            .or_default(),
    )
}

fn last_argument<'a>(step: &Step<'a>) -> Value<'a> {
    step.call.argument(step.prototype.rules.len() - 1)
}

fn learn_returned(step: &mut Step, interface: u32) -> Handled {
    let recorded = step.call.result();
    let live = step.result as i32;
    if !recorded.is_missing() {
        let name = last_argument(step).bytes().unwrap_or_default();
        learn(step, interface, name, recorded.bits() as i32, live);
    }
    Ok(())
}

fn learn(step: &Step, kind: u32, name: &[u8], recorded: i32, live: i32) {
    let program = step.word_at(0);
    with_interface(step, program, |interface| {
        let entry = |location: i32| KNOWN | u64::from(location as u32);
        if recorded < 0
            || (kind == glow::UNIFORM
                && interface.locations.get(recorded as u64) == ASKED | entry(live))
        {
            return;
        }
        if kind != glow::UNIFORM {
            interface
                .indices
                .insert((kind, recorded as u32), live as u32);
            return;
        }
        interface
            .locations
            .set(recorded as u64, ASKED | entry(live));
        // Programs reach an array's other elements by adding to a location that they know.
        let arrays = interface.arrays.get_or_insert_with(|| {
            step.context
                .driver
                .uniform_arrays(program)
                .into_iter()
                .collect()
        });
        let name = String::from_utf8_lossy(name);
        let element = name
            .strip_suffix(']')
            .and_then(|name| name.rsplit_once('['));
        let (array, index) = element.map_or((&*name, 0), |(array, index)| {
            (array, index.parse().unwrap_or(u32::MAX))
        });
        let length = arrays
            .get(&format!("{array}[0]"))
            .map_or(0, |length| *length.min(&MAX_ELEMENTS));
        for later in 1..length.saturating_sub(index) {
            let location = recorded as u64 + u64::from(later);
            if interface.locations.get(location) & ASKED != 0 {
                break;
            }
            interface
                .locations
                .set(location, entry(live.wrapping_add(later as i32)));
        }
    });
}

/// Learns from a query that takes an index and gives the name.
fn learn_name(step: &mut Step, kind: u32, index_position: usize) -> Handled {
    let program = step.word_at(0);
    let index = step.word_at(index_position);
    let Some(name) = last_argument(step).bytes() else {
        return Ok(());
    };
    let live = step.context.unchecked(|driver| match kind {
        glow::UNIFORM_BLOCK => driver.look_up("glGetUniformBlockIndex", &[program], name),
        glow::SHADER_STORAGE_BLOCK => {
            driver.look_up("glGetProgramResourceIndex", &[program, kind], name)
        }
        _ => None,
    });
    if let Some(live) = live {
        learn(step, kind, name, index as i32, live);
    } else if kind == glow::UNIFORM {
        learn_resource(step, index, Some(name), None);
    }
    Ok(())
}

fn learn_properties(step: &mut Step) -> Handled {
    let mut properties = step
        .call
        .argument(4)
        .elements()
        .zip(step.call.argument(7).elements());
    let location = properties.find(|(property, _)| property.bits() == u64::from(glow::LOCATION));
    if let (glow::UNIFORM, Some((_, location))) = (step.word_at(1), location) {
        learn_resource(step, step.word_at(2), None, Some(location.bits() as i32));
    }
    Ok(())
}

/// A uniform's name and its location come from two queries, in either order.
fn learn_resource(step: &Step, index: u32, name: Option<&[u8]>, location: Option<i32>) {
    let program = step.word_at(0);
    let known = with_interface(step, program, |interface| {
        let known = interface.resources.entry(index).or_default();
        *known = (
            name.map(<[u8]>::to_vec).or(known.0.take()),
            location.or(known.1),
        );
        known.clone()
    });
    if let (Some(name), Some(recorded)) = known
        && let Some(live) = step
            .context
            .unchecked(|driver| driver.look_up("glGetUniformLocation", &[program], &name))
    {
        learn(step, glow::UNIFORM, &name, recorded, live);
    }
}

/// The tracer binds every attribute before a link, so this finds only what it has missed.
fn check_attribute(step: &mut Step) -> Handled {
    let recorded = step.call.result().bits() as i32;
    let live = step.result as i32;
    if recorded >= 0 && live >= 0 && recorded != live && !step.call.is_incomplete() {
        return trouble(
            Problem::Approximation,
            format!("the attribute was at {recorded}, and here is at {live}"),
        );
    }
    Ok(())
}

fn map_block(step: &mut Step, kind: u32) -> Handled {
    let recorded = step.word_at(1);
    let live = with_interface(step, step.word_at(0), |interface| {
        interface.indices.get(&(kind, recorded)).copied()
    });
    step.substitute(1, live.unwrap_or(recorded));
    Ok(())
}

/// The program interfaces for a stage's subroutines and for its subroutine uniforms.
fn subroutine_interfaces(stage: u32) -> (u32, u32) {
    const STAGES: [u32; 5] = [
        glow::VERTEX_SHADER,
        glow::TESS_CONTROL_SHADER,
        glow::TESS_EVALUATION_SHADER,
        glow::GEOMETRY_SHADER,
        glow::FRAGMENT_SHADER,
    ];
    let order = STAGES
        .iter()
        .position(|each| *each == stage)
        .unwrap_or(STAGES.len()) as u32;
    (
        glow::VERTEX_SUBROUTINE + order,
        glow::VERTEX_SUBROUTINE_UNIFORM + order,
    )
}

/// The array holds a subroutine's index at each uniform's location, so both must be mapped.
fn map_subroutines(step: &mut Step) -> Handled {
    let (subroutines, uniforms) = subroutine_interfaces(step.word_at(0));
    let count = step.integer_at(1).max(0) as usize;
    let group = step.context.group.borrow();
    if let Some(interface) = group
        .interfaces
        .get(&step.context.programs.uniform_target())
    {
        let live = |kind, recorded| {
            interface
                .indices
                .get(&(kind, recorded))
                .copied()
                .unwrap_or(recorded)
        };
        let chosen = step.scratch.elements::<u32>(2, count);
        for (location, index) in (0..).zip(chosen.to_vec()) {
            if let Some(place) = chosen.get_mut(live(uniforms, location) as usize) {
                *place = live(subroutines, index);
            }
        }
    }
    Ok(())
}
