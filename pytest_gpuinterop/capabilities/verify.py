"""Writing and reading one format within one API, judged as the suite judges a case."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from pytest_gpuinterop.apis.api import Api, Method
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.capabilities.listing import NO, UNVERIFIED, YES
from pytest_gpuinterop.capabilities.texels import Translated
from pytest_gpuinterop.errors import DriverError, Mismatch, Refused, Unsupported
from pytest_gpuinterop.formats import Kind, codecs
from pytest_gpuinterop.formats.codecs import Array
from pytest_gpuinterop.oracle.patterns import derive_seed
from pytest_gpuinterop.suite.contents import Contents
from pytest_gpuinterop.suite.exchange import owning


class Trial(NamedTuple):
    """One object, and the methods that the driver claims for it. The plainest come first."""

    place: str
    create: Callable[[], View]
    writers: list[Method]
    readers: list[Method]
    owed: tuple[str, ...] = ()  # Methods for which `Unsupported` would break a claim.

    @classmethod
    def of(
        cls,
        place: str,
        api: Api,
        spec: Spec,
        create: Callable[[Spec], View],
        without: Iterable[str] = (),
    ) -> "Trial":
        """With every method that the API defines there, less those named as "read blit"."""
        left_out = set(without)
        writers, readers = (
            [
                method
                for method in methods
                if method.applies(spec.format, spec.target)
                and f"{verb} {method.name}" not in left_out
            ]
            for verb, methods in (("write", api.writers), ("read", api.readers))
        )
        return cls(place, lambda: create(spec), writers, readers)

    def pairs(self) -> Iterator[tuple[str, Method, Method]]:
        """Each method against the plainest one, so that two faults cannot cancel."""
        if self.writers and self.readers:
            for reader in self.readers:
                yield f"{self.writers[0].name} to {reader.name}", self.writers[0], reader
            for writer in self.writers[1:]:
                yield f"{writer.name} to {self.readers[0].name}", writer, self.readers[0]


class Outcome(NamedTuple):
    """The fields of an `Entry` that --verify fills."""

    alone: str
    detail: str
    remark: str = ""


class _Contents(Contents):
    def _pattern(self, round_number: int) -> Array:
        """No GL format packs signed fields, so patterns do not keep within them."""
        codes, fmt = super()._pattern(round_number), self.format
        if fmt.packing and fmt.kind in (Kind.INT, Kind.SNORM):
            highest = codecs.highest_codes(fmt)
            lowest = -highest - (fmt.kind is Kind.INT)
            codes[...] = (codes - lowest) % (highest - lowest + 1) + lowest
        return codes


def _exchange(view: View, filler: Method, writer: Method, reader: Method, seed: int) -> None:
    contents = _Contents(view, view.spec.level, seed)
    contents.write(view, filler)
    contents.write(view, writer)
    contents.check(view, reader)


def _is_refusal(error: Exception) -> bool:
    """Sides call a failed allocation unsupported. Here the driver had claimed that it works."""
    return not isinstance(error, Unsupported) or isinstance(error.__context__, DriverError)


def run_trials(name: str, trials: Iterable[Trial]) -> Outcome:
    """It stops at the first object that fails."""
    passed: dict[str, int] = {}
    typed, remark = False, ""
    obstacle = "the driver claims no way to both write and read it"
    for trial in trials:
        faults: dict[str, list[str]] = {}
        for step, writer, reader in trial.pairs():
            owed = False
            try:
                with owning(trial.create()) as view:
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
                if isinstance(view, Translated) and view.blemish:
                    remark = remark or view.blemish
        if faults:
            found = (f"{' and '.join(steps)}: {fault}" for fault, steps in faults.items())
            return Outcome(NO, f"on {trial.place}, {'; '.join(found)}")
    if typed:
        return Outcome(YES, f"{sum(passed.values())} checks on {' '.join(passed)}", remark)
    if passed:
        return Outcome(UNVERIFIED, "copies pass, but no typed access could be tried")
    return Outcome(UNVERIFIED, obstacle)
