/* A hold on a GL texture, renderbuffer or buffer.
 *
 * The object is kept bound in a private context and is never reached by name again. So its
 * storage outlives the name, and a new object that gets the same name is not mistaken for it. */
#pragma once

#include "gl_group.h"
#include "texels.h"

enum { GL_MAX_LEVELS = 17 };

struct gl_object {
    GLenum target; /* A texture target (a whole cube map), GL_RENDERBUFFER or GL_ARRAY_BUFFER. */
    GLuint name;
    GLenum internal_format;
    const struct gl_format *format; /* NULL if unknown. A buffer's is R8UI. */
    struct extent levels[GL_MAX_LEVELS]; /* All zero where a level is not defined. */
    int level_count; /* How many are defined. */
    int base_level, last_level; /* The range that GL would sample with a mipmap filter. */
    int samples; /* 0 unless multisampled, and then it cannot be read or written. */
    bool complete, immutable, has_border;
    unsigned holds; /* On this name when this one began, itself included. */

    struct gl_object *next;
    struct gl_group *group;
    struct gl_room *room;
    unsigned unit; /* Holds a texture. */
    GLuint holder; /* A framebuffer holds a renderbuffer, and a vertex array a buffer. */
    size_t offset; /* Of a texture buffer's range. */
};

/* NULL if `name` is not such an object, or has no storage. */
struct gl_object *gl_object_hold(struct gl_group *group, GLenum target, GLuint name);
void gl_object_drop(struct gl_object *object);

static inline bool gl_object_is_linear(const struct gl_object *object)
{
    return object->target == GL_ARRAY_BUFFER || object->target == GL_TEXTURE_BUFFER;
}

/* Between `gl_group_enter` and `gl_group_leave`: whether a texture's level still has its size. */
bool gl_object_is_unchanged(const struct gl_object *object, int level, int face);

/* Copy a whole level, or `size.depth` faces of a cube map's level from `face` on (else pass 0).
 * With the object's own format the bits are unchanged; GL converts to or from any other.
 * Neither waits for the application's GL work (see `gl_finish_current`); a write is finished
 * on return. Both fail if GL has given a texture's level another size since the hold began. */
bool gl_object_read(struct gl_object *object, int level, int face, const struct texels *to);
bool gl_object_write(struct gl_object *object, int level, int face, const struct texels *from);

/* Where a renderbuffer of this format attaches. */
GLenum gl_attachment(const struct gl_format *format);
