"""The ways to share between two APIs."""

from contextlib import suppress

from pytest_gpuinterop.routes.base import BaseRoute
from pytest_gpuinterop.routes.d3d11 import D3D11CLRoute, D3D11CUDARoute, D3D11VKRoute
from pytest_gpuinterop.routes.dma_buf_routes import DmaBufCPURoute, DmaBufGLRoute, DmaBufVKRoute
from pytest_gpuinterop.routes.gl.cl_gl import CLGLESRoute, CLGLRoute
from pytest_gpuinterop.routes.gl.cuda_gl import CUDAGLRoute
from pytest_gpuinterop.routes.gl.d3d11_gl import D3D11GLRoute
from pytest_gpuinterop.routes.gl.egl_image import EGLImageESRoute, EGLImageRoute
from pytest_gpuinterop.routes.gl.vk_gl import VKGLESRoute, VKGLRoute
from pytest_gpuinterop.routes.vulkan import (
    CUDACUDARoute,
    CUDAVKRoute,
    VKCLRoute,
    VKCUDARoute,
    VKVKRoute,
)

BUILTIN_ROUTES: tuple[type[BaseRoute], ...] = (
    *(CLGLRoute, CUDAGLRoute, VKGLRoute, EGLImageRoute),
    *(CLGLESRoute, VKGLESRoute, EGLImageESRoute),
    *(DmaBufCPURoute, DmaBufVKRoute, DmaBufGLRoute),
    *(VKVKRoute, VKCUDARoute, VKCLRoute, CUDAVKRoute, CUDACUDARoute),
    *(D3D11CLRoute, D3D11CUDARoute, D3D11GLRoute, D3D11VKRoute),
)


def installed_routes() -> tuple[list[type[BaseRoute]], list[str]]:
    """Those of installed pytest plugins, for the commands, and what went wrong with any."""
    from importlib import metadata  # Every child imports this package, and that is slow.

    routes: list[type[BaseRoute]] = []
    problems = []
    for plugin in metadata.entry_points(group="pytest11"):
        hook = None
        with suppress(Exception):  # A plugin that does not import is pytest's to report.
            hook = getattr(plugin.load(), "pytest_gpuinterop_routes", None)
        try:
            routes += (hook and hook()) or ()
        except Exception as error:
            problems.append(f"The plugin {plugin.name} could not give its routes: {error!r}.")
    return routes, problems
