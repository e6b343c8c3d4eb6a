"""OpenGL as an importer of memory and semaphores, through GL_EXT_external_objects."""

import ctypes
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from pytest_gpuinterop.apis.external import (
    BINARY,
    EXPORTER_KEY,
    IMPORTER_KEY,
    MUTEX_MILLISECONDS,
    RENDER,
    SAMPLE,
    STORE,
    DeviceIdentity,
    ExternalMemory,
    Importer,
    layout_name,
)
from pytest_gpuinterop.apis.gl.calls import (
    constant,
    delete,
    generate,
    gl,
    internal_format,
    query,
    target_constant,
)
from pytest_gpuinterop.apis.gl.egl_calls import attributes, egl, extensions
from pytest_gpuinterop.apis.gl.guest import renderbuffer_on_image
from pytest_gpuinterop.apis.gl.side import GLSide
from pytest_gpuinterop.apis.gl.view import GLView
from pytest_gpuinterop.apis.handles import D3D11_LEGACY, D3D11_NT, OPAQUE, SUFFIX, importing
from pytest_gpuinterop.apis.resource import OTHER_CALL, Spec
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.apis.windows import IS_WINDOWS
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import (
    DriverError,
    Mismatch,
    Refused,
    Unavailable,
    Unsupported,
    is_sticky,
    may_decline,
)
from pytest_gpuinterop.formats import ALL_FORMATS, FORMATS, TARGETS, Format, codecs

_EGL_GL_TEXTURE_2D = 0x30B1

PLAINEST = Spec.default(FORMATS["rgba8"], TARGETS["2d"])
_HANDLE_TYPES = {OPAQUE: OPAQUE, D3D11_NT: "D3D11_IMAGE", D3D11_LEGACY: "D3D11_IMAGE_KMT"}
# What each of GL's methods needs the memory to have been made for.
_RENDERING = (
    "draw clear readpixels blit blend depth-test resolve mipmap pixel-buffer kept-framebuffer"
)
USES = dict.fromkeys(_RENDERING.split(), RENDER) | {
    "sample": SAMPLE,
    "linear": SAMPLE,
    "image": STORE,
}
EXTENSIONS = ("GL_EXT_memory_object", f"GL_EXT_memory_object_{SUFFIX}")
_Export = Callable[[Spec, ExitStack], ExternalMemory]


def renderbuffer_on(side: GLSide, spec: Spec, texture: View, cleanup: ExitStack) -> GLView:
    """For the fixtures: a second name, through an EGLImage, for an imported texture's storage.

    GL_EXT_memory_object makes textures and buffers only, and no specification requires this.
    """
    binding, display, context = side.context.handles()
    has_images = binding == "egl" and "EGL_KHR_gl_texture_2D_image" in extensions(display)
    if not (has_images and side.has("GL_OES_EGL_image")):
        raise Unsupported("only an EGLImage can put a renderbuffer on imported memory")
    with may_decline("an EGLImage of imported memory"):
        source = (_EGL_GL_TEXTURE_2D, texture.native, attributes({}))
        image = egl("eglCreateImageKHR", display, context, *source)
    cleanup.callback(egl, "eglDestroyImageKHR", display, image)
    renderbuffer = cleanup.enter_context(renderbuffer_on_image(side, spec, image))
    assert isinstance(texture, GLView)
    renderbuffer.storage_name = texture.name
    return renderbuffer


def import_handle(what: str, *arguments: int, handle: int, handle_type: str = OPAQUE) -> None:
    """Of some "Memory" or a "Semaphore". It takes the handle over, even if that fails."""
    with importing(handle, handle_type):
        function = getattr(gl, f"glImport{what}{'Win32Handle' if IS_WINDOWS else 'Fd'}EXT")
        function(*arguments, constant(f"GL_HANDLE_TYPE_{_HANDLE_TYPES[handle_type]}_EXT"), handle)


def set_dedicated(memory: int, dedicated: bool) -> None:
    value = ctypes.byref(ctypes.c_int(dedicated))
    gl.glMemoryObjectParameterivEXT(memory, gl.GL_DEDICATED_MEMORY_OBJECT_EXT, value)


def import_memory(memory: int, source: ExternalMemory) -> None:
    set_dedicated(memory, source.dedicated)
    handle = source.new_handle()
    import_handle("Memory", memory, source.size, handle=handle, handle_type=source.handle_type)


def _tiling(spec: Spec) -> str:
    return "GL_LINEAR_TILING_EXT" if spec.linear else "GL_OPTIMAL_TILING_EXT"


def claimed_tilings(spec: Spec) -> list[int]:
    asked = (target_constant(spec.target), internal_format(spec.format))
    count = query(gl.glGetInternalformativ, *asked, gl.GL_NUM_TILING_TYPES_EXT, 1)
    tilings = np.zeros(max(count, 1), np.int32)
    gl.glGetInternalformativ(*asked, gl.GL_TILING_TYPES_EXT, count, tilings)
    return [int(tiling) for tiling in tilings[:count]]


def check_tiling_is_claimed(spec: Spec) -> None:
    """A broken query fails one scenario. Other cases then try the tiling that GL starts with."""
    try:
        claimed = claimed_tilings(spec)
        broken = not (claimed or claimed_tilings(PLAINEST))
    except DriverError as error:
        if error.sticky:
            raise
        broken = True
    if constant(_tiling(spec)) not in ([gl.GL_OPTIMAL_TILING_EXT] if broken else claimed):
        raise Unsupported(f"OpenGL does not claim {_tiling(spec)} for {spec.format} {spec.target}")


def attach_memory(spec: Spec, memory: int, offset: int, name: int = 0) -> None:
    """Give the bound texture or buffer its storage: through its target, or else by its `name`."""
    target, fmt, samples = target_constant(spec.target), spec.format, spec.target.samples
    if not spec.target.is_image:
        allocate = gl.glNamedBufferStorageMemEXT if name else gl.glBufferStorageMemEXT
        allocate(name or target, spec.size[0] * codecs.texel_bytes(fmt), memory, offset)
        return
    gl.glTexParameteri(target, gl.GL_TEXTURE_TILING_EXT, constant(_tiling(spec)))
    extent = [spec.size[axis] for axis in spec.target.axes]
    stem = f"gl{'Texture' if name else 'Tex'}StorageMem{len(extent)}D"
    if samples > 1:
        shape = (samples, internal_format(fmt), *extent, True)
        getattr(gl, f"{stem}MultisampleEXT")(name or target, *shape, memory, offset)
    else:
        shape = (spec.levels, internal_format(fmt), *extent)
        getattr(gl, f"{stem}EXT")(name or target, *shape, memory, offset)


def check_width(spec: Spec, target: int) -> None:
    """Catch an import that failed without an error, and so left the bound object empty."""
    expected = spec.size[0]
    if spec.target.is_image:
        face = gl.GL_TEXTURE_CUBE_MAP_POSITIVE_X if target == gl.GL_TEXTURE_CUBE_MAP else target
        width = query(gl.glGetTexLevelParameteriv, face, 0, gl.GL_TEXTURE_WIDTH)
    else:
        width = query(gl.glGetBufferParameteriv, target, gl.GL_BUFFER_SIZE)
        expected *= codecs.texel_bytes(spec.format)
    recording.note("answers", expected)
    if width == 0:
        raise Refused("OpenGL made no storage from the imported memory, and gave no error")
    if width != expected:
        raise Mismatch(
            Cause.WRONG_DESCRIPTOR, f"OpenGL reports a length of {width} for one of {expected}"
        )


def rule_out(view: GLView, memory: ExternalMemory) -> None:
    unfit = memory.unfit_for
    view.ruled_out = {method: unfit[use] for method, use in USES.items() if use in unfit}


class GLImporter(Importer[GLView, int]):
    """GL's half of a route over external memory. A semaphore is its GL name."""

    side: GLSide

    def __init__(self, side: GLSide) -> None:
        for extension in EXTENSIONS:
            if not side.has(extension):
                raise Unavailable(
                    f"{side.api.title} on {side.driver.device} lacks {extension}",
                    "Use a driver that has it, and check that MESA_EXTENSION_OVERRIDE is unset",
                )
        self.side = side
        needed = {"GL_EXT_semaphore", f"GL_EXT_semaphore_{SUFFIX}"}
        self.semaphores = [BINARY] if side.extensions >= needed else []
        self.has_keyed_mutexes = side.has("GL_EXT_win32_keyed_mutex")
        self._pads: dict[Format, bool] = {}

    def identity(self) -> DeviceIdentity:
        name = self.side.driver.device
        try:
            ask = gl.glGetUnsignedBytei_vEXT
            uuids = [_uuid(ask, gl.GL_DEVICE_UUID_EXT, n) for n in range(_device_count())]
            driver_uuid = _uuid(gl.glGetUnsignedBytevEXT, gl.GL_DRIVER_UUID_EXT)
        except DriverError as error:
            raise Unavailable(
                f"OpenGL on {name} does not give its UUIDs: {error}",
                "Report this to the driver's vendor, since GL_EXT_memory_object requires them",
                Cause.REFUSED,
            ) from None
        return DeviceIdentity(self.side.api.title, name, uuids, driver_uuid)

    def check_layout(self, spec: Spec, export: _Export) -> None:
        fmt = spec.format
        if not (spec.target.is_image and fmt.is_plain_rgb):
            return
        if fmt not in self._pads:
            self._pads[fmt] = self._finds_padding(fmt, export)
        if self._pads[fmt]:
            raise Unsupported(f"OpenGL pads {fmt} to four channels, and the memory has three")

    def _finds_padding(self, fmt: Format, export: _Export) -> bool:
        """No query tells whether GL keeps an RGB format in four channels. What it imports does."""
        spec = Spec(fmt, TARGETS["2d"], (256, 128, 1))
        padded = FORMATS["srgb8_alpha8" if fmt.name == "srgb8" else fmt.name.replace("rgb", "rgba")]

        def fits_in(held: Format) -> bool:
            with ExitStack() as cleanup:
                memory = export(replace(spec, format=held), cleanup)
                try:
                    self.adopt(spec, memory, cleanup)
                except Refused as error:
                    if is_sticky(error):
                        raise
                    return False
            return True

        try:
            return not fits_in(fmt) and fits_in(padded)
        except Unsupported:
            return False

    def adopt(self, spec: Spec, memory: ExternalMemory, cleanup: ExitStack) -> GLView:
        return self.place(spec, memory, self.memory_object(spec, memory, cleanup), cleanup)

    def memory_object(self, spec: Spec, memory: ExternalMemory, cleanup: ExitStack) -> int:
        if memory.beside:
            return int(memory.beside.memory_object)
        if spec.variant == OTHER_CALL:
            self.side.require("GL_ARB_direct_state_access")
        if spec.target.is_image:
            check_tiling_is_claimed(spec)
        elif self.side.es:
            self.side.require("GL_EXT_buffer_storage")
        name = generate(gl.glCreateMemoryObjectsEXT)
        cleanup.callback(delete, gl.glDeleteMemoryObjectsEXT, name)
        import_memory(name, memory)
        return name

    def place(self, spec: Spec, memory: ExternalMemory, name: int, cleanup: ExitStack) -> GLView:
        """Put a texture or a buffer in the memory object that `name` imported."""
        stored: list[int] = []  # For a buffer texture, this is the buffer.

        def attach(target: int, storage_name: int) -> None:
            stored.append(storage_name)
            by_name = storage_name if spec.variant == OTHER_CALL else 0
            attach_memory(spec, name, memory.offset, by_name)
            if self.side.describes_textures or not spec.target.is_image:
                check_width(spec, target)

        # The exporter's format may have another layout than GL's pixel type for it.
        view = self.side.create(replace(spec, format=ALL_FORMATS[spec.format.name]), attach)
        cleanup.callback(view.close)
        cleanup.callback(gl.glFinish)  # Mesa 22.3 crashes if it is freed under a pending draw.
        if (view.format.kind, view.format.bits) != (spec.format.kind, spec.format.bits):
            raise Unsupported(
                f"OpenGL stores {spec.format} in {view.format.bits} bits, "
                f"so it has no layout in common with {memory.format_name}"
            )
        view.memory_object, view.storage_name = name, stored[0]
        view.has_keyed_mutex = memory.keyed_mutex
        rule_out(view, memory)
        return view

    def adopt_semaphore(self, kind: str, handle: int, cleanup: ExitStack) -> int:
        name = generate(gl.glGenSemaphoresEXT)
        cleanup.callback(delete, gl.glDeleteSemaphoresEXT, name)
        cleanup.callback(gl.glFinish)
        import_handle("Semaphore", name, handle=handle)
        return name

    def release(self, views: Sequence[GLView], signal: int | None, value: int = 0) -> None:
        if signal:
            gl.glSignalSemaphoreEXT(signal, *_barriers(views))
            gl.glFlush()  # The other API may wait only for a signal that has been submitted.
        _pass_mutexes("glReleaseKeyedMutexWin32EXT", views, EXPORTER_KEY)

    def acquire(self, views: Sequence[GLView], wait: int | None, value: int = 0) -> None:
        if wait:
            gl.glWaitSemaphoreEXT(wait, *_barriers(views))
        _pass_mutexes("glAcquireKeyedMutexWin32EXT", views, IMPORTER_KEY, MUTEX_MILLISECONDS)


def _pass_mutexes(function: str, views: Sequence[GLView], *arguments: int) -> None:
    for view in views:
        if view.has_keyed_mutex and not getattr(gl, function)(view.memory_object, *arguments):
            raise DriverError(function, 0, "GL_FALSE")


def _device_count() -> int:
    """A broken query fails one scenario, and does not hide the rest."""
    try:
        return query(gl.glGetIntegerv, gl.GL_NUM_DEVICE_UUIDS_EXT)
    except DriverError:
        return 1


def _uuid(function: Callable[..., None], *arguments: int) -> str:
    answer = ctypes.create_string_buffer(gl.GL_UUID_SIZE_EXT)
    function(*arguments, answer)
    return answer.raw.hex()


def _barriers(views: Sequence[GLView]) -> tuple[object, ...]:
    alive = [view for view in views if view.name]
    buffers, textures = (
        np.array([view.storage_name for view in alive if view.spec.target.is_image == image], "u4")
        for image in (False, True)
    )
    layouts = np.array([_layout(view.spec) for view in alive if view.spec.target.is_image], "u4")
    return buffers.size, buffers, textures.size, textures, layouts


def _layout(spec: Spec) -> int:
    return constant(f"GL_LAYOUT_{layout_name(spec)}_EXT")


SHARER = GLImporter
