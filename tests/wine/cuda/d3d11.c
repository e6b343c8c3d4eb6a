/* Graphics resources that are Direct3D's, as strict as cudaD3D11.h. */
#include <stdlib.h>

#include "d3d_object.h"
#include "stand_in.h"

API cuDeviceGetLuid(char luid[8], unsigned *nodes, int device)
{
    TRY(started());
    REQUIRE(!device, INVALID_DEVICE);
    memcpy(luid, EMULATED_LUID, 8);
    luid[0] += fault_is(fault_at(NULL, "luid", " "), "other");
    *nodes = 1;
    return SUCCESS;
}

API cuGLGetDevices_v2(void) { return NO_DEVICE; } /* Here it shares only with Direct3D. */

API cuGraphicsD3D11RegisterResource(handle *registered, void *resource, unsigned flags)
{
    TRY(ready());
    REQUIRE(!flags || flags == REGISTER_SURFACE || flags == REGISTER_GATHER, INVALID_VALUE);
    REQUIRE(resource, INVALID_HANDLE);
    EACH(entry, RESOURCE) { /* A resource begins with its original. */
        const struct d3d_object *known = ((struct original *)entry->object)->object;
        REQUIRE(known->resource != resource, INVALID_HANDLE);
    }
    struct d3d_object *object = malloc(sizeof *object);
    *object = d3d_object_hold(resource);
    struct original original = {object, object->format, object->shape == D3D_BUFFER,
                                object->shape == D3D_VOLUME, object->levels};
    bool is_listed = object->format && object->format->family == FAMILY_COLOUR && object->is_plain;
    for (unsigned level = 0; is_listed && level < object->levels; level++) {
        original.levels[level] = d3d_object_part(object, level).size;
        original.levels[level].depth *= object->layers;
    }
    return resource_register(registered, original, flags, is_listed ? SUCCESS : UNKNOWN);
}

void original_registered(const struct fault *fault, struct original *original) {}

struct facts original_facts(const struct original *original, int level)
{
    return d3d_object_facts(original->object, level);
}

result originals_settle(void) { return SUCCESS; }

bool original_move(const struct fault *fault, const struct original *original, int level,
                   struct texels texels, bool to_cuda)
{
    const struct d3d_object *object = original->object;
    bool moved = true;
    texels.size.depth /= object->layers;
    for (unsigned layer = 0; layer < object->layers; layer++, texels.data += texels.slice_pitch)
        moved &= d3d_object_move(fault, object, layer * object->levels + level, &texels, to_cuda);
    return moved;
}

void original_drop(const struct original *original)
{
    d3d_object_drop(original->object);
    free(original->object);
}

void original_lend(const struct original *original, bool to_cuda) {}
