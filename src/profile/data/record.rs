//! What a profile is made of. Times are nanoseconds since the first measured frame began.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::gl::{Buffer, CommandId, Counter, Picture};
use crate::profile::{Description, Subject, Timing};
use crate::replay::{ContextId, Operation, Problem, Warning};

/// Of two middle values it takes the lower, since interference only adds time.
pub fn median(values: impl Iterator<Item = u64>) -> Option<u64> {
    let mut values: Vec<u64> = values.collect();
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable(middle).1)
}

/// One item of the stream that a measurement gives.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Event {
    Driver(DriverInfo),
    /// The counters that were asked for, and in how many passes they can be read.
    Counters(Vec<Counter>, usize),
    Snapshot {
        call: u64,
        pictures: Vec<(Buffer, Picture)>,
    },
    /// An entry of the catalog, new or changed, by its index.
    Describe(u32, Description),
    /// One of the first few of its kind. The rest are only counted.
    Warning(Warning),
    Status(Status),
    // No replay sends the rest: they are made of several replays' segments.
    #[serde(skip)]
    FrameBegin {
        frame: u64,
        gpu_start_ns: Option<u64>,
        cpu_start_ns: u64,
    },
    #[serde(skip)]
    Call(CallRecord),
    #[serde(skip)]
    FrameEnd(FrameRecord),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DriverInfo {
    pub vendor: String,
    pub renderer: String,
    pub version: String,
    /// `None` if no GPU time was measured.
    pub timing: Option<Timing>,
}

/// Totals so far.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub problems: BTreeMap<Problem, u64>,
    /// How many frames have been given out.
    pub frames: u64,
    /// How many measured frames the program itself has ended.
    pub swaps: u64,
    /// The sum of the frames' durations.
    pub frames_ns: u64,
    /// How much of that went to measuring, going by the cost of empty spans.
    pub overhead_ns: u64,
    /// From the first measured frame's start until all work so far was done.
    pub elapsed_ns: u64,
    /// The CPU time that other processes used meanwhile. It is known only at the end.
    pub others_ns: Option<u64>,
}

/// A call, a run from `glBegin` to `glEnd`, a pass under its first call, or a resolve under its
/// swap.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CallRecord {
    pub no: u64,
    pub function: CommandId,
    pub operation: Operation,
    pub context: ContextId,
    /// The program that the call runs, or 0.
    pub program: u32,
    pub program_in_use: u32,
    pub gpu_start_ns: Option<u64>,
    pub gpu_ns: Option<u64>,
    /// Whether that is a share of a span that other work is in too, and not a reading of its own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub gpu_shared: bool,
    pub cpu_start_ns: Option<u64>,
    pub cpu_ns: Option<u64>,
    pub pixels: Option<u64>,
    /// Only for GPU work, and only where a profile is described.
    pub subject: Option<Subject>,
    pub extra: Option<Box<Extra>>,
}

/// What most records lack.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Extra {
    /// The part of `cpu_ns` that went to waiting for earlier work.
    pub wait_ns: Option<u64>,
    /// The time that the driver took to compile a shader within this call. `gpu_ns` leaves it out.
    pub compile_ns: Option<u64>,
    /// How many pieces of GPU work a pass has.
    pub calls: Option<u64>,
    pub memory: Option<Memory>,
    /// In the order of [`Event::Counters`].
    pub counters: Vec<Option<f64>>,
    pub gpu_spread: Option<Spread>,
    pub cpu_spread: Option<Spread>,
}

/// The replaying process's memory before a call, and what the call added.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    pub virtual_bytes: u64,
    pub virtual_growth_bytes: i64,
    pub resident_bytes: u64,
    pub resident_growth_bytes: i64,
}

/// The range of a duration over several runs.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    pub least_ns: u64,
    pub most_ns: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FrameRecord {
    pub frame: u64,
    /// The call that ended it, or the last one that was replayed.
    pub last_call: u64,
    /// How many calls of the trace it has.
    pub calls: u64,
    /// When its first call was made, or when the frame before was done if that was later.
    pub gpu_start_ns: Option<u64>,
    /// Until its last work was done.
    pub gpu_ns: Option<u64>,
    pub cpu_start_ns: u64,
    pub cpu_ns: u64,
    /// Its duration in each run, if there were several.
    pub runs_ns: Vec<u64>,
    /// Its duration in each run that measuring did not disturb.
    pub undisturbed_ns: Vec<u64>,
    /// Its duration in the replay that surveyed it, which is too long but shows whether a hitch
    /// recurs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub surveyed_ns: Option<u64>,
    /// A checksum of its picture.
    pub picture: Option<String>,
}

impl CallRecord {
    pub fn extra_mut(&mut self) -> &mut Extra {
        self.extra.get_or_insert_default()
    }

    /// Its subject, or an empty one.
    pub fn subject(&self) -> Subject {
        self.subject.unwrap_or_default()
    }

    /// Whether it is a single draw, and not a pass that starts with one.
    pub fn is_draw(&self) -> bool {
        self.operation == Operation::Draw && self.pass_calls().is_none()
    }

    /// Whether it is a single draw or dispatch.
    pub fn runs_program(&self) -> bool {
        self.operation.runs_program() && self.pass_calls().is_none()
    }

    /// On a software renderer both clocks cover the same work, so they are not added.
    pub(crate) fn either_clock_ns(&self) -> Option<u64> {
        self.gpu_ns.max(self.own_cpu_ns())
    }

    pub fn wait_ns(&self) -> Option<u64> {
        self.extra.as_ref()?.wait_ns
    }

    /// The value of one of the profile's counters.
    pub fn counter(&self, index: usize) -> Option<f64> {
        *self.extra.as_ref()?.counters.get(index)?
    }

    pub fn compile_ns(&self) -> Option<u64> {
        self.extra.as_ref()?.compile_ns
    }

    /// When its wait for earlier work was over, and how long it took from then.
    pub fn cpu_after_wait(&self) -> (Option<u64>, Option<u64>) {
        let wait = self.wait_ns().unwrap_or(0);
        (
            self.cpu_start_ns.map(|start| start + wait),
            self.cpu_ns.map(|time| time.saturating_sub(wait)),
        )
    }

    /// Its CPU time without waiting and compiling.
    pub fn own_cpu_ns(&self) -> Option<u64> {
        Some(
            self.cpu_ns?
                .saturating_sub(self.wait_ns().unwrap_or(0) + self.compile_ns().unwrap_or(0)),
        )
    }

    /// How many pieces of work it has, if it is a whole pass.
    pub fn pass_calls(&self) -> Option<u64> {
        self.extra.as_ref()?.calls
    }

    pub fn name(&self) -> &'static str {
        match self.operation {
            _ if self.pass_calls().is_some() => "pass",
            Operation::Resolve => "resolve",
            _ => self.function.name(),
        }
    }
}

impl FrameRecord {
    /// The best figure there is for how long the frame takes when no one is looking.
    pub fn true_ns(&self) -> u64 {
        // Where those are the runs that its records are from, its own duration is their median.
        let others = (self.undisturbed_ns != self.runs_ns).then_some(&self.undisturbed_ns);
        median(others.into_iter().flatten().copied()).unwrap_or(self.duration_ns())
    }

    /// How long the frame took: by the GPU's clock, which runs until all its work is done.
    pub fn duration_ns(&self) -> u64 {
        self.gpu_ns.unwrap_or(self.cpu_ns)
    }
}
