"""An open Vulkan device, with what all of its objects work with."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import cached_property

from pytest_gpuinterop.apis.builds import with_libraries
from pytest_gpuinterop.apis.vulkan.calls import Handle, address_in_driver, create, struct, vk
from pytest_gpuinterop.apis.vulkan.compute import Compute
from pytest_gpuinterop.apis.vulkan.device import LogicalDevice
from pytest_gpuinterop.apis.vulkan.instance import Instance, PhysicalDevice
from pytest_gpuinterop.apis.vulkan.memory import Allocation, Placement
from pytest_gpuinterop.apis.vulkan.queue import Queue
from pytest_gpuinterop.apis.workload import MOST_STEPS, queue_work
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import DriverError, Unavailable, Unsupported

_BYTES_A_STEP = 512
_PATTERN = 0x01020304
Chooser = Callable[[Sequence[PhysicalDevice]], PhysicalDevice]


class YuvSamplers:
    """A conversion and its sampler for each format and encoding. Pipelines are built on them."""

    def __init__(self, device: LogicalDevice) -> None:
        self._device = device
        self._made: dict[tuple[int, str, int], tuple[Handle, Handle]] = {}

    def sampler(self, vk_format: int, encoding: str, features: int) -> tuple[Handle, Handle]:
        """`features` are those of the image's tiling."""
        if features & vk.VK_FORMAT_FEATURE_MIDPOINT_CHROMA_SAMPLES_BIT:
            siting = vk.VK_CHROMA_LOCATION_MIDPOINT
        else:
            siting = vk.VK_CHROMA_LOCATION_COSITED_EVEN
            if not features & vk.VK_FORMAT_FEATURE_COSITED_CHROMA_SAMPLES_BIT:
                raise Unsupported("Vulkan claims no place of chroma samples for such an image")
        if not self._device.converts_yuv:
            raise Unsupported("Vulkan lacks samplerYcbcrConversion")
        key = (vk_format, encoding, siting)
        if key not in self._made:
            self._made[key] = self._make(*key)
        return self._made[key]

    def _make(self, vk_format: int, encoding: str, siting: int) -> tuple[Handle, Handle]:
        matrix, span = encoding.upper().removeprefix("BT").split("-")
        conversion = create(
            "SamplerYcbcrConversion",
            self._device.handle,
            format=vk_format,
            ycbcrModel=getattr(vk, f"VK_SAMPLER_YCBCR_MODEL_CONVERSION_YCBCR_{matrix}"),
            ycbcrRange=getattr(vk, f"VK_SAMPLER_YCBCR_RANGE_ITU_{span}"),
            xChromaOffset=siting,
            yChromaOffset=siting,
        )
        edges = {f"addressMode{axis}": vk.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE for axis in "UVW"}
        converting = struct("VkSamplerYcbcrConversionInfo", conversion=conversion)
        return conversion, create("Sampler", self._device.handle, pNext=converting, **edges)

    def close(self) -> None:
        for conversion, sampler in self._made.values():
            vk.vkDestroySampler(self._device.handle, sampler, vk.NULL)
            vk.vkDestroySamplerYcbcrConversion(self._device.handle, conversion, vk.NULL)


class Busywork:
    """The buffer, and the fences that follow the work."""

    def __init__(self, queue: Queue) -> None:
        self._queue, self._device = queue, queue.device.handle
        size, usage = MOST_STEPS * _BYTES_A_STEP, vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
        self._buffer = Allocation(queue.device, "Buffer", Placement(), size=size, usage=usage)
        self._is_queued = False
        self._fence: Handle = None

    def start(self) -> None:
        queue = self._queue
        steps: list[int] = []

        def record() -> None:
            with queue.recording() as commands:
                while steps:
                    size = steps.pop() * _BYTES_A_STEP
                    vk.vkCmdFillBuffer(commands, self._buffer.handle, 0, size, _PATTERN)
                    queue.barrier(commands)

        def finish() -> None:
            record()
            queue.finish()

        queue_work(queue.device.physical.driver, steps.append, finish)
        record()
        self._is_queued, self._fence = True, None
        queue.when_idle(lambda: setattr(self, "_is_queued", False))

    def is_running(self) -> bool:
        """Only now is it submitted, with what follows it. While lavapipe 26 runs any commands, it
        makes no image view, so the write that is to follow would have waited for their end.
        """
        if not self._is_queued:
            return False
        if self._fence is None:
            fence = self._fence = create("Fence", self._device)
            self._queue.when_idle(lambda: vk.vkDestroyFence(self._device, fence, vk.NULL))
            self._queue.submit(fence)
        return bool(vk.vkGetFenceStatus(self._device, self._fence) != vk.VK_SUCCESS)

    def close(self) -> None:
        self._buffer.close()


class Workspace:
    """An instance, the device that `choose` picks, its queue and its shaders."""

    def __init__(
        self, choose: Chooser = lambda devices: devices[0], emulating: bool = False
    ) -> None:
        with ExitStack() as opened:
            self.instance = Instance(emulating)
            opened.callback(self.instance.close)
            physical = choose(self.instance.devices)
            try:
                self.device = LogicalDevice(physical)
                opened.callback(self.device.close)
                self.driver = with_libraries(physical.driver, address_in_driver(self.device.handle))
                self.queue = Queue(self.device)
                opened.callback(self.queue.close)
                self.yuv = opened.enter_context(closing(YuvSamplers(self.device)))
                self.compute = Compute(self.queue)
                opened.callback(self.compute.close)
            except DriverError as error:
                raise Unavailable(
                    f"Vulkan cannot open {self.driver.device}: {error}",
                    "Check the driver with vulkaninfo",
                    Cause.REFUSED,
                ) from None
            self._opened = opened.pop_all()

    def finish(self) -> None:
        self.queue.finish()

    @cached_property
    def _busywork(self) -> Busywork:
        return self._opened.enter_context(closing(Busywork(self.queue)))

    def keep_busy(self) -> None:
        self._busywork.start()

    def is_busy(self) -> bool:
        return self._busywork.is_running()

    def close(self) -> None:
        if self.instance.handle:
            with self._opened:
                self.queue.finish()
