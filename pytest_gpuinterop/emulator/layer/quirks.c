/* Correct but unusual ways to hold and release shared objects. GPUINTEROP_QUIRKS lists them. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "layer.h"

enum { BATCH_BYTES = 16 << 20, BATCH_OBJECTS = 1024, RELEASE_MICROSECONDS = 2000 };

size_t rounded_to_pages(size_t size)
{
    return roundup(size, 4096);
}

cl_int free_in_a_batch(cl_mem memory)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static cl_mem batch[BATCH_OBJECTS];
    static size_t count, bytes;
    size_t size = 0;
    cl_int code = next.clGetMemObjectInfo(memory, CL_MEM_SIZE, sizeof size, &size, NULL);
    pthread_mutex_lock(&lock);
    batch[count++] = memory;
    bytes += size;
    if (bytes >= BATCH_BYTES || count == BATCH_OBJECTS)
        for (bytes = 0; count;)
            next.clReleaseMemObject(batch[--count]);
    pthread_mutex_unlock(&lock);
    return code;
}

struct late_copy {
    struct shared *shared;
    struct texels texels;
    cl_event mapping, done;
};

static void *copy_late(void *argument)
{
    struct late_copy *copy = argument;
    struct shared *shared = copy->shared;
    cl_int code = next.clWaitForEvents(1, &copy->mapping);
    usleep(RELEASE_MICROSECONDS);
    const struct fault *fault = code ? NULL : release_fault(shared, &copy->texels);
    code = code ?: fault_interrupt(fault);
    if (!code && !transfer_to_gl(fault, shared->object, shared->level, shared->face, &copy->texels))
        code = CL_INVALID_GL_OBJECT;
    next.clReleaseEvent(copy->mapping);
    own.clReleaseMemObject(shared->record.handle);
    next.clSetUserEventStatus(copy->done, code ?: CL_COMPLETE);
    next.clReleaseEvent(copy->done);
    free(copy);
    return NULL;
}

cl_int copy_to_gl_later(cl_command_queue queue, struct shared *shared, const struct texels *mapped,
                        cl_event mapping)
{
    struct late_copy *copy = malloc(sizeof *copy);
    if (!copy)
        return CL_OUT_OF_HOST_MEMORY;
    cl_int code;
    cl_event done = next.clCreateUserEvent(shared->context, &code);
    if (code || (code = next.clEnqueueBarrierWithWaitList(queue, 1, &done, NULL))) {
        free(copy);
        return code;
    }
    *copy = (struct late_copy){shared, *mapped, mapping, done};
    own.clRetainMemObject(shared->record.handle);
    pthread_t thread;
    if (pthread_create(&thread, NULL, copy_late, copy))
        copy_late(copy);
    else
        pthread_detach(thread);
    return CL_SUCCESS;
}

/* Making or releasing a buffer waits for the last kernel. One thread at a time may call. */
static cl_icd_dispatch below;
static cl_event last_kernel;

static void wait_for_last_kernel(void)
{
    if (!last_kernel)
        return;
    next.clWaitForEvents(1, &last_kernel);
    own.clReleaseEvent(last_kernel);
    last_kernel = NULL;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t *offset,
                     const size_t *size, const size_t *group, cl_uint wait_count,
                     const cl_event *waits, cl_event *event)
{
    cl_int code = below.clEnqueueNDRangeKernel(queue, kernel, axes, offset, size, group, wait_count,
                                               waits, event);
    if (code || !event)
        return code;
    if (last_kernel)
        own.clReleaseEvent(last_kernel);
    return own.clRetainEvent(last_kernel = *event);
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                            cl_int *error)
{
    wait_for_last_kernel();
    return below.clCreateBuffer(context, flags, size, host, error);
}

static cl_int release_memory(cl_mem memory)
{
    wait_for_last_kernel();
    return below.clReleaseMemObject(memory);
}

void install_waiting_buffers(cl_icd_dispatch *table)
{
    below = *table;
    table->clEnqueueNDRangeKernel = launch;
    table->clCreateBuffer = create_buffer;
    table->clReleaseMemObject = release_memory;
}
