"""OpenCL in C, both the calls that go straight to the loader and those that pyopencl makes."""

import ctypes
import sys
from collections.abc import Callable
from importlib.resources import files
from typing import Any

import numpy as np
import pyopencl as cl

from pytest_gpuinterop.apis.windows import IS_WINDOWS
from pytest_gpuinterop.repro.dialects.opengl import enumerated, name_of
from pytest_gpuinterop.repro.script import Answer, Dialect, Script, string

_Make = Callable[[], Any]

_LEFT_OUT = "clGetPlatformIDs clGetDeviceIDs clGetDeviceInfo clGetGLContextInfoKHR clGetEventInfo"
_LEFT_OUT += " clGetSupportedImageFormats clGetDeviceIDsFromD3D11KHR clGetDeviceIDsFromD3D11NV"
_GL_KINDS = {"Buffer": "buffer", "Renderbuffer": "renderbuffer", "Texture": "texture"}
# By what a call makes: its variable's stem and type, and how it is released.
_MEMORY = "mem", "cl_mem", "MemObject"
_MADE = {
    "clCreateContext": ("cl_context", "cl_context", "Context"),
    "clCreateCommandQueue": ("queue", "cl_command_queue", "CommandQueue"),
    "clCreateProgramWithSource": ("cl_program", "cl_program", "Program"),
    "clCreateKernel": ("kernel", "cl_kernel", "Kernel"),
    "clCreateEventFromGLsyncKHR": ("event", "cl_event", "Event"),
    "clCreateSemaphoreWithPropertiesKHR": ("cl_semaphore", "void *", ""),
    **dict.fromkeys(("clEnqueueMapBuffer", "clEnqueueMapImage"), ("mapped", "bytes *", "")),
}
_NO_EVENTS = "0, NULL, NULL"
_OWN_REFERENCES = 2  # The list's, and the argument of getrefcount.


def _names(constants: Any) -> dict[int, str]:
    return {value: name for name, value in vars(constants).items() if name.isupper()}


def _flags(names: Any, prefix: str, value: int) -> str:
    return (
        " | ".join(prefix + name for bit, name in sorted(_names(names).items()) if bit & value)
        or "0"
    )


def _sizes(values: Any) -> str:
    return f"(size_t[]){{ {', '.join(map(str, values))} }}"


class OpenCLDialect(Dialect):
    """OpenCL in C. pyopencl releases an object with its last reference, so that is kept here."""

    def __init__(self, script: Script) -> None:
        super().__init__(script)
        self._held: dict[str, list[Any]] = {}  # By the call that releases it.

    def call(self, name: str, make: _Make, function: Any, given: Any, named: Any) -> Any:
        if name in _LEFT_OUT.split():
            return make()
        if isinstance(function, ctypes._CFuncPtr):  # type: ignore[attr-defined]
            return self._direct(name, make, [getattr(it, "_obj", it) for it in given])
        if "retain" in named:  # pyopencl takes over a handle.
            kind = "Context" if "Context" in name else "MemObject"
            return self._hold(make(), f"clRelease{kind}({self.handle(given[0])})")
        owner = getattr(function, "__self__", None)
        if name in ("clGetImageInfo", "clGetMemObjectInfo"):
            return self._ask(name, make, owner, given[0])
        return self._through_pyopencl(name, make, owner, given, named)

    def need_extension(self, extension: str) -> None:
        self.need(f'need_cl("{extension}");')

    def need_format(self, context: Any, described: tuple[str, str], flags: int, kind: int) -> None:
        access = _flags(cl.mem_flags, "CL_MEM_", flags)
        image = f"CL_MEM_OBJECT_{_names(cl.mem_object_type)[kind]}"
        pair = ", ".join(f"CL_{part}" for part in described)
        self.need(f"need_format({self._of(context)}, {access}, {image}, {pair});")

    def looked_up(self, name: str, is_found: bool) -> None:
        address = f"clGetExtensionFunctionAddressForPlatform(cl_platform, {string(name)})"
        self.script.check(f"expect_answer({address} != NULL, true);", is_found)

    def listing_devices(self, run: Callable[[], bool], device: Any, handles: Any) -> bool:
        number = self.script.add(f"expect_answer(is_listed_for({self.handle(handles[2])}), true);")
        before, self.script.last_wrong = self.script.last_wrong, number  # The query may be refused.
        if is_listed := run():
            self.script.last_wrong = before
        return is_listed

    def catch_up(self) -> None:
        for release, held in list(self._held.items()):
            if sys.getrefcount(held[0]) <= _OWN_REFERENCES:
                self.script.add(f"CL({release});")
                del self._held[release]

    def _hold(self, thing: Any, release: str) -> Any:
        self._held[release] = [thing]
        return thing

    def _of(self, thing: Any) -> str:
        return self.handle(thing.int_ptr)

    def _create(self, name: str, arguments: str, make: _Make) -> Any:
        stem, kind, released_as = _MADE.get(name, _MEMORY)
        variable = self.script.variable(stem, kind)
        text = f"CL_CREATE({variable}, {name}({arguments}, &status));"
        made = self.script.make(text, make, variable)
        if hasattr(made, "int_ptr"):
            self.script.bind(made.int_ptr, variable)
            return self._hold(made, f"clRelease{released_as}({variable})")
        if made:
            self.script.bind(made, variable)
            self.script.bind_memory(made, int(stem == "mapped"), variable)
        return made

    def _context(self, home: int | None, make: _Make) -> Any:
        """`home` is the GL context or the Direct3D device that it shares with."""
        if not self.script.bound("cl_device"):
            self.script.add(f"open_opencl({self.handle(home) if home else ''});")
            self.script.bind("cl_device", "cl_device")
        properties = f"SHARING_WITH({self.handle(home)})" if home else "NULL"
        return self._create("clCreateContext", f"{properties}, 1, &cl_device, NULL, NULL", make)

    def _direct(self, name: str, make: _Make, given: list[Any]) -> Any:
        if name == "clCreateContext":
            return self._context(given[0][-2], make)
        creates = name.startswith(("clCreate", "clEnqueueMap"))
        given = given[:-1] if creates else given
        words = [self._argument(name, value) for value in given]
        if "WithProperties" in name:  # The last is a descriptor.
            *start, descriptor, _ = given[1]
            last = ("(cl_ulong)" if IS_WINDOWS else "") + self.descriptor(descriptor)
            words[1] = f"(cl_ulong[]){{ {', '.join(map(hex, start))}, {last}, 0 }}"
        if name == "clCreateBufferWithProperties":
            words[3] = self.handle(("allocation", given[3]))
        if name.startswith("clCreateFrom"):
            words[1] = _flags(cl.mem_flags, "CL_MEM_", given[1])
        if name.startswith("clCreateFromGL"):
            words[-1] = name_of(
                self.script, _GL_KINDS[name.partition("GL")[2].rstrip("23D")], given[-1]
            )
            words[2:-2] = map(enumerated, given[2:-2])
        if name.startswith("clEnqueueMap"):
            words[3] = _flags(cl.map_flags, "CL_MAP_", given[3])
        if creates:
            return self._create(name, ", ".join(words), make)
        code = self.script.make(f"CL({name}({', '.join(words)}));", make)
        self.script.answers += [
            Answer(word[1:], value.value)
            for word, value in zip(words, given, strict=True)
            if isinstance(value, ctypes.c_uint)
        ]
        return code

    def _argument(self, function: str, value: Any) -> str:
        script = self.script
        if value is None or value is True:
            return "CL_TRUE" if value else "NULL"
        if isinstance(value, np.ndarray):
            return script.host(value, write="Read" not in function)
        if isinstance(value, ctypes.c_uint | ctypes.c_size_t):
            is_pitch = isinstance(value, ctypes.c_size_t)
            variable = script.variable(
                *(("pitch", "size_t") if is_pitch else ("answer", "cl_uint"))
            )
            script.bind(id(value), variable)
            return f"&{variable}"
        if isinstance(value, ctypes.c_void_p):
            return self.handle(value.value)
        if not isinstance(value, ctypes.Array):
            return script.bound(value) or str(int(value))
        if function.startswith("clCreateImage"):  # Its two structures were filled as arrays.
            kind = "cl_uint" if isinstance(value, ctypes.c_uint * 2) else "size_t"
            return f"(void *)({kind}[]){{ {', '.join(map(str, value))} }}"
        if function.endswith("SemaphoresKHR"):
            return f"&{self.handle(value[0])}"
        if "Objects" in function:
            names = [self.handle(item) for item in value]
            return f"(cl_mem[]){{ {', '.join(names)} }}" if names[1:] else f"&{names[0]}"
        return _sizes(value)

    def _ask(self, name: str, make: _Make, memory: Any, question: int) -> Any:
        script, names = self.script, cl.image_info if "Image" in name else cl.mem_info
        word = f"CL_{'IMAGE' if 'Image' in name else 'MEM'}_{_names(names)[question]}"
        kind = {"CL_IMAGE_FORMAT": "cl_image_format", "CL_MEM_TYPE": "cl_uint"}.get(word, "size_t")
        variable = script.variable("answer", kind)
        text = f"CL({name}({self._of(memory)}, {word}, sizeof {variable}, &{variable}, NULL));"
        script.add(text, variable, optional=True)
        answer = make()
        if kind != "cl_image_format":
            script.answers.append(Answer(variable, answer))
            return answer
        both = f"{variable}.image_channel_order << 16 | {variable}.image_channel_data_type"
        script.answers.append(Answer(both, answer.channel_order << 16 | answer.channel_data_type))
        script.add(f"assume_answer({both}, {script.answers[-1].value:#x});")
        return answer

    def _build(self, make: _Make, program: Any, options: str) -> Any:
        source = string((files("pytest_gpuinterop.apis.opencl") / "kernels.cl").read_text("utf-8"))
        context = self._of(program.get_info(cl.program_info.CONTEXT))
        arguments = f"{context}, 1, &(const char *){{\n{source} }}, NULL"
        variable = self._of(self._create("clCreateProgramWithSource", arguments, lambda: program))
        text = f"CL(clBuildProgram({variable}, 0, NULL, {string(options)}, NULL, NULL));"
        return self.script.make(text, make)

    def _through_pyopencl(self, name: str, make: _Make, owner: Any, given: Any, named: Any) -> Any:
        script, of = self.script, self._of
        match name:
            case "clCreateContext":
                return self._context(None, make)
            case "clCreateCommandQueue":
                return self._create(name, f"{of(given[0])}, cl_device, 0", make)
            case "clCreateKernel":
                return self._create(name, f"{of(given[0])}, {string(given[1])}", make)
            case "clCreateBuffer":
                host = named.get("hostbuf")
                content = (
                    f"{given[2]}, NULL" if host is None else f"{host.nbytes}, {script.data(host)}"
                )
                flags = _flags(cl.mem_flags, "CL_MEM_", given[1])
                return self._create(name, f"{of(given[0])}, {flags}, {content}", make)
            case "clBuildProgram":
                return self._build(make, owner, given[0])
            case "clEnqueueMarkerWithWaitList":
                variable = script.variable("event", "cl_event")
                event = script.make(f"CL({name}({of(given[0])}, 0, NULL, &{variable}));", make)
                script.bind(event.int_ptr, variable)
                return self._hold(event, f"clReleaseEvent({variable})")
            case "clReleaseMemObject":
                self._held.pop(f"{name}({of(owner)})", None)
        return script.make(f"CL({name}({self._arguments(name, owner, given, named)}));", make)

    def _arguments(self, name: str, owner: Any, given: Any, named: Any) -> str:
        script, of = self.script, self._of
        offsets = named.get("src_offset", 0), named.get("dst_offset", 0)
        match name, given:
            case "clSetKernelArg", (index, bytes(packed)):
                numbers = ", ".join(map(str, memoryview(packed).cast("i")))
                return f"{of(owner)}, {index}, {len(packed)}, (cl_int[]){{ {numbers} }}"
            case "clSetKernelArg", (index, memory):
                return f"{of(owner)}, {index}, sizeof(cl_mem), &{of(memory)}"
            case "clEnqueueNDRangeKernel", (queue, kernel, items, group):
                rest = f"{of(kernel)}, 1, NULL, {_sizes(items)}, {_sizes(group)}"
            case ("clEnqueueWriteBuffer", (queue, buffer, host)) | (
                "clEnqueueReadBuffer",
                (queue, host, buffer),
            ):
                memory = script.host(host, write="Write" in name)
                rest = f"{of(buffer)}, CL_TRUE, {max(offsets)}, {host.nbytes}, {memory}"
            case "clEnqueueCopyBuffer", (queue, to, source):
                rest = f"{of(source)}, {of(to)}, {offsets[0]}, {offsets[1]}, {named['byte_count']}"
            case "clEnqueueFillBuffer", (queue, buffer, texel, offset, size):
                rest = f"{of(buffer)}, {script.data(texel)}, {texel.nbytes}, {offset}, {size}"
            case "clEnqueueBarrierWithWaitList", (queue, [event]):
                return f"{of(queue)}, 1, &{of(event)}, NULL"
            case _, ():
                return of(owner)
            case _:
                raise NotImplementedError(f"{name} has no form in C")
        return f"{of(queue)}, {rest}, {_NO_EVENTS}"
