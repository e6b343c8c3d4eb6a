"""What a failure's record shows, apart from its id: which others it may share a fault with."""

import re

from pytest_gpuinterop.base.causes import SYNCHRONISATION, Cause
from pytest_gpuinterop.base.records import CaseRecord

MISPLACED, NO_DATA = "misplaced", "no data"
_DAMAGE = "damage"

# One wrong address reads as any cause of the first three kinds, by size and by what was written.
_SIGNS = dict.fromkeys(("pitch", "tiling", "subres"), MISPLACED) | {"stale": NO_DATA}
_SIGNS |= {kind: kind for kind in ("channel", "conversion", "crash")}
_DAMAGES = {cause.value: _SIGNS[cause.kind] for cause in Cause if cause.kind in _SIGNS}
_DAMAGES |= {Cause.UNEXPLAINED.value: MISPLACED, Cause.ZEROS.value: NO_DATA}
_DAMAGES |= {it: it for it in ("mismatch", Cause.OTHER_OBJECT.value)}
del _DAMAGES[Cause.WRONG_DESCRIPTOR.value], _DAMAGES[Cause.OLD_COPY.value]

_NO_ONE_API = (None, "sharing", "unknown", SYNCHRONISATION)
_WASTE = [cause for cause in Cause if cause.kind in ("leak", "cost")]
_MILDEST_LAST = [Cause.REFUSED, *_WASTE, Cause.WRONG_DESCRIPTOR, Cause.WRONG_ERROR_CODE]
_FAILED_CALL = re.compile(r"(\w+) failed with (\w+)")


def symptom_of(case: CaseRecord) -> str:
    """A cause, or the gate's word for a case that fails a run without failing itself."""
    return case.cause or (case.status in ("pass", "unsupported") and case.gate) or case.status


def refusal_of(case: CaseRecord) -> tuple[str, ...]:
    """The call that refused it and that call's error, or nothing."""
    found = symptom_of(case) == Cause.REFUSED and _FAILED_CALL.search(case.diagnosis or "")
    return found.groups() if found else ()


def sign_of(case: CaseRecord) -> str:
    """The class of its wrong data, or the call that refused it."""
    symptom = symptom_of(case)
    return next(iter(refusal_of(case)), _DAMAGES.get(symptom, symptom))


def is_damage(case: CaseRecord) -> bool:
    return symptom_of(case) in _DAMAGES


def needs_no_sharing(case: CaseRecord) -> bool:
    return case.blame not in _NO_ONE_API


def family_of(case: CaseRecord) -> tuple[str, str | None]:
    """Failures of different families are never one fault."""
    api = case.blame.removesuffix("-es") if case.blame and needs_no_sharing(case) else None
    return _DAMAGE if is_damage(case) else symptom_of(case), api


def mildness(case: CaseRecord) -> int:
    """0 for wrong or lost data, and for a process or context that ended."""
    symptom = symptom_of(case)
    return _MILDEST_LAST.index(Cause(symptom)) + 1 if symptom in _MILDEST_LAST else 0
