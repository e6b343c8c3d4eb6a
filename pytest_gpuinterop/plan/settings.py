"""The settings of a run, checked and merged from the command line and the ini file."""

import os
import platform
import re
import shlex
from argparse import Namespace
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.names import one_of
from pytest_gpuinterop.base.option_table import OPTIONS
from pytest_gpuinterop.base.records import LEVELS, RouteRecord, Scope
from pytest_gpuinterop.base.trace import VARIABLE as TRACE_VARIABLE
from pytest_gpuinterop.formats import plain_name
from pytest_gpuinterop.options import is_typed
from pytest_gpuinterop.plan.arguments import pasted_ids
from pytest_gpuinterop.runner import kernel_log
from pytest_gpuinterop.runner.drivers import DriverChoice, Given, read_choice

WRONG_DRIVER = "stopping, as another driver answered than was expected"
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
    expect_drivers: tuple[str, ...]
    kernel_log: Path | None
    explore: float  # Seconds.
    repeat: tuple[int, float] | None  # The runs of each case, and the seconds for all.
    results: Path | None
    html: Path | None
    trace: Path | None
    label: str
    machine: str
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
    kept_files: tuple[str, ...]  # The flags of outputs that the project sets for every run.

    @property
    def scope(self) -> Scope:
        return Scope(self.level, [*self.routes], [*self.formats], [*self.targets], [*self.cases])

    def environment(self) -> dict[str, str]:
        paths = {TRACE_VARIABLE: self.trace, kernel_log.VARIABLE: self.kernel_log}
        return super().environment() | {name: str(path) for name, path in paths.items() if path}

    def as_flags(self) -> list[str]:
        isolate = ["--gpu-isolate"] if self.isolate else []
        # Or running one case again would replace the whole run's files.
        return [*super().as_flags(), *isolate, *(f"{it}={os.devnull}" for it in self.kept_files)]

    @property
    def in_lock_step(self) -> bool:
        """Whether no child may work ahead: a resumed run must know which case was running."""
        return self.resume or bool(self.repeat)

    def why_not_expected(self, name: str, route: RouteRecord) -> str:
        """A sentence, if an open route is not on the device and the build that the user named."""
        renderer = route.drivers[0]["device"] if route.drivers else ""
        if not re.search(self.expect_renderer, renderer, re.IGNORECASE):
            return (
                f'The renderer is "{renderer}", which does not match "{self.expect_renderer}" from '
                "--gpu-expect-renderer. Check that the driver loads, or choose with --gpu-device."
            )
        files = [each for driver in route.drivers for each in driver.get("libraries", ())]
        facts = [*(driver["version"] for driver in route.drivers), *route.gpus.values()]
        facts += [text for each in files for text in (each["path"], each["build_id"])]
        for pattern in self.expect_drivers:
            if not any(re.search(pattern, fact, re.IGNORECASE) for fact in facts):
                return (
                    f'{name} is not on the expected build: "{pattern}" from --gpu-expect-driver '
                    f"matches none of {'; '.join(dict.fromkeys(facts))}. Check the installation."
                )
        return ""


def read_settings(config: pytest.Config) -> Settings:
    given = GivenToPytest(config, config.option)
    kept = [name for name in ("results", "html") if given.path(name)]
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
        expect_renderer=_regex("renderer", given.text("expect-renderer")),
        expect_drivers=tuple(_regex("driver", each) for each in given.values("expect-driver")),
        kernel_log=given.path("kernel-log"),
        repeat=_repeat(given.text("repeat")),
        explore=given.seconds("explore", 0),
        results=given.path("results"),
        html=given.path("html"),
        trace=given.path("trace"),
        label=_short("--gpu-label", given.text("label")),
        machine=_short("--gpu-machine", given.text("machine", platform.node())),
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
        kept_files=tuple(OPTIONS[name].flag for name in kept if not is_typed(config, name)),
    )
    if settings.resume and not settings.results:
        raise BadInput("--gpu-resume needs --gpu-results=FILE, the file to continue")
    try:
        if settings.kernel_log:
            kernel_log.KernelLog(str(settings.kernel_log)).close()
    except OSError as error:
        problem = f"cannot follow {settings.kernel_log}: {error.strerror}"
        raise BadInput(f"--gpu-kernel-log: {problem}") from None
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
            value = self._config.getini(option.ini_key) if option.ini_type else None
        except (TypeError, ValueError) as error:
            raise BadInput(f"{option.ini_key} in the configuration file: {error}") from None
        if option.metavar == "FILE" and isinstance(value, list):
            return [path for line in value for path in self._paths_in(name, line)]
        return value

    def _paths_in(self, name: str, line: str) -> list[str]:
        """A line is one path, spaces and all, unless each of its words is a file."""
        with suppress(ValueError):
            words = shlex.split(line)
            if all((self._folder(name) / os.path.expanduser(it)).exists() for it in words):
                return words
        return [line]

    def _folder(self, name: str) -> Path:
        ini = None if self._option(name) else self._config.inipath
        return ini.parent if ini else self._config.invocation_params.dir


def _regex(thing: str, text: str) -> str:
    flag = f"--gpu-expect-{thing}"
    try:
        re.compile(text)
    except re.error as error:
        raise BadInput(f"{flag}: {text!r} is not a regular expression: {error}") from None
    if (thing == "driver" or text.strip("^.*$")) and re.search(text, ""):
        raise BadInput(f"{flag}: {text!r} would match every {thing}")
    return text


def _repeat(text: str) -> tuple[int, float] | None:
    if re.fullmatch(r"[1-9][0-9]{0,8}", text):
        return int(text), 0
    time = re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]+)?) ?([smh])(?:in)?", text.lower())
    if time and float(time[1]):
        return 2, float(time[1]) * 60 ** "smh".index(time[2])
    if text:
        raise BadInput(
            f"--gpu-repeat needs a count, or a time such as 90s, 30m or 8h, not {text!r}"
        )
    return None


def _short(flag: str, text: str) -> str:
    if len(text) > _LONGEST_LABEL:
        raise BadInput(f"{flag} is over the limit of {_LONGEST_LABEL} characters")
    return text


def _shard(text: str) -> tuple[int, int] | None:
    if not text:
        return None
    match = re.fullmatch(r"([0-9]{1,6})\s*/\s*([0-9]{1,6})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise BadInput(f"--gpu-shard needs I/N with I from 1 to N, such as 2/4, not {text!r}")
    return int(match[1]), int(match[2])
