"""Small sets of cases that have every trait of a larger one, or every two traits."""

import math
from collections.abc import Hashable, Iterable, Iterator

from pytest_gpuinterop.suite.case import Case

_HEAVY_TEXELS = 1 << 17
_ON_EACH_TARGET = ("rounds", "overwritten", "leak")  # Images and buffers take other paths there.
_AT_STAKE = ("share", "home-write", "peer-write")


def _of_format_case(case: Case) -> Iterator[Hashable]:
    """In each direction: its format, target, variant and either side's method, two at a time.

    A shader costs more to load than a case to run. So a format meets one typed method at each
    end, and the others meet its kind of value and its size.
    """
    variant, outward, fmt = case.spec.variant, case.writer.at_home, case.spec.format
    ends = list(enumerate((case.writer, case.reader)))
    if variant:  # It may change the very thing that a fault of plain objects needs.
        yield from ((outward, variant, each) for each in (case.format, case.target))
        if math.prod(case.spec.size) < _HEAVY_TEXELS:
            yield from ((place, str(end), variant) for place, end in ends)
        return
    yield outward, case.format, case.target
    for place, end in ends:
        yield place, end.api.prefix, end.method.typed, case.format
        yield from ((place, str(end), each) for each in (case.target, fmt.kind, sum(fmt.bits)))


def _of_scenario(case: Case) -> Iterator[Hashable]:
    """Its kind in each direction. Of the sequences, each operation as the first and the second.

    An operation can do most harm to what has just been shared or written, so each follows those.
    Work in flight meets each write.
    """
    kind, *words = case.target.split(".")
    if kind == "sequence":
        if words[0] == "tour":
            yield words[0], words[1] == "buffer"
        elif words[0] != "walk":
            yield from ((kind, place, word) for place, word in enumerate(words))
            if words[0] in _AT_STAKE or ("slow" in words[0] and words[1].endswith("write")):
                yield tuple(words)
    else:
        target = case.spec.target.name
        name = tuple(word for word in (kind, *words) if word != target and "-to-" not in word)
        if kind == "cost":
            yield kind, words[0] in ("waits", "64-objects") and name
        else:
            yield name, case.writer.at_home, kind in _ON_EACH_TARGET and target


def covering(cases: Iterable[Case], kept: Iterable[Case]) -> list[Case]:
    """The quick level: `kept`, and each case that has two traits together for the first time."""
    always = {case.id for case in kept}
    covered: set[Hashable] = set()
    chosen = []
    for case in cases:
        has = set(_of_scenario(case) if case.scenario else _of_format_case(case))
        if case.id in always or not has <= covered:
            covered |= has
            chosen.append(case)
    return chosen


def first_of_each_trait(cases: Iterable[Case]) -> set[str]:
    """The ids of each route's first case with each format, target, method and variant.

    No scenario is among them: one that fails may leave the driver in a state that fails others.
    """
    first: dict[Hashable, str] = {}
    for case in (case for case in cases if not case.scenario):
        side = case.route, case.writer.at_home
        methods = case.writer.method.name, f"to-{case.reader.method.name}"
        for trait in (case.format, case.target, *methods, f"/{case.spec.variant}"):
            first.setdefault((side, trait), case.id)
    return set(first.values())
