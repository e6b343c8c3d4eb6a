"""Running each case many times with new seeds, and telling all its runs in one record."""

import random
import time
from collections.abc import Callable

from pytest_gpuinterop.base.records import FAILING, CaseRecord

_MOST_DEATHS = 3  # Of one case. Each costs a new process, and a hang a whole time limit.


class Soak:
    """The runs that --gpu-repeat asks for: so many of each case, or a share of some seconds."""

    def __init__(self, runs: int, seconds: float, allows: Callable[[str, str], bool]) -> None:
        self.cases_left = 1  # Between which the rest of the time is divided.
        self._runs, self._seconds_left, self._allows = runs, seconds, allows

    def repeat(self, run: Callable[[int], CaseRecord], first_seed: int) -> CaseRecord:
        """The record of the first run that went worst, with the counts of all."""
        start, share = time.monotonic(), self._seconds_left / max(self.cases_left, 1)
        told = latest = run(first_seed)
        runs, failures, deaths, passed = 0, 0, 0, False
        while True:
            runs, failures = runs + 1, failures + (latest.status in FAILING)
            deaths += latest.sticky or bool(latest.kernel_log)
            passed |= latest.status == "pass"
            told = max(told, latest, key=self._gravity)
            # A race is unsupported whenever its writer happens to finish first.
            pointless = told.status == "unsupported" and told.format != "scenario"
            done = runs >= self._runs and time.monotonic() >= start + share
            if done or pointless or deaths >= _MOST_DEATHS or told.status == "error":
                break
            seed = random.SystemRandom().randrange(10**9)
            latest = run(seed)
            latest.seed = seed
        self.cases_left -= 1
        self._seconds_left -= time.monotonic() - start
        told.runs, told.failures = runs, failures
        if failures and runs > 1:
            told.rerun = "pass" if passed else told.status
        return told

    def _gravity(self, record: CaseRecord) -> tuple[bool, ...]:
        failed, status = record.status in FAILING, record.status
        is_news = failed and not self._allows(record.id, status)
        troubled = bool(record.kernel_log or record.death_after_others)
        return status == "error", is_news, failed, troubled, status == "pass"
