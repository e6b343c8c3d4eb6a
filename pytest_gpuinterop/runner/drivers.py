"""The options and variables that steer drivers, read alike by pytest and by the commands."""

import math
import os
import re
from argparse import Namespace
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pytest_gpuinterop.apis.dma_buf import PEER_DEVICE_VARIABLE
from pytest_gpuinterop.apis.gl import EGL_LIBRARY_VARIABLE
from pytest_gpuinterop.apis.registry import SETUPS, declared
from pytest_gpuinterop.base.errors import BadInput, Unavailable
from pytest_gpuinterop.base.names import matching, one_of
from pytest_gpuinterop.base.option_table import OPTIONS
from pytest_gpuinterop.base.privacy import SECRET_NAME, without_secrets
from pytest_gpuinterop.emulator import emulation_environment
from pytest_gpuinterop.emulator.fault import QUIRKS
from pytest_gpuinterop.emulator.faults import fault_environment, faults_named

# Those of drivers that serve several APIs. Each `Api` declares its own.
_STEERS_DRIVERS = re.compile(
    r"(MESA|GALLIUM|LP|LVP|ZINK|DRI|__NV|RADV|ACO|AMD|ROCR|HSA|INTEL|ANV|NVK|TU|PAN|GPUINTEROP)_\w+"
    r"|LD_LIBRARY_PATH|LD_PRELOAD|(WAYLAND_)?DISPLAY"
)

USUAL_TIMEOUT = 60.0


def steering_variables(added: Mapping[str, str], more_starts: Iterable[str] = ()) -> dict[str, str]:
    """`more_starts` are the `variables` of APIs that this process has not imported."""
    starts = (*declared("variables"), *more_starts)
    return {
        name: without_secrets(value)  # Results files get passed around.
        for name, value in sorted({**os.environ, **added}.items())
        if (_STEERS_DRIVERS.fullmatch(name) or name.startswith(starts))
        if not SECRET_NAME.search(name)
    }


class Given:
    """The values that the user gave for options, by their names in `OPTIONS`."""

    def __init__(self, options: Namespace) -> None:
        self._options = options

    def switch(self, name: str) -> bool:
        return bool(self._option(name) or self._default(name))

    def text(self, name: str, default: str = "") -> str:
        return (self.values(name) or [default])[-1]

    def names(self, name: str) -> tuple[str, ...]:
        # A device's name may hold spaces.
        separators = r"\s*,\s*" if name == "device" else r"[\s,]+"
        values = self.values(name)
        words = [word for value in values for word in re.split(separators, value.lower()) if word]
        if values and not words:
            raise BadInput(f"{OPTIONS[name].flag} is empty")
        return tuple(words)

    def seconds(self, name: str, default: float) -> float:
        if not (text := self.text(name)):
            return default
        with suppress(ValueError):
            if 0 < (seconds := float(text)) < math.inf:
                return seconds
        raise BadInput(f"{OPTIONS[name].flag} needs a number of seconds above 0, not {text!r}")

    def paths(self, name: str) -> tuple[Path, ...]:
        return tuple(self._folder(name) / os.path.expanduser(each) for each in self.values(name))

    def path(self, name: str) -> Path | None:
        return (None, *self.paths(name))[-1]

    def values(self, name: str) -> list[str]:
        if values := self._option(name):
            if not all(value.strip() for value in values):  # Such as an unset shell variable.
                raise BadInput(f"{OPTIONS[name].flag} is empty")
            return [value.strip() for value in values]
        default = self._default(name)
        several = default if isinstance(default, list) else [default]
        return [str(value) for value in several if value not in (None, "")]

    def _option(self, name: str) -> list[str] | None:
        return getattr(self._options, OPTIONS[name].dest, None)

    def _default(self, name: str) -> object:
        return None

    def _folder(self, name: str) -> Path:
        """That to which the option's paths are relative."""
        return Path.cwd()


@dataclass(frozen=True)
class DriverChoice:
    """Which drivers to load, and all else without which a case might give another result."""

    emulate: bool
    fault: str
    quirks: tuple[str, ...]
    window: str  # Empty for the first set-up that opens.
    egl_library: Path | None
    devices: tuple[str, ...]
    peer_device: str
    seed: int
    timeout: float

    @property
    def device(self) -> str:
        """The one that this process uses. Empty means the driver's default."""
        return self.devices[0] if self.devices else ""

    def environment(self) -> dict[str, str]:
        """The variables that a process needs before it loads drivers. It may build the emulator."""
        chosen = {EGL_LIBRARY_VARIABLE: self.egl_library, PEER_DEVICE_VARIABLE: self.peer_device}
        variables, flag = {name: str(it) for name, it in chosen.items() if it}, "--gpu-emulate"
        try:
            variables |= emulation_environment(os.environ) if self.emulate else {}
            flag = "--gpu-fault" if self.fault else "--gpu-quirk"
            return variables | fault_environment(self.fault, self.quirks)
        except Unavailable as problem:
            raise BadInput(f"{flag}: {problem}") from None

    def as_flags(self) -> list[str]:
        values = {
            "fault": self.fault,
            "quirk": ",".join(self.quirks),
            "window": self.window,
            "egl-library": self.egl_library,
            "device": self.device,
            "peer-device": self.peer_device,
            "seed": self.seed,
            "timeout": "" if self.timeout == USUAL_TIMEOUT else f"{self.timeout:g}",
        }
        flags = [f"{OPTIONS[name].flag}={value}" for name, value in values.items() if value]
        return ["--gpu-emulate", *flags] if self.emulate else flags


def read_choice(given: Given, timeout: float = USUAL_TIMEOUT) -> DriverChoice:
    """Raises `BadInput`."""
    faults_named(given.text("fault"))  # A misspelt one stops the run now.
    window = one_of("--gpu-window", given.text("window", "auto").lower(), ("auto", *SETUPS))
    if not re.fullmatch(r"[0-9]{1,20}", seed := given.text("seed", "0")):
        raise BadInput(f"--gpu-seed needs a whole number of at most 20 digits, not {seed!r}")
    if (library := given.path("egl-library")) and not library.is_file():
        raise BadInput(f"--gpu-egl-library needs a file such as libEGL.so, and {library} is none")
    quirks = matching("--gpu-quirk", given.names("quirk"), QUIRKS)
    if quirks and not given.switch("emulate"):
        raise BadInput("--gpu-quirk changes the emulator, so it needs --gpu-emulate")
    return DriverChoice(
        emulate=given.switch("emulate"),
        fault=given.text("fault").lower(),
        quirks=tuple(quirks),
        window=window.removeprefix("auto"),
        egl_library=library,
        devices=given.names("device"),
        peer_device=given.text("peer-device").lower(),
        seed=int(seed),
        timeout=given.seconds("timeout", timeout),
    )
