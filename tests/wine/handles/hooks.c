/* Putting the stand-in's functions in the place of Wine's, in this process. */
#include <dbghelp.h>

#include "vulkan.h"

KEEP(vkGetInstanceProcAddr); KEEP(vkGetDeviceProcAddr);

static PROC (*real_wglGetProcAddress)(const char *);
static const struct hook finders[];

const void *in_chain(const void *structure, int type)
{
    const VkBaseInStructure *link = structure;
    while (link && (int)link->sType != type)
        link = link->pNext;
    return link;
}

static void *find(const char *name)
{
    const struct hook *lists[] = {finders, vulkan_hooks, vulkan_semaphore_hooks, opengl_hooks, dx_interop_hooks};
    for (size_t n = 0; n < ARRAYSIZE(lists); n++)
        for (const struct hook *hook = lists[n]; hook->name; hook++)
            if (!strcmp(hook->name, name))
                return hook->function;
    return NULL;
}

static void *of_instance(VkInstance instance, const char *name) { return find(name) ?: REAL(vkGetInstanceProcAddr)(instance, name); }

static void *of_device(VkDevice device, const char *name) { return find(name) ?: REAL(vkGetDeviceProcAddr)(device, name); }

static void *of_context(const char *name) { return find(name) ?: gl_function(name); }

void *gl_function(const char *name) { return real_wglGetProcAddress(name); }

static const struct hook finders[] = {
    REPLACE(vkGetInstanceProcAddr, of_instance), REPLACE(vkGetDeviceProcAddr, of_device),
    REPLACE(wglGetProcAddress, of_context), {NULL},
};

static void overwrite(void *place, const void *value, size_t size)
{
    DWORD protection;
    VirtualProtect(place, size, PAGE_EXECUTE_READWRITE, &protection);
    memcpy(place, value, size);
    VirtualProtect(place, size, protection, &protection);
}

/* An export is 32 bits from its library's start, so it names a jump that lies within reach. */
static DWORD jump_to(void *function, char *library)
{
    struct __attribute__((packed)) { BYTE mov_rax[2]; void *target; BYTE jmp_rax[2]; } jump = {{0x48, 0xB8}, function, {0xFF, 0xE0}};
    char *place = library;
    while (!VirtualAlloc(place += 1 << 16, sizeof jump, MEM_RESERVE | MEM_COMMIT, PAGE_EXECUTE_READWRITE))
        continue;
    return (char *)memcpy(place, &jump, sizeof jump) - library;
}

static void replace(const struct hook *hook)
{
    char *library = (char *)LoadLibraryA(*hook->name == 'v' ? "winevulkan.dll" : "opengl32.dll");
    void *real = *hook->real = GetProcAddress((HMODULE)library, hook->name);
    if (!hook->function)
        return;
    ULONG size;
    IMAGE_EXPORT_DIRECTORY *exports = ImageDirectoryEntryToData(library, true, IMAGE_DIRECTORY_ENTRY_EXPORT, &size);
    DWORD *offsets = (DWORD *)(library + exports->AddressOfFunctions);
    for (DWORD n = 0; n < exports->NumberOfFunctions; n++)
        if (library + offsets[n] == real)
            overwrite(&offsets[n], &(DWORD){jump_to(hook->function, library)}, sizeof *offsets);
    /* A reproducer has its imports already. */
    void **imports = ImageDirectoryEntryToData(GetModuleHandleA(NULL), true, IMAGE_DIRECTORY_ENTRY_IAT, &size);
    for (size_t n = 0; imports && n < size / sizeof *imports; n++)
        if (imports[n] == real)
            overwrite(&imports[n], &hook->function, sizeof *imports);
}

/* Loading the library is all that it takes. */
__attribute__((constructor)) static void install(void)
{
    const struct hook *lists[] = {finders, vulkan_hooks, vulkan_semaphore_hooks};
    for (size_t n = 0; n < ARRAYSIZE(lists); n++)
        for (const struct hook *hook = lists[n]; hook->name; hook++)
            if (hook->real)
                replace(hook);
}
