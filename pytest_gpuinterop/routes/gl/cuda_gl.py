"""CUDA and OpenGL, through the driver API's graphics resources."""

from pytest_gpuinterop.apis.cuda import CUDA, PYCUDA
from pytest_gpuinterop.apis.gl import GL
from pytest_gpuinterop.apis.registering import Registrar
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import Opening, Side, View
from pytest_gpuinterop.base.errors import Unsupported
from pytest_gpuinterop.formats import Format, Target
from pytest_gpuinterop.routes.base import Promises, Variant, by_other_call, with_few_uses
from pytest_gpuinterop.routes.cuda import MISUSES, of_undocumented_format
from pytest_gpuinterop.routes.gl.route import SETUPS, SWIZZLE, open_preferring
from pytest_gpuinterop.routes.registering import RegisteringRoute


class CUDAGLRoute(RegisteringRoute):
    """`cuda-gl`: GL allocates, and CUDA registers the GL name and maps it at each hand-over."""

    name = "cuda-gl"
    specification = "the CUDA driver API's graphics interoperability"
    clause = "work issued before a map or an unmap completes before the other API's work begins"
    home = GL
    setups = SETUPS
    peers = (CUDA,)
    targets = (
        "2d", "2d-mip0", "2d-mip1", "rectangle", "2d-array", "3d", "cube", "renderbuffer", "buffer",
    )  # fmt: skip
    # cuda.h does not say whether mip levels count from a texture's base level.
    variants = (
        Variant(PYCUDA, targets, peer_method="copy", every_format=True),
        SWIZZLE,
        by_other_call("2d", "2d-mip1", "3d"),
        with_few_uses("buffer"),
    )
    access_flags = draws_immediately = True
    syncs = ("implicit", "finish")
    scenarios = MISUSES
    promises = Promises("graphics resource", cleans_up=True, other_homes=True)
    controls = staticmethod(of_undocumented_format)

    @classmethod
    def open_home(cls, opening: Opening) -> Side:
        return open_preferring("compatibility", cls.home, opening)

    def open_registrar(self, apart: bool) -> Registrar:
        from pytest_gpuinterop.apis.cuda.registering import CUDAGLRegistrar

        return CUDAGLRegistrar(self.home_side, apart)

    @classmethod
    def covers(cls, fmt: Format, target: Target) -> bool:
        return True

    def lacks(self) -> dict[str, str]:
        from pytest_gpuinterop.apis.cuda.pycuda_binding import pycuda_problem

        return {PYCUDA: pycuda_problem()} if pycuda_problem() else {}

    def make(self, spec: Spec) -> View:
        if spec.target.name not in self.targets:
            raise Unsupported(f"CUDA cannot register a {spec.target} texture")
        return super().make(spec)
