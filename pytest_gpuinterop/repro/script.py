"""A run's calls as C statements. Each reaches a file before it is made, and so outlives a crash."""

import json
import threading
import zlib
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from pytest_gpuinterop.formats.codecs import Array

_Result = TypeVar("_Result")

_LONGEST_PERIOD = 1024  # Bytes.


@dataclass
class Statement:
    """A line of C."""

    text: str
    defines: list[str] = field(default_factory=list)
    optional: bool = False  # It matters only if what it defines is used.
    opening: bool = False  # It came before the case.
    other_thread: bool = False
    # Its call failed or its answer was wrong. Unless the case ended there, the suite allowed that.
    excusable: bool = False
    declinable: bool = False  # A sound driver may refuse it.
    control: bool = False  # It shares the plainest object, to judge a refusal before it.


@dataclass
class Transcript:
    """All that a `Script` has written."""

    statements: list[Statement] = field(default_factory=list)
    variables: dict[str, tuple[str, str]] = field(default_factory=dict)  # Before and after a name.
    data: dict[str, tuple[bool, str]] = field(default_factory=dict)  # Whether deflated, and hex.
    preambles: dict[str, str] = field(default_factory=dict)  # By their dialect.

    @classmethod
    def read(cls, path: Path) -> "Transcript":
        transcript = cls()
        for kind, key, value in map(json.loads, path.read_bytes().splitlines()):
            if kind == "statement":
                transcript.statements[key : key + 1] = [Statement(**value)]
            else:
                getattr(transcript, kind)[key] = value
        return transcript


class Answer(NamedTuple):
    """A number that a query gave."""

    expression: str
    value: int


def string(text: str) -> str:
    """A C string, with a line of C for each of its lines."""
    return "\n".join(json.dumps(line) for line in text.splitlines(keepends=True)) or '""'


def _shortest_form(data: bytes) -> tuple[bool, bytes]:
    """What repeats to give the data, or else True and the data deflated."""
    for period in range(1, min(len(data), _LONGEST_PERIOD) + 1):
        if data.startswith(data[period : period + 64]) and data.startswith(data[period:]):
            return False, data[:period]
    return True, zlib.compress(data, 9)


class Script:
    """The statements so far, and the variable that stands for each of the driver's handles."""

    def __init__(self, path: Path) -> None:
        self.opening, self.paused = True, False
        self.declinable = self.controlling = 0  # How many such blocks the run is in.
        self.statements: list[Statement] = []
        self.answers: list[Answer] = []
        self.outputs: list[tuple[str, int]] = []  # Arrays that the driver filled, with their sizes.
        self.last_wrong: int | None = None  # The latest check that the run did not pass.
        self.made: list[str] = []  # Every variable, in order.
        self.reusable: list[str] = []  # Names for the next variables, in place of new ones.
        self._file = path.open("w", encoding="utf-8", buffering=1)
        self._counts: Counter[str] = Counter()
        self._bound: dict[Hashable, str] = {}
        self._ranges: list[tuple[int, int, str]] = []
        self._data: dict[bytes, str] = {}

    def add(self, text: str, *defines: str, optional: bool = False) -> int:
        """It gives the statement's number."""
        optional |= self.opening and bool(defines)
        elsewhere = threading.current_thread() is not threading.main_thread()
        statement = Statement(text, [*defines], optional, self.opening, elsewhere)
        statement.control = self.controlling > 0
        statement.declinable = self.declinable > 0 or statement.control
        self.statements.append(statement)
        return self._save(len(self.statements) - 1)

    def add_preamble(self, dialect: str, text: str) -> None:
        if text:
            self._write("preambles", dialect, text)

    def make(self, text: str, call: Callable[[], _Result], *defines: str) -> _Result:
        self.add(text, *defines)
        return call()

    def check(self, text: str, holds: bool, excusable: bool = False) -> None:
        number = self.add(text)
        if not holds:
            self.last_wrong = number
        if excusable and not holds:
            self.mark_excusable(number)

    def mark_excusable(self, number: int) -> None:
        self.statements[number].excusable = True
        self._save(number)

    def require_all(self) -> None:
        """Let no refusal so far be excused, except in a control."""
        for number, statement in enumerate(self.statements):
            statement.declinable = statement.control
            self._save(number)

    @contextmanager
    def pause(self) -> Iterator[None]:
        before, self.paused = self.paused, True
        try:
            yield
        finally:
            self.paused = before

    def variable(self, stem: str, kind: str, after: str = "") -> str:
        if self.reusable and self.reusable[0].rstrip("0123456789") == stem:
            name = self.reusable.pop(0)
        else:
            name = self._declare(stem, kind, after)
        self.made.append(name)
        return name

    def bind(self, key: Hashable, expression: str) -> None:
        self._bound[key] = expression

    def unbind(self, key: Hashable) -> None:
        self._bound.pop(key, None)

    def bound(self, key: Hashable) -> str | None:
        return self._bound.get(key)

    def bind_memory(self, address: int, size: int, name: str) -> None:
        self._ranges.insert(0, (address, size, name))

    def address(self, address: int) -> str | None:
        """Of a byte in memory that a driver has mapped or allocated."""
        for start, size, name in self._ranges:
            if start <= address < start + size:
                return f"{name} + {address - start}" if address > start else name
        return None

    def data(self, array: Array) -> str:
        """An array that holds these bytes."""
        content = np.ascontiguousarray(array).tobytes()
        if content not in self._data:
            name = self._data[content] = self._declare("data", "bytes", f"[{len(content)}]")
            deflated, short = _shortest_form(content)
            self._write("data", name, [deflated, short.hex()])
        return self._data[content]

    def room(self, size: int) -> str:
        """An array for the driver to fill."""
        name = self.variable("got", "bytes", f"[{size}]")
        self.outputs.append((name, size))
        return name

    def host(self, array: Array, write: bool) -> str:
        """An array for a call that writes the object from host memory, or reads it into that."""
        return self.data(array) if write else self.room(array.nbytes)

    def _declare(self, stem: str, kind: str, after: str) -> str:
        self._counts[stem] += 1
        name = f"{stem}{self._counts[stem]}"
        self._write("variables", name, [kind, after])
        return name

    def _save(self, number: int) -> int:
        self._write("statement", number, vars(self.statements[number]))
        return number

    def _write(self, *entry: Any) -> None:
        self._file.write(json.dumps(entry) + "\n")


class Dialect:
    """How one API's calls are said in C."""

    preamble = ""  # The C that its statements need before them: includes, macros and helpers.

    def __init__(self, script: Script) -> None:
        self.script = script

    def call(
        self, name: str, make: Callable[[], Any], function: Any, given: Any, named: Any
    ) -> Any:
        """Add a call's statement, `make` the call, bind what it gave, and return that."""
        raise NotImplementedError

    def catch_up(self) -> None:
        """Add what the binding has done by itself since the last call."""

    def need(self, text: str) -> None:
        """Add, once, a statement that ends the program where a driver lacks something."""
        if not self.script.bound(text):
            self.script.bind(text, text)
            self.script.add(text)

    def handle(self, value: Any) -> str:
        if not value:
            return "NULL"
        if name := self.script.bound(value):
            return name
        raise LookupError(f"no recorded call gave the handle {value!r}")

    def descriptor(self, number: int) -> str:
        return "-1" if number == -1 else self.handle(("descriptor", number))
