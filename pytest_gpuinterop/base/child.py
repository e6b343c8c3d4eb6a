"""Fresh Python processes that run calls, and what is known when one dies or hangs."""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing, suppress
from multiprocessing import connection, reduction
from pathlib import Path
from typing import Any, TypeVar

from pytest_gpuinterop.base import child_main, last_call
from pytest_gpuinterop.base.child_main import MESSAGE, RAISED, Locator
from pytest_gpuinterop.base.disks import spare_caches

if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _EXTENDED_LIMIT_INFORMATION = 9
    _KILL_ON_JOB_CLOSE, _NO_CRASH_DIALOG = 0x2000, 0x400
    _PROCESS_SET_QUOTA_TERMINATE_AND_RESUME = 0x0901
    _SUSPENDED = 4

    def apart(handles: list[int]) -> dict[str, Any]:
        """For `Popen`: a group of its own, which Ctrl-C does not reach, and only these handles."""
        for handle in handles:
            os.set_handle_inheritable(handle, True)
        return {
            # It waits for its job, or a venv's launcher could start Python outside that.
            "creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | _SUSPENDED,
            "startupinfo": subprocess.STARTUPINFO(lpAttributeList={"handle_list": handles}),
        }

    class _JobLimits(ctypes.Structure):
        """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags matter."""

        _fields_ = (
            ("time_limits", ctypes.c_int64 * 2),
            ("flags", wintypes.DWORD),
            ("working_set", ctypes.c_size_t * 2),
            ("process_limit", wintypes.DWORD),
            ("affinity", ctypes.c_size_t),
            ("classes", wintypes.DWORD * 2),
            ("io_counters", ctypes.c_uint64 * 6),
            ("memory", ctypes.c_size_t * 4),
        )

    class ProcessGroup:
        """A job object, whose processes Windows ends when its last handle closes."""

        def __init__(self, pid: int) -> None:
            kernel = self._kernel = ctypes.WinDLL("kernel32")
            kernel.CreateJobObjectW.restype = kernel.OpenProcess.restype = wintypes.HANDLE
            self._job = wintypes.HANDLE(kernel.CreateJobObjectW(None, None))
            limits = _JobLimits(flags=_KILL_ON_JOB_CLOSE | _NO_CRASH_DIALOG)
            kernel.SetInformationJobObject(
                self._job, _EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits)
            )
            rights = _PROCESS_SET_QUOTA_TERMINATE_AND_RESUME
            process = wintypes.HANDLE(kernel.OpenProcess(rights, 0, pid))
            kernel.AssignProcessToJobObject(self._job, process)
            ctypes.WinDLL("ntdll").NtResumeProcess(process)
            kernel.CloseHandle(process)

        def kill_all(self) -> None:
            self._kernel.CloseHandle(self._job)

else:

    def apart(handles: list[int]) -> dict[str, Any]:
        return {"start_new_session": True, "pass_fds": handles}

    class ProcessGroup:
        """A shell that kills the child's process group when its pipe from this process closes.

        The child cannot watch for itself: a hung driver may hold the interpreter's lock.
        """

        def __init__(self, pid: int) -> None:
            self._group = pid
            self._watcher = subprocess.Popen(
                ["/bin/sh", "-c", f"read never; kill -s KILL -- -{pid}"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

        def kill_all(self) -> None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._group, signal.SIGKILL)
            self._watcher.kill()
            self._watcher.communicate()


_T = TypeVar("_T")
_Request = tuple[bytes, list[int]]
Hear = Callable[[Any], float | None]  # It takes a message, and may give a new time limit from now.

# The first folder is for this package alone: `sys.path` may have come to hold another copy of it.
_BOOTSTRAP = (
    "import sys; sys.path[:] = sys.argv[4:]; import pytest_gpuinterop; del sys.path[0];"
    f"from {child_main.__name__} import main; main(*sys.argv[1:4])"
)
_THRIFT = {
    "OPENBLAS_NUM_THREADS": "1",  # Nothing here needs numpy's BLAS threads, which spin at first.
    # Memory that glibc gives back after one case, the next must fault in anew.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
}
_TAIL_BYTES, _TAIL_LINES = 4000, 12
_IMPORT_SECONDS = 120
_POLL_SECONDS = 0.1
_LONG_BACKLOG = 32  # Unanswered calls.
_GATHERING_SECONDS = 0.1
_LEAST_SECONDS_A_CALL = 0.0002  # So that the child is still at work when the gathering ends.
_REAP_SECONDS = 5  # A process stuck in a kernel driver ignores even SIGKILL.


class ChildFailed(Exception):
    """The error for a call that gave no result."""

    output: list[str]  # The last lines printed during the call, or its traceback.


class ChildDied(ChildFailed):
    """The error for a child that crashed or took too long. The message starts with a verb."""

    def __init__(self, ending: str, *, hung: bool, last_call: str, output: list[str]) -> None:
        super().__init__(f"{ending}; the last driver call was {last_call}" if last_call else ending)
        self.ending, self.hung, self.last_call, self.output = ending, hung, last_call, output

    @property
    def with_last_words(self) -> str:
        return f"{self} (its last words: {self.output[-1].strip()})" if self.output else str(self)


class ChildRaised(ChildFailed):
    """The error for a call that raised in a child, which lives on. The message is its last line."""

    def __init__(self, traceback: str, error: Exception | None) -> None:
        self.output = traceback.splitlines()
        self.error = error  # The exception itself, if it is an `InteropError` or built in.
        super().__init__(self.output[-1])

    @property
    def place(self) -> str:
        return next(line.strip() for line in reversed(self.output) if line.startswith("  File "))


class Child:
    """A fresh Python process that runs top-level functions in order, and ends with this one.

    `environment` adds to this process's. Importing `preload` counts against no call's time limit.
    Without `capture`, what it prints goes to this process's stderr. Without `timed`, no limit is
    kept and nothing can be sent ahead, which saves each call two switches of thread.
    """

    def __init__(
        self,
        environment: Mapping[str, str],
        preload: Iterable[Locator] = (),
        *,
        capture: bool = True,
        timed: bool = True,
    ) -> None:
        self._held = ExitStack()
        self._output = self._held.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._last_call = self._held.enter_context(closing(last_call.SharedSlot()))
        self._output_seen = self._asked = 0
        self._timed, self._is_loading = timed, True
        self._start(environment, capture)
        # Threads, because a hung child blocks a pipe, even in the middle of a message.
        self._unsent: queue.SimpleQueue[_Request | None] = queue.SimpleQueue()
        self._unread: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        for work in (self._write_all, self._read_all) if timed else ():
            threading.Thread(target=work, daemon=True).start()
        self.send(child_main.load, [tuple(preload)])

    def _start(self, environment: Mapping[str, str], capture: bool) -> None:
        variables = {**_THRIFT, **os.environ, **environment}
        variables |= spare_caches(variables)
        if sys.platform == "linux" and not variables.get("XDG_RUNTIME_DIR"):
            # Else Mesa makes one for all, and of two children that race to, the loser crashes.
            variables["XDG_RUNTIME_DIR"] = self._held.enter_context(tempfile.TemporaryDirectory())
        # Only a socket carries descriptors, and a plain pipe holds more small replies.
        their_requests, self._requests = connection.Pipe()
        self._replies, their_replies = connection.Pipe(duplex=not self._timed)
        with their_requests, their_replies:
            pipes = [their_requests.fileno(), their_replies.fileno()]
            words = map(str, [*pipes, self._last_call.name, Path(__file__).parents[2], *sys.path])
            self._process = subprocess.Popen(
                [sys.executable, "-u", "-c", _BOOTSTRAP, *words],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=self._output if capture else None,
                env=variables,
                **apart([*pipes, *self._last_call.descriptors]),
            )
        self._group: ProcessGroup | None = ProcessGroup(self._process.pid)

    @property
    def is_closed(self) -> bool:
        return self._group is None

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def send(self, function: Callable[..., Any], calls: Sequence[Sequence[Any]]) -> None:
        """Ask for one call of `function` with each list of arguments."""
        self._asked += len(calls)
        (self._unsent.put if self._timed else self._write)(child_main.request(function, calls))

    def receive(self, timeout: float, hear: Hear = lambda message: None) -> Any:
        """The result of the oldest unanswered call. After `ChildDied` the child is closed."""
        if self._is_loading:
            self._is_loading = False
            self.receive(_IMPORT_SECONDS)
        since = time.monotonic()
        while data := self._await_reply(since, timeout) if self._timed else self._read():
            kind, content, printed = pickle.loads(data)
            if kind != MESSAGE:
                self._output_seen = printed
                if kind == RAISED:
                    raise ChildRaised(*content)
                return content
            if limit := hear(content):
                since, timeout = time.monotonic(), limit
        self._wait(_REAP_SECONDS)  # For its own exit status, not that of the kill.
        raise self._death()

    def call(self, function: Callable[..., Any], *arguments: Any, timeout: float) -> Any:
        self.send(function, [arguments])
        return self.receive(timeout)

    def finish(self, timeout: float) -> None:
        """Let an idle child exit as a program does. Raises `ChildDied` unless that goes well."""
        self.send(child_main.exit_in_full, [()])
        self._wait(timeout)
        if self._process.returncode != 0:
            raise self._death(timeout if self.is_alive else None, " while exiting")
        self.close()

    def close(self) -> None:
        """End the child and its descendants at once. A second call does nothing."""
        self._kill()
        self._held.close()

    def _await_reply(self, since: float, timeout: float) -> bytes:
        """It is empty if the child has ended."""
        while self._unread.empty():
            was_alive = self.is_alive
            with suppress(queue.Empty):
                return self._unread.get(timeout=_POLL_SECONDS)
            if not was_alive:  # A descendant holds the pipe open.
                return b""
            if time.monotonic() > since + timeout + _GATHERING_SECONDS:
                raise self._death(hung_for=timeout)
        return self._unread.get()

    def _kill(self) -> None:
        group, self._group = self._group, None
        if group:
            group.kill_all()
            self._process.kill()
            self._unsent.put(None)
            self._wait(_REAP_SECONDS)
            for pipe in () if self._timed else (self._requests, self._replies):
                pipe.close()

    def _wait(self, seconds: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)

    def _death(self, hung_for: float | None = None, when: str = "") -> ChildDied:
        self._kill()
        size = self._output.seek(0, os.SEEK_END)
        self._output.seek(max(self._output_seen, size - _TAIL_BYTES))
        lines = self._output.read().decode(errors="replace").splitlines()
        ending = last_call.how_it_ended(self._process.returncode)
        death = ChildDied(
            (ending if hung_for is None else f"gave no answer in {hung_for:g} s") + when,
            hung=hung_for is not None,
            last_call=self._last_call.read(),
            output=[line for line in lines if line.strip()][-_TAIL_LINES:],
        )
        self.close()
        return death

    def _write(self, request: _Request) -> None:
        data, descriptors = request
        with suppress(ConnectionError):  # Awaiting the reply will tell how the child died.
            self._requests.send_bytes(data)
            for descriptor in descriptors:
                reduction.send_handle(self._requests, descriptor, self._process.pid)

    def _read(self) -> bytes:
        try:
            return self._replies.recv_bytes()
        except (EOFError, OSError):
            return b""

    def _write_all(self) -> None:
        with suppress(OSError), self._requests:
            while request := self._unsent.get():
                self._write(request)

    def _read_all(self) -> None:
        answered = 0
        with suppress(OSError), self._replies:
            while data := self._read():
                self._unread.put(data)
                answered += 1
                # Waking for every reply would take the processor from the driver's threads.
                if (backlog := self._asked - answered) > _LONG_BACKLOG and not self._replies.poll():
                    time.sleep(min(_GATHERING_SECONDS, backlog * _LEAST_SECONDS_A_CALL))
        self._unread.put(b"")


class RestartingChild:
    """A `Child` that starts when it is needed, and again after it has died or been closed.

    `timeout` is the limit of each call, and of the exit.
    """

    def __init__(
        self, environment: Mapping[str, str], timeout: float, *, capture: bool = True
    ) -> None:
        self._environment, self._timeout, self._capture = environment, timeout, capture
        self._child: Child | None = None

    @property
    def is_started(self) -> bool:
        return bool(self._child and not self._child.is_closed)

    def start(self, *preload: Locator) -> Child:
        """The running child, or else a fresh one."""
        if not self._child or self._child.is_closed:
            self._child = Child(self._environment, preload, capture=self._capture)
        return self._child

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self.start(Locator.of(function)).call(function, *arguments, timeout=self._timeout)

    def finish(self) -> None:
        if self.is_started:
            self.start().finish(self._timeout)

    def close(self) -> None:
        if self._child:
            self._child.close()


def call_in_child(
    function: Callable[..., Any],
    *arguments: Any,
    timeout: float,
    environment: Mapping[str, str] | None = None,
) -> Any:
    """Make one call in a fresh process. Raises `ChildFailed`."""
    with closing(RestartingChild(environment or {}, timeout)) as child:
        return child.call(function, *arguments)


def side_by_side(jobs: Sequence[Callable[[], _T]], at_once: int = 6) -> list[_T]:
    """Run jobs that wait for children, and give their results in order.

    An executor's threads would be joined at exit, so Ctrl-C would wait for a hung driver.
    """
    futures: list[Future[_T]] = [Future() for _ in jobs]
    waiting = list(zip(jobs, futures, strict=True))

    def work() -> None:
        with suppress(IndexError):
            while True:
                job, future = waiting.pop(0)
                try:
                    future.set_result(job())
                except Exception as error:
                    future.set_exception(error)

    for _ in range(at_once):
        threading.Thread(target=work, daemon=True).start()
    return [future.result() for future in futures]
