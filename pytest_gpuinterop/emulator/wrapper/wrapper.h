/* An EGL driver for libglvnd that passes every call to a real one, but for one fault.
 *
 * It follows level 0 of 2D textures that lie in an EGLImage or in imported memory. Faults strike at
 * these steps, on egl-image, vk-gl or their ES routes, as the texture and the context say:
 *
 *   step                 facts                                  effects
 *   upload, draw, blit   format, width, height, levels, role    those on data, afterwards
 *   upload               the same                               skip
 *   clear                the same, and zero-one                 skip
 *   fence, finish        the same                               no-wait
 *   attach               the same, and alone and nth            those on data
 *   first-share          (once in each context)                 the leaks
 *
 * A role is source, target or import. Effects on data need OpenGL 4.5. On any dma-buf route:
 *
 *   import               fourcc                                 use-fourcc, drop-offset */
#pragma once

#include <stdint.h>

#include "fault.h"
#include "gl_calls.h"

enum { EGL_NONE = 0x3038, EGL_LINUX_DMA_BUF = 0x3270 };
void *eglCreateImageKHR(void *display, void *context, unsigned kind, void *name, const int *settings);

/* vendor.c */
void *real(const char *name);
#define REAL(name) ((__typeof__(&name))real(#name))

/* hooks.c: NULL for a function that is left alone. */
void *hook_for(const char *name);

/* dma_buf.c */
void *import_dma_buf(void *display, const int *settings);

/* textures.c. One thread at a time may call. */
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

struct texture {
    unsigned group;
    GLuint name;
    const char *role;
    struct storage *storage;
    struct texture *next;
};

extern __thread struct context *current;
extern struct texture *textures;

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
