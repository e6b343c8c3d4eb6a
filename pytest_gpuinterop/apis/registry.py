"""The built-in APIs. Whatever needs a list of APIs, or an API by its name, has it from here."""

from functools import cache
from typing import Literal

from pytest_gpuinterop.apis.api import DECLARED
from pytest_gpuinterop.apis.cpu import CPU
from pytest_gpuinterop.apis.cuda import CUDA
from pytest_gpuinterop.apis.d3d11 import D3D11
from pytest_gpuinterop.apis.gl import GL
from pytest_gpuinterop.apis.gl.es import GLES
from pytest_gpuinterop.apis.opencl import OPENCL
from pytest_gpuinterop.apis.probe import Catalogue
from pytest_gpuinterop.apis.vulkan import VULKAN

APIS = {api.name: api for api in (GL, GLES, OPENCL, CUDA, VULKAN, D3D11, CPU)}
SETUPS = tuple(dict.fromkeys(setup for api in APIS.values() for setup in api.setups))
# Those that `formats` and `doctor` ask. Each one's folder has a `probe` and a `catalogue`.
PROBED = {name: api for name, api in APIS.items() if api is not CPU}
# The rows of the format table are named after this API's formats, where it has them.
NAMING_API = GL


def declared(kind: Literal["bindings", "variables"]) -> list[str]:
    """What the built-in APIs list there, and then the added ones that this process has imported."""
    apis = (*APIS.values(), *DECLARED)
    return [*dict.fromkeys(name for api in apis for name in getattr(api, kind))]


def api_title(name: str) -> str:
    """An added API is not here, so it goes by the name that records have for it."""
    return APIS[name].title if name in APIS else name


@cache
def catalogue_of(name: str) -> Catalogue:
    """For one of `PROBED`. It loads no binding."""
    catalogue: Catalogue = PROBED[name].load("catalogue").CATALOGUE
    return catalogue
