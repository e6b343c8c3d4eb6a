"""One process's routes: opening and exploring them, and turning their verdicts into records."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from pytest_gpuinterop.base.causes import DRIVER_FAULTS, Cause
from pytest_gpuinterop.base.disks import remarks_on_full_disks
from pytest_gpuinterop.base.records import FAILING, CaseRecord, Remark, RouteRecord, RunRecord
from pytest_gpuinterop.emulator.faults import faults_named
from pytest_gpuinterop.gate.rules import Gate
from pytest_gpuinterop.plan.plan import Opened, Plan, Rerun, Unreported
from pytest_gpuinterop.plan.selection import Routes
from pytest_gpuinterop.reports.summary import again_command
from pytest_gpuinterop.reports.text import NEXT_LINE, printable
from pytest_gpuinterop.routes import BUILTIN_ROUTES
from pytest_gpuinterop.routes.base import BaseRoute, SequencedRoute
from pytest_gpuinterop.runner.explorer import Explorer, Shortest
from pytest_gpuinterop.runner.hangs import Hangs
from pytest_gpuinterop.runner.route_process import RouteLost, open_together
from pytest_gpuinterop.runner.route_runner import RouteRunner
from pytest_gpuinterop.runner.soak import Soak
from pytest_gpuinterop.session.resets import ResetWatch
from pytest_gpuinterop.suite.case import Case
from pytest_gpuinterop.suite.sequences.cases import steps_of

_MOST_FINDS = 20
_FRESH_MEASUREMENTS = 2


def account_of(shortest: Shortest, run: RunRecord) -> list[str]:
    steps = [f"  {step}" for step in shortest.steps]
    heading = "these steps are enough:" if steps else "it could not be shrunk"
    return [heading, *steps, f"replay: {again_command(run, shortest.record.id)}"]


def remarks_on_exploring(
    name: str, explorer: Explorer, seconds: float, run: RunRecord, gate: Gate
) -> Iterator[Remark]:
    """One for each new failure, however many walks shrink to it, and one for the whole."""
    route = f"{name} (emulated)" if run.routes[name].emulated else name
    found: set[str] = set()
    try:
        for shortest in explorer.explore(seconds):
            record = shortest.record
            if record.status == "crash" and not shortest.steps:
                text = f"Exploring {route}, {record.diagnosis}. {record.id} does not do so alone."
                yield gate.remark_on_fault(f"{name}/crash-after-others", text)
                continue
            if record.id in found or gate.allows(record.id, record.status):
                continue
            found.add(record.id)
            headline = printable(f"Exploring {route} found a failure: {record.diagnosis}")
            yield Remark(record.id, NEXT_LINE.join([headline, *account_of(shortest, run)]))
            if len(found) == _MOST_FINDS:
                break
    except RouteLost as reason:
        yield Remark(f"{name} lost", f"Exploring {route} ended early: {reason}.")
    counts = explorer.statuses
    failed = sum(counts[status] for status in FAILING)
    text = (
        f"Explored {route}: of {counts.total():,} new sequences, {counts['pass']:,} passed, "
        f"{failed:,} failed and {counts['unsupported']:,} were unsupported."
    )
    yield Remark(f"{name} explored", text, fails_run=not (counts["pass"] or failed))


_WORTH_DIVIDING = 2000  # Cases. Fewer are done before a second child has paid for its start.


class RoutePool:
    """The routes of one pytest process. Each opens on first use, and then enters `run.routes`."""

    def __init__(self, plan: Plan, routes: Routes, run: RunRecord, listener: ResetWatch) -> None:
        self.environment = plan.settings.environment()
        self.wrong_driver = False
        self._settings, self._gate, self._earlier = plan.settings, plan.gate, plan.earlier
        self._run = run
        self._listener = listener
        self._lost: set[str] = set()
        self._unexpected: dict[str, list[tuple[Case, float]]] = defaultdict(list)
        self._failed: dict[str, CaseRecord] = {}
        self._shrunk: set[tuple[str, str | None]] = set()
        self._timeout = plan.settings.timeout
        self.soak = plan.settings.repeat and Soak(*plan.settings.repeat, plan.gate.allows)
        listener.drop_contexts = self.abandon
        self._runners = {name: self._new_runner(plan, route) for name, route in routes.items()}

    def warm_up(self, names: Iterable[str]) -> None:
        for name in names:
            with contextlib.suppress(OSError):  # Opening the route will say so.
                self._runners[name].process.start()

    def open_only(self, names: Collection[str]) -> None:
        for name in self._runners.keys() - names:
            self._runners[name].process.discard()
        self._open([name for name in self._runners if name in names])

    def start_software_routes(self, cases: Sequence[Case]) -> None:
        """Let routes run side by side, where no device is shared.

        On a GPU they wait for their turn: a reset that one causes would be blamed on another.
        """
        if self.wrong_driver:
            return
        names = [
            name
            for name, route in self._run.routes.items()
            if route.available and not route.uses_a_gpu
        ]
        cores_to_spare = _usable_cores() >= 2 * len(names)
        for name in names:
            runner, own = self._runners[name], [case for case in cases if case.route == name]
            # An added route need not expect to be open twice.
            built_in = runner.process.route_class in BUILTIN_ROUTES
            runner.start_on(own, divide=cores_to_spare and built_in and len(own) >= _WORTH_DIVIDING)

    def opened(self, name: str) -> RouteRecord:
        """What answered on a route, which is opened now if it has not been."""
        if name not in self._run.routes:
            self._open([name])
        return self._run.routes[name]

    def record_of(
        self, case: Case, upcoming: Callable[[], Iterable[str]], time_limit: float | None
    ) -> CaseRecord:
        """A judged record, which the listener gets too. Raises `RouteLost`."""
        route = self.opened(case.route)
        if self.wrong_driver:
            raise RouteLost("another driver answered")
        if earlier := self._earlier.get(case.id):
            record = replace(earlier)
        elif not why_absent(case, route):
            self._timeout = min(self._settings.timeout, time_limit or self._settings.timeout)
            try:
                if case.route in self._lost:
                    raise RouteLost
                record = self._measured_again(case, self._run_case(case, upcoming))
            except RouteLost as reason:
                raise self._give_up(case.route, reason) from None
        else:
            record = _unavailable(case, route)
        if (first := self._failed.get(case.id)) and not earlier:
            record = first.after_retry(record)
        record.emulated = route.emulated
        self._gate.settle(record, route)
        # An earlier crash may be what took the machine down.
        settled = record.rerun or (earlier and earlier.status in ("crash", "timeout"))
        if record.fails_run and not earlier and case.id not in self._failed:
            self._shrink(case, record)
        if record.fails_run:
            self._failed[case.id] = record
        if self._gate.unexpected(record) and not settled:
            self._unexpected[case.route].append((case, self._timeout))
        if record.status in ("crash", "refused") and self._is_news(record):
            for remark in remarks_on_full_disks():
                self._listener.hear(remark)
        self._listener.hear(record)
        return record

    def record_unreported(self, route: RouteRecord, cases: Iterable[Case]) -> None:
        """Give the listener judged records of those of the cases that cannot run, all at once."""
        records = []
        for case in (case for case in cases if why_absent(case, route)):
            earlier = self._earlier.get(case.id)
            records.append(record := replace(earlier) if earlier else _unavailable(case, route))
            record.emulated = route.emulated
            self._gate.settle(record, route)
        self._listener.hear(Unreported(records))

    def explore(self, names: Iterable[str]) -> None:
        """Divide the time of --gpu-explore between those of these routes that have sequences."""
        able = [
            name
            for name in names
            if issubclass(self._runners[name].process.route_class, SequencedRoute)
            and self.opened(name).available
            and name not in self._lost
        ]
        if not able:
            text = "--gpu-explore had no effect: no selected route that has sequences is open."
            self._listener.hear(Remark("explore", text))
        for name in () if self.wrong_driver else able:
            seconds = self._settings.explore / len(able)
            with self._runners[name].explorer(self._settings.timeout) as explorer:
                for remark in remarks_on_exploring(name, explorer, seconds, self._run, self._gate):
                    self._listener.hear(remark)
                self._report_closing(name, explorer.finish())

    def finish(self) -> None:
        """Run unexpected results again, and let the drivers close."""
        reruns = self._gate.baseline or self._gate.flakes.ids or self._gate.flakes.patterns
        for name, runner in self._runners.items():
            self._report_closing(name, runner.close())
            if reruns and self._unexpected[name] and name not in self._lost:
                self._listener.hear(Rerun(runner.rerun(self._unexpected[name])))
                self._report_closing(name, runner.close())

    def abandon(self) -> None:
        for runner in self._runners.values():
            runner.discard()

    def _run_case(self, case: Case, upcoming: Callable[[], Iterable[str]]) -> CaseRecord:
        runner = self._runners[case.route]
        if not self.soak:
            return runner.run(case, upcoming, self._timeout)
        return self.soak.repeat(partial(runner.run_with, case, self._timeout), self._settings.seed)

    def _measured_again(self, case: Case, record: CaseRecord) -> CaseRecord:
        """A cost is news only if it is so in fresh processes too."""
        runner = self._runners[case.route]
        for _ in range(_FRESH_MEASUREMENTS):
            if self._gate.finds_another_cost(record):
                self._report_closing(case.route, runner.close())
                record = runner.run(case, tuple, self._timeout)
                record.rerun = record.status if record.cost else None
        return record

    def _new_runner(self, plan: Plan, route: type[BaseRoute]) -> RouteRunner:
        settings, gate = plan.settings, plan.gate
        new_process = partial(plan.process_for, route, self.environment)
        hangs = Hangs(lambda case_id: gate.allows(case_id, "timeout"))
        recover = partial(self._listener.recover, route.name)
        return RouteRunner(
            new_process, settings.seed, lambda each: each not in gate.skips, hangs, recover
        )

    def _shrink(self, case: Case, record: CaseRecord) -> None:
        """Add the shortest form of a failing sequence, unless one like it has had that."""
        runner = self._runners[case.route]
        if record.status not in FAILING or not steps_of(runner.process.route_class, case.target):
            return
        if (case.route, record.kind) in self._shrunk:  # Each search costs a new child.
            record.details.append("run it alone to have it shrunk")
            return
        self._shrunk.add((case.route, record.kind))
        with runner.explorer(self._timeout) as explorer:
            if shortest := explorer.shrink(record):
                record.details += account_of(shortest, self._run)
                record.shrunk = shortest.record.id if shortest.steps else None

    def _is_news(self, record: CaseRecord) -> bool:
        """Whether this failure fails the run, or would enter a baseline."""
        return record.fails_run or (self._gate.saving and record.status != record.expected)

    def _give_up(self, name: str, reason: RouteLost) -> RouteLost:
        if name not in self._lost:
            self._lost.add(name)
            self._listener.hear(Remark(f"{name} lost", f"{name} ended early: {reason}."))
        return RouteLost(f"{name} ended early")

    def _open(self, names: list[str]) -> None:
        processes = [self._runners[name].process for name in names]
        open_together(processes)
        closed = [it for it in processes if not (it.record and it.record.available)]
        if closed and self._listener.waited_for_a_gpu():
            for process in closed:
                process.open()
        for name in names:
            route = self._runners[name].process.record
            assert route
            self._run.routes[name] = route
            self._listener.hear(Opened(name, route))
            for remark in self._objections(name, route):
                self._listener.hear(remark)
            self._report_opening(name, route)

    def _report_opening(self, name: str, route: RouteRecord) -> None:
        """A driver's fault while it opens fails the run, whether or not the route was named."""
        topic = f"{name}/opening"
        is_news = not (name in self._gate.named or self._gate.knows_it_shares_nothing(name, route))
        if route.kind in DRIVER_FAULTS and is_news:
            self._report_fault(topic, f"{name} did not open: {route.reason}. {route.remedy}.")
        if not route.available:
            return
        process = self._runners[name].process
        if death := process.stray_death:
            self._report_fault(topic, f"{name}, sharing a first object: once, the process {death}.")
        for setup, failure in process.failures.items():
            text = f"{name} ran on {route.window}, since on {setup}: {failure.reason}."
            if failure.kind == Cause.REFUSED.kind:  # It may lack that one: only the code is wrong.
                self._listener.hear(Remark(topic, text, fails_run=False))
            elif failure.kind in DRIVER_FAULTS:
                self._report_fault(topic, text)

    def _report_closing(self, name: str, trouble: str | None) -> None:
        if trouble:
            self._report_fault(f"{name}/teardown", f"{name}: while closing the drivers, {trouble}.")

    def _objections(self, name: str, route: RouteRecord) -> Iterator[Remark]:
        if route.kind == "error" and name not in self._gate.named:
            yield Remark(f"{name} error", f"{name}: {route.reason}. {route.remedy}.")
        fault = self._settings.fault
        if any(each.route == name for each in faults_named(fault)) and not route.emulated:
            advice = "" if self._settings.emulate else " For OpenCL, add --gpu-emulate."
            text = f"--gpu-fault={fault} had no effect: {name} has no emulated driver.{advice}"
            yield Remark("fault", text)
        if route.available and (reason := self._settings.why_not_expected(name, route)):
            self.wrong_driver = True
            yield Remark("expected", reason, kind="other-driver")

    def _report_fault(self, topic: str, text: str) -> None:
        self._listener.hear(self._gate.remark_on_fault(topic, text))


def _usable_cores() -> int:
    """A container may be held to a few of the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def why_absent(case: Case, route: RouteRecord) -> str:
    """Why the case cannot run here. Empty if it can."""
    if route.available:
        return route.lacks.get(case.spec.variant, "")
    return f"{case.route} is unavailable: {route.reason}"


def _unavailable(case: Case, route: RouteRecord) -> CaseRecord:
    why = why_absent(case, route)
    return CaseRecord(case.id, case.route, case.format, case.target, "unsupported", diagnosis=why)
