"""The settings of a run, checked and merged from the command line and the ini file."""

import os
import re
from argparse import ArgumentTypeError, Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from pytest_gpuinterop.apis.registry import SETUPS
from pytest_gpuinterop.base.errors import BadInput, Unavailable
from pytest_gpuinterop.base.names import matching, one_of
from pytest_gpuinterop.base.records import LEVELS, Scope
from pytest_gpuinterop.base.trace import VARIABLE as TRACE_VARIABLE
from pytest_gpuinterop.cli.probing import choice_environment, seconds_above_zero
from pytest_gpuinterop.emulator import emulation_environment
from pytest_gpuinterop.emulator.fault import QUIRKS
from pytest_gpuinterop.emulator.faults import fault_environment, faults_named
from pytest_gpuinterop.formats import plain_name
from pytest_gpuinterop.options import OPTIONS
from pytest_gpuinterop.session.arguments import pasted_ids

_DEFAULT_TIMEOUT = "60"
_LONGEST_LABEL = 200


@dataclass(frozen=True)
class Settings:
    """A run's options, one field for each. Names are in lower case, and may be globs."""

    routes: tuple[str, ...]
    formats: tuple[str, ...]
    targets: tuple[str, ...]
    cases: tuple[str, ...]
    level: str
    level_is_given: bool
    no_suite: bool
    isolate: bool
    window: str
    egl_library: Path | None
    devices: tuple[str, ...]
    peer_device: str
    expect_renderer: str
    timeout: float
    seed: int
    explore: float  # Seconds.
    emulate: bool
    fault: str
    quirks: tuple[str, ...]
    results: Path | None
    html: Path | None
    trace: Path | None
    label: str
    resume: bool
    baselines: tuple[Path, ...]
    save_baseline: Path | None
    accept: bool
    flakes: tuple[Path, ...]
    skips: tuple[Path, ...]
    strict: bool
    shard: tuple[int, int] | None
    bisect: bool
    capture: bool  # Not with -s, which shows what drivers print.

    @property
    def scope(self) -> Scope:
        return Scope(self.level, [*self.routes], [*self.formats], [*self.targets], [*self.cases])

    @property
    def device(self) -> str:
        """The one that this process uses. Empty means the driver's default."""
        return self.devices[0] if self.devices else ""

    def driver_environment(self) -> dict[str, str]:
        """The variables that a process needs before it loads drivers. It may build the emulator."""
        try:
            variables = emulation_environment(os.environ) if self.emulate else {}
        except Unavailable as problem:
            raise BadInput(f"--gpu-emulate: {problem}") from None
        variables |= choice_environment(self.egl_library, self.peer_device)
        variables |= {TRACE_VARIABLE: str(self.trace)} if self.trace else {}
        try:
            return variables | fault_environment(self.fault, self.quirks)
        except Unavailable as problem:
            raise BadInput(f"--gpu-{'fault' if self.fault else 'quirk'}: {problem}") from None

    def again(self) -> list[str]:
        """The options without which a case might give another result."""
        values = {
            "fault": self.fault,
            "quirk": ",".join(self.quirks),
            "window": "" if self.window == "auto" else self.window,
            "egl-library": self.egl_library,
            "device": self.device,
            "peer-device": self.peer_device,
            "seed": self.seed,
            "timeout": "" if self.timeout == float(_DEFAULT_TIMEOUT) else f"{self.timeout:g}",
        }
        words = [f"{OPTIONS[name].flag}={value}" for name, value in values.items() if value]
        return ["--gpu-emulate"] * self.emulate + words + ["--gpu-isolate"] * self.isolate


def read_settings(config: pytest.Config) -> Settings:
    given = Given(config, config.option)
    fault = given.text("fault").lower()
    faults_named(fault)  # A misspelt one stops the run now.
    explore = given.text("explore")
    settings = Settings(
        routes=given.names("route"),
        formats=tuple(map(plain_name, given.names("format"))),
        targets=given.names("target"),
        cases=tuple(name.rpartition("::")[2] for name in given.names("case")) + pasted_ids(config),
        level=one_of("--gpu-level", given.text("level", "default").lower(), LEVELS),
        level_is_given=bool(given.text("level")),
        no_suite=given.switch("no-suite"),
        isolate=given.switch("isolate"),
        window=one_of("--gpu-window", given.text("window", "auto").lower(), ("auto", *SETUPS)),
        egl_library=given.path("egl-library"),
        devices=given.names("device"),
        peer_device=given.text("peer-device").lower(),
        expect_renderer=_regex(given.text("expect-renderer")),
        timeout=_seconds("--gpu-timeout", given.text("timeout", _DEFAULT_TIMEOUT)),
        seed=_seed(given.text("seed", "0")),
        explore=_seconds("--gpu-explore", explore) if explore else 0,
        emulate=given.switch("emulate"),
        fault=fault,
        quirks=tuple(matching("--gpu-quirk", given.names("quirk"), QUIRKS)),
        results=given.path("results"),
        html=given.path("html"),
        trace=given.path("trace"),
        label=_label(given.text("label")),
        resume=given.switch("resume"),
        baselines=given.paths("baseline"),
        save_baseline=given.path("save-baseline"),
        accept=given.switch("accept"),
        flakes=given.paths("flakes"),
        skips=given.paths("skips"),
        strict=given.switch("strict"),
        shard=_shard(given.text("shard")),
        bisect=given.switch("bisect"),
        capture=config.getoption("capture", "fd") != "no",
    )
    if settings.resume and not settings.results:
        raise BadInput("--gpu-resume needs --gpu-results=FILE, the file to continue")
    if settings.accept and not settings.save_baseline:
        raise BadInput("--gpu-accept needs --gpu-save-baseline=FILE, the file to change")
    if settings.quirks and not settings.emulate:
        raise BadInput("--gpu-quirk changes the emulator, so it needs --gpu-emulate")
    return settings


class Given:
    """The values that the user gave, on the command line or else in the ini file."""

    def __init__(self, config: pytest.Config, options: Namespace) -> None:
        self._config = config
        self._options = options

    def switch(self, name: str) -> bool:
        return bool(self._typed(name) or self._ini(name))

    def text(self, name: str, default: str = "") -> str:
        return (self._values(name) or [default])[-1]

    def names(self, name: str) -> tuple[str, ...]:
        # A device's name may hold spaces.
        separators = r"\s*,\s*" if name == "device" else r"[\s,]+"
        values = self._values(name)
        words = [word for value in values for word in re.split(separators, value.lower()) if word]
        if values and not words:
            raise BadInput(f"{OPTIONS[name].flag} is empty")
        return tuple(words)

    def paths(self, name: str) -> tuple[Path, ...]:
        config = self._config
        from_ini = config.inipath and not self._typed(name)
        base = (
            config.inipath.parent if config.inipath and from_ini else config.invocation_params.dir
        )
        return tuple(base / os.path.expanduser(value) for value in self._values(name))

    def path(self, name: str) -> Path | None:
        paths = self.paths(name)
        return paths[-1] if paths else None

    def _values(self, name: str) -> list[str]:
        if typed := self._typed(name):
            if not all(value.strip() for value in typed):  # Such as an unset shell variable.
                raise BadInput(f"{OPTIONS[name].flag} is empty")
            return [value.strip() for value in typed]
        ini = self._ini(name)
        values = ini if isinstance(ini, list) else [ini]
        return [str(value) for value in values if value not in (None, "")]

    def _typed(self, name: str) -> Any:
        return getattr(self._options, OPTIONS[name].dest, None)

    def _ini(self, name: str) -> Any:
        option = OPTIONS[name]
        try:
            return self._config.getini(option.ini_key) if option.ini_type else None
        except (TypeError, ValueError) as error:
            raise BadInput(f"{option.ini_key} in the configuration file: {error}") from None


def _regex(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        message = f"--gpu-expect-renderer: {text!r} is not a regular expression: {error}"
        raise BadInput(message) from None
    if text.strip("^.*$") and re.search(text, ""):
        raise BadInput(f"--gpu-expect-renderer: {text!r} would match every renderer")
    return text


def _label(text: str) -> str:
    if len(text) > _LONGEST_LABEL:
        raise BadInput(f"--gpu-label is over the limit of {_LONGEST_LABEL} characters")
    return text


def _seconds(flag: str, text: str) -> float:
    try:
        return seconds_above_zero(text)
    except ArgumentTypeError:
        raise BadInput(f"{flag} needs a number of seconds above 0, not {text!r}") from None


def _seed(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,20}", text):
        raise BadInput(f"--gpu-seed needs a whole number of at most 20 digits, not {text!r}")
    return int(text)


def _shard(text: str) -> tuple[int, int] | None:
    if not text:
        return None
    match = re.fullmatch(r"([0-9]{1,6})\s*/\s*([0-9]{1,6})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise BadInput(f"--gpu-shard needs I/N with I from 1 to N, such as 2/4, not {text!r}")
    return int(match[1]), int(match[2])
