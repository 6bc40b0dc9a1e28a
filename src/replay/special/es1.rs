//! The commands that only GLES 1 has, in fixed point or single precision, on a desktop context.

#![allow(unsafe_code)]

use super::Special;
use crate::gl::constant;
use crate::gl::{Command, CommandId, Length, Parameter, Shape, Type};
use crate::replay::Step;
use crate::trace::Value;

const PROVIDERS: [&str; 3] = [
    "GL_VERSION_ES_CM_1_0",
    "GL_OES_fixed_point",
    "GL_OES_single_precision",
];
const ONE: f64 = 65_536.0;

/// The desktop command that does the same in floating point.
fn counterpart(command: &Command) -> Option<&'static Command> {
    let stem = command.stem();
    let names = match (stem.strip_suffix("xv"), stem.strip_suffix('x')) {
        (Some(base), _) => vec![format!("{base}fv")],
        (_, Some(base)) => vec![base.to_owned(), format!("{base}f")],
        _ => vec![stem.strip_suffix('f')?.to_owned()],
    };
    let shapes = |command: &'_ Command| {
        command
            .parameters
            .iter()
            .map(|parameter| parameter.shape)
            .collect::<Vec<_>>()
    };
    names
        .iter()
        .filter_map(|name| CommandId::find(name))
        .map(CommandId::command)
        .find(|other| shapes(other) == shapes(command))
}

pub(super) fn find(command: &Command) -> Option<Special> {
    let only_es = command
        .providers()
        .all(|provider| PROVIDERS.contains(&provider));
    let at_most_a_matrix = command.parameters.iter().all(|each| {
        matches!(each.shape, Shape::Value)
            || matches!(each.length, Length::Fixed(..=16) | Length::ByName)
    });
    (only_es
        && at_most_a_matrix
        && !command.name.starts_with("glGet")
        && counterpart(command).is_some())
    .then(|| Special {
        emulate: Some(emulate),
        ..Special::default()
    })
}

/// Whether a parameter with this name is a number, where others are enums in a fixed-point type.
fn is_scaled(stem: &str, name: u32) -> bool {
    match name {
        constant::FOG_MODE | constant::LIGHT_MODEL_TWO_SIDE => false,
        constant::TEXTURE_ENV_COLOR
        | constant::RGB_SCALE
        | constant::ALPHA_SCALE
        | constant::TEXTURE_LOD_BIAS
        | constant::TEXTURE_MAX_ANISOTROPY => true,
        _ => {
            !stem.starts_with("glTexEnv")
                && !stem.starts_with("glTexParameter")
                && !stem.starts_with("glTexGen")
        }
    }
}

fn emulate(step: &Step) -> bool {
    let Some(target) = counterpart(step.prototype.command) else {
        return false;
    };
    let name = step
        .prototype
        .command
        .position("pname")
        .map_or(0, |position| step.call.argument(position).bits() as u32);
    let scale = if step.stem().ends_with('f') || !is_scaled(step.stem(), name) {
        1.0
    } else {
        ONE
    };
    let mut floats = [0_f32; 16];
    let mut doubles = [0_f64; 16];
    let convert = |(parameter, value): (&Parameter, Value)| match (parameter.shape, parameter.base)
    {
        (Shape::Value, Type::F32) => ((value.double() / scale) as f32).to_bits().into(),
        (Shape::Value, Type::F64) => (value.double() / scale).to_bits(),
        (Shape::Value, _) => value.bits(),
        (_, base) => {
            for (element, (float, double)) in
                value.elements().zip(floats.iter_mut().zip(&mut doubles))
            {
                *double = element.double() / scale;
                *float = *double as f32;
            }
            if base == Type::F64 {
                doubles.as_ptr() as u64
            } else {
                floats.as_ptr() as u64
            }
        }
    };
    let slots: Vec<u64> = target
        .parameters
        .iter()
        .zip(step.call.arguments())
        .map(convert)
        .collect();
    // SAFETY: none of these commands has more than one array, or reads more than a matrix from it.
    step.context
        .unchecked(|driver| unsafe { driver.call(target.name, &slots) })
        .is_some()
}
