"""The command-line options and ini keys. Every pytest run imports this, so it stays light."""

from argparse import Namespace
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import pytest

from pytest_gpuinterop.pytest_internals import taken_flags

# pytest's TOML tables are typed, but pytest knows number types only since 8.4.
_INT, _FLOAT = ("int", "float") if pytest.version_tuple >= (8, 4) else ("string", "string")


class Option(NamedTuple):
    """An option, `--gpu-NAME`, with the ini key `gpu_NAME` if it has an `ini_type`."""

    name: str
    metavar: str  # Empty for a switch.
    ini_type: Any
    help: str

    @property
    def flag(self) -> str:
        return f"--gpu-{self.name}"

    @property
    def ini_key(self) -> str:
        return self.flag[2:].replace("-", "_")

    @property
    def dest(self) -> str:
        return f"gpuinterop_{self.name}".replace("-", "_")


OPTIONS = {
    option.name: option
    for option in (
        Option("route", "NAMES", "linelist", "only these routes, each of which must then work"),
        Option("format", "NAMES", "linelist", "only these formats, such as rgba16f or 'r*ui'"),
        Option("target", "NAMES", "linelist", "only these targets, such as 2d or buffer"),
        Option("case", "IDS", "linelist", "only these cases; a whole id works at any level"),
        Option("level", "smoke|default|full", "string", "how much of the matrix to run"),
        Option(
            "no-suite", "", None, "record and gate your own tests alone, with no generated case"
        ),
        Option(
            "isolate", "", "bool", "run your own GPU tests where a crash or hang costs one test"
        ),
        Option(
            "window", "SETUP", "string", "egl or glfw; udmabuf, dma-heap or gbm (default: auto)"
        ),
        Option(
            "egl-library", "FILE", "string", "take EGL and OpenGL ES from this, such as ANGLE's"
        ),
        Option("device", "DEVICES", "linelist", "the GPU; several are spread over xdist workers"),
        Option(
            "peer-device", "DEVICE", "string", "import dma-bufs on this GPU, not the exporter's"
        ),
        Option("expect-renderer", "REGEX", "string", "stop if another device answers"),
        Option("timeout", "SECONDS", _FLOAT, "the limit for a case or isolated test (default: 60)"),
        Option("seed", "N", _INT, "varies every case's pattern (default: 0)"),
        Option(
            "explore", "SECONDS", None, "afterwards, run new sequences of operations for so long"
        ),
        Option("emulate", "", "bool", "emulate the sharing that OpenCL and lavapipe lack"),
        Option("fault", "NAMES", None, "switch on faults of an emulated driver"),
        Option("quirk", "NAMES", None, "make the emulator correct but unusual in these ways"),
        Option("results", "FILE", "string", "write every result to this JSON Lines file"),
        Option("html", "FILE", "string", "write a report page"),
        Option("trace", "FILE", None, "log each driver call, with its arguments and result"),
        Option("label", "TEXT", None, "name this run after a commit, a build or a machine"),
        Option("resume", "", None, "continue the run in the results file, or start it"),
        Option("baseline", "FILE", "paths", "fail only on results worse than this file's"),
        Option("save-baseline", "FILE", None, "record this run's results as a baseline"),
        Option("accept", "", None, "save the baseline even if that loses passes"),
        Option("flakes", "FILE", "paths", "patterns of cases that are allowed to vary"),
        Option("skips", "FILE", "paths", "patterns of cases that must not be run"),
        Option("strict", "", "bool", "fail on every difference from the baseline"),
        Option("shard", "I/N", None, "run the Ith of N equal shares"),
        Option("bisect", "", None, "exit as `git bisect run` expects: 0 good, 1 bad, 125 skip"),
    )
}
SWITCHES = ("--gpu", "--gpu-interop")  # The second is for projects that have their own --gpu.
SWITCH_DEST = "gpuinterop"
TYPED = pytest.StashKey[Namespace]()  # The command line's options, without those of `addopts`.
SUITE = "gpuinterop"  # A case's node id is this, "::" and the case's id.


def add_ini_keys(parser: pytest.Parser) -> None:
    for option in OPTIONS.values():
        if option.ini_type:
            parser.addini(option.ini_key, f"default for {option.flag}", option.ini_type, None)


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
        takes = {"action": "append", "metavar": option.metavar}
        kind = takes if option.metavar else {"action": "store_true"}
        group.addoption(option.flag, dest=option.dest, help=option.help, **kind)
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
