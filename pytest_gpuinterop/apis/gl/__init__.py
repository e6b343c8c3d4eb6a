"""OpenGL. OpenGL ES is declared in `es`, and has the same code behind it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from pytest_gpuinterop.apis.api import Api, Method, holds_vectors, on_buffers
from pytest_gpuinterop.apis.windows import IS_WINDOWS
from pytest_gpuinterop.formats import Format, Kind, Target
from pytest_gpuinterop.oracle.rule import EXACT, Tolerance

WINDOWS = ("egl", "glfw")  # Headless, or in a hidden window.

EGL_LIBRARY_VARIABLE = "GPUINTEROP_EGL_LIBRARY"  # The path of one to use in place of the system's.
_PACKED_IMAGE_FORMATS = ("rgb10_a2", "rgb10_a2ui", "r11f_g11f_b10f")
_NOT_IN_ES = ("r3_g3_b2", "rgb4", "rgb5", "rgb10", "rgb12", "rgba2", "rgba12", "depth_component32")


def is_in_es(fmt: Format) -> bool:
    return fmt.name not in _NOT_IN_ES


def is_always_renderable(fmt: Format) -> bool:
    """Whether GL 3.3 has it among the required renderbuffer formats."""
    if fmt.is_plain:
        return fmt.channels in ("r", "rg", "rgba") and fmt.kind is not Kind.SNORM
    return fmt.name in _PACKED_IMAGE_FORMATS or (fmt.is_depth and is_in_es(fmt))


def _holds(fmt: Format, target: Target) -> bool:
    if fmt.gl is None:
        return False
    if fmt.is_compressed:
        return target.gl in ("GL_TEXTURE_2D", "GL_TEXTURE_2D_ARRAY", "GL_TEXTURE_CUBE_MAP")
    if not target.is_image:
        if not fmt.is_plain or fmt.legacy or fmt.kind is Kind.SRGB:
            return False
        padded = fmt.channels == "rgb" and fmt.bits[0] < 32
        return target.is_buffer or not (padded or fmt.kind is Kind.SNORM)
    if target.is_renderbuffer or target.samples > 1:
        return _attaches(fmt, target)
    return not (fmt.is_depth and target.is_volume)


def _takes_transfers(fmt: Format, target: Target) -> bool:
    return not target.is_renderbuffer and target.samples == 1


def _attaches(fmt: Format, target: Target) -> bool:
    encoded = fmt.kind is Kind.SHARED_EXPONENT or fmt.is_compressed
    return target.is_image and not encoded and fmt.channels[0] in "rd"


def _takes_draws(fmt: Format, target: Target) -> bool:
    # A draw reaches a buffer by transform feedback, which writes 32-bit components.
    return fmt.bits[0] == 32 if target.is_buffer else _attaches(fmt, target)


def _samples(fmt: Format, target: Target) -> bool:
    return not (target.is_renderbuffer or target.is_buffer) and fmt.channels[0] in "rd"


def _binds_as_image(fmt: Format, target: Target) -> bool:
    if target.is_buffer or not _takes_transfers(fmt, target) or fmt.legacy:
        return False
    regular = fmt.is_plain and fmt.channels != "rgb" and fmt.kind is not Kind.SRGB
    return regular or fmt.name in _PACKED_IMAGE_FORMATS


def _transfer(fmt: Format) -> Tolerance:
    """Depth passes through floating point, which cannot hold every code of 24 bits or more."""
    return Tolerance(codes=2 ** (fmt.bits[0] - 24)) if fmt.is_depth and fmt.bits[0] >= 24 else EXACT


def _from_float(fmt: Format) -> Tolerance:
    """GL may store either neighbouring code (section 2.3.5.2 of GL 4.6).

    With 24 bits or more, the float32 that we pass is itself up to half a step from the code.
    """
    return Tolerance(codes=1 + 1.5 * _transfer(fmt).codes)


def _to_float(fmt: Format) -> Tolerance:
    """GL states no bound, so the value must be nearer to its own code than to any other."""
    return Tolerance(codes=0.5) + _transfer(fmt)


UPLOAD = Method("upload", applies=_takes_transfers, tolerance=_transfer)
DRAW = Method("draw", typed=True, applies=_takes_draws, tolerance=_from_float, draws=True)
CLEAR = Method("clear", typed=True, applies=_attaches, tolerance=_from_float, constant=True)
IMAGE_STORE = Method(
    "image", typed=True, applies=_binds_as_image, tolerance=_from_float, draws=True
)

DOWNLOAD = Method("download", applies=_takes_transfers, tolerance=_transfer)
SAMPLE = Method("sample", typed=True, applies=_samples, tolerance=_to_float, queued=True)
READ_PIXELS = Method(
    "readpixels",
    applies=lambda fmt, target: _attaches(fmt, target) and target.samples == 1,
    tolerance=_transfer,
)
IMAGE_LOAD = Method("image", typed=True, applies=_binds_as_image, tolerance=_to_float)
VERTEX = Method("vertex", typed=True, applies=on_buffers, tolerance=_to_float, queued=True)


def _is_plane(fmt: Format, target: Target) -> bool:
    """Whether it is made of 2D images that every driver renders to."""
    return 1 in target.axes and target.samples == 1 and is_always_renderable(fmt)


def _is_colour_plane(fmt: Format, target: Target) -> bool:
    return _is_plane(fmt, target) and not (fmt.legacy or fmt.is_depth or fmt.kind is Kind.SRGB)


def _is_depth_plane(fmt: Format, target: Target) -> bool:
    return _is_plane(fmt, target) and fmt.channels == "d"


def _is_bytes(fmt: Format) -> bool:
    """Filtering and blending have no stated precision, and 8 bits are well within any."""
    return fmt.name in ("r8", "rg8", "rgba8")


def _mixes(fmt: Format, target: Target) -> bool:
    return _is_colour_plane(fmt, target) and _is_bytes(fmt)


def _has_views(fmt: Format, target: Target) -> bool:
    return _is_colour_plane(fmt, target) and not target.one_level


def _is_moved(fmt: Format, target: Target) -> bool:
    return target.is_buffer or _is_colour_plane(fmt, target)


def _when_filtered(fmt: Format) -> Tolerance:
    """Weights of 8 bits may give a texel's neighbour 1/256 along each axis, even at its centre."""
    return _to_float(fmt) + Tolerance(codes=2)


_extra = partial(Method, extra=True)
_COPY = _extra("copy", applies=_is_moved)
_MAP = _extra("map", applies=lambda fmt, target: target.is_buffer)
_BLIT = _extra(
    "blit",
    applies=lambda fmt, target: _is_colour_plane(fmt, target) or _is_depth_plane(fmt, target),
    tolerance=_from_float,
)
_PIXEL_BUFFER = _extra(
    "pixel-buffer",
    applies=lambda fmt, target: (
        _is_moved(fmt, target) and not (target.is_cube or target.is_renderbuffer)
    ),
)
_MIPMAP = partial(_extra, "mipmap", tolerance=_from_float, constant=True, partial=False)
_BOTH_WAYS = (_COPY, _BLIT, _PIXEL_BUFFER, _MAP, _extra("storage", applies=holds_vectors))


def _is_one_plane(fmt: Format, target: Target) -> bool:
    return _is_colour_plane(fmt, target) and target.size[2] == 1


# These set their state once, and use it for as long as the object lives.
KEPT_DRAW = _extra("kept-framebuffer", typed=True, applies=_is_one_plane, tolerance=_from_float)
KEPT_READ = _extra("kept-framebuffer", applies=_is_one_plane)
KEPT_VERTICES = _extra("kept-vertices", typed=True, applies=on_buffers, tolerance=_to_float)
# Of a context that has an EGLImage, and puts a renderbuffer on it for the moment.
RENDERBUFFER_DRAW = replace(KEPT_DRAW, name="renderbuffer", only_shared=True)
RENDERBUFFER_READ = replace(KEPT_READ, name="renderbuffer", only_shared=True)
_EXTRA_WRITERS = (
    *_BOTH_WAYS,
    KEPT_DRAW,
    _extra("view", typed=True, applies=_has_views, tolerance=_from_float),
    _extra("blend", typed=True, applies=_mixes, tolerance=_from_float),
    _extra("depth-test", typed=True, applies=_is_depth_plane, tolerance=_from_float),
    _extra("resolve", typed=True, applies=_mixes, tolerance=_from_float),
    _MIPMAP(applies=lambda fmt, target: _is_bytes(fmt) and target.name == "2d-mip1"),
)
_EXTRA_READERS = (
    *_BOTH_WAYS,
    KEPT_READ,
    KEPT_VERTICES,
    _extra("uniform", applies=holds_vectors),
    _extra("index", applies=lambda fmt, target: target.is_buffer and fmt.bits[0] == 16),
    _extra("indirect", applies=holds_vectors, on_request=True),
    _extra("view", typed=True, applies=_has_views, tolerance=_to_float),
    _extra(
        "linear",
        typed=True,
        applies=lambda fmt, target: _is_bytes(fmt) and target.gl == "GL_TEXTURE_2D",
        tolerance=_when_filtered,
    ),
    _extra(
        "resolve",
        applies=lambda fmt, target: _is_bytes(fmt) and target.samples > 1,
        tolerance=_from_float,
    ),
    _MIPMAP(applies=lambda fmt, target: _is_bytes(fmt) and target.name == "2d-mip0"),
)


def _libraries(uses: Callable[..., bool]) -> str:
    if not uses("open_context"):
        return ""
    if IS_WINDOWS:
        return "-lopengl32 -lgdi32"
    if uses("CORE", "COMPATIBILITY"):
        return "-lEGL -lGL -lX11"
    return '${EGL_DIR:+-L"$EGL_DIR" -Wl,-rpath,"$EGL_DIR"} -lEGL -lGLESv2'  # ANGLE's has both.


GL = Api(
    "gl",
    "opengl",
    "OpenGL",
    writers=(UPLOAD, DRAW, CLEAR, IMAGE_STORE, *_EXTRA_WRITERS),
    readers=(DOWNLOAD, SAMPLE, READ_PIXELS, IMAGE_LOAD, VERTEX, *_EXTRA_READERS),
    holds=_holds,
    format_name=lambda fmt: fmt.gl,
    setups=WINDOWS,
    stateful=True,
    mutable_storage=True,
    package=__name__,
    bindings=("PyOpenGL", "glfw"),
    variables=("LIBGL_", "EGL_", "__EGL_", "__GL_", "__GLX_", "PYOPENGL_"),
    dialects={
        "gl[A-Z.]": "pytest_gpuinterop.repro.dialects.opengl:OpenGLDialect",
        "egl[A-Z]": "pytest_gpuinterop.repro.dialects.opengl:EGLDialect",
        "wgl[A-Z]": "pytest_gpuinterop.repro.dialects.system:WindowsDialect",
        "glfw": "",
    },
    libraries=_libraries,
)
