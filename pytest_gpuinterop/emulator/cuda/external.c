/* Memory and semaphores from Vulkan. The memory is lavapipe's own, so nothing is copied.
 *
 *   step of vk-cuda  facts          effects of its own
 *   import           bytes
 *   destroy                         zero
 *   map-buffer       bytes          ignore-offset, shift
 *   map-array        format, offset ignore-offset
 *                    layered, chain narrow-layers
 *   wait, signal     kind           no-wait */
#include <stdlib.h>

#include "exported.h"
#include "stand_in.h"

#define EXTERNAL_ROUTE "vk-cuda"

struct import {
    struct exported_memory memory;
    bool dedicated;
    unsigned users; /* Its handle, and each mapping. */
};

struct imported_semaphore {
    struct semaphore *shared;
    bool timeline;
};

static bool is_zero(const unsigned *words, size_t count)
{
    return !count || (!*words && is_zero(words + 1, count - 1));
}

void import_release(struct import *import)
{
    if (--import->users)
        return;
    exported_memory_unmap(&import->memory);
    free(import);
}

API cuImportExternalMemory(handle *made, const struct memory_handle *given)
{
    TRY(ready());
    REQUIRE(given->type == OPAQUE_HANDLE, NOT_SUPPORTED);
    REQUIRE(given->size && !(given->flags & ~DEDICATED) && is_zero(given->reserved, 16), INVALID_VALUE);
    const struct fault *fault = fault_at(EXTERNAL_ROUTE, "import", "bytes=%llu", given->size);
    TRY(interrupt(fault));
    lost_memory += fault_is(fault, "leak-on-device") ? given->size : 0;
    struct exported_memory memory;
    REQUIRE(exported_memory_map(given->handle.file, given->size, &memory), OPERATING_SYSTEM);
    shared_file_imported(given->handle.file);
    struct import *import = malloc(sizeof *import);
    *import = (struct import){memory, given->flags & DEDICATED, 1};
    note_sharing();
    *made = handle_add(IMPORT, import);
    return SUCCESS;
}

API cuDestroyExternalMemory(handle doomed)
{
    TRY(idle());
    struct import *import = handle_find(IMPORT, doomed);
    REQUIRE(import, INVALID_HANDLE);
    REQUIRE(import->users == 1, INVALID_VALUE); /* The manual wants the mappings freed by hand. */
    if (fault_is(fault_at(EXTERNAL_ROUTE, "destroy", " "), "zero"))
        memset(import->memory.data, 0, import->memory.size);
    import_release(handle_remove(IMPORT, doomed));
    return SUCCESS;
}

API cuExternalMemoryGetMappedBuffer(handle *address, handle source, const struct buffer_span *span)
{
    TRY(ready());
    struct import *import = handle_find(IMPORT, source);
    REQUIRE(import, INVALID_HANDLE);
    REQUIRE(span->size && span->offset + span->size <= import->memory.size, INVALID_VALUE);
    REQUIRE(!span->flags && is_zero(span->reserved, 16), INVALID_VALUE);
    struct memory *memory = malloc(sizeof *memory);
    const struct fault *fault = fault_at(EXTERNAL_ROUTE, "map-buffer", "bytes=%zu", import->memory.size);
    long offset = fault_is(fault, "ignore-offset") ? 0 : span->offset + (fault_is(fault, "shift") ? fault->value : 0);
    *memory = (struct memory){import->memory.data + offset, span->size, NULL, import};
    import->users++;
    handle_add(MEMORY, memory);
    *address = (handle)memory->data;
    return SUCCESS;
}

static struct array level_of(const struct import *import, const struct chain_place *place, int level)
{
    struct descriptor whole = place->descriptor;
    bool layered = whole.flags & (ARRAY_LAYERED | ARRAY_CUBE), volume = whole.depth && !layered;
    const char *chain = place->levels == 1 ? "none" : MAX(whole.width, whole.height) >> place->levels ? "short" : "full";
    const struct fault *fault = fault_at(EXTERNAL_ROUTE, "map-array", "format=%s offset=%llu layered=%d chain=%s",
                                         texel_format(&whole)->name, place->offset, layered, chain);
    struct texels texels = exported_level(
        &import->memory, fault_is(fault, "ignore-offset") ? 0 : place->offset, texel_format(&whole),
        (struct extent){whole.width, MAX(whole.height, 1), MAX(whole.depth, 1)},
        volume ? IMAGE_VOLUME : whole.height ? IMAGE_PLANES : IMAGE_LINES, level);
    if (fault_is(fault, "narrow-layers"))
        texels.slice_pitch = texels.row_pitch * texels.size.height - texels.row_pitch / 2;
    struct descriptor own = {texels.size.width, whole.height ? texels.size.height : 0,
                             whole.depth ? texels.size.depth : 0, whole.format, whole.channels, whole.flags};
    return (struct array){own, texels, .is_imported = true};
}

API cuExternalMemoryGetMappedMipmappedArray(handle *made, handle source, const struct chain_place *place)
{
    TRY(ready());
    struct import *import = handle_find(IMPORT, source);
    const struct descriptor *whole = &place->descriptor;
    REQUIRE(import, INVALID_HANDLE);
    REQUIRE(texel_format(whole) && whole->width && is_zero(place->reserved, 16), INVALID_VALUE);
    REQUIRE(!(whole->flags & ~(ARRAY_LAYERED | ARRAY_SURFACE | ARRAY_CUBE | ARRAY_ATTACHMENT)), INVALID_VALUE);
    REQUIRE(!(whole->flags & ARRAY_LAYERED) || whole->depth, INVALID_VALUE);
    REQUIRE(!(whole->flags & ARRAY_CUBE) || (whole->width == whole->height && whole->depth == 6), INVALID_VALUE);
    REQUIRE(!import->dedicated || !place->offset, INVALID_VALUE);
    REQUIRE(place->levels && place->levels <= GL_MAX_LEVELS, INVALID_VALUE);
    REQUIRE(level_of(import, place, place->levels - 1).texels.data, INVALID_VALUE);
    struct chain *chain = malloc(sizeof *chain);
    *chain = (struct chain){import, NULL, place->levels};
    for (unsigned level = 0; level < place->levels; level++) {
        struct array *array = malloc(sizeof *array);
        *array = level_of(import, place, level);
        chain->arrays[level] = handle_add(ARRAY, array);
    }
    import->users++;
    *made = handle_add(CHAIN, chain);
    return SUCCESS;
}

API cuMipmappedArrayGetLevel(handle *array, handle asked, unsigned level)
{
    TRY(ready());
    const struct chain *chain = handle_find(CHAIN, asked);
    REQUIRE(chain, INVALID_HANDLE);
    REQUIRE(level < chain->levels, INVALID_VALUE);
    *array = chain->arrays[level];
    return SUCCESS;
}

API cuMipmappedArrayDestroy(handle doomed)
{
    TRY(idle());
    struct chain *chain = handle_find(CHAIN, doomed);
    REQUIRE(chain && chain->import, INVALID_HANDLE);
    handle_remove(CHAIN, doomed);
    while (chain->levels)
        free(handle_remove(ARRAY, chain->arrays[--chain->levels]));
    import_release(chain->import);
    free(chain);
    return SUCCESS;
}

API cuImportExternalSemaphore(handle *made, const struct semaphore_handle *given)
{
    TRY(ready());
    REQUIRE(given->type == OPAQUE_HANDLE || given->type == TIMELINE_HANDLE, NOT_SUPPORTED);
    REQUIRE(!given->flags && is_zero(given->reserved, 16), INVALID_VALUE);
    bool timeline = given->type == TIMELINE_HANDLE;
    struct semaphore *shared = semaphore_open(given->handle.file, timeline);
    REQUIRE(shared, OPERATING_SYSTEM);
    struct imported_semaphore *semaphore = malloc(sizeof *semaphore);
    *semaphore = (struct imported_semaphore){shared, timeline};
    *made = handle_add(SEMAPHORE, semaphore);
    return SUCCESS;
}

API cuDestroyExternalSemaphore(handle doomed)
{
    TRY(ready());
    REQUIRE(!work_pending(), INVALID_VALUE); /* Its signals and waits must have completed. */
    struct imported_semaphore *semaphore = handle_remove(SEMAPHORE, doomed);
    REQUIRE(semaphore, INVALID_HANDLE);
    semaphore_close(semaphore->shared);
    free(semaphore);
    return SUCCESS;
}

struct turn {
    struct semaphore *shared;
    uint64_t number;
    bool signals;
};

static void take(void *argument)
{
    const struct turn *turn = argument;
    (turn->signals ? semaphore_signal : semaphore_wait)(turn->shared, turn->number);
}

static result enqueue(bool signals, const handle *listed, const struct semaphore_settings *settings,
                      unsigned count, handle stream)
{
    TRY(ready_on(stream));
    for (unsigned i = 0; i < count; i++) {
        const struct imported_semaphore *semaphore = handle_find(SEMAPHORE, listed[i]);
        REQUIRE(semaphore, INVALID_HANDLE);
        REQUIRE(is_zero(settings[i].unused, 33), INVALID_VALUE);
        uint64_t number = (signals ? semaphore_promise : semaphore_claim)(semaphore->shared, settings[i].value);
        REQUIRE(number, INVALID_VALUE);
        struct turn turn = {semaphore->shared, number, signals};
        const struct fault *fault = fault_at(EXTERNAL_ROUTE, signals ? "signal" : "wait", "kind=%s",
                                             semaphore->timeline ? "timeline" : "binary");
        if (!fault_is(fault, "no-wait"))
            work_queue(take, memcpy(malloc(sizeof turn), &turn, sizeof turn));
        else if (signals)
            take(&turn);
        if (fault_is(fault, "block"))
            work_wait();
    }
    return SUCCESS;
}

API cuSignalExternalSemaphoresAsync(const handle *listed, const struct semaphore_settings *settings,
                                    unsigned count, handle stream)
{
    return enqueue(true, listed, settings, count, stream);
}

API cuWaitExternalSemaphoresAsync(const handle *listed, const struct semaphore_settings *settings,
                                  unsigned count, handle stream)
{
    return enqueue(false, listed, settings, count, stream);
}
