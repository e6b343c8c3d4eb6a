"""Each quirk really changes the emulator: a careless client notices it, and only then."""

import pytest

from pytest_gpuinterop import Opening
from pytest_gpuinterop.base.child import call_in_child
from pytest_gpuinterop.emulator import emulation_environment
from pytest_gpuinterop.emulator.fault import OF_THE_WRAPPER, QUIRKS
from pytest_gpuinterop.emulator.faults import fault_environment
from pytest_gpuinterop.routes import CLGLRoute, VKCLRoute
from pytest_gpuinterop.routes.opening import open_route
from pytest_gpuinterop.suite.matrix import find_case
from pytest_gpuinterop.suite.verdict import run_case
from tests.support import run_gpu

CASE = find_case(CLGLRoute, "cl-gl/rgba8/2d/cl.copy-to-gl.download")


def quirks_noticed():
    import pyopencl as cl

    from pytest_gpuinterop.suite.scenarios.gauges import memory

    route = open_route(CLGLRoute, Opening("egl"))
    shared = route.share(CASE.spec)
    before = memory(route)["the heap"]
    for _ in range(300):
        another = route.share(CASE.spec)
        with another.acquired():
            pass
        another.close()
    noticed = {
        "late-frees": memory(route)["the heap"] - before > 2 << 20,
        "rounded-sizes": shared.peer.native.size % 4096 == 0,
        "mip-chains": "cl_khr_mipmap_image" in route.side().extensions,
        "bgra": shared.peer.described[0] == "BGRA",
        "other-vendor-first": cl.get_platforms()[0] != route.side().device.platform,
        "linear-imports": open_route(VKCLRoute, Opening("")).make(CASE.spec).spec.linear,
    }
    route.side().finish = lambda: None
    noticed["async-release"] = any(run_case(route, CASE, n).status != "pass" for n in range(20))
    return [name for name, seen in noticed.items() if seen]


# test_nvidia.py shows the wrapper's.
@pytest.mark.parametrize("quirks", [[], *([n] for n in QUIRKS if n not in OF_THE_WRAPPER)], ids=str)
def test_a_quirk_shows_when_it_is_on(quirks):
    environment = emulation_environment({}) | fault_environment("", quirks)
    assert call_in_child(quirks_noticed, timeout=120, environment=environment) == quirks


@pytest.mark.parametrize(
    ("options", "words"),
    [(["--gpu-quirk=bgra"], "needs --gpu-emulate"), (["--gpu-quirk=brga"], "nearest is bgra")],
)
def test_a_quirk_that_could_have_no_effect_is_refused(tmp_path, options, words):
    run = run_gpu(tmp_path, *options)
    assert (run.code, words in run.output) == (4, True)


@pytest.mark.parametrize(
    ("option", "status"),
    [("--gpu-quirk=mip-chains", "pass"), ("--gpu-fault=cl-chain-refused", "refused")],
)
def test_a_driver_with_mipmapped_images_must_share_a_whole_chain(tmp_path, option, status):
    run = run_gpu(tmp_path, "--gpu-emulate", option, "--gpu-case=cl-gl/scenario/whole-chain")
    assert [*run.statuses.values()] == [status]
