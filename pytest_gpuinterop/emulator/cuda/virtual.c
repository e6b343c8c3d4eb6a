/* Virtual memory. An allocation is a file whose first page marks it as the stand-in's.
 * A fault of cuda-cuda can strike at the step `import`. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "exported.h"
#include "stand_in.h"

enum { GRANULARITY = 2 << 20, PINNED = 1, ON_DEVICE = 1, DESCRIPTOR = 1, READ_WRITE = 3 };

struct location { int type, id; };
struct access { struct location location; int flags; };
struct properties {
    int type, handle_types;
    struct location location;
    void *win32;
    unsigned char flags[8];
};

struct allocation {
    int file;
    size_t size;
    bool is_exportable;
};

/* Ours are mapped whole, or not at all. */
struct range {
    struct memory memory;
    bool is_mapped;
    handle accessible;
};

static result check_properties(const struct properties *wanted)
{
    TRY(ready());
    REQUIRE(wanted->type == PINNED && wanted->location.type == ON_DEVICE && !wanted->win32, INVALID_VALUE);
    REQUIRE(!wanted->location.id, INVALID_DEVICE);
    return wanted->handle_types & ~DESCRIPTOR ? NOT_SUPPORTED : SUCCESS;
}

static handle add_allocation(struct allocation allocation)
{
    return handle_add(ALLOCATION, memcpy(malloc(sizeof allocation), &allocation, sizeof allocation));
}

API cuMemGetAllocationGranularity(size_t *step, const struct properties *wanted, int option)
{
    *step = GRANULARITY;
    return option > 1 ? INVALID_VALUE : check_properties(wanted);
}

API cuMemCreate(handle *made, size_t size, const struct properties *wanted, unsigned long long flags)
{
    TRY(check_properties(wanted));
    REQUIRE(size && size % GRANULARITY == 0 && !flags, INVALID_VALUE);
    int file = shared_file_new(CUDA_HEADER_BYTES + size);
    size_t header[] = {CUDA_HEADER_BYTES + size, CUDA_HEADER_BYTES, CUDA_MARK};
    REQUIRE(pwrite(file, header, sizeof header, 0) == sizeof header, OUT_OF_MEMORY);
    *made = add_allocation((struct allocation){file, size, wanted->handle_types});
    return SUCCESS;
}

API cuMemRelease(handle doomed)
{
    TRY(ready());
    struct allocation *allocation = handle_remove(ALLOCATION, doomed);
    REQUIRE(allocation, INVALID_VALUE);
    close(allocation->file);
    free(allocation);
    return SUCCESS;
}

API cuMemExportToShareableHandle(int *file, handle asked, int type, unsigned long long flags)
{
    TRY(ready());
    const struct allocation *allocation = handle_find(ALLOCATION, asked);
    REQUIRE(allocation && allocation->is_exportable && type == DESCRIPTOR && !flags, INVALID_VALUE);
    *file = fcntl(allocation->file, F_DUPFD_CLOEXEC, 0);
    return *file < 0 ? OUT_OF_MEMORY : SUCCESS;
}

/* The descriptor stays the caller's. */
API cuMemImportFromShareableHandle(handle *made, intptr_t file, int type)
{
    TRY(ready());
    TRY(interrupt(fault_at("cuda-cuda", "import", " ")));
    size_t header[3];
    REQUIRE(type == DESCRIPTOR, NOT_SUPPORTED);
    REQUIRE(pread(file, header, sizeof header, 0) == sizeof header && header[2] == CUDA_MARK, INVALID_VALUE);
    *made = add_allocation((struct allocation){fcntl(file, F_DUPFD_CLOEXEC, 0), header[0] - header[1], false});
    return SUCCESS;
}

static void *reserve(void *at, size_t size)
{
    return mmap(at, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0);
}

API cuMemAddressReserve(handle *address, size_t size, size_t alignment, handle hint, unsigned long long flags)
{
    TRY(ready());
    REQUIRE(size && size % GRANULARITY == 0 && !flags, INVALID_VALUE);
    REQUIRE(!alignment || alignment == GRANULARITY, NOT_SUPPORTED);
    struct range *range = malloc(sizeof *range);
    *range = (struct range){{reserve(NULL, size), size, .is_virtual = true}};
    handle_add(RANGE, range);
    *address = (handle)range->memory.data;
    return SUCCESS;
}

static result find_range(handle address, size_t size, bool is_mapped, struct entry **found)
{
    TRY(ready());
    EACH(entry, RANGE) {
        const struct range *range = (*found = entry)->object;
        if ((handle)range->memory.data == address)
            return range->memory.size == size && range->is_mapped == is_mapped ? SUCCESS : INVALID_VALUE;
    }
    return INVALID_VALUE;
}

API cuMemAddressFree(handle address, size_t size)
{
    struct entry *entry;
    TRY(find_range(address, size, false, &entry));
    munmap((void *)address, size);
    free(handle_remove(RANGE, entry->handle));
    return SUCCESS;
}

API cuMemMap(handle address, size_t size, size_t offset, handle source, unsigned long long flags)
{
    struct entry *entry;
    TRY(find_range(address, size, false, &entry));
    const struct allocation *allocation = handle_find(ALLOCATION, source);
    REQUIRE(allocation && !flags && size <= allocation->size, INVALID_VALUE);
    REQUIRE(!offset && size == allocation->size, NOT_SUPPORTED);
    mmap((void *)address, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, allocation->file, CUDA_HEADER_BYTES);
    ((struct range *)entry->object)->is_mapped = true;
    return SUCCESS;
}

/* Until then, no copy finds the memory. */
API cuMemSetAccess(handle address, size_t size, const struct access *access, size_t count)
{
    struct entry *entry;
    TRY(find_range(address, size, true, &entry));
    REQUIRE(count == 1 && access->location.type == ON_DEVICE && !access->location.id, INVALID_VALUE);
    REQUIRE(access->flags == READ_WRITE, NOT_SUPPORTED);
    struct range *range = entry->object;
    range->accessible = range->accessible ?: handle_add(MEMORY, &range->memory);
    return SUCCESS;
}

API cuMemUnmap(handle address, size_t size)
{
    struct entry *entry;
    TRY(find_range(address, size, true, &entry));
    struct range *range = entry->object;
    handle_remove(MEMORY, range->accessible);
    range->is_mapped = range->accessible = 0;
    reserve((void *)address, size);
    return SUCCESS;
}
