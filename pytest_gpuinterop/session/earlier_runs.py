"""Building on an earlier run with `--gpu-resume`, `--lf` or `--sw`, if it deserves that."""

import hashlib
from collections.abc import Collection

import pytest

from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.records import (
    CaseRecord,
    Results,
    RunRecord,
    is_own_test,
    route_of,
)
from pytest_gpuinterop.emulator.misuse import LOG_VARIABLE
from pytest_gpuinterop.options import SUITE
from pytest_gpuinterop.plan.plan import ROUTES, Plan
from pytest_gpuinterop.plan.settings import Settings
from pytest_gpuinterop.pytest_internals import last_failed
from pytest_gpuinterop.results.builds import Build, build_of, builds_in, differences
from pytest_gpuinterop.results.file import read_results
from pytest_gpuinterop.results.journal import cases_left_running, is_given_up, running_note
from pytest_gpuinterop.results.own_records import unescaped
from pytest_gpuinterop.runner.route_process import open_together

_NAMED_ANEW = ("DISPLAY", "WAYLAND_DISPLAY", LOG_VARIABLE)  # For each run, or after a reboot.
_LATEST_BUILDS = "gpuinterop/builds/latest"  # In pytest's cache, whatever the selection was.


class LastRun:
    """What pytest's cache knows of the last run with this selection, beyond its failed tests."""

    def __init__(self, config: pytest.Config, plan: Plan) -> None:
        settings = plan.settings
        self._config, self._plan = config, plan
        self._shard, self._asked = settings.shard, plan.narrowing
        self._has_a_baseline = plan.gate.baseline is not None
        self._cache: pytest.Cache | None = getattr(config, "cache", None) if plan.gated else None
        chosen = (settings.routes, settings.formats, settings.targets, settings.cases)
        paths = () if plan.suite else config.args
        selection = repr((*chosen, settings.level, config.getoption("keyword", ""), *paths))
        digest = hashlib.sha256(selection.encode()).hexdigest()[:16]
        self._key, self._builds_key = (
            f"gpuinterop/{it}/{digest}" for it in ("unsettled", "builds")
        )

    def why_run_everything(self) -> str:
        """The reason why the last failures alone would not do, if --lf asks for those."""
        if self._shard and self._config.getoption("stepwise", False):
            raise BadInput("--stepwise would change which cases --gpu-shard takes: leave one out")
        if not (self._cache and self._config.getoption("lf", False)):
            return ""
        if not self._asked.last_failed:
            return "it is not on the command line"
        if self._shard:
            return "only whole shards can be merged"
        unsettled = self._cache.get(self._key, None)
        if unsettled is None and self._has_a_baseline:
            return "the last failures are not from a run with this selection"
        if unsettled:
            return "the last run was cut off, or failed as a whole"
        earlier = self._cache.get(self._builds_key, None) or self._cache.get(_LATEST_BUILDS, {})
        change = next(differences(earlier, self._builds_now(earlier)), "")
        return change and f"the drivers changed: {change}"

    def _builds_now(self, names: Collection[str]) -> dict[str, Build]:
        """The routes must be opened for this: pytest has to know before it collects."""
        routes, environment = self._config.stash[ROUTES], self._plan.settings.environment()
        processes = {
            it: self._plan.process_for(routes[it], environment) for it in names if it in routes
        }
        open_together(processes.values())
        found = {name: build_of(it.record) for name, it in processes.items() if it.record}
        for process in processes.values():
            process.discard()
        # An own test may have opened a home with no route.
        homes = {it.home.title: it for it in reversed(routes.values()) if it.home.title in names}
        for title, route in homes.items():
            found[title] = build_of(self._plan.process_for(route, environment).home_alone())
        return found

    def failed_cases(self) -> set[str]:
        """The ids of the cases and tests that --lf would run again."""
        return {nodeid.removeprefix(f"{SUITE}::") for nodeid in last_failed(self._config)}

    def note(self, results: Results) -> None:
        if self._cache:
            self._cache.set(self._key, not results.complete or bool(results.problems))
            for key in (self._builds_key, _LATEST_BUILDS) if results.complete else ():
                self._cache.set(key, self._cache.get(key, {}) | builds_in(results))


def read_earlier_run(settings: Settings) -> Results | None:
    """The records so far, with a crash for each case that was running. None if there are none."""
    path = settings.results
    if not path or not path.exists() or not path.stat().st_size:
        return None
    earlier = read_results(path)
    recorded = {case.id for case in earlier.cases}
    suspects = [each for each in map(unescaped, cases_left_running(path)) if each not in recorded]
    earlier.cases += [
        _crash(each, len(suspects), earlier.run)
        for each in suspects
        if is_own_test(each) or each.count("/") >= 2
    ]
    if earlier.cases and is_given_up(path):
        raise refusal(
            "a later run began anew, and stopped before it had replaced the file. If the earlier "
            f"run is the one that you mean, delete {running_note(path)}"
        )
    earlier.steps = {}  # Each is taken again.
    earlier.remarks = [each for each in earlier.remarks if each.kind == "fault"]
    return earlier if earlier.cases else None


def _crash(case_id: str, suspects: int, run: RunRecord) -> CaseRecord:
    route = route_of(case_id)
    among = f", as one of {suspects} at once" if suspects > 1 else ""
    noun, blame = ("test", None) if is_own_test(case_id) else ("case", "unknown")
    return CaseRecord.named(
        case_id,
        status="crash",
        blame=blame,
        diagnosis=f"pytest was killed or the machine went down while this {noun} ran{among}",
        emulated=route in run.routes and run.routes[route].emulated,
        cause=Cause.CRASH.value,
        kind=Cause.CRASH.kind,
    )


def check_same_run(earlier: RunRecord, now: RunRecord) -> None:
    before, after = _facts(earlier), _facts(now)
    for name in {**before, **after}:
        if before.get(name) != after.get(name):
            raise refusal(
                f"{name} was {before.get(name, 'unset')}, and is {after.get(name, 'unset')}"
            )


def _facts(run: RunRecord) -> dict[str, object]:
    return {
        "the version of pytest-gpuinterop": run.tool,
        "--gpu-label": run.label or "unset",
        "--gpu-seed": run.seed,
        "--gpu-shard": "/".join(map(str, run.shard or ())) or "unset",
        **{name: value for name, value in run.environment.items() if name not in _NAMED_ANEW},
        **(
            {"the selection": f"{run.selected} cases ({run.selection[:8]})"}
            if run.selection
            else {}
        ),
    }


def refusal(difference: str) -> BadInput:
    return BadInput(
        f"--gpu-resume cannot continue that run: {difference}. "
        "To start again, delete the results file or leave out --gpu-resume."
    )
