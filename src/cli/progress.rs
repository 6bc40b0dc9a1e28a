//! Shows how replays are getting on, and their warnings.

use std::io::{self, IsTerminal};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::say;
use crate::measure::Listener;
use crate::replay::Warning;

/// The bar shows only on a terminal.
static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// Where there is no terminal, a line is written this often.
const LOG_EVERY: Duration = Duration::from_secs(5);

/// Says how far long work has got, where no bar can.
pub fn log_progress(text: &str) {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    static LAST: Mutex<Duration> = Mutex::new(Duration::ZERO);
    let elapsed = START.elapsed();
    if let Ok(mut last) = LAST.lock()
        && elapsed >= *last + LOG_EVERY
        && !io::stderr().is_terminal()
    {
        *last = elapsed;
        say(format!("[{} s] {text}", elapsed.as_secs()));
    }
}

#[derive(Clone, Copy)]
pub struct Shown {
    bar: bool,
    warnings: bool,
}

impl Shown {
    pub const ALL: &Self = &Self {
        bar: true,
        warnings: true,
    };
    pub const BAR: &Self = &Self {
        bar: true,
        warnings: false,
    };
    pub const WARNINGS: &Self = &Self {
        bar: false,
        warnings: true,
    };
    pub const NOTHING: &Self = &Self {
        bar: false,
        warnings: false,
    };
}

fn bar() -> Option<ProgressBar> {
    BAR.lock().ok()?.clone()
}

fn replace_bar(new: Option<ProgressBar>) {
    if let Some(old) = BAR
        .lock()
        .ok()
        .and_then(|mut bar| std::mem::replace(&mut *bar, new))
    {
        old.finish_and_clear();
    }
}

impl Listener for Shown {
    fn started(&self, purpose: &str, file_bytes: Option<u64>) {
        let template = match file_bytes {
            Some(_) => "{prefix} {wide_bar} {percent:>3}% {msg}, {eta} left",
            None => "{prefix} {spinner} {msg}",
        };
        let style = ProgressStyle::with_template(template).expect("the templates are valid");
        let new = || {
            ProgressBar::new(file_bytes.unwrap_or(0))
                .with_style(style)
                .with_prefix(purpose.to_owned())
        };
        replace_bar(self.bar.then(new));
    }

    fn advanced(&self, file_position: u64, frames: u64) {
        if let Some(bar) = bar() {
            bar.set_message(format!("{frames} frames run"));
            bar.set_position(file_position);
            let part = bar
                .length()
                .filter(|length| *length > 0)
                .map(|length| format!(", {}% of the file", 100 * file_position / length));
            log_progress(&format!(
                "{}: {frames} frames run{}",
                bar.prefix(),
                part.unwrap_or_default()
            ));
        }
    }

    fn ended(&self) {
        replace_bar(None);
    }

    fn warned(&self, warning: &Warning) {
        let print = || {
            say(format!(
                "{}: warning: {}: {}",
                warning.call, warning.function, warning.text
            ))
        };
        match bar() {
            _ if !self.warnings => {}
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }
}
