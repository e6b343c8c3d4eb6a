"""OpenCL and OpenGL, through cl_khr_gl_sharing."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

from pytest_gpuinterop.apis.gl import GL
from pytest_gpuinterop.apis.gl.es import GLES
from pytest_gpuinterop.apis.opencl import OPENCL
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import Mismatch, Refused, Unsupported
from pytest_gpuinterop.formats import FORMATS, TARGETS
from pytest_gpuinterop.routes import refusals
from pytest_gpuinterop.routes.base import Promises, by_other_call, with_few_uses
from pytest_gpuinterop.routes.gl.route import BASE_LEVEL, SETUPS, SWIZZLE
from pytest_gpuinterop.routes.misuse import Misuse, expect_error, misuses
from pytest_gpuinterop.routes.refusals import PLAINEST
from pytest_gpuinterop.routes.registering import RegisteringRoute

if TYPE_CHECKING:
    from pytest_gpuinterop.apis.gl.side import GLSide
    from pytest_gpuinterop.apis.opencl.registering import CLGLRegistrar

_READ_WRITE, _USE_HOST_POINTER = 1, 8
_OBJECT_TEXTURE_2D, _EVERY_LEVEL = 0x2001, -1
_FUNCTIONS = {
    "cl_khr_gl_sharing": "clGetGLContextInfoKHR",
    "cl_khr_gl_event": "clCreateEventFromGLsyncKHR",
}
_NO_HIGHER_LEVELS = "CL_INVALID_OPERATION CL_INVALID_MIP_LEVEL"
_DECLINES = (
    "CL_INVALID_IMAGE_FORMAT_DESCRIPTOR",
    "CL_IMAGE_FORMAT_NOT_SUPPORTED",
    "CL_INVALID_IMAGE_SIZE",
)
_FOREIGN = Spec.default(FORMATS["rgb9_e5"], TARGETS["2d"])
_IMMUTABLE_BUFFER = Spec.default(FORMATS["rgba8"], TARGETS["buffer"])
_BUFFER_SIZES = (1, 1031, 4096, 1031 * 1021)


def _object_info(route: "CLGLRoute") -> None:
    shared: Any
    with closing(route.share(PLAINEST)) as shared:
        said = OPENCL.load("registering").texture_info(shared.peer.native)
        true = {"type": _OBJECT_TEXTURE_2D, "name": shared.home.name, "target": shared.home.target}
        recording.note("answers", *true.values(), 0)
        if said != true | {"level": 0}:
            raise Mismatch(Cause.WRONG_DESCRIPTOR, f"level 0 of {true} is described as {said}")


def _devices_query(route: "CLGLRoute") -> None:
    asked = (route.registrar.side.device, route.home_side.context.handles())
    if not OPENCL.load("registering").is_listed_for(*asked):
        message = "the device that shares with the GL context is not among those named for it"
        raise Mismatch(Cause.WRONG_DESCRIPTOR, message)


def _functions(route: "CLGLRoute") -> None:
    """A portable program has only this way to an extension's function."""
    side = route.registrar.side
    for extension, name in _FUNCTIONS.items():
        if extension not in side.extensions:
            continue
        is_found = bool(OPENCL.load("calls").address_of(name, side.device.platform.int_ptr))
        recording.note("cl.need_extension", extension)
        recording.note("cl.looked_up", name, is_found)
        if not is_found:
            raise Refused(f"OpenCL lists {extension}, and its platform gives no {name}")


def _whole_chain(route: "CLGLRoute") -> None:
    side, spec = route.registrar.side, Spec.default(PLAINEST.format, TARGETS["2d-mip0"])
    side.require("cl_khr_mipmap_image")
    source: Any
    with closing(route.make(spec)) as source:
        asked = (_READ_WRITE, source.target, _EVERY_LEVEL, source.name)
        memory = OPENCL.load("registering").from_gl(side, "Texture", *asked)
        side.adopt(spec, source.format, [memory]).close()  # That checks its size and format.


def _buffer_size(route: "CLGLRoute") -> None:
    shared: Any
    for size, mutable in product(_BUFFER_SIZES, (False, True)):
        spec = Spec(FORMATS["r8"], TARGETS["buffer"], (size, 1, 1), mutable=mutable)
        with closing(route.share(spec)) as shared:
            said = shared.peer.size()
            recording.note("answers", size)
            if said != size:
                message = f"a buffer of size {size} arrived with CL_MEM_SIZE {said}"
                raise Mismatch(Cause.WRONG_DESCRIPTOR, message)


def _declined_format(route: "CLGLRoute") -> None:
    if not recording.step("left_out")(route.obstacle_to)(_FOREIGN):
        raise Unsupported(f"the driver shares even {_FOREIGN.format}")
    sharing = expect_error(f"sharing {_FOREIGN.format}", *_DECLINES)
    with closing(route.make(_FOREIGN)) as source, sharing:
        route.registrar.memories_from(source)


def _texture(
    route: "CLGLRoute",
    cleanup: ExitStack,
    shape: str = "2d",
    incomplete: bool = False,
    plain_context: bool = False,
) -> Callable[..., object]:
    """The call that shares a new texture, with arguments that a misuse can replace."""
    from pytest_gpuinterop.apis.gl.calls import gl
    from pytest_gpuinterop.apis.opencl.registering import from_gl

    side = route.registrar.side
    if plain_context:
        side = cleanup.enter_context(closing(type(side)(side.device)))
    spec = Spec(PLAINEST.format, TARGETS[shape], TARGETS[shape].size, mutable=True)
    texture = cleanup.enter_context(closing(route.home_side.create(spec)))
    if incomplete:  # It has one level, and this filter needs them all.
        texture.bind()
        gl.glTexParameteri(texture.target, gl.GL_TEXTURE_MIN_FILTER, gl.GL_LINEAR_MIPMAP_LINEAR)
        texture.unbind()

    def share(flags: int = _READ_WRITE, as_3d: bool = False, level: int = 0) -> object:
        target = gl.GL_TEXTURE_3D if as_3d else texture.target
        return from_gl(side, "Texture", flags, target, level, texture.name)

    return share


def _empty_buffer(route: "CLGLRoute", cleanup: ExitStack) -> Callable[[], object]:
    from pytest_gpuinterop.apis.opencl.registering import from_gl

    buffer = route.home_side.create(_IMMUTABLE_BUFFER, lambda *_: None)
    cleanup.callback(buffer.close)
    return partial(from_gl, route.registrar.side, "Buffer", _READ_WRITE, buffer.name)


def _unshared(route: "CLGLRoute", cleanup: ExitStack) -> Callable[[], object]:
    plain = cleanup.enter_context(closing(route.side().create(PLAINEST)))
    return partial(route.registrar.acquire, [plain])


# fmt: off
_MISUSES = misuses(
    Misuse("incomplete-texture", "sharing an incomplete texture", "CL_INVALID_GL_OBJECT",
           partial(_texture, incomplete=True)),
    Misuse("no-such-level", "sharing a missing level", f"CL_INVALID_GL_OBJECT {_NO_HIGHER_LEVELS}",
           _texture, lambda share: share(level=2)),
    Misuse("wrong-target", "sharing a 2D texture as a 3D one", "CL_INVALID_GL_OBJECT",
           _texture, lambda share: share(as_3d=True)),
    Misuse("whole-cube", "sharing a whole cube map", "CL_INVALID_VALUE",
           partial(_texture, shape="cube")),
    Misuse("bad-flags", "sharing with CL_MEM_USE_HOST_PTR", "CL_INVALID_VALUE",
           _texture, lambda share: share(flags=_READ_WRITE | _USE_HOST_POINTER)),
    Misuse("empty-buffer", "sharing a buffer without storage", "CL_INVALID_GL_OBJECT",
           _empty_buffer),
    Misuse("plain-context", "sharing into a context made without GL", "CL_INVALID_CONTEXT",
           partial(_texture, plain_context=True)),
    Misuse("acquire-unshared", "acquiring an object that is not from GL", "CL_INVALID_GL_OBJECT",
           _unshared),
)
# fmt: on


class CLGLRoute(RegisteringRoute):
    """`cl-gl`: GL allocates, and OpenCL makes a memory object from the GL name."""

    name = "cl-gl"
    specification = "cl_khr_gl_sharing"
    clause = "a memory object uses the GL object's data store, from the acquire to the release"
    home = GL
    setups = SETUPS
    peers = (OPENCL,)
    targets = tuple(TARGETS)
    variants = (
        SWIZZLE,
        BASE_LEVEL,
        by_other_call("2d", "cube", "3d"),
        with_few_uses("buffer"),
    )
    access_flags = True
    syncs = ("finish", "implicit", "gl-event")
    tolerates_deletion = True
    promises = Promises(
        "memory object",
        shares_twice=True,
        in_any_context=True,
        with_no_context=True,
        threads=True,
        other_homes=True,
    )
    scenarios = {  # noqa: RUF012
        "object-info": _object_info,
        "devices-query": _devices_query,
        "functions": _functions,
        "whole-chain": _whole_chain,
        "buffer-size": _buffer_size,
        "declined-format": _declined_format,
        **_MISUSES,
    }
    home_side: "GLSide"
    registrar: "CLGLRegistrar"

    def open_registrar(self, apart: bool) -> "CLGLRegistrar":
        OPENCL.load("registering")  # It raises `Unavailable` without pyopencl.
        from pytest_gpuinterop.apis.opencl.registering import CLGLRegistrar
        from pytest_gpuinterop.routes.gl.cl_gl_device import open_beside_gl

        home = self.home_side
        return CLGLRegistrar(home, open_beside_gl(home.context.handles(), home.driver))

    def controls(self, spec: Spec) -> Iterator[refusals.Control]:
        if not spec.format.cl_required:
            yield from refusals.of_format(spec)
        yield from refusals.of_level(spec)
        if not (spec.target.is_image or spec.mutable):  # The specification names glBufferData.
            yield refusals.Control("a store from glBufferStorage", _IMMUTABLE_BUFFER)


class CLGLESRoute(CLGLRoute):
    """`cl-gles`: the same extension with a context of OpenGL ES."""

    name = "cl-gles"
    home = GLES
    setups = GLES.setups
    lean = True
