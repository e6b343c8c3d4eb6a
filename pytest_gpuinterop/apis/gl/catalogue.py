"""What is known of OpenGL without a driver."""

from pytest_gpuinterop.apis.probe import Catalogue, FormatList, Reference
from pytest_gpuinterop.base.errors import on_linux
from pytest_gpuinterop.formats import FORMATS, Kind


def opengl_minimum(version: tuple[int, int]) -> FormatList:
    """OpenGL, "Required Texture Formats" and "Required Renderbuffer Formats"."""
    optional = {"r3_g3_b2", "rgb4", "rgb5", "rgb10", "rgb12", "rgba2", "rgba12"}
    optional |= {"depth_component32"}
    if version < (4, 2):
        optional |= {"rgba4", "rgb5_a1", "rgb565"}
    minimum: FormatList = {}
    for fmt in FORMATS.values():
        if fmt.gl and fmt.name not in optional:
            three = fmt.channels == "rgb" and fmt.name not in ("r11f_g11f_b10f", "rgb565")
            minimum[fmt.gl] = {"2d": ["supported"]}
            if not three and fmt.kind is not Kind.SNORM:
                minimum[fmt.gl]["renderbuffer"] = ["supported", "render"]
    return minimum


CATALOGUE = Catalogue(
    format_prefix="GL_",
    references={
        "opengl-3.3": Reference.specified("OpenGL 3.3", opengl_minimum((3, 3))),
        "opengl-4.2": Reference.specified("OpenGL 4.2", opengl_minimum((4, 2))),
    },
    software_remedy="For a GPU, install its OpenGL driver"
    + on_linux(
        ", unset LIBGL_ALWAYS_SOFTWARE, check access to /dev/dri, "
        "and prefer --gpu-window=egl to Xvfb"
    ),
)
