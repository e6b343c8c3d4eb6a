/* A strict stand-in for libcuda.so.1 that shares real GL objects by copying, and maps what lavapipe
 * exports (see external.c). It has one device. Threads may make objects at once, and nothing else.
 * Kernels run in the background, in the order of their launches whatever their stream. Any call
 * that moves or frees data waits for them.
 *
 * Faults (see the emulator's fault.h) strike at these steps. Each takes crash, hang, the leaks and
 * `error`; a sticky code fails every later call too.
 *
 *   step              facts                                  effects of its own
 *   init, get-devices
 *   register          transfer_facts, access, surface, use   use-bound, leave-bound, null-handle
 *   first-register    (once in each context)
 *   other-gl-context  (than it first registered from)
 *   map, unmap        the same for each level, and thread    those of transfer.h; for unmap, no-wait
 *                     and stream (same or other), kernels,   and upload-overtakes
 *                     by (device-copy or other), drawn
 *                     (immediate or other)
 *   unregister        the same
 *   descriptor        the same                               widen, retype, as-layers
 *   surface           the same
 *   fetch             the same                               ignore-srgb, unnormalised
 *   array-to-host     format, as CUDA knows it (rgba8ui)     those on data, for any array
 *   launch            kernel, shared
 *   misuse            code, mistake (double-map, duplicate   accept
 *                     or other) */
#pragma once

#include <stdbool.h>

#include "cuda_abi.h"
#include "kernel_abi.h"
#include "transfer.h"

#define API __attribute__((visibility("default"))) result
#ifdef _WIN32 /* There tests/wine/cuda takes the place of gl.c and host_kernel.c. */
#define ROUTE "d3d11-cuda"
#define LIBRARY "nvcuda.dll"
#else
#define ROUTE "cuda-gl"
#define LIBRARY "libcuda.so.1"
#endif
#define TRY(call) do { result failure = (call); if (failure) return failure; } while (0)
#define REQUIRE(condition, error) do { if (!(condition)) return (error); } while (0)

enum { ARCHITECTURE = 75 };

/* context.c */
result started(void);
result ready(void); /* Started, with a current context and no sticky error. */
void poison(result error);
result interrupt(const struct fault *fault);
handle current_context(void); /* Or 0. */

API cuCtxSetCurrent(handle context);

/* watching.c */
void *watcher(const char *function); /* One of the layer's, or NULL if misuse is not watched. */
void report(const char *misuse, const char *problem);
void note_sharing(void);
result cannot(result error, const char *what); /* Say so, and give the error. */
API gpuinterop_forbid(handle start, size_t size);
void check_address(const char *user, handle address);

/* work.c */
void work_queue(void (*run)(void *), void *argument); /* It frees the argument. */
unsigned long work_queued(void), work_done(void);
unsigned long work_pending(void);
void work_wait(void);
result idle(void); /* `work_wait`, and then `ready`. */

/* stream.c */
result ready_on(handle stream); /* As `ready`, and the stream exists. */

/* handles.c. A handle is never given twice, so a stale one is always noticed. It is
 * known only in the context that made it. */
enum kind { RESOURCE, ARRAY, MEMORY, SURFACE, TEXTURE, MODULE, FUNCTION, STREAM, EVENT,
            IMPORT, CHAIN, SEMAPHORE, ALLOCATION, RANGE };

struct entry {
    handle handle, context;
    enum kind kind;
    void *object;
    struct entry *next;
};

extern struct entry *_Atomic entries; /* Kernels read it. It shrinks only while none runs. */
#define EACH(entry, wanted) \
    for (struct entry *entry = entries; entry; entry = entry->next) if (entry->kind == (wanted))

handle handle_add(enum kind kind, void *object);
void *handle_find(enum kind kind, handle handle);
void *handle_remove(enum kind kind, handle handle); /* Returns the object, or NULL. */
void handles_release_all(void); /* What the current context has shared. */

/* gl.c: what a graphics resource was registered from. */
struct original {
    void *object;
    const struct gl_format *format;
    bool is_buffer, is_volume;
    int level_count;
    struct extent levels[GL_MAX_LEVELS];
};

void original_registered(const struct fault *fault, struct original *original);
struct facts original_facts(const struct original *original, int level);
result originals_settle(void); /* Before a hand-over. */
bool original_move(const struct fault *fault, const struct original *original, int level,
                   struct texels texels, bool to_cuda);
void original_lend(const struct original *original, bool to_cuda);
void original_drop(const struct original *original);

/* host_kernel.c: a library with one kernel of a cubin, for dlsym, or NULL. */
void *compile_for_host(const void *cubin, size_t size, const char *kernel);

/* graphics.c */
struct resource;
/* It takes the original over. `verdict` is the error for one that cannot be shared. */
result resource_register(handle *registered, struct original original, unsigned flags, result verdict);
bool resource_allow_write(struct resource *resource, int level); /* False if it is read-only. */
const struct fault *resource_fault(const struct resource *resource, const char *step, int level);
void resource_note_device_copy(struct resource *resource);
void resources_catch_up(void); /* Give the originals what a faulty unmap did not wait for. */
bool resources_before_kernel(void); /* Whether any is mapped. */

/* external.c */
struct import;
struct chain {
    struct import *import; /* NULL for that of a mapped resource. */
    struct resource *resource;
    unsigned levels;
    handle arrays[GL_MAX_LEVELS];
};
void import_release(struct import *import);

/* memory.c */
struct memory {
    unsigned char *data;
    size_t size;
    struct resource *resource; /* NULL for an ordinary allocation. */
    struct import *import;     /* Likewise. */
    bool is_virtual;
};

extern size_t lost_memory; /* On the device, where only cuMemGetInfo sees it. */

/* NULL unless the range lies in one allocation, and that may be written if need be. */
unsigned char *memory_at(handle address, size_t size, bool write);

/* array.c */
struct array {
    struct descriptor descriptor;
    struct texels texels;
    struct resource *resource; /* NULL for an ordinary array. */
    int level;
    bool is_imported;
};

enum array_format array_format_of(const struct gl_format *format);
bool array_allow_write(const struct array *array);
const struct gl_format *texel_format(const struct descriptor *descriptor); /* NULL if invalid. */
const struct fault *array_fault(const struct array *array, const char *step); /* If it is mapped. */

/* sampling.c: what kernels call. */
void *surface_texel(uint64_t surface, int shape, int x_bytes, int y, int z, size_t size, bool write, int mode);
void texture_fetch(uint64_t texture, int shape, float x, float y, float z, uint32_t channels[4]);
