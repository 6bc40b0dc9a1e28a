//! glretrace's `--pframes`, `--pdrawcalls` and `--pcalls` tables, and `--list-metrics`.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};

use super::metric_selection::{BUILT_IN, Metric, Selection};
use crate::gl::{Counter, CounterUnit};
use crate::profile::{CallRecord, Event, FrameRecord};

/// glretrace prints its tables one after another, so each waits in a file of its own.
pub struct MetricTables {
    /// For frames, GPU work and all calls.
    tables: [Option<(Selection, BufWriter<File>)>; 3],
    counters: Vec<Counter>,
    /// For each metric of frames: its first value in this frame, its sum, and how many there were.
    sums: Vec<Option<(f64, f64, f64)>>,
    frames: u64,
}

fn row(
    out: &mut impl Write,
    start: &str,
    values: impl Iterator<Item = Option<f64>>,
) -> io::Result<()> {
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
        let sums = vec![
            None;
            selections[0]
                .as_ref()
                .map_or(0, |selection| selection.0.len())
        ];
        let mut tables = [None, None, None];
        for (index, selection) in selections
            .into_iter()
            .enumerate()
            .filter_map(|(index, selection)| Some((index, selection?)))
        {
            let mut file = BufWriter::new(tempfile::tempfile()?);
            let names: Vec<_> = selection.0.iter().map(Metric::name).collect();
            writeln!(
                file,
                "#\t{}{}",
                if index == 0 {
                    ""
                } else {
                    "call no\tprogram\tname\t"
                },
                names.join("\t")
            )?;
            tables[index] = Some((selection, file));
        }
        Ok(Self {
            tables,
            counters: Vec::new(),
            sums,
            frames: 0,
        })
    }

    pub fn event(&mut self, event: &Event) -> io::Result<()> {
        match event {
            Event::Counters(counters, _) => self.counters.clone_from(counters),
            Event::Call(record) => self.call(record)?,
            Event::FrameEnd(totals) => {
                self.frame(totals)?;
                self.tables[1..]
                    .iter_mut()
                    .flatten()
                    .try_for_each(|table| table.1.write_all(b"frame_end\n"))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn call(&mut self, record: &CallRecord) -> io::Result<()> {
        let [frames, work, calls] = &mut self.tables;
        for (metric, sum) in frames
            .iter()
            .flat_map(|table| &table.0.0)
            .zip(&mut self.sums)
        {
            if let Some(value) = metric.of_call(record, &self.counters) {
                *sum = Some(sum.map_or((value, value, 1.0), |sum| {
                    (sum.0, sum.1 + value, sum.2 + 1.0)
                }));
            }
        }
        for (selection, file) in work
            .iter_mut()
            .filter(|_| record.operation.is_gpu_work())
            .chain(calls)
        {
            let start = format!(
                "call\t{}\t{}\t{}",
                record.no,
                record.program_in_use,
                record.name()
            );
            row(
                file,
                &start,
                selection
                    .0
                    .iter()
                    .map(|metric| metric.of_call(record, &self.counters)),
            )?;
        }
        Ok(())
    }

    fn frame(&mut self, totals: &FrameRecord) -> io::Result<()> {
        self.frames += 1;
        let Some((selection, file)) = &mut self.tables[0] else {
            return Ok(());
        };
        let adds_up = |name: &str| {
            self.counters
                .iter()
                .any(|counter| counter.is_named(name) && counter.unit == CounterUnit::Count)
        };
        let values = selection.0.iter().zip(&mut self.sums).map(|(metric, sum)| {
            match (metric, sum.take()) {
                (Metric::CpuStart, _) => Some(totals.cpu_start_ns as f64),
                (Metric::CpuDuration, _) => Some(totals.cpu_ns as f64),
                (Metric::GpuStart, _) => totals.gpu_start_ns.map(|time| time as f64),
                (Metric::GpuDuration, _) => totals.gpu_ns.map(|time| time as f64),
                (Metric::VirtualStart | Metric::ResidentStart, sum) => sum.map(|sum| sum.0),
                (Metric::Counter(name), sum) if !adds_up(name) => sum.map(|sum| sum.1 / sum.2),
                (_, sum) => sum.map(|sum| sum.1),
            }
        });
        row(file, "frame", values)
    }

    /// glretrace always has a row for what follows the last of `swaps`, and its readers count on
    /// that.
    pub fn finish(mut self, swaps: u64, elapsed_ns: u64, out: &mut impl Write) -> io::Result<()> {
        if self.frames == swaps {
            self.sums
                .iter_mut()
                .for_each(|sum| _ = sum.get_or_insert((0.0, 0.0, 1.0)));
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
                    "    Metric #{number}: {metric} (type: CNT_TYPE_{kind}, num. \
                     type: CNT_NUM_{width}).\n           Description: \n"
                );
            }
        }
    };
    backend(
        "opengl",
        BUILT_IN
            .map(|(group, metrics)| (group, metrics.iter().map(Metric::name).collect()))
            .into(),
    );
    for of_backend in counters.chunk_by(|one, other| one.extension() == other.extension()) {
        let groups = of_backend.chunk_by(|one, other| one.group == other.group);
        backend(
            of_backend[0].extension(),
            groups
                .map(|group| {
                    (
                        group[0].group.as_str(),
                        group.iter().map(|counter| counter.name.as_str()).collect(),
                    )
                })
                .collect(),
        );
    }
    text + "\n"
}
