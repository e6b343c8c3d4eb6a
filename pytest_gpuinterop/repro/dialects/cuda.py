"""CUDA's driver API in C. cuda-bindings returns what C has as its first parameters."""

import ctypes
import re
from collections.abc import Callable, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from pytest_gpuinterop.apis.cuda.calls import driver
from pytest_gpuinterop.apis.windows import IS_WINDOWS
from pytest_gpuinterop.formats.codecs import Array
from pytest_gpuinterop.repro.dialects.opengl import enumerated, name_of
from pytest_gpuinterop.repro.script import Answer, Dialect, string

_LEFT_OUT = re.compile("cu(Init|DeviceGet|DriverGet|FuncGet|EventQuery|MemGet)")
_RESOURCE, _CONTEXT, _ARRAY = (
    ("resource", "CUgraphicsResource"),
    ("cu_context", "CUcontext"),
    ("array", "CUarray"),
)
_MEMORY = ("pointer", "CUdeviceptr")
_ALLOCATION = ("allocation", "CUmemGenericAllocationHandle")
# The stem and the type of each variable that a call fills.
_OUTPUTS: dict[str, Sequence[tuple[str, str]]] = {
    **dict.fromkeys(("cuGraphicsGLRegisterBuffer", "cuGraphicsGLRegisterImage"), (_RESOURCE,)),
    "cuGraphicsD3D11RegisterResource": (_RESOURCE,),
    **dict.fromkeys(("cuCtxCreate", "cuCtxGetCurrent", "cuCtxPopCurrent"), (_CONTEXT,)),
    "cuDevicePrimaryCtxRetain": (_CONTEXT,),
    "cuGraphicsSubResourceGetMappedArray": (_ARRAY,),
    "cuArray3DCreate": (_ARRAY,),
    "cuGraphicsResourceGetMappedPointer": (_MEMORY, ("answer", "size_t")),
    "cuMemAlloc": (_MEMORY,),
    "cuArray3DGetDescriptor": (("descriptor", "CUDA_ARRAY3D_DESCRIPTOR"),),
    "cuModuleGetFunction": (("function", "CUfunction"),),
    "cuSurfObjectCreate": (("surface", "CUsurfObject"),),
    "cuTexObjectCreate": (("fetcher", "CUtexObject"),),
    "cuStreamCreate": (("stream", "CUstream"),),
    "cuImportExternalMemory": (("imported", "CUexternalMemory"),),
    "cuImportExternalSemaphore": (("cu_semaphore", "CUexternalSemaphore"),),
    "cuExternalMemoryGetMappedBuffer": (_MEMORY,),
    "cuExternalMemoryGetMappedMipmappedArray": (("chain", "CUmipmappedArray"),),
    "cuGraphicsResourceGetMappedMipmappedArray": (("chain", "CUmipmappedArray"),),
    **dict.fromkeys(("cuMemCreate", "cuMemImportFromShareableHandle"), (_ALLOCATION,)),
    "cuMemExportToShareableHandle": (("fd", "int"),),
    "cuMemAddressReserve": (_MEMORY,),
    "cuMipmappedArrayGetLevel": (_ARRAY,),
    "cuEventCreate": (("event", "CUevent"),),
}
_MUST_NOT_BE_NULL = re.compile("cuGraphics")
_TAKES_THE_DEVICE = re.compile("cuCtxCreate|cuDevicePrimaryCtx")
# `localized` shares its bytes with a location's `id`, and older headers lack it.
_NOT_WRITTEN = ("_", "reserved", "getPtr", "borderColor", "localized")


def _host(address: int, size: int) -> Array:
    return np.frombuffer(ctypes.string_at(address, size), np.uint8)


def _key(handle: Any) -> tuple[str, int]:
    return type(handle).__name__, int(handle)


class CUDADialect(Dialect):
    """CUDA in C. Kernels are compiled again at run time, by a helper."""

    _source = _parameters = ""

    def choosing_device(self) -> None:
        self.script.add("open_cuda();")

    def compiling(self, path: Path) -> None:
        self._source = path.read_text("utf-8")

    def launching(self, arguments: Sequence[Any], values: Sequence[Array]) -> None:
        def pointer_to(argument: Any, value: Array) -> str:
            if isinstance(argument, driver.CUsurfObject | driver.CUtexObject):
                return f"&{self._argument(argument)}"
            if value.dtype == np.uint64:
                return f"&(CUdeviceptr){{ {self._argument(int(value))} }}"
            return f"(int[]){{ {', '.join(map(str, np.frombuffer(value.tobytes(), np.int32)))} }}"

        self._parameters = f"(void *[]){{ {', '.join(map(pointer_to, arguments, values))} }}"

    def call(
        self, name: str, make: Callable[[], Any], function: Any, given: Any, named: Any
    ) -> Any:
        script = self.script
        if _LEFT_OUT.match(name):
            return make()
        if name == "cuGLGetDevices":
            return script.make("open_cuda();", make)
        if name == "cuModuleLoadData":
            variables = [script.variable("module", "CUmodule")]
            text = f"{variables[0]} = load_module(\n{string(self._source)});"
        else:
            variables = [script.variable(*each) for each in _OUTPUTS.get(name, ())]
            words = [*(f"&{variable}" for variable in variables), *self._arguments(name, given)]
            text = f"CU({name}({', '.join(words)}));"
            if variables and _MUST_NOT_BE_NULL.match(name):
                text = f"CU_CREATE({variables[0]}, {text[3:]}"
        defines = [] if name == "cuCtxPopCurrent" else variables
        script.add(text, *defines, optional=name == "cuCtxGetCurrent")
        result = make()
        if isinstance(result, int):  # It came through ctypes.
            status, outputs = result, [driver.CUgraphicsResource(given[0]._obj.value or 0)]
        else:
            status, *outputs = result
        if variables and not status:
            self._bind(variables, outputs, given)
        return result

    def _bind(self, variables: list[str], outputs: list[Any], given: Any) -> None:
        script, variable, made = self.script, variables[0], outputs[0]
        if isinstance(made, driver.CUDA_ARRAY3D_DESCRIPTOR):
            fields = {"Format": 56, "NumChannels": 52, "Width": 32, "Height": 16, "Depth": 0}
            parts = (f"(long long){variable}.{field} << {bit}" for field, bit in fields.items())
            whole = sum(int(getattr(made, field)) << bit for field, bit in fields.items())
            script.answers.append(Answer(" ^ ".join(parts), whole))
            return
        script.bind(("descriptor", made) if isinstance(made, int) else _key(made), variable)
        if isinstance(made, driver.CUdeviceptr):
            size = outputs[1] if outputs[1:] else getattr(given[-1], "size", given[0])
            script.bind_memory(int(made), size, variable)
            script.answers += map(Answer, variables[1:], outputs[1:])

    def _arguments(self, name: str, given: Any) -> list[str]:
        script = self.script
        match name, given:
            case "cuGraphicsGLRegisterBuffer", (buffer, flags):
                return [name_of(script, "buffer", buffer), str(flags)]
            case "cuGraphicsGLRegisterImage", (image, target, flags):
                kind = "renderbuffer" if enumerated(target) == "GL_RENDERBUFFER" else "texture"
                return [name_of(script, kind, image), enumerated(target), str(flags)]
            case "cuGraphicsD3D11RegisterResource", (_, resource, flags):
                return [f"(void *){self.handle(resource.value)}", str(flags)]
            case "cuGraphicsMapResources" | "cuGraphicsUnmapResources", (count, first, stream):
                row = (ctypes.c_void_p * count).from_address(first.getPtr())
                names = ", ".join(self.handle((_RESOURCE[1], each)) for each in row)
                return [str(count), f"({_RESOURCE[1]}[]){{ {names} }}", self._argument(stream)]
            case "cuMemcpyHtoD", (device, host, size):
                return [self._argument(device), script.data(_host(host, size)), str(size)]
            case "cuMemcpyDtoH", (_, device, size):
                return [script.room(size), self._argument(device), str(size)]
            case "cuImportExternalMemory" | "cuImportExternalSemaphore", (wanted,):
                place = "handle.win32.handle" if IS_WINDOWS else "handle.fd"
                handle = self.descriptor(attrgetter(place)(wanted))
                fields = f".type = {int(wanted.type)}, .{place} = {handle}"
                if name == "cuImportExternalMemory":
                    fields += f", .size = {self.handle(('allocation', wanted.size))}"
                return [f"&({type(wanted).__name__}){{ {fields}, .flags = {wanted.flags} }}"]
            case _, ([semaphore], [settings], count, stream):  # A signal or a wait.
                field = f".params.fence.value = {settings.params.fence.value}"
                value = f"&({type(settings).__name__}){{ {field} }}"
                return [f"&{self._argument(semaphore)}", value, str(count), self._argument(stream)]
            case "cuMemImportFromShareableHandle", (descriptor, kind):
                return [f"(void *)(intptr_t){self.descriptor(descriptor)}", kind.name]
            case "cuMemSetAccess", (address, size, [access], count):
                return [*map(self._argument, (address, size, access, count))]
            case "cuLaunchKernel", _:
                return [*map(self._argument, given[:-2]), self._parameters, "NULL"]
        words = [self._argument(value) for value in given]
        return [*words[:-1], "cu_device"] if _TAKES_THE_DEVICE.match(name) else words

    def _argument(self, value: Any) -> str:
        if value is None:
            return "NULL"
        if hasattr(value, "name"):
            return str(value.name)
        if isinstance(value, int):
            return self.script.address(value) or str(value)
        if isinstance(value, bytes):
            return string(value.decode())
        if isinstance(value, list):
            return f"{{ {', '.join(map(self._argument, value))} }}"
        if hasattr(value, "__int__"):
            if isinstance(value, driver.CUdeviceptr):
                return self._argument(int(value))
            return self.handle(_key(value)) if int(value) else "0"
        return f"&({type(value).__name__}){{ {', '.join(self._fields(value))} }}"

    def _fields(self, structure: Any) -> list[str]:
        if isinstance(structure, driver.CUDA_RESOURCE_DESC):
            array = self._argument(structure.res.array.hArray)
            return [".resType = CU_RESOURCE_TYPE_ARRAY", f".res.array.hArray = {array}"]
        fields = []
        for name in dir(structure):
            value = None if name.startswith(_NOT_WRITTEN) else getattr(structure, name)
            if name in ("srcHost", "dstHost") and value:
                size = structure.WidthInBytes * structure.Height * getattr(structure, "Depth", 1)
                fields.append(
                    f".{name} = {self.script.host(_host(value, size), name == 'srcHost')}"
                )
            elif hasattr(value, "getPtr") and not hasattr(value, "__int__"):  # A structure.
                fields += (f".{name}{inner}" for inner in self._fields(value))
            elif value and (text := self._argument(value)) != "0":
                fields.append(f".{name} = {text}")
        return fields
