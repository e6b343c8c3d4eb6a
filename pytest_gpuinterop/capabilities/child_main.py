"""What runs inside a probe's child. It holds one device between calls, and answers in JSON.

A device is named by its API and by the `setup` and `device` of one of its probe's openings.
"""

from collections.abc import Callable
from dataclasses import asdict
from functools import cache, wraps

from pytest_gpuinterop.apis.catalogue import Claims
from pytest_gpuinterop.apis.probe import Probe
from pytest_gpuinterop.apis.registry import PROBED, catalogue_of
from pytest_gpuinterop.apis.side import Opening
from pytest_gpuinterop.apis.stand_ins import has_no_gpu_behind, stand_ins
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import InteropError, Unavailable, Unsupported
from pytest_gpuinterop.capabilities.crossmap import entry_name
from pytest_gpuinterop.capabilities.listing import UNVERIFIED, Absence, Device, Entry
from pytest_gpuinterop.capabilities.verify import Outcome, run_trials
from pytest_gpuinterop.formats import FORMATS


def _or_absence(function: Callable[..., object]) -> Callable[..., dict[str, object]]:
    """Answer {"result": ...}, or {"absence": ...} if the driver is missing or says no."""

    @wraps(function)
    def answer(api: str, *arguments: object) -> dict[str, object]:
        try:
            return {"result": function(api, *arguments)}
        except Unavailable as problem:
            if problem.cause is Cause.OTHER_DEVICE:  # It is counted, and the API cannot use it.
                return {"result": None}
            return {"absence": asdict(Absence(api, problem.reason, problem.remedy))}
        except InteropError as problem:
            return {"absence": asdict(Absence(api, str(problem), broken=True))}

    return answer


def _probe_class(api: str) -> type[Probe]:
    found: type[Probe] = PROBED[api].load("probe").PROBE
    return found


@cache
def _probe(api: str, setup: str, device: str) -> Probe:
    probe = _probe_class(api)(Opening(setup, device))
    if not probe.identity.driver.software:
        probe.identity.emulated |= has_no_gpu_behind()
    probe.identity.notes += [f"Here {clause}." for clause in stand_ins()]
    return probe


def _device(probe: Probe, setup: str) -> Device:
    identity = probe.identity
    return Device(
        **asdict(identity.driver),
        emulated=identity.emulated,
        window=setup,
        sharing_extensions=identity.sharing_extensions,
        notes=identity.notes,
    )


def load() -> None:
    """Calling this does the imports above, which are not the driver's time."""


@_or_absence
def openings(api: str) -> list[tuple[str, str]]:
    return [(each.setup, each.device) for each in _probe_class(api).openings()]


@_or_absence
def identify(api: str, setup: str, device: str) -> dict[str, object]:
    """The fields of a `Device`, without formats."""
    return asdict(_device(_probe(api, setup, device), setup))


@_or_absence
def describe(api: str, setup: str, device: str) -> dict[str, object]:
    """The fields of a `Device`, with each format that it claims or must have."""
    probe = _probe(api, setup, device)
    claims, minimum = probe.claims(), probe.minimum()
    claimed = [name for name in claims if claims[name]]
    to_share = [entry_name(api, f) for f in FORMATS.values() if catalogue_of(api).must_share(f)]
    names = dict.fromkeys([*claimed, *minimum, *(to_share if claimed else ())])
    described = _device(probe, setup)
    described.formats = [Entry(n, claims.get(n, {}), minimum.get(n, {})) for n in names]
    return asdict(described)


def verify(api: str, setup: str, device: str, name: str, claims: Claims) -> Outcome:
    try:
        return run_trials(name, _probe(api, setup, device).trials(name, claims))
    except (Unavailable, Unsupported) as obstacle:
        return Outcome(UNVERIFIED, str(obstacle))
