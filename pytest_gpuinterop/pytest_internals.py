"""Every use of what pytest and xdist do not document. Any release of theirs may break one.

So each function survives the loss of what it uses, and says what that costs. Every pytest run
imports this module, which therefore touches nothing private until it is called.
"""

import copy
import inspect
import os
import shutil
import subprocess
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Protocol

import pytest

_STOPS = (KeyboardInterrupt, pytest.exit.Exception)


def pass_over(item: pytest.Item, nextitem: Any) -> pytest.TestReport | None:
    """Tear down the fixtures that were kept for `item`, and that `nextitem` does not need.

    Returns the report of that if it failed. The test is skipped, without a word to anyone.
    """
    hook = item.ihook
    item.add_marker(pytest.mark.skip, append=False)
    try:
        pytest.CallInfo.from_call(lambda: hook.pytest_runtest_setup(item=item), "setup", _STOPS)
        call = pytest.CallInfo.from_call(
            lambda: hook.pytest_runtest_teardown(item=item, nextitem=nextitem), "teardown", _STOPS
        )
    finally:
        del item.own_markers[0]
    report = pytest.TestReport.from_item_and_call(item, call)
    return report if report.failed else None


OWN_PACKAGE = "_pytest"  # Under another name, pytest's plugins count as strangers: that is slower.
# These of its plugins learn nothing from a passed set-up or teardown that did nothing.
INDIFFERENT_PLUGINS = frozenset(
    f"{OWN_PACKAGE}.{name}"
    for names in (
        ("assertion", "cacheprovider", "faulthandler", "logging", "main", "runner", "skipping"),
        ("stepwise", "subtests", "terminal", "unittest", "warnings"),
    )
    for name in names
)
# What makes a file pytest's configuration, in the order in which pytest looks.
_CONFIGURATIONS = {
    **dict.fromkeys(("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"), b""),
    "pyproject.toml": b"[tool.pytest",
    "tox.ini": b"[pytest]",
    "setup.cfg": b"[tool:pytest]",
}


def taken_flags(parser: pytest.Parser, flags: Collection[str]) -> set[str]:
    """Those of `flags` that another plugin has added. The fallback is slower."""
    with suppress(Exception):
        groups = [parser._anonymous, *parser._groups]
        names = (name for group in groups for option in group.options for name in option.names())
        return set(flags).intersection(names)

    def is_known(flag: str) -> bool:
        try:
            return not parser.parse_known_and_unknown_args([f"{flag}=0"])[1]
        except pytest.UsageError:
            return True

    # The parser objects to everything if the project has a required option.
    return set() if is_known("--gpuinterop-has-no-such-option") else set(filter(is_known, flags))


def asks_for_help(early_config: pytest.Config, arguments: Sequence[object]) -> bool:
    """Before the options are parsed. The fallback misses a -h that is joined to other letters."""
    with suppress(Exception):
        return bool(early_config.known_args_namespace.help)
    return "--help" in arguments or "-h" in arguments


def forget_early_paths(early_config: pytest.Config, values: Collection[str]) -> None:
    """Keep pytest from seeking a conftest.py beside these. Without this, write --gpu-x=VALUE."""
    with suppress(Exception):
        known = early_config.known_args_namespace
        known.file_or_dir = [path for path in known.file_or_dir if path not in values]


def configuration_for(folder: Path, paths: Sequence[str]) -> Path | None:
    """The ini file that pytest finds for these test paths. The fallback does not parse files."""
    with suppress(Exception):
        from _pytest.config.findpaths import get_common_ancestor, get_dirs_from_args, locate_config

        found = locate_config(folder, [get_common_ancestor(folder, get_dirs_from_args(paths))])[1]
        if found is None or found.is_file():
            return found
    places = [os.path.abspath(folder / path.partition("::")[0]) for path in paths]
    start = Path(os.path.commonpath([*filter(os.path.exists, places)] or [str(folder)]))
    for place in (start, *start.parents):
        for name, sign in _CONFIGURATIONS.items():
            with suppress(OSError):
                if sign in (place / name).read_bytes():
                    return place / name
    return None


def fixture_name(fixture: object, attribute: str) -> str:
    """The fallback, the attribute that holds it, misses only `pytest.fixture(name=...)`."""
    with suppress(Exception):
        # Before pytest 8.4, a fixture is a plain function that carries its marker.
        marker: Any = getattr(fixture, "_pytestfixturefunction", fixture)
        if isinstance(marker.name, str):
            return marker.name
    return attribute


class StepRunner(Protocol):
    """A function that takes an item through set-up, call and teardown, and does nothing else."""

    def __call__(
        self, item: pytest.Item, *, log: bool, nextitem: pytest.Item | None
    ) -> list[pytest.TestReport]: ...


def step_runner() -> StepRunner | None:
    """Without one, every case takes pytest's usual, slower way."""
    with suppress(Exception):
        from _pytest.runner import runtestprotocol

        inspect.signature(runtestprotocol).bind(None, log=True, nextitem=None)
        return runtestprotocol
    return None


def last_failed(config: pytest.Config) -> set[str]:
    """The node ids that --lf would run. Without them, --lf needs only a route to open."""
    with suppress(Exception):
        return {str(nodeid) for nodeid in config.cache.get("cache/lastfailed", {})}
    return set()


def forget_passed_steps(terminal: Any, is_dull: Callable[[pytest.TestReport], bool]) -> None:
    """For each failure, pytest searches all passed set-ups and teardowns. This saves the time."""
    with suppress(Exception):
        reports = terminal.stats[""]
        reports[:] = [report for report in reports if not is_dull(report)]


@contextmanager
def failures_left_out(
    terminal: Any, is_left_out: Callable[[pytest.TestReport], bool]
) -> Iterator[None]:
    """Keep some failures out of pytest's own sections. Without this, the log is longer."""
    reports: list[pytest.TestReport] = []
    everything = []
    with suppress(Exception):
        reports = terminal.stats["failed"]
        everything = reports[:]
        reports[:] = [report for report in reports if not is_left_out(report)]
    try:
        yield
    finally:
        reports[:] = everything  # For the count in pytest's last line.


def terminal_width(config: pytest.Config) -> int:
    with suppress(Exception):
        return int(config.get_terminal_writer().fullwidth)
    return shutil.get_terminal_size().columns


def queued_items(session: pytest.Session, most: int) -> list[pytest.Item]:
    """The next items in this xdist worker's queue, short of those that another may yet steal.

    Without them, a child does no work ahead.
    """
    indexes: list[object] = []
    plugins: Iterable[Any] = session.config.pluginmanager.get_plugins()
    with suppress(Exception):
        [worker] = (each for each in plugins if type(each).__name__ == "WorkerInteractor")
        indexes.append(worker.nextitem_index)
        with worker.torun.lock() as queue:
            indexes += islice(queue, min(most, len(queue) // 2))
    known = range(len(session.items))
    return [session.items[each] for each in indexes if isinstance(each, int) and each in known]


def collect_everything(config: pytest.Config) -> bool:
    """Undo what --lf does to collection. False if it may still hide the tests that passed."""
    with suppress(Exception):
        return config.pluginmanager.unregister(name="lfplugin-collwrapper") is not None
    return False


def temporary_folder(config: Any) -> str | None:
    """The folder of this run's `tmp_path`s. Without it, a child makes a folder of its own."""
    with suppress(Exception):
        return str(config._tmp_path_factory.getbasetemp())
    return None


def kept_by_filters(items: Sequence[pytest.Item], keyword: str, marks: str) -> list[pytest.Item]:
    """The items that -k and -m would keep. The fallback lets either filter explain any loss."""
    kept = [*items]
    if not (kept and (keyword or marks)):
        return kept
    with suppress(Exception):
        from _pytest.mark import deselect_by_keyword, deselect_by_mark

        config: Any = copy.copy(kept[0].config)
        config.option = SimpleNamespace(**vars(config.option))
        config.option.keyword, config.option.markexpr = keyword, marks
        config.hook = SimpleNamespace(pytest_deselected=lambda items: None)
        deselect_by_keyword(kept, config)
        deselect_by_mark(kept, config)
        return kept
    return []


def unknown_ini_keys(config: pytest.Config) -> list[str]:
    """Without them, a misspelt key is only a warning of pytest's."""
    with suppress(Exception):
        return sorted(config._get_unknown_ini_keys())
    return []


def add_junit_property(config: pytest.Config, name: str, value: str) -> None:
    """To the test suite as a whole. Without this, JUnit lacks it."""
    plugins: Iterable[Any] = config.pluginmanager.get_plugins()
    with suppress(Exception):
        [junit] = (each for each in plugins if type(each).__name__ == "LogXML")
        junit.add_global_property(name, value)


def end_workers(nodes: Sequence[Any], seconds: float) -> Iterator[tuple[str, int | None]]:
    """Each local xdist worker's id and exit status, or None if it hangs. xdist ignores both."""
    for node in nodes:
        with suppress(Exception):
            node.gateway.exit()
    for node in nodes:
        with suppress(Exception):
            process = node.gateway._io.popen
            with suppress(subprocess.TimeoutExpired):
                process.wait(seconds)
            yield node.gateway.id, process.returncode


def forget_items(session: pytest.Session, count: int) -> None:
    """Count fewer tests as collected. Without this, the progress does not end at 100%."""
    with suppress(Exception):
        session.testscollected -= count
