"""Starting the driver, and finding its devices."""

import ctypes
import re
from functools import cache

from pytest_gpuinterop.apis.cuda import CUDA
from pytest_gpuinterop.apis.cuda.calls import call, driver
from pytest_gpuinterop.apis.side import Driver
from pytest_gpuinterop.apis.windows import IS_WINDOWS
from pytest_gpuinterop.base import last_call
from pytest_gpuinterop.base.errors import DriverError, Unavailable, on_linux
from pytest_gpuinterop.base.libraries import libraries

_MOST_GL_DEVICES = 16
_EMULATE = "install g++ and add --gpu-emulate"


def start() -> None:
    """Initialise the driver, or raise `Unavailable`."""
    try:
        call("cuInit", 0)
    except DriverError as error:
        raise Unavailable(
            f"CUDA does not start: {error}",
            "Check that nvidia-smi lists a GPU, and that CUDA_VISIBLE_DEVICES does not hide it",
        ) from None
    except RuntimeError:  # What cuda-bindings raises when it cannot load the library.
        container = "; start a container with --gpus all and NVIDIA_DRIVER_CAPABILITIES=all"
        raise Unavailable(
            "no CUDA driver library (libcuda.so.1 or nvcuda.dll) of CUDA 12 or later can be loaded",
            "Install NVIDIA's driver" + on_linux(f"{container}. With no GPU, {_EMULATE}"),
        ) from None


@cache
def library() -> ctypes.CDLL:
    """The started driver, for what cuda-bindings lacks."""
    return ctypes.CDLL("nvcuda.dll" if IS_WINDOWS else "libcuda.so.1")


def is_stand_in() -> bool:
    """Whether the started driver is an imitation that runs on the CPU."""
    return hasattr(library(), "gpuinterop_stand_in")


def all_devices() -> list[int]:
    start()
    return [int(call("cuDeviceGet", ordinal)) for ordinal in range(call("cuDeviceGetCount"))]


def graphics_devices() -> list[int]:
    """The devices behind the graphics context that is current on this thread."""
    start()
    every = driver.CUGLDeviceList.CU_GL_DEVICE_LIST_ALL
    count, devices = call("cuGLGetDevices", _MOST_GL_DEVICES, every)
    return [int(device) for device in devices[:count]]


def luid(device: int) -> str:
    """In hex. It is empty for a device that Windows does not drive as a display adapter."""
    found, nodes = ctypes.create_string_buffer(8), ctypes.c_uint()
    # cuda-bindings gives it as a string, which ends at its first zero.
    asked = (found, ctypes.byref(nodes), device)
    failed = last_call.make("cuDeviceGetLuid", library().cuDeviceGetLuid, *asked)
    return "" if failed else found.raw.hex()


def cuda_version() -> tuple[int, int]:
    """The newest CUDA that the driver supports."""
    return divmod(int(call("cuDriverGetVersion")) // 10, 100)


def architecture(device: int) -> int:
    """The compute capability, as compilers name it: 86 for 8.6."""
    attribute = driver.CUdevice_attribute
    major, minor = (
        int(call("cuDeviceGetAttribute", which, device))
        for which in (
            attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
            attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
        )
    )
    return major * 10 + minor


def _build() -> str:
    """As in ", driver 580.178.04". CUDA has no call for it, but Linux has it in the file's name."""
    loaded = " ".join(each.path for each in libraries(r"libcuda\.so"))
    found = re.search(r"/libcuda\.so\.(\d{3,}(\.\d+)+)", loaded)
    return f", driver {found[1]}" if found else ""


def describe(device: int) -> Driver:
    major, minor = cuda_version()
    stand_in = is_stand_in()
    return Driver(
        api=CUDA.name,
        vendor="stand-in" if stand_in else "NVIDIA Corporation",
        device=call("cuDeviceGetName", 256, device).partition(b"\0")[0].decode(errors="replace"),
        version=f"CUDA {major}.{minor}{_build()}",
        software=stand_in,
        uuid=bytes(call("cuDeviceGetUuid", device).bytes).hex(),
    )
