"""What runs inside a probe's child. It holds one device between calls, and answers in JSON."""

from collections.abc import Callable
from dataclasses import asdict
from functools import cache, wraps
from importlib import import_module
from typing import Any

from pytest_gpuinterop.apis.stand_ins import has_no_gpu_behind, stand_ins
from pytest_gpuinterop.capabilities.apis import Probe
from pytest_gpuinterop.capabilities.crossmap import entry_name, must_share
from pytest_gpuinterop.capabilities.listing import API_TITLES, UNVERIFIED, Absence, Claims, Entry
from pytest_gpuinterop.capabilities.verify import Outcome, run_trials
from pytest_gpuinterop.causes import Cause
from pytest_gpuinterop.errors import InteropError, Unavailable, Unsupported
from pytest_gpuinterop.formats import FORMATS


def _or_absence(function: Callable[..., Any]) -> Callable[..., dict[str, Any]]:
    """Answer {"result": ...}, or {"absence": ...} if the driver is missing or says no."""

    @wraps(function)
    def answer(api: str, *arguments: Any) -> dict[str, Any]:
        try:
            return {"result": function(api, *arguments)}
        except Unavailable as problem:
            if problem.cause is Cause.OTHER_DEVICE:  # An EGL device that has no desktop GL.
                return {"result": None}
            return {"absence": asdict(Absence(api, problem.reason, problem.remedy))}
        except InteropError as problem:
            return {"absence": asdict(Absence(api, str(problem), broken=True))}

    return answer


def _probe_class(api: str) -> type[Probe]:
    try:
        found: type[Probe] = import_module(f"{__package__}.apis.{api}").PROBE
    except (ImportError, OSError) as error:
        raise Unavailable(
            f"its Python binding did not load: {error}",
            f"Install pytest-gpuinterop's dependencies again, and an {API_TITLES[api]} driver",
        ) from None
    return found


@cache
def _probe(api: str, key: str) -> Probe:
    probe = _probe_class(api)(key)
    if not probe.device.software:
        probe.device.emulated |= has_no_gpu_behind()
    probe.device.notes += [f"Here {clause}." for clause in stand_ins()]
    return probe


def load() -> None:
    """Calling this does the imports above, which are not the driver's time."""


@_or_absence
def keys(api: str) -> list[str]:
    return _probe_class(api).keys()


@_or_absence
def identify(api: str, key: str) -> dict[str, Any]:
    return asdict(_probe(api, key).device)


@_or_absence
def describe(api: str, key: str) -> dict[str, Any]:
    probe = _probe(api, key)
    claims, minimum = probe.claims(), probe.minimum()
    claimed = [name for name in claims if claims[name]]
    to_share = [entry_name(api, fmt) for fmt in FORMATS.values() if must_share(api, fmt)]
    names = dict.fromkeys([*claimed, *minimum, *(to_share if claimed else ())])
    probe.device.formats = [Entry(n, claims.get(n, {}), minimum.get(n, {})) for n in names]
    return asdict(probe.device)


def verify(api: str, key: str, name: str, claims: Claims) -> Outcome:
    try:
        return run_trials(name, _probe(api, key).trials(name, claims))
    except (Unavailable, Unsupported) as obstacle:
        return Outcome(UNVERIFIED, str(obstacle))
