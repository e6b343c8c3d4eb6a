"""CheckFormatSupport and its second word, for every DXGI format."""

import ctypes
import sys
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial

from pytest_gpuinterop.apis.d3d11 import D3D11
from pytest_gpuinterop.apis.d3d11.device import adapters
from pytest_gpuinterop.apis.d3d11.names import DXGI_FORMATS, SUPPORT, SUPPORT2
from pytest_gpuinterop.apis.d3d11.side import D3D11Side
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import View
from pytest_gpuinterop.capabilities.apis import Probe, spelled
from pytest_gpuinterop.capabilities.listing import Claims, Device, without_blanks
from pytest_gpuinterop.capabilities.texels import BitFields, Translated
from pytest_gpuinterop.capabilities.verify import Trial
from pytest_gpuinterop.errors import Unsupported
from pytest_gpuinterop.formats import FORMATS, TARGETS

# No name of these says where the bits lie, but they lie as in GL.
_ROWS = {FORMATS[name].dxgi: FORMATS[name] for name in ("r11f_g11f_b10f", "rgb9_e5")}
_METHODS = {"shader-load": "read load", "render-target": "write draw"}


def capabilities(word: int, names: dict[int, str]) -> list[str]:
    return [spelled(names.get(bit, hex(1 << bit))) for bit in range(32) if word >> bit & 1]


def _is_wine() -> bool:
    return sys.platform == "win32" and hasattr(ctypes.CDLL("ntdll"), "wine_get_version")


class D3D11Probe(Probe):
    @staticmethod
    def keys() -> list[str]:
        return [str(index) for index in range(len(adapters()))]

    def __init__(self, key: str) -> None:
        self._side = D3D11Side(adapters()[int(key)])
        self.device = Device(**asdict(self._side.driver), emulated=_is_wine())
        if self.device.emulated:
            self.device.notes.append("Wine answered, and it may name a GPU that is not there.")

    def claims(self) -> dict[str, Claims]:
        claims = {}
        for name in DXGI_FORMATS:
            first, second = self._side.format_support(name)
            words = {
                "support": capabilities(first, SUPPORT),
                "support2": capabilities(second, SUPPORT2),
            }
            claims[f"DXGI_FORMAT_{name}"] = without_blanks(words.items())
        shareable = sum("shareable" in each.get("support2", ()) for each in claims.values())
        self.device.notes.append(f"{shareable} formats have the shareable bit.")
        return claims

    def trials(self, name: str, claims: Claims) -> Iterator[Trial]:
        short, claimed = name.removeprefix("DXGI_FORMAT_"), claims.get("support", [])
        fields = BitFields.named(short)
        fmt = replace(fields.format, dxgi=short) if fields else _ROWS.get(short)
        if fmt is None:
            raise Unsupported("no codec for typeless, depth, compressed or video formats")
        without = [method for need, method in _METHODS.items() if need not in claimed]
        if "texture2d" in claimed:
            spec = Spec.default(fmt, TARGETS["2d"])
            yield Trial.of("2d", D3D11, spec, partial(self._create, fields), without)

    def _create(self, fields: BitFields | None, spec: Spec) -> View:
        if fields:
            spec = replace(spec, format=fields.carrier(dxgi=spec.format.dxgi))
        return Translated(self._side.create(spec), fields)


PROBE = D3D11Probe
