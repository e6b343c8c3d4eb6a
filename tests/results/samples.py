"""Made-up runs, judged by the real gate."""

import copy

from pytest_gpuinterop.base.records import (
    SESSION,
    CaseRecord,
    Debt,
    Results,
    RouteRecord,
    RunRecord,
)
from pytest_gpuinterop.gate.baseline import Baseline, load_baseline
from pytest_gpuinterop.gate.judge import judge
from pytest_gpuinterop.gate.rules import Gate
from pytest_gpuinterop.results.file import write_results
from pytest_gpuinterop.version import VERSION

A = "vk-gl/rgba8/2d/gl.upload-to-vk.copy"
B = "vk-gl/r8/2d/gl.upload-to-vk.copy"
C = "cl-gl/rgba8/2d/gl.upload-to-cl.copy"
HOSTILE = (
    "</script><img src=x onerror=window.hacked=1><!-- | *a* _a_ [b](http://example.invalid) `c` "
    "\x1b[2J\u202e\ud800\n=1+1"
)

_MARKS = {".": "pass", "-": "unsupported", "c": "crash", "r": "refused", "e": "error", "?": None}


def route(vendor="Acme", version="1.0", software=(), emulated=False, window="egl"):
    drivers = [
        {
            "api": api,
            "vendor": vendor,
            "device": "X1",
            "version": version,
            "software": api in software,
        }
        for api in ("opengl", "vulkan")
    ]
    return RouteRecord(True, window, drivers, bool(software), emulated)


def unavailable(reason="GL lacks GL_EXT_memory_object"):
    return RouteRecord(False, reason=reason, remedy="Install a driver that has it")


def case(case_id, status, **fields):
    return CaseRecord(case_id, *case_id.split("/")[:3], status, **fields)


def many(count, status, name="vk-gl"):
    return {f"{name}/r8/2d/gl.upload-to-vk.copy/v{number}": status for number in range(count)}


def judged(statuses, gate=None, routes=None, selected=None, debt=None, **run_fields):
    """A complete run. `statuses` has a status, or a record, for each case id."""
    gate = gate or Gate()
    cases = [
        case(case_id, status) if isinstance(status, str) else copy.copy(status)
        for case_id, status in statuses.items()
    ]
    routes = {each.route: route() for each in cases} | (routes or {})
    run_fields = {"level": "default", "seed": 0, "selected": len(cases), **run_fields}
    run_fields["emulated"] = any(each.emulated for each in routes.values())
    run_fields = {"started": "2026-01-01T00:00:00Z", "tool": VERSION, **run_fields}
    run = RunRecord(platform="Linux", routes=routes, **run_fields)
    owed = list(statuses) if selected is None else selected
    run.debt = debt or _debt(gate, owed)
    for each in cases:
        gate.settle(each, routes[each.route])
    results = Results(run, cases, owed=owed, steps=dict.fromkeys(run.debt.steps, "done"))
    results.end = judge(results, gate)
    return results


def _debt(gate, owed):
    """As a session would work it out. An id that has "gone" or "hip" in it names no case."""
    baseline = gate.baseline or Baseline()
    listed = [*baseline.cases, *gate.flakes.ids]
    stale = [each for each in listed if "gone" in each or "hip" in each]
    working = {each.split("/")[0] for each in owed if baseline.expected(each) != "unsupported"}
    routes = dict.fromkeys([*gate.named, *sorted(working & baseline.held_routes())])
    whole = len({*owed, *baseline.cases}.difference(stale))
    return Debt([SESSION], [*routes], whole, stale=stale)


def nights(folder, stories, emulated=False):
    """A results file a night, each on a newer driver. A story has a mark for each night."""
    folder.mkdir(exist_ok=True)
    for night, marks in enumerate(zip(*stories.values(), strict=True), 1):
        statuses = {name: _MARKS[mark] for name, mark in zip(stories, marks, strict=True)}
        results = judged(
            {A: "pass"} | {name: status for name, status in statuses.items() if status},
            routes={"vk-gl": route(version=f"{night}.0", emulated=emulated)},
            started=f"2026-01-{night:02}T00:00:00Z",
            label=f"build {night}",
        )
        write_results(folder / f"{100 - night}.jsonl", results)  # Names do not give the order.


def statuses_in(*baselines):
    return {case_id: held.status for case_id, held in load_baseline(baselines).cases.items()}
