"""Vulkan as an exporter and an importer of memory and semaphores, by the system's handles."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache, partial

from pytest_gpuinterop.apis.external import (
    BINARY,
    EXPORTER_KEY,
    IMPORTER_KEY,
    MUTEX_MILLISECONDS,
    RENDER,
    SAMPLE,
    STORE,
    TIMELINE,
    DeviceIdentity,
    Exporter,
    ExternalMemory,
    Importer,
    no_such_adapter,
    no_such_device,
)
from pytest_gpuinterop.apis.handles import OPAQUE
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.vulkan import VULKAN
from pytest_gpuinterop.apis.vulkan.calls import Handle, array, struct, vk
from pytest_gpuinterop.apis.vulkan.device import Semaphore
from pytest_gpuinterop.apis.vulkan.image import why_not
from pytest_gpuinterop.apis.vulkan.instance import EXTERNAL_MEMORY, KEYED_MUTEXES, PhysicalDevice
from pytest_gpuinterop.apis.vulkan.memory import Allocation
from pytest_gpuinterop.apis.vulkan.side import VulkanSide
from pytest_gpuinterop.apis.vulkan.view import VulkanView
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import Unavailable
from pytest_gpuinterop.formats import Format


def usage_flags(fmt: Format) -> dict[str, str]:
    """The usage flag, without prefix and suffix, that an image needs for each use."""
    attachment = "DEPTH_STENCIL_ATTACHMENT" if fmt.is_depth else "COLOR_ATTACHMENT"
    return {RENDER: attachment, SAMPLE: "SAMPLED", STORE: "STORAGE"}


@cache
def unfit_for(fmt: Format, usage: int) -> dict[str, str]:
    reasons = {use: why_not(flag, usage, fmt.vk) for use, flag in usage_flags(fmt).items()}
    return {use: reason for use, reason in reasons.items() if reason}


def _pitches(spec: Spec, held: Allocation) -> tuple[int, int]:
    found, target = held.layout_of(vk.VK_IMAGE_ASPECT_COLOR_BIT), spec.target
    return found.rowPitch, found.arrayPitch * target.arrayed + found.depthPitch * target.is_volume


def matching_device(other: DeviceIdentity, devices: Sequence[PhysicalDevice]) -> PhysicalDevice:
    """The device that can share memory with another API's. Raises `Unavailable`."""
    api, name, uuids, driver_uuid, luid = other
    if luid:
        return _on_adapter(other, devices)
    same_gpu = [device for device in devices if device.driver.uuid in uuids]
    same_driver = [device for device in same_gpu if device.driver_uuid == driver_uuid]
    if not "".join([*uuids, driver_uuid]).strip("0"):
        # ANGLE gives zeros, and has its Vulkan device's name in its own.
        same_gpu = same_driver = [device for device in devices if device.driver.device in name]
    if not same_gpu:
        raise no_such_device(VULKAN.title, (each.driver for each in devices), other)
    if not same_driver:
        found = ", ".join(f"{each.driver.version} (UUID {each.driver_uuid})" for each in same_gpu)
        raise Unavailable(
            f"On {name}, {api}'s driver (UUID {driver_uuid}) cannot share memory with "
            f"Vulkan {found}",
            f"Use {api} and Vulkan from one release of one driver",
            Cause.OTHER_DEVICE,
        )
    _require_external_memory(same_driver[0])
    return same_driver[0]


def _on_adapter(other: DeviceIdentity, devices: Sequence[PhysicalDevice]) -> PhysicalDevice:
    same = [device for device in devices if device.luid == other.luid]
    if not same:
        found = ((each.driver.device, each.luid) for each in devices)
        raise no_such_adapter(VULKAN.title, found, other)
    # A driver that is layered on Direct3D 12 has the LUID too, and loaders list it last.
    return max(same, key=lambda device: EXTERNAL_MEMORY in device.extensions)


def _require_external_memory(device: PhysicalDevice) -> None:
    if EXTERNAL_MEMORY not in device.extensions:
        reason = f"Vulkan on {device.driver.device} lacks {EXTERNAL_MEMORY}"
        raise Unavailable(reason, "Use a driver that has it")


def _mutexes(views: Sequence[VulkanView], taking: bool) -> Handle:
    memories = [view.allocation.memory for view in views if view.has_keyed_mutex]
    if not memories:
        return None
    count, syncs = len(memories), array("VkDeviceMemory", memories)
    keys = array("uint64_t", [IMPORTER_KEY if taking else EXPORTER_KEY] * count)
    described = partial(struct, "VkWin32KeyedMutexAcquireReleaseInfoKHR")
    if not taking:
        return described(releaseCount=count, pReleaseSyncs=syncs, pReleaseKeys=keys)
    limits = array("uint32_t", [MUTEX_MILLISECONDS] * count)
    return described(
        acquireCount=count, pAcquireSyncs=syncs, pAcquireKeys=keys, pAcquireTimeouts=limits
    )


class VulkanSharer(Exporter[VulkanView, Handle], Importer[VulkanView, Handle]):
    """Vulkan's half of a route over external memory."""

    side: VulkanSide
    makes_semaphores = True

    def __init__(self, side: VulkanSide) -> None:
        _require_external_memory(side.device.physical)
        self.side, self.emulated = side, side.instance.is_emulated
        self.has_keyed_mutexes = KEYED_MUTEXES in side.device.physical.extensions
        shares = partial(side.device.physical.shares_semaphores, OPAQUE)
        self.semaphores = [kind for kind in (BINARY, TIMELINE) if shares(kind == TIMELINE)]

    def identity(self) -> DeviceIdentity:
        driver, physical = self.side.driver, self.side.device.physical
        return DeviceIdentity(VULKAN.title, driver.device, [driver.uuid], physical.driver_uuid)

    @staticmethod
    def open_beside(other: DeviceIdentity, apart: bool) -> VulkanSide:
        return VulkanSide(partial(matching_device, other))

    def open_again(self) -> VulkanSide:
        return VulkanSide(partial(matching_device, self.identity()), self.side.instance.emulating)

    def export(
        self, spec: Spec, cleanup: ExitStack, beside: VulkanView | None = None
    ) -> tuple[VulkanView, ExternalMemory]:
        view = self.side.create(spec, external=True, beside=beside)
        cleanup.callback(view.close)
        unfit = unfit_for(spec.format, view.usage) if spec.target.is_image else {}
        held = view.allocation
        place = (held.size, held.offset, held.dedicated)
        pitches = partial(_pitches, spec, held)
        return view, ExternalMemory(held.export, *place, str(spec.format.vk), unfit, pitches)

    def adopt(self, spec: Spec, memory: ExternalMemory, cleanup: ExitStack) -> VulkanView:
        view = self.side.create(spec, external=True, memory=memory, beside=memory.beside)
        cleanup.callback(view.close)
        return view

    def export_semaphore(self, kind: str, cleanup: ExitStack) -> tuple[Handle, int]:
        semaphore = self._new_semaphore(kind, True, cleanup)
        return semaphore.handle, semaphore.export()

    def adopt_semaphore(self, kind: str, handle: int, cleanup: ExitStack) -> Handle:
        semaphore = self._new_semaphore(kind, False, cleanup)
        semaphore.adopt(handle)
        return semaphore.handle

    def _new_semaphore(self, kind: str, exported: bool, cleanup: ExitStack) -> Semaphore:
        made = Semaphore(self.side.device, OPAQUE, exported=exported, timeline=kind == TIMELINE)
        cleanup.callback(made.close)
        cleanup.callback(self.side.finish)
        return made

    def release(self, views: Sequence[VulkanView], signal: Handle | None, value: int = 0) -> None:
        with self.side.queue.recording(None, signal, value, _mutexes(views, False)) as commands:
            for view in views:
                view.change_owner(commands, to_vulkan=False)

    def acquire(self, views: Sequence[VulkanView], wait: Handle | None, value: int = 0) -> None:
        with self.side.queue.recording(wait, None, value, _mutexes(views, True)) as commands:
            for view in views:
                view.change_owner(commands, to_vulkan=True)


SHARER = VulkanSharer
