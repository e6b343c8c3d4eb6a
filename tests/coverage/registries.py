"""The functions and constants that Khronos's XML and the vendors' headers declare."""

import re
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

_CUDA = Path(str(distribution("nvidia-cuda-runtime").locate_file("nvidia/cu13/include")))
_FILES = {
    "gl.xml": Path("/usr/share/khronos-api"),
    "wgl.xml": Path("/usr/share/khronos-api"),
    "vk.xml": Path("/usr/share/vulkan/registry"),
    "eglext.h": Path("/usr/include/EGL"),  # Debian has no XML of EGL or OpenCL.
    **dict.fromkeys(("cl.h", "cl_gl.h", "cl_ext.h", "cl_d3d11.h"), Path("/usr/include/CL")),
    **dict.fromkeys(("cuda.h", "cudaGL.h"), _CUDA),
}
_FUNCTION = re.compile(r"(?:EGLAPIENTRY|CL_API_CALL|CUDAAPI)[\s*]+(\w+?)(?:_fn\)|_v\d)?\s*\(")
_CONSTANT = re.compile(r"(?:#define +(\w+) +\(?|(\w+) *= *)(0x\w+|1 << \d+|\d+)\b")
# These are answers, or say nothing of what a call accepts.
_NO_ARGUMENT = re.compile("_STRUCTURE_TYPE_|_ERROR_|_EXTENSION_NAME|_SPEC_VERSION|_SIZE_|_MAX$")


class Declared(NamedTuple):
    """The names in an extension, or in a whole file."""

    functions: list[str]
    constants: dict[str, int]


def _number(text):
    return 1 << int(text[5:]) if text.startswith("1 <<") else int(text.rstrip("UL"), 0)


def _in_header(text, extension):
    if extension:
        text = re.search(rf"(?s)#ifndef {extension}\n.*?#endif /\* {extension} ", text)[0]
    text = re.sub(r"(?s)/\*.*?\*/", "", text)
    constants = {a or b: _number(value) for a, b, value in _CONSTANT.findall(text)}
    return Declared([*dict.fromkeys(_FUNCTION.findall(text))], constants)


@cache
def _tree(path):
    return ElementTree.parse(path).getroot()


def _in_xml(root, extension):
    values = {}
    for enum in root.iter("enum"):
        if enum.get("bitpos"):
            values[enum.get("name")] = 1 << int(enum.get("bitpos"))
        elif re.fullmatch(r"0x\w{1,8}|\d+", enum.get("value", "")):
            values[enum.get("name")] = int(enum.get("value"), 0)
    if not extension:
        return Declared([], values)
    part = root.find(f"extensions/extension[@name='{extension}']")
    named = (enum.get("name") for enum in part.iter("enum"))
    functions = dict.fromkeys(each.get("name") for each in part.iter("command"))
    return Declared([*functions], {name: values[name] for name in named if name in values})


@cache
def declared(file, extension=""):
    path = _FILES[file] / file
    is_xml = path.suffix == ".xml"
    found = _in_xml(_tree(path), extension) if is_xml else _in_header(path.read_text(), extension)
    is_argument = (name for name in found.constants if name.isupper() or "2D" in name)
    kept = (name for name in is_argument if not _NO_ARGUMENT.search(name) and name != extension)
    return found._replace(constants={name: found.constants[name] for name in kept})
