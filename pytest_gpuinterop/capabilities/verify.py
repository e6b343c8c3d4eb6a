"""Writing and reading one format within one API, judged as the suite judges a case."""

from collections.abc import Iterable
from typing import NamedTuple

from pytest_gpuinterop.apis.api import Method
from pytest_gpuinterop.apis.probe import Trial
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.base.errors import DriverError, Mismatch, Refused, Unsupported
from pytest_gpuinterop.capabilities.components import ComponentView
from pytest_gpuinterop.capabilities.listing import NO, UNVERIFIED, YES
from pytest_gpuinterop.oracle.patterns import derive_seed
from pytest_gpuinterop.suite.contents import Contents
from pytest_gpuinterop.suite.exchange import owning


class Outcome(NamedTuple):
    """The fields of an `Entry` that --verify fills."""

    alone: str
    detail: str
    remark: str = ""


def _view(trial: Trial) -> View:
    if trial.colour is None:
        return trial.create()
    typed = {method.name for method in (*trial.writers, *trial.readers) if method.typed}
    return ComponentView(trial.create(), trial.colour, typed)


def _exchange(view: View, filler: Method, writer: Method, reader: Method, seed: int) -> None:
    contents = Contents(view, view.spec.level, seed)
    contents.write(view, filler)
    contents.write(view, writer)
    contents.check(view, reader)


def _is_refusal(error: Exception) -> bool:
    """Sides call a failed allocation unsupported. Here the driver had claimed that it works."""
    return not isinstance(error, Unsupported) or isinstance(error.__context__, DriverError)


def run_trials(name: str, trials: Iterable[Trial]) -> Outcome:
    """Whether the format of this name works. It stops at the first object that fails."""
    passed: dict[str, int] = {}
    typed, remark = False, ""
    obstacle = "the driver claims no way to both write and read it"
    for trial in trials:
        faults: dict[str, list[str]] = {}
        for step, writer, reader in trial.pairs():
            owed = False
            try:
                with owning(_view(trial)) as view:
                    owed = writer.name in trial.owed or reader.name in trial.owed
                    seed = derive_seed(name, trial.place, step)
                    _exchange(view, trial.writers[0], writer, reader, seed)
            except (Mismatch, Refused, Unsupported) as error:
                if owed or _is_refusal(error):
                    faults.setdefault(str(error), []).append(step)
                obstacle = str(error)
            else:
                passed[trial.place] = passed.get(trial.place, 0) + 1
                typed |= writer.typed or reader.typed
                if isinstance(view, ComponentView) and view.blemish:
                    remark = remark or view.blemish
        if faults:
            found = (f"{' and '.join(steps)}: {fault}" for fault, steps in faults.items())
            return Outcome(NO, f"on {trial.place}, {'; '.join(found)}")
    if typed:
        return Outcome(YES, f"{sum(passed.values())} checks on {' '.join(passed)}", remark)
    if passed:
        return Outcome(UNVERIFIED, "copies pass, but no typed access could be tried")
    return Outcome(UNVERIFIED, obstacle)
