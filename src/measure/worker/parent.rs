//! The parent's side: starts a worker, watches it, and says how it ended.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus, Stdio};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};

use std::time::Duration;
use std::{env, io, thread};

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{Pid, Signal, kill_process};

use super::channel::Messages;
use super::child::BOARD_VARIABLE;
use super::shared_page::{Fields, SharedPage, TASK_OFFSET};
use super::{Message, Task, catch_interrupts, interrupted, name};
use crate::measure::error::{Doing, Error};
use crate::measure::task::Ending;
use crate::measure::{Input, Worker};

const TICK: Duration = Duration::from_millis(100);
/// How long a worker that has been told to stop may stay in one call.
const GRACE: Duration = Duration::from_secs(2);

pub fn run<E: From<Error>>(
    task: &Task,
    input: Option<&Input>,
    settings: &Worker,
    receive: &mut dyn FnMut(Message) -> Result<(), E>,
) -> Result<Ending, E> {
    catch_interrupts();
    let stdin = input.map(Input::file).transpose()?;
    let program = input.and_then(Input::program);
    let (page, mut child) =
        start(task, stdin, program, settings).doing("start a worker process")?;
    let channel = child.stdout.take().expect("its output is a pipe");
    // A small pipe would hold the replay up more often.
    let _ = rustix::pipe::fcntl_setpipe_size(&channel, 1 << 20);

    let (done, is_done) = mpsc::channel::<()>();
    let pid = Pid::from_child(&child);
    let fields = &*page;
    let (received, timed_out) = thread::scope(|scope| {
        let watchdog = scope.spawn(move || watch(fields, pid, settings, &is_done));
        let mut ending = None;
        let received = Messages::new(channel).try_for_each(|message| match message {
            Message::Ended(ended) => {
                ending = Some(ended);
                Ok(())
            }
            _ => receive(message),
        });
        drop(done);
        (received.map(|()| ending), watchdog.join().unwrap_or(false))
    });
    if received.is_err() {
        child.kill().doing("stop a worker process")?;
    }
    let status = child.wait().doing("wait for a worker process")?;
    let at = || place(input, page.call.load(Relaxed).checked_sub(1));
    let (failure, crashed) = match received? {
        _ if interrupted() => (format!("interrupted {}", at()), false),
        Some(ending) => return Ok(ending),
        None if timed_out => {
            let timeout = settings.timeout.unwrap_or_default();
            (
                format!(
                    "the driver hung {}: no progress for {timeout:?} (see --timeout)",
                    at()
                ),
                false,
            )
        }
        None => (
            format!("the replay crashed {} ({})", at(), cause(status)),
            true,
        ),
    };
    Ok(Ending {
        frames: page.frames.load(Relaxed),
        crashed,
        ..Ending::failed(failure)
    })
}

fn start(
    task: &Task,
    input: Option<File>,
    program: Option<&str>,
    settings: &Worker,
) -> io::Result<(SharedPage, Child)> {
    let file = File::from(memfd_create("glprof", MemfdFlags::empty())?);
    file.write_all_at(
        &postcard::to_stdvec(task).map_err(io::Error::other)?,
        TASK_OFFSET,
    )?;
    let page = SharedPage::map(&file)?;
    page.stop.store(interrupted(), Relaxed);
    let cache = if let Task::Replay(replay, _) = task {
        replay.job.options.cache.as_deref()
    } else {
        None
    };
    let mut command = name::command(program, cache)?;
    command
        .env(BOARD_VARIABLE, file.as_raw_fd().to_string())
        .env("EGL_PLATFORM", "surfaceless")
        .envs(settings.environment.iter().cloned());
    // With a heap as small as a replay's, glibc gives the driver's working memory back to the
    // system after each frame and faults it in again. That can double a frame's time, and is not
    // the program's.
    for (name, bytes) in [
        ("MALLOC_TRIM_THRESHOLD_", 64 << 20),
        ("MALLOC_MMAP_THRESHOLD_", 4 << 20),
    ] {
        if env::var_os(name).is_none() {
            command.env(name, u32::to_string(&bytes));
        }
    }
    Ok((
        page,
        command
            .stdin(input.map_or(Stdio::null(), Stdio::from))
            .stdout(Stdio::piped())
            .spawn()?,
    ))
}

/// Reports progress, passes Ctrl-C on, and kills a worker that is stuck. Says whether it did that.
fn watch(page: &Fields, worker: Pid, settings: &Worker, done: &mpsc::Receiver<()>) -> bool {
    // Ticks are counted, and not time, so that a suspended job does not wake up to a timeout.
    let mut calls = 0;
    let mut stuck = Duration::ZERO;
    while done.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
        let waiting = page.waiting.load(Relaxed);
        let moved = std::mem::replace(&mut calls, page.calls.load(Relaxed)) != calls;
        let newly_interrupted = interrupted() && !page.stop.swap(true, Relaxed);
        stuck = if moved || newly_interrupted || (waiting && !interrupted()) {
            Duration::ZERO
        } else {
            stuck + TICK
        };
        // Loading the driver is no call, and may take longer than a tight limit for one.
        let limit = if interrupted() {
            Some(GRACE)
        } else {
            settings.timeout.map(|limit| {
                if calls == 0 {
                    limit.max(15 * GRACE)
                } else {
                    limit
                }
            })
        };
        if limit.is_some_and(|limit| stuck >= limit) {
            return kill_process(worker, Signal::KILL).is_ok();
        }
        if moved {
            settings
                .listener
                .advanced(page.file_position.load(Relaxed), page.frames.load(Relaxed));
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
        .and_then(|input| {
            input
                .find_map(|call| (call.no() == no).then(|| format!(", {}", call.name())))
                .ok()?
        });
    format!("at call {no}{}", name.unwrap_or_default())
}

fn cause(status: ExitStatus) -> String {
    match status.signal() {
        Some(signal_hook::consts::SIGKILL) => "killed, as happens when memory runs out".into(),
        _ => status.to_string(),
    }
}
