"""CheckFormatSupport and its second word, for every DXGI format."""

from collections.abc import Iterator
from dataclasses import replace

from pytest_gpuinterop.apis.d3d11 import D3D11
from pytest_gpuinterop.apis.d3d11.device import adapters
from pytest_gpuinterop.apis.d3d11.names import DXGI_FORMATS
from pytest_gpuinterop.apis.d3d11.side import open_side
from pytest_gpuinterop.apis.probe import (
    Claims,
    DeviceFacts,
    FormatList,
    Probe,
    Trial,
    numbered,
    spelled,
    without_blanks,
)
from pytest_gpuinterop.apis.resource import Spec
from pytest_gpuinterop.apis.side import Opening
from pytest_gpuinterop.apis.windows import is_wine
from pytest_gpuinterop.base.errors import Unsupported
from pytest_gpuinterop.formats import FORMATS, TARGETS
from pytest_gpuinterop.formats.table import derive_format

# Their names do not say how small floats are encoded, so the table's rows are used.
_ROWS = {FORMATS[name].dxgi: FORMATS[name] for name in ("r11f_g11f_b10f", "rgb9_e5")}
_METHODS = {
    "shader-load": ["read load"],
    "render-target": ["write draw", "write clear"],
    "typed-unordered-access-view": ["write compute"],
}
_PLACES = {"texture2d": "2d", "texture3d": "3d"}


class D3D11Probe(Probe):
    """The DXGI formats of one Direct3D 11 adapter."""

    @staticmethod
    def openings() -> list[Opening]:
        return numbered(len(adapters()))

    def __init__(self, opening: Opening) -> None:
        self._side = open_side(opening)
        self.identity = DeviceFacts(self._side.driver, emulated=is_wine())
        if self.identity.emulated:
            self.identity.notes.append("Wine answered, and it may name a GPU that is not there.")

    def claims(self) -> FormatList:
        claims = {}
        for name in DXGI_FORMATS:
            first, second = self._side.format_support(name)
            words = {"support": [*map(spelled, first)], "support2": [*map(spelled, second)]}
            claims[f"DXGI_FORMAT_{name}"] = without_blanks(words.items())
        shareable = sum("shareable" in each.get("support2", ()) for each in claims.values())
        self.identity.notes.append(f"{shareable} formats have the shareable bit.")
        return claims

    def trials(self, name: str, claims: Claims) -> Iterator[Trial]:
        short, claimed = name.removeprefix("DXGI_FORMAT_"), claims.get("support", [])
        derived = derive_format(short)
        fmt = replace(derived, dxgi=short) if derived else _ROWS.get(short)
        if fmt is None:
            raise Unsupported("no codec for typeless, depth, compressed or video formats")
        without = [
            it for need, methods in _METHODS.items() if need not in claimed for it in methods
        ]
        if fmt.is_integer and "write compute" in without:
            without.append("write clear")  # An integer is cleared through the same view.
        for place in (place for claim, place in _PLACES.items() if claim in claimed):
            spec = Spec.default(fmt, TARGETS[place])
            yield Trial.of(place, D3D11, spec, self._side.create, without, colour=fmt)


PROBE = D3D11Probe
