"""The formats of OpenGL ES, which has no query for them: each object is made."""

from pytest_gpuinterop.apis.gl.es import GLES
from pytest_gpuinterop.apis.gl.es.catalogue import es_minimum
from pytest_gpuinterop.apis.gl.probe import OpenGLProbe
from pytest_gpuinterop.apis.probe import FormatList
from pytest_gpuinterop.apis.side import Opening


class ESProbe(OpenGLProbe):
    """The sized formats of one OpenGL ES device."""

    api = GLES

    @staticmethod
    def openings() -> list[Opening]:
        return [each for each in OpenGLProbe.openings() if each.setup in GLES.setups]

    def minimum(self) -> FormatList:
        return es_minimum()


PROBE = ESProbe
