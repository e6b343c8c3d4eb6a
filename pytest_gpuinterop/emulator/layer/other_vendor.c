/* The quirk other-vendor-first: one more platform, listed first, whose device is not behind GL.
 *
 * It answers as Intel's runtime does for another vendor's GL: clGetGLContextInfoKHR gives
 * CL_INVALID_CONTEXT, and clCreateContext then makes a context that can share nothing.
 * Underneath, it is the first real device. */
#include "layer.h"

enum { MAX_PLATFORMS = 64 };

static const char title[] = "Emulated device of another vendor";

static cl_icd_dispatch inner; /* The rest of this layer. */
static cl_platform_id real_platform;
static cl_device_id real_device;
/* A loader expects every handle to start with a table. */
static cl_icd_dispatch *platform_object = &own, *device_object = &own;

#define PLATFORM ((cl_platform_id)&platform_object)
#define DEVICE ((cl_device_id)&device_object)

static cl_platform_id platform_behind(cl_platform_id platform)
{
    return platform == PLATFORM ? real_platform : platform;
}

static cl_device_id device_behind(cl_device_id device)
{
    return device == DEVICE ? real_device : device;
}

static cl_int list_platforms(cl_uint capacity, cl_platform_id *platforms, cl_uint *count_out)
{
    cl_platform_id all[MAX_PLATFORMS + 1] = {PLATFORM};
    cl_uint count;
    cl_int code = inner.clGetPlatformIDs(MAX_PLATFORMS, all + 1, &count);
    if (code)
        return code;
    real_platform = all[1];
    count = MIN(count, MAX_PLATFORMS) + 1;
    if (platforms)
        memcpy(platforms, all, MIN(count, capacity) * sizeof *all);
    if (count_out)
        *count_out = count;
    return CL_SUCCESS;
}

static cl_int list_devices(cl_platform_id platform, cl_device_type type, cl_uint capacity,
                           cl_device_id *devices, cl_uint *count)
{
    if (platform != PLATFORM)
        return inner.clGetDeviceIDs(platform, type, capacity, devices, count);
    cl_int code = inner.clGetDeviceIDs(real_platform, type, 1, &real_device, NULL);
    if (!code && devices && capacity)
        *devices = DEVICE;
    if (!code && count)
        *count = 1;
    return code;
}

static cl_int get_platform_info(cl_platform_id platform, cl_platform_info name, size_t capacity,
                                void *out, size_t *size)
{
    if (platform == PLATFORM && (name == CL_PLATFORM_NAME || name == CL_PLATFORM_VENDOR))
        return answer(title, sizeof title, capacity, out, size);
    return inner.clGetPlatformInfo(platform_behind(platform), name, capacity, out, size);
}

static cl_int get_device_info(cl_device_id device, cl_device_info name, size_t capacity, void *out,
                              size_t *size)
{
    if (device == DEVICE && (name == CL_DEVICE_NAME || name == CL_DEVICE_VENDOR))
        return answer(title, sizeof title, capacity, out, size);
    if (device == DEVICE && name == CL_DEVICE_PLATFORM)
        return answer(&(cl_platform_id){PLATFORM}, sizeof PLATFORM, capacity, out, size);
    return inner.clGetDeviceInfo(device_behind(device), name, capacity, out, size);
}

static cl_int get_gl_context_info(const cl_context_properties *properties, cl_gl_context_info name,
                                  size_t capacity, void *out, size_t *size)
{
    for (const cl_context_properties *each = properties; each && *each; each += 2)
        if (each[0] == CL_CONTEXT_PLATFORM && (cl_platform_id)each[1] == PLATFORM)
            return CL_INVALID_CONTEXT;
    return inner.clGetGLContextInfoKHR(properties, name, capacity, out, size);
}

static cl_context create_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *devices, notify_function notify, void *data,
                                 cl_int *error)
{
    if (count == 1 && devices && *devices == DEVICE)
        return inner.clCreateContext(NULL, 1, &real_device, notify, data, error);
    return inner.clCreateContext(properties, count, devices, notify, data, error);
}

static cl_command_queue create_queue(cl_context context, cl_device_id device,
                                     cl_command_queue_properties properties, cl_int *error)
{
    return inner.clCreateCommandQueue(context, device_behind(device), properties, error);
}

static cl_command_queue create_queue_with_properties(cl_context context, cl_device_id device,
                                                     const cl_queue_properties *properties,
                                                     cl_int *error)
{
    return inner.clCreateCommandQueueWithProperties(context, device_behind(device), properties,
                                                    error);
}

static void *get_platform_function(cl_platform_id platform, const char *name)
{
    return inner.clGetExtensionFunctionAddressForPlatform(platform_behind(platform), name);
}

static cl_int retain_device(cl_device_id device)
{
    return inner.clRetainDevice(device_behind(device));
}

static cl_int release_device(cl_device_id device)
{
    return inner.clReleaseDevice(device_behind(device));
}

void install_other_vendor(cl_icd_dispatch *table)
{
    inner = *table;
    table->clGetPlatformIDs = list_platforms;
    table->clGetDeviceIDs = list_devices;
    table->clGetPlatformInfo = get_platform_info;
    table->clGetDeviceInfo = get_device_info;
    table->clGetGLContextInfoKHR = get_gl_context_info;
    table->clCreateContext = create_context;
    table->clCreateCommandQueue = create_queue;
    table->clCreateCommandQueueWithProperties = create_queue_with_properties;
    table->clGetExtensionFunctionAddressForPlatform = get_platform_function;
    table->clRetainDevice = retain_device;
    table->clReleaseDevice = release_device;
}
