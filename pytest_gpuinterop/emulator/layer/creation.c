/* clCreateFromGL*. */
#include <stdlib.h>

#include "watch.h"

static const struct kind {
    GLenum target;
    cl_gl_object_type object_type;
    cl_mem_object_type memory_type;
} buffer_kind = {GL_ARRAY_BUFFER, CL_GL_OBJECT_BUFFER, CL_MEM_OBJECT_BUFFER},
  renderbuffer_kind = {GL_RENDERBUFFER, CL_GL_OBJECT_RENDERBUFFER, CL_MEM_OBJECT_IMAGE2D},
  texture_kinds[] = {
      {GL_TEXTURE_1D, CL_GL_OBJECT_TEXTURE1D, CL_MEM_OBJECT_IMAGE1D},
      {GL_TEXTURE_1D_ARRAY, CL_GL_OBJECT_TEXTURE1D_ARRAY, CL_MEM_OBJECT_IMAGE1D_ARRAY},
      {GL_TEXTURE_BUFFER, CL_GL_OBJECT_TEXTURE_BUFFER, CL_MEM_OBJECT_IMAGE1D_BUFFER},
      {GL_TEXTURE_2D, CL_GL_OBJECT_TEXTURE2D, CL_MEM_OBJECT_IMAGE2D},
      {GL_TEXTURE_RECTANGLE, CL_GL_OBJECT_TEXTURE2D, CL_MEM_OBJECT_IMAGE2D},
      {GL_TEXTURE_CUBE_MAP, CL_GL_OBJECT_TEXTURE2D, CL_MEM_OBJECT_IMAGE2D},
      {GL_TEXTURE_2D_ARRAY, CL_GL_OBJECT_TEXTURE2D_ARRAY, CL_MEM_OBJECT_IMAGE2D_ARRAY},
      {GL_TEXTURE_3D, CL_GL_OBJECT_TEXTURE3D, CL_MEM_OBJECT_IMAGE3D},
      {0},
  };

static const struct gl_format bgra8 = {
    GL_RGBA8, "RGBA8", FAMILY_COLOUR, KIND_UNORM, 4, 4, GL_BGRA, GL_UNSIGNED_BYTE,
};

static bool is_face(GLenum target)
{
    return GL_TEXTURE_CUBE_MAP_POSITIVE_X <= target && target <= GL_TEXTURE_CUBE_MAP_NEGATIVE_Z;
}

/* A cube map is shared by the face, never whole. */
static const struct kind *texture_kind(GLenum target)
{
    for (const struct kind *kind = texture_kinds; kind->target; kind++)
        if (kind->target == GL_TEXTURE_CUBE_MAP ? is_face(target) : kind->target == target)
            return kind;
    return NULL;
}

/* Refuse a misuse with its promised code, unless a fault gives another. */
static cl_int refusal(const char *mistake, cl_int promised)
{
    return fault_interrupt(fault_at(ROUTE, "misuse", "mistake=%s", mistake)) ?: promised;
}

static cl_int check_object(const struct gl_object *object, int level)
{
    if (!object)
        return refusal("no-object", CL_INVALID_GL_OBJECT);
    if (level < object->base_level || level > MAX(object->base_level, object->last_level))
        return refusal("level", CL_INVALID_MIP_LEVEL);
    if (!object->complete || !object->levels[level].width)
        return refusal("incomplete", CL_INVALID_GL_OBJECT);
    if (object->has_border || object->samples)
        return refusal("multisample", CL_INVALID_OPERATION);
    return CL_SUCCESS;
}

/* Decide what is reported, and what the driver really holds. */
static cl_int choose_format(struct shared *shared, cl_mem_object_type type,
                            const struct fault *fault, cl_image_format *held)
{
    if (!cl_format_of(shared->layout, &shared->format))
        return CL_INVALID_IMAGE_FORMAT_DESCRIPTOR;
    /* Neither kernels nor the host can reach stencil, so a depth image is enough. */
    if (shared->layout->family == FAMILY_DEPTH_STENCIL)
        shared->layout = gl_format_find(GL_DEPTH_COMPONENT32F);
    cl_format_of(shared->layout, held);
    if (shared->layout->internal == GL_RGBA8 && !gl_object_is_linear(shared->object) &&
        has_quirk("bgra")) {
        shared->layout = &bgra8;
        shared->format.image_channel_order = held->image_channel_order = CL_BGRA;
    }
    if (fault_is(fault, "hold-as-order"))
        held->image_channel_order = fault->value;
    if (fault_is(fault, "hold-as-type"))
        held->image_channel_data_type = fault->value;
    bool usable = is_supported(shared->context, shared->flags, type, *held);
    return usable ? CL_SUCCESS : CL_INVALID_IMAGE_FORMAT_DESCRIPTOR;
}

static cl_mem allocate(struct shared *shared, cl_mem_object_type type, const struct fault *fault,
                       cl_int *code)
{
    struct extent size = shared_size(shared);
    cl_image_format held;
    if (type != CL_MEM_OBJECT_BUFFER && (*code = choose_format(shared, type, fault, &held)))
        return NULL;
    if (gl_object_is_linear(shared->object)) {
        size_t bytes = size.width * shared->layout->texel_size;
        shared->buffer = next.clCreateBuffer(shared->context, shared->flags, bytes, NULL, code);
        if (!shared->buffer || type == CL_MEM_OBJECT_BUFFER)
            return shared->buffer;
    }
    bool layered = type == CL_MEM_OBJECT_IMAGE1D_ARRAY || type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
    cl_image_desc description = {
        .image_type = type,
        .image_width = size.width,
        .image_height = size.height,
        .image_depth = layered ? 1 : size.depth,
        .image_array_size = layered ? size.depth : 0,
        .buffer = shared->buffer,
    };
    cl_mem image =
        next.clCreateImage(shared->context, shared->flags, &held, &description, NULL, code);
    if (!image && shared->buffer)
        next.clReleaseMemObject(shared->buffer);
    return image;
}

static cl_mem create(cl_context context, cl_mem_flags flags, const struct kind *kind, GLenum target,
                     int level, GLuint name, cl_int *error)
{
    fault_if_met(fault_at(ROUTE, "create-at-once", " "));
    struct gl_group *group = context_group(context);
    if (!group)
        return fail(refusal("context", CL_INVALID_CONTEXT), error);
    if (flags != CL_MEM_READ_ONLY && flags != CL_MEM_WRITE_ONLY && flags != CL_MEM_READ_WRITE)
        return fail(refusal("flags", CL_INVALID_VALUE), error);
    if (!kind)
        return fail(refusal("target", CL_INVALID_VALUE), error);
    struct shared *shared = malloc(sizeof *shared);
    if (!shared)
        return fail(CL_OUT_OF_HOST_MEMORY, error);
    *shared = (struct shared){
        .context = context,
        .flags = flags,
        .object = gl_object_hold(group, kind->target, name),
        .type = kind->object_type,
        .target = target,
        .level = level,
        .face = is_face(target) ? target - GL_TEXTURE_CUBE_MAP_POSITIVE_X : 0,
    };
    if (level < 0 && shared->object && has_quirk("mip-chains") && !fault_at(ROUTE, "whole-chain", " "))
        level = shared->level = shared->object->base_level; /* The others cannot be reached. */
    cl_mem memory = NULL;
    cl_int code = check_object(shared->object, level);
    const struct fault *fault = code ? NULL : shared_fault(shared, "create", "");
    if (!code && !(code = fault_interrupt(fault)) && !fault_is(fault, "null-handle")) {
        shared->object = transfer_misbind(fault, shared->object);
        shared->layout = shared->object->format;
        memory = allocate(shared, kind->memory_type, fault, &code);
    }
    if (memory) {
        shared->unflushed = fault_is(fault, "no-flush") ? transfer_digest(shared->object, level) : 0;
        shared_add(shared, memory);
        order_add(shared);
    } else {
        if (shared->object)
            gl_object_drop(shared->object);
        free(shared);
    }
    if (error)
        *error = code;
    return memory;
}

static cl_mem from_buffer(cl_context context, cl_mem_flags flags, cl_GLuint name, cl_int *error)
{
    return create(context, flags, &buffer_kind, 0, 0, name, error);
}

static cl_mem from_renderbuffer(cl_context context, cl_mem_flags flags, cl_GLuint name,
                                cl_int *error)
{
    return create(context, flags, &renderbuffer_kind, 0, 0, name, error);
}

static cl_mem from_texture(cl_context context, cl_mem_flags flags, cl_GLenum target, cl_GLint level,
                           cl_GLuint name, cl_int *error)
{
    return create(context, flags, texture_kind(target), target, level, name, error);
}

static const struct kind *only(cl_gl_object_type type, const struct kind *kind)
{
    return kind && kind->object_type == type ? kind : NULL;
}

static cl_mem from_texture_2d(cl_context context, cl_mem_flags flags, cl_GLenum target,
                              cl_GLint level, cl_GLuint name, cl_int *error)
{
    return create(context, flags, only(CL_GL_OBJECT_TEXTURE2D, texture_kind(target)), target, level,
                  name, error);
}

static cl_mem from_texture_3d(cl_context context, cl_mem_flags flags, cl_GLenum target,
                              cl_GLint level, cl_GLuint name, cl_int *error)
{
    return create(context, flags, only(CL_GL_OBJECT_TEXTURE3D, texture_kind(target)), target, level,
                  name, error);
}

void install_creation(cl_icd_dispatch *table)
{
    table->clCreateFromGLBuffer = from_buffer;
    table->clCreateFromGLRenderbuffer = from_renderbuffer;
    table->clCreateFromGLTexture = from_texture;
    table->clCreateFromGLTexture2D = from_texture_2d;
    table->clCreateFromGLTexture3D = from_texture_3d;
}
