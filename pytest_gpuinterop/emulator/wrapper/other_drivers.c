/* OpenGL's part in faults that strike in another emulated driver, which calls by `ask_wrapper`. */
#include "wrapper.h"

#define NEXT(name) BELOW(other_driver_hooks, name)
#define ASKED __attribute__((visibility("default"))) long

unsigned eglTerminate(void *display);

static void *last_display;
static bool has_vertices, loses_upload;

/* Whether a draw in immediate mode has not been submitted yet. */
ASKED holds_vertices(long unused)
{
    return has_vertices;
}

/* As if it had run before the other driver's work, unless a call that waits comes first. */
ASKED lose_next_upload(long loses)
{
    return loses_upload = loses;
}

ASKED end_display(long unused)
{
    current = NULL;
    return last_display && REAL(eglMakeCurrent)(last_display, NULL, NULL, NULL) &&
           REAL(eglTerminate)(last_display);
}

static unsigned make_current(void *display, void *draw, void *read, void *context)
{
    return NEXT(eglMakeCurrent)(last_display = display, draw, read, context);
}

static void draw_rectangle(GLint left, GLint bottom, GLint right, GLint top)
{
    NEXT(glRecti)(left, bottom, right, top);
    has_vertices = true;
}

static void upload(GLenum target, GLintptr offset, GLsizeiptr size, const void *data)
{
    if (!loses_upload)
        NEXT(glBufferSubData)(target, offset, size, data);
    loses_upload = false;
}

#define SETTLES(name, parameters, arguments)                                                      \
    static void settle_##name parameters                                                          \
    {                                                                                             \
        has_vertices = loses_upload = false;                                                      \
        NEXT(name) arguments;                                                                     \
    }
SETTLES(glFinish, (void), ())
SETTLES(glFlush, (void), ())
SETTLES(glBindFramebuffer, (GLenum target, GLuint name), (target, name))
SETTLES(glDeleteBuffers, (GLsizei count, const GLuint *names), (count, names))
SETTLES(glGetBufferSubData, (GLenum target, GLintptr at, GLsizeiptr size, void *to), (target, at, size, to))

const struct hook other_driver_hooks[] = {
    {"eglMakeCurrent", make_current},
    {"glRecti", draw_rectangle},
    {"glBufferSubData", upload},
    {"glFinish", settle_glFinish},
    {"glFlush", settle_glFlush},
    {"glBindFramebuffer", settle_glBindFramebuffer},
    {"glDeleteBuffers", settle_glDeleteBuffers},
    {"glGetBufferSubData", settle_glGetBufferSubData},
    {NULL},
};
