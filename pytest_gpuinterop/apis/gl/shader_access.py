"""Typed access by shaders, and the scratch objects that it needs.

Values travel between the host and a shader as raw bits in RGBA32UI textures, so that nothing but
the access under test converts them.
"""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib.resources import files
from typing import Protocol

import numpy as np

from pytest_gpuinterop.apis.gl.calls import constant, delete, generate, gl, internal_format, query
from pytest_gpuinterop.apis.resource import Box, Spec
from pytest_gpuinterop.base.errors import Unsupported
from pytest_gpuinterop.formats import Format, Kind, Target, codecs
from pytest_gpuinterop.formats.codecs import Array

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

_ES_HEADER = "#version 3{}0 es\n{}precision highp float;\nprecision highp int;\n"
_FEEDBACK = ("feedback.vert", "unused.frag")
_GROUP_SIZE = 8
_BUSY_SIZE = 128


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


class Texture(Protocol):
    """What a shader needs to know of the object that it reads or writes."""

    name: int
    target: int
    spec: Spec
    format: Format


class _Program:
    """A linked program. As a context manager, it is the current one."""

    def __init__(self, name: int) -> None:
        self.name = name
        self.location = cache(lambda uniform: gl.glGetUniformLocation(name, uniform.encode()))

    def __enter__(self) -> "_Program":
        gl.glUseProgram(self.name)
        return self

    def __exit__(self, *error: object) -> None:
        gl.glUseProgram(0)

    def place(self, box: Box) -> None:
        gl.glUniform4i(self.location("origin"), box.x, box.y, box.z, box.level)
        gl.glUniform2i(self.location("size"), box.width, box.height)


Programs = dict[tuple[tuple[str, ...], str], _Program]  # By their files and macros.


@contextmanager
def _scratch(
    width: int, height: int, values: Array | None = None, immutable: bool = False
) -> Iterator[int]:
    """A new texture of raw bits, which is bound. Reusing one would wait for draws that read it."""
    flat, name = gl.GL_TEXTURE_2D, generate(gl.glGenTextures)
    try:
        gl.glBindTexture(flat, name)
        gl.glTexParameteri(flat, gl.GL_TEXTURE_MIN_FILTER, gl.GL_NEAREST)
        gl.glTexParameteri(flat, gl.GL_TEXTURE_MAG_FILTER, gl.GL_NEAREST)
        if immutable:
            gl.glTexStorage2D(flat, 1, gl.GL_RGBA32UI, width, height)
        else:
            data = None if values is None else np.ascontiguousarray(values)
            layout = (gl.GL_RGBA_INTEGER, gl.GL_UNSIGNED_INT)
            gl.glTexImage2D(flat, 0, gl.GL_RGBA32UI, width, height, 0, *layout, data)
        yield name
    finally:
        delete(gl.glDeleteTextures, name)


class ShaderAccess:
    """The programs and scratch objects of one context."""

    def __init__(self, version: tuple[int, int], es: bool, built: Programs | None = None) -> None:
        """`built` has the programs of an earlier context of the share group, and gets new ones."""
        self._version, self._es = version, es
        self._programs = {} if built is None else built
        self.framebuffer = generate(gl.glGenFramebuffers)
        self._scratch_framebuffer = generate(gl.glGenFramebuffers)
        self._no_vertices = generate(gl.glGenVertexArrays)

    def close(self) -> None:
        for program in self._programs.values():
            gl.glDeleteProgram(program.name)
        delete(gl.glDeleteFramebuffers, self.framebuffer)
        delete(gl.glDeleteFramebuffers, self._scratch_framebuffer)
        delete(gl.glDeleteVertexArrays, self._no_vertices)

    def draw(self, fmt: Format, box: Box, values: Array) -> None:
        """Draw one layer of values into the bound framebuffer."""
        macros = definitions(fmt) + ("#define DEPTH 1\n" if fmt.is_depth else "")
        with _scratch(box.width, box.height, values):
            self._fill("draw.frag", macros, box)

    def sample(self, view: Texture, box: Box, filtered: bool = False) -> Array:
        size = box.width, box.height * box.depth
        with _scratch(*size) as name, self._drawing_to(name, *size):
            self._draw_samples(view, box, filtered)
            return self._read_scratch(view.format, box)

    def start_sampling(self, view: Texture, box: Box) -> Callable[[], Array]:
        """`sample`, whose result stays in a texture until it is asked for."""
        fmt, later, size = view.format, ExitStack(), (box.width, box.height * box.depth)
        name = later.enter_context(_scratch(*size))
        with self._drawing_to(name, *size):
            self._draw_samples(view, box, False)

        def collect() -> Array:
            with later, self._drawing_to(name, *size):
                return self._read_scratch(fmt, box)

        return collect

    def _draw_samples(self, view: Texture, box: Box, filtered: bool) -> None:
        macros = definitions(view.format, view.spec.target)
        if filtered:
            macros += "#define FILTERED 1\n"
        samples = view.spec.target.samples
        gl.glBindTexture(view.target, view.name)
        try:
            self._fill("sample.frag", macros, box, **({"samples": samples} if samples > 1 else {}))
        finally:
            gl.glBindTexture(view.target, 0)

    def store(self, view: Texture, box: Box, values: Array) -> None:
        with _scratch(box.width, box.height * box.depth, values):
            self._dispatch("store.comp", view, box, gl.GL_WRITE_ONLY)

    def load(self, view: Texture, box: Box) -> Array:
        self._require_images()
        size = (box.width, box.height * box.depth)
        with _scratch(*size, immutable=True) as scratch, self._drawing_to(scratch, *size):
            gl.glBindImageTexture(1, scratch, 0, False, 0, gl.GL_WRITE_ONLY, gl.GL_RGBA32UI)
            self._dispatch("load.comp", view, box, gl.GL_READ_ONLY)
            return self._read_scratch(view.format, box)

    @contextmanager
    def vertices(self, attribute: bool = True) -> Iterator[None]:
        """Bind a new vertex array, with attribute 0 enabled or with none."""
        array = generate(gl.glGenVertexArrays)
        try:
            gl.glBindVertexArray(array)
            if attribute:
                gl.glEnableVertexAttribArray(0)
            yield
        finally:
            delete(gl.glDeleteVertexArrays, array)

    @contextmanager
    def capturing(self, macros: str, area: tuple[int, int, int]) -> Iterator[None]:
        """Send what `feedback.vert` makes of the points that are drawn to a buffer's range."""
        with _scratch(1, 1) as name, self._drawing_to(name, 1, 1), self._program(_FEEDBACK, macros):
            gl.glBindBufferRange(gl.GL_TRANSFORM_FEEDBACK_BUFFER, 0, *area)
            gl.glEnable(gl.GL_RASTERIZER_DISCARD)
            try:
                gl.glBeginTransformFeedback(gl.GL_POINTS)
                try:
                    yield
                finally:
                    gl.glEndTransformFeedback()
            finally:
                gl.glDisable(gl.GL_RASTERIZER_DISCARD)
                gl.glBindBufferBase(gl.GL_TRANSFORM_FEEDBACK_BUFFER, 0, 0)

    def feed_back(self, fmt: Format | None, count: int, area: tuple[int, int, int]) -> None:
        """Capture attribute 0: as values, or as words if `fmt` is None."""
        macros = definitions(fmt) + f"#define CAPTURED {'uvec4' if fmt else 'uint'}\n"
        with self.capturing(macros, area):
            gl.glDrawArrays(gl.GL_POINTS, 0, count)

    def move_vectors(
        self, source: int, destination: int, starts: tuple[int, int], count: int
    ) -> None:
        """Copy between two buffers as storage blocks."""
        self._require_images()
        with self._program(("move.comp",), "") as program:
            gl.glUniform4i(program.location("origin"), *starts, count, 0)
            for point, buffer in enumerate((source, destination)):
                gl.glBindBufferBase(gl.GL_SHADER_STORAGE_BUFFER, point, buffer)
            gl.glDispatchCompute(-(-count // _GROUP_SIZE**2), 1, 1)
            gl.glMemoryBarrier(gl.GL_ALL_BARRIER_BITS)
            for point in (0, 1):
                gl.glBindBufferBase(gl.GL_SHADER_STORAGE_BUFFER, point, 0)

    def keep_busy(self, steps: int) -> None:
        """Queue a draw that takes `steps` turns of a loop in every fragment, and do not wait."""
        size = _BUSY_SIZE, _BUSY_SIZE
        with _scratch(*size) as name, self._drawing_to(name, *size):
            self._fill("busy.frag", "", steps=steps)

    @contextmanager
    def _drawing_to(self, scratch: int, width: int, height: int) -> Iterator[None]:
        point = (gl.GL_FRAMEBUFFER, gl.GL_COLOR_ATTACHMENT0, gl.GL_TEXTURE_2D)
        gl.glBindTexture(gl.GL_TEXTURE_2D, 0)
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self._scratch_framebuffer)
        try:
            gl.glFramebufferTexture2D(*point, scratch, 0)
            gl.glViewport(0, 0, width, height)
            yield
        finally:
            gl.glFramebufferTexture2D(*point, 0, 0)
            gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, 0)

    def _require_images(self) -> None:
        if self._version < ((3, 1) if self._es else (4, 3)):
            needed = "OpenGL ES 3.1" if self._es else "OpenGL 4.3"
            raise Unsupported(f"a compute shader needs {needed}")

    def _dispatch(self, shader: str, view: Texture, box: Box, access: int) -> None:
        self._require_images()
        if view.format != view.spec.format:
            raise Unsupported(f"OpenGL stores {view.format} with other bits than an image declares")
        macros = definitions(view.format, view.spec.target)
        if self._es and view.spec.mutable and view.spec.target.is_image:
            raise Unsupported("OpenGL ES binds only immutable textures as images")
        if access == gl.GL_READ_ONLY or self._es:
            macros += f"#define FORMAT {view.format.name}\n"
        with self._program((shader,), macros) as program:
            program.place(box)
            gl.glBindImageTexture(
                0, view.name, box.level, True, 0, access, internal_format(view.format)
            )
            groups = [-(-length // _GROUP_SIZE) for length in (box.width, box.height)]
            gl.glDispatchCompute(*groups, box.depth)
            gl.glMemoryBarrier(gl.GL_ALL_BARRIER_BITS)
            for unit in (0, 1):
                gl.glBindImageTexture(unit, 0, 0, False, 0, gl.GL_READ_ONLY, gl.GL_R32UI)

    def _fill(self, shader: str, macros: str, box: Box | None = None, **integers: int) -> None:
        """Run a fragment shader over the viewport."""
        with self._program(("fill.vert", shader), macros) as program:
            if box:
                program.place(box)
            for uniform, value in integers.items():
                gl.glUniform1i(program.location(uniform), value)
            gl.glBindVertexArray(self._no_vertices)
            gl.glDrawArrays(gl.GL_TRIANGLES, 0, 3)
            gl.glBindVertexArray(0)

    def _program(self, shaders: tuple[str, ...], macros: str) -> _Program:
        if (shaders, macros) not in self._programs:
            version = 430 if shaders[0].endswith("comp") else 330
            header = f"#version {version} core\n{macros}"
            header = _ES_HEADER.format(self._version[1], macros) if self._es else header
            captured = b"captured" if shaders == _FEEDBACK else None
            name = build(shaders, header, captured)
            self._programs[shaders, macros] = _Program(name)
        return self._programs[shaders, macros]

    def _read_scratch(self, fmt: Format, box: Box) -> Array:
        values = np.zeros((*box.shape, 4), codecs.value_dtype(fmt))
        rows = box.height * box.depth
        gl.glReadPixels(0, 0, box.width, rows, gl.GL_RGBA_INTEGER, gl.GL_UNSIGNED_INT, values)
        return values
