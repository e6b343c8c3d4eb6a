"""What one GL context can do, and the reasons for which it may decline to make an object."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

from pytest_gpuinterop.apis.gl import GL, is_always_renderable, is_in_es
from pytest_gpuinterop.apis.gl.calls import (
    constant,
    delete,
    generate,
    gl,
    internal_format,
    query,
    target_constant,
)
from pytest_gpuinterop.apis.gl.context import ES, Context
from pytest_gpuinterop.apis.gl.es import BGRA8, GLES
from pytest_gpuinterop.apis.gl.shader_access import ShaderAccess
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.errors import ContextLost, DriverError, Unsupported
from pytest_gpuinterop.formats import Format, Kind

_LEAST_SIZE_LIMIT = 256  # GL 3.3 allows no limit below this.
_SIZE_LIMITS: dict[str | None, str] = {
    "GL_TEXTURE_3D": "GL_MAX_3D_TEXTURE_SIZE",
    "GL_TEXTURE_CUBE_MAP": "GL_MAX_CUBE_MAP_TEXTURE_SIZE",
    "GL_TEXTURE_RECTANGLE": "GL_MAX_RECTANGLE_TEXTURE_SIZE",
    "GL_RENDERBUFFER": "GL_MAX_RENDERBUFFER_SIZE",
}
# By the start of a format's name: the extension in OpenGL, and that in OpenGL ES if it differs.
_COMPRESSION = {
    ("bc1", "bc3"): ("GL_EXT_texture_compression_s3tc",),
    ("bc4", "bc5"): ("GL_ARB_texture_compression_rgtc", "GL_EXT_texture_compression_rgtc"),
    ("bc6", "bc7"): ("GL_ARB_texture_compression_bptc", "GL_EXT_texture_compression_bptc"),
    ("etc2",): ("GL_ARB_ES3_compatibility",),
    ("astc",): ("GL_KHR_texture_compression_astc_ldr",),
}
_LEGACY_EXTENSIONS = {"_arb": "GL_ARB_texture_float", "_ext": "GL_EXT_texture_integer"}


class GLDevice(ABC):
    """An open context with its version, extensions and shaders."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.es = context.profile == ES
        self.api = GLES if self.es else GL
        self.version = (
            query(gl.glGetIntegerv, gl.GL_MAJOR_VERSION),
            query(gl.glGetIntegerv, gl.GL_MINOR_VERSION),
        )
        count = query(gl.glGetIntegerv, gl.GL_NUM_EXTENSIONS)
        self.extensions = {gl.glGetStringi(gl.GL_EXTENSIONS, n).decode() for n in range(count)}
        self.stored_formats: dict[tuple[object, ...], Format] = {}
        # By a view, its own framebuffer or vertex array, after the function that deletes that.
        self.kept: dict[object, tuple[Callable[..., Any], int]] = {}

    @cached_property
    def shaders(self) -> ShaderAccess:
        return ShaderAccess(self.version, self.es)

    @abstractmethod
    def create(self, spec: Spec) -> Any:
        """An ordinary object, as a `GLView`."""

    def check_alive(self) -> None:
        """Without a context every call does nothing, and every answer is 0."""
        if not gl.glGetString(gl.GL_VERSION):
            query(gl.glGetIntegerv, gl.GL_MAJOR_VERSION)  # For a reproducer, which checks numbers.
            recording.note("answers", self.version[0])
            raise ContextLost(f"the {self.api.title} context is gone, and its calls do nothing")

    def has(self, extension: str) -> bool:
        return extension in self.extensions

    @property
    def describes_textures(self) -> bool:
        """Whether it has glGetTexLevelParameteriv, which OpenGL ES 3.0 lacks."""
        return self.version >= (3, 1)

    def require(self, extension: str) -> None:
        if not self.has(extension):
            raise Unsupported(f"{self.api.title} lacks {extension}")
        recording.note("gl.need_extension", extension)


_Excuse = tuple[str, Callable[[GLDevice], bool]]


def _lacking(extension: str, core_since: tuple[int, int] = (99, 0)) -> _Excuse:
    return f"it lacks {extension}", lambda it: it.version < core_since and not it.has(extension)


def _es_lacks_16_bits(side: GLDevice) -> bool:
    return side.es and not side.has("GL_EXT_texture_norm16")


def _exceeds(limit: str, length: int, side: GLDevice) -> bool:
    return length > query(gl.glGetIntegerv, constant(limit))


def _is_not_made_alone(spec: Spec, side: GLDevice) -> bool:
    """Whether an ordinary immutable texture of the format is refused too."""
    name = generate(gl.glGenTextures)
    try:
        gl.glBindTexture(gl.GL_TEXTURE_2D, name)
        gl.glTexStorage2D(gl.GL_TEXTURE_2D, 1, internal_format(spec.format), 4, 4)
    except DriverError:
        return True
    finally:
        delete(gl.glDeleteTextures, name)
    return False


def _es_need_not_render(fmt: Format, side: GLDevice) -> bool:
    is_float = fmt.kind in (Kind.FLOAT, Kind.UFLOAT) and not fmt.is_depth
    return side.es and is_float and not side.has("GL_EXT_color_buffer_float")


def known_lack(spec: Spec, side: GLDevice) -> str:
    """Why not to try at all: a call that the context lacks need not even give an error."""
    fmt, target = spec.format, spec.target
    if fmt.is_compressed:
        choices = next(it for prefix, it in _COMPRESSION.items() if fmt.name.startswith(prefix))
        in_core = side.es and fmt.name.startswith("etc2")
        if not in_core and side.extensions.isdisjoint(choices):
            return f"it lacks {choices[-side.es]}"
    if not side.es:
        return ""
    if fmt == BGRA8 and not side.has("GL_EXT_texture_format_BGRA8888"):
        return "it lacks GL_EXT_texture_format_BGRA8888"
    if target.samples > 1 and spec.mutable:
        return "its multisample textures are all immutable"
    since = (3, 2) if target.is_texture_buffer else (3, 1) if target.samples > 1 else (3, 0)
    return f"it needs version {since[0]}.{since[1]}" if side.version < since else ""


def _has_too_few_samples(spec: Spec, side: GLDevice) -> bool:
    fmt, samples = spec.format, spec.target.samples
    if side.es or side.has("GL_ARB_internalformat_query"):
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
        reason, holds = _lacking("GL_ARB_texture_buffer_object_rgb32", (4, 0))
        yield reason, lambda it: holds(it) and not it.es
    if fmt.is_plain and fmt.is_normalised and fmt.bits[0] == 16:
        yield "it has no such texture buffer", lambda it: it.es and target.is_texture_buffer
        yield "it lacks GL_EXT_texture_norm16", _es_lacks_16_bits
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
    if fmt == BGRA8:
        yield "it has BGRA only as an unsized format", partial(_is_not_made_alone, spec)
    if target.is_renderbuffer or target.samples > 1:
        yield "it lacks GL_EXT_color_buffer_float", partial(_es_need_not_render, fmt)
    if (target.is_renderbuffer or target.samples > 1) and not is_always_renderable(fmt):
        yield "it need not render to this format", lambda it: True
    if target.samples > 1:
        yield "it claims fewer samples for this format", partial(_has_too_few_samples, spec)
    limit = _SIZE_LIMITS.get(target.gl, "GL_MAX_TEXTURE_SIZE")
    depth_limit = "GL_MAX_ARRAY_TEXTURE_LAYERS" if target.arrayed else limit
    for name, length in zip((limit, limit, depth_limit), spec.size, strict=True):
        if length > _LEAST_SIZE_LIMIT:
            yield f"it is larger than {name}", partial(_exceeds, name, length)


def is_optional(spec: Spec, side: GLDevice) -> bool:
    """Whether another context of this API may lack such an object, or have an excuse."""
    beyond_es_3 = side.es and spec.target.is_texture_buffer
    return spec.format.is_compressed or beyond_es_3 or any(excuses(spec))
