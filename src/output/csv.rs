//! A profile as CSV: a header, and a row for each record of a call or a frame.

use super::tables::inert;
use super::{Exporter, number};
use crate::profile::{About, CallRecord, Catalog, Event};

const COLUMNS: &str = "kind,frame,call,function,operation,context,program,gpu_start_ns,gpu_ns,cpu_start_ns,cpu_ns,pixels,\
    wait_ns,compile_ns,vertices,bytes,gpu_least_ns,gpu_most_ns,resident_bytes,resident_growth_bytes,group,gpu_shared";

#[derive(Default)]
pub struct Csv {
    catalog: Catalog,
    counters: Vec<String>,
    has_header: bool,
    frame: u64,
}

fn numbers<const N: usize>(out: &mut Vec<u8>, values: [Option<impl itoa::Integer>; N]) {
    for value in values {
        out.push(b',');
        value
            .into_iter()
            .for_each(|value| number::integer(out, value));
    }
}

fn quoted(out: &mut Vec<u8>, text: &str) {
    out.push(b',');
    if !text.is_empty() {
        out.extend_from_slice(format!("\"{}\"", inert(text).replace('"', "\"\"")).as_bytes());
    }
}

impl Csv {
    /// It waits for the names of the counters.
    fn header(&mut self, out: &mut Vec<u8>) {
        if !std::mem::replace(&mut self.has_header, true) {
            out.extend_from_slice(COLUMNS.as_bytes());
            self.counters.iter().for_each(|name| quoted(out, name));
            out.push(b'\n');
        }
    }

    fn call(&self, record: &CallRecord, out: &mut Vec<u8>) {
        let subject = record.subject();
        let extra = record.extra.as_deref();
        let spread = extra.and_then(|extra| extra.gpu_spread);
        let memory = extra.and_then(|extra| extra.memory);
        out.extend_from_slice(b"call");
        numbers(out, [Some(self.frame), Some(record.no)]);
        out.extend_from_slice(
            &[",", record.name(), ",", record.operation.name()]
                .concat()
                .into_bytes(),
        );
        numbers(out, [Some(record.context), Some(record.program)]);
        numbers(
            out,
            [
                record.gpu_start_ns,
                record.gpu_ns,
                record.cpu_start_ns,
                record.cpu_ns,
                record.pixels,
                record.wait_ns(),
                record.compile_ns(),
            ],
        );
        numbers(
            out,
            [
                subject.vertices,
                Some(subject.bytes).filter(|bytes| *bytes > 0),
                spread.map(|each| each.least_ns),
                spread.map(|each| each.most_ns),
            ],
        );
        numbers(
            out,
            [
                memory.map(|memory| memory.resident_bytes as i64),
                memory.map(|memory| memory.resident_growth_bytes),
            ],
        );
        quoted(out, &self.catalog.group_name(subject.group));
        numbers(out, [record.gpu_ns.map(|_| u8::from(record.gpu_shared))]);
        for index in 0..self.counters.len() {
            let value = extra.and_then(|extra| *extra.counters.get(index)?);
            out.extend_from_slice(
                value
                    .map_or(",".into(), |value| format!(",{value}"))
                    .as_bytes(),
            );
        }
        out.push(b'\n');
    }
}

impl Exporter for Csv {
    fn event(&mut self, event: &Event, out: &mut Vec<u8>) {
        match event {
            Event::Counters(counters, _) => {
                self.counters = counters
                    .iter()
                    .map(|counter| counter.name.clone())
                    .collect()
            }
            Event::Describe(index, description) => self.catalog.set(*index, description.clone()),
            Event::FrameBegin { frame, .. } => {
                self.frame = *frame;
                self.header(out);
            }
            Event::Call(record) => {
                self.header(out);
                self.call(record, out);
            }
            Event::FrameEnd(totals) => {
                out.extend_from_slice(b"frame");
                numbers(
                    out,
                    [
                        Some(totals.frame),
                        Some(totals.last_call),
                        None,
                        None,
                        None,
                        None,
                    ],
                );
                numbers(
                    out,
                    [
                        totals.gpu_start_ns,
                        totals.gpu_ns,
                        Some(totals.cpu_start_ns),
                        Some(totals.cpu_ns),
                        None,
                        None,
                        None,
                        None,
                        None,
                    ],
                );
                numbers(
                    out,
                    [
                        totals.runs_ns.iter().min().copied(),
                        totals.runs_ns.iter().max().copied(),
                        None,
                        None,
                        None,
                        None,
                    ],
                );
                out.extend(std::iter::repeat_n(b',', self.counters.len()).chain([b'\n']));
            }
            _ => {}
        }
    }

    fn end(&mut self, _: &About, out: &mut Vec<u8>) {
        self.header(out);
    }
}
