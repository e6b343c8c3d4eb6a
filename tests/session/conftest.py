import json
import shutil
from pathlib import Path

import pytest

import pytest_gpuinterop.session.configure  # noqa: F401  Runs in this process then share the imports.
from tests.support import RESULTS, Run


class Project:
    """A folder whose conftest.py adds the routes of faulty_route.py."""

    def __init__(self, pytester):
        self._pytester = pytester
        self.folder = pytester.path
        shutil.copy(Path(__file__).with_name("faulty_route.py"), self.folder / "conftest.py")
        self.misbehave({})

    def misbehave(self, faults):
        self.write("faults.json", json.dumps(faults))
        self.write("steps.log", "")

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path

    def read(self, name):
        return (self.folder / name).read_text()

    @property
    def steps(self):
        """The process id and the name of each step that the route has taken."""
        return [tuple(line.split()) for line in self.read("steps.log").splitlines()]

    def pytest(self, *arguments):
        """A run in this process, which is quicker. The drivers still load in children."""
        result = self._pytester.runpytest_inprocess("-p", "no:hypothesispytest", *arguments)
        return Run(self.folder, int(result.ret), "\n".join(result.outlines + result.errlines))

    def gpu(self, *arguments):
        return self.pytest("--gpu", f"--gpu-results={RESULTS}", *arguments)


@pytest.fixture
def project(pytester, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    return Project(pytester)
