/* An OpenCL loader layer that adds sharing with GL and with Vulkan: the entry points for the loader. */
#include "layer.h"

cl_icd_dispatch next, own;

cl_int answer(const void *value, size_t size, size_t capacity, void *out, size_t *size_out)
{
    if (out && capacity < size)
        return CL_INVALID_VALUE;
    if (out && size)
        memcpy(out, value, size);
    if (size_out)
        *size_out = size;
    return CL_SUCCESS;
}

void *fail(cl_int code, cl_int *error)
{
    if (error)
        *error = code;
    return NULL;
}

EXPORT cl_int clGetLayerInfo(cl_layer_info name, size_t capacity, void *out, size_t *size)
{
    static const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    static const char title[] = "pytest-gpuinterop GL sharing emulator";
    const cl_layer_info layer_name = 0x4241; /* CL_LAYER_NAME, which older headers lack. */
    if (name == CL_LAYER_API_VERSION)
        return answer(&version, sizeof version, capacity, out, size);
    return name == layer_name ? answer(title, sizeof title, capacity, out, size) : CL_INVALID_VALUE;
}

EXPORT cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch *target, cl_uint *entries_out,
                          const cl_icd_dispatch **table)
{
    if (!target || !entries_out || !table)
        return CL_INVALID_VALUE;
    /* A process can hold two loaders, such as pyopencl's and the system's. Both end at the same
     * drivers, so the first one's chain serves both; a second could lead back into this layer. */
    if (!next.clGetPlatformIDs) {
        memcpy(&next, target, MIN(sizeof next, entries * sizeof(void *)));
        own = next;
        install_all(&own);
    }
    *entries_out = MIN(sizeof own / sizeof(void *), entries);
    *table = &own;
    return CL_SUCCESS;
}

/* Newer loaders drop a layer that lacks this. */
EXPORT cl_int clInitLayerWithProperties(cl_uint entries, const cl_icd_dispatch *target,
                                        cl_uint *entries_out, const cl_icd_dispatch **table,
                                        const cl_properties *properties)
{
    return clInitLayer(entries, target, entries_out, table);
}

EXPORT cl_int clDeinitLayer(void)
{
    return CL_SUCCESS;
}
