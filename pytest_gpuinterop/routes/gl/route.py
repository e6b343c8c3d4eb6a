"""What routes whose home is OpenGL have in common, and `Route` for writing one outside."""

import sys
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

from pytest_gpuinterop.apis.api import Api
from pytest_gpuinterop.apis.gl import GL, WINDOWS
from pytest_gpuinterop.apis.side import Opening, Side, View
from pytest_gpuinterop.base.errors import Unavailable
from pytest_gpuinterop.routes.base import BasePair, BaseRoute, BaseShared, Variant

if TYPE_CHECKING:
    from pytest_gpuinterop.apis.gl.side import GLSide

# Settings of a texture, which must change what GL's shaders see and nothing else.
SWIZZLE = Variant("swizzle", ("2d",), {"swizzled": True}, formats=("rgba8", "r8"))
BASE_LEVEL = Variant("base-level", ("2d-mip1",), {"base_level": 1}, formats=("rgba8",))


# The window systems, in the order to try them.
SETUPS: tuple[str, ...] = ("glfw",) if sys.platform in ("win32", "darwin") else WINDOWS


def open_preferring(profile: str, api: Api, opening: Opening) -> Side:
    """In that profile, if the driver has it and nobody has asked for another."""
    if profile != "core" and not opening.profile:
        with suppress(Unavailable):
            return api.open(replace(opening, profile=profile))
    return api.open(opening)


class Shared(BaseShared):
    """A `BaseShared` whose home view can be called `gl`."""

    @property
    def gl(self) -> View:
        return self.home

    @gl.setter
    def gl(self, view: View) -> None:
        self.home = view


class Pair(BasePair, Shared):
    """The usual `Shared`: each side's view, and the steps that release them."""

    def __init__(self, route: BaseRoute, gl: View, peer: View, cleanup: ExitStack) -> None:
        super().__init__(route, gl, peer, cleanup)


class Route(BaseRoute):
    """A `BaseRoute` whose home is OpenGL, opened on the current context."""

    home = GL
    setups = SETUPS
    gl_profile: ClassVar[str] = "core"  # Or "compatibility", where the driver has that.

    @classmethod
    def open_home(cls, opening: Opening) -> Side:
        return open_preferring(cls.gl_profile, cls.home, opening)

    def __init__(self, gl: "GLSide") -> None:
        super().__init__(gl)
        self.gl = gl
