"""The levels of the matrix."""

LEVELS = ("smoke", "default", "full")  # Each has the cases of those before it.
