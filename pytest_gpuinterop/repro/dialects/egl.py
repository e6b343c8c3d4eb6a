"""EGL's images and fences in C. Every context of a program is on one display."""

from collections.abc import Callable
from typing import Any

from pytest_gpuinterop.apis.gl import dma_buf_calls
from pytest_gpuinterop.repro.dialects.opengl import name_of
from pytest_gpuinterop.repro.recorded.script import Dialect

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
