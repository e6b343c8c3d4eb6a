"""Compile one kernel of a cubin for the host, from the source file that its line table names.

The stand-in runs this as `host_kernel.py STAND_IN KERNEL < CUBIN`, and reads a library's path.
"""

import codecs
import hashlib
import os
import struct
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
_NEEDS_SOURCE = (
    "gpuinterop emulator: a kernel runs from its source, so compile a .cu file that stays, "
    "under its full name, with --generate-line-info"
)
ENTRY = """
extern "C" void stand_in_run(const stand_in_launch *it) { stand_in::run(KERNEL, it); }
extern "C" size_t stand_in_parameter_size(size_t n) { return stand_in::parameter_size(KERNEL, n); }
extern "C" size_t stand_in_parameter_alignment(size_t n) { return stand_in::alignment(KERNEL, n); }
"""


def section(elf: bytes, wanted: bytes) -> bytes:
    (table,) = struct.unpack_from("<Q", elf, 0x28)
    entry_size, count, names = struct.unpack_from("<HHH", elf, 0x3A)
    headers = [struct.unpack_from("<I20xQQ", elf, table + n * entry_size) for n in range(count)]
    for name, start, size in headers:
        if elf.startswith(wanted + b"\0", headers[names][1] + name):
            return elf[start : start + size]
    sys.exit(_NEEDS_SOURCE)


def source_file(cubin: bytes) -> Path:
    """The .cu file in the header of a DWARF 2 line table: folders, then (name, folder number)."""
    table = section(cubin, b".debug_line")
    folders, _, files = table[14 + table[14] :].partition(b"\0\0")
    while True:
        name, _, files = files.partition(b"\0")
        if name.endswith(b".cu") or not name:
            path = os.path.join(folders.split(b"\0")[files[0] - 1], name)
            return Path(os.fsdecode(codecs.escape_decode(path)[0]))
        files = files[3:]


def unit_of(source: bytes, kernel: str) -> bytes:
    """C++ with one kernel of a file, and what the stand-in calls."""
    unit = b"\n".join([(HERE / "device.hpp").read_bytes(), b"#line 1", source, b""])
    return unit + ENTRY.replace("KERNEL", kernel).encode()


def main(stand_in: str, kernel: str) -> None:
    path = source_file(sys.stdin.buffer.read())
    if not path.is_file():
        sys.exit(_NEEDS_SOURCE)
    unit = unit_of(path.read_bytes(), kernel)
    includes = path.with_suffix(".includes")  # The options with which nvcc found them.
    library = Path(stand_in).with_name(f"{kernel}-{hashlib.sha256(unit).hexdigest()[:16]}.so")
    if not library.exists():
        unfinished = library.with_suffix(f".{os.getpid()}")
        options = ["-std=c++17", "-O1", "-w", "-shared", "-fPIC", "-fno-gnu-unique", f"-I{HERE}"]
        options += includes.read_text().splitlines() if includes.exists() else []
        command = ["g++", *options, "-Wl,-Bsymbolic", "-x", "c++", "-", "-o", str(unfinished)]
        if subprocess.run(command, input=unit).returncode:
            sys.exit(f"gpuinterop emulator: {kernel} needs more of CUDA C++ than the stand-in has")
        unfinished.replace(library)
    sys.stdout.buffer.write(bytes(library))


if __name__ == "__main__":
    main(*sys.argv[1:])
