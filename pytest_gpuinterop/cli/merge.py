"""`gpuinterop merge`."""

import argparse
import sys
from pathlib import Path

from pytest_gpuinterop.cli.options import add_label_option, add_output_options, check_label, emit
from pytest_gpuinterop.gate.judge import read_judged
from pytest_gpuinterop.gate.merge import merge
from pytest_gpuinterop.reports.summary import caveats, problems, verdict
from pytest_gpuinterop.reports.text import printable
from pytest_gpuinterop.results.file import to_lines
from pytest_gpuinterop.results.journal import mark_as_outdated, running_note


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "shards", type=Path, metavar="SHARD", nargs="+", help="every shard's results file"
    )
    add_label_option(parser, "every shard")
    add_output_options(parser)
    parser.epilog = "Exits 1 if the whole run failed, and 4 if the files are not one whole run."


def run(args: argparse.Namespace) -> int:
    if args.file and args.file.resolve() not in (path.resolve() for path in args.shards):
        mark_as_outdated(args.file)
    shards = [(str(path), read_judged(path)) for path in args.shards]
    for name, shard in shards:
        check_label(args, name, shard)
    results = merge(shards)
    emit(args, "".join(to_lines(results)), args.shards)
    if args.file and args.file.is_file():
        running_note(args.file).unlink(missing_ok=True)
    for line in (": ".join(verdict(results)), *problems(results), *caveats(results)):
        print(printable(line), file=sys.stderr)
    return 0 if results.passed else 1
