"""What each route rests on, and where in a trace each thing shows."""

import re
from typing import NamedTuple

from tests.coverage.registries import declared

_ANY_CALL = r"^{}\w+\((.*)"


class Part(NamedTuple):
    """Some of a file's names. `shown` finds the arguments in which such a constant would be."""

    file: str
    extension: str = ""
    functions: str = ".*"  # These two choose among the names.
    constants: str = ".*"
    shown: str = ""
    are_bits: bool = False

    def items(self, trace):
        """Whether the trace has each name."""
        found = declared(self.file, self.extension)
        for name in filter(re.compile(self.functions).fullmatch, found.functions):
            yield name, f"\n{name}(" in trace
        anywhere = _ANY_CALL.format(re.match("w?gl|egl|cl|vk|cu", self.file)[0])
        arguments = " ".join(re.findall(self.shown or anywhere, trace, re.MULTILINE))
        words = set(re.findall(r"\w+", arguments))
        numbers = {int(word) for word in words if word.isdecimal()}
        for name in filter(re.compile(self.constants).fullmatch, found.constants):
            value = found.constants[name]
            has_bit = self.are_bits and any(number & value for number in numbers)
            by_number = value in numbers and (self.shown or value >= 0x1000)
            yield name, bool(name in words or has_bit or by_number)


def _calls(file, pattern):
    return Part(file, functions=pattern, constants="")


def _values(file, pattern, shown, are_bits=False):
    return Part(file, functions="", constants=pattern, shown=shown, are_bits=are_bits)


def _whole(file, names):
    return [Part(file, name) for name in names.split()]


def _vulkan(names):
    return [Part("vk.xml", name, constants="") for name in names.split()]


def _cl_flags(calls):
    return _values("cl.h", "CL_MEM_(READ_WRITE|(READ|WRITE)_ONLY)", rf"^{calls}, (\d)", True)


_FACES = "CUBE_MAP_(POSITIVE|NEGATIVE)_[XYZ]"
_CL_GL = [
    Part("cl_gl.h", constants="(?!CL_INVALID|CL_GL_OBJECT|CL_COMMAND).*"),
    _cl_flags(r"clCreateFromGL\w+\(\w+"),
    _values(
        "gl.xml",
        f"GL_TEXTURE_([12]D(_ARRAY)?|3D|RECTANGLE|BUFFER|2D_MULTISAMPLE(_ARRAY)?|{_FACES})",
        r"^clCreateFromGLTexture\(\w+, \d, (\w+)",
    ),
]
_CUDA_GRAPHICS = [
    _calls("cuda.h", "cuGraphics.*"),
    _values("cuda.h", "CU_GRAPHICS_MAP_RESOURCE_FLAGS_.*", r"^cuGraphics\w+MapFlags.*, (\d)\)"),
    _values("cuda.h", "CU_GRAPHICS_REGISTER_FLAGS_.*", r"^cuGraphics\w+Register.*, (\d+)\)", True),
]
_CUDA_GL = [
    *_CUDA_GRAPHICS,
    Part("cudaGL.h", constants="CU_GL_DEVICE_LIST_.*"),
    _values(
        "gl.xml",
        "GL_TEXTURE_(2D|RECTANGLE|CUBE_MAP|3D|2D_ARRAY)|GL_RENDERBUFFER",
        r"^cuGraphicsGLRegisterImage\(\w+, (\w+)",
    ),
]
_CUDA_SEMAPHORES = [
    _calls("cuda.h", "cu.*ExternalSemaphores?(Async)?"),
    Part("cuda.h", functions="", constants="CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_.*"),
]
_CUDA_IMPORTS = [
    *_CUDA_SEMAPHORES,
    Part("cuda.h", "", "cu.*ExternalMemory.*", "CU_EXTERNAL_MEMORY_HANDLE_TYPE_.*"),
    _values("cuda.h", "CUDA_EXTERNAL_MEMORY_DEDICATED", r"^cuImportExternalMem.*flags : (\d)"),
    _values("cuda.h", "CUDA_ARRAY3D_(?!2D).*", r"^cuExternalMemoryGet.*Flags : (\d+)", True),
]
_CUDA_EXPORTS = [
    _calls("cuda.h", "cuMem(Address.*|Create|Release|Map|Unmap|[GS]etAccess|\\w+ShareableHandle)"),
    _calls("cuda.h", "cuMem(GetAllocation.*|RetainAllocationHandle|MapArrayAsync)"),
    Part("cuda.h", "", "", "CU_MEM_(HANDLE_TYPE|ACCESS_FLAGS|ALLOC_GRANULARITY)_.*"),
]
_MEMORY_TYPES = _values(
    "vk.xml",
    "VK_EXTERNAL_MEMORY_HANDLE_TYPE_.*_BIT(_EXT)?",
    r"VkExternalMemory\w+CreateInfo{.*?handleTypes=(\d+)",
    True,
)
_VULKAN_MEMORY = [*_vulkan("VK_KHR_external_memory_fd"), _MEMORY_TYPES]
_VULKAN_SEMAPHORES = [
    *_vulkan("VK_KHR_external_semaphore_fd"),
    _values(
        "vk.xml",
        "VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_.*_BIT",
        r"^vk(?:Get|Import)Semaphore.*handleType=(\d+)",
        True,
    ),
]
_VULKAN = [*_VULKAN_MEMORY, *_VULKAN_SEMAPHORES]
_GL_MEMORY = _whole(
    "gl.xml", "GL_EXT_memory_object GL_EXT_memory_object_fd GL_EXT_semaphore GL_EXT_semaphore_fd"
)
_GL_ON_IMAGES = _whole("gl.xml", "GL_OES_EGL_image GL_EXT_EGL_image_storage")
_EGL_IMAGE = [
    *_whole("eglext.h", "EGL_KHR_image EGL_KHR_image_base EGL_KHR_fence_sync EGL_KHR_wait_sync"),
    *(
        Part("eglext.h", f"EGL_KHR_gl_{source}_image")
        for source in ("texture_2D", "texture_3D", "texture_cubemap", "renderbuffer")
    ),
    *_GL_ON_IMAGES,
]
_CL_IMPORTS = [
    _calls("cl_ext.h", r"cl\w+(ExternalMemObjects|Semaphore\w*)KHR"),
    _calls("cl.h", r"clCreate(Buffer|Image)WithProperties"),
    Part("cl_ext.h", "", "", "CL_(EXTERNAL_MEMORY|SEMAPHORE)_HANDLE_.*"),
    _cl_flags(r"clCreate(?:Buffer|Image)WithProperties\(.*?\]"),
]
_DMA_BUF = [
    *_whole("eglext.h", "EGL_EXT_image_dma_buf_import EGL_EXT_image_dma_buf_import_modifiers"),
    *_whole("gl.xml", "GL_OES_EGL_image_external"),
    *_GL_ON_IMAGES,
    *_vulkan("VK_EXT_image_drm_format_modifier"),
    *_VULKAN_MEMORY,
]

PARTS = {
    "cl-gl": _CL_GL,
    "cl-gles": _CL_GL,
    "cuda-gl": _CUDA_GL,
    "vk-gl": [*_GL_MEMORY, *_VULKAN],
    "vk-gles": [*_GL_MEMORY, *_VULKAN],
    "egl-image": _EGL_IMAGE,
    "egl-image-es": _EGL_IMAGE,
    "vk-vk": _VULKAN,
    "vk-cuda": [*_CUDA_IMPORTS, *_VULKAN],
    "vk-cl": [*_CL_IMPORTS, *_VULKAN],
    "cuda-vk": [*_CUDA_EXPORTS, *_CUDA_SEMAPHORES, *_VULKAN],
    "cuda-cuda": _CUDA_EXPORTS,
    "dmabuf-cpu": _DMA_BUF,
    "dmabuf-vk": _DMA_BUF,
    "dmabuf-gl": [*_DMA_BUF, *_whole("eglext.h", "EGL_MESA_image_dma_buf_export")],
    "d3d11-cl": [
        Part("cl_d3d11.h", constants="(?!CL_INVALID|CL_COMMAND|CL_D3D11_RESOURCE).*"),
        _cl_flags(r"clCreateFromD3D11\w+\(\w+"),
    ],
    "d3d11-cuda": _CUDA_GRAPHICS,
    "d3d11-gl": [
        Part("wgl.xml", "WGL_NV_DX_interop", constants=""),
        _values("wgl.xml", "WGL_ACCESS_.*_NV", r"^wglDX(?:Register|ObjectAccess).*, (\d)\)"),
        *_whole("gl.xml", "GL_EXT_memory_object_win32 GL_EXT_win32_keyed_mutex"),
    ],
    "d3d11-vk": [*_vulkan("VK_KHR_external_memory_win32"), _MEMORY_TYPES],
}


def usage(route, trace):
    """By name, whether the trace has each item of the route."""
    return {name: used for part in PARTS[route] for name, used in part.items(trace)}
