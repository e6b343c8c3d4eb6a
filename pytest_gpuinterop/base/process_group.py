"""Tying a child and its descendants to this process, so that they end even if it is killed."""

import contextlib
import os
import signal
import subprocess
import sys
from typing import Any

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
