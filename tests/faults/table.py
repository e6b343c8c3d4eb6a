"""The catalogue's table in the manual. `python -m tests.faults.table` brings it up to date."""

from pathlib import Path

from pytest_gpuinterop.emulator.faults import FAULTS

PAGE = Path(__file__).parents[2] / "docs" / "development" / "faults.md"
HEAD = "| Name | Fault | Cause |\n|---|---|---|\n"


def _row(fault):
    return f"| `{fault.name}` | {fault.summary} | {fault.cause} |\n"


def current_page():
    """The page with the catalogue as its table, which is its last part."""
    return PAGE.read_text().partition(HEAD)[0] + HEAD + "".join(map(_row, FAULTS.values()))


if __name__ == "__main__":
    PAGE.write_text(current_page())
