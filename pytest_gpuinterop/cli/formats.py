"""`gpuinterop formats`."""

import argparse
import copy
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from pytest_gpuinterop.apis.registry import PROBED, SETUPS, catalogue_of
from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.names import nearest, one_of
from pytest_gpuinterop.capabilities import regressions
from pytest_gpuinterop.capabilities.choice import Choice
from pytest_gpuinterop.capabilities.gather import FIRST_SETUP, OWN_FAULT, Survey, gather
from pytest_gpuinterop.capabilities.listing import NO, YES, Listing
from pytest_gpuinterop.capabilities.saved import OWN_MINIMUM, REFERENCES, read_listing
from pytest_gpuinterop.capabilities.sharing import add_sharing
from pytest_gpuinterop.cli.options import (
    add_driver_options,
    add_output_options,
    emit,
    exit_code,
    output_format,
    words,
)
from pytest_gpuinterop.formats import FORMATS
from pytest_gpuinterop.gate.judge import read_judged
from pytest_gpuinterop.reports.listing import (
    FORMS,
    ListingView,
    comparison_text,
    cross_map,
    listing_text,
    map_text,
)
from pytest_gpuinterop.runner.drivers import Given, read_choice

_ALIASES = {
    alias: name
    for name, api in PROBED.items()
    for alias in (api.prefix, *catalogue_of(name).aliases)
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, many = parser.add_argument, partial(parser.add_argument, action="extend", type=words)
    many("--api", default=[], help=f"only these: {', '.join(PROBED)}")
    add("--device", default="", metavar="TEXT", help="only devices whose name or vendor has this")
    many("--format", default=[], metavar="GLOB", help="only these, by their name in any API")
    add("--verify", action="store_true", help="write and read each claimed format in its own API")
    add(
        "--results",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="add whether sharing works, from a file that `pytest --gpu-results` wrote",
    )
    add(
        "--against",
        metavar="LIST",
        help=f"show what was lost: a saved listing, {OWN_MINIMUM}, {', '.join(REFERENCES)}",
    )
    add(
        "--from",
        dest="sources",
        action="append",
        default=[],
        metavar="LIST",
        help="show saved listings or references side by side, and load no driver",
    )
    add("--map", action="store_true", help="give each format's name in every API; needs no driver")
    add("--details", action="store_true", help="a table for each device, as --api also gives")
    add(
        "--window",
        type=str.lower,
        choices=(FIRST_SETUP, *SETUPS),
        default=FIRST_SETUP,
        help="how to open an API that has several ways",
    )
    add_driver_options(parser, "egl-library", "timeout")
    add_output_options(parser, FORMS)
    parser.epilog = (
        "Exits 1 if a format or a device was lost, if --verify without --against finds a false "
        "claim or nothing that works, if a probe crashed, if a named API or every API has no "
        "device, or if --against is given results that are not a whole and sound run."
    )


def run(args: argparse.Namespace) -> int:
    choice, form = Choice(_apis(args.api), args.device, args.format), output_format(args)
    if args.map:
        if args.verify or args.results or args.against or args.sources or args.device:
            raise BadInput("--map needs no driver, and goes only with --api and --format.")
        _check_formats(choice, Listing())
        emit(args, map_text(cross_map(choice), form))
        return 0
    if args.verify and args.sources:
        raise BadInput("--verify needs the drivers, so it does not go with --from.")
    results = {str(path): read_judged(path) for path in args.results}
    compare = _comparer(args.against, choice) if args.against is not None else None
    listing = _saved(args.sources) if args.sources else _probed(args, choice)
    listing = choice.of(listing)
    for name, each in results.items():
        if not add_sharing(listing, each, name) and listing.devices:
            why = f" {listing.notes[-1]}" if listing.notes else ""
            raise BadInput(f"{name} has no format case from any driver that is listed.{why}")
    listing = choice.of(listing)
    if listing.devices and not compare:
        _check_formats(choice, listing)
    elif choice.device and not listing.devices:
        listing.notes.append(f"No device has {choice.device!r} in its name or its vendor's.")
    view = ListingView(listing, choice, compare(listing) if compare else None)
    details = args.details or bool((args.api or args.format) and not compare)
    inputs = [*args.results, *map(Path, filter(None, [args.against, *args.sources]))]
    emit(args, listing_text(view, form, details), inputs)
    if compare and (args.file or form == "csv"):
        print(comparison_text(view), end="", file=sys.stderr)
    # A run that is not whole may lack the very failure that would be a loss.
    whole = not compare or all(each.sound and not each.run.shard for each in results.values())
    sound = whole and _is_sound(view, args.verify)
    return exit_code(args, sound, "A format, a driver, an API or a results file fell short")


def _apis(names: list[str]) -> list[str]:
    apis = [one_of("--api", _ALIASES.get(name, name), PROBED) for name in names]
    return [api for api in PROBED if api in apis]


def _check_formats(choice: Choice, listing: Listing) -> None:
    for glob in choice.formats:
        one = Choice(formats=[glob])
        listed = any(device.formats for device in one.of(listing).devices)
        if not (listed or any(map(one.has_row, FORMATS.values()))):
            likely = nearest(glob, FORMATS)
            hint = "For that output, use --output." if glob in FORMS else f"Try {likely}."
            raise BadInput(f"--format: no format matches {glob[:200]!r}. {hint}")


def _probed(args: argparse.Namespace, choice: Choice) -> Listing:
    reference = REFERENCES.get((args.against or "").lower())
    usual = [api for api in PROBED if catalogue_of(api).platform in ("", sys.platform)]
    apis = choice.apis or ([reference.api] if reference else usual)
    drivers = read_choice(Given(args))
    os.environ.update(drivers.environment())
    return gather(Survey(drivers.timeout, choice, args.window, verify=args.verify), apis)


def _read(name: str) -> Listing:
    if name.lower() in REFERENCES:
        return Listing([copy.deepcopy(REFERENCES[name.lower()])])
    if not name or not (Path(name).suffix or Path(name).exists()):
        raise BadInput(f"{name!r} is not a file, nor one of {', '.join(REFERENCES)}.")
    return read_listing(Path(name))


def _saved(names: list[str]) -> Listing:
    parts = [_read(name) for name in names]
    return Listing(
        [device for part in parts for device in part.devices],
        [absence for part in parts for absence in part.absent],
        [note for part in parts for note in part.notes],
    )


def _comparer(name: str, choice: Choice) -> Callable[[Listing], regressions.LossReport]:
    """Reads the file now, so that a bad one stops the command before any driver is asked."""
    if name.lower() == OWN_MINIMUM:
        return lambda now: regressions.against_own_minimum(now, "each specification's minimum")
    if reference := REFERENCES.get(name.lower()):
        if not choice.has_api(reference.api):
            raise BadInput(f"--against={name} is a list for {reference.api}, which --api omits.")
        narrowed = choice.narrowed(reference)
        return lambda now: regressions.against_reference(now, reference.device, narrowed)
    before = choice.of(_read(name))
    return lambda now: regressions.against_listing(now, name, before)


def _is_sound(view: ListingView, verified: bool) -> bool:
    listing = view.listing
    answered = {device.api for device in listing.devices}
    if not answered or set(view.choice.apis) - answered or any(a.broken for a in listing.absent):
        return False
    entries = [entry for device in listing.devices for entry in device.formats]
    if verified and any(entry.detail.startswith(OWN_FAULT) for entry in entries):
        return False
    if view.comparison:
        return view.comparison.passed
    answers = {entry.alone for entry in entries}
    return not verified or (YES in answers and NO not in answers)
