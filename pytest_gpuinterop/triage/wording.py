"""A rule in words: which cases a fault affects, and which that are like them it spares."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product

from pytest_gpuinterop.formats import ALL_FORMATS, Format, codecs
from pytest_gpuinterop.names import MOST_NAMES, some_names
from pytest_gpuinterop.triage.rules import Population, Rule, without
from pytest_gpuinterop.triage.traits import INWARD, NO_VARIANT, OUTWARD, Axis

_METHODS = (Axis.HOME_METHOD, Axis.PEER_METHOD)
_NOUNS = {
    Axis.FORMAT: "format",
    Axis.TARGET: "target",
    Axis.SIZE: "size",
    Axis.VARIANT: "variant",
    **dict.fromkeys(_METHODS, "method"),
}
_FORMAT_CLASSES: tuple[Callable[[Format], str], ...] = (
    lambda fmt: "depth formats" if fmt.is_depth else "colour formats",
    lambda fmt: "integer formats" if fmt.is_integer else "formats that are not integer",
    lambda fmt: "packed formats" if fmt.packing else "formats that are not packed",
    lambda fmt: f"{fmt.kind.value} formats",
    lambda fmt: f"{len(fmt.channels)}-channel formats",
    lambda fmt: f"formats with {fmt.bits[0]}-bit channels",
    lambda fmt: f"formats with {codecs.texel_bytes(fmt)}-byte texels",
)
_FEWEST_FOR_A_CLASS = 3
_MOST_WAYS = 3


def _format_class(names: list[str], others: list[str]) -> str:
    """What all these formats are and none of the others is, if there is such a thing."""
    if len(names) < _FEWEST_FOR_A_CLASS or not ALL_FORMATS.keys() >= {*names, *others}:
        return ""
    for describe in _FORMAT_CLASSES:
        (word, *more) = {describe(ALL_FORMATS[name]) for name in names}
        if not more and all(describe(ALL_FORMATS[name]) != word for name in others):
            return word
    return ""


def _listed(axis: Axis, traits: list[str], population: Population) -> str:
    match axis:
        case Axis.DIRECTION:
            ends = population.home, " or ".join(population.peers)
            return " to ".join(ends if traits == [OUTWARD] else ends[::-1])
        case Axis.LEVEL:
            return " or ".join(traits)
        case Axis.SIZE:
            return f"{' or '.join(traits)} size"
        case Axis.VARIANT:
            traits = ["no variant" if it == NO_VARIANT else f"/{it}" for it in traits]
    return some_names(traits)


def _spared(population: Population, rule: Rule, axis: Axis) -> list[str]:
    """The traits of passing cases that differ from the rule on this axis alone."""
    passing = population.meeting(without(rule, axis)) & population.passing
    return [trait for trait in population.traits(axis, passing) if trait not in rule[axis]]


def _conditions(population: Population, rule: Rule) -> Iterator[str]:
    for axis, traits in rule.items():
        spared = _spared(population, rule, axis)
        if axis is Axis.FORMAT and (word := _format_class(traits, spared)):
            yield word
        elif len(traits) > MOST_NAMES and 0 < len(spared) < len(traits):
            yield f"every {_NOUNS[axis]} but {_listed(axis, spared, population)}"
        else:
            yield _listed(axis, traits, population)


def _freedoms(population: Population, rule: Rule, cases: int) -> Iterator[str]:
    """What the failures show to make no difference. One format or target shows nothing."""
    hull = population.hull(cases)
    if len(hull[Axis.DIRECTION]) > 1:
        yield "both directions"
    free = [axis for axis in (Axis.FORMAT, Axis.TARGET) if axis not in rule]
    for axis in (axis for axis in free if len(hull[axis]) > 1):
        seen, noun = hull[axis], _NOUNS[axis]
        if seen == population.traits(axis, population.meeting(rule)):
            few = 2 * len(seen) < len(population.traits(axis, population.everything))
            every = "both" if len(seen) == 2 else f"all {len(seen)}"
            yield f"{every} {noun}s tried" if few else f"every {noun}"
        else:
            yield f"{len(seen)} {noun}s"
    if lone := [hull[axis][0] for axis in free if len(hull[axis]) == 1]:
        yield f"seen only in {' '.join(lone)}"


def _either(population: Population, ways: Sequence[Rule]) -> str:
    """What the rules have in common, and then what each has besides."""
    common = {axis: it for axis, it in ways[0].items() if all(w.get(axis) == it for w in ways)}
    each = (
        " with ".join(
            _listed(axis, it, population) for axis, it in way.items() if axis not in common
        )
        for way in ways
    )
    return "; ".join([*_conditions(population, common), f"either {', or '.join(each)}"])


def affected(population: Population, rule: Rule, cases: int, ways: Sequence[Rule] = ()) -> str:
    """`ways` are the rules of the fault's parts, for where no one rule says it as well."""
    if 1 < len(ways) <= _MOST_WAYS and not (
        population.explains(rule, cases) and len(rule) <= min(map(len, ways))
    ):
        return _either(population, ways)
    phrases = [*_conditions(population, rule), *_freedoms(population, rule, cases)]
    if passes := population.passes(rule):
        phrases.append(f"{passes:,} like them {'passes' if passes == 1 else 'pass'}")
    return "; ".join(phrases)


def _spared_ends(population: Population, rule: Rule, cases: int) -> Iterator[str]:
    """Methods that the rule names, and that fail only as a writer or only as a reader."""
    for axis, direction in product(_METHODS, (OUTWARD, INWARD)):
        within = population.meeting(rule) & population.meeting({Axis.DIRECTION: [direction]})
        failed = population.traits(axis, within & cases)
        passed = population.traits(axis, within & population.passing)
        if failed and (ends := [method for method in passed if method not in failed]):
            writes = (axis is Axis.HOME_METHOD) == (direction == OUTWARD)
            yield f"{'written' if writes else 'read'} by {some_names(ends)}"


def spared(population: Population, rule: Rule, cases: int) -> str:
    lists = ((axis, _spared(population, rule, axis)) for axis in rule)
    phrases = [
        f"{len(traits)} other {_NOUNS[axis]}s"
        if len(traits) > MOST_NAMES and axis in _NOUNS
        else _listed(axis, traits, population)
        for axis, traits in lists
        if traits
    ]
    return "; ".join([*phrases, *_spared_ends(population, rule, cases)])
