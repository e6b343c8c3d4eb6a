"""`--lf` and `--sw` run less on the strength of the last run, which must deserve that."""

import hashlib

import pytest

from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.options import SUITE
from pytest_gpuinterop.plan.plan import Plan
from pytest_gpuinterop.pytest_internals import last_failed


class LastRun:
    """What pytest's cache knows of the last run with this selection, beyond its failed tests."""

    def __init__(self, config: pytest.Config, plan: Plan) -> None:
        settings = plan.settings
        self._config = config
        self._shard, self._asked = settings.shard, plan.narrowing
        self._cache: pytest.Cache | None = getattr(config, "cache", None) if plan.gated else None
        chosen = (settings.routes, settings.formats, settings.targets, settings.cases)
        paths = () if plan.suite else config.args
        selection = repr((*chosen, settings.level, config.getoption("keyword", ""), *paths))
        self._key = f"gpuinterop/unsettled/{hashlib.sha256(selection.encode()).hexdigest()[:16]}"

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
        unsettled = self._cache.get(self._key, False)
        return "the last run was cut off, or failed as a whole" if unsettled else ""

    def failed_cases(self) -> set[str]:
        """The ids of the cases and tests that --lf would run again."""
        return {nodeid.removeprefix(f"{SUITE}::") for nodeid in last_failed(self._config)}

    def note(self, *, sound: bool) -> None:
        if self._cache:
            self._cache.set(self._key, not sound)
