// One thread moves one element, between a tensor with any strides and tightly packed memory.

struct Layout {
    long long shape[8], strides[8], count, element_bytes;
};

extern "C" __global__ void move_strided(char *tensor, char *packed, Layout layout, int pack) {
    long long index = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= layout.count) return;
    packed += index * layout.element_bytes;
    for (int axis = 7; axis >= 0; index /= layout.shape[axis--])
        tensor += index % layout.shape[axis] * layout.strides[axis];
    for (int byte = 0; byte < layout.element_bytes; byte++)
        (pack ? packed : tensor)[byte] = (pack ? tensor : packed)[byte];
}
