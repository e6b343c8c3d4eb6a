"""vk-gl's own scenarios: the answers and errors that GL_EXT_external_objects promises."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

from pytest_gpuinterop.apis.gl.calls import delete, generate, gl, query, target_constant
from pytest_gpuinterop.apis.gl.external import (
    attach_memory,
    claimed_tilings,
    import_memory,
    set_dedicated,
)
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.vulkan.instance import Instance
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import ContextLost, DriverError, Mismatch, Refused
from pytest_gpuinterop.formats import FORMATS, TARGETS
from pytest_gpuinterop.routes.external_memory import ExternalMemoryRoute
from pytest_gpuinterop.routes.misuse import expect_error

_TEXTURE = Spec.default(FORMATS["rgba8"], TARGETS["2d"])
_BUFFER = Spec.default(FORMATS["rgba8"], TARGETS["buffer"])


@contextmanager
def _memory_object() -> Iterator[int]:
    memory = generate(gl.glCreateMemoryObjectsEXT)
    try:
        yield memory
    finally:
        delete(gl.glDeleteMemoryObjectsEXT, memory)


def _store(spec: Spec, memory: int) -> None:
    kind = "Texture" if spec.target.is_image else "Buffer"
    target, name = target_constant(spec.target), generate(getattr(gl, f"glGen{kind}s"))
    try:
        getattr(gl, f"glBind{kind}")(target, name)
        attach_memory(spec, memory, 0)
    finally:
        delete(getattr(gl, f"glDelete{kind}s"), name)


def _tiling_query(route: ExternalMemoryRoute) -> None:
    if not claimed_tilings(_TEXTURE):
        raise Refused("OpenGL lists no tiling for rgba8, and so claims to import no image")


def _uuid_query(route: ExternalMemoryRoute) -> None:
    if not query(gl.glGetIntegerv, gl.GL_NUM_DEVICE_UUIDS_EXT):
        raise Refused("OpenGL counts no device UUID, and so names no device to share with")


def _object_info(route: ExternalMemoryRoute) -> None:
    for dedicated in (False, True):
        with ExitStack() as cleanup:
            spec = replace(_TEXTURE, dedicated=dedicated)
            _, memory = route.exporter.export(spec, cleanup)
            name = route.importer.adopt(spec, memory, cleanup).memory_object
            asked = (name, gl.GL_DEDICATED_MEMORY_OBJECT_EXT)
            said = query(gl.glGetMemoryObjectParameterivEXT, *asked)
            recording.note("answers", memory.dedicated)
            if said != memory.dedicated or not gl.glIsMemoryObjectEXT(name):
                wrong = "is not dedicated as was set" if said != memory.dedicated else "is none"
                raise Mismatch(Cause.WRONG_DESCRIPTOR, f"OpenGL says that a memory object {wrong}")


def _last_instance(route: ExternalMemoryRoute) -> None:
    """Only eglTerminate may end a display (section 3.2 of EGL 1.5)."""
    route.close()
    Instance.destroy_kept()
    try:
        route.home_side.make_current()
        route.home_side.check_alive()
    except (ContextLost, DriverError) as error:
        raise ContextLost(f"after the last Vulkan instance was destroyed, {error}") from error
    route.open()


def _null_memory(route: ExternalMemoryRoute) -> None:
    for spec in (_TEXTURE, _BUFFER):
        with expect_error(f"{spec.target} storage in memory object 0", "GL_INVALID_VALUE"):
            _store(spec, 0)


def _empty_memory(route: ExternalMemoryRoute) -> None:
    for spec in (_TEXTURE, _BUFFER):
        misuse = f"{spec.target} storage in a memory object with no memory"
        with _memory_object() as memory, expect_error(misuse, "GL_INVALID_OPERATION"):
            _store(spec, memory)


def _small_memory(route: ExternalMemoryRoute) -> None:
    for spec in (_TEXTURE, _BUFFER):
        with ExitStack() as cleanup, _memory_object() as memory:
            _, small = route.exporter.export(spec, cleanup)
            import_memory(memory, small)
            # Each texel takes 4 bytes, so this is too much however far the allocation was rounded.
            width, height, depth = spec.size
            if spec.target.is_image:
                size = (1024, small.size // 1024 + height, depth)
            else:
                size = (small.size + width, height, depth)
            with expect_error(f"{spec.target} storage larger than its memory", "GL_INVALID_VALUE"):
                _store(replace(spec, size=size), memory)


def _late_dedication(route: ExternalMemoryRoute) -> None:
    misuse = "setting GL_DEDICATED_MEMORY_OBJECT_EXT after the import"
    with ExitStack() as cleanup:
        _, memory = route.exporter.export(_TEXTURE, cleanup)
        texture = route.importer.adopt(_TEXTURE, memory, cleanup)
        with expect_error(misuse, "GL_INVALID_OPERATION"):
            set_dedicated(texture.memory_object, not memory.dedicated)


def _late_tiling(route: ExternalMemoryRoute) -> None:
    with closing(route.share(_TEXTURE)) as shared:
        gl.glBindTexture(gl.GL_TEXTURE_2D, shared.home.native)
        # The one that it has: another may be a value that the driver does not list.
        with expect_error("setting the tiling of a texture with storage", "GL_INVALID_OPERATION"):
            gl.glTexParameteri(gl.GL_TEXTURE_2D, gl.GL_TEXTURE_TILING_EXT, gl.GL_OPTIMAL_TILING_EXT)


def _map_buffer(route: ExternalMemoryRoute) -> None:
    with closing(route.share(_BUFFER)) as shared:
        gl.glBindBuffer(gl.GL_COPY_READ_BUFFER, shared.home.native)
        with expect_error("mapping a buffer in imported memory", "GL_INVALID_OPERATION"):
            gl.glMapBufferRange(gl.GL_COPY_READ_BUFFER, 0, 4, gl.GL_MAP_READ_BIT)


# Deleting an object unbinds and unmaps it, so these leave no state behind.
SCENARIOS: dict[str, Callable[[ExternalMemoryRoute], None]] = {
    "tiling-query": _tiling_query,
    "uuid-query": _uuid_query,
    "object-info": _object_info,
    "last-instance": _last_instance,
    "misuse.null-memory": _null_memory,
    "misuse.empty-memory": _empty_memory,
    "misuse.small-memory": _small_memory,
    "misuse.late-dedication": _late_dedication,
    "misuse.late-tiling": _late_tiling,
    "misuse.map-buffer": _map_buffer,
}
