/* Graphics resources. Mapping copies from the original, and unmapping copies back what CUDA wrote. */
#include <pthread.h>
#include <stdlib.h>

#include "stand_in.h"

struct resource {
    struct original original;
    unsigned register_flags, access;
    unsigned uses; /* How often it has been mapped. */
    bool mapped;
    struct texels levels[GL_MAX_LEVELS]; /* Kept between maps, so that a fault can leave it stale. */
    bool written[GL_MAX_LEVELS];
    void *first_memory; /* It is kept, so that a use of a buffer's first address can be named. */
    struct memory memory; /* A buffer's only level, while it is mapped. */
    /* For faults. */
    pthread_t thread; /* That registered it. */
    handle stream; /* Of its last map. */
    bool on_other_stream, by_device_copy, is_owed, after_immediate_mode;
    unsigned long kernels; /* That had not ended when it was last handed over. */
};

const struct fault *resource_fault(const struct resource *resource, const char *step, int level)
{
    static const char *const accesses[] = {"read-write", "read-only", "write-only"};
    return fault_at(ROUTE, step, "%s access=%s surface=%d use=%u thread=%s stream=%s kernels=%lu by=%s drawn=%s",
                    original_facts(&resource->original, level).text, accesses[resource->access],
                    (resource->register_flags & REGISTER_SURFACE) != 0, resource->uses,
                    pthread_equal(resource->thread, pthread_self()) ? "same" : "other",
                    resource->on_other_stream ? "other" : "same", resource->kernels,
                    resource->by_device_copy ? "device-copy" : "other",
                    resource->after_immediate_mode ? "immediate" : "other");
}

void resource_note_device_copy(struct resource *resource)
{
    resource->by_device_copy = true;
}

bool resource_allow_write(struct resource *resource, int level)
{
    return resource->written[level] = resource->access != READ_ONLY;
}

bool resources_before_kernel(void)
{
    bool any = false;
    EACH(entry, RESOURCE) {
        struct resource *resource = entry->object;
        any |= resource->mapped;
        if (resource->mapped && resource->original.is_buffer) /* Its stores cannot be seen. */
            resource_allow_write(resource, 0);
    }
    return any;
}

/* An error that the header promises, unless a fault changes it. */
static result misuse(result error)
{
    const char *mistake = error == ALREADY_MAPPED ? "double-map" : error == INVALID_HANDLE ? "duplicate" : "other";
    if (error == ALREADY_MAPPED)
        report("missing-release", "A resource that is mapped is mapped again, or gets other flags");
    if (error == NOT_MAPPED)
        report("missing-acquire", "A resource that is not mapped is used or unmapped");
    const struct fault *fault = fault_at(ROUTE, "misuse", "code=%d mistake=%s", error, mistake);
    return fault_is(fault, "accept") ? SUCCESS : interrupt(fault) ?: error;
}

static void destroy(struct resource *resource)
{
    gpuinterop_forbid((handle)resource->first_memory, 0);
    gpuinterop_forbid((handle)resource->levels->data, 0);
    free(resource->first_memory);
    for (int level = 0; level < GL_MAX_LEVELS; level++)
        free(resource->levels[level].data);
    original_drop(&resource->original);
    free(resource);
}

result resource_register(handle *registered, struct original original, unsigned flags, result verdict)
{
    struct resource *resource = calloc(1, sizeof *resource);
    *resource = (struct resource){original, flags, flags & (READ_ONLY | WRITE_DISCARD), .thread = pthread_self()};
    static handle newest_context;
    if (current_context() > newest_context) {
        newest_context = current_context();
        fault_interrupt(fault_at(ROUTE, "first-register", " "));
    }
    const struct fault *fault = resource_fault(resource, "register", 0);
    result error = interrupt(fault) ?: verdict;
    *registered = 0;
    if (error || fault_is(fault, "null-handle")) {
        destroy(resource);
        return error;
    }
    original_registered(fault, &resource->original);
    note_sharing();
    *registered = handle_add(RESOURCE, resource);
    return SUCCESS;
}

static result find(handle asked, struct resource **resource)
{
    TRY(ready());
    return (*resource = handle_find(RESOURCE, asked)) ? SUCCESS : INVALID_HANDLE;
}

API cuGraphicsUnregisterResource(handle doomed)
{
    struct resource *resource;
    TRY(find(doomed, &resource));
    REQUIRE(!resource->mapped, ALREADY_MAPPED);
    result error = interrupt(resource_fault(resource, "unregister", 0));
    destroy(handle_remove(RESOURCE, doomed));
    return error;
}

API cuGraphicsResourceSetMapFlags_v2(handle asked, unsigned flags)
{
    struct resource *resource;
    TRY(find(asked, &resource));
    REQUIRE(!resource->mapped, misuse(ALREADY_MAPPED));
    REQUIRE(flags <= WRITE_DISCARD, misuse(INVALID_VALUE));
    resource->access = flags;
    return SUCCESS;
}

/* Give a level its memory. A buffer moves on every map, so an old pointer is never right. */
static bool allocate(struct resource *resource, int level)
{
    struct texels *texels = &resource->levels[level], old = *texels;
    if (old.data && !resource->original.is_buffer)
        return true;
    const struct gl_format *format = resource->original.format;
    if (format->channels == 3)
        format = gl_format_colour(format->kind, 4, format->texel_size / 3);
    *texels = texels_packed(NULL, format, resource->original.levels[level]);
    texels->data = calloc(texels->size.depth, texels->slice_pitch);
    if (old.data && texels->data)
        texels_copy(texels, &old);
    if (!resource->first_memory && watcher("gpuinterop_report")) {
        resource->first_memory = old.data;
    } else {
        gpuinterop_forbid((handle)old.data, 0);
        free(old.data);
    }
    return texels->data;
}

static result map(struct resource *resource)
{
    TRY(idle());
    resources_catch_up();
    resource->uses++;
    resource->by_device_copy = false;
    for (int level = 0; level < resource->original.level_count; level++) {
        const struct fault *fault = resource_fault(resource, "map", level);
        const struct texels *texels = &resource->levels[level];
        TRY(interrupt(fault));
        REQUIRE(allocate(resource, level), OUT_OF_MEMORY);
        if ((resource->written[level] = resource->access == WRITE_DISCARD))
            memset(texels->data, 0xCD, texels->size.depth * texels->slice_pitch);
        else
            REQUIRE(original_move(fault, &resource->original, level, *texels, true), MAP_FAILED);
    }
    if (resource->original.is_buffer) {
        resource->memory = (struct memory){resource->levels->data, resource->levels->row_pitch, resource};
        handle_add(MEMORY, &resource->memory);
    }
    original_lend(&resource->original, resource->mapped = true);
    return SUCCESS;
}

static void forget_handles(struct resource *resource)
{
    for (struct entry *entry = entries, *next; entry; entry = next) {
        next = entry->next;
        if (entry->object == &resource->memory)
            handle_remove(MEMORY, entry->handle);
        else if (entry->kind == ARRAY && ((struct array *)entry->object)->resource == resource)
            free(handle_remove(ARRAY, entry->handle));
        else if (entry->kind == CHAIN && ((struct chain *)entry->object)->resource == resource)
            free(handle_remove(CHAIN, entry->handle));
    }
}

static result give_back(struct resource *resource)
{
    for (int level = 0; level < resource->original.level_count; level++) {
        const struct fault *fault = resource_fault(resource, "unmap", level);
        TRY(interrupt(fault));
        if (resource->written[level])
            REQUIRE(original_move(fault, &resource->original, level, resource->levels[level], false), UNMAP_FAILED);
    }
    return SUCCESS;
}

void resources_catch_up(void)
{
    ask_wrapper("lose_next_upload", false);
    EACH(entry, RESOURCE) {
        struct resource *resource = entry->object;
        if (resource->is_owed)
            give_back(resource);
        resource->is_owed = false;
    }
}

/* A kernel's error is left for a later call, as a real unmap does not wait on the host. */
static result unmap(struct resource *resource)
{
    resource->is_owed = fault_is(resource_fault(resource, "unmap", 0), "no-wait");
    if (!resource->is_owed)
        work_wait();
    result error = give_back(resource);
    ask_wrapper("lose_next_upload", fault_is(resource_fault(resource, "unmap", 0), "upload-overtakes"));
    original_lend(&resource->original, resource->mapped = false);
    gpuinterop_forbid((handle)resource->memory.data, resource->memory.size);
    forget_handles(resource);
    return error;
}

static result hand_over(unsigned count, const handle *handles, handle stream, bool to_cuda)
{
    struct resource *resource;
    unsigned long kernels = work_pending();
    bool after_immediate_mode = ask_wrapper("holds_vertices", 0);
    REQUIRE(count && handles, INVALID_VALUE);
    TRY(originals_settle());
    for (unsigned i = 0; i < count; i++) {
        TRY(find(handles[i], &resource));
        for (unsigned earlier = 0; earlier < i; earlier++)
            REQUIRE(handles[earlier] != handles[i], misuse(INVALID_HANDLE));
        REQUIRE(resource->mapped != to_cuda, misuse(to_cuda ? ALREADY_MAPPED : NOT_MAPPED));
    }
    for (unsigned i = 0; i < count; i++) {
        resource = handle_find(RESOURCE, handles[i]);
        resource->on_other_stream = !to_cuda && stream != resource->stream;
        resource->stream = stream;
        resource->kernels = kernels;
        resource->after_immediate_mode = after_immediate_mode;
        TRY(interrupt(fault_at(ROUTE, to_cuda ? "map-each" : "unmap-each", "among=%u", count)));
        TRY((to_cuda ? map : unmap)(resource));
    }
    return SUCCESS;
}

API cuGraphicsMapResources(unsigned count, const handle *resources, handle stream)
{
    return ready_on(stream) ?: hand_over(count, resources, stream, true);
}

API cuGraphicsUnmapResources(unsigned count, const handle *resources, handle stream)
{
    return ready_on(stream) ?: hand_over(count, resources, stream, false);
}

API cuGraphicsResourceGetMappedPointer_v2(handle *address, size_t *size, handle asked)
{
    struct resource *resource;
    TRY(find(asked, &resource));
    REQUIRE(resource->mapped, misuse(NOT_MAPPED));
    REQUIRE(resource->original.is_buffer, misuse(NOT_MAPPED_AS_POINTER));
    *address = (handle)resource->memory.data;
    *size = resource->memory.size;
    return SUCCESS;
}

API cuGraphicsSubResourceGetMappedArray(handle *found, handle asked, unsigned index, unsigned level)
{
    struct resource *resource;
    TRY(find(asked, &resource));
    REQUIRE(resource->mapped, misuse(NOT_MAPPED));
    REQUIRE(!resource->original.is_buffer, misuse(NOT_MAPPED_AS_ARRAY));
    REQUIRE(level < (unsigned)resource->original.level_count, misuse(INVALID_VALUE));
    struct texels texels = resource->levels[level];
    bool layers = fault_is(resource_fault(resource, "descriptor", level), "as-layers");
    bool whole = layers || resource->original.is_volume;
    REQUIRE(index < (whole ? 1 : texels.size.depth), misuse(INVALID_VALUE));
    if (!whole) {
        texels.data += index * texels.slice_pitch;
        texels.size.depth = 1;
    }
    unsigned flags = (resource->register_flags & REGISTER_SURFACE ? ARRAY_SURFACE : 0) |
                     (layers ? ARRAY_LAYERED : 0);
    struct descriptor descriptor = {texels.size.width, texels.size.height, whole ? texels.size.depth : 0,
                                    array_format_of(texels.format), texels.format->channels, flags};
    struct array *array = malloc(sizeof *array);
    *array = (struct array){descriptor, texels, resource, level};
    *found = handle_add(ARRAY, array);
    return SUCCESS;
}

API cuGraphicsResourceGetMappedMipmappedArray(handle *found, handle asked)
{
    struct resource *resource;
    TRY(find(asked, &resource));
    REQUIRE(resource->mapped, misuse(NOT_MAPPED));
    REQUIRE(!resource->original.is_buffer, misuse(NOT_MAPPED_AS_ARRAY));
    REQUIRE(resource->original.is_volume || resource->levels->size.depth == 1, NOT_SUPPORTED);
    struct chain chain = {NULL, resource, resource->original.level_count};
    for (unsigned level = 0; level < chain.levels; level++)
        TRY(cuGraphicsSubResourceGetMappedArray(&chain.arrays[level], asked, 0, level));
    *found = handle_add(CHAIN, memcpy(malloc(sizeof chain), &chain, sizeof chain));
    return SUCCESS;
}
