"""The stand-in refuses what the headers forbid, so that a mistake in the route shows here."""

import ctypes
import importlib.resources
from contextlib import contextmanager

import numpy as np
import pytest

from pytest_gpuinterop.apis.resource import Access
from pytest_gpuinterop.base.errors import DriverError
from tests.drivers.worker import on_stand_in, route, shared, spec_of, verdict

TEXEL = np.zeros((1, 1, 1, 4), np.uint8)
STORE = """
extern "C" __global__ void store(cudaSurfaceObject_t surface, int x) {
    surf2Dwrite(7u, surface, x, 0);
}
extern "C" __global__ void store_deep(cudaSurfaceObject_t surface, int x) {
    surf3Dwrite(7u, surface, x, 0, 0);
}
"""


def call(name, *arguments):
    return importlib.import_module("pytest_gpuinterop.apis.cuda.calls").call(name, *arguments)


@contextmanager
def refused(error):
    with pytest.raises(DriverError) as caught:
        yield
    assert caught.value.name == f"CUDA_ERROR_{error}", caught.value


def put_texel(view, array, **place):
    box = view.spec.box()._replace(width=1, height=1, **place)
    view.binding.copy_texels(array, box, TEXEL, write=True, flat=True)


@on_stand_in(alone=True)
def test_calls_need_a_started_driver_and_current_contexts():
    with refused("NOT_INITIALIZED"):
        call("cuDeviceGetCount")
    call("cuInit", 0)
    with pytest.raises(RuntimeError, match="no CUDA context"):  # Ours, and not the driver's.
        call("cuMemAlloc", 16)
    call("cuCtxSetCurrent", call("cuDevicePrimaryCtxRetain", 0))
    with refused("INVALID_GRAPHICS_CONTEXT"):
        call("cuGraphicsGLRegisterBuffer", 1, 0)


@on_stand_in(alone=True)
def test_a_stream_is_known_only_in_its_context_and_until_its_end():
    call("cuInit", 0)
    call("cuCtxSetCurrent", call("cuDevicePrimaryCtxRetain", 0))
    stream = call("cuStreamCreate", 0)
    assert ctypes.CDLL("libcuda.so.1").cuCtxCreate_v4(ctypes.byref(ctypes.c_void_p()), 0, 0, 0) == 0
    with refused("INVALID_HANDLE"):
        call("cuStreamSynchronize", stream)
    call("cuCtxPopCurrent")
    call("cuStreamDestroy", stream)
    with refused("INVALID_HANDLE"):
        call("cuStreamSynchronize", stream)


@on_stand_in
def test_only_the_documented_targets_and_flags_register():
    texture, line = (route().home_side.create(spec_of(target=name)) for name in ("2d", "1d"))
    cube_map, face = 0x8513, 0x8515
    for name, target, flags in [
        (line.name, line.target, 0),
        (texture.name, cube_map, 0),
        (texture.name, face, 0),
        (texture.name + 1000, texture.target, 0),
        (texture.name, texture.target, 3),
    ]:
        with refused("INVALID_VALUE"):
            call("cuGraphicsGLRegisterImage", name, target, flags)


@on_stand_in
def test_an_array_ends_with_its_map():
    with shared() as texture:
        with texture.acquired() as view:
            old = view.native
        with refused("INVALID_HANDLE"):
            put_texel(view, old)
        with texture.acquired() as view:
            put_texel(view, view.native)
            with refused("INVALID_HANDLE"):
                put_texel(view, old)


@on_stand_in
def test_a_pointer_ends_with_its_map():
    with shared(target="buffer") as buffer:
        with buffer.acquired() as view:
            old = int(view.native)
        with refused("INVALID_VALUE"):
            view.binding.copy_bytes(old, TEXEL, write=False)
        with buffer.acquired() as view:
            assert int(view.native) != old


@on_stand_in
def test_a_copy_stays_in_bounds():
    with shared() as texture, texture.acquired() as view:
        width, height, _ = view.spec.size
        put_texel(view, view.native, x=width - 1, y=height - 1)
        for outside in ({"x": width}, {"y": height}):
            with refused("INVALID_VALUE"):
                put_texel(view, view.native, **outside)
    with shared(target="buffer") as buffer, buffer.acquired() as view:
        last = int(view.native) + 4 * view.spec.size[0] - 4
        view.binding.copy_bytes(last, TEXEL, write=True)
        with refused("INVALID_VALUE"):
            view.binding.copy_bytes(last + 1, TEXEL, write=True)


@on_stand_in
def test_a_surface_needs_its_flag():
    with shared(peer_method="copy") as texture, texture.acquired() as view:  # noqa: SIM117
        with refused("INVALID_VALUE"):
            view.surface()


@pytest.mark.parametrize("method", ["copy", "surface"])
@on_stand_in
def test_access_flags_reach_the_driver_and_are_enforced(method):
    with shared(access=Access.READ_ONLY, peer_method=method) as texture:  # noqa: SIM117
        with texture.acquired() as view, refused("INVALID_VALUE"):
            put_texel(view, view.native)
    with shared(access=Access.WRITE_ONLY, peer_method=method) as texture:
        box = texture.home.spec.box()
        texture.home.write("upload", box, np.ones((*box.shape, 4), np.uint8))
        with texture.acquired() as view:
            assert (view.read("copy", box) != 1).all()


@on_stand_in
def test_a_mapped_resource_cannot_be_unregistered():
    with shared() as texture, texture.acquired(), refused("ALREADY_MAPPED"):
        call("cuGraphicsUnregisterResource", texture.peer.storage.resource)


@pytest.mark.parametrize(
    ("kernel", "x", "stale", "error"),
    [
        ("store", 67 * 4, False, "ILLEGAL_ADDRESS"),
        ("store", 1, False, "MISALIGNED_ADDRESS"),
        ("store", 0, True, "ILLEGAL_ADDRESS"),
        ("store_deep", 0, False, "ILLEGAL_ADDRESS"),
    ],
    ids=["out-of-bounds", "x-in-texels", "after-unmap", "wrong-shape"],
)
@on_stand_in(alone=True)
def test_a_bad_surface_access_is_a_late_and_sticky_error(kernel, x, stale, error):
    program = route().side().compile(STORE)
    holding = route().share(spec_of()).acquired()
    surface = holding.__enter__().surface()
    program.launch("store", 1, 1, surface, 66 * 4)
    route().side().finish()
    if stale:
        holding.__exit__(None, None, None)
    program.launch(kernel, 1, 1, surface, x)
    for later in [("cuCtxSynchronize",), ("cuMemAlloc", 16)]:
        with refused(error):
            call(*later)
    if not stale:
        with refused(error):
            holding.__exit__(None, None, None)


@on_stand_in
def test_code_for_another_gpu_does_not_load():
    from pytest_gpuinterop.apis.cuda import program

    route()
    source = importlib.resources.files("pytest_gpuinterop.apis.cuda") / "kernels.cu"
    for target, error in [
        ("sm_90", "NO_BINARY_FOR_GPU"),
        ("compute_75", "UNSUPPORTED_PTX_VERSION"),
    ]:
        with refused(error):
            call("cuModuleLoadData", program.compile_file(source, target))


@on_stand_in
def test_cases_leave_no_object_behind():
    route()
    alive = ctypes.CDLL("libcuda.so.1").gpuinterop_stand_in
    before = alive()
    with shared():
        assert alive() == before + 1
    statuses = {
        "rgba8/cube/cuda.surface-to-gl.download/reused": "pass",
        "rgba8/3d/gl.upload-to-cuda.texture": "pass",
        "r8/buffer/gl.upload-to-cuda.kernel": "pass",
        "rgb565/2d/gl.upload-to-cuda.copy": "unsupported",
        "scenario/misuse.map-twice": "pass",
    }
    assert {case: verdict(case).status for case in statuses} == statuses
    route().side().create(spec_of(target="cube")).close()
    assert alive() == before


@on_stand_in
def test_a_launch_returns_while_its_kernel_runs():
    from cuda.bindings import driver

    side = route().side()
    hold = ctypes.CDLL("libcuda.so.1").gpuinterop_hold_kernels
    side.kernels.load("keep_busy")  # Loading may wait.
    hold(True)
    try:
        side.kernels.launch("keep_busy", 1, 32, np.uint64(0), 1)
        assert driver.cuStreamQuery(0)[0] == driver.CUresult.CUDA_ERROR_NOT_READY
    finally:
        hold(False)
    side.finish()
    assert driver.cuStreamQuery(0)[0] == driver.CUresult.CUDA_SUCCESS
