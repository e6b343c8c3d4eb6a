// Moves values between a box of a resource and a packed buffer. shaders.py defines VALUE (four
// components), STORED (the same, as a view of the resource has it), SHAPE, and one of the entries.
cbuffer Box : register(b0) { uint4 origin; uint4 size; };

#define ROW_OF_GROUPS 1024
#define FIND_TEXEL                                                     \
    uint item = thread.y * (ROW_OF_GROUPS * 64) + thread.x;            \
    if (item >= size.x * size.y * size.z) return;                      \
    uint row = item / size.x, slice = row / size.y;                    \
    uint3 at = origin.xyz + uint3(item - row * size.x, row - slice * size.y, slice)

#if defined(COVER)

// One clockwise triangle over the whole viewport: (-1, -1), (-1, 3) and (3, -1).
float4 main(uint id : SV_VertexID) : SV_Position
{
    return float4(id == 2 ? 3.0 : -1.0, id == 1 ? 3.0 : -1.0, 0.0, 1.0);
}

#elif defined(DRAW)

Buffer<VALUE> values : register(t0);

// It draws one slice, and origin.w says which of the box that is.
VALUE main(float4 position : SV_Position) : SV_Target
{
    uint2 at = uint2(position.xy) - origin.xy;
    return values.Load((origin.w * size.y + at.y) * size.x + at.x);
}

#elif defined(STORE)

Buffer<VALUE> values : register(t0);
SHAPE<STORED> texels : register(u0);

[numthreads(64, 1, 1)] void main(uint3 thread : SV_DispatchThreadID)
{
    FIND_TEXEL;
    texels[PLACE] = values.Load(item);
}

#elif defined(LOAD)

SHAPE<VALUE> texels : register(t0);
RWBuffer<VALUE> values : register(u0);

[numthreads(64, 1, 1)] void main(uint3 thread : SV_DispatchThreadID)
{
    FIND_TEXEL;
    values[item] = texels[PLACE];
}

#elif defined(BUSY)

RWBuffer<VALUE> states : register(u0);

// Work that no compiler can shorten: each of size.x steps needs the one before.
[numthreads(64, 1, 1)] void main(uint3 thread : SV_DispatchThreadID)
{
    uint state = thread.x;
    [loop] for (uint turn = 0; turn < size.x; turn++)
        state = (state ^ (state >> 7)) * 1664525u + 1013904223u;
    states[thread.x] = state;
}

#endif
