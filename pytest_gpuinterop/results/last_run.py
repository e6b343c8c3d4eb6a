"""The last run of the suite, kept in pytest's cache for `gpuinterop bug`."""

from dataclasses import replace
from pathlib import Path

from pytest_gpuinterop.base.records import Results
from pytest_gpuinterop.results.file import write_results

FOLDER, NAME = "gpuinterop", "last-run.jsonl"
USUAL_PATH = Path(".pytest_cache", "d", FOLDER, NAME)


def keep_last_run(folder: Path, results: Results) -> Path:
    """Only what its faults are told from, which is much quicker to write than the whole."""
    eventful = {it.route for it in results.cases if it.fails_run or it.outcome == "xfailed"}
    cases = [
        case
        for case in results.cases
        if case.route in eventful and (case.status != "unsupported" or case.fails_run)
    ]
    end = results.end and replace(results.end, cases=len(cases))
    write_results(folder / NAME, replace(results, cases=cases, end=end, owed=[c.id for c in cases]))
    return folder / NAME
