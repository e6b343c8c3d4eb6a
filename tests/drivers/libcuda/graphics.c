/* Graphics resources. Mapping copies from GL, and unmapping copies back what CUDA wrote. */
#include <pthread.h>
#include <stdlib.h>

#include "stand_in.h"

struct resource {
    struct gl_object *object;
    unsigned register_flags, access;
    unsigned uses; /* How often it has been mapped. */
    bool mapped;
    struct texels levels[GL_MAX_LEVELS]; /* Kept between maps, so that a fault can leave it stale. */
    bool written[GL_MAX_LEVELS];
    struct memory memory; /* A buffer's only level, while it is mapped. */
    /* For faults. */
    pthread_t thread; /* That registered it. */
    handle stream; /* Of its last map. */
    bool on_other_stream, by_device_copy, owed_to_gl;
    unsigned long kernels; /* That had not ended when it was last handed over. */
};

static bool is_buffer(const struct resource *resource)
{
    return resource->object->target == GL_ARRAY_BUFFER;
}

const struct fault *resource_fault(const struct resource *resource, const char *step, int level)
{
    static const char *const accesses[] = {"read-write", "read-only", "write-only"};
    return fault_at(ROUTE, step, "%s access=%s surface=%d use=%u thread=%s stream=%s kernels=%lu by=%s",
                    transfer_facts(resource->object, level).text, accesses[resource->access],
                    (resource->register_flags & REGISTER_SURFACE) != 0, resource->uses,
                    pthread_equal(resource->thread, pthread_self()) ? "same" : "other",
                    resource->on_other_stream ? "other" : "same", resource->kernels,
                    resource->by_device_copy ? "device-copy" : "other");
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
        if (resource->mapped && is_buffer(resource)) /* Its stores cannot be seen. */
            resource_allow_write(resource, 0);
    }
    return any;
}

/* An error that the header promises, unless a fault changes it. */
static result misuse(result error)
{
    const char *mistake = error == ALREADY_MAPPED ? "double-map" : "other";
    const struct fault *fault = fault_at(ROUTE, "misuse", "code=%d mistake=%s", error, mistake);
    return fault_is(fault, "accept") ? SUCCESS : interrupt(fault) ?: error;
}

API cuGLGetDevices_v2(unsigned *count, int *devices, unsigned room, int list)
{
    TRY(started());
    REQUIRE(list >= 1 && list <= 3, INVALID_VALUE);
    REQUIRE(gl_group_current(), INVALID_GRAPHICS_CONTEXT);
    TRY(interrupt(fault_at(ROUTE, "get-devices", " ")));
    *count = 1;
    if (room)
        devices[0] = 0;
    return SUCCESS;
}

static void destroy(struct resource *resource)
{
    for (int level = 0; level < GL_MAX_LEVELS; level++)
        free(resource->levels[level].data);
    gl_object_drop(resource->object);
    free(resource);
}

/* Beside the documented formats it takes RGB, snorm, sRGB and RGB10_A2, but no depth. */
static result check_format(const struct gl_object *object)
{
    const struct gl_format *format = object->format;
    REQUIRE(!object->samples && !object->has_border && format, INVALID_VALUE);
    return format->family == FAMILY_DEPTH || format->family == FAMILY_DEPTH_STENCIL ? INVALID_VALUE
                                                                                    : SUCCESS;
}

static result register_object(handle *registered, GLenum target, GLuint name, unsigned flags)
{
    TRY(ready());
    /* The header does not say that flags combine. */
    REQUIRE(flags <= REGISTER_GATHER && !(flags & (flags - 1)), INVALID_VALUE);
    struct gl_group *group = gl_group_current();
    REQUIRE(group, INVALID_GRAPHICS_CONTEXT);
    gl_finish_current();
    struct gl_object *object = gl_object_hold(group, target, name);
    REQUIRE(object, INVALID_VALUE);
    struct resource *resource = calloc(1, sizeof *resource);
    *resource = (struct resource){object, flags, flags & (READ_ONLY | WRITE_DISCARD), .thread = pthread_self()};
    static handle newest_context;
    if (current_context() > newest_context) {
        newest_context = current_context();
        fault_interrupt(fault_at(ROUTE, "first-register", " "));
    }
    const struct fault *fault = resource_fault(resource, "register", 0);
    result error = interrupt(fault) ?: check_format(object);
    *registered = 0;
    if (error || fault_is(fault, "null-handle")) {
        destroy(resource);
        return error;
    }
    resource->object = transfer_misbind(fault, object);
    *registered = handle_add(RESOURCE, resource);
    return SUCCESS;
}

API cuGraphicsGLRegisterBuffer(handle *registered, GLuint name, unsigned flags)
{
    REQUIRE(flags <= WRITE_DISCARD, INVALID_VALUE);
    return register_object(registered, GL_ARRAY_BUFFER, name, flags);
}

API cuGraphicsGLRegisterImage(handle *registered, GLuint name, GLenum target, unsigned flags)
{
    switch (target) {
    case GL_TEXTURE_2D: case GL_TEXTURE_RECTANGLE: case GL_TEXTURE_CUBE_MAP:
    case GL_TEXTURE_3D: case GL_TEXTURE_2D_ARRAY: case GL_RENDERBUFFER:
        return register_object(registered, target, name, flags);
    default:
        return INVALID_VALUE;
    }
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
    if (old.data && !is_buffer(resource))
        return true;
    const struct gl_format *format = resource->object->format;
    if (format->channels == 3)
        format = gl_format_colour(format->kind, 4, format->texel_size / 3);
    *texels = texels_packed(NULL, format, resource->object->levels[level]);
    texels->data = calloc(texels->size.depth, texels->slice_pitch);
    if (old.data && texels->data)
        texels_copy(texels, &old);
    free(old.data);
    return texels->data;
}

typedef bool transfer(const struct fault *, struct gl_object *, int, int, const struct texels *);

static bool move_level(transfer *move, const struct fault *fault, struct resource *resource, int level)
{
    struct texels texels = resource->levels[level];
    if (!fault_is(fault, "other-face") || resource->object->target != GL_TEXTURE_CUBE_MAP)
        return move(fault, resource->object, level, 0, &texels);
    bool moved = true;
    texels.size.depth = 1;
    for (int face = 0; face < 6; face++, texels.data += texels.slice_pitch)
        moved &= move(fault, resource->object, level, face, &texels);
    return moved;
}

static result map(struct resource *resource)
{
    TRY(idle());
    resources_catch_up();
    resource->uses++;
    resource->by_device_copy = false;
    for (int level = 0; level < resource->object->level_count; level++) {
        const struct fault *fault = resource_fault(resource, "map", level);
        const struct texels *texels = &resource->levels[level];
        TRY(interrupt(fault));
        REQUIRE(allocate(resource, level), OUT_OF_MEMORY);
        if ((resource->written[level] = resource->access == WRITE_DISCARD))
            memset(texels->data, 0xCD, texels->size.depth * texels->slice_pitch);
        else
            REQUIRE(move_level(transfer_from_gl, fault, resource, level), MAP_FAILED);
    }
    if (is_buffer(resource)) {
        resource->memory = (struct memory){resource->levels->data, resource->levels->row_pitch, resource};
        handle_add(MEMORY, &resource->memory);
    }
    resource->mapped = true;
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
    }
}

static result give_to_gl(struct resource *resource)
{
    for (int level = 0; level < resource->object->level_count; level++) {
        const struct fault *fault = resource_fault(resource, "unmap", level);
        TRY(interrupt(fault));
        if (resource->written[level])
            REQUIRE(move_level(transfer_to_gl, fault, resource, level), UNMAP_FAILED);
    }
    return SUCCESS;
}

void resources_catch_up(void)
{
    EACH(entry, RESOURCE) {
        struct resource *resource = entry->object;
        if (resource->owed_to_gl)
            give_to_gl(resource);
        resource->owed_to_gl = false;
    }
}

/* A kernel's error is left for a later call, as a real unmap does not wait on the host. */
static result unmap(struct resource *resource)
{
    resource->owed_to_gl = fault_is(resource_fault(resource, "unmap", 0), "no-wait");
    if (!resource->owed_to_gl)
        work_wait();
    result error = give_to_gl(resource);
    resource->mapped = false;
    forget_handles(resource);
    return error;
}

static result hand_over(unsigned count, const handle *handles, handle stream, bool to_cuda)
{
    struct resource *resource;
    unsigned long kernels = work_pending();
    REQUIRE(count && handles, INVALID_VALUE);
    REQUIRE(gl_group_current(), INVALID_GRAPHICS_CONTEXT);
    for (unsigned i = 0; i < count; i++) {
        TRY(find(handles[i], &resource));
        for (unsigned earlier = 0; earlier < i; earlier++)
            REQUIRE(handles[earlier] != handles[i], misuse(INVALID_HANDLE));
        REQUIRE(resource->mapped != to_cuda, misuse(to_cuda ? ALREADY_MAPPED : NOT_MAPPED));
    }
    gl_finish_current();
    for (unsigned i = 0; i < count; i++) {
        resource = handle_find(RESOURCE, handles[i]);
        resource->on_other_stream = !to_cuda && stream != resource->stream;
        resource->stream = stream;
        resource->kernels = kernels;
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
    REQUIRE(is_buffer(resource), misuse(NOT_MAPPED_AS_POINTER));
    *address = (handle)resource->memory.data;
    *size = resource->memory.size;
    return SUCCESS;
}

API cuGraphicsSubResourceGetMappedArray(handle *found, handle asked, unsigned index, unsigned level)
{
    struct resource *resource;
    TRY(find(asked, &resource));
    REQUIRE(resource->mapped, misuse(NOT_MAPPED));
    REQUIRE(!is_buffer(resource), misuse(NOT_MAPPED_AS_ARRAY));
    REQUIRE(level < (unsigned)resource->object->level_count, misuse(INVALID_VALUE));
    struct texels texels = resource->levels[level];
    bool layers = fault_is(resource_fault(resource, "descriptor", level), "as-layers");
    bool whole = layers || resource->object->target == GL_TEXTURE_3D;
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
