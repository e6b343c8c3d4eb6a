"""Why an item is not used. Each row has routes, a pattern for the items, and the reason."""

import re
from fnmatch import fnmatchcase

_QUERY = "It only asks about an object, and moves no data"
_NOT_YET = "Not tested yet"

# fmt: off
REASONS = [
    ("cl-* cuda-* vk-* dmabuf-*", r".*(WIN32|D3D11|WGL|CGL).*",
     "It is for Windows or macOS, and this is measured on Linux"),
    ("*", r".*D3D12.*", "No route has Direct3D 12"),
    ("*", r".*(NVSCI|FABRIC|_PROTECTED_|_SPARSE|DEFERRED_MAPPING|VIDEO_ENCODE).*|cuMemMapArrayAsync"
          r"|CU_MEM_HANDLE_TYPE_GENERIC",
     "It is for Tegra, clusters, video engines, or protected or sparse memory"),
    ("*", r".*_HOST_(ALLOCATION|MAPPED).*", "It imports the host's memory, and no other API's"),
    ("cuda-vk vk-*", r".*DMA_?BUF.*|.*SYNC_FD.*|vkGetMemoryFdPropertiesKHR",
     "The route has opaque handles. Vulkan's dma-bufs and sync files are on the dma-buf routes"),
    ("dmabuf-* d3d11-vk", r".*_OPAQUE_FD_BIT", "Opaque descriptors are on the other routes"),
    ("d3d11-vk", r".*(_OPAQUE_WIN32|DMA_BUF).*|vkGetMemoryWin32HandleKHR",
     "Direct3D exports here"),
    ("cl-*", r"CL_GLX_DISPLAY_KHR", "It is used with `--gpu-window=glfw`"),
    ("cl-*", r".*_MULTISAMPLE.*|CL_GL_NUM_SAMPLES",
     "No OpenCL driver for CPUs has `cl_khr_gl_msaa_sharing`. The cases run where one does"),
    ("cl-* d3d11-cl", r".*INTEL", "It belongs to a vendor's extension"),
    ("*es", r"GL_TEXTURE_(1D.*|RECTANGLE)|gl(Texture|NamedBuffer)Storage.*|glTexStorageMem1DEXT",
     "OpenGL ES has no such target, and no direct state access"),
    ("egl-image-es dmabuf-gl", r"glEGLImageTargetTextureStorageEXT", "The importer is OpenGL ES"),
    ("vk-gles", r"GL_TILING_TYPES_EXT|GL_LINEAR_TILING_EXT",
     "OpenGL ES cannot be asked whether a 2D texture may be linear"),
    ("vk-gl*", r"GL_LAYOUT_DEPTH_.*READ_ONLY.*", f"{_NOT_YET}: depth in read-only layouts"),
    ("vk-gl*", r".*3DMultisample.*", f"{_NOT_YET}: arrays of multisample textures"),
    ("vk-gl*", r"gl(Get)?SemaphoreParameter.*", "Its only parameter is for Direct3D 12's fences"),
    ("*", r"glIsSemaphoreEXT|eglGetSyncAttribKHR|EGL_SYNC_(PRIOR|CONDITION).*|clGetSemaphoreInfoKHR"
          r"|cuMemGet(Access|AllocationProp.*)|GL_(TEXTURE_BINDING|SAMPLER)_EXTERNAL_OES"
          r"|GL_REQUIRED_TEXTURE_IMAGE_UNITS_OES|CU_MEM_ALLOC_GRANULARITY_RECOMMENDED",
     _QUERY),
    ("*", r"clRetainSemaphoreKHR|cuMemRetainAllocationHandle", "It only counts a reference"),
    ("*", r".*_(FLAGS|TYPE|PROT)_NONE", "It asks for nothing, which is the default"),
    ("cuda-vk cuda-cuda", r"cuMemPool.*", f"{_NOT_YET}: memory pools, which share in another way"),
    ("cuda-vk cuda-cuda", r".*_PROT_READ", f"{_NOT_YET}: read-only mappings"),
    ("*cuda*", r".*TEXTURE_GATHER|.*DEPTH_TEXTURE", f"{_NOT_YET}: gathers, and depth in CUDA"),
    ("cuda-gl", r"cuGL(CtxCreate|Init|.*BufferObject.*)", "CUDA deprecated it in 3.0 or in 5.0"),
    ("cuda-gl", r"CU_GL_DEVICE_LIST_.*_FRAME", "It is for SLI"),
    ("cuda-vk dmabuf-cpu dmabuf-gl", r"vkGetMemoryFdKHR|vkGetImageDrmFormatModifierProp.*",
     "Vulkan only imports here"),
    ("cuda-vk", r"cuMemImportFromShareableHandle", "CUDA only exports here"),
    ("cuda-vk vk-cl vk-cuda vk-gl*", r"vkImportSemaphoreFdKHR|clGetSemaphoreHandleForTypeKHR",
     "Vulkan exports the semaphores here"),
    ("dmabuf-vk", r"vkGetImageDrmFormatModifierProp.*",
     "Each image is made with a list of one modifier, so there is no choice to ask about"),
    ("dmabuf-*", r".*CHROMA.*SITING.*",
     "A driver may ignore this hint, so the test data looks alike with any siting"),
    ("dmabuf-*", r"EGL_DMA_BUF_PLANE3.*",
     "Only a GPU's modifiers have a fourth plane. It is passed where one does"),
    ("dmabuf-gl", r"EGL_(DMA_BUF_PLANE[12]|YUV|SAMPLE_RANGE|ITU).*", "OpenGL exports no YUV"),
    ("egl-*", r"EGL_NATIVE_PIXMAP_KHR", "A pixmap is the window system's, and no API's"),
    ("egl-image-es", r"EGL_GL_TEXTURE_(3D|ZOFFSET|CUBE).*",
     "llvmpipe declines these in OpenGL ES. The cases run where a driver does not"),
    ("d3d11-cl", r"CL_(CONTEXT_D3D11_PREFER_SHARED_RESOURCES|MEM_D3D11_RESOURCE)_KHR", _QUERY),
    ("d3d11-cl", r"CL_D3D11_DXGI_ADAPTER_KHR", "OpenCL's device is found from Direct3D's device"),
    ("d3d11-cuda", r"CU_GRAPHICS_REGISTER_FLAGS_(READ_ONLY|WRITE_DISCARD)",
     "cudaD3D11.h does not allow these, so the map's flags give the access"),
    ("d3d11-cuda", r"cuGraphicsResourceGetMappedMipmappedArray",
     f"{_NOT_YET}: a whole chain of Direct3D's mipmaps. Each level is mapped alone"),
    ("d3d11-gl", r"wglDXObjectAccessNV|WGL_ACCESS_(READ_ONLY|WRITE_DISCARD)_NV",
     f"{_NOT_YET}: WGL's read-only and discarding access"),
    ("d3d11-gl", r"wglDXSetResourceShareHandleNV", "Only Direct3D 9 needs it"),
    ("d3d11-gl", r"glImportMemoryWin32NameEXT", f"{_NOT_YET}: handles that are opened by name"),
    ("d3d11-gl", r"GL_HANDLE_TYPE_OPAQUE_WIN32.*", "Those are Vulkan's handles, as on `vk-gl`"),
    ("d3d11-gl", r"GL_DEVICE_NODE_MASK_EXT", "It is for linked adapters"),
]
# fmt: on


def rows_for(route, item):
    return [
        row
        for row in REASONS
        if any(fnmatchcase(route, glob) for glob in row[0].split()) and re.fullmatch(row[1], item)
    ]
