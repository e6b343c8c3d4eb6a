"""`gpuinterop repro CASE`: one standalone C file that makes a case's calls."""

import argparse
import shlex
from pathlib import Path

from pytest_gpuinterop.atomic import write_atomically
from pytest_gpuinterop.errors import BadInput
from pytest_gpuinterop.names import LONGEST_NAME, nearest
from pytest_gpuinterop.repro.program import c_source, compile_line, program_name
from pytest_gpuinterop.routes import BUILTIN_ROUTES
from pytest_gpuinterop.suite.case import Case
from pytest_gpuinterop.suite.matrix import cases, find_case

_EXAMPLE = "vk-gl/rgba8/2d/gl.upload-to-vk.copy"
_SIGNATURE = b"Written by pytest-gpuinterop"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("case", metavar="CASE", help=f"a case id, such as {_EXAMPLE}")
    parser.add_argument(
        "--file", type=Path, help="the C file to write (default: one named after the case, here)"
    )


def run(args: argparse.Namespace) -> int:
    case = _case_named(args.case)
    path = args.file or Path(case.id.replace("/", "_") + ".c")
    if path.suffix != ".c" or not path.name.isprintable():
        raise BadInput(f"--file={path}: give a printable name that ends in .c, as compilers need.")
    source = c_source(case, path.name)
    _check_replaceable(path)
    write_atomically(path, [source])
    print(f"Wrote {path}. Build and run it:")
    if path.parent != Path():
        print(f"  cd {shlex.quote(str(path.parent.absolute()))}")
    print(f"  {compile_line(case, path.name)}")
    print(f"  ./{shlex.quote(program_name(path.name))}")
    return 0


def _case_named(text: str) -> Case:
    """The case of an id as users paste it: alone, as a node id, or as a line of a baseline."""
    if ".py::" in text:
        raise BadInput("That is a test of your own. Only the suite's cases have reproducers.")
    case_id = text.rpartition("::")[2].partition(",")[0].strip().lower()[:LONGEST_NAME]
    routes = {route.name: route for route in BUILTIN_ROUTES}
    route = routes.get(case_id.partition("/")[0])
    if route is None:
        raise BadInput(
            f"{case_id!r} does not start with one of the routes {', '.join(routes)}. "
            f"A case id looks like {_EXAMPLE}."
        )
    if case := find_case(route, case_id):
        return case
    known = [case.id for case in cases(route, "default")]
    raise BadInput(f"There is no case {case_id!r}. The nearest is {nearest(case_id, known)}.")


def _check_replaceable(path: Path) -> None:
    """Only an earlier reproducer is written over, since any other C file is somebody's work."""
    try:
        with path.open("rb") as existing:
            start = existing.read(1024)
    except OSError:
        return  # Writing will say what is wrong, if anything is.
    if start and _SIGNATURE not in start:
        raise BadInput(f"{path} exists and is not a reproducer. Give another --file.")
