"""Trying a flakes or skips file on the case ids before a run: what each line would match."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from time import monotonic

import regex

from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.records import is_own_test, route_of
from pytest_gpuinterop.results import node_ids
from pytest_gpuinterop.results.flakes_and_skips import CaseList, Source, some

FAULTS_OUTSIDE_A_CASE = ("opening", "teardown", "crash-after-others", "synchronisation")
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
        count = sum(not listed.isdisjoint(node_ids.with_parents(test)) for test in tests)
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
