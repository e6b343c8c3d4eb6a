"""Which cases have a reproducer. Reports ask too, so this loads no API's binding."""

from pytest_gpuinterop.apis.resource import GENERAL
from pytest_gpuinterop.errors import BadInput
from pytest_gpuinterop.routes.gl.cuda_gl import PYCUDA
from pytest_gpuinterop.suite.case import Case
from pytest_gpuinterop.suite.variants import COMPRESSIBLE

# By route: the module of this package that knows its peer.
PEER_MODULES = {"cl-gl": "opencl", "cuda-gl": "cuda", "vk-gl": "vulkan"}


def check_reproducible(case: Case) -> None:
    """Raise `BadInput`, with what to do instead, unless a C program can make this case's calls."""
    instead = f"Run it with: pytest --gpu --gpu-case={case.id}"
    if case.route not in PEER_MODULES:
        routes = ", ".join(PEER_MODULES)
        raise BadInput(f"Only {routes} have reproducers, not {case.route}. {instead}")
    if case.scenario:
        raise BadInput(f"Only format cases have reproducers, and this is a scenario. {instead}")
    spec = case.spec
    unusual = spec.base_level or spec.swizzled or spec.layout != GENERAL
    if (
        unusual
        or spec.variant in COMPRESSIBLE
        or case.writer.method.extra
        or case.reader.method.extra
    ):
        raise BadInput(f"There is no reproducer for this case's method or variant. {instead}")
    if spec.variant == PYCUDA:
        plain = case.id.removesuffix(f"/{PYCUDA}")
        raise BadInput(f"This case tests pycuda, which C cannot call. Without pycuda it is {plain}")
