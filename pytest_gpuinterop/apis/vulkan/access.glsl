// Typed access from a compute shader, between a box of texels and a staging buffer.
// shaders.py compiles it with one of SAMPLE and IMAGE, one shape, and the types for these:
//   VALUE    vec4, ivec4 or uvec4
//   TEXELS   the matching texture or image type
// UNIFORM, LOAD and STORE take a buffer as a block, and need only VALUE.
// CONVERT samples a whole YUV image, which only a sampler can do.
#version 450
#extension GL_EXT_samplerless_texture_functions : require

layout(local_size_x = 64) in;

layout(push_constant) uniform Box {
    ivec3 origin;
    int samples;
    ivec3 size;
};

layout(binding = 1, std430) buffer Staging {
    VALUE values[];
};

#if defined(UNIFORM)
layout(binding = 0, std140) uniform Block { VALUE vectors[1024]; };
#elif defined(LOAD) || defined(STORE)
layout(binding = 0, std430) buffer Block { VALUE vectors[]; };
#elif defined(SAMPLE)
layout(binding = 0) uniform TEXELS texels;
#else
layout(binding = 0) writeonly uniform TEXELS texels;
#endif

#if defined(SHAPE_Buffer)
#define AT(p) p.x
#elif defined(SHAPE_1DArray)
#define AT(p) p.xz
#elif defined(SHAPE_2DMS)
#define AT(p) p.xy
#else
#define AT(p) p
#endif

void main() {
    ivec3 id = ivec3(gl_GlobalInvocationID);
    if (id.x >= size.x)
        return;
    int index = (id.z * size.y + id.y) * size.x + id.x;
    ivec3 p = origin + id;
#if defined(UNIFORM) || defined(LOAD)
    values[index] = vectors[p.x];
#elif defined(STORE)
    vectors[p.x] = values[index];
#elif defined(CONVERT)
    values[index] = textureLod(texels, (vec2(p.xy) + 0.5) / vec2(size.xy), 0.0);
#elif defined(SAMPLE) && defined(SHAPE_Buffer)
    values[index] = texelFetch(texels, AT(p));
#elif defined(SAMPLE) && defined(SHAPE_2DMS)
    values[index] = texelFetch(texels, AT(p), (p.x + p.y) % samples);
#elif defined(SAMPLE)
    values[index] = texelFetch(texels, AT(p), 0);
#elif defined(SHAPE_2DMS)
    for (int s = 0; s < samples; s++)
        imageStore(texels, AT(p), s, values[index]);
#else
    imageStore(texels, AT(p), values[index]);
#endif
}
