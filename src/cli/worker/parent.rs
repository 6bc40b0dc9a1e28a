//! The parent's side: starts a worker, watches it, and says how it ended.

use std::ffi::OsString;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::board::{Board, Fields, TASK_OFFSET};
use super::channel::Messages;
use super::child::BOARD_VARIABLE;
use super::{Ending, Message, Task};
use crate::cli::input::Input;

pub(super) const STOP_SIGNALS: [i32; 2] = [SIGINT, SIGTERM];
const TICK: Duration = Duration::from_millis(100);
/// How long a worker that has been told to stop may stay in one call.
const GRACE: Duration = Duration::from_secs(2);

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    let flag = Arc::new(AtomicBool::new(false));
    for signal in STOP_SIGNALS {
        // If this fails, the signal ends the program as it would any other.
        let _ = signal_hook::flag::register(signal, Arc::clone(&flag));
    }
    flag
});

/// Whether the user has pressed Ctrl-C.
pub fn interrupted() -> bool {
    INTERRUPTED.load(Relaxed)
}

#[derive(Default)]
pub struct Launch<'a> {
    pub input: Option<&'a Input>,
    pub environment: Vec<(OsString, OsString)>,
    /// For one call.
    pub timeout: Option<Duration>,
    /// The label of a progress bar, which shows only on a terminal.
    pub progress: Option<&'a str>,
}

pub type Receiver<'a> = dyn FnMut(Message, &Host) -> Result<()> + 'a;

/// What a receiver of messages can do about the running worker.
#[derive(Default)]
pub struct Host<'a> {
    board: Option<&'a Fields>,
    bar: Option<ProgressBar>,
}

impl Host<'_> {
    /// Replies to [`Message::MetEs`]. Without this, the answer is no.
    pub fn answer(&self, yes: bool) {
        if let Some(board) = self.board {
            board.answer.fetch_max(1 + u8::from(yes), Relaxed);
        }
    }

    pub fn without_bar(&self, print: impl FnOnce()) {
        match &self.bar {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }
}

pub fn run(task: &Task, launch: &Launch, receive: &mut Receiver) -> Result<Ending> {
    let file = File::from(memfd_create("glprof", MemfdFlags::empty())?);
    file.write_all_at(&postcard::to_stdvec(task)?, TASK_OFFSET)?;
    let board = Board::map(&file)?;
    board.stop.store(interrupted(), Relaxed);
    let mut child = spawn(&file, launch).context("cannot start a worker process")?;
    let channel = child.stdout.take().context("the worker has no output")?;
    // A small pipe would hold the replay up more often.
    let _ = rustix::pipe::fcntl_setpipe_size(&channel, 1 << 20);
    let host = Host {
        board: Some(&board),
        bar: launch.progress.map(|label| progress_bar(label, launch.input.and_then(Input::length))),
    };

    let (done, is_done) = mpsc::channel::<()>();
    let (pid, bar, fields) = (Pid::from_child(&child), host.bar.clone(), &*board);
    let timeout = launch.timeout;
    let (received, timed_out) = thread::scope(|scope| {
        let watchdog = scope.spawn(move || watch(fields, pid, timeout, bar.as_ref(), &is_done));
        let mut ending = None;
        let received = Messages::new(channel).try_for_each(|message| match message {
            Message::Ended(ended) => {
                ending = Some(ended);
                Ok(())
            }
            Message::MetEs => receive(message, &host).map(|()| host.answer(false)),
            _ => receive(message, &host),
        });
        drop(done);
        (received.map(|()| ending), watchdog.join().unwrap_or(false))
    });
    host.bar.inspect(|bar| bar.finish_and_clear());
    if received.is_err() {
        child.kill()?;
    }
    let status = child.wait()?;
    let received = received?;
    let at = || place(launch.input, board.call.load(Relaxed).checked_sub(1));
    let failure = match received {
        _ if interrupted() => format!("interrupted {}", at()),
        Some(ending) => return Ok(ending),
        None if timed_out => format!(
            "the driver hung {}: no progress for {:?} (see --timeout)",
            at(),
            launch.timeout.unwrap_or_default()
        ),
        None => format!("the replay crashed {} ({})", at(), cause(status)),
    };
    Ok(Ending { frames: board.frames.load(Relaxed), damage: None, failure: Some(failure) })
}

fn spawn(board: &File, launch: &Launch) -> Result<Child> {
    let mut command = Command::new(env::current_exe()?);
    command
        .env(BOARD_VARIABLE, board.as_raw_fd().to_string())
        .env("EGL_PLATFORM", "surfaceless")
        .envs(launch.environment.iter().cloned());
    // With a heap as small as a replay's, glibc gives the driver's working memory back to the system
    // after each frame and faults it in again. That can double a frame's time, and is not the program's.
    for (name, bytes) in [("MALLOC_TRIM_THRESHOLD_", 64 << 20), ("MALLOC_MMAP_THRESHOLD_", 4 << 20)] {
        if env::var_os(name).is_none() {
            command.env(name, u32::to_string(&bytes));
        }
    }
    let input = launch.input.map(Input::file).transpose()?;
    Ok(command.stdin(input.map_or(Stdio::null(), Stdio::from)).stdout(Stdio::piped()).spawn()?)
}

fn progress_bar(label: &str, length: Option<u64>) -> ProgressBar {
    let template = if length.is_some() {
        "{prefix} {wide_bar} {percent:>3}% {msg}, {eta} left"
    } else {
        "{prefix} {spinner} {msg}"
    };
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    ProgressBar::new(length.unwrap_or(0)).with_style(style).with_prefix(label.to_owned())
}

/// Moves the bar, passes Ctrl-C on, and kills a worker that is stuck. Says whether it did that.
fn watch(
    board: &Fields,
    worker: Pid,
    timeout: Option<Duration>,
    bar: Option<&ProgressBar>,
    done: &mpsc::Receiver<()>,
) -> bool {
    // Ticks are counted, and not time, so that a suspended job does not wake up to a timeout.
    let (mut calls, mut stuck) = (0, Duration::ZERO);
    while done.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
        let waiting = board.waiting.load(Relaxed);
        let moved = std::mem::replace(&mut calls, board.calls.load(Relaxed)) != calls;
        let newly_interrupted = interrupted() && !board.stop.swap(true, Relaxed);
        stuck = if moved || newly_interrupted || (waiting && !interrupted()) { Duration::ZERO } else { stuck + TICK };
        // Loading the driver is no call, and may take longer than a tight limit for one.
        let limit = if interrupted() {
            Some(GRACE)
        } else {
            timeout.map(|limit| if calls == 0 { limit.max(15 * GRACE) } else { limit })
        };
        if limit.is_some_and(|limit| stuck >= limit) {
            return kill_process(worker, Signal::KILL).is_ok();
        }
        if let Some(bar) = bar.filter(|_| moved) {
            bar.set_message(format!("frame {}", board.frames.load(Relaxed)));
            bar.set_position(board.file_position.load(Relaxed));
        }
    }
    false
}

/// Names a call, looking its function up if the trace can be read again.
fn place(input: Option<&Input>, no: Option<u64>) -> String {
    let Some(no) = no else {
        return "before the first call".into();
    };
    let name = input
        .filter(|input| input.length().is_some() && !interrupted())
        .and_then(|input| input.find_map(|call| (call.no() == no).then(|| format!(", {}", call.name()))).ok()?);
    format!("at call {no}{}", name.unwrap_or_default())
}

fn cause(status: ExitStatus) -> String {
    match status.signal() {
        Some(signal_hook::consts::SIGKILL) => "killed, as happens when memory runs out".into(),
        _ => status.to_string(),
    }
}
