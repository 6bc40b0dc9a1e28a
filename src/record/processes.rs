//! The processes that a recorded program consists of, and how to stop them without losing the end
//! of the trace.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use rustix::process::{Pid, Signal, getpid, kill_process, set_child_subreaper};

/// How long the program gets to end after each signal.
const GRACE: Duration = Duration::from_secs(3);
/// Where a thread can be while the tracer is in the middle of writing a call.
const WRITING_MODULES: [&str; 8] = [
    "trace.so",
    "libc.so",
    "libstdc++",
    "libgcc",
    "ld-linux",
    "libsnappy",
    "libbacktrace",
    "libz.",
];
const MOST_PAUSES: u32 = 200;

#[derive(Clone, Copy)]
pub struct Process(Pid);

/// What a launcher starts and leaves behind stays ours.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(set_child_subreaper(Some(getpid()))?)
}

/// Those that are still running.
pub fn descendants() -> Vec<Process> {
    let mut found = Process(getpid()).children();
    let mut next = 0;
    while let Some(process) = found.get(next).copied() {
        found.extend(process.children());
        next += 1;
    }
    found.retain(|process| process.state().is_some_and(|state| state != 'Z'));
    found
}

/// The tracer writes its buffer out only at a signal that the program has left to it, and few
/// programs take `SIGUSR2`.
pub fn stop_all(trace: &Path) {
    for (for_writers, for_others) in [
        (Signal::USR2, Signal::TERM),
        (Signal::TERM, Signal::TERM),
        (Signal::KILL, Signal::KILL),
    ] {
        let start = Instant::now();
        for process in descendants() {
            if process.has_open(trace) {
                process.signal_between_calls(for_writers)
            } else {
                process.signal(for_others)
            }
        }
        while !descendants().is_empty() && start.elapsed() < GRACE {
            thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Process {
    fn read(self, file: &str) -> String {
        String::from_utf8_lossy(
            &fs::read(format!("/proc/{}/{file}", self.0.as_raw_nonzero())).unwrap_or_default(),
        )
        .into_owned()
    }

    fn entries(self, folder: &str) -> impl Iterator<Item = fs::DirEntry> {
        fs::read_dir(format!("/proc/{}/{folder}", self.0.as_raw_nonzero()))
            .into_iter()
            .flatten()
            .flatten()
    }

    fn children(self) -> Vec<Self> {
        let lists: Vec<_> = self
            .entries("task")
            .filter_map(|task| fs::read_to_string(task.path().join("children")).ok())
            .collect();
        lists
            .iter()
            .flat_map(|list| list.split_whitespace())
            .filter_map(|pid| Pid::from_raw(pid.parse().ok()?))
            .map(Self)
            .collect()
    }

    fn state(self) -> Option<char> {
        self.read("stat").rsplit_once(") ")?.1.chars().next()
    }

    pub fn has_open(self, path: &Path) -> bool {
        self.entries("fd")
            .any(|descriptor| fs::read_link(descriptor.path()).is_ok_and(|target| target == path))
    }

    pub fn has_loaded(self, library: &str) -> bool {
        self.read("maps").contains(library)
    }

    /// It may have ended meanwhile.
    fn signal(self, signal: Signal) {
        let _ = kill_process(self.0, signal);
    }

    /// The tracer loses its buffer to a signal that comes while it is adding a call.
    fn signal_between_calls(self, signal: Signal) {
        for _ in 0..MOST_PAUSES {
            self.signal(Signal::STOP);
            thread::sleep(Duration::from_millis(2));
            if !self.may_be_writing() {
                break;
            }
            self.signal(Signal::CONT);
            thread::sleep(Duration::from_millis(1));
        }
        self.signal(signal);
        self.signal(Signal::CONT);
    }

    /// Linux gives the system call that a stopped thread is in, or -1, and last its program
    /// counter.
    fn may_be_writing(self) -> bool {
        let address = |text: &str| u64::from_str_radix(text.trim_start_matches("0x"), 16).ok();
        let position = self.read("syscall");
        let Some(counter) = position
            .strip_prefix("-1 ")
            .and_then(|rest| address(rest.split_whitespace().last()?))
        else {
            return position.starts_with("running");
        };
        let holds_counter = |line: &&str| {
            let range = line
                .split(' ')
                .next()
                .and_then(|range| range.split_once('-'));
            range
                .is_some_and(|(start, end)| (address(start)..address(end)).contains(&Some(counter)))
        };
        self.read("maps")
            .lines()
            .find(holds_counter)
            .is_some_and(|line| WRITING_MODULES.iter().any(|module| line.contains(module)))
    }
}
