/* The life of a shared memory object, and questions about it. */
#include <stdlib.h>

#include "watch.h"

static struct registry objects;

void shared_add(struct shared *shared, cl_mem memory)
{
    registry_add(&objects, &shared->record, memory);
}

struct shared *shared_find(cl_mem memory)
{
    struct shared *shared = registry_find(&objects, memory);
    return shared && !shared->parent ? shared : NULL;
}

struct shared *shared_behind(cl_mem memory)
{
    struct shared *shared = registry_find(&objects, memory);
    return shared && shared->parent ? shared->parent : shared;
}

struct extent shared_size(const struct shared *shared)
{
    struct extent size = shared->object->levels[shared->level];
    if (shared->object->target == GL_TEXTURE_CUBE_MAP)
        size.depth = 1;
    return size;
}

const struct fault *shared_fault(const struct shared *shared, const char *step,
                                 const char *more_facts)
{
    const char *access = shared->flags == CL_MEM_READ_ONLY    ? "read-only"
                         : shared->flags == CL_MEM_WRITE_ONLY ? "write-only"
                                                              : "read-write";
    return fault_at(ROUTE, step, "%s face=%d access=%s use=%u refilled=%d %s",
                    transfer_facts(shared->object, shared->level).text, shared->face, access,
                    shared->acquisitions,
                    shared->buffer && ask_wrapper("was_refilled", shared->object->name), more_facts);
}

cl_int shared_use(const char *call, cl_mem memory, enum use use)
{
    struct shared *shared = shared_behind(memory);
    if (shared && !shared->acquired)
        return misuse_refuse("missing-acquire", call, shared,
                             "is not acquired. Call clEnqueueAcquireGLObjects first");
    if (shared)
        shared->use = MAX(shared->use, use);
    if (shared && use == WRITTEN)
        shared->written_by = call;
    return CL_SUCCESS;
}

static cl_int retain(cl_mem memory)
{
    registry_retain(&objects, memory);
    return next.clRetainMemObject(memory);
}

/* The application's references are counted here, not left to a destructor callback, so that the
 * GL object is let go at once and on the application's thread. */
static cl_int release(cl_mem memory)
{
    struct shared *shared = registry_release(&objects, memory);
    if (!shared)
        return next.clReleaseMemObject(memory);
    kernels_forget(memory);
    cl_int code =
        has_quirk("late-frees") ? free_in_a_batch(memory) : next.clReleaseMemObject(memory);
    if (shared->parent) {
        release(shared->parent->record.handle);
    } else {
        order_remove(shared);
        fault_interrupt(shared_fault(shared, "destroy", ""));
        if (shared->buffer && shared->buffer != memory)
            next.clReleaseMemObject(shared->buffer);
        gl_object_drop(shared->object);
    }
    free(shared);
    return code;
}

/* A view of shared storage needs that storage acquired, and keeps it alive. */
static cl_mem track_view(cl_mem view, cl_mem source)
{
    struct shared *parent = view ? shared_behind(source) : NULL, *shared;
    if (parent && (shared = calloc(1, sizeof *shared))) {
        retain(parent->record.handle);
        shared->parent = parent;
        shared_add(shared, view);
    }
    return view;
}

static cl_mem create_sub_buffer(cl_mem buffer, cl_mem_flags flags, cl_buffer_create_type type,
                                const void *region, cl_int *error)
{
    return track_view(next.clCreateSubBuffer(buffer, flags, type, region, error), buffer);
}

static cl_mem create_image(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                           const cl_image_desc *description, void *host, cl_int *error)
{
    cl_mem image = next.clCreateImage(context, flags, format, description, host, error);
    return image ? track_view(image, description->buffer) : NULL;
}

static cl_mem create_image_with_properties(cl_context context, const cl_mem_properties *properties,
                                           cl_mem_flags flags, const cl_image_format *format,
                                           const cl_image_desc *description, void *host,
                                           cl_int *error)
{
    cl_mem image = next.clCreateImageWithProperties(context, properties, flags, format, description,
                                                    host, error);
    return image ? track_view(image, description->buffer) : NULL;
}

static cl_int get_image_info(cl_mem image, cl_image_info name, size_t capacity, void *out,
                             size_t *size)
{
    struct shared *shared = shared_find(image);
    if (!shared || shared->type == CL_GL_OBJECT_BUFFER)
        return next.clGetImageInfo(image, name, capacity, out, size);
    if (name == CL_IMAGE_FORMAT)
        return answer(&shared->format, sizeof shared->format, capacity, out, size);
    if (name == CL_IMAGE_ELEMENT_SIZE)
        return answer(&(size_t){shared->object->format->texel_size}, sizeof(size_t), capacity, out,
                      size);
    cl_int code = next.clGetImageInfo(image, name, capacity, out, size);
    const struct fault *fault = shared_fault(shared, "descriptor", "");
    if (!code && out && name == CL_IMAGE_WIDTH && fault_is(fault, "widen"))
        *(size_t *)out += fault->value;
    return code;
}

static cl_int get_memory_info(cl_mem memory, cl_mem_info name, size_t capacity, void *out,
                              size_t *size)
{
    cl_int code = next.clGetMemObjectInfo(memory, name, capacity, out, size);
    struct shared *shared = !code && out && name == CL_MEM_SIZE ? shared_find(memory) : NULL;
    /* An image's size is the driver's affair, but a buffer's must be GL's. */
    if (shared && (shared->type == CL_GL_OBJECT_BUFFER
                       ? fault_is(shared_fault(shared, "descriptor", ""), "round-size")
                       : has_quirk("rounded-sizes")))
        *(size_t *)out = rounded_to_pages(*(size_t *)out);
    return code;
}

static cl_int get_gl_object_info(cl_mem memory, cl_gl_object_type *type, cl_GLuint *name)
{
    struct shared *shared = shared_find(memory);
    if (!shared)
        return memory ? CL_INVALID_GL_OBJECT : CL_INVALID_MEM_OBJECT;
    if (type)
        *type = shared->type;
    if (name)
        *name = shared->object->name;
    return CL_SUCCESS;
}

static cl_int get_gl_texture_info(cl_mem memory, cl_gl_texture_info name, size_t capacity,
                                  void *out, size_t *size)
{
    struct shared *shared = shared_find(memory);
    if (!shared || !shared->target)
        return memory ? CL_INVALID_GL_OBJECT : CL_INVALID_MEM_OBJECT;
    if (!out && !size)
        return CL_INVALID_VALUE;
    if (name == CL_GL_TEXTURE_TARGET)
        return answer(&shared->target, sizeof shared->target, capacity, out, size);
    if (name == CL_GL_MIPMAP_LEVEL)
        return answer(&shared->level, sizeof shared->level, capacity, out, size);
    return CL_INVALID_VALUE;
}

void install_objects(cl_icd_dispatch *table)
{
    table->clRetainMemObject = retain;
    table->clReleaseMemObject = release;
    table->clCreateSubBuffer = create_sub_buffer;
    table->clCreateImage = create_image;
    table->clCreateImageWithProperties = create_image_with_properties;
    table->clGetMemObjectInfo = get_memory_info;
    table->clGetImageInfo = get_image_info;
    table->clGetGLObjectInfo = get_gl_object_info;
    table->clGetGLTextureInfo = get_gl_texture_info;
}
