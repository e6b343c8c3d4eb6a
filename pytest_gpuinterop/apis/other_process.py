"""An importer of external memory in a second process, behind the contracts of one in this."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from importlib import import_module
from operator import attrgetter, methodcaller
from typing import Any

from pytest_gpuinterop.apis import handles
from pytest_gpuinterop.apis.external import DeviceIdentity, ExternalMemory, Importer
from pytest_gpuinterop.apis.remote_calls import Held, Passed, RemoteProcess
from pytest_gpuinterop.apis.resource import Box, Spec
from pytest_gpuinterop.apis.side import Side, View
from pytest_gpuinterop.base.errors import DriverError
from pytest_gpuinterop.formats.codecs import Array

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


def _adopt(
    importer: Importer[Any, Any],
    spec: Spec,
    memory: ExternalMemory,
    handle: int,
    cleanup: ExitStack,
) -> Any:
    try:
        return importer.adopt(
            spec, memory._replace(new_handle=partial(handles.duplicate, handle)), cleanup
        )
    finally:
        handles.close(handle)


@contextmanager
def _passing(handle: int) -> Iterator[Passed]:
    """For a call that gives the other process a copy. The handle itself is closed afterwards."""
    if handle < 0:  # It cannot be sent, and the other process would wait for it for ever.
        raise DriverError("the export", handle, "no file descriptor")
    try:
        yield Passed(handle)
    finally:
        handles.close(handle)


def _use(view: View, plane: int | None, method: str, *arguments: object) -> Any:
    return _invoke(view if plane is None else view.plane(plane), method, *arguments)


class _ViewElsewhere(View):
    """A view, or one plane of it, that the other process holds."""

    def __init__(
        self, process: RemoteProcess, held: Held, spec: Spec, plane: int | None = None
    ) -> None:
        self.held, self.spec, self.format = held, spec, spec.format
        self._process, self._plane, self._is_open = process, plane, True

    @property
    def native(self) -> View:
        """A handle means nothing outside its process, so this is all that there is to give."""
        return self

    def plane(self, index: int) -> View:
        return _ViewElsewhere(self._process, self.held, self.spec.plane(index), index)

    def write(self, method: str, box: Box, data: Array) -> None:
        self._process.call(_use, self.held, self._plane, "write", method, box, data)

    def read(self, method: str, box: Box) -> Array:
        data: Array = self._process.call(_use, self.held, self._plane, "read", method, box)
        return data

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self._process.call(_invoke, self.held, "close")
            self._process.drop(self.held)


class _SideElsewhere(Side):
    """The side of an importer that the other process holds."""

    def __init__(self, remote: RemoteProcess, importer: Held) -> None:
        self._remote, self._importer, self.process = remote, importer, str(remote.pid)
        self._call = partial(remote.call, _invoke, importer)
        self.driver = remote.call(attrgetter("side.driver"), importer)

    def create(self, spec: Spec) -> View:
        held = self._remote.hold(_invoke, self._importer, "side.create", spec)
        return _ViewElsewhere(self._remote, held, spec)

    def finish(self) -> None:
        self._call("side.finish")

    def keep_busy(self) -> None:
        self._call("side.keep_busy")

    def is_busy(self) -> bool:
        return bool(self._call("side.is_busy"))

    def close(self) -> None:
        self._call("side.close")
        self._remote.drop(self._importer)
        self._remote.call(gc.collect)  # Or what is left of it would look like a leak.


class ImporterElsewhere(Importer[_ViewElsewhere, Held]):
    """The importer of the API in `package`, on the device of `identity`. Raises `Unavailable`."""

    def __init__(self, package: str, identity: DeviceIdentity) -> None:
        remote = self._remote = _process()
        self._held = remote.hold(_open, package, identity)
        self.side = _SideElsewhere(remote, self._held)
        self.semaphores, self.emulated = remote.call(
            attrgetter("semaphores", "emulated"), self._held
        )

    def _their_cleanup(self, cleanup: ExitStack) -> Held:
        theirs = self._remote.hold(ExitStack)
        cleanup.callback(self._remote.drop, theirs)
        cleanup.callback(self._remote.call, methodcaller("close"), theirs)
        return theirs

    def adopt(self, spec: Spec, memory: ExternalMemory, cleanup: ExitStack) -> _ViewElsewhere:
        theirs = self._their_cleanup(cleanup)
        described = memory._replace(new_handle=None, pitches=None)  # type: ignore[arg-type]
        with _passing(memory.new_handle()) as passed:
            held = self._remote.hold(_adopt, self._held, spec, described, passed, theirs)
        return cleanup.enter_context(closing(_ViewElsewhere(self._remote, held, spec)))

    def adopt_semaphore(self, kind: str, handle: int, cleanup: ExitStack) -> Held:
        with _passing(handle) as passed:
            given = (kind, passed, self._their_cleanup(cleanup))
            held = self._remote.hold(_invoke, self._held, "adopt_semaphore", *given)
        cleanup.callback(self._remote.drop, held)
        return held

    def release(self, views: Sequence[_ViewElsewhere], signal: Held | None, value: int = 0) -> None:
        self._remote.call(_invoke, self._held, "release", [it.held for it in views], signal, value)

    def acquire(self, views: Sequence[_ViewElsewhere], wait: Held | None, value: int = 0) -> None:
        self._remote.call(_invoke, self._held, "acquire", [it.held for it in views], wait, value)
