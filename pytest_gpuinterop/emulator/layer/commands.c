/* Copies, fills and maps: each is checked, and then passed on. */
#include "watch.h"

#define WAITS cl_uint wait_count, const cl_event *waits, cl_event *event
#define AFTER wait_count, waits, event
#define CHECK(call, source, destination) \
    (note_command(queue, blocking, wait_count), check(#call, source, destination, wait_count, waits))
#define FORWARD(call, source, destination, ...) \
    (CHECK(call, source, destination) ?: next.call(queue, __VA_ARGS__, AFTER))

typedef const size_t *triple;

/* For the commands that have no parameter of this name. */
static const cl_bool blocking = CL_FALSE;

static cl_int check_host_use(const char *call, cl_mem memory, enum use use)
{
    struct shared *shared = shared_behind(memory);
    if (shared && shared->format.image_channel_order == CL_DEPTH_STENCIL)
        return CL_INVALID_OPERATION;
    return shared_use(call, memory, use);
}

static cl_int check(const char *call, cl_mem source, cl_mem destination, cl_uint wait_count,
                    const cl_event *waits)
{
    if (has_gl_event(wait_count, waits))
        return CL_INVALID_EVENT;
    return check_host_use(call, source, READ) ?: check_host_use(call, destination, WRITTEN);
}

/* A fault of OpenCL itself, which strikes ordinary images too. */
static const struct fault *image_fault(const char *step, cl_mem image,
                                       const struct gl_format **layout)
{
    cl_image_format format = {0};
    cl_mem_object_type type = 0;
    next.clGetImageInfo(image, CL_IMAGE_FORMAT, sizeof format, &format, NULL);
    next.clGetMemObjectInfo(image, CL_MEM_TYPE, sizeof type, &type, NULL);
    *layout = gl_format_of(format);
    return *layout ? fault_at(ROUTE, step, "format=%s image=%s", (*layout)->name,
                              type == CL_MEM_OBJECT_IMAGE3D ? "3d" : "flat")
                   : NULL;
}

static cl_int read_image(cl_command_queue queue, cl_mem image, cl_bool blocking, triple origin,
                         triple region, size_t row_pitch, size_t slice_pitch, void *host, WAITS)
{
    const struct gl_format *layout;
    const struct fault *fault = image_fault("read-image", image, &layout);
    cl_int code = fault_interrupt(fault)
                      ?: FORWARD(clEnqueueReadImage, image, NULL, image, blocking || fault, origin,
                                 region, row_pitch, slice_pitch, host);
    if (!code && fault) {
        struct texels texels =
            texels_packed(host, layout, (struct extent){region[0], region[1], region[2]});
        texels.row_pitch = row_pitch ?: texels.row_pitch;
        texels.slice_pitch = slice_pitch ?: texels.row_pitch * region[1];
        fault_distort(fault, &texels);
    }
    return code;
}

static cl_int write_image(cl_command_queue queue, cl_mem image, cl_bool blocking, triple origin,
                          triple region, size_t row_pitch, size_t slice_pitch, const void *host,
                          WAITS)
{
    const struct gl_format *layout;
    return fault_interrupt(image_fault("write-image", image, &layout))
               ?: FORWARD(clEnqueueWriteImage, NULL, image, image, blocking, origin, region,
                          row_pitch, slice_pitch, host);
}

static cl_int fill_image(cl_command_queue queue, cl_mem image, const void *colour, triple origin,
                         triple region, WAITS)
{
    return FORWARD(clEnqueueFillImage, NULL, image, image, colour, origin, region);
}

static cl_int copy_image(cl_command_queue queue, cl_mem from, cl_mem to, triple from_origin,
                         triple to_origin, triple region, WAITS)
{
    return FORWARD(clEnqueueCopyImage, from, to, from, to, from_origin, to_origin, region);
}

static cl_int fail_buffer_copy(cl_mem image)
{
    cl_mem_object_type type = 0;
    next.clGetMemObjectInfo(image, CL_MEM_TYPE, sizeof type, &type, NULL);
    return fault_interrupt(fault_at(NULL, "copy-with-buffer", "image=%s",
                                    type == CL_MEM_OBJECT_IMAGE1D_ARRAY ? "1d-array" : "other"));
}

static cl_int copy_image_to_buffer(cl_command_queue queue, cl_mem from, cl_mem to, triple origin,
                                   triple region, size_t offset, WAITS)
{
    return fail_buffer_copy(from)
               ?: FORWARD(clEnqueueCopyImageToBuffer, from, to, from, to, origin, region, offset);
}

static cl_int copy_buffer_to_image(cl_command_queue queue, cl_mem from, cl_mem to, size_t offset,
                                   triple origin, triple region, WAITS)
{
    return fail_buffer_copy(to)
               ?: FORWARD(clEnqueueCopyBufferToImage, from, to, from, to, offset, origin, region);
}

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                          size_t size, void *host, WAITS)
{
    return FORWARD(clEnqueueReadBuffer, buffer, NULL, buffer, blocking, offset, size, host);
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, const void *host, WAITS)
{
    return FORWARD(clEnqueueWriteBuffer, NULL, buffer, buffer, blocking, offset, size, host);
}

static cl_int fill_buffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
                          size_t pattern_size, size_t offset, size_t size, WAITS)
{
    return FORWARD(clEnqueueFillBuffer, NULL, buffer, buffer, pattern, pattern_size, offset, size);
}

static cl_int copy_buffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                          size_t to_offset, size_t size, WAITS)
{
    return FORWARD(clEnqueueCopyBuffer, from, to, from, to, from_offset, to_offset, size);
}

#define RECTANGLES                                                                               \
    triple origin_a, triple origin_b, triple region, size_t row_a, size_t slice_a, size_t row_b, \
        size_t slice_b
#define BETWEEN origin_a, origin_b, region, row_a, slice_a, row_b, slice_b

static cl_int read_rectangle(cl_command_queue queue, cl_mem buffer, cl_bool blocking, RECTANGLES,
                             void *host, WAITS)
{
    return FORWARD(clEnqueueReadBufferRect, buffer, NULL, buffer, blocking, BETWEEN, host);
}

static cl_int write_rectangle(cl_command_queue queue, cl_mem buffer, cl_bool blocking, RECTANGLES,
                              const void *host, WAITS)
{
    return FORWARD(clEnqueueWriteBufferRect, NULL, buffer, buffer, blocking, BETWEEN, host);
}

static cl_int copy_rectangle(cl_command_queue queue, cl_mem from, cl_mem to, RECTANGLES, WAITS)
{
    return FORWARD(clEnqueueCopyBufferRect, from, to, from, to, BETWEEN);
}

static void *map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags,
                        size_t offset, size_t size, WAITS, cl_int *error)
{
    cl_int code = CHECK(clEnqueueMapBuffer, buffer, flags == CL_MAP_READ ? NULL : buffer);
    return code ? fail(code, error)
                : next.clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, size, AFTER,
                                          error);
}

static void *map_image(cl_command_queue queue, cl_mem image, cl_bool blocking, cl_map_flags flags,
                       triple origin, triple region, size_t *row_pitch, size_t *slice_pitch, WAITS,
                       cl_int *error)
{
    cl_int code = CHECK(clEnqueueMapImage, image, flags == CL_MAP_READ ? NULL : image);
    return code ? fail(code, error)
                : next.clEnqueueMapImage(queue, image, blocking, flags, origin, region, row_pitch,
                                         slice_pitch, AFTER, error);
}

static cl_int unmap(cl_command_queue queue, cl_mem memory, void *mapped, WAITS)
{
    return FORWARD(clEnqueueUnmapMemObject, memory, NULL, memory, mapped);
}

static cl_int marker(cl_command_queue queue, WAITS)
{
    return CHECK(clEnqueueMarkerWithWaitList, NULL, NULL)
               ?: next.clEnqueueMarkerWithWaitList(queue, AFTER);
}

static cl_int barrier(cl_command_queue queue, WAITS)
{
    return CHECK(clEnqueueBarrierWithWaitList, NULL, NULL)
               ?: next.clEnqueueBarrierWithWaitList(queue, AFTER);
}

void install_commands(cl_icd_dispatch *table)
{
    table->clEnqueueReadImage = read_image;
    table->clEnqueueWriteImage = write_image;
    table->clEnqueueFillImage = fill_image;
    table->clEnqueueCopyImage = copy_image;
    table->clEnqueueCopyImageToBuffer = copy_image_to_buffer;
    table->clEnqueueCopyBufferToImage = copy_buffer_to_image;
    table->clEnqueueReadBuffer = read_buffer;
    table->clEnqueueWriteBuffer = write_buffer;
    table->clEnqueueFillBuffer = fill_buffer;
    table->clEnqueueCopyBuffer = copy_buffer;
    table->clEnqueueReadBufferRect = read_rectangle;
    table->clEnqueueWriteBufferRect = write_rectangle;
    table->clEnqueueCopyBufferRect = copy_rectangle;
    table->clEnqueueMapBuffer = map_buffer;
    table->clEnqueueMapImage = map_image;
    table->clEnqueueUnmapMemObject = unmap;
    table->clEnqueueMarkerWithWaitList = marker;
    table->clEnqueueBarrierWithWaitList = barrier;
}
