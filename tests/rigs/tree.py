"""Debian 13 file trees, in which this Python runs on a Mesa that the machine does not have."""

import hashlib
import os
import subprocess
import sys
import sysconfig
import tempfile
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

PROJECT = Path(__file__).parents[2]
CHROMIUM = Path("/usr/lib/chromium")  # It brings SwiftShader and a recent validation layer.

ANGLE_FOLDER = user_cache_path("pytest-gpuinterop-rigs") / "angle"
_MIRROR = os.environ.get("DEBIAN_MIRROR", "http://deb.debian.org/debian")
_FOR_PYTHON = "libbz2-1.0 libexpat1 libffi8 liblzma5 libsqlite3-0 libssl3t64 libuuid1 zlib1g"
_LOADERS = "libegl1 libgl1 libgles2 libopengl0 libvulkan1"
_MESA = "libegl-mesa0 libgl1-mesa-dri libglx-mesa0 libgbm1 mesa-libgallium mesa-vulkan-drivers"


@dataclass(frozen=True)
class Tree:
    """Debian 13 with Mesa from `suite`. It is made on first use, in the user's cache."""

    suite: str
    more: str = ""  # Further packages.

    @property
    def packages(self):
        mesa = [f"{name}/{self.suite}" for name in f"{_MESA} {self.more}".split()]
        return [*_FOR_PYTHON.split(), *_LOADERS.split(), *mesa]

    @property
    def root(self):
        digest = hashlib.sha256(" ".join(self.packages).encode()).hexdigest()[:8]
        return user_cache_path("pytest-gpuinterop-rigs") / f"{self.suite}-{digest}"

    def make(self):
        if self.root.exists():
            return
        self.root.parent.mkdir(parents=True, exist_ok=True)
        suites = dict.fromkeys(("trixie", self.suite))
        with tempfile.TemporaryDirectory(dir=self.root.parent) as scratch:
            archive, unpacked = Path(scratch, "tree.tar"), Path(scratch, "tree")
            command = ["mmdebstrap", "--quiet", "--variant=essential", "trixie", archive]
            command += [f"--aptopt=APT::Default-Release {self.suite}"]
            command += [f"--include={','.join(self.packages)}"]
            subprocess.run([*command, *(f"deb {_MIRROR} {s} main" for s in suites)], check=True)
            unpacked.mkdir()
            subprocess.run(["tar", "-xf", archive, "-C", unpacked, "--exclude=./dev/*"], check=True)
            unpacked.rename(self.root)

    def entry(self):
        """The start of a command line that runs the rest in the tree, in the current folder."""
        self.make()
        command = ["bwrap", "--die-with-parent", "--bind", self.root, "/", "--proc", "/proc"]
        command += ["--dev", "/dev", "--ro-bind", "/sys", "/sys"]
        for path in (tempfile.gettempdir(), PROJECT, sys.prefix, CHROMIUM, *_interpreter()):
            command += ["--bind-try", path, path]
        return [*map(str, command)]


def unpack_angle():
    """From the Chromium of Debian 12's point release. Later ones have it inside the browser."""
    if ANGLE_FOLDER.exists():
        return
    ANGLE_FOLDER.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=ANGLE_FOLDER.parent) as scratch:
        download = ["apt-get", "download", "-qq", "chromium-common/bookworm"]
        subprocess.run(download, cwd=scratch, check=True)
        subprocess.run(["dpkg", "-x", *Path(scratch).glob("*.deb"), scratch], check=True)
        Path(scratch, *CHROMIUM.parts[1:]).rename(ANGLE_FOLDER)


def _interpreter():
    """The files of the Python behind this virtual environment."""
    if sys.base_prefix != "/usr":
        return [sys.base_prefix]
    program = Path(sys.executable).resolve()
    return [program, program.with_name("python3"), sysconfig.get_path("stdlib")]


STABLE = Tree("trixie")
BACKPORTS = Tree("trixie-backports", "mesa-opencl-icd mesa-drm-shim")
WINE = Tree("trixie", "wine wine64 dxvk-wine64 xvfb xauth")
