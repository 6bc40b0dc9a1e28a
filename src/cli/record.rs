//! `glprof record`.

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::measuring::seconds;
use super::{Usage, say};
use crate::analysis::table::Cell;
use crate::measure::interrupted;
use crate::record::{Api, Recorder, find_program};

/// Record a program with apitrace, with the place in its code of each costly call
#[derive(clap::Args)]
#[command(after_help = "Examples:
  glprof record -- ./game --level 3
  glprof record --seconds 20 -o fight.trace -- ./start.sh")]
pub struct Arguments {
    /// The trace [default: PROGRAM.trace, with a number if that exists]
    #[arg(short, long, value_name = "TRACE")]
    output: Option<PathBuf>,
    /// Replace the trace if it exists
    #[arg(long, requires = "output")]
    force: bool,
    /// Stop the program after this long
    #[arg(long, value_name = "N", value_parser = seconds)]
    seconds: Option<Duration>,
    /// Take no backtraces, which makes the program faster and the trace smaller
    #[arg(long)]
    no_backtraces: bool,
    /// The API to trace, so that the program is never started twice
    #[arg(long, value_enum)]
    api: Option<Api>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

fn free_name(program: &Path) -> PathBuf {
    let stem = program.file_stem().unwrap_or_default().to_string_lossy();
    let names = (1..).map(|number| {
        PathBuf::from(if number == 1 {
            format!("{stem}.trace")
        } else {
            format!("{stem}-{number}.trace")
        })
    });
    names
        .into_iter()
        .find(|name| name.symlink_metadata().is_err())
        .unwrap_or_default()
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let name = Path::new(&self.command[0]);
        let program = find_program(name)
            .with_context(|| format!("there is no program {}", name.display()))?;
        let output = self.output.clone().unwrap_or_else(|| free_name(name));
        if output.exists() && !(self.force && output.is_file()) {
            return Err(Usage(format!(
                "{} exists; give another name, or --force to replace a file",
                output.display()
            ))
            .into());
        }
        let unwritable = || format!("cannot write {}", output.display());
        let target = fs::canonicalize(&output)
            .or_else(|_| std::path::absolute(&output))
            .with_context(unwritable)?;
        if fs::canonicalize(&program).is_ok_and(|program| program == target) {
            return Err(Usage(format!(
                "writing to {} would replace an input",
                output.display()
            ))
            .into());
        }
        let folder =
            fs::canonicalize(target.parent().unwrap_or(&target)).with_context(unwritable)?;
        let permissions = target
            .metadata()
            .map_or(Permissions::from_mode(0o666), |file| file.permissions());
        let mut builder = tempfile::Builder::new();
        builder
            .prefix(target.file_name().unwrap_or_default())
            .suffix(".partial")
            .permissions(permissions);
        crate::measure::catch_interrupts();
        let trace = builder
            .tempfile_in(folder)
            .with_context(unwritable)?
            .into_temp_path();

        self.record(
            &Recorder {
                command: &self.command,
                trace: &trace,
                limit: self.seconds,
                backtraces: !self.no_backtraces,
            },
            &program,
        )?;
        let size = Cell::Bytes(trace.metadata()?.len());
        let kept = if self.force {
            trace.persist(&target)
        } else {
            trace.persist_noclobber(&target)
        };
        if let Err(failure) = kept {
            bail!(
                "{}: {}; the recording is in {}",
                unwritable(),
                failure.error,
                failure.path.keep()?.display()
            );
        }
        let name = Path::new(if output.to_string_lossy().starts_with('-') {
            "."
        } else {
            ""
        })
        .join(&output)
        .display()
        .to_string();
        say(format!("wrote {name}, {size}. Next:"));
        say(format!("  glprof summary {}", shlex::try_quote(&name)?));
        Ok(())
    }

    fn record(&self, recorder: &Recorder, program: &Path) -> Result<()> {
        let api = self.api.unwrap_or_else(|| Api::guess(program));
        let mut attempt = recorder.attempt(api)?;
        if !attempt.has_drawn && self.api.is_none() && !interrupted() {
            say(format!(
                "the program drew nothing through {api}, so it is started again for {}",
                api.other()
            ));
            attempt = recorder.attempt(api.other())?;
        }
        match attempt
            .status
            .filter(|status| !status.success() && !interrupted())
        {
            Some(status) if attempt.has_drawn => {
                say(format!("warning: the program ended with {status}"))
            }
            Some(status) => bail!("the program drew nothing with OpenGL, and ended with {status}"),
            None if attempt.has_drawn => {}
            None => bail!("the program drew nothing with OpenGL"),
        }
        Ok(())
    }
}
