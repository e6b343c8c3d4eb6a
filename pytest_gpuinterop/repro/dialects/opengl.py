"""OpenGL and EGL's images in C. A helper opens each context, so one program suits EGL and GLX."""

import ctypes
import re
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from pytest_gpuinterop.apis.gl import dma_buf_calls
from pytest_gpuinterop.apis.gl.calls import constant, declarations
from pytest_gpuinterop.apis.gl.context import ES, Context
from pytest_gpuinterop.apis.gl.state import Snapshot
from pytest_gpuinterop.repro.script import Answer, Dialect, Script, string

# What kind of object a parameter names, by PyOpenGL's name for it, less any plural.
_KINDS = {
    **{name: name for name in ("texture", "buffer", "framebuffer", "renderbuffer", "sampler")},
    **{name: name for name in ("program", "shader", "semaphore", "array", "memory")},
    "origtexture": "texture",
    "memoryObject": "memory",
}
_ASKS_NOTHING_NEEDED = re.compile(r"glIs|glGet(String|Unsigned|Sync|\w+InfoLog)")
_FILLS_MEMORY = (
    "glGetTexImage",
    "glGetTextureSubImage",
    "glGetBufferSubData",
    "glReadPixels",
    "glGetCompressedTexImage",
)
_ENUMERATED = re.compile(r"(src|dst)?[tT]ex\w*target|(src|dst)?[tT]arget|internalformat")
_LEAST_ENUM = 0x200

_EGL_NAMES = {
    0x30B1: "EGL_GL_TEXTURE_2D_KHR",
    0x30B2: "EGL_GL_TEXTURE_3D_KHR",
    0x30B3: "EGL_GL_TEXTURE_CUBE_MAP_POSITIVE_X_KHR",
    0x30B9: "EGL_GL_RENDERBUFFER_KHR",
    0x30BC: "EGL_GL_TEXTURE_LEVEL_KHR",
    0x30BD: "EGL_GL_TEXTURE_ZOFFSET_KHR",
    0x30D2: "EGL_IMAGE_PRESERVED_KHR",
    0x30F9: "EGL_SYNC_FENCE_KHR",
    0x3144: "EGL_SYNC_NATIVE_FENCE_ANDROID",
    0x3270: "EGL_LINUX_DMA_BUF_EXT",
}
# By a source of an image or a kind of fence. The other sources have controls.
_EXTENSIONS = {
    0x30B1: "EGL_KHR_gl_texture_2D_image",
    0x30F9: "EGL_KHR_wait_sync",
    0x3144: "EGL_ANDROID_native_fence_sync",
    0x3270: "EGL_EXT_image_dma_buf_import",
}
_PLANE_PARTS = ("FD", "OFFSET", "PITCH", "MODIFIER_LO", "MODIFIER_HI")
_EGL_ATTRIBUTES = {
    **_EGL_NAMES,
    dma_buf_calls.WIDTH: "EGL_WIDTH",
    dma_buf_calls.HEIGHT: "EGL_HEIGHT",
    dma_buf_calls.FOURCC: "EGL_LINUX_DRM_FOURCC_EXT",
    dma_buf_calls.MATRIX: "EGL_YUV_COLOR_SPACE_HINT_EXT",
    dma_buf_calls.RANGE: "EGL_SAMPLE_RANGE_HINT_EXT",
    0x3145: "EGL_SYNC_NATIVE_FENCE_FD_ANDROID",
    **{
        number: f"EGL_DMA_BUF_PLANE{plane}_{part}_EXT"
        for plane, numbers in enumerate(dma_buf_calls.PLANES)
        for part, number in zip(_PLANE_PARTS, numbers, strict=True)
    },
}


@cache
def _constant_names() -> dict[int, str]:
    found = (item for item in reversed(declarations().items()) if item[0].startswith("GL_"))
    return {int(value): name for name, value in found if isinstance(value, int)}


def enumerated(value: int) -> str:
    """A constant that has been through arithmetic has lost its name."""
    known = _constant_names().get(value) if value >= _LEAST_ENUM else None
    return getattr(value, "name", None) or known or str(int(value))


def name_of(script: Script, kind: str, name: int) -> str:
    """The variable with this GL name: the current context's, or else that of any."""
    context = script.bound("context")
    return script.bound((kind, name, context)) or script.bound((kind, name)) or str(name)


def _kind(parameter: str, given: dict[str, Any]) -> str | None:
    if parameter in ("srcName", "dstName"):
        is_renderbuffer = given[parameter.replace("Name", "Target")] == constant("GL_RENDERBUFFER")
        return "renderbuffer" if is_renderbuffer else "texture"
    return _KINDS.get(parameter.removesuffix("s"))


class OpenGLDialect(Dialect):
    """OpenGL in C, said from PyOpenGL's declarations."""

    _program = ""

    def call(
        self, name: str, make: Callable[[], Any], function: Any, given: Any, named: Any
    ) -> Any:
        if _ASKS_NOTHING_NEEDED.match(name):
            return make()
        script = self.script
        parameters = dict(zip(declarations()[name].argNames, given, strict=True))
        if name.endswith(("EXT", "OES")):
            self._need(declarations()[name].extension)
        if name == "glGetUniformLocation":
            program, location = name_of(script, "program", given[0]), make()
            text = f"{name}({program}, {string(given[1].decode())})"
            script.bind(("location", program, location), text)
            return location
        if re.match("gl(Gen|Create).*s(EXT)?$", name):
            return self._generate(name, make, parameters)
        if name.startswith("glGet") and name not in _FILLS_MEMORY:
            return self._ask(name, make, parameters)
        text = f"{name}({self._arguments(name, parameters)})"
        if "KeyedMutex" in name:  # It fails with no GL error.
            return script.make(f"WGL({text});", make)
        if name.startswith("glImportSemaphore"):  # It is needed only if the semaphore is.
            return script.make(f"GL({text});", make, name_of(script, "semaphore", given[0]))
        if name == "glUseProgram":
            self._program = name_of(script, "program", given[0])
        if name.startswith("glDelete") and isinstance(getattr(given[-1], "_obj", 0), ctypes.c_uint):
            script.unbind((_kind([*parameters][-1], {}), given[-1]._obj.value, self._context))
        return self._with_result(name, make, text, given)

    def need_extension(self, extension: str) -> None:
        self.need(f'need_gl("{extension}");')

    def _need(self, extension: str) -> None:
        """Without it, the next call would fail, and that would read as a fault."""
        if not self.script.bound(extension):
            self.script.bind(extension, extension)
            declared = declarations().items()
            calls = (name for name, it in declared if getattr(it, "extension", "") == extension)
            text = f'need_gl("GL_{extension.partition("_")[2]}");'
            self.script.add(text, *calls, optional=True)

    @property
    def _context(self) -> str | None:
        return self.script.bound("context")

    def _name(self, kind: str, name: int, variable: str) -> None:
        self.script.bind((kind, name), variable)
        self.script.bind((kind, name, self._context), variable)

    def _with_result(self, name: str, make: Callable[[], Any], text: str, given: Any) -> Any:
        script = self.script
        if name == "glCheckFramebufferStatus":
            complete = (status := make()) == constant("GL_FRAMEBUFFER_COMPLETE")
            check = "assume_answer" if complete else "expect_answer"
            script.check(f"{check}({text}, GL_FRAMEBUFFER_COMPLETE);", complete, excusable=True)
            return status
        made = {
            "glCreateProgram": ("program", "GLuint"),
            "glCreateShader": ("shader", "GLuint"),
            "glFenceSync": ("sync", "GLsync"),
            "glMapBufferRange": ("mapped", "bytes *"),
        }.get(name)
        if not made:
            return script.make(f"GL({text});", make)
        variable = script.variable(*made)
        result = script.make(f"GL({variable} = {text});", make, variable)
        if made[1] == "GLuint":
            self._name(made[0], result, variable)
        elif name == "glFenceSync":
            script.bind(result, variable)
        else:
            script.bind_memory(result, given[2], variable)
        return result

    def _generate(self, name: str, make: Callable[[], Any], parameters: dict[str, Any]) -> None:
        *_, (parameter, output) = parameters.items()
        kind = str(_kind(parameter, parameters))
        variable = self.script.variable(kind, "GLuint")
        self.script.add(f"GL({name}(1, &{variable}));", variable, optional=True)
        make()
        self._name(kind, output._obj.value, variable)

    def _ask(self, name: str, make: Callable[[], Any], parameters: dict[str, Any]) -> None:
        _, output = parameters.popitem()
        if isinstance(output, np.ndarray):  # No check needs a list, but for that of the state.
            make()
            return
        variable = self.script.variable("answer", "GLint")
        text = f"GL({name}({self._arguments(name, parameters)}, &{variable}));"
        self.script.add(text, variable, optional=True)
        make()
        self.script.answers.append(Answer(variable, output._obj.value))

    def _arguments(self, function: str, parameters: dict[str, Any]) -> str:
        types = declarations()[function].argtypes
        return ", ".join(
            self._argument(function, parameter, parameters, ctype)
            for parameter, ctype in zip(parameters, types, strict=False)
        )

    def _argument(self, function: str, parameter: str, given: dict[str, Any], ctype: Any) -> str:
        script, kind = self.script, _kind(parameter, given)
        value = getattr(given[parameter], "_obj", given[parameter])
        if value is None:
            return "NULL"
        if isinstance(value, float):
            return str(value)
        if isinstance(value, ctypes.c_char_p):
            return f"&(const char *){{\n{string((value.value or b'').decode())} }}"
        if isinstance(value, ctypes.c_uint | ctypes.c_int):
            return (
                f"&{name_of(script, kind, value.value)}" if kind else f"&(GLint){{ {value.value} }}"
            )
        if isinstance(value, np.ndarray):
            if parameter in ("pixels", "data", "value") or function in _FILLS_MEMORY:
                cast = "(void *)" if parameter == "value" else ""
                return cast + script.host(value, write=function not in _FILLS_MEMORY)
            items = (name_of(script, kind, it) if kind else enumerated(it) for it in value.tolist())
            return f"(GLuint[]){{ {', '.join(items)} }}" if value.size else "NULL"
        if parameter in ("sync", "image"):
            return self.handle(value)
        if parameter in ("fd", "handle"):
            literal = str(value) if parameter == "fd" else f"(HANDLE){value}"
            return script.bound(("descriptor", value)) or literal
        if getattr(ctype, "_type_", "P") in ("P", "z") or not hasattr(ctype, "value"):
            return f"(void *){value}"  # An offset into a bound buffer.
        if kind and not hasattr(value, "name"):
            return name_of(script, kind, value)
        symbols: dict[str, Any] = {"location": ("location", self._program, value)}
        if function.startswith("glImportMemory"):
            symbols["size"] = ("allocation", value)
        if parameter in symbols and (symbol := script.bound(symbols[parameter])):
            return symbol
        is_constant = hasattr(value, "name") or _ENUMERATED.fullmatch(parameter)
        return enumerated(value) if is_constant else str(int(value))

    def open_context(
        self, run: Callable[[], None], context: Context, *_: Any, **named: Any
    ) -> None:
        with self.script.pause():
            run()
            handle = context.handles().context
        profile = "ES" if context.profile == ES else context.profile.upper()
        variable = self.script.variable("context", "void *")
        share = self._context if named.get("share") else "NULL"
        self.script.add(f"{variable} = open_context({profile}, {share});")
        for key in (handle, context, "context"):
            self.script.bind(key, variable)

    def _helper(self, text: str, run: Callable[[], None]) -> None:
        self.script.add(f"CALL({text});")
        with self.script.pause():
            run()

    def make_current(self, run: Callable[[], None], context: Context) -> None:
        self.script.bind("context", self.handle(context))
        self._helper(f"make_current({self._context})", run)

    def leave_thread(self, run: Callable[[], None], context: Context) -> None:
        self._helper("make_current(NULL)", run)

    def close_context(self, run: Callable[[], None], context: Context) -> None:
        self._helper(f"close_context({self.handle(context)})", run)

    def state_read(self, state: Snapshot, earlier: list[Snapshot]) -> None:
        if earlier:
            self.script.check("expect_same_state();", state == earlier[0])
        else:
            self.script.add(f"REMEMBER_STATE({', '.join(state)});")


class EGLDialect(Dialect):
    """EGL in C. Its few calls are said by hand, and no program needs its queries."""

    def call(
        self, name: str, make: Callable[[], Any], function: Any, given: Any, named: Any
    ) -> Any:
        script = self.script
        match name, given[1:]:
            case "eglCreateImageKHR", (context, target, source, settings):
                self._need_for(target)
                kind = "renderbuffer" if "RENDERBUFFER" in _EGL_NAMES.get(target, "") else "texture"
                buffer = f"(EGLClientBuffer)(uintptr_t){name_of(script, kind, source or 0)}"
                words = f"{self.handle(context)}, {_EGL_NAMES.get(target, target)}, {buffer}"
                variable = script.variable("egl_image", "EGLImageKHR")
                return self._create(
                    variable, f"{name}(egl_display, {words}, {self._list(settings)})", make
                )
            case "eglCreateSyncKHR", (kind, settings):
                self._need_for(kind)
                variable = script.variable("egl_sync", "EGLSyncKHR")
                return self._create(
                    variable,
                    f"{name}(egl_display, {_EGL_NAMES[kind]}, {self._list(settings)})",
                    make,
                )
            case "eglDestroyImageKHR" | "eglDestroySyncKHR" | "eglWaitSyncKHR", (thing, *rest):
                words = ", ".join([self.handle(thing), *map(str, rest)])
                return script.make(f"EGL({name}(egl_display, {words}));", make)
            case "eglClientWaitSyncKHR", (fence, *_):
                words = f"{self.handle(fence)}, EGL_SYNC_FLUSH_COMMANDS_BIT_KHR, EGL_FOREVER_KHR"
                return script.make(f"EGL({name}(egl_display, {words}));", make)
            case "eglDupNativeFenceFDANDROID", (fence,):
                variable = script.variable("fd", "int")
                text = f"EGL(({variable} = {name}(egl_display, {self.handle(fence)})) >= 0);"
                script.bind(("descriptor", made := script.make(text, make, variable)), variable)
                return made
            case "eglExportDMABUFImageQueryMESA", (image, code, _, modifiers):
                kinds = {"fourcc": "int", "planes": "int", "modifiers": "EGLuint64KHR"}
                done, names = self._export(name, make, image, kinds)
                script.add(f"assume_answer({names[0]}[0], {code[0]:#x});")
                script.add(f"assume_answer({names[2]}[0], {modifiers[0]:#x});")
                return done
            case "eglExportDMABUFImageMESA", (image, descriptors, pitches, offsets):
                done, names = self._export(
                    name, make, image, dict.fromkeys(("fds", "pitches", "offsets"), "int")
                )
                for plane in (n for n, descriptor in enumerate(descriptors) if descriptor != -1):
                    script.bind(("descriptor", descriptors[plane]), f"{names[0]}[{plane}]")
                    script.add(f"assume_answer({names[1]}[{plane}], {pitches[plane]});")
                    script.add(f"assume_answer({names[2]}[{plane}], {offsets[plane]});")
                return done
        return make()

    def _need_for(self, constant: int) -> None:
        if constant in _EXTENSIONS:
            self.need(f'need_egl("{_EXTENSIONS[constant]}");')

    def _create(self, variable: str, text: str, make: Callable[[], Any]) -> Any:
        made = self.script.make(f"EGL({variable} = {text});", make, variable)
        self.script.bind(made, variable)
        return made

    def _export(
        self, name: str, make: Callable[[], Any], image: int, kinds: dict[str, str]
    ) -> tuple[Any, list[str]]:
        """The importer is given the answers as numbers, so the caller has them checked."""
        names = [self.script.variable(stem, kind, "[4]") for stem, kind in kinds.items()]
        text = f"EGL({name}(egl_display, {self.handle(image)}, {', '.join(names)}));"
        return self.script.make(text, make), names

    def _list(self, settings: Any) -> str:
        if not settings:
            return "NULL"
        words = []
        for key, value in zip(settings[::2], settings[1::2], strict=False):
            name = _EGL_ATTRIBUTES.get(key, hex(key))
            said = (
                self.descriptor(value)
                if "_FD_" in name
                else hex(value)
                if "FOURCC" in name or "HINT" in name
                else value
            )
            words.append(f"{name}, {said}")
        return f"(EGLint[]){{ {', '.join([*words, 'EGL_NONE'])} }}"
