"""What one level of a resource should hold, whether or not its format has planes."""

from collections.abc import Sequence

from pytest_gpuinterop.apis.api import Method
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.causes import Cause
from pytest_gpuinterop.oracle.diagnosis import Suspect
from pytest_gpuinterop.oracle.patterns import Pattern
from pytest_gpuinterop.suite.contents import Contents, Part, WrongData


class PlanarContents:
    """`Contents` for a planar format: each plane has a pattern and a verdict of its own."""

    def __init__(self, view: View, level: int, seed: int) -> None:
        self.level = level
        planes = range(len(view.format.planes))
        self._planes = [Contents(view.plane(n), level, seed + n) for n in planes]

    def write(
        self, view: View, method: Method, where: Part | None = None, look: Pattern | None = None
    ) -> None:
        for n, contents in enumerate(self._planes):
            contents.write(view.plane(n), method, where, look)

    def check(self, view: View, method: Method, suspects: Sequence[Suspect] = ()) -> None:
        for n, contents in enumerate(self._planes):
            try:
                contents.check(view.plane(n), method, () if n else suspects)
            except WrongData as wrong:
                raise wrong.reworded(f"in plane {n}, {{}}") from None

    def as_suspect(self, cause: Cause, sentence: str) -> Suspect:
        return self._planes[0].as_suspect(cause, sentence)


LevelContents = Contents | PlanarContents


def contents_of(view: View, level: int, seed: int, background: bool = False) -> LevelContents:
    if view.format.planes:
        return PlanarContents(view, level, seed)
    return Contents(view, level, seed, background)
