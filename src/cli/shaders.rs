//! Shader sources as files: a program's written out, and the user's read in.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::ValueEnum;

use super::destination::Destination;
use super::{Usage, say};
use crate::gl::{Source, Stage};
use crate::measure::Input;
use crate::state::State;

/// `[STAGE=]FILE`.
#[derive(Clone)]
pub struct ShaderFile {
    stage: Stage,
    pub path: PathBuf,
}

impl std::str::FromStr for ShaderFile {
    type Err = std::convert::Infallible;

    fn from_str(argument: &str) -> Result<Self, Self::Err> {
        let named = argument.split_once('=').and_then(|(stage, path)| {
            Some((<Stage as ValueEnum>::from_str(stage, true).ok()?, path))
        });
        let by_ending = Stage::value_variants().iter().find(|stage| {
            Path::new(argument)
                .extension()
                .is_some_and(|ending| ending == stage.extension())
        });
        let (stage, path) =
            named.unwrap_or((by_ending.copied().unwrap_or(Stage::Fragment), argument));
        Ok(Self {
            stage,
            path: path.into(),
        })
    }
}

impl ShaderFile {
    pub fn read(&self) -> Result<Source> {
        let bytes =
            fs::read(&self.path).with_context(|| format!("cannot read {}", self.path.display()))?;
        // GLSL is ASCII but for its comments, so bytes that are not UTF-8 lose nothing.
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        Ok(Source {
            stage: self.stage,
            text: text.into_owned(),
        })
    }
}

pub fn draws_nothing(program: u32) -> Usage {
    Usage(format!(
        "program {program} draws nothing; `glprof summary --by program` lists those that do"
    ))
}

/// Writes the sources of what a call runs, or of a program at its first draw. No edited file is
/// replaced.
pub fn write(input: &Input, first_call: u64, program: Option<u32>, folder: &Path) -> Result<()> {
    let mut state = State::default();
    let found = input.find_map(|call| {
        state.apply(call, &mut ());
        match program {
            _ if call.no() < first_call
                || !call.function().role.renders && !call.name().contains("Dispatch") =>
            {
                None
            }
            Some(program) => state
                .running(call.thread(), program)
                .map(|program| vec![program]),
            None => (call.no() == first_call && state.enter(call.thread()))
                .then(|| state.running_programs()),
        }
    })?;
    let programs = found
        .filter(|programs| !programs.is_empty())
        .ok_or_else(|| {
            program.map_or(
                Usage(format!("call {first_call} runs no program")),
                draws_nothing,
            )
        })?;
    fs::create_dir_all(folder).with_context(|| format!("cannot write {}", folder.display()))?;
    for program in programs.into_iter().map(|id| state.object(id)) {
        for (index, source) in program.sources.iter().enumerate() {
            let earlier = program.sources[..index]
                .iter()
                .filter(|other| other.stage == source.stage)
                .count();
            let part = if earlier > 0 {
                format!("-{}", earlier + 1)
            } else {
                String::new()
            };
            let path = folder.join(format!(
                "program-{}{part}.{}",
                program.name,
                source.stage.extension()
            ));
            if fs::read(&path).is_ok_and(|edited| edited != source.text.as_bytes()) {
                say(format!("kept {}, which has been edited", path.display()));
                continue;
            }
            Destination::open(Some(&path), &[])?.finish(source.text.as_str())?;
            say(format!("wrote {}", path.display()));
        }
    }
    Ok(())
}
