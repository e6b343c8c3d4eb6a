"""Keeping a queue busy, by filling a buffer over and over."""

from pytest_gpuinterop.apis.vulkan.calls import Handle, create, vk
from pytest_gpuinterop.apis.vulkan.memory import Allocation, Placement
from pytest_gpuinterop.apis.vulkan.queue import Queue
from pytest_gpuinterop.apis.workload import MOST_STEPS, queue_work

_BYTES_A_STEP = 512
_PATTERN = 0x01020304


class Busywork:
    """The buffer, and the fences that follow the work."""

    def __init__(self, queue: Queue) -> None:
        self._queue, self._device = queue, queue.device.handle
        size, usage = MOST_STEPS * _BYTES_A_STEP, vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
        self._buffer = Allocation(queue.device, "Buffer", Placement(), size=size, usage=usage)
        self._fence = vk.NULL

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
        fence = self._fence = create("Fence", self._device)
        queue.when_idle(lambda: self._forget(fence))
        queue.submit(fence)

    def is_running(self) -> bool:
        return bool(self._fence and vk.vkGetFenceStatus(self._device, self._fence) != vk.VK_SUCCESS)

    def _forget(self, fence: Handle) -> None:
        vk.vkDestroyFence(self._device, fence, vk.NULL)
        self._fence = vk.NULL

    def close(self) -> None:
        self._buffer.close()
