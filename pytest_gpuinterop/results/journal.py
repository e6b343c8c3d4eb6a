"""Keeping a results file current: who may write it, what a killed run leaves, and the last run."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.files import RESULTS, kind_of, write_atomically
from pytest_gpuinterop.base.records import FAILING, Remark, Results
from pytest_gpuinterop.results.builds import builds_in, differences
from pytest_gpuinterop.results.file import Record, read_results, to_line, to_lines, write_results

_GIVEN_UP = b"\ngiven up\n"  # After the note's first line, which names the running cases.

FOLDER, NAME = "gpuinterop", "last-run.jsonl"
USUAL_PATH = Path(".pytest_cache", "d", FOLDER, NAME)
_END_OF_NOTE = "\n"  # What follows it is left over from a longer note.


@contextlib.contextmanager
def sole_writer(path: Path, patience: float = 0) -> Iterator[None]:
    """Keep other processes from writing `path`. A killed process holds no lock."""
    if path.exists() and not path.is_file():  # A device or a pipe is for many writers.
        yield
        return
    name = Path(f"{path.resolve()}.lock")
    try:
        held = FileLock(name, timeout=patience).acquire()
    except Timeout:
        raise BadInput(f"Another run is writing {path}. Give each run its own file.") from None
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}.") from None
    with held:
        try:
            yield
        finally:
            with contextlib.suppress(OSError):
                name.unlink()


def running_note(path: Path) -> Path:
    """The file that stands beside a results file from a run's start to its orderly end."""
    return path.with_name(f"{path.name}.running")


def mark_as_outdated(path: Path, *, resuming: bool = False) -> None:
    """Keep the last run's verdict from passing for this one's, should this one write nothing."""
    if kind_of(path) != RESULTS:
        return
    reported_later = contextlib.suppress(OSError, BadInput)  # By the check of the outputs.
    with reported_later, sole_writer(path), running_note(path).open("ab") as note:
        note.write(b"" if resuming else _GIVEN_UP)


def is_given_up(path: Path) -> bool:
    """Whether a later run meant to start anew, and ended before it had replaced the file."""
    try:
        return running_note(path).read_bytes().endswith(_GIVEN_UP)
    except OSError:
        return False


def remarks_on_age(path: Path) -> Iterator[Remark]:
    """For a whole file: it fails if a later run has begun to replace it."""
    if (note := running_note(path)).exists():
        text = (
            f"{path} is left over: a later run began, and has not replaced it. If the earlier run "
            f"is the one that you mean, delete {note}."
        )
        yield Remark("left over", text, kind="left-over")


def keep_last_run(folder: Path, results: Results) -> Path:
    """Only what its faults are told from, which is much quicker to write than the whole."""
    eventful = {it.route for it in results.cases if it.fails_run or it.outcome == "xfailed"}
    cases = [
        case
        for case in results.cases
        if case.route in eventful and (case.status != "unsupported" or case.fails_run)
    ]
    end = results.end and replace(results.end, cases=len(cases))
    path = folder / ("last-rerun.jsonl" if _is_a_rerun_of(folder / NAME, results) else NAME)
    write_results(path, replace(results, cases=cases, end=end, owed=[c.id for c in cases]))
    return path


def _is_a_rerun_of(path: Path, results: Results) -> bool:
    """Whether it only has some failures of that run, on the same build. That then tells more."""
    with contextlib.suppress(BadInput):
        if results.run.scope and results.run.scope.cases:
            earlier = read_results(path, skim=True)
            failed = [it for it in earlier.cases if it.status in FAILING]
            ids = {name for it in failed for name in (it.id, it.shrunk)}
            if {it.id for it in results.cases} <= ids and len(results.cases) < len(failed):
                return not any(differences(builds_in(earlier), builds_in(results)))
    return False


def cases_left_running(path: Path) -> list[str]:
    """The ids that were running when the run that wrote `path` was killed."""
    try:
        return running_note(path).read_text(errors="replace").partition(_END_OF_NOTE)[0].split()
    except OSError:
        return []


class Journal:
    """A results file, and a note beside it of the running cases. Methods raise `BadInput`.

    A durable journal reaches the disk before each case starts, and so survives a reboot.
    """

    def __init__(self, path: Path, *, durable: bool) -> None:
        self._path = path
        self._durable = durable
        self._file: BinaryIO | None = None
        self._note: BinaryIO | None = None

    @property
    def is_open(self) -> bool:
        return self._file is not None

    def rewrite(self, results: Results) -> None:
        """Replace the whole file at one stroke, and append to the new one from now on."""
        try:
            if self._file:
                self._file.close()
            write_atomically(self._path, to_lines(results))
            self._file = self._path.open("ab")
            if not self._note and self._path.is_file():
                self._note = running_note(self._path).open("wb")
            if self._durable and os.name == "posix":
                folder = os.open(self._path.resolve().parent, os.O_RDONLY)
                with contextlib.suppress(OSError):  # Not every file system can.
                    os.fsync(folder)
                os.close(folder)
        except OSError as error:
            raise self._cannot_write(error) from None

    def append(self, records: Iterable[Record]) -> None:
        assert self._file
        self._write(self._file, "".join(map(to_line, records)))

    def note_running(self, case_ids: Iterable[str]) -> None:
        if self._note:
            self._note.seek(0)
            self._write(self._note, " ".join(case_ids) + _END_OF_NOTE)

    def close(self) -> None:
        """After this, no case is blamed for the run's end."""
        for file in (self._file, self._note):
            if file:
                with contextlib.suppress(OSError):  # A failed write has been reported already.
                    file.close()
        if self._note:
            with contextlib.suppress(OSError):
                running_note(self._path).unlink()
        self._file = self._note = None

    def _write(self, file: BinaryIO, text: str) -> None:
        try:
            file.write(text.encode())
            file.flush()
            if self._durable:
                os.fsync(file.fileno())
        except OSError as error:
            raise self._cannot_write(error) from None

    def _cannot_write(self, error: OSError) -> BadInput:
        return BadInput(f"Cannot write {self._path}: {error.strerror}.")
