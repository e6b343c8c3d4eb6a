/* A copy of a shared texture's first level in host memory, which another's write does not end.
 *
 *   step      facts  effects
 *   download  role   old-copy
 *
 * A download is answered from the copy. An upload makes one; so does a download, except of imported
 * memory, where only a whole upload does, after a download. The context's own GPU work drops it. */
#include "wrapper.h"

#define NEXT(name) BELOW(host_copy_hooks, name)

static struct copy {
    unsigned group;
    GLuint name;
    void *data; /* NULL if the texture has only been downloaded. */
    struct copy *next;
} *copies;

static struct copy *copy_find(GLuint name)
{
    return current ? FIND(copies, it->group == current->group && it->name == name) : NULL;
}

static void drop(GLuint name)
{
    struct copy *copy = copy_find(name);
    if (copy)
        free(copy->data);
    REMOVE(copies, it == copy);
}

/* The bound texture, if the fault strikes it. */
static struct texture *struck(GLenum target, GLint level)
{
    struct texture *texture = target == GL_TEXTURE_2D && !level ? texture_find(bound_texture()) : NULL;
    bool has_copy = texture && texture->storage->format && !is_es() &&
                    fault_is(fault_at(NULL, "download", "role=%s", texture->role), "old-copy");
    return has_copy ? texture : NULL;
}

static size_t size_of(const struct texture *texture)
{
    GLint width = 0, height = 0;
    REAL(glGetTexLevelParameteriv)(GL_TEXTURE_2D, 0, GL_TEXTURE_WIDTH, &width);
    REAL(glGetTexLevelParameteriv)(GL_TEXTURE_2D, 0, GL_TEXTURE_HEIGHT, &height);
    return (size_t)width * height * texture->storage->format->texel_size;
}

static void keep(const struct texture *texture, bool with_data)
{
    const struct gl_format *format = texture->storage->format;
    drop(texture->name);
    void *data = with_data ? malloc(size_of(texture)) : NULL;
    PREPEND(copies, current->group, texture->name, data);
    REAL(glPixelStorei)(GL_PACK_ALIGNMENT, 1);
    if (data)
        REAL(glGetTexImage)(GL_TEXTURE_2D, 0, format->transfer_format, format->transfer_type, data);
}

static void download(GLenum target, GLint level, GLenum layout, GLenum type, void *data)
{
    struct texture *texture = struck(target, level);
    struct copy *copy = texture ? copy_find(texture->name) : NULL;
    if (copy && copy->data && type == texture->storage->format->transfer_type) {
        memcpy(data, copy->data, size_of(texture));
        return;
    }
    NEXT(glGetTexImage)(target, level, layout, type, data);
    if (texture)
        keep(texture, !texture->storage->is_memory);
}

static void upload(GLenum target, GLint level, GLint x, GLint y, GLsizei width, GLsizei height,
                   GLenum layout, GLenum type, const void *data)
{
    NEXT(glTexSubImage2D)(target, level, x, y, width, height, layout, type, data);
    struct texture *texture = struck(target, level);
    bool is_whole = texture && size_of(texture) == (size_t)width * height * texture->storage->format->texel_size;
    if (texture && (!texture->storage->is_memory || (is_whole && copy_find(texture->name))))
        keep(texture, true);
    else if (target == GL_TEXTURE_2D && !level)
        drop(bound_texture());
}

static void specify(GLenum target, GLint level, GLint format, GLsizei width, GLsizei height,
                    GLint border, GLenum layout, GLenum type, const void *data)
{
    drop(bound_texture());
    NEXT(glTexImage2D)(target, level, format, width, height, border, layout, type, data);
}

static void give_image(GLenum target, void *image)
{
    drop(bound_texture());
    NEXT(glEGLImageTargetTexture2DOES)(target, image);
}

static void attach(GLenum framebuffer, GLenum point, GLenum target, GLuint name, GLint level)
{
    drop(name);
    NEXT(glFramebufferTexture2D)(framebuffer, point, target, name, level);
}

static void bind_as_image(GLuint unit, GLuint name, GLint level, GLboolean layered, GLint layer,
                          GLenum access, GLenum format)
{
    drop(name);
    NEXT(glBindImageTexture)(unit, name, level, layered, layer, access, format);
}

static void make_view(GLuint view, GLenum target, GLuint name, GLenum format, GLuint level,
                      GLuint levels, GLuint layer, GLuint layers)
{
    drop(name);
    NEXT(glTextureView)(view, target, name, format, level, levels, layer, layers);
}

static void copy_image(GLuint from, GLenum from_target, GLint from_level, GLint from_x, GLint from_y,
                       GLint from_z, GLuint to, GLenum target, GLint level, GLint x, GLint y, GLint z,
                       GLsizei width, GLsizei height, GLsizei depth)
{
    drop(to);
    NEXT(glCopyImageSubData)(from, from_target, from_level, from_x, from_y, from_z, to, target, level,
                             x, y, z, width, height, depth);
}

static void delete_textures(GLsizei count, const GLuint *names)
{
    for (GLsizei i = 0; i < count; i++)
        drop(names[i]);
    NEXT(glDeleteTextures)(count, names);
}

const struct hook host_copy_hooks[] = {
    {"glGetTexImage", download},
    {"glTexSubImage2D", upload},
    {"glTexImage2D", specify},
    {"glEGLImageTargetTexture2DOES", give_image},
    {"glFramebufferTexture2D", attach},
    {"glBindImageTexture", bind_as_image},
    {"glTextureView", make_view},
    {"glCopyImageSubData", copy_image},
    {"glDeleteTextures", delete_textures},
    {NULL},
};
