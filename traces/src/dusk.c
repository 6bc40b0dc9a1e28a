/* Rings over a plain at dusk, in GL 3.3: a shadow pass, the scene, a glow and a composite.
 *
 * The sky is the costly draw. It is drawn first, so half of its clouds are then covered up.
 * With any argument it is drawn last, behind the depth test, which gives the same picture. */
#define GL_GLEXT_PROTOTYPES
#include <GL/glcorearb.h>

#include "window.h"

enum { WIDTH = 640, HEIGHT = 360, SHADOW = 512, FRAMES = 24, AROUND = 48, ACROSS = 16, RINGS = 7 };

static const char *PRELUDE =
    "#version 330\n"
    "const vec3 SUN = normalize(vec3(-0.55, 0.3, -0.8));\n"
    "const vec3 EYE = vec3(0.0, 1.5, 6.0);\n"
    "const vec3 HAZE = vec3(1.0, 0.5, 0.3);\n"
    "vec3 from_sun(vec3 at) {\n"
    "    vec3 right = normalize(cross(vec3(0, 1, 0), SUN));\n"
    "    return vec3(dot(at, right), dot(at, cross(SUN, right)), -dot(at, SUN) / 4.0) / 5.0;\n"
    "}\n";

static const char *SCREEN_VERTEX =
    "out vec2 uv;\n"
    "void main() {\n"
    "    uv = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2.0;\n"
    "    gl_Position = vec4(uv * 2.0 - 1.0, 1.0, 1.0);\n"
    "}\n";

static const char *MESH_VERTEX =
    "layout(location = 0) in vec3 position;\n"
    "layout(location = 1) in vec3 normal;\n"
    "uniform vec4 place;\n"
    "uniform bool for_sun;\n"
    "out vec3 at, facing;\n"
    "void main() {\n"
    "    float c = cos(place.w), s = sin(place.w);\n"
    "    mat3 turn = mat3(c, 0, -s, 0, 1, 0, s, 0, c);\n"
    "    at = turn * position + place.xyz;\n"
    "    facing = turn * normal;\n"
    "    vec3 seen = at - EYE;\n"
    "    gl_Position = for_sun ? vec4(from_sun(at), 1) : vec4(seen.xy * vec2(1.125, 2.0), -seen.z - 0.4, -seen.z);\n"
    "}\n";

static const char *LIT_FRAGMENT =
    "uniform vec3 tint;\n"
    "uniform sampler2DShadow shadow;\n"
    "in vec3 at, facing;\n"
    "out vec4 color;\n"
    "void main() {\n"
    "    vec3 n = normalize(facing), view = normalize(EYE - at), spot = from_sun(at + n * 0.03) * 0.5 + 0.5;\n"
    "    float lit = spot.z > 1.0 ? 1.0 : texture(shadow, spot);\n"
    "    float shine = pow(max(dot(n, normalize(SUN + view)), 0.0), 60.0);\n"
    "    vec3 sky = mix(vec3(0.3, 0.2, 0.2), vec3(0.35, 0.4, 0.7), n.y * 0.5 + 0.5);\n"
    "    vec3 light = tint * (sky + lit * max(dot(n, SUN), 0.0) * vec3(3.2, 1.9, 1.0)) + lit * shine * HAZE;\n"
    "    color = vec4(mix(HAZE * 0.8, light, exp(-0.0008 * dot(EYE - at, EYE - at))), 1);\n"
    "}\n";

static const char *SKY_FRAGMENT =
    "uniform float time;\n"
    "in vec2 uv;\n"
    "out vec4 color;\n"
    "float speck(vec2 cell) { return fract(sin(dot(cell, vec2(41.3, 289.1))) * 43758.5); }\n"
    "float noise(vec2 at) {\n"
    "    vec2 cell = floor(at), part = smoothstep(0.0, 1.0, fract(at)), next = vec2(1, 0);\n"
    "    return mix(mix(speck(cell), speck(cell + next), part.x),\n"
    "               mix(speck(cell + next.yx), speck(cell + 1.0), part.x), part.y);\n"
    "}\n"
    "void main() {\n"
    "    vec3 ray = normalize(vec3((uv * 2.0 - 1.0) / vec2(1.125, 2.0), -1));\n"
    "    vec2 at = ray.xz / (abs(ray.y) + 0.12) * 1.3 + time;\n"
    "    float cloud = 0.0, weight = 0.5;\n"
    "    for (int octave = 0; octave < 14; octave++, at = at.yx * 2.03 + 7.0, weight *= 0.52)\n"
    "        cloud += weight * noise(at);\n"
    "    vec3 sky = mix(HAZE * 0.8, vec3(0.06, 0.1, 0.35), sqrt(clamp(ray.y * 2.2, 0.0, 1.0)));\n"
    "    float toward = max(dot(ray, SUN), 0.0);\n"
    "    sky += HAZE * (0.5 * pow(toward, 24.0) + 6.0 * pow(toward, 900.0));\n"
    "    float cover = smoothstep(0.5, 0.8, cloud) * smoothstep(0.0, 0.12, ray.y);\n"
    "    color = vec4(mix(sky, vec3(0.9, 0.45, 0.4) * (0.4 + toward * toward), cover), 1);\n"
    "}\n";

static const char *BLUR_FRAGMENT =
    "uniform sampler2D picture;\n"
    "uniform vec3 step_and_floor;\n"
    "in vec2 uv;\n"
    "out vec4 color;\n"
    "void main() {\n"
    "    color = vec4(0);\n"
    "    for (float tap = -3.0; tap <= 3.0; tap++)\n"
    "        color += max(texture(picture, uv + tap * step_and_floor.xy) - step_and_floor.z, 0.0) * (4.0 - abs(tap)) / 16.0;\n"
    "}\n";

static const char *COMPOSITE_FRAGMENT =
    "uniform sampler2D picture, glow;\n"
    "in vec2 uv;\n"
    "out vec4 color;\n"
    "void main() {\n"
    "    vec3 light = texture(picture, uv).rgb + texture(glow, uv).rgb;\n"
    "    color = vec4(pow(1.0 - exp(-1.3 * light), vec3(0.7)) * (1.0 - 0.5 * dot(uv - 0.5, uv - 0.5)), 1);\n"
    "}\n";

typedef struct { GLuint framebuffer, texture; int width, height; } Target;

static GLuint program(const char *label, const char *vertex, const char *fragment) {
    GLuint made = link_program(PRELUDE, vertex, fragment);
    glObjectLabel(GL_PROGRAM, made, -1, label);
    return made;
}

static Target target(const char *label, int width, int height, GLenum format, GLenum attachment) {
    Target made = {0, 0, width, height};
    glGenTextures(1, &made.texture);
    glBindTexture(GL_TEXTURE_2D, made.texture);
    glTexStorage2D(GL_TEXTURE_2D, 1, format, width, height);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S, GL_CLAMP_TO_EDGE);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_T, GL_CLAMP_TO_EDGE);
    glObjectLabel(GL_TEXTURE, made.texture, -1, label);
    glGenFramebuffers(1, &made.framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, made.framebuffer);
    glFramebufferTexture2D(GL_FRAMEBUFFER, attachment, GL_TEXTURE_2D, made.texture, 0);
    glObjectLabel(GL_FRAMEBUFFER, made.framebuffer, -1, label);
    return made;
}

static void draw_to(Target to) {
    glBindFramebuffer(GL_FRAMEBUFFER, to.framebuffer);
    glViewport(0, 0, to.width, to.height);
}

static void group(const char *name) { glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, -1, name); }

/* A ring as one strip, and then the ground as another. Gives the ring's number of vertices. */
static int upload_meshes(void) {
    static float vertices[AROUND * (ACROSS + 1) * 2 + 4][6];
    int count = 0;
    for (int around = 0; around < AROUND; around++)
        for (int corner = 0; corner < (ACROSS + 1) * 2; corner++) {
            float a = TAU * (around + corner % 2) / AROUND, b = TAU * (corner / 2) / ACROSS, *vertex = vertices[count++];
            float normal[] = {cosf(a) * cosf(b), sinf(a) * cosf(b), sinf(b)}, centre[] = {cosf(a), sinf(a), 0};
            for (int axis = 0; axis < 3; axis++)
                vertex[axis] = 0.55f * centre[axis] + 0.17f * normal[axis], vertex[3 + axis] = normal[axis];
        }
    for (int corner = 0; corner < 4; corner++) {
        float *vertex = vertices[count + corner];
        vertex[0] = corner % 2 ? 400 : -400, vertex[2] = corner / 2 ? 5 : -400, vertex[4] = 1;
    }
    GLuint array, buffer;
    glGenVertexArrays(1, &array);
    glBindVertexArray(array);
    glGenBuffers(1, &buffer);
    glBindBuffer(GL_ARRAY_BUFFER, buffer);
    glBufferData(GL_ARRAY_BUFFER, sizeof vertices, vertices, GL_STATIC_DRAW);
    for (int attribute = 0; attribute < 2; attribute++) {
        glVertexAttribPointer(attribute, 3, GL_FLOAT, GL_FALSE, sizeof *vertices, (void *)(attribute * 12L));
        glEnableVertexAttribArray(attribute);
    }
    return count;
}

static void draw_rings(GLuint with, int vertices, float time) {
    GLint place = glGetUniformLocation(with, "place"), tint = glGetUniformLocation(with, "tint");
    for (int ring = 0; ring < RINGS; ring++) {
        float angle = TAU * ring / RINGS;
        glUniform4f(place, 2.5f * cosf(angle + time), 0.9f + 0.15f * sinf(3 * angle + 4 * time), 2.2f * sinf(angle + time), angle + 2 * time);
        glUniform3f(tint, 0.55f + 0.45f * cosf(angle), 0.55f + 0.45f * cosf(angle + 2), 0.55f + 0.45f * cosf(angle + 4));
        glDrawArrays(GL_TRIANGLE_STRIP, 0, vertices);
    }
}

static void draw_sky(GLuint sky, float time) {
    group("sky");
    glUseProgram(sky);
    glUniform1f(glGetUniformLocation(sky, "time"), time);
    glDrawArrays(GL_TRIANGLES, 0, 3);
    glPopDebugGroup();
}

int main(int argc, char **argv) {
    const int sky_last = argc > 1;
    open_window(WIDTH, HEIGHT, EGL_OPENGL_API, (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 3, EGL_NONE});
    GLuint depth = program("depth", MESH_VERTEX, "void main() {}\n"), lit = program("lit", MESH_VERTEX, LIT_FRAGMENT);
    GLuint sky = program("clouds", SCREEN_VERTEX, SKY_FRAGMENT), blur = program("blur", SCREEN_VERTEX, BLUR_FRAGMENT);
    GLuint composite = program("composite", SCREEN_VERTEX, COMPOSITE_FRAGMENT), depth_buffer;
    int ring_vertices = upload_meshes();

    Target shadow = target("shadow map", SHADOW, SHADOW, GL_DEPTH_COMPONENT24, GL_DEPTH_ATTACHMENT);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_COMPARE_MODE, GL_COMPARE_REF_TO_TEXTURE);
    Target across = target("glow across", WIDTH / 4, HEIGHT / 4, GL_RGBA16F, GL_COLOR_ATTACHMENT0);
    Target down = target("glow down", WIDTH / 4, HEIGHT / 4, GL_RGBA16F, GL_COLOR_ATTACHMENT0);
    Target scene = target("scene", WIDTH, HEIGHT, GL_RGBA16F, GL_COLOR_ATTACHMENT0);
    glGenRenderbuffers(1, &depth_buffer);
    glBindRenderbuffer(GL_RENDERBUFFER, depth_buffer);
    glRenderbufferStorage(GL_RENDERBUFFER, GL_DEPTH_COMPONENT24, WIDTH, HEIGHT);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_DEPTH_ATTACHMENT, GL_RENDERBUFFER, depth_buffer);
    glUseProgram(depth);
    glUniform1i(glGetUniformLocation(depth, "for_sun"), 1);
    glUseProgram(composite);
    glUniform1i(glGetUniformLocation(composite, "glow"), 1);
    glActiveTexture(GL_TEXTURE1);
    glBindTexture(GL_TEXTURE_2D, down.texture);
    glActiveTexture(GL_TEXTURE0);
    glDepthFunc(GL_LEQUAL);

    for (int frame = 0; frame < FRAMES; frame++) {
        float time = 0.3f + 0.02f * frame;
        glEnable(GL_DEPTH_TEST);
        group("shadows");
        draw_to(shadow);
        glClear(GL_DEPTH_BUFFER_BIT);
        glUseProgram(depth);
        draw_rings(depth, ring_vertices, time);
        glPopDebugGroup();

        group("scene");
        draw_to(scene);
        glClear(GL_DEPTH_BUFFER_BIT);
        if (!sky_last)
            draw_sky(sky, time);
        group("objects");
        glUseProgram(lit);
        glBindTexture(GL_TEXTURE_2D, shadow.texture);
        draw_rings(lit, ring_vertices, time);
        glUniform4f(glGetUniformLocation(lit, "place"), 0, 0, 0, 0);
        glUniform3f(glGetUniformLocation(lit, "tint"), 0.2f, 0.19f, 0.22f);
        glDrawArrays(GL_TRIANGLE_STRIP, ring_vertices, 4);
        glPopDebugGroup();
        if (sky_last)
            draw_sky(sky, time);
        glPopDebugGroup();

        glDisable(GL_DEPTH_TEST);
        group("post");
        glUseProgram(blur);
        for (int pass = 0; pass < 2; pass++) {
            draw_to(pass ? down : across);
            glBindTexture(GL_TEXTURE_2D, pass ? across.texture : scene.texture);
            glUniform3f(glGetUniformLocation(blur, "step_and_floor"), pass ? 0 : 8.0f / WIDTH, pass ? 8.0f / HEIGHT : 0, pass ? 0 : 0.8f);
            glDrawArrays(GL_TRIANGLES, 0, 3);
        }
        draw_to((Target){0, 0, WIDTH, HEIGHT});
        glUseProgram(composite);
        glBindTexture(GL_TEXTURE_2D, scene.texture);
        glDrawArrays(GL_TRIANGLES, 0, 3);
        glPopDebugGroup();
        eglSwapBuffers(display, surface);
    }
}
