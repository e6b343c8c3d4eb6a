"""Child processes that hold the drivers, so that a crash or a hang costs one case."""
