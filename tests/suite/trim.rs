//! `trim` keeps what the chosen frames need, and skipping to them changes nothing.

use std::fs;

use crate::run::Trace;
use crate::script::{Script, TEXTURED, VERTEX};

/// Frame 2 draws a texture that frame 8 shows. Each frame also draws a bar as wide as its number.
fn story(clears: bool) -> (Trace, Vec<u64>) {
    let mut script = Script::glx().with_square();
    script.program(21, VERTEX, &TEXTURED.replace("1.0", "0.0"));
    script.target(3, 16);
    script.add(
        "glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST)  \
        glClear(GL_COLOR_BUFFER_BIT)",
    );
    let mut draws = Vec::new();
    for frame in 0..10 {
        script.add("glUseProgram(11)");
        if frame == 2 {
            script.add("glBindFramebuffer(GL_FRAMEBUFFER, 3)");
            script.rectangle(64, 64);
        }
        script.add("glBindFramebuffer(GL_FRAMEBUFFER, 0)");
        if clears {
            script.add("glClear(GL_COLOR_BUFFER_BIT)");
        }
        script.add(format!(
            "glUniform4f(40, 0.0, {}.0, {frame}.0, 1.0)",
            20 + frame
        ));
        script.add("glDrawArrays(GL_TRIANGLE_STRIP, 0, 4)".repeat(20));
        script.add(if frame == 8 {
            "glUseProgram(21)"
        } else {
            "glUseProgram(11)"
        });
        draws.push(script.rectangle(10, 10));
        script.swap();
    }
    (script.save(), draws)
}

fn trimmed(trace: &Trace, choice: &str) -> (Trace, serde_json::Value) {
    let account = trace
        .clean(&format!("trim {choice} -o cut.trace --format json"))
        .json()["trimmed"]
        .take();
    (
        Trace::new(&fs::read(trace.folder.path().join("cut.trace")).unwrap()),
        account,
    )
}

fn last_picture(trace: &Trace, account: &serde_json::Value) -> usize {
    trace
        .picture(account["calls"].as_u64().unwrap() - 1)
        .green()
}

#[test]
fn a_frame_keeps_the_draws_that_it_shows_and_no_others() {
    let (cut, account) = trimmed(&story(true).0, "--frames 8");
    assert_eq!(last_picture(&cut, &account), 100 + 8);
    let dump = cut.clean("dump").text;
    assert_eq!(
        (
            dump.matches("glDrawArrays").count(),
            dump.matches("glXSwapBuffers").count()
        ),
        (1 + 21, 2)
    );
}

#[test]
fn a_window_that_is_never_cleared_keeps_its_history() {
    let (cut, account) = trimmed(&story(false).0, "--frames 7-8");
    assert_eq!(last_picture(&cut, &account), 100 + (0..=8).sum::<usize>());
    assert_eq!(cut.clean("profile").frames(), 3);
}

#[test]
fn one_draw_is_cut_out_with_what_it_needs() {
    let (trace, draws) = story(true);
    let (cut, account) = trimmed(&trace, &format!("--call {}", draws[8]));
    let profile = cut.clean("profile");
    assert_eq!(
        (
            profile.pixels(account["call"].as_u64().unwrap()),
            profile.frames()
        ),
        (100, 1)
    );
    assert_eq!(last_picture(&cut, &account), 100 + 8);
}

#[test]
fn a_list_that_is_kept_for_its_colour_keeps_the_push_around_it() {
    let mut script = Script::glx();
    script.add(
        "glNewList(1, GL_COMPILE)  glTranslatef(9.0, 0.0, 0.0)  glColor3f(0.0, 1.0, 0.0)  \
         glEndList()
         glPushMatrix()  glCallList(1)  glPopMatrix()  glXSwapBuffers(*1, 7)
         glClear(GL_COLOR_BUFFER_BIT)  glRectf(0.0, 0.0, 1.0, 1.0)  glXSwapBuffers(*1, 7)",
    );
    let (cut, account) = trimmed(&script.save(), "--frames 1");
    assert_eq!(last_picture(&cut, &account), 32 * 32);
}

#[test]
fn a_cut_that_differs_only_in_a_targets_alpha_is_not_kept() {
    // Program 21 has failed to link, so the box that the last frame needs went to program 11.
    let mut script = Script::glx().with_square();
    script.target(3, 16);
    script.add(
        "glColorMask(0, 0, 0, 1)  glCreateProgram() = 21  glUseProgram(21)  \
         glUniform4f(40, 0.0, 0.0, 9.0, 9.0)
         glUseProgram(11)  glXSwapBuffers(*1, 7)  glClear(GL_COLOR_BUFFER_BIT)  \
         glDrawArrays(GL_TRIANGLE_STRIP, 0, 4)
         glBindFramebuffer(GL_FRAMEBUFFER, 0)  glXSwapBuffers(*1, 7)",
    );
    let trace = script.save();
    assert_eq!(
        trace
            .attempt("trim --frames 1 -o cut.trace")
            .says("would change")
            .code,
        Some(1)
    );
    assert_eq!(fs::read_dir(trace.folder.path()).unwrap().count(), 1);
}

#[test]
fn frames_that_do_not_exist_are_named() {
    assert_eq!(
        story(true)
            .0
            .attempt("trim --frames 40 -o cut.trace")
            .says("no frame 40")
            .code,
        Some(1)
    );
}

#[test]
fn skipping_to_a_late_frame_changes_no_picture_or_count() {
    for clears in [true, false] {
        let (trace, draws) = story(clears);
        let late = trace.clean("profile --frames 8 --format json").json();
        assert_eq!(trace.clean("profile --frames 8").pixels(draws[8]), 100);
        assert_eq!(late["frames"].as_array().unwrap().len(), 1);
        let shader = trace.folder.path().join("same.frag");
        fs::write(shader, TEXTURED).unwrap();
        trace.clean(&format!(
            "explain --call {} --runs 3 --replace-shader same.frag --pictures skipped-",
            draws[8]
        ));
        trace.clean(&format!("replay -s whole- -S {}", draws[8] + 1));
        let read = |name: String| fs::read(trace.folder.path().join(name)).unwrap();
        assert!(
            read("skipped-before.png".into()) == read(format!("whole-{:010}.png", draws[8] + 1))
        );
    }
}

#[test]
fn a_reports_picture_has_what_only_an_early_frame_has_drawn() {
    let mut script = Script::glx().with_square();
    script.add("glUseProgram(11)  glClear(GL_COLOR_BUFFER_BIT)");
    for frame in 0..40 {
        for _ in 0..8 {
            script.rectangle(0, 0);
        }
        let side = if frame == 1 { 64 } else { 0 };
        script.rectangle(side, side);
        script.swap();
    }
    let trace = script.save();
    trace.run("report --frames 30-39");
    let page = fs::read_to_string(trace.folder.path().join("report.html")).unwrap();
    assert!(page.contains(r#"{"flat":[0,255,0,255]}"#));
    assert!(!page.contains(r#"{"flat":[0,0,0,"#));
}
