//! What `profile` measures: exact counts, and times only where they differ by far more than noise.

use crate::run::{Output, Trace};
use crate::script::{Script, VERTEX};

pub const COSTLY: &str = "precision highp float; void main() { vec2 at = gl_FragCoord.xy;
    for (int round = 0; round < 2000; round++) at = sin(at.yx) + at * 0.5; \
    gl_FragColor = vec4(at, 0.0, 1.0); }";

/// Adds program 21, which is slow, and leaves it in use.
pub fn costly(script: &mut Script) {
    script.program(
        21,
        &format!("#version 100\n{VERTEX}"),
        &format!("#version 100\n{COSTLY}"),
    );
}

#[test]
fn the_three_text_formats() {
    let mut script = Script::glx().with_square();
    let clear = script.add("glClear(GL_COLOR_BUFFER_BIT)");
    let draw = script.rectangle(18, 24);
    script.swap();
    script.add("glUseProgram(0)  glDeleteProgram(11)");
    let trace = script.save();
    let shape = |output: Output| {
        regex::Regex::new(r"(call \d+|frame \w+ \d)( \d+){2,4}")
            .unwrap()
            .replace_all(&output.text, "$1 T")
            .into_owned()
    };
    let after_header = |line| {
        shape(trace.clean(line))
            .lines()
            .filter(|line| !line.starts_with('#') && !line.contains("Buffer"))
            .collect::<Vec<_>>()
            .join("\n")
    };
    assert_eq!(
        after_header("profile"),
        format!(
            "frame begin 0 T\ncall {clear} T _ 0 glClear\nuse shader program 11\ncall {draw} T \
             432 11 glDrawArrays\nframe end 0 T"
        )
    );
    assert!(
        after_header("profile --format apitrace-2012")
            .contains(&format!("call {draw} T 432 glDrawArrays"))
    );
    trace
        .clean("profile")
        .prints(
            "# call no gpu_start gpu_dura cpu_start cpu_dura pixels program name\n# frame begin",
        )
        .prints("frame begin 0 0 0\n");
    trace
        .clean("profile --measure pixels")
        .prints(&format!("call {draw} _ _ _ _ 432 11 "));
    assert_eq!(
        trace
            .clean("profile --detail call")
            .value(draw - 1, "gpu_dura"),
        Some(0)
    );
    trace
        .clean("replay --ppd")
        .prints(&format!("call {clear} 0 0 0 0 0 0 0 0 -1 11 glClear\n"))
        .prints(&format!(
            "call {draw} 0 0 0 0 0 0 0 0 432 11 glDrawArrays\nframe_end\n"
        ))
        .prints("\nRendered 1 frames in ");
    assert_eq!(
        trace
            .clean("replay --pcpu --min-cpu-time=99999999999")
            .rows("call")
            .len(),
        3
    );
}

#[test]
fn the_costly_draw_gets_the_time_and_a_read_back_only_waits_for_it() {
    for start in [Script::glx, Script::gles] {
        let mut script = start().with_square();
        costly(&mut script);
        let mut calls = (0, 0, 0);
        for _ in 0..3 {
            script.add("glUseProgram(11)");
            let cheap = script.rectangle(64, 64);
            script.add("glUseProgram(21)");
            calls = (
                cheap,
                script.rectangle(64, 64),
                script.add("glReadPixels(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, *0x9000)"),
            );
            script.swap();
        }
        for timing in ["", "--timing finish"] {
            let output = script.save().clean(&format!("profile --runs 3 {timing}"));
            let [cheap, costly, read] =
                [calls.0, calls.1, calls.2].map(|call| output.value(call, "gpu_dura").unwrap());
            assert!(costly > 4 * (cheap + read), "{cheap} {costly} {read}");
            assert_eq!(output.pixels(calls.1), 4096);
            output
                .says("timed by")
                .prints(&format!("# spread {} ", calls.1));
        }
    }
}

#[test]
fn a_flushed_draw_is_charged_neither_for_idle_time_nor_for_another_contexts_work() {
    let mut script = Script::glx().with_square();
    script.add("glXCreateNewContext(*1, *2, 0, NULL, 1) = *0x60");
    costly(&mut script);
    let mut calls = [0; 3];
    for _ in 0..2 {
        script.add("glXMakeCurrent(*1, 7, *0x50) = 1");
        calls[0] = script.rectangle(64, 64);
        calls[1] = script.add("glXMakeCurrent(*1, 7, *0x60) = 1  glRectf(0.0, 0.0, 0.1, 0.1)");
        let idle = script.add("glDepthFunc(GL_LESS)") as usize;
        script
            .calls
            .extend(vec![script.calls[idle].clone(); 200_000]);
        calls[2] = script.add("glRectf(0.0, 0.0, 0.1, 0.1)");
        script.swap();
    }
    let output = script.save().clean("profile --runs 3 --timing flush");
    let [costly, behind, after_idling] = calls.map(|call| output.value(call, "gpu_dura").unwrap());
    assert!(
        costly > 10 * (behind + after_idling),
        "{costly} {behind} {after_idling}"
    );
}

#[test]
fn a_first_draws_compilation_is_kept_apart() {
    let mut script = Script::glx().with_square();
    let [first, second] = [(); 2].map(|()| script.rectangle(2, 2));
    let output = script.save().clean("profile --shader-cache cold");
    let compiles = output.rows("# compile");
    let of = |call: u64| {
        compiles
            .iter()
            .find(|row| row[0] == call.to_string())
            .map(|row| row[1].parse::<u64>().unwrap())
    };
    assert!(
        of(first).is_some_and(|compile| compile <= output.rows("frame end")[0][2].parse().unwrap())
    );
    assert_eq!(of(second), None);
}

#[test]
fn a_programs_own_queries_keep_working() {
    let mut script = Script::glx().with_square();
    script.add(
        "glGenQueries(3, [1, 2, 3])  glBeginQuery(GL_TIME_ELAPSED, 3)  \
        glBeginQuery(GL_SAMPLES_PASSED, 1)",
    );
    let inside = [script.rectangle(2, 2), script.rectangle(3, 2)];
    script.add("glEndQuery(GL_SAMPLES_PASSED)  glBeginQuery(GL_ANY_SAMPLES_PASSED, 2)");
    script.rectangle(0, 0);
    script.add("glEndQuery(GL_ANY_SAMPLES_PASSED)  glBeginConditionalRender(1, GL_QUERY_WAIT)");
    let shown = script.rectangle(7, 7);
    script.add("glEndConditionalRender()  glBeginConditionalRender(2, GL_QUERY_WAIT)");
    let hidden = script.rectangle(7, 7);
    // The first query's ten samples become the number of instances.
    let indirect = script.add(
        "glEndConditionalRender()  glEndQuery(GL_TIME_ELAPSED)  \
         glBindBuffer(GL_DRAW_INDIRECT_BUFFER, 9)
         glBufferData(GL_DRAW_INDIRECT_BUFFER, 16, u32[4, 0, 0, 0], GL_STATIC_DRAW)  \
         glBindBuffer(GL_QUERY_BUFFER, 9)
         glGetQueryObjectuiv(1, GL_QUERY_RESULT, *4)  \
         glDrawArraysIndirect(GL_TRIANGLE_STRIP, NULL)",
    );
    let output = script.save().clean("profile");
    assert_eq!(
        [inside[0], inside[1], shown, hidden, indirect].map(|call| output.pixels(call)),
        [4, 6, 49, 0, 490]
    );
}

#[test]
fn a_query_from_a_frame_that_is_not_measured_still_decides() {
    let mut script = Script::glx().with_square();
    script.add("glBeginQuery(GL_SAMPLES_PASSED, 1)");
    script.rectangle(2, 2);
    script.swap();
    let inside = script.rectangle(0, 0);
    script.add("glEndQuery(GL_SAMPLES_PASSED)  glBeginConditionalRender(1, GL_QUERY_WAIT)");
    let shown = script.rectangle(3, 3);
    let output = script.save().clean("profile --frames 1");
    assert_eq!((output.pixels(inside), output.pixels(shown)), (0, 9));
}

#[test]
fn shaders_are_warm_when_a_later_frame_is_measured() {
    let mut script = Script::glx().with_square();
    for _ in 0..2 {
        script.rectangle(2, 2);
        script.swap();
    }
    assert_eq!(
        script
            .save()
            .clean("profile --frames 1 --shader-cache cold")
            .rows("# compile")
            .len(),
        0
    );
}

#[test]
fn gles_pixels_are_counted_or_are_missing_with_the_reason_where_a_desktop_context_draws_otherwise()
{
    let mut script = Script::gles().with_square();
    script.calls[1].arguments[3] = [0x3098, 1, 0x3038].into();
    script.calls.truncate(5);
    let draw = script.add(
        "glOrthof(0.0, 64.0, 0.0, 64.0, -1.0, 1.0)  glScalex(131072, 65536, 65536)  \
         glColor4x(65536, 0, 0, 65536)
         glEnableClientState(GL_VERTEX_ARRAY)  glVertexPointer(2, GL_FLOAT, 0, f32[0, 0, 5, 0, 0, \
         7, 5, 7])
         glDrawArrays(GL_TRIANGLE_STRIP, 0, 4)",
    );
    assert_eq!(script.save().clean("profile").pixels(draw), 70);

    // GLES 2 has no logic operations, and a desktop context obeys them.
    let mut script = Script::gles().with_square();
    script.add("glEnable(GL_COLOR_LOGIC_OP)  glLogicOp(GL_CLEAR)");
    let draw = script.rectangle(30, 30);
    let output = script.save().run("profile");
    assert_eq!(
        output.says("draws another picture").value(draw, "pixels"),
        None
    );
    assert!(output.value(draw, "gpu_dura") > Some(0));
}

#[test]
fn frames_can_be_chosen_and_can_end_at_flushes() {
    let mut script = Script::glx().with_square();
    let draws = [1, 2, 3, 4].map(|side| (script.rectangle(side, side), script.add("glFlush()")).0);
    let trace = script.save();
    assert_eq!(trace.clean("profile").frames(), 1);
    let output = trace.clean("profile --frame-end flush --frames 1-2 --preload");
    assert_eq!(
        output
            .rows("call")
            .iter()
            .map(|row| row[0].parse().unwrap())
            .collect::<Vec<u64>>(),
        draws[1..3]
    );
    output.prints("frame begin 1 0 0\n");
    assert_eq!(
        trace
            .attempt("profile --frame-end flush --frames 9")
            .says("the trace has 4 frames")
            .code,
        Some(1)
    );
}

#[test]
fn passes_and_frames_can_be_measured_alone() {
    let trace = Trace::sample("dusk");
    let draws = trace.clean("profile --frames 1");
    let passes = trace.clean("profile --frames 1 --detail pass");
    let pixels = |output: &Output| {
        output
            .rows("call")
            .iter()
            .filter_map(|row| row[5].parse::<u64>().ok())
            .collect::<Vec<_>>()
    };
    assert_eq!(pixels(&passes)[2..], [160 * 90, 160 * 90, 640 * 360]);
    assert_eq!(
        pixels(&passes).iter().sum::<u64>(),
        pixels(&draws).iter().sum::<u64>()
    );
    let frames = trace.clean("profile --detail frame");
    assert_eq!((frames.frames(), frames.rows("call").len()), (24, 0));
}

#[test]
fn a_looped_frame_keeps_what_it_deletes_and_drops_what_it_makes() {
    let mut script = Script::glx().with_square();
    script.swap();
    let draw = script.add(
        "glBindBuffer(GL_ARRAY_BUFFER, 5)  glVertexAttribPointer(0, 2, GL_FLOAT, 0, 0, NULL)  \
         glUseProgram(11)
         glUniform4f(40, 0.0, 0.0, 6.0, 6.0)  glDrawArrays(GL_TRIANGLE_STRIP, 0, 4)",
    );
    // Storage is immutable, so a texture that outlived its run would raise an error in the next.
    script.add(
        "glUseProgram(0)  glDeleteProgram(11)  glDeleteBuffers(1, [5])  glGenBuffers(1, [5])
         glBindTexture(GL_TEXTURE_2D, 8)  glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8, 4, 4)",
    );
    script.swap();
    script.add("glXMakeCurrent(*1, 0, NULL) = 1  glXDestroyContext(*1, *0x50)");
    let output = script.save().clean("profile --loop=3");
    assert_eq!(
        (output.column(draw, "pixels"), output.frames()),
        (vec![Some(36); 4], 5)
    );
}

#[test]
fn a_frame_larger_than_what_is_held_back_loses_nothing() {
    let mut script = Script::glx().with_square();
    let first = script.rectangle(3, 3);
    let uniform = script.calls[first as usize - 1].clone();
    script.calls.extend(std::iter::repeat_n(uniform, 150_000));
    let last = script.rectangle(4, 4);
    let output = script.save().clean("profile --detail call");
    assert_eq!(
        (output.pixels(first), output.pixels(last), output.frames()),
        (9, 16, 1)
    );
    assert!(output.rows("call").len() > 150_000);
}

#[test]
fn pipeline_statistics_are_exact_on_both_apis() {
    for start in [Script::glx, Script::gles] {
        let mut script = start().with_square();
        let draw = script.rectangle(16, 16);
        let trace = script.save();
        trace
            .clean("profile --counters vertices,pipeline/primitives")
            .prints("# counters no vertices primitives\n")
            .prints(&format!("# counters {draw} 4 2\n"));
        assert_eq!(
            trace
                .attempt("profile --counters nonsense")
                .says("no counter \"nonsense\"")
                .code,
            Some(2)
        );
    }
}

#[test]
fn calls_lie_within_their_frame_at_every_detail_and_over_several_runs() {
    let trace = Trace::sample("dusk");
    for options in [
        "",
        "--runs 3",
        "--detail pass",
        "--detail call",
        "--timing finish",
        "--timing queries",
    ] {
        let saved = trace.clean(&format!("profile --frames 0-3 --format json {options}"));
        for frame in glprof::profile::Profile::from_json(&saved.bytes)
            .unwrap()
            .frames
        {
            let mut free_ns = frame.totals.gpu_start_ns.unwrap();
            for record in frame.work() {
                assert!(
                    record.gpu_start_ns.unwrap() >= free_ns,
                    "{options}: {record:?}"
                );
                free_ns = record.gpu_start_ns.unwrap() + record.gpu_ns.unwrap();
            }
            assert!(
                free_ns <= frame.totals.gpu_start_ns.unwrap() + frame.totals.true_ns(),
                "{options}"
            );
        }
    }
}

#[test]
fn a_share_is_marked_in_every_format_that_can_say_so() {
    let mut script = Script::glx().with_square();
    for _ in 0..3 {
        (0..200).for_each(|_| _ = script.rectangle(2, 2));
        script.swap();
    }
    let trace = script.save();
    for (format, mark) in [
        ("text", "\n# share "),
        ("csv", ",1\n"),
        ("json", "\"gpu_shared\":true"),
        ("perfetto", "\"shared\":true"),
    ] {
        trace
            .clean(&format!("profile --format {format}"))
            .prints(mark);
    }
}

#[test]
fn each_context_has_its_own_current_pass() {
    let mut script = Script::glx();
    script.add(
        "glXCreateNewContext(*1, *2, 0, NULL, 1) = *0x60  @1 glXMakeCurrent(*1, 8, *0x60) = 1",
    );
    script.add("fake @1 glViewport(0, 0, 32, 32)");
    script.add("glRectf(0.0, 0.0, 1.0, 1.0)  @1 glRectf(0.0, 0.0, 1.0, 1.0)".repeat(3));
    script.swap();
    let trace = script.save();
    let passes = trace.clean("profile --detail pass");
    assert_eq!(
        passes
            .rows("call")
            .iter()
            .map(|row| row[5])
            .collect::<Vec<_>>(),
        ["3072", "768"]
    );
    assert_eq!(
        trace.clean("summary --by pass --format json").json()["rows"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
}

#[test]
fn the_library_counts_the_pixels_of_gles_as_the_program_does() {
    use glprof::profile::{Measures, Options};
    let options = Options {
        measures: Measures {
            gpu: true,
            pixels: true,
            ..Measures::default()
        },
        ..Options::default()
    };
    let trace = Trace::sample("ripples");
    let profile = glprof::measure::profile(&trace.path, &Default::default(), options).unwrap();
    let pixels: Vec<_> = profile
        .records()
        .filter_map(|record| record.pixels)
        .collect();
    let printed = trace.clean("profile");
    assert_eq!(
        pixels,
        printed
            .rows("call")
            .iter()
            .filter_map(|row| row[5].parse().ok())
            .collect::<Vec<u64>>()
    );
    assert_eq!(pixels.len(), 40);
}
