"""OpenGL ES imports a dma-buf as OpenGL does."""

from pytest_gpuinterop.apis.gl.context import ES
from pytest_gpuinterop.apis.gl.dma_buf import GLDmaBufImporter


class ESImporter(GLDmaBufImporter):
    """The importer in OpenGL ES, which has external textures too."""

    profile = ES


IMPORTER = ESImporter
