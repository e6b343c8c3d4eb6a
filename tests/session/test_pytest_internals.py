"""A pytest release that changes its internals breaks no run."""

import ast
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

import pytest_gpuinterop
from pytest_gpuinterop import pytest_internals
from tests.session import hidden_internals
from tests.session.ids import R8, RG8, RGBA8, only
from tests.support import run_gpu

PACKAGE = Path(pytest_gpuinterop.__file__).parent
UNDOCUMENTED = {
    *(name for names in hidden_internals.OF_CLASSES.values() for name in names),
    *(name for names in hidden_internals.OF_MODULES.values() for name in names),
    *hidden_internals.OF_WORKERS,
    *("_pytestfixturefunction", "WorkerInteractor", "dsession", "cache/lastfailed", "no_header"),
}
OWN_OPTION = "def pytest_addoption(parser): parser.addoption('--gpu', type=int)\n"


@pytest.fixture(params=["removed", "changed"])
def changed(request, project, monkeypatch):
    hidden_internals.hide_all(monkeypatch, removed=request.param == "removed")
    assert pytest_internals.step_runner() is None
    return project


def test_runs_without_the_switch(changed):
    changed.write("test_it.py", "def test_plain(): pass\ndef test_gpu(gl_context): pass")
    assert "1 passed, 1 skipped" in changed.pytest().last_line
    assert "--gpu-route=NAMES" in changed.pytest("--help").output
    changed.write("conftest.py", OWN_OPTION)
    assert "1 passed, 1 skipped" in changed.pytest("--gpu", "2").last_line


def test_runs_with_the_switch(changed):
    changed.misbehave({"rg8/*": "mismatch"})
    run = changed.gpu(only(R8, RG8, RGBA8), "--gpu-seed", "1")
    assert (run.code, "1 failed, 2 passed" in run.last_line) == (1, True)
    assert "1 fault:" in run.output


def test_a_configuration_that_pytest_missed_is_still_noticed(changed):
    changed.write("tox.ini", "[pytest]\ngpu_strict = true")
    changed.write("other/pytest.ini", "[pytest]")
    for name, code in (("skips.txt", 0), ("other/skips.txt", 4)):
        changed.write(name, "")
        run = changed.pytest("--gpu", "--collect-only", only(R8), "--gpu-skips", name)
        assert (run.code, "with an equals sign" in run.output) == (code, bool(code))


def test_workers(project):
    shutil.copy(hidden_internals.__file__, project.folder)
    project.misbehave({"rg8/*": "mismatch"})
    run = run_gpu(project.folder, only(R8, RG8, RGBA8), "-n1", "-p", "hidden_internals")
    assert "1 failed, 2 passed" in run.last_line, run.output


def test_a_list_of_failures_in_another_form_is_empty():
    config = SimpleNamespace(cache=SimpleNamespace(get=lambda key, default: 1))
    assert pytest_internals.last_failed(config) == set()


def test_this_pytest_needs_no_fallback_that_costs_speed():
    assert pytest_internals.step_runner()


def private_uses(path):
    """Private attributes count only where pytest's objects are about."""
    source = path.read_text()
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.ImportFrom(module=name) | ast.alias(name=name):
                if name.partition(".")[0] in ("_pytest", "xdist"):
                    yield name
            case ast.Constant(str(text)) if text in UNDOCUMENTED or text.startswith("_pytest"):
                yield text
            case ast.Attribute(value=owner, attr=name) if "import pytest\n" in source:
                private = name.startswith("_") and not name.endswith("__")
                private &= name not in ("_fields", "_exit")  # Python's own.
                ours = path.parent.is_relative_to(PACKAGE / "fixtures") and name not in UNDOCUMENTED
                if name in UNDOCUMENTED or (private and ast.unparse(owner) != "self" and not ours):
                    yield name


def test_only_one_module_uses_internals():
    found = {path.name: uses for path in PACKAGE.rglob("*.py") if (uses := [*private_uses(path)])}
    assert found.pop("pytest_internals.py")
    assert not found
