"""The time of a warm default run, in this checkout and in an earlier revision.

CPU time is that of every process, pytest's own included. A check is a case that is not unsupported.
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
USUAL_ROUTES = "cl-gl,vk-gl,egl-image"


class Copy:
    """One copy of the package, and what each of its measured runs took."""

    def __init__(self, name, root, bytecode, routes):
        self.name, self.root, self.bytecode, self.routes = name, root, bytecode, routes
        self.costs, self.seconds = [], []

    def run(self):
        environment = {"PYTHONPATH": str(self.root), "PYTHONPYCACHEPREFIX": str(self.bytecode)}
        chosen = [f"--gpu-route={self.routes}"] if self.routes else []
        run, results = gpu_run(*chosen, environment=environment)
        self.tested = {case.route for case in results.cases if case.status == "pass"}
        if missing := set((self.routes or USUAL_ROUTES).split(",")) - self.tested:
            sys.exit(f"{self.name}: nothing passed on {', '.join(sorted(missing))}")
        self._check_imports()
        return run, checks(results)

    def measure(self):
        run, count = self.run()
        self.costs.append(run.cpu_seconds / count)
        self.seconds.append(run.seconds)
        took = f"{run.seconds:.1f} s, {run.cpu_seconds:.1f} s of CPU"
        print(f"{self.name}: {count} checks on {len(self.tested)} routes, {took}", flush=True)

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
    parser.add_argument("revision", nargs="?", default="HEAD")
    parser.add_argument("--runs", type=int, default=3, help="of each copy, after one to warm up")
    parser.add_argument("--routes", default=USUAL_ROUTES, help="empty for all that open")
    arguments = parser.parse_args()
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        exported = export(arguments.revision, folder / "source")
        copies = (
            Copy(arguments.revision, exported, folder / "earlier", arguments.routes),
            Copy("this checkout", CHECKOUT, folder / "now", arguments.routes),
        )
        for copy in copies:
            copy.run()  # Fills the drivers' caches, and compiles the bytecode.
        # Alternating runs share whatever else the machine is doing.
        for copy in copies * arguments.runs:
            copy.measure()
    for what, (then, now) in {
        "seconds in all": (statistics.median(copy.seconds) for copy in copies),
        "ms of CPU for a check": (1000 * statistics.median(copy.costs) for copy in copies),
    }.items():
        print(f"median {what}: {then:.2f} then, {now:.2f} now, a ratio of {now / then:.2f}")


if __name__ == "__main__":
    main()
