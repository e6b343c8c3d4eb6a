"""Taking a sequence's steps on the drivers, while numpy holds what each object must contain."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from typing import Any, cast

from pytest_gpuinterop.apis.api import Api, Method
from pytest_gpuinterop.apis.resource import Access
from pytest_gpuinterop.apis.side import RoamingSide, Side, View
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import Unsupported, is_sticky
from pytest_gpuinterop.oracle import patterns
from pytest_gpuinterop.routes.base import SequencedRoute
from pytest_gpuinterop.suite.case import HOST_WAITS
from pytest_gpuinterop.suite.contents import Contents, middle_of
from pytest_gpuinterop.suite.exchange import plainest
from pytest_gpuinterop.suite.other_readers import check_by
from pytest_gpuinterop.suite.sequences.operations import OBJECTS, Step, kinds_of
from pytest_gpuinterop.suite.sequences.overlap import StartedRead, at_once
from pytest_gpuinterop.suite.sequences.plan import methods_for

_WIDER_BY = 6
_OTHER_THREADS = 2


@dataclass
class _Link:
    """One handle of a guest, and what it must show."""

    route: SequencedRoute
    peer: Api
    shared: Any
    contents: Contents

    @property
    def side(self) -> Side:
        return self.route.side(self.peer.prefix)


@dataclass
class _Object:
    """What there is of one of a sequence's objects."""

    name: str
    original: Any = None
    maker: Any = None  # The route whose `make` gave it.
    contents: Any = None
    left_behind: Any = None  # The contents that its view had before it was moved.
    link: Any = None
    earlier: list[_Link] = field(default_factory=list)
    held: ExitStack | None = None
    bound: ExitStack = field(default_factory=ExitStack)


def use(view: View, contents: Contents, api: Api, step: Step, suspects: Any = ()) -> None:
    """Take a read or a write step. A method that the driver lacks gives way to the plainest."""
    methods = methods_for(api, view.spec.format, view.spec.target, step.operation)

    def by(method: Method) -> None:
        if step.operation.endswith("read"):
            check_by(api, method, contents, view, suspects)
            return
        look = patterns.zeros_and_ones(7 * contents.rounds) if method.constant else None
        contents.write(view, method, middle_of if step.operation.endswith("part") else None, look)

    if step.operation.endswith("slow-read"):  # It cannot be queued here.
        methods = methods_for(api, view.spec.format, view.spec.target, "read")
    usual = next(iter(methods.values()))
    drawing = (it for it in methods.values() if it.draws and "slow" in step.operation)
    try:
        by(methods.get(step.how) or next(drawing, usual))
    except Unsupported as error:
        if is_sticky(error):
            raise
        by(usual)


class SequenceRun:
    """The objects, contexts and threads of one sequence. `sync` overrides that of every step."""

    def __init__(self, route: SequencedRoute, seed: int, sync: str = "") -> None:
        # The operations that need more than a `Side` exist only for a home that has more.
        self._home = cast(RoamingSide, route.home_side)
        self._routes, self._sync = [route], sync
        self._peer_owns = route.owner == "peer"
        self._objects = {name: _Object(name) for name in OBJECTS}
        self._seeds = count(seed)
        self._thread: ThreadPoolExecutor | None = None
        self._on_other_thread = self._has_second_context = self._in_other_context = False
        self._has_left = False
        self._on_other_queue: set[Side] = set()
        self._reads: list[StartedRead] = []

    def take(self, step: Step) -> None:
        """The step must be legal now."""
        if step.operation == "switch-thread":
            self._switch_thread()
        elif step.operation.startswith(("home-", "peer-")):
            self._on_its_thread(partial(self._use, self._objects[step.object], step))
        else:
            action = getattr(self, "_" + step.operation.replace("-", "_"))
            arguments = (self._objects[step.object], step.how) if step.object else ()
            self._on_its_thread(partial(action, *arguments))

    def finish_reads(self) -> None:
        """Judge those that were only started."""
        self._on_its_thread(self._judge_reads)

    def _judge_reads(self) -> None:
        while self._reads:
            self._reads.pop(0).judge()

    def close(self) -> None:
        """Leave the route as it was found, wherever the sequence stopped."""
        with ExitStack() as undo:  # In reverse order, and each even if an earlier one fails.
            undo.callback(self._tidy_contexts)
            for each in self._objects.values():
                for action in (self._delete, self._earlier_unshare, self._unshare, self._unbind):
                    undo.callback(action, each, "")
                undo.callback(self._release, each, "")
            undo.callback(self._come_home)
            for read in self._reads:
                undo.callback(self._on_its_thread, read.drop)

    def _come_home(self) -> None:
        try:
            if self._on_other_thread:
                self._has_left = False  # A refusal's control may have taken the context.
                self._switch_thread()
        finally:
            if self._thread:
                self._thread.shutdown()
        if self._has_left:
            self._take_context()
        if self._in_other_context:
            self._switch_context()

    def _tidy_contexts(self) -> None:
        for side in list(self._on_other_queue):
            self._turn_queue(side)
        if self._routes[1:]:
            self._close_peer()
        if self._has_second_context:
            self._close_context()
        self._routes[0].side().make_current()

    def _on_its_thread(self, action: Callable[[], None]) -> None:
        if self._thread and self._on_other_thread:
            self._thread.submit(copy_context().run, action).result()
        else:
            action()

    def _settle(self) -> None:
        """No specification orders work across a change of context or of handle, so wait for it."""
        self._judge_reads()
        links = (link for it in self._objects.values() for link in (it.link, *it.earlier) if link)
        for side in {link.side for link in links}:
            side.make_current()
            side.finish()
        self._home.finish()

    # Objects

    def _fill(self, it: _Object) -> None:
        route = it.maker
        it.contents = Contents(it.original, it.original.spec.level, next(self._seeds))
        owner = route.peers[0] if self._peer_owns else route.home
        it.contents.write(it.original, plainest(owner.writers, it.original.spec))

    def _make(self, it: _Object, kind: str) -> None:
        route = it.maker = self._routes[-1]
        it.original = route.make(kinds_of(type(route))[kind])
        self._fill(it)

    def _delete(self, it: _Object, how: str) -> None:
        original, it.original = it.original, None
        if original:
            original.close()

    def _respecify(self, it: _Object, how: str) -> None:
        width, *rest = it.original.spec.size
        self._home.respecify(
            it.original, replace(it.original.spec, size=(width + _WIDER_BY, *rest))
        )
        self._fill(it)

    def _orphan(self, it: _Object, how: str) -> None:
        it.earlier.append(it.link)
        it.link = None
        self._respecify(it, how)

    def _bind(self, it: _Object, how: str) -> None:
        it.bound.enter_context(self._home.left_bound(self._at_home(it), OBJECTS.index(it.name)))

    def _unbind(self, it: _Object, how: str) -> None:
        it.bound.close()

    def _at_home(self, it: _Object) -> View:
        view: View = it.link.shared.home if self._peer_owns else it.original
        return view

    def _use(self, it: _Object, step: Step) -> None:
        if step.operation.startswith("home"):
            side, api, view = self._home, self._routes[0].home, self._at_home(it)
        else:
            side, api, view = it.link.side, it.link.peer, it.link.shared.peer
        if step.operation in ("home-read", "peer-read"):
            self._judge_reads()
        if not (api.stateful and side is self._home):
            side.make_current()
        queued = methods_for(api, view.spec.format, view.spec.target, step.operation)
        if "slow" in step.operation and queued:
            side.keep_busy()
        if step.operation.endswith("slow-read") and queued:
            method = queued.get(step.how) or next(iter(queued.values()))
            with suppress(Unsupported):
                self._reads.append(StartedRead(view, method, it.contents, api))
                return
        suspects = [
            other.contents.as_suspect(Cause.OTHER_OBJECT, f"the data of {name.upper()} was read")
            for name, other in self._objects.items()
            if other.contents and other is not it
        ]
        if it.left_behind:
            suspects.append(it.left_behind.as_suspect(Cause.STALE, "the former image was read"))
        use(view, it.contents, api, step, suspects)

    # Sharing

    def _share(self, it: _Object, prefix: str, access: Access = Access.READ_WRITE) -> None:
        route = it.maker if self._peer_owns else self._routes[-1]
        peer = next(peer for peer in route.peers if prefix in ("", peer.prefix))
        it.original.spec = replace(it.original.spec, access=access, peer=peer.prefix)
        it.link = _Link(route, peer, route.adopt(it.original), it.contents)

    def _share_read_only(self, it: _Object, prefix: str) -> None:
        self._share(it, prefix, Access.READ_ONLY)

    def _share_at_once(self, it: _Object, prefix: str) -> None:
        route, spec = self._routes[-1], it.original.spec
        others = [_Object(it.name, maker=route) for _ in range(_OTHER_THREADS)]
        with ExitStack() as cleanup:
            for other in others:
                cleanup.callback(self._delete, other, "")
                cleanup.callback(self._unshare, other, "")
                other.original = route.make(replace(spec, access=Access.READ_WRITE))
                self._fill(other)
            self._settle()
            shares = [partial(self._share, each, prefix) for each in (it, *others)]
            # A refusal's control would need the home, which only this thread has.
            at_once(shares, in_turn=any(route.controls(spec)))
            self._read_through(other.link for other in others)

    def _move_view(self, it: _Object, how: str) -> None:
        self._settle()
        old, it.link = it.link, None
        with closing(it.original) as original, closing(old.shared):
            it.original, it.left_behind = None, it.contents
            it.original = it.maker.make(original.spec)
            self._fill(it)
            it.link = _Link(old.route, old.peer, old.route.adopt(it.original), it.contents)
            old.route.move_view(old.shared, it.link.shared)

    def _orphan_view(self, it: _Object, how: str) -> None:
        view = it.link.route.orphan_view(it.link.shared)
        use(view, Contents(view, view.spec.level, next(self._seeds)), it.link.peer, Step("write"))
        self._drop_view(it, how)

    def _share_again(self, it: _Object, prefix: str) -> None:
        self._settle()
        it.earlier.append(it.link)
        it.link = None
        self._share(it, prefix)

    def _unshare(self, it: _Object, how: str) -> None:
        link, it.link = it.link, None
        if link:
            link.shared.close()

    def _earlier_read(self, it: _Object, how: str) -> None:
        self._settle()
        self._read_through(it.earlier)

    def _read_through(self, links: Iterable[_Link]) -> None:
        """As the guest, after a hand-over."""
        for link in links:
            with link.route.lent([link.shared], HOST_WAITS) as (view,):
                if not self._peer_owns:
                    use(view, link.contents, link.peer, Step("read"))
            if self._peer_owns:
                use(link.shared.home, link.contents, link.route.home, Step("read"))

    def _earlier_unshare(self, it: _Object, how: str) -> None:
        while it.earlier:
            it.earlier.pop().shared.close()

    def _drop_view(self, it: _Object, how: str) -> None:
        it.link.route.drop_view(it.link.shared)

    def _new_view(self, it: _Object, how: str) -> None:
        it.link.route.new_view(it.link.shared)

    def _drop_handle(self, it: _Object, how: str) -> None:
        it.link.route.drop_handle(it.link.shared)

    def _acquire(self, it: _Object, sync: str) -> None:
        lend, held = partial(it.link.route.lent, [it.link.shared]), ExitStack()
        try:
            held.enter_context(lend(self._sync or sync))
        except Unsupported as error:
            if is_sticky(error):
                raise
            held.enter_context(lend(""))
        it.held = held

    def _release(self, it: _Object, how: str) -> None:
        held, it.held = it.held, None
        if held:
            it.link.side.make_current()
            held.close()

    # Contexts, threads and queues

    def _open_context(self) -> None:
        self._home.open_second_context()
        self._has_second_context = True

    def _switch_context(self) -> None:
        self._settle()
        self._home.switch_context()
        self._in_other_context = not self._in_other_context

    def _close_context(self) -> None:
        self._has_second_context = False
        self._home.close_second_context()

    def _leave_context(self) -> None:
        self._settle()
        self._home.leave_thread()
        self._has_left = True

    def _take_context(self) -> None:
        self._has_left = False
        self._home.make_current()

    def _switch_thread(self) -> None:
        moves_context = not self._has_left
        if moves_context:
            self._on_its_thread(self._leave_context)
        self._thread = self._thread or ThreadPoolExecutor(1)
        self._on_other_thread = not self._on_other_thread
        if moves_context:
            self._on_its_thread(self._take_context)

    def _open_peer(self) -> None:
        self._routes.append(self._routes[0].another())

    def _close_peer(self) -> None:
        self._judge_reads()
        route = self._routes.pop()
        if route.side() in self._on_other_queue:
            self._turn_queue(route.side())
        route.close()

    def _switch_queue(self) -> None:
        for route in self._routes:
            self._turn_queue(route.side())

    def _turn_queue(self, side: Side) -> None:
        self._on_other_queue ^= {side}
        side.make_current()
        side.switch_queue()
