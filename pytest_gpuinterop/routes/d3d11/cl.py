"""Direct3D 11 and OpenCL, through cl_khr_d3d11_sharing or cl_nv_d3d11_sharing."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pytest_gpuinterop.apis.api import holds_separate_texels
from pytest_gpuinterop.apis.opencl import OPENCL, image_format_name
from pytest_gpuinterop.apis.planes import PlanarView
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import DriverError, Mismatch
from pytest_gpuinterop.formats import FORMATS, TARGETS, Format, Kind, Target
from pytest_gpuinterop.routes import refusals
from pytest_gpuinterop.routes.base import BasePair
from pytest_gpuinterop.routes.d3d11.registering import D3D11RegisteringRoute
from pytest_gpuinterop.routes.misuse import expect_error
from pytest_gpuinterop.routes.promises import Promises

if TYPE_CHECKING:
    from pytest_gpuinterop.apis.d3d11.side import D3D11Side
    from pytest_gpuinterop.apis.d3d11.view import D3D11View
    from pytest_gpuinterop.routes.d3d11.cl_calls import SharingSide

_PLANES = "cl_intel_d3d11_nv12_media_sharing"  # With it, each plane is a subresource.
_READ_WRITE, _USE_HOST_POINTER = 1, 8
_PLAIN = Spec.default(FORMATS["rgba8"], TARGETS["2d"])
_MISUSES = {
    # What is done, and the error that the specification gives it.
    "share-twice": ("sharing a subresource twice", "CL_INVALID_D3D11_RESOURCE_KHR"),
    "no-such-subresource": ("sharing a missing subresource", "CL_INVALID_VALUE"),
    "bad-flags": ("sharing with CL_MEM_USE_HOST_PTR", "CL_INVALID_VALUE"),
    "acquire-twice": ("acquiring an acquired object", "CL_D3D11_RESOURCE_ALREADY_ACQUIRED_KHR"),
    "release-unacquired": ("releasing an object at rest", "CL_D3D11_RESOURCE_NOT_ACQUIRED_KHR"),
    "acquire-unshared": ("acquiring an object that is not from Direct3D", "CL_INVALID_MEM_OBJECT"),
}


def _memories(view: Any) -> list[Any]:
    return [it for plane in getattr(view, "planes", [view]) for it in plane.memories]


class D3D11CLRoute(D3D11RegisteringRoute):
    """`d3d11-cl`: OpenCL makes a memory object from a buffer, or from each subresource."""

    name = "d3d11-cl"
    specification = "cl_khr_d3d11_sharing"
    clause = "a memory object has the resource's contents, from the acquire to the release"
    peers = (replace(OPENCL, holds=lambda *it: bool(it[0].planes) or holds_separate_texels(*it)),)
    promises = Promises("memory object")
    scenarios = ("object-info", "references", *(f"misuse.{name}" for name in _MISUSES))

    def __init__(self, home_side: "D3D11Side") -> None:
        super().__init__(home_side)
        OPENCL.load("side")
        from pytest_gpuinterop.routes.d3d11.cl_calls import SharingSide

        self.cl = SharingSide(home_side)

    @classmethod
    def covers(cls, fmt: Format, target: Target) -> bool:
        """The two APIs pack ten-bit channels in opposite orders."""
        return not fmt.packing

    def side(self, peer: str = "") -> "SharingSide":
        return self.cl

    def _register(self, source: "D3D11View", cleanup: ExitStack) -> View:
        spec = source.spec
        if spec.target.is_buffer:
            memories = [self.cl.share(self.cl.flags(spec), source.resource)]
            return cleanup.enter_context(closing(self.cl.adopt(spec, spec.format, memories)))
        if not spec.format.planes:
            layers = range(1 if spec.target.is_volume else spec.size[2])
            return self._image(
                source, spec, [n * spec.levels + spec.level for n in layers], cleanup
            )
        self.cl.require(_PLANES)
        return PlanarView(spec, [self._image(source, spec.plane(n), [n], cleanup) for n in (0, 1)])

    def _image(
        self, source: "D3D11View", spec: Spec, subresources: list[int], cleanup: ExitStack
    ) -> View:
        single = replace(spec, target=TARGETS["2d"]) if spec.target.arrayed else spec
        memories: list[Any] = []
        cleanup.callback(memories.clear)  # Should a later one be refused.
        try:
            for subresource in subresources:
                memories.append(self.cl.share(self.cl.flags(single), source.resource, subresource))
        except DriverError as error:
            if not error.sticky:
                self.cl.check_claims(single)
            raise
        view: Any = cleanup.enter_context(closing(self.cl.adopt_layers(spec, memories)))
        if view.described != spec.format.cl and self._is_in_table(source.format):
            made = image_format_name(*view.described)
            view.flaw = f"{spec.format} arrived as {made}, which the specification does not allow"
        return view  # type: ignore[no-any-return]

    def controls(self, spec: Spec) -> Iterator[refusals.Control]:
        return iter(()) if self._is_in_table(spec.format) else refusals.of_format(spec)

    def _is_in_table(self, fmt: Format) -> bool:
        if fmt.planes:
            return fmt.name == "nv12"
        return fmt.kind is not Kind.SRGB and (self.cl.suffix == "KHR" or not fmt.order)

    @contextmanager
    def acquired(self, resources: Sequence[BasePair], sync: str = "") -> Iterator[Sequence[View]]:
        views = [resource.peer for resource in resources]
        memories = [memory for view in views for memory in _memories(view)]
        if sync == "finish":
            self.home_side.finish()
        try:
            self.cl.enqueue("Acquire", memories)
            try:
                yield views
            finally:
                self.cl.enqueue("Release", memories)
            if sync == "finish":
                self.cl.finish()
        finally:
            self.home_side.check_for_reset()

    def run_scenario(self, name: str) -> None:
        if name == "references":
            self._check_references(_PLAIN)
        elif name == "object-info":
            self._check_subresources()
        else:
            misuse = name.removeprefix("misuse.")
            with ExitStack() as cleanup:
                attempt = self._prepare_misuse(misuse, cleanup)
                with expect_error(*_MISUSES[misuse]):
                    attempt()

    def _check_subresources(self) -> None:
        from pytest_gpuinterop.routes.d3d11.cl_calls import subresource_of

        spec = replace(Spec.default(_PLAIN.format, TARGETS["2d-array"]), levels=2, level=1)
        with closing(self.share(spec)) as shared:
            said, true = [*map(subresource_of, _memories(shared.peer))], [1, 3, 5]
            recording.note("answers", *true)
            if said != true:
                message = f"the subresources {true} are described as {said}"
                raise Mismatch(Cause.WRONG_DESCRIPTOR, message)

    def _prepare_misuse(self, misuse: str, cleanup: ExitStack) -> Callable[[], object]:
        side = self.cl
        if misuse == "acquire-unshared":
            plain = cleanup.enter_context(closing(side.create(_PLAIN)))
            return lambda: side.enqueue("Acquire", _memories(plain))
        source = cleanup.enter_context(closing(self.make(_PLAIN)))
        if misuse == "no-such-subresource":
            return lambda: side.share(_READ_WRITE, source.resource, 1)
        if misuse == "bad-flags":
            return lambda: side.share(_READ_WRITE | _USE_HOST_POINTER, source.resource, 0)
        shared = cleanup.enter_context(closing(self.adopt(source)))
        if misuse == "share-twice":
            return lambda: side.share(_READ_WRITE, source.resource, 0)
        if misuse == "acquire-twice":
            cleanup.enter_context(shared.acquired())
        verb = misuse.partition("-")[0].title()
        return lambda: side.enqueue(verb, _memories(shared.peer))
