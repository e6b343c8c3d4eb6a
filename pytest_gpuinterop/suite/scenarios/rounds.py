"""Many rounds on one resource, each written behind work that is still running."""

from pytest_gpuinterop.routes.base import BaseRoute
from pytest_gpuinterop.suite.case import Case
from pytest_gpuinterop.suite.exchange import Exchange, owning

ROUNDS = 8


def run(route: BaseRoute, case: Case, seed: int) -> None:
    writer = case.writer
    with owning(route.share(case.spec)) as shared:
        exchange = Exchange.filled(route, shared, seed, case.sync)
        for _ in range(ROUNDS):
            route.home_side.keep_busy()
            with exchange.held_by(writer) as view:
                if not writer.at_home:
                    writer.side(route).keep_busy()
                exchange.contents.write(view, writer.method)
            exchange.check(case.reader)
