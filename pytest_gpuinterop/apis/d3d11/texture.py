"""2D textures, arrays of them and 3D textures, with their levels and planes."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from copy import copy

import numpy as np

from pytest_gpuinterop.apis.d3d11.com import Interface
from pytest_gpuinterop.apis.d3d11.resources import (
    BINDS,
    RTV,
    SRV,
    UAV,
    mapped,
    new_texture,
    region,
    texture_view,
)
from pytest_gpuinterop.apis.d3d11.view import D3D11View, D3D11Workspace
from pytest_gpuinterop.apis.host_memory import move_rows
from pytest_gpuinterop.apis.resource import Box, Spec
from pytest_gpuinterop.base.errors import DriverError, Unsupported
from pytest_gpuinterop.formats import codecs
from pytest_gpuinterop.formats.codecs import Array

_CLAIMS = {SRV: "SHADER_LOAD", RTV: "RENDER_TARGET", UAV: "TYPED_UNORDERED_ACCESS_VIEW"}
_VALUE_TYPES = {"f": "FLOAT", "i": "SINT", "u": "UINT"}


class D3D11Texture(D3D11View):
    """A texture that can have each kind of view in `views`: all that its format is claimed for."""

    _first_row = 0  # Of a plane, in a mapping of the whole.

    def __init__(self, side: D3D11Workspace, spec: Spec, sharing: Sequence[str] = ()) -> None:
        super().__init__(side, spec)
        self._whole, self._is_volume = spec, spec.target.is_volume
        if spec.format.planes and spec.levels > 1:
            raise Unsupported("the planes of a texture with several levels are not tested")
        claimed = side.format_support(str(spec.format.dxgi))[0]
        needed = ["TEXTURE3D" if self._is_volume else "TEXTURE2D"]
        if spec.levels > 1:
            needed.append("MIP")
        self.views = [kind for kind, claim in _CLAIMS.items() if claim in claimed]
        if not (self.views and set(needed) <= set(claimed)):
            raise Unsupported(
                f"Direct3D does not claim {spec.target} textures of {spec.format.dxgi}"
            )
        try:
            self.resource = self._allocate(sharing)
        except DriverError as error:
            if error.sticky or not sharing or UAV not in self.views:
                raise
            self.views.remove(UAV)  # Only the other two are promised for a shared texture.
            self.resource = self._allocate(sharing)
        self.cleanup.callback(self.resource.close)

    def _allocate(self, sharing: Sequence[str]) -> Interface:
        spec, binds = self.spec, [BINDS[kind] for kind in self.views]
        shape = (spec.size, self._is_volume, spec.levels)
        return new_texture(self.side.device, str(spec.format.dxgi), *shape, binds, sharing)

    def plane(self, index: int) -> "D3D11Texture":
        plane = copy(self)
        plane.spec, plane._first_row = self.spec.plane(index), index * self.spec.size[1]
        plane.format = plane.spec.format
        return plane

    def why_not(self, kind: str) -> str:
        """Empty if it can have such a view."""
        reason = f"Direct3D does not give such a texture of {self._whole.format.dxgi} a {kind}"
        return "" if kind in self.views else reason

    def _view(self, kind: str, slices: Box) -> "closing[Interface]":
        if reason := self.why_not(kind):
            raise Unsupported(reason)
        return texture_view(self.side.device, kind, self.resource, str(self.format.dxgi), slices)

    def _subresources(self, box: Box, memory: Array) -> Iterator[tuple[int, Box, Array]]:
        """Each layer is one. It gets its part of the box, and of the memory."""
        if self._is_volume:
            yield box.level, box, memory
            return
        for n in range(box.depth):
            subresource = (box.z + n) * self.spec.levels + box.level
            yield subresource, box._replace(z=0, depth=1), memory[n : n + 1]

    def _as_values(self, box: Box) -> tuple[str, int]:
        """The format that holds values unconverted, and how many the box has."""
        kind = _VALUE_TYPES[codecs.value_dtype(self.format).kind]
        return f"R32G32B32A32_{kind}", box.width * box.height * box.depth

    @property
    def _shape(self) -> str:
        return "Texture3D" if self._is_volume else "Texture2DArray"

    def _write_update(self, box: Box, codes: Array) -> None:
        for subresource, part, memory in self._subresources(box, codecs.pack(self.format, codes)):
            given = (region(part), memory, memory[0, 0].nbytes, memory[0].nbytes)
            self.side.context.call("UpdateSubresource", self.resource, subresource, *given)

    def _write_copy(self, box: Box, codes: Array) -> None:
        """Of a plane. A copy takes both, so the other one goes out and comes back."""
        context, whole = self.side.context, self._whole
        rows = codecs.pack(self.format, codes).reshape(1, box.height, -1)
        with closing(
            new_texture(self.side.device, str(whole.format.dxgi), whole.size, False)
        ) as staging:
            context.call("CopyResource", staging, self.resource)
            with mapped(context, staging, self._first_row, "READ_WRITE") as place:
                move_rows(*place, rows, write=True)
            context.call("CopyResource", self.resource, staging)

    def _write_draw(self, box: Box, values: Array) -> None:
        with self._given(values, *self._as_values(box)) as source:
            for n in range(box.depth):
                with self._view(RTV, box._replace(z=box.z + n, depth=1)) as target:
                    self.side.shaders.draw(self.format, source, target, box, n)

    def _write_compute(self, box: Box, values: Array) -> None:
        with (
            self._view(UAV, self.spec.box(box.level)) as target,
            self._given(values, *self._as_values(box)) as source,
        ):
            self.side.shaders.compute("STORE", self.format, f"RW{self._shape}", source, target, box)

    def _write_clear(self, box: Box, values: Array) -> None:
        """A render target's clear takes floats, which cannot hold every integer."""
        kind, call, colour = RTV, "ClearRenderTargetView", np.ascontiguousarray(values[0, 0, 0])
        if self.format.is_integer:
            # It takes a channel's low bits. A negative value's other bits make DXVK saturate.
            kind, call = UAV, "ClearUnorderedAccessViewUint"
            colour = colour.view(np.uint32) & np.uint32((1 << max(self.format.bits)) - 1)
        with self._view(kind, box) as target:
            self.side.context.call(call, target, colour)

    def _read_copy(self, box: Box) -> Array:
        memory, context = codecs.empty_memory(self.format, box.shape), self.side.context
        whole = self._whole
        for subresource, part, rows in self._subresources(box, memory):
            planar = bool(whole.format.planes)  # A copy takes both planes.
            size = whole.size if planar else (part.width, part.height, part.depth)
            shape = (str(whole.format.dxgi), size, self._is_volume)
            with closing(new_texture(self.side.device, *shape)) as staging:
                source = (self.resource, subresource, None if planar else region(part))
                context.call("CopySubresourceRegion", staging, 0, 0, 0, 0, *source)
                with mapped(context, staging, self._first_row + part.y * planar) as place:
                    move_rows(*place, rows.reshape(part.depth, part.height, -1), write=False)
        return codecs.unpack(self.format, memory)

    def _read_load(self, box: Box) -> Array:
        values = np.empty((*box.shape, 4), codecs.value_dtype(self.format))
        with (
            self._view(SRV, self.spec.box(box.level)) as source,
            self._collected(values, *self._as_values(box)) as target,
        ):
            self.side.shaders.compute("LOAD", self.format, self._shape, source, target, box)
        return values
