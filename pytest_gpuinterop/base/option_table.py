"""Every option, for pytest and for the commands. Every pytest run imports this."""

from typing import Any, NamedTuple


class Option(NamedTuple):
    """An option, `--gpu-NAME`, with the ini key `gpu_NAME` if it has an `ini_type`."""

    name: str
    metavar: str  # Empty for a switch.
    ini_type: str | None
    help: str

    @property
    def flag(self) -> str:
        return f"--gpu-{self.name}"

    @property
    def ini_key(self) -> str:
        return self.flag[2:].replace("-", "_")

    @property
    def dest(self) -> str:
        return f"gpuinterop_{self.name}".replace("-", "_")

    @property
    def declaration(self) -> dict[str, Any]:
        """For argparse."""
        takes = {"action": "append", "metavar": self.metavar}
        kind = takes if self.metavar else {"action": "store_true"}
        return {"dest": self.dest, "help": self.help, **kind}


OPTIONS = {
    option.name: option
    for option in (
        Option("route", "NAMES", "linelist", "only these routes, each of which must then work"),
        Option("format", "NAMES", "linelist", "only these formats, such as rgba16f or 'r*ui'"),
        Option("target", "NAMES", "linelist", "only these targets, such as 2d or buffer"),
        Option("case", "IDS", "linelist", "only these cases; a whole id works at any level"),
        Option("level", "smoke|default|full", "string", "how much of the matrix to run"),
        Option(
            "no-suite", "", None, "record and gate your own tests alone, with no generated case"
        ),
        Option(
            "isolate", "", "bool", "run your own GPU tests where a crash or hang costs one test"
        ),
        Option(
            "window", "SETUP", "string", "egl or glfw; udmabuf, dma-heap or gbm (default: auto)"
        ),
        Option(
            "egl-library", "FILE", "string", "take EGL and OpenGL ES from this, such as ANGLE's"
        ),
        Option(
            "device",
            "DEVICES",
            "linelist",
            "the GPU: an index, a render node, or a part of its name",
        ),
        Option(
            "peer-device", "DEVICE", "string", "import dma-bufs on this GPU, not the exporter's"
        ),
        Option("expect-renderer", "REGEX", "string", "stop if another device answers"),
        Option("expect-driver", "REGEX", "linelist", "stop unless each route is on this build"),
        Option("kernel-log", "FILE", "string", "look here for GPU resets (default: /dev/kmsg)"),
        Option("timeout", "SECONDS", "float", "the limit for a case, an isolated test or a query"),
        Option("seed", "N", "int", "varies every case's pattern (default: 0)"),
        Option(
            "explore", "SECONDS", None, "afterwards, run new sequences of operations for so long"
        ),
        Option("repeat", "N|TIME", None, "run each case N times with new seeds, or all for 8h"),
        Option("emulate", "", "bool", "emulate the sharing that OpenCL and lavapipe lack"),
        Option("fault", "NAMES", None, "switch on faults of an emulated driver"),
        Option("quirk", "NAMES", None, "make the emulator correct but unusual in these ways"),
        Option("results", "FILE", "string", "write every result to this JSON Lines file"),
        Option("html", "FILE", "string", "write a report page"),
        Option("trace", "FILE", None, "log each driver call, with its arguments and result"),
        Option("label", "TEXT", None, "name this run after a commit or a build"),
        Option("machine", "NAME", "string", "name this machine (default: its host name)"),
        Option("resume", "", None, "continue the run in the results file, or start it"),
        Option("baseline", "FILE", "linelist", "fail only on results worse than this file's"),
        Option("save-baseline", "FILE", None, "record this run's results as a baseline"),
        Option("accept", "", None, "save the baseline even if that loses passes"),
        Option("flakes", "FILE", "linelist", "patterns of cases that are allowed to vary"),
        Option("skips", "FILE", "linelist", "patterns of cases that must not be run"),
        Option("strict", "", "bool", "fail on every difference from the baseline"),
        Option("shard", "I/N", None, "run the Ith of N equal shares"),
        Option("bisect", "", None, "exit as `git bisect run` expects: 0 good, 1 bad, 125 skip"),
    )
}
