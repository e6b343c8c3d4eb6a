"""The GL state that transfers and draws depend on: reading it, restoring it, disturbing it."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from pytest_gpuinterop.apis.gl.calls import constant, delete, generate, get_string, gl

Snapshot = dict[str, tuple[int, ...]]

_TEXTURE_TARGETS = "1D 1D_ARRAY 2D 2D_ARRAY 2D_MULTISAMPLE 3D BUFFER CUBE_MAP RECTANGLE"
_BUFFER_TARGETS = "ARRAY COPY_READ COPY_WRITE PIXEL_PACK PIXEL_UNPACK TEXTURE"
_PIXEL_STORE = "ALIGNMENT IMAGE_HEIGHT ROW_LENGTH SKIP_IMAGES SKIP_PIXELS SKIP_ROWS SWAP_BYTES"
_SWITCHES = (
    "BLEND COLOR_LOGIC_OP CULL_FACE DEPTH_TEST DITHER FRAMEBUFFER_SRGB POLYGON_OFFSET_FILL "
    "RASTERIZER_DISCARD SAMPLE_ALPHA_TO_COVERAGE SAMPLE_COVERAGE SAMPLE_MASK SCISSOR_TEST "
    "STENCIL_TEST " + " ".join(f"CLIP_DISTANCE{n}" for n in range(8))
)

# The version of OpenGL ES that first has a setting with such a name. It never got most.
_IN_ES_SINCE = {
    "TEXTURE_(BINDING_)?BUFFER": (3, 2),
    "MULTISAMPLE|SAMPLE_MASK": (3, 1),
    "1D|RECTANGLE|SWAP|_PACK_.*IMAGE|LOGIC|SRGB|CLIP|POLYGON_MODE|CLAMP": (4, 0),
}


class _Setting(NamedTuple):
    """One piece of state."""

    apply: Callable[..., None]
    plain: tuple[int, ...] = (0,)  # A value that the side's own methods can work under.


def _switch(name: int, on: int) -> None:
    (gl.glEnable if on else gl.glDisable)(name)


def _polygon_mode(mode: int) -> None:
    gl.glPolygonMode(gl.GL_FRONT_AND_BACK, mode)


def _es_version() -> tuple[int, ...]:
    """The current context's, or nothing if that is desktop OpenGL."""
    found = re.match(r"OpenGL ES (\d+)\.(\d+)", get_string(gl.GL_VERSION))
    return tuple(map(int, found.groups())) if found else ()


@cache
def _settings(es_version: tuple[int, ...] = ()) -> dict[str, _Setting]:
    lacked = [names for names, since in _IN_ES_SINCE.items() if () < es_version < since]
    every = _all_settings().items()
    return {name: it for name, it in every if not any(re.search(each, name) for each in lacked)}


def _all_settings() -> dict[str, _Setting]:
    """By the name that queries each. The active texture unit comes before what is bound to it."""
    table = {"GL_ACTIVE_TEXTURE": _Setting(gl.glActiveTexture, (gl.GL_TEXTURE0,))}
    for name in _TEXTURE_TARGETS.split():
        bind = partial(gl.glBindTexture, constant(f"GL_TEXTURE_{name}"))
        table[f"GL_TEXTURE_BINDING_{name}"] = _Setting(bind)
    for name in _BUFFER_TARGETS.split():
        bind = partial(gl.glBindBuffer, constant(f"GL_{name}_BUFFER"))
        table[f"GL_{name}_BUFFER_BINDING"] = _Setting(bind)
    for name in ("GL_DRAW_FRAMEBUFFER", "GL_READ_FRAMEBUFFER"):
        table[f"{name}_BINDING"] = _Setting(partial(gl.glBindFramebuffer, constant(name)))
    for name in (f"GL_{way}_{part}" for way in ("PACK", "UNPACK") for part in _PIXEL_STORE.split()):
        plain = 4 if name.endswith("ALIGNMENT") else 0
        table[name] = _Setting(partial(gl.glPixelStorei, constant(name)), (plain,))
    for name in _SWITCHES.split():
        table[f"GL_{name}"] = _Setting(partial(_switch, constant(f"GL_{name}")))
    return table | {
        "GL_RENDERBUFFER_BINDING": _Setting(partial(gl.glBindRenderbuffer, gl.GL_RENDERBUFFER)),
        "GL_VERTEX_ARRAY_BINDING": _Setting(gl.glBindVertexArray),
        "GL_SAMPLER_BINDING": _Setting(partial(gl.glBindSampler, 0)),
        "GL_CURRENT_PROGRAM": _Setting(gl.glUseProgram),
        "GL_VIEWPORT": _Setting(gl.glViewport, (0, 0, 1, 1)),
        "GL_SCISSOR_BOX": _Setting(gl.glScissor, (0, 0, 1, 1)),
        "GL_COLOR_WRITEMASK": _Setting(gl.glColorMask, (1, 1, 1, 1)),
        "GL_DEPTH_WRITEMASK": _Setting(gl.glDepthMask, (1,)),
        "GL_DEPTH_FUNC": _Setting(gl.glDepthFunc, (gl.GL_LESS,)),
        "GL_POLYGON_MODE": _Setting(_polygon_mode, (gl.GL_FILL,)),
        "GL_CLAMP_READ_COLOR": _Setting(
            partial(gl.glClampColor, gl.GL_CLAMP_READ_COLOR), (gl.GL_FIXED_ONLY,)
        ),
    }


def _read(name: str, count: int = 1) -> tuple[int, ...]:
    values = np.zeros(4, np.int32)
    gl.glGetIntegerv(constant(name), values)
    return tuple(values[:count].tolist())


def snapshot() -> Snapshot:
    return {name: _read(name, len(it.plain)) for name, it in _settings(_es_version()).items()}


def _change_to(wanted: Snapshot) -> None:
    """Set only what differs, since setting a value also overwrites its indexed forms."""
    for name, values in wanted.items():
        if _read(name, len(values)) != values:
            _settings()[name].apply(*values)


def _steers_transfers(name: str) -> bool:
    return name.endswith(("SRGB", "READ_COLOR")) or "BINDING" in name or "PACK_" in name


@contextmanager
def neutral(drawing: bool = True) -> Iterator[None]:
    """Put somebody else's state aside while this side works, and then put it back."""
    unit = _read("GL_ACTIVE_TEXTURE")
    gl.glActiveTexture(gl.GL_TEXTURE0)
    es_version = _es_version()
    plain = {
        name: setting.plain
        for name, setting in _settings(es_version).items()
        if drawing or _steers_transfers(name)
    }
    saved = {name: _read(name, len(values)) for name, values in plain.items()}
    depth_range = np.zeros(2, np.float32 if es_version else np.float64)
    (gl.glGetFloatv if es_version else gl.glGetDoublev)(gl.GL_DEPTH_RANGE, depth_range)
    set_depth_range = gl.glDepthRangef if es_version else gl.glDepthRange
    _change_to(plain)
    if drawing:
        set_depth_range(0, 1)
    try:
        yield
    finally:
        if drawing:
            set_depth_range(*depth_range)
        _change_to(saved)
        gl.glActiveTexture(*unit)


@contextmanager
def neutral_fixed_function() -> Iterator[None]:
    """Around `neutral`, the same for what only the compatibility profile has."""
    gl.glPushAttrib(gl.GL_PIXEL_MODE_BIT | gl.GL_COLOR_BUFFER_BIT | gl.GL_POLYGON_BIT)
    try:
        for channel in ("RED", "GREEN", "BLUE", "ALPHA", "DEPTH"):
            gl.glPixelTransferi(constant(f"GL_{channel}_SCALE"), 1)
            gl.glPixelTransferi(constant(f"GL_{channel}_BIAS"), 0)
        for name in ("MAP_COLOR", "MAP_STENCIL", "INDEX_SHIFT", "INDEX_OFFSET"):
            gl.glPixelTransferi(constant(f"GL_{name}"), 0)
        gl.glDisable(gl.GL_ALPHA_TEST)
        gl.glDisable(gl.GL_POLYGON_STIPPLE)
        yield
    finally:
        gl.glPopAttrib()


@contextmanager
def unusual() -> Iterator[None]:
    """State as a real application may leave it: something bound everywhere, and odd settings."""
    with ExitStack() as cleanup:
        cleanup.enter_context(neutral())

        def new(kind: str) -> tuple[int]:
            name = generate(getattr(gl, f"glGen{kind}"))
            cleanup.callback(delete, getattr(gl, f"glDelete{kind}"), name)
            return (name,)

        wanted = snapshot()
        for name in wanted:
            if name.startswith("GL_TEXTURE_BINDING"):
                wanted[name] = new("Textures")
            elif name.endswith("_BUFFER_BINDING"):
                wanted[name] = new("Buffers")
            elif name.endswith("FRAMEBUFFER_BINDING"):
                wanted[name] = new("Framebuffers")
            elif "PACK_" in name:
                wanted[name] = (8,) if name.endswith("ALIGNMENT") else (1,)
        odd = {
            "GL_ACTIVE_TEXTURE": (gl.GL_TEXTURE0 + 3,),
            "GL_RENDERBUFFER_BINDING": new("Renderbuffers"),
            "GL_VERTEX_ARRAY_BINDING": new("VertexArrays"),
            "GL_SCISSOR_TEST": (1,),
            "GL_FRAMEBUFFER_SRGB": (1,),
            "GL_COLOR_WRITEMASK": (1, 0, 0, 1),
        }
        _change_to({name: odd.get(name, values) for name, values in wanted.items()})
        yield
