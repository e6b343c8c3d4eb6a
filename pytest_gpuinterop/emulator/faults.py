"""The catalogue of faults that `--gpu-fault` switches on.

A row's cases follow from its conditions. `gl.*` is the direction from GL, which a fault in
`acquire` or `map` damages; `cl.*` and `cuda.*` go back through `release` or `unmap`. A partial
write takes both steps.
"""

import os
from collections.abc import Sequence
from functools import partial

from pytest_gpuinterop.base.causes import SYNCHRONISATION, Cause
from pytest_gpuinterop.base.names import matching
from pytest_gpuinterop.emulator.build import vulkan_layer_environment, wrapper_environment
from pytest_gpuinterop.emulator.fault import OF_THE_WRAPPER, EmulatedFault

_BAD_PARAMETER, _INVALID_OPERATION, _OUT_OF_MEMORY = 0x300C, 0x502, 0x505
_seen = partial(EmulatedFault, quirk="nvidia")

# fmt: off
# The faults of NVIDIA's driver 580.178.04. Each needs the quirk of that name. A row's cases are
# those of its own route, although a fault of EGL shows on the OpenGL ES route too.
NVIDIA_FAULTS = (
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


_CL_BGRA = 0x10B6
_CL_UNORM_INT16 = 0x10D3
_VK_NV12 = 1000156003
_Row = EmulatedFault


def _fourcc(code: str) -> int:
    return int.from_bytes(code.encode(), "little")


# fmt: off
_ROWS = (
    # Channels and conversions
    _Row("cl-swap-red-blue", "Red and blue arrive swapped",
         "cl-gl", "acquire format=rgba16 target=2d levels=1", "permute 0x2103",
         Cause.CHANNELS_PERMUTED, "rgba16/2d/gl.*"),
    _Row("cl-bgra-called-rgba", "The bytes are right, but kernels take them as BGRA",
         "cl-gl", "create format=rgba8 target=rectangle", f"hold-as-order {_CL_BGRA}",
         Cause.CHANNELS_PERMUTED, "rgba8/rectangle/*cl.kernel* rgba8/rectangle/cl.fill-*"),
    _Row("cl-opaque-alpha", "Alpha returns to GL at its maximum",
         "cl-gl", "release format=rgba16ui target=renderbuffer", "fill-channel 3",
         Cause.CONSTANT_CHANNEL, "rgba16ui/renderbuffer/cl.*"),
    _Row("cl-big-endian", "Words return to GL with their bytes reversed",
         "cl-gl", "release format=r32ui target=1d", "swap-bytes",
         Cause.BYTES_SWAPPED, "r32ui/1d/cl.*"),
    _Row("cl-snorm-as-unorm", "Kernels take signed data as unsigned",
         "cl-gl", "create format=rgba16_snorm target=3d", f"hold-as-type {_CL_UNORM_INT16}",
         Cause.SIGN_MISREAD, "rgba16_snorm/3d/*cl.kernel*"),
    _Row("cl-srgb-decoded", "Linear data is decoded as if it were sRGB",
         "cl-gl", "acquire format=rgba8 target=1d-array levels=1", "decode-srgb",
         Cause.SRGB_APPLIED, "rgba8/1d-array/gl.* rgba8/1d-array/*/partial !*/mip? !*/full-*"),
    _Row("cl-half-precision", "Floats return to GL with a half's precision",
         "cl-gl", "release format=rgba32f target=3d", "drop-low-bits 13",
         Cause.LOW_BITS_LOST, "rgba32f/3d/cl.*"),
    _Row("cl-through-float", "Integers arrive as a float would hold them",
         "cl-gl", "acquire format=rgba32ui target=1d", "through-float",
         Cause.THROUGH_FLOAT, "rgba32ui/1d/gl.* rgba32ui/1d/*/partial"),
    _Row("cuda-through-float", "Integers return to GL as a float would hold them",
         "cuda-gl", "unmap format=rg32ui target=rectangle", "through-float",
         Cause.THROUGH_FLOAT, "rg32ui/rectangle/cuda.*"),
    _Row("vk-through-float", "GL draws integers as a float would hold them",
         "vk-gl", "draw format=r32ui", "through-float",
         Cause.THROUGH_FLOAT, "r32ui/2d/gl.draw-*"),
    _Row("egl-through-float", "Integers are drawn to an image as a float would hold them",
         "egl-image", "draw format=r32ui role=target", "through-float",
         Cause.THROUGH_FLOAT, "r32ui/2d/gl2.draw-* r32ui/2d-mip0/gl2.draw-*"),
    _Row("cl-two-faults", "Red and blue arrive swapped, and all three texels early",
         "cl-gl", "acquire format=rgba16 target=rectangle", "permute-and-shift 0x2103",
         Cause.CHANNELS_PERMUTED, "rgba16/rectangle/gl.*", second_cause=Cause.SHIFTED),
    _Row("cuda-two-faults", "Red and green return to GL swapped, and all three texels early",
         "cuda-gl", "unmap format=rgba16 target=rectangle", "permute-and-shift 0x1023",
         Cause.CHANNELS_PERMUTED, "rgba16/rectangle/cuda.*", second_cause=Cause.SHIFTED),
    _Row("vk-two-faults", "GL draws red and blue swapped, and all three texels early",
         "vk-gl", "draw format=rgba16", "permute-and-shift 0x2103",
         Cause.CHANNELS_PERMUTED, "rgba16/2d/gl.draw-*", second_cause=Cause.SHIFTED),
    _Row("egl-two-faults", "A source is drawn with blue and alpha swapped, and three texels early",
         "egl-image", "draw format=rgba16 role=source", "permute-and-shift 0x0132",
         Cause.CHANNELS_PERMUTED, "rgba16/2d/gl.draw-*", second_cause=Cause.SHIFTED),
    _Row("cuda-swap-red-blue", "Red and blue arrive swapped",
         "cuda-gl", "map format=rgba16 target=2d levels=1", "permute 0x2103",
         Cause.CHANNELS_PERMUTED, "rgba16/2d/gl.*"),
    _Row("cuda-alpha-bits-first", "A packed texel arrives rotated by alpha's width",
         "cuda-gl", "map format=rgb10_a2 target=rectangle", "rotate-bits 2",
         Cause.BITS_ROTATED, "rgb10_a2/rectangle/gl.*"),
    _Row("cuda-unnormalised-fetch", "A fetch gives the code instead of its value",
         "cuda-gl", "fetch format=rg16 target=2d-array", "unnormalised",
         Cause.NORMALISATION_MISREAD, "rg16/2d-array/*-to-cuda.texture*"),
    _Row("cuda-srgb-ignored", "A fetch does not decode sRGB",
         "cuda-gl", "fetch format=srgb8_alpha8 target=2d levels=1", "ignore-srgb",
         Cause.SRGB_MISSED, "srgb8_alpha8/2d/*-to-cuda.texture*"),

    # Pitch and tiling
    _Row("cl-upside-down", "Rows arrive in reverse order",
         "cl-gl", "acquire format=rgba32f target=renderbuffer", "flip-rows",
         Cause.ROWS_FLIPPED, "rgba32f/renderbuffer/gl.*"),
    _Row("cl-wide-pitch", "Long rows are taken to start every 256 bytes",
         "cl-gl", "acquire format=r16ui target=2d width=4096..", "align-rows 256",
         Cause.WRONG_PITCH, "r16ui/2d/gl.*/wide"),
    _Row("cl-buffer-offset", "Data is taken from 64 bytes too far on",
         "cl-gl", "acquire format=r32f target=texture-buffer", "shift 64",
         Cause.SHIFTED, "r32f/texture-buffer/gl.*"),
    _Row("cl-lost-tail", "Only whole 64 KiB blocks of a large buffer return to GL",
         "cl-gl", "release target=buffer bytes=1048576..", "truncate 65536",
         Cause.TRUNCATED, "*/buffer/cl.*/large"),
    _Row("cl-wrong-width", "The image reports a width that is one too many",
         "cl-gl", "descriptor format=r8i target=1d-array", "widen 1",
         Cause.WRONG_DESCRIPTOR, "r8i/1d-array/gl.upload-to-cl.copy"),
    _Row("cl-narrow-width", "The image reports a width that is one too few",
         "cl-gl", "descriptor format=r8i target=rectangle", "widen -1",
         Cause.WRONG_DESCRIPTOR, "r8i/rectangle/*"),
    _Row("cl-buffer-size-rounded", "A buffer reports its size rounded up to pages",
         "cl-gl", "descriptor target=buffer", "round-size",
         Cause.WRONG_DESCRIPTOR, "scenario/buffer-size"),
    _Row("cl-tiled-when-large", "A large image arrives in 8x8 tiles",
         "cl-gl", "acquire format=rgba16f target=2d width=1000.. height=1000..", "tile 8",
         Cause.TILED, "rgba16f/2d/gl.*/large"),
    _Row("cl-tiled-power-of-two", "A 256x128 image returns to GL in 4x4 tiles",
         "cl-gl", "release format=r8 target=2d width=256 height=128", "tile 4",
         Cause.TILED, "r8/2d/cl.*/pot"),
    _Row("cuda-wrong-pitch", "Short rows return to GL as if they started every 256 bytes",
         "cuda-gl", "unmap format=rg32f target=2d levels=1 width=1..1024", "align-rows 256",
         Cause.WRONG_PITCH, "rg32f/2d/cuda.* !*/wide"),
    _Row("cuda-tiled-when-large", "A large image arrives in 16x16 tiles",
         "cuda-gl", "map format=rgba32f target=2d width=1000.. height=1000..", "tile 16",
         Cause.TILED, "rgba32f/2d/gl.*/large"),

    # Compression and fast clears
    _Row("cl-fast-clear", "A large image that is cleared to zeros and ones arrives as zeros",
         "cl-gl", "acquire format=rgba8 target=2d width=513..", "lose-fast-clear",
         Cause.ZEROS, "rgba8/2d/gl.clear-*/clears"),
    _Row("cuda-fast-clear", "A large renderbuffer that is cleared so arrives as zeros",
         "cuda-gl", "map format=rgba8 target=renderbuffer width=513..", "lose-fast-clear",
         Cause.ZEROS, "rgba8/renderbuffer/gl.clear-*/clears"),
    _Row("vk-fast-clear", "A clear to zeros and ones never reaches a large image's memory",
         "vk-gl", "clear format=rgba8 width=513.. zero-one=1", "skip",
         Cause.LOST_WRITE, "rgba8/2d/gl.clear-*/clears"),
    _Row("egl-fast-clear", "Such a clear of a large texture on an image is lost",
         "egl-image", "clear format=rgba8 width=513.. zero-one=1 role=target", "skip",
         Cause.LOST_WRITE, "rgba8/2d/gl2.clear-*/clears"),
    _Row("cl-compressed-blocks", "Flat 8x8 blocks of a large image arrive garbled",
         "cl-gl", "acquire format=rgba8 target=2d width=1000..", "garble-flat-blocks 8",
         Cause.COMPRESSION, "rgba8/2d/gl.*/blocks"),
    _Row("cuda-compressed-blocks", "Flat 32x32 blocks of a large image return to GL garbled",
         "cuda-gl", "unmap format=rgba8 target=2d width=1000..", "garble-flat-blocks 32",
         Cause.COMPRESSION, "rgba8/2d/cuda.*/blocks"),
    _Row("vk-compressed-blocks", "Flat 4x4 blocks that GL draws in a large image are garbled",
         "vk-gl", "draw format=rgba8 width=1000..", "garble-flat-blocks 4",
         Cause.COMPRESSION, "rgba8/2d/gl.draw-*/blocks"),
    _Row("egl-compressed-blocks", "Flat 16x16 blocks drawn in a large source are garbled",
         "egl-image", "draw format=rgba8 width=1000.. role=source", "garble-flat-blocks 16",
         Cause.COMPRESSION, "rgba8/2d/gl.draw-*/blocks"),

    # Ways in and out
    _Row("cl-fill-lost", "What clEnqueueFillImage writes to an array never reaches GL",
         "cl-gl", "release format=rgba8 target=2d-array by=clEnqueueFillImage", "skip",
         Cause.LOST_WRITE, "rgba8/2d-array/cl.fill-*"),
    _Row("cl-levels-from-base", "Levels are counted from the texture's base level",
         "cl-gl", "acquire target=2d base=1", "other-level 1",
         Cause.OTHER_LEVEL, "*/gl.*/base-level"),
    _Row("cuda-device-copy-lost", "What a copy on the device writes never reaches GL",
         "cuda-gl", "unmap format=rgba8 target=3d by=device-copy", "skip",
         Cause.LOST_WRITE, "rgba8/3d/cuda.device-copy-*"),
    _Row("vk-blit-flipped", "A blit into imported memory lands upside down",
         "vk-gl", "blit format=rgba8 levels=3 width=37", "flip-rows",
         Cause.ROWS_FLIPPED, "rgba8/2d-mip0/gl.blit-* rgba8/2d-mip0/gl.resolve-*"),
    _Row("egl-blit-swapped", "A blit into a texture on an image swaps red and blue",
         "egl-image", "blit format=rgba8 width=37 role=target", "permute 0x2103",
         Cause.CHANNELS_PERMUTED, "rgba8/2d-mip0/gl2.blit-* rgba8/2d-mip0/gl2.resolve-*"),

    # Levels, layers and faces
    _Row("cl-mipmapped-zeros", "Level 0 arrives as zeros if the texture has more levels",
         "cl-gl", "acquire target=2d level=0 levels=2..", "zero",
         Cause.ZEROS, "*/2d-mip0/gl.*", also={"*/2d-mip0/cl.*/partial": Cause.OVERWRITTEN}),
    _Row("cl-level-ignored", "Level 0 arrives in place of level 1",
         "cl-gl", "acquire format=r32i target=2d level=1", "other-level -1",
         Cause.OTHER_LEVEL, "r32i/2d-mip1/gl.*"),
    _Row("cl-wrong-face", "Face +Y arrives in place of face -Y",
         "cl-gl", "acquire format=rgba16i target=cube face=3", "other-face 5",
         Cause.OTHER_LAYER, "rgba16i/cube/gl.*"),
    _Row("cl-layers-off-by-one", "Each layer returns to GL as its neighbour",
         "cl-gl", "release format=r16 target=2d-array", "rotate-layers 1",
         Cause.OTHER_LAYER, "r16/2d-array/cl.*"),
    _Row("cl-next-level-cleared", "Writing one level clears the next",
         "cl-gl", "release format=r8 target=3d levels=2..", "clear-next-level",
         Cause.OVERWRITTEN, "r8/3d/cl.*/mip? r8/3d/cl.*/full-chain"),
    _Row("cuda-faces-off-by-one", "Each face returns to GL as its neighbour",
         "cuda-gl", "unmap format=rg8ui target=cube", "other-face 1",
         Cause.OTHER_LAYER, "rg8ui/cube/cuda.*"),

    # Synchronisation
    _Row("cl-stale-second-use", "From the second acquire on, the old contents stay",
         "cl-gl", "acquire format=rgba32i target=2d use=2..", "skip",
         Cause.STALE, "rgba32i/2d/gl.*/reused"),
    _Row("cl-no-implicit-sync", "The old contents stay if GL is still drawing",
         "cl-gl", "acquire target=2d gl=busy use=2..", "skip",
         Cause.STALE, "scenario/rounds.implicit.2d.gl-to-cl scenario/second-queue.*.2d.gl-to-cl",
         blame=SYNCHRONISATION),
    _Row("cl-fence-ignored", "The old contents stay if the acquire waits for a GL fence",
         "cl-gl", "acquire target=buffer gl=fenced use=2..", "skip",
         Cause.STALE, "scenario/rounds.gl-event.buffer.gl-to-cl", blame=SYNCHRONISATION),
    _Row("cl-write-only-lost", "Writes to a write-only object never reach GL",
         "cl-gl", "release target=3d access=write-only", "skip",
         Cause.LOST_WRITE, "*/3d/cl.*/write-only"),
    _Row("cuda-stale-map", "From the second map on, the old contents stay",
         "cuda-gl", "map format=rg8 target=2d use=2..", "skip",
         Cause.STALE, "rg8/2d/gl.*/reused"),
    _Row("cl-release-does-not-wait", "GL does not wait for a kernel that runs at the release",
         "cl-gl", "enqueue-release target=2d width=259", "no-wait",
         Cause.STALE, "scenario/rounds.implicit.2d.cl-* scenario/rounds.gl-event.2d.cl-* "
         "scenario/second-queue.*.2d.cl-*", blame=SYNCHRONISATION),
    _Row("cuda-unmap-does-not-wait", "GL does not wait for kernels that run at the unmap",
         "cuda-gl", "unmap target=buffer kernels=2..", "no-wait",
         Cause.STALE, "scenario/*.implicit.buffer.cuda-*", blame=SYNCHRONISATION),
    _Row("vk-finish-does-not-wait", "glFinish returns while GL still draws to imported memory",
         "vk-gl", "finish format=rgba8 width=259", "no-wait",
         Cause.STALE, "scenario/rounds.finish.2d.gl-to-vk"),
    _Row("egl-fence-does-not-wait", "A fence passes while the other context still draws",
         "egl-image", "fence format=rgba8 width=259 role=target", "no-wait",
         Cause.STALE, "scenario/rounds.fence.2d.gl2-to-gl", blame=SYNCHRONISATION),

    # Orders of operations
    _Row("cl-second-handle-lost", "Writes through an object's second handle never reach GL",
         "cl-gl", "release target=2d holds=2..", "skip",
         Cause.STALE, "scenario/sequence.share-again.acquire"),
    _Row("cl-stale-without-context", "With no current GL context, a later acquire is stale",
         "cl-gl", "acquire target=2d gl=none use=2..", "skip",
         Cause.STALE, "scenario/sequence.home-write.leave-context"),
    _Row("cuda-other-stream-lost", "An unmap on another stream than the map's loses the writes",
         "cuda-gl", "unmap target=2d stream=other", "skip",
         Cause.STALE, "scenario/sequence.peer-write.switch-queue"),
    _Row("cuda-crash-on-other-thread", "A first map crashes on another thread than the register's",
         "cuda-gl", "map target=2d thread=other use=1", "crash",
         Cause.CRASH, "scenario/sequence.share.switch-thread"),
    _Row("vk-second-texture-cleared", "Putting a second texture in a memory object clears it",
         "vk-gl", "attach format=rgba8 nth=2..", "zero",
         Cause.ZEROS, "scenario/sequence.drop-view.new-view"),
    _Row("egl-lost-with-last-texture", "An image loses its contents with its last texture",
         "egl-image", "attach format=rgba8 alone=1", "zero",
         Cause.ZEROS, "scenario/sequence.delete.drop-view scenario/sequence.drop-view.delete"),

    # State, flags and error codes
    _Row("cl-shares-bound-texture", "The bound texture is shared, not the named one",
         "cl-gl", "create format=rgba8 target=2d", "use-bound",
         Cause.OTHER_OBJECT, "scenario/decoy.2d.*"),
    _Row("cl-read-only-zeros", "A read-only object arrives as zeros",
         "cl-gl", "acquire format=rgba32ui access=read-only", "zero",
         Cause.ZEROS, "rgba32ui/*/read-only !*/buffer/*"),
    _Row("cl-wrong-error-code", "Bad flags give CL_INVALID_OPERATION",
         "cl-gl", "misuse mistake=flags", "error -59",
         Cause.WRONG_ERROR_CODE, "scenario/misuse.bad-flags"),
    _Row("cuda-leaves-texture-bound", "Registering a texture binds it",
         "cuda-gl", "register format=rgba8 target=2d", "leave-bound",
         Cause.STATE_CHANGED, "scenario/gl-state.2d.*"),
    _Row("cuda-double-map-accepted", "Mapping a mapped resource succeeds",
         "cuda-gl", "misuse mistake=double-map", "accept",
         Cause.WRONG_ERROR_CODE, "scenario/misuse.map-twice"),
    _Row("cl-one-bad-texel", "One texel arrives garbled, in no known way",
         "cl-gl", "acquire format=rgba16i target=2d-array", "garble-texel",
         Cause.UNEXPLAINED, "rgba16i/2d-array/gl.*"),

    # Refusals, crashes, hangs and leaks
    _Row("cl-refuses-cube", "A required format is refused",
         "cl-gl", "create format=r16ui target=cube", "error -39",
         Cause.REFUSED, "r16ui/cube/*"),
    _Row("cl-refuses-mutable", "A texture made with glTexImage is refused",
         "cl-gl", "create format=rgba16f target=rectangle storage=mutable", "error -60",
         Cause.REFUSED, "rgba16f/rectangle/*/mutable"),
    _Row("cl-crash-on-release", "Releasing a written object ends the process",
         "cl-gl", "release format=r8ui target=1d-array", "crash",
         Cause.CRASH, "r8ui/1d-array/cl.*"),
    # OpenCL has no such image of its own, so there is no control to run.
    _Row("cl-hang-on-optional-format", "Sharing a format that should be declined never returns",
         "cl-gl", "create format=rgb16 target=1d", "hang",
         Cause.HANG, "rgb16/1d/*", blame="unknown"),
    _Row("cl-memory-leak", "Each shared object leaks 16 KiB",
         "cl-gl", "destroy format=rgba8 target=2d", "leak-memory 16384",
         Cause.MEMORY_LEAK,
         "scenario/leak.memory.2d.* scenario/leak.handles scenario/leak.*-contexts"),
    _Row("cl-descriptor-leak", "Each shared object leaks a file descriptor",
         "cl-gl", "create format=rgba8 target=renderbuffer", "leak-descriptor",
         Cause.DESCRIPTOR_LEAK, "scenario/leak.descriptors.renderbuffer.*"),
    _Row("cl-context-leak", "Each context that shares with GL leaks 16 KiB",
         "cl-gl", "create-context", "leak-memory 16384",
         Cause.MEMORY_LEAK, "scenario/leak.peer-contexts", blame="opencl"),
    _Row("cuda-context-leak", "Each context that registers an object leaks a thread",
         "cuda-gl", "first-register", "leak-thread",
         Cause.THREAD_LEAK, "scenario/leak.peer-contexts"),
    _Row("vk-context-leak", "Each GL context that imports memory leaks a file descriptor",
         "vk-gl", "first-share", "leak-descriptor",
         Cause.DESCRIPTOR_LEAK, "scenario/leak.home-contexts"),
    _Row("egl-context-leak", "Each context that puts a texture on an image leaks 64 KiB",
         "egl-image", "first-share", "leak-memory 65536",
         Cause.MEMORY_LEAK, "scenario/leak.peer-contexts"),
    _Row("cuda-sticky-error", "Mapping gives error 700, and so does every later call",
         "cuda-gl", "map format=rg16f target=3d", "error 700",
         Cause.REFUSED, "rg16f/3d/*"),

    # Set-up
    _Row("cl-extension-vanishes", "cl_khr_gl_sharing is not listed",
         "cl-gl", "extensions", "hide", Cause.NO_CONTEXT),
    _Row("cl-glx-only", "An EGL context is refused, and a GLX one accepted",
         "cl-gl", "context binding=egl", "error -59", Cause.NO_CONTEXT),
    _Row("cl-context-refused", "Sharing is advertised, and the context refused with error -9999",
         "cl-gl", "context", "error -9999", Cause.REFUSED),
    _Row("cl-crash-on-opening", "Asking about the GL context ends the process",
         "cl-gl", "context", "crash", Cause.CRASH),
    _Row("cl-other-device", "The GL context is said to be on another GPU",
         "cl-gl", "context", "error -1000", Cause.OTHER_DEVICE),
    _Row("cl-null-handle", "Sharing reports success and gives a null handle",
         "cl-gl", "create format=r32f target=rectangle", "null-handle",
         Cause.BAD_BINDING, "r32f/rectangle/*"),
    _Row("cuda-other-device", "cuGLGetDevices gives error 304, as when GL is not on the GPU",
         "cuda-gl", "get-devices", "error 304", Cause.OTHER_DEVICE),
    _Row("cuda-null-handle", "Registering reports success and gives a null handle",
         "cuda-gl", "register format=r32f target=renderbuffer", "null-handle",
         Cause.BAD_BINDING, "r32f/renderbuffer/*"),

    # OpenGL ES
    _Row("cl-gles-swap-red-blue", "Red and blue arrive swapped",
         "cl-gles", "acquire format=rgba16f target=3d levels=1", "permute 0x2103",
         Cause.CHANNELS_PERMUTED, "rgba16f/3d/gles.*"),
    _Row("vk-gles-upload-lost", "An upload to imported memory is dropped",
         "vk-gles", "upload format=rg16ui", "skip",
         Cause.ZEROS, "rg16ui/2d/gles.upload-*"),
    _Row("egl-image-es-upload-lost", "An upload to a texture on an image is dropped",
         "egl-image-es", "upload format=rg16ui role=target", "skip",
         Cause.LOST_WRITE, "rg16ui/2d/gles2.upload-*"),

    # dma-buf and YUV
    _Row("dmabuf-cpu-nv12-as-nv21", "EGL samples NV12 with U and V exchanged",
         "dmabuf-cpu", "import fourcc=NV12", f"use-fourcc {_fourcc('NV21')}",
         Cause.UV_SWAPPED, "nv12/2d/*-to-gles.yuv*"),
    _Row("dmabuf-cpu-plane-offset-dropped", "EGL takes the chroma plane from the start",
         "dmabuf-cpu", "import fourcc=P010", "drop-offset",
         Cause.PLANE_OFFSET, "p010/2d/*-to-gles.yuv* !*disjoint"),
    _Row("dmabuf-cpu-padding-as-alpha", "EGL imports XRGB8888 as ARGB8888",
         "dmabuf-cpu", "import fourcc=XR24", f"use-fourcc {_fourcc('AR24')}",
         Cause.PADDING_SHOWN, "bgrx8/2d/*-to-gl*.sample* bgrx8/2d/*.external*"),
    _Row("dmabuf-vk-wrong-fourcc", "EGL imports ABGR2101010 as ARGB2101010",
         "dmabuf-vk", "import fourcc=AB30", f"use-fourcc {_fourcc('AR30')}",
         Cause.CHANNELS_PERMUTED, "rgb10_a2/2d/gl* rgb10_a2/2d/*-to-gl*"),
    _Row("dmabuf-gl-wrong-fourcc", "EGL imports ABGR2101010 as ARGB2101010",
         "dmabuf-gl", "import fourcc=AB30", f"use-fourcc {_fourcc('AR30')}",
         Cause.CHANNELS_PERMUTED, "rgb10_a2/2d/gles* rgb10_a2/2d/*-to-gles*"),
    _Row("dmabuf-cpu-wrong-matrix", "Vulkan converts BT.709 as BT.601",
         "dmabuf-cpu", f"conversion number={_VK_NV12} model=2", "use-model 3",
         Cause.WRONG_MATRIX, "nv12/2d/*-to-vk.yuv/bt709*", blame="vulkan"),
    _Row("dmabuf-cpu-wrong-range", "Vulkan converts the full range as the narrow one",
         "dmabuf-cpu", f"conversion number={_VK_NV12} range=0", "use-range 1",
         Cause.WRONG_RANGE, "nv12/2d/*-to-vk.yuv/*-full", blame="vulkan"),

    # Vulkan with Vulkan, CUDA and OpenCL
    _Row("vk-vk-import-leak", "Each import leaks a file descriptor in the other process",
         "vk-vk", "vulkan-import", "leak-descriptor",
         Cause.DESCRIPTOR_LEAK,
         "scenario/leak.descriptors.* scenario/leak.handles scenario/leak.peer-contexts"),
    _Row("vk-cuda-offset-ignored", "An array is mapped at the start of the memory",
         "vk-cuda", "map-array format=rg16i offset=1..", "ignore-offset",
         Cause.ZEROS, "rg16i/2d/*/offset", also={"rg16i/2d/cuda.*/offset": Cause.LOST_WRITE}),
    _Row("vk-cuda-signal-early", "A timeline semaphore is signalled before the kernels end",
         "vk-cuda", "signal kind=timeline", "no-wait",
         Cause.STALE, "scenario/*.timeline.*.cuda-to-vk", blame=SYNCHRONISATION),
    _Row("vk-cl-release-lost", "A release leaves Vulkan's memory as it was",
         "vk-cl", "release bytes=8 height=35", "skip",
         Cause.LOST_WRITE, "rgba16*/2d/cl.* !*/large"),

    # Faults of one API, with or without sharing
    _Row("cl-read-image-broken", "clEnqueueReadImage fills green in any such 3D image",
         "cl-gl", "read-image format=rgba32i image=3d", "fill-channel 1",
         Cause.CONSTANT_CHANNEL, "rgba32i/3d/*-to-cl.copy", blame="opencl"),
    _Row("cl-write-image-crashes", "clEnqueueWriteImage ends the process on any such 3D image",
         "cl-gl", "write-image format=r32i image=3d", "crash",
         Cause.CRASH, "r32i/3d/cl.copy-to-*", blame="opencl"),
    _Row("cuda-array-copy-broken", "A copy from any such array reverses each word's bytes",
         "cuda-gl", "array-to-host format=rg32ui", "swap-bytes",
         Cause.BYTES_SWAPPED, "rg32ui/*-to-cuda.copy* !*/buffer/*", blame="cuda"),
)
# fmt: on

FAULTS = {fault.name: fault for fault in (*_ROWS, *NVIDIA_FAULTS)}


def faults_named(text: str) -> list[EmulatedFault]:
    """By names or globs, between commas. Raises `BadInput`."""
    patterns = filter(None, map(str.strip, text.lower().split(",")))
    return [FAULTS[name] for name in matching("--gpu-fault", patterns, FAULTS)]


def fault_environment(text: str, quirks: Sequence[str] = ()) -> dict[str, str]:
    """The variables that switch faults and quirks on. It may build, and raise `Unavailable`."""
    faults = faults_named(text)
    quirks = [*dict.fromkeys([*quirks, *(fault.quirk for fault in faults if fault.quirk)])]
    variables = {
        "GPUINTEROP_FAULT": ";".join(fault.description for fault in faults),
        "GPUINTEROP_QUIRKS": ",".join(quirks),
    }
    if any(fault.needs_wrapper for fault in faults) or OF_THE_WRAPPER.intersection(quirks):
        variables |= wrapper_environment(os.environ)
    if any(fault.is_vulkans for fault in faults):
        variables |= vulkan_layer_environment(os.environ, everywhere=True)
    return {name: value for name, value in variables.items() if value}
