"""The log in which the emulator names misuse, and the variables that direct it."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

# layer/watch.h has the rules, and docs/emulator.md describes them.
KINDS = ("missing-acquire", "missing-release", "missing-finish", "missing-wait")

LOG_VARIABLE = "GPUINTEROP_MISUSE_LOG"  # The emulator watches while this names a file.
ALLOW_VARIABLE = "GPUINTEROP_ALLOW"
GL_EVENT_VARIABLE = "GPUINTEROP_GL_EVENT"
USED = "used: the emulator\n"  # The line that says so. Any process may write it.


def rule_environment(gl_event: bool, allowed: Iterable[str]) -> dict[str, str]:
    """The variables that relax the rules."""
    variables = {GL_EVENT_VARIABLE: "1" if gl_event else "", ALLOW_VARIABLE: ",".join(allowed)}
    return {name: value for name, value in variables.items() if value}


@dataclass
class Findings:
    """A stretch of the log. Each line is a kind, a colon and a sentence."""

    lines: list[str]

    @property
    def used(self) -> bool:
        return USED.strip() in self.lines

    def of_kind(self, *kinds: str) -> list[str]:
        return [line for line in self.lines if line.partition(":")[0] in kinds]


class MisuseLog:
    """A file to which the emulator adds lines, in any number of processes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._done = 0

    def read(self) -> Findings:
        """What has been added since the last call, without repeats."""
        with self.path.open("rb") as file:
            file.seek(self._done)
            added = file.read()
        self._done += len(added)
        return Findings(list(dict.fromkeys(added.decode(errors="replace").splitlines())))


@contextmanager
def temporary_log() -> Iterator[MisuseLog]:
    with tempfile.NamedTemporaryFile(prefix="gpuinterop-misuse-") as file:
        yield MisuseLog(Path(file.name))
