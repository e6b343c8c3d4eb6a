"""`gpuinterop bug FAULT`: a folder to attach to a driver's bug report."""

import argparse
import base64
import binascii
import shlex
from contextlib import suppress
from functools import partial
from pathlib import Path

from pytest_gpuinterop.base import privacy
from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.files import write_atomically
from pytest_gpuinterop.base.names import LONGEST_NAME, some_names
from pytest_gpuinterop.base.records import FAILING, Results
from pytest_gpuinterop.capabilities.doctor import check_up
from pytest_gpuinterop.cli.options import add_driver_options
from pytest_gpuinterop.cli.repro import case_named
from pytest_gpuinterop.gate.judge import read_judged
from pytest_gpuinterop.reports.bug import bug_report
from pytest_gpuinterop.reports.doctor import checkup_text
from pytest_gpuinterop.reports.faults import Fault, faults_of
from pytest_gpuinterop.reports.html import PICTURE_NAMES
from pytest_gpuinterop.reports.summary import repro_command
from pytest_gpuinterop.reports.text import printable
from pytest_gpuinterop.repro.writing import promise_of, write_reproducer
from pytest_gpuinterop.results.journal import USUAL_PATH
from pytest_gpuinterop.runner.drivers import Given, read_choice

_SOURCE = "repro.c"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("fault", metavar="FAULT", help="its name in a report, or one of its cases")
    parser.add_argument(
        "results",
        nargs="?",
        type=Path,
        metavar="RESULTS",
        help="from --gpu-results (default: the last run in this folder)",
    )
    parser.add_argument("--folder", type=Path, help="a new one (default: named after the fault)")


def run(args: argparse.Namespace) -> int:
    if not (args.results or USUAL_PATH.exists()):
        raise BadInput(
            "pytest's cache here has no run. Name a file from --gpu-results after FAULT."
        )
    results = read_judged(args.results or USUAL_PATH)
    fault = _fault_named(results, args.fault)
    folder = args.folder or Path(fault.name)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BadInput(f"{folder} exists and is not an empty folder. Give another --folder.")
    texts, pictures, account = _contents(results, fault)
    for name, text in texts.items():
        write_atomically(folder / name, [text])
    for name, png in pictures.items():
        (folder / f"{name}.png").write_bytes(png)
    print(printable(f"Wrote {folder}: {', '.join([*texts, *(f'{it}.png' for it in pictures)])}."))
    print(printable(account))
    return 0


def _fault_named(results: Results, text: str) -> Fault:
    wanted, faults = text.rpartition("::")[2].strip().lower(), faults_of(results.cases)
    fileable = [fault for fault in faults if fault.to_reproduce]
    for fault in fileable:
        if wanted == fault.name or any(case.id == wanted for case in fault.cases):
            return fault
    has = some_names(fault.name for fault in fileable) or "none"
    raise BadInput(f"The run has no driver fault called {text[:LONGEST_NAME]!r}. It has {has}.")


def _contents(results: Results, fault: Fault) -> tuple[dict[str, str], dict[str, bytes], str]:
    """The text files and the pictures by name, and a sentence on the reproducer."""
    assert fault.to_reproduce
    run = results.run.for_case(fault.example)
    anonymous = partial(privacy.anonymous, machine=run.machine)
    _, _, *options, _ = shlex.split(repro_command(run, fault.to_reproduce))
    add_driver_options(parser := argparse.ArgumentParser(exit_on_error=False))
    try:
        drivers = read_choice(Given(parser.parse_known_args(options)[0]))
    except argparse.ArgumentError as problem:
        raise BadInput(f"The run's own options are wrong: {problem}") from None
    texts, steps, promise = {}, [], {}
    try:
        route, case = case_named(fault.to_reproduce)
        promise = promise_of(route, case, fault.example.cause)
        written = write_reproducer(route, [case], _SOURCE, drivers, anonymous)
    except BadInput as problem:
        account = f"There is no reproducer in C. {problem}"
    else:
        texts[_SOURCE], account = written.source, written.origin
        steps = [f"{written.compile_line} && ./repro"]
        if not (written.result and written.result.status in FAILING):
            account += " So it has not been seen to fail: run it on the faulty driver first."
    pictures = {}
    for name in filter(fault.example.pictures.get, PICTURE_NAMES):
        with suppress(binascii.Error, ValueError):
            pictures[name] = base64.b64decode(fault.example.pictures[name], validate=True)
    steps = [f"# {account}", *steps, "# With pytest-gpuinterop:"]
    checkup = check_up(drivers.timeout, drivers.device, drivers.environment())
    texts["doctor.txt"] = anonymous(checkup_text(checkup, "terminal"))
    report = bug_report(results, fault, promise, steps, [*pictures])
    return {"report.md": report, **texts}, pictures, account
