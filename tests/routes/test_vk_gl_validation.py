"""The route under the Khronos validation layers, with synchronisation validation."""

from tests.apis.vulkan.driving import VALIDATION, complaints, drive, statuses

WIDE = "|".join(
    (
        r"/rgba8/[^/]+/(gl\.upload-to-vk\.\w+|vk\.\w+-to-gl\.download)(/(?!large)|$)",
        r"/(rg16i|depth24_stencil8|depth_component16)/(2d|2d-ms|cube)/[^/]+$",
        r"/2d/(gl\.upload-to-vk\.copy|vk\.copy-to-gl\.download)$",
        r"/rgb32f/texture-buffer/",
        r"/scenario/(?!large|leak)",
    )
)
PRETEND_SEMAPHORES = "from tests.apis.vulkan.semaphores import Pretence\nPretence().install()\n"
QUEUE = "from pytest_gpuinterop.apis.vulkan.queue import Queue\n"


def test_a_wide_selection_is_clean():
    output = drive(WIDE, **VALIDATION)
    assert complaints(output) == []
    found = list(statuses(output).values())
    assert found.count("pass") > 400
    assert "error" not in found


def test_the_layers_would_notice_a_missing_barrier():
    no_barriers = QUEUE + "Queue.barrier = lambda *arguments: None\n"
    output = drive(r"rgba8/2d/gl\.upload-to-vk\.blit$", no_barriers, **VALIDATION)
    assert "SYNC-HAZARD" in output
    assert complaints(output)


def test_the_layers_would_notice_an_object_that_is_not_released():
    leaky = QUEUE + "Queue.close = lambda queue: None\n"
    assert "VUID-vkDestroyDevice" in "".join(complaints(drive("^$", leaky, **VALIDATION)))


def test_every_semaphore_wait_has_its_signal():
    pattern = r"scenario/(rounds|several|delete)|rgba8/(cube|texture-buffer)/.*prefilled"
    output = drive(pattern, PRETEND_SEMAPHORES, **VALIDATION)
    assert complaints(output) == []
    found = statuses(output)
    assert set(found.values()) == {"pass"}
    assert "vk-gl/scenario/rounds.semaphore.2d.gl-to-vk" in found


def test_a_wait_that_fails_leaves_no_signal_for_later_cases():
    fail_once = """
from pytest_gpuinterop.apis.gl.calls import gl
from pytest_gpuinterop.base.errors import DriverError
wait = gl.glWaitSemaphoreEXT
def fail(*arguments):
    gl.glWaitSemaphoreEXT = wait
    raise DriverError("glWaitSemaphoreEXT", 0x502, "GL_INVALID_OPERATION")
gl.glWaitSemaphoreEXT = fail
"""
    output = drive(r"/r8/1d/.*copy$", PRETEND_SEMAPHORES + fail_once, **VALIDATION)
    assert complaints(output) == []
    assert list(statuses(output).values()) == ["refused"] + ["pass"] * 3


def test_layouts_and_sequences_are_clean_with_semaphores():
    pattern = r"rgba8/2d/.*/in-|depth_component32f/2d/.*/in-|scenario/(sequence\.tour|overwritten)"
    output = drive(pattern, PRETEND_SEMAPHORES, **VALIDATION)
    assert complaints(output) == []
    found = statuses(output)
    assert set(found.values()) == {"pass"}
    assert "vk-gl/rgba8/2d/vk.copy-to-gl.download/in-shader-read" in found
