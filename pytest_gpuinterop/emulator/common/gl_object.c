#include "gl_object.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static GLint level_parameter(GLenum target, int level, GLenum name)
{
    GLint value = 0;
    gl.GetTexLevelParameteriv(target, level, name, &value);
    return value;
}

static GLint texture_parameter(GLenum target, GLenum name)
{
    GLint value = 0;
    gl.GetTexParameteriv(target, name, &value);
    return value;
}

static GLint renderbuffer_parameter(GLenum name)
{
    GLint value = 0;
    gl.GetRenderbufferParameteriv(GL_RENDERBUFFER, name, &value);
    return value;
}

static void set_format(struct gl_object *object, GLenum internal)
{
    object->internal_format = internal;
    object->format = gl_format_find(internal);
}

static GLenum face_target(const struct gl_object *object, int face)
{
    return object->target == GL_TEXTURE_CUBE_MAP ? (GLenum)(GL_TEXTURE_CUBE_MAP_POSITIVE_X + face)
                                                 : object->target;
}

static struct extent level_size(const struct gl_object *object, int level, int face)
{
    GLenum target = face_target(object, face);
    size_t width = level_parameter(target, level, GL_TEXTURE_WIDTH);
    if (!width)
        return (struct extent){0};
    size_t height = level_parameter(target, level, GL_TEXTURE_HEIGHT);
    if (object->target == GL_TEXTURE_1D_ARRAY)
        return (struct extent){width, 1, height};
    if (object->target == GL_TEXTURE_CUBE_MAP)
        return (struct extent){width, height, 6};
    return (struct extent){width, height, level_parameter(target, level, GL_TEXTURE_DEPTH)};
}

bool gl_object_is_unchanged(const struct gl_object *object, int level, int face)
{
    gl.ActiveTexture(GL_TEXTURE0 + object->unit);
    struct extent size = level_size(object, level, face);
    return !memcmp(&size, &object->levels[level], sizeof size);
}

static bool level_follows_base(const struct gl_object *object, int level)
{
    int shift = level - object->base_level;
    struct extent expected = object->levels[object->base_level];
    expected.width = MAX(1, expected.width >> shift);
    expected.height = MAX(1, expected.height >> shift);
    if (object->target == GL_TEXTURE_3D)
        expected.depth = MAX(1, expected.depth >> shift);
    for (int face = 0; face < (object->target == GL_TEXTURE_CUBE_MAP ? 6 : 1); face++) {
        struct extent size = level_size(object, level, face);
        GLenum format =
            level_parameter(face_target(object, face), level, GL_TEXTURE_INTERNAL_FORMAT);
        if (memcmp(&size, &expected, sizeof size) || format != object->internal_format)
            return false;
    }
    return true;
}

/* Section 8.17 of the OpenGL 4.6 specification. */
static bool is_complete(const struct gl_object *object)
{
    GLint shrink = texture_parameter(object->target, GL_TEXTURE_MIN_FILTER);
    GLint grow = texture_parameter(object->target, GL_TEXTURE_MAG_FILTER);
    bool nearest =
        grow == GL_NEAREST && (shrink == GL_NEAREST || shrink == GL_NEAREST_MIPMAP_NEAREST);
    const struct gl_format *format = object->format;
    if (format && (format->kind == KIND_INT || format->kind == KIND_UINT) && !nearest)
        return false;
    bool mipmapped = shrink != GL_NEAREST && shrink != GL_LINEAR;
    if (mipmapped && object->last_level < object->base_level)
        return false;
    int last = mipmapped ? object->last_level : object->base_level;
    for (int level = object->base_level; level <= last; level++)
        if (!level_follows_base(object, level))
            return false;
    return true;
}

static bool describe_texture(struct gl_object *object)
{
    GLenum target = object->target, first_face = face_target(object, 0);
    object->immutable = texture_parameter(target, GL_TEXTURE_IMMUTABLE_FORMAT);
    int limit =
        object->immutable ? texture_parameter(target, GL_TEXTURE_IMMUTABLE_LEVELS) : GL_MAX_LEVELS;
    for (int level = 0; level < MIN(limit, GL_MAX_LEVELS); level++) {
        object->levels[level] = level_size(object, level, 0);
        object->level_count += object->levels[level].width > 0;
    }
    gl.GetError(); /* Asking for a level beyond the driver's limit is an error, and gave zeros. */

    int base = object->base_level =
        MIN(texture_parameter(target, GL_TEXTURE_BASE_LEVEL), limit - 1);
    struct extent size = object->levels[base];
    if (!size.width)
        return false;
    size_t longest = MAX(MAX(size.width, size.height), target == GL_TEXTURE_3D ? size.depth : 1);
    int last = base;
    while (target != GL_TEXTURE_RECTANGLE && (longest >>= 1))
        last++;
    object->last_level = MIN(MIN(last, limit - 1), texture_parameter(target, GL_TEXTURE_MAX_LEVEL));
    set_format(object, level_parameter(first_face, base, GL_TEXTURE_INTERNAL_FORMAT));
    object->samples = level_parameter(first_face, base, GL_TEXTURE_SAMPLES);
    object->has_border = level_parameter(first_face, base, GL_TEXTURE_BORDER);
    object->complete = object->samples || is_complete(object);
    return true;
}

/* Returns the buffer's size. */
static size_t hold_buffer(struct gl_object *object, GLuint name)
{
    GLint64 size = 0, immutable = 0;
    if (!gl.IsBuffer(name))
        return 0;
    gl.GenVertexArrays(1, &object->holder);
    gl.BindVertexArray(object->holder);
    gl.BindBuffer(GL_ELEMENT_ARRAY_BUFFER, name);
    gl.GetBufferParameteri64v(GL_ELEMENT_ARRAY_BUFFER, GL_BUFFER_SIZE, &size);
    gl.GetBufferParameteri64v(GL_ELEMENT_ARRAY_BUFFER, GL_BUFFER_IMMUTABLE_STORAGE, &immutable);
    gl.GetError(); /* Before GL 4.4 there is no such question, and no such storage. */
    object->immutable = immutable;
    return size;
}

static bool describe_flat(struct gl_object *object, size_t width, size_t height)
{
    object->levels[0] = (struct extent){width, height, 1};
    object->level_count = 1;
    object->complete = true;
    return width && height;
}

static bool hold_texture_buffer(struct gl_object *object)
{
    const GLenum target = GL_TEXTURE_BUFFER;
    set_format(object, level_parameter(target, 0, GL_TEXTURE_INTERNAL_FORMAT));
    object->offset = level_parameter(target, 0, GL_TEXTURE_BUFFER_OFFSET);
    size_t width = level_parameter(target, 0, GL_TEXTURE_WIDTH);
    return hold_buffer(object, level_parameter(target, 0, GL_TEXTURE_BUFFER_DATA_STORE_BINDING)) &&
           describe_flat(object, width, 1);
}

static bool hold_texture(struct gl_object *object)
{
    if (!gl.IsTexture(object->name))
        return false;
    gl.ActiveTexture(GL_TEXTURE0 + object->unit);
    gl.BindTexture(object->target, object->name);
    if (gl.GetError() != GL_NO_ERROR)
        return false;
    return object->target == GL_TEXTURE_BUFFER ? hold_texture_buffer(object)
                                               : describe_texture(object);
}

GLenum gl_attachment(const struct gl_format *format)
{
    switch (format->family) {
    case FAMILY_DEPTH: return GL_DEPTH_ATTACHMENT;
    case FAMILY_DEPTH_STENCIL: return GL_DEPTH_STENCIL_ATTACHMENT;
    default: return GL_COLOR_ATTACHMENT0;
    }
}

static bool hold_renderbuffer(struct gl_object *object)
{
    if (!gl.IsRenderbuffer(object->name))
        return false;
    gl.BindRenderbuffer(GL_RENDERBUFFER, object->name);
    set_format(object, renderbuffer_parameter(GL_RENDERBUFFER_INTERNAL_FORMAT));
    object->samples = renderbuffer_parameter(GL_RENDERBUFFER_SAMPLES);
    bool stored = describe_flat(object, renderbuffer_parameter(GL_RENDERBUFFER_WIDTH),
                                renderbuffer_parameter(GL_RENDERBUFFER_HEIGHT));
    gl.BindRenderbuffer(GL_RENDERBUFFER, 0);
    if (stored && object->format) {
        gl.GenFramebuffers(1, &object->holder);
        gl.BindFramebuffer(GL_FRAMEBUFFER, object->holder);
        gl.FramebufferRenderbuffer(GL_FRAMEBUFFER, gl_attachment(object->format), GL_RENDERBUFFER,
                                   object->name);
    }
    return stored;
}

static bool hold(struct gl_object *object)
{
    switch (object->target) {
    case GL_RENDERBUFFER: return hold_renderbuffer(object);
    case GL_ARRAY_BUFFER:
        set_format(object, GL_R8UI);
        return describe_flat(object, hold_buffer(object, object->name), 1);
    default: return hold_texture(object);
    }
}

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static struct gl_object *every_hold;

static void enlist(struct gl_object *object)
{
    pthread_mutex_lock(&list_lock);
    object->next = every_hold;
    every_hold = object;
    for (struct gl_object *each = every_hold; each; each = each->next)
        object->holds += each->target == object->target && each->name == object->name;
    pthread_mutex_unlock(&list_lock);
}

static void unlist(struct gl_object *object)
{
    pthread_mutex_lock(&list_lock);
    struct gl_object **link = &every_hold;
    while (*link != object)
        link = &(*link)->next;
    *link = object->next;
    pthread_mutex_unlock(&list_lock);
}

struct gl_object *gl_object_hold(struct gl_group *group, GLenum target, GLuint name)
{
    struct gl_object *object = calloc(1, sizeof *object);
    if (!object || !(object->room = gl_group_enter(group, NULL))) {
        free(object);
        return NULL;
    }
    object->group = gl_group_retain(group);
    object->target = target;
    object->name = name;
    enlist(object);
    object->unit = __builtin_ctzll(~object->room->used_units);
    object->room->used_units |= UINT64_C(1) << object->unit;
    bool held = hold(object);
    if (gl_group_leave() && held)
        return object;
    gl_object_drop(object);
    return NULL;
}

void gl_object_drop(struct gl_object *object)
{
    if (gl_group_enter(object->group, object->room)) {
        if (object->target == GL_RENDERBUFFER) {
            gl.DeleteFramebuffers(1, &object->holder);
        } else {
            gl.DeleteVertexArrays(1, &object->holder);
            gl.ActiveTexture(GL_TEXTURE0 + object->unit);
            if (object->target != GL_ARRAY_BUFFER)
                gl.BindTexture(object->target, 0);
        }
        object->room->used_units &= ~(UINT64_C(1) << object->unit);
        gl_group_leave();
    }
    unlist(object);
    gl_group_release(object->group);
    free(object);
}
