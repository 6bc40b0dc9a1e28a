//! The command line. Data goes to standard output, and everything else to standard error.

mod answer;
mod caveats;
mod compare;
mod destination;
mod devices;
mod dump;
mod explain;
mod info;
mod manual;
mod measuring;
mod profile;
mod progress;
mod record;
mod replay;
mod report;
mod rewrite;
mod shaders;
mod simplify;
mod source;
mod suite;
mod summary;
mod trim;

use std::env;
use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;

use crate::measure;
use crate::output::printable;

/// A replay-driven profiler for OpenGL and OpenGL ES programs recorded with apitrace
#[derive(Parser)]
#[command(name = "glprof", version, max_term_width = 100)]
#[command(after_help = "Examples:
  glprof record -- ./game
  glprof summary game.trace
  glprof compare before.trace after.trace
  glprof report game.trace -o report.html")]
enum Command {
    Record(record::Arguments),
    Summary(summary::Arguments),
    Compare(compare::Arguments),
    Explain(explain::Arguments),
    Report(report::Arguments),
    Profile(profile::Arguments),
    Replay(replay::Arguments),
    Trim(trim::Arguments),
    Simplify(simplify::Arguments),
    Dump(dump::Arguments),
    Info(info::Arguments),
    Devices(devices::Arguments),
    Man(manual::Pages),
    Completions(manual::Completions),
}

/// Writes a line to standard error. There is no one to tell if that fails.
fn say(text: impl AsRef<str>) {
    let _ = writeln!(io::stderr(), "{}", printable(text.as_ref()));
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|error| error.kind() == ErrorKind::BrokenPipe)
}

fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<OsString> = env::args_os().collect();
    let name = arguments
        .first()
        .and_then(|path| Path::new(path).file_stem());
    if name.is_some_and(|name| name == "glretrace" || name == "eglretrace") {
        arguments.insert(1, "replay".into());
    }
    arguments
}

/// Runs the program.
pub fn main() -> ExitCode {
    let done = |()| ExitCode::SUCCESS;
    let result = match measure::is_worker() {
        true => measure::serve().map(done).map_err(Into::into),
        false => match Command::parse_from(arguments()) {
            Command::Record(arguments) => arguments.run().map(done),
            Command::Summary(arguments) => arguments.run().map(done),
            Command::Compare(arguments) => arguments.run(),
            Command::Explain(arguments) => arguments.run().map(done),
            Command::Report(arguments) => arguments.run().map(done),
            Command::Trim(arguments) => arguments.run().map(done),
            Command::Simplify(arguments) => arguments.run().map(done),
            Command::Man(arguments) => arguments.run().map(done),
            Command::Completions(arguments) => arguments.run().map(done),
            Command::Profile(arguments) => arguments.run().map(done),
            Command::Replay(arguments) => arguments.run().map(done),
            Command::Dump(arguments) => arguments.run().map(done),
            Command::Info(arguments) => arguments.run().map(done),
            Command::Devices(arguments) => arguments.run().map(done),
        },
    };
    result.unwrap_or_else(|error| {
        if is_closed_pipe(&error) {
            return ExitCode::SUCCESS;
        }
        say(format!("error: {error:#}"));
        let is_usage =
            error.is::<Usage>() || matches!(error.downcast_ref(), Some(measure::Error::Request(_)));
        if is_usage {
            ExitCode::from(2)
        } else {
            ExitCode::FAILURE
        }
    })
}

/// Options that parse and cannot be followed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Usage(String);
