"""The JUnit properties of a case or of an own test."""

from pytest_gpuinterop.base.records import CaseRecord, RouteRecord, RunRecord
from pytest_gpuinterop.reports.summary import driver_lines
from pytest_gpuinterop.reports.text import printable
from pytest_gpuinterop.results.own_routes import opened_by


def junit_properties(
    record: CaseRecord, run: RunRecord, route: RouteRecord | None
) -> list[tuple[str, object]]:
    """`route` is None for an own test that opened nothing."""
    facts = {
        "status": record.status,
        "blame": record.blame,
        "diagnosis": record.diagnosis,
        "cause": record.cause,
        "layout": record.layout,
        "gate": record.gate,
        "note": record.note,
        "label": run.label,
    }
    if route:
        facts |= {
            "routes": ",".join(opened_by(record)),
            "drivers": "; ".join(driver_lines(route)),
            "emulated": str(record.emulated).lower(),
            "software": str(route.software).lower(),
            "stand_ins": "; ".join(route.stand_ins),
        }
    return [(name, printable(value)) for name, value in facts.items() if value]
