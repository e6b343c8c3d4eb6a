"""What is known of OpenGL ES without a driver."""

from pytest_gpuinterop.apis.gl import is_in_es
from pytest_gpuinterop.apis.probe import Catalogue, FormatList, Reference
from pytest_gpuinterop.base.errors import on_linux
from pytest_gpuinterop.formats import FORMATS, Kind


def es_minimum() -> FormatList:
    """OpenGL ES 3.0, "Required Texture Formats" and "Required Renderbuffer Formats"."""
    minimum: FormatList = {}
    for fmt in FORMATS.values():
        wide = fmt.is_plain and fmt.is_normalised and fmt.bits[0] == 16
        if fmt.gl and is_in_es(fmt) and not wide:
            minimum[fmt.gl] = {"2d": ["supported"]}
            colours = fmt.kind is Kind.UNORM or fmt.name == "srgb8_alpha8"
            if fmt.is_depth or colours or (fmt.is_integer and fmt.channels != "rgb"):
                minimum[fmt.gl]["renderbuffer"] = ["supported", "render"]
    return minimum


CATALOGUE = Catalogue(
    format_prefix="GL_",
    references={"opengl-es-3.0": Reference.specified("OpenGL ES 3.0", es_minimum())},
    software_remedy="For a GPU, install its EGL and OpenGL ES driver"
    + on_linux(", unset LIBGL_ALWAYS_SOFTWARE, and check access to /dev/dri"),
)
