"""The files that a run writes. They are checked before any case runs."""

import errno
import os
import tempfile
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import pytest

from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.files import (
    BASELINE,
    JUNIT,
    PAGE,
    RESULTS,
    TRACE,
    check_kind,
    forget_report,
    write_atomically,
)
from pytest_gpuinterop.base.records import CaseRecord, Remark, Results, StepRecord
from pytest_gpuinterop.gate.baseline_update import check_saveable, save_baseline
from pytest_gpuinterop.options import TYPED
from pytest_gpuinterop.plan.arguments import runs_no_test, wants_suite
from pytest_gpuinterop.plan.settings import GivenToPytest, Settings
from pytest_gpuinterop.results.journal import Journal, mark_as_outdated

_T = TypeVar("_T")


def is_same_file(one: Path, other: Path) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)


def disown_last_run(config: pytest.Config, options: Namespace) -> None:
    """Keep the last run's files from passing for this one's, whatever stops it."""
    given = GivenToPytest(config, options)
    with suppress(BadInput):  # The check of the options will say so.
        writes = given.switch("no-suite") or wants_suite(
            config, gated=bool(given.paths("baseline"))
        )
        if writes and not runs_no_test(config.stash[TYPED]):
            forget_report(given.path("html"), PAGE)
            forget_report(junit_file(config, options), JUNIT)
            if results := given.path("results"):
                resuming = given.switch("resume") and not given.switch("bisect")
                mark_as_outdated(results, resuming=resuming)


def junit_file(config: pytest.Config, options: Namespace) -> Path | None:
    if not (name := getattr(options, "xmlpath", None)):
        return None
    return config.invocation_params.dir / os.path.expanduser(os.path.expandvars(str(name)))


def check_outputs(settings: Settings, junit: Path | None) -> None:
    """Refuse a file that cannot be written, or must not be. Empty the trace."""
    taken = [*settings.flakes, *settings.skips]
    for flag, path, kind in (
        ("--gpu-save-baseline", settings.save_baseline, BASELINE),
        ("--gpu-results", settings.results, RESULTS),
        ("--gpu-html", settings.html, PAGE),
        ("--gpu-trace", settings.trace, TRACE),
        ("--junitxml", junit, JUNIT),
    ):
        if path is None:
            continue
        others = taken if kind == BASELINE else [*taken, *settings.baselines]
        if path != Path(os.devnull) and any(is_same_file(other, path) for other in others):
            raise BadInput(f"{flag}: {path} is also another option's file, and would be lost")
        taken.append(path)
        try:
            _try_writing(path)
            if kind == BASELINE:
                check_saveable(path)
            else:
                check_kind(flag, path, kind)
            if kind == TRACE:
                path.write_bytes(b"")  # Every process of the run then appends.
        except OSError as error:
            raise BadInput(f"{flag}: cannot write {path}: {error.strerror}") from None


def _try_writing(path: Path) -> None:
    if path.is_dir():
        raise OSError(errno.EISDIR, "it is a folder")
    if path.exists() and not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, "it is read-only")
    if path.is_file() or not path.exists():
        folder = Path(os.path.realpath(path)).parent
        if not folder.exists():
            folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()


class Outputs:
    """The files of a run, written as `results` grow. A failed write becomes a remark."""

    def __init__(self, settings: Settings, results: Results) -> None:
        self._settings = settings
        self._results = results
        self._journal = settings.results and Journal(settings.results, durable=settings.resume)

    def rewrite(self) -> None:
        self._to_journal(Journal.rewrite, self._results)

    def append(self, *records: CaseRecord | Remark) -> None:
        """Write what was just added to the results."""
        if self._journal and self._journal.is_open:
            self._to_journal(Journal.append, records)
        else:
            self.rewrite()

    def note_step(self, step: StepRecord) -> None:
        if self._journal and self._journal.is_open:
            self._to_journal(Journal.append, [step])

    def note_running(self, case_ids: list[str]) -> None:
        if self._journal and not self._journal.is_open:
            self.rewrite()
        self._to_journal(Journal.note_running, case_ids)

    def finish(self, conclude: Callable[[], None]) -> None:
        """Write everything. `conclude` gives the results their verdict, anew after any trouble."""
        remarks = self._results.remarks
        known = len(remarks)
        conclude()
        self._write_reports()
        saving = self._save_baseline() if len(remarks) == known else []
        remarks += [each for each in saving if each.fails_run]
        if len(remarks) > known:
            conclude()
            self._write_reports()  # Those that can be written must not say that all is well.
        assert self._results.end
        self._results.end.findings += [each for each in saving if not each.fails_run]

    def close(self) -> None:
        if self._journal:
            self._journal.close()

    def _write_reports(self) -> None:
        self.rewrite()
        if self._settings.html:
            from pytest_gpuinterop.reports.html import html_report  # Jinja2 is slow to import.

            try:
                write_atomically(
                    self._settings.html, [html_report(self._results, self._file_for_bug())]
                )
            except BadInput as problem:
                self._complain("html", problem)

    def _file_for_bug(self) -> str:
        if not ((path := self._settings.results) and path.is_file()):
            return ""
        return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)

    def _save_baseline(self) -> list[Remark]:
        settings, results = self._settings, self._results
        path = settings.save_baseline
        if not path:
            return []
        own = any(is_same_file(path, each) for each in settings.baselines)
        if own and results.sound and not (results.passed or settings.accept):
            text = (
                f"{path} was not saved, because the run failed against it. Accept the changes with "
                "`gpuinterop baseline`, or all at once with --gpu-accept."
            )
            return [Remark.note(text)]
        try:
            return save_baseline(path, results, accept=settings.accept)
        except BadInput as problem:
            self._complain("baseline", problem)
            return []

    def _to_journal(self, write: Callable[[Journal, _T], None], what: _T) -> None:
        if self._journal:
            try:
                write(self._journal, what)
            except BadInput as problem:
                self._complain("results", problem)
                self.close()
                self._journal = None

    def _complain(self, topic: str, problem: BadInput) -> None:
        self._results.remarks.append(Remark(topic, str(problem), kind="output"))
