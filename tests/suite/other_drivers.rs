//! Recordings from drivers and window systems that are not like this one.

use glprof::trace::{OwnedValue, Writer};

use crate::run::{Output, Trace};
use crate::script::{GREEN, Script, VERTEX};

const DRAW: &str = "glDrawArrays(GL_TRIANGLE_STRIP, 0, 4)";

fn glx_after(calls: &str) -> Script {
    let mut script = Script::default();
    script.add(calls);
    script.calls.extend(Script::glx().with_square().calls);
    script
}

#[test]
fn every_kind_of_target_gets_the_samples_that_the_driver_has() {
    const ATTACH: &str = "glFramebufferTexture(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, 3, 0)";
    for storage in [
"glBindRenderbuffer(GL_RENDERBUFFER, 3)  glRenderbufferStorageMultisample(GL_RENDERBUFFER, 64, \
 GL_RGBA8, 64, 64)
 glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, 3)".to_owned(),
format!("glBindTexture(GL_TEXTURE_2D_MULTISAMPLE, 3)  \
    glTexImage2DMultisample(GL_TEXTURE_2D_MULTISAMPLE, 64, GL_RGBA8, 64, 64, 1) {ATTACH}"),
format!("glCreateTextures(GL_TEXTURE_2D_MULTISAMPLE_ARRAY, 1, [3])  \
    glTextureStorage3DMultisample(3, 64, GL_RGBA8, 64, 64, 1, 1) {ATTACH}"),
"glFramebufferParameteri(GL_FRAMEBUFFER, GL_FRAMEBUFFER_DEFAULT_WIDTH, 64)
 glFramebufferParameteri(GL_FRAMEBUFFER, GL_FRAMEBUFFER_DEFAULT_HEIGHT, 64)
 glFramebufferParameteri(GL_FRAMEBUFFER, GL_FRAMEBUFFER_DEFAULT_SAMPLES, 64)".to_owned(),
] {
let mut script = Script::glx().with_square();
script.add(format!("glBindFramebuffer(GL_FRAMEBUFFER, 3) {storage}"));
let draw = script.rectangle(8, 8);
let output = script.save().run("profile");
assert!(output.says("it had 64 samples, and this driver gives it").pixels(draw) >= 64, "{storage}");
assert!(!output.messages.contains("GL errors"), "{}", output.messages);
}
    let mut script = glx_after("glXGetFBConfigAttrib(*1, *2, 100001, [64]) = 0");
    script.rectangle(8, 8);
    script
        .save()
        .run("profile")
        .says("the window had 64 samples");
}

#[test]
fn a_range_at_any_offset_follows_its_buffer() {
    let vertex = "#version 150\nin vec2 at; layout(std140) uniform Block { vec4 box; };
 void main() { gl_Position = vec4((box.xy + at * box.zw) / 32.0 - 1.0, 0.0, 1.0); }";
    for bind in [
        "glBindBufferRange(GL_UNIFORM_BUFFER, 0, 8, 4, 16)",
        "glBindBuffersRange(GL_UNIFORM_BUFFER, 0, 1, [8], [4], [16])",
    ] {
        let mut script = Script::glx().with_square();
        script.program(21, vertex, GREEN);
        let first = script.add(format!(
            "glBindBuffer(GL_UNIFORM_BUFFER, 8)  \
            glBufferData(GL_UNIFORM_BUFFER, 20, f32[9, 0, 0, 3, 4], GL_STATIC_DRAW) {bind} \
            {DRAW}"
        ));
        let written = script.add(format!(
            "glBufferSubData(GL_UNIFORM_BUFFER, 12, 4, f32[5]) {DRAW}"
        ));
        let mapped = script.add(format!(
            "glMapBufferRange(GL_UNIFORM_BUFFER, 16, 4, \
            GL_MAP_WRITE_BIT) = *0x1000  memcpy(*0x1000, f32[6], 4)  \
            glUnmapBuffer(GL_UNIFORM_BUFFER) {DRAW}"
        ));
        let aligned = script.add(format!(
            "glBufferSubData(GL_UNIFORM_BUFFER, 0, 16, f32[0, 0, 7, \
            7])  glBindBufferBase(GL_UNIFORM_BUFFER, 0, 8) {DRAW}"
        ));
        let output = script.save().run("profile");
        assert_eq!(
            [first, written, mapped, aligned].map(|draw| output.pixels(draw)),
            [12, 20, 30, 49],
            "{bind}"
        );
    }
}

#[test]
fn what_a_shader_writes_to_an_unaligned_range_reaches_its_buffer() {
    let vertex =
        "#version 430\nin vec2 at; layout(std430, binding = 0) buffer Block { vec2 corner; };
 void main() { corner = vec2(2.0); gl_Position = vec4(0.0); }";
    let mut script = Script::glx().with_square();
    script.program(21, vertex, GREEN);
    // The last corner of the square is at offset 24.
    script.add(
        "glBindBufferRange(GL_SHADER_STORAGE_BUFFER, 0, 5, 24, 8)  glDrawArrays(GL_POINTS, 0, 1)  \
         glUseProgram(11)",
    );
    let draw = script.rectangle(10, 10);
    assert_eq!(script.save().run("profile").pixels(draw), 200);
}

#[test]
fn an_iosurface_texture_can_be_drawn_to() {
    let mut script = Script::default();
    script.add(
        "CGLCreateContext(*2, NULL, [*0x50]) = 0  CGLSetCurrentContext(*0x50) = 0  \
        glViewport(0, 0, 64, 64)",
    );
    let mut script = script.with_square();
    script.add(
        "glBindTexture(GL_TEXTURE_RECTANGLE, 3)
 CGLTexImageIOSurface2D(*0x50, GL_TEXTURE_RECTANGLE, GL_RGBA8, 10, 6, GL_BGRA, \
 GL_UNSIGNED_INT_8_8_8_8_REV, *9, 0) = 0
 glBindFramebuffer(GL_FRAMEBUFFER, 3)  glFramebufferTexture(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, \
 3, 0)",
    );
    let draw = script.rectangle(64, 64);
    assert_eq!(script.save().run("profile").pixels(draw), 60);
}

#[test]
fn the_draws_of_a_program_that_did_not_link_go_to_no_other() {
    for (status, pixels) in [(1, vec![]), (0, vec![Some(81)])] {
        let mut script = Script::glx().with_square();
        script.add(format!(
            "glUniform4f(40, 0.0, 0.0, 2.0, 2.0)  glCreateProgram() = 30  \
             glProgramBinary(30, 77, zeros[8], 8)
 glGetProgramiv(30, GL_LINK_STATUS, [{status}])  glUseProgram(30)"
        ));
        let orphan = script.rectangle(9, 9);
        let later = script.add(format!("glUseProgram(11) {DRAW}"));
        let output = script.save().run("profile");
        // Where it failed in the recording too, the program before it did draw.
        assert_eq!(output.column(orphan, "pixels"), pixels);
        assert_eq!(output.pixels(later), if status == 1 { 4 } else { 81 });
    }
}

#[test]
fn a_window_lacks_the_buffers_that_the_recording_was_told_it_lacks() {
    const MULTISAMPLED: &str = "glXGetFBConfigAttrib(*1, *2, 100001, [4]) = 0";
    for (attribute, test) in [
        (12, "glEnable(GL_DEPTH_TEST)  glDepthFunc(GL_NEVER)"),
        (
            13,
            "glEnable(GL_STENCIL_TEST)  glStencilFunc(GL_NEVER, 0, 1)",
        ),
        (11, "glEnable(GL_BLEND)  glBlendFunc(GL_DST_ALPHA, GL_ZERO)"),
    ] {
        for (bits, more, green) in [(0, "", 64), (0, MULTISAMPLED, 64), (8, "", 0)] {
            let mut script = glx_after(&format!(
                "glXGetFBConfigAttrib(*1, *2, {attribute}, [{bits}]) = 0 {more}"
            ));
            script.add(test);
            script.rectangle(8, 8);
            script.swap();
            assert_eq!(
                script
                    .save()
                    .clean("replay -s - --samples recorded")
                    .image()
                    .green(),
                green,
                "{test} {bits} {more}"
            );
        }
    }
}

#[test]
fn a_window_shrinks_between_frames_when_the_program_is_told_so() {
    let mut script = Script::gles().with_square();
    script.rectangle(64, 64);
    let swap = "eglSwapBuffers(*1, *7) = 1";
    let during = script.add(format!(
        "eglQuerySurface(*1, *7, 0x3057, [20]) = 1  \
            eglQuerySurface(*1, *7, 0x3056, [10]) = 1 {swap}"
    ));
    let after = script.add(format!("glViewport(0, 0, 20, 10) {DRAW} {swap}"));
    let trace = script.save();
    assert_eq!(
        [during, after].map(|call| trace.picture(call).green()),
        [64 * 64, 200]
    );
}

#[test]
fn window_system_calls_without_results_have_succeeded() {
    let mut script = Script::gles().with_square();
    script.calls[..3]
        .iter_mut()
        .for_each(|call| call.result = OwnedValue::Missing);
    let draw = script.rectangle(3, 3);
    let trace = script.save();
    assert_eq!(trace.clean("profile").pixels(draw), 9);
    trace.clean("summary").prints("OpenGL ES");
}

/// The calls after `slow` return before it does, up to the last one that is given.
fn overtaken(script: &Script, slow: u64, last_overtaking: u64) -> Trace {
    let mut writer = Writer::new(Vec::new(), 6, &[]).unwrap();
    for call in &script.calls {
        let arguments: Vec<_> = call
            .arguments
            .iter()
            .map(|value| ("value", value.clone()))
            .collect();
        let no = writer.enter(call.thread, &call.name, &arguments, call.fake);
        if no != slow {
            writer.leave(no, &[], &call.result).unwrap();
        }
        if no == last_overtaking {
            writer.leave(slow, &[], &OwnedValue::Missing).unwrap();
        }
    }
    Trace::new(&writer.finish().unwrap())
}

fn with_second_thread() -> Script {
    let mut script = Script::glx().with_square();
    script.add(
        "@1 glXCreateNewContext(*1, *2, 0, *0x50, 1) = *0x51  @1 glXMakeCurrent(*1, 8, *0x51) = 1",
    );
    script
}

#[test]
fn a_swap_that_another_thread_overtakes_has_its_snapshot() {
    let mut script = with_second_thread();
    script.rectangle(4, 4);
    let swap = script.swap();
    let flush = script.add("@1 glFlush()");
    assert_eq!(overtaken(&script, swap, flush).picture(swap).green(), 16);
}

#[test]
fn a_name_may_be_made_again_while_it_is_being_deleted() {
    for (make, delete, use_it) in [
        (
            "glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0) = *0x77",
            "glDeleteSync(*0x77)",
            "glWaitSync(*0x77, 0, -1)",
        ),
        (
            "glCreateBuffers(1, [9])",
            "glDeleteBuffers(1, [9])",
            "glNamedBufferData(9, 4, NULL, GL_STATIC_DRAW)",
        ),
        (
            "glCreateProgram() = 50",
            "glDeleteProgram(50)",
            "glAttachShader(50, 12)",
        ),
    ] {
        let mut script = with_second_thread();
        let deletion = script.add(format!("@1 {make} {delete}"));
        let remade = script.add(format!("@1 {make}"));
        script.add(use_it);
        script.rectangle(4, 4);
        overtaken(&script, deletion, remade).clean("profile");
    }
}

#[test]
fn the_driver_applies_its_workarounds_for_the_recorded_program() {
    let mut script = Script::glx().with_square();
    script.program(
        21,
        VERTEX,
        &format!("{GREEN}\n#extension GL_ARB_texture_rectangle : enable\n"),
    );
    script.rectangle(4, 4);
    let replay = |program: &str| {
        let bytes = script.bytes_of(program);
        let mut command = crate::run::glprof();
        Output::from(
            command
                .env("MESA_SHADER_CACHE_DISABLE", "true")
                .args(["replay", "-"])
                .write_stdin(bytes),
        )
        .messages
    };
    assert!(replay("/opt/other").contains("failed to compile"));
    for program in ["/opt/bin/heaven_x64", "C:\\Games\\heaven_x64"] {
        assert!(!replay(program).contains("warning"), "{program}");
    }
}
