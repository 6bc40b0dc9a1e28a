//! glretrace's metrics, and how its options choose among them.

use regex::{Captures, Regex};

use crate::gl::Counter;
use crate::profile::{CallRecord, Measures};

/// In the order in which glretrace prints them.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Metric {
    CpuStart,
    CpuDuration,
    VirtualStart,
    VirtualGrowth,
    ResidentStart,
    ResidentGrowth,
    GpuStart,
    GpuDuration,
    Pixels,
    Counter(String),
}

/// The metrics of the `opengl` backend, by group.
pub(super) static BUILT_IN: [(&str, &[Metric]); 2] = {
    use Metric::*;
    [
        (
            "CPU",
            &[
                CpuStart,
                CpuDuration,
                VirtualStart,
                VirtualGrowth,
                ResidentStart,
                ResidentGrowth,
            ],
        ),
        ("GPU", &[GpuStart, GpuDuration, Pixels]),
    ]
};

/// A choice of metrics: `BACKEND:NAME,NAME;BACKEND:…`, where `[GROUP,N]` can stand for a name.
#[derive(Debug, Clone)]
pub struct Selection(pub Vec<Metric>);

/// The built-in metric that a name or a `[GROUP,N]` stands for.
fn built_in(item: &Captures) -> Option<&'static Metric> {
    let number = |part: usize| item.get(part)?.as_str().parse::<usize>().ok();
    match number(1) {
        Some(group) => BUILT_IN.get(group)?.1.get(number(2)?),
        None => BUILT_IN
            .iter()
            .flat_map(|group| group.1)
            .find(|metric| metric.name() == item[0].trim()),
    }
}

impl std::str::FromStr for Selection {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let item = Regex::new(r"\[ *([0-9]+) *, *([0-9]+) *\]|[^,\s][^,]*").expect("it is valid");
        let mut metrics = Vec::new();
        for part in text.split(';').filter(|part| !part.trim().is_empty()) {
            let (backend, names) = part
                .split_once(':')
                .ok_or("expected BACKEND:NAME,...; see --list-metrics")?;
            for found in item.captures_iter(names) {
                let name = found[0].trim();
                metrics.push(match backend.trim() {
                    "opengl" => built_in(&found)
                        .cloned()
                        .ok_or(format!("there is no metric {name:?}; see --list-metrics"))?,
                    _ => Metric::Counter(name.into()),
                });
            }
        }
        metrics.sort();
        metrics.dedup();
        Ok(Self(metrics))
    }
}

impl Metric {
    pub(super) fn name(&self) -> &str {
        match self {
            Self::CpuStart => "CPU Start",
            Self::CpuDuration => "CPU Duration",
            Self::VirtualStart => "VSIZE Start",
            Self::VirtualGrowth => "VSIZE Duration",
            Self::ResidentStart => "RSS Start",
            Self::ResidentGrowth => "RSS Duration",
            Self::GpuStart => "GPU Start",
            Self::GpuDuration => "GPU Duration",
            Self::Pixels => "Pixels Drawn",
            Self::Counter(name) => name,
        }
    }

    /// Asks for what it needs, and says whether that takes a record of each piece of work.
    pub fn require(&self, measures: &mut Measures, counters: &mut Vec<String>) -> bool {
        match self {
            Self::CpuStart | Self::CpuDuration => measures.cpu = true,
            Self::VirtualStart
            | Self::VirtualGrowth
            | Self::ResidentStart
            | Self::ResidentGrowth => measures.memory = true,
            Self::GpuStart | Self::GpuDuration => measures.gpu = true,
            Self::Pixels => measures.pixels = true,
            Self::Counter(name) => counters.push(name.clone()),
        }
        !matches!(
            self,
            Self::CpuStart | Self::CpuDuration | Self::GpuStart | Self::GpuDuration
        )
    }

    pub(super) fn of_call(&self, record: &CallRecord, counters: &[Counter]) -> Option<f64> {
        let extra = record.extra.as_deref();
        let memory = extra.and_then(|extra| extra.memory);
        let time = |time: Option<u64>| time.map(|time| time as f64);
        match self {
            Self::CpuStart => time(record.cpu_start_ns),
            Self::CpuDuration => time(record.cpu_ns),
            Self::VirtualStart => Some(memory?.virtual_bytes as f64),
            Self::VirtualGrowth => Some(memory?.virtual_growth_bytes as f64),
            Self::ResidentStart => Some(memory?.resident_bytes as f64),
            Self::ResidentGrowth => Some(memory?.resident_growth_bytes as f64),
            Self::GpuStart => time(record.gpu_start_ns),
            Self::GpuDuration => time(record.gpu_ns),
            Self::Pixels => time(record.pixels),
            Self::Counter(name) => *extra?
                .counters
                .get(counters.iter().position(|counter| counter.is_named(name))?)?,
        }
    }
}
