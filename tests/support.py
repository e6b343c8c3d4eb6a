"""Running `pytest --gpu` as a user does, for tests anywhere in this repository."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from pytest_gpuinterop.results.file import read_results

RESULTS = "results.jsonl"
_PATIENCE = 120  # Seconds. It only keeps a broken test from hanging.
_LONGEST_RUN = 1200
_QUICK_START = "-p no:hypothesispytest"  # It would import Hypothesis at the end of every run.


@dataclass
class Run:
    """A finished run in `folder`."""

    folder: Path
    code: int
    output: str  # stdout and stderr.

    @property
    def results(self):
        return read_results(self.folder / RESULTS)

    @property
    def cases(self):
        return {case.id: case for case in self.results.cases}

    @property
    def statuses(self):
        return {case.id: case.status for case in self.results.cases}

    @property
    def last_line(self):
        return self.output.strip().splitlines()[-1]


def start_pytest(folder, *arguments, env=None, **popen_options):
    """Start pytest in a process of its own. `env` adds to the environment; None removes a name."""
    variables = {**os.environ, "PYTEST_ADDOPTS": _QUICK_START, "COLUMNS": "100", **(env or {})}
    return subprocess.Popen(
        [sys.executable, "-m", "pytest", *map(str, arguments)],
        cwd=folder,
        env={name: str(value) for name, value in variables.items() if value is not None},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **popen_options,
    )


def run_pytest(folder, *arguments, env=None, **popen_options):
    process = start_pytest(folder, *arguments, env=env, **popen_options)
    try:
        output, _ = process.communicate(timeout=_LONGEST_RUN)
    finally:
        process.kill()
    return Run(Path(folder), process.returncode, output)


def run_gpu(folder, *arguments, env=None):
    """`pytest --gpu` in `folder`, with a results file that the returned `Run` reads."""
    return run_pytest(folder, "--gpu", f"--gpu-results={RESULTS}", *arguments, env=env)


def wait_until(condition):
    deadline = time.monotonic() + _PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the awaited thing never happened"
        time.sleep(0.02)


def is_running(pid):
    """False for a zombie too, since a container may have nothing that reaps orphans."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def raising(error):
    """A stand-in for any function, which fails with `error`."""

    def fail(*arguments):
        raise error

    return fail
