//! The data behind the plots and the timeline: JSON columns, gzipped, in base 64.

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::{Compression, write::GzEncoder};
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::analysis::Study;
use crate::analysis::memory::Memory;
use crate::profile::{CallRecord, Detail, Frame, Group, Subject};
use crate::replay::Operation;

/// Times are in steps of this many nanoseconds, which halves their size.
const TICK_NS: u64 = 100;

#[derive(Serialize, Default)]
#[serde(rename_all = "camelCase")]
struct Data<'a> {
    tick_ns: u64,
    loading: usize,
    frames: Vec<FramePoint>,
    names: Vec<&'a str>,
    groups: &'a [Group],
    /// One entry for each record. Numbers and starts are differences from the record before, and
    /// -1 is a value that is missing.
    call: Vec<i64>,
    context: Vec<u32>,
    cpu_start: Vec<i64>,
    cpu: Vec<i64>,
    /// From the start of the call to the start of its work.
    queued: Vec<i64>,
    gpu: Vec<i64>,
    /// 1 where that is a share of a span.
    shared: Vec<u8>,
    pixels: Vec<i64>,
    group: Vec<i64>,
    /// Indices into `names`.
    function: Vec<usize>,
    program: Vec<usize>,
    pass: Vec<usize>,
}

#[derive(Serialize)]
struct FramePoint {
    number: u64,
    /// Where it lies on the timeline.
    start: u64,
    end: u64,
    time: u64,
    calls: u64,
    draws: Option<u64>,
    vertices: Option<u64>,
    triangles: Option<u64>,
    pixels: Option<u64>,
    overdraw: Option<f64>,
    bytes: Option<u64>,
    texels: Option<u64>,
    memory: Option<u64>,
}

fn point(frame: &Frame, window_samples: Option<u64>, each_draw: bool) -> FramePoint {
    let totals = &frame.totals;
    let of = |operation| frame.work().filter(move |record: &&CallRecord| record.operation == operation);
    let sum = |operation, field: fn(Subject) -> Option<u64>| {
        each_draw.then(|| of(operation).filter_map(|record| field(record.subject?)).fold(0, u64::saturating_add))
    };
    let pixels = of(Operation::Draw)
        .try_fold(0_u64, |sum, record| Some(sum.saturating_add(record.pixels?)))
        .filter(|_| each_draw);
    FramePoint {
        number: totals.frame,
        start: totals.cpu_start_ns,
        end: totals.gpu_start_ns.unwrap_or(totals.cpu_start_ns).saturating_add(totals.duration_ns()),
        time: totals.true_ns(),
        calls: totals.calls,
        draws: sum(Operation::Draw, |_| Some(1)),
        vertices: sum(Operation::Draw, |subject| subject.vertices),
        triangles: sum(Operation::Draw, |subject| subject.triangles),
        pixels,
        overdraw: pixels.zip(window_samples).map(|(pixels, window)| pixels as f64 / window as f64),
        bytes: sum(Operation::Upload, |subject| Some(subject.bytes)),
        texels: sum(Operation::Upload, |subject| Some(subject.texels)),
        memory: None,
    }
}

pub(super) fn packed(study: &Study) -> String {
    let profile = study.profile;
    let mut data =
        Data { tick_ns: TICK_NS, loading: study.loading, groups: &profile.catalog.groups, ..Data::default() };
    let (mut indices, mut last_call, mut last_start, mut window) = (FxHashMap::default(), 0, 0, None);
    for (frame, passes) in profile.frames.iter().zip(&study.passes) {
        let on_window = passes
            .iter()
            .filter(|pass| pass.target.is_some_and(|index| profile.catalog.targets[index as usize].framebuffer == 0));
        window = on_window.filter_map(|pass| pass.area(&profile.catalog)).max().or(window).filter(|area| *area > 0);
        data.frames.push(point(frame, window, profile.about.detail >= Detail::Draw));
        let rendering = passes.iter().filter(|pass| pass.target.is_some());
        let pass_of: FxHashMap<u64, &str> =
            rendering.flat_map(|pass| pass.records.iter().map(|record| (record.no, pass.identity.as_str()))).collect();
        for record in frame.records.iter().filter(|record| record.operation != Operation::State) {
            let ticks = |time: Option<u64>| time.map_or(-1, |time| (time / TICK_NS) as i64);
            let Some(start) = record.cpu_start_ns.or(record.gpu_start_ns) else { continue };
            data.call.push((record.no as i64).wrapping_sub(std::mem::replace(&mut last_call, record.no as i64)));
            data.cpu_start.push(ticks(Some(start)) - std::mem::replace(&mut last_start, ticks(Some(start))));
            data.context.push(record.context);
            data.cpu.push(ticks(record.cpu_ns));
            data.queued.push(ticks(record.gpu_start_ns.map(|ran| ran.saturating_sub(start))));
            data.gpu.push(ticks(record.gpu_ns));
            data.shared.push(record.gpu_shared.into());
            data.pixels.push(record.pixels.map_or(-1, |pixels| pixels as i64));
            data.group.push(record.subject().group.map_or(-1, i64::from));
            let names =
                [record.name(), study.program_name(record), pass_of.get(&record.no).copied().unwrap_or_default()];
            for (name, column) in names.into_iter().zip([&mut data.function, &mut data.program, &mut data.pass]) {
                column.push(*indices.entry(name).or_insert_with(|| {
                    data.names.push(name);
                    data.names.len() - 1
                }));
            }
        }
    }
    for (point, bytes) in
        data.frames.iter_mut().zip(Memory::of(study).map(|memory| memory.by_frame()).unwrap_or_default())
    {
        point.memory = Some(bytes);
    }
    let json = serde_json::to_vec(&data).expect("every key is a string");
    let mut encoder = GzEncoder::new(Vec::new(), Compression::new(4));
    let packed = std::io::Write::write_all(&mut encoder, &json).and_then(|()| encoder.finish());
    BASE64_STANDARD.encode(packed.expect("a vector takes every write"))
}
