"""What kind of file a path holds, so that no output replaces one of another kind."""

import re
from contextlib import suppress
from pathlib import Path

from pytest_gpuinterop.base.errors import BadInput

RESULTS, BASELINE, CASE_LIST = "a results file", "a baseline", "a list of cases"
PAGE, TRACE, TEXT = "a web page", "a trace", "some other text"

_HEAD = 1 << 16  # Bytes.
_STATUS_WORDS = "pass|fail|skip|crash|timeout|missing|expected|unexpected|knownflake"
_BEGINNINGS = {
    RESULTS: r'\{\s*"type":\s*"run"',
    "a listing of formats": r'\{\s*"type":\s*"formats"',
    "a JSON file": r"[{\[]",
    BASELINE: r'(?:.*\n)*?[\s"]*# *(?:gpuinterop-(?:baseline|route)|pytest-gpuinterop baseline)',
    CASE_LIST: rf'(?:\s*#.*\n)*\s*(?:$|\S+ *[,;\t][ "]*(?:{_STATUS_WORDS}))',
    PAGE: r"<!doctype html|<html",
    TRACE: r"\d+ (?:# |\w+\()",
    "a C program": r"/[/*]|#include",
}


def kind_of_text(text: str) -> str | None:
    """None for what holds nothing: no text, or only the start of a results file."""
    text = text[:_HEAD].lstrip("\ufeff \t\r\n")
    if '{"type":"run"'.startswith(text):
        return None
    kinds = (kind for kind, start in _BEGINNINGS.items() if re.match(start, text, re.IGNORECASE))
    return next(kinds, TEXT)


def kind_of(path: Path) -> str | None:
    """None too where there is no regular file, or it cannot be read."""
    with suppress(OSError):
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


def forget_page(path: Path | None) -> None:
    """Keep the last run's page from passing for this one's, should this one write none."""
    if path and kind_of(path) == PAGE:
        with suppress(OSError):
            path.resolve().unlink()
