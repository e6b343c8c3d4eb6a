"""One case as one C file."""

import json
import re
import shlex
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from typing import Any

import jinja2

from pytest_gpuinterop.repro import exchange, opengl
from pytest_gpuinterop.repro.scope import PEER_MODULES, check_reproducible
from pytest_gpuinterop.suite.case import Case, End
from pytest_gpuinterop.version import VERSION

PEERS: dict[str, Any] = {
    route: import_module(f"{__package__}.{name}") for route, name in PEER_MODULES.items()
}


def compile_line(case: Case, source_name: str) -> str:
    """The shell command that builds the program in the source's folder."""
    files = f"-o {_word(program_name(source_name))} {_word(source_name)}"
    return f"cc -g -O1 -Wall {files} {PEERS[case.route].BUILD_OPTIONS} -lEGL -lGL -lX11 -lm"


def program_name(source_name: str) -> str:
    return source_name.removesuffix(".c")


def c_source(case: Case, source_name: str) -> str:
    """`source_name` is the file's name without its folder, and ends in `.c`."""
    check_reproducible(case)
    common = exchange.facts(case)
    return (
        _environment()
        .get_template("main.c.j2")
        .render(
            **common,
            **opengl.facts(case, common["gl_methods"]),
            peer=PEERS[case.route].facts(case),
            version=VERSION,
            compile_line=compile_line(case, source_name),
            program=shlex.quote(program_name(source_name)),
        )
    )


def _word(name: str) -> str:
    return shlex.quote(f"./{name}" if name.startswith(("-", "@")) else name)


def _braces(value: object) -> str:
    if isinstance(value, str) or not isinstance(value, Iterable):
        return str(value)
    return f"{{ {', '.join(map(_braces, value))} }}"


def _c_string(text: str) -> str:
    lines = text.splitlines(keepends=True)
    return "\n".join(f"    {json.dumps(line, ensure_ascii=False)}" for line in lines)


def _mover(end: End, verb: str) -> str:
    """The first two arguments of `put` and `check`."""
    layout = "NULL" if end.method.typed else f"&{end.api.name}_layout"
    return f"{end.api.name}_{verb}_{end.method.name}, {layout}"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        braces=_braces,
        c_string=_c_string,
        mover=_mover,
        identifier=lambda name: re.sub(r"\W", "_", name),
    )
    return environment
