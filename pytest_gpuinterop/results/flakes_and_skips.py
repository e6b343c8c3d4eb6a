"""What baselines, flakes files and skips files share, and the reader of the last two."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, NamedTuple

import regex

from pytest_gpuinterop.base.atomic import opened
from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.records import is_own_test
from pytest_gpuinterop.results import node_ids
from pytest_gpuinterop.results.releases import arrivals

LARGEST_FILE = 32 * 2**20

# A case id, alone or as pytest prints it: "FAILED some::node::vk-gl/r8/2d/gl.draw-to-vk.copy".
_PASTED_ID = re.compile(
    r"(?:(?:failed|error|xfail|xpass|passed|skipped)\s+)?(?:\S*::)?"
    r"(?P<id>[\w.-]+/(?:scenario/[\w./-]*\w"
    r"|[\w.-]+/[\w.-]+/[\w-]+\.[\w-]+-to-[\w-]+\.[\w-]+(?:/[\w.-]*\w)*))"
    r"(?=$|[\s,;:])",
    re.ASCII | re.IGNORECASE,
)
_WHOLE_SEQUENCE = re.compile(r"/scenario/sequence\.[\w-]+\.\w")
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
        longest = LONGEST_LINE + (node_ids.LONGEST if is_own_test(line) else 0)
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
            return not self._exact.isdisjoint(node_ids.with_parents(case_id)) or any(
                is_own_test(each.pattern) and each.search(case_id) for each in self._compiled
            )
        if case_id in self._exact:
            return True
        return bool(self.patterns) and any(each.search(case_id) for each in self._compiled)


def _is_whole(case_id: str) -> bool:
    """A scenario's id may be only a beginning, and a whole one may begin another."""
    if "/scenario/" not in case_id or _WHOLE_SEQUENCE.search(case_id):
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
            elif not case_id and node_ids.is_whole(test := node_ids.as_pasted(text.strip("\"'"))):
                cases.tests += dict.fromkeys([node_ids.unescaped(test), test])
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
