"""Reading files, and replacing one whole and only with another of its kind."""

import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader
from pathlib import Path

from pytest_gpuinterop.base.errors import BadInput

RESULTS, BASELINE, CASE_LIST = "a results file", "a baseline", "a list of cases"
PAGE, JUNIT, TRACE = "a web page", "an XML file", "a trace"

_HEAD = 1 << 16  # Bytes.
_STATUS_WORDS = "pass|fail|skip|crash|timeout|missing|expected|unexpected|knownflake"
_BEGINNINGS = {
    RESULTS: r'\{\s*"type":\s*"run"',
    "a listing of formats": r'\{\s*"type":\s*"formats"',
    "a JSON file": r'\{|\[\s*[{"\]]',
    BASELINE: r'(?:.*\n)*?[\s"]*# *(?:gpuinterop-(?:baseline|route)|pytest-gpuinterop baseline)',
    CASE_LIST: rf'(?:\s*#.*\n)*\s*(?:$|\S+ *[,;\t][ "]*(?:{_STATUS_WORDS}))',
    PAGE: r"<!doctype html|<html",
    JUNIT: r"<\?xml|<testsuite",
    "a Markdown report": "## ",
    TRACE: r"\d+ (?:# |\w+\()",
    "a C program": r"/[/*]|#include",
    "a list of patterns": r"(?:\s*#.*\n)*\s*[^\s,]*/[^\s,]*\s*?(?:[#\n]|$)",
}


def kind_of_text(text: str) -> str | None:
    """None for what holds nothing: no text, or only the start of a results file."""
    text = text[:_HEAD].lstrip("\ufeff \t\r\n")
    if '{"type":"run"'.startswith(text):
        return None
    kinds = (kind for kind, start in _BEGINNINGS.items() if re.match(start, text, re.IGNORECASE))
    return next(kinds, "some other text")


def kind_of(path: Path) -> str | None:
    """None too where there is no regular file, or it cannot be read."""
    with suppress(OSError):
        if path.is_file() and path.suffix in (".py", ".ini", ".toml", ".cfg"):
            return "a part of the project"
        if path.is_file():
            with path.open("rb") as file:
                return kind_of_text(file.read(_HEAD).decode(errors="replace"))
    return None


def check_kind(flag: str, path: Path, *kinds: str | None) -> None:
    """Refuse to write over a file that is of none of these kinds."""
    if (found := kind_of(path)) not in (None, *kinds):
        raise BadInput(
            f"{flag}: {path} holds {found}, which would be lost. Give another name, or delete it."
        )


def forget_report(path: Path | None, kind: str) -> None:
    """Keep the last run's report from passing for this one's, should this one write none."""
    if path and kind_of(path) == kind:
        with suppress(OSError):
            path.resolve().unlink()


@contextmanager
def opened(path: Path) -> Iterator[BufferedReader]:
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None


def write_atomically(path: Path, pieces: Iterable[str]) -> None:
    """Replace `path`, keeping its permissions and any link to it. Missing folders are made."""
    try:
        if path.exists() and not path.is_file():  # A device or a pipe must not be replaced.
            _write(path, pieces, sync=False)
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
        try:
            _write(draft, pieces, sync=True)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}.") from None


def _write(path: Path, pieces: Iterable[str], *, sync: bool) -> None:
    with path.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        file.writelines(pieces)
        if sync:
            file.flush()
            os.fsync(file.fileno())
