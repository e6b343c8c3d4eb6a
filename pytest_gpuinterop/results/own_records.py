"""The user's own tests in records and lists: their node ids, and the routes that they opened."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from pytest_gpuinterop.base.records import OWN_TESTS, CaseRecord, RouteRecord


def own_route_name(used: Iterable[str]) -> str:
    names = sorted({re.sub(r"[^\w.-]", "-", name.lower()) for name in used})
    return f"{OWN_TESTS}:{'+'.join(names)}" if names else OWN_TESTS


def opened_by(test: CaseRecord) -> dict[str, RouteRecord]:
    return {name: route for name, route in (test.ran_on or {}).items() if route.available}


def own_route(test: CaseRecord) -> RouteRecord | None:
    """All that a test opened, as one record. None if it opened nothing."""
    parts = [route for _, route in sorted(opened_by(test).items())]
    if not parts:
        return None
    drivers = {repr(driver): driver for part in parts for driver in part.drivers}
    return RouteRecord(
        available=True,
        window=parts[0].window,
        drivers=list(drivers.values()),
        software=any(part.software for part in parts),
        emulated=any(part.emulated for part in parts),
        stand_ins=list(dict.fromkeys(each for part in parts for each in part.stand_ins)),
    )


def least_real(routes: Iterable[RouteRecord]) -> RouteRecord:
    """The one that stands for several tests' routes. It hides no mark, whatever their order."""
    return max(routes, key=lambda it: (it.emulated, it.software, bool(it.stand_ins), repr(it)))


LONGEST = 60_000  # Characters, once escaped. A parameter may be a whole kernel.

# All that could end a field or a line, start a comment, or be a formula to a spreadsheet.
_UNSAFE = re.compile(r"[^\w./:\[\]()\\=+*-]|^[=+-]")
_PYTEST_S_WORD = re.compile(r"(?:FAILED|ERROR|XFAIL|XPASS|PASSED|SKIPPED)\s+")
_WHOLE = re.compile(r"[\w./%-]+\.\w+(?:::[\w%]+)+(?:\[.*\])?")
_END_OF_A_PARENT = re.compile(r"::|\[|/")


def escaped(node_id: str) -> str:
    """One word, with other characters written as in a URL."""
    return _UNSAFE.sub(
        lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode(errors="surrogatepass")),
        node_id,
    )


def unescaped(text: str) -> str:
    try:
        return unquote(text, errors="surrogatepass")
    except UnicodeError:  # Somebody pasted an id that has a percent sign of its own.
        return text


def as_pasted(text: str) -> str:
    """Without the word that pytest's summary puts before a node id."""
    word = _PYTEST_S_WORD.match(text)
    return text[word.end() :] if word else text


def is_whole(text: str) -> bool:
    """Whether it names a test, or a class or function of several, as pytest's arguments do."""
    return bool(_WHOLE.fullmatch(text))


def without_group(node_id: str) -> str:
    """Without the "@name" that xdist's loadgroup adds."""
    return re.sub(r"@[^\]/]*$", "", node_id) if "@" in node_id else node_id


def with_parents(node_id: str) -> Iterator[str]:
    """The ids of the root folder, a test's other folders, its file, class, function and itself."""
    yield "."
    for end in _END_OF_A_PARENT.finditer(node_id):
        yield node_id[: end.start()]
        if end[0] == "[":
            break
    yield node_id
