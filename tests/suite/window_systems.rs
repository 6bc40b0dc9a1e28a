//! Contexts, threads and windows, on each window system.

use crate::script::{SIDE, Script};

fn started(calls: &str) -> Script {
    let mut script = Script::default();
    script.add(calls);
    script
}

#[test]
fn wgl_and_cgl_traces_replay() {
    for (start, swap) in [
        (
            "wglCreateContext(*7) = *0x50  wglMakeCurrent(*7, *0x50) = 1",
            "wglSwapLayerBuffers(*7, 1) = 1",
        ),
        (
            "CGLChoosePixelFormat([5, 8, 32, 0], [*2], [1]) = 0  \
             CGLCreateContext(*2, NULL, [*0x50]) = 0  CGLSetCurrentContext(*0x50) = 0",
            "CGLFlushDrawable(*0x50) = 0",
        ),
    ] {
        let mut script = started(start);
        // Old traces do not flag these as fake.
        script.add("glViewport(0, 0, 64, 64)  glScissor(0, 0, 64, 64)");
        let mut script = script.with_square();
        let draw = script.rectangle(50, 60);
        script.add([swap; 2].join(" "));
        let output = script.save().clean("profile");
        assert_eq!((output.pixels(draw), output.frames()), (3000, 2));
    }
}

#[test]
fn lists_are_shared_after_both_contexts_were_made() {
    for early in ["", "wglMakeCurrent(*7, *0x51) = 1  glFlush()"] {
        let mut script = started(&format!(
            "wglCreateContext(*7) = *0x50  wglCreateContext(*7) = *0x51 {early} \
             wglMakeCurrent(*7, *0x50) = 1"
        ));
        script.window_size(SIDE, SIDE);
        let draw = script.add(
            "glNewList(1, GL_COMPILE)  glRectf(0.0, 0.0, 1.0, 1.0)  glEndList()  \
             wglShareLists(*0x50, *0x51) = 1
             wglMakeCurrent(*7, *0x51) = 1  glCallList(1)",
        );
        assert_eq!(script.save().clean("profile").pixels(draw), 1024);
    }
}

#[test]
fn the_same_names_are_different_objects_in_unshared_contexts() {
    let mut script = Script::glx().with_square();
    script.add(
        "glXCreateNewContext(*1, *2, 0, NULL, 1) = *0x51  glXMakeCurrent(*1, 8, *0x51) = 1  \
         glGenBuffers(2, [1, 2])",
    );
    script.window_size(SIDE, SIDE);
    let mut script = script.with_square();
    script.add("glBufferSubData(GL_ARRAY_BUFFER, 0, 32, f32[0, 0, 2, 0, 0, 2, 2, 2])");
    let second = script.rectangle(5, 5);
    // The handle is then used again, for a context that has nothing.
    script.add(
        "glXDestroyContext(*1, *0x51)  glXMakeCurrent(*1, 7, *0x50) = 1  \
        glXCreateNewContext(*1, *2, 0, NULL, 1) = *0x51",
    );
    let first = script.rectangle(5, 5);
    let output = script.save().clean("profile");
    assert_eq!((output.pixels(first), output.pixels(second)), (25, 100));
}

#[test]
fn another_threads_calls_wait_for_the_end_of_a_primitive() {
    let mut script = Script::glx();
    script.add(
        "glXCreateNewContext(*1, *2, 0, NULL, 1) = *0x51  \
        @1 glXMakeCurrent(*1, 8, *0x51) = 1  fake @1 glViewport(0, 0, 40, 40)",
    );
    let first = script.add("glBegin(GL_QUADS)");
    let second = script.add("glVertex2i(0, 0)  glVertex2i(1, 0)  @1 glBegin(GL_QUADS)");
    script.add(
        "@1 glVertex2i(0, 0)  glVertex2i(1, 1)  @1 glVertex2i(1, 0)  glVertex2i(0, 1)  glEnd()
         @1 glVertex2i(1, 1)  glFlush()  @1 glVertex2i(0, 1)  @1 glEnd()",
    );
    let output = script.save().clean("profile");
    assert_eq!((output.pixels(first), output.pixels(second)), (1024, 400));
}

#[test]
fn a_window_gets_its_size_from_what_is_drawn_to_it() {
    const START: &str =
        "glXCreateNewContext(*1, *2, 0, NULL, 1) = *0x50  glXMakeCurrent(*1, 7, *0x50) = 1";
    const SMALL: &str = "fake glViewport(0, 0, 50, 40)";
    const DRAW: &str = "glRectf(-1.0, -1.0, 1.0, 1.0)";
    const TARGET: &str = "glBindFramebuffer(GL_FRAMEBUFFER, 3)";
    const WINDOW: &str = "glBindFramebuffer(GL_FRAMEBUFFER, 0)";
    for (calls, options, size) in [
        (
            format!("{SMALL} glViewport(0, 0, 80, 45) {DRAW} glViewport(0, 0, 9, 9)"),
            "",
            (80, 45),
        ),
        (
            format!(
                "{SMALL} glViewport(0, 0, 500, 500) {TARGET} {DRAW} {WINDOW} glClear(0) \
                 glViewport(0, 0, 50, 40) {DRAW}"
            ),
            "",
            (50, 40),
        ),
        (
            format!("{SMALL} glViewport(0, 0, 90, 90) {TARGET} {DRAW} {WINDOW} {DRAW}"),
            "",
            (90, 90),
        ),
        (
            format!("{TARGET} glViewport(0, 0, 70, 60) {WINDOW} {DRAW}"),
            "",
            (70, 60),
        ),
        (
            format!("glViewportIndexedf(0, 0.0, 0.0, 75.0, 35.0) {DRAW}"),
            "",
            (75, 35),
        ),
        (
            format!(
                "glXQueryDrawable(*1, 7, 0x801d, [120]) glXQueryDrawable(*1, 7, 0x801e, [48]) \
                 {DRAW}"
            ),
            "",
            (120, 48),
        ),
        (DRAW.into(), "--size 100x20", (100, 20)),
    ] {
        let mut script = started(START);
        script.target(3, 16);
        script.add(format!("{WINDOW} {calls}"));
        script.swap();
        let image = script
            .save()
            .clean(&format!("replay -s - {options}"))
            .image();
        assert_eq!(
            (image.width, image.height, image.count([255; 3])),
            (size.0, size.1, size.0 * size.1),
            "{calls}"
        );
    }
    let mut script = started(START);
    script.add(DRAW);
    script.save().run("profile").says("--size");
}

#[test]
fn a_multisampled_window_is_replayed_as_recorded() {
    let asked = "glXChooseFBConfig(*1, 0, [100000, 1, 100001, 4, 0], [1]) = [*2]";
    let told = "glXGetFBConfigAttrib(*1, *2, 100001, [4]) = 0";
    for config in [asked, told] {
        let mut script = started(config);
        script.calls.extend(Script::glx().with_square().calls);
        script.add(
            "glDrawBuffer(GL_BACK)  glReadBuffer(GL_BACK)  \
            glBindFramebuffer(GL_FRAMEBUFFER, 0)  glClear(GL_COLOR_BUFFER_BIT)",
        );
        let draw = script
            .add("glUniform4f(40, 0.0, 0.0, 10.5, 10.0)  glDrawArrays(GL_TRIANGLE_STRIP, 0, 4)");
        script.add("glReadPixels(0, 0, 4, 4, GL_RGBA, GL_UNSIGNED_BYTE, *0x9000)");
        let swap = script.swap();
        let trace = script.save();
        let recorded = trace.clean("profile");
        let plain = trace.clean("profile --samples 1");
        assert_eq!((recorded.pixels(draw), plain.pixels(draw)), (4 * 105, 100));
        assert!(recorded.prints(" _ 0 resolve\n").value(swap, "gpu_dura") > Some(0));
        assert_eq!(plain.column(swap, "gpu_dura"), []);
        let passes = trace.clean("summary --by pass --format json").json();
        let window = passes["rows"]
            .as_array()
            .unwrap()
            .iter()
            .find(|row| row["name"] == "window")
            .unwrap();
        assert!(window["resolve_ns"].as_f64() > Some(0.0), "{window}");
        let half_covered = |line| {
            trace
                .clean(line)
                .image()
                .pixels
                .iter()
                .filter(|pixel| (100..156).contains(&pixel[1]))
                .count()
        };
        assert_eq!(half_covered("replay -s - --samples recorded"), 10);
        assert_eq!(
            half_covered("replay -s -"),
            if config == asked { 10 } else { 0 }
        );
    }
}

#[test]
fn an_srgb_surface_encodes_and_its_pixels_are_counted() {
    let mut script = Script::gles();
    script.calls[0].arguments[3] = [0x309d, 0x3089, 0x3038].into();
    let mut script = script.with_square();
    script.add("glClearColor(0.5, 0.0, 0.0, 1.0)  glClear(GL_COLOR_BUFFER_BIT)");
    let draw = script.rectangle(4, 4);
    let swap = script.swap();
    let trace = script.save();
    assert_eq!(trace.picture(swap).count([188, 0, 0]), 64 * 64 - 16);
    assert_eq!(trace.clean("profile").pixels(draw), 16);
}

#[test]
fn the_first_clear_is_encoded_once_the_program_asks() {
    let mut script = Script::default();
    script.add(
        "glXChooseFBConfig(*1, 0, [0x20b2, 1, 0], [1]) = [*2]  \
         glXCreateNewContext(*1, *2, 0x8014, NULL, 1) = *0x50
         glXMakeCurrent(*1, 7, *0x50) = 1  glViewport(0, 0, 64, 64)
         glEnable(GL_FRAMEBUFFER_SRGB)  glClearColor(0.5, 0.0, 0.0, 1.0)  \
         glClear(GL_COLOR_BUFFER_BIT)",
    );
    let swap = script.add("glXSwapBuffers(*1, 7)");
    assert_eq!(script.save().picture(swap).count([188, 0, 0]), 64 * 64);
}

#[test]
fn a_pbuffer_keeps_its_size_and_can_be_a_texture() {
    let mut script = Script::gles().with_square();
    let cleared = script.add(
        "eglCreatePbufferSurface(*1, *2, [0x3057, 8, 0x3056, 4, 0x3038]) = *8  \
         eglMakeCurrent(*1, *8, *8, *0x50) = 1
         glViewport(0, 0, 64, 64)  glClearColor(0.0, 1.0, 0.0, 1.0)  glClear(GL_COLOR_BUFFER_BIT)",
    );
    let attached = script.add(
        "eglMakeCurrent(*1, *7, *7, *0x50) = 1  glBindTexture(GL_TEXTURE_2D, 2)  \
         eglBindTexImage(*1, *8, 0x3084) = 1
         glBindFramebuffer(GL_FRAMEBUFFER, 2)  glFramebufferTexture2D(GL_FRAMEBUFFER, \
         GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, 2, 0)",
    );
    let trace = script.save();
    assert_eq!(
        [cleared, attached].map(|call| trace.picture(call).green()),
        [32, 32]
    );
}
