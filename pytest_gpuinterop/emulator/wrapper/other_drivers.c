/* OpenGL's part in faults that strike in another emulated driver, which calls by `ask_wrapper`. */
#include "wrapper.h"

#define NEXT(name) BELOW(other_driver_hooks, name)
#define ASKED __attribute__((visibility("default"))) long

unsigned eglTerminate(void *display);

static void *last_display;
static bool has_vertices, loses_upload;
static __thread GLint read_by_draw; /* The buffer that a draw has used since the last wait. */
static struct refilled {
    GLint name;
    struct refilled *next;
} *refilled;

/* Whether the whole buffer was written while a draw still had it. A driver may rename it then. */
ASKED was_refilled(long name)
{
    return !!FIND(refilled, it->name == name);
}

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

static void draw(GLenum mode, GLint first, GLsizei count)
{
    NEXT(glDrawArrays)(mode, first, count);
    if (mode == GL_POINTS)
        REAL(glGetVertexAttribiv)(0, GL_VERTEX_ATTRIB_ARRAY_BUFFER_BINDING, &read_by_draw);
}

static void delete_buffers(GLsizei count, const GLuint *names)
{
    has_vertices = loses_upload = false;
    for (GLsizei i = 0; i < count; i++) {
        REMOVE(refilled, it->name == (GLint)names[i]);
        read_by_draw *= read_by_draw != (GLint)names[i];
    }
    NEXT(glDeleteBuffers)(count, names);
}

static void upload(GLenum target, GLintptr offset, GLsizeiptr size, const void *data)
{
    GLint name = 0, whole = 0;
    if (read_by_draw && target == GL_COPY_WRITE_BUFFER) {
        REAL(glGetIntegerv)(GL_COPY_WRITE_BUFFER_BINDING, &name);
        REAL(glGetBufferParameteriv)(target, GL_BUFFER_SIZE, &whole);
    }
    if (name && name == read_by_draw && size == whole)
        PREPEND(refilled, name);
    if (!loses_upload)
        NEXT(glBufferSubData)(target, offset, size, data);
    loses_upload = false;
}

#define SETTLES(name, waits, parameters, arguments)                                               \
    static void settle_##name parameters                                                          \
    {                                                                                             \
        has_vertices = loses_upload = false;                                                      \
        read_by_draw *= !waits;                                                                   \
        NEXT(name) arguments;                                                                     \
    }
SETTLES(glFinish, true, (void), ())
SETTLES(glFlush, false, (void), ())
SETTLES(glBindFramebuffer, false, (GLenum target, GLuint name), (target, name))
SETTLES(glGetBufferSubData, true, (GLenum target, GLintptr at, GLsizeiptr size, void *to), (target, at, size, to))

const struct hook other_driver_hooks[] = {
    {"eglMakeCurrent", make_current},
    {"glDrawArrays", draw},
    {"glRecti", draw_rectangle},
    {"glBufferSubData", upload},
    {"glFinish", settle_glFinish},
    {"glFlush", settle_glFlush},
    {"glBindFramebuffer", settle_glBindFramebuffer},
    {"glDeleteBuffers", delete_buffers},
    {"glGetBufferSubData", settle_glGetBufferSubData},
    {NULL},
};
