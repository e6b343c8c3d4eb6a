"""The files that a run writes. They are checked before any case runs."""

import errno
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pytest_gpuinterop.base.atomic import write_atomically
from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.records import CaseRecord, Remark, Results
from pytest_gpuinterop.results.baseline_update import check_saveable, save_baseline
from pytest_gpuinterop.results.journal import Journal
from pytest_gpuinterop.session.settings import Settings

_T = TypeVar("_T")


def is_same_file(one: Path, other: Path) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)


def check_outputs(settings: Settings) -> None:
    inputs = (*settings.flakes, *settings.skips)
    for flag, path, others in (
        ("--gpu-save-baseline", settings.save_baseline, inputs),
        ("--gpu-results", settings.results, (*inputs, *settings.baselines, settings.save_baseline)),
        (
            "--gpu-html",
            settings.html,
            (*inputs, *settings.baselines, settings.save_baseline, settings.results),
        ),
    ):
        if path is not None:
            with _writing(flag, path, others):
                _try_writing(path)
    if settings.save_baseline:
        check_saveable(settings.save_baseline)


def start_trace(settings: Settings) -> None:
    """Empty the trace, to which every process of the run then appends."""
    if not (path := settings.trace):
        return
    inputs = (*settings.flakes, *settings.skips, *settings.baselines)
    outputs = (settings.save_baseline, settings.results, settings.html)
    with _writing("--gpu-trace", path, (*inputs, *outputs)):
        _try_writing(path)
        path.write_bytes(b"")


@contextmanager
def _writing(flag: str, path: Path, others: Iterable[Path | None]) -> Iterator[None]:
    """Raise `BadInput` if `path` is one of `others`, or if the block cannot write it."""
    try:
        if any(other and is_same_file(other, path) for other in others):
            raise BadInput(f"{flag}: {path} is also another option's file, and would be lost")
        yield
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
    """The files of a run, written as `results` grow. A failed write joins `problems`."""

    def __init__(self, settings: Settings, results: Results) -> None:
        self.problems: list[str] = []
        self._settings = settings
        self._results = results
        self._journal = settings.results and Journal(settings.results, durable=settings.resume)

    def forget_last_run(self) -> None:
        """So that a killed run does not leave the last run's verdict in its place."""
        self.rewrite()
        if self._settings.html and self._settings.html.is_file():
            self._settings.html.unlink()

    def rewrite(self) -> None:
        self._to_journal(Journal.rewrite, self._results)

    def append(self, *records: CaseRecord | Remark) -> None:
        """Write what was just added to the results."""
        if self._journal and self._journal.is_open:
            self._to_journal(Journal.append, records)
        else:
            self.rewrite()

    def note_running(self, case_ids: list[str]) -> None:
        if self._journal and not self._journal.is_open:
            self.rewrite()
        self._to_journal(Journal.note_running, case_ids)

    def finish(self) -> list[str]:
        """Write everything, with the end record if there is one. Returns notes for the user."""
        known = len(self.problems)
        self._write_reports()
        notes = self._save_baseline() if len(self.problems) == known else []
        if (end := self._results.end) and len(self.problems) > known:
            end.problems += self.problems[known:]
            end.passed = False
            self._write_reports()  # Those that can be written must not say that all is well.
        return notes

    def close(self) -> None:
        if self._journal:
            self._journal.close()

    def _write_reports(self) -> None:
        self.rewrite()
        if self._settings.html:
            from pytest_gpuinterop.reports.html import html_report  # Jinja2 is slow to import.

            try:
                write_atomically(self._settings.html, [html_report(self._results)])
            except BadInput as problem:
                self._complain(problem)

    def _save_baseline(self) -> list[str]:
        settings, results = self._settings, self._results
        path = settings.save_baseline
        if not path:
            return []
        own = any(is_same_file(path, each) for each in settings.baselines)
        if own and results.sound and not (results.passed or settings.accept):
            return [
                f"{path} was not saved, because the run failed against it. Accept the changes with "
                "`gpuinterop baseline`, or all at once with --gpu-accept."
            ]
        try:
            return save_baseline(path, results)
        except BadInput as problem:
            self._complain(problem)
            return []

    def _to_journal(self, write: Callable[[Journal, _T], None], what: _T) -> None:
        if self._journal:
            try:
                write(self._journal, what)
            except BadInput as problem:
                self._complain(problem)
                self.close()
                self._journal = None

    def _complain(self, problem: BadInput) -> None:
        if str(problem) not in self.problems:
            self.problems.append(str(problem))
