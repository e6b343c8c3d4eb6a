/* What Vulkan exports to an emulated importer: lavapipe's own memory, and the layer's semaphores. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "shared_file.h"
#include "texels.h"

/* The layer gives lavapipe this UUID, and each emulated importer has it too. */
#define EMULATED_UUID "emulated-sharing"

struct exported_memory {
    unsigned char *data;
    size_t size;
    void *mapping;
    size_t mapping_size;
};

enum { WHOLE_MEMORY = 0 };
/* A file of the stand-in CUDA driver begins as Mesa's does, and has the mark as its third word. */
enum { CUDA_HEADER_BYTES = 4096, CUDA_MARK = 0xC0DAF11E };

/* False unless the file is lavapipe's and has so many bytes. It stays open. */
bool exported_memory_map(shared_file file, size_t size, struct exported_memory *memory);
void exported_memory_unmap(const struct exported_memory *memory);

enum image_shape { IMAGE_LINES, IMAGE_PLANES, IMAGE_VOLUME };

/* One level of an image that starts at `offset`, as lavapipe lays it out. `size` is that of level
 * 0. Its `data` is NULL if it does not fit the memory. */
struct texels exported_level(const struct exported_memory *memory, size_t offset,
                             const struct gl_format *format, struct extent size,
                             enum image_shape shape, int level);

/* It lies in a file that each API maps. A binary one counts its signals. */
struct semaphore;

struct semaphore *semaphore_new(bool timeline, uint64_t value, shared_file *file);
/* NULL unless the file is one of that kind. Success imports it. */
struct semaphore *semaphore_open(shared_file file, bool timeline);
void semaphore_close(struct semaphore *semaphore);

/* These are for the moment at which a signal or a wait is submitted, and give what to pass to the
 * two below. They give 0 for what Vulkan forbids: a binary signal before the last one's wait, a
 * timeline's value that does not rise, and a binary wait before its signal. */
uint64_t semaphore_promise(struct semaphore *semaphore, uint64_t value);
uint64_t semaphore_claim(struct semaphore *semaphore, uint64_t value);

void semaphore_signal(struct semaphore *semaphore, uint64_t turn);
void semaphore_wait(struct semaphore *semaphore, uint64_t turn);
