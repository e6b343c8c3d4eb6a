#include "gl_group.h"

#include <pthread.h>
#include <stdlib.h>

struct gl_group {
    struct gl_room first_room;
    unsigned references;
    bool display_closed;
    GLsync token; /* Valid in this share group alone, so it tells a reused context handle apart. */
    struct gl_group *next;
};

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct gl_group *groups;
static struct {
    struct gl_context own, application;
    bool had_context;
} visit;

__thread int gl_own_work;
/* It grows when a driver is used for sharing. pytest reads it to mark a test as emulated. */
__attribute__((visibility("default"))) _Atomic unsigned gpuinterop_uses;

static int mark_display_closed(void *display, void *unused)
{
    pthread_mutex_lock(&lock);
    for (struct gl_group *group = groups; group; group = group->next)
        group->display_closed |= group->first_room.context.display == display;
    pthread_mutex_unlock(&lock);
    return 0;
}

static struct gl_room *room_with_free_unit(struct gl_group *group)
{
    struct gl_room *room = &group->first_room;
    for (; room->used_units == (UINT64_C(1) << GL_ROOM_UNITS) - 1; room = room->next) {
        if (room->next)
            continue;
        struct gl_room *added = calloc(1, sizeof *added);
        if (!added || !gl_window_create(&room->context, &added->context)) {
            free(added);
            return NULL;
        }
        room->next = added;
    }
    return room;
}

struct gl_room *gl_group_enter(struct gl_group *group, struct gl_room *room)
{
    pthread_mutex_lock(&lock);
    if (!group->display_closed && (room || (room = room_with_free_unit(group)))) {
        visit.own = room->context;
        visit.had_context = gl_window_current(&visit.application);
        if (gl_window_switch(visit.had_context ? &visit.application : NULL, &visit.own)) {
            gl_own_work++;
            return room;
        }
    }
    pthread_mutex_unlock(&lock);
    return NULL;
}

bool gl_group_leave(void)
{
    bool clean = gl.GetError() == GL_NO_ERROR;
    gl_own_work--;
    gl_window_switch(&visit.own, visit.had_context ? &visit.application : NULL);
    pthread_mutex_unlock(&lock);
    return clean;
}

struct gl_group *gl_group_open(const struct gl_context *application)
{
    struct gl_group *group = calloc(1, sizeof *group);
    if (!group || !gl_window_create(application, &group->first_room.context)) {
        free(group);
        return NULL;
    }
    if (!gl_group_enter(group, NULL)) {
        gl_window_destroy(&group->first_room.context);
        free(group);
        return NULL;
    }
    group->token = gl.FenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    gpuinterop_uses++;
    group->references = 1;
    group->next = groups;
    groups = group;
    gl_window_watch(application, mark_display_closed);
    gl_group_leave();
    return group;
}

bool gl_group_is_current(const struct gl_group *group)
{
    return !group->display_closed && gl.IsSync(group->token);
}

struct gl_group *gl_group_current(void)
{
    static struct gl_group *cached;
    static void *cached_handle;
    struct gl_context current;
    if (!gl_window_current(&current))
        return NULL;
    pthread_mutex_lock(&lock);
    if (!cached || cached_handle != current.handle || !gl_group_is_current(cached)) {
        if (cached)
            gl_group_release(cached);
        cached = gl_group_open(&current);
        cached_handle = current.handle;
    }
    struct gl_group *group = cached;
    pthread_mutex_unlock(&lock);
    return group;
}

struct gl_group *gl_group_retain(struct gl_group *group)
{
    pthread_mutex_lock(&lock);
    group->references++;
    pthread_mutex_unlock(&lock);
    return group;
}

static void destroy(struct gl_group *group)
{
    if (gl_group_enter(group, &group->first_room)) {
        gl.DeleteSync(group->token);
        gl_group_leave();
    }
    struct gl_group **link = &groups;
    while (*link != group)
        link = &(*link)->next;
    *link = group->next;
    for (struct gl_room *room = &group->first_room, *next; room; room = next) {
        next = room->next;
        if (!group->display_closed)
            gl_window_destroy(&room->context);
        if (room != &group->first_room)
            free(room);
    }
    free(group);
}

void gl_group_release(struct gl_group *group)
{
    pthread_mutex_lock(&lock);
    if (--group->references == 0)
        destroy(group);
    pthread_mutex_unlock(&lock);
}

bool gl_finish_current(void)
{
    struct gl_context current;
    gpuinterop_uses++;
    if (!gl.Finish || !gl_window_current(&current))
        return false;
    gl_own_work++;
    GLsync fence = gl.FenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    bool busy = gl.ClientWaitSync(fence, GL_SYNC_FLUSH_COMMANDS_BIT, 0) == GL_TIMEOUT_EXPIRED;
    gl.DeleteSync(fence);
    gl.Finish();
    gl_own_work--;
    return busy;
}

bool gl_group_wait(struct gl_group *group, GLsync fence)
{
    const GLuint64 one_second = 1000000000;
    if (!gl_group_enter(group, &group->first_room))
        return false;
    bool known = gl.IsSync(fence);
    while (known && gl.ClientWaitSync(fence, 0, one_second) == GL_TIMEOUT_EXPIRED)
        continue;
    return gl_group_leave() && known;
}
