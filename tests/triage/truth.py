"""Reading a fault's `affects` and `spares` as a person does, and holding them to the records."""

import re

from pytest_gpuinterop.base.records import FAILING
from pytest_gpuinterop.formats import ALL_FORMATS, TARGETS

LEVELS = {
    "no mipmaps": lambda case_id: not re.search("mip[012]|full-chain|base-level", case_id),
    "level 0 of several": lambda case_id: "mip0" in case_id,
    "a level above 0": lambda case_id: re.search("mip[12]|full-chain|base-level", case_id),
    "mipmapped": lambda case_id: re.search("mip[012]|full-chain|base-level", case_id),
    "a full mip chain": lambda case_id: "full-chain" in case_id,
}


def names_in(case_id):
    """Its format, target, two methods and variant, as the reports write them."""
    _, fmt, target, pair, *variant = case_id.split("/")
    return [fmt, target.partition("-mip")[0], *pair.split("-to-"), *(f"/{it}" for it in variant)]


def is_name(word):
    return word in ALL_FORMATS or word in TARGETS or re.fullmatch(r"/[\w-]+|\w+\.[\w-]+", word)


def checks_of(phrase):
    """One for each alternative of a phrase that names things. None for a count or a class."""
    words = re.split(", | or ", phrase.removeprefix("seen only in ").removesuffix(" size"))
    if phrase.endswith(" size") and "odd" not in words:
        sizes = (word.replace("power-of-two", "pot") for word in words)
        return [lambda case_id, size=size: case_id.endswith(f"/{size}") for size in sizes]
    if all(word in LEVELS for word in words):
        return [LEVELS[word] for word in words]
    if all(map(is_name, words)):
        return [lambda case_id, word=word: word in names_in(case_id) for word in words]
    return []


def differs_once(one, other):
    def traits(case_id):
        fmt, target, writer, reader, *variant = names_in(case_id)
        level = [name for name, fits in LEVELS.items() if fits(case_id)]
        size = re.findall("/(1x1|pot|wide|tall|large)$", case_id)
        plain = size or re.search("/(mip.|full-chain|base-level)$", case_id)
        return fmt, target, level, size, writer, reader, [] if plain else variant

    return sum(a != b for a, b in zip(traits(one), traits(other), strict=True)) == 1


def assert_true_of(fault, cases):
    members = [case.id for case in fault.cases if case.format != "scenario"]
    if not members:
        return
    share = 0.8 if fault.affected.startswith("mostly ") else 1
    for phrase in fault.affected.removeprefix("mostly ").split("; "):
        if tests := checks_of(phrase):
            meeting = sum(any(test(case_id) for test in tests) for case_id in members)
            assert meeting >= share * len(members), (fault.affected, phrase)
            assert all(any(map(test, members)) for test in tests), (fault.affected, phrase)
    routes = {case.route for case in fault.cases}
    near = [case for case in cases if case.route in routes and case.format != "scenario"]
    for test in (test for phrase in fault.spared.split("; ") for test in checks_of(phrase)):
        having = [case for case in near if test(case.id)]
        assert any(case.status == "pass" for case in having), fault.spared
        for case in (case for case in having if case.status in FAILING):
            twins = (each for each in members[:200] if differs_once(each, case.id))
            assert not [each for each in twins if not test(each)], (fault.spared, case.id)
