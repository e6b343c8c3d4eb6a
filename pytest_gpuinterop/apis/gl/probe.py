"""Internal-format queries, for every sized format on every target."""

from collections.abc import Iterator
from contextlib import closing
from typing import cast

import numpy as np

from pytest_gpuinterop.apis.gl import GL
from pytest_gpuinterop.apis.gl.calls import constant, gl, internal_format, query, target_constant
from pytest_gpuinterop.apis.gl.catalogue import opengl_minimum
from pytest_gpuinterop.apis.gl.egl import displays
from pytest_gpuinterop.apis.gl.side import GLSide
from pytest_gpuinterop.apis.handles import SUFFIX
from pytest_gpuinterop.apis.probe import (
    Claims,
    DeviceFacts,
    FormatList,
    Probe,
    Trial,
    without_blanks,
)
from pytest_gpuinterop.apis.resource import Box, Spec
from pytest_gpuinterop.apis.side import Opening
from pytest_gpuinterop.apis.windows import IS_WINDOWS
from pytest_gpuinterop.base.errors import DriverError, InteropError, Unsupported
from pytest_gpuinterop.formats import FORMATS, TARGETS, Format, Target, codecs

_TARGETS = [target for target in TARGETS.values() if target.levels == 1 and not target.is_buffer]
_QUERIES = {
    "sample": "GL_FRAGMENT_TEXTURE",
    "filter": "GL_FILTER",
    "render": "GL_FRAMEBUFFER_RENDERABLE",
    "blend": "GL_FRAMEBUFFER_BLEND",
    "image-load": "GL_SHADER_IMAGE_LOAD",
    "image-store": "GL_SHADER_IMAGE_STORE",
}
_METHODS = {
    "sample": ["read sample"],
    "render": ["write draw", "write clear", "read readpixels"],
    "image-load": ["read image"],
    "image-store": ["write image"],
}
_RENDERING = ("draw", "clear", "readpixels")
_SHARING = (
    "GL_EXT_memory_object",
    f"GL_EXT_memory_object_{SUFFIX}",
    "GL_EXT_semaphore",
    f"GL_EXT_semaphore_{SUFFIX}",
    "GL_EXT_win32_keyed_mutex" if IS_WINDOWS else "GL_OES_EGL_image",
)


def _ask(fmt: Format, target: Target, question: str) -> int:
    arguments = (target_constant(target), internal_format(fmt), constant(question), 1)
    try:
        return query(gl.glGetInternalformativ, *arguments)
    except DriverError as error:
        if error.sticky:
            raise
        return 0  # A question about a feature that the context lacks.


class OpenGLProbe(Probe):
    """The sized formats of one OpenGL device, on one window system."""

    api = GL

    @staticmethod
    def openings() -> list[Opening]:
        try:
            count = len(list(displays()))
        except InteropError:
            count = 0  # Opening the first says why.
        others = (Opening("egl", str(index)) for index in range(1, count))
        return [Opening("egl"), *others, Opening("glfw")]

    def __init__(self, opening: Opening) -> None:
        side = self._side = cast(GLSide, self.api.open(opening))
        self._can_ask = side.version >= (4, 3) or side.has("GL_ARB_internalformat_query2")
        self._formats = {name: it for it in FORMATS.values() if (name := self.api.format_name(it))}
        self.identity = DeviceFacts(
            side.driver,
            sharing_extensions={name: side.has(name) for name in _SHARING},
        )

    def claims(self) -> FormatList:
        if not (self._can_ask or self._side.es):
            self.identity.notes.append(
                "The driver lacks GL_ARB_internalformat_query2, so each object was made instead."
            )
        find = self._asked if self._can_ask else self._tried
        return {
            name: without_blanks((t.name, find(fmt, t)) for t in _TARGETS if self.api.holds(fmt, t))
            for name, fmt in self._formats.items()
        }

    @staticmethod
    def _asked(fmt: Format, target: Target) -> list[str]:
        if not _ask(fmt, target, "GL_INTERNALFORMAT_SUPPORTED"):
            return []
        found = [name for name, question in _QUERIES.items() if _ask(fmt, target, question)]
        if target.samples > 1 and _ask(fmt, target, "GL_SAMPLES") >= target.samples:
            found.append(f"{target.samples}-samples")
        return ["supported", *found]

    def _tried(self, fmt: Format, target: Target) -> list[str]:
        found = []
        try:
            with closing(self._side.create(Spec.default(fmt, target))) as view:
                found.append("supported")
                black = np.zeros((1, 1, 1, 4), codecs.value_dtype(fmt))
                view.write("clear", Box(0, 0, 0, 0, 1, 1, 1), black)  # It needs a framebuffer.
                found.append("render")
        except (DriverError, Unsupported):
            pass
        return found

    def minimum(self) -> FormatList:
        return opengl_minimum(self._side.version)

    def trials(self, name: str, claims: Claims) -> Iterator[Trial]:
        for place, claimed in claims.items():
            target = TARGETS[place]
            unclaimed = [m for need, uses in _METHODS.items() if need not in claimed for m in uses]
            if not self._can_ask:
                unclaimed = []
            elif target.samples > 1 and not {"render", f"{target.samples}-samples"} <= {*claimed}:
                continue
            spec = Spec.default(self._formats[name], target)
            owed = _RENDERING if "render" in claimed else ()
            yield Trial.of(place, self.api, spec, self._side.create, unclaimed, owed)


PROBE = OpenGLProbe
