"""Setting up a `--gpu` run: everything is checked here, before any driver loads."""

import pickle
import sys
from collections.abc import Generator
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import pytest

from pytest_gpuinterop.errors import BadInput
from pytest_gpuinterop.options import OPTIONS
from pytest_gpuinterop.reports.text import printable
from pytest_gpuinterop.results.claims import mark_as_outdated, sole_writer
from pytest_gpuinterop.session import arguments
from pytest_gpuinterop.session.cancelling import treat_sigterm_as_ctrl_c
from pytest_gpuinterop.session.executor import Executor
from pytest_gpuinterop.session.fast_reports import FastReports
from pytest_gpuinterop.session.gate_setup import set_up_gate
from pytest_gpuinterop.session.last_failed import LastRun
from pytest_gpuinterop.session.outputs import check_outputs, start_trace
from pytest_gpuinterop.session.plan import PLAN, ROUTES, Plan
from pytest_gpuinterop.session.recorder import Recorder
from pytest_gpuinterop.session.resume import read_earlier_run
from pytest_gpuinterop.session.selection import known_routes, select_cases
from pytest_gpuinterop.session.settings import Given, read_settings
from pytest_gpuinterop.session.xdist import WORKER_KEY, Outbox, WorkerLink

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
        good = status == pytest.ExitCode.OK and not starter.recorder.only_failures
        return pytest.ExitCode.OK if good else pytest.ExitCode.TESTS_FAILED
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
        given = Given(config)
        gated = bool(given.paths("baseline"))
        suite = bool(pasted) or _bisecting(config) or arguments.wants_suite(config, gated=gated)
        dry = any(config.getoption(name, False) for name in _RUNS_NO_TEST)
        recording = suite and not dry
        if recording and (results := given.path("results")):
            # Before anything else can stop this run.
            mark_as_outdated(results, resuming=given.switch("resume") and not _bisecting(config))
        routes = config.stash[ROUTES] = known_routes(config)
        arguments.check_configuration_was_found(config)
        settings = read_settings(config)
        settings = replace(settings, cases=settings.cases + pasted)
        cases = select_cases(settings, routes) if suite else []
        gate, notes = set_up_gate(config, settings, routes, cases)
        distributed = config.getoption("dist", "no") != "no" and bool(config.option.tx) and not dry
        if len(settings.devices) > 1 and not (distributed or dry):
            raise BadInput("several devices in --gpu-device need a worker each: add -n")
        if not dry:
            start_trace(settings)
        plan = config.stash[PLAN] = Plan(settings, gate, suite, notes=notes)
        if recording:
            self.recorder = _start_recording(config, plan)
        if config.pluginmanager.hasplugin("xdist"):
            config.pluginmanager.register(WorkerLink(plan, self.recorder))
        if suite and not distributed:
            config.pluginmanager.register(Executor(config, plan, cases, self.recorder))
            config.pluginmanager.register(FastReports())


def _start_recording(config: pytest.Config, plan: Plan) -> Recorder:
    """Claim the outputs, and complete the plan with what earlier runs have left."""
    settings = plan.settings
    check_outputs(settings)
    if settings.results:
        claim = ExitStack()
        claim.enter_context(sole_writer(settings.results))
        config.add_cleanup(claim.close)
    if reason := LastRun(config, settings).why_run_everything():
        plan.failures_first = True
        plan.notes.append(f"--lf ran every selected case, because {reason}.")
    if settings.resume and settings.bisect:
        plan.notes.append("--gpu-bisect started anew: an earlier file may be another commit's.")
    earlier = read_earlier_run(settings) if settings.resume and not settings.bisect else None
    plan.earlier = {case.id: case for case in earlier.cases} if earlier else {}
    _follow(config, plan)
    recorder = Recorder(config, plan, earlier)
    config.pluginmanager.register(recorder)
    return recorder


def _follow(config: pytest.Config, plan: Plan) -> None:
    """What each process of a run of the suite does to itself."""
    treat_sigterm_as_ctrl_c(config)
    if plan.failures_first:
        config.option.lf, config.option.failedfirst = False, True


def _start_worker(config: pytest.Config, plan: Plan) -> None:
    config.stash[ROUTES], config.stash[PLAN] = known_routes(config), plan
    if plan.suite:
        _follow(config, plan)
        cases = select_cases(plan.settings, config.stash[ROUTES])
        outbox = None if config.option.setuponly else Outbox(config)
        if outbox:
            config.pluginmanager.register(outbox)
        config.pluginmanager.register(Executor(config, plan, cases, outbox))
        config.pluginmanager.register(FastReports())
