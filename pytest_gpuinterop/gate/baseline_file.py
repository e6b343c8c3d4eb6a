"""The lines of a baseline: deqp-runner's `name,Status`, and headers on the drivers."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple

from pytest_gpuinterop.base.causes import ASSERTION, Cause
from pytest_gpuinterop.base.cost import Cost
from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.files import opened
from pytest_gpuinterop.base.records import LEVELS, CaseRecord, RouteRecord, Scope, is_own_test
from pytest_gpuinterop.gate.lists import pasted_id, read_lines, without_stray_bytes
from pytest_gpuinterop.gate.releases import FIRST_RELEASE
from pytest_gpuinterop.results import own_records

MARK = "# gpuinterop-route"
_STAND_IN = "stand-in: "
_NO_SETUP = "none"  # Of a route whose home opens in one way only.
_HEADER = re.compile(
    r"(?P<route>[\w.:+-]+) (?:unavailable|window=(?P<window>[\w.-]+) software=(?P<software>\S+)"
    r" emulated=(?P<emulated>yes|no) vendor=(?P<vendor>.*))",
    re.IGNORECASE,
)

FORMAT = 3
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
_SCOPE = "# gpuinterop-scope"
_LISTS = ("routes", "formats", "targets", "cases")  # Of a scope.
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
_NAMED_FIELD = re.compile(r'[,;\t][ "]*([a-z]+)=([\w:.+-]+)')
_CAUSES = {ASSERTION, *map(str, Cause)}  # Any other fourth field is the user's own.


@dataclass
class Identity:
    """A route's drivers, as far as a baseline's header records them."""

    available: bool
    window: str = ""
    vendors: list[str] = field(default_factory=list)  # One a driver, the home's first.
    software: list[str] = field(default_factory=list)  # The APIs whose driver is software.
    emulated: bool = False
    drivers: list[str] = field(default_factory=list)  # Devices and versions, for people to read.

    @classmethod
    def of(cls, route: RouteRecord) -> "Identity":
        vendors = [_plain(driver["vendor"]) for driver in route.drivers]
        software = [_plain(driver["api"]) for driver in route.drivers if driver.get("software")]
        drivers = [
            f"{_plain(each['api'])}: {_plain(each['version'])} on {_plain(each['device'])}".strip()
            for each in route.drivers
        ]
        drivers += [_STAND_IN + _plain(clause) for clause in route.stand_ins]
        return cls(
            route.available, _plain(route.window), vendors, software, route.emulated, drivers
        )

    @property
    def stand_ins(self) -> list[str]:
        return [x.removeprefix(_STAND_IN) for x in self.drivers if x.startswith(_STAND_IN)]

    @property
    def summary(self) -> str:
        if not self.available:
            return "unavailable"
        return (
            f"window={self.window or _NO_SETUP} software={'+'.join(self.software) or 'no'} "
            f"emulated={'yes' if self.emulated else 'no'} vendor={' + '.join(self.vendors)}"
        )

    def header(self, route: str) -> list[str]:
        drivers = (f"# gpuinterop-driver {route} {driver}" for driver in self.drivers)
        return [f"{MARK} {route} {self.summary}", *drivers]

    def fallbacks_of(self, now: "Identity") -> list[str]:
        changes = []
        if now.emulated and not self.emulated:
            changes.append("its sharing is now emulated")
        if fallen := [api for api in dict.fromkeys(now.software) if api not in self.software]:
            changes.append(f"it fell back to a software driver for {' and '.join(fallen)}")
        return changes

    def lost_by(self, now: "Identity") -> list[str]:
        """The ways in which `now` is not the driver that was meant."""
        changes = self.fallbacks_of(now)
        if not all(map(_same_vendor, self.vendors, now.vendors)):
            old, new = " + ".join(self.vendors), " + ".join(now.vendors)
            changes.append(f'its vendor changed from "{old}" to "{new}"')
        return changes


def _plain(text: str) -> str:
    """Without what a spreadsheet would quote, or what would end the line."""
    return " ".join(re.findall(r"[\w./()&-]+", text[:200]))


def parse_route_header(text: str) -> tuple[str, Identity]:
    """A route's name and identity, from what follows the mark. Raises ValueError."""
    match = _HEADER.fullmatch(text)
    if not match:
        raise ValueError(
            f'this route header is damaged. It should read "{MARK} ROUTE window=NAME software=no '
            'emulated=no vendor=NAME + NAME"'
        )
    if not match["window"]:
        return match["route"].lower(), Identity(available=False)
    return match["route"].lower(), Identity(
        available=True,
        window=match["window"].lower() if match["window"].lower() != _NO_SETUP else "",
        vendors=[vendor.strip() for vendor in match["vendor"].split("+")],
        software=[api for api in match["software"].lower().split("+") if api != "no"],
        emulated=match["emulated"].lower() == "yes",
    )


def _same_vendor(old: str, new: str) -> bool:
    """Vendors lengthen and shorten their names between releases, as in "Mesa/X.org" and "Mesa"."""
    short, long = sorted((re.findall(r"\w+", name.lower()) for name in (old, new)), key=len)
    return short == long or (bool(short) and long[: len(short)] == short)


class Expectation(NamedTuple):
    """What a baseline holds of one case."""

    status: str
    cause: str | None = None  # Only wrong data has one that says more than its status.
    note: str | None = None
    modifiers: Sequence[str] = ()  # That it passed with.
    layout: str | None = None
    subtests: int = 0  # How many passed.
    release: str = ""  # That wrote the line, if it is later than the file's.
    cost: Cost | None = None

    @classmethod
    def of(cls, case: CaseRecord) -> "Expectation":
        cause = case.cause if case.status == "mismatch" else None
        facts = case.note, case.modifiers, case.layout, case.subtests
        return cls(case.status, cause, *facts, cost=case.cost)


@dataclass
class Line:
    """One line of a baseline file, with what it says."""

    text: str
    kind: str = "comment"  # Or "title", "scope", "route", "driver", "case", "foreign" or "end".
    name: str = ""  # Of the case or the route. A title has its release here.
    held: Expectation | None = None
    identity: Identity | None = None
    scope: Scope | None = None
    description: str = ""  # Of a driver.
    count: int = 0  # Of the cases' lines, in the closing one.


def title_line(release: str) -> str:
    return f"# gpuinterop-baseline format={FORMAT} release={release}"


def scope_line(scope: Scope) -> str:
    globs = (f"{name}={glob}" for name in _LISTS for glob in getattr(scope, name))
    return " ".join([_SCOPE, f"level={scope.level}", *globs])


def case_line(case_id: str, held: Expectation) -> str:
    name = own_records.escaped(case_id) if is_own_test(case_id) else case_id
    fields = [name, WORDS[held.status], held.status, held.cause if held.cause in _CAUSES else ""]
    named = {
        "layout": held.layout,
        "modifiers": "+".join(held.modifiers),
        "subtests": held.subtests,
        "cost": held.cost and held.cost.field,
        "release": held.release,
    }
    fields += [f"{key}={value}" for key, value in named.items() if value]
    text = ",".join(filter(None, fields))
    return f"{text} # {held.note}" if held.note else text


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
        case_id = own_records.unescaped(own_records.as_pasted(name))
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
    named = dict(_NAMED_FIELD.findall(_NOTE.sub("", bare).lower()))
    held = Expectation(
        status,
        cause if status == "mismatch" and cause in _CAUSES else None,
        _note(text) or None,
        named["modifiers"].split("+") if "modifiers" in named else (),
        named.get("layout", "").upper() or None,
        _number(named.get("subtests", "0")),
        named.get("release", ""),
        Cost.of_field(named["cost"]) if "cost" in named else None,
    )
    return Line(text, "case", case_id, held)


def _number(text: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text):
        raise ValueError(f"{text[:40]!r} is not a count")
    return int(text)


def _note(text: str) -> str:
    """Without the quotes and empty cells that a spreadsheet puts in and after it."""
    found = _NOTE.search(text)
    note = re.sub(r'"[,;\t]"', ",", found[1]).strip().rstrip(",;\t ") if found else ""
    return note.removesuffix('"').rstrip(",;\t ") if note.count('"') % 2 else note


def _parse_comment(text: str, comment: str) -> Line:
    mark, _, rest = " ".join(comment.lstrip("#").split()).partition(" ")
    match mark.lower():
        case "gpuinterop-baseline":
            return Line(text, "title", _release_in(rest))
        case "gpuinterop-scope":
            return Line(text, "scope", scope=_scope_in(rest.lower()))
        case "gpuinterop-route":
            name, identity = parse_route_header(rest)
            return Line(text, "route", name, identity=identity)
        case "gpuinterop-driver":
            name, _, description = rest.partition(" ")
            return Line(text, "driver", name.lower(), description=description)
        case "gpuinterop-end":
            return Line(text, "end", count=_number(rest.lower().removeprefix("lines=") or "0"))
    if comment.lower().startswith(_FIRST_TITLE):
        return Line(text, "title", FIRST_RELEASE)
    return Line(text)


def _scope_in(text: str) -> Scope:
    pairs = [word.partition("=")[::2] for word in text.split()]
    levels = [value for key, value in pairs if key == "level" and value in LEVELS]
    if len(levels) != 1 or any(key not in ("level", *_LISTS) for key, _ in pairs):
        raise ValueError(f'this scope is damaged. It should read "{scope_line(Scope())}"')
    return Scope(levels[0], *([glob for key, glob in pairs if key == name] for name in _LISTS))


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
