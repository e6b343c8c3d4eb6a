"""Several resources alive at once, and resources that outlive an object or a context."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import count

from pytest_gpuinterop.apis.side import RoamingSide
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import Mismatch, Refused, is_sticky
from pytest_gpuinterop.routes.base import BaseRoute, BaseShared, SequencedRoute
from pytest_gpuinterop.suite.blame import Spoiled
from pytest_gpuinterop.suite.case import HOST_WAITS, Case
from pytest_gpuinterop.suite.contents import LevelContents, middle_of
from pytest_gpuinterop.suite.exchange import (
    Exchange,
    Write,
    fill_levels,
    owning,
    plainest,
    run_exchange,
)
from pytest_gpuinterop.suite.other_readers import check_by
from pytest_gpuinterop.suite.sequences.overlap import at_once

# Twins show a mix-up of objects, and different widths show a mix-up of their descriptions.
_EXTRA_WIDTHS = (0, 0, 6, 0, 30)
_EXCHANGES_AT_ONCE = 8


def several_objects(route: BaseRoute, case: Case, seed: int) -> None:
    """All are shared before any is used, and they are handed over in one call."""
    width, *rest = case.spec.size
    specs = [replace(case.spec, size=(width + extra, rest[0], rest[1])) for extra in _EXTRA_WIDTHS]
    with ExitStack() as cleanup:
        resources = [cleanup.enter_context(owning(route.share(spec))) for spec in specs]
        _exchange_all(route, case, seed, resources)


def one_allocation(route: BaseRoute, case: Case, seed: int) -> None:
    """Two objects lie in one allocation, which is imported once."""
    assert isinstance(route, SequencedRoute)
    with owning(route.share(case.spec)) as first, owning(route.share_beside(first)) as second:
        _exchange_all(route, case, seed, [first, second])


def _exchange_all(route: BaseRoute, case: Case, seed: int, resources: list[BaseShared]) -> None:
    contents = [
        Exchange.filled(route, shared, seed + n).contents for n, shared in enumerate(resources)
    ]
    suspects = [
        each.as_suspect(Cause.OTHER_OBJECT, f"the data of object {n} was read from another")
        for n, each in enumerate(contents)
    ]
    for end in (case.writer, case.reader):
        with ExitStack() as holding:
            views = [shared.home for shared in resources]
            if not end.at_home:
                views = list(holding.enter_context(route.acquired(resources, case.sync)))
            for n, (each, view) in enumerate(zip(contents, views, strict=True)):
                if end is case.writer:
                    each.write(view, end.method)
                else:
                    check_by(end.api, end.method, each, view, suspects[:n] + suspects[n + 1 :])


@contextmanager
def _any_answer() -> Iterator[None]:
    recording.note("tolerating", True)
    try:
        yield
    except (Mismatch, Refused) as error:
        if is_sticky(error):
            raise Spoiled from error
    recording.note("tolerating", False)


def delete_home_first(route: BaseRoute, case: Case, seed: int) -> None:
    """The peer keeps the storage, also when a new object takes the old one's place at home.

    Where the route only tolerates this, errors and wrong data are allowed, and a crash is not.
    """
    judged: AbstractContextManager[None] = nullcontext() if route.outlives_home else _any_answer()
    with ExitStack() as sharing:
        shared = sharing.enter_context(owning(route.share(case.spec)))
        exchange = Exchange.filled(route, shared, seed, case.sync)
        with exchange.held_by(case.reader):
            pass  # The contents are now certainly the peer's to keep.
        with judged, sharing.pop_all():
            shared.home.close()
            with owning(route.home_side.create(case.spec)) as successor:
                filler = plainest(route.home.writers, case.spec)
                contents = fill_levels(successor, filler, seed + 1)[0]
                sentence = f"the data of a newer {route.home.title} object was read"
                exchange.check(case.reader, [contents.as_suspect(Cause.OTHER_OBJECT, sentence)])


def owner_gone(route: BaseRoute, case: Case, seed: int) -> None:
    """The guest keeps the contents, and the use of them, when the owner's context has ended."""
    assert isinstance(route, SequencedRoute)
    filled: list[LevelContents] = []
    with ExitStack() as cleanup:
        view = route.from_lost_owner(
            case.spec, lambda it: filled.extend(fill_levels(it, case.writer.method, seed)), cleanup
        )
        guest = case.reader
        check_by(guest.api, guest.method, filled[0], view)
        filled[0].write(view, plainest(guest.api.writers, case.spec), middle_of)
        check_by(guest.api, guest.method, filled[0], view)


def guest_gone(route: BaseRoute, case: Case, seed: int) -> None:
    """The original keeps what the guest wrote when the guest's context ends with its handle."""
    assert isinstance(route, SequencedRoute)
    with owning(route.make(replace(case.spec, peer_method=""))) as original:
        levels = fill_levels(original, plainest(route.home.writers, case.spec), seed)
        with ExitStack() as on_failure:
            on_failure.callback(route.side().make_current)
            other = on_failure.enter_context(owning(route.another()))
            shared = on_failure.enter_context(owning(other.adopt(original)))
            exchange = Exchange(other, shared, levels, HOST_WAITS)
            exchange.write(case.writer, [Write(case.writer.method)])
            on_failure.pop_all()
        other.abandon(shared)
        route.side().make_current()
        exchange.check(case.reader)


def _beside_a_stranger(route: BaseRoute, case: Case, seeds: Iterable[int]) -> None:
    assert isinstance(route.home_side, RoamingSide)
    with owning(route.home_side.stranger()) as home, owning(type(route)(home)) as other:
        for seed in seeds:
            run_exchange(other, case, seed)


def other_home(route: BaseRoute, case: Case, seed: int) -> None:
    """The peer shares with one context of the home, with an unrelated one, and with the first."""
    run_exchange(route, case, seed)
    try:
        _beside_a_stranger(route, case, [seed + 1])
    finally:
        route.home_side.make_current()
    run_exchange(route, case, seed + 2)


def two_threads(route: BaseRoute, case: Case, seed: int) -> None:
    """Each of two threads has contexts of its own, and shares again and again."""
    done = [False, False]

    def seeds(thread: int) -> Iterator[int]:
        """The quicker thread goes on, or it might end before the other has its contexts."""
        for number in count():
            done[thread] = number >= _EXCHANGES_AT_ONCE
            if all(done) or (done[thread] and recording.listener):
                return
            yield seed + 2 * number + thread

    def share(thread: int) -> None:
        try:
            _beside_a_stranger(route, case, seeds(thread))
        finally:
            done[thread] = True

    try:
        at_once([partial(share, 0), partial(share, 1)])
    finally:
        route.home_side.make_current()
