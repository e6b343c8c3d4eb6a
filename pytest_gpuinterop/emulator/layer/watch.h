/* Naming misuse that works on a CPU. It is on while GPUINTEROP_MISUSE_LOG names a file.
 *
 * The rules are those of "Synchronizing Access to Memory Objects Shared With EGL or OpenGL" in the
 * OpenCL specification. They are judged by the order of calls alone, and never by timing. */
#pragma once

#include "layer.h"

/* misuse.c */
bool is_watching(void);
void misuse_log(const char *line);
/* Write a line to stderr and to the log, unless the same one has been written already. */
void misuse_report(const char *kind, const char *format, ...) __attribute__((format(printf, 2, 3)));
void misuse_forget_reports(void);
/* Report a broken rule of ownership that the call then refuses. Returns the error code. */
cl_int misuse_refuse(const char *kind, const char *call, const struct shared *shared,
                     const char *problem);
/* Such as "GL texture 3". */
struct facts misuse_title(const struct shared *shared);

/* ordering.c: what the application has done, and the verdicts. */
enum { ANY = -1 };

struct gl_use {
    GLenum kind; /* GL_TEXTURE, GL_RENDERBUFFER or GL_BUFFER. */
    GLuint name;
    int level, face; /* Or ANY. */
};

void order_add_group(struct gl_group *group);
void order_remove_group(struct gl_group *group);
void order_add(struct shared *shared);
void order_remove(struct shared *shared);
void order_acquired(struct shared *shared);
void order_released(struct shared *shared, cl_command_queue queue);
/* A command was given a wait list, so queues may now depend on each other. */
void order_chained(void);
/* The host has waited for something on this queue. */
void order_waited(cl_command_queue queue);
/* These are about the calling thread's GL context. */
void order_gl_used(const char *call, struct gl_use use);
void order_gl_deleted(GLenum kind, GLuint name);
void order_gl_finished(void);
void order_gl_fenced(GLsync fence);
void order_fence_passed(GLsync fence);
void order_fence_deleted(GLsync fence);

/* lending.c */
void gpuinterop_take_back(GLenum kind, GLuint name);
void lending_check(const char *call, struct gl_use use);
void lending_end(void);

/* waits.c */
void note_command(cl_command_queue queue, bool blocking, cl_uint wait_count);

/* gl_dispatch.c */
typedef void (*gl_function)(void);

struct gl_hook {
    const char *name;
    gl_function function;
};

/* Put the hooks before the GL driver of the current context. False if that cannot be done. */
bool dispatch_install(const struct gl_hook *hooks, size_t count);
/* The driver's own function, for the hook at this position. */
gl_function dispatch_original(size_t position);

/* gl_hooks.c */
/* Follow the GL calls of a new sharing context's group, or say that they cannot be followed. */
void watch_gl(struct gl_group *group);
bool watch_current_context(void);

/* gl_uses.c: each passes what a call uses, in the current state, to `order_gl_used`. */
GLint gl_integer(GLenum name);
bool is_es(void);
void use_bound_texture(const char *call, GLenum target, int level);
void use_bound_buffer(const char *call, GLenum target);
/* `mask` is as for glClear. */
void use_read_framebuffer(const char *call, GLbitfield mask);
void use_draw_framebuffer(const char *call, GLbitfield mask);
void use_draw_buffer(const char *call, GLuint index);
void use_program_resources(const char *call);
void use_in_draw(const char *call, bool reads_arrays);
