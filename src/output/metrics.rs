//! glretrace's `--pframes`, `--pdrawcalls` and `--pcalls` tables, and `--list-metrics`.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};

use regex::{Captures, Regex};

use crate::gl::{Counter, CounterUnit};
use crate::profile::{CallRecord, Event, FrameRecord, Measures};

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
static BUILT_IN: [(&str, &[Metric]); 2] = {
    use Metric::*;
    [
        ("CPU", &[CpuStart, CpuDuration, VirtualStart, VirtualGrowth, ResidentStart, ResidentGrowth]),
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
        None => BUILT_IN.iter().flat_map(|group| group.1).find(|metric| metric.name() == item[0].trim()),
    }
}

impl std::str::FromStr for Selection {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let item = Regex::new(r"\[ *([0-9]+) *, *([0-9]+) *\]|[^,\s][^,]*").expect("it is valid");
        let mut metrics = Vec::new();
        for part in text.split(';').filter(|part| !part.trim().is_empty()) {
            let (backend, names) = part.split_once(':').ok_or("expected BACKEND:NAME,...; see --list-metrics")?;
            for found in item.captures_iter(names) {
                let name = found[0].trim();
                metrics.push(match backend.trim() {
                    "opengl" => {
                        built_in(&found).cloned().ok_or(format!("there is no metric {name:?}; see --list-metrics"))?
                    }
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
    fn name(&self) -> &str {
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
            Self::VirtualStart | Self::VirtualGrowth | Self::ResidentStart | Self::ResidentGrowth => {
                measures.memory = true
            }
            Self::GpuStart | Self::GpuDuration => measures.gpu = true,
            Self::Pixels => measures.pixels = true,
            Self::Counter(name) => counters.push(name.clone()),
        }
        !matches!(self, Self::CpuStart | Self::CpuDuration | Self::GpuStart | Self::GpuDuration)
    }

    fn of_call(&self, record: &CallRecord, counters: &[Counter]) -> Option<f64> {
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
            Self::Counter(name) => *extra?.counters.get(counters.iter().position(|counter| counter.is_named(name))?)?,
        }
    }
}

/// glretrace prints its tables one after another, so each waits in a file of its own.
pub struct MetricTables {
    /// For frames, GPU work and all calls.
    tables: [Option<(Selection, BufWriter<File>)>; 3],
    counters: Vec<Counter>,
    /// For each metric of frames: its first value in this frame, its sum, and how many there were.
    sums: Vec<Option<(f64, f64, f64)>>,
    frames: u64,
}

fn row(out: &mut impl Write, start: &str, values: impl Iterator<Item = Option<f64>>) -> io::Result<()> {
    out.write_all(start.as_bytes())?;
    for value in values {
        match value {
            Some(value) => write!(out, "\t{value}")?,
            None => write!(out, "\t-")?,
        }
    }
    writeln!(out)
}

impl MetricTables {
    pub fn new(selections: [Option<Selection>; 3]) -> io::Result<Self> {
        let sums = vec![None; selections[0].as_ref().map_or(0, |selection| selection.0.len())];
        let mut tables = [None, None, None];
        for (index, selection) in
            selections.into_iter().enumerate().filter_map(|(index, selection)| Some((index, selection?)))
        {
            let mut file = BufWriter::new(tempfile::tempfile()?);
            let names: Vec<_> = selection.0.iter().map(Metric::name).collect();
            writeln!(file, "#\t{}{}", if index == 0 { "" } else { "call no\tprogram\tname\t" }, names.join("\t"))?;
            tables[index] = Some((selection, file));
        }
        Ok(Self { tables, counters: Vec::new(), sums, frames: 0 })
    }

    pub fn event(&mut self, event: &Event) -> io::Result<()> {
        match event {
            Event::Counters(counters, _) => self.counters.clone_from(counters),
            Event::Call(record) => self.call(record)?,
            Event::FrameEnd(totals) => {
                self.frame(totals)?;
                self.tables[1..].iter_mut().flatten().try_for_each(|table| table.1.write_all(b"frame_end\n"))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn call(&mut self, record: &CallRecord) -> io::Result<()> {
        let [frames, work, calls] = &mut self.tables;
        for (metric, sum) in frames.iter().flat_map(|table| &table.0.0).zip(&mut self.sums) {
            if let Some(value) = metric.of_call(record, &self.counters) {
                *sum = Some(sum.map_or((value, value, 1.0), |sum| (sum.0, sum.1 + value, sum.2 + 1.0)));
            }
        }
        for (selection, file) in work.iter_mut().filter(|_| record.operation.is_gpu_work()).chain(calls) {
            let start = format!("call\t{}\t{}\t{}", record.no, record.program_in_use, record.name());
            row(file, &start, selection.0.iter().map(|metric| metric.of_call(record, &self.counters)))?;
        }
        Ok(())
    }

    fn frame(&mut self, totals: &FrameRecord) -> io::Result<()> {
        self.frames += 1;
        let Some((selection, file)) = &mut self.tables[0] else { return Ok(()) };
        let adds_up = |name: &str| {
            self.counters.iter().any(|counter| counter.is_named(name) && counter.unit == CounterUnit::Count)
        };
        let values = selection.0.iter().zip(&mut self.sums).map(|(metric, sum)| match (metric, sum.take()) {
            (Metric::CpuStart, _) => Some(totals.cpu_start_ns as f64),
            (Metric::CpuDuration, _) => Some(totals.cpu_ns as f64),
            (Metric::GpuStart, _) => totals.gpu_start_ns.map(|time| time as f64),
            (Metric::GpuDuration, _) => totals.gpu_ns.map(|time| time as f64),
            (Metric::VirtualStart | Metric::ResidentStart, sum) => sum.map(|sum| sum.0),
            (Metric::Counter(name), sum) if !adds_up(name) => sum.map(|sum| sum.1 / sum.2),
            (_, sum) => sum.map(|sum| sum.1),
        });
        row(file, "frame", values)
    }

    /// glretrace always has a row for what follows the last of `swaps`, and its readers count on that.
    pub fn finish(mut self, swaps: u64, elapsed_ns: u64, out: &mut impl Write) -> io::Result<()> {
        if self.frames == swaps {
            self.sums.iter_mut().for_each(|sum| _ = sum.get_or_insert((0.0, 0.0, 1.0)));
            self.frame(&FrameRecord {
                cpu_start_ns: elapsed_ns,
                gpu_start_ns: Some(elapsed_ns),
                gpu_ns: Some(0),
                ..FrameRecord::default()
            })?;
        }
        for (_, file) in self.tables.into_iter().flatten() {
            let mut file = file.into_inner()?;
            file.rewind()?;
            io::copy(&mut file, out)?;
            writeln!(out)?;
        }
        Ok(())
    }
}

pub fn list(counters: &[Counter]) -> String {
    let mut text = String::from("Available metrics: \n");
    let mut backend = |name: &str, groups: Vec<(&str, Vec<&str>)>| {
        text += &format!("\nBackend {name}:\n");
        for (number, (group, metrics)) in groups.into_iter().enumerate() {
            text += &format!("\n  Group #{number}: {group}.\n");
            for (number, metric) in metrics.into_iter().enumerate() {
                let kind = match metric {
                    "CPU Start" | "GPU Start" => "TIMESTAMP",
                    "CPU Duration" | "GPU Duration" => "DURATION",
                    _ => "GENERIC",
                };
                let width = if name == "opengl" { "INT64" } else { "DOUBLE" };
                text += &format!(
                    "    Metric #{number}: {metric} (type: CNT_TYPE_{kind}, num. type: CNT_NUM_{width}).\n           Description: \n"
                );
            }
        }
    };
    backend("opengl", BUILT_IN.map(|(group, metrics)| (group, metrics.iter().map(Metric::name).collect())).into());
    for of_backend in counters.chunk_by(|one, other| one.extension() == other.extension()) {
        let groups = of_backend.chunk_by(|one, other| one.group == other.group);
        backend(
            of_backend[0].extension(),
            groups
                .map(|group| (group[0].group.as_str(), group.iter().map(|counter| counter.name.as_str()).collect()))
                .collect(),
        );
    }
    text + "\n"
}
