"""Writing a results file as cases end, so that a killed run keeps what it had."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from pytest_gpuinterop.base.atomic import write_atomically
from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.records import Results
from pytest_gpuinterop.results.file import Record, to_line, to_lines
from pytest_gpuinterop.results.file_lock import running_note

_END_OF_NOTE = "\n"  # What follows it is left over from a longer note.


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
