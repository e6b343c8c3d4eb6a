/* Advertising the extensions, and handing out their functions. */
#include <stdio.h>
#include <stdlib.h>

#include "external.h"
#include "watch.h"

static const char *const added[] = {
    "cl_khr_gl_sharing",  "cl_khr_gl_event",           "cl_khr_gl_depth_images",
    "cl_khr_device_uuid", "cl_khr_external_memory",    "cl_khr_external_memory_opaque_fd",
    "cl_khr_semaphore",   "cl_khr_external_semaphore", "cl_khr_external_semaphore_opaque_fd",
    "cl_khr_mipmap_image",
};

/* Whose extensions are asked for: a device's, or else a platform's. */
struct owner {
    cl_platform_id platform;
    cl_device_id device;
};

static cl_int ask(struct owner owner, cl_uint name, size_t capacity, void *out, size_t *size)
{
    return owner.platform ? next.clGetPlatformInfo(owner.platform, name, capacity, out, size)
                          : next.clGetDeviceInfo(owner.device, name, capacity, out, size);
}

static void *ask_all(struct owner owner, cl_uint name, size_t *size, cl_int *error)
{
    if ((*error = ask(owner, name, 0, NULL, size)))
        return NULL;
    void *value = calloc(1, *size + 1);
    if (!value)
        return fail(CL_OUT_OF_HOST_MEMORY, error);
    ask(owner, name, *size, value, NULL);
    return value;
}

bool has_depth_images(cl_device_id device)
{
    size_t size;
    cl_int error;
    char *names = ask_all((struct owner){.device = device}, CL_DEVICE_EXTENSIONS, &size, &error);
    bool found = names && strstr(names, "cl_khr_depth_images");
    free(names);
    return found;
}

bool relies_on_gl_event;

/* Many drivers lack it. So it is withheld from a watched program, which then takes the path that it
 * would take on those. */
bool offers_gl_event(void)
{
    if (has_quirk("async-release")) /* The extension promises that GL waits for a release. */
        return false;
    return !is_watching() || relies_on_gl_event || *(getenv("GPUINTEROP_GL_EVENT") ?: "");
}

static bool is_offered(struct owner owner, const char *extension)
{
    if (fault_is(fault_at(ROUTE, "extensions", "%s", ""), "hide"))
        return false;
    if (!strcmp(extension, "cl_khr_gl_event"))
        return offers_gl_event();
    if (!strcmp(extension, "cl_khr_mipmap_image"))
        return has_quirk("mip-chains");
    if (!strcmp(extension, "cl_khr_gl_depth_images"))
        return owner.device && has_depth_images(owner.device);
    return true;
}

/* The layer replaces a driver's own sharing, so what builds on that is no longer there. */
static bool is_replaced(const char *extension)
{
    static const char *const starts[] = {"cl_khr_gl_", "cl_khr_external_", "cl_khr_semaphore",
                                         "cl_khr_device_uuid", "cl_khr_mipmap_"};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (!strncmp(extension, starts[i], strlen(starts[i])))
            return true;
    return false;
}

static cl_int list_extensions(struct owner owner, cl_uint name, bool versioned, size_t capacity,
                              void *out, size_t *size_out)
{
    size_t size;
    cl_int error;
    void *theirs = ask_all(owner, name, &size, &error);
    if (!theirs)
        return error;
    char *list, *rest = theirs, *word;
    size_t length;
    FILE *stream = open_memstream(&list, &length);
    if (versioned) {
        for (cl_name_version *entry = theirs; (char *)entry < rest + size; entry++)
            if (!is_replaced(entry->name))
                fwrite(entry, sizeof *entry, 1, stream);
    } else {
        while ((word = strsep(&rest, " ")))
            if (*word && !is_replaced(word))
                fprintf(stream, "%s ", word);
    }
    for (size_t i = 0; i < sizeof added / sizeof *added; i++) {
        if (!is_offered(owner, added[i]))
            continue;
        cl_name_version entry = {.version = CL_MAKE_VERSION(1, 0, 0)};
        strcpy(entry.name, added[i]);
        if (versioned)
            fwrite(&entry, sizeof entry, 1, stream);
        else
            fprintf(stream, "%s ", entry.name);
    }
    fclose(stream);
    if (!versioned)
        list[length ? length - 1 : length++] = '\0'; /* In place of the last space. */
    error = answer(list, length, capacity, out, size_out);
    free(list);
    free(theirs);
    return error;
}

static cl_int get_platform_info(cl_platform_id platform, cl_platform_info name, size_t capacity,
                                void *out, size_t *size)
{
    bool versioned = name == CL_PLATFORM_EXTENSIONS_WITH_VERSION;
    if (platform && (versioned || name == CL_PLATFORM_EXTENSIONS))
        return list_extensions((struct owner){.platform = platform}, name, versioned, capacity, out,
                               size);
    return next.clGetPlatformInfo(platform, name, capacity, out, size);
}

static cl_int get_device_info(cl_device_id device, cl_device_info name, size_t capacity, void *out,
                              size_t *size)
{
    bool versioned = name == CL_DEVICE_EXTENSIONS_WITH_VERSION;
    if (versioned || name == CL_DEVICE_EXTENSIONS)
        return list_extensions((struct owner){.device = device}, name, versioned, capacity, out,
                               size);
    if (name == DEVICE_UUID || name == DRIVER_UUID)
        return answer(EMULATED_UUID, strlen(EMULATED_UUID), capacity, out, size);
    if (name == SEMAPHORE_IMPORT_TYPES)
        return answer(&(cl_uint){SEMAPHORE_HANDLE}, sizeof(cl_uint), capacity, out, size);
    if (name == MEMORY_IMPORT_TYPES || name == LINEAR_IMPORT_TYPES) {
        bool listed = name == MEMORY_IMPORT_TYPES || has_quirk("linear-imports");
        return answer(&(cl_uint){MEMORY_HANDLE}, listed * sizeof(cl_uint), capacity, out, size);
    }
    return next.clGetDeviceInfo(device, name, capacity, out, size);
}

static void *own_function(const char *name)
{
#define OFFER(function) OFFER_AS(own.function, #function)
    OFFER(clGetGLContextInfoKHR);
    OFFER(clCreateFromGLBuffer);
    OFFER(clCreateFromGLTexture);
    OFFER(clCreateFromGLTexture2D);
    OFFER(clCreateFromGLTexture3D);
    OFFER(clCreateFromGLRenderbuffer);
    OFFER(clGetGLObjectInfo);
    OFFER(clGetGLTextureInfo);
    OFFER(clEnqueueAcquireGLObjects);
    OFFER(clEnqueueReleaseGLObjects);
    OFFER(clCreateEventFromGLsyncKHR);
    return external_function(name);
}

static void *get_function(const char *name)
{
    return own_function(name) ?: next.clGetExtensionFunctionAddress(name);
}

static void *get_platform_function(cl_platform_id platform, const char *name)
{
    if (fault_is(fault_at(ROUTE, "function", "name=%s", name), "hide"))
        return NULL;
    return own_function(name) ?: next.clGetExtensionFunctionAddressForPlatform(platform, name);
}

void install_platform(cl_icd_dispatch *table)
{
    table->clGetPlatformInfo = get_platform_info;
    table->clGetDeviceInfo = get_device_info;
    table->clGetExtensionFunctionAddress = get_function;
    table->clGetExtensionFunctionAddressForPlatform = get_platform_function;
    table->clGetSupportedImageFormats = get_supported_formats;
}
