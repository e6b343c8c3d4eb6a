"""Opening a route on a new GL context."""

from typing import TYPE_CHECKING

from pytest_gpuinterop.causes import Cause
from pytest_gpuinterop.errors import InteropError, Mismatch, Refused, Unavailable, Unsupported
from pytest_gpuinterop.routes.route import Route

if TYPE_CHECKING:
    from pytest_gpuinterop.apis.gl.side import GLSide


def open_context(
    window: str, device: str = "", version: tuple[int, int] | None = None, profile: str = "core"
) -> "GLSide":
    """`open_gl`, for callers that must not import PyOpenGL before they need it."""
    try:
        from pytest_gpuinterop.apis.gl.side import open_gl
    except (ImportError, OSError) as error:
        raise Unavailable(
            f"PyOpenGL did not load: {error}",
            "Install PyOpenGL 4 and an OpenGL driver, and unset PYOPENGL_PLATFORM",
            Cause.BAD_BINDING,
        ) from None
    return open_gl(window, device, version, profile)


def open_on(route_class: type[Route], gl: "GLSide") -> Route:
    """Open a route on a context that is current. Every refusal becomes `Unavailable`."""
    try:
        return route_class(gl)
    except (Mismatch, Refused, Unsupported) as error:
        raise as_unavailable(error) from None


def as_unavailable(error: InteropError) -> Unavailable:
    """What a driver's answer means if it comes while a route opens."""
    if isinstance(error, Unavailable):
        return error
    cause = Cause.NO_CONTEXT if isinstance(error, Unsupported) else Cause.REFUSED
    return Unavailable(str(error), "Run `gpuinterop doctor` to see the drivers", cause)


def open_route(route_class: type[Route], window: str, device: str = "") -> Route:
    try:
        gl = open_context(window, device, profile=route_class.gl_profile)
    except Unavailable:
        if route_class.gl_profile == "core":
            raise
        gl = open_context(window, device)
    try:
        return open_on(route_class, gl)
    except Unavailable:
        gl.close()
        raise
