/* Events of the layer's own commands, and those made from GL fences. */
#include <stdlib.h>

#include "watch.h"

struct label {
    struct record record;
    cl_command_type type;
};

static struct registry labels;

void event_label(cl_event event, cl_command_type type)
{
    struct label *label = malloc(sizeof *label);
    if (label) {
        label->type = type;
        registry_add(&labels, &label->record, event);
    }
}

bool has_gl_event(cl_uint count, const cl_event *events)
{
    for (cl_uint i = 0; events && i < count; i++) {
        struct label *label = registry_find(&labels, events[i]);
        if (label && label->type == CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR)
            return true;
    }
    return false;
}

/* Waits here, so that the application may delete the fence straight afterwards. */
static cl_event from_gl_sync(cl_context context, cl_GLsync fence, cl_int *error)
{
    struct gl_group *group = context_group(context);
    if (!group)
        return fail(CL_INVALID_CONTEXT, error);
    if (!gl_group_wait(group, (GLsync)fence))
        return fail(CL_INVALID_GL_OBJECT, error);
    relies_on_gl_event = true;
    order_fence_passed((GLsync)fence);
    bool is_silent = fault_is(fault_at(ROUTE, "gl-event", " "), "leave-code");
    cl_event event = next.clCreateUserEvent(context, is_silent ? NULL : error);
    if (event) {
        next.clSetUserEventStatus(event, CL_COMPLETE);
        event_label(event, CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR);
    }
    return event;
}

static cl_int get_event_info(cl_event event, cl_event_info name, size_t capacity, void *out,
                             size_t *size)
{
    struct label *label = name == CL_EVENT_COMMAND_TYPE ? registry_find(&labels, event) : NULL;
    if (label)
        return answer(&label->type, sizeof label->type, capacity, out, size);
    return next.clGetEventInfo(event, name, capacity, out, size);
}

static cl_int retain(cl_event event)
{
    registry_retain(&labels, event);
    return next.clRetainEvent(event);
}

static cl_int release(cl_event event)
{
    free(registry_release(&labels, event));
    return next.clReleaseEvent(event);
}

void install_events(cl_icd_dispatch *table)
{
    table->clCreateEventFromGLsyncKHR = from_gl_sync;
    table->clGetEventInfo = get_event_info;
    table->clRetainEvent = retain;
    table->clReleaseEvent = release;
}
