"""What runs inside a probe's child. It holds one device between calls.

A device is named by its API and by one of its probe's openings.
"""

from dataclasses import asdict
from functools import cache

from pytest_gpuinterop.apis.probe import Claims, Probe
from pytest_gpuinterop.apis.registry import PROBED, catalogue_of
from pytest_gpuinterop.apis.side import Opening
from pytest_gpuinterop.apis.stand_ins import has_no_gpu_behind, stand_ins
from pytest_gpuinterop.base.errors import Unavailable, Unsupported
from pytest_gpuinterop.capabilities.crossmap import entry_name
from pytest_gpuinterop.capabilities.listing import UNVERIFIED, Device, Entry
from pytest_gpuinterop.capabilities.verify import Outcome, run_trials
from pytest_gpuinterop.formats import FORMATS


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
        **asdict(identity.driver),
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
