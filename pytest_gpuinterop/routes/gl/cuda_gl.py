"""CUDA and OpenGL, through the driver API's graphics resources."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from typing import TYPE_CHECKING, Any

from pytest_gpuinterop.apis.cuda import CUDA
from pytest_gpuinterop.apis.cuda.storage import Registration, needs_surface
from pytest_gpuinterop.apis.resource import Access, Spec
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import DriverError, Unavailable, Unsupported, on_linux
from pytest_gpuinterop.formats import FORMATS, TARGETS, Format, Target
from pytest_gpuinterop.routes.base import Variant
from pytest_gpuinterop.routes.cuda_mapping import mapped, of_undocumented_format
from pytest_gpuinterop.routes.cuda_misuse import MISUSES
from pytest_gpuinterop.routes.gl.route import SWIZZLE, Pair, RegisteringRoute
from pytest_gpuinterop.routes.promises import Promises, SequencedRoute

if TYPE_CHECKING:
    from pytest_gpuinterop.apis.cuda.binding import Binding
    from pytest_gpuinterop.apis.cuda.side import CUDASide
    from pytest_gpuinterop.apis.cuda.view import CUDAView
    from pytest_gpuinterop.apis.gl.side import GLSide
    from pytest_gpuinterop.apis.gl.view import GLView

PYCUDA = "pycuda"

_CHOOSE_NVIDIA = (
    "choose it with --gpu-device, or set __NV_PRIME_RENDER_OFFLOAD=1 and "
    "__GLX_VENDOR_LIBRARY_NAME=nvidia on a hybrid laptop, or NVIDIA_DRIVER_CAPABILITIES=all in a "
    "container"
)


class CUDAGLPair(Pair):
    """A GL object, and its registration with CUDA."""

    peer: "CUDAView"
    resource: Any  # The binding's graphics resource.


class CUDAGLRoute(RegisteringRoute, SequencedRoute):
    """`cuda-gl`: GL allocates, and CUDA registers the GL name and maps it at each hand-over."""

    name = "cuda-gl"
    specification = "the CUDA driver API's graphics interoperability"
    clause = "work issued before a map or an unmap completes before the other API's work begins"
    peers = (CUDA,)
    targets = (
        "2d", "2d-mip0", "2d-mip1", "rectangle", "2d-array", "3d", "cube", "renderbuffer", "buffer",
    )  # fmt: skip
    # cuda.h does not say whether mip levels count from a texture's base level.
    variants = (Variant(PYCUDA, targets, peer_method="copy", every_format=True), SWIZZLE)
    access_flags = draws_immediately = True
    syncs = ("implicit", "finish")
    scenarios = tuple(f"misuse.{name}" for name in MISUSES)
    promises = Promises("graphics resource")
    gl_profile = "compatibility"
    controls = staticmethod(of_undocumented_format)

    def __init__(self, gl: "GLSide", private_context: bool = False) -> None:
        from pytest_gpuinterop.apis.cuda import devices
        from pytest_gpuinterop.apis.cuda.side import CUDASide

        super().__init__(gl)
        try:
            found, answer = devices.graphics_devices(), "cuGLGetDevices names none"
        except DriverError as error:
            found, answer = [], str(error)
        if not found:
            raise Unavailable(
                f"OpenGL runs on {gl.driver.device}, which is not a CUDA device ({answer})",
                "Put OpenGL on the NVIDIA GPU: "
                + (
                    on_linux(_CHOOSE_NVIDIA) or "choose it for this Python in the graphics settings"
                ),
                Cause.OTHER_DEVICE,
            )
        self.cuda = CUDASide(found[0], private_context)
        self.emulated = devices.is_stand_in()

    def another(self) -> "CUDAGLRoute":
        return CUDAGLRoute(self.gl, private_context=True)

    @classmethod
    def covers(cls, fmt: Format, target: Target) -> bool:
        return True

    def side(self, peer: str = "") -> "CUDASide":
        return self.cuda

    def lacks(self) -> dict[str, str]:
        from pytest_gpuinterop.apis.cuda.pycuda_binding import pycuda_problem

        return {PYCUDA: pycuda_problem()} if pycuda_problem() else {}

    def _prepare(self, spec: Spec) -> None:
        if spec.target.name not in self.targets:
            raise Unsupported(f"CUDA cannot register a {spec.target} texture")
        if spec.access is Access.WRITE_ONLY and spec.levels > 1:
            raise Unsupported("CUDA's write-discard flag would give up the other levels too")
        self._binding(spec)
        self.cuda.make_current()

    def _binding(self, spec: Spec) -> "Binding":
        return self.cuda.pycuda if spec.variant == PYCUDA else self.cuda.bindings

    def _register(self, source: "GLView", cleanup: ExitStack) -> CUDAGLPair:
        spec, binding = source.spec, self._binding(source.spec)
        if spec.target.is_buffer:
            resource = binding.register_buffer(source.name, spec.access)
        else:
            surface = needs_surface(spec)
            resource = binding.register_image(source.name, source.target, spec.access, surface)
        view = self.cuda.view(spec, source.format, Registration(binding, resource))
        cleanup.callback(view.close)
        pair = CUDAGLPair(self, source, view, cleanup.pop_all())
        pair.resource = resource
        return pair

    def acquired(
        self, resources: Sequence[CUDAGLPair], sync: str = ""
    ) -> AbstractContextManager[list[View]]:
        return mapped(self, self.cuda, [shared.peer for shared in resources], sync)

    def run_scenario(self, name: str) -> None:
        misuse = MISUSES[name.removeprefix("misuse.")]
        shared: Any
        with closing(self.share(Spec.default(FORMATS["rgba8"], TARGETS[misuse.target]))) as shared:
            misuse.check(shared.peer.binding, shared.resource)
