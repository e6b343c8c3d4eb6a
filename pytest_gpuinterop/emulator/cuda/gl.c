/* Graphics resources that are OpenGL's objects. */
#include "stand_in.h"

API cuGLGetDevices_v2(unsigned *count, int *devices, unsigned room, int list)
{
    TRY(started());
    REQUIRE(list >= 1 && list <= 3, INVALID_VALUE);
    REQUIRE(gl_group_current(), INVALID_GRAPHICS_CONTEXT);
    TRY(interrupt(fault_at(ROUTE, "get-devices", " ")));
    *count = 1;
    if (room)
        devices[0] = 0;
    return SUCCESS;
}

/* Beside the documented formats it takes RGB, snorm, sRGB and RGB10_A2, but no depth. Of those,
 * NVIDIA's driver takes only sRGB, and RGB that is neither snorm nor half. */
static result check_format(const struct gl_object *object)
{
    const struct gl_format *format = object->format;
    REQUIRE(!object->samples && !object->has_border && format, INVALID_VALUE);
    if (has_quirk("nvidia"))
        REQUIRE(format->kind != KIND_SNORM && format->family != FAMILY_PACKED &&
                format->internal != GL_RGB16F, INVALID_VALUE);
    return format->family == FAMILY_DEPTH || format->family == FAMILY_DEPTH_STENCIL ? INVALID_VALUE
                                                                                    : SUCCESS;
}

static result register_object(handle *registered, GLenum target, GLuint name, unsigned flags)
{
    TRY(ready());
    /* The header does not say that flags combine. */
    REQUIRE(flags <= REGISTER_GATHER && !(flags & (flags - 1)), INVALID_VALUE);
    TRY(originals_settle());
    static struct { handle context; struct gl_group *group; } first;
    const struct fault *fault = fault_at(ROUTE, "other-gl-context", " ");
    if (fault && first.context != current_context())
        first = (__typeof__(first)){current_context(), gl_group_retain(gl_group_current())};
    if (fault && !gl_group_is_current(first.group))
        TRY(interrupt(fault));
    struct gl_object *object = gl_object_hold(gl_group_current(), target, name);
    REQUIRE(object, INVALID_VALUE);
    struct original original = {object, object->format, target == GL_ARRAY_BUFFER,
                                target == GL_TEXTURE_3D, object->level_count};
    memcpy(original.levels, object->levels, sizeof original.levels);
    return resource_register(registered, original, flags, check_format(object));
}

API cuGraphicsGLRegisterBuffer(handle *registered, GLuint name, unsigned flags)
{
    REQUIRE(flags <= WRITE_DISCARD, INVALID_VALUE);
    return register_object(registered, GL_ARRAY_BUFFER, name, flags);
}

API cuGraphicsGLRegisterImage(handle *registered, GLuint name, GLenum target, unsigned flags)
{
    switch (target) {
    case GL_TEXTURE_2D: case GL_TEXTURE_RECTANGLE: case GL_TEXTURE_CUBE_MAP:
    case GL_TEXTURE_3D: case GL_TEXTURE_2D_ARRAY: case GL_RENDERBUFFER:
        return register_object(registered, target, name, flags);
    default:
        return INVALID_VALUE;
    }
}

void original_registered(const struct fault *fault, struct original *original)
{
    original->object = transfer_misbind(fault, original->object);
}

struct facts original_facts(const struct original *original, int level)
{
    return transfer_facts(original->object, level);
}

result originals_settle(void)
{
    REQUIRE(gl_group_current(), INVALID_GRAPHICS_CONTEXT);
    gl_finish_current();
    return SUCCESS;
}

bool original_move(const struct fault *fault, const struct original *original, int level,
                   struct texels texels, bool to_cuda)
{
    __typeof__(transfer_to_gl) *move = to_cuda ? transfer_from_gl : transfer_to_gl;
    struct gl_object *object = original->object;
    if (!fault_is(fault, "other-face") || object->target != GL_TEXTURE_CUBE_MAP)
        return move(fault, object, level, 0, &texels);
    bool moved = true;
    texels.size.depth = 1;
    for (int face = 0; face < 6; face++, texels.data += texels.slice_pitch)
        moved &= move(fault, object, level, face, &texels);
    return moved;
}

void original_drop(const struct original *original) { gl_object_drop(original->object); }

void original_lend(const struct original *original, bool to_cuda)
{
    const struct gl_object *object = original->object;
    GLenum kind = original->is_buffer ? GL_BUFFER : object->target == GL_RENDERBUFFER ? GL_RENDERBUFFER : GL_TEXTURE;
    void (*tell)(GLenum, GLuint, const char *, const char *) =
        watcher(to_cuda ? "gpuinterop_lend" : "gpuinterop_take_back");
    if (tell)
        tell(kind, object->name, "missing-release", "while CUDA has it mapped. Unmap it first");
}
