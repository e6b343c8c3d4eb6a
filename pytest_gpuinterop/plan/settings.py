"""The settings of a run, checked and merged from the command line and the ini file."""

import re
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path

import pytest

from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.names import one_of
from pytest_gpuinterop.base.option_table import OPTIONS
from pytest_gpuinterop.base.records import LEVELS, Scope
from pytest_gpuinterop.base.trace import VARIABLE as TRACE_VARIABLE
from pytest_gpuinterop.formats import plain_name
from pytest_gpuinterop.plan.arguments import pasted_ids
from pytest_gpuinterop.runner.drivers import DriverChoice, Given, read_choice

_LONGEST_LABEL = 200


@dataclass(frozen=True)
class Settings(DriverChoice):
    """A run's options, one field for each. Names are in lower case, and may be globs."""

    routes: tuple[str, ...]
    formats: tuple[str, ...]
    targets: tuple[str, ...]
    cases: tuple[str, ...]
    level: str
    level_is_given: bool
    no_suite: bool
    isolate: bool
    expect_renderer: str
    explore: float  # Seconds.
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

    def environment(self) -> dict[str, str]:
        return super().environment() | ({TRACE_VARIABLE: str(self.trace)} if self.trace else {})

    def as_flags(self) -> list[str]:
        return super().as_flags() + (["--gpu-isolate"] if self.isolate else [])


def read_settings(config: pytest.Config) -> Settings:
    given = GivenToPytest(config, config.option)
    settings = Settings(
        **vars(read_choice(given)),
        routes=given.names("route"),
        formats=tuple(map(plain_name, given.names("format"))),
        targets=given.names("target"),
        cases=tuple(name.rpartition("::")[2] for name in given.names("case")) + pasted_ids(config),
        level=one_of("--gpu-level", given.text("level", "default").lower(), LEVELS),
        level_is_given=bool(given.text("level")),
        no_suite=given.switch("no-suite"),
        isolate=given.switch("isolate"),
        expect_renderer=_regex(given.text("expect-renderer")),
        explore=given.seconds("explore", 0),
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
    return settings


class GivenToPytest(Given):
    """The values that the user gave, on the command line or else in the ini file."""

    def __init__(self, config: pytest.Config, options: Namespace) -> None:
        super().__init__(options)
        self._config = config

    def _default(self, name: str) -> object:
        option = OPTIONS[name]
        try:
            return self._config.getini(option.ini_key) if option.ini_type else None
        except (TypeError, ValueError) as error:
            raise BadInput(f"{option.ini_key} in the configuration file: {error}") from None

    def _folder(self, name: str) -> Path:
        ini = None if self._option(name) else self._config.inipath
        return ini.parent if ini else self._config.invocation_params.dir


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


def _shard(text: str) -> tuple[int, int] | None:
    if not text:
        return None
    match = re.fullmatch(r"([0-9]{1,6})\s*/\s*([0-9]{1,6})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise BadInput(f"--gpu-shard needs I/N with I from 1 to N, such as 2/4, not {text!r}")
    return int(match[1]), int(match[2])
