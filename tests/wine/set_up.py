"""Make a Windows Python that Wine can run: `python -m tests.wine.set_up FOLDER`.

It needs wine, xvfb-run and micromamba. Steps that are already done are skipped. The package is
installed as a link to the checkout, so the Windows Python always runs today's code.
"""

import os
import subprocess
import sys
from importlib.metadata import distribution, requires
from pathlib import Path

from packaging.requirements import Requirement

CHECKOUT = Path(__file__).resolve().parents[2]
PYTHON = "3.11"
WINDOWS = {"sys_platform": "win32", "platform_system": "Windows", "os_name": "nt"}


def wine_environment(folder):
    return {
        "WINEPREFIX": str(folder / "prefix"),
        "PYTHONPYCACHEPREFIX": windows_path(folder / "bytecode"),
        "WINEDEBUG": "-all",
        # No Mono or Gecko prompts; numpy needs functions that Wine 8's own C runtime lacks.
        # Wine's debugger would hold a crashed process, which then seems to hang.
        "WINEDLLOVERRIDES": "mscoree,mshtml,winedbg.exe=;ucrtbase=n,b",
    }


def dependencies():
    """This package's, and pytest's own for Windows: pip reads markers as the host would."""
    listed = map(Requirement, requires("pytest-gpuinterop"))
    needed = [r for r in listed if not r.marker or r.marker.evaluate({**WINDOWS, "extra": ""})]
    return [*map(str, needed), "colorama", "vulkan"]


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def link_package(site, packages):
    (site / "checkout.pth").write_text(f"{windows_path(CHECKOUT)}\n{windows_path(packages)}\n")
    installed, info = distribution("pytest-gpuinterop"), site / "pytest_gpuinterop-0.dist-info"
    info.mkdir(exist_ok=True)
    for name in ("METADATA", "entry_points.txt"):
        (info / name).write_text(installed.read_text(name))


def set_up(folder):
    python = folder / "python"
    steps = {
        "python": [
            *("micromamba", "create", "-y", "-q", "-p", python, "--platform", "win-64"),
            *("-c", "conda-forge", f"python={PYTHON}"),
        ],
        "packages": [
            *(sys.executable, "-m", "pip", "install", "-q", "--upgrade", "--no-compile"),
            *("--platform", "win_amd64", "--python-version", PYTHON, "--only-binary", ":all:"),
            *("--target", folder / "packages", *dependencies()),
        ],
        "prefix": ["xvfb-run", "-a", "sh", "-c", "wineboot -i && wineserver -w"],
    }
    folder.mkdir(parents=True, exist_ok=True)
    environment = os.environ | wine_environment(folder) | {"CONDA_OVERRIDE_WIN": "10"}
    del environment["PYTHONPYCACHEPREFIX"]  # It means nothing to the pip of this system.
    for name, command in steps.items():
        stamp, words = folder / f"{name}.done", " ".join(map(str, command))
        if not stamp.exists() or stamp.read_text() != words:
            subprocess.run(command, env=environment, check=True)
            stamp.write_text(words)
    link_package(python / "Lib" / "site-packages", folder / "packages")


if __name__ == "__main__":
    set_up(Path(sys.argv[1]).resolve())
