//! The worker's side: loads the driver, does its task and reports.

use std::env;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::Result;
use rustix::process::{Signal, set_parent_process_death_signal};

use super::board::{Board, TASK_OFFSET};
use super::channel::Sender;
use super::{Delivery, Ending, Errand, Message, Task};
use crate::cli::devices;
use crate::profile::{self, Event, Experiments, Photographer, Profiler, Sink};
use crate::replay::{self, replay};
use crate::trace::Reader;

/// Holds the descriptor of the board's file.
pub(super) const BOARD_VARIABLE: &str = "GLPROF_WORKER";

pub fn is_worker() -> bool {
    env::var_os(BOARD_VARIABLE).is_some()
}

struct Link {
    board: Board,
    sender: Sender,
    calls: u64,
}

impl Link {
    fn send(&mut self, message: &Message) {
        self.sender.add(message);
        self.flush();
    }

    fn flush(&mut self) {
        self.board.waiting.store(true, Relaxed);
        if self.sender.flush().is_err() {
            self.board.stop.store(true, Relaxed);
        }
        self.board.waiting.store(false, Relaxed);
    }
}

impl Sink for &mut Link {
    #[inline]
    fn event(&mut self, event: Event) {
        if self.sender.add(&Message::Event(event)) {
            self.flush();
        }
    }

    fn flush(&mut self) {
        Link::flush(self);
    }

    #[inline]
    fn reached(&mut self, call: u64) -> bool {
        self.calls += 1;
        self.board.call.store(call + 1, Relaxed);
        self.board.calls.store(self.calls, Relaxed);
        !self.board.stop.load(Relaxed)
    }

    fn progress(&mut self, file_position: u64, frames: u64) {
        self.board.file_position.store(file_position, Relaxed);
        self.board.frames.store(frames, Relaxed);
    }

    fn waiting(&mut self, waiting: bool) {
        self.board.waiting.store(waiting, Relaxed);
    }

    fn met_es(&mut self) -> bool {
        self.send(&Message::MetEs);
        self.waiting(true);
        while self.board.answer.load(Relaxed) == 0 {
            std::thread::sleep(Duration::from_micros(500));
        }
        self.waiting(false);
        self.board.answer.load(Relaxed) == 2
    }
}

pub fn serve() -> Result<()> {
    set_parent_process_death_signal(Some(Signal::KILL))?;
    // Ctrl-C reaches both processes, and it is the parent that decides.
    for signal in super::parent::STOP_SIGNALS {
        signal_hook::flag::register(signal, Arc::new(AtomicBool::new(false)))?;
    }
    // Drivers print to standard output too.
    let channel = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdout(io::stderr())?;

    let mut file =
        File::options().read(true).write(true).open(format!("/proc/self/fd/{}", env::var(BOARD_VARIABLE)?))?;
    let mut task = Vec::new();
    file.seek(SeekFrom::Start(TASK_OFFSET))?;
    file.read_to_end(&mut task)?;
    let mut link = Link { board: Board::map(&file)?, sender: Sender::new(channel), calls: 0 };
    let ending = match postcard::from_bytes(&task)? {
        Task::Replay { replaying, measuring, errand } => replay_input(&replaying, measuring, errand, &mut link),
        Task::Examine(choice) => devices::examine(&choice).map_err(Into::into).map(|device| {
            link.send(&Message::Device(device));
            Ending::default()
        }),
    };
    link.send(&Message::Ended(
        ending.unwrap_or_else(|error| Ending { failure: Some(error.to_string()), ..Ending::default() }),
    ));
    Ok(())
}

fn replay_input(
    options: &replay::Options,
    measuring: profile::Options,
    errand: Option<Errand>,
    link: &mut Link,
) -> Result<Ending> {
    link.board.waiting.store(true, Relaxed);
    let reader = Reader::new(File::from(io::stdin().as_fd().try_clone_to_owned()?))?;
    let program = reader.header().program();
    program.as_deref().inspect(|program| pose_as(program));
    link.send(&Message::Program(program));
    let mut profiler = Profiler::new(measuring, options, &mut *link);
    let (outcome, delivery) = match errand {
        None => (replay(reader, options, &mut profiler)?, None),
        Some(Errand::Experiment(plan)) => {
            let mut pair = (Experiments::new(plan), profiler);
            (replay(reader, options, &mut pair)?, Some(Delivery::Findings(Box::new(pair.0.findings))))
        }
        Some(Errand::Photograph(shots)) => {
            let mut pair = (Photographer::new(shots), profiler);
            (replay(reader, options, &mut pair)?, Some(Delivery::Photos(pair.0.photos)))
        }
    };
    delivery.into_iter().for_each(|delivery| link.send(&Message::Delivery(delivery)));
    Ok(Ending { frames: outcome.frames, damage: outcome.damage.map(|damage| damage.to_string()), failure: None })
}

/// Mesa picks its workarounds by the name of the process. No other thread may have been started.
#[allow(unsafe_code)]
fn pose_as(program: &str) {
    let path = program.replace('\\', "/");
    if let Some(name) = Path::new(&path).file_name().filter(|_| !path.contains('\0')) {
        for variable in ["MESA_DRICONF_EXECUTABLE_OVERRIDE", "MESA_PROCESS_NAME"] {
            if env::var_os(variable).is_none() {
                // SAFETY: this is the process's only thread so far.
                unsafe { env::set_var(variable, name) };
            }
        }
    }
}
