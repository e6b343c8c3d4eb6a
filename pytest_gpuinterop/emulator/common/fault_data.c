/* The ways in which a fault can damage texels. Each effect fills `out` from `in`; both are tightly
 * packed, and start equal. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fault.h"

struct damage {
    unsigned char *out;
    const unsigned char *in;
    struct extent size;
    size_t channels, channel, texel, row, slice, total; /* All but the first are sizes in bytes. */
    long value;
};

static uint32_t code_at(const struct damage *d, size_t offset)
{
    uint32_t code = 0;
    memcpy(&code, d->in + offset, d->channel);
    return code;
}

static void set_code(const struct damage *d, size_t offset, uint32_t code)
{
    memcpy(d->out + offset, &code, d->channel);
}

static uint32_t highest_code(const struct damage *d)
{
    return UINT32_MAX >> (32 - 8 * d->channel);
}

static size_t channel_of(const struct damage *d, size_t offset)
{
    return offset % d->texel / d->channel;
}

#define EACH_CODE(at) for (size_t at = 0; at < d->total; at += d->channel)

/* The value's four hex digits name the source of each channel: 0x2103 swaps red and blue. */
static void permute(const struct damage *d)
{
    EACH_CODE(at) {
        size_t source = (d->value >> (12 - 4 * channel_of(d, at)) & 0xF) % d->channels;
        set_code(d, at, code_at(d, at - at % d->texel + source * d->channel));
    }
}

static void fill_channel(const struct damage *d)
{
    EACH_CODE(at)
        if (channel_of(d, at) == (size_t)d->value)
            set_code(d, at, highest_code(d));
}

/* Rotates a whole texel of up to 32 bits to the left. */
static void rotate_bits(const struct damage *d)
{
    size_t size = MIN(d->texel, 4);
    for (size_t at = 0; at + size <= d->total; at += size) {
        uint64_t word = 0;
        memcpy(&word, d->in + at, size);
        word = word << d->value | word >> (8 * size - d->value);
        memcpy(d->out + at, &word, size);
    }
}

static void swap_bytes(const struct damage *d)
{
    EACH_CODE(at)
        set_code(d, at, __builtin_bswap32(code_at(d, at)) >> (32 - 8 * d->channel));
}

static void drop_low_bits(const struct damage *d)
{
    EACH_CODE(at)
        set_code(d, at, code_at(d, at) >> d->value << d->value);
}

static void decode_srgb(const struct damage *d)
{
    EACH_CODE(at) {
        double level = code_at(d, at) / (double)highest_code(d);
        double linear = level <= 0.04045 ? level / 12.92 : pow((level + 0.055) / 1.055, 2.4);
        if (channel_of(d, at) < 3)
            set_code(d, at, llround(linear * highest_code(d)));
    }
}

static void flip_rows(const struct damage *d)
{
    for (size_t at = 0; at < d->total; at += d->row)
        memcpy(d->out + at, d->in + at - at % d->slice + d->slice - d->row - at % d->slice, d->row);
}

/* Reads rows as if each began at a multiple of `value` bytes. */
static void align_rows(const struct damage *d)
{
    size_t pitch = roundup(d->row, (size_t)d->value);
    memset(d->out, 0, d->total);
    for (size_t y = 0; y * pitch < d->total; y++)
        memcpy(d->out + y * d->row, d->in + y * pitch, MIN(d->row, d->total - y * pitch));
}

/* Starts reading `value` bytes late. */
static void shift(const struct damage *d)
{
    size_t offset = MIN((size_t)d->value, d->total);
    memset(d->out, 0, d->total);
    memcpy(d->out, d->in + offset, d->total - offset);
}

/* Copies whole blocks of `value` bytes only. */
static void truncate_tail(const struct damage *d)
{
    size_t tail = d->total % d->value;
    memset(d->out + d->total - tail, 0, tail);
}

/* Stores each slice as square tiles with sides of `value` texels, one after the other. */
static void tile(const struct damage *d)
{
    size_t side = d->value, width = d->size.width, height = d->size.height;
    unsigned char *out = d->out;
    for (const unsigned char *slice = d->in; slice < d->in + d->total; slice += d->slice)
        for (size_t top = 0; top < height; top += side)
            for (size_t left = 0; left < width; left += side)
                for (size_t y = top; y < MIN(top + side, height); y++)
                    out = mempcpy(out, slice + y * d->row + left * d->texel,
                                  MIN(side, width - left) * d->texel);
}

static void rotate_layers(const struct damage *d)
{
    for (size_t z = 0; z < d->size.depth; z++)
        memcpy(d->out + z * d->slice, d->in + (z + d->value) % d->size.depth * d->slice, d->slice);
}

static void zero(const struct damage *d)
{
    memset(d->out, 0, d->total);
}

/* Garbles the middle texel, and nothing else. */
static void garble_texel(const struct damage *d)
{
    size_t start = d->total / d->texel / 2 * d->texel;
    for (size_t byte = 0; byte < d->texel; byte++)
        d->out[start + byte] ^= 0x35 + 2 * byte;
}

static void through_float(const struct damage *d)
{
    EACH_CODE(at)
        set_code(d, at, MIN((double)(float)code_at(d, at), UINT32_MAX));
}

/* Two faults at once. */
static void permute_and_shift(const struct damage *d)
{
    permute(d);
    memmove(d->out, d->out + 3 * d->texel, d->total - MIN(3 * d->texel, d->total));
}

/* An image of one colour, whose channels are each 0 or 1, has only its metadata cleared. */
static void lose_fast_clear(const struct damage *d)
{
    for (size_t at = 0; at < d->texel; at += d->channel)
        if (code_at(d, at) && code_at(d, at) != highest_code(d))
            return;
    if (!memcmp(d->in, d->in + d->texel, d->total - d->texel))
        zero(d);
}

/* Garbles each aligned square of one colour, with sides of `value` texels, unless all are so. */
static void garble_flat_blocks(const struct damage *d)
{
    size_t side = d->value, span = side * d->texel;
    if (!memcmp(d->in, d->in + d->texel, d->total - d->texel))
        return;
    for (size_t top = 0; top + side <= d->size.height; top += side)
        for (size_t corner = top * d->row; corner + span <= (top + 1) * d->row; corner += span) {
            bool flat = !memcmp(d->in + corner, d->in + corner + d->texel, span - d->texel);
            for (size_t y = 1; flat && y < side; y++)
                flat = !memcmp(d->in + corner, d->in + corner + y * d->row, span);
            for (size_t byte = 0; flat && byte < side * span; byte++)
                d->out[corner + byte / span * d->row + byte % span] ^= 0x35 + byte;
        }
}

static const struct effect {
    const char *name;
    void (*apply)(const struct damage *);
} effects[] = {
    {"permute", permute},
    {"fill-channel", fill_channel},
    {"rotate-bits", rotate_bits},
    {"swap-bytes", swap_bytes},
    {"drop-low-bits", drop_low_bits},
    {"decode-srgb", decode_srgb},
    {"flip-rows", flip_rows},
    {"align-rows", align_rows},
    {"shift", shift},
    {"truncate", truncate_tail},
    {"tile", tile},
    {"rotate-layers", rotate_layers},
    {"zero", zero},
    {"garble-texel", garble_texel},
    {"through-float", through_float},
    {"permute-and-shift", permute_and_shift},
    {"lose-fast-clear", lose_fast_clear},
    {"garble-flat-blocks", garble_flat_blocks},
    {NULL, NULL},
};

void fault_distort(const struct fault *fault, const struct texels *texels)
{
    const struct effect *effect = effects;
    while (effect->name && !fault_is(fault, effect->name))
        effect++;
    if (!effect->name)
        return;
    const struct gl_format *format = texels->format;
    struct texels in = texels_packed(NULL, format, texels->size), out = in;
    size_t total = in.slice_pitch * in.size.depth;
    if (!(in.data = malloc(2 * total)))
        abort();
    out.data = in.data + total;
    texels_copy(&in, texels);
    texels_copy(&out, texels);
    effect->apply(&(struct damage){
        .out = out.data,
        .in = in.data,
        .size = in.size,
        .channels = format->channels,
        .channel = format->texel_size / format->channels,
        .texel = format->texel_size,
        .row = in.row_pitch,
        .slice = in.slice_pitch,
        .total = total,
        .value = fault->value,
    });
    texels_copy(texels, &out);
    free(in.data);
}
