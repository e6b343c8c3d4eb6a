/* EGL and GLX behind one small interface. */
#pragma once

#include <stdbool.h>

enum gl_binding { GL_BINDING_EGL, GL_BINDING_GLX };

struct gl_context {
    enum gl_binding binding;
    void *display;
    void *handle;
    void *draw, *read; /* Surfaces or drawables; the emulator's own contexts have none. */
};

/* Whether this thread has a current context, and which. */
bool gl_window_current(struct gl_context *current);
bool gl_window_is_context(const struct gl_context *context);
/* Make a compatibility context that shares objects with `other`, and fill `gl`. */
bool gl_window_create(const struct gl_context *other, struct gl_context *created);
/* Either may be NULL. On failure, `from` is still current. */
bool gl_window_switch(const struct gl_context *from, const struct gl_context *to);
void gl_window_destroy(const struct gl_context *context);
/* Have `closed` called when an X display closes, after which its contexts must not be touched. */
void gl_window_watch(const struct gl_context *context, int (*closed)(void *display, void *unused));
/* Fill `gl`, unless that has been done. */
void gl_window_find_calls(const struct gl_context *context);
