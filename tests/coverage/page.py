"""Holding a route's trace against the reasons, and against its row in the manual."""

import re
from pathlib import Path

from tests.coverage.extensions import usage
from tests.coverage.reasons import rows_for

PAGE = Path(__file__).parents[2] / "docs" / "development" / "coverage.md"


def objections(route, trace):
    used = usage(route, trace)
    unused = [item for item, is_used in used.items() if not is_used]
    found = [f"{it} is neither used nor explained" for it in unused if not rows_for(route, it)]
    figure = f"{len(used) - len(unused)} of {len(used)}"
    stated = re.search(rf"(?m)^\| `{route}` \|.* \| (\d+ of \d+) \|$", PAGE.read_text())
    if not stated or stated[1] != figure:
        found.append(f"{PAGE.name} should say {figure}")
    return found
