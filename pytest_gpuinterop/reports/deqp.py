"""deqp-runner's results.csv and failures.csv."""

import re
from collections.abc import Iterator

from pytest_gpuinterop.base.records import CaseRecord, Results, is_own_test
from pytest_gpuinterop.gate.baseline_file import WORDS
from pytest_gpuinterop.gate.differences import IMPROVEMENTS
from pytest_gpuinterop.reports.summary import caveats, problems
from pytest_gpuinterop.reports.text import csv_text, printable
from pytest_gpuinterop.results.own_records import escaped

_NOT_LISTED_AS_FAILURES = ("Pass", "Skip", "ExpectedFail", "KnownFlake")


def results_csv(results: Results) -> str:
    rows = sorted((name, word, f"{seconds:.6f}") for name, word, seconds, _ in _rows(results))
    return _comments(results) + csv_text(rows)


def failures_csv(results: Results) -> str:
    rows = sorted((name, word) for name, word, _, unexpected in _rows(results) if unexpected)
    return _comments(results) + csv_text(rows)


def _comments(results: Results) -> str:
    lines = (*caveats(results), *problems(results))
    # A spreadsheet would start a new cell, and so perhaps a formula, at a separator.
    return "".join(f"# {re.sub('[,;]', ' -', printable(line))}\n" for line in lines)


def _rows(results: Results) -> Iterator[tuple[str, str, float, bool]]:
    for case in results.cases:
        word = _word(case)
        name = escaped(case.id) if is_own_test(case.id) else case.id
        yield name, word, case.seconds, case.fails_run or word not in _NOT_LISTED_AS_FAILURES
    # The format knows only cases, and an empty failures.csv is taken for a good run.
    if not results.complete:
        yield "gpuinterop.run-is-complete", "Missing", 0, True
    elif problems(results):
        yield "gpuinterop.run-is-sound", "Fail", 0, True


def _word(case: CaseRecord) -> str:
    if case.status == "error":
        return "Missing"
    if case.gate == "known-flake":
        return "KnownFlake"
    if case.outcome == "xfailed":
        return "ExpectedFail"
    if case.gate in IMPROVEMENTS or (case.outcome == "xpassed" and not case.xfail):
        return f"UnexpectedImprovement({WORDS[case.status]})"
    return WORDS[case.status]
