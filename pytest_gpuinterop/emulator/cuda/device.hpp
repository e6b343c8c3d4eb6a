// Enough of CUDA C++ to compile a simple kernel for the host. Threads run one after another, so
// there is no shared memory and no barrier, and a kernel that uses them does not compile.
#include <math.h>
#include <string.h>

#include <type_traits>
#include <utility>

#include "kernel_abi.h"

#define __global__
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define __launch_bounds__(...)

#define VECTORS(name, T)                                                            \
    struct name##1 { T x; };                                                        \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; };                              \
    struct name##3 { T x, y, z; };                                                  \
    struct alignas(4 * sizeof(T)) name##4 { T x, y, z, w; };                        \
    inline name##1 make_##name##1(T x) { return {x}; }                              \
    inline name##2 make_##name##2(T x, T y) { return {x, y}; }                      \
    inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }              \
    inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
VECTORS(char, signed char) VECTORS(uchar, unsigned char) VECTORS(short, short)
VECTORS(ushort, unsigned short) VECTORS(int, int) VECTORS(uint, unsigned) VECTORS(float, float)

using cudaSurfaceObject_t = unsigned long long;
using cudaTextureObject_t = unsigned long long;

inline uint3 threadIdx, blockIdx, blockDim, gridDim;

inline void sincos(float angle, float *sine, float *cosine) { sincosf(angle, sine, cosine); }
inline float rsqrtf(float value) { return 1 / sqrtf(value); }
inline float __saturatef(float value) { return fminf(fmaxf(value, 0), 1); }
inline float __fdividef(float value, float by) { return value / by; }
#define __sinf sinf
#define __cosf cosf
#define __expf expf
#define __logf logf
#define __powf powf
template <class A, class B> auto min(A a, B b) { return a < b ? a : b; }
template <class A, class B> auto max(A a, B b) { return a > b ? a : b; }
template <class T, class U> T atomicAdd(T *total, U more) { return std::exchange(*total, *total + more); }

namespace stand_in {

inline const stand_in_launch *launch;

template <class T> T load(cudaSurfaceObject_t surface, int shape, int x, int y, int z, int mode) {
    T value;
    memcpy(&value, launch->surface_texel(surface, shape, x, y, z, sizeof value, false, mode), sizeof value);
    return value;
}

template <class T> void store(T value, cudaSurfaceObject_t surface, int shape, int x, int y, int z, int mode) {
    memcpy(launch->surface_texel(surface, shape, x, y, z, sizeof value, true, mode), &value, sizeof value);
}

template <class T> T fetch(cudaTextureObject_t texture, int shape, float x, float y, float z) {
    size_t component = sizeof(T);
    if constexpr (std::is_class_v<T>) component = sizeof(T::x);
    uint32_t channels[4];
    launch->texture_fetch(texture, shape, x, y, z, channels);
    T value;
    for (size_t i = 0; i < sizeof value / component; i++)
        memcpy(reinterpret_cast<char *>(&value) + i * component, &channels[i], component);
    return value;
}

template <class Body> void for_each(uint3 &index, uint3 size, Body body) {
    for (index.z = 0; index.z < size.z; index.z++)
        for (index.y = 0; index.y < size.y; index.y++)
            for (index.x = 0; index.x < size.x; index.x++) body();
}

template <class... Parameters, size_t... I>
void run(void (*kernel)(Parameters...), std::index_sequence<I...>) {
    memcpy(&gridDim, launch->grid, sizeof gridDim);
    memcpy(&blockDim, launch->block, sizeof blockDim);
    for_each(blockIdx, gridDim, [&] {
        for_each(threadIdx, blockDim, [&] { kernel(*static_cast<Parameters *>(launch->arguments[I])...); });
    });
}

template <class... Parameters> void run(void (*kernel)(Parameters...), const stand_in_launch *given) {
    launch = given;
    run(kernel, std::index_sequence_for<Parameters...>());
}

template <class... Parameters> size_t parameter_size(void (*)(Parameters...), size_t index) {
    const size_t sizes[] = {sizeof(Parameters)..., 0};
    return sizes[index < sizeof...(Parameters) ? index : sizeof...(Parameters)];
}

template <class... Parameters> size_t alignment(void (*)(Parameters...), size_t index) {
    const size_t alignments[] = {alignof(Parameters)..., 0};
    return alignments[index];
}

}  // namespace stand_in

#define MODE cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap
template <class T> T surf2Dread(cudaSurfaceObject_t surface, int x, int y, MODE) {
    return stand_in::load<T>(surface, SHAPE_2D, x, y, 0, mode);
}
template <class T> void surf2Dread(T *value, cudaSurfaceObject_t surface, int x, int y, MODE) {
    *value = surf2Dread<T>(surface, x, y, mode);
}
template <class T> void surf2Dwrite(T value, cudaSurfaceObject_t surface, int x, int y, MODE) {
    stand_in::store(value, surface, SHAPE_2D, x, y, 0, mode);
}
template <class T> T tex2D(cudaTextureObject_t texture, float x, float y) {
    return stand_in::fetch<T>(texture, SHAPE_2D, x, y, 0);
}

#define WITH_DEPTH(name, shape, Z)                                                                  \
    template <class T> T surf##name##read(cudaSurfaceObject_t surface, int x, int y, int z, MODE) { \
        return stand_in::load<T>(surface, shape, x, y, z, mode);                                    \
    }                                                                                               \
    template <class T> void surf##name##write(T value, cudaSurfaceObject_t surface, int x, int y, int z, MODE) { \
        stand_in::store(value, surface, shape, x, y, z, mode);                                      \
    }                                                                                               \
    template <class T> T tex##name(cudaTextureObject_t texture, float x, float y, Z z) {            \
        return stand_in::fetch<T>(texture, shape, x, y, z);                                         \
    }
WITH_DEPTH(3D, SHAPE_3D, float)
WITH_DEPTH(2DLayered, SHAPE_LAYERED, int)
#undef MODE
