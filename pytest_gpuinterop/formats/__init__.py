"""The format table, its targets and its codecs."""

from pytest_gpuinterop.formats.format import Format, Kind, Packing, Plane
from pytest_gpuinterop.formats.table import (
    ALL_FORMATS,
    DRM_FORMATS,
    FORMATS,
    LEGACY_FORMATS,
    format_named,
    in_usual_order,
    plain_name,
)
from pytest_gpuinterop.formats.targets import TARGETS, Shape, Target

__all__ = [
    "ALL_FORMATS",
    "DRM_FORMATS",
    "FORMATS",
    "LEGACY_FORMATS",
    "TARGETS",
    "Format",
    "Kind",
    "Packing",
    "Plane",
    "Shape",
    "Target",
    "format_named",
    "in_usual_order",
    "plain_name",
]
