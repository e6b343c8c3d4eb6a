"""An object of an application's own device, reached through an import of its memory."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import Any

from pytest_gpuinterop.apis import handles
from pytest_gpuinterop.apis.external import ExternalMemory
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import ForwardingView, View
from pytest_gpuinterop.apis.vulkan.calls import Handle, extension_function, vk
from pytest_gpuinterop.apis.vulkan.device import exported_handle
from pytest_gpuinterop.apis.vulkan.external import unfit_for
from pytest_gpuinterop.apis.vulkan.memory import Allocation
from pytest_gpuinterop.apis.vulkan.side import VulkanSide
from pytest_gpuinterop.apis.vulkan.view import VulkanView
from pytest_gpuinterop.base.errors import DriverError

_TRANSFERS = 3  # Both usage flags, of an image and of a buffer alike.


class _ForeignView(ForwardingView):
    """Our device owns it only for the time of a transfer. The application's has it otherwise."""

    has_keyed_mutex = False

    def __init__(
        self, view: VulkanView, source: Any, device: Handle, part: View | None = None
    ) -> None:
        self._view, self._source, self._device, self._part = view, source, device, part or view
        self.spec, self.format = self._part.spec, self._part.format

    @property
    def native(self) -> object:
        return self._source

    def plane(self, index: int) -> View:
        return _ForeignView(self._view, self._source, self._device, self._view.plane(index))

    def change_owner(self, commands: Handle, to_vulkan: bool) -> None:
        if not to_vulkan:
            vk.vkDeviceWaitIdle(self._device)

    @contextmanager
    def _owned(self) -> Iterator[None]:
        vk.vkDeviceWaitIdle(self._device)
        with self._view.queue.recording() as commands:
            self._view.change_owner(commands, to_vulkan=True)
        try:
            yield
        finally:
            with self._view.queue.recording() as commands:
                self._view.change_owner(commands, to_vulkan=False)
            self._view.queue.finish()

    def _forward(self, method: str, *arguments: object) -> Any:
        if self._view.usage & _TRANSFERS != _TRANSFERS:
            raise ValueError("to be read or written here, it needs both transfer usages")
        with self._owned():
            return getattr(self._part, method)(*arguments)

    def close(self) -> None:
        self._view.close()


def borrow(
    side: VulkanSide, spec: Spec, source: Any, cleanup: ExitStack
) -> tuple[View, ExternalMemory]:
    """What `Exporter.export` gives, for a `VulkanMemory`."""
    device = vk.ffi.cast("VkDevice", source.device)
    asked = {"memory": vk.ffi.cast("VkDeviceMemory", source.memory)}
    asked["handleType"] = getattr(vk, Allocation.handle_type)
    try:
        handle = exported_handle(partial(extension_function, device), device, "Memory", **asked)
    except DriverError as error:
        raise ValueError(
            "the memory cannot be exported: enable VK_KHR_external_memory_fd, or _win32, and "
            f"allocate with VkExportMemoryAllocateInfo ({error})"
        ) from None
    cleanup.callback(handles.close, handle)
    unfit = unfit_for(spec.format, spec.usage) if spec.target.is_image else {}
    place = (source.size, source.offset, source.dedicated, str(spec.format.vk))
    memory = ExternalMemory(partial(handles.duplicate, handle), *place, unfit, lambda: (0, 0))
    memory = memory._replace(memory_type=source.memory_type)
    view = cleanup.enter_context(closing(side.create(spec, external=True, memory=memory)))
    return _ForeignView(view, source, device), memory
