"""One test stands for all the cases of an unavailable route, or of a variant that a route lacks.

Each case is still collected and still gets its record, so selections, shards, baselines and
results files are the same as if each had been reported.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable

import pytest

from pytest_gpuinterop.pytest_internals import forget_items, step_runner
from pytest_gpuinterop.session.items import CaseItem
from pytest_gpuinterop.session.route_pool import RoutePool, why_absent


def choose_representatives(
    items: Iterable[CaseItem], kept_apart: Collection[str]
) -> set[pytest.Item]:
    """Let each route's first item stand for its others, and return those others."""
    by_route = defaultdict(list)
    for item in items:
        if not (item.name in kept_apart or item.skipped_by_mark):
            by_route[item.case.route].append(item)
    represented: set[pytest.Item] = set()
    for first, *others in by_route.values():
        first.stands_for = [item.case for item in others]
        represented.update(others)
    return represented


def drop_items(session: pytest.Session, dropped: Collection[pytest.Item]) -> None:
    session.items[:] = [item for item in session.items if item not in dropped]
    forget_items(session, len(dropped))


class SilentItems:
    """A worker's plugin that passes over represented items: xdist lets no worker drop any."""

    def __init__(self, pool: RoutePool, represented: Collection[pytest.Item]) -> None:
        self._pool = pool
        self._represented = represented

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> bool | None:
        if not (isinstance(item, CaseItem) and item in self._represented):
            return None
        if not why_absent(item.case, self._pool.opened(item.case.route)):
            return None
        if isinstance(nextitem, CaseItem):
            return True
        # The last case before other tests, or the end, must tear down what they had set up.
        if not (run_steps := step_runner()):
            return None
        for report in run_steps(item, log=False, nextitem=nextitem):
            if report.failed:
                item.ihook.pytest_runtest_logreport(report=report)
        return True
