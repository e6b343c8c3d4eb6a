// Typed access to every kind of image, one work item a texel. Values are packed in a buffer.
// The options -DDEPTH and -DMULTISAMPLE build the kernels that need an extension.

#define PLACE                                                                   \
    int item = get_global_id(0);                                                \
    if (item >= size.x * size.y * size.z) return;                               \
    int4 at = origin + (int4)(item % size.x, item / size.x % size.y, item / (size.x * size.y), 0)

#define READER(name, image_t, value_t, value)                                   \
    __kernel void name(__read_only image_t image, __global value_t *values,     \
                       int4 origin, int4 size) {                                \
        PLACE;                                                                  \
        values[item] = value;                                                   \
    }

#define WRITER(name, image_t, value_t, write, place, value)                     \
    __kernel void name(__write_only image_t image, __global const value_t *values, \
                       int4 origin, int4 size) {                                \
        PLACE;                                                                  \
        write(image, place, value);                                             \
    }

#define READERS(shape, place)                                                   \
    READER(read_##shape##_f, shape##_t, float4, read_imagef(image, place))      \
    READER(read_##shape##_i, shape##_t, int4, read_imagei(image, place))        \
    READER(read_##shape##_u, shape##_t, uint4, read_imageui(image, place))

#define WRITERS(shape, place)                                                   \
    WRITER(write_##shape##_f, shape##_t, float4, write_imagef, place, values[item]) \
    WRITER(write_##shape##_i, shape##_t, int4, write_imagei, place, values[item])   \
    WRITER(write_##shape##_u, shape##_t, uint4, write_imageui, place, values[item])

#if (defined(MULTISAMPLE) || defined(DEPTH)) && defined(cl_khr_depth_images)
#pragma OPENCL EXTENSION cl_khr_depth_images : enable
#endif

#if defined(MULTISAMPLE)

#pragma OPENCL EXTENSION cl_khr_gl_msaa_sharing : enable
#define SAMPLE ((at.x + at.y) % get_image_num_samples(image))
READER(read_image2d_msaa_f, image2d_msaa_t, float4, read_imagef(image, at.xy, SAMPLE))
READER(read_image2d_msaa_i, image2d_msaa_t, int4, read_imagei(image, at.xy, SAMPLE))
READER(read_image2d_msaa_u, image2d_msaa_t, uint4, read_imageui(image, at.xy, SAMPLE))
READER(read_image2d_msaa_depth_f, image2d_msaa_depth_t, float4,
       (float4)(read_imagef(image, at.xy, SAMPLE)))

#elif defined(DEPTH)

READER(read_image2d_depth_f, image2d_depth_t, float4, (float4)(read_imagef(image, at.xy)))
READER(read_image2d_array_depth_f, image2d_array_depth_t, float4, (float4)(read_imagef(image, at)))
WRITER(write_image2d_depth_f, image2d_depth_t, float4, write_imagef, at.xy, values[item].x)
WRITER(write_image2d_array_depth_f, image2d_array_depth_t, float4, write_imagef, at, values[item].x)

#else

READERS(image1d, at.x)
WRITERS(image1d, at.x)
READERS(image1d_buffer, at.x)
WRITERS(image1d_buffer, at.x)
READERS(image1d_array, at.xz)
WRITERS(image1d_array, at.xz)
READERS(image2d, at.xy)
WRITERS(image2d, at.xy)
READERS(image2d_array, at)
WRITERS(image2d_array, at)
READERS(image3d, at)
#ifdef cl_khr_3d_image_writes
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
WRITERS(image3d, at)
#endif

// A buffer has no format. `origin.x` is the offset into it, and `size.x` the count, in bytes.
__kernel void read_bytes(__global const uchar *buffer, __global uchar *bytes, int4 origin, int4 size) {
    PLACE;
    bytes[item] = buffer[at.x];
}

__kernel void write_bytes(__global uchar *buffer, __global const uchar *bytes, int4 origin, int4 size) {
    PLACE;
    buffer[at.x] = bytes[item];
}

// Work that no compiler can shorten: each step needs the one before.
__kernel void keep_busy(__global uint *states, int steps) {
    uint state = states[get_global_id(0)];
    for (int turn = 0; turn < steps; turn++) state = (state ^ (state >> 7)) * 1664525u + 1013904223u;
    states[get_global_id(0)] = state;
}

#endif
