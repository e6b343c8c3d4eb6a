/* Arrays and their descriptors. */
#include <stdlib.h>

#include "stand_in.h"

/* As a real driver may, it has normalised array formats for some GL formats and not for others. */
enum array_format array_format_of(const struct gl_format *format)
{
    unsigned size = format->texel_size / format->channels;
    if (format->family == FAMILY_PACKED)
        return UNORM_INT_101010_2;
    switch (format->kind) {
    case KIND_FLOAT: return size == 2 ? HALF : SINGLE;
    case KIND_SNORM: return (size == 1 ? SNORM_INT8X1 : SNORM_INT16X1) + format->channels / 2;
    case KIND_INT: return SIGNED_INT8 + size / 2;
    default: return UNSIGNED_INT8 + size / 2;
    }
}

const struct gl_format *texel_format(const struct descriptor *wanted)
{
    static const enum gl_kind kinds[] = {KIND_UINT, KIND_INT, KIND_FLOAT, KIND_SNORM};
    if (wanted->format == UNORM_INT_101010_2)
        return wanted->channels == 4 ? gl_format_find(GL_RGB10_A2) : NULL;
    for (int kind = 0; kind < 4 && wanted->channels != 3; kind++)
        for (unsigned size = 1; size <= 4; size *= 2) {
            const struct gl_format *format = gl_format_colour(kinds[kind], wanted->channels, size);
            if (format && array_format_of(format) == wanted->format)
                return format;
        }
    return NULL;
}

bool array_allow_write(const struct array *array)
{
    return !array->resource || resource_allow_write(array->resource, array->level);
}

const struct fault *array_fault(const struct array *array, const char *step)
{
    return array->resource ? resource_fault(array->resource, step, array->level) : NULL;
}

API cuArray3DCreate_v2(handle *created, const struct descriptor *wanted)
{
    TRY(ready());
    const struct gl_format *format = texel_format(wanted);
    REQUIRE(format && wanted->width, INVALID_VALUE);
    REQUIRE(!(wanted->flags & ARRAY_LAYERED) || wanted->depth, INVALID_VALUE);
    REQUIRE(wanted->height || !wanted->depth || wanted->flags & ARRAY_LAYERED, INVALID_VALUE);
    REQUIRE(!(wanted->flags & ~(ARRAY_LAYERED | ARRAY_SURFACE)), NOT_SUPPORTED);
    struct extent size = {wanted->width, MAX(wanted->height, 1), MAX(wanted->depth, 1)};
    struct texels texels = texels_packed(NULL, format, size);
    REQUIRE(texels.data = calloc(size.depth, texels.slice_pitch), OUT_OF_MEMORY);
    struct array *array = malloc(sizeof *array);
    *array = (struct array){*wanted, texels};
    *created = handle_add(ARRAY, array);
    return SUCCESS;
}

API cuArrayCreate_v2(handle *created, const struct descriptor_2d *flat)
{
    struct descriptor wanted = {flat->width, flat->height, 0, flat->format, flat->channels};
    return cuArray3DCreate_v2(created, &wanted);
}

API cuArrayDestroy(handle doomed)
{
    TRY(idle());
    struct array *array = handle_find(ARRAY, doomed);
    REQUIRE(array && !array->resource && !array->is_imported, INVALID_HANDLE);
    free(array->texels.data);
    free(handle_remove(ARRAY, doomed));
    return SUCCESS;
}

API cuArray3DGetDescriptor_v2(struct descriptor *descriptor, handle asked)
{
    TRY(ready());
    struct array *array = handle_find(ARRAY, asked);
    REQUIRE(array, INVALID_HANDLE);
    *descriptor = array->descriptor;
    const struct fault *fault = array_fault(array, "descriptor");
    if (fault_is(fault, "widen"))
        descriptor->width += fault->value;
    if (fault_is(fault, "retype"))
        descriptor->format = fault->value;
    return interrupt(fault);
}

API cuArrayGetDescriptor_v2(struct descriptor_2d *flat, handle asked)
{
    struct descriptor found;
    TRY(cuArray3DGetDescriptor_v2(&found, asked));
    REQUIRE(!found.depth, INVALID_VALUE);
    *flat = (struct descriptor_2d){found.width, found.height, found.format, found.channels};
    return SUCCESS;
}
