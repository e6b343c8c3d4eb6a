"""The lines of a baseline: deqp-runner's `name,Status`, with more in later fields and comments."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from pytest_gpuinterop.base.atomic import opened
from pytest_gpuinterop.base.causes import ASSERTION, Cause
from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.records import CaseRecord, is_own_test
from pytest_gpuinterop.results import node_ids
from pytest_gpuinterop.results.baseline_header import Identity, parse_route_header
from pytest_gpuinterop.results.flakes_and_skips import pasted_id, read_lines, without_stray_bytes
from pytest_gpuinterop.results.releases import FIRST_RELEASE

FORMAT = 2
WORDS = {
    "pass": "Pass",
    "unsupported": "Skip",
    "refused": "Fail",
    "mismatch": "Fail",
    "crash": "Crash",
    "timeout": "Timeout",
}
EITHER_FAILURE = "fail"  # A bare `Fail`, which allows both "refused" and "mismatch".
END = "# gpuinterop-end"

_STATUS_OF_WORD = {
    **{status: status for status in WORDS},
    "fail": EITHER_FAILURE,
    "skip": "unsupported",
    # Lines are often pasted from deqp-runner's results.csv and failures.csv.
    "warn": "pass",
    "expectedfail": EITHER_FAILURE,
    "unexpectedpass": "pass",
    "unexpectedimprovement(pass)": "pass",
    "unexpectedimprovement(skip)": "unsupported",
}
_INEXCUSABLE = {
    "error": "no baseline excuses an error in pytest-gpuinterop itself",
    "missing": "no baseline excuses a case that gave no result; list it in a --gpu-skips file",
    **dict.fromkeys(("flake", "knownflake"), "list a flaky case in a --gpu-flakes file"),
}
_TITLE = re.compile(r"format=(?P<format>[0-9]{1,9}) release=(?P<release>[0-9][\w.+-]*)", re.I)
_FIRST_TITLE = "# pytest-gpuinterop baseline: a line of id"  # Of format 1, which had no end.
_NOTE = re.compile(r"\s+#(.*)")
_MODIFIERS = re.compile(r'[,;\t][ "]*modifiers=([\w:+-]+)')
_LAYOUT = re.compile(r'[,;\t][ "]*layout=(\w+)')
_CAUSES = {ASSERTION, *map(str, Cause)}  # Any other fourth field is the user's own.


@dataclass
class Line:
    """One line of a baseline file, with what it says."""

    text: str
    kind: str = "comment"  # Or "title", "route", "driver", "case", "foreign" or "end".
    name: str = ""  # Of the case or the route.
    status: str = ""
    cause: str = ""
    note: str = ""  # Of a driver's line: its description.
    release: str = ""  # Of a title.
    identity: Identity | None = None
    modifiers: Sequence[str] = ()  # That the case passed with.
    layout: str = ""


def title_line(release: str) -> str:
    return f"# gpuinterop-baseline format={FORMAT} release={release}"


def case_line(case: CaseRecord, note: str) -> str:
    """Only wrong data has a cause that says more than its status."""
    case_id, status, cause, modifiers = case.id, case.status, case.cause, case.modifiers
    has_cause = status == "mismatch" and cause in _CAUSES
    name = node_ids.escaped(case_id) if is_own_test(case_id) else case_id
    text = f"{name},{WORDS[status]},{status}" + (f",{cause}" if has_cause else "")
    text += f",layout={case.layout}" if case.layout else ""
    text += f",modifiers={'+'.join(modifiers)}" if modifiers else ""
    return f"{text} # {note}" if note else text


def is_empty(lines: list[Line]) -> bool:
    """Whether it has nothing, or only the beginning of a title."""
    text = "".join(line.text for line in lines).strip()
    return any(title.startswith(text) for title in (title_line(""), _FIRST_TITLE))


def read_baseline_lines(path: Path) -> list[Line]:
    with opened(path) as file:
        return parse_baseline(path, file)


def parse_baseline(path: Path, file: BinaryIO) -> list[Line]:
    """Raises `BadInput` on a bad line, and on a file that has lost its beginning or its end."""
    lines = list(_parse(path, read_lines(path, file)))
    kinds = {line.kind for line in lines}
    numbered = any(line.kind == "title" and _TITLE.search(line.text) for line in lines)
    if numbered and "end" not in kinds:
        raise BadInput(f'{path} is cut off: it has no line "{END}". Restore it, or delete it.')
    if not numbered and kinds & {"end", "driver"}:
        raise BadInput(f'{path} has lost its title, "{title_line("...")}". Restore it.')
    return lines


def _parse(path: Path, texts: list[str]) -> Iterator[Line]:
    first_seen: dict[str, int] = {}
    for number, text in enumerate(texts, 1):
        try:
            line = _parse_line(text)
            unique = line.kind in ("route", "case", "foreign")
            if unique and first_seen.setdefault(line.name, number) != number:
                raise ValueError(f"{line.name!r} is already listed on line {first_seen[line.name]}")
        except (ValueError, csv.Error) as error:
            raise BadInput(f"{path}:{number}: {error}.") from None
        yield line


def _parse_line(text: str) -> Line:
    bare = without_stray_bytes(text).strip().strip(",;\t ")
    if not bare.strip('",; '):
        return Line(text)
    if bare.lstrip('"').startswith("#"):
        return _parse_comment(text, bare.strip('",;\t '))
    if bare.startswith('{"'):
        raise ValueError("this is JSON, not a baseline; `gpuinterop baseline` writes a baseline")
    name, word, detail, cause = _fields(_NOTE.sub("", bare))
    case_id = pasted_id(name)
    if not case_id and is_own_test(name):
        case_id = node_ids.unescaped(node_ids.as_pasted(name))
    if word in ("status", "result") and not case_id:  # A spreadsheet's column titles.
        return Line(text)
    if word not in _STATUS_OF_WORD and word not in _INEXCUSABLE:
        found = f"{word[:40]!r} is not a status" if word else f"{name[:120]!r} has no status"
        raise ValueError(
            f'{found}. A line is "id,Status" with Pass, Fail, Skip, Crash or Timeout, '
            'or a comment or title that starts with "#"'
        )
    if name.lower() in _STATUS_OF_WORD:
        raise ValueError('the columns are in another order. A line is "id,Status"')
    if not case_id:
        return Line(text, "foreign", name)
    if word in _INEXCUSABLE:
        raise ValueError(_INEXCUSABLE[word])
    status = _STATUS_OF_WORD[word]
    if status == EITHER_FAILURE and WORDS.get(detail) == "Fail":
        status = detail
    cause = cause if status == "mismatch" and cause in _CAUSES else ""
    extras = _NOTE.sub("", bare).lower()
    listed, layout = _MODIFIERS.search(extras), _LAYOUT.search(extras)
    line = Line(text, "case", case_id, status, cause, _note(text))
    line.modifiers = listed[1].split("+") if listed else []
    line.layout = layout[1].upper() if layout else ""
    return line


def _note(text: str) -> str:
    """Without the quotes and empty cells that a spreadsheet puts in and after it."""
    found = _NOTE.search(text)
    note = re.sub(r'"[,;\t]"', ",", found[1]).strip().rstrip(",;\t ") if found else ""
    return note.removesuffix('"').rstrip(",;\t ") if note.count('"') % 2 else note


def _parse_comment(text: str, comment: str) -> Line:
    mark, _, rest = " ".join(comment.lstrip("#").split()).partition(" ")
    match mark.lower():
        case "gpuinterop-baseline":
            return Line(text, "title", release=_release_in(rest))
        case "gpuinterop-route":
            name, identity = parse_route_header(rest)
            return Line(text, "route", name, identity=identity)
        case "gpuinterop-driver":
            name, _, description = rest.partition(" ")
            return Line(text, "driver", name.lower(), note=description)
        case "gpuinterop-end":
            return Line(text, "end")
    if comment.lower().startswith(_FIRST_TITLE):
        return Line(text, "title", release=FIRST_RELEASE)
    return Line(text)


def _release_in(title: str) -> str:
    match = _TITLE.match(title)
    if not match:
        raise ValueError(f'this title is damaged. It should read "{title_line("VERSION")}"')
    if int(match["format"]) > FORMAT:
        raise ValueError(
            f"this baseline has format {match['format']}, and this release reads up to format "
            f"{FORMAT}. Upgrade pytest-gpuinterop"
        )
    return match["release"]


def _fields(text: str) -> tuple[str, str, str, str]:
    separator = next((each for each in ",;\t" if each in text), ",")
    cells = [*next(csv.reader([text], delimiter=separator, skipinitialspace=True)), "", "", ""]
    name, word, detail, cause = (cell.strip() for cell in cells[:4])
    return name, word.lower(), detail.lower(), cause.lower()
