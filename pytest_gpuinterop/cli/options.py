"""The options that commands share: `--output`, `--file`, `--label`, and those of the drivers."""

import argparse
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.files import (
    CASE_LIST,
    JUNIT,
    PAGE,
    check_kind,
    forget_report,
    kind_of_text,
    write_atomically,
)
from pytest_gpuinterop.base.option_table import OPTIONS
from pytest_gpuinterop.base.records import Results
from pytest_gpuinterop.reports.text import printable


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


_FORMAT_OF_SUFFIX = {".md": "markdown", ".htm": "html", ".xml": "junit"}


def words(text: str) -> list[str]:
    """The names in an option's value."""
    return text.lower().replace(",", " ").split() or [text]


def add_driver_options(parser: argparse.ArgumentParser, *names: str) -> None:
    """Those named, or all that `read_choice` reads. pytest's spellings work too."""
    every = ("emulate", "device", "window", "seed", "fault", "quirk", "egl-library", "peer-device")
    for name in names or (*every, "timeout"):
        parser.add_argument(f"--{name}", OPTIONS[name].flag, **OPTIONS[name].declaration)


def add_output_options(parser: argparse.ArgumentParser, formats: Sequence[str] = ()) -> None:
    """Add `--file`, and `--output` where there are several formats. The first is the default."""
    if formats:
        parser.add_argument(
            "--output",
            type=str.lower,
            choices=formats,
            metavar="FORMAT",
            help=f"{', '.join(formats)} (default: what --file's name suggests, or {formats[0]})",
        )
        parser.set_defaults(output_formats=formats)
    parser.add_argument("--file", type=Path, help="write here instead of to standard output")


def output_format(args: argparse.Namespace) -> str:
    if args.output:
        return str(args.output)
    guesses = []
    if args.file:
        name, suffix = args.file.name.lower(), args.file.suffix.lower()
        guesses = [name.replace(".", "-"), _FORMAT_OF_SUFFIX.get(suffix, suffix[1:])]
    formats: Sequence[str] = args.output_formats
    return next((guess for guess in guesses if guess in formats), formats[0])


def forget_last_page(args: argparse.Namespace) -> None:
    if kind := {"html": PAGE, "junit": JUNIT}.get(output_format(args)):
        forget_report(args.file, kind)


def emit(args: argparse.Namespace, text: str, inputs: Iterable[Path] = ()) -> None:
    """Write a command's product, but never over an input, or a file of another kind."""
    if args.file is None:
        try:
            sys.stdout.write(text)
            sys.stdout.flush()
        except BrokenPipeError:
            raise
        except OSError as error:
            raise BadInput(f"Cannot write to standard output: {error.strerror}.") from None
    elif args.file.resolve() in (path.resolve() for path in inputs):
        raise BadInput(f"--file={args.file} would overwrite an input. Give another name.")
    else:
        check_kind("--file", args.file, kind_of_text(text) or CASE_LIST)
        write_atomically(args.file, [text])


def exit_code(args: argparse.Namespace, passed: bool, failure: str) -> int:
    """With the product in a file, a failure would otherwise come without a word."""
    if args.file and not passed:
        print(printable(f"{failure}: see {args.file}."), file=sys.stderr)
    return 0 if passed else 1
