"""One side of a comparison: a results file or a baseline, each also in the other's form."""

from dataclasses import dataclass
from pathlib import Path

from pytest_gpuinterop.base.atomic import opened
from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.records import (
    LEVELS,
    CaseRecord,
    EndRecord,
    Remark,
    Results,
    RouteRecord,
    RunRecord,
)
from pytest_gpuinterop.results.baseline import Baseline
from pytest_gpuinterop.results.baseline_file import is_empty, parse_baseline
from pytest_gpuinterop.results.file import parse_results
from pytest_gpuinterop.results.judge import judged
from pytest_gpuinterop.results.releases import in_order


@dataclass
class Snapshot:
    """One side of a comparison: a results file or a baseline."""

    name: str
    results: Results
    baseline: Baseline
    is_run: bool

    @classmethod
    def of_run(cls, name: str, results: Results) -> "Snapshot":
        return cls(name, results, Baseline.of(results), is_run=True)

    @classmethod
    def of_baseline(cls, name: str, baseline: Baseline) -> "Snapshot":
        routes = {
            route: RouteRecord(
                each.available,
                each.window,
                software=bool(each.software),
                emulated=each.emulated,
                reason="" if each.available else "it was unavailable",
                stand_ins=each.stand_ins,
            )
            for route, each in baseline.routes.items()
        }
        release = min(baseline.releases.values(), key=in_order, default="")
        level = max((it.level for it in baseline.scopes), key=LEVELS.index, default="default")
        run = RunRecord("", release, "", level, 0, routes)
        cases = [
            CaseRecord.named(
                case_id,
                held.status,
                cause=held.cause,
                note=held.note,
                modifiers=[*held.modifiers],
                layout=held.layout,
                subtests=held.subtests,
            )
            for case_id, held in baseline.cases.items()
        ]
        # With these rows, deqp-runner's files from `report` say that their run was not sound.
        rows = [each for each in baseline.foreign if each.startswith("gpuinterop.run-")]
        end = EndRecord(passed=not rows, findings=[Remark(it, f"it lists {it}.") for it in rows])
        return cls(name, Results(run, cases, end), baseline, is_run=False)


def read_snapshot(path: Path) -> Snapshot:
    """It reads the file once, so a pipe will do."""
    with opened(path) as file:
        if file.peek().lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
            return Snapshot.of_run(str(path), judged(path, parse_results(path, file)))
        lines = parse_baseline(path, file)
    if is_empty(lines):
        raise BadInput(f"{path} is empty.")
    baseline = Baseline()
    baseline.add(lines)
    return Snapshot.of_baseline(str(path), baseline)
