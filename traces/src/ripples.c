/* Ripples over a tiled pool in GLES 2: one texture, one program, and a draw for each drop. */
#include <GLES2/gl2.h>

#include "window.h"

enum { FRAMES = 8, DROPS = 4, SIDE = 32 };

int main(void) {
    open_window(320, 320, EGL_OPENGL_ES_API, (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 2, EGL_NONE});
    GLuint program = link_program(
        "precision highp float;\nuniform vec4 drop;\nvarying vec2 from_centre;\n",
        "// ripples.vert\n"
        "attribute vec2 corner;\n"
        "void main() { from_centre = corner; gl_Position = vec4(drop.xy + corner * drop.z, 0, 1); }\n",
        "// ripples.frag\n"
        "uniform sampler2D tiles;\n"
        "void main() {\n"
        "    float fade = max(1.0 - length(from_centre), 0.0), wave = sin(22.0 * fade + 9.0 * drop.w) * fade * drop.w;\n"
        "    vec3 floor = texture2D(tiles, gl_FragCoord.xy / 40.0 + from_centre * wave * 0.5).rgb;\n"
        "    gl_FragColor = vec4(floor + 0.35 * wave, drop.w == 0.0 ? 1.0 : min(3.0 * fade, 1.0));\n"
        "}\n");
    glUseProgram(program);

    unsigned char texels[SIDE][SIDE][4];
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++) {
            int grout = x < 2 || y < 2;
            unsigned char *texel = texels[y][x];
            texel[0] = grout ? 170 : 20, texel[1] = grout ? 220 : 130 + x, texel[2] = grout ? 230 : 180 + y, texel[3] = 255;
        }
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, SIDE, SIDE, 0, GL_RGBA, GL_UNSIGNED_BYTE, texels);
    glGenerateMipmap(GL_TEXTURE_2D);

    static const float corners[] = {-1, -1, 1, -1, -1, 1, 1, 1};
    glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, corners);
    glEnableVertexAttribArray(0);
    glEnable(GL_BLEND);
    glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
    GLint drop = glGetUniformLocation(program, "drop");
    for (int frame = 0; frame < FRAMES; frame++) {
        glUniform4f(drop, 0, 0, 1, 0);
        glDrawArrays(GL_TRIANGLE_STRIP, 0, 4);
        for (int each = 0; each < DROPS; each++) {
            glUniform4f(drop, 0.5f * cosf(2.4f * each), 0.5f * sinf(2.4f * each), 0.35f + 0.03f * (frame + 2 * each), 1 - 0.05f * frame);
            glDrawArrays(GL_TRIANGLE_STRIP, 0, 4);
        }
        eglSwapBuffers(display, surface);
    }
}
