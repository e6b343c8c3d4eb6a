"""Handing graphics resources to CUDA, whichever API they were registered from."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.routes import refusals
from pytest_gpuinterop.routes.base import BaseRoute

if TYPE_CHECKING:
    from pytest_gpuinterop.apis.cuda.side import CUDASide


def of_undocumented_format(spec: Spec) -> Iterator[refusals.Control]:
    return iter(()) if spec.format.cuda_required else refusals.of_format(spec)


@contextmanager
def mapped(
    route: BaseRoute, cuda: "CUDASide", views: Sequence[Any], sync: str
) -> Iterator[list[View]]:
    """Each view has a `Registration`. cuda.h promises that map and unmap order the two APIs."""
    cuda.make_current()
    if any(view.attached for view in views):
        raise RuntimeError("this object is acquired already")
    for view in views:
        view.release_temporaries()
    if sync == "finish":
        route.home_side.finish()
    with ExitStack() as give_back:
        with route.judging_refusals(*(view.spec for view in views)):
            for binding in dict.fromkeys(view.binding for view in views):
                batch = [view.storage.resource for view in views if view.binding is binding]
                binding.map(batch)
                give_back.callback(binding.unmap, batch)
            for view in views:
                give_back.callback(view.detach)
                view.attach()
        yield list(views)
    if sync == "finish":
        cuda.finish()
