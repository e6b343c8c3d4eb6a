"""`gpuinterop compare`."""

import argparse
from pathlib import Path

from pytest_gpuinterop.cli.options import (
    add_label_option,
    add_output_options,
    check_label,
    emit,
    exit_code,
    forget_last_page,
    output_format,
)
from pytest_gpuinterop.gate.comparison import compare, read_snapshot
from pytest_gpuinterop.reports.changes import FORMS, comparison_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", type=Path, metavar="OLD", help="a results file or a baseline")
    parser.add_argument("new", type=Path, metavar="NEW", nargs="+", help="each is held to OLD")
    add_label_option(parser, "each NEW")
    add_output_options(parser, FORMS)
    parser.epilog = "Exits 1 on a regression, and unless each NEW is a whole and sound run."


def run(args: argparse.Namespace) -> int:
    forget_last_page(args)
    paths = [args.old, *args.new]
    old, *others = map(read_snapshot, paths)
    for new in others:
        check_label(args, new.name, new.results)
    comparisons = [compare(old, new) for new in others]
    emit(args, comparison_text(comparisons, output_format(args)), paths)
    return exit_code(args, all(each.passed for each in comparisons), "The comparison failed")
