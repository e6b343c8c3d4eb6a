"""Plain cases skip pytest's steps, and nobody can tell."""

import gc
import re
from functools import wraps

import pytest

from pytest_gpuinterop.session.recorder import Recorder
from tests.session.ids import R8, RG8, RGBA8, RGBA16F, RGBA32UI, SMOKE, only

LISTENER = """
def pytest_runtest_logreport(report):
    facts = [report.nodeid, report.when, report.outcome, report.longrepr, report.location]
    facts += [sorted(report.keywords), report.user_properties, getattr(report, "wasxfail", None)]
    with (FOLDER / "reports.log").open("a") as log:
        print(*facts, report.duration > 0, report.start > 0, report.sections, file=log)
"""
NEEDS_THE_STEPS = """
def pytest_runtest_setup(item):
    print(end="")
"""


def add_hooks(project, *hooks):
    project.write("conftest.py", project.read("conftest.py") + "".join(hooks))


def without_times(text):
    return re.sub(r'(time|timestamp)="[^"]*"|in [\d.]+s', "", text)


def test_the_reports_are_those_that_pytest_would_make(project, monkeypatch):
    runs = []
    usual = pytest.TestReport.from_item_and_call
    made = []
    monkeypatch.setattr(
        pytest.TestReport, "from_item_and_call", lambda *facts: made.append(0) or usual(*facts)
    )
    project.write("fails.txt", f"{R8},Fail")
    for hook in (LISTENER, NEEDS_THE_STEPS):
        add_hooks(project, hook)
        project.misbehave({"r8/2d": "refuse", "rgba8/2d": "decline", "rgba16f/2d": "bug"})
        project.write("reports.log", "")
        made.clear()
        run = project.gpu(*SMOKE, "--gpu-baseline=fails.txt", "--junitxml=j.xml", "-v", "-rA")
        seen = [run.output, project.read("j.xml"), project.read("reports.log")]
        runs.append((len(made), run.code, *map(without_times, seen)))
    (made_when_short, *short), (made_in_full, *full) = runs
    assert short == full
    assert made_when_short < made_in_full
    assert all(
        word in run.last_line for word in ("passed", "skipped", "failed", "xfailed", "error")
    )


@pytest.mark.parametrize("options", [("-v", "-rA"), ("-q", "--tb=line"), ("-x",)], ids=" ".join)
def test_the_terminal_shows_the_same_when_nobody_watches(project, monkeypatch, options):
    heard = []
    usual = Recorder.pytest_runtest_logreport

    @wraps(usual)
    def listen(self, report):
        heard.append(report)

    monkeypatch.setattr(Recorder, "pytest_runtest_logreport", listen)
    project.misbehave({"rg8/2d": "decline", "rgba8/2d": "refuse", "rgba16f/2d": "bug"})
    runs = []
    for hook in ("", NEEDS_THE_STEPS):
        add_hooks(project, hook)
        heard.clear()
        run = project.gpu(only(R8, RG8, RGBA8, RGBA16F, RGBA32UI), *options)
        failed = project.read(".pytest_cache/v/cache/lastfailed")
        runs.append((len(heard), run.code, without_times(run.output), failed))
    (heard_when_short, *short), (heard_in_full, *full) = runs
    assert short == full
    assert heard_when_short < heard_in_full


def test_a_run_leaves_the_garbage_collector_as_it_was(project):
    before = gc.get_threshold(), gc.get_freeze_count()
    project.pytest("--gpu", "--collect-only", only(R8))
    assert (gc.get_threshold(), gc.get_freeze_count()) == before


def test_a_projects_own_hooks_see_every_case(project):
    add_hooks(project, "def pytest_runtest_call(item):\n    take_step('saw:' + item.name)\n")
    assert project.gpu(only(R8, RG8, RGBA8)).code == 0
    seen = [step.removeprefix("saw:") for _, step in project.steps if step.startswith("saw:")]
    assert seen == [R8, RG8, RGBA8]


def test_marks_that_a_hook_adds_still_decide(project):
    add_hooks(
        project,
        "def pytest_collection_modifyitems(items):\n"
        "    import pytest\n"
        "    items[0].add_marker(pytest.mark.skip)\n"
        "    items[1].add_marker(pytest.mark.xfail)\n",
    )
    run = project.gpu(only(R8, RG8, RGBA8, RGBA16F))
    assert "2 passed, 1 skipped, 1 xpassed" in run.last_line
    assert (run.code, R8 in run.cases) == (1, False)


def test_a_session_fixture_that_fails_to_close_after_the_cases_is_an_error(project):
    project.write(
        "test_own.py",
        "import pytest\n"
        "@pytest.fixture(scope='session')\n"
        "def lab():\n"
        "    yield\n"
        "    raise OSError('the lab is on fire')\n"
        "def test_own(lab): pass\n",
    )
    run = project.gpu("test_own.py", only(R8, RG8, RGBA8))
    assert "4 passed, 1 error" in run.last_line
    assert "the lab is on fire" in run.output
