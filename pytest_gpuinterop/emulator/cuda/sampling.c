/* Surface and texture objects, and what kernels do with them. A bad access is a sticky error. */
#include <math.h>
#include <stdlib.h>

#include "stand_in.h"

enum { UNNORMALISED = 1 << 30 }; /* A texture flag that only a fault sets. */

struct view {
    handle array; /* Looked up on every use: it ends when its resource is unmapped. */
    struct sampler sampler;
};

static result find_array(const struct resource_description *description, struct array **array)
{
    TRY(ready());
    REQUIRE(!description->type, NOT_SUPPORTED);
    *array = handle_find(ARRAY, description->array);
    return *array && !description->flags ? SUCCESS : INVALID_VALUE;
}

static handle add_view(enum kind kind, handle array, struct sampler sampler)
{
    struct view *view = malloc(sizeof *view);
    *view = (struct view){array, sampler};
    return handle_add(kind, view);
}

static result destroy_view(enum kind kind, handle doomed)
{
    TRY(ready());
    struct view *view = handle_remove(kind, doomed);
    REQUIRE(view, INVALID_VALUE);
    free(view);
    return SUCCESS;
}

API cuSurfObjectCreate(handle *created, const struct resource_description *description)
{
    struct array *array;
    TRY(find_array(description, &array));
    REQUIRE(array->descriptor.flags & ARRAY_SURFACE, INVALID_VALUE);
    TRY(interrupt(array_fault(array, "surface")));
    *created = add_view(SURFACE, description->array, (struct sampler){0});
    return SUCCESS;
}

API cuTexObjectCreate(handle *created, const struct resource_description *description,
                      const struct sampler *sampler, const void *reinterpretation)
{
    struct array *array;
    TRY(find_array(description, &array));
    bool plain = !(sampler->flags & ~(READ_AS_INTEGER | NORMALISED_COORDINATES | DECODE_SRGB));
    REQUIRE(plain && !reinterpretation, NOT_SUPPORTED);
    enum array_format format = array->descriptor.format;
    bool gives_integers = format < HALF && (sampler->flags & READ_AS_INTEGER || format % 8 == 3 || format == SIGNED_INT32);
    REQUIRE(!(sampler->filter && gives_integers), INVALID_VALUE);
    const struct fault *fault = array_fault(array, "fetch");
    TRY(interrupt(fault));
    struct sampler used = *sampler;
    if (fault_is(fault, "ignore-srgb"))
        used.flags &= ~DECODE_SRGB;
    if (fault_is(fault, "unnormalised"))
        used.flags |= UNNORMALISED;
    *created = add_view(TEXTURE, description->array, used);
    return SUCCESS;
}

API cuSurfObjectDestroy(handle doomed) { return destroy_view(SURFACE, doomed); }
API cuTexObjectDestroy(handle doomed) { return destroy_view(TEXTURE, doomed); }

/* NULL unless the view and its array are alive, and the kernel used the function for that shape. */
static struct array *array_behind(const struct view *view, int shape)
{
    struct array *array = view ? handle_find(ARRAY, view->array) : NULL;
    if (!array)
        return NULL;
    const struct descriptor *descriptor = &array->descriptor;
    int actual = descriptor->flags & (ARRAY_LAYERED | ARRAY_CUBE) ? SHAPE_LAYERED
                 : descriptor->depth ? SHAPE_3D : SHAPE_2D;
    return shape == actual ? array : NULL;
}

static long within(long place, long last) { return MAX(0, MIN(place, last)); }

void *surface_texel(uint64_t surface, int shape, int x_bytes, int y, int z, size_t size, bool write, int mode)
{
    static uint32_t nowhere[4];
    struct array *array = array_behind(handle_find(SURFACE, surface), shape);
    const struct texels *texels = array ? &array->texels : NULL;
    int last_x = array ? texels->size.width * texels->format->texel_size - size : 0;
    if (array && mode == cudaBoundaryModeClamp) {
        x_bytes = within(x_bytes, last_x);
        y = within(y, texels->size.height - 1);
        z = within(z, texels->size.depth - 1);
    }
    bool is_outside = !array || x_bytes < 0 || x_bytes > last_x || (size_t)y >= texels->size.height ||
                      (size_t)z >= texels->size.depth;
    if (array && is_outside && mode == cudaBoundaryModeZero)
        return memset(nowhere, 0, sizeof nowhere);
    if (is_outside || (write && !array_allow_write(array)))
        poison(ILLEGAL_ADDRESS);
    else if (x_bytes % size)
        poison(MISALIGNED_ADDRESS);
    else
        return texels_row(texels, y, z) + x_bytes;
    return nowhere;
}

static uint32_t bits_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static float from_half(uint32_t half)
{
    int exponent = half >> 10 & 31, mantissa = half & 1023;
    float size = exponent == 31 ? (mantissa ? NAN : INFINITY)
                 : exponent     ? ldexpf(1024 + mantissa, exponent - 25)
                                : ldexpf(mantissa, -24);
    return half >> 15 ? -size : size;
}

/* Goes by the array's format alone, as hardware does: it does not know GL's. */
static uint32_t convert(const struct descriptor *descriptor, unsigned flags, int channel, uint32_t code,
                        unsigned bits)
{
    enum array_format format = descriptor->format;
    bool is_signed = (format >= SIGNED_INT8 && format <= SIGNED_INT32) || format >= SNORM_INT8X1;
    int32_t extended = (int32_t)(code << (32 - bits)) >> (32 - bits);
    if (format == HALF)
        return bits_of(from_half(code));
    if (bits == 32 || (flags & READ_AS_INTEGER && format < HALF))
        return is_signed ? (uint32_t)extended : code;
    if (flags & UNNORMALISED)
        return bits_of(is_signed ? extended : (int32_t)code);
    if (is_signed)
        return bits_of(fmaxf(-1, extended / (float)((1 << (bits - 1)) - 1)));
    float value = code / (float)((1 << bits) - 1);
    if (flags & DECODE_SRGB && bits == 8 && channel < 3)
        value = value <= 0.04045 ? value / 12.92 : pow((value + 0.055) / 1.055, 2.4);
    return bits_of(value);
}

/* -1 for the border. Only normalised coordinates wrap or mirror. */
static long addressed(const struct sampler *sampler, int axis, long place, long size)
{
    int mode = sampler->address_modes[axis];
    if (mode == ADDRESS_BORDER)
        return 0 <= place && place < size ? place : -1;
    if (mode == ADDRESS_CLAMP || !(sampler->flags & NORMALISED_COORDINATES))
        return within(place, size - 1);
    long period = mode == ADDRESS_WRAP ? size : 2 * size;
    place = (place % period + period) % period;
    return place < size ? place : period - 1 - place;
}

static void fetch_texel(const struct array *array, const struct sampler *sampler, const long at[3], uint32_t channels[4])
{
    if (at[0] < 0 || at[1] < 0 || at[2] < 0) {
        memcpy(channels, sampler->border, sizeof sampler->border);
        return;
    }
    const struct texels *texels = &array->texels;
    unsigned count = texels->format->channels, size = texels->format->texel_size;
    const unsigned char *texel = texels_row(texels, at[1], at[2]) + at[0] * size;
    for (unsigned channel = 0; channel < count; channel++) {
        unsigned bits = size / count * 8;
        uint32_t code = 0;
        if (array->descriptor.format == UNORM_INT_101010_2) {
            memcpy(&code, texel, size);
            code = code >> 10 * channel & 1023;
            bits = channel < 3 ? 10 : 2;
        } else {
            memcpy(&code, texel + channel * bits / 8, bits / 8);
        }
        channels[channel] = convert(&array->descriptor, sampler->flags, channel, code, bits);
    }
}

void texture_fetch(uint64_t texture, int shape, float x, float y, float z, uint32_t channels[4])
{
    struct view *view = handle_find(TEXTURE, texture);
    struct array *array = array_behind(view, shape);
    memset(channels, 0xCD, 4 * sizeof *channels); /* Those that the array lacks are undefined. */
    if (!array) {
        poison(ILLEGAL_ADDRESS);
        return;
    }
    const struct sampler *sampler = &view->sampler;
    const long sizes[] = {array->texels.size.width, array->texels.size.height, array->texels.size.depth};
    int axes = shape == SHAPE_3D ? 3 : 2;
    float places[] = {x, y, z}, sums[4] = {0};
    for (int corner = 0; corner < (sampler->filter ? 1 << axes : 1); corner++) {
        long at[3] = {[2] = within(z, sizes[2] - 1)};
        float weight = 1, values[4] = {0};
        for (int axis = 0; axis < axes; axis++) {
            float scale = sampler->flags & NORMALISED_COORDINATES ? sizes[axis] : 1;
            float place = places[axis] * scale - 0.5f * sampler->filter, first = floorf(place);
            int is_second = corner >> axis & 1;
            at[axis] = addressed(sampler, axis, first + is_second, sizes[axis]);
            weight *= is_second ? place - first : 1 - (place - first);
        }
        fetch_texel(array, sampler, at, sampler->filter ? (uint32_t *)values : channels);
        for (int channel = 0; channel < 4; channel++)
            sums[channel] += weight * values[channel];
    }
    if (sampler->filter)
        memcpy(channels, sums, sizeof sums);
}
