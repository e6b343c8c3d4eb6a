"""Keeping a queue busy, by filling a buffer over and over."""

from pytest_gpuinterop.apis.vulkan.calls import create, vk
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
        self._is_queued = False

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
        self._is_queued = True
        queue.when_idle(lambda: setattr(self, "_is_queued", False))

    def is_running(self) -> bool:
        """Only now is it submitted, with what follows it. While lavapipe 26 runs any commands, it
        makes no image view, so the write that is to follow would have waited for their end.
        """
        if not self._is_queued:
            return False
        fence = create("Fence", self._device)
        self._queue.when_idle(lambda: vk.vkDestroyFence(self._device, fence, vk.NULL))
        self._queue.submit(fence)
        return bool(vk.vkGetFenceStatus(self._device, fence) != vk.VK_SUCCESS)

    def close(self) -> None:
        self._buffer.close()
