"""The SPIR-V of `access.glsl`, which is shipped compiled so that users need no shader compiler.

After changing the source, install glslangValidator and run this module with `python -m`.
"""

import base64
import hashlib
import json
import subprocess
import tempfile
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from pytest_gpuinterop.formats import Format, Kind, Shape, Target

SOURCE = Path(__file__).with_name("access.glsl")
COMPILED = Path(__file__).with_name("access.spirv.json")
LOCAL_SIZE = 64

_SHAPES = {Shape.TEXEL_BUFFER: "Buffer", Shape.LINE: "1DArray", Shape.VOLUME: "3D"}
_EVERY_SHAPE = ("1DArray", "2DArray", "2DMS", "3D", "Buffer")
_PREFIXES = {Kind.INT: "i", Kind.UINT: "u"}
_TYPES = {"sample": "texture", "image": "image"}


def shape_of(target: Target) -> str:
    """The end of the GLSL type through which a shader reaches this target."""
    return "2DMS" if target.samples > 1 else _SHAPES.get(target.shape, "2DArray")


def shader_name(method: str, fmt: Format, target: Target) -> str:
    """The GLSL type that the shader accesses, such as `utexture3D`."""
    return _PREFIXES.get(fmt.kind, "") + _TYPES[method] + shape_of(target)


@cache
def compiled() -> Any:
    return json.loads(COMPILED.read_bytes())


def spirv(name: str) -> bytes:
    return base64.b64decode(compiled()["shaders"][name])


def source_digest() -> str:
    return hashlib.sha256(SOURCE.read_text(encoding="utf-8").encode()).hexdigest()


def _macros() -> dict[str, tuple[str, ...]]:
    """What each shader is compiled with, by its name."""
    table: dict[str, tuple[str, ...]] = {
        "sampler2D": ("SAMPLE", "CONVERT", "VALUE=vec4", "TEXELS=sampler2D")
    }
    table |= {name: (name.upper(), "VALUE=uvec4") for name in ("uniform", "load", "store")}
    for method, prefix, shape in product(_TYPES, ("", "i", "u"), _EVERY_SHAPE):
        name = prefix + _TYPES[method] + shape
        table[name] = (method.upper(), f"SHAPE_{shape}", f"VALUE={prefix}vec4", f"TEXELS={name}")
    return table


def compile_command(name: str) -> list[str]:
    """The command that compiles a shader, without its files."""
    macros = [f"-D{macro}" for macro in _macros()[name]]
    return ["glslangValidator", "--quiet", "-V", "-g0", "-S", "comp", *macros]


def compile_all() -> dict[str, Any]:
    shaders = {}
    with tempfile.TemporaryDirectory() as folder:
        binary = Path(folder, "access.spv")
        for name in _macros():
            subprocess.run([*compile_command(name), "-o", binary, SOURCE], check=True)
            shaders[name] = base64.b64encode(binary.read_bytes()).decode()
    return {"source_sha256": source_digest(), "shaders": shaders}


if __name__ == "__main__":
    COMPILED.write_text(json.dumps(compile_all(), indent=1) + "\n", encoding="utf-8")
