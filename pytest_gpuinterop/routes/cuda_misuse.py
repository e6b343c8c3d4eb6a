"""Misuse of a graphics resource for which cuda.h promises an error code."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pytest_gpuinterop.routes.misuse import expect_error

if TYPE_CHECKING:
    from pytest_gpuinterop.apis.cuda.binding import Binding


@dataclass(frozen=True)
class Misuse:
    """One wrong call, and the error that it must give."""

    what: str
    error: str  # Without `CUDA_ERROR_`.
    attempt: Callable[["Binding", Any], object]
    mapped: bool = True  # Whether the resource is mapped for the attempt.
    target: str = "2d"

    def check(self, binding: "Binding", resource: Any) -> None:
        with ExitStack() as cleanup:
            if self.mapped:
                binding.map([resource])
                cleanup.callback(binding.unmap, [resource])
            with expect_error(self.what, f"CUDA_ERROR_{self.error}"):
                self.attempt(binding, resource)


MISUSES = {
    "map-twice": Misuse(
        "mapping a mapped resource", "ALREADY_MAPPED", lambda cuda, it: cuda.map([it])
    ),
    "map-duplicates": Misuse(
        "listing a resource twice in one map",
        "INVALID_HANDLE",
        lambda cuda, it: cuda.map([it, it]),
        mapped=False,
    ),
    "unmap-unmapped": Misuse(
        "unmapping a resource that is not mapped",
        "NOT_MAPPED",
        lambda cuda, it: cuda.unmap([it]),
        mapped=False,
    ),
    "array-unmapped": Misuse(
        "asking for the array of an unmapped texture",
        "NOT_MAPPED",
        lambda cuda, it: cuda.mapped_array(it, 0, 0),
        mapped=False,
    ),
    "pointer-unmapped": Misuse(
        "asking for the pointer of an unmapped buffer",
        "NOT_MAPPED",
        lambda cuda, it: cuda.mapped_memory(it),
        mapped=False,
        target="buffer",
    ),
    "array-of-buffer": Misuse(
        "asking for the array of a buffer",
        "NOT_MAPPED_AS_ARRAY",
        lambda cuda, it: cuda.mapped_array(it, 0, 0),
        target="buffer",
    ),
    "pointer-of-texture": Misuse(
        "asking for the pointer of a texture",
        "NOT_MAPPED_AS_POINTER",
        lambda cuda, it: cuda.mapped_memory(it),
    ),
    "missing-face": Misuse(
        "asking for a cube's seventh face",
        "INVALID_VALUE",
        lambda cuda, it: cuda.mapped_array(it, 6, 0),
        target="cube",
    ),
    "missing-level": Misuse(
        "asking for a mip level that the texture cannot have",
        "INVALID_VALUE",
        lambda cuda, it: cuda.mapped_array(it, 0, 20),
    ),
}
