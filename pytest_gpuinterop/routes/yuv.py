"""The variants in which a peer samples all planes of a YUV image as one."""

from pytest_gpuinterop.formats import ALL_FORMATS, Format
from pytest_gpuinterop.oracle.yuv import ENCODINGS
from pytest_gpuinterop.routes.base import Variant

PLANAR = tuple(name for name, fmt in ALL_FORMATS.items() if fmt.planes)


def has_planes(fmt: Format) -> bool:
    return bool(fmt.planes)


def sampled_as(name: str, **changes: object) -> Variant:
    return Variant(name, ("2d",), changes, "home", "yuv", formats=PLANAR, fits=has_planes)


ENCODING_VARIANTS = tuple(sampled_as(each, encoding=each) for each in ENCODINGS)
