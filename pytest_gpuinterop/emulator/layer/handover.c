/* Acquire and release. Both copy through a mapping of the OpenCL object, and return when the copy
 * is done; that gives the implicit synchronisation of cl_khr_gl_event. A quirk or a fault can make
 * a release return at once, while kernels still run. */
#include <stdio.h>
#include <unistd.h>

#include "watch.h"

enum { QUICK_MICROSECONDS = 500 };

struct command {
    cl_command_queue queue;
    cl_uint count;
    const cl_mem *objects;
    cl_uint wait_count;
    const cl_event *waits;
};

static cl_int check(const struct command *command, const char *call, bool acquiring)
{
    cl_context context;
    if (next.clGetCommandQueueInfo(command->queue, CL_QUEUE_CONTEXT, sizeof context, &context,
                                   NULL))
        return CL_INVALID_COMMAND_QUEUE;
    if (!context_group(context))
        return CL_INVALID_CONTEXT;
    if (!command->count != !command->objects)
        return CL_INVALID_VALUE;
    if (!command->wait_count != !command->waits)
        return CL_INVALID_EVENT_WAIT_LIST;
    for (cl_uint i = 0; i < command->wait_count; i++)
        if (!command->waits[i])
            return CL_INVALID_EVENT_WAIT_LIST;
    if (!acquiring && has_gl_event(command->wait_count, command->waits))
        return CL_INVALID_EVENT;
    for (cl_uint i = 0; i < command->count; i++) {
        struct shared *shared = shared_find(command->objects[i]);
        if (!shared)
            return command->objects[i] ? CL_INVALID_GL_OBJECT : CL_INVALID_MEM_OBJECT;
        if (shared->context != context)
            return CL_INVALID_CONTEXT;
        if (shared->acquired == acquiring)
            return acquiring ? misuse_refuse("missing-release", call, shared, "is acquired already")
                             : misuse_refuse("missing-acquire", call, shared, "is not acquired");
    }
    note_command(command->queue, false, command->wait_count);
    return CL_SUCCESS;
}

/* It waits, unless it is given room for an event. */
static cl_int map(const struct command *command, const struct shared *shared, cl_map_flags flags,
                  struct texels *texels, cl_event *event)
{
    cl_int code;
    *texels = texels_packed(NULL, shared->layout, shared_size(shared));
    if (shared->buffer) {
        texels->data = next.clEnqueueMapBuffer(command->queue, shared->buffer, !event, flags, 0,
                                               texels->row_pitch, command->wait_count,
                                               command->waits, event, &code);
        return code;
    }
    struct extent size = texels->size;
    bool rows_are_layers = shared->type == CL_GL_OBJECT_TEXTURE1D_ARRAY;
    size_t origin[3] = {0}, row_pitch = 0, slice_pitch = 0;
    size_t region[3] = {size.width, rows_are_layers ? size.depth : size.height,
                        rows_are_layers ? 1 : size.depth};
    texels->data = next.clEnqueueMapImage(command->queue, shared->record.handle, !event, flags,
                                          origin, region, &row_pitch, &slice_pitch,
                                          command->wait_count, command->waits, event, &code);
    /* A driver may give 0 for a pitch that this kind of image has no use for. */
    texels->row_pitch = row_pitch ?: texels->row_pitch;
    texels->slice_pitch = slice_pitch ?: texels->row_pitch * size.height;
    return code;
}

static cl_int unmap(const struct command *command, const struct shared *shared,
                    const struct texels *texels, cl_int outcome)
{
    cl_mem mapped = shared->buffer ?: shared->record.handle;
    cl_int code = next.clEnqueueUnmapMemObject(command->queue, mapped, texels->data, 0, NULL, NULL);
    return outcome ?: code;
}

static cl_int acquire_one(const struct command *command, struct shared *shared,
                          const char *sync_fact)
{
    shared->acquisitions++;
    shared->use = UNUSED;
    shared->written_by = "none";
    const struct fault *fault = shared_fault(shared, "acquire", sync_fact);
    /* A skipped copy must leave the old data, which an invalidating map need not. */
    cl_map_flags flags = fault ? CL_MAP_WRITE : CL_MAP_WRITE_INVALIDATE_REGION;
    struct texels texels;
    cl_int code = fault_interrupt(fault) ?: map(command, shared, flags, &texels, NULL);
    if (code)
        return code;
    static const struct fault zeros = {.effect = "zero"};
    if (shared->unflushed && shared->unflushed == transfer_digest(shared->object, shared->level))
        fault = &zeros;
    if (!transfer_from_gl(fault, shared->object, shared->level, shared->face, &texels))
        code = CL_INVALID_GL_OBJECT;
    return unmap(command, shared, &texels, code);
}

/* A fault here is one of the direction towards GL, so it spares what was only read. */
const struct fault *release_fault(struct shared *shared, const struct texels *texels)
{
    char fact[64];
    snprintf(fact, sizeof fact, "by=%s", shared->written_by);
    const struct fault *fault = shared_fault(shared, "release", fact);
    return fault && transfer_differs(shared->object, shared->level, shared->face, texels) ? fault
                                                                                          : NULL;
}

static bool ends_soon(cl_command_queue queue, cl_event event)
{
    cl_int status;
    next.clFlush(queue);
    usleep(QUICK_MICROSECONDS);
    return !next.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status,
                                NULL) &&
           status == CL_COMPLETE;
}

static cl_int release_one(const struct command *command, struct shared *shared)
{
    /* With no use seen, it may have been written by an extension that the layer does not know. */
    if (shared->use == READ || (shared->use == UNUSED && shared->flags == CL_MEM_READ_ONLY))
        return CL_SUCCESS;
    struct texels texels;
    cl_event mapping = NULL;
    bool racing = fault_is(shared_fault(shared, "enqueue-release", ""), "no-wait");
    bool late = racing || has_quirk("async-release");
    cl_int code = map(command, shared, CL_MAP_READ, &texels, late ? &mapping : NULL);
    if (code)
        return code;
    /* The fault spares quick work, so that only a slow kernel shows it. */
    if (late && !(racing && ends_soon(command->queue, mapping)))
        return unmap(command, shared, &texels,
                     copy_to_gl_later(command->queue, shared, &texels, mapping));
    if (mapping)
        next.clReleaseEvent(mapping);
    const struct fault *fault = release_fault(shared, &texels);
    code = fault_interrupt(fault);
    if (!code && !transfer_to_gl(fault, shared->object, shared->level, shared->face, &texels))
        code = CL_INVALID_GL_OBJECT;
    return unmap(command, shared, &texels, code);
}

static cl_int conclude(const struct command *command, cl_command_type type, cl_event *event)
{
    cl_command_queue_properties properties = 0;
    cl_int code = next.clGetCommandQueueInfo(command->queue, CL_QUEUE_PROPERTIES, sizeof properties,
                                             &properties, NULL);
    if (!code && command->wait_count)
        code = next.clEnqueueBarrierWithWaitList(command->queue, command->wait_count,
                                                 command->waits, NULL);
    /* On an out-of-order queue, later commands must not overtake the unmapping. */
    if (!code && (event || properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE))
        code = next.clEnqueueBarrierWithWaitList(command->queue, 0, NULL, event);
    if (!code && event)
        event_label(*event, type);
    return code;
}

static cl_int acquire(cl_command_queue queue, cl_uint count, const cl_mem *objects,
                      cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    struct command command = {queue, count, objects, wait_count, waits};
    cl_int code = check(&command, "clEnqueueAcquireGLObjects", true);
    struct gl_context current;
    bool busy = !code && gl_finish_current();
    const char *sync_fact = has_gl_event(wait_count, waits) ? "gl=fenced"
                            : busy                          ? "gl=busy"
                            : gl_window_current(&current)   ? "gl=idle"
                                                            : "gl=none";
    for (cl_uint i = 0; !code && i < count; i++)
        code = acquire_one(&command, shared_find(objects[i]), sync_fact);
    for (cl_uint i = 0; !code && i < count; i++) {
        struct shared *shared = shared_find(objects[i]);
        shared->acquired = true;
        order_acquired(shared);
    }
    return code ?: conclude(&command, CL_COMMAND_ACQUIRE_GL_OBJECTS, event);
}

static cl_int release(cl_command_queue queue, cl_uint count, const cl_mem *objects,
                      cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    struct command command = {queue, count, objects, wait_count, waits};
    cl_int code = check(&command, "clEnqueueReleaseGLObjects", false);
    for (cl_uint i = 0; !code && i < count; i++) {
        struct shared *shared = shared_find(objects[i]);
        shared->acquired = false;
        order_released(shared, queue);
        code = release_one(&command, shared);
    }
    return code ?: conclude(&command, CL_COMMAND_RELEASE_GL_OBJECTS, event);
}

void install_handover(cl_icd_dispatch *table)
{
    table->clEnqueueAcquireGLObjects = acquire;
    table->clEnqueueReleaseGLObjects = release;
}
