"""The option that every command which loads drivers has."""

import argparse
import math
from pathlib import Path

from pytest_gpuinterop.apis.dma_buf import PEER_DEVICE_VARIABLE
from pytest_gpuinterop.apis.gl import EGL_LIBRARY_VARIABLE
from pytest_gpuinterop.base.errors import BadInput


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


def add_choice_options(parser: argparse.ArgumentParser, peer: bool = True) -> None:
    """Those that `choice_environment` takes."""
    meaning = "take EGL and OpenGL ES from this library, such as ANGLE's"
    parser.add_argument(
        "--egl-library", "--gpu-egl-library", type=Path, metavar="FILE", help=meaning
    )
    if peer:
        meaning = "import dma-bufs on this device"
        parser.add_argument(
            "--peer-device", "--gpu-peer-device", type=str.lower, default="", help=meaning
        )


def choice_environment(egl_library: Path | None, peer_device: str = "") -> dict[str, str]:
    """The variables that tell a process which EGL to load, and where to import dma-bufs."""
    if egl_library and not egl_library.is_file():
        raise BadInput(
            f"--gpu-egl-library needs a file such as libEGL.so, and {egl_library} is none"
        )
    chosen = {
        EGL_LIBRARY_VARIABLE: str(egl_library.absolute()) if egl_library else "",
        PEER_DEVICE_VARIABLE: peer_device,
    }
    return {name: value for name, value in chosen.items() if value}
