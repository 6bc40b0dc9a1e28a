/* Boats on water, drawn through one wrapper as engines do. Its clock leaks a texture in each frame. */
#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>

#include "window.h"

enum { FRAMES = 30, BOATS = 6, CLOCK_WIDTH = 256, CLOCK_HEIGHT = 64 };

static const char *VERTEX = "uniform vec4 box; varying vec2 at;"
                            "void main() { at = gl_Vertex.xy; gl_Position = vec4(box.xy + at * box.zw, 0.0, 1.0); }";

static GLuint named_program(const char *name, const char *fragment) {
    GLuint program = link_program("#version 120\n", VERTEX, fragment);
    glObjectLabel(GL_PROGRAM, program, -1, name);
    return program;
}

static void draw_box(GLuint program, float time, float x, float y, float width, float height) {
    glUseProgram(program);
    glUniform1f(glGetUniformLocation(program, "time"), time);
    glUniform4f(glGetUniformLocation(program, "box"), x, y, width, height);
    glDrawArrays(GL_TRIANGLE_STRIP, 0, 4);
}

static void draw_water(GLuint program, float time) {
    draw_box(program, time, -1, -1, 2, 1.2f);
}

static void draw_boats(GLuint program, float time) {
    for (int boat = 0; boat < BOATS; boat++)
        draw_box(program, time, -0.9f + 0.3f * boat, -0.5f + 0.3f * sinf(boat * 2 + time), 0.2f, 0.4f);
}

static void draw_clock(GLuint program, int frame) {
    static unsigned char face[CLOCK_HEIGHT][CLOCK_WIDTH][4];
    for (int y = 8; y < CLOCK_HEIGHT - 8; y++)
        for (int x = 8 * frame + 8; x < 8 * frame + 14; x++)
            face[y][x][0] = face[y][x][1] = 220;
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, CLOCK_WIDTH, CLOCK_HEIGHT, 0, GL_RGBA, GL_UNSIGNED_BYTE, face);
    draw_box(program, 0, 0.4f, 0.7f, 0.5f, 0.2f);
}

int main(void) {
    open_window(640, 360, EGL_OPENGL_API, NULL);
    GLuint water = named_program(
        "water", "uniform float time; varying vec2 at;"
                 "void main() { vec2 p = at * vec2(9.0, 20.0) / (1.3 - at.y); float wave = 0.0;"
                 "for (int i = 1; i < 24; i++) { p = mat2(0.8, 0.7, -0.7, 0.8) * p; wave += sin(p.x + time * i) / i; }"
                 "gl_FragColor = vec4(vec3(0.05, 0.3, 0.5) + 0.07 * wave + 0.2 * at.y, 1.0); }");
    GLuint sail = named_program("sail", "varying vec2 at; void main() { if (at.x + at.y > 1.0) discard;"
                                        "gl_FragColor = at.y < 0.15 ? vec4(0.4, 0.2, 0.1, 1.0) : vec4(0.95); }");
    GLuint clock = named_program("clock", "uniform sampler2D face; varying vec2 at;"
                                          "void main() { gl_FragColor = texture2D(face, at); }");
    const float corners[] = {0, 0, 1, 0, 0, 1, 1, 1};
    GLuint buffer;
    glGenBuffers(1, &buffer);
    glBindBuffer(GL_ARRAY_BUFFER, buffer);
    glBufferData(GL_ARRAY_BUFFER, sizeof corners, corners, GL_STATIC_DRAW);
    glVertexPointer(2, GL_FLOAT, 0, NULL);
    glEnableClientState(GL_VERTEX_ARRAY);
    glClearColor(0.65f, 0.8f, 0.95f, 1);

    for (int frame = 0; frame < FRAMES; frame++) {
        glClear(GL_COLOR_BUFFER_BIT);
        draw_water(water, 0.05f * frame);
        draw_boats(sail, 0.05f * frame);
        draw_clock(clock, frame);
        eglSwapBuffers(display, surface);
    }
}
