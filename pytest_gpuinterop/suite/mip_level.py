"""What one level of a resource should hold, in each of its planes."""

from collections.abc import Sequence

from pytest_gpuinterop.apis.api import Method
from pytest_gpuinterop.apis.resource import Box
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.causes import Cause
from pytest_gpuinterop.oracle.diagnosis import Suspect
from pytest_gpuinterop.suite.contents import Contents, WrongData


def middle_of(whole: Box) -> Box:
    """A box that touches no edge, and is not centred."""
    lengths = (whole.width, whole.height, whole.depth)
    origin = [max(1, length // 4) if length > 2 else 0 for length in lengths]
    return Box(whole.level, *origin, *(max(1, length // 2) for length in lengths))


def _planes_of(view: View) -> list[View]:
    return [view.plane(n) for n in range(len(view.spec.format.planes))] or [view]


class MipLevel:
    """One level of the resource behind `view`. Any API's view of it can write it and check it."""

    def __init__(self, view: View, number: int, seed: int) -> None:
        self.number = number
        self._planes = [
            Contents(plane.format, plane.spec.box(number), seed + n)
            for n, plane in enumerate(_planes_of(view))
        ]

    def write(self, view: View, method: Method, partial: bool = False) -> None:
        """Write the next pattern, to all of the level or only to its middle."""
        for contents, plane in zip(self._planes, _planes_of(view), strict=True):
            contents.write(plane, method, middle_of(contents.whole) if partial else None)

    def check(self, view: View, method: Method, suspects: Sequence[Suspect] = ()) -> None:
        """Read the level, and raise `WrongData` unless it is as written."""
        if len(self._planes) == 1:
            self._planes[0].check(view, method, suspects)
            return
        for n, (contents, plane) in enumerate(zip(self._planes, _planes_of(view), strict=True)):
            try:
                contents.check(plane, method)
            except WrongData as wrong:
                raise wrong.reworded(f"in plane {n}, {wrong}") from None

    def as_suspect(self, cause: Cause, sentence: str) -> Suspect:
        """For another level's or object's check, to tell whether this one was read in its place."""
        return Suspect(cause, sentence, lambda: self._planes[0].expected)
