//! Where in the program's code its calls were made, from the trace's backtraces.

use std::fmt;

use serde::{Deserialize, Serialize};

/// One frame of a backtrace. It has the names of files, and not their paths.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u64>,
    pub module: Option<String>,
    /// Only where there is no line: from the function if that is known, and else from the module.
    pub offset: Option<u64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Places {
    pub places: Vec<Place>,
    /// Indices into those, from the place that made the call to its outermost caller.
    pub stacks: Vec<Vec<u32>>,
    /// Call numbers, rising, each with the index of its stack.
    pub calls: Vec<(u64, u32)>,
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let module = self.module.as_deref().unwrap_or("?");
        let offset = self
            .offset
            .map(|offset| format!("+{offset:#x}"))
            .unwrap_or_default();
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        match (&self.function, &self.file) {
            (Some(function), Some(file)) => write!(out, "{function}  {file}{line}"),
            (None, Some(file)) => write!(out, "{file}{line}"),
            (Some(function), None) => write!(out, "{function}{offset}  {module}"),
            (None, None) => write!(out, "{module}{offset}"),
        }
    }
}

impl Places {
    pub fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    pub fn stack_index(&self, call: u64) -> Option<u32> {
        let found = self.calls.binary_search_by_key(&call, |(no, _)| *no).ok()?;
        Some(self.calls[found].1)
    }

    /// Indices into `places`. It is empty for a call without a backtrace.
    pub fn stack(&self, call: u64) -> &[u32] {
        self.stack_index(call)
            .and_then(|index| self.stacks.get(index as usize))
            .map_or(&[], Vec::as_slice)
    }

    pub fn name(&self, place: u32) -> String {
        self.places
            .get(place as usize)
            .map(Place::to_string)
            .unwrap_or_default()
    }

    /// The place that made a call, in words.
    pub fn of(&self, call: u64) -> Option<String> {
        self.stack(call).first().map(|place| self.name(*place))
    }
}
