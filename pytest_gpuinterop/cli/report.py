"""`gpuinterop report`."""

import argparse
import shutil
from pathlib import Path

from pytest_gpuinterop.base.records import EndRecord, Results
from pytest_gpuinterop.cli.output import add_output_options, emit, output_format
from pytest_gpuinterop.reports.deqp import failures_csv, results_csv
from pytest_gpuinterop.reports.html import html_report
from pytest_gpuinterop.reports.markdown import markdown_report
from pytest_gpuinterop.reports.summary import caveats, verdict
from pytest_gpuinterop.reports.terminal import closing_lines
from pytest_gpuinterop.reports.text import printable
from pytest_gpuinterop.results.file_lock import read_current


def _terminal_report(results: Results) -> str:
    """What `pytest --gpu -v` closes with, and then the verdict."""
    end = results.end or EndRecord(seconds=0, passed=False)
    closing = closing_lines(results, end, shutil.get_terminal_size().columns, verbose=True)
    lines = [*(text for text, _ in closing), "", *caveats(results), ": ".join(verdict(results))]
    return "".join(f"{printable(line)}\n" for line in lines)


_WRITERS = {
    "terminal": _terminal_report,
    "html": html_report,
    "markdown": markdown_report,
    "results-csv": results_csv,
    "failures-csv": failures_csv,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("results", type=Path, metavar="RESULTS", help="from --gpu-results")
    add_output_options(parser, list(_WRITERS))


def run(args: argparse.Namespace) -> int:
    emit(args, _WRITERS[output_format(args)](read_current(args.results)), [args.results])
    return 0
