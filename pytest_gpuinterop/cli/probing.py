"""The option that every command which loads drivers has."""

import argparse
import math


def seconds_above_zero(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds above 0")
    return seconds


def add_timeout_option(parser: argparse.ArgumentParser, default: float) -> None:
    parser.add_argument(
        "--timeout",
        "--gpu-timeout",
        type=seconds_above_zero,
        default=default,
        metavar="SECONDS",
        help=f"for each question to a driver (default: {default:g})",
    )
