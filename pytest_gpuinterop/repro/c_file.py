"""A reproducer's file: its header, its compile line and its templates."""

import shlex
import textwrap
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any

import jinja2

from pytest_gpuinterop.apis.api import Api
from pytest_gpuinterop.apis.windows import IS_WINDOWS
from pytest_gpuinterop.version import VERSION

SIGNATURE = "Written by pytest-gpuinterop"

# For the program's own helpers, by their name. Each `Api` has its own libraries.
_LIBRARIES = {"inflate_into": "-lz", "on_other_thread": "-pthread"}
_HEADER_WIDTH = 128


def program_name(source_name: str) -> str:
    return source_name.removesuffix(".c")


def compile_line(source_name: str, apis: Iterable[Api], uses: Callable[..., bool]) -> str:
    """The shell command that builds the program in the source's folder."""
    files = f"-o {_word(program_name(source_name))} {_word(source_name)}"
    compiler = "x86_64-w64-mingw32-gcc -static" if IS_WINDOWS else "cc"
    libraries = [api.libraries(uses) for api in apis]
    libraries += [option for helper, option in _LIBRARIES.items() if uses(helper)]
    if IS_WINDOWS and uses("WHILE_GROWING"):
        libraries.append("-lntdll")
    return " ".join(
        [compiler, "-g -O1 -Wall", files, *dict.fromkeys(filter(None, libraries)), "-lm"]
    )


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
