/* What the sample programs share: a window without a display, and shader programs. */
#include <EGL/egl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define TAU 6.2831853f

static EGLDisplay display;
static EGLSurface surface;

static void fail(const char *message) {
    fprintf(stderr, "%s\n", message);
    exit(1);
}

static void open_window(int width, int height, EGLenum api, const EGLint *context_attributes) {
    const EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RED_SIZE, 8, EGL_DEPTH_SIZE, 24,
                             EGL_BUFFER_SIZE, 32, EGL_RENDERABLE_TYPE, EGL_OPENGL_BIT, EGL_NONE};
    const EGLint size[] = {EGL_WIDTH, width, EGL_HEIGHT, height, EGL_NONE};
    EGLConfig config;
    EGLint count;
    display = eglGetDisplay(EGL_DEFAULT_DISPLAY);
    if (!eglInitialize(display, NULL, NULL) || !eglChooseConfig(display, wanted, &config, 1, &count) || !count)
        fail("no EGL config");
    eglBindAPI(api);
    surface = eglCreatePbufferSurface(display, config, size);
    EGLContext context = eglCreateContext(display, config, EGL_NO_CONTEXT, context_attributes);
    if (!eglMakeCurrent(display, surface, surface, context))
        fail("no context");
}

static inline GLuint link_program(const char *prelude, const char *vertex, const char *fragment) {
    GLuint program = glCreateProgram();
    for (int stage = 0; stage < 2; stage++) {
        const char *parts[] = {prelude, stage ? fragment : vertex};
        GLuint shader = glCreateShader(stage ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);
        glShaderSource(shader, 2, parts, NULL);
        glCompileShader(shader);
        glAttachShader(program, shader);
    }
    GLint linked;
    glLinkProgram(program);
    glGetProgramiv(program, GL_LINK_STATUS, &linked);
    if (!linked)
        fail("a program does not link");
    return program;
}
