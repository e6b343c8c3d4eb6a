"""OpenGL ES imports memory as OpenGL does."""

from pytest_gpuinterop.apis.gl.external import GLImporter

SHARER = GLImporter
