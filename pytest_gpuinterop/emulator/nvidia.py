"""The faults of NVIDIA's driver 580.178.04, as the catalogue imitates them.

Each needs the quirk of that name, which has what the driver declines and chooses. A row's cases
are those of its own route, although a fault of EGL shows on the OpenGL ES route too.
"""

from functools import partial

from pytest_gpuinterop.base.causes import SYNCHRONISATION, Cause
from pytest_gpuinterop.emulator.fault import EmulatedFault

_BAD_PARAMETER, _INVALID_OPERATION, _OUT_OF_MEMORY = 0x300C, 0x502, 0x505
_seen = partial(EmulatedFault, quirk="nvidia")

# fmt: off
FAULTS = (
    _seen("vk-nvidia-last-instance", "Destroying the last Vulkan instance ends EGL's display",
          "vk-gl", "last-instance", "end-display",
          Cause.CONTEXT_LOST, "scenario/last-instance"),
    _seen("vk-nvidia-old-copy", "After a download and an upload, a download misses Vulkan's write",
          "vk-gl", "download role=import", "old-copy",
          Cause.OLD_COPY, "scenario/sequence.tour.2d"),
    _seen("egl-nvidia-old-copy", "A download gives an old copy after a sibling's write",
          "egl-image", "download role=source,target", "old-copy",
          Cause.OLD_COPY, "r8/2d/gl2.*-to-gl.download"),
    _seen("egl-nvidia-immutable-cube", "Of an immutable cube, only the first face gets an image",
          "egl-image", "create-image target=cube storage=immutable layer=1..",
          f"error {_BAD_PARAMETER}",
          Cause.REFUSED, "r8/cube/* !*/mutable"),
    _seen("egl-nvidia-slice", "A 3D slice is right as an attachment, and wrong as a texture",
          "egl-image", "make-sibling part=slice", "scramble-texture",
          Cause.TILED, "r8/3d/gl.upload-to-gl2.download"),
    _seen("egl-nvidia-large-slice", "A large slice gives GL_OUT_OF_MEMORY",
          "egl-image", "use-sibling part=slice width=128..", f"error {_OUT_OF_MEMORY}",
          Cause.REFUSED, "r8/3d/*/large"),
    _seen("egl-nvidia-level", "Level 1 of a small texture is wrong as an attachment",
          "egl-image", "make-sibling part=level format=rgba8,rgba16f width=16..32",
          "scramble-attachment",
          Cause.TILED, "rgba8/2d-mip1/gl.upload-to-gl2.readpixels"),
    _seen("egl-nvidia-srgb", "The sibling of an sRGB texture acts as a linear one",
          "egl-image", "make-sibling format=srgb8,srgb8_alpha8", "as-linear",
          Cause.SRGB_MISSED, "srgb8*/2d/gl.upload-to-gl*.sample"),
    _seen("egl-nvidia-upload-refused", "OpenGL ES refuses to upload some formats to a sibling",
          "egl-image", "upload-to-image api=es format=r16,rg8,rg16,rg16f,rgba16",
          f"error {_INVALID_OPERATION}",
          Cause.REFUSED, "rg8/2d/gles.upload-*"),
    _seen("egl-nvidia-level-code", "A level that does not exist gives EGL_BAD_PARAMETER",
          "egl-image", "create-image exists=0", f"error {_BAD_PARAMETER}",
          Cause.WRONG_ERROR_CODE, "scenario/misuse.no-such-level"),
    _seen("cuda-nvidia-upload-overtakes", "After an unmap, glBufferSubData overtakes a kernel",
          "cuda-gl", "unmap target=buffer kernels=2..", "upload-overtakes",
          Cause.STALE, "scenario/overwritten.implicit.buffer.cuda-to-gl", blame=SYNCHRONISATION),
    _seen("cuda-nvidia-immediate-mode", "A map does not wait for a draw in immediate mode",
          "cuda-gl", "map drawn=immediate use=2..", "skip",
          Cause.STALE, "scenario/immediate-mode.*", blame=SYNCHRONISATION),
    _seen("cuda-nvidia-duplicate-code", "A resource that is listed twice is said to be mapped",
          "cuda-gl", "misuse mistake=duplicate", "error 208",
          Cause.WRONG_ERROR_CODE, "scenario/misuse.map-duplicates"),
    _seen("vk-cuda-nvidia-short-chain", "With less than a full mip chain, layers lie elsewhere",
          "vk-cuda", "map-array layered=1 chain=short", "narrow-layers",
          Cause.TILED, "rgba8/2d-array/vk.copy-to-cuda.copy/mip?"),
    _seen("vk-cl-nvidia-context-leak", "Each context that imports memory leaks a file descriptor",
          "vk-cl", "first-import", "leak-descriptor",
          Cause.DESCRIPTOR_LEAK, "scenario/leak.peer-contexts"),
    _seen("vk-cl-nvidia-array-copy", "Copies between a 1D array and a buffer are refused",
          "vk-cl", "copy-with-buffer image=1d-array", "error -30",
          Cause.REFUSED, "rgba8/1d-array/*device-copy*", blame="opencl"),
)
# fmt: on
