"""What a run says of shrunk sequences, and of what --gpu-explore finds."""

from collections.abc import Iterator

from pytest_gpuinterop.base.records import FAILING, Remark, RunRecord
from pytest_gpuinterop.reports.summary import again_command
from pytest_gpuinterop.reports.text import NEXT_LINE, printable
from pytest_gpuinterop.results.gate import Gate
from pytest_gpuinterop.runner.explorer import Explorer, Shortest
from pytest_gpuinterop.runner.route_process import RouteLost

_MOST_FINDS = 20


def account_of(shortest: Shortest, run: RunRecord) -> list[str]:
    steps = [f"  {step}" for step in shortest.steps]
    heading = "these steps are enough:" if steps else "it could not be shrunk"
    return [heading, *steps, f"replay: {again_command(run, shortest.record.id)}"]


def remarks_on_exploring(
    name: str, explorer: Explorer, seconds: float, run: RunRecord, gate: Gate
) -> Iterator[Remark]:
    """One for each new failure, however many walks shrink to it, and one for the whole."""
    route = f"{name} (emulated)" if run.routes[name].emulated else name
    found: set[str] = set()
    try:
        for shortest in explorer.explore(seconds):
            record = shortest.record
            if record.status == "crash" and not shortest.steps:
                text = f"Exploring {route}, {record.diagnosis}. {record.id} does not do so alone."
                yield gate.remark_on_fault(f"{name}/crash-after-others", text)
                continue
            if record.id in found or gate.allows(record.id, record.status):
                continue
            found.add(record.id)
            headline = printable(f"Exploring {route} found a failure: {record.diagnosis}")
            yield Remark(record.id, NEXT_LINE.join([headline, *account_of(shortest, run)]))
            if len(found) == _MOST_FINDS:
                break
    except RouteLost as reason:
        yield Remark(f"{name} lost", f"Exploring {route} ended early: {reason}.")
    counts = explorer.statuses
    failed = sum(counts[status] for status in FAILING)
    text = (
        f"Explored {route}: of {counts.total():,} new sequences, {counts['pass']:,} passed, "
        f"{failed:,} failed and {counts['unsupported']:,} were unsupported."
    )
    yield Remark(f"{name} explored", text, fails_run=not (counts["pass"] or failed))
