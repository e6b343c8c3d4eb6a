// One thread moves one texel, between a block of an array and tightly packed memory.

enum Shape { PLANE, VOLUME, LAYERS };  // The order of `Shape` in layout.py.
enum Numbers { FLOATS, SIGNED, UNSIGNED };

struct Block {
    int shape, x, y, z, width, height, depth;
};

struct Texel {
    size_t index;
    int x, y, z;
    bool inside;
};

__device__ size_t thread_index() { return size_t(blockIdx.x) * blockDim.x + threadIdx.x; }

__device__ Texel locate(const Block &block) {
    size_t index = thread_index();
    int row = index / block.width, slice = row / block.height;
    return {index, block.x + int(index % block.width), block.y + row % block.height,
            block.z + slice, slice < block.depth};
}

template <class T>
__device__ void move(cudaSurfaceObject_t surface, void *memory, int shape, Texel at, bool write) {
    T &value = static_cast<T *>(memory)[at.index];
    int x = at.x * sizeof(T);  // Surfaces count x in bytes, and y and z in texels.
    if (write) {
        if (shape == PLANE) surf2Dwrite(value, surface, x, at.y);
        else if (shape == VOLUME) surf3Dwrite(value, surface, x, at.y, at.z);
        else surf2DLayeredwrite(value, surface, x, at.y, at.z);
    } else {
        if (shape == PLANE) value = surf2Dread<T>(surface, x, at.y);
        else if (shape == VOLUME) value = surf3Dread<T>(surface, x, at.y, at.z);
        else value = surf2DLayeredread<T>(surface, x, at.y, at.z);
    }
}

extern "C" __global__ void move_texels(cudaSurfaceObject_t surface, void *memory, Block block,
                                       int texel_bytes, int write) {
    Texel at = locate(block);
    if (!at.inside) return;
    switch (texel_bytes) {
    case 1: return move<unsigned char>(surface, memory, block.shape, at, write);
    case 2: return move<unsigned short>(surface, memory, block.shape, at, write);
    case 4: return move<unsigned int>(surface, memory, block.shape, at, write);
    case 8: return move<uint2>(surface, memory, block.shape, at, write);
    case 16: return move<uint4>(surface, memory, block.shape, at, write);
    }
}

template <class T>
__device__ void fetch(cudaTextureObject_t texture, void *memory, int shape, Texel at) {
    T &value = static_cast<T *>(memory)[at.index];
    float x = at.x + 0.5f, y = at.y + 0.5f;
    if (shape == PLANE) value = tex2D<T>(texture, x, y);
    else if (shape == VOLUME) value = tex3D<T>(texture, x, y, at.z + 0.5f);
    else value = tex2DLayered<T>(texture, x, y, at.z);
}

extern "C" __global__ void fetch_texels(cudaTextureObject_t texture, void *memory, Block block,
                                        int numbers) {
    Texel at = locate(block);
    if (!at.inside) return;
    switch (numbers) {
    case FLOATS: return fetch<float4>(texture, memory, block.shape, at);
    case SIGNED: return fetch<int4>(texture, memory, block.shape, at);
    case UNSIGNED: return fetch<uint4>(texture, memory, block.shape, at);
    }
}

extern "C" __global__ void move_bytes(char *to, const char *from, size_t count) {
    size_t index = thread_index();
    if (index < count) to[index] = from[index];
}

// Work that no compiler can shorten: each step needs the one before. `sink` is never written.
extern "C" __global__ void keep_busy(unsigned *sink, int steps) {
    unsigned state = threadIdx.x;
    for (int turn = 0; turn < steps; turn++) state = (state ^ (state >> 7)) * 1664525u + 1013904223u;
    if (sink) *sink = state;
}
