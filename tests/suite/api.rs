//! The breadth of GL: every command is accounted for, and the unusual ones draw what they should.

use glprof::gl::CommandId;
use glprof::replay::Support;

use crate::script::{GREEN, Script, VERTEX};

#[test]
fn every_command_is_understood_or_listed_and_the_manual_has_the_counts() {
    let mut replayed = 0;
    let mut needless = 0;
    let mut unsupported = 0;
    let mut unknown = Vec::new();
    for id in CommandId::all() {
        match Support::of(id) {
            Support::Replayed => replayed += 1,
            Support::Needless => needless += 1,
            Support::Unsupported(_) => {
                unsupported += 1;
                assert!(
                    !id.providers().any(|provider| provider.contains("VERSION")),
                    "{} is core",
                    id.name()
                );
            }
            Support::Unknown(parameter) => unknown.push(format!("{}.{parameter}", id.name())),
        }
    }
    assert_eq!(unknown, [""; 0]);
    let manual = include_str!("../../docs/replay.md");
    for (row, count) in [
        ("Replayed", replayed),
        ("Left out, since they only ask", needless),
        ("Not supported", unsupported),
    ] {
        assert!(
            manual.contains(&format!("| {row} | {count} |")),
            "docs/replay.md should have: | {row} | {count} |"
        );
    }
    for extension in Support::families().flat_map(|(_, extensions)| extensions.split(' ')) {
        assert!(
            manual.contains(extension),
            "docs/replay.md should list {extension}"
        );
    }
}

/// Ends the script, and checks its last draw's pixels and the picture.
#[track_caller]
fn draws_green(mut script: Script, draw: u64, pixels: u64) {
    let swap = script.swap();
    let trace = script.save();
    assert_eq!(trace.clean("profile").pixels(draw), pixels);
    assert_eq!(trace.picture(swap).green() as u64, pixels);
}

const SAMPLED: &str = "#version 420\nlayout(binding = 2) uniform sampler2D image; out vec4 color;
    void main() { color = texelFetch(image, ivec2(0), 0); }";

#[test]
fn multi_bind_and_vertex_attribute_bindings() {
    let mut script = Script::glx();
    script.program(11, VERTEX, SAMPLED);
    script.add(
        "glCreateTextures(GL_TEXTURE_2D, 2, [900, 70000])  \
         glTextureStorage2D(70000, 1, GL_RGBA8, 1, 1)
         glTextureSubImage2D(70000, 0, 0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, u8[0, 255, 0, 255])
         glBindTextures(0, 4, NULL)  glBindTextures(1, 2, [900, 70000])
         glCreateBuffers(1, [33])  glNamedBufferStorage(33, 40, f32[9, 9, 0, 0, 1, 0, 0, 1, 1, \
         1], 0)
         glCreateVertexArrays(1, [8])  glVertexArrayAttribFormat(8, 0, 2, GL_FLOAT, 0, 0)
         glVertexArrayAttribBinding(8, 0, 3)  glEnableVertexArrayAttrib(8, 0)  glBindVertexArray(8)
         glBindVertexBuffers(3, 1, [33], [8], [8])",
    );
    let draw = script.rectangle(10, 7);
    draws_green(script, draw, 70);
}

#[test]
fn compressed_textures_and_copies_between_named_images() {
    let mut script = Script::glx().with_square();
    script.program(21, VERTEX, SAMPLED);
    script.add(
        "glActiveTexture(GL_TEXTURE2)  glBindTexture(GL_TEXTURE_2D, 77)
         glCompressedTexImage2D(GL_TEXTURE_2D, 0, GL_COMPRESSED_RGB_S3TC_DXT1_EXT, 4, 4, 0, 8, \
         u16[0x07e0, 0, 0, 0])
         glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAX_LEVEL, 0)
         glBindTexture(GL_TEXTURE_2D, 1)  glTexStorage2D(GL_TEXTURE_2D, 1, \
         GL_COMPRESSED_RGB_S3TC_DXT1_EXT, 4, 4)
         glCopyImageSubData(77, GL_TEXTURE_2D, 0, 0, 0, 0, 1, GL_TEXTURE_2D, 0, 0, 0, 0, 4, 4, 1)",
    );
    let draw = script.rectangle(5, 5);
    draws_green(script, draw, 25);
}

#[test]
fn evaluators() {
    let mut script = Script::glx();
    let draw = script.add(
        "glColor3f(0.0, 1.0, 0.0)  glEnable(GL_MAP2_VERTEX_3)  glMapGrid2f(4, 0.0, 1.0, 4, 0.0, 1.0)
         glMap2f(GL_MAP2_VERTEX_3, 0.0, 1.0, 3, 2, 0.0, 1.0, 6, 2, [-1, -1, 0, 0, -1, 0, -1, 0, \
         0, 0, 0, 0])
         glEvalMesh2(GL_FILL, 0, 4, 0, 4)",
    );
    draws_green(script, draw, 32 * 32);
}

#[test]
fn array_elements_make_one_record_under_their_begin() {
    let mut script = Script::glx();
    let begin = script.add(
        "glColor3ubv([0, 255, 0])  glEnableClientState(GL_VERTEX_ARRAY)
         glVertexPointer(2, GL_FLOAT, 0, f32[0, 0, 1, 0, 1, 0.5, 0, 0.5])  glBegin(GL_QUADS)",
    );
    script
        .add("glArrayElement(0)  glArrayElement(1)  glArrayElement(2)  glArrayElement(3)  glEnd()");
    assert_eq!(
        script
            .save()
            .clean("profile --detail call")
            .rows("call")
            .last()
            .unwrap()[0],
        begin.to_string()
    );
    draws_green(script, begin, 32 * 16);
}

#[test]
fn lists_are_called_from_a_base_and_get_no_records_while_defined() {
    let mut script = Script::glx();
    let defined =
        script.add("glGenLists(3) = 500  glNewList(501, GL_COMPILE)  glRectf(0.0, 0.0, 0.5, 0.5)");
    let draw = script.add(
        "glEndList()  glNewList(502, GL_COMPILE)  glTranslatef(-1.0, 0.0, 0.0)  glEndList()
         glColor3f(0.0, 1.0, 0.0)  glListBase(500)  glCallLists(3, GL_UNSIGNED_BYTE, u8[1, 2, 1])",
    );
    assert_eq!(
        script
            .save()
            .clean("profile --detail call")
            .column(defined, "no"),
        []
    );
    draws_green(script, draw, 2 * 16 * 16);
}

#[test]
fn a_program_binary_is_replaced_by_its_source() {
    let mut script = Script::glx().with_square();
    script.program(21, VERTEX, GREEN);
    let link = script
        .calls
        .iter_mut()
        .rfind(|call| call.name == "glLinkProgram")
        .unwrap();
    link.name = "glProgramBinary".into();
    link.arguments.extend([
        0x8e21.into(),
        glprof::trace::OwnedValue::Blob(vec![7; 16]),
        16.into(),
    ]);
    let draw = script.rectangle(9, 9);
    draws_green(script, draw, 81);
}

#[test]
fn locations_blocks_and_subroutines_of_another_driver() {
    let mut script = Script::glx().with_square();
    let fragment = "#version 430\nuniform float weights[3]; layout(location = 90) uniform float \
        fixed_weight;
        uniform First { float red; }; uniform Second { float green; };
        subroutine float Part(); subroutine uniform Part part; out vec4 color;
        subroutine(Part) float none() { return 0.0; } subroutine(Part) float whole() { return 1.0; }
        void main() { color = vec4(red, green * weights[2] * fixed_weight * part(), weights[0], \
        1.0); }";
    script.program(21, VERTEX, fragment);
    script.add(
        "glGetUniformLocation(21, `weights`) = 7  glUniform1f(9, 1.0)  glUniform1f(90, 1.0)
         glGetUniformBlockIndex(21, `Second`) = 12  glUniformBlockBinding(21, 12, 4)
         glBindBufferBase(GL_UNIFORM_BUFFER, 0, 60)  \
         glBufferData(GL_UNIFORM_BUFFER, 16, zeros[16], GL_STATIC_DRAW)
         glBindBufferBase(GL_UNIFORM_BUFFER, 4, 61)  \
         glBufferData(GL_UNIFORM_BUFFER, 16, f32[1, 0, 0, 0], GL_STATIC_DRAW)
         glGetSubroutineIndex(21, GL_FRAGMENT_SHADER, `whole`) = 5  \
         glUniformSubroutinesuiv(GL_FRAGMENT_SHADER, 1, [5])",
    );
    let draw = script.rectangle(3, 4);
    draws_green(script, draw, 12);
}

#[test]
fn pipelines_name_their_fragment_program() {
    let mut script = Script::glx().with_square();
    script.add(format!(
        "glUseProgram(0)  glCreateShaderProgramv(GL_VERTEX_SHADER, 1, [`{VERTEX}`]) = 31
         glCreateShaderProgramv(GL_FRAGMENT_SHADER, 1, [`{GREEN}`]) = 32  \
         glGetUniformLocation(31, `box`) = 40
         glGenProgramPipelines(1, [6])  glBindProgramPipeline(6)  glActiveShaderProgram(6, 31)
         glUseProgramStages(6, GL_VERTEX_SHADER_BIT, 31)  \
         glUseProgramStages(6, GL_FRAGMENT_SHADER_BIT, 32)"
    ));
    let draw = script.rectangle(6, 6);
    assert_eq!(
        script.save().clean("profile").value(draw, "program"),
        Some(32)
    );
    draws_green(script, draw, 36);
}

#[test]
fn writes_reach_a_persistent_mapping_from_a_thread_without_a_context() {
    let mut script = Script::glx().with_square();
    script.add(
        "glBindBuffer(GL_ARRAY_BUFFER, 6)  glBufferStorage(GL_ARRAY_BUFFER, 64, NULL, 0xc2)
         glMapBufferRange(GL_ARRAY_BUFFER, 16, 48, 0xc2) = *0x7f0000001000
         glVertexAttribPointer(0, 2, GL_FLOAT, 0, 0, *32)
         fake @3 memcpy(*0x7f0000001010, f32[0, 0, 2, 0, 0, 1, 2, 1], 32)",
    );
    let draw = script.rectangle(4, 4);
    draws_green(script, draw, 32);
}

#[test]
fn client_arrays_with_restarts_base_vertices_and_an_unused_empty_array() {
    let mut script = Script::glx().with_square();
    let draw = script.add(
        "glBindBuffer(GL_ARRAY_BUFFER, 0)  glEnableVertexAttribArray(3)  \
         glEnable(GL_PRIMITIVE_RESTART_FIXED_INDEX)
         fake glVertexAttribPointer(0, 2, GL_FLOAT, 0, 0, f32[9, 9, 0, 0, 1, 0, 0, 1, 1, 1])
         glUniform4f(40, 0.0, 0.0, 8.0, 8.0)
         glDrawRangeElementsBaseVertex(GL_TRIANGLE_STRIP, 0, 9999, 5, GL_UNSIGNED_SHORT, u16[0, \
         1, 2, 3, 0xffff], 1)",
    );
    draws_green(script, draw, 64);
}

#[test]
fn an_extension_that_the_driver_lacks_is_replayed_by_its_core_alias() {
    let mut script = Script::glx();
    script.add("glGenVertexArraysAPPLE(1, [4])  glBindVertexArrayAPPLE(4)");
    let mut script = script.with_square();
    let draw = script.add(
        "glUniform4f(40, 0.0, 0.0, 5.0, 2.0)  \
            glDrawArraysInstancedANGLE(GL_TRIANGLE_STRIP, 0, 4, 1)",
    );
    draws_green(script, draw, 10);
}

#[test]
fn an_egl_image_shares_its_texture() {
    let mut script = Script::gles().with_square();
    script.target(3, 64);
    script.rectangle(12, 12);
    let last = script.add(
        "glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR)
         eglCreateImageKHR(*1, *0x50, 0x30b1, *3, NULL) = *0x99  glGenRenderbuffers(1, [8])
         glBindRenderbuffer(GL_RENDERBUFFER, 8)  \
         glEGLImageTargetRenderbufferStorageOES(GL_RENDERBUFFER, *0x99)
         glBindFramebuffer(GL_FRAMEBUFFER, 4)
         glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, 8)",
    );
    assert_eq!(script.save().picture(last).green(), 144);
}

/// llvmpipe has no bindless textures, so there this checks that their absence is reported.
#[test]
fn bindless_handles_are_mapped_or_reported() {
    let mut script = Script::glx().with_square();
    let made = script.add(
        "glBindTexture(GL_TEXTURE_2D, 2)  glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8, 1, 1)
         glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, u8[0, 255, 0, \
         255])
         glGetTextureHandleARB(2) = 0x100000a00",
    );
    let fragment = "#version 400\n#extension GL_ARB_bindless_texture : require\n
        layout(bindless_sampler) uniform sampler2D image; out vec4 color; \
        void main() { color = texture(image, vec2(0)); }";
    script.program(21, VERTEX, fragment);
    script.add(
        "glMakeTextureHandleResidentARB(0x100000a00)  \
        glGetUniformLocation(21, `image`) = 3  glUniformHandleui64ARB(3, 0x100000a00)",
    );
    let draw = script.rectangle(4, 4);
    let output = script.save().run(&format!("replay -s - -S {draw}"));
    if output.messages.is_empty() {
        assert_eq!(output.image().green(), 16);
    } else {
        output.says(&format!(
            "{made}: warning: glGetTextureHandleARB: the driver lacks it (GL_ARB_bindless_texture)"
        ));
    }
}
