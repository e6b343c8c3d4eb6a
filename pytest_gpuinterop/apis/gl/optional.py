"""The reasons for which a specification lets GL decline to make an object."""

from collections.abc import Callable, Iterator
from functools import partial

from pytest_gpuinterop.apis.gl import is_always_renderable, is_in_es
from pytest_gpuinterop.apis.gl.calls import constant, gl, internal_format, query, target_constant
from pytest_gpuinterop.apis.gl.device import GLDevice
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.errors import DriverError

_Excuse = tuple[str, Callable[[GLDevice], bool]]

_LEAST_SIZE_LIMIT = 256  # GL 3.3 allows no limit below this.
_SIZE_LIMITS: dict[str | None, str] = {
    "GL_TEXTURE_3D": "GL_MAX_3D_TEXTURE_SIZE",
    "GL_TEXTURE_CUBE_MAP": "GL_MAX_CUBE_MAP_TEXTURE_SIZE",
    "GL_TEXTURE_RECTANGLE": "GL_MAX_RECTANGLE_TEXTURE_SIZE",
    "GL_RENDERBUFFER": "GL_MAX_RENDERBUFFER_SIZE",
}
_LEGACY_EXTENSIONS = {"_arb": "GL_ARB_texture_float", "_ext": "GL_EXT_texture_integer"}


def _lacking(extension: str, core_since: tuple[int, int] = (99, 0)) -> _Excuse:
    return f"it lacks {extension}", lambda it: it.version < core_since and not it.has(extension)


def _es_lacks_16_bits(side: GLDevice) -> bool:
    return side.es and not side.has("GL_EXT_texture_norm16")


def _exceeds(limit: str, length: int, side: GLDevice) -> bool:
    return length > query(gl.glGetIntegerv, constant(limit))


def _has_too_few_samples(spec: Spec, side: GLDevice) -> bool:
    fmt, samples = spec.format, spec.target.samples
    if side.has("GL_ARB_internalformat_query"):
        asked = (target_constant(spec.target), internal_format(fmt), gl.GL_SAMPLES, 1)
        try:
            return samples > query(gl.glGetInternalformativ, *asked)
        except DriverError:
            return True  # That is its answer for a format that cannot be rendered to.
    kind = "INTEGER" if fmt.is_integer else "DEPTH_TEXTURE" if fmt.is_depth else "COLOR_TEXTURE"
    return _exceeds(f"GL_MAX_{kind}_SAMPLES", samples, side)


def excuses(spec: Spec) -> Iterator[_Excuse]:
    """Each reason that some context may have, with a test of whether a given one has it."""
    fmt, target = spec.format, spec.target
    if target.is_texture_buffer and fmt.channels == "rgb":
        yield _lacking("GL_ARB_texture_buffer_object_rgb32", (4, 0))
    if not target.is_image:
        return
    if fmt.legacy and fmt.channels[0] not in "rd":
        yield "its profile has no such format", lambda it: it.context.profile != "compatibility"
    if extension := _LEGACY_EXTENSIONS.get(fmt.name[-4:]):
        yield _lacking(extension)
    if fmt.name == "rgb565":
        reason, holds = _lacking("GL_ARB_ES2_compatibility", (4, 1))
        yield reason, lambda it: holds(it) and not it.es
    if not is_in_es(fmt):
        yield "OpenGL ES has no such format", lambda it: it.es
    if fmt.is_plain and fmt.is_normalised and fmt.bits[0] == 16:
        yield "it lacks GL_EXT_texture_norm16", _es_lacks_16_bits
    if (target.is_renderbuffer or target.samples > 1) and not is_always_renderable(fmt):
        yield "it need not render to this format", lambda it: True
    if target.samples > 1:
        yield "it claims fewer samples for this format", partial(_has_too_few_samples, spec)
    limit = _SIZE_LIMITS.get(target.gl, "GL_MAX_TEXTURE_SIZE")
    depth_limit = "GL_MAX_ARRAY_TEXTURE_LAYERS" if target.arrayed else limit
    for name, length in zip((limit, limit, depth_limit), spec.size, strict=True):
        if length > _LEAST_SIZE_LIMIT:
            yield f"it is larger than {name}", partial(_exceeds, name, length)
