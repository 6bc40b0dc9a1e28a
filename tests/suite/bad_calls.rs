//! Calls that would crash a driver are skipped, and no failure is silent.

use std::env;

use glprof::replay::{Context, Error, Issue, Observer, Options, Outcome, Step, Warning, replay};
use glprof::trace::{OwnedValue, Reader};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::run::{Output, Trace};
use crate::script::{Script, VERTEX};

/// Each way of replaying. Mesa's own thread, where it is allowed one, reports errors late.
const MODES: [&str; 7] = [
    "profile",
    "profile --detail frame",
    "profile --detail pass --loop=1",
    "profile --detail call",
    "replay -b",
    "replay -s - -S */draw",
    "summary",
];

fn attempt(trace: &Trace, mode: &str, threaded: bool) -> Output {
    trace
        .command(mode)
        .env("mesa_glthread", threaded.to_string())
        .into()
}

#[test]
fn a_refused_call_lets_no_recorded_address_through() {
    const ELEMENTS: &str = "glDrawElements(GL_TRIANGLES, 3, GL_UNSIGNED_SHORT, *0x1000)";
    const POINTER: &str =
        "glVertexAttribPointer(0, 2, GL_FLOAT, 0, 0, *0x1000)  glDrawArrays(GL_TRIANGLES, 0, 3)";
    for calls in [
        format!("glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, 999) {ELEMENTS}"),
        format!("glBindBuffer(GL_ARRAY_BUFFER, 0)  glBindBuffer(GL_ARRAY_BUFFER, 999) {POINTER}"),
        "glBindBuffer(GL_PIXEL_UNPACK_BUFFER, 999)  \
         glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 4, 4, 0, GL_RGBA, GL_FLOAT, *0x1000)"
            .into(),
        format!(
            "glBindVertexArray(2)  glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, 5)  \
             glBindVertexArray(1)  glBindVertexArray(999) {ELEMENTS}"
        ),
    ] {
        let mut script = Script::default();
        script.add(
            "glXCreateContextAttribsARB(*1, *2, NULL, 1, [0x2091, 3, 0x2092, 3, 0]) = \
            *0x50  glXMakeCurrent(*1, 7, *0x50) = 1
 glViewport(0, 0, 64, 64)  glGenVertexArrays(2, [1, 2])  glBindVertexArray(1)",
        );
        let mut script = script.with_square();
        script.add(&calls);
        script.swap();
        let trace = script.save();
        for (mode, threaded) in MODES
            .into_iter()
            .flat_map(|mode| [(mode, false), (mode, true)])
        {
            assert_eq!(
                attempt(&trace, mode, threaded)
                    .says(
                        "an address in the recorded \
                process"
                    )
                    .code,
                Some(0),
                "{mode}: {calls}"
            );
        }
    }
}

#[test]
fn each_unsound_call_is_skipped_with_its_number_and_the_replay_goes_on() {
    const CLIENT: &str =
        "glBindBuffer(GL_ARRAY_BUFFER, 0)  glVertexAttribPointer(0, 2, GL_FLOAT, 0, 0, zeros[32])";
    const MAP: &str = "glMapBufferRange(GL_ARRAY_BUFFER, 0, 32, GL_MAP_WRITE_BIT) = *0x1000";
    for (calls, reason) in [
        (
            "glBufferData(GL_ARRAY_BUFFER, 4096, zeros[8], GL_STATIC_DRAW)",
            "it reads 4096 bytes, and the trace has 8",
        ),
        (
            "glUniformMatrix4fv(40, 2, 0, [1.0])",
            "it reads 32 elements",
        ),
        ("glDeleteTextures(99, [1])", "it reads 99 names"),
        ("glGenTextures(2000000000, [1])", "names"),
        ("glShaderSource(12, 3, [`a`], NULL)", "it reads 3 strings"),
        (
            "glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, 200, `short`)",
            "characters",
        ),
        (
            "glPixelStorei(GL_UNPACK_ROW_LENGTH, 100)  \
             glDrawPixels(2, 2, GL_RGBA, GL_UNSIGNED_BYTE, zeros[16])",
            "it reads 408 bytes",
        ),
        (
            "glTexImage3D(GL_TEXTURE_3D, 0, GL_RGBA, 4, 4, 4, 0, GL_RGBA, GL_FLOAT, *0x7f001000)",
            "an address in the recorded process",
        ),
        (
            "glCompressedTexImage2D(GL_TEXTURE_2D, 0, 0x83f0, 64, 64, 0, 2048, zeros[8])",
            "2048 bytes",
        ),
        (
            "glBitmap(64, 64, 0.0, 0.0, 0.0, 0.0, zeros[8])",
            "512 bytes",
        ),
        (
            "glReadPixels(0, 0, 100000, 100000, GL_RGBA, GL_FLOAT, *0x1000)",
            "past the limit",
        ),
        (
            "glMap1f(GL_MAP1_VERTEX_3, 0.0, 1.0, 3, 8, [0.0])",
            "24 elements",
        ),
        ("glCallLists(9, GL_INT, zeros[4])", "36 elements"),
        (
            "glDrawElements(GL_TRIANGLES, 3, GL_UNSIGNED_INT, *0x7f001000)",
            "an address in the recorded process",
        ),
        (
            "glMultiDrawElements(GL_POINTS, [1, 9], GL_UNSIGNED_BYTE, [u8[0], u8[0]], 2)",
            "9 bytes of indices",
        ),
        (
            "glDrawArraysIndirect(GL_POINTS, *0x7f001000)",
            "an address in the recorded process",
        ),
        (
            &format!("{CLIENT} glDrawArrays(GL_POINTS, 2, 3)"),
            "it reads 5 elements of a client array, and the trace has 4",
        ),
        (
            &format!("{CLIENT} glDrawElements(GL_POINTS, 1, GL_UNSIGNED_BYTE, u8[200])"),
            "201 elements",
        ),
        (
            &format!(
                "{CLIENT} glDrawElementsBaseVertex(GL_POINTS, 1, GL_UNSIGNED_BYTE, u8[0], -5)"
            ),
            "vertex -5",
        ),
        (
            &format!(
                "{CLIENT} glVertexAttribDivisor(0, 1) glDrawArraysInstanced(GL_POINTS, 0, 1, 50)"
            ),
            "50 elements",
        ),
        (
            &format!(
                "{CLIENT} glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, 5) glDrawElements(GL_POINTS, 8, \
                 GL_UNSIGNED_INT, NULL)"
            ),
            "1065353217 elements",
        ),
        (
            &format!("{MAP} memcpy(*0x1010, zeros[32], 32)"),
            "at offset 16 of a mapping of 32",
        ),
        (
            &format!("{MAP} glUnmapBuffer(GL_ARRAY_BUFFER) memcpy(*0x1000, zeros[4], 4)"),
            "no buffer is mapped",
        ),
        (
            &format!("{MAP} glDeleteBuffers(1, [5]) memcpy(*0x1000, zeros[4], 4)"),
            "no buffer is mapped",
        ),
        (
            "glBegin(GL_POINTS)  glVertexPointer(2, GL_FLOAT, 0, f32[0, 0])",
            "it comes between glBegin and glEnd",
        ),
        ("glVertexPointer(2, 7, 0, NULL)", "its type is invalid"),
        (
            "glSelectBuffer(8, *0x9000)  glRenderMode(GL_SELECT)  \
             glDrawArrays(GL_POINTS, 0, 900000)",
            "900000 elements of a buffer",
        ),
        (
            "glArrayElement(4)",
            "it reads 5 elements of a buffer, and the trace has 4",
        ),
        (
            "glNewList(1, GL_COMPILE)  glDrawArrays(GL_POINTS, 0, 900000)",
            "900000 elements of a buffer",
        ),
        (
            "glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 0x34560000, 16, 0, GL_RGBA, \
             GL_UNSIGNED_BYTE, NULL)",
            "past the limit",
        ),
        ("glWaitSync(*0x7f001000, 0, 0)", "never made"),
        ("glClear(1, 2)", "it takes 1 arguments"),
        (
            "glStencilFillPathNV(1, 0, 0)",
            "GL_NV_path_rendering is not supported",
        ),
        ("glTeleport()", "does not know"),
    ] {
        let mut script = Script::glx().with_square();
        let sound = script.rectangle(8, 8);
        script.swap();
        let bad = script.add(calls);
        script.swap();
        let trace = script.save();
        for (mode, threaded) in [(MODES[1], true), (MODES[2], false)] {
            assert_eq!(
                attempt(&trace, mode, threaded).says(reason).code,
                Some(0),
                "{mode}: {calls}"
            );
        }
        let output = trace.run("profile");
        output
            .says(&format!("{bad}: warning: "))
            .says(reason)
            .says("may differ from the recording");
        assert_eq!(
            (
                output.pixels(sound),
                output.frames(),
                output.column(bad, "no").len()
            ),
            (64, 2, 0),
            "{calls}"
        );
    }
}

#[test]
fn failures_in_the_driver_are_named_and_summed_up() {
    let mut script = Script::glx().with_square();
    let error = script.add("glEnable(1)");
    script.add("glEnable(1)".repeat(99));
    let incomplete = script.add(
        "glGenFramebuffers(1, [3])  glBindFramebuffer(GL_FRAMEBUFFER, 3)  \
            glClear(GL_COLOR_BUFFER_BIT)",
    );
    let compile = script.calls.len() + 7;
    script.program(21, VERTEX, "void main() { nonsense; }");
    let output = script.save().run("profile");
    output.says(&format!("{error}: warning: glEnable: GL_INVALID_ENUM"));
    output.says(&format!(
        "{incomplete}: warning: glClear: GL_INVALID_FRAMEBUFFER_OPERATION"
    ));
    output
        .says(&format!(
            "{compile}: warning: glCompileShader: it failed to compile"
        ))
        .says("nonsense");
    output.says("failed shaders and links: 2; incomplete framebuffers: 1; GL errors: 101");
    assert_eq!(output.messages.matches("glEnable:").count(), 1);
}

#[test]
fn a_trace_with_nothing_to_replay_is_refused_with_the_cause() {
    for (calls, cause) in [
        ("Direct3DCreate9(32) = *1", "Direct3D"),
        (
            "glClear(0)  glFlush()",
            "none of the trace's 2 GL calls has a context",
        ),
        ("glXQueryVersion(*1, [1], [4]) = 1", "no GL calls"),
    ] {
        let mut script = Script::default();
        script.add(calls);
        let output = script.save().attempt("profile");
        assert_eq!(
            (output.says(cause).code, output.text.as_str()),
            (Some(1), "")
        );
    }
    Trace::new(b"")
        .attempt("profile")
        .says("the trace is empty");
}

/// A trace that has most kinds of pointer, name and window-system call.
fn varied() -> Script {
    let mut script = Script::glx().with_square();
    script.target(3, 16);
    script.add(
        "glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 2, 2, GL_RGBA, GL_UNSIGNED_BYTE, zeros[16])  \
         glGenerateMipmap(GL_TEXTURE_2D)
         glPixelStorei(GL_UNPACK_ROW_LENGTH, 2)  glDrawPixels(2, 2, GL_RGB, GL_FLOAT, zeros[48])
         glGetTexImage(GL_TEXTURE_2D, 0, GL_RGBA, GL_UNSIGNED_BYTE, *0x9000)  \
         glBindFramebuffer(GL_FRAMEBUFFER, 0)
         glMapBufferRange(GL_ARRAY_BUFFER, 0, 32, GL_MAP_WRITE_BIT) = *0x1000  \
         memcpy(*0x1000, zeros[8], 8)
         glUnmapBuffer(GL_ARRAY_BUFFER)  glGenQueries(1, [2])  glBeginQuery(GL_SAMPLES_PASSED, 2)
         glUniform4fv(40, 1, [0.0, 0.0, 9.0, 9.0])  glDrawArrays(GL_TRIANGLE_STRIP, 0, 4)  \
         glEndQuery(GL_SAMPLES_PASSED)
         glGetQueryObjectuiv(2, GL_QUERY_RESULT, [81])  glBeginConditionalRender(2, GL_QUERY_WAIT)
         glBindBuffer(GL_ARRAY_BUFFER, 0)  glVertexAttribPointer(0, 2, GL_FLOAT, 0, 8, f32[0, 0, \
         1, 0, 0, 1, 1, 1])
         glPushClientAttrib(2)  glDrawElements(GL_TRIANGLES, 3, GL_UNSIGNED_SHORT, u16[0, 1, 2])  \
         glEndConditionalRender()
         glMultiDrawArrays(GL_POINTS, [0, 2], [2, 2], 2)  \
         glMultiDrawElements(GL_POINTS, [1, 1], GL_UNSIGNED_BYTE, [u8[0], u8[3]], 2)
         glDisableVertexAttribArray(0)  glUseProgram(0)  \
         glInterleavedArrays(GL_C3F_V3F, 0, zeros[72])  glDrawArrays(GL_TRIANGLES, 0, 3)
         glPopClientAttrib()  glNewList(1, GL_COMPILE)  glBegin(GL_POINTS)  \
         glVertex2fv([0.0, 0.0])  glArrayElement(1)  glEnd()
         glEndList()  glCallLists(1, GL_UNSIGNED_BYTE, u8[1])  \
         glLightfv(GL_LIGHT0, GL_POSITION, [0.0, 0.0, 1.0, 0.0])
         glSelectBuffer(8, *0x9000)  glRenderMode(GL_SELECT)  glRectf(0.0, 0.0, 1.0, 1.0)  \
         glRenderMode(GL_RENDER)
         glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0) = *0x77  \
         glClientWaitSync(*0x77, 1, 1000) = GL_ALREADY_SIGNALED
         glDeleteSync(*0x77)  glObjectLabel(GL_TEXTURE, 3, 4, `name`)  \
         glReadPixels(0, 0, 4, 4, GL_RGBA, GL_UNSIGNED_BYTE, *0x9000)
         glXSwapBuffers(*1, 7)  glXCreateNewContext(*1, *2, 0, *0x50, 1) = *0x51  \
         @1 glXMakeCurrent(*1, 8, *0x51) = 1
         @1 glViewport(0, 0, 40, 40)  @1 glClear(GL_COLOR_BUFFER_BIT)  glDeleteBuffers(1, [5])  \
         glDeleteFramebuffers(1, [3])
         glDrawArrays(GL_POINTS, 0, 2)  glXDestroyContext(*1, *0x51)  \
         @1 glXMakeCurrent(*1, 0, NULL) = 1  glXSwapBuffers(*1, 7)",
    );
    script
}

fn mutate(script: &mut Script, random: &mut TestRng) {
    const NUMBERS: [i64; 12] = [
        0,
        1,
        -1,
        2,
        3,
        7,
        64,
        1000,
        0x1401,
        0x8892,
        0x10_0000,
        -0x8000_0000,
    ];
    let mut pick = |count: usize| random.next_u32() as usize % count;
    let one = 2 + pick(script.calls.len() - 2);
    let other = 2 + pick(script.calls.len() - 2);
    let choice = pick(10);
    let count = script.calls[one].arguments.len();
    match choice {
        0 => drop(script.calls.remove(one)),
        1 => script.calls.swap(one, other),
        2 => script.calls.insert(other, script.calls[one].clone()),
        3 => script.calls[one].thread = pick(2) as u32,
        _ if count == 0 => {}
        _ => match (&mut script.calls[one].arguments[pick(count)], choice) {
            (OwnedValue::Blob(bytes) | OwnedValue::String(bytes), 4..=7) => {
                bytes.truncate(pick(bytes.len() + 1))
            }
            (OwnedValue::Array(elements), 4..=7) => elements.truncate(pick(elements.len() + 1)),
            (value, 4) => {
                *value = [
                    OwnedValue::Null,
                    OwnedValue::Pointer(0x7f12_3456_0000),
                    OwnedValue::Blob(vec![1; 3]),
                ][pick(3)]
                .clone()
            }
            (value, _) => *value = NUMBERS[pick(NUMBERS.len())].into(),
        },
    }
}

/// `MUTANTS=5000` makes a longer run of it.
#[test]
fn mutated_traces_never_crash() {
    let original = varied();
    original.save().clean("profile");
    let mut crashes = Vec::new();
    for seed in 0..env::var("MUTANTS").map_or(84, |count| count.parse::<u64>().unwrap()) {
        let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4));
        let mut script = original.clone();
        (0..6).for_each(|_| mutate(&mut script, &mut random));
        let output = attempt(
            &script.save(),
            MODES[seed as usize % MODES.len()],
            seed % 2 == 1,
        );
        if output.code.is_none_or(|code| code > 1)
            || ["crashed", "panicked"]
                .iter()
                .any(|word| output.messages.contains(word))
        {
            crashes.push(format!(
                "seed {seed}: {}",
                output.messages.lines().last().unwrap_or_default()
            ));
            std::fs::write(
                format!("{}/mutant-{seed}.trace", env!("CARGO_TARGET_TMPDIR")),
                script.bytes(),
            )
            .unwrap();
        }
    }
    assert!(crashes.is_empty(), "{}", crashes.join("\n"));
}

/// Leaves out every call to one function, and keeps the warnings.
#[derive(Default)]
struct Omitting(&'static str, Vec<Warning>);

impl Observer for Omitting {
    fn start(&mut self, step: &mut Step) -> Issue {
        if step.stem() == self.0 {
            Issue::Omit
        } else {
            Issue::Call
        }
    }

    fn warn(&mut self, warning: Warning) {
        self.1.push(warning);
    }
}

fn replay_here(script: &Script, observer: &mut impl Observer) -> Result<Outcome, Error> {
    replay(
        Reader::new(std::io::Cursor::new(script.bytes())).unwrap(),
        &Options::default(),
        observer,
    )
}

#[test]
fn an_observer_cannot_get_a_recorded_address_to_the_driver() {
    let mut script = Script::glx().with_square();
    script.add(
        "glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, 5)  \
        glDrawElements(GL_TRIANGLES, 3, GL_UNSIGNED_SHORT, *0x1000)",
    );
    let mut observer = Omitting("glBindBuffer", Vec::new());
    replay_here(&script, &mut observer).unwrap();
    assert!(
        observer
            .1
            .last()
            .unwrap()
            .text
            .contains("an address in the recorded process")
    );

    struct Nesting(Option<Result<Outcome, Error>>);
    impl Observer for Nesting {
        fn stop(&mut self, _: &Context) {
            self.0 = Some(replay_here(&Script::glx(), &mut Omitting::default()));
        }
    }
    let mut nesting = Nesting(None);
    replay_here(&Script::glx(), &mut nesting).unwrap();
    assert!(matches!(nesting.0, Some(Err(Error::Nested))));
}

#[test]
fn replays_on_two_threads_keep_their_errors_apart() {
    let count = |call: &'static str| {
        std::thread::spawn(move || {
            let mut script = Script::glx();
            let mut observer = Omitting::default();
            script.add(call.repeat(20_000));
            replay_here(&script, &mut observer).unwrap();
            observer.1.len()
        })
    };
    assert_eq!(
        [count("glEnable(1)"), count("glEnable(GL_BLEND)")].map(|thread| thread.join().unwrap()),
        [20_000, 0]
    );
}
