"""The default cl-gl run beside the Khronos OpenCL-CTS `test_gl`, with the emulator under both.

The two whole runs differ in their images, so a last row gives both the same ones. `test_gl` runs
its two tests of 2D and rectangle textures: in one, GL uploads and a kernel reads; in the other, a
kernel writes and GL downloads. Its output tells the formats and sizes that it used. The suite then
runs one case with those methods for each of its checks, at the same format, target and size.

That row divides the texels of all the images by the CPU time of the whole warm command, start-up
included. An image counts once, though the suite fills it with another pattern first, and though
`test_gl` builds its kernel again for each one.
"""

import argparse
import os
import re
import sys
import tempfile
from itertools import product
from pathlib import Path

from measure import checks, gpu_run, timed

from pytest_gpuinterop.emulator import emulation_environment

WARM_RUNS = 5  # Of ours. A short run feels the machine's other work more than a long one.

THEIR_2D_TESTS = ("redirect_images_read_2D", "redirect_images_write")
THEIR_CHECK = re.compile(r"^- .*\[ *(\d+) x *(\d+) x .*? : GL_(RGBA\d+[A-Z]*)", re.MULTILINE)
TARGETS = ("2d", "rectangle")
METHODS = ("gl.upload-to-cl.kernel", "cl.kernel-to-gl.download")
SIZED_ROUTE = """
from pytest_gpuinterop import Variant
from pytest_gpuinterop.routes import CLGLRoute

class Sized(CLGLRoute):
    name = "sized"
    variants = tuple(Variant(f"{{w}}x{{h}}", {targets}, {{"size": (w, h, 1)}}) for w, h in {sizes})

def pytest_gpuinterop_routes():
    return [Sized]
"""


def khronos(binary, caches, *tests):
    environment = emulation_environment(os.environ) | {"XDG_CACHE_HOME": str(caches)}
    run = timed(("xvfb-run", "-a", binary, *tests), caches, environment)
    if not re.search(r"^PASSED ", run.output, re.MULTILINE):
        sys.exit(f"test_gl did not pass:\n{run.output[-2000:]}")
    return run


def ours(folder, *options):
    """A first run, the further ones from fastest to slowest, and the results."""
    environment = {
        "XDG_CACHE_HOME": str(folder / "ours"),
        "PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.getenv("PYTHONPATH")])),
    }
    first, results = gpu_run(*options, environment=environment)
    runs = [gpu_run(*options, environment=environment)[0] for _ in range(WARM_RUNS)]
    return first, sorted(runs, key=lambda run: run.seconds), results


def median_cpu_seconds(runs):
    return sorted(run.cpu_seconds for run in runs)[len(runs) // 2]


def describe(name, cold, seconds, cpu_seconds, count):
    times = (f"{cold.seconds:.1f} s cold, " if cold else "") + f"{seconds:.1f} s warm"
    print(f"{name}: {times} ({cpu_seconds:.1f} s of CPU), {count} checks")


def whole_runs(binary, caches, folder):
    filled = caches / "filled"
    their_cold = None if filled.exists() else khronos(binary, caches)
    filled.touch()
    theirs = khronos(binary, caches)
    our_cold, runs, results = ours(folder, "--gpu-route=cl-gl")
    seconds, cpu_seconds = runs[WARM_RUNS // 2].seconds, median_cpu_seconds(runs)
    their_checks = re.findall(r"^- ", theirs.output, re.MULTILINE)  # One line for each.
    describe("test_gl", their_cold, theirs.seconds, theirs.cpu_seconds, len(their_checks))
    print(*re.findall(r"^(?:PASSED|FAILED) \d+ of .*", theirs.output, re.MULTILINE), sep="\n")
    describe("cl-gl", our_cold, seconds, cpu_seconds, checks(results))
    print(f"its warm runs: {', '.join(f'{run.seconds:.1f}' for run in runs)} s")
    cold = f"1/{their_cold.seconds / our_cold.seconds:.1f} cold, " if their_cold else ""
    print(
        f"ratio: {cold}1/{theirs.seconds / seconds:.1f} warm, "
        f"1/{theirs.cpu_seconds / cpu_seconds:.1f} warm in CPU time"
    )


def same_images(binary, caches, folder):
    theirs = khronos(binary, caches, *THEIR_2D_TESTS)
    images = [(int(w), int(h), name.lower()) for w, h, name in THEIR_CHECK.findall(theirs.output)]
    kinds = sorted(set(images))
    sizes = sorted({(width, height) for width, height, _ in kinds})
    (folder / "sized_route.py").write_text(SIZED_ROUTE.format(targets=TARGETS, sizes=sizes))
    ids = [
        f"sized/{name}/{target}/{methods}/{width}x{height}"
        for (width, height, name), target, methods in product(kinds, TARGETS, METHODS)
    ]
    if not images or len(ids) != len(images):
        sys.exit(f"test_gl reported {len(images)} checks, for which the suite has {len(ids)} cases")
    _, runs, results = ours(folder, "-p", "sized_route", f"--gpu-case={','.join(ids)}")
    if sorted(case.id for case in results.cases if case.status == "pass") != sorted(ids):
        sys.exit(f"the suite did not pass on test_gl's images:\n{runs[0].output[-2000:]}")
    texels = [width * height for width, height, _ in images]
    their_rate = sum(texels) / theirs.cpu_seconds
    our_rate = sum(texels) / median_cpu_seconds(runs)
    print(
        f"the same {len(images)} images, of {min(texels):,} to {max(texels):,} texels: "
        f"test_gl checks {their_rate / 1e6:.2f} million texels in a second of CPU, "
        f"and cl-gl {our_rate / 1e6:.2f} million, {our_rate / their_rate:.1f} times as many"
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("test_gl", type=Path, help="a test_gl that is already built")
    parser.add_argument(
        "--caches", type=Path, help="keep test_gl's caches here; once filled, it has no cold run"
    )
    arguments = parser.parse_args()
    binary = arguments.test_gl.resolve(strict=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        caches = (arguments.caches or folder / "theirs").resolve()
        caches.mkdir(parents=True, exist_ok=True)
        whole_runs(binary, caches, folder)
        same_images(binary, caches, folder)


if __name__ == "__main__":
    main()
