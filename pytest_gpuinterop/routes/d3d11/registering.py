"""What the routes have in common on which a peer is given an ordinary Direct3D resource."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any, ClassVar

from pytest_gpuinterop.apis.d3d11 import D3D11, TARGETS
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import Mismatch
from pytest_gpuinterop.routes.base import BasePair, Variant
from pytest_gpuinterop.routes.promises import SequencedRoute

if TYPE_CHECKING:
    from pytest_gpuinterop.apis.d3d11.side import D3D11Side
    from pytest_gpuinterop.apis.d3d11.view import D3D11View

# A driver may share such a resource in place, and copy any other.
SHARED = Variant("shared", ("2d", "2d-mip1", "2d-array", "3d", "buffer"), every_format=True)


class D3D11RegisteringRoute(SequencedRoute):
    """A route that needs `_register`, `side` and `acquired`."""

    home = D3D11
    home_side: "D3D11Side"
    platform = "win32"
    targets = TARGETS
    variants: ClassVar[tuple[Variant, ...]] = (SHARED,)
    access_flags = lean = True
    syncs: ClassVar[tuple[str, ...]] = ("implicit", "finish")

    def make(self, spec: Spec) -> "D3D11View":
        return self.home_side.create(spec, ["SHARED"] * (spec.variant == SHARED.name))

    def share(self, spec: Spec, before: Callable[[View], None] | None = None) -> BasePair:
        with ExitStack() as cleanup:
            source = cleanup.enter_context(closing(self.make(spec)))
            if before:
                before(source)
            return self._paired(source, cleanup)

    def adopt(self, source: "D3D11View") -> BasePair:
        with ExitStack() as cleanup:
            return self._paired(source, cleanup)

    def _paired(self, source: "D3D11View", cleanup: ExitStack) -> BasePair:
        with self.judging_refusals(source.spec):
            return BasePair(self, source, self._register(source, cleanup), cleanup.pop_all())

    def _register(self, source: "D3D11View", cleanup: ExitStack) -> Any:
        """Give the peer its view."""
        raise NotImplementedError

    def _check_references(self, spec: Spec) -> None:
        """Both specifications say that sharing holds a reference, until it ends."""
        with closing(self.make(spec)) as source:
            before = source.resource.references()
            with closing(self.adopt(source)) as shared:
                if (meanwhile := source.resource.references()) <= before:
                    recording.note("answers", before + 1)
                    message = f"sharing took a texture from {before} references to {meanwhile}"
                    raise Mismatch(Cause.STATE_CHANGED, message)
                with shared.acquired("finish"):
                    pass
            after = source.resource.references()
            recording.note("answers", before)
            if after != before:
                message = (
                    f"a texture had {before} references before it was shared, and {after} after"
                )
                raise Mismatch(Cause.MEMORY_LEAK, message)
