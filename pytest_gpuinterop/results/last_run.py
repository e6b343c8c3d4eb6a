"""The last run of the suite, kept in pytest's cache for `gpuinterop bug`."""

import json
from dataclasses import replace
from pathlib import Path

from pytest_gpuinterop.base.atomic import write_atomically
from pytest_gpuinterop.base.records import CaseRecord, Results
from pytest_gpuinterop.results.file import Record, to_line, to_lines

FOLDER, NAME = "gpuinterop", "last-run.jsonl"
USUAL_PATH = Path(".pytest_cache", "d", FOLDER, NAME)

_OF_A_PASS = ("id", "route", "format", "target", "status")


def _short_line(record: Record) -> str:
    if isinstance(record, CaseRecord) and record.status == "pass" and not record.fails_run:
        return json.dumps({"type": "case", **{it: vars(record)[it] for it in _OF_A_PASS}}) + "\n"
    return to_line(record)


def keep_last_run(folder: Path, results: Results) -> Path:
    """Only what its faults are told from, which is much quicker to write than the whole."""
    eventful = {it.route for it in results.cases if it.fails_run or it.outcome == "xfailed"}
    cases = [
        case
        for case in results.cases
        if case.route in eventful and (case.status != "unsupported" or case.fails_run)
    ]
    end = results.end and replace(results.end, cases=len(cases))
    write_atomically(folder / NAME, to_lines(Results(results.run, cases, end), _short_line))
    return folder / NAME
