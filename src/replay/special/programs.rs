//! Shaders and programs: which is in use, and whether they compile and link.

use super::Special;
use crate::gl::{Class, Command, Driver};
use crate::replay::context::Pipeline;
use crate::replay::warning::{Handled, needless, refuse, trouble};
use crate::replay::{Context, Field, Operation, Problem, Step};

impl Context {
    /// The recorded name that `glUseProgram` was last given.
    #[inline]
    pub fn program_in_use(&self) -> u32 {
        self.programs.recorded
    }

    /// The recorded name of the program that an operation runs, or 0. Of a pipeline's, that is the
    /// fragment program if it has one.
    #[inline]
    pub fn program_run_by(&self, operation: Operation) -> u32 {
        let programs = &self.programs;
        match (operation, programs.recorded) {
            (Operation::Draw | Operation::Dispatch, 0) => {
                match programs.pipelines.get(&programs.pipeline) {
                    None => 0,
                    Some(pipeline) if operation == Operation::Dispatch => pipeline.compute,
                    Some(Pipeline {
                        fragment: 0,
                        vertex,
                        ..
                    }) => *vertex,
                    Some(pipeline) => pipeline.fragment,
                }
            }
            (Operation::Draw | Operation::Dispatch, program) => program,
            _ => 0,
        }
    }

    /// Follows `glUseProgram`, made directly or by a display list.
    pub(super) fn use_program(&mut self, recorded: u32, live: u32) {
        if let Some(list) = self.list {
            self.group
                .borrow_mut()
                .list_programs
                .insert(list.name, (recorded, live));
        }
        // The uniforms that go into a list after it are for this program too.
        self.programs.live = live;
        if self.executes() {
            self.programs.recorded = recorded;
        }
    }

    /// Goes back to the program that is really in use, when a list has been defined.
    pub(super) fn end_list_program(&mut self) {
        self.programs.live = self.known_name(Class::Program, self.programs.recorded.into()) as u32;
    }
}

pub(super) fn find(command: &Command) -> Option<Special> {
    Some(match command.stem() {
        "glUseProgram" | "glUseProgramObject" | "glActiveProgram" => Special {
            after: Some(|step| {
                let recorded = step.call.argument(0).bits() as u32;
                step.context.use_program(
                    recorded,
                    step.context.known_name(Class::Program, recorded.into()) as u32,
                );
                Ok(())
            }),
            ..Special::before(|step| leave_unlinked_out(step, 0))
        },
        _ if command.name == "glGetProgramiv" => Special {
            claims: "params",
            after: Some(learn_link_status),
            optional: true,
            ..Special::instead(|_| true)
        },
        "glBindProgramPipeline" => Special::after(|step| {
            step.context.programs.pipeline = step.word_at(0);
            Ok(())
        }),
        "glActiveShaderProgram" => Special::after(|step| {
            let program = step.word_at(1);
            pipeline(step).active = program;
            Ok(())
        }),
        "glUseProgramStages" => Special {
            after: Some(use_stages),
            ..Special::before(|step| leave_unlinked_out(step, 2))
        },
        "glShaderSource" => Special::before(give_es_version),
        "glCompileShader" | "glCompileShaderInclude" | "glSpecializeShader" => {
            Special::after(|step| {
                let shader = step.word_at(0);
                verdict(
                    &step.context.driver,
                    shader,
                    ["glGetShaderiv", "glGetShaderInfoLog"],
                    glow::COMPILE_STATUS,
                    "compile",
                )
            })
        }
        "glLinkProgram" => Special {
            instead: Some(link_with_replacement),
            ..Special::after(|step| linked(step, step.word_at(0)))
        },
        "glCreateShaderProgram" | "glCreateShaderProgramv" => {
            Special::after(|step| linked(step, step.result as u32))
        }
        // A binary is of no use to another driver, and the program usually has its shaders too.
        "glProgramBinary" => Special {
            after: Some(|step| linked(step, step.word_at(0))),
            failed: Some(|step| _ = linked(step, step.word_at(0))),
            ..Special::instead(|step| {
                let driver = &step.context.driver;
                let program = step.word(Field::Program);
                driver.get::<u32>("glGetProgramiv", &[program, glow::ATTACHED_SHADERS]) > 0
                    && driver.set("glLinkProgram", &[program]).is_some()
            })
        },
        _ => return None,
    })
}

/// The driver would refuse such a program and keep the one before, which would then be given its
/// draws.
fn leave_unlinked_out(step: &mut Step, position: usize) -> Handled {
    if step
        .context
        .group
        .borrow()
        .unlinked
        .contains(&step.word_at(position))
    {
        step.context.programs.has_met_unlinked = true;
        step.substitute(position, 0);
    }
    Ok(())
}

/// A program that failed in the recording too is left to the driver, which does with it as that one
/// did.
fn learn_link_status(step: &mut Step) -> Handled {
    if step.word_at(1) == glow::LINK_STATUS
        && step
            .call
            .argument(2)
            .pointee()
            .is_some_and(|status| status.bits() == 0)
    {
        step.context
            .group
            .borrow_mut()
            .unlinked
            .remove(&step.word_at(0));
    }
    Ok(())
}

/// Skips a call that needs a program which did not link.
#[cold]
pub(in crate::replay) fn require_linked(step: &Step) -> Handled {
    let context = &*step.context;
    let programs = &step.context.programs;
    let is_unlinked = |recorded: u32| {
        context
            .group
            .borrow()
            .unlinked
            .contains(&(context.known_name(Class::Program, recorded.into()) as u32))
    };
    let stages = match programs
        .pipelines
        .get(&programs.pipeline)
        .filter(|_| programs.recorded == 0)
    {
        Some(pipeline) if step.operation == Operation::Dispatch => [pipeline.compute; 2],
        Some(pipeline) => [pipeline.vertex, pipeline.fragment],
        None => [programs.recorded; 2],
    };
    match stages
        .into_iter()
        .find(|program| is_unlinked(*program))
        .filter(|_| context.list.is_none())
    {
        Some(program) if step.operation.runs_program() => refuse(format!(
            "its program, {program}, did not link on this driver"
        )),
        Some(_) if step.stem() == "glEnd" && !context.in_primitive => needless(),
        Some(_)
            if step.stem().starts_with("glUniform")
                && step.position(Field::Program).is_none()
                && programs.recorded != 0 =>
        {
            needless()
        }
        _ => Ok(()),
    }
}

fn pipeline<'s>(step: &'s mut Step) -> &'s mut Pipeline {
    let name = step.word_at(0);
    step.context.programs.pipelines.entry(name).or_default()
}

fn use_stages(step: &mut Step) -> Handled {
    let stages = step.word_at(1);
    let program = step.call.argument(2).bits() as u32;
    let Pipeline {
        vertex,
        fragment,
        compute,
        ..
    } = pipeline(step);
    for (bit, stage) in [
        (glow::VERTEX_SHADER_BIT, vertex),
        (glow::FRAGMENT_SHADER_BIT, fragment),
        (glow::COMPUTE_SHADER_BIT, compute),
    ] {
        if stages & bit != 0 {
            *stage = program;
        }
    }
    Ok(())
}

/// A desktop context takes a shader without a version for GLSL 1.10.
fn give_es_version(step: &mut Step) -> Handled {
    if step.context.recorded_es && !step.context.driver.capabilities.is_es() {
        let source: Vec<u8> = step
            .call
            .argument(2)
            .elements()
            .filter_map(|part| part.bytes())
            .flatten()
            .copied()
            .collect();
        let versioned = source
            .split(|byte| *byte == b'#')
            .skip(1)
            .any(|rest| rest.trim_ascii_start().starts_with(b"version"));
        if !versioned {
            let source = [b"#version 100\n", &source[..]].concat();
            let text = step.texts(2, [&source[..]].into_iter());
            step.slots[1..4].copy_from_slice(&[1, text, 0]);
        }
    }
    Ok(())
}

fn link_with_replacement(step: &mut Step) -> bool {
    let replacement = step.context.process.options.replacement.as_ref();
    let replacement = replacement
        .filter(|replacement| step.call.argument(0).bits() == u64::from(replacement.program));
    replacement
        .inspect(|replacement| {
            step.context
                .driver
                .link_with(step.word_at(0), &replacement.source)
        })
        .is_some()
}

fn linked(step: &mut Step, program: u32) -> Handled {
    if let Some(interface) = step.context.group.borrow_mut().interfaces.get_mut(&program) {
        interface.relinked();
    }
    let linked = verdict(
        &step.context.driver,
        program,
        ["glGetProgramiv", "glGetProgramInfoLog"],
        glow::LINK_STATUS,
        "link",
    );
    let unlinked = &mut step.context.group.borrow_mut().unlinked;
    match linked {
        Ok(()) => unlinked.remove(&program),
        Err(_) => unlinked.insert(program),
    };
    step.context.programs.has_met_unlinked |=
        linked.is_err() && program == step.context.programs.live;
    linked
}

fn verdict(
    driver: &Driver,
    object: u32,
    [get, log]: [&str; 2],
    status: u32,
    verb: &str,
) -> Handled {
    if driver.get::<u32>(get, &[object, status]) != 0 {
        return Ok(());
    }
    let log = driver.text(log, &[object]);
    let lines: Vec<_> = log
        .lines()
        .filter(|line| !line.trim().is_empty())
        .take(3)
        .collect();
    trouble(
        Problem::Shader,
        format!("it failed to {verb}: {}", lines.join("; ")),
    )
}
