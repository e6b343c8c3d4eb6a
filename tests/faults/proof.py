"""Running the suite on a faulty driver, and comparing what it said with the catalogue."""

import os
from dataclasses import replace
from unittest import mock

from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.records import FAILING
from pytest_gpuinterop.emulator.fault import UNAVAILABLE
from pytest_gpuinterop.emulator.faults import fault_environment
from pytest_gpuinterop.suite.variants import COMPRESSIBLE
from pytest_gpuinterop.suite.verdict import INTERMITTENT
from tests.drivers.stand_in import stand_in_environment
from tests.rigs.known_faults import files_of
from tests.rigs.stacks import DMA_BUF
from tests.support import run_gpu

TORN = (Cause.TRUNCATED, Cause.UNEXPLAINED)  # As a read during the write shows.
_HANG_SECONDS = 20  # Long enough for a sound case with cold caches on a busy machine.


def _run_on_rig(folder, route, *options, fault=None):
    """The rig has no compiler. So the fault's library is built here, in a folder that it sees."""
    with mock.patch.dict(os.environ, XDG_CACHE_HOME=str(folder)):
        variables = fault_environment(fault.name) if fault else {}
    rig = replace(DMA_BUF, variables=DMA_BUF.variables | variables)
    skips = f"--gpu-skips={files_of(rig.name)['skips']}"
    return rig.run_gpu(folder, f"--gpu-route={route}", skips, *options)


def run_emulated(folder, route, *options, fault=None):
    """With no display, so that a route which EGL cannot open has nowhere else to go."""
    if route.startswith("dmabuf"):
        return _run_on_rig(folder, route, *options, fault=fault)
    variables = {"DISPLAY": None, "WAYLAND_DISPLAY": None}
    if "cuda" in route:
        variables |= stand_in_environment()
    if fault:
        options = (f"--gpu-fault={fault.name}", *options)
    if fault and fault.status == "timeout":
        options = (f"--gpu-timeout={_HANG_SECONDS}", *options)
    return run_gpu(folder, f"--gpu-route={route}", "--gpu-emulate", "-q", *options, env=variables)


def _words(case):
    return case.status, case.cause, case.second_cause, case.kind, case.blame


def _is_incidental(fault, case):
    """Whether the case mixes so much that a fault which does not name it may show in any way."""
    variant = case.id.rpartition("/")[2]
    if variant.startswith(("sequence.", "cost.", "leak.hand-overs.")):
        return not fault.cause_in(case.id)
    return variant in COMPRESSIBLE and not (variant in fault.cases and fault.cause_in(case.id))


def _expected_words(fault, sound):
    cause = fault.cause_in(sound.id)
    if cause and cause.kind == "cost":
        return "pass", cause.value, None, cause.kind, None
    # A driver can hang or crash over something that it would otherwise have declined.
    dies_first = fault.step == "create" and fault.status in ("crash", "timeout")
    if cause and (sound.status == "pass" or dies_first):
        return fault.status, cause.value, fault.second_cause, cause.kind, fault.blame
    return None


def objections(fault, sound_cases, run):
    """Each way in which `run` differs from what the catalogue demands. Empty means caught."""
    if run.code != 1:
        return [f"the exit code was {run.code}, not 1:\n{run.output[-2000:]}"]
    if fault.status == UNAVAILABLE:
        route = run.results.run.routes[fault.route]
        named = not route.available and route.kind == fault.cause.kind
        return [] if named else [f"expected a {fault.cause.kind} problem, and got {route}"]
    cases = run.cases
    if cases.keys() != sound_cases.keys():
        return [f"{len(cases)} cases ran, and {len(sound_cases)} without the fault"]
    expected = {case_id: _expected_words(fault, sound) for case_id, sound in sound_cases.items()}
    found = [] if any(expected.values()) else ["no case that the fault reaches passes without it"]
    for case_id, case in cases.items():
        sound, words = sound_cases[case_id], expected[case_id]
        if _is_incidental(fault, case) and case.status != "error":
            continue
        raced = fault.effect == "no-wait" and case.kind == fault.cause.kind
        if raced and not words and INTERMITTENT in case.diagnosis:
            continue  # On a busy machine, even quick work can lose the race once.
        if raced and words:
            words = (words[0], case.cause, *words[2:])  # A race decides which round shows it.
        if words and fault.effect == "no-wait" and case.cause in TORN:
            words = (words[0], case.cause, None, case.kind, words[4])
        if words and _words(case) != words:
            found.append(f"{case_id}: expected {words}, got {_words(case)}: {case.diagnosis}")
        elif not words and case.status != sound.status and sound.status not in FAILING:
            found.append(f"{case_id}: is not affected, but got {_words(case)}: {case.diagnosis}")
    return found
