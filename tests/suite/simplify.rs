//! `simplify` removes what has no effect, and nothing else.

use crate::script::Script;

/// The calls after `!` are the ones to go.
const CALLS: &str = "
    glEnable(GL_BLEND)
  ! glEnable(GL_BLEND)
  ! glGetError() = 0
  ! glGetIntegerv(GL_VIEWPORT, [0, 0, 64, 64])
    glDisable(GL_BLEND)
    glEnablei(GL_BLEND, 0)
    glDisable(GL_BLEND)
    glDepthFunc(GL_LESS)
    glCullFace(GL_BACK)
  ! glDepthFunc(GL_LESS)
  ! glUseProgram(11)
    glUniform4f(40, 0.0, 0.0, 9.0, 9.0)
    glDrawArrays(GL_TRIANGLE_STRIP, 0, 4)
  ! glUniform4f(40, 0.0, 0.0, 9.0, 9.0)
    glProgramUniform4f(11, 40, 0.0, 0.0, 1.0, 1.0)
    glUniform4f(40, 0.0, 0.0, 9.0, 9.0)
    glActiveTexture(GL_TEXTURE0)
    glBindTexture(GL_TEXTURE_2D, 1)
    glActiveTexture(GL_TEXTURE1)
    glBindTexture(GL_TEXTURE_2D, 1)
  ! glActiveTexture(GL_TEXTURE1)
  ! glBindTexture(GL_TEXTURE_2D, 1)
    glDeleteTextures(1, [1])
    glBindTexture(GL_TEXTURE_2D, 1)
    glPushAttrib(GL_DEPTH_BUFFER_BIT)
    glDepthMask(0)
    glPopAttrib()
    glDepthMask(0)
    glNewList(1, GL_COMPILE)
    glDepthMask(1)
    glDepthMask(1)
    glEndList()
    glDepthMask(1)
    glBlendFunc(GL_ONE, GL_ONE)
    glBlendFuncSeparate(GL_ONE, GL_ZERO, GL_ONE, GL_ZERO)
    glBlendFunc(GL_ONE, GL_ONE)
    glXSwapBuffers(*1, 7)
  ! glBlendFunc(GL_ONE, GL_ONE)
    glXMakeCurrent(*1, 7, *0x50) = 1
    glBlendFunc(GL_ONE, GL_ONE)";

#[test]
fn exactly_the_known_redundant_calls_are_removed() {
    let script = |keep: fn(&&str) -> bool| {
        let mut script = Script::glx().with_square();
        script.add(CALLS.lines().filter(keep).collect::<String>());
        script.save()
    };
    let trace = script(|_| true);
    let expected = script(|line| !line.contains('!'));
    trace
        .clean("simplify -o lean.trace")
        .prints("7 redundant state changes and 2 queries");
    let lean =
        crate::run::Trace::new(&std::fs::read(trace.folder.path().join("lean.trace")).unwrap());
    assert_eq!(lean.clean("dump -v").text, expected.clean("dump -v").text);
}

#[test]
fn a_file_whose_pictures_would_change_is_not_kept() {
    // Program 21 has failed to link, so the second box goes to program 11. No reading of the trace
    // can know.
    let mut script = Script::glx().with_square();
    script.add(
        "glCreateProgram() = 21  glUniform4f(40, 0.0, 0.0, 9.0, 9.0)
         glUseProgram(21)  glUniform4f(40, 0.0, 0.0, 30.0, 30.0)  glUseProgram(11)
         glUniform4f(40, 0.0, 0.0, 9.0, 9.0)  glDrawArrays(GL_TRIANGLE_STRIP, 0, 4)",
    );
    let trace = script.save();
    assert_eq!(
        trace
            .attempt("simplify -o lean.trace")
            .says("would change")
            .code,
        Some(1)
    );
    assert_eq!(std::fs::read_dir(trace.folder.path()).unwrap().count(), 1);
}

#[test]
fn a_file_with_no_picture_to_compare_is_not_kept() {
    let mut script = Script::glx();
    script.add("glEnable(GL_BLEND)  glEnable(GL_BLEND)");
    assert_eq!(
        script
            .save()
            .attempt("simplify -o lean.trace")
            .says("no picture to compare")
            .code,
        Some(1)
    );
}

#[test]
fn a_bind_that_undoes_direct_state_access_stays() {
    let mut script = Script::glx().with_square();
    script.add(
        "glGenVertexArrays(1, [2])  glBindVertexArray(2)  glCreateBuffers(2, [6, 7])
         glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, 6)  glVertexArrayElementBuffer(2, 7)  \
         glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, 6)",
    );
    script.swap();
    script
        .save()
        .clean("simplify -o lean.trace")
        .prints("0 redundant");
}
