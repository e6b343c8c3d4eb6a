"""`python -m tests.results.record_cases` enters the matrix's new cases under this version."""

import lzma
import sys

from pytest_gpuinterop.results.releases import RECORD, arrivals, in_order
from pytest_gpuinterop.routes import BUILTIN_ROUTES
from pytest_gpuinterop.suite.levels import LEVELS
from pytest_gpuinterop.suite.matrix import cases
from pytest_gpuinterop.version import VERSION


def lowest_levels():
    """By case id, the first level that has it."""
    return {
        case.id: level
        for level in reversed(LEVELS)
        for route in BUILTIN_ROUTES
        for case in cases(route, level)
    }


def unrecorded(levels):
    recorded = {case_id: LEVELS.index(found[-1][1]) for case_id, found in arrivals().items()}
    return {
        case_id: level
        for case_id, level in levels.items()
        if LEVELS.index(level) < recorded.get(case_id, len(LEVELS))
    }


def main():
    new = unrecorded(lowest_levels())
    text = lzma.decompress(RECORD.read_bytes()).decode()
    latest = text.splitlines()[-1].split()[0]
    if new and in_order(VERSION) <= in_order(latest):
        sys.exit(f"Baselines of {latest} may exist. Raise the version in version.py first.")
    text += "".join(f"{VERSION} {new[case_id]} {case_id}\n" for case_id in sorted(new))
    RECORD.write_bytes(lzma.compress(text.encode(), preset=9 | lzma.PRESET_EXTREME))
    print(f"Recorded {len(new)} cases as new in {VERSION}.")


if __name__ == "__main__":
    main()
