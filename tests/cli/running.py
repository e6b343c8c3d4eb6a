"""The `gpuinterop` command, run in this process on made-up results."""

import contextlib
import io
from dataclasses import dataclass

from pytest_gpuinterop.base.records import Results
from pytest_gpuinterop.cli.main import main
from pytest_gpuinterop.results.file import write_results


@dataclass
class Ran:
    code: int
    out: str
    err: str


def gpuinterop(folder, *arguments):
    """Each `Results` among the arguments becomes a file: 1.jsonl, 2.jsonl and so on."""
    words = []
    for position, argument in enumerate(arguments):
        if isinstance(argument, Results):
            write_results(folder / f"{position}.jsonl", argument)
            argument = folder / f"{position}.jsonl"
        words.append(str(argument))
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        code = main(words)
    return Ran(code, out.getvalue(), err.getvalue())
