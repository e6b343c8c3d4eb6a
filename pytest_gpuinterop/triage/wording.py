"""A trigger in words: which cases a fault affects, and which that are like them it spares."""

from collections.abc import Callable

from pytest_gpuinterop.base.names import MOST_NAMES, some_names
from pytest_gpuinterop.formats import ALL_FORMATS, Format, codecs
from pytest_gpuinterop.triage.rules import Population, Trigger, without
from pytest_gpuinterop.triage.traits import (
    EVERY_LEVEL,
    FIRST_LEVEL,
    LATER_LEVEL,
    NO_VARIANT,
    ONLY_LEVEL,
    OUTWARD,
    USUAL_SIZE,
    Axis,
)

_METHODS = (Axis.HOME_METHOD, Axis.PEER_METHOD)
# A condition that the usual case meets too is no trigger. `spared` tells what it keeps out.
_USUAL = {Axis.SIZE: USUAL_SIZE, Axis.VARIANT: NO_VARIANT}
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
_MOSTLY = 0.8
_EXAMPLES = 3  # Of a list that is too long to give.
_MOST_PHRASES = 4
_PASSES_FOR_BREVITY = (0.2, 1, 5, 25)  # For each failure. What keeps out fewer is not told.


def _format_class(names: list[str], others: list[str]) -> str:
    """What all these formats are and none of the others is, if there is such a thing."""
    if len(names) < _FEWEST_FOR_A_CLASS or not ALL_FORMATS.keys() >= {*names, *others}:
        return ""
    for describe in _FORMAT_CLASSES:
        (word, *more) = {describe(ALL_FORMATS[name]) for name in names}
        if not more and all(describe(ALL_FORMATS[name]) != word for name in others):
            return word
    return ""


def _levels(traits: list[str]) -> str:
    if ONLY_LEVEL not in traits and {FIRST_LEVEL, LATER_LEVEL} <= set(traits):
        return "mipmapped"
    return " or ".join(it for it in traits if it != EVERY_LEVEL or LATER_LEVEL not in traits)


def _direction(population: Population, way: str) -> str:
    ends = [
        " or ".join(sorted({it.partition(".")[0] for it in methods}))
        for methods in (population.traits(axis, population.everything) for axis in _METHODS)
    ]
    return " to ".join(ends if way == OUTWARD else ends[::-1])


def _listed(population: Population, axis: Axis, traits: list[str], exactly: bool = False) -> str:
    match axis:
        case Axis.DIRECTION:
            return _direction(population, traits[0])
        case Axis.LEVEL:
            return " or ".join(traits) if exactly else _levels(traits)
        case Axis.SIZE:
            return f"{' or '.join(traits)} size"
        case Axis.VARIANT:
            traits = ["no variant" if it == NO_VARIANT else f"/{it}" for it in traits]
        case Axis.HOME_METHOD | Axis.PEER_METHOD if len(traits) > _EXAMPLES:
            apis, _, names = zip(*(it.partition(".") for it in traits), strict=True)
            if len(set(apis)) > 1 and not exactly:
                return f"{some_names(names)} in {' or '.join(sorted(set(apis)))}"
    if len(traits) > MOST_NAMES:
        return f"{len(traits)} {_NOUNS[axis]}s, such as {', '.join(traits[:_EXAMPLES])}"
    return ", ".join(traits)


def conditions_of(population: Population, cases: int) -> Trigger:
    """The few things that set the cases apart. Each of them meets all."""
    for stray_passes in _PASSES_FOR_BREVITY:
        whole = population.trigger(cases, stray_passes)
        trigger = {axis: it for axis, it in whole.items() if _USUAL.get(axis) not in it} or whole
        if len(trigger) <= _MOST_PHRASES:
            break
    return trigger


def spared_by(population: Population, cases: int) -> Trigger:
    """Traits that make such cases pass. None of them fails with it, through any fault."""
    hull, spared = population.hull(cases), {}
    for axis in population.trigger(cases):
        # A method may only write or only read, so the other direction has other methods.
        free = (axis, *_METHODS) if axis is Axis.DIRECTION else (axis,)
        alike = population.meeting(without(hull, *free))
        failing = population.traits(axis, alike & ~population.passing)
        others = [it for it in population.traits(axis, alike) if it not in hull[axis]]
        traits = [it for it in others if it not in failing]
        if traits and 2 * len(traits) >= len(others):  # A few of many would seem to be all.
            spared[axis] = traits
    return dict([*spared.items()][:_MOST_PHRASES])


def typical(population: Population, cases: int) -> int:
    """All of them, unless a few would spoil the trigger that the rest have."""
    count, most = cases.bit_count(), max(population.parts(cases, 1), key=int.bit_count)
    of_all, of_most = (population.passes(conditions_of(population, it)) for it in (cases, most))
    is_loose = of_all > max(_PASSES_FOR_BREVITY[0] * count, 2 * of_most)
    return most if is_loose and most.bit_count() >= _MOSTLY * count else cases


def affected(population: Population, cases: int) -> str:
    most = typical(population, cases)
    return ("" if most == cases else "mostly ") + _conditions(population, most)


def _conditions(population: Population, cases: int) -> str:
    trigger, hull, phrases = conditions_of(population, cases), population.hull(cases), []
    for axis, traits in trigger.items():
        tried = population.traits(axis, population.meeting(without(trigger, axis)))
        others = [it for it in tried if it not in traits]
        word = _format_class(traits, others) if axis is Axis.FORMAT else ""
        phrases.append(word or _listed(population, axis, traits))
    free = (hull[axis] for axis in (Axis.FORMAT, Axis.TARGET) if axis not in trigger)
    if lone := [traits[0] for traits in free if len(traits) == 1]:
        phrases.append(f"seen only in {' '.join(lone)}")
    phrases = phrases or ["cases of all kinds"]
    if passes := population.passes(trigger):
        phrases.append(f"{passes:,} like them {'passes' if passes == 1 else 'pass'}")
    return "; ".join(phrases)


def spared(population: Population, cases: int) -> str:
    return "; ".join(
        f"{len(traits)} other {_NOUNS[axis]}s"
        if len(traits) > MOST_NAMES and axis in _NOUNS
        else _listed(population, axis, traits, exactly=True)
        for axis, traits in spared_by(population, cases).items()
    )
