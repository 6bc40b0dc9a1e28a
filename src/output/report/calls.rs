//! What a page says of calls that only the trace can tell: their functions and their arguments.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::output::dump::one_line;
use crate::trace::Call;

const MOST_CALLS_NAMED: u64 = 50_000_000;
const LONGEST_LINE: usize = 400;

#[derive(Default, Serialize)]
pub struct CallTexts {
    /// Of some calls, with their arguments.
    pub lines: BTreeMap<u64, String>,
    pub function_names: Vec<String>,
    /// By call number, one more than an index into those.
    #[serde(skip)]
    pub functions: Vec<u16>,
}

/// Gathers those from a trace's calls.
pub struct CallNotes {
    pub texts: CallTexts,
    quoted: FxHashSet<u64>,
    named: usize,
}

impl CallNotes {
    /// The `quoted` calls get their arguments too.
    pub fn new(quoted: FxHashSet<u64>, last_call: u64) -> Self {
        let functions = vec![0; last_call.min(MOST_CALLS_NAMED) as usize + 1];
        Self {
            texts: CallTexts {
                functions,
                ..CallTexts::default()
            },
            quoted,
            named: 0,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.named == 0
    }

    /// Says whether any call is still to be named.
    pub fn add(&mut self, call: Call) -> bool {
        let texts = &mut self.texts;
        let index = call.function_index();
        let names = &mut texts.function_names;
        names.resize(names.len().max(index + 1), String::new());
        if names[index].is_empty() {
            names[index] = call.name().into();
        }
        if let Some(function) = texts.functions.get_mut(call.no() as usize) {
            *function = u16::try_from(index + 1).unwrap_or(0);
            self.named += 1;
        }
        if self.quoted.contains(&call.no()) {
            let line = one_line(call).chars().take(LONGEST_LINE).collect();
            texts.lines.insert(call.no(), line);
        }
        self.named < texts.functions.len()
    }
}
