/* The entry point that libglvnd calls, and the driver behind it. */
#include <dlfcn.h>
#include <stdlib.h>

#include "wrapper.h"

/* The start of libglvnd's __EGLapiImports. */
struct imports {
    void *get_platform_display, *get_supports_api, *get_vendor_string;
    void *(*get_proc_address)(const char *name);
};

static void *(*real_address)(const char *name);

void *real(const char *name)
{
    return real_address(name);
}

static void *get_proc_address(const char *name)
{
    void *function = real(name);
    return function ? hook_for(name) ?: function : NULL;
}

__attribute__((visibility("default")))
unsigned __egl_Main(uint32_t version, const void *exports, void *vendor, struct imports *imports)
{
    const char *name = getenv("GPUINTEROP_WRAPPED");
    void *driver = name ? dlopen(name, RTLD_LAZY) : NULL;
    __typeof__(&__egl_Main) start = driver ? dlsym(driver, "__egl_Main") : NULL;
    if (!start || !start(version, exports, vendor, imports))
        return 0;
    real_address = imports->get_proc_address;
    imports->get_proc_address = get_proc_address;
    return 1;
}
