#include "exported.h"

#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { CACHE_LINE = 64, RASTER_BLOCK = 4, SEMAPHORE_MARK = 0x5E3A0F02 };

static void *map_whole(int descriptor, size_t least, size_t *size)
{
    struct stat file;
    if (fstat(descriptor, &file) || (*size = file.st_size) < least)
        return NULL;
    void *mapping = mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    return mapping == MAP_FAILED ? NULL : mapping;
}

bool exported_memory_map(int descriptor, size_t size, struct exported_memory *memory)
{
    size_t whole;
    /* Mesa's file begins with its own size, and with where the memory starts. */
    size_t *header = map_whole(descriptor, 2 * sizeof(size_t), &whole);
    if (!header)
        return false;
    if (header[0] != whole || header[1] > whole || size > whole - header[1]) {
        munmap(header, whole);
        return false;
    }
    size = size == WHOLE_MEMORY ? whole - header[1] : size;
    *memory = (struct exported_memory){(unsigned char *)header + header[1], size, header, whole};
    return true;
}

void exported_memory_unmap(const struct exported_memory *memory)
{
    munmap(memory->mapping, memory->mapping_size);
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
    _Atomic uint32_t changes; /* For the futex. */
    _Atomic uint64_t promised, claimed, reached;
};

struct semaphore *semaphore_new(bool timeline, uint64_t value, int *descriptor)
{
    size_t size;
    struct semaphore *semaphore = NULL;
    *descriptor = memfd_create("emulated semaphore", MFD_CLOEXEC);
    if (!ftruncate(*descriptor, sizeof *semaphore) && (semaphore = map_whole(*descriptor, 1, &size)))
        *semaphore = (struct semaphore){SEMAPHORE_MARK, timeline, 0, value, 0, value};
    return semaphore;
}

struct semaphore *semaphore_open(int descriptor, bool timeline)
{
    size_t size;
    struct semaphore *semaphore = map_whole(descriptor, sizeof *semaphore, &size);
    if (semaphore && (semaphore->mark != SEMAPHORE_MARK || semaphore->timeline != timeline)) {
        munmap(semaphore, size);
        return NULL;
    }
    if (semaphore)
        close(descriptor);
    return semaphore;
}

void semaphore_close(struct semaphore *semaphore)
{
    munmap(semaphore, sizeof *semaphore);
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
    semaphore->changes++;
    syscall(SYS_futex, &semaphore->changes, FUTEX_WAKE, INT_MAX);
}

void semaphore_wait(struct semaphore *semaphore, uint64_t turn)
{
    for (uint32_t seen = semaphore->changes; semaphore->reached < turn; seen = semaphore->changes)
        syscall(SYS_futex, &semaphore->changes, FUTEX_WAIT, seen, NULL);
}
