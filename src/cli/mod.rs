//! The command line. Data goes to standard output, and everything else to standard error.

mod destination;
mod devices;
mod dump;
mod info;
mod input;
mod measuring;
mod profile;
mod replay;
mod session;
mod worker;

use std::env;
use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;

use crate::output::printable;

/// A replay-driven profiler for OpenGL and OpenGL ES programs recorded with apitrace
#[derive(Parser)]
#[command(name = "glprof", version, max_term_width = 100)]
#[command(after_help = "Examples:
  apitrace trace -o game.trace ./game
  glprof summary game.trace
  glprof compare before.trace after.trace
  glprof report game.trace -o report.html")]
enum Command {
    Profile(profile::Arguments),
    Replay(replay::Arguments),
    Dump(dump::Arguments),
    Info(info::Arguments),
    Devices(devices::Arguments),
}

/// Writes a line to standard error. There is no one to tell if that fails.
fn say(text: impl AsRef<str>) {
    let _ = writeln!(io::stderr(), "{}", printable(text.as_ref()));
}

fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<OsString> = env::args_os().collect();
    let name = arguments.first().and_then(|path| Path::new(path).file_stem());
    if name.is_some_and(|name| name == "glretrace" || name == "eglretrace") {
        arguments.insert(1, "replay".into());
    }
    arguments
}

/// Runs the program.
pub fn main() -> ExitCode {
    let done = |()| ExitCode::SUCCESS;
    let result = match worker::is_worker() {
        true => worker::serve().map(done),
        false => match Command::parse_from(arguments()) {
            Command::Profile(arguments) => arguments.run().map(done),
            Command::Replay(arguments) => arguments.run().map(done),
            Command::Dump(arguments) => arguments.run().map(done),
            Command::Info(arguments) => arguments.run().map(done),
            Command::Devices(arguments) => arguments.run().map(done),
        },
    };
    result.unwrap_or_else(|error| {
        let closed_pipe = |cause: &(dyn std::error::Error + 'static)| {
            cause.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
        };
        if error.chain().any(closed_pipe) {
            return ExitCode::SUCCESS;
        }
        if let Some(usage) = error.downcast_ref::<Usage>() {
            say(format!("error: {usage}"));
            return ExitCode::from(2);
        }
        say(format!("error: {error:#}"));
        ExitCode::FAILURE
    })
}

/// Options that parse and cannot be followed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Usage(String);
