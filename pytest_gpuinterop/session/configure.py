"""Setting up a `--gpu` run: everything is checked here, before any driver loads."""

import pickle
import sys
from collections.abc import Generator
from contextlib import ExitStack
from dataclasses import replace

import pytest

from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.options import OPTIONS
from pytest_gpuinterop.own_tests.child_main import IS_ISOLATED
from pytest_gpuinterop.own_tests.isolated import Elsewhere
from pytest_gpuinterop.pytest_internals import collect_everything, step_runner
from pytest_gpuinterop.reports.text import printable
from pytest_gpuinterop.results.file_lock import mark_as_outdated, sole_writer
from pytest_gpuinterop.session import arguments
from pytest_gpuinterop.session.cancelling import treat_sigterm_as_ctrl_c
from pytest_gpuinterop.session.closing_section import ClosingSection
from pytest_gpuinterop.session.events import Listener
from pytest_gpuinterop.session.fast_reports import FastReports
from pytest_gpuinterop.session.gate_setup import listed_tests, set_up_gate
from pytest_gpuinterop.session.gc_tuning import RareCollections
from pytest_gpuinterop.session.judge import CANNOT_BE_JUDGED, JUDGE, Judge
from pytest_gpuinterop.session.last_failed import LastRun
from pytest_gpuinterop.session.outputs import check_outputs, start_trace
from pytest_gpuinterop.session.plan import PLAN, ROUTES, Plan
from pytest_gpuinterop.session.progress import ShortProgress
from pytest_gpuinterop.session.recorder import Recorder
from pytest_gpuinterop.session.resume import read_earlier_run
from pytest_gpuinterop.session.selection import known_routes, select_cases
from pytest_gpuinterop.session.settings import Given, read_settings
from pytest_gpuinterop.session.shard import ShareChooser
from pytest_gpuinterop.session.suite_plugin import SuitePlugin
from pytest_gpuinterop.session.xdist import WORKER_KEY, Outbox, WorkerLink
from pytest_gpuinterop.suite.case import Case

_ABORT_BISECTION = 128


def around_the_run(config: pytest.Config) -> Generator[None, int, int]:
    """The body of the wrapper of `pytest_cmdline_main`."""
    if config.getoption("numprocesses", None) and config.getoption("dist", "") == "no":
        config.option.dist = "worksteal"  # Its contiguous blocks keep a worker on few routes.
    with ExitStack() as after_the_run:
        starter = _Starter(after_the_run)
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
    judge = config.stash.get(JUDGE, None)
    return judge.bisection_status(status) if judge else CANNOT_BE_JUDGED


def _bisecting(config: pytest.Config) -> bool:
    return bool(config.getoption(OPTIONS["bisect"].dest, False))


class _Starter:
    """The plugin that checks the options, and then registers the run's other plugins."""

    def __init__(self, after_the_run: ExitStack) -> None:
        self._after_the_run = after_the_run
        self.interrupted = False

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        if config.getoption("help", False):
            return
        if IS_ISOLATED in config.stash:  # Its plan is there, and its parent keeps the records.
            config.stash[ROUTES] = known_routes(config)
            return
        try:
            pasted = arguments.take_pasted_ids(config, no_suite=Given(config).switch("no-suite"))
            if _bisecting(config):
                config.args = []  # The user's own tests have no say on the driver's history.
            if not config.args:
                config.pluginmanager.register(RareCollections(self._after_the_run))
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
        no_suite = given.switch("no-suite")
        wanted = arguments.wants_suite(config, gated=bool(given.paths("baseline")))
        suite = not no_suite and (bool(pasted) or _bisecting(config) or wanted)
        dry = arguments.runs_no_test(config)
        if (suite or no_suite) and not dry and (results := given.path("results")):
            # Before anything else can stop this run.
            mark_as_outdated(results, resuming=given.switch("resume") and not _bisecting(config))
        routes = config.stash[ROUTES] = known_routes(config)
        arguments.check_configuration_was_found(config)
        if no_suite:
            arguments.check_nothing_needs_the_suite(config, pasted)
        settings = read_settings(config)
        settings = replace(settings, cases=settings.cases + pasted)
        if settings.explore and not suite:
            raise BadInput("--gpu-explore follows the generated suite, so give no path of tests")
        cases = select_cases(settings, routes) if suite else []
        gate, notes = set_up_gate(config, settings, routes, cases)
        distributed = arguments.uses_workers(config)
        if len(settings.devices) > 1 and not (distributed or dry):
            raise BadInput("several devices in --gpu-device need a worker each: add -n")
        if not dry:
            start_trace(settings)
        if not (suite or no_suite):  # The files that the ini file names are for whole runs.
            settings = replace(settings, results=None, html=None, save_baseline=None)
        gated = suite or no_suite or gate.baseline is not None
        plan = Plan(settings, gate, suite, gated, listed_tests(gate, settings), notes=notes)
        config.stash[PLAN] = plan
        recorder = None if dry else _start_recording(config, plan)
        judge = config.stash[JUDGE] = Judge(config, plan, recorder)
        config.pluginmanager.register(judge)
        config.pluginmanager.register(ClosingSection(judge, plan))
        if suite:
            config.pluginmanager.register(ShortProgress())
        if config.pluginmanager.hasplugin("xdist"):
            config.pluginmanager.register(WorkerLink(plan, recorder))
        if not distributed:
            _add_runners(config, plan, cases, recorder)


def _start_recording(config: pytest.Config, plan: Plan) -> Recorder:
    """Claim the outputs, and complete the plan with what earlier runs have left."""
    settings = plan.settings
    check_outputs(settings)
    if settings.results:
        claim = ExitStack()
        claim.enter_context(sole_writer(settings.results))
        config.add_cleanup(claim.close)
    last_run = LastRun(config, plan)
    plan.last_failed = last_run.failed_cases()
    if reason := last_run.why_run_everything():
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
    """What each process of a run does to itself."""
    if plan.gated:
        treat_sigterm_as_ctrl_c(config)
    if plan.failures_first:
        config.option.lf, config.option.failedfirst = False, True
        if not collect_everything(config):
            plan.listed_tests = set()  # Or they would seem to have vanished.


def _start_worker(config: pytest.Config, plan: Plan) -> None:
    config.stash[ROUTES], config.stash[PLAN] = known_routes(config), plan
    _follow(config, plan)
    cases = select_cases(plan.settings, config.stash[ROUTES]) if plan.suite else []
    outbox = None if config.getoption("setuponly", False) else Outbox(config)
    if outbox:
        config.pluginmanager.register(outbox)
    _add_runners(config, plan, cases, outbox)


def _add_runners(
    config: pytest.Config, plan: Plan, cases: list[Case], listener: Listener | None
) -> None:
    """The plugins of a process that runs tests. Of two wrappers, the later is the outer."""
    if plan.suite:
        config.pluginmanager.register(SuitePlugin(config, plan, cases, listener))
        if run_steps := step_runner():
            config.pluginmanager.register(FastReports(run_steps))
    if listener:
        config.pluginmanager.register(Elsewhere(plan, listener))
    config.pluginmanager.register(ShareChooser(plan, listener))
