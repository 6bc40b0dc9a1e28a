//! Drives the whole method, from timestamps to records, with GPUs whose true costs are known.

use std::collections::VecDeque;

use super::{Combiner, Placed, Surveyed, TimeLine, Weigher, fold_passes, plan_cuts};
use crate::gl::CommandId;
use crate::profile::{
    Architecture, Calibration, Clock, ClockSource, CutPlan, Cuts, Detail, FrameEnding, Gpu,
    Measures, Piece, Segment, SegmentEnd, SegmentId, Stopwatch, TimedCall, Timing, Work,
};
use crate::replay::Operation;

const FRAMES: u64 = 12;
const MEASURES: Measures = Measures {
    gpu: true,
    cpu: true,
    pixels: true,
    memory: false,
};
/// From issuing a command until the GPU can start on it.
const LATENCY_NS: u64 = 5_000;

/// The figures are those of an NVIDIA H200, and of llvmpipe with two threads. The tiler's are
/// typical.
#[derive(Clone, Copy)]
struct Model {
    architecture: Architecture,
    /// The CPU's time for a draw, and for a flush.
    call_ns: u64,
    flush_ns: u64,
    /// Timestamps are at least this far apart, and a draw between two hides in that.
    timestamp_ns: u64,
    /// Loading and storing the target, for each batch that draws.
    batch_ns: u64,
}

const PIPELINED: Model = Model {
    architecture: Architecture::Pipelined,
    call_ns: 100,
    flush_ns: 2_000,
    timestamp_ns: 2_000,
    batch_ns: 0,
};
const SOFTWARE: Model = Model {
    architecture: Architecture::Software,
    call_ns: 800,
    flush_ns: 10_000,
    timestamp_ns: 20_000,
    batch_ns: 25_000,
};
const TILER: Model = Model {
    architecture: Architecture::Tiler,
    call_ns: 2_000,
    flush_ns: 20_000,
    timestamp_ns: 3_000,
    batch_ns: 400_000,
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

enum Command {
    Draw(u64),
    Timestamp,
}

struct Simulated {
    model: Model,
    cpu_ns: u64,
    free_ns: u64,
    last_timestamp_ns: u64,
    held: Vec<Command>,
    results: VecDeque<u64>,
    clock: fn(u64) -> u64,
}

impl Simulated {
    fn issue(&mut self, command: Command) {
        self.held.push(command);
        if self.model.architecture == Architecture::Pipelined {
            self.run_held();
        }
    }

    fn run_held(&mut self) {
        self.free_ns = self.free_ns.max(self.cpu_ns + LATENCY_NS);
        let costs = self.held.iter().filter_map(|command| {
            if let Command::Draw(ns) = command {
                Some(*ns)
            } else {
                None
            }
        });
        self.free_ns += costs
            .reduce(|sum, ns| sum + ns)
            .map_or(0, |sum| sum + self.model.batch_ns);
        // Within a batch, every timestamp is that of its last tile.
        for _ in self
            .held
            .drain(..)
            .filter(|command| matches!(command, Command::Timestamp))
        {
            self.free_ns = self
                .free_ns
                .max(self.last_timestamp_ns + self.model.timestamp_ns);
            self.last_timestamp_ns = self.free_ns;
            self.results.push_back((self.clock)(self.free_ns));
        }
    }
}

impl Gpu for Simulated {
    fn now(&self) -> u64 {
        self.cpu_ns
    }

    fn has_timestamps(&self) -> bool {
        true
    }

    fn timestamp(&mut self) {
        self.cpu_ns += 100;
        self.issue(Command::Timestamp);
    }

    fn flush(&mut self) {
        if !self.held.is_empty() {
            self.cpu_ns += self.model.flush_ns;
            self.run_held();
        }
    }

    fn finish(&mut self) {
        self.flush();
        self.cpu_ns = self.cpu_ns.max(self.free_ns);
    }
}

impl ClockSource for Simulated {
    fn now(&self) -> u64 {
        self.cpu_ns
    }

    fn direct(&mut self) -> Option<u64> {
        Some((self.clock)(self.cpu_ns))
    }

    fn queried(&mut self) -> Option<u64> {
        self.cpu_ns += 2 * LATENCY_NS;
        Some((self.clock)(self.cpu_ns - LATENCY_NS))
    }

    fn wait(&mut self) {}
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

fn split(model: Model, one_ns: u64, each_ns: u64) -> Scene {
    Scene::new(
        model,
        &[(1, draw(1, 1 << 18, one_ns)), (1024, draw(2, 256, each_ns))],
    )
}

#[test]
fn one_large_draw_and_a_thousand_small_ones_each_get_their_time_and_fill_the_frame() {
    for scene in [
        split(PIPELINED, 326_000, 354),
        split(SOFTWARE, 24_000_000, 30_000),
    ] {
        let frames = scene.measure();
        scene.assert_true(&frames, 0.02);
        let last = frames.last().unwrap();
        assert_near(
            busy_ns(last),
            last.extent.duration_ns(),
            0.03 * scene.real_ns() as f64,
        );
        assert_eq!(
            [0, 1].map(|index| last.records[index].gpu_shared),
            [false, true]
        );
    }
}

#[test]
fn programs_that_alternate_share_their_spans_by_weight() {
    let turns = |first, second| {
        [
            (1, draw(1, 900, first)),
            (1, draw(2, 900, second)),
            (2, draw(3, 9, 200)),
        ]
        .repeat(200)
    };
    for scene in [
        Scene::new(PIPELINED, &turns(4_000, 16_000)),
        Scene::new(SOFTWARE, &turns(30_000, 120_000)),
    ] {
        scene.assert_true(&scene.measure(), 0.07);
    }
}

#[test]
fn a_survey_that_cannot_afford_every_frame_weighs_the_rest_by_their_pixels() {
    let sizes = (0..2000).map(|index| (1, draw(1 + index % 2, 50 + u64::from(index % 7) * 400, 0)));
    let costed = sizes.map(|(count, draw)| {
        (
            count,
            Draw {
                cost_ns: draw.pixels * 20 * u64::from(draw.program),
                ..draw
            },
        )
    });
    let scene = Scene::new(SOFTWARE, &costed.collect::<Vec<_>>());
    let survey = scene.survey(None);
    assert_eq!(survey.last().unwrap().segment.spans.len(), 1);
    scene.assert_true(&scene.time(&survey, None), 0.03);
}

#[test]
fn a_tilers_spans_are_whole_passes() {
    let pass = |framebuffer, program, cost_ns| {
        (
            30,
            Draw {
                framebuffer,
                ..draw(program, cost_ns / 10, cost_ns)
            },
        )
    };
    let scene = Scene::new(
        TILER,
        &[
            pass(1, 1, 100_000),
            pass(0, 2, 20_000),
            pass(0, 4, 100),
            pass(0, 3, 200_000),
        ],
    );
    let survey = scene.survey(None);
    let mut frames = scene.time(&survey, None);
    // Loading and storing are shared among a pass's draws.
    scene.assert_true(&frames, 0.05);
    let last = frames.last_mut().unwrap();
    assert_eq!(last.spans.last(), Some(&1));
    fold_passes(last, &survey.last().unwrap().segment, &[]);
    for (pass, true_ns) in last.records.iter().zip([3_400_000, 7_003_000]) {
        assert_near(pass.gpu_ns.unwrap(), true_ns, 10_000.0);
        assert!(!pass.gpu_shared);
    }
}

#[test]
fn a_gpu_that_waits_for_the_cpu_is_idle() {
    for (model, cost_ns) in [(PIPELINED, 300), (SOFTWARE, 3_000), (TILER, 3_000)] {
        let scene = Scene::new(
            model,
            &[(
                300,
                Draw {
                    pause_ns: 30 * cost_ns,
                    ..draw(1, 40, cost_ns)
                },
            )],
        );
        let frames = scene.measure();
        let last = frames.last().unwrap();
        assert!(
            busy_ns(last) < last.extent.duration_ns() / 8,
            "{} ns",
            busy_ns(last)
        );
        assert_near(
            last.extent.duration_ns(),
            scene.real_ns(),
            0.04 * scene.real_ns() as f64,
        );
    }
}

#[test]
fn a_spike_in_either_replay_is_no_programs_time() {
    let scene = Scene::new(
        PIPELINED,
        &[(1, draw(1, 90_000, 40_000)), (20, draw(2, 100, 400))],
    );
    let spike = Some((FRAMES - 3, 5));
    for (in_survey, in_timing) in [(spike, None), (None, spike)] {
        let frames = scene.time(&scene.survey(in_survey), in_timing);
        let total_ns = |program| {
            frames
                .iter()
                .map(|frame| given_ns(frame, program))
                .sum::<u64>()
        };
        assert!(
            total_ns(2) < total_ns(1) / 3,
            "{} ns and {} ns",
            total_ns(2),
            total_ns(1)
        );
    }
}

#[test]
fn a_clock_that_wraps_in_mid_run_changes_nothing() {
    let plain = split(SOFTWARE, 24_000_000, 30_000);
    let wrapping = Scene {
        clock: |time| time.wrapping_sub(300_000_000) % (1 << 36),
        ..split(SOFTWARE, 24_000_000, 30_000)
    };
    let records = |scene: &Scene| {
        scene
            .measure()
            .into_iter()
            .map(|frame| frame.records)
            .collect::<Vec<_>>()
    };
    assert_eq!(records(&plain), records(&wrapping));
}

#[test]
fn the_second_replay_is_left_out_only_where_the_first_disturbed_nothing() {
    let heavy = Scene::new(
        SOFTWARE,
        &[(1, draw(1, 9000, 9_000_000)), (4, draw(2, 900, 500_000))],
    );
    let suffices =
        |scene: &Scene, spike| scene.survey(spike).iter().all(|frame| frame.is_undisturbed);
    assert!(suffices(&heavy, None));
    assert!(!suffices(&heavy, Some((5, 2))));
    assert!(!suffices(&split(PIPELINED, 326_000, 354), None));
    assert!(!suffices(
        &Scene {
            model: TILER,
            ..heavy
        },
        None
    ));
}

#[test]
fn the_medians_of_several_runs_fit_in_the_median_frame() {
    let scene = Scene::new(
        SOFTWARE,
        &[1, 2, 3].map(|program| (1, draw(program, 9000, 9_000_000))),
    );
    let survey = scene.survey(None);
    // Each run is slow in two draws of the three, so that every draw's median is a slow one.
    let mut runs: Vec<_> = (0..3)
        .map(|quick| {
            let slow = |(index, draw): (usize, &Draw)| Draw {
                cost_ns: draw.cost_ns + 3_000_000 * u64::from(index != quick),
                ..*draw
            };
            Scene {
                draws: scene.draws.iter().enumerate().map(slow).collect(),
                ..scene
            }
            .time(&survey, None)
            .into_iter()
        })
        .collect();
    let mut combiner = Combiner::default();
    for _ in 0..FRAMES {
        let frame = combiner.combine(
            runs.iter_mut().map(|run| run.next().unwrap()).collect(),
            false,
        );
        assert_nested(&frame);
        assert_near(frame.extent.duration_ns(), 33_000_000, 200_000.0);
    }
}
