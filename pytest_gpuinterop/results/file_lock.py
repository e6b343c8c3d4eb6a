"""Who may write a file now, and whether a results file is still the latest run's."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.records import Remark
from pytest_gpuinterop.results.kinds import RESULTS, kind_of

_GIVEN_UP = b"\ngiven up\n"  # After the note's first line, which names the running cases.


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
