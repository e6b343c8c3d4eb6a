/* Win32 sharing for Wine, which has none. It steps in between a process and its Vulkan and OpenGL.
 *
 * Shared memory is a section. lavapipe takes it as host memory and llvmpipe as a file, so DXVK's
 * Direct3D, Vulkan and OpenGL work on the same pages. Only WGL_NV_DX_interop2 copies.
 *
 *   step     of                  facts                       effects, beside those of fault_interrupt
 *   acquire  d3d11-gl, d3d11-vk  target, width and use       those on data, and skip; for RGBA8 alone
 *   lock     d3d11-gl            d3d_object_facts, and use   those of d3d_object_move
 *   submit   Direct3D's own      number                      error
 *   luid                                                     other */
#pragma once

#include <stdbool.h>

#include "exported.h"
#include "fault.h"

struct hook {
    const char *name;
    void *function;
    void **real; /* Where to keep the function that it replaces, if that is wanted. */
};

/* Each ends with a NULL name. */
extern const struct hook vulkan_hooks[], vulkan_semaphore_hooks[], opengl_hooks[], dx_interop_hooks[];

/* hooks.c */
void *gl_function(const char *name); /* The driver's. */
#define GL(name) ((__typeof__(name) *)gl_function(#name))
const void *in_chain(const void *structure, int type);

/* memory.c */
/* It lies at the start of the section. */
struct memory {
    size_t section_size, data_offset; /* The first three are as Mesa expects them in a file. */
    unsigned char driver[16];
    bool is_direct3d, is_legacy;
    LONG is_held; /* The keyed mutex. */
    uint64_t key;
    struct { bool is_rgba8, is_volume; unsigned levels; struct extent size; } image; /* For faults. */
};

/* One API's hold on it. */
struct hold {
    struct memory *memory;
    HANDLE section;
    uint64_t owner[2]; /* A VkDeviceMemory, or a GL context and a name. */
    unsigned handles_given, uses;
    void *stale; /* What it last saw, for a fault. */
    struct hold *next;
};

struct hold *memory_new(size_t size);
struct hold *memory_open(HANDLE handle, bool is_legacy); /* NULL unless it is a handle of that kind. */
HANDLE memory_handle(struct hold *hold);
void memory_close(struct hold *hold); /* Which may be NULL. */
struct hold *memory_find(uint64_t first, uint64_t second);
static inline void *memory_data(const struct memory *it) { return (char *)it + it->data_offset; }
static inline size_t memory_size(const struct memory *it) { return it->section_size - it->data_offset; }

/* `route` is NULL for Direct3D itself. */
bool mutex_acquire(struct hold *hold, uint64_t key, unsigned milliseconds, const char *route);
bool mutex_release(struct hold *hold, uint64_t key, const char *route);
