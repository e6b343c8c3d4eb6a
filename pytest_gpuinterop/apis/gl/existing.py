"""An application's own context and objects, which stay its own, and which it may have changed."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from pytest_gpuinterop.apis.gl.calls import (
    constant,
    get_string,
    gl,
    query,
    take_errors,
    target_constant,
)
from pytest_gpuinterop.apis.gl.context import (
    ES,
    MINIMUM_VERSION,
    Context,
    Current,
    NativeHandles,
    current,
    release,
)
from pytest_gpuinterop.apis.gl.side import GLSide
from pytest_gpuinterop.apis.gl.view import GLView, image_targets
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.base.errors import DriverError, Unavailable, Unsupported
from pytest_gpuinterop.formats import FORMATS, LEGACY_FORMATS, Format, Target

# The sized format that each unsized one is taken for, until GL tells how many bits it has.
_UNSIZED = {
    "GL_RED": "r8",
    "GL_RG": "rg8",
    "GL_RGB": "rgb8",
    "GL_RGBA": "rgba8",
    "GL_SRGB": "srgb8",
    "GL_SRGB_ALPHA": "srgb8_alpha8",
    "GL_DEPTH_COMPONENT": "depth_component24",
    "GL_DEPTH_STENCIL": "depth24_stencil8",
}
_EXTENTS = ("WIDTH", "HEIGHT", "DEPTH")


def warn_of_pending_error() -> None:
    """The test's own error must not be laid at our door."""
    for code in take_errors():
        warnings.warn(f"an earlier GL call of this test left error {code:#06x}", stacklevel=3)


def current_is_es() -> bool:
    return get_string(gl.GL_VERSION).startswith("OpenGL ES")


class ForeignContext(Context):
    """The context that is current. `activate` is its toolkit's way to make it so again."""

    def __init__(self, found: Current, activate: Callable[[], object]) -> None:
        self._found, self._activate = found, activate
        self.window = found.handles.binding
        take_errors()  # They come from before this test.
        version = get_string(gl.GL_VERSION)
        number, is_es = re.search(r"(\d+)\.(\d+)", version), current_is_es()
        if (
            not number
            or (int(number[1]), int(number[2])) < MINIMUM_VERSION[ES if is_es else "core"]
        ):
            remedy = "Ask its toolkit for OpenGL 3.3, OpenGL ES 3.0 or a later one"
            raise Unavailable(f"the project's own context has the version {version}", remedy)
        self.profile = ES
        if not is_es:
            mask = query(gl.glGetIntegerv, gl.GL_CONTEXT_PROFILE_MASK)
            self.profile = "core" if mask & gl.GL_CONTEXT_CORE_PROFILE_BIT else "compatibility"

    @property
    def has_framebuffer(self) -> bool:
        return self.window != "egl" or bool(self._found.draw)

    def handles(self) -> NativeHandles:
        return self._found.handles

    def make_current(self) -> None:
        """Through the toolkit, which keeps a record, but only if need be: Qt rebinds things."""
        if not self._is_current():
            release()
            self._activate()
        if not self._is_current():
            self._found.restore()

    def _is_current(self) -> bool:
        now = current()
        return now is not None and now.handles == self._found.handles

    def close(self) -> None:
        pass


class ForeignSide(GLSide):
    """GL on such a context. No context's end deletes what the side has made for itself."""

    def close(self) -> None:
        if "shaders" in vars(self):
            self.context.make_current()
            self.shaders.close()


class _Image(NamedTuple):
    """One level of a texture or of a cube's face, or the whole of another object."""

    internal_format: int  # 0 for a buffer.
    extent: tuple[int, ...]  # Along the target's axes. Zeros if it has no storage.

    def __str__(self) -> str:
        number = self.internal_format
        unit = _formats().get(number, f"of format {number:#06x}") if number else "bytes"
        return f"{'x'.join(map(str, self.extent))} {unit}"


@cache
def _formats() -> dict[int, Format]:
    known = {constant(fmt.gl): fmt for fmt in (FORMATS | LEGACY_FORMATS).values() if fmt.gl}
    for name, sized in _UNSIZED.items():
        documented = known.get(constant(name))
        known[constant(name)] = replace(
            FORMATS[sized],
            cl_required=name == "GL_RGBA",  # The only one in cl_khr_gl_sharing's table.
            cuda_required=bool(documented and documented.cuda_required),
        )
    return known


def _kind(target: Target) -> str:
    return "Buffer" if target.is_buffer else "Renderbuffer" if target.is_renderbuffer else "Texture"


def _exists(kind: str, name: int) -> bool:
    return 0 < name < 2**32 and bool(getattr(gl, f"glIs{kind}")(name))


@contextmanager
def _bound(target: Target, name: int) -> Iterator[None]:
    """Change one binding and no other state, so that the driver has no reason to flush."""
    point, bind = target_constant(target), getattr(gl, f"glBind{_kind(target)}")
    binding = f"{target.gl}_BINDING"
    if _kind(target) == "Texture":
        binding = str(target.gl).replace("GL_TEXTURE", "GL_TEXTURE_BINDING")
    before = query(gl.glGetIntegerv, constant(binding))
    bind(point, name)
    try:
        yield
    finally:
        bind(point, before)


def _ask(target: Target, what: str, level: int = 0, face: int = 0) -> int:
    """About the bound object."""
    kind, point = _kind(target), image_targets(target)[face]
    parameter = constant(f"GL_{kind.upper()}_{what}")
    if kind == "Texture":
        return query(gl.glGetTexLevelParameteriv, point, level, parameter)
    return query(getattr(gl, f"glGet{kind}Parameteriv"), point, parameter)


def _faces(target: Target, level: int) -> list[_Image]:
    if target.is_buffer:
        return [_Image(0, (_ask(target, "SIZE"),))]
    return [
        _Image(
            _ask(target, "INTERNAL_FORMAT", level, face),
            tuple(_ask(target, what, level, face) for what in _EXTENTS[: len(target.axes)]),
        )
        for face in range(len(image_targets(target)))
    ]


def _is_mapped(target: Target) -> bool:
    if not (target.is_buffer and _ask(target, "MAPPED")):
        return False
    return not _ask(target, "ACCESS_FLAGS") & gl.GL_MAP_PERSISTENT_BIT


def storage_of(view: GLView) -> str:
    """The sizes and formats that its object has now, in words. Empty if it has been deleted."""
    target, levels = view.spec.target, range(view.spec.levels)
    if not _exists(_kind(target), view.name):
        return ""
    if _kind(target) == "Texture" and not view.side.describes_textures:
        return "there"
    try:
        with _bound(target, view.name):
            images = (str(each) for n in levels for each in dict.fromkeys(_faces(target, n)))
            return ", ".join(images) + (" and mapped" if _is_mapped(target) else "")
    except DriverError as error:
        if error.call != "glBindTexture":
            raise
        return ""  # Its name has gone to a texture of another target.


def spec_of(target: Target, name: int, level: int) -> Spec:
    """What an object is. A buffer is bytes. Raises `ValueError` if the arguments do not fit it."""
    title = f"{_kind(target).lower()} {name}"
    if not _exists(_kind(target), name):
        others = [kind.lower() for kind in ("Buffer", "Renderbuffer") if _exists(kind, name)]
        hints = [f"for the {other} of that name, give target={other!r}" for other in others]
        hints.append("for another context, see own_gl_context")
        raise ValueError(f"the test's GL context has no {title}: {'; '.join(hints)}")
    try:
        with _bound(target, name):
            return _bound_spec(title, target, level)
    except DriverError as error:
        if error.call != "glBindTexture":
            raise
        raise ValueError(f"{title} is not a {target} texture: give its target") from None


def _bound_spec(title: str, target: Target, level: int) -> Spec:
    count = 1
    if target.is_image and not target.one_level:
        limit = "3D_" if target.is_volume else "CUBE_MAP_" if target.is_cube else ""
        count = query(gl.glGetIntegerv, constant(f"GL_MAX_{limit}TEXTURE_SIZE")).bit_length()
    levels = [_faces(target, each) for each in range(count)]
    if level not in range(count) or not all(levels[level][0].extent):
        raise ValueError(f"{title} has no storage" + (f" at level {level}" if level else ""))
    image = levels[level][0]
    if set(levels[level]) != {image}:
        raise ValueError(f"the faces of {title} differ: {', '.join(map(str, levels[level]))}")
    if _is_mapped(target):
        raise ValueError(f"{title} is mapped: unmap it first")
    if not target.is_buffer and image.internal_format not in _formats():
        raise ValueError(f"{title} is {image}, which is compressed or otherwise unknown here")
    if target.samples > 1:
        target = replace(target, samples=_ask(target, "SAMPLES"))
    elif target.is_renderbuffer and _ask(target, "SAMPLES"):
        raise Unsupported("a renderbuffer with several samples cannot be adopted")
    size = [1, 1, len(levels[0])]
    for axis, length in zip(target.axes, levels[0][0].extent, strict=True):
        size[axis] = length
    fmt = FORMATS["r8ui"] if target.is_buffer else _formats()[image.internal_format]
    spec = Spec(fmt, target, (size[0], size[1], size[2]), level=level)

    def fits(n: int) -> bool:
        lengths = spec.box(n).shape[::-1]
        due = _Image(image.internal_format, tuple(lengths[axis] for axis in target.axes))
        return set(levels[n]) == {due}

    spec = replace(spec, levels=next((n for n in range(count) if not fits(n)), count))
    if level >= spec.levels:
        raise ValueError(f"level {level} of {title} is not part of a mipmap that starts at level 0")
    return spec


def incompleteness(view: GLView) -> str:
    """Why a texture is incomplete (section 8.17 of OpenGL 4.6), or else nothing."""
    spec, target = view.spec, view.spec.target
    if _kind(target) != "Texture" or not target.is_image or target.samples > 1:
        return ""
    with _bound(target, view.name):
        smaller, larger, base, top = (
            query(gl.glGetTexParameteriv, view.target, constant(f"GL_TEXTURE_{what}"))
            for what in ("MIN_FILTER", "MAG_FILTER", "BASE_LEVEL", "MAX_LEVEL")
        )
        fixed = view.side.has("GL_ARB_texture_storage") and query(
            gl.glGetTexParameteriv, view.target, gl.GL_TEXTURE_IMMUTABLE_FORMAT
        )
    if spec.level < base:
        return f"level {spec.level} is below its GL_TEXTURE_BASE_LEVEL"
    needed = min(top + 1, max(spec.size if target.is_volume else spec.size[:2]).bit_length())
    if smaller not in (gl.GL_NEAREST, gl.GL_LINEAR) and spec.levels < needed and not fixed:
        return "its GL_TEXTURE_MIN_FILTER needs mip levels that it lacks"
    if spec.format.is_integer and {smaller, larger} - {gl.GL_NEAREST, gl.GL_NEAREST_MIPMAP_NEAREST}:
        return "an integer texture needs GL_NEAREST filters"
    return ""
