"""The options and ini keys in pytest. Every run imports this, so it stays light."""

from argparse import Namespace
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import pytest

from pytest_gpuinterop.base.option_table import OPTIONS
from pytest_gpuinterop.pytest_internals import taken_flags

SWITCHES = ("--gpu", "--gpu-interop")  # The second is for projects that have their own --gpu.
SWITCH_DEST = "gpuinterop"
TYPED = pytest.StashKey[Namespace]()  # The command line's options, without those of `addopts`.
SUITE = "gpuinterop"  # A case's node id is this, "::" and the case's id.


def add_ini_keys(parser: pytest.Parser) -> None:
    for option in OPTIONS.values():
        if option.ini_type:
            # pytest's TOML tables are typed, but pytest knows number types only since 8.4.
            as_text = option.ini_type in ("int", "float") and pytest.version_tuple < (8, 4)
            kind: Any = "string" if as_text else option.ini_type
            parser.addini(option.ini_key, f"default for {option.flag}", kind, None)


def add_options(parser: pytest.Parser) -> list[str]:
    """Add the options whose names are still free, and return those names."""
    taken = taken_flags(parser, [*SWITCHES, *(option.flag for option in OPTIONS.values())])
    group = parser.getgroup("gpuinterop", "GPU interop testing")
    switches = [flag for flag in SWITCHES if flag not in taken]
    group.addoption(
        *switches,
        dest=SWITCH_DEST,
        action="store_true",
        help="test how the GPU drivers share textures and buffers between APIs",
    )
    free = [option for option in OPTIONS.values() if option.flag not in taken]
    for option in free:
        group.addoption(option.flag, **option.declaration)
    return [*switches, *(option.flag for option in free)]


def typed(flags: Iterable[str], arguments: Iterable[object]) -> list[str]:
    """Those of `flags` that are among the arguments."""
    words = {str(argument).partition("=")[0] for argument in arguments}
    return [flag for flag in flags if flag in words]


def is_typed(config: pytest.Config, *names: str) -> bool:
    """Whether any of these is on the command line, and so more than a default of the project's."""
    return any(getattr(config.stash[TYPED], OPTIONS[name].dest, None) for name in names)


def parsed(parser: pytest.Parser, arguments: Iterable[object]) -> Namespace | None:
    """The options among these arguments alone. None if they are wrong."""
    try:
        options, rest = parser.parse_known_and_unknown_args([str(each) for each in arguments])
    except pytest.UsageError:
        return None
    options.file_or_dir = [*options.file_or_dir, *(it for it in rest if not it.startswith("-"))]
    return options


def spaced_values(arguments: Sequence[object]) -> dict[str, str]:
    """Values given after a space, with their flags. pytest at first takes them for test paths."""
    flags = {option.flag for option in OPTIONS.values() if option.metavar}
    return {value: flag for flag, value in pairwise(map(str, arguments)) if flag in flags}
