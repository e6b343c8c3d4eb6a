#include "transfer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *target_name(GLenum target)
{
    switch (target) {
    case GL_TEXTURE_1D: return "1d";
    case GL_TEXTURE_1D_ARRAY: return "1d-array";
    case GL_TEXTURE_2D: return "2d";
    case GL_TEXTURE_RECTANGLE: return "rectangle";
    case GL_TEXTURE_2D_ARRAY: return "2d-array";
    case GL_TEXTURE_3D: return "3d";
    case GL_TEXTURE_CUBE_MAP: return "cube";
    case GL_RENDERBUFFER: return "renderbuffer";
    case GL_TEXTURE_BUFFER: return "texture-buffer";
    case GL_ARRAY_BUFFER: return "buffer";
    default: return "other";
    }
}

struct facts transfer_facts(const struct gl_object *object, int level)
{
    struct facts facts;
    struct extent size = object->levels[level];
    const struct gl_format *format = object->format;
    snprintf(facts.text, sizeof facts.text,
             "format=%s target=%s level=%d levels=%d width=%zu height=%zu depth=%zu bytes=%zu "
             "storage=%s base=%d holds=%u",
             object->target == GL_ARRAY_BUFFER ? "none"
             : format                          ? format->name
                                               : "other",
             target_name(object->target), level, object->level_count, size.width, size.height,
             size.depth, size.width * size.height * size.depth * (format ? format->texel_size : 0),
             object->immutable ? "immutable" : "mutable", object->base_level, object->holds);
    return facts;
}

struct gl_object *transfer_misbind(const struct fault *fault, struct gl_object *object)
{
    if (object->target != GL_TEXTURE_2D)
        return object;
    if (fault_is(fault, "leave-bound"))
        gl.BindTexture(GL_TEXTURE_2D, object->name);
    if (!fault_is(fault, "use-bound"))
        return object;
    GLint name = 0;
    gl.GetIntegerv(GL_TEXTURE_BINDING_2D, &name);
    struct gl_object *bound = gl_object_hold(object->group, GL_TEXTURE_2D, name);
    if (!bound)
        return object;
    bool alike = bound->format == object->format &&
                 !memcmp(bound->levels, object->levels, sizeof bound->levels);
    gl_object_drop(alike ? object : bound);
    return alike ? bound : object;
}

/* A zeroed block for one level, as deep as `like` if that is some of a cube's faces. */
static struct texels new_level(const struct gl_object *object, int level, const struct texels *like)
{
    struct extent size = object->levels[level];
    if (object->target == GL_TEXTURE_CUBE_MAP)
        size.depth = like->size.depth;
    struct texels texels = texels_packed(NULL, like->format, size);
    if (!(texels.data = calloc(size.depth, texels.slice_pitch)))
        abort();
    return texels;
}

bool transfer_differs(struct gl_object *object, int level, int face, const struct texels *texels)
{
    struct texels held = new_level(object, level, texels), given = new_level(object, level, texels);
    gl_object_read(object, level, face, &held);
    texels_copy(&given, texels);
    bool differs = memcmp(held.data, given.data, held.slice_pitch * held.size.depth);
    free(held.data);
    free(given.data);
    return differs;
}

uint64_t transfer_digest(struct gl_object *object, int level)
{
    struct texels like = texels_packed(NULL, object->format, object->levels[level]);
    struct texels held = new_level(object, level, &like);
    gl_object_read(object, level, 0, &held);
    uint64_t digest = 1;
    for (size_t i = 0; i < held.slice_pitch * held.size.depth; i++)
        digest = digest * 257 + held.data[i];
    free(held.data);
    return digest;
}

static void misdirect(const struct fault *fault, const struct gl_object *object, int *level,
                      int *face, size_t faces)
{
    if (fault_is(fault, "other-level"))
        *level = (*level + fault->value + object->level_count) % object->level_count;
    if (fault_is(fault, "other-face") && object->target == GL_TEXTURE_CUBE_MAP && faces == 1)
        *face = (*face + fault->value) % 6;
}

bool transfer_from_gl(const struct fault *fault, struct gl_object *object, int level, int face,
                      const struct texels *to)
{
    if (!fault)
        return gl_object_read(object, level, face, to);
    if (fault_is(fault, "skip"))
        return true;
    misdirect(fault, object, &level, &face, to->size.depth);
    struct texels staging = new_level(object, level, to);
    bool done = gl_object_read(object, level, face, &staging);
    fault_distort(fault, &staging);
    texels_copy(to, &staging);
    free(staging.data);
    return done;
}

bool transfer_to_gl(const struct fault *fault, struct gl_object *object, int level, int face,
                    const struct texels *from)
{
    if (!fault)
        return gl_object_write(object, level, face, from);
    if (fault_is(fault, "skip"))
        return true;
    if (fault_is(fault, "clear-next-level") && level + 1 < object->level_count) {
        struct texels zeros = new_level(object, level + 1, from);
        gl_object_write(object, level + 1, face, &zeros);
        free(zeros.data);
    }
    misdirect(fault, object, &level, &face, from->size.depth);
    struct texels staging = new_level(object, level, from);
    texels_copy(&staging, from);
    fault_distort(fault, &staging);
    bool done = gl_object_write(object, level, face, &staging);
    free(staging.data);
    return done;
}
