"""Any route on which the peer is given an ordinary object of the home, and so can take anyone's."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager

from pytest_gpuinterop.apis.registering import Registrar
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import Side, View
from pytest_gpuinterop.routes.base import BasePair, SequencedRoute


class RegisteringRoute(SequencedRoute):
    """A route that needs only its declarations, and `open_registrar`."""

    def __init__(self, home_side: Side, apart: bool = False) -> None:
        super().__init__(home_side)
        self.registrar = self.open_registrar(apart)
        self.emulated = self.emulated or self.registrar.emulated

    @abstractmethod
    def open_registrar(self, apart: bool) -> Registrar:
        """`apart` asks for a context that no other side has."""

    def another(self) -> "RegisteringRoute":
        return type(self)(self.home_side, apart=True)

    def side(self, peer: str = "") -> Side:
        return self.registrar.side

    def share(self, spec: Spec, before: Callable[[View], None] | None = None) -> BasePair:
        self.registrar.prepare(spec)
        with ExitStack() as cleanup:
            source = self.make(spec)
            cleanup.callback(source.close)
            if before:
                before(source)
            return self._register(source, cleanup)

    def adopt(self, source: View) -> BasePair:
        self.registrar.prepare(source.spec)
        with ExitStack() as cleanup:
            return self._register(source, cleanup)

    def _register(self, source: View, cleanup: ExitStack) -> BasePair:
        with self.judging_refusals(source.spec):
            view = self.registrar.register(source, cleanup)
        return BasePair(self, source, view, cleanup.pop_all())

    def acquired(
        self, resources: Sequence[BasePair], sync: str = ""
    ) -> AbstractContextManager[Sequence[View]]:
        views = [pair.peer for pair in resources]
        block = self.registrar.acquired(views, sync or self.usual_sync)
        return self._judging_entry(block, views) if self.registrar.declines_late else block

    @contextmanager
    def _judging_entry(
        self, block: AbstractContextManager[object], views: Sequence[View]
    ) -> Iterator[Sequence[View]]:
        with ExitStack() as give_back:
            with self.judging_refusals(*(view.spec for view in views)):
                give_back.enter_context(block)
            yield views
