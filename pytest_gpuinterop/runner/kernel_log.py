"""What the kernel's log says of GPUs that fault, hang or are reset."""

import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from io import FileIO

VARIABLE = "GPUINTEROP_KERNEL_LOG"
USUAL_PATH = "/dev/kmsg"

_TROUBLES = (
    r"NVRM: Xid \([^)]*\): (?!45,)\d+,",  # 45 is the clean-up after a process that was killed.
    r"amdgpu.*(ring \S+ timeout|GPU (reset|jobs stop) begin|[Rr]ing \S+ reset|GPU reset\(\d+\))",
    r"i915.*(GPU HANG: ecode|Resetting \S+ for|context reset due to GPU hang|Failed to reset chip)",
    r"\bxe .*(Timedout job:|Engine reset:|reset (started|done|failed))",
    r"\[drm\].*device wedged",
)
_TROUBLE = re.compile("|".join(_TROUBLES))
_BEGINS = re.compile(r"GPU reset begin|reset started")
_ENDS = re.compile(r"GPU reset\(\d+\)|reset (done|failed)")
_HEADER = re.compile(r"^\d+,\d+,\d+,[^;]*;")  # Of a record of /dev/kmsg.
_ADDRESS = re.compile(r"\b[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\b")  # NVIDIA's has no function.
_QUIET_SECONDS = 2.0  # Not every driver says when it has recovered.
_MOST_LINES = 12


class KernelLog:
    """The log from now on: the kernel's device, or a file that follows it. Raises `OSError`."""

    def __init__(self, path: str) -> None:
        no_waiting = getattr(os, "O_NONBLOCK", 0)
        self._file = FileIO(path, opener=lambda name, flags: os.open(name, flags | no_waiting))
        self._rest = b""
        self._is_resetting = False
        self._file.seek(0, os.SEEK_END)

    def news(self, gpus: Iterable[str]) -> list[str]:
        """The new lines on trouble, but for those about another GPU than these, if any is known."""
        with suppress(BrokenPipeError):  # The kernel has dropped lines. The next read goes on.
            while data := self._file.read(1 << 16):
                self._rest += data
        *lines, self._rest = self._rest.split(b"\n")
        found, ours = [], {address.lower().partition(".")[0] for address in gpus}
        for line in (_HEADER.sub("", each.decode(errors="replace")) for each in lines):
            about = _ADDRESS.search(line)
            if _TROUBLE.search(line) and not (about and ours and about[0] not in ours):
                found.append(line.strip())
                self._is_resetting |= bool(_BEGINS.search(line))
                self._is_resetting &= not _ENDS.search(line)
        return found[:_MOST_LINES]

    def await_recovery(self, gpus: Iterable[str], patience: float) -> list[str]:
        """Wait until a reset has ended and the log is quiet, and give what it said meanwhile."""
        lines: list[str] = []
        last = start = time.monotonic()
        while (now := time.monotonic()) < start + patience:
            if news := self.news(gpus):
                lines, last = [*lines, *news][:_MOST_LINES], now
            elif not self._is_resetting and now > last + _QUIET_SECONDS:
                break
            time.sleep(0.05)
        self._is_resetting = False
        return lines

    def close(self) -> None:
        self._file.close()
