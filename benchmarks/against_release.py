"""CPU time for a check on the three software routes, in this checkout and in an earlier revision.

The time is that of every process of a warm default run, pytest's own included. A check is a case
that is not unsupported.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import checks, gpu_run

CHECKOUT = Path(__file__).resolve().parent.parent
PACKAGE = "pytest_gpuinterop"
ROUTES = ("cl-gl", "vk-gl", "egl-image")


class Copy:
    """One copy of the package, and the CPU time for a check in each of its measured runs."""

    def __init__(self, name, root, bytecode):
        self.name, self.root, self.bytecode = name, root, bytecode
        self.costs = []

    def run(self):
        environment = {"PYTHONPATH": str(self.root), "PYTHONPYCACHEPREFIX": str(self.bytecode)}
        run, results = gpu_run(f"--gpu-route={','.join(ROUTES)}", environment=environment)
        tested = {case.route for case in results.cases if case.status == "pass"}
        if missing := set(ROUTES) - tested:
            sys.exit(f"{self.name}: nothing passed on {', '.join(sorted(missing))}")
        self._check_imports()
        return run, checks(results)

    def measure(self):
        run, count = self.run()
        self.costs.append(run.cpu_seconds / count)
        print(f"{self.name}: {count} checks, {run.cpu_seconds:.1f} s of CPU", flush=True)

    def _check_imports(self):
        """Each process leaves the bytecode of what it imports under the path of the source."""
        folders = self.bytecode.rglob(f"{PACKAGE}/__init__.*.pyc")
        roots = {Path("/", path.parent.parent.relative_to(self.bytecode)) for path in folders}
        if roots != {self.root}:
            sys.exit(f"{self.name}: imported from {sorted(map(str, roots))}, not {self.root} alone")


def export(revision, folder):
    folder.mkdir()
    archive = subprocess.run(
        ["git", "archive", revision, PACKAGE], cwd=CHECKOUT, stdout=subprocess.PIPE
    )
    if archive.returncode:
        sys.exit(f"git could not export {revision}")
    subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("revision", nargs="?", default="dd440e5")
    parser.add_argument("--runs", type=int, default=3, help="of each copy, after one to warm up")
    arguments = parser.parse_args()
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        exported = export(arguments.revision, folder / "source")
        copies = (
            Copy(arguments.revision, exported, folder / "earlier"),
            Copy("this checkout", CHECKOUT, folder / "now"),
        )
        for copy in copies:
            copy.run()  # Fills the drivers' caches, and compiles the bytecode.
        # Alternating runs share whatever else the machine is doing.
        for copy in copies * arguments.runs:
            copy.measure()
    medians = [statistics.median(copy.costs) for copy in copies]
    for copy, median in zip(copies, medians, strict=True):
        print(f"{copy.name}: a median of {median * 1000:.2f} ms of CPU for a check")
    print(f"ratio: {medians[1] / medians[0]:.2f}")


if __name__ == "__main__":
    main()
