"""Setting up a `--gpu` run: everything is checked here, before any driver loads."""

import pickle
import sys
from collections.abc import Generator
from dataclasses import replace
from typing import Any

import pytest

from pytest_gpuinterop.errors import BadInput
from pytest_gpuinterop.options import OPTIONS
from pytest_gpuinterop.reports.text import printable
from pytest_gpuinterop.results.gate import Gate
from pytest_gpuinterop.session import arguments
from pytest_gpuinterop.session.executor import Executor
from pytest_gpuinterop.session.outputs import check_outputs
from pytest_gpuinterop.session.plan import PLAN, ROUTES, Plan
from pytest_gpuinterop.session.recorder import Recorder
from pytest_gpuinterop.session.resume import read_earlier_run
from pytest_gpuinterop.session.selection import known_routes, named_routes, select_cases
from pytest_gpuinterop.session.settings import read_settings
from pytest_gpuinterop.session.shortcut import Shortcut
from pytest_gpuinterop.session.workers import WORKER_KEY, Outbox, WorkerLink

_CANNOT_BE_JUDGED = 125
_ABORT_BISECTION = 128
_RUNS_NO_TEST = ("collectonly", "setuponly", "showfixtures", "show_fixtures_per_test", "cacheshow")


def around_the_run(config: pytest.Config) -> Generator[None, Any, Any]:
    """The body of the wrapper of `pytest_cmdline_main`."""
    option = config.option
    if getattr(option, "numprocesses", None) and option.dist == "no":
        option.dist = "worksteal"  # Its contiguous blocks keep a worker on few routes.
    starter = _Starter()
    config.pluginmanager.register(starter)
    if not _bisecting(config) or hasattr(config, "workerinput"):
        return (yield)
    try:
        status = yield
    except pytest.UsageError as error:
        print("ERROR:", *error.args, file=sys.stderr)
        return _ABORT_BISECTION
    if starter.interrupted:
        return _ABORT_BISECTION
    if starter.recorder and starter.recorder.judged:
        return status if status == pytest.ExitCode.OK else pytest.ExitCode.TESTS_FAILED
    return _CANNOT_BE_JUDGED


def _bisecting(config: pytest.Config) -> bool:
    return bool(config.getoption(OPTIONS["bisect"].dest, False))


class _Starter:
    def __init__(self) -> None:
        self.recorder: Recorder | None = None
        self.interrupted = False

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        if config.option.help:
            return
        try:
            config.stash[ROUTES] = known_routes(config)
            pasted = arguments.take_pasted_ids(config)
            if _bisecting(config):
                config.args = []  # The user's own tests have no say on the driver's history.
            if hasattr(config, "workerinput"):
                _start_worker(config, pickle.loads(config.workerinput[WORKER_KEY]))
            else:
                self._start_controller(config, pasted)
        except BadInput as problem:
            raise pytest.UsageError(printable(problem)) from None

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.interrupted = excinfo.type is KeyboardInterrupt

    def _start_controller(self, config: pytest.Config, pasted: tuple[str, ...]) -> None:
        arguments.check_configuration_was_found(config)
        routes = config.stash[ROUTES]
        settings = read_settings(config)
        settings = replace(settings, cases=settings.cases + pasted)
        named = named_routes(settings, routes)
        suite = bool(pasted) or _bisecting(config) or arguments.wants_suite(config)
        cases = select_cases(settings, routes) if suite else []
        gate = Gate.load(
            settings.baselines if suite else (),
            settings.flakes,
            settings.skips,
            named=named,
            strict=settings.strict,
            saving=bool(settings.save_baseline),
        )
        dry = any(config.getoption(name, False) for name in _RUNS_NO_TEST)
        distributed = config.getoption("dist", "no") != "no" and bool(config.option.tx) and not dry
        if len(settings.devices) > 1 and not (distributed or dry):
            raise BadInput("several devices in --gpu-device need a worker each: add -n")
        recording = suite and not dry
        earlier = read_earlier_run(settings) if recording and settings.resume else None
        plan = config.stash[PLAN] = Plan(
            settings, gate, suite, {case.id: case for case in earlier.cases} if earlier else {}
        )
        if recording:
            check_outputs(settings)
            self.recorder = Recorder(config, plan, earlier)
            config.pluginmanager.register(self.recorder)
        if config.pluginmanager.hasplugin("xdist"):
            config.pluginmanager.register(WorkerLink(plan, self.recorder))
        if suite and not distributed:
            config.pluginmanager.register(Executor(config, plan, cases, self.recorder))
            config.pluginmanager.register(Shortcut())


def _start_worker(config: pytest.Config, plan: Plan) -> None:
    config.stash[PLAN] = plan
    if plan.suite:
        cases = select_cases(plan.settings, config.stash[ROUTES])
        outbox = None if config.option.setuponly else Outbox(config)
        if outbox:
            config.pluginmanager.register(outbox)
        config.pluginmanager.register(Executor(config, plan, cases, outbox))
        config.pluginmanager.register(Shortcut())
