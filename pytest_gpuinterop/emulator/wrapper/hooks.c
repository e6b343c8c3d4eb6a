/* The calls that the faults of wrapper.h strike in. Each passes its arguments on unchanged. */
#include <stdio.h>
#include <unistd.h>

#include "wrapper.h"

unsigned eglDestroyContext(void *display, void *context);
void *eglCreateSyncKHR(void *display, unsigned kind, const int *settings);

static void *create_context(void *display, void *config, void *shares_with, const int *settings)
{
    if (has_quirk("slow-contexts"))
        sleep(1);
    void *context = REAL(eglCreateContext)(display, config, shares_with, settings);
    if (context)
        context_add(context, shares_with);
    return context;
}

static unsigned destroy_context(void *display, void *context)
{
    context_remove(context);
    return REAL(eglDestroyContext)(display, context);
}

static unsigned make_current(void *display, void *draw, void *read, void *context)
{
    unsigned done = REAL(eglMakeCurrent)(display, draw, read, context);
    if (done)
        current = context_find(context);
    return done;
}

static struct texture *attached_texture(void)
{
    GLint framebuffer = 0, kind = 0, name = 0;
    __auto_type ask = REAL(glGetFramebufferAttachmentParameteriv);
    REAL(glGetIntegerv)(GL_DRAW_FRAMEBUFFER_BINDING, &framebuffer);
    if (framebuffer)
        ask(GL_DRAW_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE, &kind);
    if (kind)
        ask(GL_DRAW_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_FRAMEBUFFER_ATTACHMENT_OBJECT_NAME, &name);
    return texture_find(kind == GL_RENDERBUFFER ? name + AS_RENDERBUFFER : name);
}

static void attach(const char *role, struct storage *storage)
{
    struct texture *texture = texture_add(bound_texture(), role, storage);
    char facts[32];
    snprintf(facts, sizeof facts, "alone=%d nth=%u", texture_is_alone(texture),
             storage->textures_made);
    texture_distort(texture, texture_fault(texture, "attach", facts));
    if (!current->has_shared)
        fault_interrupt(fault_at(route_of(storage), "first-share", " "));
    current->has_shared = true;
}

static int level_among(const int *settings)
{
    for (; settings && *settings != EGL_NONE; settings += 2)
        if (*settings == EGL_GL_TEXTURE_LEVEL)
            return settings[1];
    return 0;
}

static void *create_image(void *display, void *context, unsigned kind, void *name, const int *settings)
{
    fault_if_met(fault_at(NULL, "image-at-once", " "));
    if (kind == EGL_LINUX_DMA_BUF && settings && !context && !name)
        return import_dma_buf(display, settings);
    void *image = REAL(eglCreateImageKHR)(display, context, kind, name, settings);
    if (image && kind == EGL_GL_TEXTURE_2D && current && !level_among(settings)) {
        GLuint bound = bound_texture();
        REAL(glBindTexture)(GL_TEXTURE_2D, (uintptr_t)name);
        texture_add((uintptr_t)name, "source", storage_add((uintptr_t)image, false));
        REAL(glBindTexture)(GL_TEXTURE_2D, bound);
    }
    return image;
}

static unsigned destroy_image(void *display, void *image)
{
    storage_remove((uintptr_t)image, false);
    return REAL(eglDestroyImageKHR)(display, image);
}

static void image_target(GLenum target, void *image)
{
    struct texture *before = target == GL_TEXTURE_2D ? texture_find(bound_texture()) : NULL;
    if (fault_is(texture_fault(before, "retarget", ""), "skip"))
        return;
    if (before)
        texture_remove(before->name);
    REAL(glEGLImageTargetTexture2DOES)(target, image);
    struct storage *storage = storage_find((uintptr_t)image, false);
    if (storage && target == GL_TEXTURE_2D)
        attach("target", storage);
}

static void immutable_on_image(GLuint name, void *image, const GLint *settings)
{
    int code = fault_interrupt(fault_at(NULL, "image-storage", " "));
    if (code)
        raise_gl_error(code);
    else
        REAL(glEGLImageTargetTextureStorageEXT)(name, image, settings);
}

static void specify(GLenum target, GLint level, GLint format, GLsizei width, GLsizei height,
                    GLint border, GLenum layout, GLenum type, const void *data)
{
    if (target == GL_TEXTURE_2D && !level)
        texture_remove(bound_texture());
    REAL(glTexImage2D)(target, level, format, width, height, border, layout, type, data);
}

static void renderbuffer_on_image(GLenum target, void *image)
{
    GLint name = 0;
    REAL(glEGLImageTargetRenderbufferStorageOES)(target, image);
    REAL(glGetIntegerv)(GL_RENDERBUFFER_BINDING, &name);
    struct storage *storage = storage_find((uintptr_t)image, false);
    if (storage)
        PREPEND(textures, current->group, name + AS_RENDERBUFFER, "renderbuffer", storage);
}

static void delete_renderbuffers(GLsizei count, const GLuint *names)
{
    for (GLsizei i = 0; i < count; i++)
        texture_remove(names[i] + AS_RENDERBUFFER);
    REAL(glDeleteRenderbuffers)(count, names);
}

static void storage_in_memory(GLenum target, GLsizei levels, GLenum format, GLsizei width,
                              GLsizei height, GLuint memory, GLuint64 offset)
{
    REAL(glTexStorageMem2DEXT)(target, levels, format, width, height, memory, offset);
    if (target == GL_TEXTURE_2D)
        attach("import", storage_find(memory, true) ?: storage_add(memory, true));
}

static void delete_memory(GLsizei count, const GLuint *names)
{
    for (GLsizei i = 0; i < count; i++)
        storage_remove(names[i], true);
    REAL(glDeleteMemoryObjectsEXT)(count, names);
}

static void delete_textures(GLsizei count, const GLuint *names)
{
    for (GLsizei i = 0; i < count; i++)
        texture_remove(names[i]);
    REAL(glDeleteTextures)(count, names);
}

static void after(const char *step, struct texture *texture)
{
    texture_distort(texture, texture_fault(texture, step, ""));
}

static void upload(GLenum target, GLint level, GLint x, GLint y, GLsizei width, GLsizei height,
                   GLenum layout, GLenum type, const void *data)
{
    struct texture *texture = target == GL_TEXTURE_2D ? texture_find(bound_texture()) : NULL;
    if (fault_is(texture_fault(texture, "upload", ""), "skip"))
        return;
    REAL(glTexSubImage2D)(target, level, x, y, width, height, layout, type, data);
    after("upload", texture);
}

static void draw(GLenum mode, GLint first, GLsizei count)
{
    if (fault_is(texture_fault(attached_texture(), "draw", ""), "skip"))
        return;
    REAL(glDrawArrays)(mode, first, count);
    after("draw", attached_texture());
}

static void blit(GLint x0, GLint y0, GLint x1, GLint y1, GLint to_x0, GLint to_y0, GLint to_x1,
                 GLint to_y1, GLbitfield aspects, GLenum filter)
{
    REAL(glBlitFramebuffer)(x0, y0, x1, y1, to_x0, to_y0, to_x1, to_y1, aspects, filter);
    after("blit", attached_texture());
}

static void clear(GLenum aspect, GLint buffer, const GLfloat *colour)
{
    bool zero_one = aspect == GL_COLOR;
    for (int channel = 0; zero_one && channel < 4; channel++)
        zero_one = colour[channel] == 0 || colour[channel] == 1;
    const char *fact = zero_one ? "zero-one=1" : "zero-one=0";
    if (!fault_is(texture_fault(attached_texture(), "clear", fact), "skip"))
        REAL(glClearBufferfv)(aspect, buffer, colour);
}

/* Not waiting leaves the other side with what the last wait gave it. A software driver's contexts
 * wait for each other all the same, so those contents are put back. */
static void before_wait(const char *step)
{
    LOCKED;
    GLsync fence = NULL;
    bool busy = false;
    for (struct texture *texture = textures; current && texture; texture = texture->next) {
        if (texture->group != current->group || !fault_is(texture_fault(texture, step, ""), "no-wait"))
            continue;
        if (!fence) {
            fence = REAL(glFenceSync)(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
            GLenum end = REAL(glClientWaitSync)(fence, GL_SYNC_FLUSH_COMMANDS_BIT, 0);
            busy = end == GL_TIMEOUT_EXPIRED;
            REAL(glDeleteSync)(fence);
        }
        texture_exchange(texture, busy);
    }
}

static void *create_sync(void *display, unsigned kind, const int *settings)
{
    before_wait("fence");
    return REAL(eglCreateSyncKHR)(display, kind, settings);
}

static void finish(void)
{
    before_wait("finish");
    REAL(glFinish)();
}

const struct hook fault_hooks[] = {
    {"eglCreateContext", create_context},
    {"eglDestroyContext", destroy_context},
    {"eglMakeCurrent", make_current},
    {"eglCreateImageKHR", create_image},
    {"eglDestroyImageKHR", destroy_image},
    {"eglCreateSyncKHR", create_sync},
    {"glEGLImageTargetTexture2DOES", image_target},
    {"glEGLImageTargetTextureStorageEXT", immutable_on_image},
    {"glTexImage2D", specify},
    {"glEGLImageTargetRenderbufferStorageOES", renderbuffer_on_image},
    {"glDeleteRenderbuffers", delete_renderbuffers},
    {"glTexStorageMem2DEXT", storage_in_memory},
    {"glDeleteMemoryObjectsEXT", delete_memory},
    {"glDeleteTextures", delete_textures},
    {"glTexSubImage2D", upload},
    {"glDrawArrays", draw},
    {"glBlitFramebuffer", blit},
    {"glClearBufferfv", clear},
    {"glFinish", finish},
    {NULL, NULL},
};
