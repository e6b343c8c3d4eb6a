"""The gate of one run, from its options and files."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

from pytest_gpuinterop.base.records import is_own_test
from pytest_gpuinterop.options import is_typed
from pytest_gpuinterop.plan.selection import Routes, named_routes
from pytest_gpuinterop.plan.settings import Settings
from pytest_gpuinterop.results.baseline import load_baseline
from pytest_gpuinterop.results.gate import Gate
from pytest_gpuinterop.results.list_check import check_list, notes_on_whole_ids
from pytest_gpuinterop.session.outputs import is_same_file
from pytest_gpuinterop.suite.case import Case
from pytest_gpuinterop.suite.matrix import cases as cases_of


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


def check_lists(gate: Gate, routes: Routes, cases: list[Case]) -> Iterator[str]:
    """Try the flakes and skips files on the cases. It gives notes for the user."""
    selected = dict.fromkeys(case.id for case in cases)
    usual: list[str] = []
    for kind, listed in (("flakes", gate.flakes), ("skips", gate.skips)):
        if listed.patterns:
            usual = usual or [c.id for route in routes.values() for c in cases_of(route, "default")]
            yield from check_list(listed, selected, usual)
        yield from notes_on_whole_ids(kind, listed, selected)
