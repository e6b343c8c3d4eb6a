"""The shared libraries in this process. Build ids come from memory: a file may have changed."""

import ctypes
import hashlib
import os
import re
import struct
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

_Loaded = dict[str, Callable[[], str]]  # By path, what reads the build id.


@dataclass(frozen=True)
class Library:
    """One build of a library, with links in its path resolved."""

    path: str
    build_id: str


def libraries(pattern: str, address: int = 0) -> tuple[Library, ...]:
    """The library that holds `address`, if any, and then those whose paths match."""
    loaded = _loaded()
    matching = sorted(path for path in loaded if pattern and re.search(pattern, path, re.I))
    paths = dict.fromkeys(path for path in (holder_of(address), *matching) if path in loaded)
    return tuple(Library(os.path.realpath(path), loaded[path]()) for path in paths)


if sys.platform == "win32":
    _FROM_ADDRESS_WITHOUT_A_REFERENCE = 6
    _kernel = ctypes.WinDLL("kernel32")

    def holder_of(address: int) -> str:
        """The path of the library with this address in it, or nothing."""
        module, name = ctypes.c_void_p(), ctypes.create_unicode_buffer(32768)
        place, flags = ctypes.c_void_p(address), _FROM_ADDRESS_WITHOUT_A_REFERENCE
        if address and _kernel.GetModuleHandleExW(flags, place, ctypes.byref(module)):
            _kernel.GetModuleFileNameW(module, name, len(name))
        return name.value

    def _loaded() -> _Loaded:
        bases, this_process = (ctypes.c_void_p * 2048)(), ctypes.c_void_p(-1)
        size = ctypes.byref(ctypes.c_uint32())
        _kernel.K32EnumProcessModules(this_process, bases, ctypes.sizeof(bases), size)
        return {holder_of(base): partial(_code_id, base) for base in bases if base}

    def _code_id(base: int) -> str:
        """What a symbol server files it under: its time stamp and its size."""
        header = base + ctypes.c_uint32.from_address(base + 0x3C).value
        return "{:08X}{:x}".format(*struct.unpack("8xI68xI", ctypes.string_at(header, 84)))

else:
    _NOTES = 4
    _SEGMENT = struct.Struct("I12xQ16xQ8x")  # Of Elf64_Phdr: its type, address and size.
    _BUILD_ID = re.compile(rb"\x04\0\0\0(.)\0\0\0\x03\0\0\0GNU\0", re.DOTALL)
    _libc = ctypes.CDLL(None)

    class _Object(ctypes.Structure):
        """The start of a dl_phdr_info."""

        _fields_ = (
            ("base", ctypes.c_size_t),
            ("name", ctypes.c_char_p),
            ("segments", ctypes.c_void_p),
            ("count", ctypes.c_uint16),
        )

    def holder_of(address: int) -> str:
        """The path of the library with this address in it, or nothing."""
        found = (ctypes.c_char_p * 4)()  # A Dl_info, which starts with the path.
        _libc.dladdr(ctypes.c_void_p(address), found)
        return os.fsdecode(found[0] or b"")

    def _loaded() -> _Loaded:
        found: _Loaded = {}

        def visit(address: int) -> int:
            it = _Object.from_address(address)
            if path := os.fsdecode(it.name or b""):
                segments = ctypes.string_at(it.segments, it.count * _SEGMENT.size)
                found[path] = partial(_build_id, path, it.base, segments)
            return 0

        if sys.platform == "linux" and sys.maxsize > 2**32:
            _libc.dl_iterate_phdr(ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_size_t)(visit), None)
        return found

    def _build_id(path: str, base: int, segments: bytes) -> str:
        for kind, start, size in _SEGMENT.iter_unpack(segments):
            notes = ctypes.string_at(base + start, size) if kind == _NOTES else b""
            if note := _BUILD_ID.search(notes):
                return notes[note.end() : note.end() + note[1][0]].hex()
        return _digest(path)

    @cache
    def _digest(path: str) -> str:
        """For a library that was linked without a build id."""
        with suppress(OSError):
            return f"sha256:{hashlib.sha256(Path(path).read_bytes()).hexdigest()[:40]}"
        return "unknown"
