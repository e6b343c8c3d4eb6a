"""What the templates need to know of a case's Vulkan side."""

from typing import Any

from pytest_gpuinterop.apis.gl.external import USES
from pytest_gpuinterop.apis.vulkan import VULKAN, buffer, image, image_plan, memory, shaders
from pytest_gpuinterop.apis.vulkan.external import usage_flags
from pytest_gpuinterop.formats import Format, codecs
from pytest_gpuinterop.repro.portable.texel_bits import TexelBits, layout_of, peer_end
from pytest_gpuinterop.suite.case import Case

MACRO = "VK"

_GL_FUNCTIONS = (
    "GetUnsignedBytev GetUnsignedBytei_v CreateMemoryObjects DeleteMemoryObjects ImportMemoryFd "
    "MemoryObjectParameteriv BufferStorageMem TexStorageMem1D TexStorageMem2D TexStorageMem3D "
    "TexStorageMem2DMultisample GenSemaphores ImportSemaphoreFd SignalSemaphore WaitSemaphore"
)


def _layout(fmt: Format) -> TexelBits:
    """Depth lies at the low end of its word. The program keeps stencil in a word after it."""
    if fmt.has_stencil:
        return TexelBits(8, (0, 32))
    return TexelBits(codecs.texel_bytes(fmt), (0,)) if fmt.is_depth else layout_of(fmt)


def _claims(method: str, writes: bool, is_image: bool) -> list[tuple[str, str]]:
    """Each C variable that must have a bit for the method to be allowed, and that bit."""
    end = "DST" if writes else "SRC"
    if not is_image:
        feature = f"VK_FORMAT_FEATURE_{_descriptor(writes, is_image)}_BIT"
        claims = [] if method == "copy" else [("features", feature)]
    else:
        use = {"sample": "SAMPLED", "image": "STORAGE"}.get(method, f"TRANSFER_{end}")
        claims = [("image_info.usage", f"VK_IMAGE_USAGE_{use}_BIT")]
    if method == "blit":
        claims.append(("features", f"VK_FORMAT_FEATURE_BLIT_{end}_BIT"))
    if method == "image":
        claims.append(("VK_TRUE", "enabled.shaderStorageImageWriteWithoutFormat"))
    return claims


def _descriptor(writes: bool, is_image: bool) -> str:
    if is_image:
        return "STORAGE_IMAGE" if writes else "SAMPLED_IMAGE"
    return "STORAGE_TEXEL_BUFFER" if writes else "UNIFORM_TEXEL_BUFFER"


def _shader(case: Case, method: str) -> dict[str, Any]:
    if method not in ("sample", "image"):
        return {"spirv": None}
    target = case.spec.target
    name = shaders.shader_name(method, case.spec.format, target)
    return {
        "spirv": [f"{word:#010x}" for word in memoryview(shaders.spirv(name)).cast("I")],
        "source": shaders.SOURCE.read_text("utf-8"),
        "compiler": " ".join(shaders.compile_command(name)),
        "local_size": shaders.LOCAL_SIZE,
        "descriptor": _descriptor(method == "image", target.is_image),
        "view_type": image.VIEW_TYPES.get(shaders.shape_of(target)),
    }


def facts(case: Case) -> dict[str, Any]:
    fmt, target = case.spec.format, case.spec.target
    end, verb = peer_end(case)
    gl_usage = {name: f"VK_IMAGE_USAGE_{usage_flags(fmt)[use]}_BIT" for name, use in USES.items()}
    gl_method = (case.writer if case.writer.at_home else case.reader).method.name
    aspects = {"d": ["DEPTH"], "ds": ["DEPTH", "STENCIL"]}.get(fmt.channels, ["COLOR"])
    return {
        "name": VULKAN.name,
        "includes": ["#include <vulkan/vulkan.h>"],
        "gl_functions": [f"gl{name}EXT" for name in _GL_FUNCTIONS.split()],
        "verb": verb,
        "method": end.method.name,
        "layout": _layout(fmt),
        "aspects": [f"VK_IMAGE_ASPECT_{aspect}_BIT" for aspect in aspects],
        "dimensions": image_plan.dimensions(target),
        "volume": image_plan.dimensions(target) == "3D",
        "tiling": "LINEAR" if case.spec.linear else "OPTIMAL",
        "uses": [
            (f"VK_IMAGE_USAGE_{use}_BIT", [f"VK_FORMAT_FEATURE_{need}_BIT" for need in needs])
            for use, needs in image_plan.USES
        ],
        "gl_usage": [gl_usage[gl_method]] if gl_method in gl_usage else [],
        "buffer_uses": [f"VK_BUFFER_USAGE_{use}_BIT" for use in buffer.USES],
        "texel_uses": buffer.TEXEL_USES,
        "offset": memory.OFFSET,
        "padding": buffer.PADDING,
        "value_format": image.value_format(fmt),
        "claims": _claims(end.method.name, verb == "write", target.is_image),
        **_shader(case, end.method.name),
    }
