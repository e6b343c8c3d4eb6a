"""What CUDA's routes have in common: the formats that it may decline, and its promised errors."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from typing import Any

from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.formats import TARGETS
from pytest_gpuinterop.routes import refusals
from pytest_gpuinterop.routes.misuse import Misuse, misuses


def of_undocumented_format(spec: Spec) -> Iterator[refusals.Control]:
    return iter(()) if spec.format.cuda_required else refusals.of_format(spec)


def _registered(target: str, mapped: bool = False) -> Callable[[Any, ExitStack], Any]:
    """A subject that is a new object's `Registration`."""

    def subject(route: Any, cleanup: ExitStack) -> Any:
        spec = Spec.default(refusals.PLAINEST.format, TARGETS[target])
        it = cleanup.enter_context(closing(route.share(spec))).peer.storage
        if mapped:
            it.binding.map([it.resource])
            cleanup.callback(it.binding.unmap, [it.resource])
        return it

    return subject


# fmt: off
MISUSES = misuses(
    Misuse("map-twice", "mapping a mapped resource", "CUDA_ERROR_ALREADY_MAPPED",
           _registered("2d", mapped=True), lambda it: it.binding.map([it.resource])),
    Misuse("map-duplicates", "listing a resource twice in one map", "CUDA_ERROR_INVALID_HANDLE",
           _registered("2d"), lambda it: it.binding.map([it.resource, it.resource])),
    Misuse("unmap-unmapped", "unmapping a resource that is not mapped", "CUDA_ERROR_NOT_MAPPED",
           _registered("2d"), lambda it: it.binding.unmap([it.resource])),
    Misuse("array-unmapped", "asking for the array of an unmapped texture", "CUDA_ERROR_NOT_MAPPED",
           _registered("2d"), lambda it: it.array(0, 0)),
    Misuse("pointer-unmapped", "asking for the pointer of an unmapped buffer",
           "CUDA_ERROR_NOT_MAPPED", _registered("buffer"), lambda it: it.memory()),
    Misuse("array-of-buffer", "asking for the array of a buffer", "CUDA_ERROR_NOT_MAPPED_AS_ARRAY",
           _registered("buffer", mapped=True), lambda it: it.array(0, 0)),
    Misuse("pointer-of-texture", "asking for the pointer of a texture",
           "CUDA_ERROR_NOT_MAPPED_AS_POINTER",
           _registered("2d", mapped=True), lambda it: it.memory()),
    Misuse("missing-face", "asking for a cube's seventh face", "CUDA_ERROR_INVALID_VALUE",
           _registered("cube", mapped=True), lambda it: it.array(6, 0)),
    Misuse("missing-level", "asking for a mip level that the texture cannot have",
           "CUDA_ERROR_INVALID_VALUE", _registered("2d", mapped=True), lambda it: it.array(0, 20)),
)
# fmt: on
