"""A format case on a route with modifiers. They differ from GPU to GPU, so no id can name one."""

import sys
from dataclasses import replace

from pytest_gpuinterop.base.errors import Mismatch, Refused, Unsupported, is_sticky
from pytest_gpuinterop.routes.base import BaseRoute
from pytest_gpuinterop.suite.case import Case
from pytest_gpuinterop.suite.contents import reworded
from pytest_gpuinterop.suite.exchange import run_exchange


def run_with_modifiers(route: BaseRoute, case: Case, seed: int, passed: list[str]) -> None:
    """Run the exchange with the usual modifier, or with each. Those of each that pass are added."""
    modifiers = list(route.modifiers(case.spec).items())
    if not modifiers:
        run_exchange(route, case, seed)
        return
    failures: dict[str, Mismatch | Refused] = {}
    declines: list[Unsupported] = []
    for name, modifier in modifiers if case.spec.each_modifier else modifiers[:1]:
        if case.spec.each_modifier:
            print(f"with the modifier {name}", file=sys.stderr)  # A crash's details then name it.
        try:
            run_exchange(route, case._replace(spec=replace(case.spec, modifier=modifier)), seed)
        except (Mismatch, Refused) as error:
            failures[name] = error
            if is_sticky(error):
                break
        except Unsupported as error:
            if is_sticky(error):
                raise
            declines.append(error)
        else:
            passed += [name] * case.spec.each_modifier
    if failures:
        (first, failure), *others = failures.items()
        also = f"; it fails with {', '.join(name for name, _ in others)} too" if others else ""
        raise reworded(failure, f"with the modifier {first}, {{}}{also}")
    if declines and not passed:
        raise declines[0]
