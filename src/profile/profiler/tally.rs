//! Counts warnings, and lets through only the first few of each kind.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::replay::{Problem, Warning};

/// How many different texts are shown for one problem of one function.
const TEXTS_SHOWN: usize = 5;

#[derive(Default)]
pub(super) struct Tally {
    pub counts: BTreeMap<Problem, u64>,
    shown: FxHashMap<(Problem, String), Vec<String>>,
}

impl Tally {
    /// Whether the warning is worth showing.
    pub fn add(&mut self, warning: &Warning) -> bool {
        *self.counts.entry(warning.problem).or_default() += 1;
        // Without a context every function fails alike.
        let function = if warning.problem == Problem::NoContext {
            ""
        } else {
            &warning.function
        };
        let texts = self
            .shown
            .entry((warning.problem, function.to_owned()))
            .or_default();
        let new = texts.len() < TEXTS_SHOWN && !texts.contains(&warning.text);
        if new {
            texts.push(warning.text.clone());
        }
        new
    }
}
