//! Turns the signals that would end the program into a request to stop, so that it can keep what it
//! has and tidy up.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use signal_hook::consts::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};

static INTERRUPTED: OnceLock<Arc<AtomicBool>> = OnceLock::new();

/// A signal that is being ignored, as under `nohup`, stays so. Ctrl-C always counts.
pub(super) fn stop_signals() -> impl Iterator<Item = i32> {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status
        .lines()
        .find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    let is_heeded = move |signal: &i32| mask.unwrap_or(0) >> (signal - 1) & 1 == 0;
    [SIGTERM, SIGHUP, SIGQUIT, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU]
        .into_iter()
        .filter(is_heeded)
        .chain([SIGINT])
}

/// Only a program that starts workers has its signals taken over, and not one that uses the
/// library.
pub fn catch_interrupts() {
    INTERRUPTED.get_or_init(|| {
        let flag = Arc::new(AtomicBool::new(false));
        for signal in stop_signals() {
            // If this fails, the signal ends the program as it would any other.
            let _ = signal_hook::flag::register(signal, Arc::clone(&flag));
        }
        flag
    });
}

/// Whether the user has pressed Ctrl-C, or another such signal has come.
pub fn interrupted() -> bool {
    INTERRUPTED.get().is_some_and(|flag| flag.load(Relaxed))
}
