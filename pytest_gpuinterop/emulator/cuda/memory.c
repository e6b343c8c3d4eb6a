/* Linear memory. A device pointer is a host pointer, so kernels can use it as it is. */
#include <stdlib.h>

#include "stand_in.h"

unsigned char *memory_at(handle address, size_t size, bool write)
{
    check_address("A copy", address);
    EACH(entry, MEMORY) {
        struct memory *memory = entry->object;
        size_t offset = address - (handle)memory->data;
        if (offset >= memory->size || size > memory->size - offset)
            continue;
        bool allowed = !write || !memory->resource || resource_allow_write(memory->resource, 0);
        return allowed ? memory->data + offset : NULL;
    }
    return NULL;
}

API cuMemAlloc_v2(handle *address, size_t size)
{
    TRY(ready());
    REQUIRE(size, INVALID_VALUE);
    unsigned char *data = malloc(size);
    REQUIRE(data, OUT_OF_MEMORY);
    struct memory *memory = malloc(sizeof *memory);
    *memory = (struct memory){memset(data, 0xCD, size), size};
    handle_add(MEMORY, memory);
    *address = (handle)data;
    return SUCCESS;
}

size_t lost_memory;

API cuMemGetInfo_v2(size_t *available, size_t *total)
{
    TRY(ready());
    *total = (size_t)1 << 40;
    *available = *total - lost_memory;
    EACH(entry, MEMORY)
        *available -= ((struct memory *)entry->object)->size;
    return SUCCESS;
}

API cuMemFree_v2(handle address)
{
    TRY(idle());
    EACH(entry, MEMORY) {
        struct memory *memory = entry->object;
        if ((handle)memory->data == address && !memory->resource && !memory->is_virtual) {
            gpuinterop_forbid(address, 0);
            if (memory->import)
                import_release(memory->import);
            else
                free(memory->data);
            free(handle_remove(MEMORY, entry->handle));
            return SUCCESS;
        }
    }
    return INVALID_VALUE;
}

static result copy_bytes(void *to, const void *from, size_t size)
{
    TRY(idle());
    REQUIRE(to && from, INVALID_VALUE);
    memmove(to, from, size);
    return SUCCESS;
}

API cuMemcpyHtoD_v2(handle to, const void *from, size_t size)
{
    return copy_bytes(memory_at(to, size, true), from, size);
}

API cuMemcpyDtoH_v2(void *to, handle from, size_t size)
{
    return copy_bytes(to, memory_at(from, size, false), size);
}

API cuMemcpyDtoD_v2(handle to, handle from, size_t size)
{
    return copy_bytes(memory_at(to, size, true), memory_at(from, size, false), size);
}

API cuMemcpyHtoDAsync_v2(handle to, const void *from, size_t size, handle stream)
{
    return ready_on(stream) ?: cuMemcpyHtoD_v2(to, from, size);
}

API cuMemcpyDtoHAsync_v2(void *to, handle from, size_t size, handle stream)
{
    return ready_on(stream) ?: cuMemcpyDtoH_v2(to, from, size);
}

API cuMemcpyDtoDAsync_v2(handle to, handle from, size_t size, handle stream)
{
    return ready_on(stream) ?: cuMemcpyDtoD_v2(to, from, size);
}

static result fill(handle to, const void *value, size_t size, size_t count)
{
    TRY(idle());
    unsigned char *data = memory_at(to, size * count, true);
    REQUIRE(data && to % size == 0, INVALID_VALUE);
    for (size_t i = 0; i < count; i++)
        memcpy(data + i * size, value, size);
    return SUCCESS;
}

API cuMemsetD8_v2(handle to, uint8_t value, size_t count) { return fill(to, &value, 1, count); }
API cuMemsetD32_v2(handle to, uint32_t value, size_t count) { return fill(to, &value, 4, count); }

API cuMemsetD8Async(handle to, uint8_t value, size_t count, handle stream)
{
    return ready_on(stream) ?: cuMemsetD8_v2(to, value, count);
}

API cuMemsetD32Async(handle to, uint32_t value, size_t count, handle stream)
{
    return ready_on(stream) ?: cuMemsetD32_v2(to, value, count);
}

API cuMemAllocPitch_v2(handle *address, size_t *pitch, size_t width, size_t height, unsigned unit)
{
    REQUIRE(unit == 4 || unit == 8 || unit == 16, INVALID_VALUE);
    *pitch = roundup(width, 512);
    return cuMemAlloc_v2(address, *pitch * height);
}

API cuMemHostAlloc(void **address, size_t size, unsigned flags)
{
    TRY(ready());
    return (*address = malloc(size)) ? SUCCESS : OUT_OF_MEMORY;
}

API cuMemFreeHost(void *address)
{
    TRY(idle());
    free(address);
    return SUCCESS;
}
