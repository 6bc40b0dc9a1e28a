//! The three line formats that apitrace's scripts read.

use super::{Exporter, number};
use crate::gl::Counter;
use crate::profile::{CallRecord, Detail, Event, Measures, Memory};
use crate::replay::Operation;

/// A field, or `_` for one that was not measured or does not apply.
#[inline]
fn field(out: &mut Vec<u8>, value: Option<u64>) {
    out.push(b' ');
    match value {
        Some(value) => number::integer(out, value),
        None => out.push(b'_'),
    }
}

#[inline]
fn line(out: &mut Vec<u8>, keyword: &str, fields: &[Option<u64>], name: &str) {
    out.extend_from_slice(keyword.as_bytes());
    fields.iter().for_each(|value| field(out, *value));
    if !name.is_empty() {
        out.push(b' ');
        out.extend_from_slice(name.as_bytes());
    }
    out.push(b'\n');
}

/// glprof's own format, or the protocol of 2012 that it extends.
pub struct Text {
    original: bool,
    detail: Detail,
    program: u32,
}

impl Text {
    pub fn new(detail: Detail) -> Self {
        Self {
            original: false,
            detail,
            program: 0,
        }
    }

    pub fn original(detail: Detail) -> Self {
        Self {
            original: true,
            ..Self::new(detail)
        }
    }

    fn call(&mut self, record: &CallRecord, out: &mut Vec<u8>) {
        let gpu_work = record.operation.is_gpu_work();
        if gpu_work || self.detail == Detail::Call {
            if record.program != self.program {
                self.program = record.program;
                line(
                    out,
                    "use shader program",
                    &[Some(record.program.into())],
                    "",
                );
            }
            let (cpu_start_ns, cpu_ns) = record.cpu_after_wait();
            let gpu_ns = if gpu_work { record.gpu_ns } else { Some(0) };
            let fields = [
                Some(record.no),
                record.gpu_start_ns,
                gpu_ns,
                cpu_start_ns,
                cpu_ns,
                record.pixels,
                Some(record.program.into()),
            ];
            line(
                out,
                "call",
                &fields[..fields.len() - usize::from(self.original)],
                record.name(),
            );
        }
        if record.gpu_shared && !self.original {
            line(out, "# share", &[Some(record.no)], "");
        }
        let Some(extra) = record.extra.as_ref().filter(|_| !self.original) else {
            return;
        };
        let no = Some(record.no);
        for (keyword, time) in [("# wait", extra.wait_ns), ("# compile", extra.compile_ns)] {
            if time.is_some() {
                line(out, keyword, &[no, time], record.name());
            }
        }
        if let Some(spread) = extra.gpu_spread {
            line(
                out,
                "# spread",
                &[no, Some(spread.least_ns), Some(spread.most_ns)],
                "",
            );
        }
        if let Some(memory) = extra.memory {
            let Memory {
                virtual_bytes,
                virtual_growth_bytes,
                resident_bytes,
                resident_growth_bytes,
            } = memory;
            line(
                out,
                "# memory",
                &[no],
                &format!(
                    "{virtual_bytes} {virtual_growth_bytes} {resident_bytes} \
                     {resident_growth_bytes}"
                ),
            );
        }
        if !extra.counters.is_empty() {
            let values: Vec<_> = extra
                .counters
                .iter()
                .map(|value| value.map_or("_".into(), |value| value.to_string()))
                .collect();
            line(out, "# counters", &[no], &values.join(" "));
        }
    }
}

impl Exporter for Text {
    fn begin(&mut self, out: &mut Vec<u8>) {
        out.extend_from_slice(match self.original {
            false => {
                b"# call no gpu_start gpu_dura cpu_start cpu_dura pixels program name\n\
                  # frame begin no gpu_start cpu_start\n\
                  # frame end no gpu_end gpu_dura cpu_end cpu_dura\n\
                  # use shader program no\n"
            }
            true => {
                b"# frame begin <no> <gpu_start> <cpu_start>\n\
                  # frame end <no> <gpu_end> <gpu_dura> <cpu_end> <cpu_dura>\n\
                  # call <no> <gpu_start> <gpu_dura> <cpu_start> <cpu_dura> <pixels> <function>\n\
                  # use shader program <no>\n"
            }
        });
    }

    fn event(&mut self, event: &Event, out: &mut Vec<u8>) {
        match event {
            Event::Call(record) => self.call(record, out),
            Event::FrameBegin {
                frame,
                gpu_start_ns,
                cpu_start_ns,
            } => {
                line(
                    out,
                    "frame begin",
                    &[Some(*frame), *gpu_start_ns, Some(*cpu_start_ns)],
                    "",
                );
            }
            Event::FrameEnd(frame) => {
                let gpu_end = frame
                    .gpu_start_ns
                    .zip(frame.gpu_ns)
                    .map(|(start, duration)| start + duration);
                let cpu_end = frame.cpu_start_ns + frame.cpu_ns;
                line(
                    out,
                    "frame end",
                    &[
                        Some(frame.frame),
                        gpu_end,
                        frame.gpu_ns,
                        Some(cpu_end),
                        Some(frame.cpu_ns),
                    ],
                    "",
                );
            }
            Event::Counters(counters, _) if !self.original => {
                let names: Vec<_> = counters.iter().map(Counter::column_name).collect();
                line(out, "# counters no", &[], &names.join(" "));
            }
            _ => {}
        }
    }
}

/// The protocol of today's glretrace, which has no way to say that a time is missing.
pub struct Glretrace(pub Measures);

impl Exporter for Glretrace {
    fn begin(&mut self, out: &mut Vec<u8>) {
        out.extend_from_slice(
            b"# call no gpu_start gpu_dura cpu_start cpu_dura vsize_start \
            vsize_dura rss_start rss_dura pixels program name\n",
        );
    }

    fn event(&mut self, event: &Event, out: &mut Vec<u8>) {
        let record = match event {
            Event::Call(record) => record,
            Event::FrameEnd(_) => return out.extend_from_slice(b"frame_end\n"),
            _ => return,
        };
        let memory = record
            .extra
            .as_ref()
            .and_then(|extra| extra.memory)
            .unwrap_or_default();
        let pixels = match record.pixels {
            _ if !self.0.pixels => 0,
            Some(pixels)
                if record.operation == Operation::Draw || record.pass_calls().is_some() =>
            {
                pixels as i64
            }
            _ => -1,
        };
        // A call that does nothing but wait keeps that time, since this protocol has nowhere else
        // for it.
        let (cpu_start_ns, cpu_ns) = if record.operation.is_gpu_work() {
            record.cpu_after_wait()
        } else {
            (record.cpu_start_ns, record.cpu_ns)
        };
        let time = |time: Option<u64>| time.unwrap_or(0) as i64;
        out.extend_from_slice(b"call ");
        for value in [
            record.no as i64,
            time(record.gpu_start_ns),
            time(record.gpu_ns),
            time(cpu_start_ns),
            time(cpu_ns),
            memory.virtual_bytes as i64,
            memory.virtual_growth_bytes,
            memory.resident_bytes as i64,
            memory.resident_growth_bytes,
            pixels,
            record.program_in_use.into(),
        ] {
            match value {
                0 => out.extend_from_slice(b"0 "),
                _ => {
                    number::integer(out, value);
                    out.push(b' ');
                }
            }
        }
        out.extend_from_slice(record.name().as_bytes());
        out.push(b'\n');
    }
}
