"""Direct3D 11 in C, through the macros that its headers have for COM's methods."""

import ctypes
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pytest_gpuinterop.apis.d3d11.com import IDENTIFIERS, Description, Interface, identifier
from pytest_gpuinterop.apis.d3d11.device import D3D11Device
from pytest_gpuinterop.apis.d3d11.resources import Mapping
from pytest_gpuinterop.apis.d3d11.shaders import profile_of, source
from pytest_gpuinterop.repro.script import Answer, Dialect, string

_GIVES_AN_INTERFACE = re.compile("Create(?!SharedHandle)|QueryInterface")
_PASSED_AS_ITS_BASE = re.compile("ID3D11(Buffer|Texture.D|Query)")
_INTERFACES = {identifier(kind): f"&IID_{kind}" for kind in IDENTIFIERS}


def _stem(kind: str) -> str:
    name = re.sub(r"^I(D3D11|DXGI)|\dD?$", "", kind)
    return "d3d_" + re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()


class D3D11Dialect(Dialect):
    """Direct3D in C. An interface is bound by its address, as the other APIs are given it."""

    _mapping = ""

    def _run(self, text: str, run: Callable[[], Any], *defines: str) -> Any:
        self.script.add(text, *defines)
        with self.script.pause():
            return run()

    def _new(self, kind: str) -> str:
        return self.script.variable(_stem(kind), f"{kind} *")

    def open_device(self, run: Callable[[], None], side: D3D11Device, *_: object) -> None:
        self._run("open_direct3d();", run)
        self.script.bind(side.device.value, "d3d_device")
        self.script.bind(side.context.value, "d3d_context")

    def finish(self, run: Callable[[], None], side: D3D11Device) -> None:
        self._run("finish_direct3d();", run)

    def new_shader(
        self, run: Callable[[], Interface], device: Interface, stage: str, definitions: str
    ) -> Interface:
        if not self.script.bound("hlsl"):
            self.script.bind("hlsl", "hlsl")
            self.script.add(f"hlsl =\n{string(source())};")
        self.script.add(f'compile_hlsl("{profile_of(stage)}",\n{string(definitions)});')
        variable = self._new(f"ID3D11{stage}Shader")
        arguments = f"d3d_device, code_start, code_size, NULL, &{variable}"
        text = f"HR(ID3D11Device_Create{stage}Shader({arguments}));"
        made: Interface = self._run(text, run, variable)
        self.script.bind(made.value, variable)
        return made

    def mapped(self, address: int, first_row: int, pitches: Sequence[ctypes.c_uint]) -> None:
        rows = f" + {first_row} * {self._mapping}.RowPitch" if first_row else ""
        self.script.bind_memory(address, 1, f"(bytes *){self._mapping}.pData{rows}")
        for pitch, name in zip(pitches, ("RowPitch", "DepthPitch"), strict=True):
            self.script.bind(id(pitch), f"{self._mapping}.{name}")

    def call(
        self, name: str, make: Callable[[], Any], function: Any, given: Any, named: Any
    ) -> Any:
        script, method = self.script, name.partition("::")[2]
        output, made = getattr(given[-1], "_obj", None), ""
        if _GIVES_AN_INTERFACE.match(method):
            made = self._new(given[-1]._obj.kind)
        elif isinstance(output, Mapping):
            made = self._mapping = script.variable("mapping", "D3D11_MAPPED_SUBRESOURCE")
        elif method.endswith("SharedHandle"):
            made = script.variable("handle", "HANDLE")
        words = [self.handle(given[0].value), *map(self._argument, given[1 : -1 if made else None])]
        if made:
            words.append(f"(void **)&{made}" if method == "QueryInterface" else f"&{made}")
        text = f"{name.replace('::', '_')}({', '.join(words)})"
        if method == "Release" and function.restype:
            answer = script.variable("answer", "ULONG")
            count = script.make(f"CALL({answer} = {text});", make, answer)
            script.answers.append(Answer(answer, count))
            return count
        macro = "HR" if function.restype and method != "AddRef" else "CALL"
        result = script.make(f"{macro}({text});", make, *filter(None, [made]))
        if made and isinstance(output, ctypes.c_void_p):
            is_handle = not isinstance(output, Interface)
            script.bind(("descriptor", output.value) if is_handle else output.value, made)
        return result

    def _argument(self, value: Any) -> str:
        if value is None:
            return "NULL"
        if hasattr(value, "_obj"):
            return f"&{self.handle(value._obj.value)}"
        if isinstance(value, Interface):
            cast = "(void *)" if _PASSED_AS_ITS_BASE.match(value.kind) else ""
            return cast + self.handle(value.value)
        if isinstance(value, Description):
            fields = (f".{name} = {it!r}" for name, it in value.fields.items() if it)
            listed = ", ".join(fields).replace("__", ".") or 0
            return f"(&({value.kind}){{ {listed} }})"  # Or a macro would split it at its commas.
        if isinstance(value, np.ndarray):
            return f"(void *){self.script.data(value)}"
        if isinstance(value, bytes):
            return _INTERFACES[value]
        return repr(value if isinstance(value, int) else value.value)
