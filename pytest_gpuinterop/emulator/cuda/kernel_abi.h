/* Between the stand-in and a kernel that was compiled for the host. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SHAPE_2D, SHAPE_3D, SHAPE_LAYERED };
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };

struct stand_in_launch {
    unsigned grid[3], block[3];
    void **arguments;
    void *(*surface_texel)(uint64_t, int shape, int x_bytes, int y, int z, size_t size, bool write, int mode);
    void (*texture_fetch)(uint64_t, int shape, float x, float y, float z, uint32_t channels[4]);
};
