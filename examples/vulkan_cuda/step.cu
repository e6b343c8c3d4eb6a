extern "C" __global__ void step(unsigned *cells, int count) {
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < count) cells[index] = 3 * cells[index] + index;
}
