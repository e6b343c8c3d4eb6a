"""CUDA has no query for array formats, so each array, texture and surface is made."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import cached_property

from pytest_gpuinterop.apis.cuda import CUDA, devices
from pytest_gpuinterop.apis.cuda.catalogue import cuda_minimum
from pytest_gpuinterop.apis.cuda.side import CUDASide
from pytest_gpuinterop.apis.probe import (
    Claims,
    DeviceFacts,
    FormatList,
    Probe,
    Trial,
    without_blanks,
)
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import Opening
from pytest_gpuinterop.base.errors import DriverError, Unsupported
from pytest_gpuinterop.formats import FORMATS, TARGETS, Format, Kind

_PLACES = ("2d", "3d")
_METHODS = {"array": "copy", "fetch": "texture", "surface": "surface"}


def _readings(name: str) -> list[Format]:
    """The ways to fetch an array format: as it is stored, and normalised where that exists."""
    rows = [fmt for fmt in FORMATS.values() if CUDA.format_name(fmt) == name and fmt.is_plain]
    exact = (fmt for fmt in rows if fmt.channels != "rgb" and fmt.kind is not Kind.SRGB)
    return sorted(exact, key=lambda fmt: fmt.is_normalised)


def _spec(fmt: Format, place: str, method: str) -> Spec:
    return replace(Spec.default(fmt, TARGETS[place]), peer_method=method)


class CUDAProbe(Probe):
    """The array formats of one CUDA device."""

    @staticmethod
    def openings() -> list[Opening]:
        return [Opening(device=str(device)) for device in devices.all_devices()]

    def __init__(self, opening: Opening) -> None:
        devices.start()
        self._number = int(opening.device)
        driver = devices.describe(self._number)
        self.identity = DeviceFacts(driver, emulated=devices.is_stand_in())

    @cached_property
    def _side(self) -> CUDASide:
        return CUDASide(self._number)

    def claims(self) -> FormatList:
        return {
            name: without_blanks(
                (place, [use for use in _METHODS if self._can(name, place, _METHODS[use])])
                for place in _PLACES
            )
            for name in cuda_minimum()
        }

    def _can(self, name: str, place: str, method: str) -> bool:
        try:
            with closing(self._side.create(_spec(_readings(name)[0], place, method))) as view:
                if method != "copy":
                    getattr(view, method)()
        except Unsupported:
            return False
        except DriverError as error:
            if error.sticky:
                raise
            return False
        return True

    def minimum(self) -> FormatList:
        return cuda_minimum()

    def trials(self, name: str, claims: Claims) -> Iterator[Trial]:
        stored = _readings(name)[0]
        for place, claimed in claims.items():
            if "fetch" in claimed:
                for fmt in _readings(name):
                    yield self._trial(fmt, place, "texture", "read surface", "write surface")
            if "surface" in claimed:
                yield self._trial(stored, place, "surface", "read texture")

    def _trial(self, fmt: Format, place: str, method: str, *without: str) -> Trial:
        return Trial.of(place, CUDA, _spec(fmt, place, method), self._side.create, without)


PROBE = CUDAProbe
