"""What the templates need to know of a case's GL side."""

from collections.abc import Sequence
from typing import Any

from pytest_gpuinterop.apis.gl import is_always_renderable, programs
from pytest_gpuinterop.apis.gl.calls import constant
from pytest_gpuinterop.apis.gl.optional import excuses
from pytest_gpuinterop.apis.gl.pixel_types import PACKED_TYPES, pixel_type
from pytest_gpuinterop.formats import Format, Target
from pytest_gpuinterop.routes import BUILTIN_ROUTES
from pytest_gpuinterop.routes.gl.route import Route
from pytest_gpuinterop.suite.case import Case

_LENGTHS = {"x": "width", "y": "height", "z": "depth"}
_CHANNELS = "RED GREEN BLUE ALPHA DEPTH STENCIL LUMINANCE INTENSITY"
_PIXEL_WORDS = (
    "RED RG RGB RGBA ALPHA LUMINANCE_ALPHA DEPTH_COMPONENT DEPTH_STENCIL RED_INTEGER RG_INTEGER "
    "RGB_INTEGER RGBA_INTEGER ALPHA_INTEGER LUMINANCE_ALPHA_INTEGER_EXT BYTE UNSIGNED_BYTE SHORT "
    "UNSIGNED_SHORT INT UNSIGNED_INT HALF_FLOAT FLOAT"
)


def pixel_type_names(fmt: Format) -> list[str]:
    """The names of the two numbers that the suite passes in a pixel transfer."""
    packed = PACKED_TYPES.values()
    names = {constant(f"GL_{word}"): f"GL_{word}" for word in (*_PIXEL_WORDS.split(), *packed)}
    return [names[number] for number in pixel_type(fmt)]


def _program(method: str, fmt: Format, target: Target) -> tuple[Sequence[str], str]:
    """The shader files of a method, and the macros that come before each."""
    feedback = ("feedback.vert", "unused.frag")
    if method == "read_vertex":
        return feedback, programs.definitions(fmt) + "#define CAPTURED uvec4\n"
    if method == "write_draw" and target.is_buffer:
        return feedback, programs.definitions(None) + "#define CAPTURED uint\n"
    if method == "write_draw":
        depth = "#define DEPTH 1\n" if fmt.is_depth else ""
        return ("fill.vert", "draw.frag"), programs.definitions(fmt) + depth
    if method == "read_sample":
        return ("fill.vert", "sample.frag"), programs.definitions(fmt, target)
    if method == "write_image":
        return ("store.comp",), programs.definitions(fmt, target)
    if method == "read_image":
        return ("load.comp",), programs.definitions(fmt, target) + f"#define FORMAT {fmt.name}\n"
    return (), ""


def _may_be_padded(case: Case) -> bool:
    return case.spec.format.is_plain_rgb and not case.spec.target.is_buffer


def facts(case: Case, methods: Sequence[str]) -> dict[str, Any]:
    fmt, target = case.spec.format, case.spec.target
    route = next(route for route in BUILTIN_ROUTES if route.name == case.route)
    assert issubclass(route, Route)
    shaders: dict[str, str] = {}
    headers = {}
    for method in methods:
        names, macros = _program(method, fmt, target)
        shaders |= {name: programs.source(name) for name in names}
        if names:
            headers[method] = f"#version {430 if 'comp' in names[0] else 330} core\n{macros}"
    axes = ["xyz"[axis] for axis in target.axes]
    owner = "RENDERBUFFER" if target.is_renderbuffer else "TEXTURE"
    channel_names = {name[0].lower(): name for name in _CHANNELS.split()}
    return {
        "shaders": shaders,
        "headers": headers,
        "gl_uses": lambda *names: any(name in methods for name in names),
        "gl_allocates": route.owner != "peer",
        "gl_may_decline": any(excuses(case.spec))
        if route.owner != "peer"
        else _may_be_padded(case),
        "renderable": is_always_renderable(fmt),
        "compatibility": route.gl_profile == "compatibility",
        "cube": target.is_cube,
        "layered": "z" in axes,
        "dimensions": len(axes),
        "origin": ", ".join(f"box.{axis}" for axis in axes),
        "extent": ", ".join(f"box.{_LENGTHS[axis]}" for axis in axes),
        "full_extent": ", ".join(_LENGTHS[axis].upper() for axis in axes),
        "size_queries": [f"GL_{owner}_{channel_names[each]}_SIZE" for each in fmt.channels],
    }
