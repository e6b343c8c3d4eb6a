"""Stacks of other people's drivers that run with no GPU."""

import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from tests.rigs.tree import ANGLE_FOLDER, BACKPORTS, CHROMIUM, STABLE, Tree, unpack_angle
from tests.support import RESULTS, Run

HERE = Path(__file__).parent
SWIFTSHADER = str(CHROMIUM / "vk_swiftshader_icd.json")

# Without flushsync, the fault early-finish fails a different case in one run of a few.
_ZINK = {"GALLIUM_DRIVER": "zink", "LIBGL_ALWAYS_SOFTWARE": "1", "ZINK_DEBUG": "flushsync"}
_LAVAPIPE = {"VK_LOADER_DRIVERS_SELECT": "lvp_*"}


@dataclass(frozen=True)
class Rig:
    """A tree, and the variables that choose drivers in it. With no tree, the machine's own."""

    name: str
    tree: Tree | None
    variables: dict[str, str] = field(default_factory=dict)
    preload: Path | None = None  # The source of a library.
    prepare: Callable[[], None] | None = None  # Gets what a rig with no tree needs.

    def command(self, *words):
        """A command line that runs `words` on these drivers."""
        if self.tree is None:
            if self.prepare:
                self.prepare()
            return ["env", *map("=".join, self.variables.items()), *map(str, words)]
        entry = self.tree.entry()
        variables = {"PATH": "/usr/bin", "XDG_CACHE_HOME": "/var/cache", **self.variables}
        if self.preload:
            variables["LD_PRELOAD"] = f"/opt/{self.preload.stem}.so"
            library = self.tree.root / variables["LD_PRELOAD"][1:]
            compile_it = ["cc", "-O2", "-Wall", "-Werror", "-shared", "-fPIC", self.preload]
            built = library.with_suffix(f".{os.getpid()}")
            subprocess.run([*compile_it, "-o", built], check=True)
            built.replace(library)
        settings = [f"{name}={value}" for name, value in variables.items()]
        return [*entry, "env", "-i", *settings, *map(str, words)]

    def python(self, folder, *arguments):
        command = self.command(sys.executable, *arguments)
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        shows_all = done.returncode or "-s" in arguments
        return Run(folder, done.returncode, done.stdout + done.stderr * bool(shows_all))

    def run_gpu(self, folder, *options):
        return self.python(
            folder, "-m", "pytest", "--gpu", "-q", f"--gpu-results={RESULTS}", *options
        )


DEBIAN_12 = Rig("debian-12", None)
RUSTICL = Rig(
    "rusticl",
    BACKPORTS,
    # D3D_ALWAYS_SOFTWARE makes zink take a CPU device, and leaves GL on llvmpipe.
    {"RUSTICL_ENABLE": "zink", "D3D_ALWAYS_SOFTWARE": "1", **_LAVAPIPE}
    | {"GPUINTEROP_STAND_IN": "a library stands in for the kernel's udmabuf and render node"},
    preload=HERE / "kernel_devices.c",
)
DMA_BUF = Rig(
    "dma-buf",
    BACKPORTS,
    _LAVAPIPE | {"GPUINTEROP_STAND_IN": "a library stands in for the kernel's udmabuf"},
    preload=HERE / "kernel_devices.c",
)
ANGLE = Rig(
    "angle",
    None,
    {"GPUINTEROP_EGL_LIBRARY": str(ANGLE_FOLDER / "libEGL.so"), "EGL_DIR": str(ANGLE_FOLDER)}
    | {"VK_ICD_FILENAMES": SWIFTSHADER},
    prepare=unpack_angle,
)
ZINK_LAVAPIPE = Rig("zink-lavapipe", BACKPORTS, _ZINK | _LAVAPIPE)
ZINK_SWIFTSHADER = Rig(
    "zink-swiftshader",
    STABLE,
    # SwiftShader has no transform feedback, without which zink offers only OpenGL 2.1.
    _ZINK
    | {"VK_DRIVER_FILES": SWIFTSHADER, "MESA_EXTENSION_OVERRIDE": "+GL_EXT_transform_feedback"}
    | {"MESA_GL_VERSION_OVERRIDE": "3.3", "MESA_GLSL_VERSION_OVERRIDE": "330"},
)
DRM_SHIM = Rig(
    "drm-shim",
    BACKPORTS,
    {
        "LD_PRELOAD": "libamdgpu_noop_drm_shim.so",
        "AMDGPU_GPU_ID": "navi21",
        "RUSTICL_ENABLE": "radeonsi",
    },
)
RIGS = {
    rig.name: rig
    for rig in (DEBIAN_12, RUSTICL, DMA_BUF, ANGLE, ZINK_LAVAPIPE, ZINK_SWIFTSHADER, DRM_SHIM)
}
