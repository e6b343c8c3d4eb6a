"""Sharing must neither depend on GL's state nor change it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from pytest_gpuinterop.apis.gl import GL
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.causes import Cause
from pytest_gpuinterop.errors import Mismatch
from pytest_gpuinterop.oracle.diagnosis import Suspect
from pytest_gpuinterop.routes.route import Route
from pytest_gpuinterop.suite.case import Case
from pytest_gpuinterop.suite.contents import Contents, WrongData
from pytest_gpuinterop.suite.exchange import Exchange, fill_levels, owning, plainest

if TYPE_CHECKING:
    from pytest_gpuinterop.apis.gl.view import GLView

# Sets GL up, and gives a function to call after each step of the driver's.
_Setting = Callable[[], AbstractContextManager[Callable[[str], None]]]


def _exchange_under(
    setting: _Setting, route: Route, case: Case, seed: int, suspects: list[Suspect]
) -> None:
    """One exchange, with `setting` in force whenever the other API is at work."""
    with ExitStack() as cleanup:
        with ExitStack() as sharing:
            checks: list[Callable[[str], None]] = []

            def before(view: View) -> None:
                if route.owner == "gl":  # An import binds its own object, as GL demands.
                    checks.append(sharing.enter_context(setting()))

            shared = cleanup.enter_context(owning(route.share(case.spec, before)))
            for check in checks:
                check("sharing")
        contents = Exchange.filled(shared, seed).contents
        if case.writer.is_gl:
            contents.write(shared.gl, case.writer.method)
        with setting() as check:
            with shared.acquired(case.sync) as view:
                if case.writer.is_gl:
                    contents.check(view, case.reader.method, suspects)
                else:
                    contents.write(view, case.writer.method)
            check("handing over and back")
        if case.reader.is_gl:
            contents.check(shared.gl, case.reader.method, suspects)


@contextmanager
def _bound(decoy: "GLView") -> Iterator[Callable[[str], None]]:
    decoy.bind()
    try:
        yield lambda step: None
    finally:
        decoy.unbind()


def decoy(route: Route, case: Case, seed: int) -> None:
    """Another object of the same kind is bound all along. It must be neither read nor written."""
    with owning(route.gl.create(replace(case.spec, peer="", peer_method=""))) as other:
        contents = fill_levels(other, plainest(GL.writers, case.spec), seed + 1)[0]
        suspect = contents.as_suspect(Cause.OTHER_OBJECT, "the bound object's data was read")
        try:
            _exchange_under(lambda: _bound(other), route, case, seed, [suspect])
        except WrongData:
            _check_untouched(other, contents)
            raise
        _check_untouched(other, contents)


def _check_untouched(other: View, contents: Contents) -> None:
    try:
        contents.check(other, plainest(GL.readers, other.spec))
    except WrongData as wrong:
        wrong.diagnosis.cause = Cause.OTHER_OBJECT
        wrong.diagnosis.sentence = "the bound object, which was not shared, changed"
        raise WrongData(wrong.diagnosis) from None


def _numbers(values: tuple[int, ...]) -> str:
    return " ".join(map(str, values))


@contextmanager
def _unusual_state() -> Iterator[Callable[[str], None]]:
    from pytest_gpuinterop.apis.gl import state

    with state.unusual():
        before = state.snapshot()

        def check(step: str) -> None:
            after = state.snapshot()
            changes = [
                f"{name} from {_numbers(before[name])} to {_numbers(after[name])}"
                for name in before
                if before[name] != after[name]
            ]
            if changes:
                raise Mismatch(Cause.STATE_CHANGED, f"{step} changed {', '.join(changes)}")

        yield check


def gl_state(route: Route, case: Case, seed: int) -> None:
    """Every binding and pixel-store setting is away from its default, and must stay there."""
    _exchange_under(_unusual_state, route, case, seed, [])
