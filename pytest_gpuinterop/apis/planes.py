"""A planar resource in an API that has an object for each plane."""

from collections.abc import Sequence

from pytest_gpuinterop.apis.resource import Box, Spec
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.formats.codecs import Array


class PlanarView(View):
    """A view that is written and read only through its planes."""

    def __init__(self, spec: Spec, planes: Sequence[View]) -> None:
        self.spec, self.format, self.planes = spec, spec.format, planes
        self.flaw = max(plane.flaw for plane in planes)

    @property
    def native(self) -> tuple[object, ...]:
        return tuple(plane.native for plane in self.planes)

    def plane(self, index: int) -> View:
        return self.planes[index]

    def write(self, method: str, box: Box, data: Array) -> None:
        raise NotImplementedError("each plane is written by itself")

    def read(self, method: str, box: Box) -> Array:
        raise NotImplementedError("each plane is read by itself")

    def close(self) -> None:
        for plane in self.planes:
            plane.close()
