"""Each rig's baseline, flakes and skips files. Each line is under the name of its fault."""

import re
from pathlib import Path

FOLDER = Path(__file__).with_name("expected")
PAGE = Path(__file__).parents[2] / "docs" / "driver-faults.md"


def files_of(rig_name):
    """Its baseline, and its flakes and skips files if it has them."""
    return {path.stem.rpartition("-")[2]: path for path in FOLDER.glob(f"{rig_name}-*.txt")}


def lines_by_fault(path):
    """Lines that come before any `# fault: NAME` are under None."""
    found, fault = {}, None
    for line in path.read_text().splitlines():
        if line.startswith("# fault: "):
            fault = line.removeprefix("# fault: ")
        elif line and not line.startswith("#"):
            found.setdefault(fault, []).append(line)
    return found


def documented():
    """The row of each fault on the manual's page, by name."""
    rows = re.finditer(r"^\| `([\w-]+)` \|.*", PAGE.read_text(), re.MULTILINE)
    return {row[1]: row[0] for row in rows}


def example_of(fault):
    """The first case in its row."""
    return re.findall(r"`([\w-]+/[^`]+)`", documented()[fault])[0]
