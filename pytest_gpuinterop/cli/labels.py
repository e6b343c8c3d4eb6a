"""`--label`, with which a pipeline makes sure that a file is from its own run."""

import argparse

from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.records import Results


def add_label_option(parser: argparse.ArgumentParser, files: str) -> None:
    parser.add_argument("--label", metavar="TEXT", help=f"{files} must have this --gpu-label")


def check_label(args: argparse.Namespace, name: str, results: Results) -> None:
    if args.label is None:
        return
    if not (wanted := args.label.strip()):  # Such as an unset shell variable.
        raise BadInput("--label is empty.")
    if results.run.label != wanted:
        has = f"the label {results.run.label!r}" if results.run.label else "no label"
        raise BadInput(f"{name} is not from the run {wanted!r}: it has {has}.")
