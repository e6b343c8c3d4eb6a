"""Vulkan in C, said from cffi's types. Sizes and memory types are asked for anew at run time."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from pytest_gpuinterop.apis.vulkan.calls import chained, vk
from pytest_gpuinterop.formats.codecs import Array
from pytest_gpuinterop.repro.script import Dialect, Script, string

_LEFT_OUT = re.compile("vk(GetPhysicalDevice|Enumerate|GetDeviceProcAddr|GetFenceStatus)")
_GIVES_SOMETHING = re.compile("vk(Create|Allocate|Get|MapMemory)")
# The prefix of the bits in each field of flags. cffi knows them only as numbers.
_FLAGS = {
    r"VkImage\w*\.usage": "VK_IMAGE_USAGE_",
    r"VkBuffer\w*\.usage": "VK_BUFFER_USAGE_",
    r"VkImageCreateInfo\.flags": "VK_IMAGE_CREATE_",
    r".*AccessMask": "VK_ACCESS_",
    r".*aspectMask": "VK_IMAGE_ASPECT_",
    r".*Memory\w*\.handleTypes": "VK_EXTERNAL_MEMORY_HANDLE_TYPE_",
    r".*Semaphore\w*\.handleTypes": "VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_",
    r"memory properties": "VK_MEMORY_PROPERTY_",
}
# They tell which memory types suit a handle. Each has the tag of its answer.
_FITTING = {
    "vkGetMemoryFdPropertiesKHR": "MEMORY_FD_PROPERTIES_KHR",
    "vkGetMemoryWin32HandlePropertiesKHR": "MEMORY_WIN32_HANDLE_PROPERTIES_KHR",
}
_OTHER_ANSWERS = {"vkGetImageSubresourceLayout": "layout", **dict.fromkeys(_FITTING, "fitting")}
_LAST_NUMBERS = 0xFFFFFFF0  # They stand for "all", "ignored" and "external".
_TAGGED = r"{ \.sType = VK_STRUCTURE_TYPE_(.*) }"
_OF_A_UNION = ("color", "uint32")  # These cover all of one.


@cache
def _bit_names(prefix: str) -> dict[int, str]:
    names = (name for name in dir(vk.lib) if name.startswith(prefix) and name.endswith("_BIT"))
    return {getattr(vk, name): name for name in sorted(names, key=len, reverse=True)}


def _number(value: int, place: str = "") -> str:
    prefix = next((it for pattern, it in _FLAGS.items() if re.fullmatch(pattern, place)), "")
    bits = [1 << n for n in range(32) if value >> n & 1]
    if prefix and bits and set(bits) <= _bit_names(prefix).keys():
        return " | ".join(_bit_names(prefix)[bit] for bit in bits)
    if value >= _LAST_NUMBERS:
        return f"~{value ^ 0xFFFFFFFF}u" if value < 2**32 else hex(value)
    return (
        hex(value)
        if value >= 0x4000 and (place == "stages" or not value % 0x1000)
        else str(int(value))
    )


def _address(pointer: Any) -> int:
    return int(vk.ffi.cast("uintptr_t", pointer))


def _signed(handle: Any) -> int:
    """Of a file descriptor or a Win32 handle."""
    return int(vk.ffi.cast("intptr_t", handle))


def _is_handle(ctype: Any) -> bool:
    return bool(ctype.kind == "pointer" and ctype.item.cname.endswith("_T"))


def _type_name(ctype: Any) -> str:
    if _is_handle(ctype):
        return str(ctype.item.cname.split()[-1].removesuffix("_T"))
    return "const char *" if ctype.kind == "pointer" else str(ctype.cname.split()[-1])


class VulkanDialect(Dialect):
    """Vulkan in C. A pointer does not tell how many items it has, so every array is kept here."""

    def __init__(self, script: Script) -> None:
        super().__init__(script)
        self._arrays: dict[int, Any] = {}
        self._instance = self._needs = self._wanted = ""
        self._size = 0  # That the latest requirements asked for.

    def array(self, made: Any) -> None:
        self._arrays[_address(made)] = made

    def wanting(self, properties: int) -> None:
        self._wanted = _number(properties, "memory properties")

    def staged(self, memory: Array, write: bool) -> None:
        ends = self.script.address(memory.ctypes.data), self.script.host(memory, write)
        to, source = ends if write else ends[::-1]
        self.script.add(f"memcpy({to}, {source}, {memory.nbytes});")

    def call(
        self, name: str, make: Callable[[], Any], function: Any, given: Any, named: Any
    ) -> Any:
        if _LEFT_OUT.match(name):
            return make()
        script, prototype = self.script, vk.ffi.typeof(f"PFN_{name}")
        if name == "vkCreateDevice":
            return self._open_device(make, given)
        gives = bool(_GIVES_SOMETHING.match(name))
        pairs = list(zip(prototype.args, given, strict=True))[: -1 if gives else None]
        places = ["stages" if name == "vkCmdPipelineBarrier" else ""] * len(pairs)
        if name in _FITTING:
            places[2] = ".handle"
        words = [self._value(*pair, place) for pair, place in zip(pairs, places, strict=True)]
        if name == "vkCreateImage" and "DRM_FORMAT_MODIFIER" not in words[1]:
            words[1] = f"claimed({self.handle(('gpu', words[0]))}, {words[1]})"
        variable = self._variable(name, prototype.args[-1].item, given[-1]) if gives else ""
        if name in _FITTING:
            script.add(f"{variable}.sType = VK_STRUCTURE_TYPE_{_FITTING[name]};")
        if gives:
            words.append(
                {"commands": "", "mapped": "(void **)&"}.get(variable.rstrip("0123456789"), "&")
                + variable
            )
        if "MemoryRequirements" in name and given[1].pNext:
            name = "plane_requirements"
        elif "MemoryRequirements" in name:  # The older form says the same in fewer words.
            kind = name.removeprefix("vkGet").partition("Memory")[0]
            name, words[1] = (
                name[:-1],
                self.handle((f"Vk{kind}", _address(getattr(given[1], kind.lower())))),
            )
        callee = f"FROM_DEVICE({words[0]}, {name})" if name.endswith("KHR") else name
        macro = "CALL" if prototype.result.kind == "void" else "VK"
        result = script.make(
            f"{macro}({callee}({', '.join(words)}));", make, *filter(None, [variable])
        )
        if gives:
            self._bind(name, variable, given)
        return result

    def _open_device(self, make: Callable[[], Any], given: Any) -> Any:
        """The helper enables only the extensions that are used, so that more drivers can judge."""
        script, family = self.script, given[1].pQueueCreateInfos.queueFamilyIndex
        gpu = script.variable("gpu", "VkPhysicalDevice")
        variable = script.variable("device", "VkDevice")
        script.bind(("gpu", variable), gpu)  # It lasts only as long as this device's instance.
        text = f"VK(open_device({gpu} = choose_gpu({self._instance}), {family}, &{variable}));"
        result = script.make(text, make, variable)
        self._bind("vkCreateDevice", variable, given)
        return result

    def _variable(self, name: str, kind: Any, output: Any) -> str:
        if name == "vkAllocateCommandBuffers":
            return self.script.variable("commands", "VkCommandBuffer", f"[{len(output)}]")
        if _is_handle(kind):
            stem = re.sub("(?<=[a-z])(?=[A-Z])", "_", _type_name(kind)[2:]).lower()
            return self.script.variable(stem, _type_name(kind))
        if name == "vkMapMemory":
            return self.script.variable("mapped", "bytes *")
        if name in _OTHER_ANSWERS:
            return self.script.variable(_OTHER_ANSWERS[name], _type_name(kind))
        if kind.kind == "struct":
            return self.script.variable("needs", "VkMemoryRequirements")
        return self.script.variable(*(("handle", "HANDLE") if "Win32" in name else ("fd", "int")))

    def _bind(self, name: str, variable: str, given: Any) -> None:
        script, output = self.script, given[-1]
        kind = vk.ffi.typeof(output).item
        if name == "vkAllocateCommandBuffers":
            for index, commands in enumerate(output):
                script.bind((_type_name(kind), _address(commands)), f"{variable}[{index}]")
        elif _is_handle(kind):
            script.bind((_type_name(kind), _address(output[0])), variable)
            self._instance = variable if name == "vkCreateInstance" else self._instance
        elif name == "vkMapMemory":
            script.bind_memory(_address(output[0]), given[3], variable)
        elif name == "vkGetImageSubresourceLayout":  # The importer is given these as numbers.
            for field in ("offset", "rowPitch"):
                script.add(f"assume_answer({variable}.{field}, {getattr(output, field)});")
        elif name in _FITTING:
            script.add(f"{self._needs}.memoryTypeBits &= {variable}.memoryTypeBits;")
        elif kind.kind == "struct":
            self._needs, self._size = variable, output.memoryRequirements.size
        else:
            script.bind(("descriptor", _signed(output[0])), variable)

    def _value(self, ctype: Any, value: Any, place: str = "", count: int | None = None) -> str:
        if place.endswith((".fd", ".handle")):
            return self.descriptor(_signed(value))
        if ctype.kind == "enum":
            return str(vk.ffi.string(vk.ffi.cast(ctype, value)))
        if ctype.kind == "primitive":
            return repr(value) if isinstance(value, float) else self._integer(value, place)
        if ctype.kind == "array":
            return f"{{ {', '.join(self._value(ctype.item, item) for item in value)} }}"
        if ctype.kind != "pointer":
            return self._structure(ctype, value)
        if not value:
            return "NULL"
        if _is_handle(ctype):
            return self.handle((_type_name(ctype), _address(value)))
        if ctype.item.cname == "char":
            return string(vk.ffi.string(value).decode())
        if ctype.item.kind == "void":
            value = chained(value) if place.endswith("pNext") else value
            ctype = vk.ffi.typeof(value)
        length = len(self._arrays.get(_address(value), [None])) if count is None else count
        items = [self._value(ctype.item, value[index]) for index in range(length)]
        if length == 1 and (tagged := re.fullmatch(_TAGGED, items[0])):
            return f"NEW({_type_name(ctype.item)}, {tagged[1]})"
        if _is_handle(ctype.item) and length == 1 and items != ["NULL"]:
            return f"&{items[0]}"
        if ctype.item.kind == "struct" and length == 1:
            return f"&({_type_name(ctype.item)}){items[0]}"
        return f"({_type_name(ctype.item)}[]){{ {', '.join(items)} }}" if items else "NULL"

    def _integer(self, value: int, place: str) -> str:
        if place.endswith(".allocationSize"):
            size = f"{value - self._size} + {self._needs}.size".removeprefix("0 + ")
            self.script.bind(("allocation", value), size)
            return size
        if place.endswith(".enabledLayerCount"):
            return "has_emulator()"
        return _number(value, place)

    def _structure(self, ctype: Any, value: Any) -> str:
        name, fields, count = _type_name(ctype), [], None
        if re.fullmatch(r"Vk(Extent|Offset)\dD", name):
            return f"{{ {', '.join(str(getattr(value, field)) for field, _ in ctype.fields)} }}"
        for field, described in ctype.fields:
            item, is_list = getattr(value, field), count is not None and field.startswith("p")
            if field == "memoryTypeIndex":
                text = f"memory_type({self._needs}.memoryTypeBits, {self._wanted})"
            elif ctype.kind == "union" and field not in _OF_A_UNION:
                continue
            elif item or field == "sType":
                text = self._value(
                    described.type, item, f"{name}.{field}", count if is_list else None
                )
            else:
                text = "NULL"
            if text not in ("NULL", "{ 0 }", "{ 0, 0, 0 }"):
                fields.append(f".{field} = {text}")
            count = item if field.endswith("Count") else None
        return f"{{ {', '.join(fields) or 0} }}"
