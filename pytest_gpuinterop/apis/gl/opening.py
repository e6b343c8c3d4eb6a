"""Choosing a device and a window system for GL."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from OpenGL.platform import PLATFORM

from pytest_gpuinterop.apis.gl import egl
from pytest_gpuinterop.apis.gl.calls import get_string, gl
from pytest_gpuinterop.apis.gl.context import ES, MINIMUM_VERSION, Context, FramebufferOpening
from pytest_gpuinterop.apis.gl.egl_calls import chosen_library
from pytest_gpuinterop.apis.side import Opening
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import DriverError, Unavailable, Unsupported, debian_packages

_INSTALL = "Install the GPU's OpenGL driver" + debian_packages(
    "libegl1 libegl-mesa0 libgl1 libglx-mesa0 libgl1-mesa-dri"
)


# Some drivers give exactly the version that is asked for, so ask for the best first.
_NEWEST_FIRST = ((4, 6), (4, 5), (4, 3), (4, 1), (3, 3))
_NEWEST_ES_FIRST = ((3, 2), (3, 1), (3, 0))

_Opener = Callable[[tuple[int, int], str], Context]


def _openers(opening: Opening) -> list[_Opener]:
    """One for each device that the window system offers."""
    size = opening.size if isinstance(opening, FramebufferOpening) else None
    if opening.setup == "egl":
        return [partial(egl.EGLContext, display, size=size) for display in egl.displays()]
    try:
        from pytest_gpuinterop.apis.gl.glfw_window import GLFWContext
    except ImportError as error:
        raise Unavailable(f"GLFW did not load: {error}", "Install GLFW 3, or use EGL") from None
    return [partial(GLFWContext, size=size)]


def _newest(opener: _Opener, versions: Sequence[tuple[int, int]], profile: str) -> Context:
    for version in versions[:-1]:
        with suppress(DriverError, Unavailable):
            return opener(version, profile)
    return opener(versions[-1], profile)


def _remedy(profile: str) -> str:
    if chosen_library():
        return f"{chosen_library()} does not have it: leave out --gpu-egl-library"
    override = "MESA_GLES_VERSION_OVERRIDE" if profile == ES else "MESA_GL_VERSION_OVERRIDE"
    if os.environ.get(override):
        return f"Unset {override}, which is {os.environ[override]}"
    if profile == ES:
        return "Install the GPU's EGL driver" + debian_packages("libegl1 libegl-mesa0")
    return f"{_INSTALL}. A device with only OpenGL ES has routes of its own, such as vk-gles"


def open_context(opening: Opening) -> Context:
    """A context on the first device that is chosen."""
    window, device, version = opening.setup, opening.device, opening.version
    profile = opening.profile or "core"
    if window != "egl" and chosen_library():
        raise Unavailable("GLFW would not use the library of --gpu-egl-library", "Use EGL")
    if window != "egl" and not PLATFORM.GL:
        raise Unavailable("there is no OpenGL library", _INSTALL)
    least = max(version or (0, 0), MINIMUM_VERSION[profile])
    versions = (least,) if version else _NEWEST_ES_FIRST if profile == ES else _NEWEST_FIRST
    renderers: list[str] = []
    failure = "it has no device"
    try:
        openers = _openers(opening)
    except (DriverError, Unsupported) as error:
        openers, failure = [], str(error)
    for opener in openers:
        try:
            context = _newest(opener, versions, profile)
        except DriverError as error:
            failure = str(error)
            continue
        renderer = get_string(gl.GL_RENDERER)
        if opening.chooses(len(renderers), renderer, context.render_node):
            return context
        renderers.append(renderer)
        context.close()
    if not renderers:
        number = f"{least[0]}.{least[1]}"
        wanted = f"OpenGL ES {number}" if profile == ES else f"OpenGL {number} {profile}"
        reason = f"{window.upper()} gave no {wanted} context: {failure}"
        raise Unavailable(reason, _remedy(profile))
    choices = ", ".join(f"{index} ({name})" for index, name in enumerate(renderers))
    raise Unavailable(
        f"{window.upper()} has no device {device!r}",
        f"Give --gpu-device one of: {choices}",
        Cause.OTHER_DEVICE,
    )
