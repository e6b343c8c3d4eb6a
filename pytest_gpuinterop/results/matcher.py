"""A program that tries regular expressions on case ids, and dies on one that takes too long.

`re` has no time limit, so this runs as a process of its own. It needs only the standard library.
"""

import faulthandler
import json
import re
import sys


def main() -> None:
    """For each expression, print the positions of the ids that it matches."""
    patterns, ids, seconds = json.load(sys.stdin)
    for pattern in patterns:
        faulthandler.dump_traceback_later(seconds, exit=True)
        search = re.compile(pattern, re.IGNORECASE).search
        print([position for position, each in enumerate(ids) if search(each)], flush=True)


if __name__ == "__main__":
    main()
