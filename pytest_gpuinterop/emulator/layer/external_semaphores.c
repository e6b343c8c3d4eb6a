/* Binary semaphores from the Vulkan layer. A wait blocks the caller, and a signal comes once the
 * queue has got that far. */
#include <stdlib.h>

#include "external.h"

struct imported_semaphore {
    struct record record;
    struct semaphore *shared;
};

struct signal {
    struct imported_semaphore *semaphore;
    uint64_t turn;
};

static struct registry semaphores;

struct imported_semaphore *import_semaphore(cl_context context, const cl_properties *properties,
                                            cl_int *error)
{
    cl_properties type = 0;
    shared_file file = -1;
    for (; properties && *properties; properties += 2)
        if (*properties == SEMAPHORE_TYPE)
            type = properties[1];
        else if (*properties == SEMAPHORE_HANDLE)
            file = properties[1];
        else
            return fail(CL_INVALID_PROPERTY, error);
    if (type != SEMAPHORE_BINARY)
        return fail(CL_INVALID_VALUE, error);
    struct imported_semaphore *made = malloc(sizeof *made);
    if (!made || !(made->shared = semaphore_open(file, false))) {
        free(made);
        return fail(CL_INVALID_PROPERTY, error);
    }
    registry_add(&semaphores, &made->record, made);
    fail(CL_SUCCESS, error);
    return made;
}

cl_int release_semaphore(struct imported_semaphore *semaphore)
{
    if (!registry_find(&semaphores, semaphore))
        return INVALID_SEMAPHORE;
    if (registry_release(&semaphores, semaphore)) {
        semaphore_close(semaphore->shared);
        free(semaphore);
    }
    return CL_SUCCESS;
}

cl_int wait_for_semaphores(cl_command_queue queue, cl_uint count,
                           struct imported_semaphore *const *listed, const cl_ulong *payloads,
                           cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    for (cl_uint i = 0; i < count; i++) {
        if (!registry_find(&semaphores, listed[i]))
            return INVALID_SEMAPHORE;
        uint64_t turn = semaphore_claim(listed[i]->shared, 0);
        if (!turn)
            return CL_INVALID_OPERATION;
        semaphore_wait(listed[i]->shared, turn);
    }
    return count ? next.clEnqueueBarrierWithWaitList(queue, wait_count, waits, event) : CL_INVALID_VALUE;
}

static void deliver(cl_event event, cl_int status, void *argument)
{
    struct signal *signal = argument;
    semaphore_signal(signal->semaphore->shared, signal->turn);
    release_semaphore(signal->semaphore);
    free(signal);
}

cl_int signal_semaphores(cl_command_queue queue, cl_uint count,
                         struct imported_semaphore *const *listed, const cl_ulong *payloads,
                         cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    cl_event reached = NULL;
    cl_int code = count ? next.clEnqueueMarkerWithWaitList(queue, wait_count, waits, &reached) : CL_INVALID_VALUE;
    for (cl_uint i = 0; !code && i < count; i++) {
        bool known = registry_find(&semaphores, listed[i]);
        uint64_t turn = known ? semaphore_promise(listed[i]->shared, 0) : 0;
        struct signal *signal = turn ? malloc(sizeof *signal) : NULL;
        if (!signal) {
            code = known ? CL_INVALID_OPERATION : INVALID_SEMAPHORE;
            break;
        }
        *signal = (struct signal){listed[i], turn};
        registry_retain(&semaphores, listed[i]);
        code = next.clSetEventCallback(reached, CL_COMPLETE, deliver, signal);
    }
    if (!code && event)
        *event = reached;
    else if (reached)
        next.clReleaseEvent(reached);
    return code;
}
