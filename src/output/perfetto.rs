//! A profile in the JSON trace event format, which the Perfetto UI opens.
//!
//! Each context has a CPU, a GPU and a groups track. Slices on one track must nest, so none is
//! let start before the one before it has ended.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::json;

use super::Exporter;
use super::json::put;
use crate::profile::{About, CallRecord, Catalog, Event, file_name};
use crate::replay::ContextId;

const TRACKS: [&str; 3] = ["CPU", "GPU", "groups"];
const FRAMES_TRACK: u32 = 1;

#[derive(Default)]
pub struct Perfetto {
    catalog: Catalog,
    /// When each track's last slice ends.
    ends: FxHashMap<u32, u64>,
    /// The groups that each context is in, each with its start; and the end of its latest work.
    groups: FxHashMap<ContextId, (Vec<(u32, u64)>, u64)>,
}

#[derive(Serialize)]
struct Slice<'a, A> {
    name: &'a str,
    ph: &'static str,
    pid: u32,
    tid: u32,
    /// Microseconds.
    ts: f64,
    dur: f64,
    args: A,
}

#[derive(Serialize)]
struct Details {
    call: u64,
    program: u32,
    operation: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pixels: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    wait_ns: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    compile_ns: Option<u64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    shared: bool,
}

fn slice(out: &mut Vec<u8>, name: &str, tid: u32, (start, end): (u64, u64), args: impl Serialize) {
    put(
        out,
        ",\n",
        &Slice {
            name,
            ph: "X",
            pid: 1,
            tid,
            ts: start as f64 / 1e3,
            dur: end.saturating_sub(start) as f64 / 1e3,
            args,
        },
    );
}

fn track(context: ContextId, kind: usize) -> u32 {
    FRAMES_TRACK + 1 + context * TRACKS.len() as u32 + kind as u32
}

impl Perfetto {
    /// Names a track at its first use, and gives a span's place on it.
    fn place(
        &mut self,
        out: &mut Vec<u8>,
        tid: u32,
        name: impl FnOnce() -> String,
        start: u64,
        duration: u64,
    ) -> (u64, u64) {
        let end = match self.ends.entry(tid) {
            Entry::Occupied(end) => end.into_mut(),
            Entry::Vacant(end) => {
                put(
                    out,
                    ",\n",
                    &json!({ "name": "thread_name", "ph": "M", "pid": 1, "tid": tid, "args": { "name": name() } }),
                );
                end.insert(0)
            }
        };
        let start = start.max(*end);
        *end = start + duration;
        (start, *end)
    }

    fn call(&mut self, record: &CallRecord, out: &mut Vec<u8>) {
        let context = record.context;
        let name = |kind: usize| move || format!("context {context} {}", TRACKS[kind]);
        for (kind, span) in [
            record.cpu_start_ns.zip(record.cpu_ns),
            record.gpu_start_ns.zip(record.gpu_ns),
        ]
        .into_iter()
        .enumerate()
        {
            let Some((start, duration)) = span else {
                continue;
            };
            let span = self.place(out, track(context, kind), name(kind), start, duration);
            let call = record.no;
            let program = record.program;
            let pixels = record.pixels;
            let details = Details {
                call,
                program,
                operation: record.operation.name(),
                pixels,
                wait_ns: record.wait_ns(),
                compile_ns: record.compile_ns(),
                shared: kind == 1 && record.gpu_shared,
            };
            slice(out, record.name(), track(context, kind), span, details);
            if kind == 1 {
                let path = self.catalog.group_path(record.subject().group);
                (!path.is_empty()).then(|| self.place(out, track(context, 2), name(2), 0, 0));
                self.enter_groups(context, &path, span, out);
            }
        }
    }

    fn enter_groups(
        &mut self,
        context: ContextId,
        path: &[u32],
        span: (u64, u64),
        out: &mut Vec<u8>,
    ) {
        let (open, last_end) = self.groups.entry(context).or_default();
        let shared = open
            .iter()
            .zip(path)
            .take_while(|(open, group)| open.0 == **group)
            .count();
        for (group, start) in open.drain(shared..) {
            slice(
                out,
                &self.catalog.groups[group as usize].name,
                track(context, 2),
                (start, *last_end),
                json!({}),
            );
        }
        open.extend(path[shared..].iter().map(|group| (*group, span.0)));
        *last_end = span.1;
    }
}

impl Exporter for Perfetto {
    fn begin(&mut self, out: &mut Vec<u8>) {
        put(
            out,
            "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n",
            &json!({ "name": "process_name", "ph": "M", "pid": 1, "args": { "name": "glprof" } }),
        );
    }

    fn event(&mut self, event: &Event, out: &mut Vec<u8>) {
        match event {
            Event::Describe(index, description) => self.catalog.set(*index, description.clone()),
            Event::Call(record) => self.call(record, out),
            Event::FrameEnd(totals) => {
                let span = self.place(
                    out,
                    FRAMES_TRACK,
                    || "frames".into(),
                    totals.gpu_start_ns.unwrap_or(totals.cpu_start_ns),
                    totals.duration_ns(),
                );
                slice(
                    out,
                    &format!("frame {}", totals.frame),
                    FRAMES_TRACK,
                    span,
                    json!({ "calls": totals.calls }),
                );
            }
            _ => {}
        }
    }

    fn end(&mut self, about: &About, out: &mut Vec<u8>) {
        for context in self.groups.keys().copied().collect::<Vec<_>>() {
            self.enter_groups(context, &[], (0, 0), out);
        }
        put(
            out,
            "\n],\"otherData\":",
            &json!({ "trace": file_name(&about.trace.file), "renderer": about.driver.as_ref().map(|driver| &driver.renderer) }),
        );
        out.extend_from_slice(b"}\n");
    }
}
