"""Every GL function and constant, with errors as `DriverError` and each call noted.

Signatures, constants and entry points come from PyOpenGL. Its wrappers are left out: they convert
or copy an array whose dtype they do not expect, which would change the very bits under test.
"""

import ctypes
import operator
import re
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from itertools import islice
from types import ModuleType
from typing import Any

from OpenGL.platform import PLATFORM

from pytest_gpuinterop.apis.gl import egl_calls
from pytest_gpuinterop.apis.gl.es import GLES
from pytest_gpuinterop.apis.handles import SUFFIX
from pytest_gpuinterop.apis.host_memory import Pointer
from pytest_gpuinterop.apis.windows import IS_WINDOWS
from pytest_gpuinterop.base import last_call, trace
from pytest_gpuinterop.base.errors import DriverError, Unsupported
from pytest_gpuinterop.formats import Format, Target

_MINOR_VERSIONS = {1: 6, 2: 2, 3: 4, 4: 7}
_EXTENSIONS = (
    "GL.EXT.memory_object",
    f"GL.EXT.memory_object_{SUFFIX}",
    "GL.EXT.semaphore",
    f"GL.EXT.semaphore_{SUFFIX}",
    *(["GL.EXT.win32_keyed_mutex"] if IS_WINDOWS else []),
    "GL.EXT.EGL_image_storage",
    "GL.EXT.texture_integer",
    "GL.ARB.texture_float",
    "GL.EXT.texture_compression_s3tc",
    "GL.KHR.texture_compression_astc_ldr",
    "GLES2.EXT.copy_image",
    "GLES2.EXT.texture_storage",
    "GLES2.OES.EGL_image_external",
    "GLES2.OES.EGL_image",  # Last, so that the function that both declare is this one's.
)
_ERRORS = {
    0x500: "GL_INVALID_ENUM",
    0x501: "GL_INVALID_VALUE",
    0x502: "GL_INVALID_OPERATION",
    0x505: "GL_OUT_OF_MEMORY",
    0x506: "GL_INVALID_FRAMEBUFFER_OPERATION",
    0x507: "GL_CONTEXT_LOST",
}
_CONTEXT_LOST = 0x507
_NEVER_TAKES_ARRAYS = re.compile(r"gl(Gen|Create|Delete|.*Parameteriv)")  # So ctypes does it all.


class _Integer:
    """An argument that fits a C int. ctypes passes an int faster than it converts one."""

    from_param = operator.index


def _modules() -> Iterator[ModuleType]:
    for major, count in _MINOR_VERSIONS.items():
        for minor in range(count):
            yield import_module(f"OpenGL.raw.GL.VERSION.GL_{major}_{minor}")
    for extension in _EXTENSIONS:
        yield import_module(f"OpenGL.raw.{extension}")


@cache
def declarations() -> dict[str, Any]:
    """PyOpenGL's functions and constants, by name."""
    return {name: value for module in _modules() for name, value in vars(module).items()}


def _is_scalar(ctype: Any) -> bool:
    return isinstance(getattr(ctype, "_type_", None), str) and ctype._type_ not in "Pz"


def _address(name: str) -> int | None:
    if egl_calls.chosen_library() or not PLATFORM.GL:
        return egl_calls.address_of(name)
    if exported := getattr(PLATFORM.GL, name, None):
        return ctypes.cast(exported, ctypes.c_void_p).value
    address: int | None = PLATFORM.getExtensionProcedure(name.encode())
    return address


def _entry_point(name: str) -> Any:
    declared = declarations()[name]
    if not (address := _address(name)):
        raise Unsupported(f"OpenGL has no {name}")
    result = declared.restype
    if name.startswith("glGetString"):
        result = ctypes.c_char_p
    elif result is not None and not _is_scalar(result):
        result = ctypes.c_void_p
    function = PLATFORM.DEFAULT_FUNCTION_TYPE(result)(address)
    pointer = ctypes.c_void_p if _NEVER_TAKES_ARRAYS.match(name) else Pointer
    types = [ctype if _is_scalar(ctype) else pointer for ctype in declared.argtypes]
    function.argtypes = [_Integer if it in (ctypes.c_int, ctypes.c_uint) else it for it in types]
    return function


def _checked(name: str) -> Callable[..., Any]:
    function, get_error, crumb = _entry_point(name), gl.glGetError, last_call.padded(name)

    def call(*arguments: Any) -> Any:
        last_call.slot[:] = crumb
        result = function(*arguments)
        if code := get_error():
            error = _ERRORS.get(code, "an unknown error")
            raise DriverError(name, code, error, sticky=code == _CONTEXT_LOST)
        return result

    return trace.logged(name, call)


class _Api:
    """All of GL: `gl.glFinish` is a checked function, and `gl.GL_RGBA8` a constant."""

    def __getattr__(self, name: str) -> Any:
        if name not in declarations():
            raise AttributeError(name)
        value: Any
        if name.startswith("GL_"):
            # PyOpenGL's own constant prints its name, and is slower to pass.
            value = declarations()[name] if trace.is_on else int(declarations()[name])
        else:
            value = _entry_point(name) if name == "glGetError" else _checked(name)
        setattr(self, name, value)
        return value


gl = _Api()


@cache
def constant(name: str) -> int:
    number: int = getattr(gl, name)
    return number


def internal_format(fmt: Format) -> int:
    if not (name := fmt.gl or GLES.format_name(fmt)):
        raise Unsupported(f"OpenGL has no sized format for {fmt}")
    return constant(name)


@cache
def target_constant(target: Target) -> int:
    if target.gl is None:
        raise Unsupported(f"OpenGL has no {target} objects")
    return constant(target.gl)


def take_errors() -> list[int]:
    """Clear the errors that somebody else's calls have left. A driver may hold one of each kind."""
    return list(islice(iter(gl.glGetError, 0), len(_ERRORS)))


def query(function: Callable[..., Any], *arguments: Any) -> int:
    """Call a function whose last parameter receives one integer."""
    answer = ctypes.c_int()
    function(*arguments, ctypes.byref(answer))
    return answer.value


def generate(function: Callable[..., Any]) -> int:
    """One new name from a `glGen` function."""
    name = ctypes.c_uint()
    function(1, ctypes.byref(name))
    return name.value


def delete(function: Callable[..., Any], name: int) -> None:
    function(1, ctypes.byref(ctypes.c_uint(name)))


def address_in_driver() -> int:
    """That of the vendor's name, a constant in the current context's driver."""
    ask = PLATFORM.DEFAULT_FUNCTION_TYPE(ctypes.c_size_t, ctypes.c_uint)(_address("glGetString"))
    return int(ask(gl.GL_VENDOR))


def get_string(name: int) -> str:
    return str((gl.glGetString(name) or b"").decode(errors="replace"))
