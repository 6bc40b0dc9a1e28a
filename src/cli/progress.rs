//! Shows how replays are getting on, and their warnings.

use std::sync::Mutex;

use indicatif::{ProgressBar, ProgressStyle};

use super::say;
use crate::measure::Listener;
use crate::replay::Warning;

/// The bar shows only on a terminal.
static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);

#[derive(Clone, Copy)]
pub struct Shown {
    bar: bool,
    warnings: bool,
}

impl Shown {
    pub const ALL: &Self = &Self { bar: true, warnings: true };
    pub const BAR: &Self = &Self { bar: true, warnings: false };
    pub const WARNINGS: &Self = &Self { bar: false, warnings: true };
    pub const NOTHING: &Self = &Self { bar: false, warnings: false };
}

fn bar() -> Option<ProgressBar> {
    BAR.lock().ok()?.clone()
}

fn replace_bar(new: Option<ProgressBar>) {
    if let Some(old) = BAR.lock().ok().and_then(|mut bar| std::mem::replace(&mut *bar, new)) {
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
        let new = || ProgressBar::new(file_bytes.unwrap_or(0)).with_style(style).with_prefix(purpose.to_owned());
        replace_bar(self.bar.then(new));
    }

    fn advanced(&self, file_position: u64, frames: u64) {
        if let Some(bar) = bar() {
            bar.set_message(format!("frame {frames}"));
            bar.set_position(file_position);
        }
    }

    fn ended(&self) {
        replace_bar(None);
    }

    fn warned(&self, warning: &Warning) {
        let print = || say(format!("{}: warning: {}: {}", warning.call, warning.function, warning.text));
        match bar() {
            _ if !self.warnings => {}
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }
}
