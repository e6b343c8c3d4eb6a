"""`gpuinterop compare`."""

import argparse
from pathlib import Path

from pytest_gpuinterop.cli.output import add_output_options, emit, exit_code, output_format
from pytest_gpuinterop.reports.changes import html_comparison, terminal_comparison
from pytest_gpuinterop.results.compare import Release, compare
from pytest_gpuinterop.results.file import read_results

_WRITERS = {"terminal": terminal_comparison, "html": html_comparison}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", type=Path, metavar="OLD", help="the results file to compare with")
    parser.add_argument("new", type=Path, metavar="NEW", nargs="+", help="each is held to OLD")
    add_output_options(parser, list(_WRITERS))
    parser.epilog = "Exits 1 on a regression, and if any file is cut off."


def run(args: argparse.Namespace) -> int:
    paths = [args.old, *args.new]
    old, *others = (Release(str(path), read_results(path)) for path in paths)
    comparisons = [compare(old, new) for new in others]
    emit(args, _WRITERS[output_format(args)](comparisons), paths)
    return exit_code(args, all(each.passed for each in comparisons), "The comparison failed")
