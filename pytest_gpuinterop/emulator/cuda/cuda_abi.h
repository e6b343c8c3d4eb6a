/* The part of the driver API's binary interface that the stand-in needs, so that it builds without
 * a toolkit. The real bindings fill these structures in every test, which checks their layout. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#undef MAP_FAILED /* Here it is an error code, not the one of mmap. */

#define ERRORS(X)                                                                                  \
    X(INVALID_VALUE, 1) X(OUT_OF_MEMORY, 2) X(NOT_INITIALIZED, 3) X(NO_DEVICE, 100)                \
    X(INVALID_DEVICE, 101) X(INVALID_IMAGE, 200) X(INVALID_CONTEXT, 201) X(MAP_FAILED, 205)        \
    X(UNMAP_FAILED, 206) X(ALREADY_MAPPED, 208) X(NO_BINARY_FOR_GPU, 209) X(NOT_MAPPED, 211)       \
    X(NOT_MAPPED_AS_ARRAY, 212) X(NOT_MAPPED_AS_POINTER, 213) X(INVALID_GRAPHICS_CONTEXT, 219)     \
    X(UNSUPPORTED_PTX_VERSION, 222) X(OPERATING_SYSTEM, 304) X(INVALID_HANDLE, 400)                \
    X(NOT_FOUND, 500) X(NOT_READY, 600)                                                            \
    X(ILLEGAL_ADDRESS, 700) X(LAUNCH_TIMEOUT, 702) X(ILLEGAL_INSTRUCTION, 715)                     \
    X(MISALIGNED_ADDRESS, 716) X(LAUNCH_FAILED, 719) X(NOT_SUPPORTED, 801) X(UNKNOWN, 999)

typedef enum {
    SUCCESS,
#define X(name, code) name = code,
    ERRORS(X)
#undef X
} result;

typedef uint64_t handle; /* Every opaque type, and a device pointer. */

enum { READ_ONLY = 1, WRITE_DISCARD = 2, REGISTER_SURFACE = 4, REGISTER_GATHER = 8 };
enum { ARRAY_LAYERED = 1, ARRAY_SURFACE = 2, ARRAY_CUBE = 4, ARRAY_ATTACHMENT = 0x20 };
enum { DEDICATED = 1 };
enum { READ_AS_INTEGER = 1, NORMALISED_COORDINATES = 2, DECODE_SRGB = 0x10 };
enum { MEMORY_HOST = 1, MEMORY_DEVICE, MEMORY_ARRAY };
enum { ADDRESS_WRAP, ADDRESS_CLAMP, ADDRESS_MIRROR, ADDRESS_BORDER };

enum array_format {
    UNSIGNED_INT8 = 1, UNSIGNED_INT16, UNSIGNED_INT32,
    SIGNED_INT8 = 8, SIGNED_INT16, SIGNED_INT32,
    HALF = 0x10, SINGLE = 0x20, UNORM_INT_101010_2 = 0x50,
    SNORM_INT8X1 = 0xc6, SNORM_INT16X1 = 0xc9, /* Each is followed by X2 and X4. */
};

struct descriptor_2d {
    size_t width, height;
    enum array_format format;
    unsigned channels;
};

struct descriptor {
    size_t width, height, depth;
    enum array_format format;
    unsigned channels, flags;
};

struct copy_end_2d {
    size_t x_bytes, y;
    int type;
    void *host;
    handle device, array;
    size_t pitch;
};

struct copy_2d {
    struct copy_end_2d from, to;
    size_t width_bytes, height;
};

struct copy_end {
    size_t x_bytes, y, z, level;
    int type;
    void *host;
    handle device, array;
    void *reserved;
    size_t pitch, height;
};

struct copy {
    struct copy_end from, to;
    size_t width_bytes, height, depth;
};

struct resource_description {
    int type; /* 0 is an array. */
    union {
        handle array;
        int reserved[32];
    };
    unsigned flags;
};

struct sampler {
    int address_modes[3], filter;
    unsigned flags, unused[5];
    uint32_t border[4];
};

#ifdef _WIN32
enum { OPAQUE_HANDLE = 2, TIMELINE_HANDLE = 10 };
union os_handle { intptr_t file; void *handle_and_name[2]; };
#else
enum { OPAQUE_HANDLE = 1, TIMELINE_HANDLE = 9 };
union os_handle { int file; void *room[2]; };
#endif

struct memory_handle {
    int type;
    union os_handle handle;
    unsigned long long size;
    unsigned flags, reserved[16];
};

struct buffer_span {
    unsigned long long offset, size;
    unsigned flags, reserved[16];
};

struct chain_place {
    unsigned long long offset;
    struct descriptor descriptor;
    unsigned levels, reserved[16];
};

struct semaphore_handle {
    int type;
    union os_handle handle;
    unsigned flags, reserved[16];
};

/* Of a signal, and of a wait. */
struct semaphore_settings {
    unsigned long long value;
    unsigned unused[33];
};
