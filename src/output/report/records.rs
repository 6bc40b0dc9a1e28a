//! Every frame and every piece of work, in columns, for the report's script.

use serde::Serialize;

use super::subjects::{SubjectIndex, is_listed};
use crate::analysis::memory::Memory;
use crate::analysis::rollup::By;
use crate::analysis::{Study, hitches};
use crate::profile::{CallRecord, Detail, Frame, Subject};
use crate::replay::Operation;

/// Places on the timeline are in steps of this many nanoseconds, which halves their size.
const TICK_NS: u64 = 100;

#[derive(Serialize, Default)]
#[serde(rename_all = "camelCase")]
pub struct Records {
    tick_ns: u64,
    is_gpu_time: bool,
    loading: usize,
    frames: Vec<FramePoint>,
    group_parents: Vec<Option<u32>>,
    /// One entry for each record. Numbers and starts are differences from the record before, and
    /// -1 is a value that is missing.
    call: Vec<i64>,
    context: Vec<u32>,
    cpu_start: Vec<i64>,
    cpu: Vec<i64>,
    /// From the start of the call to the start of its work.
    queued: Vec<i64>,
    /// What tables rank it by, in nanoseconds.
    cost: Vec<i64>,
    /// 1 where that is a share of a span.
    shared: Vec<u8>,
    is_draw: Vec<u8>,
    pixels: Vec<i64>,
    /// The numbers of its subjects.
    function: Vec<i64>,
    program: Vec<i64>,
    pass: Vec<i64>,
    texture: Vec<i64>,
    more_textures: Vec<i64>,
    group: Vec<i64>,
    place: Vec<i64>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct FramePoint {
    number: u64,
    /// The index of its first record.
    first: usize,
    last_call: u64,
    /// Where it lies on the timeline.
    start: u64,
    end: u64,
    time: u64,
    /// What its records are parts of.
    whole: u64,
    /// Its cause, and the call that has most of that.
    hitch: Option<(String, Option<u64>)>,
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

fn point(study: &Study, frame: &Frame, first: usize, window_samples: Option<u64>) -> FramePoint {
    let totals = &frame.totals;
    let each_draw = study.profile.about.detail >= Detail::Draw;
    let of = |operation| {
        frame
            .work()
            .filter(move |record: &&CallRecord| record.operation == operation)
    };
    let sum = |operation, field: fn(Subject) -> Option<u64>| {
        each_draw.then(|| {
            of(operation)
                .filter_map(|record| field(record.subject?))
                .fold(0, u64::saturating_add)
        })
    };
    let pixels = of(Operation::Draw)
        .try_fold(0_u64, |sum, record| {
            Some(sum.saturating_add(record.pixels?))
        })
        .filter(|_| each_draw);
    FramePoint {
        number: totals.frame,
        first,
        last_call: totals.last_call,
        start: totals.cpu_start_ns,
        end: totals
            .gpu_start_ns
            .unwrap_or(totals.cpu_start_ns)
            .saturating_add(totals.duration_ns()),
        time: totals.true_ns(),
        whole: study.whole_ns(frame),
        hitch: None,
        calls: totals.calls,
        draws: sum(Operation::Draw, |_| Some(1)),
        vertices: sum(Operation::Draw, |subject| subject.vertices),
        triangles: sum(Operation::Draw, |subject| subject.triangles),
        pixels,
        overdraw: pixels
            .zip(window_samples)
            .map(|(pixels, window)| pixels as f64 / window as f64),
        bytes: sum(Operation::Upload, |subject| Some(subject.bytes)),
        texels: sum(Operation::Upload, |subject| Some(subject.texels)),
        memory: None,
    }
}

fn or_missing(value: Option<impl Into<u64>>) -> i64 {
    value.map_or(-1, |value| value.into() as i64)
}

fn ticks(time: Option<u64>) -> i64 {
    or_missing(time.map(|time| time / TICK_NS))
}

fn take_differences(column: &mut [i64]) {
    (1..column.len())
        .rev()
        .for_each(|index| column[index] = column[index].wrapping_sub(column[index - 1]));
}

impl Records {
    pub fn of(study: &Study, subjects: &SubjectIndex) -> Self {
        let profile = study.profile;
        let mut records = Self {
            tick_ns: TICK_NS,
            is_gpu_time: profile.about.measures.gpu,
            loading: study.loading,
            group_parents: profile
                .catalog
                .groups
                .iter()
                .map(|group| group.parent)
                .collect(),
            ..Self::default()
        };
        let mut window = None;
        for (frame, passes) in profile.frames.iter().zip(&study.passes) {
            let on_window = passes.iter().filter(|pass| {
                pass.target
                    .is_some_and(|index| profile.catalog.targets[index as usize].framebuffer == 0)
            });
            window = on_window
                .filter_map(|pass| pass.area(&profile.catalog))
                .max()
                .or(window)
                .filter(|area| *area > 0);
            records
                .frames
                .push(point(study, frame, records.call.len(), window));
            frame
                .records
                .iter()
                .filter(|record| is_listed(record))
                .for_each(|record| records.add(subjects, frame, record));
        }
        take_differences(&mut records.call);
        take_differences(&mut records.cpu_start);
        for (point, bytes) in records.frames.iter_mut().zip(
            Memory::of(study)
                .map(|memory| memory.by_frame())
                .unwrap_or_default(),
        ) {
            point.memory = Some(bytes);
        }
        for hitch in hitches(profile, study.loading) {
            records.frames[hitch.index].hitch = Some((hitch.cause, hitch.call));
        }
        records
    }

    fn add(&mut self, subjects: &SubjectIndex, frame: &Frame, record: &CallRecord) {
        let start = record
            .cpu_start_ns
            .or(record.gpu_start_ns)
            .unwrap_or(frame.totals.cpu_start_ns);
        let subject = |by| or_missing(subjects.of_record(by, record).map(|(_, number)| number));
        self.call.push(record.no as i64);
        self.context.push(record.context);
        self.cpu_start.push(ticks(Some(start)));
        self.cpu.push(ticks(record.cpu_ns));
        self.queued.push(ticks(
            record.gpu_start_ns.map(|ran| ran.saturating_sub(start)),
        ));
        self.cost.push(or_missing(subjects.study.cost(record)));
        self.shared.push(record.gpu_shared.into());
        self.is_draw.push(record.is_draw().into());
        self.pixels.push(or_missing(record.pixels));
        self.function.push(subject(By::Function));
        self.program.push(subject(By::Program));
        self.pass.push(if record.operation.is_gpu_work() {
            subject(By::Pass)
        } else {
            -1
        });
        self.texture.push(subject(By::Texture));
        self.more_textures
            .push(or_missing(record.subject().more_textures));
        self.group.push(subject(By::Group));
        self.place.push(subject(By::Source));
    }
}
