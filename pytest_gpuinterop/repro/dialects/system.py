"""The system's own calls in C: Linux's on dma-bufs, and Windows' on handles and for WGL."""

import ctypes
import weakref
from collections.abc import Callable
from typing import Any

from pytest_gpuinterop.apis.dma_buf import NO_FENCE
from pytest_gpuinterop.formats.codecs import Array
from pytest_gpuinterop.repro.dialects.opengl import enumerated, name_of
from pytest_gpuinterop.repro.script import Dialect, Script

_MADE = {"wglDXOpenDeviceNV": "interop", "wglDXRegisterObjectNV": "registered"}


class WindowsDialect(Dialect):
    """WGL's calls and the steps of `apis.windows` in C."""

    def duplicate(self, run: Callable[[], int], handle: int) -> int:
        variable = self.script.variable("handle", "HANDLE")
        text = f"{variable} = duplicate({self.descriptor(handle)});"
        made = self.script.make(text, run, variable)
        self.script.bind(("descriptor", made), variable)
        return made

    def close(self, run: Callable[[], None], handle: int) -> None:
        self.script.make(f"CloseHandle({self.descriptor(handle)});", run)

    def call(
        self, name: str, make: Callable[[], Any], function: Any, given: Any, named: Any
    ) -> Any:
        if name == "wglGetExtensionsStringARB":
            return make()
        text = f"{name}({', '.join(self._arguments(name, given))})"
        if name not in _MADE:
            return self.script.make(f"WGL({text});", make)
        variable = self.script.variable(_MADE[name], "HANDLE")
        made = self.script.make(f"WGL({variable} = {text});", make, variable)
        self.script.bind(("wgl", made), variable)
        return made

    def _arguments(self, name: str, given: Any) -> list[str]:
        def of(made: int) -> str:
            return self.handle(("wgl", made))

        match given:
            case (ctypes.c_void_p() as device,):
                return [self.handle(device.value)]
            case (device, resource, gl_name, kind, _):
                named = name_of(self.script, "texture" if kind else "buffer", gl_name)
                access = "WGL_ACCESS_READ_WRITE_NV"
                return [of(device), self.handle(resource), named, enumerated(kind), access]
            case (device, count, objects):
                return [of(device), str(count), f"(HANDLE[]){{ {', '.join(map(of, objects))} }}"]
        return [*map(of, given)]


class LinuxDialect(Dialect):
    """The steps of `apis.linux` in C. A mapping ends with its array."""

    def __init__(self, script: Script) -> None:
        super().__init__(script)
        self._mappings: dict[str, weakref.ref[Array]] = {}  # By the call that unmaps it.

    def catch_up(self) -> None:
        for unmap in [text for text, array in self._mappings.items() if array() is None]:
            self.script.add(f"CALL({unmap});")
            del self._mappings[unmap]

    def _run(self, text: str, run: Callable[[], Any], *defines: str) -> Any:
        self.script.add(f"LINUX({text});", *defines)
        with self.script.pause():
            return run()

    def _new_descriptor(self, text: str, run: Callable[[], int]) -> int:
        variable = self.script.variable("fd", "int")
        descriptor = int(self._run(f"{variable} = {text}", run, variable))
        self.script.bind(("descriptor", descriptor), variable)
        return descriptor

    def allocate(self, run: Callable[[], int], side: object, size: int) -> int:
        return self._new_descriptor(f"new_dma_buf({size})", run)

    def duplicate(self, run: Callable[[], int], descriptor: int) -> int:
        return self._new_descriptor(f"dup({self.descriptor(descriptor)})", run)

    def fence_of(self, run: Callable[[], int], descriptor: int) -> int:
        return self._new_descriptor(f"fence_of({self.descriptor(descriptor)})", run)

    def close(self, run: Callable[[], None], descriptor: int) -> None:
        if descriptor != NO_FENCE:
            self.script.make(f"close({self.descriptor(descriptor)});", run)

    def mapping(self, run: Callable[[], Array], descriptor: int) -> Array:
        variable = self.script.variable("mapped", "bytes *")
        text = f"map_dma_buf({self.descriptor(descriptor)}, &{variable})"
        mapped: Array = self._run(text, run, variable)
        self.script.bind_memory(mapped.ctypes.data, mapped.size, variable)
        self._mappings[f"munmap({variable}, {mapped.size})"] = weakref.ref(mapped)
        return mapped

    def sync(self, run: Callable[[], None], descriptor: int, write: bool, end: bool) -> None:
        flags = (
            f"DMA_BUF_SYNC_{'RW' if write else 'READ'} | DMA_BUF_SYNC_{'END' if end else 'START'}"
        )
        self._run(f"sync_dma_buf({self.descriptor(descriptor)}, {flags})", run)

    def add_fence(self, run: Callable[[], None], descriptor: int, fence: int) -> None:
        self._run(f"add_fence({self.descriptor(descriptor)}, {self.descriptor(fence)})", run)

    def wait_for(self, run: Callable[[], None], fence: int) -> None:
        self._run(f"wait_for_fence({self.descriptor(fence)})", run)
