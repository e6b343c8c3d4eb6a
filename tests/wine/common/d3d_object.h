/* Sharing a resource of Direct3D by copying it: correctly, unless a fault strikes. */
#pragma once

#include "transfer.h"

enum d3d_shape { D3D_BUFFER, D3D_PLANE, D3D_VOLUME };

struct d3d_object {
    void *resource, *device;
    enum d3d_shape shape;
    unsigned dxgi;
    const struct gl_format *format; /* NULL if it has planes, or is unknown. A buffer's is R8UI. */
    bool is_bgra, has_planes;
    bool is_plain; /* Of default usage, with one sample. */
    struct extent size; /* Of the first subresource. */
    unsigned levels, layers;
};

/* It holds a reference. */
struct d3d_object d3d_object_hold(void *resource);
void d3d_object_drop(const struct d3d_object *object);

/* Packed texels, with no data. Here each plane of NV12 and P010 counts as a subresource. */
struct texels d3d_object_part(const struct d3d_object *object, unsigned subresource);

/* format, target (2d, 2d-array, 3d or buffer), level and width. */
struct facts d3d_object_facts(const struct d3d_object *object, unsigned subresource);

/* After Direct3D's work so far. The effects are those on data, `skip` and `other-layer`. */
bool d3d_object_move(const struct fault *fault, const struct d3d_object *object, unsigned subresource,
                     const struct texels *texels, bool out_of_direct3d);
