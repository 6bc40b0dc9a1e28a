//! `explain`'s changes: which are found, on which calls, and what they do to the picture. Their
//! times are not tested here.

use std::fs;

use serde_json::Value;

use crate::run::Trace;
use crate::script::{GREEN, Script, TEXTURED, VERTEX};

const DRAW: &str = "glDrawArrays(GL_TRIANGLE_STRIP, 0, 4)";
const CLEAR: &str = "glClear(GL_COLOR_BUFFER_BIT)";
const WINDOW: &str = "glBindFramebuffer(GL_FRAMEBUFFER, 0)";
const TARGET: &str = "glBindFramebuffer(GL_FRAMEBUFFER, 3)";

fn square(x: u32, side: u32) -> String {
    format!("glUniform4f(40, {x}.0, 0.0, {side}.0, {side}.0) {DRAW}")
}

/// Program 21 samples unit 0, and 31 has a depth and a colour that depend on where its square is.
fn scene(setup: &str, frame: &str) -> Trace {
    let mut script = Script::glx().with_square();
    script.program(
        21,
        VERTEX,
        "uniform sampler2D image; void main() { gl_FragColor = texture2D(image, gl_FragCoord.xy / \
         64.0); }",
    );
    script.program(
        31,
        &VERTEX.replace("0.0, 1.0)", "0.5 - box.x / 64.0, 1.0)"),
        "uniform vec4 box; void main() { gl_FragColor = vec4(box.x / 64.0, 0.5, 0.0, 0.5); }",
    );
    script.target(3, 64);
    script.add(format!(
        "glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR) {WINDOW} \
         glUseProgram(11) {setup}"
    ));
    for _ in 0..3 {
        script.add(frame);
        script.swap();
    }
    script.save()
}

fn changes(setup: &str, frame: &str) -> Vec<Value> {
    scene(setup, frame)
        .run("explain --time-limit 0 --format json")
        .json()["changes"]
        .as_array()
        .unwrap()
        .clone()
}

/// How many calls a change is made to, and the share of pixels that it changes, if it was tried.
fn tried(change: &str, setup: &str, frame: &str) -> Option<(u64, f64)> {
    let found = changes(setup, frame)
        .into_iter()
        .find(|row| row["change"] == change)?;
    Some((
        found["call_count"].as_u64().unwrap(),
        found["pixels_changed"]
            .as_f64()
            .unwrap_or_else(|| panic!("{found}")),
    ))
}

#[test]
fn only_draws_that_do_nothing_are_culled() {
    let seen = square(0, 9);
    let unseen = square(99, 9);
    assert_eq!(
        tried(
            "cull",
            "",
            &format!("{seen} {unseen} glBegin(GL_POINTS)  glVertex2i(9, 9)  glEnd()")
        ),
        Some((2, 0.0))
    );
    for excused in [
        format!("glBeginQuery(GL_SAMPLES_PASSED, 1) {unseen} glEndQuery(GL_SAMPLES_PASSED)"),
        format!("glEnable(GL_STENCIL_TEST) {unseen} glDisable(GL_STENCIL_TEST)"),
        format!("glBindFramebuffer(GL_FRAMEBUFFER, 77) {seen} {WINDOW}"),
    ] {
        assert_eq!(
            tried("cull", "", &format!("{seen} {excused}")),
            None,
            "{excused}"
        );
    }
}

#[test]
fn hidden_pixels_go_unshaded_and_those_under_glass_stay() {
    let start = format!(
        "glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT)  glUseProgram(11)  \
         glDisable(GL_DEPTH_TEST) {} glUseProgram(31)  glEnable(GL_DEPTH_TEST)",
        square(0, 64)
    );
    let layers = format!("{start} {} {}", square(4, 50), square(8, 40));
    assert_eq!(tried("depth-order", "", &layers), Some((3, 0.0)));
    let glass = format!(
        "{layers} glEnable(GL_BLEND) {} glDisable(GL_BLEND)",
        square(12, 30)
    );
    assert_eq!(
        tried(
            "depth-order",
            "glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA)",
            &glass
        ),
        Some((3, 0.0))
    );
}

#[test]
fn a_clear_is_needless_only_if_nothing_of_it_shows() {
    assert_eq!(
        tried("needless-clears", "", &format!("{CLEAR} {}", square(0, 64))),
        Some((1, 0.0))
    );
    assert_eq!(
        tried("needless-clears", "", &format!("{CLEAR} {}", square(0, 63))),
        None
    );
    let depth = format!("glClear(GL_DEPTH_BUFFER_BIT) {}", square(0, 9));
    assert_eq!(tried("needless-clears", "", &depth), Some((1, 0.0)));
    assert_eq!(
        tried("needless-clears", "glEnable(GL_DEPTH_TEST)", &depth),
        None
    );
}

#[test]
fn a_pass_is_unused_only_if_no_frame_reads_it() {
    let pass = format!(
        "{TARGET} glUseProgram(11) {CLEAR} {} {WINDOW}",
        square(0, 20)
    );
    let reader = format!("glUseProgram(21) {}", square(0, 64));
    assert_eq!(
        tried("unused-passes", "", &format!("{pass} {}", square(0, 9))),
        Some((2, 0.0))
    );
    assert_eq!(
        tried("unused-passes", "", &format!("{pass} {reader}")),
        None
    );
    assert_eq!(
        tried("unused-passes", "", &format!("{reader} {pass}")),
        None
    );
}

#[test]
fn state_arrays_and_stalls_are_changed_with_no_effect_on_the_picture() {
    let draw = format!("{CLEAR} {}", square(0, 9));
    assert_eq!(
        tried(
            "redundant-state",
            "",
            &format!("glEnable(GL_BLEND)  glEnable(GL_BLEND) {draw}")
        ),
        Some((1, 0.0))
    );
    let array = "fake glVertexAttribPointer(0, 2, GL_FLOAT, 0, 0, f32[0, 0, 2, 0, 0, 2, 2, 2])";
    assert_eq!(
        tried(
            "static-arrays",
            "glBindBuffer(GL_ARRAY_BUFFER, 0)",
            &format!("{array} {draw}")
        ),
        Some((1, 0.0))
    );
    assert_eq!(
        tried(
            "stalls",
            "",
            &format!(
                "{draw} glFinish()  glReadPixels(0, 0, 8, 8, GL_RGBA, GL_UNSIGNED_BYTE, *0x9000)"
            )
        ),
        Some((2, 0.0))
    );
}

#[test]
fn trade_offs_say_how_much_of_the_picture_they_change() {
    let frame = format!(
        "{TARGET} glUseProgram(31) {CLEAR} {} {WINDOW} glUseProgram(21) {}",
        square(0, 64).repeat(200),
        square(0, 64).repeat(200)
    );
    let wide = "glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA32F, 64, 64, 0, GL_RGBA, GL_FLOAT, NULL)";
    let all = changes(wide, &frame);
    let changed = |change: &str| {
        all.iter()
            .find(|row| row["change"] == change)
            .unwrap_or_else(|| panic!("no {change}: {all:?}"))["pixels_changed"]
            .as_f64()
    };
    // The picture is of one colour that all of these can hold, and a tiny texture is white.
    assert_eq!(
        ["narrow-format", "half-resolution", "tiny-texture"].map(changed),
        [Some(0.0), Some(0.0), Some(1.0)]
    );

    let samples = "glBindRenderbuffer(GL_RENDERBUFFER, 1)  \
        glRenderbufferStorageMultisample(GL_RENDERBUFFER, 4, GL_RGBA8, 64, 64)
 glBindFramebuffer(GL_FRAMEBUFFER, 3)  glFramebufferRenderbuffer(GL_FRAMEBUFFER, \
 GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, 1)";
    let edges = format!(
        "{TARGET} {CLEAR} glUniform4f(40, 0.0, 0.0, 10.5, 64.0) {} \
         glBindFramebuffer(GL_DRAW_FRAMEBUFFER, 0)
 glBlitFramebuffer(0, 0, 64, 64, 0, 0, 64, 64, GL_COLOR_BUFFER_BIT, GL_NEAREST)",
        DRAW.repeat(200)
    );
    assert_eq!(
        tried("no-multisampling", samples, &edges).unwrap().1,
        1.0 / 64.0
    );

    let loaded = "glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 256, 256, 0, GL_RGBA, \
        GL_UNSIGNED_BYTE, zeros[262144])  glUseProgram(21)";
    assert_eq!(tried("mipmaps", loaded, &square(0, 64)), Some((1, 0.0)));
    let trilinear = format!(
        "{loaded} glGenerateMipmap(GL_TEXTURE_2D)  \
         glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR_MIPMAP_LINEAR)"
    );
    assert_eq!(
        tried("cheap-filtering", &trilinear, &square(0, 64)),
        Some((1, 0.0))
    );
}

#[test]
fn every_experiment_on_a_draw_is_made_and_taken_back() {
    let mut script = Script::glx().with_square();
    script.program(
        21,
        VERTEX,
        &TEXTURED
            .replace("uniform", "uniform sampler2D other; uniform")
            .replace("+", "+ texture2D(other, vec2(0.5)) +"),
    );
    for unit in 0..2 {
        script.add(format!(
            "glActiveTexture({})  glBindTexture(GL_TEXTURE_2D, {})  \
             glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8, 2, 2)",
            0x84c0 + unit,
            unit + 1
        ));
    }
    script.add(format!(
        "glGetUniformLocation(21, `other`) = 3  glUniform1i(3, 1)  glEnable(GL_BLEND)  \
         glXSwapBuffers(*1, 7) {CLEAR}"
    ));
    let draw = script.rectangle(8, 8);
    script.swap();
    let trace = script.save();
    let answer = trace.clean(&format!(
        "explain --call {draw} --runs 3 --pictures p- --format json"
    ));
    let rows = answer.json()["experiments"].as_array().unwrap().clone();
    assert!(
        rows.len() == 7 && rows.iter().all(|row| row["time_ns"].is_number()),
        "{rows:?}"
    );
    assert!(
        !answer
            .prints("tiny texture 2 (2x2")
            .text
            .contains("void main")
    );
    let read = |name| fs::read(trace.folder.path().join(name)).unwrap();
    assert_ne!(read("p-before.png"), read("p-after.png"));
}

#[test]
fn other_work_than_draws_is_explained() {
    let mut script = Script::glx().with_square();
    script.add("glBindTexture(GL_TEXTURE_2D, 1)  glXSwapBuffers(*1, 7)");
    let calls = [
        "glTexImage2D(GL_TEXTURE_2D, 0, GL_R8, 64, 64, 0, GL_RED, GL_UNSIGNED_BYTE, zeros[4096])",
        "glGenerateMipmap(GL_TEXTURE_2D)",
        CLEAR,
        "glCompileShader(12)",
    ]
    .map(|call| script.add(call));
    script.swap();
    let trace = script.save();
    for call in calls {
        assert!(
            trace
                .run(&format!("explain --call {call} --runs 3 --format json"))
                .prints("its own work")
                .json()["verdict"]["time_ns"]
                .as_f64()
                > Some(0.0)
        );
    }
    trace
        .run(&format!("explain --call {} --runs 3", calls[0]))
        .prints("It moves 4.00 KiB");
}

#[test]
fn a_shader_is_written_out_edited_tried_and_compared() {
    let trace = scene("", &square(0, 32));
    trace
        .run("explain --program 11 --write-shaders out")
        .says("program-11.vert");
    let path = trace.folder.path().join("out/program-11.frag");
    assert_eq!(fs::read_to_string(&path).unwrap(), GREEN);
    fs::write(&path, GREEN.replace("0.0, 1.0, 0.0", "1.0, 1.0, 0.0")).unwrap();
    trace
        .run("explain --program 11 --write-shaders out")
        .says("has been edited");
    let tried = trace
        .run("explain --program 11 --replace-shader out/program-11.frag --runs 3 --format json")
        .json();
    assert_eq!(
        (
            tried["experiments"].as_array().unwrap().len(),
            tried["verdict"]["pixels_changed"].as_f64()
        ),
        (1, Some(0.25))
    );
    trace
        .run("compare --program 11 --replace-shader out/program-11.frag --runs 2")
        .prints("Up to 25.0% of a frame's pixels changed");
    assert_eq!(
        trace
            .attempt("compare --program 21 --replace-shader out/program-11.frag")
            .says("draws nothing")
            .code,
        Some(2)
    );
    fs::write(&path, "nonsense").unwrap();
    assert_eq!(
        trace
            .attempt(
                "compare --program 11 --replace-shader out/program-11.frag --runs 2 --fail-above 5%"
            )
            .code,
        Some(5)
    );
}

#[test]
fn a_target_that_the_next_frame_shows_is_not_unused() {
    let mut script = Script::glx().with_square();
    script.program(
        21,
        VERTEX,
        "uniform sampler2D image; void main() { gl_FragColor = texture2D(image, vec2(0.5)); }",
    );
    [3, 4]
        .into_iter()
        .for_each(|target| script.target(target, 64));
    for frame in 0..6 {
        let [drawn, shown] = [3 + frame % 2, 4 - frame % 2];
        let draw = square(0, 64);
        script.add(format!(
            "glBindTexture(GL_TEXTURE_2D, {shown}) glBindFramebuffer(GL_FRAMEBUFFER, {drawn}) \
             glUseProgram(11) {draw}"
        ));
        script.add(format!("{WINDOW} glUseProgram(21) {draw}"));
        script.swap();
    }
    let text = script
        .save()
        .run("explain --time-limit 0 --format csv")
        .text;
    assert!(
        text.contains("half-resolution") && !text.contains("unused-passes"),
        "{text}"
    );
}

#[test]
fn a_pointer_is_redundant_only_into_the_same_buffer() {
    let point = |buffer| {
        format!(
            "glBindBuffer(GL_ARRAY_BUFFER, {buffer}) glVertexAttribPointer(5, 2, GL_FLOAT, \
             GL_FALSE, 0, NULL)"
        )
    };
    let calls = |second| {
        tried(
            "redundant-state",
            "",
            &format!("{} {} {}", point(8), point(second), square(0, 9)),
        )
    };
    assert_eq!([calls(8), calls(9)], [Some((2, 0.0)), None]);
}

#[test]
fn timed_runs_overlap_unless_what_the_window_had_could_change_their_work() {
    for (setting, overlaps) in [("", true), ("glEnable(GL_DEPTH_TEST)", false)] {
        let mut script = Script::glx().with_square();
        script.add(format!("glUseProgram(11)  {setting}"));
        for _ in 0..4 {
            script.rectangle(10, 10);
            script.rectangle(0, 0);
            script.swap();
        }
        let text = script.save().run("explain --time-limit 0.2").text;
        assert!(text.contains("It takes"), "{text}");
        assert_eq!(!text.contains("could not overlap"), overlaps, "{text}");
    }
}
