/* What NVIDIA's driver was seen to decline or to choose, and the errors that it gives wrongly.
 *
 *   step            facts                                            effects
 *   create-image    target, layer, storage, exists                   error
 *   upload-to-image api, format                                      error */
#include <stdio.h>

#include "wrapper.h"

#define NEXT(name) BELOW(nvidia_hooks, name)

enum { EGL_EXTENSIONS = 0x3055, EGL_BAD_ALLOC = 0x3003, EGL_BAD_PARAMETER = 0x300C };
enum { BGRA8 = 0x93A1, ABGR8888 = 0x34324241 };
const char *eglQueryString(void *display, int name);

/* 0 for a format that can have an image. */
static int why_declined(GLenum format)
{
    switch (format) {
    case GL_R8: case GL_R16: case GL_R16F: case GL_RG8: case GL_RG16: case GL_RG16F:
    case GL_RGB8: case GL_RGB16F: case GL_RGBA8: case GL_RGBA16: case GL_RGBA16F:
    case GL_SRGB8: case GL_SRGB8_ALPHA8: case GL_R3_G3_B2: case GL_RGB4: case GL_RGB5:
    case GL_RGB565: case GL_RGB10: case GL_RGBA2: case GL_RGBA4: case GL_RGB5_A1:
    case GL_RGB10_A2: case GL_RGBA12: case GL_R11F_G11F_B10F: case GL_DEPTH_COMPONENT16:
    case GL_BGRA: case BGRA8:
        return 0;
    case GL_DEPTH_COMPONENT24: case GL_DEPTH_COMPONENT32: case GL_DEPTH_COMPONENT32F:
    case GL_DEPTH24_STENCIL8: case GL_DEPTH32F_STENCIL8:
        return EGL_BAD_MATCH;
    default:
        return format == GL_RGB9_E5 ? EGL_BAD_ALLOC : EGL_BAD_PARAMETER;
    }
}

static void *create_image(void *display, void *context, unsigned kind, void *name, const int *settings)
{
    struct source source;
    int code = 0;
    if (source_describe(kind, name, settings, &source))
        code = (source.width ? why_declined(source.format) : 0)
                   ?: fault_interrupt(fault_at(NULL, "create-image", "target=%s layer=%d storage=%s exists=%d",
                                               source.target == GL_TEXTURE_CUBE_MAP ? "cube" : "other",
                                               source.layer, source.is_immutable ? "immutable" : "mutable",
                                               source.width > 0));
    return code ? raise_egl_error(code) : NEXT(eglCreateImageKHR)(display, context, kind, name, settings);
}

/* With no DRM node, it advertises dma-buf and exports nothing. */

static const char *query_string(void *display, int name)
{
    static char listed[8192];
    const char *answer = NEXT(eglQueryString)(display, name);
    if (!answer || !display || name != EGL_EXTENSIONS)
        return answer;
    snprintf(listed, sizeof listed, "%s EGL_MESA_image_dma_buf_export EGL_EXT_image_dma_buf_import "
             "EGL_EXT_image_dma_buf_import_modifiers", answer);
    return listed;
}

static unsigned query_export(void *display, void *image, int *fourcc, int *planes, uint64_t *modifiers)
{
    *fourcc = ABGR8888;
    *planes = 1;
    return true;
}

static void *export(void)
{
    return raise_egl_error(EGL_BAD_MATCH);
}

/* Imported memory is never linear. */

static void get_format_info(GLenum target, GLenum format, GLenum name, GLsizei room, GLint *answer)
{
    if (name == GL_NUM_TILING_TYPES_EXT || name == GL_TILING_TYPES_EXT)
        *answer = name == GL_TILING_TYPES_EXT ? GL_OPTIMAL_TILING_EXT : 1;
    else
        NEXT(glGetInternalformativ)(target, format, name, room, answer);
}

static void set_parameter(GLenum target, GLenum name, GLint value)
{
    GLint has_storage = false;
    if (name == GL_TEXTURE_TILING_EXT)
        REAL(glGetTexParameteriv)(target, GL_TEXTURE_IMMUTABLE_FORMAT, &has_storage);
    if (name == GL_TEXTURE_TILING_EXT && value != GL_OPTIMAL_TILING_EXT)
        raise_gl_error(GL_INVALID_VALUE);
    else if (has_storage)
        raise_gl_error(GL_INVALID_OPERATION);
    else
        NEXT(glTexParameteri)(target, name, value);
}

/* RGBA4 has eight bits a channel. */

#define STORED (format == GL_RGBA4 ? GL_RGBA8 : format)
#define PLANE GLenum target, GLsizei levels, GLenum format, GLsizei width, GLsizei height

static void store_2d(PLANE)
{
    NEXT(glTexStorage2D)(target, levels, STORED, width, height);
}

static void store_2d_in_memory(PLANE, GLuint memory, GLuint64 offset)
{
    NEXT(glTexStorageMem2DEXT)(target, levels, STORED, width, height, memory, offset);
}

static void store_3d_in_memory(PLANE, GLsizei depth, GLuint memory, GLuint64 offset)
{
    NEXT(glTexStorageMem3DEXT)(target, levels, STORED, width, height, depth, memory, offset);
}

static void upload(GLenum target, GLint level, GLint x, GLint y, GLsizei width, GLsizei height,
                   GLenum layout, GLenum type, const void *data)
{
    const struct gl_format *format = target == GL_TEXTURE_2D ? sibling_format(bound_texture()) : NULL;
    int code = format ? fault_interrupt(fault_at(NULL, "upload-to-image", "api=%s format=%s",
                                                 is_es() ? "es" : "gl", format->name)) : 0;
    if (code)
        raise_gl_error(code);
    else
        NEXT(glTexSubImage2D)(target, level, x, y, width, height, layout, type, data);
}

const struct hook nvidia_hooks[] = {
    {"eglCreateImageKHR", create_image},
    {"eglQueryString", query_string},
    {"eglExportDMABUFImageQueryMESA", query_export},
    {"eglExportDMABUFImageMESA", export},
    {"glGetInternalformativ", get_format_info},
    {"glTexParameteri", set_parameter},
    {"glTexStorage2D", store_2d},
    {"glTexStorageMem2DEXT", store_2d_in_memory},
    {"glTexStorageMem3DEXT", store_3d_in_memory},
    {"glTexSubImage2D", upload},
    {NULL},
};
