/* Reading and writing a held object. */
#include <stdio.h>
#include <sys/param.h>

#include "gl_object.h"

/* What cannot be written directly goes through a temporary object of at most about this size. */
enum { STAGING_BYTES = 4 << 20 };

struct store_names {
    GLenum alignment, row_length, image_height;
};

static void set_layout(struct store_names names, const struct gl_object *object,
                       const struct texels *texels)
{
    /* GL counts the layers of a 1D array as rows. */
    size_t row_pitch =
        object->target == GL_TEXTURE_1D_ARRAY ? texels->slice_pitch : texels->row_pitch;
    gl.PixelStorei(names.alignment, 1);
    gl.PixelStorei(names.row_length, row_pitch / texels->format->texel_size);
    gl.PixelStorei(names.image_height, texels->slice_pitch / row_pitch);
}

static void read_texture(const struct gl_object *object, int level, int face,
                         const struct texels *to)
{
    GLenum format = to->format->transfer_format, type = to->format->transfer_type;
    gl.ActiveTexture(GL_TEXTURE0 + object->unit);
    if (object->target != GL_TEXTURE_CUBE_MAP)
        gl.GetTexImage(object->target, level, format, type, to->data);
    else
        for (size_t z = 0; z < to->size.depth; z++)
            gl.GetTexImage(GL_TEXTURE_CUBE_MAP_POSITIVE_X + face + z, level, format, type,
                           texels_row(to, 0, z));
}

static void write_texture(const struct gl_object *object, int level, int face,
                          const struct texels *from)
{
    GLenum target = object->target;
    GLenum format = from->format->transfer_format, type = from->format->transfer_type;
    struct extent size = from->size;
    gl.ActiveTexture(GL_TEXTURE0 + object->unit);
    switch (target) {
    case GL_TEXTURE_1D:
        gl.TexSubImage1D(target, level, 0, size.width, format, type, from->data);
        break;
    case GL_TEXTURE_2D_ARRAY:
    case GL_TEXTURE_3D:
        gl.TexSubImage3D(target, level, 0, 0, 0, size.width, size.height, size.depth, format, type,
                         from->data);
        break;
    case GL_TEXTURE_CUBE_MAP:
        for (size_t z = 0; z < size.depth; z++)
            gl.TexSubImage2D(GL_TEXTURE_CUBE_MAP_POSITIVE_X + face + z, level, 0, 0, size.width,
                             size.height, format, type, texels_row(from, 0, z));
        break;
    default: /* One of height and depth is 1. */
        gl.TexSubImage2D(target, level, 0, 0, size.width, size.height * size.depth, format, type,
                         from->data);
    }
}

static void read_renderbuffer(const struct gl_object *object, const struct texels *to)
{
    gl.BindFramebuffer(GL_FRAMEBUFFER, object->holder);
    gl.ClampColor(GL_CLAMP_READ_COLOR, GL_FALSE);
    gl.ReadPixels(0, 0, to->size.width, to->size.height, to->format->transfer_format,
                  to->format->transfer_type, to->data);
}

static void write_renderbuffer(const struct gl_object *object, const struct texels *from)
{
    GLbitfield mask = from->format->family == FAMILY_DEPTH ? GL_DEPTH_BUFFER_BIT
                      : from->format->family == FAMILY_DEPTH_STENCIL
                          ? GL_DEPTH_BUFFER_BIT | GL_STENCIL_BUFFER_BIT
                          : GL_COLOR_BUFFER_BIT;
    GLuint texture, source;
    gl.GenTextures(1, &texture);
    gl.ActiveTexture(GL_TEXTURE0 + object->unit);
    gl.BindTexture(GL_TEXTURE_2D, texture);
    gl.GenFramebuffers(1, &source);
    gl.BindFramebuffer(GL_READ_FRAMEBUFFER, source);
    gl.BindFramebuffer(GL_DRAW_FRAMEBUFFER, object->holder);
    size_t width = from->size.width, strip = MAX(1, STAGING_BYTES / from->row_pitch);
    for (size_t y = 0; y < from->size.height; y += strip) {
        size_t rows = MIN(strip, from->size.height - y);
        gl.TexImage2D(GL_TEXTURE_2D, 0, object->internal_format, width, rows, 0,
                      from->format->transfer_format, from->format->transfer_type,
                      texels_row(from, y, 0));
        gl.FramebufferTexture2D(GL_READ_FRAMEBUFFER, gl_attachment(object->format), GL_TEXTURE_2D,
                                texture, 0);
        gl.BlitFramebuffer(0, 0, width, rows, 0, y, width, y + rows, mask, GL_NEAREST);
        gl.Finish();
    }
    gl.DeleteFramebuffers(1, &source);
    gl.DeleteTextures(1, &texture);
}

/* Only a copy may write immutable storage that was made without the dynamic bit. */
static void write_buffer(const struct gl_object *object, const struct texels *from)
{
    size_t total = from->size.width * from->format->texel_size;
    GLuint staging;
    gl.BindVertexArray(object->holder);
    gl.GenBuffers(1, &staging);
    gl.BindBuffer(GL_COPY_READ_BUFFER, staging);
    for (size_t done = 0; done < total; done += STAGING_BYTES) {
        size_t size = MIN(STAGING_BYTES, total - done);
        gl.BufferData(GL_COPY_READ_BUFFER, size, from->data + done, GL_STREAM_COPY);
        gl.CopyBufferSubData(GL_COPY_READ_BUFFER, GL_ELEMENT_ARRAY_BUFFER, 0, object->offset + done,
                             size);
    }
    gl.DeleteBuffers(1, &staging);
}

/* glGetTexImage would write the whole of a level that has grown. */
static bool enter(const struct gl_object *object, int level, int face, const struct texels *texels)
{
    if (!gl_group_enter(object->group, object->room))
        return false;
    if (gl_object_is_linear(object) || object->target == GL_RENDERBUFFER)
        return true;
    bool unchanged = true;
    for (size_t z = 0; z < (object->target == GL_TEXTURE_CUBE_MAP ? texels->size.depth : 1); z++)
        unchanged &= gl_object_is_unchanged(object, level, face + z);
    if (!unchanged) {
        fprintf(stderr, "gpuinterop emulator: GL texture %u got another size while it was shared\n",
                object->name);
        gl_group_leave();
    }
    return unchanged;
}

bool gl_object_read(struct gl_object *object, int level, int face, const struct texels *to)
{
    if (!enter(object, level, face, to))
        return false;
    set_layout((struct store_names){GL_PACK_ALIGNMENT, GL_PACK_ROW_LENGTH, GL_PACK_IMAGE_HEIGHT},
               object, to);
    if (gl_object_is_linear(object)) {
        gl.BindVertexArray(object->holder);
        gl.GetBufferSubData(GL_ELEMENT_ARRAY_BUFFER, object->offset,
                            to->size.width * to->format->texel_size, to->data);
    } else if (object->target == GL_RENDERBUFFER) {
        read_renderbuffer(object, to);
    } else {
        read_texture(object, level, face, to);
    }
    return gl_group_leave();
}

bool gl_object_write(struct gl_object *object, int level, int face, const struct texels *from)
{
    if (!enter(object, level, face, from))
        return false;
    set_layout(
        (struct store_names){GL_UNPACK_ALIGNMENT, GL_UNPACK_ROW_LENGTH, GL_UNPACK_IMAGE_HEIGHT},
        object, from);
    if (gl_object_is_linear(object))
        write_buffer(object, from);
    else if (object->target == GL_RENDERBUFFER)
        write_renderbuffer(object, from);
    else
        write_texture(object, level, face, from);
    gl.Finish();
    return gl_group_leave();
}
