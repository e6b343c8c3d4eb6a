"""Choose a command, run it, and turn what stops it into a line and one of pytest's exit codes."""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.reports.text import printable
from pytest_gpuinterop.version import VERSION

# Each is a module beside this one, with `add_arguments(parser)` and `run(args) -> int`.
COMMANDS = {
    "doctor": "list the drivers, and say which routes are ready or why not",
    "formats": "list the formats that each driver claims, and which of them work",
    "report": "turn a results file into a summary, a web page, Markdown, JUnit or CSV",
    "compare": "show regressions, fixes and changed drivers between runs or baselines",
    "baseline": "write or update a baseline from a results file, wholly or in part",
    "history": "say where each fault began and ended in a folder of results files",
    "merge": "join the results files of a run's shards",
    "repro": "write a standalone C program for one case",
    "bug": "write a folder to attach to a bug report about one fault",
    "emulate": "run any program with emulated OpenCL-GL sharing, and name its misuse",
}

INTERRUPTED = 2
USAGE_ERROR = 4
CLOSED_PIPE = 141  # What a shell reports for SIGPIPE. Never 0: the verdict was not reached.


class _Parser(argparse.ArgumentParser):
    """A parser that raises `BadInput` where argparse would exit."""

    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message}. See `{self.prog} --help`.")


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Pages say that they are, when redirected too.
    try:
        code = _run(words)
        sys.stdout.flush()
    except BadInput as error:
        print(f"gpuinterop: error: {printable(error)}", file=sys.stderr)
        return USAGE_ERROR
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # For the flush at exit.
        return CLOSED_PIPE
    except KeyboardInterrupt:
        return INTERRUPTED
    return code


def _run(words: list[str]) -> int:
    parser = _Parser(
        prog="gpuinterop",
        description="Tools around `pytest --gpu`, which tests sharing between GPU APIs.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {VERSION}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(
            name, help=summary, description=description, allow_abbrev=False
        )
        if words[:1] == [name]:
            module = importlib.import_module(f"{__package__}.{name}")
            module.add_arguments(command)
            command.set_defaults(run_command=module.run)
    args = parser.parse_args(words or ["--help"])
    return int(args.run_command(args))
