"""Finding the Vulkan format that lies under one of GL's packed formats.

GL_EXT_external_objects pairs no formats, and GL may keep a packed one's channels in any order, or
in more bits. So each Vulkan format that could hold it is tried.
"""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np

from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import Side
from pytest_gpuinterop.base import recording
from pytest_gpuinterop.base.errors import Mismatch, Refused, Unsupported, is_sticky
from pytest_gpuinterop.formats import TARGETS, Format
from pytest_gpuinterop.formats.derived import derive_format
from pytest_gpuinterop.oracle import patterns
from pytest_gpuinterop.routes.base import BaseShared

# By GL's format, the other Vulkan formats with its channels. The last of some has more bits.
_OTHERS = {
    "rgb565": "B5G6R5_UNORM_PACK16",
    "rgba4": "B4G4R4A4_UNORM_PACK16 A4R4G4B4_UNORM_PACK16 A4B4G4R4_UNORM_PACK16 R8G8B8A8_UNORM",
    "rgb5_a1": "B5G5R5A1_UNORM_PACK16 A1R5G5B5_UNORM_PACK16 R8G8B8A8_UNORM",
    "rgb10_a2": "A2R10G10B10_UNORM_PACK32",
    "rgb10_a2ui": "A2R10G10B10_UINT_PACK32",
}


def is_open_choice(spec: Spec) -> bool:
    return spec.format.name in _OTHERS and spec.target.is_image


def _candidates(fmt: Format, stored: Format) -> Iterator[Format]:
    """`fmt` as each Vulkan format has it that has the bits which GL stores."""
    for name in (str(fmt.vk), *_OTHERS[fmt.name].split()):
        if (held := derive_format(name)) and held.bits == stored.bits:
            yield replace(fmt, bits=held.bits, packing=held.packing, vk=name)


def _arrives(shared: BaseShared) -> bool:
    home, box = shared.home, shared.home.spec.box()
    codes = patterns.noise(home.format, box.shape, 0)
    home.write("upload", box, codes)
    with shared.acquired("finish") as view:
        return np.array_equal(view.read("copy", box), codes)


@recording.step("left_out")
def find_layout(fmt: Format, gl: Side, share: Callable[[Spec], BaseShared]) -> Format | None:
    """The one through which data arrives. If there is none, the cases will show why."""
    plain = Spec.default(fmt, TARGETS["2d"])
    with closing(gl.create(plain)) as ordinary:
        stored = ordinary.format
    for candidate in _candidates(fmt, stored):
        try:
            with closing(share(replace(plain, format=candidate))) as shared:
                if _arrives(shared):
                    return candidate
        except (Mismatch, Refused, Unsupported) as error:
            if is_sticky(error):
                raise
    return None
