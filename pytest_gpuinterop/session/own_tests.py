"""What the user's own GPU tests did, and what is wrong with a run that rests on them."""

from collections import Counter
from dataclasses import dataclass, field

import pytest

from pytest_gpuinterop import options
from pytest_gpuinterop.results.run_verdict import NOTHING_TESTED
from pytest_gpuinterop.session.plan import Plan


@dataclass
class OwnTests:
    """The facts about the user's own GPU tests that bear on the run's verdict."""

    outcomes: Counter[str] = field(default_factory=Counter)  # "ran", "skipped" or "broke".
    tested_routes: set[str] = field(default_factory=set)

    def problems(self, config: pytest.Config, plan: Plan, *, suite_ran: bool) -> list[str]:
        if set(self.outcomes) == {"skipped"}:
            return [
                f"{NOTHING_TESTED} by your own GPU tests: {self.outcomes['skipped']:,} skipped, "
                "and none ran. -rs shows why, and --gpu-route leaves other routes' tests out."
            ]
        if suite_ran or config.getoption("lf", False):
            return []  # The gate has judged the named routes, or they may have had no failure.
        # The ini file's routes are for the suite: one test of the user's need not use them all.
        typed = plan.gate.named if options.is_typed(config, "route") else []
        if untested := [name for name in typed if name not in self.tested_routes]:
            return [f"{', '.join(untested)} must be tested, but no test ran on it."]
        # With the switch in `addopts`, it is normal to run a file of ordinary tests.
        switch_typed = options.typed(options.SWITCHES, config.invocation_params.args)
        if switch_typed and not (self.outcomes or plan.suite):
            return [
                f"{NOTHING_TESTED}: no selected test uses a GPU interop fixture or the gpu_interop "
                "marker. To run the generated suite, give no path."
            ]
        return []
