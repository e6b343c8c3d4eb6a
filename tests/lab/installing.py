"""A folder on the library path, with builds of Mesa's EGL that differ only in their build ids."""

import re
import subprocess
from pathlib import Path

LIBRARY = "libEGL_mesa.so.0"


def build_id_of(path):
    notes = subprocess.run(["readelf", "-n", path], capture_output=True, text=True, check=True)
    return re.search(r"Build ID: (\w+)", notes.stdout)[1]


def system_library(name=LIBRARY):
    return next(Path("/usr/lib").glob(f"*/{name}")).resolve()


def id_of_build(number):
    return f"b{number:03}" * 10


def install(folder, number):
    folder.mkdir(exist_ok=True)
    old, new = (bytes.fromhex(it) for it in (build_id_of(system_library()), id_of_build(number)))
    (folder / LIBRARY).unlink(missing_ok=True)
    (folder / LIBRARY).write_bytes(system_library().read_bytes().replace(old, new))
