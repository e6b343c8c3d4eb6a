"""Windows' own calls in C: those on handles, and those of WGL_NV_DX_interop2."""

import ctypes
from collections.abc import Callable
from typing import Any

from pytest_gpuinterop.repro.dialects.opengl import enumerated, name_of
from pytest_gpuinterop.repro.script import Dialect

_MADE = {"wglDXOpenDeviceNV": "interop", "wglDXRegisterObjectNV": "registered"}


class WindowsDialect(Dialect):
    """WGL's calls and the steps of `apis.windows` in C."""

    def duplicate(self, run: Callable[[], int], handle: int) -> int:
        variable = self.script.variable("handle", "HANDLE")
        text = f"{variable} = duplicate({self.descriptor(handle)});"
        made = self.script.make(text, run, variable)
        self.script.bind(("descriptor", made), variable)
        return made

    def close(self, run: Callable[[], None], handle: int) -> None:
        self.script.make(f"CloseHandle({self.descriptor(handle)});", run)

    def call(
        self, name: str, make: Callable[[], Any], function: Any, given: Any, named: Any
    ) -> Any:
        if name == "wglGetExtensionsStringARB":
            return make()
        text = f"{name}({', '.join(self._arguments(name, given))})"
        if name not in _MADE:
            return self.script.make(f"WGL({text});", make)
        variable = self.script.variable(_MADE[name], "HANDLE")
        made = self.script.make(f"WGL({variable} = {text});", make, variable)
        self.script.bind(("wgl", made), variable)
        return made

    def _arguments(self, name: str, given: Any) -> list[str]:
        def of(made: int) -> str:
            return self.handle(("wgl", made))

        match given:
            case (ctypes.c_void_p() as device,):
                return [self.handle(device.value)]
            case (device, resource, gl_name, kind, _):
                named = name_of(self.script, "texture" if kind else "buffer", gl_name)
                access = "WGL_ACCESS_READ_WRITE_NV"
                return [of(device), self.handle(resource), named, enumerated(kind), access]
            case (device, count, objects):
                return [of(device), str(count), f"(HANDLE[]){{ {', '.join(map(of, objects))} }}"]
        return [*map(of, given)]
