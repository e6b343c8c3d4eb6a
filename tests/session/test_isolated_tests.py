"""With --gpu-isolate, a crash or a hang in the user's own test costs that test only."""

from xml.etree import ElementTree

import pytest

from tests.session.ids import R8, only
from tests.session.test_dying_drivers import hurry
from tests.session.test_own_tests import ALONE, FLIP, PASS, A, B, write_tests
from tests.support import is_running, run_gpu, start_pytest, wait_until

ISOLATED = (ALONE, "--gpu-isolate")
CRASH = "print('last words'); import ctypes; ctypes.string_at(0)"
CRASH_AT_EXIT = "import atexit, ctypes; atexit.register(ctypes.string_at, 0)"
HANG = "import ctypes; ctypes.PyDLL(None).sleep(600)"
NOTE_PID = "os.system('echo $PPID >> pids')"
SESSION_FIXTURE = """
@pytest.fixture(scope="session", autouse=True)
def shared():
    open("fixture.log", "a").write("up ")
    yield
    open("fixture.log", "a").write("down ")
    {}
"""


@pytest.mark.parametrize("options", [[], ["-n2"]])
def test_the_other_tests_and_the_suite_keep_their_results(project, options):
    write_tests(project, a=CRASH, b=FLIP, c=HANG, d="os._exit(0)", e=PASS)
    hurry(project, "test_c")
    options = (*options, "--gpu-isolate", "--junitxml=junit.xml", "test_it.py")
    run = run_gpu(project.folder, only(R8), *options)
    statuses = [status for _, status in sorted(run.statuses.items())]
    assert statuses == ["pass", "crash", "mismatch", "timeout", "crash", "pass"], run.output
    assert (run.code, "4 failed, 2 passed" in run.last_line) == (1, True)
    assert run.cases[A].diagnosis == "the process crashed with SIGSEGV"
    assert "stdout: last words" in run.cases[A].details
    assert "in test_a" in run.cases[A].details[-1]
    assert run.cases[B].pictures
    assert len(ElementTree.parse(project.folder / "junit.xml").findall(".//failure")) == 4


def test_the_marker_decides_for_its_test(project):
    more = f"@pytest.mark.gpu_interop(isolate=True)\ndef test_in(): {NOTE_PID}\n"
    more += f"@pytest.mark.gpu_interop(isolate=False)\ndef test_out(): {NOTE_PID}\n"
    write_tests(project, more, a=NOTE_PID)
    assert project.gpu(ALONE).code == project.gpu(*ISOLATED, "-Werror").code == 0
    plain, inside, outside, usual, inside_too, outside_too = project.read("pids").split()
    assert plain == outside == outside_too
    assert usual == inside_too
    assert plain not in (inside, usual)


def test_fixtures_are_shared_until_a_crash_and_torn_down_at_the_end(project):
    write_tests(project, SESSION_FIXTURE.format(""), a=PASS, b=CRASH, c=PASS, d=PASS)
    assert "1 failed, 3 passed" in project.gpu(*ISOLATED).last_line
    assert project.read("fixture.log") == "up up down "


@pytest.mark.parametrize(
    "ending", [CRASH, "assert 0", CRASH_AT_EXIT], ids=["crash", "failure", "exit"]
)
def test_a_session_fixture_that_ends_badly_fails_the_run(project, ending):
    write_tests(project, SESSION_FIXTURE.format(ending), a=PASS)
    run = project.gpu(*ISOLATED)
    assert (run.code, run.results.passed, run.statuses) == (1, False, {A: "pass"})
    assert "After your isolated tests" in run.output


def test_a_known_crash_is_an_xfail(project):
    write_tests(project, a=PASS, b=CRASH)
    assert project.gpu(*ISOLATED, "--gpu-save-baseline=base.txt").code == 0
    assert f"{B},Crash" in project.read("base.txt")
    assert "1 passed, 1 xfailed" in project.gpu(*ISOLATED, "--gpu-baseline=base.txt").last_line


def test_pytests_own_features_work_there(project):
    more = """
def test_fixtures(tmp_path, capsys, caplog, monkeypatch, record_property):
    print("heard")
    assert capsys.readouterr().out == "heard\\n"
    record_property("frames", np.arange(2))
@pytest.mark.timeout(1)
def test_limit(): import time; time.sleep(600)
@pytest.mark.xfail
def test_known(): assert 0
"""
    warn = "import warnings; warnings.warn('mind this')"
    write_tests(project, more, a=warn, b="print('said' + ' so'); assert 0", c="pytest.skip('why')")
    run = project.gpu(*ISOLATED, "-rs", "--junitxml=junit.xml")
    assert "2 failed, 2 passed, 1 skipped, 1 xfailed" in run.last_line, run.output
    for text in ("mind this", "said so", ": why", "no answer in 1 s", "in test_limit"):
        assert text in run.output
    assert 'name="frames" value="[0 1]"' in project.read("junit.xml")
    assert "1 failed, 1 passed" in project.gpu(*ISOLATED, "-x").last_line


def test_a_test_that_the_child_does_not_find_is_an_error(project):
    write_tests(project, "@pytest.mark.parametrize('x', [os.getpid()])\ndef test_a(x): pass")
    run = project.gpu(*ISOLATED)
    assert (run.code, list(run.statuses.values())) == (1, ["error"])
    assert "must be the same in each process" in run.output


def test_a_drivers_crash_names_its_call_and_its_drivers(project):
    text = "def test_a(cl_gl_context, cl_gl_texture):\n"
    text += "    texture = cl_gl_texture('r8ui', target='1d-array')\n"
    text += "    with texture.acquired(): texture.peer.write(texture.pattern())\n"
    project.write(
        "test_it.py", f"{text}def test_b(cl_gl_texture): cl_gl_texture()\ndef test_c(): 0"
    )
    run = run_gpu(project.folder, *ISOLATED, "--gpu-emulate", "--gpu-fault=cl-crash-on-release")
    crash = run.cases[A]
    assert crash.diagnosis.endswith("the last driver call was clEnqueueReleaseGLObjects")
    assert (crash.route, crash.emulated, run.statuses[B]) == ("own-tests:cl-gl", True, "pass")
    assert "without the fixtures" not in run.output


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_the_child_ends_with_the_run(project, ending):
    write_tests(project, a=f"{NOTE_PID}; os.rename('pids', 'hanging'); {HANG}")
    with start_pytest(project.folder, "--gpu", *ISOLATED) as process:
        wait_until((project.folder / "hanging").exists)
        getattr(process, ending)()
        process.communicate()
    wait_until(lambda: not is_running(int(project.read("hanging"))))
    assert process.returncode not in (0, 1)


def test_one_that_shares_does_not_mark_the_next_as_emulated(project):
    source = "def test_a(cl_gl_texture): cl_gl_texture()\ndef test_b(gl_context): pass"
    project.write("test_it.py", source)
    run = run_gpu(project.folder, "--gpu-no-suite", "--gpu-isolate", "--gpu-emulate")
    assert [case.emulated for case in run.results.cases] == [True, False]
