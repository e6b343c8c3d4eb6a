"""`gpuinterop emulate -- COMMAND`: any program, with emulated sharing and its misuse named."""

import argparse
import os
import signal
import sys
from collections.abc import Mapping

from pytest_gpuinterop.base.errors import BadInput
from pytest_gpuinterop.base.names import matching
from pytest_gpuinterop.base.option_table import OPTIONS
from pytest_gpuinterop.cli.options import add_driver_options, words
from pytest_gpuinterop.emulator.build import SOURCES
from pytest_gpuinterop.emulator.faults import faults_named
from pytest_gpuinterop.emulator.misuse import KINDS, LOG_VARIABLE, rule_environment, temporary_log
from pytest_gpuinterop.reports.text import printable
from pytest_gpuinterop.runner.drivers import DriverChoice, Given, read_choice

MISUSED, NOTHING_CHECKED = 1, 5  # As pytest has them.
_PASSED_ON = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2", "SIGALRM")
_LONGEST_WAIT = 0.1  # Seconds.
_FROM_THE_TERMINAL = 0x80  # SI_KERNEL. The command gets such a signal by itself.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [OPTIONS] -- COMMAND [ARGUMENT ...]"
    add_driver_options(parser, "fault", "quirk")
    parser.set_defaults(**{OPTIONS["emulate"].dest: True})
    parser.add_argument(
        "--gl-event",
        action="store_true",
        help="offer cl_khr_gl_event, with which one thread needs no glFinish or clFinish",
    )
    parser.add_argument(
        "--allow",
        metavar="KINDS",
        type=words,
        action="extend",
        default=[],
        help=f"do not count these kinds of misuse: {', '.join(KINDS)}",
    )
    parser.add_argument(
        "command", metavar="COMMAND", nargs=argparse.REMAINDER, help="a program and its arguments"
    )


def run(args: argparse.Namespace) -> int:
    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not command or not command[0]:
        raise BadInput("Name the program to run, as in `gpuinterop emulate -- ./demo`.")
    drivers = read_choice(Given(args))
    environment, faults = _environment(args, drivers), faults_named(drivers.fault)
    fault = f", with the fault {', '.join(each.name for each in faults)}" if faults else ""
    with temporary_log() as log:
        _say(f"Sharing is emulated{fault}: OpenCL's, and CUDA's unless NVIDIA's driver is here.")
        status = _run_to_its_end(command, environment | {LOG_VARIABLE: str(log.path)})
        findings = log.read()
    # The emulator has said each already, but the program may have hidden its stderr.
    misuse = findings.of_kind(*KINDS)
    for line in [*findings.of_kind("unwatched"), *misuse]:
        _say(line)
    if misuse:
        _say("FAILED: the program misused the sharing, which can break it on a GPU.")
    if not findings.used:
        _say("The program shared nothing through the emulator, so nothing was checked.")
    if status < 0:
        _end_by_signal(-status)
    return status or (MISUSED if misuse else 0 if findings.used else NOTHING_CHECKED)


def _environment(args: argparse.Namespace, drivers: DriverChoice) -> dict[str, str]:
    if sys.platform != "linux":
        raise BadInput("The emulator runs on Linux only.")
    variables = {**os.environ, **drivers.environment()}
    folders = [str(SOURCES / "startup"), os.environ.get("PYTHONPATH")]
    variables["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
    return variables | rule_environment(args.gl_event, matching("--allow", args.allow, KINDS))


def _say(text: str) -> None:
    if sys.stderr:  # If it is closed, `print` would take the command's stdout.
        print(f"gpuinterop emulate: {printable(text)}", file=sys.stderr, flush=True)


def _run_to_its_end(command: list[str], environment: Mapping[str, str]) -> int:
    """Its exit status, or minus the signal that ended it. It inherits every open stream."""
    awaited = {signal.SIGCHLD, *(signal.Signals[name] for name in _PASSED_ON)}
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # While it is ignored, there is no status.
    strays: list[int] = []  # Those that one of numpy's threads got, where they are not blocked.
    for number in awaited - {signal.SIGCHLD}:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda got, _: strays.append(got))
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    try:
        ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
        child = os.posix_spawnp(
            command[0], command, environment, setsigmask=mask, setsigdef=ignored_by_python
        )
        while not (ending := os.waitpid(child, os.WNOHANG))[0]:
            got = signal.sigtimedwait(awaited, _LONGEST_WAIT)
            if got and got.si_signo != signal.SIGCHLD and got.si_code != _FROM_THE_TERMINAL:
                os.kill(child, got.si_signo)
            while strays:
                os.kill(child, strays.pop())
        while signal.sigtimedwait(awaited, 0):  # The command has dealt with these.
            pass
    except OSError as error:
        raise BadInput(f"Cannot run {command[0]}: {error.strerror}.") from None
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return os.waitstatus_to_exitcode(ending[1])


def _end_by_signal(number: int) -> None:
    """End as the command did, so that a shell or a parent sees the same."""
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # The command's core is the one that matters.
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
    os.kill(os.getpid(), number)
