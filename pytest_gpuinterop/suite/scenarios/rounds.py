"""Many rounds on one resource, each written behind work that is still running."""

from pytest_gpuinterop.errors import Unsupported
from pytest_gpuinterop.routes.base import BaseRoute
from pytest_gpuinterop.suite.case import Case
from pytest_gpuinterop.suite.exchange import Exchange, owning, plainest

ROUNDS = 8
_OVERWRITTEN_ROUNDS = 2
NEVER_BUSY = "the data was right, but the writer had always finished before the hand-over"


def run(route: BaseRoute, case: Case, seed: int) -> None:
    """The work doubles after each round in which it had ended too soon."""
    writer, spells, was_busy = case.writer, 1, []
    side = writer.side(route)
    with owning(route.share(case.spec)) as shared:
        exchange = Exchange.filled(route, shared, seed, case.sync)
        for _ in range(ROUNDS):
            with exchange.held_by(writer) as view:
                for _ in range(spells):
                    side.keep_busy()
                exchange.contents.write(view, writer.method)
                was_busy.append(side.is_busy())
            exchange.check(case.reader)
            spells *= 2 if was_busy[-1] is False else 1
    if set(was_busy) == {False}:
        raise Unsupported(NEVER_BUSY)


def on_second_queue(route: BaseRoute, case: Case, seed: int) -> None:
    side = route.side(case.spec.peer)
    side.switch_queue()
    try:
        run(route, case, seed)
    finally:
        side.switch_queue()


def overwritten(route: BaseRoute, case: Case, seed: int) -> None:
    """The reader first writes over the slow writer's data. Its own write must come last."""
    writer, reader = case.writer, case.reader
    with owning(route.share(case.spec)) as shared:
        exchange = Exchange.filled(route, shared, seed, case.sync)
        for _ in range(_OVERWRITTEN_ROUNDS):
            with exchange.held_by(writer) as view:
                writer.side(route).keep_busy()
                exchange.contents.write(view, writer.method)
            with exchange.held_by(reader) as view:
                exchange.contents.write(view, plainest(reader.api.writers, case.spec))
                exchange.contents.check(view, plainest(reader.api.readers, case.spec))
