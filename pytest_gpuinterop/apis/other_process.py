"""An importer of external memory in a second process, and the calls that reach it."""

import atexit
import copyreg
import gc
import math
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from itertools import count
from operator import attrgetter, methodcaller
from typing import Any, NamedTuple

from pytest_gpuinterop.apis import handles
from pytest_gpuinterop.apis.external import DeviceIdentity, ExternalMemory, Importer
from pytest_gpuinterop.apis.resource import Box, Spec
from pytest_gpuinterop.apis.side import ForwardingSide, ForwardingView, Side, View
from pytest_gpuinterop.base import last_call
from pytest_gpuinterop.base.child import Child, ChildDied, ChildRaised
from pytest_gpuinterop.base.child_main import Passed
from pytest_gpuinterop.base.errors import Crashed, DriverError
from pytest_gpuinterop.formats import ALL_FORMATS, Format, format_named

__all__ = ["Held", "Passed", "RemoteProcess"]

_EXIT_SECONDS = 8  # Less than a route's process has for its own exit.

# In the other process:
_held: dict[int, object] = {}
_numbers = count()


class Held(NamedTuple):
    """An object that the other process holds. As an argument it arrives as that object."""

    number: int

    def __reduce__(self) -> tuple[Any, ...]:
        return _held_object, (self.number,)


def _held_object(number: int) -> object:
    return _held[number]


def _by_name(fmt: Format) -> Any:
    """A row of the table arrives as that row, which is quicker to send and to look up."""
    return (format_named, (fmt.name,)) if ALL_FORMATS.get(fmt.name) is fmt else fmt.__reduce_ex__(4)


copyreg.pickle(Format, _by_name)


def _run(
    function: Callable[..., Any], arguments: tuple[object, ...], keep: bool, dropped: list[int]
) -> object:
    for number in dropped:
        del _held[number]
    result = function(*arguments)
    if keep:
        _held[number := next(_numbers)] = result
    return number if keep else result


class RemoteProcess:
    """A second process that runs calls for this one, and ends with it."""

    def __init__(self) -> None:
        # Whoever limits the time of this process ends both.
        self._child = Child({}, capture=False, timed=False)
        self._dropped: list[int] = []
        self._death = "", ""
        atexit.register(self._finish)
        self.pid: int = self.call(os.getpid)  # On Windows, a launcher may stand between.

    @property
    def is_alive(self) -> bool:
        return self._child.is_alive

    def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        """Give what a top-level function returns there, or raise what it raises."""
        return self._ask(function, arguments, keep=False)

    def hold(self, function: Callable[..., Any], *arguments: object) -> Held:
        """The same, but its result stays there until it is dropped."""
        return Held(self._ask(function, arguments, keep=True))

    def drop(self, held: Held) -> None:
        """It goes with the next call."""
        self._dropped.append(held.number)

    def _ask(self, function: Callable[..., Any], arguments: tuple[object, ...], keep: bool) -> Any:
        last_call.note("one in the other process")
        if self._child.is_closed:
            raise Crashed(*self._death)
        try:
            self._child.send(_run, [(function, arguments, keep, self._dropped)])
        except OSError as error:
            raise DriverError("the export", error.errno or 0, "a handle that is not open") from None
        self._dropped = []
        try:
            return self._child.receive(math.inf)
        except ChildDied as death:
            self._death = death.last_call or "unknown", death.ending
            raise Crashed(*self._death) from None
        except ChildRaised as raised:
            raise (raised.error or raised) from None

    def _finish(self) -> None:
        """If its exit goes wrong, so does this process's, as with both drivers in one."""
        try:
            if not self._child.is_closed:
                self._child.finish(_EXIT_SECONDS)
        except ChildDied as death:
            sys.stdout.flush()
            print(f"the other process {death}", file=sys.stderr, flush=True)
            os._exit(1)


_processes: list[RemoteProcess] = []


def _process() -> RemoteProcess:
    """One serves every side, since starting it takes longer than a hundred cases."""
    _processes[:] = [each for each in _processes if each.is_alive] or [RemoteProcess()]
    return _processes[0]


def _invoke(target: Any, method: str, *arguments: object) -> Any:
    return attrgetter(method)(target)(*arguments)


def _open(package: str, identity: DeviceIdentity) -> Importer[Any, Any]:
    sharer_class = import_module(f"{package}.external").SHARER
    with ExitStack() as undo:
        side = undo.enter_context(closing(sharer_class.open_beside(identity, True)))
        importer: Importer[Any, Any] = sharer_class(side)
        undo.pop_all()
    return importer


def _defined(importer: Importer[Any, Any]) -> set[str]:
    """The optional methods that it has. No other is worth a call between the processes."""
    optional = [(importer, Importer, "adapt"), (importer, Importer, "check_layout")]
    return {
        name
        for thing, base, name in (*optional, (importer.side, Side, "memory_in_use"))
        if getattr(type(thing), name) is not getattr(base, name)
    }


class _Kept(NamedTuple):
    """A view in the other process, with the steps that release it."""

    view: View
    cleanup: ExitStack

    def described(self) -> tuple[Format | None, str]:
        """Its format, unless that is its spec's, and its flaw."""
        view = self.view
        return None if view.format == view.spec.format else view.format, view.flaw

    def use(self, plane: int | None, method: str, *arguments: object) -> Any:
        return _invoke(self.view if plane is None else self.view.plane(plane), method, *arguments)

    def close(self) -> None:
        with self.cleanup:
            self.view.close()


def _create(importer: Importer[Any, Any], spec: Spec) -> _Kept:
    return _Kept(importer.side.create(spec), ExitStack())


def _adopt(importer: Importer[Any, Any], spec: Spec, memory: ExternalMemory, handle: int) -> _Kept:
    copying = memory._replace(new_handle=partial(handles.duplicate, handle))
    copying = copying._replace(beside=memory.beside and memory.beside.view)
    with ExitStack() as cleanup:
        try:
            return _Kept(importer.adopt(spec, copying, cleanup), cleanup.pop_all())
        finally:
            handles.close(handle)


def _adapted(importer: Importer[Any, Any], spec: Spec) -> dict[str, Any]:
    """Only the fields that change, since a target must stay the row of the caller's table."""
    return {name: it for name, it in vars(importer.adapt(spec)).items() if it != vars(spec)[name]}


def _hand_over(importer: Importer[Any, Any], verb: str, kept: list[_Kept], *rest: object) -> None:
    _invoke(importer, verb, [each.view for each in kept], *rest)


@contextmanager
def _passing(handle: int) -> Iterator[Passed]:
    """For a call that gives the other process a copy. The handle itself is closed afterwards."""
    try:
        yield Passed(handle)
    finally:
        with suppress(OSError):  # The call has reported a handle that is not open.
            handles.close(handle)


class _ViewElsewhere(ForwardingView):
    """A view, or one plane of it, that the other process holds."""

    def __init__(
        self, process: RemoteProcess, held: Held, spec: Spec, plane: int | None = None
    ) -> None:
        self.held, self.spec, self.format = held, spec, spec.format
        self._process, self._plane, self._is_open = process, plane, True
        if plane is None:
            stored, self.flaw = process.call(_Kept.described, held)
            self.format = stored or spec.format

    @property
    def native(self) -> View:
        """A handle means nothing outside its process, so this is all that there is to give."""
        return self

    def plane(self, index: int) -> View:
        return _ViewElsewhere(self._process, self.held, self.spec.plane(index), index)

    def _forward(self, method: str, *arguments: object) -> Any:
        return self._process.call(_Kept.use, self.held, self._plane, method, *arguments)

    def start_read(self, method: str, box: Box) -> Callable[[], Any]:
        started = self._process.hold(_Kept.use, self.held, self._plane, "start_read", method, box)

        def collect() -> Any:
            data = self._process.call(_invoke, started, "__call__")
            self._process.drop(started)
            return data

        return collect

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self._process.call(_Kept.close, self.held)
            self._process.drop(self.held)


class _SideElsewhere(ForwardingSide):
    """The side of an importer that the other process holds."""

    def __init__(self, remote: RemoteProcess, importer: Held) -> None:
        self._remote, self._importer, self.process = remote, importer, str(remote.pid)
        self.driver = remote.call(attrgetter("side.driver"), importer)
        self.defined: set[str] = remote.call(_defined, importer)

    def _forward(self, method: str, *arguments: object) -> Any:
        return self._remote.call(_invoke, self._importer, f"side.{method}", *arguments)

    def create(self, spec: Spec) -> View:
        return _ViewElsewhere(self._remote, self._remote.hold(_create, self._importer, spec), spec)

    def memory_in_use(self) -> dict[str, int]:
        found = self._forward("memory_in_use") if "memory_in_use" in self.defined else {}
        return {f"{name} in the other process": size for name, size in found.items()}

    def close(self) -> None:
        super().close()
        self._remote.drop(self._importer)
        self._remote.call(gc.collect)  # Or what is left of it would look like a leak.


class ImporterElsewhere(Importer[_ViewElsewhere, Held]):
    """The importer of the API in `package`, on the device of `identity`. Raises `Unavailable`."""

    side: _SideElsewhere

    def __init__(self, package: str, identity: DeviceIdentity) -> None:
        remote = self._remote = _process()
        self._held = remote.hold(_open, package, identity)
        self.side = _SideElsewhere(remote, self._held)
        self.semaphores, self.emulated = remote.call(
            attrgetter("semaphores", "emulated"), self._held
        )

    def adapt(self, spec: Spec) -> Spec:
        if "adapt" not in self.side.defined:
            return spec
        changes = self._remote.call(_adapted, self._held, spec)
        return replace(spec, **changes)

    def check_layout(self, spec: Spec, export: Callable[[Spec, ExitStack], ExternalMemory]) -> None:
        if "check_layout" in self.side.defined:
            raise NotImplementedError("the other process cannot ask this one for an export")

    def adopt(self, spec: Spec, memory: ExternalMemory, cleanup: ExitStack) -> _ViewElsewhere:
        described = memory._replace(new_handle=None, pitches=None)  # type: ignore[arg-type]
        described = described._replace(beside=memory.beside and memory.beside.held)
        with _passing(memory.new_handle()) as passed:
            held = self._remote.hold(_adopt, self._held, spec, described, passed)
        return cleanup.enter_context(closing(_ViewElsewhere(self._remote, held, spec)))

    def adopt_semaphore(self, kind: str, handle: int, cleanup: ExitStack) -> Held:
        with _passing(handle) as passed:
            theirs = self._remote.hold(ExitStack)
            cleanup.callback(self._remote.drop, theirs)
            cleanup.callback(self._remote.call, methodcaller("close"), theirs)
            held = self._remote.hold(_invoke, self._held, "adopt_semaphore", kind, passed, theirs)
        cleanup.callback(self._remote.drop, held)
        return held

    def release(self, views: Sequence[_ViewElsewhere], signal: Held | None, value: int = 0) -> None:
        self._remote.call(
            _hand_over, self._held, "release", [it.held for it in views], signal, value
        )

    def acquire(self, views: Sequence[_ViewElsewhere], wait: Held | None, value: int = 0) -> None:
        self._remote.call(_hand_over, self._held, "acquire", [it.held for it in views], wait, value)
