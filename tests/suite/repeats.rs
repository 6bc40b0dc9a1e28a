//! A repeated frame starts as the real one did, and a draw is charged with what it really uses.

use glprof::replay::{Observer, Options, replay};
use glprof::trace::{Call, Reader};

use crate::run::Trace;
use crate::script::{GREEN, Script, TEXTURED, VERTEX};

const DRAW: &str = "glDrawArrays(GL_TRIANGLE_STRIP, 0, 4)";
const TEXEL: &str =
    "glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 1, 1, 0, GL_RGBA, GL_UNSIGNED_BYTE, u8[0, 0, 0, 255])
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST)";

/// The last frame draws 8x8 green pixels with what `setup` has left, and then runs `spoil`.
fn assert_repeats_exactly(setup: &str, spoil: &str) {
    let mut script = Script::glx().with_square();
    script.program(21, VERTEX, TEXTURED);
    script.add(format!(
        "glBindTexture(GL_TEXTURE_2D, 9) {TEXEL} glUniform4f(40, 0.0, 0.0, 8.0, 8.0) {setup}"
    ));
    script.swap();
    let draw = script.add(format!("glClear(GL_COLOR_BUFFER_BIT) {DRAW}"));
    script.add(spoil);
    let swap = script.swap();
    let trace = script.save();
    assert_eq!(
        trace.clean("profile --loop=3").column(draw, "pixels"),
        [Some(64); 4],
        "{spoil}"
    );
    assert_eq!(trace.picture(swap).green(), 64, "{spoil}");
}

#[test]
fn settings_bindings_and_uniforms_are_restored() {
    for spoil in [
        "glUseProgram(11)",
        "glUniform4f(40, 0.0, 0.0, 2.0, 2.0)",
        "glEnable(GL_SCISSOR_TEST)  glScissor(0, 0, 1, 1)",
        "glColorMask(0, 0, 0, 0)",
        "glDisableVertexAttribArray(0)",
        "glLinkProgram(21)",
    ] {
        assert_repeats_exactly("", spoil);
    }
}

#[test]
fn data_and_mappings_are_restored() {
    let red = "1, 1, GL_RGBA, GL_UNSIGNED_BYTE, u8[255, 0, 0, 255])";
    assert_repeats_exactly("", "glBufferSubData(GL_ARRAY_BUFFER, 0, 32, zeros[32])");
    assert_repeats_exactly(
        "",
        "glBufferData(GL_ARRAY_BUFFER, 64, zeros[64], GL_STREAM_DRAW)",
    );
    assert_repeats_exactly(
        "",
        &format!("glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, {red}"),
    );
    assert_repeats_exactly("", "glMapBuffer(GL_ARRAY_BUFFER, GL_WRITE_ONLY) = *0x9000");
    assert_repeats_exactly("", "glDeleteBuffers(1, [5])  glDeleteTextures(1, [9])");
}

#[test]
fn a_window_that_is_drawn_over_is_restored() {
    let mut script = Script::glx().with_square();
    script.program(21, VERTEX, "void main() { gl_FragColor = vec4(0.2); }");
    script.add(
        "glEnable(GL_BLEND)  glBlendFunc(GL_ONE, GL_ONE)  glEnable(GL_DEPTH_TEST)  \
            glClear(GL_DEPTH_BUFFER_BIT)",
    );
    script.swap();
    let draw = script.rectangle(8, 8);
    script.swap();
    assert_eq!(
        script
            .save()
            .clean("profile --loop=2")
            .column(draw, "pixels"),
        [Some(64); 3]
    );
}

#[test]
fn a_repeat_that_differs_is_reported_and_gives_no_verdict() {
    // Nothing saves the window that is not current when the frame starts.
    let mut script = Script::glx().with_square();
    script.program(21, VERTEX, "void main() { gl_FragColor = vec4(0.2); }");
    script.add("glEnable(GL_BLEND)  glBlendFunc(GL_ONE, GL_ONE)");
    script.swap();
    script.add("glXMakeCurrent(*1, 8, *0x50) = 1");
    script.window_size(64, 64);
    let draw = script.rectangle(8, 8);
    script.add("glXSwapBuffers(*1, 8)");
    let trace = script.save();
    trace.run("profile --loop=2").says("another picture");
    let explained = trace.attempt(&format!("explain --call {draw} --runs 3"));
    assert_eq!(
        (
            explained.says("does not repeat exactly").code,
            explained.text.as_str()
        ),
        (Some(1), "")
    );
}

#[test]
fn a_draw_has_only_the_textures_that_it_samples_with_its_samplers_filter() {
    let explain = |fragment: &str| {
        let mut script = Script::glx().with_square();
        script.program(21, VERTEX, fragment);
        script.add(format!(
            "glBindTexture(GL_TEXTURE_2D, 8) {TEXEL} glActiveTexture(GL_TEXTURE2)  \
             glBindTexture(GL_TEXTURE_2D, 9) {TEXEL}
             glGenSamplers(1, [4])  glSamplerParameteri(4, GL_TEXTURE_MIN_FILTER, \
             GL_LINEAR_MIPMAP_LINEAR)  glBindSampler(2, 4)"
        ));
        if fragment == TEXTURED {
            script.add("glGetUniformLocation(21, `image`) = 41  glUniform1i(41, 2)");
        }
        let draw = script.rectangle(8, 8);
        script.swap();
        let state = script
            .save()
            .clean(&format!("explain --call {draw} --runs 3 --format json"))
            .json()["state"]
            .take();
        let rows = state
            .as_array()
            .unwrap()
            .iter()
            .map(|row| format!("{} {}", row["name"], row["value"]));
        rows.filter(|row| row.contains("texture"))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        explain(TEXTURED),
        [r#""texture unit 2" "1x1 RGBA, trilinear""#]
    );
    assert_eq!(explain(GREEN), [""; 0]);
}

#[derive(Default)]
struct Reached(Vec<u64>);

impl Observer for Reached {
    fn reached(&mut self, call: Call) -> bool {
        self.0.push(call.no());
        true
    }
}

#[test]
fn every_call_is_made_in_order_however_much_is_decoded_beforehand() {
    let trace = Trace::sample("harbour");
    let calls = |preload_bytes| {
        let reader = Reader::new(std::fs::File::open(&trace.path).unwrap()).unwrap();
        let options = Options {
            preload_bytes,
            ..Options::default()
        };
        let mut reached = Reached::default();
        replay(reader, &options, &mut reached).unwrap();
        reached.0
    };
    let streamed = calls(0);
    assert!(streamed.len() > 1000);
    assert!(calls(1) == streamed && calls(usize::MAX) == streamed);
}
