"""Sharing must neither depend on a stateful API's bindings and settings, nor change them.

`at_home` says whose state a scenario is about: the home's, or the peer's.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from functools import partial

from pytest_gpuinterop.apis.side import StatefulSide, View
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import Mismatch
from pytest_gpuinterop.oracle.diagnosis import Suspect
from pytest_gpuinterop.routes.base import BaseRoute, BaseShared
from pytest_gpuinterop.suite.case import Case, End
from pytest_gpuinterop.suite.contents import WrongData
from pytest_gpuinterop.suite.exchange import Exchange, fill_levels, owning, plainest
from pytest_gpuinterop.suite.other_readers import check_by

# Sets the state up, and gives a function to call after each step of the driver's.
_Setting = Callable[[], AbstractContextManager[Callable[[str], None]]]


def _stateful(at_home: bool, route: BaseRoute, case: Case) -> tuple[End, StatefulSide]:
    end = case.writer if case.writer.at_home == at_home else case.reader
    side = end.side(route)
    if not isinstance(side, StatefulSide):
        raise TypeError(f"{end.api.title} is declared stateful, and its side is no StatefulSide")
    return end, side


@contextmanager
def _acquired_under(
    setting: _Setting, at_home: bool, shared: BaseShared, sync: str
) -> Iterator[View]:
    """The setting is in force for both hand-overs, and between them unless it is the peer's."""
    if at_home:
        with setting() as check:
            with shared.acquired(sync) as view:
                yield view
            check("handing over and back")
        return
    with ExitStack() as holding:
        with setting() as check:
            view = holding.enter_context(shared.acquired(sync))
            check("handing over")
        yield view
        with setting() as check:
            holding.close()
            check("handing back")


def _exchange_under(
    setting: _Setting,
    at_home: bool,
    route: BaseRoute,
    case: Case,
    seed: int,
    suspects: list[Suspect],
) -> None:
    """One exchange, with `setting` in force whenever the other API or the route is at work."""
    with ExitStack() as cleanup:
        with ExitStack() as sharing:
            checks: list[Callable[[str], None]] = []

            def before(view: View) -> None:
                if at_home != (route.owner == "peer"):  # An importer must bind its own object.
                    checks.append(sharing.enter_context(setting()))

            shared = cleanup.enter_context(owning(route.share(case.spec, before)))
            for check_state in checks:
                check_state("sharing")
        contents = Exchange.filled(route, shared, seed).contents
        check = partial(check_by, case.reader.api, case.reader.method, contents)
        if case.writer.at_home:
            contents.write(shared.home, case.writer.method)
        with _acquired_under(setting, at_home, shared, case.sync) as view:
            if case.writer.at_home:
                check(view, suspects)
            else:
                contents.write(view, case.writer.method)
        if case.reader.at_home:
            check(shared.home, suspects)


@contextmanager
def _bound(side: StatefulSide, view: View) -> Iterator[Callable[[str], None]]:
    with side.bound(view):
        yield lambda step: None


def decoy(at_home: bool, route: BaseRoute, case: Case, seed: int) -> None:
    """Another object of the same kind is bound all along. It must be neither read nor written."""
    end, side = _stateful(at_home, route, case)
    with owning(side.create(replace(case.spec, peer="", peer_method=""))) as other:
        contents = fill_levels(other, plainest(end.api.writers, case.spec), seed + 1)[0]
        suspect = contents.as_suspect(Cause.OTHER_OBJECT, "the bound object's data was read")

        def check_untouched() -> None:
            try:
                contents.check(other, plainest(end.api.readers, other.spec))
            except WrongData as wrong:
                sentence = "the bound object, which was not shared, changed"
                raise wrong.reworded(sentence, Cause.OTHER_OBJECT) from None

        try:
            _exchange_under(partial(_bound, side, other), at_home, route, case, seed, [suspect])
        except WrongData:
            check_untouched()
            raise
        check_untouched()


@contextmanager
def _watched(side: StatefulSide) -> Iterator[Callable[[str], None]]:
    with side.unusual_state() as read:
        before = read()

        def check(step: str) -> None:
            after = read()
            changes = [
                f"{name} from {before[name]} to {after[name]}"
                for name in before
                if before[name] != after[name]
            ]
            if changes:
                raise Mismatch(Cause.STATE_CHANGED, f"{step} changed {', '.join(changes)}")

        yield check


def unusual_state(at_home: bool, route: BaseRoute, case: Case, seed: int) -> None:
    """Every binding and setting is away from its default, and must stay there."""
    _, side = _stateful(at_home, route, case)
    _exchange_under(partial(_watched, side), at_home, route, case, seed, [])
