"""Continuing a run: what it had, what killed it, and whether this is still the same run."""

from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.records import (
    CaseRecord,
    Results,
    RouteRecord,
    RunRecord,
    is_own_test,
    route_of,
)
from pytest_gpuinterop.emulator.misuse import LOG_VARIABLE
from pytest_gpuinterop.plan.settings import Settings
from pytest_gpuinterop.reports.summary import driver_lines
from pytest_gpuinterop.results.file import read_results
from pytest_gpuinterop.results.file_lock import is_given_up, running_note
from pytest_gpuinterop.results.journal import cases_left_running
from pytest_gpuinterop.results.node_ids import unescaped

_NAMED_ANEW = ("DISPLAY", "WAYLAND_DISPLAY", LOG_VARIABLE)  # For each run, or after a reboot.


def read_earlier_run(settings: Settings) -> Results | None:
    """The records so far, with a crash for each case that was running. None if there are none."""
    path = settings.results
    if not path or not path.exists() or not path.stat().st_size:
        return None
    earlier = read_results(path)
    recorded = {case.id for case in earlier.cases}
    suspects = [each for each in map(unescaped, cases_left_running(path)) if each not in recorded]
    earlier.cases += [
        _crash(each, len(suspects), earlier.run)
        for each in suspects
        if is_own_test(each) or each.count("/") >= 2
    ]
    if earlier.cases and is_given_up(path):
        raise refusal(
            "a later run began anew, and stopped before it had replaced the file. If the earlier "
            f"run is the one that you mean, delete {running_note(path)}"
        )
    earlier.steps = {}  # Each is taken again.
    earlier.remarks = [each for each in earlier.remarks if each.kind == "fault"]
    return earlier if earlier.cases else None


def _crash(case_id: str, suspects: int, run: RunRecord) -> CaseRecord:
    route = route_of(case_id)
    among = f", as one of {suspects} at once" if suspects > 1 else ""
    noun, blame = ("test", None) if is_own_test(case_id) else ("case", "unknown")
    return CaseRecord.named(
        case_id,
        status="crash",
        blame=blame,
        diagnosis=f"pytest was killed or the machine went down while this {noun} ran{among}",
        emulated=route in run.routes and run.routes[route].emulated,
        cause=Cause.CRASH.value,
        kind=Cause.CRASH.kind,
    )


def check_same_run(earlier: RunRecord, now: RunRecord) -> None:
    before, after = _facts(earlier), _facts(now)
    for name in {**before, **after}:
        if before.get(name) != after.get(name):
            raise refusal(
                f"{name} was {before.get(name, 'unset')}, and is {after.get(name, 'unset')}"
            )


def _facts(run: RunRecord) -> dict[str, object]:
    return {
        "the version of pytest-gpuinterop": run.tool,
        "--gpu-label": run.label or "unset",
        "--gpu-seed": run.seed,
        "--gpu-shard": "/".join(map(str, run.shard or ())) or "unset",
        **{name: value for name, value in run.environment.items() if name not in _NAMED_ANEW},
        **(
            {"the selection": f"{run.selected} cases ({run.selection[:8]})"}
            if run.selection
            else {}
        ),
    }


def refusal(difference: str) -> BadInput:
    return BadInput(
        f"--gpu-resume cannot continue that run: {difference}. "
        "To start again, delete the results file or leave out --gpu-resume."
    )


def drivers_in_words(route: RouteRecord) -> str:
    """Equal for two GPUs of one model on one driver, which may share a run."""
    if not route.available:
        return "unavailable"
    return f"[{'; '.join([*driver_lines(route), route.window, *route.marks])}]"
