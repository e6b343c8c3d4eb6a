"""The vk-gl route on Mesa's CPU drivers."""

import os
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import pytest

from pytest_gpuinterop import Opening
from pytest_gpuinterop.apis.external import DeviceIdentity
from pytest_gpuinterop.apis.gl.calls import gl
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import Driver
from pytest_gpuinterop.apis.vulkan import image
from pytest_gpuinterop.apis.vulkan.calls import vk
from pytest_gpuinterop.apis.vulkan.external import matching_device
from pytest_gpuinterop.base.errors import DriverError, Unavailable, Unsupported
from pytest_gpuinterop.formats import FORMATS, TARGETS
from pytest_gpuinterop.routes.gl.vk_gl import VKGLRoute
from pytest_gpuinterop.routes.opening import open_route
from pytest_gpuinterop.suite.matrix import find_case
from pytest_gpuinterop.suite.verdict import run_case
from tests.apis.vulkan.driving import drive, statuses
from tests.capabilities.running import command, flowing
from tests.support import RESULTS, raising, run_gpu

RGBA8 = Spec.default(FORMATS["rgba8"], TARGETS["2d"])


@pytest.fixture(scope="module")
def route():
    opened = open_route(VKGLRoute, Opening("egl"))
    with closing(opened.home_side), closing(opened):
        yield opened


def case_named(name):
    return find_case(VKGLRoute, f"vk-gl/{name}")


def verdict_of(route, name):
    return run_case(route, case_named(name), 0)


@pytest.mark.parametrize(
    "name",
    [
        "srgb8_alpha8/2d/gl.draw-to-vk.sample",
        "depth24_stencil8/2d-array/vk.copy-to-gl.download",
        "depth_component24/2d/gl.upload-to-vk.sample",
        "rgba16f/2d-ms/vk.image-to-gl.sample",
        "rgb8/buffer/vk.copy-to-gl.vertex",
        "r8/texture-buffer/gl.image-to-vk.sample",
        "rgba8/2d/gl.upload-to-vk.copy/linear",
        "rgba8/buffer/gl.upload-to-vk.copy/dedicated",
        "rgba8/3d/vk.blit-to-gl.download/mip1",
        "scenario/misuse.null-memory",
        "scenario/misuse.empty-memory",
        "scenario/misuse.late-dedication",
        "scenario/misuse.map-buffer",
        "scenario/leak.descriptors.2d.vk",
        "scenario/leak.memory.buffer.vk",
    ],
)
def test_what_mesa_does_right_passes(route, name):
    verdict = verdict_of(route, name)
    assert (verdict.status, verdict.diagnosis) == ("pass", None)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("rgb8/2d/gl.upload-to-vk.copy", "does not claim to export 2d images of R8G8B8_UNORM"),
        ("rgb9_e5/2d/vk.blit-to-gl.download", "VK_FORMAT_FEATURE_BLIT_DST_BIT"),
        ("scenario/rounds.semaphore.2d.gl-to-vk", "do not both have semaphores"),
    ],
)
def test_what_is_not_claimed_is_unsupported(route, name, reason):
    verdict = verdict_of(route, name)
    assert verdict.status == "unsupported"
    assert reason in verdict.diagnosis


@pytest.mark.parametrize(
    ("methods", "cause"),
    [
        ("gl.upload-to-vk.copy", None),
        ("gl.upload-to-vk.sample", "channels-permuted"),
        ("vk.image-to-gl.download", "channels-permuted"),
        ("vk.blit-to-gl.download", "channels-permuted"),
    ],
)
def test_typed_access_shows_bgra_imported_as_rgba(route, monkeypatch, methods, cause):
    case = case_named(f"rgba8/2d/{methods}")
    confused = replace(case.spec, format=replace(case.spec.format, vk="B8G8R8A8_UNORM"))
    share = route.share

    def share_confused(spec):
        shared = share(confused)
        assert shared.peer.format.vk == "B8G8R8A8_UNORM"
        return shared

    monkeypatch.setattr(route, "share", share_confused)
    verdict = run_case(route, case, 0)
    assert (verdict.cause, verdict.status) == (cause, "mismatch" if cause else "pass")


def test_no_offset_is_tried_where_the_driver_wants_a_dedicated_allocation(route, monkeypatch):
    monkeypatch.setattr(route.side().device.physical, "buffer_export", lambda usage: (True, True))
    spec = Spec.default(FORMATS["r8"], TARGETS["buffer"])
    with closing(route.share(spec)) as shared:
        assert shared.peer.allocation.dedicated
    with pytest.raises(Unsupported, match="only in a dedicated allocation"):
        route.share(replace(spec, offset=True))


def test_a_refused_import_keeps_no_descriptor(route, monkeypatch):
    refusal = DriverError("glImportMemoryFdEXT", 0x501, "GL_INVALID_VALUE")
    monkeypatch.setattr(gl, "glImportMemoryFdEXT", raising(refusal))
    before = len(os.listdir("/proc/self/fd"))
    with pytest.raises(DriverError):
        route.share(RGBA8)
    assert len(os.listdir("/proc/self/fd")) == before


def test_an_import_that_fails_silently_is_a_refusal(route, monkeypatch):
    monkeypatch.setattr(gl, "glTexStorageMem2DEXT", lambda *arguments: None)
    verdict = verdict_of(route, "rgba8/2d/gl.upload-to-vk.copy")
    assert verdict.status == "refused"
    assert "no storage" in verdict.diagnosis


@pytest.mark.parametrize(
    "query",
    [lambda *arguments: None, raising(DriverError("glGetInternalformativ", 0x500, "INVALID_ENUM"))],
    ids=["lists-none", "fails"],
)
def test_a_broken_tiling_query_fails_one_case_and_images_are_still_tested(
    route, monkeypatch, query
):
    assert verdict_of(route, "scenario/tiling-query").status == "pass"
    monkeypatch.setattr(gl, "glGetInternalformativ", query)
    assert verdict_of(route, "scenario/tiling-query").status == "refused"
    assert verdict_of(route, "rgba16f/2d/gl.upload-to-vk.copy").status == "pass"
    assert verdict_of(route, "rgba8/2d/gl.upload-to-vk.copy/linear").status == "unsupported"


@pytest.mark.parametrize(
    ("usage", "methods"),
    [
        ("COLOR_ATTACHMENT", "gl.draw-to-vk.copy"),
        ("COLOR_ATTACHMENT", "vk.copy-to-gl.readpixels"),
        ("SAMPLED", "vk.copy-to-gl.sample"),
        ("STORAGE", "gl.image-to-vk.copy"),
    ],
)
def test_gl_uses_an_image_only_as_vulkan_made_it_for(route, monkeypatch, usage, methods):
    flag, widest = f"VK_IMAGE_USAGE_{usage}_BIT", image.plan_image

    def narrower(*arguments):
        plan = widest(*arguments)
        return plan._replace(kind=plan.kind._replace(usage=plan.kind.usage & ~getattr(vk, flag)))

    monkeypatch.setattr(image, "plan_image", narrower)
    verdict = verdict_of(route, f"rgba8/2d/{methods}")
    assert (verdict.status, flag in verdict.diagnosis) == ("unsupported", True)
    assert verdict_of(route, "rgba8/2d/gl.upload-to-vk.copy").status == "pass"


WANTED = DeviceIdentity("OpenGL", "GPU", ["bb"], "01")


def device(uuid, driver_uuid, extensions=("VK_KHR_external_memory_fd",)):
    driver = Driver("vulkan", "Vendor", f"GPU {uuid}", "1.3", software=False, uuid=uuid)
    return SimpleNamespace(driver=driver, driver_uuid=driver_uuid, extensions=extensions)


def test_the_device_must_have_both_of_gls_uuids():
    devices = [device("aa", "01"), device("bb", "02"), device("bb", "01")]
    assert matching_device(WANTED, devices) is devices[2]


@pytest.mark.parametrize(
    ("only", "kind", "words"),
    [
        (device("aa", "01"), "device", "Vulkan has only GPU aa"),
        (device("bb", "02"), "device", "one release of one driver"),
        (device("bb", "01", ()), "context", "lacks VK_KHR_external_memory_fd"),
    ],
)
def test_an_unfit_device_is_one_problem(only, kind, words):
    with pytest.raises(Unavailable, match=words) as caught:
        matching_device(WANTED, [only])
    assert caught.value.cause.kind == kind


NO_LOADER = """
import sys
class NoLoader:
    def find_spec(self, name, *rest):
        if name == "vulkan":
            raise OSError("Cannot find Vulkan SDK version")
sys.meta_path.insert(0, NoLoader())
"""


@pytest.mark.parametrize(
    ("set_up", "environment", "words"),
    [
        ("import sys\nsys.modules['vulkan'] = None\n", {}, "pip install vulkan"),
        (NO_LOADER, {}, "libvulkan1"),
        ("", {"VK_ICD_FILENAMES": os.devnull}, "mesa-vulkan-drivers"),
        (
            "",
            {"MESA_EXTENSION_OVERRIDE": "-GL_EXT_memory_object_fd"},
            "lacks GL_EXT_memory_object_fd",
        ),
    ],
    ids=["package", "loader", "driver", "extension"],
)
def test_a_missing_part_gets_one_message_with_the_remedy(set_up, environment, words):
    output = drive(".", set_up, **environment)
    messages = [line for line in output.splitlines() if line.startswith("unavailable")]
    assert len(messages) == 1
    assert words in messages[0]


def test_the_rounds_would_notice_a_missing_wait_for_gl():
    no_wait = (
        "from pytest_gpuinterop.routes.external_memory import Semaphores\n"
        "def hand_over(self, giver, given, taker, taken, sync):\n"
        "    giver.release(given, None)\n"
        "    if giver is self._exporter:\n"
        "        giver.side.finish()\n"
        "    taker.acquire(taken, None)\n"
        "Semaphores.hand_over = hand_over\n"
    )
    found = statuses(drive(r"rounds\.finish\.2d\.gl-to-vk", no_wait))
    assert list(found.values()) == ["mismatch"]


def test_a_reader_of_one_colour_is_not_failed_for_a_partial_write(tmp_path):
    whole = "vk-gl/rgba8/2d-mip0/vk.copy-to-gl.mipmap"
    run = run_gpu(tmp_path, f"--gpu-case={whole},{whole}/partial")
    assert run.statuses == {whole: "pass", f"{whole}/partial": "unsupported"}


@pytest.mark.parametrize("pair", ["gl.upload-to-vk.copy", "vk.blit-to-gl.sample"])
def test_a_packed_format_passes_in_the_layout_that_gl_uses(route, pair):
    verdict = verdict_of(route, f"rgb5_a1/2d/{pair}")
    assert (verdict.status, verdict.layout) == ("pass", "VK_FORMAT_A1R5G5B5_UNORM_PACK16")


def test_formats_names_that_layout(tmp_path):
    run_gpu(tmp_path, "--gpu-case=vk-gl/rgb5_a1/2d/*")
    shown = command("formats", "--api=vulkan", f"--results={tmp_path / RESULTS}").out
    assert "another layout on vk-gl: rgb5_a1 — VK_FORMAT_A1R5G5B5_UNORM_PACK16" in flowing(shown)
