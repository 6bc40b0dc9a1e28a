//! Drives the whole method, from timestamps to records, with GPUs whose true costs are known.

mod gpu;
mod tests;

use std::collections::VecDeque;

use gpu::{Command, Model, PIPELINED, SOFTWARE, Simulated, TILER};

use super::{Combiner, Placed, Surveyed, TimeLine, Weigher, fold_passes, plan_cuts};
use crate::gl::CommandId;
use crate::profile::{
    Architecture, Calibration, Clock, CutPlan, Cuts, Detail, FrameEnding, Gpu, Measures, Piece,
    Segment, SegmentEnd, SegmentId, Stopwatch, TimedCall, Timing, Work,
};
use crate::replay::Operation;

const FRAMES: u64 = 12;
const MEASURES: Measures = Measures {
    gpu: true,
    cpu: true,
    pixels: true,
    memory: false,
};
#[derive(Clone, Copy)]
struct Draw {
    program: u32,
    framebuffer: u32,
    pixels: u64,
    cost_ns: u64,
    /// What the CPU does before it.
    pause_ns: u64,
}

struct Scene {
    model: Model,
    draws: Vec<Draw>,
    clock: fn(u64) -> u64,
}

/// The GPU is taken away for 6 ms during one draw of one frame.
type Spike = Option<(u64, usize)>;

impl Scene {
    fn new(model: Model, runs: &[(usize, Draw)]) -> Self {
        let draws = runs
            .iter()
            .flat_map(|(count, draw)| std::iter::repeat_n(*draw, *count))
            .collect();
        Self {
            model,
            draws,
            clock: |time| time + 1_000_000_000_000,
        }
    }

    fn replay(&self, cuts: Cuts, spike: Spike) -> Vec<Segment> {
        let architecture = self.model.architecture;
        let timing = if architecture == Architecture::Pipelined {
            Timing::Queries
        } else {
            Timing::Flush
        };
        let method = Calibration {
            timing,
            dispatches: timing,
            defers_drawing: true,
            architecture,
        };
        let held = Vec::new();
        let results = VecDeque::new();
        let mut gpu = Simulated {
            model: self.model,
            cpu_ns: 0,
            free_ns: 0,
            last_timestamp_ns: 0,
            held,
            results,
            clock: self.clock,
        };
        let mut stopwatch = Stopwatch::new(Some(method), cuts);
        let mut clock = Clock::default();
        let mut segments = Vec::new();
        let mut frame_ends = Vec::<u64>::new();
        for frame in 0..FRAMES {
            clock.synchronise(&mut gpu);
            let start_ns = gpu.cpu_ns;
            stopwatch.begin_segment(SegmentId { frame, part: 0 }, start_ns);
            for (index, draw) in self.draws.iter().enumerate() {
                if index > 0 && draw.framebuffer != self.draws[index - 1].framebuffer {
                    gpu.flush();
                }
                let stolen_ns = if spike == Some((frame, index)) {
                    6_000_000
                } else {
                    0
                };
                self.draw(
                    &mut stopwatch,
                    &mut gpu,
                    index as u32,
                    Draw {
                        cost_ns: draw.cost_ns + stolen_ns,
                        ..*draw
                    },
                );
            }
            gpu.flush();
            let now_ns = gpu.cpu_ns;
            stopwatch.end_segment(
                Some((0, &mut gpu)),
                now_ns,
                SegmentEnd::Frame(FrameEnding::default()),
            );
            let mut next_result = |_| {
                gpu.results
                    .pop_front()
                    .map(|raw| clock.place(raw, start_ns, gpu.free_ns))
            };
            segments.push(stopwatch.take_finished(&mut next_result).unwrap());
            frame_ends.push(gpu.free_ns);
            gpu.cpu_ns = gpu
                .cpu_ns
                .max(frame_ends.iter().rev().nth(2).copied().unwrap_or(0));
        }
        segments
    }

    fn draw(&self, stopwatch: &mut Stopwatch, gpu: &mut Simulated, offset: u32, draw: Draw) {
        let Draw {
            program,
            framebuffer,
            ..
        } = draw;
        let no = offset.into();
        let operation = Operation::Draw;
        let kind = 10 * program + framebuffer;
        gpu.cpu_ns += draw.pause_ns;
        stopwatch.before_work(
            gpu,
            &Piece {
                offset,
                no,
                operation,
                context: 0,
                program,
                framebuffer,
                kind,
            },
        );
        let segment = stopwatch.segment();
        segment.work.push(Work {
            kind,
            framebuffer,
            size: 4,
            pixels: Some(draw.pixels),
            ..Work::default()
        });
        segment.calls.push(TimedCall {
            offset,
            no,
            function: CommandId::find("glDrawArrays").unwrap(),
            operation,
            context: 0,
            program,
            program_in_use: program,
            called_ns: gpu.cpu_ns,
            duration_ns: self.model.call_ns,
            compiled: false,
            batched: false,
            padding: [0; 3],
        });
        gpu.cpu_ns += self.model.call_ns;
        gpu.issue(Command::Draw(draw.cost_ns));
        stopwatch.after_work(gpu);
    }

    fn survey(&self, spike: Spike) -> Vec<Surveyed> {
        let mut weigher = Weigher::new(self.model.architecture);
        self.replay(Cuts::Survey, spike)
            .into_iter()
            .map(|segment| weigher.weigh(segment))
            .collect()
    }

    fn time(&self, survey: &[Surveyed], spike: Spike) -> Vec<Placed> {
        let architecture = self.model.architecture;
        let offsets = survey
            .iter()
            .map(|each| (each.segment.id, plan_cuts(each, architecture, Detail::Draw)));
        let timed = self.replay(
            Cuts::Planned(CutPlan {
                offsets: offsets.collect(),
                repeated: None,
            }),
            spike,
        );
        let mut time_line = TimeLine::new(architecture);
        let placed = timed
            .iter()
            .zip(survey)
            .map(|(timed, surveyed)| time_line.place(timed, Some(surveyed), MEASURES));
        placed.inspect(assert_nested).collect()
    }

    fn measure(&self) -> Vec<Placed> {
        self.time(&self.survey(None), None)
    }

    /// The last frame's time when nothing but frames is timed.
    fn real_ns(&self) -> u64 {
        let mut time_line = TimeLine::new(self.model.architecture);
        let frames = self.replay(Cuts::Fewest, None);
        frames
            .iter()
            .map(|frame| time_line.place(frame, None, MEASURES).extent.duration_ns())
            .collect::<Vec<_>>()[FRAMES as usize - 1]
    }

    /// Checks the last frame's time, and each program's to within this part of the frame.
    #[track_caller]
    fn assert_true(&self, frames: &[Placed], tolerance: f64) {
        let last = frames.last().unwrap();
        let real_ns = self.real_ns();
        assert_near(last.extent.duration_ns(), real_ns, 0.04 * real_ns as f64);
        for program in 1..4 {
            let true_ns = self
                .draws
                .iter()
                .filter(|draw| draw.program == program)
                .map(|draw| draw.cost_ns)
                .sum();
            assert_near(given_ns(last, program), true_ns, tolerance * real_ns as f64);
        }
    }
}

fn draw(program: u32, pixels: u64, cost_ns: u64) -> Draw {
    Draw {
        program,
        framebuffer: 0,
        pixels,
        cost_ns,
        pause_ns: 50,
    }
}

fn given_ns(frame: &Placed, program: u32) -> u64 {
    frame
        .records
        .iter()
        .filter(|record| record.program == program)
        .map(|record| record.gpu_ns.unwrap())
        .sum()
}

fn busy_ns(frame: &Placed) -> u64 {
    frame
        .records
        .iter()
        .map(|record| record.gpu_ns.unwrap())
        .sum()
}

#[track_caller]
fn assert_near(given_ns: u64, true_ns: u64, tolerance_ns: f64) {
    assert!(
        given_ns.abs_diff(true_ns) as f64 <= tolerance_ns,
        "{given_ns} ns, where {true_ns} ns is true"
    );
}

/// Records follow one another within their frame, and each has real time.
fn assert_nested(frame: &Placed) {
    let whole = frame.extent.gpu.unwrap();
    let mut free_ns = whole.start_ns;
    for record in &frame.records {
        let start_ns = record.gpu_start_ns.unwrap();
        let duration_ns = record.gpu_ns.unwrap();
        assert!(
            start_ns >= free_ns && duration_ns > 1,
            "{record:?} after {free_ns}"
        );
        free_ns = start_ns + duration_ns;
    }
    assert!(free_ns <= whole.end_ns());
}
