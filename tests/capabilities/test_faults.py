"""Drivers that lie, crash, hang or are missing."""

import json
import os
import signal
import subprocess
import sys

import pytest

from pytest_gpuinterop.base.child import ChildDied, RestartingChild
from pytest_gpuinterop.capabilities import probing
from pytest_gpuinterop.capabilities.choice import Choice
from pytest_gpuinterop.capabilities.gather import Survey, gather
from pytest_gpuinterop.emulator import emulation_environment
from tests.capabilities.running import answering, command, fault, flowing, formats_of
from tests.drivers.stand_in import stand_in_environment
from tests.support import is_running, wait_until

THREE = ("--api=opencl", "--verify", "--format=r16i,r32i,r32f")
R32I = "CL_R/CL_SIGNED_INT32"


@pytest.mark.parametrize(
    ("step", "effect", "said"),
    [
        ("write-image", "crash", "crashed with SIGSEGV; the last driver call was clEnqueueWrite"),
        ("write-image", "error -30", "CL_INVALID_VALUE"),
        ("read-image", "swap-bytes", "on 3d, copy to copy"),
    ],
)
def test_a_fault_on_one_image_type_costs_one_format(step, effect, said):
    env = emulation_environment(os.environ) | fault("cl", f"{step} format=r32i image=3d", effect)
    code, formats = formats_of(*THREE, env=env)
    assert (code, answering(formats, "no"), len(answering(formats, "yes"))) == (1, {R32I}, 2)
    assert said in formats[R32I]["detail"]


def test_a_driver_that_hangs_on_everything_is_given_up(monkeypatch):
    ask = RestartingChild.call

    def hang_in_verify(self, function, *arguments):
        if function is probing.verify:
            raise ChildDied("gave no answer in 60 s", hung=True, last_call="clFinish", output=[])
        return ask(self, function, *arguments)

    monkeypatch.setattr(RestartingChild, "call", hang_in_verify)
    listing = gather(Survey(60, Choice(formats=["r/*"]), verify=True), ["opencl"])
    answers = [entry.alone for entry in listing.devices[0].formats]
    assert answers == ["no"] * 3 + ["unverified"] * 9


def test_a_wrong_cuda_copy_is_found():
    env = stand_in_environment() | fault("cuda", "array-to-host format=rg32ui", "swap-bytes")
    code, formats = formats_of("--api=cuda", "--verify", "--format=rg32ui,rg16", env=env)
    assert code == 1
    assert answering(formats, "no") == {"CU_AD_FORMAT_UNSIGNED_INT32/2"}
    assert answering(formats, "yes") == {"CU_AD_FORMAT_UNSIGNED_INT16/2"}


def test_a_crashed_probe_is_a_line_and_fails_the_command():
    env = stand_in_environment() | fault("cuda", "init", "crash")
    ran = command("formats", "--api=cuda,opencl", "--output=json", env=env)
    listing = json.loads(ran.out)
    assert ran.code == 1
    assert [device["api"] for device in listing["devices"]] == ["opencl"]
    assert "SIGSEGV; the last driver call was cuInit" in listing["absent"][0]["reason"]


def test_verifying_nothing_is_a_failure():
    code, formats = formats_of("--api=vulkan", "--verify", "--format=bc1_rgb_unorm_block")
    assert (code, len(answering(formats, "unverified"))) == (1, 1)


def test_ctrl_c_does_not_wait_for_a_hung_driver():
    env = os.environ | stand_in_environment() | fault("cuda", "init", "hang")
    words = [sys.executable, "-m", "pytest_gpuinterop", "formats", "--api=cuda", "--timeout=9999"]
    with subprocess.Popen(words, env=env) as process:
        wait_until(lambda: len(children_of(process.pid)) == 2)  # The probe, and its watcher.
        children = children_of(process.pid)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 2
    wait_until(lambda: not any(map(is_running, children)))


def children_of(pid):
    listed = subprocess.run(["ps", "-o", "pid=", "--ppid", str(pid)], capture_output=True)
    return [int(word) for word in listed.stdout.split()]


def test_a_named_api_must_be_there(tmp_path):
    ran = command("formats", "--api=opencl", env={"OCL_ICD_VENDORS": tmp_path})
    assert ran.code == 1
    assert "there is no OpenCL device. Install" in flowing(ran.out)


def test_an_api_that_vanishes_is_a_loss(tmp_path):
    before, apis = tmp_path / "before.csv", "--api=opencl,vulkan"
    assert command("formats", apis, f"--file={before}").code == 0
    assert command("formats", apis, f"--against={before}").code == 0
    ran = command("formats", f"--against={before}", env={"VK_ICD_FILENAMES": tmp_path / "none"})
    assert ran.code == 1
    assert "the device is gone" in ran.out
