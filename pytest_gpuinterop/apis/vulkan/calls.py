"""Vulkan's functions, constants and structures, through the `vulkan` package's cffi layer.

The package's own wrappers convert every argument in Python, which costs more than a small case.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from pytest_gpuinterop import last_call, trace
from pytest_gpuinterop.causes import Cause
from pytest_gpuinterop.errors import DriverError, Unavailable

Handle = Any  # A cffi pointer.

_ITEMS_TRACED = 8


@cache
def _binding() -> Any:
    try:
        import vulkan
    except ImportError as error:
        raise Unavailable(
            f"The Python package `vulkan` cannot be imported ({error})",
            "Run: pip install vulkan",
            Cause.BAD_BINDING,
        ) from None
    except OSError:
        raise Unavailable(
            "The Vulkan loader is not installed",
            "Install it and your GPU's Vulkan driver (Debian: libvulkan1 mesa-vulkan-drivers)",
        ) from None
    return vulkan


def checked(name: str, function: Any) -> Callable[..., Any]:
    returns_status = vk.ffi.typeof(function).result is vk.ffi.typeof("VkResult")
    crumb = last_call.padded(name)

    def call(*arguments: Any) -> Any:
        last_call.slot[:] = crumb
        result = function(*arguments)
        if returns_status and result < 0:
            word = vk.ffi.string(vk.ffi.cast("VkResult", result))
            raise DriverError(name, result, word, sticky=result == vk.VK_ERROR_DEVICE_LOST)
        return result

    return trace.logged(name, call, _described)


def _described(value: Any, depth: int = 0) -> str:
    """For the trace: what a pointer points to, and a structure's fields that are not zero."""
    ffi = vk.ffi
    if not isinstance(value, ffi.CData):
        return repr(value)
    kind = ffi.typeof(value)
    if kind.kind == "array":
        if kind.item.cname == "char":
            return repr(text(value))
        return f"[{', '.join(_described(item, depth) for item in list(value)[:_ITEMS_TRACED])}]"
    if kind.kind == "struct":
        fields = ((name, getattr(value, name)) for name, _ in kind.fields if name != "sType")
        return f"{{{' '.join(f'{n}={_described(v, depth + 1)}' for n, v in fields if v)}}}"
    if kind.kind != "pointer":
        return repr(value)
    # A handle points to a structure that has no fields, and a field may point to nothing yet.
    opaque = kind.item.kind == "void" or (kind.item.kind == "struct" and kind.item.fields is None)
    if value and not (opaque or depth):
        return f"&{_described(value[0], depth)}"
    return hex(int(ffi.cast("uintptr_t", value)))


class _Vulkan:
    """`vk.vkCreateImage` notes the last_call and raises `DriverError`; `vk.VK_*` are constants."""

    def __getattr__(self, name: str) -> Any:
        binding = _binding()
        if name.startswith("vk"):
            found = checked(name, getattr(binding.lib, name))
        elif name.startswith("VK_"):
            found = getattr(binding.lib, name)  # The package's own list has gaps.
        else:
            found = binding.ffi.NULL if name == "NULL" else getattr(binding, name)
        setattr(self, name, found)
        return found


vk: Any = _Vulkan()


def extension_function(device: Handle, name: str) -> Callable[..., Any]:
    address = vk.vkGetDeviceProcAddr(device, name.encode())
    if not address:
        raise DriverError("vkGetDeviceProcAddr", 0, f"no address for {name}")
    return checked(name, vk.ffi.cast(f"PFN_{name}", address))


@cache
def _layout(name: str) -> tuple[Any, dict[str, int]]:
    pointer = vk.ffi.typeof(f"{name} *")
    if pointer.item.fields[0][0] != "sType":
        return pointer, {}
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z][a-z]+|\d+", name)[1:]
    return pointer, {"sType": getattr(vk, "VK_STRUCTURE_TYPE_" + "_".join(words).upper())}


def struct(name: str, /, **fields: Any) -> Any:
    """A pointer to a new structure, which has its `sType` and keeps what it points to alive."""
    pointer, tag = _layout(name)
    return vk.ffi.gc(vk.ffi.new(pointer, tag | fields), lambda _: fields)


def array(item: str, values: Any) -> Any:
    return vk.ffi.new(f"{item}[]", values)


def output(kind: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function whose last parameter receives one handle or number, and return that."""
    result = vk.ffi.new(f"{kind} *")
    function(*arguments, result)
    return result[0]


def create(kind: str, device: Handle, /, **fields: Any) -> Handle:
    """`create("Image", device, ...)` is vkCreateImage with these fields in VkImageCreateInfo."""
    info = struct(f"Vk{kind}CreateInfo", **fields)
    return output(f"Vk{kind}", getattr(vk, f"vkCreate{kind}"), device, info, vk.NULL)


def listed(item: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """The array from a function that is called once for the count and once for the items."""
    count = vk.ffi.new("uint32_t *")
    function(*arguments, count, vk.NULL)
    items = array(item, count[0])
    function(*arguments, count, items)
    return items


def text(characters: Any) -> str:
    return str(vk.ffi.string(characters).decode(errors="replace"))
