//! Runs one replay, in a worker or in this process, and gives an account of it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use tempfile::TempDir;

use super::error::{Doing, Error};
use super::task::{Ending, Replay};
use super::worker::{self, Message, Task};
use super::{Device, Input};
use crate::gl::{Counter, DeviceChoice};
use crate::profile::{
    Calibration, DriverInfo, Event, Fingerprint, Report, SegmentEnd, Sink, Status,
};
use crate::replay::Warning;

/// Is told how replays are getting on.
#[allow(unused_variables)]
pub trait Listener: Sync {
    /// `file_bytes` is `None` for a pipe.
    fn started(&self, purpose: &str, file_bytes: Option<u64>) {}

    fn advanced(&self, file_position: u64, frames: u64) {}

    fn ended(&self) {}

    fn warned(&self, warning: &Warning) {}
}

impl Listener for () {}

#[derive(Clone)]
pub enum Runner<'a> {
    InProcess,
    Worker(Worker<'a>),
}

/// How a child process is started and watched.
#[derive(Clone)]
pub struct Worker<'a> {
    pub environment: Vec<(OsString, OsString)>,
    /// For one call.
    pub timeout: Option<Duration>,
    pub listener: &'a dyn Listener,
}

/// All that a replay has said, apart from its segments, descriptions and snapshots.
#[derive(Default)]
pub struct Account {
    pub ending: Ending,
    pub program: Option<String>,
    pub driver: Option<DriverInfo>,
    pub driver_files: Vec<String>,
    pub calibration: Option<Calibration>,
    /// Those that it read, and in how many passes all can be read.
    pub counters: Option<(Vec<Counter>, usize)>,
    pub status: Status,
    pub warnings: Vec<Warning>,
    pub met_es: bool,
    pub last_picture: Option<Fingerprint>,
    /// The number of the last frame that it gave out whole.
    pub last_frame: Option<u64>,
}

pub type Receiver<'a, E> = dyn FnMut(Report) -> Result<(), E> + 'a;

/// The settings that send a driver's shader cache to a folder.
pub fn cache_environment(folder: &TempDir) -> Vec<(OsString, OsString)> {
    let paths = [
        "MESA_SHADER_CACHE_DIR",
        "MESA_GLSL_CACHE_DIR",
        "__GL_SHADER_DISK_CACHE_PATH",
    ]
    .map(|name| (name.into(), folder.path().into()));
    let switches = [
        ("MESA_SHADER_CACHE_DISABLE", "false"),
        ("__GL_SHADER_DISK_CACHE", "1"),
    ]
    .map(|(name, value)| (name.into(), value.into()));
    paths.into_iter().chain(switches).collect()
}

/// From now on a signal lets the program remove it.
pub fn temporary_folder() -> Result<TempDir, Error> {
    worker::catch_interrupts();
    TempDir::with_prefix("glprof-").doing("make a temporary folder")
}

impl Account {
    /// Gives back what is for the receiver.
    fn note(&mut self, report: Report, listener: &dyn Listener) -> Option<Report> {
        match report {
            Report::Calibrated(calibration) => self.calibration = Some(calibration),
            Report::DriverFiles(files) => self.driver_files = files,
            Report::MetEs => self.met_es = true,
            Report::LastPicture(picture) => self.last_picture = Some(picture),
            Report::Event(Event::Counters(counters, passes)) => {
                self.counters = Some((counters, passes))
            }
            Report::Event(Event::Status(status)) => self.status = status,
            Report::Event(Event::Warning(warning)) => {
                listener.warned(&warning);
                self.warnings.push(warning);
            }
            Report::Event(Event::Driver(ref driver)) => {
                self.driver = Some(driver.clone());
                return Some(report);
            }
            Report::Segment(ref segment) if matches!(segment.end, SegmentEnd::Frame(_)) => {
                self.last_frame = Some(segment.id.frame);
                return Some(report);
            }
            _ => return Some(report),
        }
        None
    }
}

struct LocalSink<'a, E> {
    receive: &'a mut Receiver<'a, E>,
    received: &'a mut Result<(), E>,
}

impl<E> Sink for LocalSink<'_, E> {
    fn report(&mut self, report: Report) {
        if self.received.is_ok() {
            *self.received = (self.receive)(report);
        }
    }

    fn reached(&mut self, _: u64) -> bool {
        self.received.is_ok()
    }
}

impl Runner<'_> {
    /// The same, with the driver's shader cache in a folder. Only a worker's can be moved.
    pub(super) fn with_cache(&self, folder: &TempDir) -> Self {
        let mut runner = self.clone();
        if let Self::Worker(worker) = &mut runner {
            worker.environment.extend(cache_environment(folder));
        }
        runner
    }

    /// With `warns`, the listener hears of the replay's warnings.
    pub(super) fn run<E: From<Error>>(
        &self,
        input: &Input,
        replay: Replay,
        warns: bool,
        receive: &mut Receiver<E>,
    ) -> Result<Account, E> {
        let mut account = Account::default();
        account.ending = match self {
            Self::InProcess => {
                let reader = input.reader()?;
                let mut received = Ok(());
                account.program = reader.header().program();
                let receive = &mut |report| account.note(report, &()).map_or(Ok(()), &mut *receive);
                let ending = replay.execute(
                    reader,
                    LocalSink {
                        receive,
                        received: &mut received,
                    },
                );
                received.map(|()| ending)?
            }
            Self::Worker(worker) => {
                let listener = if warns { worker.listener } else { &() };
                worker.listener.started(&replay.purpose, input.length());
                let task = Task::Replay(Box::new(replay), input.read_header());
                let ending = worker::run(&task, Some(input), worker, &mut |message| {
                    match message {
                        Message::Program(program) => account.program = program,
                        Message::Report(report) => {
                            return account.note(report, listener).map_or(Ok(()), &mut *receive);
                        }
                        Message::Device(_) | Message::Ended(_) => {}
                    }
                    Ok(())
                });
                worker.listener.ended();
                ending?
            }
        };
        Ok(account)
    }
}

impl Worker<'_> {
    /// `cache` is where the outcome of the timing check is kept.
    pub fn examine(&self, choice: DeviceChoice, cache: Option<PathBuf>) -> Result<Device, Error> {
        let mut found = None;
        let ending =
            worker::run::<Error>(&Task::Examine(choice, cache), None, self, &mut |message| {
                if let Message::Device(device) = message {
                    found = Some(device);
                }
                Ok(())
            })?;
        found.ok_or_else(|| Error::Driver(ending.failure.unwrap_or_default()))
    }
}
