"""Writing, building and running reproducers as a driver engineer does."""

import os
import subprocess
from hashlib import sha256
from importlib.metadata import files
from pathlib import Path
from unittest import mock

import pytest

from pytest_gpuinterop.emulator import emulation_environment
from pytest_gpuinterop.emulator.faults import FAULTS, fault_environment
from tests.cli.running import gpuinterop
from tests.drivers.stand_in import stand_in_environment, stand_in_folder
from tests.rigs.stacks import DMA_BUF

EMULATED = ("cl-gl", "vk-cl", "vk-cuda", "cuda-vk")


def _installed(distribution, name):
    return next(file.locate() for file in files(distribution) if file.name.startswith(name))


class Workshop:
    """A folder in which reproducers are written, built and run."""

    def __init__(self, folder):
        self.folder = folder
        self._toolkit = self._make_toolkit()

    def _make_toolkit(self):
        """The variable that names a CUDA toolkit, made of NVIDIA's wheels and the stand-in."""
        toolkit = self.folder / "cuda toolkit"
        nvrtc = _installed("nvidia-cuda-nvrtc", "libnvrtc.so")
        parts = {
            "include/cuda.h": _installed("nvidia-cuda-runtime", "cuda.h"),
            "include/cudaGL.h": _installed("nvidia-cuda-runtime", "cudaGL.h"),
            "include/nvrtc.h": _installed("nvidia-cuda-nvrtc", "nvrtc.h"),
            "lib64/libnvrtc.so": nvrtc,
            "lib64/stubs/libcuda.so": stand_in_folder() / "libcuda.so.1",
            **{f"lib64/{library.name}": library for library in nvrtc.parent.glob("libnvrtc*")},
        }
        for name, source in parts.items():
            (toolkit / name).parent.mkdir(parents=True, exist_ok=True)
            (toolkit / name).symlink_to(source)
        return {"CUDA_HOME": str(toolkit)}

    def write(self, case_id, fault=""):
        """`case_id` may be several, with spaces between. `fault` is on while they are recorded."""
        source = self.folder / f"{sha256(f'{case_id} {fault}'.encode()).hexdigest()[:16]}.c"
        if not source.exists():
            options = [f"--file={source}", *([f"--fault={fault}"] if fault else [])]
            options += ["--emulate"] * case_id.startswith(EMULATED)
            options += ["--timeout=3"] * bool(fault and FAULTS[fault].status == "timeout")
            self._repro(*case_id.split(), *options)
        return source

    def _repro(self, *arguments):
        with mock.patch.dict(os.environ, stand_in_environment()):
            ran = gpuinterop(self.folder, "repro", *arguments)
        assert ran.code == 0, ran.err

    def build(self, case_id, options="", fault=""):
        """Build with the compile line in the file's own head, and with warnings as errors."""
        source = self.write(case_id, fault)
        if not source.with_suffix("").exists():
            line = source.read_text().partition("Build: ")[2].partition("\n")[0]
            built = subprocess.run(
                f"{line} -Wextra -Werror {options}",
                shell=True,
                cwd=self.folder,
                env=os.environ | self._toolkit,
                capture_output=True,
                text=True,
            )
            assert built.returncode == 0, f"{case_id}\n{built.stderr}"
        return source.with_suffix("")

    def run(self, case, *arguments, fault="", under=(), **variables):
        """Run a program, or a case's, on the emulated drivers. Only `under` can make a display."""
        environment = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
        environment |= emulation_environment(environment) | stand_in_environment()
        environment |= fault_environment(fault) if fault else {}
        return subprocess.run(
            [*under, case if isinstance(case, Path) else self.build(case), *arguments],
            env=environment | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )


class DmaBufWorkshop(Workshop):
    """It records and runs on the rig that has dma-bufs."""

    def _repro(self, *arguments):
        ran = DMA_BUF.python(self.folder, "-m", "pytest_gpuinterop", "repro", *arguments)
        assert ran.code == 0, ran.output

    def run(self, case):
        return super().run(case, under=DMA_BUF.command())


def assert_ends(run, code, words):
    assert (run.returncode, words in run.stdout) == (code, True), run.stdout


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    return Workshop(tmp_path_factory.mktemp("recorded"))
