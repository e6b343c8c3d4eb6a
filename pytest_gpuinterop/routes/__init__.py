"""The ways to share between two APIs."""

from pytest_gpuinterop.routes.base import BaseRoute
from pytest_gpuinterop.routes.gl.cl_gl import CLGLRoute
from pytest_gpuinterop.routes.gl.cuda_gl import CUDAGLRoute
from pytest_gpuinterop.routes.gl.egl_image import EGLImageRoute
from pytest_gpuinterop.routes.gl.vk_gl import VKGLRoute

BUILTIN_ROUTES: tuple[type[BaseRoute], ...] = (CLGLRoute, CUDAGLRoute, VKGLRoute, EGLImageRoute)
