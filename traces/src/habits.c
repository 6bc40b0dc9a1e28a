/* Seven costly habits, each with its fix: habits NAME, or habits NAME fixed. Both draw the same pictures. */
#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>
#include <string.h>

#include "window.h"

enum { WIDTH = 640, HEIGHT = 480, FRAMES = 100, MESH_VERTICES = 60000 };

static int is_fixed;
static GLuint square, mesh_buffer, target;
static GLint place, rounds;
static float mesh[MESH_VERTICES][4];

static void use_vertices(GLuint buffer, const void *start) {
    glBindBuffer(GL_ARRAY_BUFFER, buffer);
    glVertexAttribPointer(0, 4, GL_FLOAT, GL_FALSE, 0, start);
}

/* `effort` is the length of the fragment shader's loop. */
static void draw_square(float size, float depth, int effort) {
    use_vertices(square, NULL);
    glUniform3f(place, 0, depth, size);
    glUniform1i(rounds, effort);
    glDrawArrays(GL_TRIANGLE_STRIP, 0, 4);
}

static void cull(void) {
    use_vertices(mesh_buffer, NULL);
    for (int object = 0; object < (is_fixed ? 1 : 6); object++) {
        glUniform3f(place, object * 3, 0, 1);
        glDrawArrays(GL_TRIANGLES, 0, MESH_VERTICES);
    }
}

static void depth_order(void) {
    glEnable(GL_DEPTH_TEST);
    glClear(GL_DEPTH_BUFFER_BIT);
    for (int layer = 0; layer < 4; layer++)
        draw_square(1, 0.1f * (is_fixed ? layer : 3 - layer), 4);
    glDisable(GL_DEPTH_TEST);
}

static void redundant_state(void) {
    use_vertices(mesh_buffer, NULL);
    for (int object = 0; object < 2000; object++) {
        for (int material = 0; material < (is_fixed ? 0 : 8); material++) {
            glBindFramebuffer(GL_FRAMEBUFFER, 0);
            glViewport(0, 0, WIDTH, HEIGHT);
            glDisable(GL_BLEND);
            glUniform1i(rounds, 2);
            use_vertices(mesh_buffer, NULL);
        }
        glDrawArrays(GL_TRIANGLES, 3 * object, 3);
    }
}

static void needless_clears(void) {
    glBindFramebuffer(GL_FRAMEBUFFER, target);
    glViewport(0, 0, 2048, 2048);
    if (!is_fixed)
        glClear(GL_DEPTH_BUFFER_BIT);
    draw_square(0.05f, 0, 1);
    glBindFramebuffer(GL_FRAMEBUFFER, 0);
    glViewport(0, 0, WIDTH, HEIGHT);
}

static void unused_passes(void) {
    if (is_fixed)
        return;
    glBindFramebuffer(GL_FRAMEBUFFER, target);
    draw_square(1, 0, 4);
    glBindFramebuffer(GL_FRAMEBUFFER, 0);
}

static void static_arrays(void) {
    use_vertices(is_fixed ? mesh_buffer : 0, is_fixed ? NULL : mesh);
    glUniform3f(place, 3, 0, 1);
    glDrawArrays(GL_POINTS, 0, MESH_VERTICES);
}

static void stalls(void) {
    use_vertices(mesh_buffer, NULL);
    for (int object = 0; object < 60; object++) {
        glDrawArrays(GL_TRIANGLES, 300 * object, 300);
        if (!is_fixed)
            glFinish();
    }
}

static GLuint make_buffer(GLenum binding, GLsizeiptr size, const void *data) {
    GLuint buffer;
    glGenBuffers(1, &buffer);
    glBindBuffer(binding, buffer);
    glBufferData(binding, size, data, GL_STATIC_DRAW);
    glBindBuffer(binding, 0);
    return buffer;
}

static void load(void) {
    GLuint program = link_program(
        "#version 130\n",
        "in vec4 position; uniform vec3 place;\n"
        "void main() { gl_Position = vec4(position.xy * place.z + vec2(place.x, 0), place.y, 1); }\n",
        "uniform int rounds; uniform vec3 place; out vec4 color;\n"
        "void main() {\n"
        "    color = gl_FragCoord / 99.0 + place.z;\n"
        "    for (int round = 0; round < rounds; round++) color = abs(sin(color.yzwx + color));\n"
        "}\n");
    glUseProgram(program);
    place = glGetUniformLocation(program, "place");
    rounds = glGetUniformLocation(program, "rounds");
    glEnableVertexAttribArray(0);

    const float corners[4][4] = {{-1, -1}, {1, -1}, {-1, 1}, {1, 1}};
    square = make_buffer(GL_ARRAY_BUFFER, sizeof corners, corners);
    for (int vertex = 0; vertex < MESH_VERTICES; vertex++) {
        int cell = vertex / 3;
        mesh[vertex][0] = (cell % 200 - 100 + (vertex % 3 == 1)) / 400.0f;
        mesh[vertex][1] = (cell / 200 - 50 + (vertex % 3 == 2)) / 400.0f;
    }
    mesh_buffer = make_buffer(GL_ARRAY_BUFFER, sizeof mesh, mesh);

    const GLenum formats[] = {GL_RGBA8, GL_DEPTH_COMPONENT32F}, points[] = {GL_COLOR_ATTACHMENT0, GL_DEPTH_ATTACHMENT};
    glGenFramebuffers(1, &target);
    glBindFramebuffer(GL_FRAMEBUFFER, target);
    for (int index = 0; index < 2; index++) {
        GLuint buffer;
        glGenRenderbuffers(1, &buffer);
        glBindRenderbuffer(GL_RENDERBUFFER, buffer);
        glRenderbufferStorage(GL_RENDERBUFFER, formats[index], 2048, 2048);
        glFramebufferRenderbuffer(GL_FRAMEBUFFER, points[index], GL_RENDERBUFFER, buffer);
    }
    glBindFramebuffer(GL_FRAMEBUFFER, 0);
}

int main(int argc, char **argv) {
    static const struct { const char *name; void (*draw)(void); } habits[] = {
        {"cull", cull}, {"depth-order", depth_order}, {"redundant-state", redundant_state},
        {"needless-clears", needless_clears}, {"unused-passes", unused_passes},
        {"static-arrays", static_arrays}, {"stalls", stalls},
    };
    void (*draw)(void) = NULL;
    for (size_t index = 0; index < sizeof habits / sizeof *habits; index++)
        if (argc > 1 && !strcmp(argv[1], habits[index].name))
            draw = habits[index].draw;
    if (!draw)
        fail("usage: habits NAME [fixed]");
    is_fixed = argc > 2;

    open_window(WIDTH, HEIGHT, EGL_OPENGL_API, NULL);
    load();
    for (int frame = 0; frame < FRAMES; frame++) {
        draw_square(1, 0, 2);
        draw();
        eglSwapBuffers(display, surface);
    }
    eglTerminate(display);
}
