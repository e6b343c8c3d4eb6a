/* EGLImages of cube faces, 3D slices and mip levels, which Mesa declines or gets wrong.
 *
 * Such an image is really one of a proxy: a 2D texture that gets the part's texels when its context
 * is left, and gives them back when that is current again.
 *
 *   step          facts                        effects
 *   make-sibling  part (slice, level or        as-linear: of an sRGB source
 *                 whole), format, width        scramble-texture, scramble-attachment
 *   use-sibling   the same                     error
 *
 * To scramble is to swap the upper and lower rows while the sibling is used in that way. */
#include "wrapper.h"

#define NEXT(name) BELOW(part_hooks, name)

enum { EGL_GL_TEXTURE_3D = 0x30B2, EGL_FIRST_FACE = 0x30B3, EGL_LAST_FACE = 0x30B8 };
enum { EGL_GL_RENDERBUFFER = 0x30B9, EGL_GL_TEXTURE_ZOFFSET = 0x30BD };

static struct proxy {
    unsigned group;
    struct source source;
    GLuint name;
    struct proxy *next;
} *proxies;

static struct image {
    void *handle, *spare; /* The second is like the first, and has room for a swap. */
    struct source source;
    struct image *next;
} *images;

static struct sibling {
    unsigned group;
    GLuint name, spare;
    struct source source;
    bool is_scrambled;
    struct sibling *next;
} *siblings;

static int setting(const int *settings, int name)
{
    for (; settings && *settings != EGL_NONE; settings += 2)
        if (*settings == name)
            return settings[1];
    return 0;
}

static void describe_renderbuffer(struct source *source)
{
    GLint bound;
    __auto_type ask = REAL(glGetRenderbufferParameteriv);
    REAL(glGetIntegerv)(GL_RENDERBUFFER_BINDING, &bound);
    REAL(glBindRenderbuffer)(GL_RENDERBUFFER, source->name);
    ask(GL_RENDERBUFFER, GL_RENDERBUFFER_INTERNAL_FORMAT, &source->format);
    ask(GL_RENDERBUFFER, GL_RENDERBUFFER_WIDTH, &source->width);
    ask(GL_RENDERBUFFER, GL_RENDERBUFFER_HEIGHT, &source->height);
    REAL(glBindRenderbuffer)(GL_RENDERBUFFER, bound);
}

static void describe_texture(struct source *source, GLenum binding)
{
    GLint bound;
    GLenum target = source->target, face = target == GL_TEXTURE_CUBE_MAP ? GL_TEXTURE_CUBE_MAP_POSITIVE_X : target;
    __auto_type ask = REAL(glGetTexLevelParameteriv);
    REAL(glGetIntegerv)(binding, &bound);
    REAL(glBindTexture)(target, source->name);
    ask(face, source->level, GL_TEXTURE_INTERNAL_FORMAT, &source->format);
    ask(face, source->level, GL_TEXTURE_WIDTH, &source->width);
    ask(face, source->level, GL_TEXTURE_HEIGHT, &source->height);
    ask(face, 1, GL_TEXTURE_WIDTH, &source->has_level_1);
    REAL(glGetTexParameteriv)(target, GL_TEXTURE_IMMUTABLE_FORMAT, &source->is_immutable);
    REAL(glBindTexture)(target, bound);
}

bool source_describe(unsigned kind, void *name, const int *settings, struct source *source)
{
    if (!current || !name || kind < EGL_GL_TEXTURE_2D || kind > EGL_GL_RENDERBUFFER)
        return false;
    bool is_face = kind >= EGL_FIRST_FACE && kind <= EGL_LAST_FACE;
    *source = (struct source){GL_RENDERBUFFER, (uintptr_t)name, .level = setting(settings, EGL_GL_TEXTURE_LEVEL),
                              .layer = is_face ? (int)kind - EGL_FIRST_FACE : setting(settings, EGL_GL_TEXTURE_ZOFFSET)};
    if (kind == EGL_GL_RENDERBUFFER) {
        describe_renderbuffer(source);
        return true;
    }
    source->target = is_face ? GL_TEXTURE_CUBE_MAP : kind == EGL_GL_TEXTURE_3D ? GL_TEXTURE_3D : GL_TEXTURE_2D;
    describe_texture(source, is_face                     ? GL_TEXTURE_BINDING_CUBE_MAP
                             : kind == EGL_GL_TEXTURE_3D ? GL_TEXTURE_BINDING_3D : GL_TEXTURE_BINDING_2D);
    return true;
}

static const struct fault *fault_of(const struct source *source, const char *step)
{
    const struct gl_format *format = gl_format_find(source->format);
    const char *part = source->target == GL_TEXTURE_3D ? "slice" : source->level ? "level" : "whole";
    return fault_at(NULL, step, "part=%s format=%s width=%d", part, format ? format->name : "other",
                    source->width);
}

/* Proxies */

static GLuint new_texture(GLenum format, const struct source *like, void *image)
{
    GLuint name, bound = bound_texture();
    REAL(glGenTextures)(1, &name);
    REAL(glBindTexture)(GL_TEXTURE_2D, name);
    if (image)
        REAL(glEGLImageTargetTexture2DOES)(GL_TEXTURE_2D, image);
    else
        REAL(glTexStorage2D)(GL_TEXTURE_2D, 1, format, like->width, like->height);
    REAL(glTexParameteri)(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    REAL(glTexParameteri)(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    REAL(glBindTexture)(GL_TEXTURE_2D, bound);
    return name;
}

static void copy(const struct proxy *proxy, bool to_proxy)
{
    const struct source *it = &proxy->source;
    if (to_proxy)
        REAL(glCopyImageSubData)(it->name, it->target, it->level, 0, 0, it->layer, proxy->name,
                                 GL_TEXTURE_2D, 0, 0, 0, 0, it->width, it->height, 1);
    else
        REAL(glCopyImageSubData)(proxy->name, GL_TEXTURE_2D, 0, 0, 0, 0, it->name, it->target,
                                 it->level, 0, 0, it->layer, it->width, it->height, 1);
}

static bool is_of(const struct proxy *proxy, GLuint name, bool is_renderbuffer)
{
    return current && proxy->group == current->group && proxy->source.name == name &&
           (proxy->source.target == GL_RENDERBUFFER) == is_renderbuffer;
}

/* Its images keep what it held. */
static void orphan(GLuint name, bool is_renderbuffer)
{
    LOCKED;
    for (struct proxy *each = proxies; each; each = each->next)
        if (is_of(each, name, is_renderbuffer)) {
            copy(each, true);
            REAL(glFinish)();
            NEXT(glDeleteTextures)(1, &each->name);
        }
    REMOVE(proxies, is_of(it, name, is_renderbuffer));
}

static void *image_of(void *display, void *context, GLuint texture)
{
    return NEXT(eglCreateImageKHR)(display, context, EGL_GL_TEXTURE_2D, (void *)(uintptr_t)texture, NULL);
}

static void *image_of_proxy(void *display, void *context, const struct source *source, GLenum format)
{
    struct proxy *proxy = FIND(proxies, is_of(it, source->name, source->target == GL_RENDERBUFFER) &&
                                         it->source.level == source->level && it->source.layer == source->layer);
    proxy = proxy ?: PREPEND(proxies, current->group, *source, new_texture(format, source, NULL));
    return image_of(display, context, proxy->name);
}

static void *create_image(void *display, void *context, unsigned kind, void *name, const int *settings)
{
    struct source source;
    if (!source_describe(kind, name, settings, &source) || !source.width)
        return NEXT(eglCreateImageKHR)(display, context, kind, name, settings);
    const struct fault *fault = fault_of(&source, "make-sibling");
    GLenum format = !fault_is(fault, "as-linear") ? source.format : source.format == GL_SRGB8 ? GL_RGB8 : GL_RGBA8;
    bool is_flat = kind == EGL_GL_TEXTURE_2D || kind == EGL_GL_RENDERBUFFER;
    bool is_whole = is_flat && !source.level && (source.is_immutable || !source.has_level_1);
    void *spare = NULL, *handle = is_whole && !fault ? NEXT(eglCreateImageKHR)(display, context, kind, name, settings)
                                                     : image_of_proxy(display, context, &source, format);
    if (handle && fault && !fault_is(fault, "as-linear")) {
        GLuint texture = new_texture(format, &source, NULL);
        spare = image_of(display, context, texture);
        NEXT(glDeleteTextures)(1, &texture);
    }
    if (handle)
        PREPEND(images, handle, spare, source);
    return handle;
}

static unsigned destroy_image(void *display, void *handle)
{
    struct image *image = FIND(images, it->handle == handle);
    if (image && image->spare)
        NEXT(eglDestroyImageKHR)(display, image->spare);
    REMOVE(images, it->handle == handle);
    return NEXT(eglDestroyImageKHR)(display, handle);
}

/* Siblings */

static struct sibling *sibling_find(GLuint name)
{
    return current ? FIND(siblings, it->group == current->group && it->name == name) : NULL;
}

const struct gl_format *sibling_format(GLuint name)
{
    struct sibling *sibling = sibling_find(name);
    return sibling ? gl_format_find(sibling->source.format) : NULL;
}

static void scramble(struct sibling *sibling, bool scrambled)
{
    if (!sibling->spare || sibling->is_scrambled == scrambled)
        return;
    sibling->is_scrambled = scrambled;
    int width = sibling->source.width, half = sibling->source.height / 2;
    __auto_type move = REAL(glCopyImageSubData);
    move(sibling->name, GL_TEXTURE_2D, 0, 0, 0, 0, sibling->spare, GL_TEXTURE_2D, 0, 0, 0, 0, width, 2 * half, 1);
    for (int from = 0, to = half; half && from <= half; from += half, to -= half)
        move(sibling->spare, GL_TEXTURE_2D, 0, 0, from, 0, sibling->name, GL_TEXTURE_2D, 0, 0, to, 0, width, half, 1);
}

static void use(GLuint name, const char *scrambling)
{
    struct sibling *sibling = sibling_find(name);
    if (sibling)
        scramble(sibling, fault_is(fault_of(&sibling->source, "make-sibling"), scrambling));
}

static void put_on_image(GLenum target, void *handle)
{
    NEXT(glEGLImageTargetTexture2DOES)(target, handle);
    struct image *image = FIND(images, it->handle == handle);
    if (image && target == GL_TEXTURE_2D)
        PREPEND(siblings, current->group, bound_texture(),
                image->spare ? new_texture(0, NULL, image->spare) : 0, image->source);
}

static void describe_level(GLenum target, GLint level, GLenum name, GLint *answer)
{
    struct sibling *sibling = target == GL_TEXTURE_2D ? sibling_find(bound_texture()) : NULL;
    int code = sibling ? fault_interrupt(fault_of(&sibling->source, "use-sibling")) : 0;
    if (code)
        raise_gl_error(code);
    else
        NEXT(glGetTexLevelParameteriv)(target, level, name, answer);
}

static void bind(GLenum target, GLuint name)
{
    use(name, "scramble-texture");
    NEXT(glBindTexture)(target, name);
}

static void bind_as_image(GLuint unit, GLuint name, GLint level, GLboolean layered, GLint layer,
                          GLenum access, GLenum format)
{
    use(name, "scramble-texture");
    NEXT(glBindImageTexture)(unit, name, level, layered, layer, access, format);
}

static void attach(GLenum framebuffer, GLenum point, GLenum target, GLuint name, GLint level)
{
    use(name, "scramble-attachment");
    NEXT(glFramebufferTexture2D)(framebuffer, point, target, name, level);
}

/* The ends of an object's life, and of a context's turn */

static void delete_textures(GLsizei count, const GLuint *names)
{
    for (GLsizei i = 0; i < count; i++) {
        struct sibling *sibling = sibling_find(names[i]);
        if (sibling) {
            scramble(sibling, false);
            REAL(glDeleteTextures)(1, &sibling->spare);
            REMOVE(siblings, it == sibling);
        }
        orphan(names[i], false);
    }
    NEXT(glDeleteTextures)(count, names);
}

static void delete_renderbuffers(GLsizei count, const GLuint *names)
{
    for (GLsizei i = 0; i < count; i++)
        orphan(names[i], true);
    NEXT(glDeleteRenderbuffers)(count, names);
}

static void exchange(bool leaving)
{
    LOCKED;
    bool moved = false;
    for (struct proxy *each = proxies; current && each; each = each->next)
        if (each->group == current->group)
            copy(each, leaving), moved = true;
    for (struct sibling *each = siblings; current && leaving && each; each = each->next)
        if (each->group == current->group && each->is_scrambled)
            scramble(each, false), moved = true;
    if (moved)
        REAL(glFinish)();
}

static unsigned make_current(void *display, void *draw, void *read, void *context)
{
    exchange(true);
    unsigned done = NEXT(eglMakeCurrent)(display, draw, read, context);
    exchange(false);
    return done;
}

const struct hook part_hooks[] = {
    {"eglCreateImageKHR", create_image},
    {"eglDestroyImageKHR", destroy_image},
    {"eglMakeCurrent", make_current},
    {"glEGLImageTargetTexture2DOES", put_on_image},
    {"glGetTexLevelParameteriv", describe_level},
    {"glBindTexture", bind},
    {"glBindImageTexture", bind_as_image},
    {"glFramebufferTexture2D", attach},
    {"glDeleteTextures", delete_textures},
    {"glDeleteRenderbuffers", delete_renderbuffers},
    {NULL},
};
