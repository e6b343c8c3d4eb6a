"""What the package declares of Direct3D, against MinGW's headers."""

import ctypes
import subprocess

import pytest

from pytest_gpuinterop.apis.d3d11 import com, names
from pytest_gpuinterop.apis.d3d11.device import AdapterDescription
from pytest_gpuinterop.apis.d3d11.resources import Mapping
from tests.wine import rig
from tests.wine.stand_ins import COMPILER

pytestmark = pytest.mark.slow_setup("wine")

HEADERS = "".join(
    f"#include <{name}.h>\n" for name in ("initguid", "d3d11_1", "dxgi1_2", "stddef", "stdio")
)


def assert_in_c(facts):
    source = HEADERS + "".join(f'_Static_assert({it}, "{it}");\n' for it in facts)
    command = [COMPILER, "-fsyntax-only", "-x", "c", "-"]
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_slots_of_methods():
    assert_in_c(
        f"offsetof({kind}Vtbl, {method}) == 8 * {slot}"
        for kind, slots in com.SLOTS.items()
        for method, slot in slots.items()
    )


def test_the_constants_and_errors():
    numbers = names._NUMBERS | {name: code for code, name in com._ERRORS.items()}
    del numbers["DXGI_FORMAT_A4B4G4R4_UNORM"]  # It is newer than these headers.
    assert_in_c(f"(unsigned){name} == {number}u" for name, number in numbers.items())


def test_the_structures_that_direct3d_fills():
    """The name is of two-byte characters there."""
    shift = ctypes.sizeof(ctypes.c_wchar * 128) - 256
    fields = {"vendor": "VendorId", "luid": "AdapterLuid", "flags": "Flags"}
    assert_in_c(
        [
            f"offsetof(D3D11_MAPPED_SUBRESOURCE, DepthPitch) == {Mapping.depth_pitch.offset}",
            *(
                f"offsetof(DXGI_ADAPTER_DESC1, {theirs}) + {shift} == "
                f"{getattr(AdapterDescription, ours).offset}"
                for ours, theirs in fields.items()
            ),
        ]
    )


def test_the_identifiers_of_interfaces(tmp_path):
    each = 'for (int n = 0; n < 16; n++) printf("%02x", ((unsigned char *)&IID_{})[n]);'.format
    source = f"{HEADERS}int main(void) {{ {' '.join(map(each, com.IDENTIFIERS))} }}"
    command = [COMPILER, "-x", "c", "-", "-o", tmp_path / "show.exe"]
    subprocess.run(command, input=source, text=True, check=True)
    ours = "".join(com.identifier(kind).hex() for kind in com.IDENTIFIERS)
    assert rig.run(tmp_path / "show.exe").stdout == ours
