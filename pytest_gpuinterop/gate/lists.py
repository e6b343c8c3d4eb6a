"""Flakes and skips files: reading them, and trying their lines on the cases before a run."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from time import monotonic
from typing import BinaryIO, NamedTuple

import regex

from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.files import opened
from pytest_gpuinterop.base.records import is_own_test, route_of
from pytest_gpuinterop.gate.releases import arrivals
from pytest_gpuinterop.results import own_records

LARGEST_FILE = 32 * 2**20

# A case id, alone or as pytest prints it: "FAILED some::node::vk-gl/r8/2d/gl.draw-to-vk.copy".
_PASTED_ID = re.compile(
    r"(?:(?:failed|error|xfail|xpass|passed|skipped)\s+)?(?:\S*::)?"
    r"(?P<id>[\w.-]+/(?:scenario/[\w./-]*\w"
    r"|[\w.-]+/[\w.-]+/[\w-]+\.[\w-]+-to-[\w-]+\.[\w-]+(?:/[\w.-]*\w)*))"
    r"(?=$|[\s,;:])",
    re.ASCII | re.IGNORECASE,
)
_WHOLE_SCENARIO = re.compile(r"/scenario/sequence\.[\w-]+\.\w|-to-\w+$")
LONGEST_LINE = 4096
_CONFLICT = re.compile(r"\s*(<{7}|\|{7}|>{7})")


def pasted_id(text: str) -> str | None:
    """The case id that `text` starts with, if it has the shape of a whole one."""
    match = ".py::" not in text and _PASTED_ID.match(text)
    return match["id"].lower() if match else None


def some(names: Sequence[str], noun: str, most: int = 3) -> str:
    """A count with the first few, as in "5 cases (a, b, c, ...)"."""
    shown = ", ".join(names[:most]) + (", ..." if len(names) > most else "")
    return f"{len(names)} {noun}{'' if len(names) == 1 else 's'} ({shown})"


def read_lines(path: Path, file: BinaryIO) -> list[str]:
    """The lines of a file that people edit. Bytes that are not UTF-8 survive being saved again."""
    data = file.read(LARGEST_FILE + 1)
    if len(data) > LARGEST_FILE:
        raise BadInput(f"{path} is over the limit of {LARGEST_FILE >> 20} MiB.")
    if b"\0" in data:
        raise BadInput(f"{path} is not UTF-8 text (is it UTF-16?). Save it as UTF-8.")
    lines = [line.decode("utf-8-sig", "surrogateescape") for line in data.splitlines()]
    for number, line in enumerate(lines, 1):
        longest = LONGEST_LINE + (own_records.LONGEST if is_own_test(line) else 0)
        if len(line) > longest:
            raise BadInput(f"{path}:{number}: the line is over {longest} characters long.")
        if _CONFLICT.match(line):
            harm = ", and as an expression it would match every case" if "||" in line else ""
            raise BadInput(
                f"{path}:{number}: {line[:80]!r} is git's mark of a conflict{harm}. Resolve that."
            )
    return lines


def without_stray_bytes(line: str) -> str:
    return line if line.isascii() else line.encode(errors="replace").decode()


class Source(NamedTuple):
    """The place in a file where a pattern stands."""

    path: Path
    line: int


@dataclass
class CaseList:
    """The cases and own tests that flakes or skips files name: `case_id in case_list`.

    Only a line with "::" is about own tests, so that a line for the suite excuses none of them.
    """

    ids: list[str] = field(default_factory=list)
    patterns: list[str] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)  # One for each pattern.
    tests: list[str] = field(default_factory=list)  # Node ids. Each covers what lies below it.

    @property
    def contents(self) -> list[list[str]]:
        return [self.ids, self.patterns, self.tests]

    @cached_property
    def _compiled(self) -> list[regex.Pattern[str]]:
        return [regex.compile(pattern, regex.IGNORECASE) for pattern in self.patterns]

    @cached_property
    def _exact(self) -> frozenset[str]:
        return frozenset(self.ids + self.tests)

    def __contains__(self, case_id: str) -> bool:
        if is_own_test(case_id):
            return not self._exact.isdisjoint(own_records.with_parents(case_id)) or any(
                is_own_test(each.pattern) and each.search(case_id) for each in self._compiled
            )
        if case_id in self._exact:
            return True
        return bool(self.patterns) and any(each.search(case_id) for each in self._compiled)


def _is_whole(case_id: str) -> bool:
    """A scenario's id may be only a beginning, and a whole one may begin another."""
    if "/scenario/" not in case_id or _WHOLE_SCENARIO.search(case_id):
        return True
    return case_id in arrivals()


def load_case_list(paths: Iterable[Path]) -> CaseList:
    """Read unanchored regular expressions. A whole case id means that case, not its variants."""
    cases = CaseList()
    for path in paths:
        with opened(path) as file:
            lines = read_lines(path, file)
        for number, line in enumerate(lines, 1):
            text = re.split(r"(?:^|\s)#", without_stray_bytes(line), maxsplit=1)[0].strip()
            case_id = pasted_id(text.strip("\"'"))
            if case_id and _is_whole(case_id):
                cases.ids.append(case_id)
            elif not case_id and own_records.is_whole(
                test := own_records.as_pasted(text.strip("\"'"))
            ):
                cases.tests += dict.fromkeys([own_records.unescaped(test), test])
            elif text := case_id or text:
                try:
                    re.compile(text), regex.compile(text)
                except (re.error, regex.error, OverflowError, RecursionError) as error:
                    raise BadInput(
                        f"{path}:{number}: {text[:80]!r} is not a regular expression: {error}. "
                        'Write ".*" for any text.'
                    ) from None
                cases.patterns.append(text)
                cases.sources.append(Source(path, number))
    return cases


FAULTS_OUTSIDE_A_CASE = (
    "opening",
    "teardown",
    "gpu-reset",
    "crash-after-others",
    "synchronisation",
)
_LEAST_SECONDS, _SECONDS_AN_ID = 2, 1e-4  # An ordinary expression takes a hundredth of that.
_EVERYTHING = re.compile(r"\^?\.[*+]?\$?")
# Places where a glob's wildcard is likelier than a repetition.
_WILDCARD = re.compile(r"(?<=[^\\][\w/-])(\*|\?$)|(?<=^\w)\*|(?<=[\w-]\])\*$")


def check_list(
    cases: CaseList, selected: Collection[str], others: Collection[str], *, own: bool = False
) -> list[str]:
    """Refuse a line that is slow, or that matches more than it seems to. Returns notes.

    `others` are more ids, so that a line is refused whatever was selected. `own` tries the
    lines about own tests, which are known later, in place of those about cases.
    """
    patterns = zip(cases.sources, cases.patterns, strict=True)
    lines = [(source, text) for source, text in patterns if is_own_test(text) == own]
    if not lines:
        return []
    ids = list(dict.fromkeys([*selected, *others]))
    routes = dict.fromkeys(map(route_of, ids))
    topics = [f"{route}/{fault}" for route in routes for fault in FAULTS_OUTSIDE_A_CASE]
    globs = [(source, _as_glob(text)) for source, text in lines if _as_glob(text) != text]
    found = _matches([*lines, *globs], [*ids, *topics])
    notes, idle = [], defaultdict(list)
    for source, text in lines:
        matched = found[text].difference(topics)
        everything = len(matched) == len(ids) and not own  # They may all be in one file.
        _refuse_too_broad(source, text, matched - found[_as_glob(text)], everything)
        count, faults = len(matched.intersection(selected)), sorted(found[text] - matched)
        if count or faults:
            what = f"{count:,} of the selected cases" if count else ", ".join(faults)
            notes.append(f"{source.path.name}:{source.line}: {text[:80]} matches {what}.")
        else:
            idle[source.path.name].append(f"{source.line}: {text[:60]}")
    for name, texts in idle.items():
        notes.append(f"{name}: no selected case matches {some(texts, 'line', most=10)}.")
    return notes


def notes_on_whole_ids(kind: str, cases: CaseList, selected: Collection[str]) -> Iterator[str]:
    if cases.ids:
        count = len(set(cases.ids).intersection(selected))
        yield f"The {kind} files name {len(cases.ids):,} cases by id, and {count:,} are selected."


def notes_on_node_ids(kind: str, cases: CaseList, tests: Collection[str]) -> Iterator[str]:
    if cases.tests:
        listed = set(cases.tests)
        count = sum(not listed.isdisjoint(own_records.with_parents(test)) for test in tests)
        yield f"Node ids in the {kind} files match {count:,} of your selected tests."


def _as_glob(text: str) -> str:
    return _WILDCARD.sub(lambda wildcard: ".*" if wildcard[0] == "*" else ".", text)


def _refuse_too_broad(source: Source, text: str, beyond_glob: set[str], everything: bool) -> None:
    start = f"{source.path}:{source.line}: {text[:80]!r}"
    if everything and not _EVERYTHING.fullmatch(text):
        raise BadInput(
            f"{start} is a regular expression that would match every case. If you mean that, "
            'write ".*". A comment starts with "#".'
        )
    if extra := sorted(beyond_glob):
        raise BadInput(
            f"{start} looks like a glob, but lines are regular expressions. As one, it would also "
            f"match {some(extra, 'case')}. Write {_as_glob(text)[:80]!r}."
        )


def _matches(lines: Sequence[tuple[Source, str]], ids: list[str]) -> dict[str, set[str]]:
    seconds, found = _LEAST_SECONDS + _SECONDS_AN_ID * len(ids), {}
    for source, text in lines:
        search, deadline = regex.compile(text, regex.IGNORECASE).search, monotonic() + seconds
        try:
            found[text] = {it for it in ids if search(it, timeout=max(deadline - monotonic(), 0))}
        except TimeoutError:
            raise BadInput(
                f"{source.path}:{source.line}: {text[:80]!r} was still trying the case ids after "
                f'{seconds:.0f} s. A repetition inside another, as in "(.|.)*", is that slow.'
            ) from None
    return found
