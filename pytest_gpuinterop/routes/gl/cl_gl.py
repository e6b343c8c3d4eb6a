"""OpenCL and OpenGL, through cl_khr_gl_sharing."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from itertools import product
from typing import TYPE_CHECKING, Any

from pytest_gpuinterop.apis.gl.es import GLES
from pytest_gpuinterop.apis.opencl import OPENCL
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import View, declinable
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import DriverError, Mismatch, Unavailable, Unsupported
from pytest_gpuinterop.formats import FORMATS, TARGETS, Shape
from pytest_gpuinterop.routes import refusals
from pytest_gpuinterop.routes.gl.route import BASE_LEVEL, SWIZZLE, Pair, RegisteringRoute
from pytest_gpuinterop.routes.misuse import expect_error
from pytest_gpuinterop.routes.promises import Promises, SequencedRoute

if TYPE_CHECKING:
    from pytest_gpuinterop.apis.gl.side import GLSide
    from pytest_gpuinterop.apis.gl.view import GLView
    from pytest_gpuinterop.apis.opencl.side import CLSide

_READ_WRITE, _USE_HOST_POINTER = 1, 8
_OBJECT_TEXTURE_2D = 0x2001
_NO_HIGHER_LEVELS = ("CL_INVALID_OPERATION", "CL_INVALID_MIP_LEVEL")
_DECLINES = (
    "CL_INVALID_IMAGE_FORMAT_DESCRIPTOR",
    "CL_IMAGE_FORMAT_NOT_SUPPORTED",
    "CL_INVALID_IMAGE_SIZE",
)
_FOREIGN = Spec.default(FORMATS["rgb9_e5"], TARGETS["2d"])
_IMMUTABLE_BUFFER = Spec.default(FORMATS["rgba8"], TARGETS["buffer"])
_BUFFER_SIZES = (1, 1031, 4096, 1031 * 1021)
_MISUSES = {
    # What is done, and the errors that the specification allows for it.
    "incomplete-texture": ("sharing an incomplete texture", "CL_INVALID_GL_OBJECT"),
    "no-such-level": ("sharing a missing level", "CL_INVALID_GL_OBJECT", *_NO_HIGHER_LEVELS),
    "wrong-target": ("sharing a 2D texture as a 3D one", "CL_INVALID_GL_OBJECT"),
    "whole-cube": ("sharing a whole cube map", "CL_INVALID_VALUE"),
    "bad-flags": ("sharing with CL_MEM_USE_HOST_PTR", "CL_INVALID_VALUE"),
    "empty-buffer": ("sharing a buffer without storage", "CL_INVALID_GL_OBJECT"),
    "plain-context": ("sharing into a context made without GL", "CL_INVALID_CONTEXT"),
    "acquire-unshared": ("acquiring an object that is not from GL", "CL_INVALID_GL_OBJECT"),
}


class CLGLRoute(RegisteringRoute, SequencedRoute):
    """`cl-gl`: GL allocates, and OpenCL makes a memory object from the GL name."""

    name = "cl-gl"
    specification = "cl_khr_gl_sharing"
    clause = "a memory object uses the GL object's data store, from the acquire to the release"
    peers = (OPENCL,)
    targets = tuple(TARGETS)
    variants = (SWIZZLE, BASE_LEVEL)
    access_flags = True
    syncs = ("finish", "implicit", "gl-event")
    tolerates_deletion = True
    promises = Promises(
        "memory object", shares_twice=True, in_any_context=True, with_no_context=True
    )
    scenarios = (
        "object-info",
        "buffer-size",
        "declined-format",
        *(f"misuse.{name}" for name in _MISUSES),
    )

    def __init__(self, gl: "GLSide") -> None:
        super().__init__(gl)
        try:
            from pytest_gpuinterop.routes.gl import cl_gl_calls, cl_gl_device
        except ImportError as error:
            remedy = "Run: pip install pyopencl"
            raise Unavailable(
                f"pyopencl did not load: {error}", remedy, Cause.BAD_BINDING
            ) from None
        self._sharing = cl_gl_calls
        self.cl = cl_gl_device.open_beside_gl(gl.context.handles(), gl.driver)
        # A layer stands between us and the driver, and nothing tells what it does there.
        self.emulated = bool(os.environ.get("OPENCL_LAYERS"))

    def side(self, peer: str = "") -> "CLSide":
        return self.cl

    def _prepare(self, spec: Spec) -> None:
        if spec.target.samples > 1:
            self.cl.require("cl_khr_gl_msaa_sharing")

    def _register(self, source: "GLView", cleanup: ExitStack) -> Pair:
        spec = source.spec
        if recording.listener:  # A reproducer asks first what is otherwise asked after a refusal.
            with suppress(Unsupported):
                self._require_claims(spec)
        try:
            with declinable(spec.format.has_stencil and spec.target.is_renderbuffer):
                memories = self._import(source)
        except DriverError as error:
            if not error.sticky:
                self._excuse(source.spec, error)
            raise
        cleanup.callback(memories.clear)  # Should they not be what was asked for.
        view = self.cl.adopt(source.spec, source.format, memories)
        cleanup.callback(view.close)
        return Pair(self, source, view, cleanup.pop_all())

    def _import(self, source: "GLView") -> list[Any]:
        spec, flags = source.spec, self.cl.flags(source.spec)
        if spec.target.is_buffer:
            return [self._sharing.from_buffer(self.cl, flags, source.name)]
        if spec.target.is_renderbuffer:
            return [self._sharing.from_renderbuffer(self.cl, flags, source.name)]
        return [
            self._sharing.from_texture(self.cl, flags, target, spec.level, source.name)
            for target in source.image_targets
        ]

    def _excuse(self, spec: Spec, error: DriverError) -> None:
        self._require_claims(spec)
        if spec.format.has_stencil and spec.target.is_renderbuffer:
            raise Unsupported(f"depth-stencil is promised for textures only, and {error}")

    def _require_claims(self, spec: Spec) -> None:
        """Raise `Unsupported` if the device does not claim such an image."""
        fmt = spec.format
        if spec.target.is_buffer:
            return
        if fmt.is_depth:
            self.cl.require("cl_khr_gl_depth_images")
            if spec.target.shape is Shape.LINE:
                raise Unsupported("OpenCL has depth images in 2D only")
        if not fmt.has_stencil:
            self.cl.check_claims(spec)

    def controls(self, spec: Spec) -> Iterator[refusals.Control]:
        if not spec.format.cl_required:
            yield from refusals.of_format(spec)
        yield from refusals.of_level(spec)
        if not (spec.target.is_image or spec.mutable):  # The specification names glBufferData.
            yield refusals.Control("a store from glBufferStorage", _IMMUTABLE_BUFFER)

    @contextmanager
    def acquired(self, resources: Sequence[Any], sync: str = "") -> Iterator[Sequence[View]]:
        views = [resource.peer for resource in resources]
        memories = [memory for view in views for memory in view.memories]
        finishing = sync in ("", "finish")
        if finishing:
            self.gl.finish()
        else:
            # The text is unclear on implicit ordering without this extension, so it is not asked.
            self.cl.require("cl_khr_gl_event")
        with self.gl.fence() if sync == "gl-event" else nullcontext(0) as fence:
            self._sharing.acquire(self.cl, memories, fence)
            try:
                yield views
            finally:
                self._sharing.release(self.cl, memories)
                if finishing:
                    self.cl.finish()

    def run_scenario(self, name: str) -> None:
        spec = Spec.default(FORMATS["rgba8"], TARGETS["2d"])
        if name == "object-info":
            self._check_object_info(spec)
        elif name == "buffer-size":
            self._check_buffer_sizes()
        elif name == "declined-format":
            self._check_decline()
        else:
            self._check_misuse(name.removeprefix("misuse."), spec)

    def _check_buffer_sizes(self) -> None:
        shared: Any
        for size, mutable in product(_BUFFER_SIZES, (False, True)):
            spec = Spec(FORMATS["r8"], TARGETS["buffer"], (size, 1, 1), mutable=mutable)
            with closing(self.share(spec)) as shared:
                said = shared.peer.size()
                recording.note("answers", size)
                if said != size:
                    message = f"a buffer of size {size} arrived with CL_MEM_SIZE {said}"
                    raise Mismatch(Cause.WRONG_DESCRIPTOR, message)

    def _check_decline(self) -> None:
        if not recording.step("left_out")(self.obstacle_to)(_FOREIGN):
            raise Unsupported(f"the driver shares even {_FOREIGN.format}")
        sharing = expect_error(f"sharing {_FOREIGN.format}", *_DECLINES)
        with closing(self.gl.create(_FOREIGN)) as source, sharing:
            self._import(source)

    def _check_misuse(self, misuse: str, spec: Spec) -> None:
        with ExitStack() as cleanup:
            attempt = self._prepare_misuse(misuse, spec, cleanup)
            with expect_error(*_MISUSES[misuse]):
                attempt()

    def _check_object_info(self, spec: Spec) -> None:
        shared: Any
        with closing(self.share(spec)) as shared:
            said = self._sharing.texture_info(shared.peer.native)
            source = shared.gl
            true = {"type": _OBJECT_TEXTURE_2D, "name": source.name, "target": source.target}
            recording.note("answers", *true.values(), 0)
            if said != true | {"level": 0}:
                raise Mismatch(Cause.WRONG_DESCRIPTOR, f"level 0 of {true} is described as {said}")

    def _prepare_misuse(self, misuse: str, spec: Spec, cleanup: ExitStack) -> Callable[[], object]:
        from pytest_gpuinterop.apis.gl.calls import gl

        sharing, side = self._sharing, self.cl
        if misuse == "acquire-unshared":
            plain: Any = cleanup.enter_context(closing(side.create(spec)))
            return lambda: sharing.acquire(side, plain.memories)
        if misuse == "empty-buffer":
            nothing = Spec.default(spec.format, TARGETS["buffer"])
            buffer = cleanup.enter_context(closing(self.gl.create(nothing, lambda *_: None)))
            return lambda: sharing.from_buffer(side, _READ_WRITE, buffer.name)
        if misuse == "plain-context":
            side = cleanup.enter_context(closing(type(side)(side.device)))
        shape = TARGETS["cube" if misuse == "whole-cube" else "2d"]
        mutable = Spec(spec.format, shape, shape.size, mutable=True)
        texture = cleanup.enter_context(closing(self.gl.create(mutable)))
        if misuse == "incomplete-texture":  # It has one level, and this filter needs them all.
            texture.bind()
            gl.glTexParameteri(texture.target, gl.GL_TEXTURE_MIN_FILTER, gl.GL_LINEAR_MIPMAP_LINEAR)
            texture.unbind()
        flags = _READ_WRITE | (_USE_HOST_POINTER if misuse == "bad-flags" else 0)
        target = gl.GL_TEXTURE_3D if misuse == "wrong-target" else texture.target
        level = 2 if misuse == "no-such-level" else 0
        return lambda: sharing.from_texture(side, flags, target, level, texture.name)


class CLGLESRoute(CLGLRoute):
    """`cl-gles`: the same extension with a context of OpenGL ES."""

    name = "cl-gles"
    home = GLES
    windows = GLES.setups
    lean = True
