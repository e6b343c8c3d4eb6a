"""Many rounds on one resource, each written behind work that is still running."""

import time
from collections.abc import Callable
from dataclasses import replace

from pytest_gpuinterop.apis.side import StatefulSide
from pytest_gpuinterop.base.errors import Unsupported
from pytest_gpuinterop.routes.base import BaseRoute
from pytest_gpuinterop.suite.case import Case
from pytest_gpuinterop.suite.exchange import Exchange, Write, owning, plainest

ROUNDS = 8
_MOST_ROUNDS, _MOST_SPELLS, _SECONDS_FOR_MORE = 256, 128, 5
_OVERWRITTEN_ROUNDS = _IMMEDIATE_ROUNDS = 3
_SPELLS_TO_OVERWRITE = 4  # The work must also outlast the hand-over, and the other side's write.
NEVER_BUSY = "the data was right, but the writer had always finished before the hand-over"


def _race(
    route: BaseRoute,
    case: Case,
    seed: int,
    rounds: int,
    spells: int,
    then: Callable[[Exchange], None],
) -> None:
    """The work doubles after each round in which it had ended too soon. Then short ones follow."""
    writer = case.writer
    was_busy: list[bool | None] = []
    side = writer.side(route)
    with owning(route.share(case.spec)) as shared:
        exchange = Exchange.filled(route, shared, seed, case.sync)
        deadline = time.monotonic() + _SECONDS_FOR_MORE
        for turn in range(_MOST_ROUNDS):
            # On a crowded machine this thread can miss the work by chance, many times in a row.
            if turn >= rounds and (set(was_busy) != {False} or time.monotonic() > deadline):
                break
            with exchange.held_by(writer) as view:
                for _ in range(spells):
                    side.keep_busy()
                exchange.contents.write(view, writer.method)
                was_busy.append(side.is_busy())
            then(exchange)
            if was_busy[-1] is False:
                spells = min(2 * spells, _MOST_SPELLS) if turn < ROUNDS - 1 else 1
    if set(was_busy) == {False}:
        raise Unsupported(NEVER_BUSY)


def run(route: BaseRoute, case: Case, seed: int) -> None:
    _race(route, case, seed, ROUNDS, 1, lambda exchange: exchange.check(case.reader))


def on_second_queue(route: BaseRoute, case: Case, seed: int) -> None:
    side = route.side(case.spec.peer)
    side.switch_queue()
    try:
        run(route, case, seed)
    finally:
        side.switch_queue()


def overwritten(route: BaseRoute, case: Case, seed: int) -> None:
    """The reader writes over the slow writer's data. Once both have finished, its own must stay."""
    reader = case.reader

    def write_over(exchange: Exchange) -> None:
        exchange.write(reader, [Write(plainest(reader.api.writers, case.spec))])
        for end in (reader, case.writer):  # In the other order, a write that is put off comes last.
            end.side(route).finish()
        exchange.check(reader._replace(method=plainest(reader.api.readers, case.spec)))

    _race(route, case, seed, _OVERWRITTEN_ROUNDS, _SPELLS_TO_OVERWRITE, write_over)


def immediate_mode(route: BaseRoute, case: Case, seed: int) -> None:
    """The home's last call before each hand-over is a draw, which a driver may be holding back."""
    home = route.home_side
    assert isinstance(home, StatefulSide)
    with owning(route.share(case.spec)) as shared:
        exchange = Exchange.filled(route, shared, seed, case.sync)
        with home.immediate_mode(shared.home) as canvas:
            for _ in range(_IMMEDIATE_ROUNDS):
                exchange.contents.write(canvas, replace(case.writer.method, constant=True))
                exchange.check(case.reader)
