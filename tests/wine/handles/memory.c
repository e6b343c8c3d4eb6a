#include <stdlib.h>
#include <wincrypt.h>

#include "handles.h"

enum { PAGE = 4096, LEGACY_MARK = 0x40000002 };

static SRWLOCK lock; /* DXVK frees memory on a thread of its own. */
static struct hold *holds;

static struct hold *add(HANDLE section)
{
    size_t size;
    struct memory *memory = shared_file_map((shared_file)section, &size);
    if (!memory) {
        CloseHandle(section);
        return NULL;
    }
    struct hold *hold = malloc(sizeof *hold);
    AcquireSRWLockExclusive(&lock);
    *hold = (struct hold){memory, section, .next = holds};
    holds = hold;
    ReleaseSRWLockExclusive(&lock);
    return hold;
}

struct hold *memory_new(size_t size)
{
    static BYTE digest[20]; /* llvmpipe imports only a file that has the SHA-1 of its name. */
    if (!*digest)
        CryptHashCertificate(0, CALG_SHA1, 0, (const BYTE *)"llvmpipe", 8, digest, &(DWORD){sizeof digest});
    size = PAGE + roundup(size, PAGE);
    struct hold *hold = add((HANDLE)shared_file_new(size));
    if (hold) {
        *hold->memory = (struct memory){size, PAGE};
        memcpy(hold->memory->driver, digest, sizeof hold->memory->driver);
        ((size_t *)memory_data(hold->memory))[-1] = PAGE; /* By this Mesa finds the start again. */
    }
    return hold;
}

static HANDLE duplicate(HANDLE handle)
{
    HANDLE self = GetCurrentProcess(), copy = NULL;
    DuplicateHandle(self, handle, self, &copy, 0, false, DUPLICATE_SAME_ACCESS);
    return copy;
}

/* A legacy handle is only a number, which nobody can close. Here it works within one process. */
HANDLE memory_handle(struct hold *hold)
{
    hold->handles_given++;
    return hold->memory->is_legacy ? (HANDLE)((uintptr_t)hold->section | LEGACY_MARK) : duplicate(hold->section);
}

struct hold *memory_open(HANDLE handle, bool is_legacy)
{
    if (is_legacy != (((uintptr_t)handle & LEGACY_MARK) == LEGACY_MARK))
        return NULL;
    return add(duplicate((HANDLE)((uintptr_t)handle & ~LEGACY_MARK)));
}

struct hold *memory_find(uint64_t first, uint64_t second)
{
    AcquireSRWLockShared(&lock);
    struct hold *hold = holds;
    while (hold && (hold->owner[0] != first || hold->owner[1] != second))
        hold = hold->next;
    ReleaseSRWLockShared(&lock);
    return first ? hold : NULL;
}

void memory_close(struct hold *hold)
{
    if (!hold)
        return;
    AcquireSRWLockExclusive(&lock);
    struct hold **link = &holds;
    while (*link != hold)
        link = &(*link)->next;
    *link = hold->next;
    ReleaseSRWLockExclusive(&lock);
    UnmapViewOfFile(hold->memory);
    CloseHandle(hold->section);
    free(hold->stale);
    free(hold);
}

static const struct fault *fault_of(const struct hold *hold, const char *route, unsigned use)
{
    __auto_type image = &hold->memory->image;
    if (!route || !image->is_rgba8)
        return NULL;
    return fault_at(route, "acquire", "format=rgba8 target=%s width=%u use=%u",
                    image->is_volume ? "3d" : image->size.depth > 1 ? "2d-array" : "2d", (unsigned)image->size.width, use);
}

static void damage(const struct fault *fault, const struct hold *hold)
{
    const struct memory *it = hold->memory;
    struct exported_memory all = {memory_data(it), memory_size(it)};
    if (fault_is(fault, "skip") && hold->stale)
        memcpy(all.data, hold->stale, all.size);
    for (unsigned level = 0; fault && level < it->image.levels; level++) {
        struct texels texels = exported_level(&all, 0, gl_format_find(GL_RGBA8), it->image.size,
                                              it->image.is_volume ? IMAGE_VOLUME : IMAGE_PLANES, level);
        fault_distort(fault, &texels);
    }
}

bool mutex_acquire(struct hold *hold, uint64_t key, unsigned milliseconds, const char *route)
{
    volatile struct memory *it = hold->memory;
    for (uint64_t end = GetTickCount64() + milliseconds; it->key != key || InterlockedExchange(&it->is_held, true); Sleep(1))
        if (GetTickCount64() >= end)
            return false;
    const struct fault *fault = fault_of(hold, route, ++hold->uses);
    damage(fault, hold);
    return !fault_interrupt(fault);
}

bool mutex_release(struct hold *hold, uint64_t key, const char *route)
{
    struct memory *it = hold->memory;
    if (fault_is(fault_of(hold, route, hold->uses + 1), "skip"))
        hold->stale = memcpy(realloc(hold->stale, memory_size(it)), memory_data(it), memory_size(it));
    it->key = key;
    return InterlockedExchange(&it->is_held, false);
}
