"""An open Vulkan device, with what all of its objects work with."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import cached_property

from pytest_gpuinterop.apis.vulkan.busy import Busywork
from pytest_gpuinterop.apis.vulkan.compute import Compute
from pytest_gpuinterop.apis.vulkan.device import LogicalDevice
from pytest_gpuinterop.apis.vulkan.instance import Instance, PhysicalDevice
from pytest_gpuinterop.apis.vulkan.queue import Queue
from pytest_gpuinterop.apis.vulkan.yuv import YuvSamplers
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import DriverError, Unavailable

Chooser = Callable[[Sequence[PhysicalDevice]], PhysicalDevice]


class Workspace:
    """An instance, the device that `choose` picks, its queue and its shaders."""

    def __init__(
        self, choose: Chooser = lambda devices: devices[0], emulating: bool = False
    ) -> None:
        with ExitStack() as opened:
            self.instance = Instance(emulating)
            opened.callback(self.instance.close)
            physical = choose(self.instance.devices)
            self.driver = physical.driver
            try:
                self.device = LogicalDevice(physical)
                opened.callback(self.device.close)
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
