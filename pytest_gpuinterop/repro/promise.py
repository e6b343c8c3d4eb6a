"""What a case expects, and the clause that it rests on."""

from pytest_gpuinterop.base.causes import Cause
from pytest_gpuinterop.routes.base import BaseRoute
from pytest_gpuinterop.suite.case import Case


def promise_of(route: type[BaseRoute], case: Case, cause: str | None) -> dict[str, str]:
    """`cause` is that of its failure, if it failed."""
    source, name = route.specification, case.target if case.scenario else ""
    if name.startswith("misuse.") or cause == Cause.WRONG_ERROR_CODE:
        expected = "The wrong call gives the error that is listed for it"
        clause = f"The call's errors in {source}"
    elif name.startswith("leak."):
        expected = "Memory, open files and threads stop growing"
        clause = "None sets a limit, but each cycle releases all that it makes"
    elif cause in (Cause.REFUSED, Cause.CRASH, Cause.HANG):
        expected = "Every call returns, with no error"
        clause = (
            f"The calls are valid under {source}, and ask for nothing that the driver may decline"
        )
    elif cause == Cause.WRONG_DESCRIPTOR:
        expected = "The shared object is described as it was made"
        clause = f"By {source}, it has the size and the format of the original"
    elif cause == Cause.STATE_CHANGED:
        expected = f"Sharing leaves {route.home.title}'s state as it was"
        clause = f"Nothing in {source} lets its calls change that state"
    else:
        ends = (f"{end.api.title} ({end.method.name})" for end in (case.reader, case.writer))
        what = (
            "Each read gives what was written" if name else "{} reads what {} wrote".format(*ends)
        )
        expected, clause = what, f"By {source}, {route.clause}"
    return {"Expected": f"{expected}.", "Clause": f"{clause}."}
