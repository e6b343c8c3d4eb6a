"""A fresh Python process that runs calls in order, and what is known when it dies or hangs."""

import contextlib
import io
import json
import os
import queue
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import IO, Any

from pytest_gpuinterop.base import last_call
from pytest_gpuinterop.runner.child_main import REPLY_MARK
from pytest_gpuinterop.runner.process_cleanup import APART, ProcessGroup
from pytest_gpuinterop.runner.reference import reference_to

_BOOTSTRAP = (
    "import sys; sys.path[:] = sys.argv[2:];"
    "from pytest_gpuinterop.runner.child_main import serve; serve(sys.argv[1])"
)
_THRIFT = {
    "OPENBLAS_NUM_THREADS": "1",  # Nothing here needs numpy's BLAS threads, which spin at first.
    # Memory that glibc gives back after one case, the next must fault in anew.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
}
_TAIL_BYTES = 4000
_TAIL_LINES = 12
_POLL_SECONDS = 0.1
_READ_BYTES = 1 << 16
_LONG_BACKLOG = 32  # Unanswered calls.
_GATHERING_SECONDS = 0.1
_LEAST_SECONDS_A_CALL = 0.0002  # So that the child is still at work when the gathering ends.
_REAP_SECONDS = 5  # A process stuck in a kernel driver ignores even SIGKILL.
_decode = json.JSONDecoder().raw_decode


class ChildDied(Exception):
    """The error for a child that crashed or took too long. The message starts with a verb."""

    def __init__(self, ending: str, *, hung: bool, last_call: str, output: list[str]) -> None:
        super().__init__(f"{ending}; the last driver call was {last_call}" if last_call else ending)
        self.ending = ending
        self.hung = hung
        self.last_call = last_call
        self.output = output  # The last lines printed during the call.


class ChildRaised(Exception):
    """The error for a call that raised in a child, which lives on. The message is its last line."""

    def __init__(self, traceback: str) -> None:
        self.traceback = traceback.splitlines()
        super().__init__(self.traceback[-1])


def call_in_child(
    function: Callable[..., Any],
    *arguments: Any,
    timeout: float,
    environment: Mapping[str, str] | None = None,
) -> Any:
    """Run a top-level function in a fresh process. Its arguments and result travel as JSON.

    `environment` adds to this process's. Raises `ChildDied` or `ChildRaised`.
    """
    with contextlib.closing(Child(environment or {})) as child:
        return child.call(function, *arguments, timeout=timeout)


class Child:
    """A fresh Python process. Calls may be sent to it ahead of time, and are answered in order.

    Without `capture`, what the child prints goes to this process's stderr and is not kept.
    """

    def __init__(self, environment: Mapping[str, str], *, capture: bool = True) -> None:
        self._files = contextlib.ExitStack()
        self._output = self._files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._output_seen = 0
        self._asked = 0
        variables = {**_THRIFT, **os.environ, **environment}
        if sys.platform == "linux" and not variables.get("XDG_RUNTIME_DIR"):
            # Else Mesa makes one for all, and of two children that race to, the loser crashes.
            variables["XDG_RUNTIME_DIR"] = self._files.enter_context(tempfile.TemporaryDirectory())
        self._last_call = self._files.enter_context(contextlib.closing(last_call.SharedSlot()))
        # In a group of its own, Ctrl-C does not reach it and so cannot look like a crash.
        self._process = subprocess.Popen(
            [sys.executable, "-u", "-c", _BOOTSTRAP, self._last_call.name, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._output if capture else None,
            env=variables,
            pass_fds=self._last_call.descriptors,
            **APART,
        )
        self._group: ProcessGroup | None = ProcessGroup(self._process.pid)
        # Threads, because a pipe to a hung child blocks, and Windows cannot poll one.
        self._requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._write, args=[self._process.stdin], daemon=True).start()
        threading.Thread(target=self._read, args=[self._process.stdout], daemon=True).start()

    def send(self, function: Callable[..., Any], argument_lists: Iterable[Sequence[Any]]) -> None:
        """Ask for one call of `function` with each list of arguments."""
        if calls := list(argument_lists):
            self._asked += len(calls)
            self._requests.put(json.dumps([reference_to(function), calls]).encode() + b"\n")

    def receive(self, timeout: float) -> Any:
        """The result of the oldest unanswered call. After `ChildDied` the child is closed."""
        line = self._await_reply(timeout) if self._replies.empty() else self._replies.get()
        if not line:
            raise self._death()
        (result, traceback, self._output_seen), _ = _decode(line.decode())
        if traceback:
            raise ChildRaised(traceback)
        return result

    def call(self, function: Callable[..., Any], *arguments: Any, timeout: float) -> Any:
        self.send(function, [arguments])
        return self.receive(timeout)

    def close(self) -> None:
        """End the child and its descendants at once. A second call does nothing."""
        self._kill()
        self._files.close()

    def _await_reply(self, timeout: float) -> bytes:
        deadline = time.monotonic() + timeout + _GATHERING_SECONDS
        while True:
            exited = self._process.poll() is not None
            try:
                return self._replies.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                if exited:  # A descendant holds the pipe open.
                    raise self._death() from None
                if time.monotonic() > deadline:
                    raise self._death(hung_for=timeout) from None

    def _kill(self) -> None:
        if self._group:
            self._group.kill_all()
            self._group = None
            self._process.kill()
            self._requests.put(b"")
            self._wait()

    def _wait(self) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_REAP_SECONDS)

    def _death(self, hung_for: float | None = None) -> ChildDied:
        if hung_for is None:
            self._wait()  # For its own exit status, not that of the kill.
        self._kill()
        size = self._output.seek(0, os.SEEK_END)
        self._output.seek(max(self._output_seen, size - _TAIL_BYTES))
        lines = self._output.read().decode(errors="replace").splitlines()
        ending = last_call.how_it_ended(self._process.returncode)
        death = ChildDied(
            ending if hung_for is None else f"gave no answer in {hung_for:g} s",
            hung=hung_for is not None,
            last_call=self._last_call.read(),
            output=[line for line in lines if line.strip()][-_TAIL_LINES:],
        )
        self.close()
        return death

    def _write(self, pipe: IO[bytes]) -> None:
        with contextlib.suppress(OSError), pipe:
            while lines := self._requests.get():
                pipe.write(lines)
                pipe.flush()

    def _read(self, pipe: io.BufferedReader) -> None:
        answered, unfinished = 0, b""
        with pipe:
            while chunk := pipe.read1(_READ_BYTES):
                *lines, unfinished = (unfinished + chunk).split(b"\n")
                for line in lines:
                    if reply := line.partition(REPLY_MARK)[2]:
                        answered += 1
                        self._replies.put(reply)
                # Waking for every reply would take the processor from the driver's threads.
                backlog = self._asked - answered
                if backlog > _LONG_BACKLOG and len(chunk) < _READ_BYTES // 2:
                    time.sleep(min(_GATHERING_SECONDS, backlog * _LEAST_SECONDS_A_CALL))
        self._replies.put(b"")
