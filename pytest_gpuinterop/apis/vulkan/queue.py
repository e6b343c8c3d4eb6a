"""The queue, and what is reused between its idle moments: command buffers and staging memory."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np

from pytest_gpuinterop.apis.vulkan.calls import Handle, array, create, output, struct, vk
from pytest_gpuinterop.apis.vulkan.device import LogicalDevice
from pytest_gpuinterop.apis.vulkan.memory import Allocation, Placement
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.errors import DriverError
from pytest_gpuinterop.formats.codecs import Array

MOST_RECORDINGS = 64  # Between two waits for the queue.
_STAGING_BYTES = 4 << 20
_STAGING_ALIGNMENT = 768  # A multiple of every texel size, and of any storage buffer alignment.


class Stage(NamedTuple):
    """Mapped memory for one command. It may be handed out again once the queue has finished."""

    buffer: Handle
    offset: int
    bytes: Array


class _HostBuffer:
    """A buffer that stays mapped."""

    def __init__(self, device: LogicalDevice, size: int) -> None:
        usage = (
            vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT
            | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
            | vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
        )
        self.allocation = Allocation(device, "Buffer", Placement(host=True), size=size, usage=usage)
        address = output(
            "void *", vk.vkMapMemory, device.handle, self.allocation.memory, 0, size, 0
        )
        self.bytes = np.frombuffer(vk.ffi.buffer(address, size), np.uint8)


def _timeline_values(value: int, waits: int, signals: int) -> Handle:
    values = array("uint64_t", [value])
    return struct(
        "VkTimelineSemaphoreSubmitInfo",
        waitSemaphoreValueCount=waits,
        pWaitSemaphoreValues=values,
        signalSemaphoreValueCount=signals,
        pSignalSemaphoreValues=values,
    )


class Queue:
    """A VkQueue that gathers commands, and submits them only when it must."""

    def __init__(self, device: LogicalDevice) -> None:
        self.device = device
        self.handle = output("VkQueue", vk.vkGetDeviceQueue, device.handle, device.family, 0)
        self._pool = create("CommandPool", device.handle, queueFamilyIndex=device.family)
        self._commands = array("VkCommandBuffer", MOST_RECORDINGS)
        info = struct(
            "VkCommandBufferAllocateInfo",
            commandPool=self._pool,
            commandBufferCount=MOST_RECORDINGS,
        )
        vk.vkAllocateCommandBuffers(device.handle, info, self._commands)
        self._recorded = self._submitted = 0
        self._open = self._lent = False
        self._staging = _HostBuffer(device, _STAGING_BYTES)
        self._staged = 0
        self._when_idle: list[Callable[[], None]] = []
        self._begin = struct(
            "VkCommandBufferBeginInfo", flags=vk.VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT
        )
        self._submission = struct(
            "VkSubmitInfo",
            pWaitSemaphores=array("VkSemaphore", 1),
            pWaitDstStageMask=array("uint32_t", [vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT]),
            commandBufferCount=1,
            pSignalSemaphores=array("VkSemaphore", 1),
        )
        self._writes_first = struct(
            "VkMemoryBarrier",
            srcAccessMask=vk.VK_ACCESS_MEMORY_WRITE_BIT,
            dstAccessMask=vk.VK_ACCESS_MEMORY_READ_BIT
            | vk.VK_ACCESS_MEMORY_WRITE_BIT
            | vk.VK_ACCESS_HOST_READ_BIT,
        )

    def stage(self, size: int) -> Stage:
        """Staging memory for the next `recording`."""
        if self._recorded == MOST_RECORDINGS or self._staged + size > _STAGING_BYTES:
            self.finish()
        if size > _STAGING_BYTES:
            self.when_idle((cleanup := ExitStack()).close)
            return self.own_stage(size, cleanup)
        start = self._staged
        self._staged += -(-size // _STAGING_ALIGNMENT) * _STAGING_ALIGNMENT
        return Stage(self._staging.allocation.handle, start, self._staging.bytes[start:][:size])

    def own_stage(self, size: int, cleanup: ExitStack) -> Stage:
        """Staging memory that lasts until `cleanup` is closed."""
        own = _HostBuffer(self.device, size)
        cleanup.callback(own.allocation.close)
        return Stage(own.allocation.handle, 0, own.bytes)

    def collect(self, stage: Stage) -> Array:
        """Wait for the commands that fill `stage`, and return a copy of its bytes."""
        self._wait()
        recording.note("vk.staged", stage.bytes, False)
        data = stage.bytes.copy()
        self._recycle()
        return data

    def make_room(self) -> None:
        """Wait now if the next `recording` would, which would release what was made for it."""
        if self._recorded == MOST_RECORDINGS:
            self.finish()

    def submit(self, fence: Handle) -> None:
        """Start all work so far, and signal the fence after it."""
        self._submit()
        vk.vkQueueSubmit(self.handle, 0, vk.NULL, fence)

    def recording(
        self, wait: Handle = None, signal: Handle = None, value: int = 0, mutexes: Handle = None
    ) -> "Queue":
        """For a `with` block, which gets a command buffer. Its commands run after all earlier ones,
        between two optional semaphores. `value` is that of a timeline, and `mutexes` a structure
        that takes keyed mutexes or gives them up.

        Submitting costs more than a small case, so they wait for a semaphore or for `finish`.
        """
        self.make_room()
        if wait or mutexes:
            self._submit()
        self._semaphores = wait, signal, value, mutexes
        return self

    def __enter__(self) -> Handle:
        self._recorded += 1
        commands = self._commands[self._submitted]
        fenced_off = not (self._open or self._lent)  # By the barrier that ends each submission.
        if not self._open:
            vk.vkBeginCommandBuffer(commands, self._begin)
            self._open = True
        if not fenced_off:
            self.barrier(commands)
        return commands

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if not error and (self._lent or any(self._semaphores)):
            self._submit(*self._semaphores)

    def lend(self) -> Handle:
        """The VkQueue for a user's own work. From now on nothing is held back from it."""
        self._lent = True
        self._submit()
        return self.handle

    def _submit(
        self, wait: Handle = None, signal: Handle = None, value: int = 0, mutexes: Handle = None
    ) -> None:
        if not self._open:
            return
        slot = self._commands + self._submitted
        self._open = False
        self._submitted += 1
        self.barrier(slot[0])
        vk.vkEndCommandBuffer(slot[0])
        info = self._submission
        info.pCommandBuffers = slot
        info.waitSemaphoreCount, info.pWaitSemaphores[0] = bool(wait), wait or vk.NULL
        info.signalSemaphoreCount, info.pSignalSemaphores[0] = bool(signal), signal or vk.NULL
        timeline = _timeline_values(value, bool(wait), bool(signal)) if value else vk.NULL
        info.pNext = mutexes or timeline
        if vk.vkQueueSubmit(self.handle, 1, info, vk.NULL) == vk.VK_TIMEOUT:  # Of a keyed mutex.
            raise DriverError("vkQueueSubmit", vk.VK_TIMEOUT, "VK_TIMEOUT")

    def _wait(self) -> None:
        self._submit()
        vk.vkQueueWaitIdle(self.handle)

    def barrier(self, commands: Handle) -> None:
        """Make later commands and the host wait for everything before, and see its writes."""
        device = vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
        after = device | vk.VK_PIPELINE_STAGE_HOST_BIT
        vk.vkCmdPipelineBarrier(
            commands, device, after, 0, 1, self._writes_first, 0, vk.NULL, 0, vk.NULL
        )

    def when_idle(self, release: Callable[[], None]) -> None:
        """Release something that the commands now being recorded use, once they have run."""
        self._when_idle.append(release)

    def finish(self) -> None:
        """Wait for the queue, and so also for what a user submitted to it."""
        self._wait()
        self._recycle()

    def finish_if_busy(self) -> None:
        if self._open or self._submitted or self._lent:
            self.finish()

    def _recycle(self) -> None:
        if self._submitted:
            vk.vkResetCommandPool(self.device.handle, self._pool, 0)
        self._recorded = self._submitted = self._staged = 0
        while self._when_idle:
            self._when_idle.pop()()

    def close(self) -> None:
        self._staging.allocation.close()
        vk.vkDestroyCommandPool(self.device.handle, self._pool, vk.NULL)
