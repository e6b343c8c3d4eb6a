"""The system's handles to shared memory and semaphores: file descriptors, or those of Win32."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pytest_gpuinterop.apis import windows
from pytest_gpuinterop.apis.windows import IS_WINDOWS

SUFFIX = "win32" if IS_WINDOWS else "fd"  # Of the extensions that take them.
PLURAL = "Win32 handles" if IS_WINDOWS else "file descriptors"

# Types of handle, as Vulkan's names have them.
OPAQUE = f"OPAQUE_{SUFFIX.upper()}"
D3D11_NT, D3D11_LEGACY = "D3D11_TEXTURE", "D3D11_TEXTURE_KMT"
D3D11_POINTER = "D3D11_POINTER"  # No handle, but the resource's own interface.

duplicate = windows.duplicate if IS_WINDOWS else os.dup


def close(handle: int, handle_type: str = OPAQUE) -> None:
    """Nobody owns a legacy handle or a pointer."""
    if handle_type not in (D3D11_LEGACY, D3D11_POINTER):
        (windows.close if IS_WINDOWS else os.close)(handle)


@contextmanager
def importing(handle: int, handle_type: str = OPAQUE) -> Iterator[int]:
    """Give a handle up to the import in the block, which takes over only a file descriptor."""
    try:
        yield handle
    except BaseException:
        with suppress(OSError):
            close(handle, handle_type)
        raise
    if IS_WINDOWS:
        close(handle, handle_type)
