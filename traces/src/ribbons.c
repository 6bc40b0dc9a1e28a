/* Twisting ribbons in GL 1: immediate mode, a display list and client arrays. */
#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>

#include "window.h"

enum { FRAMES = 8, RIBBONS = 5, STEPS = 40, STARS = 120 };

int main(void) {
    open_window(480, 270, EGL_OPENGL_API, NULL);
    GLuint backdrop = glGenLists(1);
    glNewList(backdrop, GL_COMPILE);
    glBegin(GL_QUADS);
    glColor3f(0.12f, 0.04f, 0.2f), glVertex2f(-1, -1), glVertex2f(1, -1);
    glColor3f(0.01f, 0.02f, 0.08f), glVertex2f(1, 1), glVertex2f(-1, 1);
    glEnd();
    glEndList();

    float stars[STARS][2];
    for (int star = 0; star < STARS; star++)
        stars[star][0] = sinf(star * star * 0.71f), stars[star][1] = sinf(star * star * 1.37f + 1);
    glVertexPointer(2, GL_FLOAT, 0, stars);
    glEnableClientState(GL_VERTEX_ARRAY);
    glBlendFunc(GL_SRC_ALPHA, GL_ONE);

    for (int frame = 0; frame < FRAMES; frame++) {
        glDisable(GL_BLEND);
        glCallList(backdrop);
        glEnable(GL_BLEND);
        glColor4f(1, 1, 1, 0.7f);
        glDrawArrays(GL_POINTS, 0, STARS);
        for (int ribbon = 0; ribbon < RIBBONS; ribbon++) {
            glBegin(GL_TRIANGLE_STRIP);
            for (int step = 0; step <= STEPS; step++) {
                float x = 2.0f * step / STEPS - 1, phase = 2.6f * x + 0.9f * ribbon + 0.1f * frame;
                float y = 0.45f * sinf(phase), width = 0.16f * cosf(1.7f * phase);
                glColor4f(0.5f + 0.5f * cosf(ribbon + x), 0.5f + 0.4f * sinf(ribbon - x), 0.9f, 0.55f);
                glVertex2f(x, y - width), glVertex2f(x, y + width);
            }
            glEnd();
        }
        eglSwapBuffers(display, surface);
    }
}
