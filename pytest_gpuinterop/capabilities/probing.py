"""What runs in a probe's child: asking one device for its formats, and trying each of them."""

from collections.abc import Collection, Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from pytest_gpuinterop.apis.probe import Claims, Probe, Trial
from pytest_gpuinterop.apis.registry import PROBED, catalogue_of
from pytest_gpuinterop.apis.resource import Box
from pytest_gpuinterop.apis.side import Opening, View, has_no_gpu_behind, stand_ins
from pytest_gpuinterop.base.errors import DriverError, Mismatch, Refused, Unavailable, Unsupported
from pytest_gpuinterop.capabilities.crossmap import entry_name
from pytest_gpuinterop.capabilities.listing import NO, UNVERIFIED, YES, Device, Entry
from pytest_gpuinterop.formats import FORMATS, Format, codecs
from pytest_gpuinterop.formats.codecs import Array
from pytest_gpuinterop.oracle.patterns import derive_seed
from pytest_gpuinterop.suite.exchange import Write, owning, write_and_read_alone

# The components of a typed read that each channel fills. A write takes the first.
_COMPONENTS = {"r": [0], "g": [1], "b": [2], "a": [3], "l": [0, 1, 2], "i": [0, 1, 2, 3]}
_NAMES = ("red", "green", "blue", "alpha")


class ComponentView(View):
    """A view of a colour image that gives values in the format's channel order, for the oracle.

    A shader has the one channel of an alpha format in its fourth component, and the oracle in its
    first. Components that the format does not store are checked on the way.
    """

    blemish = ""  # What a read got wrong in a component that is not stored.

    def __init__(self, inner: View, fmt: Format, typed_methods: Collection[str]) -> None:
        self._inner, self._typed_methods = inner, typed_methods
        self.spec, self.format = inner.spec, fmt
        self._filled = [_COMPONENTS[channel] for channel in fmt.channels]

    @property
    def native(self) -> object:
        return self._inner.native

    def write(self, method: str, box: Box, data: Array) -> None:
        if method in self._typed_methods:
            data = self._spread(data).astype(codecs.value_dtype(self._inner.format))
        self._inner.write(method, box, data)

    def read(self, method: str, box: Box) -> Array:
        data = self._inner.read(method, box)
        if method not in self._typed_methods:
            return data
        values = np.zeros_like(data)
        values[..., : len(self._filled)] = data[..., [places[0] for places in self._filled]]
        wanted = self._spread(values)
        wrong = ((wanted != data) & ~np.isnan(wanted)).any(axis=-1)
        if wrong.any():
            got, due = (tuple(each[wrong][0].tolist()) for each in (data, wanted))
            n = int(np.argmax(np.not_equal(got, due)))
            self.blemish = f"{_NAMES[n]}, which is not stored, reads as {got[n]:g}, not {due[n]:g}"
        return values

    def _spread(self, values: Array) -> Array:
        spread = np.zeros_like(values)
        spread[..., 3] = 1
        for channel, places in enumerate(self._filled):
            spread[..., places] = values[..., channel, None]
        return spread

    def close(self) -> None:
        self._inner.close()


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
                    write_and_read_alone(view, seed, trial.writers[0], [[Write(writer)]], reader)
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


def _probe_class(api: str) -> type[Probe]:
    found: type[Probe] = PROBED[api].load("probe").PROBE
    return found


@cache
def _probe(api: str, opening: Opening) -> Probe:
    probe = _probe_class(api)(opening)
    if not probe.identity.driver.software:
        probe.identity.emulated |= has_no_gpu_behind()
    probe.identity.notes += [f"Here {clause}." for clause in stand_ins()]
    return probe


def openings(api: str) -> list[Opening]:
    return _probe_class(api).openings()


def identify(api: str, opening: Opening) -> Device:
    """Without its formats."""
    identity = _probe(api, opening).identity
    return Device(
        **{name: it for name, it in vars(identity.driver).items() if name != "libraries"},
        emulated=identity.emulated,
        window=opening.setup,
        sharing_extensions=identity.sharing_extensions,
        notes=identity.notes,
    )


def describe(api: str, opening: Opening) -> Device:
    """With each format that it claims or must have."""
    probe = _probe(api, opening)
    claims, minimum = probe.claims(), probe.minimum()
    claimed = [name for name in claims if claims[name]]
    to_share = [entry_name(api, f) for f in FORMATS.values() if catalogue_of(api).must_share(f)]
    names = dict.fromkeys([*claimed, *minimum, *(to_share if claimed else ())])
    described = identify(api, opening)
    described.formats = [Entry(n, claims.get(n, {}), minimum.get(n, {})) for n in names]
    return described


def verify(api: str, opening: Opening, name: str, claims: Claims) -> Outcome:
    try:
        return run_trials(name, _probe(api, opening).trials(name, claims))
    except (Unavailable, Unsupported) as obstacle:
        return Outcome(UNVERIFIED, str(obstacle))
