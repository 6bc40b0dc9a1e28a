//! Each rule of the checklist, on a trace that has its fault and on one that differs only in that.

use crate::script::{Script, TEXTURED, VERTEX};

fn rules(setup: &str, frame: &str) -> Vec<String> {
    let mut script = Script::glx().with_square();
    script.program(11, VERTEX, TEXTURED);
    script.target(3, 16);
    script.add(format!("glBindFramebuffer(GL_FRAMEBUFFER, 0)  glBindTexture(GL_TEXTURE_2D, 9)  glUniform4f(40, 0.0, 0.0, 20.0, 20.0)  {setup}"));
    for _ in 0..4 {
        script.add(frame);
        script.swap();
    }
    let summary = script.save().clean("summary --format json").json();
    summary["checklist"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| finding["rule"].as_str().unwrap().to_owned())
        .collect()
}

const DRAW: &str = "glDrawArrays(GL_TRIANGLE_STRIP, 0, 4)";
const READ: &str = "glReadPixels(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, NULL)";
const CHANGE: &str = "glBufferSubData(GL_ARRAY_BUFFER, 0, 4, zeros[4])";
const WINDOW: &str = "glBindFramebuffer(GL_FRAMEBUFFER, 0)";
const TARGET: &str = "glBindFramebuffer(GL_FRAMEBUFFER, 3)";

fn image(side: u32) -> String {
    format!(
        "glTexImage2D(GL_TEXTURE_2D, 0, GL_R8, {side}, {side}, 0, GL_RED, GL_UNSIGNED_BYTE, zeros[{}])",
        side * side
    )
}

macro_rules! rule {
    ($test:ident, $rule:literal: [$setup:expr, $frame:expr], not [$sound_setup:expr, $sound_frame:expr]) => {
        #[test]
        fn $test() {
            let (faulty, sound) = (rules(&$setup, &$frame), rules(&$sound_setup, &$sound_frame));
            assert!(faulty.iter().any(|rule| rule == $rule), "{faulty:?}");
            assert!(sound.iter().all(|rule| rule != $rule), "{sound:?}");
        }
    };
}

rule!(read_backs, "stall": ["", format!("{DRAW} {READ}")],
    not ["glBindBuffer(GL_PIXEL_PACK_BUFFER, 8)  glBufferData(GL_PIXEL_PACK_BUFFER, 4, NULL, GL_STREAM_READ)", format!("{DRAW} {READ}")]);
rule!(finishes, "stall": ["", format!("{DRAW} glFinish()")], not ["", format!("{DRAW} glFlush()")]);
rule!(late_compiles, "late-compile": ["", format!("glCompileShader(12) {DRAW}")], not ["glCompileShader(12)", DRAW]);
rule!(late_uploads, "late-upload": ["", format!("{} {DRAW}", image(4))], not [image(4), DRAW]);
rule!(changes_after_use, "changed-after-use": ["", format!("{DRAW} {CHANGE}")], not ["", format!("{CHANGE} {DRAW}")]);
rule!(texture_changes_after_use, "changed-after-use": [image(4), format!("{DRAW} {}", image(4))], not [image(4), format!("{} {DRAW}", image(4))]);
rule!(client_arrays, "client-arrays": ["glBindBuffer(GL_ARRAY_BUFFER, 0)  glVertexAttribPointer(0, 2, GL_FLOAT, 0, 0, zeros[32])", DRAW], not ["", DRAW]);
rule!(immediate_mode, "immediate-mode": ["", "glBegin(GL_POINTS)  glVertex2i(0, 0)  glEnd()"], not ["", DRAW]);
rule!(redundant_state, "redundant-state": ["", format!("glEnable(GL_BLEND)  glEnable(GL_BLEND) {DRAW}")],
    not ["", format!("glEnable(GL_BLEND) {DRAW} glDisable(GL_BLEND)")]);
rule!(tiny_draws, "tiny-draws": ["glUniform4f(40, 0.0, 0.0, 2.0, 2.0)", DRAW.repeat(100)], not ["", DRAW.repeat(100)]);
rule!(overdraw, "overdraw": ["", DRAW.repeat(45)], not ["", DRAW.repeat(35)]);
rule!(empty_draws, "empty-draws": ["glUniform4f(40, 99.0, 0.0, 2.0, 2.0)", DRAW],
    not ["glUniform4f(40, 99.0, 0.0, 2.0, 2.0)", format!("glBeginQuery(GL_SAMPLES_PASSED, 1) {DRAW} glEndQuery(GL_SAMPLES_PASSED)")]);
rule!(uncleared_depth, "depth-not-cleared": ["glEnable(GL_DEPTH_TEST)", format!("glClear(GL_COLOR_BUFFER_BIT) {DRAW}")],
    not ["glEnable(GL_DEPTH_TEST)", format!("glClear(GL_DEPTH_BUFFER_BIT) {DRAW}")]);
rule!(missing_mipmaps, "no-mipmaps": [format!("{} glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR)", image(256)), DRAW],
    not [format!("{} glGenerateMipmap(GL_TEXTURE_2D)", image(256)), DRAW]);
rule!(uncompressed_textures, "uncompressed": [image(1024), DRAW],
    not ["glCompressedTexImage2D(GL_TEXTURE_2D, 0, GL_COMPRESSED_RED_RGTC1, 1024, 1024, 0, 524288, zeros[524288])", DRAW]);
rule!(revisited_targets, "target-revisited": ["", format!("{WINDOW} {DRAW} {TARGET} {DRAW} {WINDOW} {DRAW}")],
    not ["", format!("{TARGET} {DRAW} {WINDOW} {DRAW} {DRAW}")]);
