/* Modules and launches. A cubin names its source file, and host_kernel.py compiles that for the
 * CPU. So the kernels that run here are the ones that NVRTC compiled. */
#include <dlfcn.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>

#include "stand_in.h"

enum { MAX_ARGUMENTS = 64, ARGUMENT_ALIGNMENT = 16 };

struct module {
    size_t size;
    char image[];
};

struct function {
    struct module *module;
    void *library;
    void (*run)(const struct stand_in_launch *);
    char name[128];
};

API cuModuleLoadData(handle *loaded, const void *image)
{
    TRY(ready());
    const Elf64_Ehdr *header = image;
    if (strncmp(image, ELFMAG, SELFMAG))
        return strstr(image, ".version") ? cannot(UNSUPPORTED_PTX_VERSION, "PTX. Compile a cubin for sm_75") : INVALID_IMAGE;
    int shift = header->e_ident[EI_ABIVERSION] >= 8 ? 8 : 0;
    REQUIRE((header->e_flags >> shift & 0xFF) == ARCHITECTURE, NO_BINARY_FOR_GPU);
    size_t size = header->e_shoff + header->e_shnum * header->e_shentsize;
    struct module *module = malloc(sizeof *module + size);
    module->size = size;
    memcpy(module->image, image, size);
    *loaded = handle_add(MODULE, module);
    return SUCCESS;
}

API cuModuleLoadDataEx(handle *loaded, const void *image, unsigned count, const int *options, void **values)
{
    enum { INFO_LOG_SIZE = 4, ERROR_LOG_SIZE = 6 };
    for (unsigned i = 0; i < count; i++)
        if (options[i] == INFO_LOG_SIZE || options[i] == ERROR_LOG_SIZE)
            values[i] = NULL; /* On return, these are the lengths of what was logged. */
    return cuModuleLoadData(loaded, image);
}

API cuModuleUnload(handle doomed)
{
    TRY(ready());
    struct module *module = handle_remove(MODULE, doomed);
    REQUIRE(module, INVALID_HANDLE);
    for (struct entry *entry = entries, *next; entry; entry = next) {
        next = entry->next;
        struct function *function = entry->object;
        if (entry->kind == FUNCTION && function->module == module) {
            dlclose(function->library);
            free(handle_remove(FUNCTION, entry->handle));
        }
    }
    free(module);
    return SUCCESS;
}

API cuModuleGetFunction(handle *found, handle asked, const char *name)
{
    TRY(ready());
    struct function function = {handle_find(MODULE, asked)};
    REQUIRE(function.module, INVALID_HANDLE);
    char section[sizeof function.name];
    size_t length = snprintf(section, sizeof section, ".text.%s", name) + 1;
    REQUIRE(length <= sizeof section, NOT_FOUND);
    REQUIRE(memmem(function.module->image, function.module->size, section, length), NOT_FOUND);
    REQUIRE(function.library = compile_for_host(function.module->image, function.module->size, name),
            NOT_SUPPORTED);
    function.run = dlsym(function.library, "stand_in_run");
    strcpy(function.name, name);
    *found = handle_add(FUNCTION, memcpy(malloc(sizeof function), &function, sizeof function));
    return SUCCESS;
}

API cuFuncGetParamInfo(handle asked, size_t index, size_t *offset, size_t *size)
{
    TRY(ready());
    struct function *function = handle_find(FUNCTION, asked);
    REQUIRE(function, INVALID_HANDLE);
    size_t (*size_of)(size_t) = dlsym(function->library, "stand_in_parameter_size");
    *offset = 0; /* Arguments are only ever passed by pointer here. */
    return (*size = size_of(index)) ? SUCCESS : INVALID_VALUE;
}

/* pycuda still calls this, though a launch has its own shape. */
API cuFuncSetBlockShape(handle asked, int x, int y, int z)
{
    TRY(ready());
    return handle_find(FUNCTION, asked) ? SUCCESS : INVALID_HANDLE;
}

/* Point at each argument in the one block that `extra` gives, as pycuda passes them. */
static result unpack(const struct function *function, void **extra, void *arguments[MAX_ARGUMENTS])
{
    enum { POINTER = 1, SIZE };
    size_t (*size_of)(size_t) = dlsym(function->library, "stand_in_parameter_size");
    size_t (*alignment_of)(size_t) = dlsym(function->library, "stand_in_parameter_alignment");
    char *block = NULL;
    size_t size = 0, end = 0;
    for (; *extra; extra += 2) {
        if ((uintptr_t)*extra == POINTER)
            block = extra[1];
        if ((uintptr_t)*extra == SIZE)
            size = *(size_t *)extra[1];
    }
    for (size_t i = 0; size_of(i); i++) {
        REQUIRE(i < MAX_ARGUMENTS, NOT_SUPPORTED);
        end = roundup(end, alignment_of(i));
        arguments[i] = block + end;
        end += size_of(i);
    }
    return end <= size ? SUCCESS : INVALID_VALUE;
}

/* A launch with its own copy of the arguments, which the caller may change at once. */
struct launch {
    const struct function *function;
    struct stand_in_launch how;
    void *arguments[MAX_ARGUMENTS];
    _Alignas(ARGUMENT_ALIGNMENT) char values[];
};

static void run(void *argument)
{
    struct launch *launch = argument;
    launch->function->run(&launch->how);
}

static result queue_launch(const struct function *function, struct stand_in_launch how)
{
    size_t (*size_of)(size_t) = dlsym(function->library, "stand_in_parameter_size");
    size_t count = 0, total = 0;
    for (; size_of(count); count++)
        total += roundup(size_of(count), ARGUMENT_ALIGNMENT);
    REQUIRE(count <= MAX_ARGUMENTS, NOT_SUPPORTED);
    struct launch *launch = malloc(sizeof *launch + total);
    char *place = launch->values;
    for (size_t i = 0; i < count; i++) {
        launch->arguments[i] = memcpy(place, how.arguments[i], size_of(i));
        if (size_of(i) == sizeof(handle))
            check_address(function->name, *(handle *)place);
        place += roundup(size_of(i), ARGUMENT_ALIGNMENT);
    }
    launch->function = function;
    launch->how = how;
    launch->how.arguments = launch->arguments;
    work_queue(run, launch);
    return SUCCESS;
}

/* Like a real launch, it succeeds even if the kernel then faults: a later call has the error. */
API cuLaunchKernel(handle asked, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared_bytes, handle stream,
                   void **arguments, void **extra)
{
    TRY(ready_on(stream));
    struct function *function = handle_find(FUNCTION, asked);
    REQUIRE(function, INVALID_HANDLE);
    uint64_t threads = (uint64_t)block_x * block_y * block_z;
    REQUIRE(threads && threads <= 1024 && block_z <= 64, INVALID_VALUE);
    REQUIRE(grid_x && grid_y && grid_z && MAX(grid_y, grid_z) <= 65535, INVALID_VALUE);
    REQUIRE(!shared_bytes, NOT_SUPPORTED);
    REQUIRE(!(extra && arguments), INVALID_VALUE);
    void *unpacked[MAX_ARGUMENTS];
    if (extra)
        TRY(unpack(function, extra, arguments = unpacked));
    bool shared = resources_before_kernel();
    result error = interrupt(fault_at(ROUTE, "launch", "kernel=%s shared=%d", function->name, shared));
    if (error)
        return ready() ? SUCCESS : error;
    return queue_launch(function, (struct stand_in_launch){{grid_x, grid_y, grid_z}, {block_x, block_y, block_z},
                                                           arguments, surface_texel, texture_fetch});
}

/* Here a library is a module, and a kernel is a function. */

API cuLibraryLoadData(handle *loaded, const void *image) { return cuModuleLoadData(loaded, image); }
API cuLibraryUnload(handle doomed) { return cuModuleUnload(doomed); }
API cuLibraryGetKernel(handle *found, handle asked, const char *name) { return cuModuleGetFunction(found, asked, name); }

API cuKernelGetFunction(handle *found, handle kernel)
{
    *found = kernel;
    return ready();
}

struct launch_settings {
    unsigned grid[3], block[3], shared_bytes;
    handle stream;
    void *attributes;
    unsigned attribute_count;
};

API cuLaunchKernelEx(const struct launch_settings *it, handle function, void **arguments, void **extra)
{
    REQUIRE(!it->attribute_count, NOT_SUPPORTED);
    return cuLaunchKernel(function, it->grid[0], it->grid[1], it->grid[2], it->block[0], it->block[1],
                          it->block[2], it->shared_bytes, it->stream, arguments, extra);
}
