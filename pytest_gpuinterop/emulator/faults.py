"""The catalogue of faults that `--gpu-fault` switches on.

A row's cases follow from its conditions. `gl.*` is the direction from GL, which a fault in
`acquire` or `map` damages; `cl.*` and `cuda.*` go back through `release` or `unmap`. A partial
write takes both steps.
"""

import os

from pytest_gpuinterop.causes import SYNCHRONISATION, Cause
from pytest_gpuinterop.emulator.fault import Fault
from pytest_gpuinterop.emulator.wrapping import wrapper_environment

_CL_BGRA = 0x10B6
_CL_UNORM_INT16 = 0x10D3

# fmt: off
_ROWS = (
    # Channels and conversions
    Fault("cl-swap-red-blue", "Red and blue arrive swapped",
          "acquire format=rgba16 target=2d levels=1", "permute 0x2103",
          Cause.CHANNELS_PERMUTED, "rgba16/2d/gl.*"),
    Fault("cl-bgra-called-rgba", "The bytes are right, but kernels take them as BGRA",
          "create format=rgba8 target=rectangle", f"hold-as-order {_CL_BGRA}",
          Cause.CHANNELS_PERMUTED, "rgba8/rectangle/*cl.kernel*"),
    Fault("cl-opaque-alpha", "Alpha returns to GL at its maximum",
          "release format=rgba16ui target=renderbuffer", "fill-channel 3",
          Cause.CONSTANT_CHANNEL, "rgba16ui/renderbuffer/cl.*"),
    Fault("cl-big-endian", "Words return to GL with their bytes reversed",
          "release format=r32ui target=1d", "swap-bytes",
          Cause.BYTES_SWAPPED, "r32ui/1d/cl.*"),
    Fault("cl-snorm-as-unorm", "Kernels take signed data as unsigned",
          "create format=rgba16_snorm target=3d", f"hold-as-type {_CL_UNORM_INT16}",
          Cause.SIGN_MISREAD, "rgba16_snorm/3d/*cl.kernel*"),
    Fault("cl-srgb-decoded", "Linear data is decoded as if it were sRGB",
          "acquire format=rgba8 target=1d-array levels=1", "decode-srgb",
          Cause.SRGB_APPLIED, "rgba8/1d-array/gl.* rgba8/1d-array/*/partial !*/mip?"),
    Fault("cl-half-precision", "Floats return to GL with a half's precision",
          "release format=rgba32f target=3d", "drop-low-bits 13",
          Cause.LOW_BITS_LOST, "rgba32f/3d/cl.*"),
    Fault("cuda-swap-red-blue", "Red and blue arrive swapped",
          "map format=rgba16 target=2d levels=1", "permute 0x2103",
          Cause.CHANNELS_PERMUTED, "rgba16/2d/gl.*"),
    Fault("cuda-alpha-bits-first", "A packed texel arrives rotated by alpha's width",
          "map format=rgb10_a2 target=rectangle", "rotate-bits 2",
          Cause.BITS_ROTATED, "rgb10_a2/rectangle/gl.*"),
    Fault("cuda-unnormalised-fetch", "A fetch gives the code instead of its value",
          "fetch format=rg16 target=2d-array", "unnormalised",
          Cause.NORMALISATION_MISREAD, "rg16/2d-array/*-to-cuda.texture*"),
    Fault("cuda-srgb-ignored", "A fetch does not decode sRGB",
          "fetch format=srgb8_alpha8 target=2d levels=1", "ignore-srgb",
          Cause.SRGB_MISSED, "srgb8_alpha8/2d/*-to-cuda.texture*"),

    # Pitch and tiling
    Fault("cl-upside-down", "Rows arrive in reverse order",
          "acquire format=rgba32f target=renderbuffer", "flip-rows",
          Cause.ROWS_FLIPPED, "rgba32f/renderbuffer/gl.*"),
    Fault("cl-wide-pitch", "Long rows are taken to start every 256 bytes",
          "acquire format=r16ui target=2d width=4096..", "align-rows 256",
          Cause.WRONG_PITCH, "r16ui/2d/gl.*/wide"),
    Fault("cl-buffer-offset", "Data is taken from 64 bytes too far on",
          "acquire format=r32f target=texture-buffer", "shift 64",
          Cause.SHIFTED, "r32f/texture-buffer/gl.*"),
    Fault("cl-lost-tail", "Only whole 64 KiB blocks of a large buffer return to GL",
          "release target=buffer bytes=1048576..", "truncate 65536",
          Cause.TRUNCATED, "*/buffer/cl.*/large"),
    Fault("cl-wrong-width", "The image reports a width that is one too many",
          "descriptor format=r8i target=1d-array", "widen 1",
          Cause.WRONG_DESCRIPTOR, "r8i/1d-array/gl.upload-to-cl.copy"),
    Fault("cl-narrow-width", "The image reports a width that is one too few",
          "descriptor format=r8i target=rectangle", "widen -1",
          Cause.WRONG_DESCRIPTOR, "r8i/rectangle/*"),
    Fault("cl-buffer-size-rounded", "A buffer reports its size rounded up to pages",
          "descriptor target=buffer", "round-size",
          Cause.WRONG_DESCRIPTOR, "scenario/buffer-size"),
    Fault("cl-tiled-when-large", "A large image arrives in 8x8 tiles",
          "acquire format=rgba16f target=2d width=1000.. height=1000..", "tile 8",
          Cause.TILED, "rgba16f/2d/gl.*/large"),
    Fault("cl-tiled-power-of-two", "A 256x128 image returns to GL in 4x4 tiles",
          "release format=r8 target=2d width=256 height=128", "tile 4",
          Cause.TILED, "r8/2d/cl.*/pot"),
    Fault("cuda-wrong-pitch", "Short rows return to GL as if they started every 256 bytes",
          "unmap format=rg32f target=2d levels=1 width=1..1024", "align-rows 256",
          Cause.WRONG_PITCH, "rg32f/2d/cuda.* !*/wide"),
    Fault("cuda-tiled-when-large", "A large image arrives in 16x16 tiles",
          "map format=rgba32f target=2d width=1000.. height=1000..", "tile 16",
          Cause.TILED, "rgba32f/2d/gl.*/large"),

    # Levels, layers and faces
    Fault("cl-mipmapped-zeros", "Level 0 arrives as zeros if the texture has more levels",
          "acquire target=2d level=0 levels=2..", "zero",
          Cause.ZEROS, "*/2d-mip0/gl.*", also={"*/2d-mip0/cl.*/partial": Cause.OVERWRITTEN}),
    Fault("cl-level-ignored", "Level 0 arrives in place of level 1",
          "acquire format=r32i target=2d level=1", "other-level -1",
          Cause.OTHER_LEVEL, "r32i/2d-mip1/gl.*"),
    Fault("cl-wrong-face", "Face +Y arrives in place of face -Y",
          "acquire format=rgba16i target=cube face=3", "other-face 5",
          Cause.OTHER_LAYER, "rgba16i/cube/gl.*"),
    Fault("cl-layers-off-by-one", "Each layer returns to GL as its neighbour",
          "release format=r16 target=2d-array", "rotate-layers 1",
          Cause.OTHER_LAYER, "r16/2d-array/cl.*"),
    Fault("cl-next-level-cleared", "Writing one level clears the next",
          "release format=r8 target=3d levels=2..", "clear-next-level",
          Cause.OVERWRITTEN, "r8/3d/cl.*/mip?"),
    Fault("cuda-faces-off-by-one", "Each face returns to GL as its neighbour",
          "unmap format=rg8ui target=cube", "other-face 1",
          Cause.OTHER_LAYER, "rg8ui/cube/cuda.*"),

    # Synchronisation
    Fault("cl-stale-second-use", "From the second acquire on, the old contents stay",
          "acquire format=rgba32i target=2d use=2..", "skip",
          Cause.STALE, "rgba32i/2d/gl.*/reused"),
    Fault("cl-no-implicit-sync", "The old contents stay if GL is still drawing",
          "acquire target=2d gl=busy use=2..", "skip",
          Cause.STALE, "scenario/rounds.implicit.2d.gl-to-cl", blame=SYNCHRONISATION),
    Fault("cl-fence-ignored", "The old contents stay if the acquire waits for a GL fence",
          "acquire target=buffer gl=fenced use=2..", "skip",
          Cause.STALE, "scenario/rounds.gl-event.buffer.gl-to-cl", blame=SYNCHRONISATION),
    Fault("cl-write-only-lost", "Writes to a write-only object never reach GL",
          "release target=3d access=write-only", "skip",
          Cause.LOST_WRITE, "*/3d/cl.*/write-only"),
    Fault("cuda-stale-map", "From the second map on, the old contents stay",
          "map format=rg8 target=2d use=2..", "skip",
          Cause.STALE, "rg8/2d/gl.*/reused"),

    # State, flags and error codes
    Fault("cl-shares-bound-texture", "The bound texture is shared, not the named one",
          "create format=rgba8 target=2d", "use-bound",
          Cause.OTHER_OBJECT, "scenario/decoy.2d.*"),
    Fault("cl-read-only-zeros", "A read-only object arrives as zeros",
          "acquire format=rgba32ui access=read-only", "zero",
          Cause.ZEROS, "rgba32ui/*/read-only !*/buffer/*"),
    Fault("cl-wrong-error-code", "Bad flags give CL_INVALID_OPERATION",
          "misuse mistake=flags", "error -59",
          Cause.WRONG_ERROR_CODE, "scenario/misuse.bad-flags"),
    Fault("cuda-leaves-texture-bound", "Registering a texture binds it",
          "register format=rgba8 target=2d", "leave-bound",
          Cause.STATE_CHANGED, "scenario/gl-state.2d.*"),
    Fault("cuda-double-map-accepted", "Mapping a mapped resource succeeds",
          "misuse mistake=double-map", "accept",
          Cause.WRONG_ERROR_CODE, "scenario/misuse.map-twice"),
    Fault("cl-one-bad-texel", "One texel arrives garbled, in no known way",
          "acquire format=rgba16i target=2d-array", "garble-texel",
          Cause.UNEXPLAINED, "rgba16i/2d-array/gl.*"),

    # Refusals, crashes, hangs and leaks
    Fault("cl-refuses-cube", "A required format is refused",
          "create format=r16ui target=cube", "error -39",
          Cause.REFUSED, "r16ui/cube/*"),
    Fault("cl-refuses-mutable", "A texture made with glTexImage is refused",
          "create format=rgba16f target=rectangle storage=mutable", "error -60",
          Cause.REFUSED, "rgba16f/rectangle/*/mutable"),
    Fault("cl-crash-on-release", "Releasing a written object ends the process",
          "release format=r8ui target=1d-array", "crash",
          Cause.CRASH, "r8ui/1d-array/cl.*"),
    # OpenCL has no such image of its own, so there is no control to run.
    Fault("cl-hang-on-optional-format", "Sharing a format that should be declined never returns",
          "create format=rgb16 target=1d", "hang",
          Cause.HANG, "rgb16/1d/*", blame="unknown"),
    Fault("cl-memory-leak", "Each shared object leaks 16 KiB",
          "destroy format=rgba8 target=2d", "leak-memory 16384",
          Cause.MEMORY_LEAK, "scenario/leak.memory.2d.*"),
    Fault("cl-descriptor-leak", "Each shared object leaks a file descriptor",
          "create format=rgba8 target=renderbuffer", "leak-descriptor",
          Cause.DESCRIPTOR_LEAK, "scenario/leak.descriptors.renderbuffer.*"),
    Fault("cuda-sticky-error", "Mapping gives error 700, and so does every later call",
          "map format=rg16f target=3d", "error 700",
          Cause.REFUSED, "rg16f/3d/*"),

    # Set-up
    Fault("cl-extension-vanishes", "cl_khr_gl_sharing is not listed",
          "extensions", "hide", Cause.NO_CONTEXT),
    Fault("cl-glx-only", "An EGL context is refused, and a GLX one accepted",
          "context binding=egl", "error -59", Cause.NO_CONTEXT),
    Fault("cl-context-refused", "Sharing is advertised, and the context refused with error -9999",
          "context", "error -9999", Cause.REFUSED),
    Fault("cl-crash-on-opening", "Asking about the GL context ends the process",
          "context", "crash", Cause.CRASH),
    Fault("cl-other-device", "The GL context is said to be on another GPU",
          "context", "error -1000", Cause.OTHER_DEVICE),
    Fault("cl-null-handle", "Sharing reports success and gives a null handle",
          "create format=r32f target=rectangle", "null-handle",
          Cause.BAD_BINDING, "r32f/rectangle/*"),
    Fault("cuda-other-device", "cuGLGetDevices gives error 304, as when GL is not on the GPU",
          "get-devices", "error 304", Cause.OTHER_DEVICE),
    Fault("cuda-null-handle", "Registering reports success and gives a null handle",
          "register format=r32f target=renderbuffer", "null-handle",
          Cause.BAD_BINDING, "r32f/renderbuffer/*"),

    # Faults of one API, with or without sharing
    Fault("cl-read-image-broken", "clEnqueueReadImage fills green in any such 3D image",
          "read-image format=rgba32i image=3d", "fill-channel 1",
          Cause.CONSTANT_CHANNEL, "rgba32i/3d/*-to-cl.copy", blame="opencl"),
    Fault("cl-write-image-crashes", "clEnqueueWriteImage ends the process on any such 3D image",
          "write-image format=r32i image=3d", "crash",
          Cause.CRASH, "r32i/3d/cl.copy-to-*", blame="opencl"),
    Fault("cuda-array-copy-broken", "A copy from any such array reverses each word's bytes",
          "array-to-host format=rg32ui", "swap-bytes",
          Cause.BYTES_SWAPPED, "rg32ui/*-to-cuda.copy* !*/buffer/*", blame="cuda"),
)
# fmt: on

FAULTS = {fault.name: fault for fault in _ROWS}


def fault_environment(name: str) -> dict[str, str]:
    """The variables that switch a fault on. It may build the wrapper, and raise `Unavailable`."""
    fault = FAULTS[name]
    wrapper = wrapper_environment(os.environ) if fault.needs_wrapper else {}
    return {"GPUINTEROP_FAULT": fault.description, **wrapper}
