//! Joins earlier passes over a trace to the last one, while that streams.
//!
//! Records are matched by how many calls came before them, which unlike call numbers rises with
//! threads and loops too.

use std::collections::BTreeMap;
use std::iter::Peekable;

use super::{CallRecord, Event, FrameRecord, Spread};

/// What an earlier pass contributes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pass {
    /// Another run of the same measurement.
    Run,
    /// A run in which nothing but frames was measured.
    Undisturbed,
    /// Pixel counts for GLES, from a desktop context.
    Pixels,
    /// This many counters.
    Counters(usize),
}

struct Earlier<I: Iterator<Item = Event>> {
    pass: Pass,
    calls: Peekable<I>,
    /// Further readings of the same events, since each kind is sought at its own pace.
    frames: Peekable<I>,
    pictures: Peekable<I>,
}

pub struct Join<I: Iterator<Item = Event>> {
    earlier: Vec<Earlier<I>>,
    /// The first frame in which the desktop context drew another picture than GLES did.
    pub pictures_differ_at: Option<u64>,
    frame: u64,
    /// By frame, until that frame's end comes.
    checksums: BTreeMap<u64, String>,
}

impl<I: Iterator<Item = Event>> Default for Join<I> {
    fn default() -> Self {
        Self { earlier: Vec::new(), pictures_differ_at: None, frame: 0, checksums: BTreeMap::new() }
    }
}

/// Skips to the event that has this key, and takes it if there is one.
fn seek(
    events: &mut Peekable<impl Iterator<Item = Event>>,
    wanted: u64,
    key: fn(&Event) -> Option<u64>,
) -> Option<Event> {
    while events.next_if(|event| key(event).is_none_or(|key| key < wanted)).is_some() {}
    events.next_if(|event| key(event) == Some(wanted))
}

/// Of two middle values it takes the lower, since interference only adds time.
pub fn median(values: impl Iterator<Item = u64>) -> Option<u64> {
    let mut values: Vec<u64> = values.collect();
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable(middle).1)
}

fn median_of<T>(runs: &[T], field: impl Fn(&T) -> Option<u64>) -> Option<u64> {
    median(runs.iter().filter_map(field))
}

fn spread_of<T>(runs: &[T], field: impl Fn(&T) -> Option<u64>) -> Option<Spread> {
    Some(Spread { least_ns: runs.iter().filter_map(&field).min()?, most_ns: runs.iter().filter_map(&field).max()? })
}

impl<I: Iterator<Item = Event>> Join<I> {
    /// Each of `readings` gives all of the pass's events.
    pub fn add(&mut self, pass: Pass, readings: [I; 3]) {
        let [calls, frames, pictures] = readings.map(Iterator::peekable);
        self.earlier.push(Earlier { pass, calls, frames, pictures });
    }

    /// Completes an event of the last pass.
    #[inline]
    pub fn apply(&mut self, event: &mut Event) {
        match event {
            Event::Call(ordinal, record) => self.call(*ordinal, record),
            Event::FrameBegin { frame, gpu_start_ns, cpu_start_ns } => {
                self.frame = *frame;
                let own = (*gpu_start_ns, *cpu_start_ns);
                let key = |event: &Event| if let Event::FrameBegin { frame, .. } = event { Some(*frame) } else { None };
                let starts = self.of_frame(Pass::Run, *frame, key).filter_map(|event| match event {
                    Event::FrameBegin { gpu_start_ns, cpu_start_ns, .. } => Some((gpu_start_ns, cpu_start_ns)),
                    _ => None,
                });
                let starts: Vec<_> = starts.chain([own]).collect();
                *gpu_start_ns = median_of(&starts, |start| start.0);
                *cpu_start_ns = median_of(&starts, |start| Some(start.1)).unwrap_or(own.1);
            }
            Event::FrameEnd(record) => self.frame_end(record),
            Event::Picture(frame, real) => {
                self.checksums.extend(real.iter().map(|real| (*frame, real.checksum())));
                let key = |event: &Event| if let Event::Picture(frame, _) = event { Some(*frame) } else { None };
                for earlier in self.earlier.iter_mut().filter(|earlier| earlier.pass == Pass::Pixels) {
                    let same = match (seek(&mut earlier.pictures, *frame, key), &*real) {
                        (Some(Event::Picture(_, Some(counted))), Some(real)) => counted.resembles(real),
                        (counted, real) => counted.is_some() && real.is_none(),
                    };
                    if !same {
                        self.pictures_differ_at.get_or_insert(*frame);
                    }
                }
            }
            _ => {}
        }
    }

    fn of_frame(&mut self, pass: Pass, frame: u64, key: fn(&Event) -> Option<u64>) -> impl Iterator<Item = Event> {
        let runs = self.earlier.iter_mut().filter(move |earlier| earlier.pass == pass);
        runs.filter_map(move |earlier| seek(&mut earlier.frames, frame, key))
    }

    fn call(&mut self, ordinal: u64, record: &mut CallRecord) {
        let counts_hold = self.pictures_differ_at.is_none_or(|frame| self.frame < frame);
        let mut runs = Vec::new();
        for earlier in self.earlier.iter_mut().filter(|earlier| earlier.pass != Pass::Undisturbed) {
            let key = |event: &Event| if let Event::Call(ordinal, _) = event { Some(*ordinal) } else { None };
            let other = match seek(&mut earlier.calls, ordinal, key) {
                Some(Event::Call(_, other)) if other.pass_calls() == record.pass_calls() => Some(other),
                _ => None,
            };
            match earlier.pass {
                Pass::Run => runs.extend(other),
                Pass::Pixels => {
                    record.pixels = record.pixels.or(other.and_then(|other| other.pixels).filter(|_| counts_hold))
                }
                Pass::Counters(count) if record.operation.is_gpu_work() => {
                    let mut values =
                        other.and_then(|other| other.extra).map(|extra| extra.counters).unwrap_or_default();
                    values.truncate(if counts_hold { count } else { 0 });
                    values.resize(count, None);
                    record.extra_mut().counters.extend(values);
                }
                Pass::Counters(_) | Pass::Undisturbed => {}
            }
        }
        if runs.is_empty() {
            return;
        }
        runs.push(record.clone());
        record.gpu_start_ns = median_of(&runs, |run| run.gpu_start_ns);
        record.cpu_start_ns = median_of(&runs, |run| run.cpu_start_ns);
        (record.gpu_ns, record.cpu_ns) = (median_of(&runs, |run| run.gpu_ns), median_of(&runs, |run| run.cpu_ns));
        let part = |field: fn(&CallRecord) -> Option<u64>| {
            median_of(&runs, |run| field(run).or(Some(0))).filter(|time| *time > 0)
        };
        let extra = record.extra_mut();
        (extra.gpu_spread, extra.cpu_spread) = (spread_of(&runs, |run| run.gpu_ns), spread_of(&runs, |run| run.cpu_ns));
        (extra.wait_ns, extra.compile_ns) = (part(CallRecord::wait_ns), part(CallRecord::compile_ns));
    }

    fn frame_end(&mut self, record: &mut FrameRecord) {
        let key = |event: &Event| if let Event::FrameEnd(record) = event { Some(record.frame) } else { None };
        let others = self
            .of_frame(Pass::Run, record.frame, key)
            .filter_map(|event| if let Event::FrameEnd(other) = event { Some(other) } else { None });
        let runs: Vec<_> = others.chain([record.clone()]).collect();
        record.picture = self.checksums.remove(&record.frame);
        let duration = |event| if let Event::FrameEnd(other) = event { Some(other.duration_ns()) } else { None };
        record.undisturbed_ns = self.of_frame(Pass::Undisturbed, record.frame, key).filter_map(duration).collect();
        if runs.len() > 1 {
            record.gpu_start_ns = median_of(&runs, |run| run.gpu_start_ns);
            record.gpu_ns = median_of(&runs, |run| run.gpu_ns);
            record.cpu_start_ns = median_of(&runs, |run| Some(run.cpu_start_ns)).unwrap_or(record.cpu_start_ns);
            record.cpu_ns = median_of(&runs, |run| Some(run.cpu_ns)).unwrap_or(record.cpu_ns);
            record.runs_ns = runs.iter().map(FrameRecord::duration_ns).collect();
        }
    }
}
