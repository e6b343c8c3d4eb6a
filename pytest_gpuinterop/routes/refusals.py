"""What may be declined, and the plainest object that has it. That object is a refusal's control.

No specification sets an error code aside for declining, and drivers use any. So a refusal is
excused only if the driver declines the control too.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.formats import FORMATS, TARGETS

PLAINEST = Spec.default(FORMATS["rgba8"], TARGETS["2d"])


class Control(NamedTuple):
    """The plainest object with one optional thing."""

    optional: str  # Such as "this format".
    spec: Spec


def of_format(spec: Spec) -> Iterator[Control]:
    """The format as one 2D level."""
    if spec.target.is_image or spec.target.is_texture_buffer:
        plain = Spec.default(spec.format, PLAINEST.target)
        yield Control("this format", replace(plain, mutable=spec.mutable))


def of_target(spec: Spec) -> Iterator[Control]:
    """The target in `rgba8`, with one level."""
    if spec.target.name.partition("-mip")[0] != PLAINEST.target.name:
        yield Control("this target", Spec.default(PLAINEST.format, spec.target))


def of_level(spec: Spec) -> Iterator[Control]:
    if spec.level:
        yield Control("a level above 0", Spec.default(PLAINEST.format, TARGETS["2d-mip1"]))


def of_mipmaps(spec: Spec) -> Iterator[Control]:
    if spec.levels > 1:
        yield Control("mipmaps", Spec.default(PLAINEST.format, TARGETS["2d-mip0"]))
