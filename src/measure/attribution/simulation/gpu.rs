//! A GPU whose true costs are known.

use std::collections::VecDeque;

use crate::profile::{Architecture, ClockSource, Gpu};

/// From issuing a command until the GPU can start on it.
const LATENCY_NS: u64 = 5_000;

/// The figures are those of an NVIDIA H200, and of llvmpipe with two threads. The tiler's are
/// typical.
#[derive(Clone, Copy)]
pub struct Model {
    pub architecture: Architecture,
    /// The CPU's time for a draw, and for a flush.
    pub call_ns: u64,
    pub flush_ns: u64,
    /// Timestamps are at least this far apart, and a draw between two hides in that.
    pub timestamp_ns: u64,
    /// Loading and storing the target, for each batch that draws.
    pub batch_ns: u64,
}

pub const PIPELINED: Model = Model {
    architecture: Architecture::Pipelined,
    call_ns: 100,
    flush_ns: 2_000,
    timestamp_ns: 2_000,
    batch_ns: 0,
};
pub const SOFTWARE: Model = Model {
    architecture: Architecture::Software,
    call_ns: 800,
    flush_ns: 10_000,
    timestamp_ns: 20_000,
    batch_ns: 25_000,
};
pub const TILER: Model = Model {
    architecture: Architecture::Tiler,
    call_ns: 2_000,
    flush_ns: 20_000,
    timestamp_ns: 3_000,
    batch_ns: 400_000,
};

pub enum Command {
    Draw(u64),
    Timestamp,
}

pub struct Simulated {
    pub model: Model,
    pub cpu_ns: u64,
    pub free_ns: u64,
    pub last_timestamp_ns: u64,
    pub held: Vec<Command>,
    pub results: VecDeque<u64>,
    pub clock: fn(u64) -> u64,
}

impl Simulated {
    pub fn issue(&mut self, command: Command) {
        self.held.push(command);
        if self.model.architecture == Architecture::Pipelined {
            self.run_held();
        }
    }

    fn run_held(&mut self) {
        self.free_ns = self.free_ns.max(self.cpu_ns + LATENCY_NS);
        let costs = self.held.iter().filter_map(|command| {
            if let Command::Draw(ns) = command {
                Some(*ns)
            } else {
                None
            }
        });
        self.free_ns += costs
            .reduce(|sum, ns| sum + ns)
            .map_or(0, |sum| sum + self.model.batch_ns);
        // Within a batch, every timestamp is that of its last tile.
        for _ in self
            .held
            .drain(..)
            .filter(|command| matches!(command, Command::Timestamp))
        {
            self.free_ns = self
                .free_ns
                .max(self.last_timestamp_ns + self.model.timestamp_ns);
            self.last_timestamp_ns = self.free_ns;
            self.results.push_back((self.clock)(self.free_ns));
        }
    }
}

impl Gpu for Simulated {
    fn now(&self) -> u64 {
        self.cpu_ns
    }

    fn has_timestamps(&self) -> bool {
        true
    }

    fn timestamp(&mut self) {
        self.cpu_ns += 100;
        self.issue(Command::Timestamp);
    }

    fn flush(&mut self) {
        if !self.held.is_empty() {
            self.cpu_ns += self.model.flush_ns;
            self.run_held();
        }
    }

    fn finish(&mut self) {
        self.flush();
        self.cpu_ns = self.cpu_ns.max(self.free_ns);
    }
}

impl ClockSource for Simulated {
    fn now(&self) -> u64 {
        self.cpu_ns
    }

    fn direct(&mut self) -> Option<u64> {
        Some((self.clock)(self.cpu_ns))
    }

    fn queried(&mut self) -> Option<u64> {
        self.cpu_ns += 2 * LATENCY_NS;
        Some((self.clock)(self.cpu_ns - LATENCY_NS))
    }

    fn wait(&mut self) {}
}
