//! Call sets: `N`, `A-B` or `*`, each perhaps with `/STEP`, `/draw`, `/fbo` or `/frame`; or
//! `@FILE`.

use std::str::FromStr;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::Call;

/// A choice of calls by number and kind.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CallSet {
    /// Sorted by `first`.
    ranges: Vec<CallRange>,
    /// For each range, the greatest `last` up to and including it.
    reach: Vec<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct CallRange {
    first: u64,
    last: u64,
    filter: Filter,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Filter {
    Step(u64),
    Draw,
    Target,
    Frame,
}

#[derive(Debug, thiserror::Error)]
pub enum CallSetError {
    #[error("cannot read the call set in {0}: {1}")]
    File(String, io::Error),
    #[error("{0:?} is not N, A-B or *, with or without /STEP, /draw, /fbo or /frame")]
    Syntax(String),
}

impl Filter {
    fn parse(text: &str) -> Option<Self> {
        Some(match text {
            "draw" | "render" => Self::Draw,
            "fbo" | "rendertarget" => Self::Target,
            "frame" => Self::Frame,
            step => Self::Step(step.parse().ok().filter(|step| *step > 0)?),
        })
    }
}

impl CallRange {
    fn parse(text: &str) -> Option<Self> {
        let (numbers, filter) = match text.split_once('/') {
            Some(parts) => parts,
            None if text.starts_with(char::is_alphabetic) => ("*", text),
            None => (text, "1"),
        };
        let (first, last) = match numbers.split_once('-') {
            None if numbers == "*" => (0, u64::MAX),
            None => (numbers.parse().ok()?, numbers.parse().ok()?),
            Some((first, "")) => (first.parse().ok()?, u64::MAX),
            Some((first, last)) => (first.parse().ok()?, last.parse().ok()?),
        };
        let filter = Filter::parse(filter)?;
        (first <= last).then_some(Self {
            first,
            last,
            filter,
        })
    }

    fn contains(&self, call: Call) -> bool {
        let role = call.function().role;
        (self.first..=self.last).contains(&call.no())
            && match self.filter {
                Filter::Step(step) => (call.no() - self.first).is_multiple_of(step),
                Filter::Draw => role.renders,
                Filter::Target => role.changes_target,
                Filter::Frame => role.ends_frame,
            }
    }
}

impl CallSet {
    pub fn contains(&self, call: Call) -> bool {
        let started = self
            .ranges
            .partition_point(|range| range.first <= call.no());
        (0..started)
            .rev()
            .take_while(|index| self.reach[*index] >= call.no())
            .any(|index| self.ranges[index].contains(call))
    }

    /// The greatest call number that can be in the set.
    pub fn last(&self) -> u64 {
        self.reach.last().copied().unwrap_or(0)
    }
}

impl FromStr for CallSet {
    type Err = CallSetError;

    fn from_str(text: &str) -> Result<Self, CallSetError> {
        let text = match text.strip_prefix('@') {
            Some(path) => {
                &fs::read_to_string(path).map_err(|error| CallSetError::File(path.into(), error))?
            }
            None => text,
        };
        let mut ranges = text
            .split(|letter: char| letter == ',' || letter == '\u{feff}' || letter.is_whitespace())
            .filter(|item| !item.is_empty())
            .map(|item| CallRange::parse(item).ok_or_else(|| CallSetError::Syntax(item.into())))
            .collect::<Result<Vec<_>, _>>()?;
        ranges.sort_by_key(|range| range.first);
        let reach = ranges.iter().scan(0, |reach, range| {
            *reach = range.last.max(*reach);
            Some(*reach)
        });
        Ok(Self {
            reach: reach.collect(),
            ranges,
        })
    }
}
