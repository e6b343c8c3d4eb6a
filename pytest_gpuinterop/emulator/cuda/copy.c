/* Copies of two and three dimensions. */
#include "stand_in.h"

/* Where one end of a copy starts, and how it goes on. */
struct place {
    unsigned char *data;
    size_t row_pitch, slice_pitch;
    struct array *array;
};

static result locate_array(const struct copy *copy, const struct copy_end *end, bool write,
                           struct place *place)
{
    struct array *array = handle_find(ARRAY, end->array);
    REQUIRE(array, INVALID_HANDLE);
    const struct texels *texels = &array->texels;
    size_t texel = texels->format->texel_size;
    REQUIRE(end->x_bytes % texel == 0 && copy->width_bytes % texel == 0, INVALID_VALUE);
    REQUIRE(end->x_bytes + copy->width_bytes <= texels->size.width * texel, INVALID_VALUE);
    REQUIRE(end->y + copy->height <= texels->size.height, INVALID_VALUE);
    REQUIRE(end->z + copy->depth <= texels->size.depth, INVALID_VALUE);
    REQUIRE(!write || array_allow_write(array), INVALID_VALUE);
    *place = (struct place){texels_row(texels, end->y, end->z) + end->x_bytes, texels->row_pitch,
                            texels->slice_pitch, array};
    return SUCCESS;
}

static result locate(const struct copy *copy, const struct copy_end *end, bool write,
                     struct place *place)
{
    REQUIRE(!end->level && !end->reserved, INVALID_VALUE);
    if (end->type == MEMORY_ARRAY)
        return locate_array(copy, end, write, place);
    REQUIRE(end->pitch >= end->x_bytes + copy->width_bytes, INVALID_VALUE);
    REQUIRE(end->height >= end->y + copy->height || (!end->height && copy->depth == 1), INVALID_VALUE);
    size_t slice = end->pitch * end->height;
    size_t start = end->z * slice + end->y * end->pitch + end->x_bytes;
    size_t span = (copy->depth - 1) * slice + (copy->height - 1) * end->pitch + copy->width_bytes;
    unsigned char *data = NULL;
    if (end->type == MEMORY_DEVICE)
        data = memory_at(end->device + start, span, write);
    else if (end->type == MEMORY_HOST && end->host)
        data = (unsigned char *)end->host + start;
    *place = (struct place){data, end->pitch, slice};
    return data ? SUCCESS : INVALID_VALUE;
}

API cuMemcpy3D_v2(const struct copy *copy)
{
    TRY(idle());
    if (!copy->width_bytes || !copy->height || !copy->depth)
        return SUCCESS;
    struct place from, to;
    TRY(locate(copy, &copy->from, false, &from));
    TRY(locate(copy, &copy->to, true, &to));
    struct array *array = to.array ?: from.array;
    if (to.array && to.array->resource && copy->from.type == MEMORY_DEVICE)
        resource_note_device_copy(to.array->resource);
    const struct fault *fault = NULL;
    if (from.array && copy->to.type == MEMORY_HOST)
        fault = fault_at(ROUTE, "array-to-host", "format=%s", texel_format(&from.array->descriptor)->name);
    TRY(interrupt(fault));

    const struct gl_format *format = array ? array->texels.format : gl_format_find(GL_R8UI);
    struct extent size = {copy->width_bytes / format->texel_size, copy->height, copy->depth};
    struct texels source = {from.data, format, size, from.row_pitch, from.slice_pitch};
    struct texels target = {to.data, format, size, to.row_pitch, to.slice_pitch};
    texels_copy(&target, &source);
    fault_distort(fault, &target);
    return SUCCESS;
}

static struct copy_end with_depth(const struct copy_end_2d *end, size_t rows)
{
    return (struct copy_end){.x_bytes = end->x_bytes, .y = end->y, .type = end->type,
                             .host = end->host, .device = end->device, .array = end->array,
                             .pitch = end->pitch, .height = end->y + rows};
}

static bool is_deep(const struct copy_end_2d *end)
{
    struct array *array = end->type == MEMORY_ARRAY ? handle_find(ARRAY, end->array) : NULL;
    return array && array->descriptor.depth;
}

API cuMemcpy2D_v2(const struct copy_2d *flat)
{
    REQUIRE(!is_deep(&flat->from) && !is_deep(&flat->to), INVALID_VALUE);
    struct copy copy = {with_depth(&flat->from, flat->height), with_depth(&flat->to, flat->height),
                        flat->width_bytes, flat->height, 1};
    return cuMemcpy3D_v2(&copy);
}

API cuMemcpy2DUnaligned_v2(const struct copy_2d *flat) { return cuMemcpy2D_v2(flat); }

API cuMemcpy2DAsync_v2(const struct copy_2d *flat, handle stream)
{
    return ready_on(stream) ?: cuMemcpy2D_v2(flat);
}

API cuMemcpy3DAsync_v2(const struct copy *copy, handle stream)
{
    return ready_on(stream) ?: cuMemcpy3D_v2(copy);
}
