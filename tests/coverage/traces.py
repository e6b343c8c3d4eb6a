"""A route's default level as the calls that it made, in cases that had a verdict."""

import re

from pytest_gpuinterop.base.records import TESTED

_OF_SHARING = re.compile(r"egl|wgl|cu|cl(?!SetKernel)|vk(?!Cmd|Queue)|gl(?!Uniform|Bind|Gen\w+s\()")
_HANDLE = re.compile(r"0x\w+|\b\d{6,}\b")


def judged_calls(path, results):
    """Each different call once, on a line of its own, without its handles."""
    untested = {case.id for case in results.cases if case.status not in TESTED}
    calls, counts = set(), True
    with path.open(errors="replace") as lines:
        for line in lines:
            text = line.partition(" ")[2]
            if text.startswith("# "):
                counts = text[2:].strip() not in untested
            elif counts and _OF_SHARING.match(text):
                calls.add(text)
    path.unlink()  # It is hundreds of megabytes long.
    return "\n" + "".join({_HANDLE.sub("handle", text) for text in calls})
