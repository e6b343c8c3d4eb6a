"""The options that choose the drivers to record on. pytest's spellings work too."""

import argparse
import os
from collections.abc import Sequence

from pytest_gpuinterop.apis.registry import SETUPS
from pytest_gpuinterop.apis.side import Opening
from pytest_gpuinterop.base.errors import BadInput, Unavailable
from pytest_gpuinterop.base.names import matching
from pytest_gpuinterop.cli.output import words
from pytest_gpuinterop.cli.probing import add_choice_options, add_timeout_option, choice_environment
from pytest_gpuinterop.emulator import emulation_environment
from pytest_gpuinterop.emulator.fault import QUIRKS
from pytest_gpuinterop.emulator.faults import fault_environment
from pytest_gpuinterop.repro.running import Drivers


def add_driver_options(parser: argparse.ArgumentParser) -> None:
    def add(name: str, meaning: str, **settings: object) -> None:
        parser.add_argument(f"--{name}", f"--gpu-{name}", help=meaning, **settings)  # type: ignore[arg-type]

    add("emulate", "emulate the sharing that OpenCL and lavapipe lack", action="store_true")
    add("device", "an index, a render node, or a part of the device's name", default="")
    add(
        "window",
        "the window system or the allocator (default: the first that works)",
        type=str.lower,
        choices=SETUPS,
    )
    add("seed", "of the test data", type=int, default=0)
    add("fault", "emulated faults to switch on", type=str.lower, default="")
    add("quirk", "emulated quirks to switch on", type=words, default=[])
    add_choice_options(parser)
    add_timeout_option(parser, 60)


def drivers_of(args: argparse.Namespace) -> Drivers:
    quirks = matching("--quirk", args.quirk, QUIRKS)
    try:
        variables = emulation_environment(os.environ) if args.emulate else {}
        variables |= fault_environment(args.fault, quirks)
    except Unavailable as problem:
        raise BadInput(str(problem)) from None
    variables |= choice_environment(args.egl_library, args.peer_device)
    return Drivers(Opening(args.window or "", args.device), variables, args.seed, args.timeout)


def drivers_from_options(options: Sequence[str]) -> Drivers:
    """From those with which a run's cases are run again."""
    parser = argparse.ArgumentParser(exit_on_error=False)
    add_driver_options(parser)
    try:
        return drivers_of(parser.parse_known_args(options)[0])
    except argparse.ArgumentError as problem:
        raise BadInput(f"The run's own options are wrong: {problem}") from None
