/* The GL calls that use an object's data, or that tell the application that GL has finished. */
#include "watch.h"

/* None of these calls takes a float, so one signature can pass on the arguments of them all. */
typedef uintptr_t word;
#define WORDS(T) T a, T b, T c, T d, T e, T f, T g, T h, T i, T j, T k, T l, T m, T n, T o

struct call {
    const char *name;
    const word *arguments;
    word result;
};

#define NUMBER(position) ((GLuint)call->arguments[position])
#define RULE(name) static void name(const struct call *call)

static void use(const struct call *call, GLenum kind, GLuint name, int level)
{
    order_gl_used(call->name, (struct gl_use){kind, name, level, ANY});
}

/* Pixels that go to the host's memory have arrived on return, and so has the work before them. */
RULE(download)
{
    if (gl_integer(GL_PIXEL_PACK_BUFFER_BINDING))
        use_bound_buffer(call->name, GL_PIXEL_PACK_BUFFER);
    else
        order_gl_finished();
}

RULE(upload)
{
    use_bound_texture(call->name, NUMBER(0), NUMBER(1));
    use_bound_buffer(call->name, GL_PIXEL_UNPACK_BUFFER);
}

/* Storage that is made without data has no work pending on it. */
static void define_image(const struct call *call, int pixels)
{
    if (call->arguments[pixels] || gl_integer(GL_PIXEL_UNPACK_BUFFER_BINDING))
        upload(call);
}

static GLbitfield mask_of(GLenum part)
{
    bool deep = part == GL_DEPTH_COMPONENT || part == GL_DEPTH_STENCIL || part == GL_DEPTH;
    return deep                                               ? GL_DEPTH_BUFFER_BIT
           : part == GL_STENCIL_INDEX || part == GL_STENCIL ? GL_STENCIL_BUFFER_BIT
                                                              : GL_COLOR_BUFFER_BIT;
}

static void delete(const struct call *call, GLenum kind)
{
    const GLuint *names = (const GLuint *)call->arguments[1];
    for (GLsizei i = 0; names && i < (GLsizei)NUMBER(0); i++)
        order_gl_deleted(kind, names[i]);
}

/* clang-format off */
RULE(finish) { order_gl_finished(); }
RULE(fence) { order_gl_fenced((GLsync)call->result); }
RULE(delete_fence) { order_fence_deleted((GLsync)call->arguments[0]); }
RULE(delete_textures) { delete(call, GL_TEXTURE); }
RULE(delete_buffers) { delete(call, GL_BUFFER); }
RULE(delete_renderbuffers) { delete(call, GL_RENDERBUFFER); }
RULE(image_1d) { define_image(call, 7); }
RULE(image_2d) { define_image(call, 8); }
RULE(image_3d) { define_image(call, 9); }
RULE(texture) { use_bound_texture(call->name, NUMBER(0), NUMBER(1)); }
RULE(mipmaps) { use_bound_texture(call->name, NUMBER(0), ANY); }
RULE(get_texture) { texture(call); download(call); }
RULE(named_texture) { use(call, GL_TEXTURE, NUMBER(0), NUMBER(1)); }
RULE(named_mipmaps) { use(call, GL_TEXTURE, NUMBER(0), ANY); }
RULE(named_upload) { named_texture(call); use_bound_buffer(call->name, GL_PIXEL_UNPACK_BUFFER); }
RULE(get_named_texture) { named_texture(call); download(call); }
RULE(buffer) { use_bound_buffer(call->name, NUMBER(0)); }
RULE(new_buffer) { if (call->arguments[2]) buffer(call); }
RULE(get_buffer) { buffer(call); finish(call); }
RULE(map) { buffer(call); if (NUMBER(1) != GL_WRITE_ONLY) finish(call); }
RULE(map_range) { buffer(call); if (NUMBER(3) & GL_MAP_READ_BIT) finish(call); }
RULE(copy_buffer) { buffer(call); use_bound_buffer(call->name, NUMBER(1)); }
RULE(named_buffer) { use(call, GL_BUFFER, NUMBER(0), ANY); }
RULE(new_named_buffer) { if (call->arguments[2]) named_buffer(call); }
RULE(get_named_buffer) { named_buffer(call); finish(call); }
RULE(map_named) { named_buffer(call); if (NUMBER(1) != GL_WRITE_ONLY) finish(call); }
RULE(map_named_range) { named_buffer(call); if (NUMBER(3) & GL_MAP_READ_BIT) finish(call); }
RULE(copy_named_buffer) { named_buffer(call); use(call, GL_BUFFER, NUMBER(1), ANY); }
RULE(read_pixels) { use_read_framebuffer(call->name, mask_of(NUMBER(4))); download(call); }
RULE(clear) { use_draw_framebuffer(call->name, NUMBER(0)); }
RULE(begin) { use_in_draw(call->name, false); }
RULE(draw) { use_in_draw(call->name, true); }
RULE(draw_indexed) { draw(call); use_bound_buffer(call->name, GL_ELEMENT_ARRAY_BUFFER); }
RULE(indirect) { draw(call); use_bound_buffer(call->name, GL_DRAW_INDIRECT_BUFFER); }
RULE(indexed_indirect) { indirect(call); use_bound_buffer(call->name, GL_ELEMENT_ARRAY_BUFFER); }
RULE(compute) { use_program_resources(call->name); }
/* clang-format on */

RULE(wait_for_fence)
{
    if ((GLenum)call->result == GL_ALREADY_SIGNALED ||
        (GLenum)call->result == GL_CONDITION_SATISFIED)
        order_fence_passed((GLsync)call->arguments[0]);
}

RULE(poll_fence)
{
    const GLint *status = (const GLint *)call->arguments[4];
    if (NUMBER(1) == GL_SYNC_STATUS && NUMBER(2) && status && *status == GL_SIGNALED)
        order_fence_passed((GLsync)call->arguments[0]);
}

RULE(copy_image)
{
    for (int at = 0; at <= 6; at += 6) /* The source, and then the destination. */
        if (NUMBER(at + 1) != GL_TEXTURE_CUBE_MAP) /* Which faces is not followed. */
            use(call, NUMBER(at + 1) == GL_RENDERBUFFER ? GL_RENDERBUFFER : GL_TEXTURE, NUMBER(at),
                NUMBER(at + 2));
}

RULE(blit)
{
    use_read_framebuffer(call->name, NUMBER(8));
    use_draw_framebuffer(call->name, NUMBER(8));
}

RULE(clear_buffer)
{
    if (NUMBER(0) == GL_COLOR)
        use_draw_buffer(call->name, NUMBER(1));
    else
        use_draw_framebuffer(call->name, mask_of(NUMBER(0)));
}

/* clang-format off */
#define CALLS(X)                                                                                   \
    X(Finish, finish) X(FenceSync, fence) X(ClientWaitSync, wait_for_fence)                        \
    X(GetSynciv, poll_fence) X(DeleteSync, delete_fence)                                           \
    X(GetQueryObjectiv, finish) X(GetQueryObjectuiv, finish)                                       \
    X(GetQueryObjecti64v, finish) X(GetQueryObjectui64v, finish)                                   \
    X(DeleteTextures, delete_textures) X(DeleteTexturesEXT, delete_textures)                       \
    X(DeleteBuffers, delete_buffers) X(DeleteBuffersARB, delete_buffers)                           \
    X(DeleteRenderbuffers, delete_renderbuffers) X(DeleteRenderbuffersEXT, delete_renderbuffers)   \
    X(TexImage1D, image_1d) X(TexImage2D, image_2d) X(TexImage3D, image_3d)                        \
    X(TexSubImage1D, upload) X(TexSubImage2D, upload) X(TexSubImage3D, upload)                     \
    X(CopyTexSubImage1D, texture) X(CopyTexSubImage2D, texture) X(CopyTexSubImage3D, texture)      \
    X(GenerateMipmap, mipmaps) X(GetTexImage, get_texture) X(GetnTexImage, get_texture)            \
    X(TextureSubImage1D, named_upload) X(TextureSubImage2D, named_upload)                          \
    X(TextureSubImage3D, named_upload) X(CopyTextureSubImage1D, named_texture)                     \
    X(CopyTextureSubImage2D, named_texture) X(CopyTextureSubImage3D, named_texture)                \
    X(ClearTexImage, named_texture) X(ClearTexSubImage, named_texture)                             \
    X(GenerateTextureMipmap, named_mipmaps) X(GetTextureImage, get_named_texture)                  \
    X(GetTextureSubImage, get_named_texture) X(CopyImageSubData, copy_image)                       \
    X(BufferData, new_buffer) X(BufferDataARB, new_buffer) X(BufferStorage, new_buffer)            \
    X(BufferSubData, buffer) X(BufferSubDataARB, buffer) X(ClearBufferData, buffer)                \
    X(ClearBufferSubData, buffer) X(UnmapBuffer, buffer) X(UnmapBufferARB, buffer)                 \
    X(GetBufferSubData, get_buffer) X(GetBufferSubDataARB, get_buffer) X(MapBuffer, map)           \
    X(MapBufferARB, map) X(MapBufferRange, map_range) X(CopyBufferSubData, copy_buffer)            \
    X(NamedBufferData, new_named_buffer) X(NamedBufferStorage, new_named_buffer)                   \
    X(NamedBufferSubData, named_buffer) X(ClearNamedBufferData, named_buffer)                      \
    X(ClearNamedBufferSubData, named_buffer) X(UnmapNamedBuffer, named_buffer)                     \
    X(GetNamedBufferSubData, get_named_buffer) X(MapNamedBuffer, map_named)                        \
    X(MapNamedBufferRange, map_named_range) X(CopyNamedBufferSubData, copy_named_buffer)           \
    X(ReadPixels, read_pixels) X(ReadnPixels, read_pixels) X(ReadnPixelsARB, read_pixels)          \
    X(BlitFramebuffer, blit) X(BlitFramebufferEXT, blit) X(Clear, clear)                           \
    X(ClearBufferiv, clear_buffer) X(ClearBufferuiv, clear_buffer) X(ClearBufferfv, clear_buffer)  \
    X(Begin, begin) X(DrawArrays, draw) X(DrawArraysInstanced, draw)                               \
    X(DrawArraysInstancedBaseInstance, draw) X(MultiDrawArrays, draw)                              \
    X(DrawTransformFeedback, draw) X(DrawElements, draw_indexed)                                   \
    X(DrawRangeElements, draw_indexed) X(DrawElementsInstanced, draw_indexed)                      \
    X(DrawElementsBaseVertex, draw_indexed) X(DrawRangeElementsBaseVertex, draw_indexed)           \
    X(DrawElementsInstancedBaseVertex, draw_indexed)                                               \
    X(DrawElementsInstancedBaseInstance, draw_indexed)                                             \
    X(DrawElementsInstancedBaseVertexBaseInstance, draw_indexed)                                   \
    X(MultiDrawElements, draw_indexed) X(MultiDrawElementsBaseVertex, draw_indexed)                \
    X(DrawArraysIndirect, indirect) X(MultiDrawArraysIndirect, indirect)                           \
    X(DrawElementsIndirect, indexed_indirect) X(MultiDrawElementsIndirect, indexed_indirect)       \
    X(DispatchCompute, compute) X(DispatchComputeIndirect, compute)
/* clang-format on */

/* The rules ask GL about its state, and must raise no error in the application's context. */
static bool can_be_asked(void)
{
    const char *version = (const char *)gl.GetString(GL_VERSION);
    return version && strcmp(version, is_es() ? "OpenGL ES 3.2" : "4.5") > 0;
}

static word pass_on(size_t position, const char *name, void (*rule)(const struct call *),
                    const word *w)
{
    struct call call = {name, w, 0};
    /* GL answers no questions once glBegin has been called. */
    bool watched = !gl_own_work && can_be_asked(), early = rule == begin;
    if (watched && early)
        rule(&call);
    call.result = ((word(*)(WORDS(word)))dispatch_original(position))(
        w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12], w[13],
        w[14]);
    if (watched && !early)
        rule(&call);
    return call.result;
}

#define POSITION(name, rule) AT_##name,
enum { CALLS(POSITION) HOOK_COUNT };

#define HOOK(name, rule)                                                \
    static word hook_##name(WORDS(word))                                \
    {                                                                   \
        return pass_on(AT_##name, "gl" #name, rule, (word[]){WORDS()}); \
    }
CALLS(HOOK)

#define ROW(name, rule) {"gl" #name, (gl_function)hook_##name},
static const struct gl_hook hooks[] = {CALLS(ROW)};

static bool cannot_watch(void)
{
    misuse_report("unwatched", "GL's calls cannot be followed, so their misuse goes unnoticed. "
                               "That needs OpenGL 4.5 or OpenGL ES 3.2, Mesa and libglvnd");
    return false;
}

bool watch_current_context(void)
{
    return (can_be_asked() && dispatch_install(hooks, HOOK_COUNT)) || cannot_watch();
}

void watch_gl(struct gl_group *group)
{
    if (!is_watching())
        return;
    misuse_log("used: the emulator\n");
    /* With no context current, the group's own speaks for the application's. */
    struct gl_context current;
    bool watched = !gl_window_current(&current) || can_be_asked();
    if ((watched && gl_group_enter(group, NULL)) || cannot_watch()) {
        watched = watch_current_context();
        gl_group_leave();
        if (watched)
            order_add_group(group);
    }
}
