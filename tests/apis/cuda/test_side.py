"""The CUDA side alone, and users' own kernels."""

from contextlib import closing

import numpy as np
import pytest

from pytest_gpuinterop.base.errors import BadInput, Unsupported
from tests.drivers.worker import on_stand_in, route, shared, spec_of

USER_KERNELS = """
// Größe: source need not be ASCII.
extern "C" __global__ void invert(cudaSurfaceObject_t image, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    uchar4 in = surf2Dread<uchar4>(image, x * 4, y);
    surf2Dwrite(make_uchar4(255 - in.x, 255 - in.y, 255 - in.z, in.w), image, x * 4, y);
}
extern "C" __global__ void first_row(float *out, cudaTextureObject_t image, float scale) {
    out[threadIdx.x] = scale * tex2D<float>(image, threadIdx.x + 0.5f, 0.5f);
}
__global__ void mangled() {}
"""


def noise(box):
    return np.random.default_rng(1).integers(256, size=(*box.shape, 4), dtype=np.uint8)


@on_stand_in
def test_the_device_is_described_as_the_stand_in_that_it_is():
    from pytest_gpuinterop.apis.cuda import devices

    (driver,) = map(devices.describe, devices.all_devices())
    assert (driver.device, driver.version) == ("Stand-in CUDA device", "CUDA 13.0")
    assert driver.software
    assert "NVIDIA" not in driver.vendor
    assert bytes.fromhex(driver.uuid) == b"emulated-sharing"
    assert route().emulated


@pytest.mark.parametrize("target", ["2d", "2d-mip1", "cube", "3d"])
@on_stand_in
def test_every_plain_array_format_is_written_and_read_alone(target):
    from pytest_gpuinterop.formats.codecs import code_dtype

    for channels in ("r", "rg", "rgba"):
        for numbers in ("8i", "8ui", "16i", "16ui", "32i", "32ui", "16f", "32f"):
            with closing(route().side().create(spec_of(channels + numbers, target))) as view:
                box, count = view.spec.box(), len(channels)
                codes = noise(box)[..., :count].astype(code_dtype(view.format))
                view.write("surface", box, codes)
                assert np.array_equal(view.read("copy", box), codes), view.format
                assert np.array_equal(view.read("texture", box)[..., :count], codes), view.format


@on_stand_in
def test_what_cuda_has_no_array_for_is_unsupported():
    for spec in (spec_of("rgb565"), spec_of(target="2d-ms")):
        with pytest.raises(Unsupported, match="CUDA has no"):
            route().side().create(spec)


@on_stand_in
def test_a_users_kernel_changes_a_gl_texture():
    with shared() as texture:
        box = texture.home.spec.box()
        before = noise(box)
        texture.home.write("upload", box, before)
        with texture.acquired() as view:
            program = route().side().compile(USER_KERNELS)
            program.launch("invert", (5, 3), (16, 16), view.surface(), box.width, box.height)
        after = texture.home.read("download", box)
    assert np.array_equal(after, before ^ np.array([255, 255, 255, 0], np.uint8))


@on_stand_in
def test_a_users_kernel_reads_a_texture_and_fills_a_buffer():
    with shared() as texture, shared("r32f", "buffer", size=(67, 1, 1)) as buffer:
        codes = noise(texture.home.spec.box())
        texture.home.write("upload", texture.home.spec.box(), codes)
        with route().acquired([texture, buffer]) as (image, memory):
            program = route().side().compile(USER_KERNELS)
            program.launch("first_row", 1, 67, memory.native, image.texture(), 255.0)
        row = buffer.home.read("download", buffer.home.spec.box())
    assert np.array_equal(row.ravel().round(), codes[0, 0, :, 0])


@on_stand_in
def test_mistakes_in_a_users_kernel_are_explained():
    side = route().side()
    with pytest.raises(BadInput, match=r'source.cu\(2\): error: identifier "oops"'):
        side.compile('extern "C" __global__ void broken() {\n oops; }')
    program = side.compile(USER_KERNELS)
    with pytest.raises(BadInput, match='extern "C"'):
        program.launch("mangled", 1, 1)
    with pytest.raises(TypeError, match=r"takes arguments of \[8, 4, 4\] bytes.*given \[4\]"):
        program.launch("invert", 1, 1, 5)
    with pytest.raises(TypeError, match="ndarray"):
        program.launch("invert", 1, 1, np.zeros(3))
