"""A reproducer's file: its header, its compile line and its templates."""

import shlex
import textwrap
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import jinja2

from pytest_gpuinterop.version import VERSION

SIGNATURE = "Written by pytest-gpuinterop"

_TOOLKIT = "${CUDA_HOME:-/usr/local/cuda}"
# By the macro that checks an API's calls, or the function that needs the library.
LIBRARIES = {
    "CL": "-lOpenCL",
    "VK": "-lvulkan",
    "CU": f'-I"{_TOOLKIT}/include" -L"{_TOOLKIT}/lib64" -L"{_TOOLKIT}/lib64/stubs" '
    f'-Wl,-rpath,"{_TOOLKIT}/lib64" -lcuda -lnvrtc -ldl',
    "inflate_into": "-lz",
    "on_other_thread": "-pthread",
}
# The same for MinGW in a POSIX shell, as MSYS2 has. It links straight to a DLL, with no SDK's help.
_SYSTEM = '"$SYSTEMROOT/system32/{}.dll"'.format
WINDOWS_LIBRARIES = LIBRARIES | {
    "CL": _SYSTEM("opencl"),
    "VK": _SYSTEM("vulkan-1"),
    "CU": f'-I"$CUDA_PATH/include" {_SYSTEM("nvcuda")}',
    "load_module": """"$(find "$CUDA_PATH/bin" -name 'nvrtc64_*_0.dll')\"""",
    "open_direct3d": "-ld3d11 -ldxgi",
    "open_context": "-lopengl32 -lgdi32",
    "WHILE_GROWING": "-lntdll",
}
DESKTOP_GL = "-lEGL -lGL -lX11"
OPENGL_ES = '${EGL_DIR:+-L"$EGL_DIR" -Wl,-rpath,"$EGL_DIR"} -lEGL -lGLESv2'  # ANGLE's has both.
_HEADER_WIDTH = 128


def program_name(source_name: str) -> str:
    return source_name.removesuffix(".c")


def compile_line(source_name: str, libraries: Iterable[str], windows: bool = False) -> str:
    """The shell command that builds the program in the source's folder."""
    files = f"-o {_word(program_name(source_name))} {_word(source_name)}"
    compiler = "x86_64-w64-mingw32-gcc -static" if windows else "cc"
    return " ".join([compiler, "-g -O1 -Wall", files, *libraries, "-lm"])


def render(
    case_id: str,
    about: Mapping[str, str],
    source_name: str,
    build: str,
    **facts: Any,
) -> str:
    """`source_name` is the file's name without its folder. `about` goes into its first comment."""
    usage = (
        "[egl|glx [part of the renderer's name]]"
        if facts["has_gl"] and not facts["windows"]
        else "[part of the device's name]"
    )
    run = f"./{shlex.quote(program_name(source_name))} {usage}"
    lines = [
        f"{SIGNATURE} {VERSION}. Start reading at the end.",
        "SPDX-License-Identifier: MIT",
        "",
    ]
    lines += _paragraphs({"Case": case_id, **about})
    lines += ["", f"Build: {build}", f"Run:   {run}"]
    lines += ["Exit:  0 all was as expected, 1 a driver is at fault, 125 this machine cannot judge"]
    comment = "\n * ".join(line.replace("*/", "* /").replace("/*", "/ *") for line in lines)
    header = f"/* {comment}\n */".replace(" * \n", " *\n")
    return _environment().get_template("main.c.j2").render(header=header, case_id=case_id, **facts)


def _paragraphs(about: Mapping[str, str]) -> Iterable[str]:
    for name, text in about.items():
        plain = "".join(letter if letter.isprintable() else " " for letter in text)
        plain = plain.replace("\\", "/").replace("??", "? ?")  # Neither may join two lines.
        yield from textwrap.wrap(
            f"{name + ':':10}{plain}",
            _HEADER_WIDTH,
            subsequent_indent=" " * 10,
            break_on_hyphens=False,
        )


def _word(name: str) -> str:
    return shlex.quote(f"./{name}" if name.startswith(("-", "@")) else name)


@cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
