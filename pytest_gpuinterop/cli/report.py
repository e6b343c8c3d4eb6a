"""`gpuinterop report`."""

import argparse
import shutil
from collections.abc import Callable
from pathlib import Path

from pytest_gpuinterop.base.records import Results
from pytest_gpuinterop.cli.options import add_output_options, emit, forget_last_page, output_format
from pytest_gpuinterop.gate.judge import read_judged
from pytest_gpuinterop.reports.deqp import failures_csv, results_csv
from pytest_gpuinterop.reports.html import html_report
from pytest_gpuinterop.reports.junit import junit_report
from pytest_gpuinterop.reports.run import closing_section, markdown_report
from pytest_gpuinterop.reports.summary import caveats, verdict


def _terminal_report(results: Results) -> str:
    """What `pytest --gpu -v` closes with, and then the verdict."""
    out = closing_section(results, shutil.get_terminal_size().columns, verbose=True)
    out.block()
    for line in (*caveats(results), ": ".join(verdict(results))):
        out.point(line)
    return str(out)


_WRITERS: dict[str, Callable[[Results], str]] = {
    "terminal": _terminal_report,
    "html": html_report,
    "markdown": markdown_report,
    "junit": junit_report,
    "results-csv": results_csv,
    "failures-csv": failures_csv,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("results", type=Path, metavar="RESULTS", help="from --gpu-results")
    add_output_options(parser, list(_WRITERS))


def run(args: argparse.Namespace) -> int:
    forget_last_page(args)
    results, form = read_judged(args.results), output_format(args)
    text = html_report(results, str(args.results)) if form == "html" else _WRITERS[form](results)
    emit(args, text, [args.results])
    return 0
