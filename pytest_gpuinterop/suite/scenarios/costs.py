"""What sharing costs: its time beside controls, and whether a hand-over waits for other work."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import numpy as np

from pytest_gpuinterop.apis.resource import Box, Spec
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.cost import WAITING, Cost
from pytest_gpuinterop.base.errors import Mismatch, Refused, Unsupported, is_sticky
from pytest_gpuinterop.formats import codecs
from pytest_gpuinterop.routes.base import BaseRoute, BaseShared, SequencedRoute
from pytest_gpuinterop.suite.blame import unshared
from pytest_gpuinterop.suite.case import Case, End, Scenario
from pytest_gpuinterop.suite.exchange import owning
from pytest_gpuinterop.suite.scenarios.rounds import NEVER_BUSY
from pytest_gpuinterop.suite.timing import Work, clocked, device_copy, in_turn

MANY = 64
_SMALL_BYTES = 1 << 14
_LARGE_BYTES, _LARGE_BYTES_ON_A_GPU = 1 << 22, 1 << 26  # A GPU copies a small one in no time.
_TO_SETTLE_A_DOUBT = 4  # Times as many bytes.
_SPELLS = (1, 2, 4, 8)
_TEXEL = Box(0, 0, 0, 0, 1, 1, 1)


def large_bytes(route: BaseRoute) -> int:
    return _LARGE_BYTES if route.home_side.driver.software else _LARGE_BYTES_ON_A_GPU


def _of_size(spec: Spec, size: int) -> Spec:
    """With about so many bytes in its first plane."""
    texels = size // codecs.texel_bytes(spec.plane(0).format if spec.format.planes else spec.format)
    height = 1 if spec.target.is_buffer else 1 << math.isqrt(texels).bit_length() - 1
    return replace(spec, size=(texels // height, height, 1))


class _Bench:
    """A case's objects, and the least work that makes a driver pass one on: on a single texel."""

    def __init__(self, route: BaseRoute, case: Case, cleanup: ExitStack, scale: int = 1) -> None:
        self.route, self.case, self.cleanup = route, case, cleanup
        self.sizes = {"small": _SMALL_BYTES, "large": large_bytes(route) * scale}
        self.specs = {name: _of_size(case.spec, size) for name, size in self.sizes.items()}

    def shared(self, size: str) -> BaseShared:
        return self.cleanup.enter_context(owning(self.route.share(self.specs[size])))

    def own(self, end: End, size: str) -> View:
        spec = replace(unshared(self.specs[size]), client_storage=False)
        return self.cleanup.enter_context(owning(end.side(self.route).create(spec)))

    def touch(self, end: End, view: View) -> None:
        view = view.plane(0) if view.format.planes else view
        if end is self.case.reader:
            view.read(end.method.name, _TEXEL)
            return
        codes = np.ones((1, 1, 1, len(view.format.channels)), codecs.code_dtype(view.format))
        data = codecs.to_values(view.format, codes) if end.method.typed else codes
        view.write(end.method.name, _TEXEL, data)

    def finish(self) -> None:
        for end in (self.case.writer, self.case.reader):
            end.side(self.route).finish()

    def pass_on(self, objects: Sequence[BaseShared]) -> None:
        writer, reader = self.case.writer, self.case.reader
        if writer.at_home:
            self.touch(writer, objects[0].home)
        with self.route.acquired(objects, self.case.sync) as views:
            self.touch(reader if writer.at_home else writer, views[0])
        if reader.at_home:
            self.touch(reader, objects[0].home)
        self.finish()

    def alone(self, size: str) -> Work:
        """The control of `pass_on`."""
        views = [(end, self.own(end, size)) for end in (self.case.writer, self.case.reader)]

        def work() -> None:
            for end, view in views:
                self.touch(end, view)
            self.finish()

        return work


def _by_size(bench: _Bench, work: Callable[[str], Work], alone: Callable[[str], Work]) -> Cost:
    """The cost at both sizes, and how it grows from one to the other."""
    works = {"a copy": device_copy(bench.route, bench.sizes["large"], bench.cleanup)}
    for size in bench.sizes:
        works |= {size: work(size), f"{size} alone": alone(size)}
    timing = in_turn(works, {size: f"{size} alone" for size in bench.sizes})
    cost = timing.cost()
    unshared_growth = min(timing.rounds["large alone"]) - min(timing.rounds["small alone"])
    cost.word, cost.copies = timing.growth("small", "large", unshared_growth)
    return cost


def _hand_over(bench: _Bench) -> Cost:
    def measure(it: _Bench) -> Cost:
        return _by_size(it, lambda size: partial(it.pass_on, [it.shared(size)]), it.alone)

    cost = measure(bench)
    if not (cost.word or recording.listener):  # A copy is too quick to stand out.
        larger = measure(_Bench(bench.route, bench.case, bench.cleanup, _TO_SETTLE_A_DOUBT))
        cost.word, cost.copies = larger.word, larger.copies
        cost.noise = cost.noise or ("" if cost.word else "a copy would not stand out")
    return cost


def _many(bench: _Bench) -> Cost:
    objects = [bench.shared("small") for _ in range(MANY)]
    works: dict[str, Work] = {"small alone": bench.alone("small")}
    works["small"] = partial(bench.pass_on, objects[:1])
    works["many"] = partial(bench.pass_on, objects)
    return in_turn(works, dict.fromkeys(("small", "many"), "small alone")).cost()


def _sharing(bench: _Bench) -> Cost:
    """Making, sharing, using and releasing an object. That may grow with its pages, uncopied."""

    def anew(size: str, shared: bool) -> None:
        with ExitStack() as cleanup:
            once = _Bench(bench.route, bench.case, cleanup)
            once.pass_on([once.shared(size)]) if shared else once.alone(size)()

    work, alone = (lambda size, it=it: partial(anew, size, it) for it in (True, False))
    return replace(_by_size(bench, work, alone), word="")


def _waiting(bench: _Bench) -> Cost:
    """The writer has other work in flight. Fences tell what can end before that does.

    This thread may miss the work by chance, and never sees work that has ended. So the best counts.
    """
    route, (writer, reader) = bench.route, (bench.case.writer, bench.case.reader)
    shared, giver = bench.shared("small"), writer.side(route)
    others = [bench.own(end, "small") for end in (writer, reader)]
    lend = route.lent if isinstance(route, SequencedRoute) else route.acquired
    seen: list[str] = []

    def start(view: View, spells: int) -> bool | None:
        bench.touch(writer, view)
        for _ in range(spells):
            giver.keep_busy()
        bench.touch(writer, others[0])
        return giver.is_busy()

    def observe() -> str:
        if not giver.is_busy():
            return WAITING[2]
        bench.touch(reader, others[1])
        return WAITING[0] if giver.is_busy() else WAITING[1]

    for end, other in zip((writer, reader), others, strict=True):  # What is built is built now.
        bench.touch(end, other)
    bench.pass_on([shared])
    for spells in _SPELLS:
        with ExitStack() as lent:
            views = None if writer.at_home else lent.enter_context(lend([shared], bench.case.sync))
            was_busy = start(views[0] if views else shared.home, spells)
            with clocked("a hand-over behind other work", []):
                lent.close() if views else lent.enter_context(lend([shared], bench.case.sync))
            seen += [observe()] if was_busy else []
            with clocked("the rest of that work", []):
                giver.finish()
        bench.finish()
        if WAITING[0] in seen:
            break
    if not seen:
        raise Unsupported(NEVER_BUSY)
    return Cost(min(seen, key=WAITING.index))


def _measuring(measure: Callable[[_Bench], Cost]) -> Scenario:
    def run(route: BaseRoute, case: Case, seed: int) -> Cost:
        try:
            with ExitStack() as cleanup:
                return measure(_Bench(route, case, cleanup))
        except (Mismatch, Refused) as error:
            if is_sticky(error):
                raise
            raise Unsupported(f"there is nothing to measure, since {error}") from None

    return Scenario(run, repeatable=False, timed=True)


HAND_OVER, OF_MANY, SHARING, WAITS = map(_measuring, (_hand_over, _many, _sharing, _waiting))
