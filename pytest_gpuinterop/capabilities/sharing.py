"""Adding what a results file says about sharing to the devices that it was run on."""

from collections import defaultdict
from collections.abc import Mapping

from pytest_gpuinterop.apis.d3d11 import D3D11
from pytest_gpuinterop.base.cost import COPYING
from pytest_gpuinterop.base.records import FAILING, CaseRecord, Results, RouteRecord
from pytest_gpuinterop.capabilities.crossmap import entry_name
from pytest_gpuinterop.capabilities.listing import (
    DECLINED,
    NO,
    PARTLY,
    UNVERIFIED,
    YES,
    Device,
    Entry,
    Listing,
    Sharing,
)
from pytest_gpuinterop.formats import ALL_FORMATS
from pytest_gpuinterop.routes import BUILTIN_ROUTES
from pytest_gpuinterop.triage.traits import apis_of

_SEVERAL_PEERS = {route.name: route.peers for route in BUILTIN_ROUTES if route.peers[1:]}


def add_sharing(listing: Listing, results: Results, source: str) -> bool:
    """Each case goes to the device of its peer. Returns whether any is in the listing."""
    by_driver: dict[tuple[str, int], dict[str, list[CaseRecord]]] = {}
    for case in results.cases:
        route = results.run.routes.get(case.route)
        # A buffer is bytes, and says nothing about a format.
        is_image = case.format in ALL_FORMATS and case.target != "buffer"
        if is_image and route and route.available and route.drivers:
            # Direct3D claims what it can share, so the answers belong beside that claim too.
            homes = [0] if route.drivers[0]["api"] == D3D11.name else []
            for index in (_peer_of(case, route), *homes):
                by_format = by_driver.setdefault((case.route, index), defaultdict(list))
                by_format[case.format].append(case)
    matched, costs = False, _costs(results)
    for (name, index), by_format in by_driver.items():
        route = results.run.routes[name]
        driver = route.drivers[index]
        device = next((each for each in listing.devices if _is(each, driver)), None)
        if device is None:
            listing.notes.append(
                f"{name} in {source} is left out: it ran on {driver['device']}, "
                f"{driver['version']}, which is not listed here."
            )
            continue
        matched = True
        device.sharing_emulated |= route.emulated
        for format_name, cases in by_format.items():
            layout = next((case.layout for case in cases if case.layout), None)
            ends = {tuple(apis_of(case.id)) for case in cases}
            words = [costs[key] for it in ends if (key := (name, format_name, *it)) in costs]
            cost = max(words, key=COPYING.index, default="")
            _attach(device, Sharing(name, format_name, *_verdict(cases), cost), layout)
    if not matched:
        return False
    if not results.complete:
        listing.notes.append(f"{source} is cut off, so it may lack failures.")
    listing.notes += [f"{source} failed as a whole: {problem}" for problem in results.problems]
    if results.run.shard:
        listing.notes.append(f"{source} is only one shard of a run, so it may lack failures.")
    return True


def _costs(results: Results) -> dict[tuple[str, ...], str]:
    """The word for a 2D image, by its route, its format, and the prefixes of writer and reader."""
    found: dict[tuple[str, ...], str] = {}
    for case in results.cases:
        if case.cost and case.cost.word in COPYING and case.target.startswith("cost.2d."):
            name, _, direction = case.target.removeprefix("cost.2d.").partition(".")
            found[(case.route, name, *direction.split("-to-"))] = case.cost.word
    return found


def _peer_of(case: CaseRecord, route: RouteRecord) -> int:
    """Its place among the route's drivers. Where it has none, as the CPU, the home's is taken."""
    if case.route not in _SEVERAL_PEERS:
        return len(route.drivers) - 1
    prefixes = apis_of(case.id)
    apis = [peer.name for peer in _SEVERAL_PEERS[case.route] if peer.prefix in prefixes]
    return max((n for n, it in enumerate(route.drivers) if it["api"] in apis), default=0)


def _is(device: Device, driver: Mapping[str, object]) -> bool:
    if device.uuid and driver.get("uuid") and device.uuid != driver["uuid"]:
        return False
    return all(getattr(device, key) == driver[key] for key in ("api", "device", "version"))


def _attach(device: Device, sharing: Sharing, layout: str | None) -> None:
    name = layout or entry_name(device.api, ALL_FORMATS[sharing.format])
    entry = next((each for each in device.formats if each.name.upper() == name.upper()), None)
    if entry is None:
        entry = Entry(name)
        device.formats.append(entry)
    others = (s for s in entry.shared if (s.route, s.format) != (sharing.route, sharing.format))
    entry.shared = [*others, sharing]


def _verdict(cases: list[CaseRecord]) -> tuple[str, str]:
    errors = [case for case in cases if case.status == "error"]
    failed = [case for case in cases if case.status in FAILING and case.status != "error"]
    passed = sum(case.status == "pass" for case in cases)
    if failed:
        # An id with a fifth part is a variant, such as a memory offset.
        plain = [case for case in failed if case.target == "2d" and case.id.count("/") == 3]
        example = (plain or failed)[0]
        detail = f"{len(failed)} of {len(failed) + passed} cases fail, such as {example.id}"
        return NO if plain or not passed else PARTLY, f"{detail}: {example.diagnosis}"
    if errors:
        return UNVERIFIED, f"{errors[0].id} ended in a fault of pytest-gpuinterop"
    return (YES, f"{passed} cases pass") if passed else (DECLINED, cases[0].diagnosis or "")
