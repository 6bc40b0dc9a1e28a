//! Lowers the samples of a render target to what this driver has.

use super::Special;
use crate::gl::Command;
use crate::replay::warning::{Handled, trouble};
use crate::replay::{Field, Problem, Step};

/// The parameters that are a count of samples. In `glFramebufferParameteri` it is `param`.
const COUNTS: [&str; 4] = [
    "samples",
    "coverageSamples",
    "colorSamples",
    "storageSamples",
];

pub(super) fn find(command: &Command) -> Option<Special> {
    let stem = command.stem();
    let allocates =
        stem.contains("Multisample") && COUNTS.iter().any(|name| command.position(name).is_some());
    let sets_default = matches!(
        stem,
        "glFramebufferParameteri" | "glNamedFramebufferParameteri"
    );
    (allocates || sets_default).then(|| Special {
        after: Some(report),
        ..Special::before(lower)
    })
}

fn positions(step: &Step) -> Vec<usize> {
    let command = step.prototype.command;
    match command.position("pname") {
        Some(name) if step.word_at(name) == glow::FRAMEBUFFER_DEFAULT_SAMPLES => vec![name + 1],
        _ => COUNTS
            .iter()
            .filter_map(|name| command.position(name))
            .collect(),
    }
}

/// Integer and wide formats may have fewer than the others.
fn most_for_format(step: &Step) -> Option<u32> {
    let format = step.integer(Field::InternalFormat)? as u32;
    let target = if step.stem().contains("Renderbuffer") {
        glow::RENDERBUFFER
    } else {
        glow::TEXTURE_2D_MULTISAMPLE
    };
    // The counts are listed from the greatest.
    let most = step.context.unchecked(|driver| {
        driver.get("glGetInternalformativ", &[target, format, glow::SAMPLES, 1])
    });
    Some(most).filter(|most| *most > 0)
}

fn lower(step: &mut Step) -> Handled {
    let most = step
        .context
        .driver
        .capabilities
        .limits
        .samples
        .min(most_for_format(step).unwrap_or(u32::MAX));
    for position in positions(step) {
        if step.integer_at(position) > most.into() {
            step.slots[position] = most.into();
        }
    }
    Ok(())
}

fn report(step: &mut Step) -> Handled {
    let counts = positions(step).into_iter().map(|position| {
        (
            step.call.argument(position).bits() as u32,
            step.word_at(position),
        )
    });
    match counts.into_iter().find(|(recorded, live)| recorded != live) {
        Some((recorded, live)) => trouble(
            Problem::Approximation,
            format!("it had {recorded} samples, and this driver gives it {live}"),
        ),
        None => Ok(()),
    }
}
