"""Vulkan's functions, constants and structures, through the `vulkan` package's cffi layer.

The package's own wrappers convert every argument in Python, which costs more than a small case.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from typing import Any

from pytest_gpuinterop.base import last_call, recording, trace
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import DriverError, Unavailable, debian_packages

Handle = Any  # A cffi pointer.

_ITEMS_TRACED = 8
_TAGGED: dict[int, Any] = {}  # The pointer type of each sType that `struct` has used.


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
            "Install it and your GPU's Vulkan driver"
            + debian_packages("libvulkan1 mesa-vulkan-drivers"),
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


def _described(value: Any, inside: bool = False) -> str:
    """For the trace: what an argument points to, with a structure's fields that are not zero."""
    ffi = vk.ffi
    if not isinstance(value, ffi.CData):
        return repr(value)
    kind = ffi.typeof(value)
    if kind.kind == "array":
        if kind.item.cname == "char":
            return repr(text(value))
        return f"[{', '.join(_described(item, True) for item in islice(value, _ITEMS_TRACED))}]"
    if kind.kind == "struct":
        return f"{{{' '.join(_described_fields(value))}}}"
    if kind.kind != "pointer":
        return repr(value)
    # The name of a handle's opaque structure ends in _T, and a field may point to no items.
    if value and not (inside or kind.item.kind == "void" or kind.item.cname.endswith("_T")):
        return f"&{_described(value[0], True)}"
    return hex(int(ffi.cast("uintptr_t", value)))


def chained(link: Any) -> Any:
    """A `pNext` as a pointer to the structure that its `sType` names."""
    return vk.ffi.cast(_TAGGED[vk.ffi.cast("VkStructureType *", link)[0]], link)


def _described_fields(structure: Any) -> Iterator[str]:
    for name, _ in vk.ffi.typeof(structure).fields:
        field = getattr(structure, name)
        if name == "pNext" and field:
            link = chained(field)
            yield f"pNext={vk.ffi.typeof(link).item.cname.split()[-1]}{_described(link[0])}"
        elif field and name != "sType":
            yield f"{name}={_described(field, True)}"


class _Vulkan:
    """All of Vulkan: `vk.vkCreateImage` is a checked function, and `vk.VK_TRUE` a constant."""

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


def address_in_driver(device: Handle) -> int:
    """That of a function which the loader leaves to the driver, as most layers do."""
    found = _binding().lib.vkGetDeviceProcAddr(device, b"vkGetRenderAreaGranularity")
    return int(vk.ffi.cast("uintptr_t", found))


@cache
def _layout(name: str) -> tuple[Any, dict[str, int], set[str]]:
    """A structure's pointer type, its `sType`, and the fields that point to the caller's memory."""
    pointer = vk.ffi.typeof(f"{name} *")
    names = [field for field, _ in pointer.item.fields]
    borrowing = {field for field in names if re.match("p+[A-Z]", field)}
    if names[0] != "sType":
        return pointer, {}, borrowing
    words = re.findall(r"Win32|[A-Z]+(?![a-z])|[A-Z][a-z]+|\d+", name)[1:]
    tag = getattr(vk, "VK_STRUCTURE_TYPE_" + "_".join(words).upper())
    _TAGGED[tag] = pointer
    return pointer, {"sType": tag}, borrowing


def struct(name: str, /, **fields: Any) -> Any:
    """A pointer to a new structure, which has its `sType` and keeps what it points to alive."""
    pointer, tag, borrowing = _layout(name)
    made = vk.ffi.new(pointer, tag | fields)
    return made if borrowing.isdisjoint(fields) else vk.ffi.gc(made, lambda _: fields)


def array(item: str, values: Any) -> Any:
    made = vk.ffi.new(f"{item}[]", values)
    recording.note("vk.array", made)
    return made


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
