"""The contract of a route, in the words of one whose home is OpenGL."""

import sys
from abc import abstractmethod
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

from pytest_gpuinterop.apis.gl import GL, WINDOWS
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import Opening, Side, View
from pytest_gpuinterop.base.errors import Unavailable
from pytest_gpuinterop.emulator.wrapping import is_wrapped
from pytest_gpuinterop.routes.base import BaseRoute, BaseShared, Variant

if TYPE_CHECKING:
    from pytest_gpuinterop.apis.gl.side import GLSide
    from pytest_gpuinterop.apis.gl.view import GLView

# Settings of a texture, which must change what GL's shaders see and nothing else.
SWIZZLE = Variant("swizzle", ("2d",), {"swizzled": True}, formats=("rgba8", "r8"))
BASE_LEVEL = Variant("base-level", ("2d-mip1",), {"base_level": 1}, formats=("rgba8",))


class _Alias:
    """An attribute that has another's value, whichever subclass or instance sets that."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> object:
        return getattr(owner if instance is None else instance, self._name)


def _alias(name: str) -> Any:
    return _Alias(name)


class Shared(BaseShared):
    """A `BaseShared` whose home view is called `gl`."""

    gl: View
    home = _alias("gl")


class Pair(Shared):
    """The usual `Shared`: each side's view, and the steps that release them."""

    def __init__(self, route: BaseRoute, gl: View, peer: View, cleanup: ExitStack) -> None:
        self.route, self.gl, self.peer, self._cleanup = route, gl, peer, cleanup

    def close(self) -> None:
        self._cleanup.close()


class Route(BaseRoute):
    """A way to share between OpenGL and another API, opened on the current GL context."""

    home = GL
    owner = "gl"  # Or "peer".
    # The window systems, in the order to try them.
    windows: ClassVar[tuple[str, ...]] = (
        ("glfw",) if sys.platform in ("win32", "darwin") else WINDOWS
    )
    gl_profile: ClassVar[str] = "core"  # Or "compatibility", where the driver has that.
    outlives_gl_name: ClassVar[bool] = False  # Storage must survive deleting the GL object.

    setups = _alias("windows")
    outlives_home = _alias("outlives_gl_name")

    @classmethod
    def open_home(cls, opening: Opening) -> Side:
        if cls.gl_profile != "core" and not opening.profile:
            with suppress(Unavailable):
                return cls.home.open(replace(opening, profile=cls.gl_profile))
        return cls.home.open(opening)

    def __init__(self, gl: "GLSide") -> None:
        super().__init__(gl)
        self.gl = gl
        self.emulated = self.emulated or is_wrapped(gl.context.window)


class RegisteringRoute(Route):
    """A route on which the peer is given an ordinary GL object, and so can be given anyone's."""

    def share(self, spec: Spec, before: Callable[[View], None] | None = None) -> Pair:
        self._prepare(spec)
        with ExitStack() as cleanup:
            source = self.gl.create(spec)
            cleanup.callback(source.close)
            if before:
                before(source)
            with self.judging_refusals(spec):
                return self._register(source, cleanup)

    def adopt(self, source: "GLView") -> Pair:
        """Share an object that exists already, and that closing the result leaves alone."""
        self._prepare(source.spec)
        with ExitStack() as cleanup, self.judging_refusals(source.spec):
            return self._register(source, cleanup)

    @abstractmethod
    def _prepare(self, spec: Spec) -> None:
        """Get the peer ready, or raise `Unsupported` if it is known to decline such objects."""

    @abstractmethod
    def _register(self, source: "GLView", cleanup: ExitStack) -> Pair:
        """Give the peer its view. The result takes over what is in `cleanup`."""
