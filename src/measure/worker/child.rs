//! The worker's side: loads the driver, does its task and reports.

use std::env;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::fd::AsFd;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rustix::process::{Signal, set_parent_process_death_signal};

use super::channel::Sender;
use super::shared_page::{SharedPage, TASK_OFFSET};
use super::{Message, Task};
use crate::measure::Device;
use crate::measure::task::{Ending, Replay};
use crate::profile::{Report, Sink};
use crate::trace::Reader;

/// Holds the descriptor of the page's file.
pub(super) const BOARD_VARIABLE: &str = "GLPROF_WORKER";

pub fn is_worker() -> bool {
    env::var_os(BOARD_VARIABLE).is_some()
}

struct Link {
    page: SharedPage,
    sender: Sender,
    calls: u64,
}

impl Link {
    fn send(&mut self, message: &Message) {
        self.sender.add(message);
        self.flush();
    }

    fn flush(&mut self) {
        self.page.waiting.store(true, Relaxed);
        if self.sender.flush().is_err() {
            self.page.stop.store(true, Relaxed);
        }
        self.page.waiting.store(false, Relaxed);
    }
}

impl Sink for &mut Link {
    #[inline]
    fn report(&mut self, report: Report) {
        if self.sender.add(&Message::Report(report)) {
            self.flush();
        }
    }

    fn flush(&mut self) {
        Link::flush(self);
    }

    #[inline]
    fn reached(&mut self, call: u64) -> bool {
        self.calls += 1;
        self.page.call.store(call + 1, Relaxed);
        self.page.calls.store(self.calls, Relaxed);
        !self.page.stop.load(Relaxed)
    }

    fn read_up_to(&mut self, file_position: u64) {
        self.page.file_position.store(file_position, Relaxed);
    }

    fn frames_ended(&mut self, frames: u64) {
        self.page.frames.store(frames, Relaxed);
    }

    fn waiting(&mut self, waiting: bool) {
        self.page.waiting.store(waiting, Relaxed);
    }
}

pub fn serve() -> io::Result<()> {
    set_parent_process_death_signal(Some(Signal::KILL))?;
    // Ctrl-C reaches both processes, and it is the parent that decides.
    for signal in super::signals::stop_signals() {
        signal_hook::flag::register(signal, Arc::new(AtomicBool::new(false)))?;
    }
    // Drivers print to standard output too.
    let channel = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdout(io::stderr())?;

    let mut file = File::options().read(true).write(true).open(format!(
        "/proc/self/fd/{}",
        env::var(BOARD_VARIABLE).unwrap_or_default()
    ))?;
    let mut task = Vec::new();
    file.seek(SeekFrom::Start(TASK_OFFSET))?;
    file.read_to_end(&mut task)?;
    let mut link = Link {
        page: SharedPage::map(&file)?,
        sender: Sender::new(channel),
        calls: 0,
    };
    let ending = match postcard::from_bytes(&task).map_err(io::Error::other)? {
        Task::Replay(replay, start) => replay_input(*replay, start, &mut link)?,
        Task::Examine(choice, cache) => {
            Device::examine(&choice, cache.as_deref()).map_or_else(Ending::failed, |device| {
                link.send(&Message::Device(device));
                Ending::default()
            })
        }
    };
    link.send(&Message::Ended(ending));
    Ok(())
}

fn replay_input(replay: Replay, start: Vec<u8>, link: &mut Link) -> io::Result<Ending> {
    link.page.waiting.store(true, Relaxed);
    let input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    Ok(
        Reader::new(io::Cursor::new(start).chain(input)).map_or_else(Ending::failed, |reader| {
            link.send(&Message::Program(reader.header().program()));
            replay.execute(reader, link)
        }),
    )
}
