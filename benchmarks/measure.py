"""Running and timing commands, for every benchmark here."""

import contextlib
import ctypes
import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from pytest_gpuinterop.results.file import read_results

# Only the plugins that a user of this package is sure to have.
PYTEST = (sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider")
ONLY_OURS = {
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "PYTEST_PLUGINS": "pytest_gpuinterop.plugin",
    "PYTHONDONTWRITEBYTECODE": "",  # Python's default: an installed package is compiled once.
}
_PR_SET_CHILD_SUBREAPER = 36


@dataclass
class Timed:
    """What one command cost, and what it printed."""

    seconds: float
    cpu_seconds: float  # Of all its processes and threads.
    output: str


def _cpu_seconds_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _adopt_orphans():
    """A process's CPU time goes to whoever waits for it. For an orphan, that would be init."""
    if ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0))):
        sys.exit("this system does not let a process adopt orphans, so CPU time would be lost")


def _wait_for_orphans():
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()


def timed(command, folder, environment=None, watch=None):
    """`watch(pid)` is called about fifty times a second while the command runs."""
    _adopt_orphans()
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        start, cpu_before = time.perf_counter(), _cpu_seconds_of_children()
        process = subprocess.Popen(
            command,
            cwd=folder,
            env={**os.environ, **(environment or {})},
            stdout=output,
            stderr=subprocess.STDOUT,
        )
        while watch and process.poll() is None:
            watch(process.pid)
            time.sleep(0.02)
        process.wait()
        seconds = time.perf_counter() - start
        _wait_for_orphans()
        output.seek(0)
        return Timed(seconds, _cpu_seconds_of_children() - cpu_before, output.read())


def gpu_run(*options, environment=None, watch=None):
    """The `Timed` run and the results of `pytest --gpu` in an empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        command = (*PYTEST, "--gpu", "--gpu-emulate", "--gpu-results=results.jsonl", *options)
        run = timed(command, folder, ONLY_OURS | (environment or {}), watch)
        path = Path(folder, "results.jsonl")
        results = read_results(path) if path.exists() else None
        if not (results and results.complete):
            sys.exit(f"the run did not complete:\n{run.output[-2000:]}")
        return run, results


def checks(results):
    """How many cases reached a verdict on data or on a promise."""
    return sum(case.status != "unsupported" for case in results.cases)


def child_memory(pid):
    """The resident and the peak bytes of the largest child of a process."""
    sizes = [(0, 0)]
    try:
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            lines = Path(f"/proc/{child}/status").read_text().splitlines()
            status = dict(line.split(":", 1) for line in lines)
            sizes.append(tuple(int(status[key].split()[0]) << 10 for key in ("VmRSS", "VmHWM")))
    except (OSError, KeyError):
        pass  # It has just ended.
    return max(sizes)
