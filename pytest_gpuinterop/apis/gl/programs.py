"""Building the shaders in `shaders/`."""

import ctypes
from functools import cache
from importlib.resources import files

from pytest_gpuinterop.apis.gl.calls import constant, gl, query
from pytest_gpuinterop.formats import Format, Kind, Target

_STAGES = {"vert": "GL_VERTEX_SHADER", "frag": "GL_FRAGMENT_SHADER", "comp": "GL_COMPUTE_SHADER"}
_SHAPES: dict[str | None, tuple[str, str]] = {
    # The end of the sampler's or image's type, and which of x, y and z address it.
    "GL_TEXTURE_1D": ("1D", "x"),
    "GL_TEXTURE_1D_ARRAY": ("1DArray", "xz"),
    "GL_TEXTURE_2D": ("2D", "xy"),
    "GL_TEXTURE_2D_ARRAY": ("2DArray", "xyz"),
    "GL_TEXTURE_2D_MULTISAMPLE": ("2DMS", "xy"),
    "GL_TEXTURE_3D": ("3D", "xyz"),
    "GL_TEXTURE_BUFFER": ("Buffer", "x"),
    "GL_TEXTURE_CUBE_MAP": ("Cube", "xyz"),
    "GL_TEXTURE_EXTERNAL_OES": ("ExternalOES", "xy"),
    "GL_TEXTURE_RECTANGLE": ("2DRect", "xy"),
}
_LOG_BYTES = 4096


@cache
def definitions(fmt: Format | None, target: Target | None = None) -> str:
    """The macros that fit a shader to a kind of format and a target."""
    prefix = {Kind.INT: "i", Kind.UINT: "u"}.get(fmt.kind, "") if fmt else "u"
    macros = {
        "VALUE": f"{prefix}vec4",
        "TO_BITS": "uvec4" if prefix else "floatBitsToUint",
        "FROM_BITS": f"{prefix}vec4" if prefix else "uintBitsToFloat",
    }
    if target:
        shape, axes = _SHAPES[target.gl]
        macros["SAMPLER"] = f"{prefix}sampler{shape}"
        macros["IMAGE"] = f"{prefix}image{shape}"
        macros["AXES"] = axes
        macros[f"SHAPE_{shape.upper()}"] = "1"
    lines = [f"#define {name} {value}\n" for name, value in macros.items()]
    if "SHAPE_EXTERNALOES" in macros:
        lines.append("#extension GL_OES_EGL_image_external_essl3 : require\n")
    return "".join(lines)


@cache
def source(name: str) -> str:
    return (files(__package__) / "shaders" / f"{name}.glsl").read_text()


def build(names: tuple[str, ...], header: str, captured: bytes | None = None) -> int:
    """Link the named files, each after `header`. `captured` goes to transform feedback."""
    program: int = gl.glCreateProgram()
    log = ctypes.create_string_buffer(_LOG_BYTES)
    for name in names:
        shader = gl.glCreateShader(constant(_STAGES[name.rpartition(".")[2]]))
        text = ctypes.c_char_p((header + source(name)).encode())
        gl.glShaderSource(shader, 1, ctypes.byref(text), None)
        gl.glCompileShader(shader)
        gl.glAttachShader(program, shader)
        gl.glDeleteShader(shader)
        if not query(gl.glGetShaderiv, shader, gl.GL_COMPILE_STATUS):
            gl.glGetShaderInfoLog(shader, _LOG_BYTES, None, log)
            raise RuntimeError(f"{name} did not compile: {log.value.decode(errors='replace')}")
    if captured:
        varying = ctypes.byref(ctypes.c_char_p(captured))
        gl.glTransformFeedbackVaryings(program, 1, varying, gl.GL_INTERLEAVED_ATTRIBS)
    gl.glLinkProgram(program)
    if not query(gl.glGetProgramiv, program, gl.GL_LINK_STATUS):
        gl.glGetProgramInfoLog(program, _LOG_BYTES, None, log)
        raise RuntimeError(f"{names[-1]} did not link: {log.value.decode(errors='replace')}")
    return program
