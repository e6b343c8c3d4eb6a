"""Which cases and own tests this run is to do: what skips files and its shard leave of them."""

import hashlib
import os
import platform
from collections.abc import Generator, Iterator
from fnmatch import fnmatch
from pathlib import Path

import pytest

from pytest_gpuinterop.fixtures.usage import is_gpu_test
from pytest_gpuinterop.own_tests.records import OwnTests
from pytest_gpuinterop.results.environment import steering_variables
from pytest_gpuinterop.results.node_ids import with_parents
from pytest_gpuinterop.session.events import Collected, Listener
from pytest_gpuinterop.session.items import CaseItem
from pytest_gpuinterop.session.plan import Plan


class ShareChooser:
    """The plugin that takes this run's share of the collected items, and tells the listener."""

    def __init__(self, plan: Plan, listener: Listener | None) -> None:
        self._plan = plan
        self._listener = listener
        self._found: set[str] = set()  # Own tests, whether or not they are then deselected.
        self._unread: set[str] = set()  # Collectors that were skipped or broken.
        self._own_tests: list[str] = []
        self._unsharded: list[str] = []

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._unread.add(report.nodeid or ".")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None]:
        """Shard what every other plugin has left, whatever order they have put it in."""
        collected = [item for item in items if not isinstance(item, CaseItem)]
        yield
        # Only now, since a hook may have marked them.
        self._found = {item.nodeid for item in filter(is_gpu_test, collected)}
        ids = {item: name for item in items if (name := _id_of(item))}
        self._own_tests = [name for item, name in ids.items() if not isinstance(item, CaseItem)]
        skips = self._plan.gate.skips
        kept = [item for item in items if not (item in ids and ids[item] in skips)]
        self._unsharded = sorted({ids[item] for item in kept if item in ids})
        if shard := self._plan.settings.shard:
            kept.sort(key=lambda it: (not isinstance(it, CaseItem), it not in ids, it.nodeid))
            kept = kept[shard[0] - 1 :: shard[1]]
        if dropped := set(items).difference(kept):
            config.hook.pytest_deselected(items=[item for item in items if item in dropped])
            items[:] = [item for item in items if item not in dropped]

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        if self._listener:
            if own := {item.nodeid for item in session.items if is_gpu_test(item)}:
                session.config.pluginmanager.register(OwnTests(self._plan, self._listener, own))
            if not collection_is_broken(session):
                self._listener.hear(self._share(session))
        return (yield)

    def _share(self, session: pytest.Session) -> Collected:
        absent = self._plan.listed_tests.difference(self._found, self._own_tests)
        missing = sorted(_sought(session.config, absent))
        return Collected(
            ids=list(dict.fromkeys(filter(None, map(_id_of, session.items)))),
            digest=hashlib.sha256("\n".join(self._unsharded).encode(errors="replace")).hexdigest(),
            count=len(self._unsharded),
            platform=platform.platform(),
            environment=steering_variables({}),  # The fixtures have set ours by now.
            own_tests=self._own_tests,
            missing=missing,
            vanished=[each for each in missing if self._unread.isdisjoint(with_parents(each))],
        )


def collection_is_broken(session: pytest.Session) -> bool:
    tolerated = session.config.getoption("--continue-on-collection-errors")
    return bool(session.testsfailed and not tolerated)


def _id_of(item: pytest.Item) -> str:
    """The id of its record. Empty for a test that has nothing to do with GPUs."""
    return item.name if isinstance(item, CaseItem) else item.nodeid if is_gpu_test(item) else ""


def _sought(config: pytest.Config, node_ids: set[str]) -> Iterator[str]:
    """Those of the tests that pytest's arguments ask for."""
    if config.getoption("lf", False):  # It does not even collect the tests that passed.
        return
    asked = {_node_id(config, argument) for argument in config.args}
    ignored = {_node_id(config, path) for path in config.getoption("ignore", None) or ()}
    globs = [_node_id(config, glob) for glob in config.getoption("ignore_glob", None) or ()]
    for node_id in node_ids:
        parents = set(with_parents(node_id))
        hidden = parents & ignored or any(fnmatch(x, glob) for x in parents for glob in globs)
        if parents & asked and not hidden:
            yield node_id


def _node_id(config: pytest.Config, argument: str) -> str:
    """That of a folder, file or test on the command line."""
    name, colons, rest = str(argument).partition("::")
    path = Path(os.path.abspath(config.invocation_params.dir / name))
    if path.is_relative_to(config.rootpath):
        path = path.relative_to(config.rootpath)
    return path.as_posix() + colons + rest
