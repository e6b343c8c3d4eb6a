"""One self-contained page for a run. Its script draws only what is in view, from compact rows."""

import re
from collections import Counter
from itertools import zip_longest
from typing import Any

from pytest_gpuinterop.base.records import (
    FAILING,
    STATUSES,
    CaseRecord,
    Results,
    RouteRecord,
    RunRecord,
    is_own_test,
)
from pytest_gpuinterop.capabilities.crossmap import names_of
from pytest_gpuinterop.formats import ALL_FORMATS, TARGETS
from pytest_gpuinterop.gate.rules import explain
from pytest_gpuinterop.reports import costs, summary
from pytest_gpuinterop.reports.faults import Fault, faults_of
from pytest_gpuinterop.reports.page import embedded_json, render_page
from pytest_gpuinterop.reports.text import counted, printable, printable_lines
from pytest_gpuinterop.results.own_records import own_route
from pytest_gpuinterop.routes import BUILTIN_ROUTES
from pytest_gpuinterop.triage.symptoms import needs_no_sharing

PICTURE_BUDGET = 24 * 2**20  # Characters in one page.
PICTURE_NAMES = ("expected", "actual", "difference")
_BASE64 = re.compile(r"[A-Za-z0-9+/]+=*")


def html_report(results: Results, results_file: str = "") -> str:
    faults = faults_of(results.cases)
    return render_page(
        "report.html",
        script="report.js",
        style="report.css",
        results=results,
        summary=summary,
        costs=costs,
        counted=counted,
        faults=faults,
        statuses=STATUSES,
        counts=Counter((case.route, case.status) for case in results.cases),
        driverless=sorted({case.route for case in results.cases} - results.run.routes.keys()),
        data=embedded_json(_page_data(results, faults) | {"resultsFile": printable(results_file)}),
        pictures=embedded_json(_pictures(faults)),
    )


def _page_data(results: Results, faults: list[Fault]) -> dict[str, Any]:
    run, cases = results.run, results.cases
    fault_of = {case.id: number for number, fault in enumerate(faults) for case in fault.cases}
    texts: dict[str, int] = {}  # Most are repeated thousands of times, so rows hold their numbers.

    def row(case: CaseRecord) -> list[object]:
        words = (case.route, case.format, case.target, case.status, _standing(case), case.blame)
        sentences = (case.diagnosis, explain(case), "\n".join(case.details), case.shrunk)
        numbers = [texts.setdefault(text or "", len(texts)) for text in (*words, *sentences)]
        fault, milliseconds = fault_of.get(case.id), round(case.seconds * 1000, 1)
        return [printable(case.id), fault, milliseconds, +bool(case.pictures), *numbers]

    rows = [row(case) for case in cases]
    return {
        "rows": rows,
        "texts": ["\n".join(printable_lines(text)) for text in texts],
        "own": [_own_test(run, case) for case in cases if is_own_test(case.id)],
        "seeds": [[printable(case.id), case.seed] for case in cases if case.seed is not None],
        "faults": [_fault(fault) for fault in faults],
        "otherNames": [  # What each API calls a format or a target, for the search.
            *([name, " ".join(names_of(fmt).values())] for name, fmt in ALL_FORMATS.items()),
            *([t.name, [t.gl, "mipmapped" if t.levels > 1 else None]] for t in TARGETS.values()),
        ],
        "repro": [  # By route, without the case.
            [route.name, printable(summary.repro_command(run, f"{route.name}/").rpartition(" ")[0])]
            for route in BUILTIN_ROUTES
        ],
        "formatOrder": list(ALL_FORMATS),
        "targetOrder": list(TARGETS),
        "again": [  # By route, without the case.
            [printable(name), printable(summary.again_command(run, f"{name}/").rpartition(" ")[0])]
            for name in dict.fromkeys(case.route for case in cases)
        ],
        "blames": [
            [printable(blame), printable(summary.blame_phrase(blame))]
            for blame in sorted({case.blame for case in cases if case.blame})
        ],
        "routes": [
            {
                "name": printable(name),
                "available": route.available,
                "marks": route.marks,
                "drivers": [printable(line) for line in summary.driver_lines(route)],
            }
            for name, route in run.routes.items()
        ],
    }


def _fault(fault: Fault) -> dict[str, object]:
    return {
        "name": fault.name,
        "count": fault.count,
        "causes": printable(" ".join(fault.causes)),
        "facts": [[name, printable(text)] for name, text in fault.facts()],
        "example": printable(fault.example.id),
        "unshared": needs_no_sharing(fault.example),
        "fileable": bool(fault.to_reproduce),
    }


def _own_test(run: RunRecord, test: CaseRecord) -> list[object]:
    """What a case has from its route, and an own test has for itself."""
    route = own_route(test)
    facts = {
        "again": printable(summary.again_command(run, test.id)),
        "marks": route.marks if route else RouteRecord(True, emulated=test.emulated).marks,
        "drivers": [printable(line) for line in summary.driver_lines(route)] if route else [],
    }
    return [printable(test.id), facts]


def _standing(case: CaseRecord) -> str:
    """What a case means for the release, which decides its mark."""
    if case.fails_run:
        return "failed"
    if case.status in FAILING:
        return "known"
    return "fixed" if case.outcome == "xpassed" else case.status


def _pictures(faults: list[Fault]) -> dict[str, list[list[str]]]:
    """Pictures by case id. Faults take turns, so that the budget leaves none without any."""
    pictures: dict[str, list[list[str]]] = {}
    spent = 0
    for turn in zip_longest(*([c for c in fault.cases if c.pictures] for fault in faults)):
        for case in filter(None, turn):
            named = [[name, case.pictures.get(name, "")] for name in PICTURE_NAMES]
            spent += sum(len(png) for _, png in named)
            if spent > PICTURE_BUDGET:
                return pictures
            pictures[printable(case.id)] = [pair for pair in named if _BASE64.fullmatch(pair[1])]
    return pictures
