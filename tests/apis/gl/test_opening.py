import os
import subprocess
import sys

import pytest

from pytest_gpuinterop import Opening
from pytest_gpuinterop.apis.gl.side import open_side
from pytest_gpuinterop.base.errors import Unavailable


def test_a_device_is_chosen_by_index_or_by_part_of_its_name():
    first = open_side(Opening("egl", "0"))
    name = first.driver.device
    first.close()
    again = open_side(Opening("egl", name[1:6].upper()))
    assert again.driver.device == name
    again.close()


@pytest.mark.parametrize("device", ["99", "no such gpu"])
def test_an_unknown_device_lists_the_choices(device):
    with pytest.raises(Unavailable, match=r"--gpu-device one of: 0 \("):
        open_side(Opening("egl", device))


def test_a_version_that_no_driver_has_is_unavailable():
    with pytest.raises(Unavailable, match=r"no OpenGL 9\.0 core context"):
        open_side(Opening("egl", version=(9, 0)))


def test_on_a_wayland_desktop_glfw_still_gives_glx():
    program = (
        "from pytest_gpuinterop.apis.gl.side import open_side\n"
        "from pytest_gpuinterop import Opening\n"
        "print(open_side(Opening('glfw')).context.handles())"
    )
    wayland = {"XDG_SESSION_TYPE": "wayland", "WAYLAND_DISPLAY": "absent"}
    command = ["xvfb-run", "-a", sys.executable, "-c", program]
    assert "binding='glx'" in subprocess.check_output(command, env=os.environ | wayland, text=True)
