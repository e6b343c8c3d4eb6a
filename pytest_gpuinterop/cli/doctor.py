"""`gpuinterop doctor`."""

import argparse
import os

from pytest_gpuinterop.base.errors import Unavailable
from pytest_gpuinterop.capabilities.doctor import check_up
from pytest_gpuinterop.cli.output import add_output_options, emit, output_format
from pytest_gpuinterop.cli.probing import add_choice_options, add_timeout_option, choice_environment
from pytest_gpuinterop.emulator import emulation_environment
from pytest_gpuinterop.reports.doctor import FORMS, checkup_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--emulate",
        "--gpu-emulate",
        action="store_true",
        help="add the layers that emulate sharing, as `pytest --gpu-emulate` does",
    )
    parser.add_argument(
        "--device",
        "--gpu-device",
        default="",
        help="open the routes on this device: an index, a render node, or a part of its name",
    )
    add_choice_options(parser)
    add_timeout_option(parser, 30)
    add_output_options(parser, FORMS)
    parser.epilog = "Exits 0 whatever it finds."


def run(args: argparse.Namespace) -> int:
    environment, advice = {}, []
    try:
        environment = emulation_environment(os.environ) if args.emulate else {}
    except Unavailable as problem:
        advice.append(f"The emulator is not in use: {problem}")
    environment |= choice_environment(args.egl_library, args.peer_device)
    checkup = check_up(args.timeout, args.device, environment)
    checkup.advice += advice
    emit(args, checkup_text(checkup, output_format(args)))
    return 0
