import atexit
import ctypes
import os
import subprocess
import sys
import time
from contextlib import closing

import pytest

from pytest_gpuinterop.base import last_call
from pytest_gpuinterop.base.child import (
    Child,
    ChildDied,
    ChildRaised,
    RestartingChild,
    call_in_child,
)
from pytest_gpuinterop.base.child_main import tell
from pytest_gpuinterop.version import VERSION
from tests.support import is_running, wait_until


def chatter(value):
    os.write(1, b"[1, null, 0]\n\xff noise")
    return [value, os.environ["GREETING"], sys.stdin.read()]


def segfault():
    print("\n".join(f"line {number}" for number in range(5000)))
    last_call.note("glBoom")
    ctypes.string_at(0)


def hang():
    last_call.note("clFinish")
    time.sleep(600)


def die_leaving_a_descendant(pid_file):
    if os.fork() == 0:  # It keeps the child's pipes open.
        time.sleep(600)
    with open(pid_file, "w") as file:
        file.write(str(subprocess.Popen(["sleep", "600"]).pid))
    os._exit(3)


def test_a_result_comes_back_whatever_the_child_prints():
    result = call_in_child(chatter, {"é": 1}, timeout=60, environment={"GREETING": "hello"})
    assert result == [{"é": 1}, "hello", ""]


def test_children_share_no_runtime_folder_but_the_users_own(monkeypatch, tmp_path):
    monkeypatch.delenv("XDG_RUNTIME_DIR", raising=False)
    children = [Child({}), Child({})]
    folders = {child.call(os.getenv, "XDG_RUNTIME_DIR", timeout=60) for child in children}
    assert [os.stat(folder).st_mode & 0o777 for folder in folders] == [0o700, 0o700]
    for child in children:
        child.close()
    assert not any(map(os.path.exists, folders))
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    assert call_in_child(os.getenv, "XDG_RUNTIME_DIR", timeout=60) == str(tmp_path)


def test_a_crash_keeps_the_signal_the_last_call_and_the_last_output():
    with pytest.raises(ChildDied, match="SIGSEGV; the last driver call was glBoom") as caught:
        call_in_child(segfault, timeout=60)
    assert not caught.value.hung
    assert caught.value.output[-1] == "line 4999"
    assert len(caught.value.output) < 20


def test_a_hang_is_ended_even_with_a_full_pipe_and_an_exception_is_not_fatal():
    child = Child({"GREETING": ""})
    child.call(chatter, 0, timeout=60)
    with pytest.raises(ChildRaised, match="TypeError"):
        child.call(chatter, timeout=60)
    pid = child.call(os.getpid, timeout=60)
    child.send(hang, [[]] * 10_000)
    with pytest.raises(ChildDied, match=r"gave no answer in 0\.5 s") as caught:
        child.receive(timeout=0.5)
    assert caught.value.hung
    assert caught.value.output == []  # The earlier call's noise is not this one's.
    assert not is_running(pid)


def test_descendants_neither_hide_a_death_nor_outlive_it(tmp_path):
    with pytest.raises(ChildDied, match="exited with status 3"):
        call_in_child(die_leaving_a_descendant, str(tmp_path / "pid"), timeout=600)
    wait_until(lambda: not is_running((tmp_path / "pid").read_text()))


def at_exit(action):
    if action == "python":
        atexit.register(ctypes.string_at, 0)
    elif action == "driver":
        libc = ctypes.CDLL(None)
        libc.on_exit(libc.abort, None)
    elif action == "hang":
        atexit.register(time.sleep, 600)


@pytest.mark.parametrize(
    ("action", "limit", "ending"),
    [
        ("python", 60, "crashed with SIGSEGV while exiting"),
        ("driver", 60, "crashed with SIGABRT while exiting"),
        ("hang", 0.5, "gave no answer in 0.5 s while exiting"),
    ],
)
def test_an_exit_that_goes_wrong_is_a_death(action, limit, ending):
    child = Child({})
    pid = child.call(os.getpid, timeout=60)
    child.call(at_exit, action, timeout=60)
    with pytest.raises(ChildDied, match=ending):
        child.finish(limit)
    assert not is_running(pid)


def test_a_child_starts_again_after_a_death_and_after_its_exit():
    with closing(RestartingChild({}, 60)) as child:
        first = child.call(os.getpid)
        assert child.call(os.getpid) == first
        with pytest.raises(ChildDied):
            child.call(segfault)
        second = child.call(os.getpid)
        child.finish()
        assert len({first, second, child.call(os.getpid)}) == 3


def tell_and_hang():
    tell("soon")
    tell("stuck")
    time.sleep(600)


def test_a_message_during_a_call_is_heard_and_may_set_a_new_limit():
    child, heard = Child({}), []
    child.send(tell_and_hang, [()])
    with pytest.raises(ChildDied, match=r"no answer in 0\.2 s"):
        child.receive(600, lambda message: heard.append(message) or {"stuck": 0.2}.get(message))
    assert heard == ["soon", "stuck"]


def version_here():
    return VERSION


def test_a_child_has_the_same_copy_of_the_package(tmp_path, monkeypatch):
    (tmp_path / "pytest_gpuinterop").mkdir()
    (tmp_path / "pytest_gpuinterop" / "__init__.py").write_text("raise SystemExit(9)")
    monkeypatch.syspath_prepend(tmp_path)
    assert call_in_child(version_here, timeout=60) == VERSION
