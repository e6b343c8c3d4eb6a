"""Stacks of other people's drivers that run with no GPU."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.rigs.tree import BACKPORTS, CHROMIUM, STABLE, Tree

HERE = Path(__file__).parent
SWIFTSHADER = str(CHROMIUM / "vk_swiftshader_icd.json")

_ZINK = {"GALLIUM_DRIVER": "zink", "LIBGL_ALWAYS_SOFTWARE": "1"}
_LAVAPIPE = {"VK_LOADER_DRIVERS_SELECT": "lvp_*"}


@dataclass(frozen=True)
class Rig:
    """A tree, and the variables that choose drivers in it."""

    name: str
    tree: Tree
    variables: dict[str, str]
    routes: tuple[str, ...] = ()  # Those that give verdicts on it.
    preload: Path | None = None  # The source of a library.

    def command(self, *words):
        """A command line that runs `words` on these drivers, and on none of the machine's."""
        entry = self.tree.entry()
        variables = {"PATH": "/usr/bin", "XDG_CACHE_HOME": "/var/cache", **self.variables}
        if self.preload:
            variables["LD_PRELOAD"] = f"/opt/{self.preload.stem}.so"
            library = self.tree.root / variables["LD_PRELOAD"][1:]
            compile_it = ["cc", "-O2", "-Wall", "-Werror", "-shared", "-fPIC", self.preload]
            subprocess.run([*compile_it, "-o", library.with_suffix(".new")], check=True)
            library.with_suffix(".new").replace(library)
        settings = [f"{name}={value}" for name, value in variables.items()]
        return [*entry, "env", "-i", *settings, *map(str, words)]


RUSTICL = Rig(
    "rusticl",
    BACKPORTS,
    # D3D_ALWAYS_SOFTWARE makes zink take a CPU device, and leaves GL on llvmpipe.
    {"RUSTICL_ENABLE": "zink", "D3D_ALWAYS_SOFTWARE": "1", **_LAVAPIPE}
    | {"GPUINTEROP_STAND_IN": "a library stands in for the kernel's udmabuf and render node"},
    ("cl-gl",),
    preload=HERE / "kernel_devices.c",
)
ZINK_LAVAPIPE = Rig("zink-lavapipe", BACKPORTS, _ZINK | _LAVAPIPE, ("vk-gl", "egl-image"))
ZINK_SWIFTSHADER = Rig(
    "zink-swiftshader",
    STABLE,
    # SwiftShader has no transform feedback, without which zink offers only OpenGL 2.1.
    _ZINK
    | {"VK_DRIVER_FILES": SWIFTSHADER}
    | {"MESA_GL_VERSION_OVERRIDE": "3.3", "MESA_GLSL_VERSION_OVERRIDE": "330"},
    ("vk-gl", "egl-image"),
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
RIGS = {rig.name: rig for rig in (RUSTICL, ZINK_LAVAPIPE, ZINK_SWIFTSHADER, DRM_SHIM)}
