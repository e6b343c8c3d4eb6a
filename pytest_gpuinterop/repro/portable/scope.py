"""Which cases the templates can write."""

from pytest_gpuinterop.apis.resource import GENERAL
from pytest_gpuinterop.routes.gl.vk_gl_layouts import is_open_choice
from pytest_gpuinterop.suite.case import Case
from pytest_gpuinterop.suite.variants import COMPRESSIBLE

# By route: the module of this package that knows its peer.
PEER_MODULES = {"cl-gl": "opencl", "cuda-gl": "cuda", "vk-gl": "vulkan"}


def has_template(case: Case) -> bool:
    spec, extra = case.spec, case.writer.method.extra or case.reader.method.extra
    unusual = spec.base_level or spec.swizzled or spec.layout != GENERAL
    unusual = unusual or (case.route == "vk-gl" and is_open_choice(spec))  # Only a run finds it.
    plain = not (case.scenario or extra or unusual or spec.variant in COMPRESSIBLE)
    return case.route in PEER_MODULES and plain
