/* The parts of the layer on Windows, and the extensions that they add. */
#include <stdlib.h>

#include "sharing.h"

#define EXTERNAL " cl_khr_external_memory cl_khr_external_memory_win32 cl_khr_semaphore " \
                 "cl_khr_external_semaphore cl_khr_external_semaphore_win32"

static cl_int get_device_info(cl_device_id device, cl_device_info name, size_t capacity, void *out, size_t *size)
{
    if (name == DEVICE_UUID || name == DRIVER_UUID)
        return answer(EMULATED_UUID, strlen(EMULATED_UUID), capacity, out, size);
    if (name != CL_DEVICE_EXTENSIONS)
        return next.clGetDeviceInfo(device, name, capacity, out, size);
    char names[8192];
    cl_int error = next.clGetDeviceInfo(device, name, sizeof names / 2, names, NULL);
    if (error)
        return error;
    strcat(names, has_quirk("nv-names") ? EXTERNAL " cl_nv_d3d11_sharing"
                                        : EXTERNAL " cl_khr_d3d11_sharing cl_intel_d3d11_nv12_media_sharing");
    return answer(names, strlen(names) + 1, capacity, out, size);
}

static void *get_function(cl_platform_id platform, const char *name)
{
    return d3d11_function(name) ?: external_function(name) ?: next.clGetExtensionFunctionAddressForPlatform(platform, name);
}

void install_all(cl_icd_dispatch *table)
{
    table->clGetDeviceInfo = get_device_info;
    table->clGetExtensionFunctionAddressForPlatform = get_function;
    install_external_memory(table);
    install_d3d11(table);
}
