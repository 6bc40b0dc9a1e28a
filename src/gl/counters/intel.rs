//! `INTEL_performance_query`.

use byteorder::{ByteOrder, NativeEndian};

use super::{Backend, Calls, Counter, CounterUnit, Name, address};

const EXTENSION: &str = "GL_INTEL_performance_query";
#[cfg(test)]
pub(super) const EVENT: u32 = 0x94f0;
pub(super) const DURATION_NORM: u32 = 0x94f1;
pub(super) const RAW: u32 = 0x94f4;
const TIMESTAMP: u32 = 0x94f5;
pub(super) const UINT32: u32 = 0x94f8;
pub(super) const UINT64: u32 = 0x94f9;
pub(super) const FLOAT: u32 = 0x94fa;
pub(super) const DOUBLE: u32 = 0x94fb;
pub(super) const BOOL32: u32 = 0x94fc;
pub(super) const WAIT: u64 = 0x83fb;

/// Mesa calls every duration raw, whether it is a time or a percentage, and frequencies and
/// averages events.
/// Its descriptions end with the unit, where it has one to give.
pub(super) fn unit(name: &str, description: &str, meaning: u32, kind: u32) -> CounterUnit {
    let stated = description
        .rsplit_once("Unit: ")
        .map(|(_, unit)| unit.trim_end_matches(['.', ' ']));
    let is_average = name
        .split(' ')
        .any(|word| matches!(word, "AVG" | "Average" | "Frequency" | "per"));
    match (stated, meaning, kind) {
        (Some("percent"), ..) | (_, DURATION_NORM, _) | (None, RAW, FLOAT) => CounterUnit::Percent,
        (Some("Hz" | "gbps"), ..) | (_, TIMESTAMP, _) => CounterUnit::Value,
        _ if is_average => CounterUnit::Value,
        (Some(_), ..) | (_, _, UINT32 | UINT64) => CounterUnit::Count,
        _ => CounterUnit::Value,
    }
}

pub(super) fn list(gl: &impl Calls) -> Vec<Counter> {
    let mut counters = Vec::new();
    let mut query = 0_u32;
    if !gl.has(EXTENSION) {
        return counters;
    }
    // SAFETY: each name is passed with its room, and each other pointer is to one value.
    unsafe {
        gl.call("glGetFirstPerfQueryIdINTEL", &[address(&mut query)]);
        while query != 0 {
            let mut group = Name::new();
            let mut query_bytes = 0_u32;
            let mut count = 0_u32;
            let mut unused = 0_u64;
            let key = u64::from(query);
            let unused = address(&mut unused);
            let outputs = [
                address(&mut group),
                address(&mut query_bytes),
                address(&mut count),
                unused,
                unused,
            ];
            gl.call(
                "glGetPerfQueryInfoINTEL",
                &[&[key, Name::ROOM], &outputs[..]].concat(),
            );
            for id in 1..=u64::from(count) {
                let mut name = Name::new();
                let mut description = Name::new();
                let mut offset = 0_u32;
                let mut meaning = 0_u32;
                let mut kind = 0_u32;
                let texts = [
                    key,
                    id,
                    Name::ROOM,
                    address(&mut name),
                    Name::ROOM,
                    address(&mut description),
                ];
                let numbers = [
                    address(&mut offset),
                    unused,
                    address(&mut meaning),
                    address(&mut kind),
                    unused,
                ];
                gl.call(
                    "glGetPerfCounterInfoINTEL",
                    &[&texts[..], &numbers].concat(),
                );
                counters.push(Counter {
                    name: name.text(),
                    group: group.text(),
                    unit: unit(&name.text(), &description.text(), meaning, kind),
                    source: Backend::Intel {
                        query,
                        query_bytes,
                        offset,
                        kind,
                    },
                });
            }
            query = 0;
            gl.call("glGetNextPerfQueryIdINTEL", &[key, address(&mut query)]);
        }
    }
    counters
}

pub(super) struct Instance {
    handle: u64,
    bytes: u32,
}

impl Instance {
    pub fn new(gl: &impl Calls, counters: &[Counter]) -> Option<Self> {
        let (query, bytes) = counters.iter().find_map(|counter| match counter.source {
            Backend::Intel {
                query, query_bytes, ..
            } if gl.has(EXTENSION) => Some((query, query_bytes)),
            _ => None,
        })?;
        let mut handle = 0_u32;
        // SAFETY: the pointer is to one value.
        unsafe {
            gl.call(
                "glCreatePerfQueryINTEL",
                &[query.into(), address(&mut handle)],
            )
        };
        (handle != 0).then_some(Self {
            handle: handle.into(),
            bytes,
        })
    }

    pub fn begin(&self, gl: &impl Calls) {
        // SAFETY: no memory is handed over.
        unsafe { gl.call("glBeginPerfQueryINTEL", &[self.handle]) }
    }

    pub fn end(&self, gl: &impl Calls, counters: &[Counter], values: &mut [Option<f64>]) {
        let mut words = vec![0_u64; self.bytes.div_ceil(8) as usize];
        let mut written = 0_u32;
        let arguments = [
            self.handle,
            WAIT,
            self.bytes.into(),
            address(&mut words[..]),
            address(&mut written),
        ];
        // SAFETY: the array is passed with its size.
        unsafe {
            gl.call("glEndPerfQueryINTEL", &[self.handle]);
            gl.call("glGetPerfQueryDataINTEL", &arguments);
        }
        let data: &[u8] = bytemuck::cast_slice(&words);
        let data = &data[..data.len().min(written as usize)];
        for (counter, value) in counters.iter().zip(values) {
            if let Backend::Intel { offset, kind, .. } = counter.source {
                let bytes = |width| data.get(offset as usize..offset as usize + width);
                *value = match kind {
                    UINT32 | BOOL32 => bytes(4).map(|bytes| NativeEndian::read_u32(bytes).into()),
                    UINT64 => bytes(8).map(|bytes| NativeEndian::read_u64(bytes) as f64),
                    FLOAT => bytes(4).map(|bytes| NativeEndian::read_f32(bytes).into()),
                    DOUBLE => bytes(8).map(NativeEndian::read_f64),
                    _ => None,
                };
            }
        }
    }
}
