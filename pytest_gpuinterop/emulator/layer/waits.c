/* The calls by which the host waits for OpenCL's work, or learns that it is done. */
#include "watch.h"

static cl_icd_dispatch inner; /* The rest of the layer. */

static void note_event(cl_event event)
{
    cl_command_queue queue = NULL;
    next.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof queue, &queue, NULL);
    if (queue)
        order_waited(queue);
}

static cl_int finish(cl_command_queue queue)
{
    order_waited(queue);
    return inner.clFinish(queue);
}

static cl_int wait_for_events(cl_uint count, const cl_event *events)
{
    cl_int code = inner.clWaitForEvents(count, events);
    for (cl_uint i = 0; !code && i < count; i++)
        note_event(events[i]);
    return code;
}

static cl_int get_event_info(cl_event event, cl_event_info name, size_t capacity, void *out,
                             size_t *size)
{
    cl_int code = inner.clGetEventInfo(event, name, capacity, out, size);
    if (!code && out && name == CL_EVENT_COMMAND_EXECUTION_STATUS && *(cl_int *)out == CL_COMPLETE)
        note_event(event);
    return code;
}

/* What the callback will tell the application cannot be followed, so it is trusted. */
static cl_int set_callback(cl_event event, cl_int status,
                           void (*callback)(cl_event, cl_int, void *), void *data)
{
    note_event(event);
    return inner.clSetEventCallback(event, status, callback, data);
}

static cl_int enqueue_wait(cl_command_queue queue, cl_uint count, const cl_event *events)
{
    order_chained();
    return inner.clEnqueueWaitForEvents(queue, count, events);
}

void note_command(cl_command_queue queue, bool blocking, cl_uint wait_count)
{
    if (wait_count)
        order_chained();
    if (blocking)
        order_waited(queue);
}

static cl_int map_svm(cl_command_queue queue, cl_bool blocking, cl_map_flags flags, void *pointer,
                      size_t size, cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    note_command(queue, blocking, wait_count);
    return inner.clEnqueueSVMMap(queue, blocking, flags, pointer, size, wait_count, waits, event);
}

static cl_int copy_svm(cl_command_queue queue, cl_bool blocking, void *to, const void *from,
                       size_t size, cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    note_command(queue, blocking, wait_count);
    return inner.clEnqueueSVMMemcpy(queue, blocking, to, from, size, wait_count, waits, event);
}

void install_waits(cl_icd_dispatch *table)
{
    inner = *table;
    table->clFinish = finish;
    table->clWaitForEvents = wait_for_events;
    table->clGetEventInfo = get_event_info;
    table->clSetEventCallback = set_callback;
    table->clEnqueueWaitForEvents = enqueue_wait;
    table->clEnqueueSVMMap = map_svm;
    table->clEnqueueSVMMemcpy = copy_svm;
}
