"""What goes on beside a sequence's other steps: reads in flight, and calls on several threads."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier

from pytest_gpuinterop.apis.api import Api, Method
from pytest_gpuinterop.apis.resource import Box
from pytest_gpuinterop.apis.side import ForwardingView, View
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.errors import Refused
from pytest_gpuinterop.formats.codecs import Array
from pytest_gpuinterop.suite.contents import Contents, WrongData


class StartedRead(ForwardingView):
    """A read that has been queued, and must give what the object held then."""

    native = None

    def __init__(self, view: View, method: Method, contents: Contents, api: Api) -> None:
        self.spec, self.format, self._view = view.spec, view.format, view
        self._method, self._contents, self._api = method, contents.as_it_is(), api
        self._collect = view.start_read(method.name, contents.whole)

    def _forward(self, method: str, *arguments: object) -> object:
        return getattr(self._view, method)(*arguments)

    def read(self, method: str, box: Box) -> Array:
        return self._collect()

    def judge(self) -> None:
        try:
            self._contents.check(self, self._method)
        except WrongData as wrong:
            raise wrong.reworded(
                f"a read that {self._api.title} began earlier ends: {{}}"
            ) from None

    def drop(self) -> None:
        with suppress(Refused):
            self._collect()


def at_once(calls: Sequence[Callable[[], None]], in_turn: bool = False) -> None:
    """Make the first on this thread, and each other on one of its own."""
    if in_turn or recording.listener:  # A script has one order.
        for call in calls:
            call()
        return
    start = Barrier(len(calls))

    def together(call: Callable[[], None]) -> None:
        start.wait()
        call()

    with ThreadPoolExecutor(len(calls) - 1) as threads:
        others = [threads.submit(together, call) for call in calls[1:]]
        together(calls[0])
    for other in others:
        other.result()
