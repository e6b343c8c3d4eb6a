"""What makes these tests give the same results on any machine, however they were started."""

import os
import platform
import signal
import subprocess
from pathlib import Path

import pytest

_SOFTWARE_DRIVERS = {
    "__EGL_VENDOR_LIBRARY_FILENAMES": ["/usr/share/glvnd/egl_vendor.d/50_mesa.json"],
    "OCL_ICD_VENDORS": ["/etc/OpenCL/vendors/pocl.icd"],
    "VK_ICD_FILENAMES": [
        f"/usr/share/vulkan/icd.d/lvp_icd{suffix}.json" for suffix in (f".{platform.machine()}", "")
    ],
}
_NO_GPU = {
    "LIBGL_ALWAYS_SOFTWARE": "1",
    "__GLX_VENDOR_LIBRARY_NAME": "mesa",
    "CUDA_VISIBLE_DEVICES": "",
}


def pytest_configure(config):
    if config.getoption("--gpu"):  # A real run, which only happens to start in this checkout.
        return
    # A variable that is set already stays, so that the tests can be tried on other drivers.
    for name, value in _NO_GPU.items():
        os.environ.setdefault(name, value)
    for name, paths in _SOFTWARE_DRIVERS.items():
        for path in filter(Path.exists, map(Path, paths)):
            os.environ.setdefault(name, str(path))
    # With this, every run that a test starts would share one cache of pytest's.
    os.environ.pop("TOX_ENV_DIR", None)
    # A shell ignores SIGINT for a background job, and every descendant would inherit that.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def display():
    """The variables that send GLFW to an X server of these tests' own."""
    reader, writer = os.pipe()
    command = ["Xvfb", "-displayfd", str(writer), "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, pass_fds=[writer], stderr=subprocess.DEVNULL) as server:
        os.close(writer)
        with open(reader) as announcement:
            number = announcement.readline().strip()
        assert number, "Xvfb did not start"
        yield {"DISPLAY": f":{number}", "WAYLAND_DISPLAY": None}
        server.terminate()
