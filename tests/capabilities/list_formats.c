/* Prints the first device's image formats, as "flags type order data-type" in hex. clinfo cannot. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>

int main(void)
{
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
        return 1;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    const unsigned flags[] = {CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY, CL_MEM_READ_WRITE,
                              CL_MEM_KERNEL_READ_AND_WRITE};
    for (int f = 0; f < 4; f++) {
        for (unsigned type = CL_MEM_OBJECT_IMAGE2D; type <= CL_MEM_OBJECT_IMAGE1D_BUFFER; type++) {
            cl_image_format found[512];
            cl_uint count;
            if (clGetSupportedImageFormats(context, flags[f], type, 512, found, &count))
                return 1;
            for (cl_uint n = 0; n < count; n++)
                printf("%x %x %x %x\n", flags[f], type, found[n].image_channel_order,
                       found[n].image_channel_data_type);
        }
    }
    return 0;
}
