"""`python -m tests.rigs RIG ARGUMENTS` runs `python ARGUMENTS` on a rig."""

import argparse
import os
import sys

from tests.rigs.stacks import RIGS

parser = argparse.ArgumentParser("python -m tests.rigs", description=__doc__)
parser.add_argument("rig", choices=RIGS)
parser.add_argument("arguments", nargs=argparse.REMAINDER)
given = parser.parse_args()
command = RIGS[given.rig].command(sys.executable, *given.arguments)
os.execvp(command[0], command)
