#include "exported.h"

#include <stdatomic.h>

enum { CACHE_LINE = 64, RASTER_BLOCK = 4, SEMAPHORE_MARK = 0x5E3A0F02 };

bool exported_memory_map(shared_file file, size_t size, struct exported_memory *memory)
{
    size_t whole;
    /* Mesa's file begins with its own size, and with where the memory starts. */
    size_t *header = shared_file_map(file, &whole);
    if (!header)
        return false;
    if (whole < 2 * sizeof *header || header[0] != whole || header[1] > whole || size > whole - header[1]) {
        shared_file_unmap(header, whole);
        return false;
    }
    size = size == WHOLE_MEMORY ? whole - header[1] : size;
    *memory = (struct exported_memory){(unsigned char *)header + header[1], size, header, whole};
    return true;
}

void exported_memory_unmap(const struct exported_memory *memory)
{
    shared_file_unmap(memory->mapping, memory->mapping_size);
}

struct texels exported_level(const struct exported_memory *memory, size_t offset,
                             const struct gl_format *format, struct extent size,
                             enum image_shape shape, int level)
{
    for (;; level--) {
        size_t row = roundup(roundup(size.width, RASTER_BLOCK) * format->texel_size, CACHE_LINE);
        size_t slice = row * (shape == IMAGE_LINES ? 1 : roundup(size.height, RASTER_BLOCK));
        size_t end = offset + slice * size.depth;
        if (!level)
            return (struct texels){end <= memory->size ? memory->data + offset : NULL, format, size,
                                   row, slice};
        offset = end;
        size = (struct extent){MAX(size.width / 2, 1), MAX(size.height / 2, 1),
                               shape == IMAGE_VOLUME ? MAX(size.depth / 2, 1) : size.depth};
    }
}

struct semaphore {
    unsigned mark;
    bool timeline;
    _Atomic uint32_t changes;
    _Atomic uint64_t promised, claimed, reached;
};

struct semaphore *semaphore_new(bool timeline, uint64_t value, shared_file *file)
{
    size_t size;
    struct semaphore *semaphore = shared_file_map(*file = shared_file_new(sizeof *semaphore), &size);
    if (semaphore)
        *semaphore = (struct semaphore){SEMAPHORE_MARK, timeline, 0, value, 0, value};
    return semaphore;
}

struct semaphore *semaphore_open(shared_file file, bool timeline)
{
    size_t size;
    struct semaphore *semaphore = shared_file_map(file, &size);
    if (semaphore && (size < sizeof *semaphore || semaphore->mark != SEMAPHORE_MARK || semaphore->timeline != timeline)) {
        shared_file_unmap(semaphore, size);
        return NULL;
    }
    if (semaphore)
        shared_file_imported(file);
    return semaphore;
}

void semaphore_close(struct semaphore *semaphore)
{
    shared_file_unmap(semaphore, sizeof *semaphore);
}

uint64_t semaphore_promise(struct semaphore *semaphore, uint64_t value)
{
    if (semaphore->timeline)
        return value > semaphore->promised ? semaphore->promised = value : 0;
    return semaphore->promised == semaphore->claimed ? ++semaphore->promised : 0;
}

uint64_t semaphore_claim(struct semaphore *semaphore, uint64_t value)
{
    if (semaphore->timeline)
        return value;
    return semaphore->claimed < semaphore->promised ? ++semaphore->claimed : 0;
}

void semaphore_signal(struct semaphore *semaphore, uint64_t turn)
{
    uint64_t before = semaphore->reached;
    while (before < turn && !atomic_compare_exchange_weak(&semaphore->reached, &before, turn))
        continue;
    announce_change(&semaphore->changes);
}

void semaphore_wait(struct semaphore *semaphore, uint64_t turn)
{
    for (uint32_t seen = semaphore->changes; semaphore->reached < turn; seen = semaphore->changes)
        await_change(&semaphore->changes, seen);
}
