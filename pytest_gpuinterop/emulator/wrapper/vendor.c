/* The entry point that libglvnd calls, and the driver behind it. */
#include <dlfcn.h>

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

/* Found beforehand, since looking for a function clears Mesa's error. */
static int (*real_egl_error)(void);
static __thread int gl_error, egl_error;

void raise_gl_error(GLenum code)
{
    gl_error = code;
}

void *raise_egl_error(int code)
{
    egl_error = code;
    return NULL;
}

static GLenum get_gl_error(void)
{
    GLenum raised = gl_error;
    gl_error = 0;
    return BELOW(fault_hooks, glGetError)() ?: raised;
}

static int get_egl_error(void)
{
    int raised = egl_error, own = real_egl_error();
    egl_error = 0;
    return raised ?: own;
}

static const struct hook error_hooks[] = {
    {"glGetError", get_gl_error}, {"eglGetError", get_egl_error}, {NULL},
};

/* With no `list`, from the top. */
void *function_below(const struct hook *list, const char *name)
{
    const struct hook *const lists[] = {error_hooks,     nvidia_hooks,       part_hooks,
                                        host_copy_hooks, other_driver_hooks, fault_hooks};
    bool is_below = !list;
    for (size_t n = 0; n < sizeof lists / sizeof *lists; is_below |= lists[n++] == list) {
        bool is_nvidias = lists[n] == nvidia_hooks || lists[n] == part_hooks || lists[n] == host_copy_hooks;
        bool is_on = !is_nvidias || has_quirk("nvidia");
        for (const struct hook *hook = lists[n]; is_on && is_below && hook->name; hook++)
            if (!strcmp(hook->name, name))
                return hook->function;
    }
    return real(name);
}

static void *get_proc_address(const char *name)
{
    return real(name) ? function_below(NULL, name) : NULL;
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
    real_egl_error = real("eglGetError");
    imports->get_proc_address = get_proc_address;
    return 1;
}
