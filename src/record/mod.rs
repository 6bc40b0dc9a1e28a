//! Records a program with the system's apitrace.
//!
//! apitrace traces GLX or EGL, and must be told which. A program may choose at run time, so a guess
//! is tried, and the program is started once more if that was wrong.

mod api;
mod processes;

use std::ffi::OsString;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{io, thread};

pub use api::{Api, find_program};
use processes::Process;

use crate::gl::{CommandId, Operation};
use crate::measure::{Input, catch_interrupts, interrupted};

const TICK: Duration = Duration::from_millis(50);
/// How long a program may have the other API's driver loaded, and not yet that of the traced one.
const TIME_TO_CHOOSE: Duration = Duration::from_secs(2);
/// How long what a launcher has left running may take to make its first call.
const TIME_TO_START: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("recording needs apitrace. On Debian or Ubuntu: apt-get install apitrace")]
    NoTracer,
    #[error("cannot run apitrace: {0}")]
    Io(#[from] io::Error),
}

pub struct Recorder<'a> {
    /// The program and its arguments.
    pub command: &'a [OsString],
    /// An absolute path, since a launcher may change its folder.
    pub trace: &'a Path,
    pub limit: Option<Duration>,
    pub backtraces: bool,
}

pub struct Attempt {
    /// Whether the trace has a context, and calls in it.
    pub has_drawn: bool,
    /// `None` if it was stopped.
    pub status: Option<ExitStatus>,
}

/// The functions that draw, move data, allocate, compile or wait.
fn backtraced_functions() -> String {
    let matters = |id: &CommandId| {
        Operation::of(id.command()) != Operation::State
            || id.name().contains("Storage")
            || id.name().ends_with("Multisample")
    };
    let names = CommandId::all().filter(matters).map(CommandId::name);
    names
        .chain(["glXSwapBuffers", "eglSwapBuffers*"])
        .collect::<Vec<_>>()
        .join(" ")
}

impl Recorder<'_> {
    pub fn attempt(&self, api: Api) -> Result<Attempt, Error> {
        catch_interrupts();
        processes::adopt_orphans()?;
        let mut tracer = self.start(api)?;
        let status = self.watch(&mut tracer, api)?;
        if status.is_none() {
            processes::stop_all(self.trace);
            tracer.wait()?;
        }
        Ok(Attempt {
            has_drawn: has_drawn(self.trace),
            status,
        })
    }

    fn start(&self, api: Api) -> Result<Child, Error> {
        let mut command = Command::new("apitrace");
        command
            .args(["trace", "--api", api.option(), "--output"])
            .arg(self.trace)
            .arg("--")
            .args(self.command);
        match self.backtraces {
            true => command.env("APITRACE_BACKTRACE", backtraced_functions()),
            false => command.env_remove("APITRACE_BACKTRACE"),
        };
        command.spawn().map_err(|error| {
            if error.kind() == io::ErrorKind::NotFound {
                Error::NoTracer
            } else {
                error.into()
            }
        })
    }

    /// Gives the program's status once it has ended, or `None` once it should be stopped.
    fn watch(&self, tracer: &mut Child, api: Api) -> io::Result<Option<ExitStatus>> {
        let start = Instant::now();
        let mut last_plausible = start;
        let mut last_running = start;
        let mut has_written = false;
        while !interrupted() && self.limit.is_none_or(|limit| start.elapsed() < limit) {
            let status = tracer.try_wait()?;
            let processes = processes::descendants();
            let is_writing = processes.iter().any(|process| process.has_open(self.trace));
            has_written |= is_writing;
            match status {
                None => last_running = Instant::now(),
                Some(_) if is_writing => {}
                Some(_)
                    if !has_written
                        && !processes.is_empty()
                        && last_running.elapsed() < TIME_TO_START => {}
                Some(status) => return Ok(Some(status)),
            }
            let any_has = |api: Api| {
                processes
                    .iter()
                    .any(|process: &Process| process.has_loaded(api.driver_prefix()))
            };
            if any_has(api) || !any_has(api.other()) {
                last_plausible = Instant::now();
            } else if last_plausible.elapsed() > TIME_TO_CHOOSE && !has_drawn(self.trace) {
                break;
            }
            // Once it draws, nothing is left to find out, and looking would take time from the
            // program.
            thread::sleep(if is_writing && start.elapsed() > TIME_TO_START {
                5 * TICK
            } else {
                TICK
            });
        }
        Ok(None)
    }
}

/// A program that only tries an API out makes a context current too, and draws nothing.
fn has_drawn(trace: &Path) -> bool {
    let mut has_context = false;
    let draws = |call: crate::trace::Call| {
        has_context |= call.name().contains("Make")
            && call.name().contains("Current")
            && call.result().bits() != 0;
        let is_work = || {
            CommandId::find(call.name()).is_some_and(|id| Operation::of(id.command()).is_gpu_work())
        };
        (has_context && is_work()).then_some(())
    };
    Input::open(trace)
        .and_then(|input| input.find_map(draws))
        .is_ok_and(|found| found.is_some())
}
