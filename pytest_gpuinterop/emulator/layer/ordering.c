/* Which work of each API is unfinished, as far as the application can know, and the verdicts. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "watch.h"

/* Unlink and free each `item` of a list that meets the condition. */
#define DISCARD(list, item, condition)                                \
    for (__typeof__(list) *link = &(list), item; (item = *link);)     \
        (condition) ? (void)(*link = item->next, free(item)) : (void)(link = &item->next)
#define EACH(list, item) for (__typeof__(list) item = (list); item; item = item->next)
#define PUSH(list, ...)                               \
    do {                                              \
        __typeof__(list) item = malloc(sizeof *item); \
        if (!item)                                    \
            abort();                                  \
        *item = (__typeof__(*item)){__VA_ARGS__, .next = list}; \
        list = item;                                  \
    } while (0)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t now; /* Counts GL's uses. */

static struct group {
    struct gl_group *group;
    struct group *next;
} *groups;

/* The last use of a GL object by one context, until the application has waited for it. */
static struct pending {
    struct gl_group *group;
    void *context;
    struct gl_use use;
    const char *call;
    uint64_t time;
    struct pending *next;
} *pendings;

static struct fence {
    GLsync fence;
    void *context;
    uint64_t time;
    struct fence *next;
} *fences;

static struct object {
    struct shared *shared;
    GLuint name; /* 0 once GL has deleted it, since the name may then be another object's. */
    pid_t holder; /* The process that has it acquired, or 0. A forked one is not to blame. */
    bool held_on_purpose, reported;
    cl_command_queue unwaited; /* Has a release for which the host has not waited. */
    bool chained;              /* Since then, so that any queue may have waited for it. */
    void *ordered_context;     /* Which cl_khr_gl_event makes wait for it. */
    struct object *next;
} *objects;

static void *current_context(void)
{
    struct gl_context current;
    return gl_window_current(&current) ? current.handle : NULL;
}

static GLenum kind_of(const struct shared *shared)
{
    return shared->type == CL_GL_OBJECT_BUFFER         ? GL_BUFFER
           : shared->type == CL_GL_OBJECT_RENDERBUFFER ? GL_RENDERBUFFER
                                                       : GL_TEXTURE;
}

static bool touches(struct gl_group *group, struct gl_use use, const struct object *object)
{
    const struct shared *shared = object->shared;
    return use.name == object->name && use.kind == kind_of(shared) &&
           group == shared->object->group && (use.level == ANY || use.level == shared->level) &&
           (use.face == ANY || use.face == shared->face);
}

void order_add_group(struct gl_group *group)
{
    pthread_mutex_lock(&lock);
    PUSH(groups, group);
    pthread_mutex_unlock(&lock);
}

void order_remove_group(struct gl_group *group)
{
    pthread_mutex_lock(&lock);
    DISCARD(groups, each, each->group == group);
    DISCARD(pendings, each, each->group == group);
    pthread_mutex_unlock(&lock);
}

void order_add(struct shared *shared)
{
    if (!is_watching())
        return;
    pthread_mutex_lock(&lock);
    PUSH(objects, shared, shared->object->name);
    pthread_mutex_unlock(&lock);
}

static void report_unreleased(struct object *object, const char *event)
{
    if (object->holder == getpid() && !object->reported)
        misuse_report("missing-release",
                      "%s while %s is acquired. Call clEnqueueReleaseGLObjects first", event,
                      misuse_title(object->shared).text);
    object->reported = true;
}

void order_remove(struct shared *shared)
{
    pthread_mutex_lock(&lock);
    EACH(objects, object)
        if (object->shared == shared)
            report_unreleased(object, "clReleaseMemObject frees its OpenCL object");
    DISCARD(objects, object, object->shared == shared);
    pthread_mutex_unlock(&lock);
}

static void check_finished(const struct object *object)
{
    void *context = current_context();
    if (offers_gl_event())
        DISCARD(pendings, each,
                each->context == context && touches(each->group, each->use, object));
    EACH(pendings, each)
        if (touches(each->group, each->use, object))
            misuse_report("missing-finish",
                          "clEnqueueAcquireGLObjects takes %s while %s may still be using it. %s",
                          misuse_title(object->shared).text, each->call,
                          each->context == context
                              ? "Call glFinish first: only cl_khr_gl_event makes that unnecessary"
                              : "First call glFinish in the GL context of that call");
}

void order_acquired(struct shared *shared)
{
    pthread_mutex_lock(&lock);
    EACH(objects, object) {
        if (object->shared != shared)
            continue;
        check_finished(object);
        *object = (struct object){shared, object->name, getpid(), .next = object->next};
    }
    pthread_mutex_unlock(&lock);
}

void order_released(struct shared *shared, cl_command_queue queue)
{
    pthread_mutex_lock(&lock);
    EACH(objects, object) {
        if (object->shared != shared)
            continue;
        object->holder = 0;
        object->unwaited = queue;
        object->ordered_context = offers_gl_event() ? current_context() : NULL;
    }
    pthread_mutex_unlock(&lock);
}

void order_chained(void)
{
    pthread_mutex_lock(&lock);
    EACH(objects, object)
        object->chained = object->unwaited;
    pthread_mutex_unlock(&lock);
}

void order_waited(cl_command_queue queue)
{
    pthread_mutex_lock(&lock);
    EACH(objects, object)
        if (object->unwaited == queue || object->chained)
            object->unwaited = NULL;
    pthread_mutex_unlock(&lock);
}

static void check_gl_may_use(const struct object *object, const char *call, void *context)
{
    if (object->holder)
        misuse_report("missing-release",
                      "%s uses %s while it is acquired. Call clEnqueueReleaseGLObjects first", call,
                      misuse_title(object->shared).text);
    else if (object->unwaited && object->ordered_context != context)
        misuse_report("missing-wait",
                      "%s uses %s while its release may be unfinished. After "
                      "clEnqueueReleaseGLObjects, call clFinish or wait for its event",
                      call, misuse_title(object->shared).text);
}

void order_gl_used(const char *call, struct gl_use use)
{
    if (!use.name)
        return;
    lending_check(call, use);
    void *context = current_context();
    pthread_mutex_lock(&lock);
    EACH(groups, in) {
        if (!gl_group_is_current(in->group))
            continue;
        EACH(objects, object)
            if (touches(in->group, use, object))
                check_gl_may_use(object, call, context);
        DISCARD(pendings, each,
                each->group == in->group && each->context == context &&
                    !memcmp(&each->use, &use, sizeof use));
        PUSH(pendings, in->group, context, use, call, ++now);
    }
    pthread_mutex_unlock(&lock);
}

void order_gl_deleted(GLenum kind, GLuint name)
{
    gpuinterop_take_back(kind, name);
    pthread_mutex_lock(&lock);
    EACH(groups, in) {
        if (!gl_group_is_current(in->group))
            continue;
        EACH(objects, object)
            if (touches(in->group, (struct gl_use){kind, name, ANY, ANY}, object))
                object->name = 0;
        DISCARD(pendings, each,
                each->group == in->group && each->use.kind == kind && each->use.name == name);
    }
    pthread_mutex_unlock(&lock);
}

void order_gl_finished(void)
{
    void *context = current_context();
    pthread_mutex_lock(&lock);
    DISCARD(pendings, each, each->context == context);
    pthread_mutex_unlock(&lock);
}

void order_gl_fenced(GLsync fence)
{
    void *context = current_context();
    pthread_mutex_lock(&lock);
    DISCARD(fences, each, each->fence == fence);
    PUSH(fences, fence, context, now);
    pthread_mutex_unlock(&lock);
}

void order_fence_passed(GLsync passed)
{
    pthread_mutex_lock(&lock);
    EACH(fences, fence)
        if (fence->fence == passed)
            DISCARD(pendings, each, each->context == fence->context && each->time <= fence->time);
    pthread_mutex_unlock(&lock);
}

void order_fence_deleted(GLsync fence)
{
    pthread_mutex_lock(&lock);
    DISCARD(fences, each, each->fence == fence);
    pthread_mutex_unlock(&lock);
}

/* For pytest: what is acquired now is meant to outlast the test. */
EXPORT void gpuinterop_keep_acquired(void)
{
    pthread_mutex_lock(&lock);
    EACH(objects, object)
        object->held_on_purpose = true;
    pthread_mutex_unlock(&lock);
}

/* For pytest: report what else is acquired, so that no later test is blamed for freeing it. */
EXPORT void gpuinterop_end_test(void)
{
    pthread_mutex_lock(&lock);
    EACH(objects, object)
        if (!object->held_on_purpose)
            report_unreleased(object, "the test ends");
    pthread_mutex_unlock(&lock);
    lending_end();
    misuse_forget_reports();
    relies_on_gl_event = false;
}

/* This runs after the application's own exit handlers, which may release. */
__attribute__((destructor)) static void end_program(void)
{
    if (pthread_mutex_trylock(&lock)) /* After a fork, its owner may be gone. */
        return;
    EACH(objects, object)
        report_unreleased(object, "the program ends");
    pthread_mutex_unlock(&lock);
}
