"""clGetSupportedImageFormats, for every access flag and image type."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import pyopencl as cl

from pytest_gpuinterop.apis.opencl import OPENCL, image_format_name
from pytest_gpuinterop.apis.opencl.calls import checked
from pytest_gpuinterop.apis.opencl.catalogue import IMAGE_TYPES, opencl_minimum
from pytest_gpuinterop.apis.opencl.device import devices, driver_of
from pytest_gpuinterop.apis.opencl.layouts import ORDERS, TYPES, format_names
from pytest_gpuinterop.apis.opencl.side import CLSide
from pytest_gpuinterop.apis.probe import Claims, DeviceFacts, FormatList, Probe, Trial, numbered
from pytest_gpuinterop.apis.resource import Access, Spec
from pytest_gpuinterop.apis.side import Opening
from pytest_gpuinterop.apis.windows import IS_WINDOWS
from pytest_gpuinterop.base.errors import DriverError, Unsupported
from pytest_gpuinterop.formats import FORMATS, TARGETS, Format, Kind

_FLAGS = {"read-only": 4, "write-only": 2, "read-write": 1, "kernel-read-write": 1 << 12}
_NOT_FOR = {Access.READ_ONLY: ["write kernel"], Access.WRITE_ONLY: ["read kernel"]}
_SHARING = (
    "cl_khr_gl_sharing",
    "cl_khr_gl_event",
    "cl_khr_gl_depth_images",
    "cl_khr_gl_msaa_sharing",
    *(["cl_khr_d3d11_sharing", "cl_nv_d3d11_sharing"] if IS_WINDOWS else []),
)
_WRITES_3D = "cl_khr_3d_image_writes"


def _format_named(name: str) -> Format:
    """Any format whose layout the specification gives, whether or not the table has it."""
    order, data_type = (part.removeprefix("CL_") for part in name.split("/"))
    rows = [fmt for fmt in FORMATS.values() if fmt.cl and fmt.cl[1] == data_type]
    if order not in ORDERS or data_type not in TYPES or not rows:
        raise Unsupported("a vendor's own format, whose layout is not known")
    if same := [fmt for fmt in rows if fmt.cl == (order, data_type)]:
        return same[0]
    letters = order[0] if order in ("INTENSITY", "LUMINANCE") else order.strip("sx")
    channels = "".join(channel for channel in "rgbali" if channel in letters.lower())
    like = rows[0]
    if like.is_depth or "DEPTH" in order or (like.packing and like.channels != channels):
        raise Unsupported("the specification defines no such pair of order and type")
    kind = Kind.SRGB if order.startswith("s") else like.kind
    bits = like.bits if like.packing else like.bits[:1] * len(channels)
    return Format(name, channels, kind, bits, like.packing, cl=(order, data_type), gl=None)


class OpenCLProbe(Probe):
    """The image formats of one OpenCL device."""

    @staticmethod
    def openings() -> list[Opening]:
        return numbered(len(devices()))

    def __init__(self, opening: Opening) -> None:
        device = self._device = devices()[int(opening.device)]
        self._extensions = set(device.extensions.split())
        numbers = re.search(r"(\d+)\.(\d+)", device.version)
        self._version = (int(numbers[1]), int(numbers[2])) if numbers else (1, 0)
        self.identity = DeviceFacts(
            driver_of(device),
            emulated=bool(os.environ.get("OPENCL_LAYERS")),
            sharing_extensions={name: name in self._extensions for name in _SHARING},
        )

    @cached_property
    def _side(self) -> CLSide:
        return CLSide(self._device)

    @cached_property
    def _reads_and_writes(self) -> bool:
        return self._version >= (2, 0) and bool(self._device.max_read_write_image_args)

    def claims(self) -> FormatList:
        if not self._device.image_support:
            self.identity.notes.append("The device has no images.")
            return {}
        found: dict[tuple[int, int], Claims] = {}
        for place in IMAGE_TYPES if self._version >= (1, 2) else ("2d", "3d"):
            for access in list(_FLAGS)[: 4 if self._version >= (2, 0) else 3]:
                for pair in self._listed(place, access):
                    found.setdefault(pair, {}).setdefault(place, []).append(access)
        claims = {image_format_name(*format_names(*pair)): found[pair] for pair in sorted(found)}
        self.identity.notes += [_agreement(claims), self._writes_3d(claims)]
        return claims

    def _listed(self, place: str, access: str) -> set[tuple[int, int]]:
        kind = getattr(cl.mem_object_type, f"IMAGE{place.upper().replace('-', '_')}")
        ask = (cl.get_supported_image_formats, self._side.context, _FLAGS[access], kind)
        try:
            listed = checked("clGetSupportedImageFormats", *ask)
        except DriverError as error:
            if access != "kernel-read-write" or self._reads_and_writes:
                self.identity.notes.append(f"For {access} {place} images, {error}.")
            return set()
        return {(each.channel_order, each.channel_data_type) for each in listed}

    def _writes_3d(self, claims: FormatList) -> str:
        count = sum("write-only" in each.get("3d", ()) for each in claims.values())
        if _WRITES_3D in self._extensions:
            return f"3D writes: yes, for {count} of {len(claims)} formats ({_WRITES_3D})."
        listed = f", although {count} formats are listed as write-only 3D images" if count else ""
        return f"3D writes: no, the device lacks {_WRITES_3D}{listed}."

    def minimum(self) -> FormatList:
        if not self._device.image_support or self._device.profile != "FULL_PROFILE":
            return {}
        features = self._extensions | ({"read-write"} if self._reads_and_writes else set())
        return opencl_minimum(self._version, features)

    def trials(self, name: str, claims: Claims) -> Iterator[Trial]:
        fmt = _format_named(name)
        colour = None if fmt.is_depth else fmt
        for place in sorted(claims, key=lambda place: place != "2d"):
            spec = Spec.default(fmt, TARGETS["texture-buffer" if place == "1d-buffer" else place])
            for access in Access:
                if access.value in claims[place]:
                    accessed, without = replace(spec, access=access), _NOT_FOR.get(access, ())
                    create = self._side.create
                    yield Trial.of(place, OPENCL, accessed, create, without, colour=colour)


def _agreement(claims: FormatList) -> str:
    questions = {(p, a) for each in claims.values() for p, names in each.items() for a in names}
    places, accesses = ({pair[n] for pair in questions} for n in (0, 1))
    everywhere = len(places) * len(accesses)
    common = sum(sum(map(len, each.values())) == everywhere for each in claims.values())
    asked = f"{len(accesses)} access flags and {len(places)} image types"
    if common == len(claims):
        return f"The list is the same for {asked}."
    return f"{common} formats are listed for all of {asked}, and {len(claims) - common} for some."


PROBE = OpenCLProbe
