// Adds a quarter of the four neighbours' mean to each pixel, and keeps its alpha.
__global__ void glow(const ushort4 *in, ushort4 *out, int width, int height)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    ushort4 here = in[y * width + x];
    ushort4 a = in[y * width + max(x - 1, 0)], b = in[y * width + min(x + 1, width - 1)];
    ushort4 c = in[max(y - 1, 0) * width + x], d = in[min(y + 1, height - 1) * width + x];
#define LIT(k) min(here.k + (a.k + b.k + c.k + d.k) / 16, 65535)
    out[y * width + x] = make_ushort4(LIT(x), LIT(y), LIT(z), here.w);
}
