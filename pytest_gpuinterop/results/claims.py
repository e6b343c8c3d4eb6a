"""Who may write a file now, and whether a results file is still the latest run's."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from pytest_gpuinterop.errors import BadInput
from pytest_gpuinterop.results.file import is_results_file, read_results
from pytest_gpuinterop.results.records import Results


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


def mark_as_outdated(path: Path) -> None:
    """Keep the last run's verdict from passing for this one's, should this one write nothing."""
    if is_results_file(path):
        with contextlib.suppress(OSError):  # The check of the outputs will say so.
            running_note(path).touch()


def read_current(path: Path) -> Results:
    return as_current(path, read_results(path))


def as_current(path: Path, results: Results) -> Results:
    """A file that a later run has begun to replace has failed as a whole."""
    if results.end and (note := running_note(path)).exists():
        problem = (
            f"{path} is left over: a later run began, and has not replaced it. If the earlier run "
            f"is the one that you mean, delete {note}."
        )
        results.end = replace(results.end, passed=False, problems=[problem, *results.problems])
    return results
