"""Setting up a `--gpu` run: everything is checked here, before any driver loads."""

import pickle
import sys
from collections.abc import Generator, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import pytest

from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.option_table import OPTIONS
from pytest_gpuinterop.base.records import is_own_test
from pytest_gpuinterop.gate.baseline import load_baseline
from pytest_gpuinterop.gate.lists import check_list, notes_on_whole_ids
from pytest_gpuinterop.gate.rules import Gate
from pytest_gpuinterop.options import SWITCH_DEST, TYPED, is_typed
from pytest_gpuinterop.own_tests.child_main import IS_ISOLATED
from pytest_gpuinterop.own_tests.isolated import Elsewhere
from pytest_gpuinterop.plan import arguments
from pytest_gpuinterop.plan.plan import PLAN, ROUTES, EventSink, Plan
from pytest_gpuinterop.plan.selection import Routes, known_routes, named_routes, select_cases
from pytest_gpuinterop.plan.settings import GivenToPytest, Settings, read_settings
from pytest_gpuinterop.pytest_internals import collect_everything, step_runner
from pytest_gpuinterop.reports.text import printable
from pytest_gpuinterop.results.journal import sole_writer
from pytest_gpuinterop.session.closing import CANNOT_BE_JUDGED, Closer
from pytest_gpuinterop.session.debt import DebtTaker
from pytest_gpuinterop.session.earlier_runs import LastRun, read_earlier_run
from pytest_gpuinterop.session.fast_reports import FastReports
from pytest_gpuinterop.session.outputs import (
    check_outputs,
    disown_last_run,
    is_same_file,
    junit_file,
)
from pytest_gpuinterop.session.process import (
    RareCollections,
    guarding_exit,
    treat_sigterm_as_ctrl_c,
)
from pytest_gpuinterop.session.recorder import Recorder
from pytest_gpuinterop.session.resets import ResetWatch
from pytest_gpuinterop.session.suite_plugin import SuitePlugin
from pytest_gpuinterop.session.terminal import ClosingSection, ShortProgress
from pytest_gpuinterop.session.xdist import WORKER_KEY, Outbox, WorkerLink
from pytest_gpuinterop.suite.case import Case
from pytest_gpuinterop.suite.matrix import cases as cases_of

_ABORT_BISECTION = 128


def set_up_gate(
    config: pytest.Config, settings: Settings, routes: Routes, *, suite: bool
) -> tuple[Gate, list[str]]:
    """The gate, and notes for the user."""
    applies = suite or settings.no_suite or any(map(_own_tests_in, settings.baselines))
    baselines, notes = list(settings.baselines if applies else ()), []
    typed, saved = is_typed(config, "baseline"), settings.save_baseline
    # A typed baseline that is missing is a job that has lost its file, and must not pass.
    if saved and not (typed or saved.exists()):
        baselines = [path for path in baselines if not is_same_file(path, saved)]
        if len(baselines) < len(settings.baselines):
            notes.append(f"{saved} did not exist, so this run was not held to it.")
    gate = Gate.load(
        baselines,
        settings.flakes,
        settings.skips,
        named=named_routes(settings, routes),
        strict=settings.strict and not settings.bisect,  # Or a commit with a fix would be bad.
        saving=bool(saved),
    )
    gate.run = replace(gate.run, level=settings.level, scope=settings.scope)
    if suite and saved and saved.is_file() and saved not in baselines:
        lines = load_baseline([saved]).cases
        gate.saved_costs = {name: line.cost for name, line in lines.items() if line.cost}
    gate.any_renderer = bool(settings.expect_renderer)
    gate.excuses_failures = typed or not settings.bisect
    if gate.baseline and not gate.excuses_failures:
        notes.append("--gpu-bisect excuses known failures only if --gpu-baseline is typed.")
    return gate, notes


def listed_tests(gate: Gate, settings: Settings) -> set[str]:
    """The own tests that have a line in the run's baseline, or in the one that it is to save."""
    held = set(filter(is_own_test, gate.baseline.cases if gate.baseline else ()))
    return held | _own_tests_in(settings.save_baseline) if settings.save_baseline else held


def _own_tests_in(path: Path) -> set[str]:
    """A file that has none must not slow or stop a run of a few tests, whatever state it is in."""
    with suppress(OSError):
        if path.is_file() and b"::" in path.read_bytes():
            return set(filter(is_own_test, load_baseline([path]).cases))
    return set()


def _count_cases_in(path: Path) -> int:
    with suppress(OSError):
        return sum(line.lstrip()[:1].isalnum() for line in path.read_bytes().splitlines())
    return 0


def check_lists(gate: Gate, routes: Routes, cases: list[Case]) -> Iterator[str]:
    """Try the flakes and skips files on the cases. It gives notes for the user."""
    selected = dict.fromkeys(case.id for case in cases)
    usual: list[str] = []
    for kind, listed in (("flakes", gate.flakes), ("skips", gate.skips)):
        if listed.patterns:
            usual = usual or [c.id for route in routes.values() for c in cases_of(route, "default")]
            yield from check_list(listed, selected, usual)
        yield from notes_on_whole_ids(kind, listed, selected)


def around_the_run(config: pytest.Config) -> Generator[None, int, int]:
    """The body of the wrapper of `pytest_cmdline_main`."""
    if config.getoption("numprocesses", None) and config.getoption("dist", "") == "no":
        config.option.dist = "worksteal"  # Its contiguous blocks keep a worker on few routes.
    if not (hasattr(config, "workerinput") or IS_ISOLATED in config.stash):
        disown_last_run(config, config.option)  # Before anything else can stop this run.
    with ExitStack() as after_the_run:
        starter = _Starter(after_the_run)
        config.pluginmanager.register(starter)
        bisecting = _bisecting(config) and not hasattr(config, "workerinput")
        try:
            status = yield
        except pytest.UsageError as error:
            if not bisecting:
                raise
            print("ERROR:", *error.args, file=sys.stderr)
            return _ABORT_BISECTION
    closer = starter.closer
    if not bisecting:  # Only now, since a hook may have replaced the session's status.
        return closer.exit_status(status) if closer else status
    if starter.interrupted:
        return _ABORT_BISECTION
    return closer.bisection_status() if closer else CANNOT_BE_JUDGED


def _bisecting(config: pytest.Config) -> bool:
    return bool(config.getoption(OPTIONS["bisect"].dest, False))


class _Starter:
    """The plugin that checks the options, and then registers the run's other plugins."""

    def __init__(self, after_the_run: ExitStack) -> None:
        self._after_the_run = after_the_run
        self.interrupted = False
        self.closer: Closer | None = None  # Only a controller that runs tests has one.

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        if config.getoption("help", False):
            return
        if IS_ISOLATED in config.stash:  # Its plan is there, and its parent keeps the records.
            config.stash[ROUTES] = known_routes(config)
            return
        try:
            arguments.keep_own_paths(
                config, no_suite=GivenToPytest(config, config.option).switch("no-suite")
            )
            if _bisecting(config):
                config.args = []  # The user's own tests have no say on the driver's history.
            config.stash[ROUTES] = known_routes(config)
            if hasattr(config, "workerinput"):
                _start_worker(config, pickle.loads(config.workerinput[WORKER_KEY]))
            else:
                self._start_controller(config)
            if not config.args:
                config.pluginmanager.register(RareCollections(self._after_the_run))
        except BadInput as problem:
            raise pytest.UsageError(printable(problem)) from None

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.interrupted = excinfo.type is KeyboardInterrupt

    def _start_controller(self, config: pytest.Config) -> None:
        plan, dry = _plan(config), arguments.runs_no_test(config.option)
        cases, stale = _cases_of(config, plan)
        plan.notes += check_lists(plan.gate, config.stash[ROUTES], cases) if cases else ()
        distributed = arguments.uses_workers(config)
        if len(plan.settings.devices) > 1 and not (distributed or dry):
            raise BadInput("several devices in --gpu-device need a worker each: add -n")
        recorder = None if dry else _start_recording(config, plan)
        _follow(config, plan)
        if recorder:
            closer = self.closer = Closer(config, plan, recorder)
            config.pluginmanager.register(closer)
            if config.args:
                self._after_the_run.enter_context(guarding_exit(lambda: closer.passed))
        config.pluginmanager.register(ClosingSection(self.closer, plan))
        if plan.suite:
            config.pluginmanager.register(ShortProgress())
        if config.pluginmanager.hasplugin("xdist"):
            config.pluginmanager.register(WorkerLink(plan, recorder))
        if not distributed:
            _add_runners(config, plan, cases, stale, recorder)


def _plan(config: pytest.Config) -> Plan:
    settings, typed = read_settings(config), config.stash[TYPED]
    no_suite, asked = settings.no_suite, arguments.Narrowing.of(config)
    arguments.check_arguments(config, no_suite=no_suite)
    suite = not no_suite and (
        settings.bisect or arguments.wants_suite(config, gated=bool(settings.baselines))
    )
    if (settings.explore or settings.repeat) and not suite:
        flag = "--gpu-explore follows" if settings.explore else "--gpu-repeat repeats"
        raise BadInput(f"{flag} the generated suite, so give no path of tests")
    gate, notes = set_up_gate(config, settings, config.stash[ROUTES], suite=suite)
    if not (suite or no_suite):  # The files that the ini file names are for whole runs.
        settings = replace(settings, results=None, html=None, save_baseline=None)
    gated = suite or no_suite or gate.baseline is not None
    plan = Plan(settings, gate, asked, suite, gated, listed_tests(gate, settings), notes=notes)
    if gate.baseline is None:
        plan.unread_lines = sum(map(_count_cases_in, settings.baselines))
    # With the switch in `addopts`, it is normal to run a few ordinary tests.
    narrowed = asked.filters or asked.paths is not None
    for_the_gate = is_typed(config, "no-suite", "baseline", "save-baseline")
    plan.must_test = getattr(typed, SWITCH_DEST) or for_the_gate or not narrowed
    if gate.baseline and gate.baseline.cases and not gate.baseline.is_fails_file:
        whole = not (narrowed or is_typed(config, "route", "format", "level"))
        plan.must_meet_baseline = (whole or for_the_gate) and not (asked.retries or settings.bisect)
    config.stash[PLAN] = plan
    return plan


def _cases_of(config: pytest.Config, plan: Plan) -> tuple[list[Case], list[str]]:
    if not plan.suite:
        return [], []
    return select_cases(plan.settings, config.stash[ROUTES], plan.gate.baseline)


def _start_recording(config: pytest.Config, plan: Plan) -> Recorder:
    """Claim the outputs, and complete the plan with what earlier runs have left."""
    settings = plan.settings
    check_outputs(settings, junit_file(config, config.option))
    if settings.results:
        claim = ExitStack()
        claim.enter_context(sole_writer(settings.results))
        config.add_cleanup(claim.close)
    last_run = LastRun(config, plan)
    plan.last_failed = last_run.failed_cases()
    if reason := last_run.why_run_everything():
        plan.failures_first = True
        plan.narrowing = replace(plan.narrowing, last_failed=False)
        plan.notes.append(f"--lf ran every selected case, because {reason}.")
    if plan.narrowing.last_failed and plan.last_failed:
        plan.must_test = False  # They may all be tests without a GPU.
    if settings.resume and settings.bisect:
        plan.notes.append("--gpu-bisect started anew: an earlier file may be another commit's.")
    earlier = read_earlier_run(settings) if settings.resume and not settings.bisect else None
    plan.earlier = {case.id: case for case in earlier.cases} if earlier else {}
    recorder = Recorder(config, plan, earlier)
    config.pluginmanager.register(recorder)
    return recorder


def _follow(config: pytest.Config, plan: Plan) -> None:
    """What each process of a run does to itself."""
    if plan.gate.baseline and plan.narrowing.paths is None:
        held = plan.listed_tests.intersection(plan.gate.baseline.cases)
        arguments.add_files_of(config, (test for test in held if not plan.narrowing.hides(test)))
    if plan.gated:
        treat_sigterm_as_ctrl_c(config)
    if plan.failures_first:
        config.option.lf, config.option.failedfirst = False, True
        if not collect_everything(config):
            plan.listed_tests = set()  # Or they would seem to have vanished.


def _start_worker(config: pytest.Config, plan: Plan) -> None:
    config.stash[PLAN] = plan
    _follow(config, plan)
    outbox = None if config.getoption("setuponly", False) else Outbox(config)
    if outbox:
        config.pluginmanager.register(outbox)
    _add_runners(config, plan, *_cases_of(config, plan), outbox)


def _add_runners(
    config: pytest.Config,
    plan: Plan,
    cases: list[Case],
    stale: list[str],
    sink: EventSink | None,
) -> None:
    """The plugins of a process that runs tests. Of two wrappers, the later is the outer."""
    listener = ResetWatch(plan, sink) if sink else None
    if plan.suite:
        config.pluginmanager.register(SuitePlugin(config, plan, cases, listener))
        if run_steps := step_runner():
            config.pluginmanager.register(FastReports(run_steps))
    if listener:
        config.pluginmanager.register(Elsewhere(plan, listener))
    config.pluginmanager.register(DebtTaker(plan, (case.id for case in cases), stale, listener))
    if listener:
        config.pluginmanager.register(listener)
