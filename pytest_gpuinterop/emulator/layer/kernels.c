/* Which shared objects a kernel has as arguments, so that a launch can be checked. */
#include <pthread.h>
#include <stdlib.h>

#include "watch.h"

/* It lasts until the argument is replaced or the object is released. */
struct argument {
    cl_kernel kernel;
    cl_uint index;
    cl_mem memory;
    enum use use;
    unsigned acquisitions; /* Of its object, when it was set. */
    struct argument *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct argument *arguments;

static void forget(cl_kernel kernel, cl_uint index, cl_mem memory)
{
    pthread_mutex_lock(&lock);
    for (struct argument **link = &arguments, *argument; (argument = *link);) {
        if (argument->memory == memory ||
            (argument->kernel == kernel && argument->index == index)) {
            *link = argument->next;
            free(argument);
        } else {
            link = &argument->next;
        }
    }
    pthread_mutex_unlock(&lock);
}

void kernels_forget(cl_mem memory)
{
    forget(NULL, 0, memory);
}

static cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    cl_mem memory = NULL;
    if (value && size == sizeof memory)
        memcpy(&memory, value, size);
    struct shared *shared = shared_behind(memory);
    /* A driver need not keep this information; then only the object's flags are known. */
    cl_kernel_arg_access_qualifier access = CL_KERNEL_ARG_ACCESS_NONE;
    if (shared)
        next.clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ACCESS_QUALIFIER, sizeof access,
                                &access, NULL);
    if (access != CL_KERNEL_ARG_ACCESS_NONE &&
        ((shared->flags == CL_MEM_READ_ONLY && access != CL_KERNEL_ARG_ACCESS_READ_ONLY) ||
         (shared->flags == CL_MEM_WRITE_ONLY && access != CL_KERNEL_ARG_ACCESS_WRITE_ONLY)))
        return CL_INVALID_ARG_VALUE;
    cl_int code = next.clSetKernelArg(kernel, index, size, value);
    if (code)
        return code;
    forget(kernel, index, NULL);
    if (!shared)
        return CL_SUCCESS;
    struct argument *argument = malloc(sizeof *argument);
    if (!argument)
        return CL_OUT_OF_HOST_MEMORY;
    bool only_reads = shared->flags == CL_MEM_READ_ONLY || access == CL_KERNEL_ARG_ACCESS_READ_ONLY;
    pthread_mutex_lock(&lock);
    *argument = (struct argument){kernel, index, memory, only_reads ? READ : WRITTEN, shared->acquisitions, arguments};
    arguments = argument;
    pthread_mutex_unlock(&lock);
    return CL_SUCCESS;
}

static cl_int set_svm_argument(cl_kernel kernel, cl_uint index, const void *pointer)
{
    forget(kernel, index, NULL);
    return next.clSetKernelArgSVMPointer(kernel, index, pointer);
}

static cl_int check_launch(const char *call, cl_kernel kernel, cl_uint wait_count,
                           const cl_event *waits)
{
    /* An earlier kernel with this handle may have had more arguments. */
    cl_uint count = 0;
    next.clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL);
    note_command(NULL, false, wait_count);
    cl_int code = has_gl_event(wait_count, waits) ? CL_INVALID_EVENT : CL_SUCCESS;
    pthread_mutex_lock(&lock);
    for (struct argument *argument = arguments; argument && !code; argument = argument->next)
        if (argument->kernel == kernel && argument->index < count)
            code = shared_use(call, argument->memory, argument->use);
    pthread_mutex_unlock(&lock);
    return code;
}

/* Whether a fault leaves the kernel with the storage that an object had before its last acquire. */
static bool misses_its_object(cl_kernel kernel)
{
    bool misses = false;
    pthread_mutex_lock(&lock);
    for (struct argument *argument = arguments; argument; argument = argument->next) {
        const struct shared *shared = argument->kernel == kernel ? shared_behind(argument->memory) : NULL;
        if (shared && shared->acquisitions != argument->acquisitions)
            misses |= fault_is(shared_fault(shared, "old-argument", ""), "skip");
    }
    pthread_mutex_unlock(&lock);
    return misses;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                     const size_t *offset, const size_t *global, const size_t *local,
                     cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    if (misses_its_object(kernel))
        return next.clEnqueueMarkerWithWaitList(queue, wait_count, waits, event);
    return check_launch("clEnqueueNDRangeKernel", kernel, wait_count, waits)
               ?: next.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local,
                                              wait_count, waits, event);
}

static cl_int launch_task(cl_command_queue queue, cl_kernel kernel, cl_uint wait_count,
                          const cl_event *waits, cl_event *event)
{
    return check_launch("clEnqueueTask", kernel, wait_count, waits)
               ?: next.clEnqueueTask(queue, kernel, wait_count, waits, event);
}

void install_kernels(cl_icd_dispatch *table)
{
    table->clSetKernelArg = set_argument;
    table->clSetKernelArgSVMPointer = set_svm_argument;
    table->clEnqueueNDRangeKernel = launch;
    table->clEnqueueTask = launch_task;
}
