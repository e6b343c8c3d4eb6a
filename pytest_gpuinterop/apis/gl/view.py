"""What textures, renderbuffers and buffers have in common."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cache
from typing import Any

import numpy as np

from pytest_gpuinterop.apis.api import Api, Method
from pytest_gpuinterop.apis.gl.calls import delete, gl, target_constant
from pytest_gpuinterop.apis.gl.device import GLDevice, excuses, is_optional, known_lack
from pytest_gpuinterop.apis.resource import Box, Spec
from pytest_gpuinterop.apis.side import View, declinable
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.errors import DriverError, Unsupported
from pytest_gpuinterop.formats import Target, codecs
from pytest_gpuinterop.formats.codecs import Array

Storage = Callable[[int, int], None]


@cache
def _methods(api: Api) -> tuple[dict[str, Method], dict[str, Method]]:
    return {it.name: it for it in api.writers}, {it.name: it for it in api.readers}


@cache
def image_targets(target: Target) -> Sequence[int]:
    """The targets that name single images: a cube map's six faces, else the object's own."""
    first = gl.GL_TEXTURE_CUBE_MAP_POSITIVE_X
    return range(first, first + 6) if target.is_cube else (target_constant(target),)


class GLView(View):
    """A GL object. It is bound only while one of its methods runs.

    Given the name of an `existing` object, it allocates nothing, and deletes nothing on closing.
    """

    name = 0
    # Of one in imported memory: the memory object, and the texture or buffer that is put in it.
    memory_object = storage_name = 0
    has_keyed_mutex = False
    renders_as_others = True  # Whether it must be as fit for a framebuffer as a new object is.

    def __init__(
        self, side: GLDevice, spec: Spec, storage: Storage | None, existing: int = 0
    ) -> None:
        self.side = side
        self.spec = spec
        self.format = spec.format
        self.target = target_constant(spec.target)
        self.image_targets = image_targets(spec.target)
        self.ruled_out: dict[str, str] = {}  # Why not, for each method that its memory forbids.
        self._is_ours = not existing
        if existing:
            self.name = existing
            self.bind()
            self._learn()
            self.unbind()
            return
        if reason := known_lack(spec, side):
            raise Unsupported(f"{side.api.title} cannot make such an object: {reason}")
        try:
            with declinable(recording.listener and is_optional(spec, side)):
                self._allocate(storage)
        except BaseException as error:
            self.close()
            side.check_alive()
            if isinstance(error, DriverError) and not error.sticky:
                for reason, holds in excuses(spec):
                    if holds(side):
                        cannot = f"{side.api.title} cannot make such an object: {reason}"
                        raise Unsupported(cannot) from None
            raise

    @property
    def native(self) -> int:
        return self.name

    def write(self, method: str, box: Box, data: Array) -> None:
        self._check(_methods(self.side.api)[0][method])
        getattr(self, f"_write_{method}".replace("-", "_"))(box, data)

    def read(self, method: str, box: Box) -> Array:
        self._check(_methods(self.side.api)[1][method])
        data: Array = getattr(self, f"_read_{method}".replace("-", "_"))(box)
        return data

    def start_read(self, method: str, box: Box) -> Callable[[], Array]:
        self._check(_methods(self.side.api)[1][method])
        collect: Callable[[], Array] = getattr(self, f"_start_{method}")(box)
        gl.glFlush()
        return collect

    def as_read(self, method: str, typed: bool, data: Array) -> list[Array]:
        if method == "mipmap":
            data = data[:, : max(1, data.shape[1] // 2), : max(1, data.shape[2] // 2)]
        if method in ("sample", "linear") and self.spec.swizzled:
            data = data[..., ::-1]
        if method == "index":
            return [codecs.pack(self.format, data).view(np.uint16).astype(np.uint32)]
        if method == "indirect":
            return [data[..., 2:3]]
        return super().as_read(method, typed, data)

    def bind(self) -> None:
        self._bind(self.name)

    def unbind(self) -> None:
        self._bind(0)

    def _bind(self, name: int) -> None:
        kind = self.spec.target
        bind = gl.glBindBuffer if kind.is_buffer else gl.glBindTexture
        (gl.glBindRenderbuffer if kind.is_renderbuffer else bind)(self.target, name)

    def make_usable(self) -> None:
        """Give an object that another API has made the settings that a new one gets."""

    def respecify(self, spec: Spec, storage: Storage | None = None) -> None:
        """Give it new storage under the same name."""
        self.spec = spec
        self._allocate(storage)

    def close(self) -> None:
        if self in self.side.kept:
            delete(*self.side.kept.pop(self))
        if self.name and self._is_ours:
            self._delete()
        self.name = 0

    def _check(self, method: Method) -> None:
        if not method.applies(self.spec.format, self.spec.target):
            raise Unsupported(f"OpenGL has no {method.name} for {self.format} {self.spec.target}")
        if method.name in self.ruled_out:
            raise Unsupported(self.ruled_out[method.name])

    def _twin(self, spec: Spec) -> "closing[Any]":
        """A `with` block with an ordinary object that stores this one's format alike."""
        twin = self.side.create(spec)
        if twin.format != self.format and spec.format == self.spec.format:
            twin.close()
            raise Unsupported(f"OpenGL stores an ordinary {spec.format} with other bits")
        return closing(twin)

    def _read_sample(self, box: Box, filtered: bool = False) -> Array:
        values = self.side.shaders.sample(self, box, filtered)
        return values[..., ::-1] if self.spec.swizzled else values

    def _start_sample(self, box: Box) -> Callable[[], Array]:
        return self.side.shaders.start_sampling(self, box)

    def _write_image(self, box: Box, values: Array) -> None:
        self.side.shaders.store(self, box, values)

    def _read_image(self, box: Box) -> Array:
        return self.side.shaders.load(self, box)

    @abstractmethod
    def _allocate(self, storage: Storage | None) -> None: ...

    @abstractmethod
    def _learn(self) -> None:
        """Find out what `_allocate` would have known. The object is bound."""

    @abstractmethod
    def _delete(self) -> None: ...
