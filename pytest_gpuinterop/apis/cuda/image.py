"""CUDA arrays: copies, surfaces and texture fetches."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from pytest_gpuinterop.apis.cuda import layout
from pytest_gpuinterop.apis.cuda.binding import describe_array, texel_copy
from pytest_gpuinterop.apis.cuda.calls import call, driver, obtain
from pytest_gpuinterop.apis.cuda.layout import ArrayShape, Descriptor
from pytest_gpuinterop.apis.cuda.view import CUDAView
from pytest_gpuinterop.apis.resource import Box
from pytest_gpuinterop.base.errors import Unsupported, may_decline
from pytest_gpuinterop.formats import Kind, codecs
from pytest_gpuinterop.formats.codecs import Array

_NUMBERS = {Kind.INT: 1, Kind.UINT: 2}  # `Numbers` in kernels.cu. Other kinds fetch as floats.


@dataclass
class _Array:
    """One array: a layer, a face, or a whole level."""

    native: Any
    descriptor: Descriptor
    surface: Any = None
    texture: Any = None


class CUDAImage(CUDAView):
    """An image, as one CUDA array for each level, or for each layer of each level."""

    @property
    def native(self) -> Any:
        """The shared level's array, or a tuple of them where each layer or face has its own."""
        arrays = tuple(part.native for part in self._shared_level())
        return arrays if len(arrays) > 1 else arrays[0]

    def surface(self, layer: int = 0) -> Any:
        """A `cudaSurfaceObject_t` for a kernel, valid for as long as `native` is."""
        return self._surface(self._shared_level()[layer])

    def texture(self, layer: int = 0) -> Any:
        """A `cudaTextureObject_t` that takes texel coordinates and does not filter."""
        return self._texture(self._shared_level()[layer])

    def _fetch(self) -> None:
        self._levels: dict[int, list[_Array]] = {}
        self._parts(self.spec.level)

    def _shared_level(self) -> list[_Array]:
        self._require_attached()
        return self._parts(self.spec.level)

    def _parts(self, level: int) -> list[_Array]:
        if level not in self._levels:
            box = self.spec.box(level)
            parts = [self._part(0, level)]
            # The header gives each layer or face an array, but follow a driver that does not.
            whole = self.spec.target.is_volume or parts[0].descriptor.depth > 1
            if not whole:
                parts += [self._part(index, level) for index in range(1, box.depth)]
            for part in parts:
                layout.check_format(self.format, part.descriptor)
                layout.check_size(box, part.descriptor, box.depth if whole else 1)
            self._levels[level] = parts
        return self._levels[level]

    def _part(self, index: int, level: int) -> _Array:
        array = self.storage.array(index, level)
        return _Array(array, describe_array(self.binding.handle(array)))

    def _pieces(self, box: Box, host: Array) -> Iterator[tuple[_Array, Box, Array]]:
        """Split a transfer into one for each array that it touches."""
        parts = self._parts(box.level)
        if len(parts) == 1:
            yield parts[0], box, host
        else:
            for z in range(box.depth):
                yield parts[box.z + z], box._replace(z=0, depth=1), host[z : z + 1]

    def _write(self, method: str, box: Box, data: Array) -> None:
        self._transfer(method, box, layout.to_texels(self.format, data), write=True)

    def _read(self, method: str, box: Box) -> Array:
        if method == "texture":
            values = np.empty((*box.shape, 4), codecs.value_dtype(self.format))
            self._transfer(method, box, values, write=False)
            count = self.format.typed_channels
            values[..., count:] = (0, 0, 0, 1)[count:]  # CUDA does not define the others.
            return values
        return super()._read(method, box)

    def _room_for(self, box: Box) -> Array:
        return layout.empty_texels(self.format, box.shape)

    def _codes_in(self, host: Array) -> Array:
        return layout.to_codes(self.format, host)

    def as_read(self, method: str, typed: bool, data: Array) -> list[Array]:
        return [data if typed else layout.to_texels(self.format, data)]

    def _copy(self, box: Box, host: Array, *, write: bool) -> None:
        for part, piece, data in self._pieces(box, host):
            flat = part.descriptor.shape is ArrayShape.PLANE
            self.binding.copy_texels(part.native, piece, data, write=write, flat=flat)

    def _on_device(self, method: str, box: Box, host: Array, staging: int, *, write: bool) -> None:
        for index, (part, piece, data) in enumerate(self._pieces(box, host)):
            memory = np.uint64(staging + index * data.nbytes)
            block = np.void(np.array([part.descriptor.shape, *piece[1:]], np.int32).tobytes())
            texels = piece.width * piece.height * piece.depth
            if method == "device-copy":
                flat, array = (
                    part.descriptor.shape is ArrayShape.PLANE,
                    self.binding.handle(part.native),
                )
                copy = texel_copy(array, piece, data, write, flat, int(memory))
                call(f"cuMemcpy{2 if flat else 3}DAsync", copy, self.side.next_stream())
            elif method == "surface":
                surface, size = self._surface(part), data.nbytes // texels
                self._launch("move_texels", texels, surface, memory, block, size, int(write))
            else:
                numbers = _NUMBERS.get(self.format.kind, 0)
                self._launch("fetch_texels", texels, self._texture(part), memory, block, numbers)

    def _create(self, kind: str, part: _Array, *settings: Any) -> Any:
        resource = driver.CUDA_RESOURCE_DESC()
        resource.resType = driver.CUresourcetype.CU_RESOURCE_TYPE_ARRAY
        resource.res.array.hArray = self.binding.handle(part.native)
        with nullcontext() if self.spec.format.cuda_required else may_decline("this format"):
            created = obtain(f"{kind}Create", resource, *settings)
        self._temporaries.append((f"{kind}Destroy", created))
        return created

    def _surface(self, part: _Array) -> Any:
        if part.surface is None:
            part.surface = self._create("cuSurfObject", part)
        return part.surface

    def _texture(self, part: _Array) -> Any:
        if part.descriptor.flags & layout.CUBEMAP and part.descriptor.depth > 1:
            raise Unsupported("CUDA maps the whole cube, and fetching by direction is not tested")
        if part.texture is None:
            sampler = driver.CUDA_TEXTURE_DESC()
            sampler.addressMode = [driver.CUaddress_mode.CU_TR_ADDRESS_MODE_CLAMP] * 3
            sampler.filterMode = driver.CUfilter_mode.CU_TR_FILTER_MODE_POINT
            if self.format.is_integer:
                sampler.flags = driver.CU_TRSF_READ_AS_INTEGER
            elif self.format.kind is Kind.SRGB:
                sampler.flags = driver.CU_TRSF_SRGB
            part.texture = self._create("cuTexObject", part, sampler, None)
        return part.texture
