/* An EGL driver for libglvnd that passes every call to a real one, but for its faults and quirks.
 *
 * It follows level 0 of 2D textures that lie in an EGLImage or in imported memory. Faults strike at
 * these steps, on egl-image, vk-gl or their ES routes, as the texture and the context say:
 *
 *   step                 facts                                  effects
 *   upload, draw, blit   format, width, height, levels, role    those on data, afterwards
 *   upload               the same                               skip, through-host
 *   clear                the same, and zero-one                 skip
 *   fence, finish        the same                               no-wait
 *   attach               the same, and alone and nth            those on data
 *   draw                 the same                               skip
 *   retarget             the same                               skip
 *   image-storage        (none)                                 error
 *   image-at-once        (two threads make images)              crash
 *   first-share          (once in each context)                 the leaks
 *
 * A role is source, target, renderbuffer or import. Effects on data need OpenGL 4.5. On any dma-buf route:
 *
 *   import               fourcc                                 use-fourcc, drop-offset
 *
 * The other files with hooks name their own steps. */
#pragma once

#include <stdint.h>
#include <stdlib.h>

#include "fault.h"
#include "gl_calls.h"

enum { EGL_NONE = 0x3038, EGL_LINUX_DMA_BUF = 0x3270, EGL_BAD_MATCH = 0x3009 };
enum { EGL_GL_TEXTURE_2D = 0x30B1, EGL_GL_TEXTURE_LEVEL = 0x30BC };
void *eglCreateContext(void *display, void *config, void *shares_with, const int *settings);
unsigned eglMakeCurrent(void *display, void *draw, void *read, void *context);
unsigned eglDestroyImageKHR(void *display, void *image);
void *eglCreateImageKHR(void *display, void *context, unsigned kind, void *name, const int *settings);

/* vendor.c */
void *real(const char *name);
#define REAL(name) ((__typeof__(&name))real(#name))

/* The next error that the application asks for. The second gives NULL. */
void raise_gl_error(GLenum code);
void *raise_egl_error(int code);

/* A call passes through each list of hooks in turn. A list ends with a NULL name. */
struct hook {
    const char *name;
    void *function;
};
extern const struct hook nvidia_hooks[], part_hooks[], host_copy_hooks[], other_driver_hooks[],
    fault_hooks[];
void *function_below(const struct hook *list, const char *name);
#define BELOW(list, name)                                                                         \
    ((__typeof__(&name))({                                                                        \
        static void *found;                                                                       \
        found ?: (found = function_below(list, #name));                                           \
    }))

/* parts.c: what an EGLImage is asked to be made of. A level that does not exist has no width. */
struct source {
    GLenum target;
    GLuint name;
    GLint level, layer, format, width, height, is_immutable, has_level_1;
};
/* False if it is no object of the current context's. */
bool source_describe(unsigned kind, void *name, const int *settings, struct source *source);
/* That of its source, for a texture on an image. Otherwise, or if it is unknown, NULL. */
const struct gl_format *sibling_format(GLuint name);

/* dma_buf.c */
void *import_dma_buf(void *display, const int *settings);

/* textures.c */
struct context {
    void *handle;
    unsigned group;
    bool has_shared;
    struct context *next;
};

/* An EGLImage or a memory object. */
struct storage {
    uintptr_t handle;
    bool is_memory;
    const struct gl_format *format;
    struct extent size;
    int levels;
    unsigned textures_made;
    unsigned char *at_last_wait;
    struct storage *next;
};

enum { AS_RENDERBUFFER = 1 << 30 }; /* Added to the name of one that is followed as a texture. */

struct texture {
    unsigned group;
    GLuint name;
    const char *role;
    struct storage *storage;
    struct texture *next;
};

extern __thread struct context *current;
extern struct texture *textures;

/* Until the end of the block. Every list is under this one lock, which a thread may take again. */
int lock_lists(void);
void unlock_lists(int *unused);
#define LOCKED __attribute__((cleanup(unlock_lists))) int locked = lock_lists()

#define PREPEND(list, ...)                                                                        \
    ({                                                                                            \
        LOCKED;                                                                                   \
        __typeof__(list) added = malloc(sizeof *added);                                           \
        *added = (__typeof__(*added)){__VA_ARGS__, .next = list};                                 \
        list = added;                                                                             \
    })

/* The first `it` that fits, or NULL. */
#define FIND(list, fits)                                                                          \
    ({                                                                                            \
        LOCKED;                                                                                   \
        __typeof__(list) it = list;                                                               \
        while (it && !(fits))                                                                     \
            it = it->next;                                                                        \
        it;                                                                                       \
    })

#define REMOVE(list, fits)                                                                        \
    ({                                                                                            \
        LOCKED;                                                                                   \
        for (__typeof__(list) *link = &list, it; (it = *link);)                                   \
            if (fits)                                                                             \
                *link = it->next, free(it);                                                       \
            else                                                                                  \
                link = &it->next;                                                                 \
    })

GLuint bound_texture(void);
bool is_es(void);

void context_add(void *handle, void *shares_with);
struct context *context_find(void *handle);
void context_remove(void *handle);

/* Of the texture that is bound to GL_TEXTURE_2D. */
struct storage *storage_add(uintptr_t handle, bool is_memory);
struct storage *storage_find(uintptr_t handle, bool is_memory);
void storage_remove(uintptr_t handle, bool is_memory);

struct texture *texture_add(GLuint name, const char *role, struct storage *storage);
struct texture *texture_find(GLuint name);
void texture_remove(GLuint name);
bool texture_is_alone(const struct texture *texture);

const char *route_of(const struct storage *storage);
/* NULL for a NULL texture too. */
const struct fault *texture_fault(const struct texture *texture, const char *step, const char *facts);
void texture_distort(const struct texture *texture, const struct fault *fault);
/* Remember what it holds. If `go_back`, give it what was remembered before. */
void texture_exchange(const struct texture *texture, bool go_back);
