"""What reaches the importer's process, and what comes back."""

import os
import subprocess
import sys

import pytest

from pytest_gpuinterop.apis.other_process import Passed, RemoteProcess
from pytest_gpuinterop.base import errors
from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.base.errors import DriverError, Unsupported, is_sticky
from pytest_gpuinterop.formats import FORMATS, TARGETS

pytestmark = pytest.mark.timeout(120)

ERRORS = [
    errors.InteropError("any"),
    errors.Unavailable("it is missing", "Install it", Cause.OTHER_DEVICE),
    errors.Unsupported("declined"),
    errors.Refused("refused"),
    errors.DriverError("cuLaunch", 700, "ILLEGAL_ADDRESS", sticky=True),
    errors.Crashed("vkBoom", "crashed with SIGSEGV"),
    errors.Mismatch(Cause.ZEROS, "all is zero"),
    errors.ContextLost("it is gone"),
]


@pytest.fixture(scope="module")
def remote():
    return RemoteProcess()


def throw(error):
    raise error


def decline_after_a_loss():
    try:
        raise DriverError("vkQueueSubmit", -4, "DEVICE_LOST", sticky=True)
    except DriverError:
        raise Unsupported("declined") from None


def test_every_kind_of_error_is_tried():
    kinds = [it for it in vars(errors).values() if isinstance(it, type)]
    assert {it for it in kinds if issubclass(it, errors.InteropError)} == set(map(type, ERRORS))


@pytest.mark.parametrize("error", [*ERRORS, ValueError("wrong")], ids=lambda it: type(it).__name__)
def test_an_error_comes_back_as_it_was(remote, error):
    with pytest.raises(type(error)) as caught:
        remote.call(throw, error)
    back = caught.value
    assert (type(back), str(back), is_sticky(back)) == (type(error), str(error), is_sticky(error))
    assert vars(error).items() <= vars(back).items()


def test_an_error_that_a_lost_device_caused_stays_sticky(remote):
    with pytest.raises(Unsupported) as caught:
        remote.call(decline_after_a_loss)
    assert is_sticky(caught.value)


@pytest.mark.parametrize("handle", [987, -1])
def test_a_handle_that_is_not_open_is_the_exporters_error(remote, handle):
    with pytest.raises(DriverError, match="not open"):
        remote.call(os.close, Passed(handle))
    reading, writing = os.pipe()
    assert remote.call(os.write, Passed(writing), b"on") == 2
    assert os.read(reading, 2) == b"on"


def test_a_death_is_a_sticky_crash_of_that_call_and_of_every_later_one():
    doomed = RemoteProcess()
    for function in (os.abort, os.getpid):
        with pytest.raises(errors.Crashed, match="the other process crashed with SIGABRT"):
            doomed.call(function)
    assert not doomed.is_alive


def test_formats_and_targets_arrive_as_the_tables_rows(remote):
    rows = FORMATS["rgba8"], TARGETS["3d"]
    assert all(back is row for back, row in zip(remote.call(list, rows), rows, strict=True))


def test_a_crash_as_the_other_process_exits_fails_this_ones_exit():
    code = (
        f"import atexit, ctypes; from {RemoteProcess.__module__} import RemoteProcess;"
        "RemoteProcess().hold(atexit.register, ctypes.string_at, 0)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 1
    assert "the other process crashed with SIGSEGV while exiting" in done.stderr
