//! Performance counters: pipeline statistics, `AMD_performance_monitor` and
//! `INTEL_performance_query`.
//!
//! Counters are read in passes of their own, where nothing is timed, so each reading simply waits.

mod amd;
#[cfg(test)]
mod fake;
mod intel;
mod statistics;

use std::ffi::CStr;

use serde::{Deserialize, Serialize};

use super::Driver;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Counter {
    pub name: String,
    pub group: String,
    pub unit: CounterUnit,
    source: Backend,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CounterUnit {
    /// Events, cycles or bytes, which add up over calls.
    Count,
    Percent,
    /// A rate or a level.
    Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Backend {
    Statistic {
        target: u32,
    },
    Amd {
        group: u32,
        id: u32,
        kind: u32,
        most_active: u32,
    },
    Intel {
        query: u32,
        query_bytes: u32,
        offset: u32,
        kind: u32,
    },
}

/// The calls that counters need, so that tests can answer them without the hardware.
trait Calls {
    fn has(&self, extension: &str) -> bool;

    /// # Safety
    ///
    /// As [`Driver::call`].
    unsafe fn call(&self, name: &str, arguments: &[u64]);

    /// Whether there has been a GL error since this was last asked.
    fn has_failed(&self) -> bool;
}

impl Calls for Driver {
    fn has(&self, extension: &str) -> bool {
        self.capabilities.has(extension)
    }

    unsafe fn call(&self, name: &str, arguments: &[u64]) {
        // SAFETY: the caller's promise.
        unsafe { Self::call(self, name, arguments) };
    }

    fn has_failed(&self) -> bool {
        self.next_error() != glow::NO_ERROR
    }
}

fn address<T: ?Sized>(place: &mut T) -> u64 {
    (place as *mut T).cast::<u8>() as u64
}

/// Room for the name of a group or a counter, or for its description.
#[repr(transparent)]
struct Name([u8; 1024]);

impl Name {
    const ROOM: u64 = 1023;

    fn new() -> Self {
        Self([0; 1024])
    }

    fn text(&self) -> String {
        CStr::from_bytes_until_nul(&self.0)
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }
}

impl Counter {
    /// A count adds up. Anything else is averaged over time. Each value comes with its time.
    pub(crate) fn total(&self, values: impl Iterator<Item = (f64, u64)>) -> Option<f64> {
        let is_count = self.unit == CounterUnit::Count;
        let weighted = values.map(|(value, time)| {
            if is_count {
                (value, 1.0)
            } else {
                (value * time as f64, time as f64)
            }
        });
        let (sum, weights) = weighted.reduce(|sum, next| (sum.0 + next.0, sum.1 + next.1))?;
        Some(if is_count { sum } else { sum / weights }).filter(|total| total.is_finite())
    }

    /// Its name as one word.
    pub fn column_name(&self) -> String {
        self.name.replace(char::is_whitespace, "_")
    }

    /// The extension that has it.
    pub fn extension(&self) -> &'static str {
        match self.source {
            Backend::Statistic { .. } => "GL_ARB_pipeline_statistics_query",
            Backend::Amd { .. } => "GL_AMD_performance_monitor",
            Backend::Intel { .. } => "GL_INTEL_performance_query",
        }
    }

    /// Whether a user means it by this: its name, its group's, both with a slash between, or `all`.
    pub fn is_named(&self, wanted: &str) -> bool {
        let both = format!("{}/{}", self.group, self.name);
        ["all", &self.name, &self.group, &both]
            .iter()
            .any(|name| name.eq_ignore_ascii_case(wanted))
    }
}

impl Driver {
    pub fn counters(&self) -> Vec<Counter> {
        [statistics::list(self), vendor_counters(self)].concat()
    }
}

/// iris has the same counters behind both extensions, and its AMD one confuses those of two groups.
fn vendor_counters(gl: &impl Calls) -> Vec<Counter> {
    Some(intel::list(gl))
        .filter(|counters| !counters.is_empty())
        .unwrap_or_else(|| amd::list(gl))
}

/// Splits counters into as few passes as the hardware allows, and gives each pass's indices.
pub fn plan_passes(counters: &[Counter]) -> Vec<Vec<usize>> {
    let mut passes: Vec<Vec<usize>> = Vec::new();
    for (index, counter) in counters.iter().enumerate() {
        let fits = |pass: &&mut Vec<usize>| {
            let mut others = pass.iter().map(|other| counters[*other].source);
            // Mesa has one mechanism behind both extensions, so they do not share a pass.
            match counter.source {
                Backend::Statistic { .. } => true,
                Backend::Amd {
                    group, most_active, ..
                } => {
                    let rivals = others
                        .clone()
                        .filter(|other| matches!(other, Backend::Amd { group: theirs, .. } if *theirs == group));
                    // radeonsi has one mask of stages for all of its `SQ` groups, and each wants
                    // another.
                    let is_masked = |counter: &Counter| counter.group.starts_with("SQ");
                    let clashes = |other: &usize| {
                        is_masked(counter)
                            && is_masked(&counters[*other])
                            && counters[*other].group != counter.group
                    };
                    rivals.count() < most_active.max(1) as usize
                        && !pass.iter().any(clashes)
                        && !others.any(|other| matches!(other, Backend::Intel { .. }))
                }
                Backend::Intel { query, .. } => others.all(|other| match other {
                    Backend::Intel { query: theirs, .. } => theirs == query,
                    other => matches!(other, Backend::Statistic { .. }),
                }),
            }
        };
        match passes.iter_mut().find(fits) {
            Some(pass) => pass.push(index),
            None => passes.push(vec![index]),
        }
    }
    passes
}

/// Reads one pass's counters around pieces of work, in one context.
pub struct CounterSession {
    counters: Vec<Counter>,
    statistics: statistics::Session,
    amd: Option<amd::Monitor>,
    intel: Option<intel::Instance>,
}

impl CounterSession {
    pub fn new(driver: &Driver, counters: Vec<Counter>) -> Self {
        Self {
            statistics: statistics::Session::new(driver, &counters),
            amd: amd::Monitor::new(driver, &counters),
            intel: intel::Instance::new(driver, &counters),
            counters,
        }
    }

    pub fn begin(&mut self, driver: &Driver) {
        self.statistics.begin(driver);
        self.amd
            .iter_mut()
            .for_each(|monitor| monitor.begin(driver));
        self.intel
            .iter()
            .for_each(|instance| instance.begin(driver));
    }

    /// A value for each counter that the driver has delivered.
    pub fn end(&mut self, driver: &Driver) -> Vec<Option<f64>> {
        let mut values = vec![None; self.counters.len()];
        self.intel
            .iter()
            .for_each(|instance| instance.end(driver, &self.counters, &mut values));
        self.amd
            .iter_mut()
            .for_each(|monitor| monitor.end(driver, &self.counters, &mut values));
        self.statistics.end(driver, &mut values);
        values
    }
}
