"""`gpuinterop history`."""

import argparse
from pathlib import Path

from pytest_gpuinterop.cli.options import add_output_options, emit, output_format
from pytest_gpuinterop.reports.history import FORMS, history_text
from pytest_gpuinterop.triage.history import find_faults, read_timeline


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, metavar="FOLDER", help="has the results files, at any depth"
    )
    add_output_options(parser, FORMS)
    parser.epilog = "Exits 0 whatever it finds."


def run(args: argparse.Namespace) -> int:
    timeline = read_timeline(args.folder)
    text = history_text(timeline, find_faults(timeline), output_format(args))
    emit(args, text, [args.folder / each.name for each in timeline.runs])
    return 0
