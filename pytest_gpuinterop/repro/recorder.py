"""What runs in the child: one case, with a listener that turns all it does into a script."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import cache, partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from pytest_gpuinterop.apis.api import DECLARED, Method
from pytest_gpuinterop.apis.resource import Box
from pytest_gpuinterop.apis.side import Opening, View
from pytest_gpuinterop.apis.windows import IS_WINDOWS
from pytest_gpuinterop.base import trace
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import DriverError, Mismatch
from pytest_gpuinterop.formats import Format, Kind, codecs
from pytest_gpuinterop.formats.codecs import Array
from pytest_gpuinterop.oracle import patterns
from pytest_gpuinterop.oracle.rule import Rule
from pytest_gpuinterop.repro.script import Dialect, Script, string
from pytest_gpuinterop.routes.base import BaseRoute
from pytest_gpuinterop.runner import route_calls
from pytest_gpuinterop.suite.scenarios import leaks
from pytest_gpuinterop.suite.scenarios.gauges import Gauge
from pytest_gpuinterop.suite.sequences.operations import Step
from pytest_gpuinterop.suite.sequences.plan import sentences
from pytest_gpuinterop.suite.verdict import run_once

AsRead = Callable[[Array], list[Array]]

PERIOD = 29  # Texels. It is a prime that divides no size of any case.
# As `Api.dialects`, for the system's own calls.
_OF_THE_SYSTEM = {
    r"linux\.": "pytest_gpuinterop.repro.dialects.system:LinuxDialect",
    r"windows\.": "pytest_gpuinterop.repro.dialects.system:WindowsDialect",
    "poll|DMA_BUF_": "",
}
_GAUGES = {
    Cause.MEMORY_LEAK: "resident_bytes" if IS_WINDOWS else "heap_bytes resident_bytes shared_bytes",
    Cause.DESCRIPTOR_LEAK: "open_handles" if IS_WINDOWS else "open_files",
    Cause.THREAD_LEAK: "threads",
}


class Field(NamedTuple):
    """Some bits of a texel. `kind` is numpy's letter for unsigned, signed or float."""

    bit: int
    width: int
    kind: str


class PlaneBounds(NamedTuple):
    """The least and the most that one array may hold."""

    low: Array
    high: Array
    texel_bytes: int
    fields: list[Field]


def _limits(rule: Rule, expected: Array) -> list[Array]:
    """The lowest and the highest data that the rule accepts, in the form that a read has."""
    fmt = rule.format
    if not fmt.is_normalised:
        return [codecs.to_values(fmt, expected) if rule.typed else expected] * 2
    limits = []
    for sign in (-1, 1):
        codes = expected.astype(np.float64)
        codes[..., : rule.channels] += sign * rule.slack(expected[..., : rule.channels])
        if rule.typed:  # One step more, for the rounding of the limit itself.
            limits.append(np.nextafter(codecs.to_values(fmt, codes), np.float32(sign * np.inf)))
        else:
            highest = codecs.highest_codes(fmt)
            lowest = -highest - 1 if fmt.kind is Kind.SNORM else 0
            inward = np.floor(codes) if sign > 0 else np.ceil(codes)
            limits.append(inward.clip(lowest, highest).astype(expected.dtype))
    return limits


def _all_ones(fmt: Format, typed: bool, texel: Array, channel: int) -> Array:
    """The texel with every bit of one channel set."""
    ones = texel.copy()
    if not typed and (texel.dtype.kind == "u" or fmt.channels[channel] == "s"):
        ones[..., channel] = 2 ** fmt.bits[channel] - 1
    else:
        unsigned = not typed and fmt.kind is Kind.UFLOAT
        ones.view(f"i{texel.itemsize}")[..., channel] = 0x7FFF if unsigned else -1
    return ones


def _fields(rule: Rule, like: Array, as_read: AsRead) -> Iterator[tuple[int, Field]]:
    """Where each compared channel lies, found by setting its bits. Each comes with its plane."""
    fmt, zeros = rule.format, np.zeros((1, 1, 1, like.shape[-1]), like.dtype)
    if fmt.kind is Kind.SHARED_EXPONENT and not rule.typed:
        yield 0, Field(0, 32, "u")
        return
    for channel in range(rule.channels):
        pairs = zip(
            as_read(zeros), as_read(_all_ones(fmt, rule.typed, zeros, channel)), strict=True
        )
        for plane, pair in enumerate(pairs):
            before, after = (int.from_bytes(each.tobytes(), "little") for each in pair)
            if end := (before ^ after).bit_length():
                width = 32 if rule.typed else fmt.bits[channel]
                kind = like.dtype.kind if width == 32 or like.dtype.kind != "f" else "u"
                yield plane, Field(end - width, width, kind)


def planes(rule: Rule, expected: Array, as_read: AsRead) -> list[PlaneBounds]:
    low, high = _limits(rule, expected)
    with np.errstate(invalid="ignore"):
        fields = list(_fields(rule, low, as_read))
    sizes = (plane.nbytes for plane in as_read(low[:1, :1, :1]))
    return [
        PlaneBounds(*each, [field for plane, field in fields if plane == number])
        for number, each in enumerate(zip(as_read(low), as_read(high), sizes, strict=True))
    ]


def _place(box: Box) -> str:
    origin = f" from ({box.x}, {box.y}, {box.z})" if box.x or box.y or box.z else ""
    return f"{box.width}x{box.height}x{box.depth} texels{origin} of level {box.level}"


@cache
def _dialect_name(call: str) -> str:
    """Empty for a call that is meant to be left out. To drop any other would spoil the program."""
    for dialects in (_OF_THE_SYSTEM, *(api.dialects for api in DECLARED)):
        for pattern, name in dialects.items():
            if re.match(pattern, call):
                return name
    raise LookupError(f"no API's `dialects` says how to write {call} in C, or to leave it out")


class CallRecorder:
    """The listener that writes a script. Most of its methods hear the notes of their name."""

    def __init__(self, script: Script, peers: Sequence[str], opening: Opening) -> None:
        self.script, self.peers, self._opening = script, peers, opening
        self.failures: list[tuple[DriverError, int]] = []  # Each with its statement.
        self._dialects: dict[str, Dialect] = {}
        self._last_call: tuple[str, int | None] = "", None
        self._tolerant = False
        self._read: tuple[Method, Box]

    def _dialect(self, name: str) -> Dialect:
        if name not in self._dialects:
            self._dialects[name] = dialect = resolve_name(name)(self.script)
            self.script.add_preamble(name, dialect.preamble)
        return self._dialects[name]

    def _catch_up(self) -> None:
        for dialect in self._dialects.values():
            dialect.catch_up()

    def call(self, name: str, function: Callable[..., Any], /, *given: Any, **named: Any) -> Any:
        make = partial(function, *given, **named)
        if self.script.paused or not (dialect := _dialect_name(name)):
            return make()
        self._catch_up()
        if name != "eglGetError":  # It asks why the last one failed.
            self._last_call = name.replace("::", "_"), len(self.script.statements)
        return self._dialect(dialect).call(name, make, function, given, named)

    def handler(self, name: str) -> Callable[..., Any] | None:
        if self.script.paused:
            return None
        prefix, _, method = name.rpartition(".")
        self._catch_up()
        hearer = self._dialect(_dialect_name(name)) if prefix else self
        handler: Callable[..., Any] = getattr(hearer, method)
        return handler

    def failed(self, error: DriverError) -> None:
        name, first = self._last_call
        for number, statement in list(enumerate(self.script.statements))[first:]:
            if name and name in statement.text and not self._tolerant:
                self.script.mark_excusable(number)
                self.failures.append((error, number))
        self._last_call = "", None

    def left_out(self, run: Callable[[], Any], *_: object) -> Any:
        with self.script.pause():
            return run()

    def on_a_twin(self, run: "partial[Any]", route: BaseRoute, *given: object) -> Any:
        """Left out, and run on other contexts: the route's own would keep what it makes."""
        with self.script.pause(), ExitStack() as opened:
            opened.callback(route.home_side.make_current)
            home = opened.enter_context(closing(route.open_home(self._opening)))
            return run.func(opened.enter_context(closing(type(route)(home))), *given)

    def declinable(self, begins: bool) -> None:
        self.script.declinable += 1 if begins else -1

    def control(self, run: Callable[[], bool], *_: object) -> bool:
        self.script.controlling += 1
        try:
            return run()
        finally:
            self.script.controlling -= 1

    def taking(self, route: Any, step: Step) -> None:
        self.script.add(f"/* ---- {next(sentences(route, [step]))} ---- */")

    def writing(self, method: Method, box: Box, round_number: int) -> None:
        self.script.add(f"/* Round {round_number}: write {_place(box)}, by {method.name}. */")

    def reading(self, method: Method, box: Box) -> None:
        self._read = method, box
        self.script.outputs.clear()
        self.script.add(f"/* Read {_place(box)}, by {method.name}. */")

    def judged(self, view: View, rule: Rule, expected: Array, rounds: int, right: bool) -> None:
        """The last arrays that the driver filled hold the planes, one after another."""
        script, (method, box) = self.script, self._read
        as_read = partial(view.as_read, method.name, method.typed)
        label, checks = string(f"level {box.level} in round {rounds}"), []
        for plane in [] if self._tolerant else planes(rule, expected, as_read)[::-1]:
            limits = script.data(plane.low), script.data(plane.high)
            fields = ", ".join(f"{{{it.bit},{it.width},'{it.kind}'}}" for it in plane.fields)
            end = plane.low.nbytes
            while end:
                name, size = script.outputs.pop()
                start = max(0, end - size)
                low, high = (f"{limit} + {start}" if start else limit for limit in limits)
                layout = f"{(end - start) // plane.texel_bytes}, {plane.texel_bytes}, {fields}"
                if fields:
                    checks.append(f"EXPECT_TEXELS({label}, {name}, {low}, {high}, {layout});")
                end = start
        for text in reversed(checks):
            script.check(text, right)

    def bounded(self, limits: Callable[[], tuple[Array, Array]], right: bool) -> None:
        """The last array that the driver filled has four floats a texel. Three have `limits`."""
        script = self.script
        low, high = (np.pad(it, ((0, 0), (0, 0), (0, 1))).astype(np.float32) for it in limits())
        arrays = f"{script.outputs.pop()[0]}, {script.data(low)}, {script.data(high)}"
        layout = f"{low.size // 4}, 16, {{0,32,'f'}}, {{32,32,'f'}}, {{64,32,'f'}}"
        script.check(f'EXPECT_TEXELS("the converted image", {arrays}, {layout});', right)

    def answers(self, *wanted: int) -> None:
        """The latest queries must have given these."""
        for answer, value in zip(self.script.answers[-len(wanted) :], wanted, strict=True):
            if not self._tolerant:
                text = f"expect_answer({answer.expression}, {int(value)});"
                self.script.check(text, answer.value == value, excusable=True)

    def tolerating(self, tolerant: bool) -> None:
        self._tolerant = tolerant
        self.script.add("tolerate_errors();" if tolerant else "tolerant = false;")

    def misused(self, doing: str, promised: Sequence[str], got: str) -> None:
        self._tolerant = False
        text = f"EXPECT_ERROR({string(doing)}, {', '.join(promised)});"
        self.script.check(text, got in promised)

    def moving_bytes(self, mapped: int, host: Array, write: bool) -> None:
        ends = self.script.address(mapped), self.script.host(host, write)
        to, source = ends if write else ends[::-1]
        self.script.add(f"CALL(memcpy({to}, {source}, {host.nbytes}));")

    def moving_rows(self, mapped: int, pitches: Any, host: Array, write: bool) -> None:
        script, (layers, rows) = self.script, host.shape[:2]
        row, layer = (it if isinstance(it, int) else script.bound(id(it)) for it in pitches)
        theirs = f"{script.address(mapped)}, {row}, {layer}"
        ours = f"{script.host(host, write)}, {host[0, 0].nbytes}, {rows}, {layers}"
        script.add(f"CALL(move_rows({theirs}, {ours}, {'true' if write else 'false'}));")

    def starting_clock(self) -> None:
        self.script.add("lap(NULL);")

    def stopping_clock(self, name: str) -> None:
        self.script.add(f"lap({string(name)});")

    def watch(
        self,
        run: Callable[[], None],
        route: BaseRoute,
        gauges: Sequence[Gauge],
        cycle: Callable[[], None],
        first: int = leaks.FIRST_WINDOW,
    ) -> None:
        """A cycle goes into a loop. It takes the variables of the one before, as the next will."""
        script = self.script

        def whole_cycle() -> None:
            cycle()
            route.side().finish()
            route.home_side.finish()
            self._catch_up()

        script.add("/* The first cycle makes what the others keep. */")
        whole_cycle()
        start = len(script.made)
        script.add("/* The loop repeats this one. */")
        whole_cycle()
        script.reusable = script.made[start:]
        rows = ", ".join(
            f"GAUGE({name}, {gauge.least_a_cycle}, {gauge.most_in_all})"
            for gauge in gauges
            if gauge.is_ours
            for name in _GAUGES[gauge.cause].split()
        )
        script.add(f"WHILE_GROWING({first}, {rows}) {{")
        whole_cycle()
        script.last_wrong = script.add("}")
        script.paused = True  # For good: the variables do not follow the cycles that come now.
        run()


_recorder: CallRecorder


def start(path: str, peers: Sequence[str], opening: Opening) -> None:
    """Call it before the route is opened."""
    global _recorder
    patterns.period = PERIOD
    _recorder = CallRecorder(Script(Path(path)), peers, opening)
    trace.send_to(_recorder)


def _culprit(error: BaseException) -> int:
    """The statement at which the case failed."""
    script = _recorder.script
    cause: BaseException | None = error
    while cause and not isinstance(error, Mismatch):
        for failure, number in _recorder.failures:
            if failure is cause:
                return number
        cause = cause.__context__
    if not isinstance(error, Mismatch):  # A helper was refused, and nothing tells which.
        script.require_all()
    if script.last_wrong is not None:
        return script.last_wrong
    if isinstance(error, Mismatch) and error.cause is Cause.BAD_BINDING:  # A null handle.
        return max(n for n, it in enumerate(script.statements) if "_CREATE(" in it.text)
    expression, value = script.answers[-1]
    return script.add(f"expect_other_answer({expression}, {value});")


def record(case_id: str, seed: int) -> tuple[str, str | None, str | None, int | None]:
    """The status, the cause, the diagnosis, and the number of the statement that failed."""
    script = _recorder.script
    script.opening, script.last_wrong = False, None
    route, case = route_calls.route_and_case(case_id)
    with np.errstate(invalid="ignore"):
        found, error = run_once(route, case, seed)
    failed = error and found.status != "unsupported"
    return found.status, found.cause, found.diagnosis, _culprit(error) if error and failed else None
