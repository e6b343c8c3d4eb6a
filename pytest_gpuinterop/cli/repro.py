"""`gpuinterop repro CASE`: one standalone C file that makes a case's calls."""

import argparse
import re
import shlex
import sys
from pathlib import Path

from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.files import write_atomically
from pytest_gpuinterop.base.names import LONGEST_NAME, nearest
from pytest_gpuinterop.cli.options import add_driver_options
from pytest_gpuinterop.reports.text import printable
from pytest_gpuinterop.repro.program import SIGNATURE, program_name
from pytest_gpuinterop.repro.writing import write_reproducer
from pytest_gpuinterop.routes import BUILTIN_ROUTES, installed_routes
from pytest_gpuinterop.routes.base import BaseRoute
from pytest_gpuinterop.runner.drivers import Given, read_choice
from pytest_gpuinterop.suite.case import Case
from pytest_gpuinterop.suite.matrix import cases, find_case

_EXAMPLE = "vk-gl/rgba8/2d/gl.upload-to-vk.copy"
_BEFORE_AN_ID = re.compile(r", *(?=[\w.-]+/)")
_LONGEST_STEM = 120  # A sequence's id can be longer than a file's name may be.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "cases",
        nargs="+",
        metavar="CASE",
        help=f"a case id, such as {_EXAMPLE}; or several, to run in turn",
    )
    parser.add_argument(
        "--file", type=Path, help="the C file to write (default: one named after the case, here)"
    )
    add_driver_options(parser)


def run(args: argparse.Namespace) -> int:
    texts = (each for text in args.cases for each in _BEFORE_AN_ID.split(text))
    (route, *others), chosen = zip(*map(case_named, texts), strict=True)
    if set(others) - {route}:
        raise BadInput("The cases of one reproducer must be of one route.")
    path = args.file or Path(chosen[-1].id.replace("/", "_")[:_LONGEST_STEM] + ".c")
    if path.suffix != ".c" or not path.name.isprintable():
        raise BadInput(f"--file={path}: give a printable name that ends in .c, as compilers need.")
    _check_replaceable(path)
    written = write_reproducer(route, chosen, path.name, read_choice(Given(args)))
    write_atomically(path, [written.source])
    print(printable(written.origin), file=sys.stderr)
    print(f"Wrote {path}. Build and run it:")
    if path.parent != Path():
        print(f"  cd {shlex.quote(str(path.parent.absolute()))}")
    print(f"  {written.compile_line}")
    print(f"  ./{shlex.quote(program_name(path.name))}")
    return 0


def case_named(text: str) -> tuple[type[BaseRoute], Case]:
    """The case of an id as users paste it: alone, as a node id, or as a line of a baseline."""
    if ".py::" in text:
        raise BadInput("That is a test of your own. Only the suite's cases have reproducers.")
    case_id = text.rpartition("::")[2].partition(",")[0].strip().lower()
    shown = repr(case_id[:LONGEST_NAME])
    routes = {route.name: route for route in BUILTIN_ROUTES}
    if (name := case_id.partition("/")[0]) not in routes:
        routes |= {route.name: route for route in installed_routes()[0]}
    route = routes.get(name)
    if route is None:
        raise BadInput(
            f"{shown} does not start with one of the routes {', '.join(routes)}. "
            f"A case id looks like {_EXAMPLE}."
        )
    if case := find_case(route, case_id):
        return route, case
    known = [case.id for case in cases(route, "default")]
    raise BadInput(f"There is no case {shown}. The nearest is {nearest(case_id, known)}.")


def _check_replaceable(path: Path) -> None:
    """Only an earlier reproducer is written over, since any other C file is somebody's work."""
    try:
        with path.open("rb") as existing:
            start = existing.read(1024)
    except OSError:
        return  # Writing will say what is wrong, if anything is.
    if start and SIGNATURE.encode() not in start:
        raise BadInput(f"{path} exists and is not a reproducer. Give another --file.")
