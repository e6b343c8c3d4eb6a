#include "sharing.h"

#include <stdlib.h>

enum { MOST_PROPERTIES = 32, MOST_OBJECTS = 1024 };

struct context {
    struct record record;
    void *device;
};

struct d3d_memory {
    struct record record;
    struct d3d_object object;
    unsigned subresource, uses;
    cl_mem_flags flags;
    bool acquired;
};

static struct registry contexts, memories;
static struct d3d_memory *alive[MOST_OBJECTS];

static const struct fault *fault_of(const struct d3d_memory *it, const char *step)
{
    return fault_at("d3d11-cl", step, "%s use=%u", d3d_object_facts(&it->object, it->subresource).text, it->uses);
}

static cl_int get_devices(cl_platform_id platform, cl_uint source, void *object, cl_uint set, cl_uint room,
                          cl_device_id *devices, cl_uint *count)
{
    if ((source != CL_D3D11_DEVICE_KHR && source != CL_D3D11_DXGI_ADAPTER_KHR) || !object ||
        (set != CL_PREFERRED_DEVICES_FOR_D3D11_KHR && set != CL_ALL_DEVICES_FOR_D3D11_KHR))
        return CL_INVALID_VALUE;
    if (set == CL_PREFERRED_DEVICES_FOR_D3D11_KHR || fault_is(fault_at(NULL, "luid", " "), "other"))
        return CL_DEVICE_NOT_FOUND; /* A CPU can share, but is not preferred. */
    return next.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, room, devices, count);
}

static void forget_context(cl_context handle, void *record)
{
    free(registry_release(&contexts, handle));
}

static cl_context create_context(const cl_context_properties *given, cl_uint count, const cl_device_id *devices,
                                 notify_function notify, void *data, cl_int *error)
{
    cl_context_properties kept[MOST_PROPERTIES + 1] = {0}, *end = kept;
    void *device = NULL;
    for (const cl_context_properties *it = given; it && *it && end < kept + MOST_PROPERTIES; it += 2)
        if (*it == CL_CONTEXT_D3D11_DEVICE_KHR)
            device = (void *)it[1];
        else
            end = mempcpy(end, it, 2 * sizeof *it);
    cl_context handle = next.clCreateContext(*kept ? kept : NULL, count, devices, notify, data, error);
    if (handle && device) {
        struct context *context = malloc(sizeof *context);
        context->device = device;
        registry_add(&contexts, &context->record, handle);
        next.clSetContextDestructorCallback(handle, forget_context, NULL);
    }
    return handle;
}

/* False for a format that the extension's table lacks. */
static bool image_format(const struct d3d_memory *it, const struct gl_format *format, cl_image_format *result)
{
    static const cl_channel_order orders[] = {0, CL_R, CL_RG, 0, CL_RGBA};
    static const cl_channel_type types[][3] = {
        [KIND_UNORM] = {CL_UNORM_INT8, CL_UNORM_INT16},
        [KIND_SNORM] = {CL_SNORM_INT8, CL_SNORM_INT16},
        [KIND_INT] = {CL_SIGNED_INT8, CL_SIGNED_INT16, CL_SIGNED_INT32},
        [KIND_UINT] = {CL_UNSIGNED_INT8, CL_UNSIGNED_INT16, CL_UNSIGNED_INT32},
        [KIND_FLOAT] = {0, CL_HALF_FLOAT, CL_FLOAT},
    };
    bool is_newer = it->object.is_bgra || it->object.has_planes;
    if (format->family != FAMILY_COLOUR || format->kind == KIND_SRGB || (is_newer && has_quirk("nv-names")))
        return false;
    *result = (cl_image_format){it->object.is_bgra ? CL_BGRA : orders[format->channels],
                                types[format->kind][format->texel_size / format->channels / 2]};
    return true;
}

static cl_int check(const struct d3d_memory *it, cl_context handle, enum d3d_shape shape)
{
    const struct context *context = registry_find(&contexts, handle);
    const struct d3d_object *object = &it->object;
    if (!context)
        return CL_INVALID_CONTEXT;
    if (it->flags != CL_MEM_READ_WRITE && it->flags != CL_MEM_READ_ONLY && it->flags != CL_MEM_WRITE_ONLY)
        return CL_INVALID_VALUE;
    if (object->shape != shape || !object->is_plain || object->device != context->device)
        return CL_INVALID_D3D11_RESOURCE_KHR;
    if (it->subresource >= (object->has_planes ? 2 : object->levels * object->layers))
        return CL_INVALID_VALUE;
    for (int n = 0; n < MOST_OBJECTS; n++)
        if (alive[n] && alive[n]->object.resource == object->resource && alive[n]->subresource == it->subresource)
            return CL_INVALID_D3D11_RESOURCE_KHR;
    if (!object->format && !object->has_planes)
        return CL_INVALID_IMAGE_FORMAT_DESCRIPTOR;
    return fault_interrupt(fault_of(it, "create"));
}

static cl_mem allocate(const struct d3d_memory *it, cl_context context, cl_int *error)
{
    struct texels part = d3d_object_part(&it->object, it->subresource);
    cl_image_desc description = {it->object.shape == D3D_VOLUME ? CL_MEM_OBJECT_IMAGE3D : CL_MEM_OBJECT_IMAGE2D,
                                 part.size.width, part.size.height, part.size.depth};
    cl_image_format format;
    if (it->object.shape == D3D_BUFFER)
        return next.clCreateBuffer(context, it->flags, part.size.width, NULL, error);
    if (!image_format(it, part.format, &format))
        return fail(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, error);
    return next.clCreateImage(context, it->flags, &format, &description, NULL, error);
}

static struct d3d_memory **place_of(const struct d3d_memory *it)
{
    for (int n = 0; n < MOST_OBJECTS; n++)
        if (alive[n] == it)
            return &alive[n];
    abort();
}

static cl_mem create(cl_context context, cl_mem_flags flags, void *resource, enum d3d_shape shape,
                     unsigned subresource, cl_int *error)
{
    if (!resource)
        return fail(CL_INVALID_D3D11_RESOURCE_KHR, error);
    struct d3d_memory wanted = {{0}, d3d_object_hold(resource), subresource, .flags = flags ?: CL_MEM_READ_WRITE};
    cl_int code = check(&wanted, context, shape);
    cl_mem handle = code ? fail(code, error) : allocate(&wanted, context, error);
    if (!handle) {
        d3d_object_drop(&wanted.object);
        return NULL;
    }
    struct d3d_memory *it = *place_of(NULL) = memcpy(malloc(sizeof wanted), &wanted, sizeof wanted);
    registry_add(&memories, &it->record, handle);
    return handle;
}

static cl_mem from_buffer(cl_context context, cl_mem_flags flags, void *resource, cl_int *error)
{
    return create(context, flags, resource, D3D_BUFFER, 0, error);
}

static cl_mem from_2d(cl_context context, cl_mem_flags flags, void *resource, UINT subresource, cl_int *error)
{
    return create(context, flags, resource, D3D_PLANE, subresource, error);
}

static cl_mem from_3d(cl_context context, cl_mem_flags flags, void *resource, UINT subresource, cl_int *error)
{
    return create(context, flags, resource, D3D_VOLUME, subresource, error);
}

static cl_int retain(cl_mem handle)
{
    registry_retain(&memories, handle);
    return next.clRetainMemObject(handle);
}

static cl_int release(cl_mem handle)
{
    struct d3d_memory *it = registry_release(&memories, handle);
    if (it) {
        if (!fault_is(fault_of(it, "free"), "keep-reference"))
            d3d_object_drop(&it->object);
        *place_of(it) = NULL;
        free(it);
    }
    return next.clReleaseMemObject(handle);
}

static cl_int get_image_info(cl_mem image, cl_image_info name, size_t capacity, void *out, size_t *size)
{
    const struct d3d_memory *it = registry_find(&memories, image);
    if (name != CL_IMAGE_D3D11_SUBRESOURCE_KHR)
        return next.clGetImageInfo(image, name, capacity, out, size);
    return it ? answer(&it->subresource, sizeof it->subresource, capacity, out, size) : CL_INVALID_D3D11_RESOURCE_KHR;
}

static cl_int move_in_opencl(cl_command_queue queue, const struct d3d_memory *it, const struct texels *texels, bool write)
{
    cl_mem handle = it->record.handle;
    size_t origin[3] = {0}, region[] = {texels->size.width, texels->size.height, texels->size.depth};
    if (it->object.shape == D3D_BUFFER)
        return write ? next.clEnqueueWriteBuffer(queue, handle, true, 0, *region, texels->data, 0, NULL, NULL)
                     : next.clEnqueueReadBuffer(queue, handle, true, 0, *region, texels->data, 0, NULL, NULL);
    return write ? next.clEnqueueWriteImage(queue, handle, true, origin, region, 0, 0, texels->data, 0, NULL, NULL)
                 : next.clEnqueueReadImage(queue, handle, true, origin, region, 0, 0, texels->data, 0, NULL, NULL);
}

static cl_int copy(cl_command_queue queue, struct d3d_memory *it, bool acquiring)
{
    it->acquired = acquiring;
    it->uses += acquiring;
    const struct fault *fault = fault_of(it, acquiring ? "acquire" : "release");
    cl_int code = fault_interrupt(fault);
    if (code || fault_is(fault, "skip") || (!acquiring && it->flags == CL_MEM_READ_ONLY))
        return code;
    struct texels texels = d3d_object_part(&it->object, it->subresource);
    if (!(texels.data = malloc(texels.slice_pitch * texels.size.depth)))
        return CL_OUT_OF_HOST_MEMORY;
    code = acquiring ? CL_SUCCESS : move_in_opencl(queue, it, &texels, false);
    if (!code && !d3d_object_move(fault, &it->object, it->subresource, &texels, acquiring))
        code = CL_OUT_OF_RESOURCES;
    code = code ?: acquiring ? move_in_opencl(queue, it, &texels, true) : CL_SUCCESS;
    free(texels.data);
    return code;
}

static cl_int pass(bool acquiring, cl_command_queue queue, cl_uint count, const cl_mem *objects,
                   cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    if (!count != !objects)
        return CL_INVALID_VALUE;
    for (cl_uint i = 0; i < count; i++) {
        const struct d3d_memory *it = registry_find(&memories, objects[i]);
        if (!it)
            return CL_INVALID_MEM_OBJECT;
        if (it->acquired == acquiring)
            return acquiring ? CL_D3D11_RESOURCE_ALREADY_ACQUIRED_KHR : CL_D3D11_RESOURCE_NOT_ACQUIRED_KHR;
    }
    cl_int code = next.clEnqueueBarrierWithWaitList(queue, wait_count, waits, NULL);
    for (cl_uint i = 0; !code && i < count; i++)
        code = copy(queue, registry_find(&memories, objects[i]), acquiring);
    return code ?: event ? next.clEnqueueMarkerWithWaitList(queue, 0, NULL, event) : CL_SUCCESS;
}

static cl_int acquire_objects(cl_command_queue queue, cl_uint count, const cl_mem *objects, cl_uint wait_count,
                              const cl_event *waits, cl_event *event)
{
    return pass(true, queue, count, objects, wait_count, waits, event);
}

static cl_int release_objects(cl_command_queue queue, cl_uint count, const cl_mem *objects, cl_uint wait_count,
                              const cl_event *waits, cl_event *event)
{
    return pass(false, queue, count, objects, wait_count, waits, event);
}

void *d3d11_function(const char *name)
{
#define OFFER(function, stem) OFFER_AS(function, has_quirk("nv-names") ? stem "NV" : stem "KHR")
    OFFER(get_devices, "clGetDeviceIDsFromD3D11");
    OFFER(from_buffer, "clCreateFromD3D11Buffer");
    OFFER(from_2d, "clCreateFromD3D11Texture2D");
    OFFER(from_3d, "clCreateFromD3D11Texture3D");
    OFFER(acquire_objects, "clEnqueueAcquireD3D11Objects");
    OFFER(release_objects, "clEnqueueReleaseD3D11Objects");
    return NULL;
}

void install_d3d11(cl_icd_dispatch *table)
{
    table->clCreateContext = create_context;
    table->clRetainMemObject = retain;
    table->clReleaseMemObject = release;
    table->clGetImageInfo = get_image_info;
}
