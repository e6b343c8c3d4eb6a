"""Real NVRTC, which needs no GPU. It looks for a driver, so it runs beside the stand-in."""

import importlib.resources

import pytest

from pytest_gpuinterop.base.errors import Unavailable
from tests.drivers.worker import on_stand_in

KERNELS = importlib.resources.files("pytest_gpuinterop.apis.cuda") / "kernels.cu"


@pytest.mark.parametrize("architecture", [75, 90, 120])
@on_stand_in
def test_a_known_gpu_gets_machine_code_even_from_a_newer_nvrtc(architecture):
    from pytest_gpuinterop.apis.cuda.program import choose_target, compile_file

    target = choose_target(architecture, (13, 0))
    assert target == f"sm_{architecture}"
    cubin = compile_file(KERNELS, target)
    assert cubin.startswith(b"\x7fELF")
    for kernel in (b"move_texels", b"fetch_texels", b"move_bytes"):
        assert b".text." + kernel + b"\0" in cubin


@on_stand_in
def test_a_gpu_newer_than_nvrtc_gets_ptx_with_real_surface_and_texture_instructions():
    from pytest_gpuinterop.apis.cuda.program import choose_target, compile_file

    ptx = compile_file(KERNELS, choose_target(990, (14, 0))).decode()
    assert ptx.endswith("\0")
    for shape in ("2d", "3d", "a2d"):
        for size in ("b8", "b16", "b32", "v2.b32", "v4.b32"):
            assert f"suld.b.{shape}.{size}.trap" in ptx
            assert f"sust.b.{shape}.{size}.trap" in ptx
        for numbers in ("f32", "s32", "u32"):
            assert f"tex.{shape}.v4.{numbers}.f32" in ptx


@pytest.mark.parametrize(
    ("architecture", "driver", "reason"),
    [(61, (13, 0), "cannot compile for this GPU"), (86, (12, 4), "too new for a CUDA 12 driver")],
)
@on_stand_in
def test_an_older_gpu_or_driver_is_told_which_wheels_it_needs(architecture, driver, reason):
    from pytest_gpuinterop.apis.cuda.program import choose_target

    with pytest.raises(Unavailable, match=f"{reason}.*nvidia-cuda-nvrtc-cu12"):
        choose_target(architecture, driver)
