//! What the method must give on each kind of GPU.

use super::*;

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
