"""What a run owes: all that was selected or that a baseline holds, less what the user left out."""

import hashlib
import os
import platform
from collections.abc import Generator, Iterable
from dataclasses import replace
from glob import glob

import pytest

from pytest_gpuinterop.base.records import SESSION, Debt, Remark, route_of
from pytest_gpuinterop.fixtures.run import RUN
from pytest_gpuinterop.fixtures.usage import is_gpu_test
from pytest_gpuinterop.gate.baseline import Baseline
from pytest_gpuinterop.gate.lists import some
from pytest_gpuinterop.options import is_typed
from pytest_gpuinterop.own_tests.records import OwnTests
from pytest_gpuinterop.plan.plan import ROUTES, Collected, EventSink, Plan
from pytest_gpuinterop.plan.selection import case_with_id
from pytest_gpuinterop.pytest_internals import kept_by_filters
from pytest_gpuinterop.results.own_records import with_parents, without_group
from pytest_gpuinterop.runner.drivers import steering_variables
from pytest_gpuinterop.session.items import CaseItem

_GPU_FILES = ("/dev/dri/renderD*", "/dev/nvidia[0-9]*", "/dev/dxg")


class DebtTaker:
    """The plugin that works out the debt, takes this shard of the items, and tells the listener.

    `cases` and `stale` are the ids that `select_cases` gave.
    """

    def __init__(
        self, plan: Plan, cases: Iterable[str], stale: list[str], listener: EventSink | None
    ) -> None:
        self._plan, self._stale, self._listener = plan, stale, listener
        self._baseline = plan.gate.baseline or Baseline()
        self._cases = set(cases)
        self._collectors: dict[str, bool] = {}  # False for one that was skipped or broken.
        self._found: set[str] = set()  # Own tests, whether or not they are then deselected.
        self._wanted: set[str] = set()  # What is owed, before skips files.
        self._unsharded: list[str] = []
        self._dropped: list[str] = []  # Owed, and deselected all the same.

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._collectors[report.nodeid or "."] = report.passed

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None]:
        """Shard what every other plugin has left, whatever order they have put it in."""
        collected = items[:]
        yield
        # Only now, since a hook may have marked them.
        ids = {item: name for item in dict.fromkeys([*collected, *items]) if (name := _id_of(item))}
        self._found = set(ids.values()) - self._cases
        left_out = set(filter(config.stash[RUN].leaves_out, ids))
        remaining = {ids[item] for item in items if item in ids and item not in left_out}
        gone = [item for item, name in ids.items() if name not in remaining]
        unasked = set(self._not_asked_away(gone)) - left_out
        asked_away = {ids[item] for item in gone if item not in unasked}
        held = self._found.intersection(self._baseline.cases)
        self._wanted = remaining | ((self._cases | held) - asked_away)
        self._unsharded = sorted(it for it in self._wanted if it not in self._plan.gate.skips)
        self._dropped = [each for each in self._unsharded if each not in remaining]

        owed = set(self._unsharded)
        kept = [item for item in items if item not in ids or ids[item] in owed]
        if shard := self._plan.settings.shard:
            kept.sort(key=lambda it: (not isinstance(it, CaseItem), it not in ids, it.nodeid))
            kept = kept[shard[0] - 1 :: shard[1]]
        if others := set(items).difference(kept):
            config.hook.pytest_deselected(items=[item for item in items if item in others])
            items[:] = [item for item in items if item not in others]

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        if self._listener:
            if own := {item.nodeid for item in session.items if is_gpu_test(item)}:
                session.config.pluginmanager.register(OwnTests(self._plan, self._listener, own))
            if not collection_is_broken(session):
                self._tell(session, self._listener)
        return (yield)

    def _not_asked_away(self, gone: list[pytest.Item]) -> list[pytest.Item]:
        """Those of the deselected items that the command line would have kept."""
        asked = self._plan.narrowing
        if asked.stepwise or (asked.last_failed and self._plan.last_failed):
            return []
        kept = [item for item in gone if not item.nodeid.startswith(asked.deselected)]
        return kept_by_filters(kept, asked.keyword, asked.marks)

    def _tell(self, session: pytest.Session, listener: EventSink) -> None:
        plan, here = self._plan, filter(None, map(_id_of, session.items))
        owed = list(dict.fromkeys([*here, *self._dropped]))
        run = replace(
            plan.new_run(),
            platform=platform.platform(),
            environment=steering_variables({}),  # The fixtures have set ours by now.
            selection=hashlib.sha256(ascii(self._unsharded).encode()).hexdigest(),
            selected=len(self._unsharded),
            scope=plan.settings.scope if plan.suite and self._cases <= self._wanted else None,
            gpus=sorted(path for each in _GPU_FILES for path in glob(each)),
            debt=self._debt(session.config, owed),
        )
        listener.hear(Collected(owed, run, sorted(self._wanted & self._found)))
        if self._dropped:
            text = (
                f"`addopts`, a hook or a plugin deselected {some(self._dropped, 'case')} that the "
                "run owes. Only the command line and --gpu-skips may leave those out."
            )
            listener.hear(Remark.note(text))

    def _debt(self, config: pytest.Config, owed: list[str]) -> Debt:
        plan, gate = self._plan, self._plan.gate
        routes = sorted({route_of(each) for each in self._cases.intersection(owed)})
        steps = [f"{name}/{step}" for name in routes for step in ("opening", "teardown")]
        missing = self._missing_tests(config)
        stale = [*self._stale, *(test for test in missing if test in self._baseline.cases)]
        listed = (it for it in (*gate.flakes.ids, *gate.skips.ids) if it not in self._cases)
        stale += [it for it in listed if plan.suite and not case_with_id(config.stash[ROUTES], it)]
        everything = {*self._cases, *self._found, *self._baseline.cases}.difference(stale)
        return Debt(
            steps=[SESSION, *steps, *(["exploring"] if plan.settings.explore else [])],
            routes=self._routes_that_must_test(config),
            whole=len(everything) + plan.unread_lines,
            must_test=plan.must_test,
            must_meet_baseline=plan.must_meet_baseline,
            stale=list(dict.fromkeys(stale)),
            vanished=[test for test in missing if self._is_gone(config, test)],
        )

    def _routes_that_must_test(self, config: pytest.Config) -> list[str]:
        plan, expected = self._plan, self._baseline.expected
        cases = self._cases.intersection(self._unsharded)
        named, chosen = plan.gate.named, set(map(route_of, cases))
        if plan.narrowing.retries:  # A route with no case left to run need only open.
            named = sorted(chosen.intersection([*named, *map(route_of, plan.last_failed)]))
        elif not (cases or is_typed(config, "route")):
            named = []  # One test need not use all of the ini file's routes.
        # A working route may test nothing if only its known skips were selected.
        working = {route_of(it) for it in cases if expected(it) != "unsupported"}
        working |= {route_of(it) for it in self._wanted if expected(it) == "pass"}
        return list(dict.fromkeys([*named, *sorted(working & self._baseline.held_routes())]))

    def _missing_tests(self, config: pytest.Config) -> list[str]:
        """Paths leave out a listed test only while it is there to be left out."""
        asked = self._plan.narrowing
        return [
            test
            for test in sorted(self._plan.listed_tests - self._found)
            if asked.paths != () and not (asked.hides(test) and _has_a_file(config, test))
        ]

    def _is_gone(self, config: pytest.Config, test: str) -> bool:
        was_read = test.partition("::")[0] in self._collectors or not _has_a_file(config, test)
        return was_read and all(self._collectors.get(each, True) for each in with_parents(test))


def collection_is_broken(session: pytest.Session) -> bool:
    tolerated = session.config.getoption("--continue-on-collection-errors")
    return bool(session.testsfailed and not tolerated)


def _id_of(item: pytest.Item) -> str:
    """The id of its record. Empty for a test that has nothing to do with GPUs."""
    if isinstance(item, CaseItem):
        return item.name
    return without_group(item.nodeid) if is_gpu_test(item) else ""


def _has_a_file(config: pytest.Config, test: str) -> bool:
    return os.path.exists(config.rootpath / test.partition("::")[0])
