//! Each rule of the checklist, on a trace that has its fault and on one that differs only in that.

use serde_json::json;

use crate::run::Trace;
use crate::script::{Script, TEXTURED, VERTEX};

fn rules(setup: &str, frame: &str) -> Vec<String> {
    let mut script = Script::glx().with_square();
    script.program(11, VERTEX, TEXTURED);
    script.target(3, 16);
    script.add(format!(
        "glBindFramebuffer(GL_FRAMEBUFFER, 0)  glBindTexture(GL_TEXTURE_2D, 9)  \
        glUniform4f(40, 0.0, 0.0, 20.0, 20.0)  {setup}"
    ));
    for _ in 0..4 {
        script.add(frame);
        script.swap();
    }
    let summary = with_times(&script, |_| 1000)
        .clean("summary --format json")
        .json();
    summary["checklist"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| finding["rule"].as_str().unwrap().to_owned())
        .collect()
}

/// A saved profile in which each call takes what `time` says of its function, and each frame their
/// sum.
fn with_times(script: &Script, time: fn(&str) -> u64) -> Trace {
    let mut profile = script.save().run("profile --format json").json();
    profile["about"]["status"]["problems"] = json!({});
    for frame in profile["frames"].as_array_mut().unwrap() {
        let mut total = 0;
        for record in frame["records"].as_array_mut().unwrap() {
            let time = time(record["function"].as_str().unwrap());
            record["extra"] = if record["operation"] == "compile" {
                json!({ "compile_ns": time, "counters": [] })
            } else {
                json!(null)
            };
            record["gpu_ns"] = time.into();
            record["cpu_ns"] = time.into();
            total += time;
        }
        frame["totals"]["gpu_ns"] = total.into();
        frame["totals"]["undisturbed_ns"] = json!([total]);
    }
    Trace::new(profile.to_string().as_bytes())
}

#[test]
fn a_finding_has_the_time_spent_and_when_unless_that_is_too_little() {
    let mut script = Script::glx().with_square();
    for frame in 0..12 {
        script.rectangle(8, 8);
        script.add(if frame == 9 {
            "glCompileShader(12)  glFinish()"
        } else {
            "glFinish()"
        });
        script.swap();
    }
    let costly = with_times(
        &script,
        |function| if function == "glFinish" { 2000 } else { 5000 },
    );
    costly
        .clean("summary")
        .prints("1 in 11 frames; 5.00 µs once, in frame 9")
        .prints("1 a frame; 2.00 µs in each frame");
    let cheap = with_times(&script, |function| {
        if function == "glDrawArrays" {
            1_000_000
        } else {
            5000
        }
    });
    assert_eq!(
        cheap.clean("summary --format json").json()["checklist"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|finding| finding["spent_ns"].is_number())
            .count(),
        0
    );
}

#[test]
fn no_finding_mistakes_failures_or_contexts_in_turn() {
    let failing = rules("glBindFramebuffer(GL_FRAMEBUFFER, 77)", DRAW);
    assert!(
        failing.contains(&"failed".into()) && !failing.contains(&"empty-draws".into()),
        "{failing:?}"
    );
    let second = "@1 glXCreateNewContext(*1, *2, 0, NULL, 1) = *0x51  \
        @1 glXMakeCurrent(*1, 8, *0x51) = 1  @1 glViewport(0, 0, 40, 40)";
    assert!(
        !rules(second, &format!("{DRAW} @1 glRecti(0, 0, 1, 1) ").repeat(2))
            .contains(&"target-revisited".into())
    );
}

const DRAW: &str = "glDrawArrays(GL_TRIANGLE_STRIP, 0, 4)";
const READ: &str = "glReadPixels(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, NULL)";
const CHANGE: &str = "glBufferSubData(GL_ARRAY_BUFFER, 0, 4, zeros[4])";
const WINDOW: &str = "glBindFramebuffer(GL_FRAMEBUFFER, 0)";
const TARGET: &str = "glBindFramebuffer(GL_FRAMEBUFFER, 3)";

fn image(side: u32) -> String {
    format!(
        "glTexImage2D(GL_TEXTURE_2D, 0, GL_R8, {side}, {side}, 0, GL_RED, GL_UNSIGNED_BYTE, \
         zeros[{}])",
        side * side
    )
}

macro_rules! rule {
    ($test:ident, $rule:literal: [$setup:expr, $frame:expr], not [$sound_setup:expr, $sound_frame:expr]) => {
        #[test]
        fn $test() {
            let faulty = rules(&$setup, &$frame);
            let sound = rules(&$sound_setup, &$sound_frame);
            assert!(faulty.iter().any(|rule| rule == $rule), "{faulty:?}");
            assert!(sound.iter().all(|rule| rule != $rule), "{sound:?}");
        }
    };
}

rule!(read_backs, "stall": ["", format!("{DRAW} {READ}")],
    not ["glBindBuffer(GL_PIXEL_PACK_BUFFER, 8)  glBufferData(GL_PIXEL_PACK_BUFFER, 4, NULL, \
        GL_STREAM_READ)", format!("{DRAW} {READ}")]);
rule!(finishes, "stall": ["", format!("{DRAW} glFinish()")], not ["", format!("{DRAW} glFlush()")]);
rule!(late_compiles, "late-compile": ["", format!("glCompileShader(12) \
    {DRAW}")], not ["glCompileShader(12)", DRAW]);
rule!(late_uploads, "late-upload": ["", format!("{} {DRAW}", image(4))], not [image(4), DRAW]);
rule!(changes_after_use, "changed-after-use": ["", format!("{DRAW} \
    {CHANGE}")], not ["", format!("{CHANGE} {DRAW}")]);
rule!(texture_changes_after_use, "changed-after-use": [image(4), format!("{DRAW} \
    {}", image(4))], not [image(4), format!("{} {DRAW}", image(4))]);
rule!(client_arrays, "client-arrays": ["glBindBuffer(GL_ARRAY_BUFFER, 0)  \
    glVertexAttribPointer(0, 2, GL_FLOAT, 0, 0, zeros[32])", DRAW], not ["", DRAW]);
rule!(immediate_mode, "immediate-mode": ["", "glBegin(GL_POINTS)  glVertex2i(0, 0)  \
    glEnd()"], not ["", DRAW]);
rule!(redundant_state, "redundant-state": ["", format!("glEnable(GL_BLEND)  \
    glEnable(GL_BLEND) {DRAW}")],
    not ["", format!("glEnable(GL_BLEND) {DRAW} glDisable(GL_BLEND)")]);
rule!(tiny_draws, "tiny-draws": ["glUniform4f(40, 0.0, 0.0, 2.0, \
    2.0)", DRAW.repeat(100)], not ["", DRAW.repeat(100)]);
rule!(overdraw, "overdraw": ["", DRAW.repeat(45)], not ["", DRAW.repeat(35)]);
rule!(empty_draws, "empty-draws": ["glUniform4f(40, 99.0, 0.0, 2.0, 2.0)", DRAW],
    not ["glUniform4f(40, 99.0, 0.0, 2.0, 2.0)", format!("glBeginQuery(GL_SAMPLES_PASSED, 1) \
        {DRAW} glEndQuery(GL_SAMPLES_PASSED)")]);
rule!(uncleared_depth, "depth-not-cleared": ["glEnable(GL_DEPTH_TEST)", format!("glClear(GL_COLOR_BUFFER_BIT) {DRAW}")],
    not ["glEnable(GL_DEPTH_TEST)", format!("glClear(GL_DEPTH_BUFFER_BIT) {DRAW}")]);
rule!(missing_mipmaps, "no-mipmaps": [format!("{} glTexParameteri(GL_TEXTURE_2D, \
    GL_TEXTURE_MIN_FILTER, GL_LINEAR)", image(256)), DRAW],
    not [format!("{} glGenerateMipmap(GL_TEXTURE_2D)", image(256)), DRAW]);
rule!(uncompressed_textures, "uncompressed": [image(1024), DRAW],
    not ["glCompressedTexImage2D(GL_TEXTURE_2D, 0, GL_COMPRESSED_RED_RGTC1, 1024, 1024, 0, \
        524288, zeros[524288])", DRAW]);
rule!(revisited_targets, "target-revisited": ["", format!("{WINDOW} {DRAW} {TARGET} {DRAW} \
    {WINDOW} {DRAW}")],
    not ["", format!("{TARGET} {DRAW} {WINDOW} {DRAW} {DRAW}")]);
