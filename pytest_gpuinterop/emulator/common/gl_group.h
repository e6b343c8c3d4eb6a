/* An application's GL share group, reached through private contexts.
 *
 * All GL work happens in those, so the application's bindings and error flag are never touched,
 * and any thread may call. */
#pragma once

#include <stdint.h>

#include "gl_calls.h"
#include "gl_window.h"

enum { GL_ROOM_UNITS = 48 }; /* As many texture units as GL 3.2 promises. */

/* A private context. Each held texture takes one of its units; a full room gets a neighbour. */
struct gl_room {
    struct gl_context context;
    uint64_t used_units;
    struct gl_room *next;
};

struct gl_group;

/* Not 0 while this thread's GL calls are the emulator's, and not the application's. */
extern __thread int gl_own_work;

/* NULL if that is no context, or cannot be shared with. Needs `binding`, `display` and `handle`. */
struct gl_group *gl_group_open(const struct gl_context *application);
/* The group of this thread's current context, or NULL. It is cached; do not release it. */
struct gl_group *gl_group_current(void);
/* Whether this thread's current context, which must exist, is in the group. */
bool gl_group_is_current(const struct gl_group *group);
struct gl_group *gl_group_retain(struct gl_group *group);
void gl_group_release(struct gl_group *group);

/* Wait for the work of this thread's current context, if it has one. True if there was any. */
bool gl_finish_current(void);
/* Wait for a fence. False if it is none of this group's. */
bool gl_group_wait(struct gl_group *group, GLsync fence);

/* For gl_object.c. A successful `enter` locks every group until `leave`, which says whether
 * the calls in between raised no GL error. A NULL room asks for any with a free unit. */
struct gl_room *gl_group_enter(struct gl_group *group, struct gl_room *room);
bool gl_group_leave(void);
