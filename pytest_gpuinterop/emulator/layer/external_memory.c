/* An import is an ordinary OpenCL object. An acquire copies Vulkan's memory into it, and a release
 * copies it back. Both are only enqueued, so a missing wait shows. */
#include <stdlib.h>

#include "external.h"

struct import {
    struct record record;
    struct exported_memory memory;
    struct gl_format texel; /* Only its size is known. */
    struct texels texels;
    cl_mem_object_type type;
    bool acquired;
};

static struct registry imports;
static cl_icd_dispatch below;
static _Atomic bool context_is_new; /* Nothing has been imported since one was made. */

static const struct fault *import_fault(const struct import *import, const char *step)
{
    return fault_at(EXTERNAL_ROUTE, step, "bytes=%u height=%zu", import->texel.texel_size,
                    import->texels.size.height);
}

static void forget(cl_mem memory, void *argument)
{
    struct import *import = argument;
    registry_release(&imports, memory);
    exported_memory_unmap(&import->memory);
    free(import);
}

/* False if the image does not fit the memory. */
static bool lay_out(struct import *import, cl_mem image, const cl_image_desc *given)
{
    cl_mem_object_type type = import->type = given->image_type;
    bool lines = type == CL_MEM_OBJECT_IMAGE1D || type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
    bool layered = type == CL_MEM_OBJECT_IMAGE1D_ARRAY || type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
    struct extent size = {given->image_width, lines ? 1 : given->image_height,
                          layered ? given->image_array_size
                          : type == CL_MEM_OBJECT_IMAGE3D ? given->image_depth : 1};
    size_t texel;
    next.clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof texel, &texel, NULL);
    import->texel.texel_size = texel;
    import->texels = exported_level(&import->memory, 0, &import->texel, size,
                                    lines ? IMAGE_LINES : IMAGE_PLANES, 0);
    struct texels *texels = &import->texels;
    if (has_quirk("linear-imports")) {
        texels->row_pitch = given->image_row_pitch ?: size.width * texel;
        texels->slice_pitch = given->image_slice_pitch ?: texels->row_pitch * size.height;
    }
    return texels->data && texels->slice_pitch * size.depth <= import->memory.size;
}

/* Takes over the driver's object. `image` is NULL for a buffer of `size` bytes. */
static cl_mem adopt(cl_mem made, const cl_mem_properties *properties, size_t size,
                    const cl_image_desc *image, cl_int *error)
{
    struct import *import = made ? calloc(1, sizeof *import) : NULL;
    if (!import)
        return made ? fail(CL_OUT_OF_HOST_MEMORY, error) : NULL;
    if (properties[2] || !exported_memory_map(properties[1], size, &import->memory)) {
        free(import);
        next.clReleaseMemObject(made);
        return fail(CL_INVALID_PROPERTY, error);
    }
    registry_add(&imports, &import->record, made);
    next.clSetMemObjectDestructorCallback(made, forget, import);
    import->type = CL_MEM_OBJECT_BUFFER;
    cl_int code = image && !lay_out(import, made, image) ? CL_INVALID_IMAGE_SIZE
                                                         : fault_interrupt(import_fault(import, "import"));
    if (code) {
        next.clReleaseMemObject(made);
        return fail(code, error);
    }
    shared_file_imported(properties[1]);
    if (context_is_new)
        fault_interrupt(fault_at(EXTERNAL_ROUTE, "first-import", " "));
    context_is_new = false;
    return made;
}

static cl_mem create_buffer(cl_context context, const cl_mem_properties *properties,
                            cl_mem_flags flags, size_t size, void *host, cl_int *error)
{
    if (!properties || *properties != MEMORY_HANDLE)
        return below.clCreateBufferWithProperties(context, properties, flags, size, host, error);
    if (host)
        return fail(CL_INVALID_HOST_PTR, error);
    return adopt(next.clCreateBuffer(context, flags, size, NULL, error), properties, size, NULL, error);
}

static cl_mem create_image(cl_context context, const cl_mem_properties *properties, cl_mem_flags flags,
                           const cl_image_format *format, const cl_image_desc *description, void *host,
                           cl_int *error)
{
    if (!properties || *properties != MEMORY_HANDLE)
        return below.clCreateImageWithProperties(context, properties, flags, format, description, host, error);
    if (host || !description)
        return fail(host ? CL_INVALID_HOST_PTR : CL_INVALID_IMAGE_DESCRIPTOR, error);
    cl_image_desc own = *description;
    own.image_row_pitch = own.image_slice_pitch = 0;
    return adopt(next.clCreateImage(context, flags, format, &own, NULL, error), properties,
                 WHOLE_MEMORY, description, error);
}

static cl_int copy(cl_command_queue queue, const struct import *import, bool inwards)
{
    cl_mem object = import->record.handle;
    void *data = import->memory.data;
    size_t bytes = import->memory.size;
    if (import->type == CL_MEM_OBJECT_BUFFER)
        return inwards ? next.clEnqueueWriteBuffer(queue, object, false, 0, bytes, data, 0, NULL, NULL)
                       : next.clEnqueueReadBuffer(queue, object, false, 0, bytes, data, 0, NULL, NULL);
    struct extent size = import->texels.size;
    bool rows_are_layers = import->type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
    bool flat = import->type == CL_MEM_OBJECT_IMAGE1D || import->type == CL_MEM_OBJECT_IMAGE2D;
    size_t origin[3] = {0}, row = import->texels.row_pitch, slice = flat ? 0 : import->texels.slice_pitch;
    size_t region[3] = {size.width, rows_are_layers ? size.depth : size.height,
                        rows_are_layers ? 1 : size.depth};
    return inwards
               ? next.clEnqueueWriteImage(queue, object, false, origin, region, row, slice, data, 0, NULL, NULL)
               : next.clEnqueueReadImage(queue, object, false, origin, region, row, slice, data, 0, NULL, NULL);
}

static cl_int pass(bool inwards, cl_command_queue queue, cl_uint count, const cl_mem *objects,
                   cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    if (!count != !objects)
        return CL_INVALID_VALUE;
    cl_int code = next.clEnqueueBarrierWithWaitList(queue, wait_count, waits, NULL);
    for (cl_uint i = 0; !code && i < count; i++) {
        struct import *import = registry_find(&imports, objects[i]);
        if (!import)
            return CL_INVALID_MEM_OBJECT;
        if (import->acquired == inwards) /* The specification leaves this undefined. */
            return CL_INVALID_OPERATION;
        import->acquired = inwards;
        const struct fault *fault = import_fault(import, inwards ? "acquire" : "release");
        code = fault_interrupt(fault) ?: fault_is(fault, "skip") ? CL_SUCCESS : copy(queue, import, inwards);
    }
    return code ?: next.clEnqueueBarrierWithWaitList(queue, 0, NULL, event);
}

static cl_int acquire_external(cl_command_queue queue, cl_uint count, const cl_mem *objects,
                               cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    return pass(true, queue, count, objects, wait_count, waits, event);
}

static cl_int release_external(cl_command_queue queue, cl_uint count, const cl_mem *objects,
                               cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    return pass(false, queue, count, objects, wait_count, waits, event);
}

static cl_context create_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *devices,
                                 void (*notify)(const char *, const void *, size_t, void *),
                                 void *data, cl_int *error)
{
    context_is_new = true;
    return below.clCreateContext(properties, count, devices, notify, data, error);
}

void install_external_memory(cl_icd_dispatch *table)
{
    below = *table;
    table->clCreateContext = create_context;
    table->clCreateBufferWithProperties = create_buffer;
    table->clCreateImageWithProperties = create_image;
}

void *external_function(const char *name)
{
    OFFER_AS(acquire_external, "clEnqueueAcquireExternalMemObjectsKHR");
    OFFER_AS(release_external, "clEnqueueReleaseExternalMemObjectsKHR");
    OFFER_AS(import_semaphore, "clCreateSemaphoreWithPropertiesKHR");
    OFFER_AS(release_semaphore, "clReleaseSemaphoreKHR");
    OFFER_AS(wait_for_semaphores, "clEnqueueWaitSemaphoresKHR");
    OFFER_AS(signal_semaphores, "clEnqueueSignalSemaphoresKHR");
    return NULL;
}
