"""Writing, building and running reproducers as a driver engineer does."""

import contextlib
import io
import os
import subprocess
from importlib.metadata import files

import pytest

from pytest_gpuinterop.cli.main import main
from pytest_gpuinterop.emulator import emulation_environment
from pytest_gpuinterop.emulator.faults import fault_environment
from tests.drivers.stand_in import stand_in_environment, stand_in_folder


def _installed(distribution, name):
    return next(file.locate() for file in files(distribution) if file.name.startswith(name))


class Workshop:
    def __init__(self, folder):
        self.folder = folder
        self._programs = {}
        self._toolkit = self._make_toolkit()

    def _make_toolkit(self):
        """What a CUDA toolkit has for a reproducer, from NVIDIA's wheels and the stand-in."""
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
        return toolkit

    def build(self, case_id, options=""):
        """Build with the compile line in the file's own head, and with warnings as errors."""
        if case_id not in self._programs:
            source = self.folder / f"{case_id.replace('/', '_')}.c"
            with contextlib.redirect_stdout(io.StringIO()):
                assert main(["repro", case_id, f"--file={source}"]) == 0
            line = source.read_text().partition("Build: ")[2].partition("\n")[0]
            built = subprocess.run(
                f"{line} -Wextra -Werror {options}",
                shell=True,
                cwd=self.folder,
                env=os.environ | {"CUDA_HOME": str(self._toolkit)},
                capture_output=True,
                text=True,
            )
            assert built.returncode == 0, f"{case_id}\n{built.stderr}"
            self._programs[case_id] = source.with_suffix("")
        return self._programs[case_id]

    def run(self, case_id, *arguments, fault="", under=(), **variables):
        """Run on the emulated drivers, with no display unless the command `under` makes one."""
        environment = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
        environment |= emulation_environment(environment) | stand_in_environment()
        environment |= fault_environment(fault) if fault else {}
        return subprocess.run(
            [*under, self.build(case_id), *arguments],
            env=environment | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )


@pytest.fixture(scope="session")
def workshop(tmp_path_factory):
    return Workshop(tmp_path_factory.mktemp("reproducers"))
