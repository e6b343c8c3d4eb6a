"""The kernel's calls on dma-bufs and sync files in C, each as a helper."""

import weakref
from collections.abc import Callable
from typing import Any

from pytest_gpuinterop.apis.dma_buf import NO_FENCE
from pytest_gpuinterop.formats.codecs import Array
from pytest_gpuinterop.repro.script import Dialect, Script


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
