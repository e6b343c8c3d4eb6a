"""`gpuinterop doctor`."""

import argparse
from dataclasses import replace

from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.capabilities.doctor import check_up
from pytest_gpuinterop.cli.options import (
    add_driver_options,
    add_output_options,
    emit,
    output_format,
)
from pytest_gpuinterop.reports.doctor import FORMS, checkup_text
from pytest_gpuinterop.runner.drivers import Given, read_choice


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_driver_options(parser, "emulate", "device", "egl-library", "peer-device", "timeout")
    add_output_options(parser, FORMS)
    parser.epilog = "Exits 0 whatever it finds."


def run(args: argparse.Namespace) -> int:
    drivers, advice = read_choice(Given(args), timeout=30), []
    try:
        environment = drivers.environment()
    except BadInput as problem:
        environment = replace(drivers, emulate=False).environment()
        advice.append(f"The emulator is not in use: {problem}")
    checkup = check_up(drivers.timeout, drivers.device, environment)
    checkup.advice += advice
    emit(args, checkup_text(checkup, output_format(args)))
    return 0
