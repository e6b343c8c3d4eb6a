"""Access by moving texels between an image and an ordinary texture: copies, blits and resolves."""

from collections.abc import Callable

import numpy as np

from pytest_gpuinterop.apis.gl.attachment import Attachable
from pytest_gpuinterop.apis.gl.calls import gl
from pytest_gpuinterop.apis.resource import Box, Spec
from pytest_gpuinterop.formats import TARGETS
from pytest_gpuinterop.formats.codecs import Array

# Moves one layer's box to this object from the same place in a twin, or the other way.
_Move = Callable[[Attachable, Box, bool], None]


class ReachedByTwin(Attachable):
    """An image whose layers each pass through a new 2D texture as large as their level."""

    def _twin_spec(self, box: Box, target: str = "2d") -> Spec:
        whole = self.spec.box(box.level)
        return Spec(self.spec.format, TARGETS[target], (whole.width, whole.height, 1))

    def _write_through(self, move: _Move, target: str, method: str, box: Box, data: Array) -> None:
        for layer in range(box.depth):
            with self._twin(self._twin_spec(box, target)) as twin:
                twin.write(method, box._replace(level=0, z=0, depth=1), data[layer : layer + 1])
                move(twin, box._replace(z=box.z + layer, depth=1), True)

    def _read_through(self, move: _Move, box: Box) -> Array:
        layers = []
        for layer in range(box.depth):
            with self._twin(self._twin_spec(box)) as twin:
                move(twin, box._replace(z=box.z + layer, depth=1), False)
                layers.append(twin.read("download", box._replace(level=0, z=0, depth=1)))
        return np.concatenate(layers)

    def _copy(self, twin: Attachable, box: Box, inward: bool) -> None:
        self.side.require("GL_ARB_copy_image")
        ours = (self.name, self.target, box.level, box.x, box.y, box.z)
        theirs = (twin.name, twin.target, 0, box.x, box.y, 0)
        gl.glCopyImageSubData(
            *(theirs + ours if inward else ours + theirs), box.width, box.height, 1
        )

    def _blit(self, twin: Attachable, box: Box, inward: bool) -> None:
        corners = (box.x, box.y, box.x + box.width, box.y + box.height)
        aspect = gl.GL_DEPTH_BUFFER_BIT if self.format.is_depth else gl.GL_COLOR_BUFFER_BIT
        role = gl.GL_READ_FRAMEBUFFER if inward else gl.GL_DRAW_FRAMEBUFFER
        with twin.in_own_framebuffer() as theirs, self._attached() as attach:
            attach(box.level, box.z)
            gl.glBindFramebuffer(role, theirs)
            try:
                gl.glBlitFramebuffer(*corners, *corners, aspect, gl.GL_NEAREST)
            finally:
                gl.glBindFramebuffer(role, self.side.shaders.framebuffer)

    def _write_copy(self, box: Box, codes: Array) -> None:
        self._write_through(self._copy, "2d", "upload", box, codes)

    def _write_blit(self, box: Box, codes: Array) -> None:
        self._write_through(self._blit, "2d", "upload", box, codes)

    def _write_resolve(self, box: Box, values: Array) -> None:
        self._write_through(self._blit, "2d-ms", "draw", box, values)

    def _read_copy(self, box: Box) -> Array:
        return self._read_through(self._copy, box)

    def _read_blit(self, box: Box) -> Array:
        return self._read_through(self._blit, box)

    _read_resolve = _read_blit
